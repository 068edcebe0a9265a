"""How long work reports its progress, without printing."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache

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
        watcher(stage, done, total)


when_compiling: list[Callable[[], None]] = []


@cache
def announce_compiling() -> None:
    """Once, at the first kernel that is not in the cache."""
    logging.getLogger("mato").info("Compiling for this machine. Later runs will start at once.")
    for listener in when_compiling:
        listener()
