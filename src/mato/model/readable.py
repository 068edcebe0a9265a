"""A model in words that a person can follow."""

import numpy as np

from mato.features.recipe import Recipe
from mato.features.steps import Lookup
from mato.learners.rules import rules
from mato.model.fitted import Fitted, Member
from mato.predictors.linear import Linear
from mato.predictors.trees import Trees

_MOST_WEIGHTS = 40


def describe_members(fitted: Fitted) -> str:
    blend, head = fitted.blend, fitted.head
    what = head.target.name if head.link == "identity" else f"{head.link}({head.target.name})"
    if head.labels:
        what = f"log odds of {head.labels[1]}" if head.task == "binary" else "each class's margin"
    terms = " + ".join(f"{member.weight:.3g} × {member.name}" for member in blend.members)
    lines = [f"{what} = {terms} + " + (f"{blend.bias[0]:.4g}" if head.outputs == 1 else "a bias")]
    if len(blend.members) == 1:
        member, recipe = blend.members[0], blend.recipes[0]
        if isinstance(member.record, Linear):
            lines += _weights(fitted, member, member.record, recipe)
        elif isinstance(member.record, Trees) and len(member.record.roots) == 1:
            codes = [step for step in recipe.ordered if isinstance(step, Lookup) and step.is_code]
            names = [[*step.keys.names(), "(other)"] for step in codes]
            levels = dict(zip(recipe.categorical, names, strict=False))
            lines += [rules(member.record, recipe.names(), head.labels or None, levels=levels)]
    return "\n".join(lines)


def _weights(fitted: Fitted, member: Member, record: Linear, recipe: Recipe) -> list[str]:
    """The strongest features, each weight being for one unit in the user's own terms."""
    names, scale = recipe.names(), np.ones(recipe.width)
    if not recipe.projection:
        scale[: len(recipe.scale)] = recipe.scale
    lines = []
    for output, weights in enumerate(member.weight * record.weights.T):
        several = record.outputs > 1
        strongest = np.argsort(-(weights if several else np.abs(weights)), kind="stable")
        lines += [f"{fitted.head.labels[output]}:"] if several else []
        shown = strongest[: max(5, _MOST_WEIGHTS // record.outputs)]
        lines += [f"  {weights[j] / scale[j]:+11.4g} × {names[j]}" for j in shown]
        lines += [f"  and {len(names) - len(shown):,} smaller weights"] * (len(names) > len(shown))
    return lines
