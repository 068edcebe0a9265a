"""Replace a file in one step, so that a kill or a full disk leaves the old one whole."""

import glob
import os
import secrets
import shutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from mato.core.errors import MatoError
from mato.core.messages import message


def check_destination(path: str | Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse a path that is an input, is not an ordinary file, or has no folder to go in."""
    path = Path(path).expanduser()
    if os.path.exists(path):
        if any(os.path.exists(file) and path.samefile(file) for file in _files(inputs)):
            raise MatoError(t"{path} is an input, and mato never writes over one. Give a new name.")
        if not path.is_file():
            what = message("a folder") if path.is_dir() else message("not an ordinary file")
            raise MatoError(t"{path} is {what}. Give the name of a file to write.")
        if not os.access(path, os.W_OK):
            raise MatoError(t"Cannot write {path}: it is read-only. Give another name.")
    folder = Path(os.path.realpath(path)).parent
    if not os.path.isdir(folder):
        raise MatoError(t"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if not os.access(folder, os.W_OK):
        raise MatoError(t"Cannot write {path}: its folder is read-only. Choose another.")
    # Only trying tells of a name that is too long, or of a folder that takes no files.
    with _writing_errors(path), unwinding_on_sigterm():
        with suppress(FileNotFoundError):
            path.stat()
        with _temporary(folder):
            pass


def check_not_locked(path: Path) -> None:
    """Refuse a file that another program has locked, as Excel does on Windows."""
    with _writing_errors(path), suppress(FileNotFoundError), path.open("rb+"):
        pass


def _files(inputs: Sequence[str | Path]) -> Iterator[str]:
    """Inputs come as the user typed them, so each may start with ~ or be a wildcard."""
    for name in map(os.path.expanduser, inputs):
        yield from [name] if os.path.exists(name) else glob.glob(name)


@contextmanager
def atomic(path: str | Path, inputs: Sequence[str | Path] = ()) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    check_destination(path, inputs)
    target = Path(os.path.realpath(Path(path).expanduser()))  # a link stays a link
    with _writing_errors(path), unwinding_on_sigterm(), _temporary(target.parent) as temporary:
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        try:
            os.replace(temporary, target)
        except PermissionError as error:  # Windows replaces no file that Excel has open
            names = (target.with_stem(f"{target.stem} ({number})") for number in count(2))
            aside = temporary.rename(next(name for name in names if not os.path.lexists(name)))
            raise MatoError(
                t"Cannot replace {path}, most likely because another program has it open. "
                t"The result is in {aside} instead."
            ) from error


@contextmanager
def _temporary(folder: Path) -> Iterator[Path]:
    temporary = folder / f".mato-{os.getpid()}-{secrets.token_hex(6)}.tmp"
    try:
        temporary.touch(exist_ok=False)
        yield temporary
    finally:
        with suppress(OSError):
            temporary.unlink()


def remove_leftovers(folder: Path, process: int) -> None:
    """Delete the temporary files of a process that was aborted."""
    with suppress(OSError):
        for temporary in folder.glob(f".mato-{process}-*.tmp"):
            temporary.unlink()


@contextmanager
def _writing_errors(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        hint = message(" If another program has it open, close it.") * isinstance(
            error, PermissionError
        )
        raise MatoError(t"Cannot write {path}: {error}.{hint}") from error


@contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Make SIGTERM an exit that runs `finally` blocks, unless the program has its own handler."""
    is_ours = (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    )
    if is_ours:
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
