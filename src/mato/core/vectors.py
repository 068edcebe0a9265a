"""SIMD vectors of eight float64s, for loops that are too short for Numba to vectorise.

A `Vector` lives in registers. It takes + − * / and comparisons, lane by lane, and a plain number
beside it stands for eight copies. LLVM splits it to suit the processor. These functions
exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

type Vector = Any
LANES = 8
_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
# How many vectors a kernel may sum at once, and still keep them all in registers.
SUMS_IN_REGISTERS = 8 if "+avx512f" in _FEATURES else 4

_NUMBERS = ir.VectorType(ir.DoubleType(), LANES)
_LANE_NUMBERS = _NUMBERS([float(lane) for lane in range(LANES)])


class _VectorType(types.Type):
    """Numba's type for a vector of numbers, or for the mask that comparing two gives."""


_VECTOR, _MASK = _VectorType("Vector"), _VectorType("Mask")


@register_model(_VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        stored = _NUMBERS if kind == _VECTOR else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, stored)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _VectorType):
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_NUMBERS(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _lane_by_lane(write: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return write(builder, *(_as_vector(context, builder, *pair) for pair in pairs))

    return emit


def _define(symbol: Any, result: Any, write: Callable[..., Any]) -> None:
    def result_of(left: Any, right: Any) -> Any:
        return result if isinstance(left, _VectorType) or isinstance(right, _VectorType) else None

    type_callable(symbol)(lambda _: result_of)
    for kinds in (
        (_VectorType, _VectorType),
        (_VectorType, types.Number),
        (types.Number, _VectorType),
    ):
        lower_builtin(symbol, *kinds)(_lane_by_lane(write))


for _symbol in operator.add, operator.iadd:
    _define(_symbol, _VECTOR, ir.IRBuilder.fadd)
_define(operator.sub, _VECTOR, ir.IRBuilder.fsub)
_define(operator.mul, _VECTOR, ir.IRBuilder.fmul)
_define(operator.truediv, _VECTOR, ir.IRBuilder.fdiv)
_define(operator.and_, _MASK, ir.IRBuilder.and_)
for _symbol, _sign in (
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.ge, ">="),
):
    _define(_symbol, _MASK, lambda builder, *pair, sign=_sign: builder.fcmp_ordered(sign, *pair))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, shape, f"llvm.{name}")
    return builder.call(function, arguments, **flags)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of array.flat[start], and the type of the eight elements that lie there."""
    kind = signature.args[0]
    first = builder.gep(
        context.make_array(kind)(context, builder, arguments[0]).data, [arguments[1]]
    )
    eight = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(first, eight.as_pointer()), eight


def _widened(builder: Any, values: Any, dtype: Any) -> Any:
    return (builder.fpext if isinstance(dtype, types.Float) else builder.sitofp)(values, _NUMBERS)


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + 8], of floats or integers below 2³¹. Bounds are not checked."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, signature, arguments)[0], align=1)
        return _widened(builder, values, array.dtype)

    return _VECTOR(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """array.flat[start : start + 8] = vector, for float64s."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments)[0], align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def load_where(_: Any, array: Any, start: Any, mask: Any) -> Any:
    """As `load`, for floats. The other lanes are 0, and may lie past the array's end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, eight = _address(context, builder, signature, arguments)
        name = f"masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
        values = _call(builder, name, eight, address, cgutils.int32_t(1), arguments[2], eight(None))
        return _widened(builder, values, array.dtype)

    return _VECTOR(array, types.intp, mask), emit


@intrinsic  # type: ignore[untyped-decorator]
def store_where(_: Any, array: Any, start: Any, mask: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = _address(context, builder, signature, arguments)[0]
        name = f"masked.store.v{LANES}f64.p0"
        _call(builder, name, ir.VoidType(), arguments[3], address, cgutils.int32_t(1), arguments[2])

    return types.void(array, types.intp, mask, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def repeated(_: Any, number: Any) -> Any:
    return _VECTOR(number), _lane_by_lane(lambda _, vector: vector)


@intrinsic  # type: ignore[untyped-decorator]
def where(_: Any, mask: Any, chosen: Any, otherwise: Any) -> Any:
    return _VECTOR(mask, chosen, otherwise), _lane_by_lane(ir.IRBuilder.select)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """left·right + addend, in one instruction where the processor has it."""
    write = _lane_by_lane(
        lambda builder, *vectors: _call(builder, "fmuladd.v8f64", _NUMBERS, *vectors)
    )
    return _VECTOR(left, right, addend), write


def _reduction(name: str) -> Callable[..., Any]:
    reduce, flags = f"vector.reduce.{name}.v8f64", ["nnan", "nsz"]
    return _lane_by_lane(
        lambda builder, v: _call(builder, reduce, ir.DoubleType(), v, fastmath=flags)
    )


@intrinsic  # type: ignore[untyped-decorator]
def largest(_: Any, vector: Any) -> Any:
    """The maximum of the lanes, none of which may be NaN."""
    return types.float64(vector), _reduction("fmax")


@intrinsic  # type: ignore[untyped-decorator]
def smallest(_: Any, vector: Any) -> Any:
    """The minimum of the lanes, none of which may be NaN."""
    return types.float64(vector), _reduction("fmin")


@intrinsic  # type: ignore[untyped-decorator]
def lane_numbers(_: Any) -> Any:
    """0, 1, …, 7"""
    return _VECTOR(), lambda *_: _LANE_NUMBERS


@intrinsic  # type: ignore[untyped-decorator]
def within(_: Any, first: Any, end: Any) -> Any:
    """Which of the eight indices from `first` on come before `end`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left = _as_vector(context, builder, builder.sub(arguments[1], arguments[0]), types.intp)
        return builder.fcmp_ordered("<", _LANE_NUMBERS, left)

    return _MASK(types.intp, types.intp), emit


def _running_sums(builder: Any, sums: Any) -> Any:
    for gap in 1, 2, 4:
        earlier = ir.VectorType(cgutils.int32_t, LANES)(list(range(LANES - gap, 2 * LANES - gap)))
        sums = builder.fadd(sums, builder.shuffle_vector(_NUMBERS(None), sums, earlier))
    return sums


@intrinsic  # type: ignore[untyped-decorator]
def cumulative(_: Any, vector: Any) -> Any:
    """Each lane plus all those before it."""
    return _VECTOR(vector), _lane_by_lane(_running_sums)


@intrinsic  # type: ignore[untyped-decorator]
def total(_: Any, vector: Any) -> Any:
    def write(builder: Any, numbers: Any) -> Any:
        return builder.extract_element(_running_sums(builder, numbers), cgutils.int32_t(LANES - 1))

    return types.float64(vector), _lane_by_lane(write)
