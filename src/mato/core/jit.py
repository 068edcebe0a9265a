"""The two decorators that compile a function with Numba, and the cache of compiled code."""

import pickle
import secrets
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from hashlib import sha256
from inspect import getfile, ismodule
from pathlib import Path
from typing import Any, Literal, overload

import numba
import numpy as np
from numba.extending import is_jitted

from mato.core.progress import announce_compiling

# Numba tests a cache folder by making a temporary file. On Windows, early releases of Python 3.14
# try two billion names before they accept that a folder cannot be written.
if sys.platform == "win32":
    tempfile.TMP_MAX = min(tempfile.TMP_MAX, 20)

_REORDER = {"reassoc", "contract"}


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](
    *, reorder: bool = False, allocates: bool = True
) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, *, reorder: bool = False, allocates: bool = True) -> Any:
    """Compile a function on its first call. It runs without the GIL.

    `reorder=True` lets sums be reordered and fused, so that loops vectorise. That is all of
    `fastmath` that is safe, since the rest deletes checks for NaN. `allocates=False` promises
    that the function makes no array, which spares it the reference counting of those it passes.
    """
    options: dict[str, Any] = {"fastmath": _REORDER} if reorder else {}
    decorator = partial(_compile, allocates=allocates, **options)
    return decorator(function) if function else decorator


@overload
def subroutine[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def subroutine[Function: Callable[..., Any]](
    *, inline: Literal["llvm", "numba"] | None = None, reorder: bool = False, fuse: bool = False
) -> Callable[[Function], Function]: ...
def subroutine(
    function: Any = None, /, *, inline: str | None = None, reorder: bool = False, fuse: bool = False
) -> Any:
    """Compile a function that only kernels call, and that makes no array. It compiles sooner
    than a kernel, since Python needs no way in.

    `inline="llvm"` compiles it once and copies the result into each caller, so that a call costs
    nothing. `inline="numba"` copies it before compiling, which is quicker for a function that
    mostly calls other inlined ones, as they are then not optimised again at each level.
    `reorder` is as for `kernel`. `fuse` only lets a product and a sum be one instruction.
    """
    fastmath = _REORDER if reorder else fuse and {"contract"}
    options: dict[str, Any] = {"no_cpython_wrapper": True, "fastmath": fastmath}
    if inline == "llvm":
        options["forceinline"] = True
    elif inline == "numba":
        options = {"inline": "always"}
    decorator = partial(_compile, allocates=False, **options)
    return decorator(function) if function else decorator


def _compile(function: Any, /, *, allocates: bool, **options: Any) -> Any:
    """Numba has no public interface for two things here. If either goes, only time is lost."""
    jit = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)
    dispatcher = jit(function)
    try:
        dispatcher.enable_caching()
        serialize = dispatcher._cache._cache_file._dump
        dispatcher._cache._cache_file = _Cache(function, dispatcher.stats.cache_path, serialize)
    except AttributeError, OSError, RuntimeError:  # the last means that nowhere is writable
        dispatcher = jit(function)
    with suppress(AttributeError):
        if not allocates and hasattr(dispatcher.targetdescr.options, "_nrt"):
            dispatcher.targetoptions["_nrt"] = False
    return dispatcher


class _Cache:
    """One kernel's compiled code, in files named by a digest of its source and argument types.

    Numba's own cache numbers the files 1, 2, … and lists them in an index. Two processes that
    compile at once, as joblib's and Dask's workers do, can take the same number, and one's code
    is then run on the other's types: a wrong result with no error.

    The names are no longer than those of Python's own cache, since Windows limits a path's length.
    """

    def __init__(self, function: Any, folder: str, serialize: Callable[[Any], bytes]) -> None:
        self.folder, self.serialize = folder, serialize
        line = function.__code__.co_firstlineno
        self.source = _source_digest(function), function.__name__, line

    def _path(self, key: Any) -> Path:
        digest = sha256(repr((key, self.source, _COMPILER)).encode()).hexdigest()
        return Path(self.folder, f"{digest[:20]}.nbc")

    def save(self, key: Any, data: Any) -> None:
        code, temporary = self.serialize(data), Path(self.folder, f"{secrets.token_hex(8)}.tmp")
        try:
            temporary.write_bytes(sha256(code).digest() + code)
            temporary.replace(self._path(key))
        except OSError:  # a full disk costs only the next process's time
            with suppress(OSError):
                temporary.unlink()

    def load(self, key: Any) -> Any:
        """None if the file is missing or damaged. Numba then compiles, and `save` replaces it."""
        with suppress(OSError):
            stored = self._path(key).read_bytes()
            checksum, code = stored[: sha256().digest_size], stored[sha256().digest_size :]
            if checksum == sha256(code).digest():
                return pickle.loads(code)
        announce_compiling()
        return None


def _file_digest(path: str | Path) -> str:
    return sha256(Path(path).read_bytes()).hexdigest()


_COMPILER = [numba.__version__, sys.implementation.cache_tag] + [
    _file_digest(Path(__file__).with_name(name)) for name in ("jit.py", "hints.py", "vectors.py")
]
_module_digests: dict[str, str] = {}


def _source_digest(function: Any) -> str:
    """A digest of a kernel's file and of what that file imports that can end up in compiled code:
    other kernels, named tuples and numbers. So a kernel may call one in another file."""
    module = function.__module__
    parts = [module, _file_digest(getfile(function))]
    for value in list(function.__globals__.values()):
        if is_jitted(value):
            parts.append(_module_digests.get(value.__module__, ""))
        elif ismodule(value):
            parts.append(_module_digests.get(value.__name__, ""))
        elif isinstance(value, type) and issubclass(value, tuple):
            parts.append(repr(getattr(value, "_fields", "")))
        elif isinstance(value, int | float | np.number | np.dtype):
            parts.append(repr(value))
    _module_digests[module] = sha256(repr(parts).encode()).hexdigest()
    return _module_digests[module]
