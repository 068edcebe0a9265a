"""A linear support vector machine, each class against the rest. With t = ±1, it minimises

    C·Σ w·loss(t·(x·W + b)) + ½‖W‖² + ½(b / intercept_scaling)²,

where the loss is the hinge, max(0, 1 − z), or its square.

Each of the three solvers is the only fast one for some of the benchmarks: dual coordinate descent
for text, Newton's method (logistic regression's) for the squared hinge on dense rows, and the
interior-point method for the plain hinge, which has no Hessian.
"""

from dataclasses import dataclass

import numpy as np

from mato.core.arrays import Floats, Ints32
from mato.core.matrix import Matrix
from mato.core.rows import LocalRows
from mato.learners.linear import losses, newton
from mato.learners.linear.newton import Fit
from mato.learners.svm.dual_descent import fit_dual
from mato.learners.svm.interior_point import fit_hinge

_DUAL_PATIENCE = 100  # passes, after which a second-order method is the better bet
_WIDEST_INTERIOR = 1000  # each of its steps factors a matrix of this side
_NARROW = 100  # features, up to which Newton's Hessian costs only a few passes
_WELL_CONDITIONED = 25  # the mean of C·‖x‖² up to which the dual converges quickly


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
    """By the method that suits the loss and the data."""
    weights = np.ones(len(X)) if weights is None else weights
    row_C, squared = settings.C * weights, settings.loss == "squared_hinge"
    constant = settings.intercept_scaling * settings.fit_intercept
    # Whether a second-order method may take over.
    free_choice = settings.dual == "auto" and (squared or X.width <= min(len(X), _WIDEST_INTERIOR))
    rows, outputs, start = LocalRows(X, y, weights), 1 if classes == 2 else classes, None
    if _suits_dual(rows, outputs, settings) if free_choice else settings.dual:
        fit = fit_dual(
            X,
            y,
            row_C,
            classes,
            squared=squared,
            constant=constant,
            tol=settings.tol,
            max_iter=min(settings.max_iter, _DUAL_PATIENCE) if free_choice else settings.max_iter,
            seed=seed,
        )
        if fit.converged or not free_choice:
            return fit
        start = fit.record
    if not squared:
        return fit_hinge(
            X, y, row_C, classes, constant=constant, tol=settings.tol, max_iter=settings.max_iter
        )
    return newton.minimise(
        rows,
        losses.squared_hinge,
        outputs,
        1 / settings.C,
        intercept=settings.fit_intercept,
        intercept_penalty=1 / settings.C / settings.intercept_scaling**2,
        start=start,
        tol=np.sqrt(settings.tol / 100),  # it is squared there; the last digits come cheap
        max_iter=settings.max_iter,
    )


def _suits_dual(rows: LocalRows, outputs: int, settings: LinearSVCSettings) -> bool:
    """Narrow rows make Newton's Hessian cheap. Otherwise the dual wins when features outnumber
    rows, or when it needs few passes: about C·‖x‖² of them for each digit, and rows of text have
    unit length."""
    if rows.width <= _NARROW:
        return False
    if rows.width >= rows.count:
        return True
    passes = settings.C * float(rows.weights @ rows.X.squared_norms()) / rows.count
    digits = -np.log10(max(settings.tol, 1e-16))
    is_sooner = passes * digits <= 2 * newton.passes_for_hessian(rows, outputs)
    return bool(passes <= _WELL_CONDITIONED and is_sooner)
