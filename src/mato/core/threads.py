"""One pool of Python threads for all kernels.

Numba's own `parallel=True` aborts under users' threads or after a fork unless TBB happens
to be installed. Kernels that release the GIL need no more than ordinary threads.
"""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from functools import cache
from itertools import count as counter
from typing import Any

from threadpoolctl import ThreadpoolController

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_stop: ContextVar[threading.Event | None] = ContextVar("stop", default=None)


class _Abandoned(BaseException):
    """Ends a task whose sibling has failed or been interrupted."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def count() -> int:
    """The threads that work started here may use: one, inside a task of `run`."""
    if limit := _limit.get():
        return limit
    # joblib and Dask give their workers a share of the cores through this variable.
    share = os.environ.get("OMP_NUM_THREADS", "")
    return int(share) if share.isdigit() and int(share) > 0 else cores()


@contextmanager
def limit(threads: int | None) -> Iterator[None]:
    """Use this many threads inside the block. None changes nothing; -1 is every core."""
    if threads is not None and threads < 0:
        threads = max(1, cores() + 1 + threads)
    token = _limit.set(threads or _limit.get())
    try:
        yield
    except SystemError as error:
        raise _true_cause(error) from None
    finally:
        _limit.reset(token)


def _true_cause(error: BaseException) -> BaseException:
    """Ctrl-C that lands while Numba returns several arrays comes wrapped in SystemErrors."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__
    return cause if isinstance(cause, KeyboardInterrupt) else error


def checkpoint() -> None:
    """Give up if Ctrl-C or a failure has ended the enclosing `run`. Call it in long loops."""
    stop = _stop.get()
    if stop is not None and stop.is_set():
        raise _Abandoned


def run[Item, Result](task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """`[task(item) for item in items]`, on several threads, with BLAS held to one each."""
    items = list(items)
    if len(items) <= 1:
        checkpoint()
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    failures: list[BaseException] = []
    tickets = counter()
    stop = _stop.get() or threading.Event()

    def work() -> None:
        _limit.set(1)
        _stop.set(stop)
        try:
            while (index := next(tickets)) < len(items):
                checkpoint()
                results[index] = task(items[index])
        except BaseException as failure:
            failures.append(_true_cause(failure))
            if spare:
                stop.set()

    spare = min(count(), len(items)) - 1
    with _state.single_blas():
        others = [_state.pool.submit(copy_context().run, work) for _ in range(spare)]
        try:
            copy_context().run(work)
            wait([other for other in others if not other.cancel()])
        except BaseException:
            stop.set()
            raise
    if failures:
        raise failures[0]
    return results


def spans(length: int, size: int) -> list[slice]:
    """Consecutive slices of about equal length, at most `size`, that cover `range(length)`."""
    if length <= size:
        return [slice(0, length)]
    pieces = max(1, -(-length // max(1, size)))
    return [slice(length * i // pieces, length * (i + 1) // pieces) for i in range(pieces)]


@cache
def _blas() -> list[Any]:
    import scipy.linalg  # noqa: F401  (loads the BLAS that Numba's kernels call)

    return ThreadpoolController().select(user_api="blas").lib_controllers


class _State:
    """What the process shares. A forked child has none of the threads, so it starts anew."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max_workers=256, thread_name_prefix="mato")
        self.lock = threading.Lock()
        self.holders = 0
        self.original: list[int] = []

    @contextmanager
    def single_blas(self) -> Iterator[None]:
        # BLAS has one setting for the process: the first in sets it, the last out restores it.
        with self.lock:
            if self.holders == 0:
                self.original = [library.get_num_threads() for library in _blas()]
                for library in _blas():
                    library.set_num_threads(1)
            self.holders += 1
        try:
            yield
        finally:
            with self.lock:
                self.holders -= 1
                if self.holders == 0:
                    for library, threads in zip(_blas(), self.original, strict=True):
                        library.set_num_threads(threads)


_state = _State()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _State.__init__(_state))


def single_blas() -> Any:
    """Hold BLAS to one thread. Its idle threads spin, and would slow a pool that runs next."""
    return _state.single_blas()
