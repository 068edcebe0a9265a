"""Atomic operations on an array of int64, by which threads inside kernels share out work."""

import sys
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    cells = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(cells, [arguments[1]])


@intrinsic  # type: ignore[untyped-decorator]
def read(_: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_address(context, builder, signature, arguments), "acquire", 8)

    return types.int64(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def add(_: Any, array: Any, index: Any, amount: Any) -> Any:
    """Returns what array[index] was before."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.atomic_rmw("add", address, arguments[2], "acq_rel")

    return types.int64(array, types.intp, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def compare_and_swap(_: Any, array: Any, index: Any, old: Any, new: Any) -> Any:
    """Whether array[index] was `old`, in which case it is now `new`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        outcome = builder.cmpxchg(address, arguments[2], arguments[3], "acq_rel", "acquire")
        return builder.extract_value(outcome, 1)

    return types.boolean(array, types.intp, types.int64, types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def yield_core(_: Any) -> Any:
    """Let another thread have this core, if one is waiting for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        name = "SwitchToThread" if sys.platform == "win32" else "sched_yield"
        shape = ir.FunctionType(cgutils.int32_t, [])
        builder.call(cgutils.get_or_insert_function(builder.module, shape, name), [])

    return types.void(), emit
