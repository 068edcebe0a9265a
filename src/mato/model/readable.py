"""A model in words that a person can follow."""

import numpy as np

from mato.core.messages import Message, message
from mato.core.notices import Language, Phrase
from mato.evaluation.exploration import ClusterSummary, PcaSummary
from mato.features.recipe import Recipe
from mato.features.steps import Lookup, OneHot
from mato.learners.trees.rules import rules
from mato.model.fitted import Fitted, Member
from mato.predictors.linear import Linear
from mato.predictors.trees import Trees
from mato.stats.apportioning import percentages
from mato.table.spelling import counted

_MOST_WEIGHTS = 40
_MOST_CLUSTERS = 10


def describe_members(fitted: Fitted) -> str:
    blend, head = fitted.blend, fitted.head
    what = head.target.name if head.link == "identity" else f"{head.link}({head.target.name})"
    if head.labels:
        what = (
            message(t"log odds of {head.labels[1]}")
            if head.task == "binary"
            else message("each class's margin")
        )
    terms = " + ".join(f"{member.weight:.3g} × {member.name}" for member in blend.members)
    bias = f" + {blend.bias[0]:.4g}".replace("+ -", "- ")
    lines = [what + f" = {terms}" + (bias if head.outputs == 1 else " + " + message("a bias"))]
    if len(blend.members) == 1:
        (member,) = blend.members
        recipe = blend.recipes[member.recipe]
        if isinstance(member.record, Linear):
            lines += _weights(fitted, member, member.record, recipe)
        elif isinstance(member.record, Trees) and len(member.record.roots) == 1:
            codes = [step for step in recipe.ordered if isinstance(step, Lookup) and step.is_code]
            names = [[*step.keys.names(), message("(other)")] for step in codes]
            levels = dict(zip(recipe.categorical, names, strict=False))
            lines += [rules(member.record, recipe.names(), head.labels or None, levels=levels)]
    return Message("\n").join(lines)


def _weights(fitted: Fitted, member: Member, record: Linear, recipe: Recipe) -> list[str]:
    """The strongest features, each weight being for one unit in the user's own terms."""
    names, scale = recipe.names(), np.ones(recipe.width)
    if not recipe.projection:
        scale[: len(recipe.scale)] = recipe.scale
        for step, start in zip(recipe.ordered, recipe.starts, strict=False):
            if isinstance(step, OneHot):
                scale[start : start + step.width] = 1 / step.height
    lines = []
    for output, weights in enumerate(member.weight * record.weights.T):
        several = record.outputs > 1
        strongest = np.argsort(-(weights if several else np.abs(weights)), kind="stable")
        lines += [f"{fitted.head.labels[output]}:"] if several else []
        shown = strongest[: max(5, _MOST_WEIGHTS // record.outputs)]
        lines += [f"  {weights[j] / scale[j]:+11.4g} × " + names[j] for j in shown]
        lines += [message(t"  and {len(names) - len(shown):,} smaller weights")] * (
            len(names) > len(shown)
        )
    return lines


def describe_components(axes: PcaSummary, lang: Language) -> list[str]:
    rows, width, kept = axes.preparation.rows, len(axes.preparation.columns), axes.kept
    running = np.cumsum(axes.ratios[:kept])
    heading = Phrase(
        f"{counted(kept, 'component')} of {counted(width, 'column')} and {rows:,} rows, "
        f"holding {running[-1]:.1%} of the variance.",
        f"{width:,} 列 {rows:,} 行の主成分 {kept:,} 個（累積寄与率 {running[-1]:.1%}）",
    )
    names = Phrase("       ratio   total  loads most on", "      寄与率    累積  負荷量の大きい列")
    lines = [heading.say(lang), names.say(lang)]
    for axis in range(min(kept, len(axes.loadings))):
        loads = ", ".join(f"{name} {value:+.2f}" for name, value in axes.strongest(axis, 3))
        lines.append(f"PC{axis + 1:<2}  {axes.ratios[axis]:.4f}  {running[axis]:.4f}  {loads}")
    return lines + ["…"] * (kept > len(axes.loadings))


def describe_clusters(summary: ClusterSummary, lang: Language) -> list[str]:
    rows, width, k = summary.preparation.rows, len(summary.preparation.columns), summary.k
    heading = Phrase(
        f"{k} clusters of {rows:,} rows, by {counted(width, 'column')}.",
        f"{rows:,} 行を {width:,} 列にもとづいて {k} 個のクラスターに分けました。",
    )
    lines = [each.say(lang) for each in (heading, summary.choice, summary.verdict)]
    shares = percentages(summary.sizes)
    for cluster, size in enumerate(summary.sizes[:_MOST_CLUSTERS]):
        count = Phrase(counted(size, "row"), f"{size:,} 行").say(lang)
        lines.append(f"{cluster + 1}: {count} ({shares[cluster]})")
        lines += [f"   {mark}" for mark in summary.profile(cluster, lang)]
        lines += [f"   → {mark}" for mark in summary.beside(cluster, lang)]
    return lines + ["…"] * (k > _MOST_CLUSTERS)
