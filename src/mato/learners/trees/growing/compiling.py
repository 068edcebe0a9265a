"""Kernels for a loop that spans several files and visits millions of tiny nodes."""

import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from mato.core.jit import Function, uncounted
from mato.predictors import walk

whole: Callable[[Any], int] = np.int64  # type: ignore[assignment]  # one type, so one compilation

_FILES = [*sorted(Path(__file__).parent.glob("*.py")), Path(walk.__file__)]
_SOURCES = zlib.crc32(b"".join(path.read_bytes() for path in _FILES))


def entry(function: Function, **options: Any) -> Function:
    """Numba's cache watches only a kernel's own file, so its name carries a digest of them all."""
    function.__qualname__ += f"_{_SOURCES:08x}"
    return uncounted(function, **options)


def routine(function: Function) -> Function:
    """A kernel that only other kernels call."""
    return entry(function, no_cpython_wrapper=True, fastmath=False)


def step(function: Function) -> Function:
    """A routine that is compiled into its caller, so that a call costs nothing."""
    return entry(function, no_cpython_wrapper=True, forceinline=True, fastmath=False)


def outline(function: Function) -> Function:
    """A step made of other steps. Numba pastes it in, so they are not compiled once a level."""
    return entry(function, inline="always")
