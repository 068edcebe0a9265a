"""The one way that a function becomes a Numba kernel."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import IndexDataCacheFile
from numba.extending import intrinsic

from mato.core.progress import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# These files are compiled into kernels that live in others.
_INTRINSICS = [
    zlib.crc32(Path(__file__).with_name(name).read_bytes()) for name in ("jit.py", "vectors.py")
]


class _NamedFiles(IndexDataCacheFile):
    """Compiled code, stored under a digest of what it was compiled from and for.

    Numba numbers a kernel's files 1, 2, … and lists them in an index. Two processes that compile
    at once, as joblib's and Dask's workers do, can take the same number, and one's code is then
    run on the other's types: a wrong result with no error.
    """

    def _name_for(self, key: Any) -> str:
        digest = sha256(repr((key, self._source_stamp, self._version, _INTRINSICS)).encode())
        return self._data_name(int(digest.hexdigest()[:15], 16))

    def save(self, key: Any, data: Any) -> None:
        with suppress(OSError):  # a full disk costs only the next process's time
            self._save_data(self._name_for(key), data)

    def load(self, key: Any) -> Any:
        try:
            return self._load_data(self._name_for(key))
        except OSError:
            announce_compiling()
            return None


def compiled(function: Function, **options: Any) -> Function:
    """Compile on first use, with these of Numba's options. The kernel releases the GIL."""
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(**options)(function)
    with suppress(RuntimeError):  # if nowhere is writable, each process compiles for itself
        dispatcher.enable_caching()
        dispatcher._cache._cache_file.__class__ = _NamedFiles
    return dispatcher


def kernel(function: Function) -> Function:
    """Compile with strict floating-point order.

    The cache watches only the kernel's own file, so keep its callees beside it.
    """
    return compiled(function)


def uncounted(function: Function, **options: Any) -> Function:
    """A kernel that allocates nothing, so that passing an array counts no reference."""
    return compiled(function, _nrt=False, **options)


def vector_kernel(function: Function) -> Function:
    """As `kernel`, but sums may be reordered and fused, so that they vectorise.

    Full `fastmath` is never used: it deletes NaN checks.
    """
    return compiled(function, fastmath={"reassoc", "contract"})


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, address: Any) -> Any:
    """Ask the processor to start loading an address. It never faults."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = cgutils.voidptr_t, cgutils.int32_t
        shape = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for_reading, keep_close, is_data = number(0), number(3), number(1)
        target = builder.inttoptr(arguments[0], pointer)
        builder.call(function, [target, for_reading, keep_close, is_data])

    return types.void(types.int64), emit


@intrinsic  # type: ignore[untyped-decorator]
def keep_loops_rolled(_: Any) -> Any:
    """Have the calling kernel compiled for size. An unrolled loop of a few turns is all ends,
    and each end is a branch to mispredict."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.function.attributes.add("optsize")

    return types.void(), emit


@intrinsic  # type: ignore[untyped-decorator]
def rarely(_: Any, truth: Any) -> Any:
    """The truth itself, with a hint to lay out what it guards away from the usual path."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bit = cgutils.bool_t
        shape = ir.FunctionType(bit, [bit, bit])
        expect = cgutils.get_or_insert_function(builder.module, shape, "llvm.expect.i1")
        return builder.call(expect, [arguments[0], cgutils.false_bit])

    return types.boolean(types.boolean), emit
