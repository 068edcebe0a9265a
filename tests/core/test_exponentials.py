import math

import numpy as np
import pytest

from mato.core.exponentials import EXP, LOG, exp, exp2, exp_series, log1p
from mato.core.jit import kernel

SINGLE = exp_series(6, np.float32)


@kernel
def both(x):
    return exp(x, EXP), log1p(x, LOG)


@kernel
def single(power):
    return exp2(power, SINGLE)


def test_exp_is_as_exact_as_its_argument():
    for x in np.r_[np.linspace(-708, 709, 2001), np.linspace(-1, 1, 501)]:
        assert both(x)[0] == pytest.approx(math.exp(x), rel=4e-16 * (2 + abs(x)), abs=0)


def test_exp_at_its_ends():
    assert [both(x)[0] for x in (0.0, -709.0, -1e300, -np.inf)] == [1, 0, 0, 0]
    assert math.isnan(both(np.nan)[0])


def test_log1p_keeps_every_digit():
    for x in np.r_[np.linspace(0, 1, 501), 10.0 ** -np.arange(300)]:
        assert both(x)[1] == pytest.approx(math.log1p(x), rel=1e-15, abs=0)


def test_powers_of_two_in_single_precision():
    for power in np.linspace(-80, 0, 777, dtype=np.float32):
        assert single(power) == pytest.approx(2 ** float(power), rel=3e-7, abs=0)
