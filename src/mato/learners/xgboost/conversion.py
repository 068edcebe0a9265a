"""Turn an XGBoost `Booster` into a `Trees` record."""

from itertools import chain
from typing import Any

import msgspec
import numpy as np

from mato.core.arrays import Array, Floats, Floats32
from mato.core.errors import MatoError
from mato.predictors import walk
from mato.predictors.trees import Trees


class _Tree(msgspec.Struct):
    left_children: list[int]  # -1 in a leaf; the right child follows the left
    split_indices: list[int]
    split_conditions: list[float]  # or a leaf's value
    default_left: list[int]
    sum_hessian: list[float]


class _Model(msgspec.Struct):
    trees: list[_Tree]
    tree_info: list[int]


class _Booster(msgspec.Struct):
    model: _Model


class _Objective(msgspec.Struct):
    name: str


class _Learner(msgspec.Struct):
    gradient_booster: _Booster
    learner_model_param: dict[str, str]
    objective: _Objective


class _Saved(msgspec.Struct):
    learner: _Learner


def convert(booster: Any, sparse_from: int | None = None) -> Trees:
    """A record that gives the margins of a booster whose features are all numbers.

    XGBoost saw the zeros of the features from `sparse_from` on as blanks, so there a zero
    takes the blank's side.
    """
    learner = msgspec.json.decode(booster.save_raw("json"), type=_Saved).learner
    model = learner.gradient_booster.model

    def joined(field: str, dtype: type = np.int64) -> Array:
        return np.array([*chain.from_iterable(getattr(tree, field) for tree in model.trees)], dtype)

    sizes = [len(tree.left_children) for tree in model.trees]
    roots = np.cumsum([0, *sizes[:-1]])
    left, features = joined("left_children"), joined("split_indices")
    conditions, blank_right = joined("split_conditions", np.float32), joined("default_left") == 0
    splits = left >= 0
    values = np.where(splits, _last_to_go_left(conditions), conditions)
    tests = features << walk.FLAG_BITS | walk.SPLITS | walk.BLANK_RIGHT * blank_right
    if sparse_from is not None:
        tests |= walk.ZERO_IS_BLANK * ((features >= sparse_from) & ((values < 0) != blank_right))
    jumps = left + np.repeat(roots, sizes) - np.arange(len(left))
    return Trees(
        kind="sum",
        roots=roots.astype(np.int32),
        feeds=np.array(model.tree_info, np.int32),
        intercept=_intercept(learner),
        links=(np.column_stack([tests, jumps]) * splits[:, None]).astype(np.int32),
        values=values,
        covers=joined("sum_hessian", np.float32).clip(min=0),
        mixtures=np.empty((0, 0), np.float32),
        set_starts=np.zeros(1, np.int32),
        set_codes=np.empty(0, np.int32),
    )


def _last_to_go_left(conditions: Floats32) -> Floats:
    """XGBoost goes left if float32(x) < condition. This is the largest float64 that does."""
    below = np.nextafter(conditions, np.float32(-np.inf))
    midway = (below.astype(np.float64) + conditions) / 2
    return np.where(midway.astype(np.float32) < conditions, midway, np.nextafter(midway, -np.inf))


def _intercept(learner: _Learner) -> Floats:
    sizes, objective = learner.learner_model_param, learner.objective.name
    score = np.array(sizes["base_score"].strip("[]").split(","), np.float32).astype(np.float64)
    if objective == "binary:logistic":
        score = score.clip(1e-6, np.float32(1 - 1e-6))  # as XGBoost does
        return np.log(score / (1 - score))
    if objective not in ("reg:squarederror", "multi:softprob", "multi:softmax"):
        raise MatoError(t"A booster with the objective {objective!r} cannot be converted.")
    return score + np.zeros(max(1, int(sizes["num_class"])))
