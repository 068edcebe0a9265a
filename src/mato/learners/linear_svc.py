"""A linear support vector machine, each class against the rest. With t = ±1, it minimises

    C·Σ w·loss(t·(x·W + b)) + ½‖W‖² + ½(b / intercept_scaling)²,

where the loss is the hinge, max(0, 1 − z), or its square.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from mato.core import threads
from mato.core.arrays import Array, Floats, Ints32, sealed
from mato.core.matrix import Matrix
from mato.core.rows import Block, LocalRows
from mato.learners import losses, newton
from mato.learners.dual_descent import fit_dual
from mato.learners.newton import Fit
from mato.predictors.linear import Linear
from mato.predictors.similarity import squared_lengths

_ORIGIN = -1  # the class code of the row that stands for the intercept's penalty
_DUAL_PATIENCE = 100  # passes, after which Newton's method is the better bet


@dataclass(frozen=True)
class LinearSVCSettings:
    C: float = 1.0
    loss: str = "squared_hinge"
    dual: bool | str = "auto"
    tol: float = 1e-4  # how far above its least the objective may end, as a share of it
    fit_intercept: bool = True
    intercept_scaling: float = 1.0
    max_iter: int = 1000


def fit_linear_svc(
    X: Matrix,
    y: Ints32,
    weights: Floats | None,
    classes: int,
    settings: LinearSVCSettings,
    seed: int,
) -> Fit:
    """By dual coordinate descent or by Newton's method, whichever suits the loss and the data."""
    weights = np.ones(len(X)) if weights is None else weights
    squared = settings.loss == "squared_hinge"
    free_choice = squared and settings.dual == "auto"
    start = None
    if _suits_dual(X, settings.C * weights) if free_choice else settings.dual:
        fit = fit_dual(
            X,
            y,
            settings.C * weights,
            classes,
            squared=squared,
            constant=settings.intercept_scaling * settings.fit_intercept,
            tol=settings.tol,
            max_iter=min(settings.max_iter, _DUAL_PATIENCE) if free_choice else settings.max_iter,
            seed=seed,
        )
        if fit.converged or not free_choice:
            return fit
        start = fit.record
    return _fit_primal(LocalRows(X, y, weights), classes, settings, start)


def _suits_dual(X: Matrix, limits: Floats) -> bool:
    """Narrow rows make Newton's Hessian cheap. Otherwise the dual wins if it is well conditioned:
    when features outnumber rows, or C·‖x‖² is small, as it is for rows of unit length."""
    if X.width <= 100:
        return False
    return X.width >= len(X) or float(limits @ squared_lengths(X)) <= 25 * len(X)


def _fit_primal(
    rows: LocalRows, classes: int, settings: LinearSVCSettings, start: Linear | None
) -> Fit:
    """The intercept is the margin at x = 0, so its penalty is a squared error on one more row."""
    penalty = 1 / settings.C

    def loss(margins: Floats, y: Array, weights: Floats) -> losses.Expansion:
        if y[0] != _ORIGIN:
            return losses.squared_hinge(margins, y, weights)
        stiffness = penalty / settings.intercept_scaling**2
        total = 0.5 * stiffness * float(np.vdot(margins, margins))
        return losses.Expansion(total, stiffness * margins, np.full_like(margins, stiffness))

    with threads.limit(1 if len(rows.blocks) == 1 else None):
        if settings.fit_intercept:
            origin = _row_of_zeros(rows.blocks[0].X)
            rows.blocks.append(Block(origin, sealed([_ORIGIN], np.int32), sealed([1.0])))
        return newton.minimise(
            rows,
            loss,
            1 if classes == 2 else classes,
            penalty,
            intercept=settings.fit_intercept,
            start=start,
            tol=np.sqrt(settings.tol / 100),  # it is squared there; the last digits come cheap
            max_iter=settings.max_iter,
        )


def _row_of_zeros(like: Matrix) -> Matrix:
    shape = 1, like.sparse_width
    entries = sparse.csr_array(shape, dtype=like.data.dtype) if like.sparse_width else None
    return Matrix.beside(np.zeros_like(like.dense[:1]), entries)
