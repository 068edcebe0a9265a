"""The one way that a function becomes a Numba kernel."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def _compiled(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        return dispatcher  # nowhere is writable, so each process compiles for itself
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile with strict floating-point order. The kernel releases the GIL.

    The cache watches only the kernel's own file, so keep its callees beside it.
    """
    return _compiled(function)


def vector_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered and fused, so that they vectorise.

    Full `fastmath` is never used: it deletes NaN checks.
    """
    return _compiled(function, fastmath={"reassoc", "contract"})
