"""Exponentials and logarithms by their series, for use inside kernels.

A loop of these vectorises on any processor. The C library's functions do not, and NumPy's
do in float64 only with AVX-512. A series is passed in, so that a caller pays for no more digits
than it needs.
"""

import math
from typing import Any

import numpy as np

from mato.core.jit import subroutine


def exp_series(degree: int, dtype: Any = np.float64) -> tuple[Any, ...]:
    """Taylor's series of 2ˣ, highest power first. On [−½, ½], degree 6 gives 7 digits, degree 8
    gives 9, and degree 12 all 16."""
    return tuple(dtype(math.log(2) ** n / math.factorial(n)) for n in range(degree, -1, -1))


def log_series(terms: int) -> tuple[float, ...]:
    """The series of artanh(s) / s in s², highest power first. Each term gives about one digit."""
    return tuple(1 / (2 * n + 1) for n in reversed(range(terms)))


EXP, LOG = exp_series(12), log_series(16)


@subroutine(inline="llvm", fuse=True)
def _polynomial(x: Any, series: Any) -> Any:
    """Horner's rule on the even and odd powers apart, so that neither waits for the other."""
    square, even, odd = x * x, series[0], series[1]
    for i in range(2, len(series) - 1, 2):
        even, odd = even * square + series[i], odd * square + series[i + 1]
    return (even * square + series[-1]) + odd * x if len(series) % 2 else even * x + odd


@subroutine(inline="llvm")
def exp2(power: Any, series: Any) -> Any:
    """2ⁿ⁺ᶠ = 2ⁿ·2ᶠ, for an n that fits in the exponent's bits. Adding a large number to n
    brings it to the lowest bits, from where it is shifted into place."""
    whole = np.rint(power)
    fraction = _polynomial(power - whole, series)
    if isinstance(power, np.float32):
        bits = np.float32(whole + np.float32(2**23 + 127)).view(np.int32)
        return fraction * np.int32(bits << 23).view(np.float32)
    bits64 = np.float64(whole + (2.0**52 + 1023)).view(np.int64)
    return fraction * np.int64(bits64 << 52).view(np.float64)


@subroutine(inline="llvm")
def exp(x: float, series: Any) -> Any:
    """eˣ for x up to 709. Below −708 it is 0."""
    power = x * (1 / math.log(2))
    return exp2(-1023.0 if power < -1022 else power, series)


@subroutine(inline="llvm")
def log1p(x: float, series: Any) -> Any:
    """log(1 + x) = 2·artanh(x / (2 + x)), for x from 0 to 1."""
    s = x / (2 + x)
    return 2 * s * _polynomial(s * s, series)
