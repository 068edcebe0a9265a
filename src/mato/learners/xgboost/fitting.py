"""Gradient-boosted trees: XGBoost fits them, and they are kept as a `Trees` record."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats
from mato.core.errors import MatoError, near_match
from mato.core.matrix import Matrix
from mato.core.messages import message
from mato.learners.xgboost.conversion import convert
from mato.learners.xgboost.library import import_xgboost
from mato.predictors import walk
from mato.predictors.trees import Trees

# Those of XGBoost's parameters that leave the model a plain sum of trees on mato's loss.
PARAMETERS = (
    *("eta", "learning_rate", "gamma", "min_split_loss", "lambda", "reg_lambda", "alpha"),
    *("reg_alpha", "max_depth", "max_leaves", "grow_policy", "min_child_weight", "max_delta_step"),
    *("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode", "max_bin"),
    *("scale_pos_weight", "num_parallel_tree", "max_cat_to_onehot", "max_cat_threshold"),
    *("monotone_constraints", "interaction_constraints", "sampling_method"),
)
_LARGEST = 1e37  # XGBoost refuses what single precision would make infinite


class Boosted(NamedTuple):
    record: Trees
    rounds: int  # those kept
    losses: Floats  # on `stop_on` after each round tried: log loss or RMSE


@dataclass(frozen=True)
class Units:
    """XGBoost works in single precision, so it sees targets and far-off columns recentred."""

    shifts: Floats  # of the dense columns
    medians: Floats  # of the dense columns that have no blanks; else NaN
    centre: float
    scale: float


def fit_boosting(
    X: Matrix,
    y: Array,
    weights: Floats | None,
    classes: int,
    *,
    params: Mapping[str, Any],
    rounds: int,
    seed: int,
    stop_on: tuple[Matrix, Array, Floats | None] | None = None,
    patience: int = 30,
) -> Boosted:
    """Boost for `rounds`, or until `patience` rounds bring no gain on `stop_on`.

    `classes` is 0 for regression, whose target XGBoost sees standardised.
    """
    xgboost = import_xgboost()
    settings = settings_for(params, classes, seed)
    if rounds < 1:
        raise MatoError(t"Boosting needs at least 1 round, not {rounds}.")
    units = units_of(X, y, weights, classes)

    def dmatrix(X: Matrix, y: Array, weights: Floats | None, like: Any = None) -> Any:
        return xgboost.QuantileDMatrix(
            single_precision(X, units.shifts),
            (y - units.centre) / units.scale,
            weight=weights,
            ref=like,
            max_bin=settings.get("max_bin"),
            nthread=threads.count(),
        )

    try:
        training = dmatrix(X, y, weights)
        held_out = [dmatrix(*stop_on, training)] if stop_on else []
        booster = xgboost.Booster(settings, [training, *held_out])
        losses = _boost(booster, training, held_out, rounds, patience)
    except xgboost.core.XGBoostError as error:
        raise MatoError(t"XGBoost refused: {str(error).splitlines()[0]}") from error
    kept = int(losses.argmin()) + 1 if stop_on else rounds
    record = convert(booster[:kept], sparse_from=X.dense_width)
    return Boosted(in_own_units(record, units), kept, losses * units.scale)


def settings_for(params: Mapping[str, Any], classes: int, seed: int) -> dict[str, Any]:
    for name in params:
        if name not in PARAMETERS:
            hint = near_match(name, PARAMETERS) or message(t" It takes {', '.join(PARAMETERS)}.")
            raise MatoError(t"The xgboost model has no parameter {name!r}.{hint}")
    task: dict[str, Any] = {"objective": "binary:logistic" if classes else "reg:squarederror"}
    if classes > 2:
        task = {"objective": "multi:softprob", "num_class": classes}
    return {**params, **task, "tree_method": "hist", "seed": seed, "nthread": threads.count()}


def _boost(booster: Any, training: Any, held_out: list[Any], rounds: int, patience: int) -> Floats:
    losses: list[float] = []
    best = 0
    for step in range(rounds):
        threads.checkpoint()
        booster.update(training, step)
        if held_out:
            losses.append(float(booster.eval(held_out[0]).rpartition(":")[2]))
            best = step if losses[step] < losses[best] else best
            if step - best >= patience:
                break
    return np.array(losses)


def units_of(X: Matrix, y: Array, weights: Floats | None, classes: int) -> Units:
    sample = X.dense[:: max(1, len(X) // 4096)].astype(np.float64)
    ordered = np.sort(sample, axis=0)  # blanks come last
    last = np.maximum(np.count_nonzero(sample == sample, axis=0) - 1, 0)
    low, middle, high = np.take_along_axis(ordered, np.array([0 * last, last // 2, last]), axis=0)
    shifts = np.where(np.abs(middle) / 16 > high - low, middle, 0.0)
    medians = np.where(np.isnan(X.dense.min(axis=0)), np.nan, middle)
    if classes:
        return Units(shifts, medians, 0.0, 1.0)
    centre = float(np.average(y, weights=weights))
    largest = float(np.abs(y - centre).max()) or 1.0
    spread = np.sqrt(np.average(((y - centre) / largest) ** 2, weights=weights))
    return Units(shifts, medians, centre, float(largest * spread) or 1.0)


def single_precision(X: Matrix, shifts: Floats) -> Any:
    """XGBoost takes an absent entry for a blank. So the dense block's zeros are all stored,
    and the sparse block's never are: there, a blank stands for 0."""
    dense = (X.dense - shifts if shifts.any() else X.dense).clip(-_LARGEST, _LARGEST)
    dense = dense.astype(np.float32, copy=False)
    if not X.sparse_width:
        return dense
    entries = X.csr().copy()
    entries.eliminate_zeros()
    entries.data = entries.data.clip(-_LARGEST, _LARGEST).astype(np.float32)
    rows, width = dense.shape
    layout = np.tile(np.arange(width), rows), np.arange(rows + 1) * width
    stored = sparse.csr_array((dense.ravel(), *layout), shape=dense.shape)
    return sparse.hstack([stored, entries], format="csr")


def in_own_units(record: Trees, units: Units) -> Trees:
    """Undo the recentring, and send a blank after the median where training saw none."""
    links, values = record.links.copy(), record.values.copy()
    tests = links[:, 0]
    values[tests == 0] *= units.scale
    nodes = np.flatnonzero((tests != 0) & (tests >> walk.FLAG_BITS < len(units.shifts)))
    features = tests[nodes] >> walk.FLAG_BITS
    values[nodes] += units.shifts[features]
    medians = units.medians[features]
    nodes, medians = nodes[medians == medians], medians[medians == medians]
    tests[nodes] = tests[nodes] & ~walk.BLANK_RIGHT | walk.BLANK_RIGHT * (medians > values[nodes])
    intercept = units.centre + units.scale * record.intercept
    return replace(record, links=links, values=values, intercept=intercept)
