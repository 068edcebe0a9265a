"""Hints to the compiler and the processor, for use inside kernels. None changes a result."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

unsigned = np.uint64  # spares an index Numba's test for negative numbers
# Gives an integer the usual type, so that the kernel that it is passed to is compiled only once.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start loading array.flat[index]. It never faults, even past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = cgutils.voidptr_t, cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = number(0), number(3), number(1)
        cells = context.make_array(array)(context, builder, arguments[0]).data
        target = builder.bitcast(builder.gep(cells, [arguments[1]]), pointer)
        builder.call(function, [target, for_reading, keep_close, is_data])

    return types.void(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def keep_loops_rolled(_: Any) -> Any:
    """Have the calling kernel compiled for size. Unrolling a loop of only a few iterations
    adds branches for the remainder, which the processor mispredicts."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit
