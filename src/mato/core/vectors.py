"""Eight float64s as one value, for kernels whose loops are too short for Numba to vectorise.

A `Vector` lives in registers. It takes + − * / and comparisons, lane by lane, and a plain number
beside it stands for eight copies. LLVM splits it to suit the processor. These functions
exist only inside kernels.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

Vector: TypeAlias = Any
LANES = 8

_NUMBERS = ir.VectorType(ir.DoubleType(), LANES)
_LANE_NUMBERS = _NUMBERS([float(lane) for lane in range(LANES)])


class _Lanes(types.Type):
    """Numba's name for a vector of numbers, or of the truths that comparing them gives."""


_VECTOR, _TRUTHS = _Lanes("Vector"), _Lanes("Truths")


@register_model(_Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        stored = _NUMBERS if kind == _VECTOR else ir.VectorType(ir.IntType(1), LANES)
        super().__init__(manager, kind, stored)


def _as_vector(context: Any, code: Any, value: Any, kind: Any) -> Any:
    if isinstance(kind, _Lanes):
        return value
    number = context.cast(code, value, kind, types.float64)
    first = code.insert_element(_NUMBERS(None), number, cgutils.int32_t(0))
    return code.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))


def _lane_by_lane(write: Callable[..., Any]) -> Callable[..., Any]:
    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        pairs = zip(arguments, signature.args, strict=True)
        return write(code, *(_as_vector(context, code, *pair) for pair in pairs))

    return emit


def _define(symbol: Any, result: Any, write: Callable[..., Any]) -> None:
    def result_of(left: Any, right: Any) -> Any:
        return result if isinstance(left, _Lanes) or isinstance(right, _Lanes) else None

    type_callable(symbol)(lambda _: result_of)
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(symbol, *kinds)(_lane_by_lane(write))


for _symbol in operator.add, operator.iadd:
    _define(_symbol, _VECTOR, ir.IRBuilder.fadd)
_define(operator.sub, _VECTOR, ir.IRBuilder.fsub)
_define(operator.mul, _VECTOR, ir.IRBuilder.fmul)
_define(operator.truediv, _VECTOR, ir.IRBuilder.fdiv)
_define(operator.and_, _TRUTHS, ir.IRBuilder.and_)
for _symbol, _sign in (
    (operator.lt, "<"),
    (operator.le, "<="),
    (operator.gt, ">"),
    (operator.ge, ">="),
):
    _define(_symbol, _TRUTHS, lambda code, *pair, sign=_sign: code.fcmp_ordered(sign, *pair))


def _call(code: Any, name: str, result: Any, *arguments: Any, **flags: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(code.module, shape, f"llvm.{name}")
    return code.call(function, arguments, **flags)


def _place(context: Any, code: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of array.flat[start], and the type of the eight elements that lie there."""
    kind = signature.args[0]
    first = code.gep(context.make_array(kind)(context, code, arguments[0]).data, [arguments[1]])
    eight = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return code.bitcast(first, eight.as_pointer()), eight


def _widened(code: Any, values: Any, dtype: Any) -> Any:
    return (code.fpext if isinstance(dtype, types.Float) else code.sitofp)(values, _NUMBERS)


@intrinsic  # type: ignore[untyped-decorator]
def load(_: Any, array: Any, start: Any) -> Any:
    """array.flat[start : start + 8], of floats or integers below 2³¹. Bounds are not checked."""

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        values = code.load(_place(context, code, signature, arguments)[0], align=1)
        return _widened(code, values, array.dtype)

    return _VECTOR(array, types.intp), emit


@intrinsic  # type: ignore[untyped-decorator]
def store(_: Any, array: Any, start: Any, vector: Any) -> Any:
    """array.flat[start : start + 8] = vector, for float64s."""

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        code.store(arguments[2], _place(context, code, signature, arguments)[0], align=1)

    return types.void(array, types.intp, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def load_where(_: Any, array: Any, start: Any, truths: Any) -> Any:
    """As `load`, for floats. The other lanes are 0, and may lie past the array's end."""

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        place, eight = _place(context, code, signature, arguments)
        name = f"masked.load.v{LANES}f{array.dtype.bitwidth}.p0"
        values = _call(code, name, eight, place, cgutils.int32_t(1), arguments[2], eight(None))
        return _widened(code, values, array.dtype)

    return _VECTOR(array, types.intp, truths), emit


@intrinsic  # type: ignore[untyped-decorator]
def store_where(_: Any, array: Any, start: Any, truths: Any, vector: Any) -> Any:
    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        place, name = _place(context, code, signature, arguments)[0], f"masked.store.v{LANES}f64.p0"
        _call(code, name, ir.VoidType(), arguments[3], place, cgutils.int32_t(1), arguments[2])

    return types.void(array, types.intp, truths, vector), emit


@intrinsic  # type: ignore[untyped-decorator]
def repeated(_: Any, number: Any) -> Any:
    return _VECTOR(number), _lane_by_lane(lambda _, vector: vector)


@intrinsic  # type: ignore[untyped-decorator]
def where(_: Any, truths: Any, chosen: Any, otherwise: Any) -> Any:
    return _VECTOR(truths, chosen, otherwise), _lane_by_lane(ir.IRBuilder.select)


@intrinsic  # type: ignore[untyped-decorator]
def multiply_add(_: Any, left: Any, right: Any, more: Any) -> Any:
    """left·right + more, in one instruction where the processor has it."""
    write = _lane_by_lane(lambda code, *vectors: _call(code, "fmuladd.v8f64", _NUMBERS, *vectors))
    return _VECTOR(left, right, more), write


def _extreme(name: str) -> Callable[..., Any]:
    reduce, flags = f"vector.reduce.{name}.v8f64", ["nnan", "nsz"]
    return _lane_by_lane(lambda code, v: _call(code, reduce, ir.DoubleType(), v, fastmath=flags))


@intrinsic  # type: ignore[untyped-decorator]
def largest(_: Any, vector: Any) -> Any:
    """Of lanes that hold no NaN."""
    return types.float64(vector), _extreme("fmax")


@intrinsic  # type: ignore[untyped-decorator]
def smallest(_: Any, vector: Any) -> Any:
    """Of lanes that hold no NaN."""
    return types.float64(vector), _extreme("fmin")


@intrinsic  # type: ignore[untyped-decorator]
def lane_numbers(_: Any) -> Any:
    """0, 1, …, 7"""
    return _VECTOR(), lambda *_: _LANE_NUMBERS


@intrinsic  # type: ignore[untyped-decorator]
def within(_: Any, first: Any, end: Any) -> Any:
    """Which of the eight places from `first` on come before `end`."""

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> Any:
        left = _as_vector(context, code, code.sub(arguments[1], arguments[0]), types.intp)
        return code.fcmp_ordered("<", _LANE_NUMBERS, left)

    return _TRUTHS(types.intp, types.intp), emit


def _running_sums(code: Any, sums: Any) -> Any:
    for gap in 1, 2, 4:
        earlier = ir.VectorType(cgutils.int32_t, LANES)(list(range(LANES - gap, 2 * LANES - gap)))
        sums = code.fadd(sums, code.shuffle_vector(_NUMBERS(None), sums, earlier))
    return sums


@intrinsic  # type: ignore[untyped-decorator]
def cumulative(_: Any, vector: Any) -> Any:
    """Each lane plus all those before it."""
    return _VECTOR(vector), _lane_by_lane(_running_sums)


@intrinsic  # type: ignore[untyped-decorator]
def total(_: Any, vector: Any) -> Any:
    def write(code: Any, numbers: Any) -> Any:
        return code.extract_element(_running_sums(code, numbers), cgutils.int32_t(LANES - 1))

    return types.float64(vector), _lane_by_lane(write)
