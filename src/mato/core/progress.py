"""How long work reports its progress, without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import count

from mato.core.messages import message

type Watcher = Callable[[str, int, int], None]

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    """Call `watcher(stage, done, total)` as the work inside this block advances."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def report(stage: str, done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher(message(stage), done, total)


when_compiling: list[Callable[[], None]] = []
_kernels_compiled = count(1)
_WORTH_A_NOTE = 10  # kernels; a new kind of data often needs a few more, which take a moment


def announce_compiling() -> None:
    """Called for each kernel that is not in the cache."""
    number = next(_kernels_compiled)
    if number == 1:
        for listener in when_compiling:
            listener()
    elif number == _WORTH_A_NOTE:
        note = message("Compiling for this machine, once for each kind of job.")
        logging.getLogger("mato").info(note)
