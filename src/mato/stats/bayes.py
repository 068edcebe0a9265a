"""Bayes' rule for one hypothesis and one piece of evidence."""

from typing import Any

import numpy as np

from mato.core.errors import MatoError


def bayes_update(prior: Any, likelihood_if_true: Any, likelihood_if_false: Any) -> Any:
    """The probability of a hypothesis once the evidence is seen.

        posterior = prior · if true / (prior · if true + (1 − prior) · if false)

    Numbers give a number and arrays give an array. Only the ratio of the likelihoods matters,
    so they may be densities.

    >>> round(bayes_update(0.03, 0.97, 0.02), 9)
    0.6
    """
    p, if_true, if_false = (
        np.asarray(value, np.float64) for value in (prior, likelihood_if_true, likelihood_if_false)
    )
    if not ((p >= 0) & (p <= 1)).all():
        raise MatoError(t"The prior must be from 0 to 1 (3% is 0.03), not {prior!r}.")
    for name, likelihood in ("likelihood_if_true", if_true), ("likelihood_if_false", if_false):
        if not (np.isfinite(likelihood) & (likelihood >= 0)).all():
            raise MatoError(t"{name} must be finite and 0 or more, not {likelihood}.")
    if (((p == 0) | (if_true == 0)) & ((p == 1) | (if_false == 0))).any():
        raise MatoError("The evidence has probability 0 under this prior, so it has no posterior.")
    # Scaled, so that tiny likelihoods do not underflow. One that the prior rules out sets no scale.
    if_true, if_false = if_true * (p > 0), if_false * (p < 1)
    scale = np.maximum(if_true, if_false)
    joint_true, joint_false = p * (if_true / scale), (1 - p) * (if_false / scale)
    posterior = joint_true / (joint_true + joint_false)
    return posterior if posterior.ndim else float(posterior)
