"""The one way that a function becomes a Numba kernel."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core.caching import IndexDataCacheFile

from mato.core.progress import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

# These files are compiled into kernels that live in others.
_INTRINSICS = [
    zlib.crc32(Path(__file__).with_name(name).read_bytes())
    for name in ("jit.py", "hints.py", "vectors.py", "random.py")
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
