"""Hints to the compiler and the processor, for use inside kernels. None changes a result."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

unsigned = np.uint64  # spares an index Numba's test for negative numbers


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
    """Have the calling kernel compiled for size. An unrolled loop of a few turns is all ends,
    and each end is a branch to mispredict."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit
