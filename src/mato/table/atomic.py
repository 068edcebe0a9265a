"""Replace a file in one step, so that a kill or a full disk leaves the old one whole."""

import glob
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mato.core.errors import MatoError


def check_destination(path: str | Path, inputs: Sequence[str | Path] = ()) -> None:
    """Refuse a path that is an input, is not an ordinary file, or has no folder to go in."""
    path = Path(path).expanduser()
    if os.path.exists(path):
        if any(os.path.exists(file) and path.samefile(file) for file in _files(inputs)):
            raise MatoError(f"{path} is an input, and mato never writes over one. Give a new name.")
        if not path.is_file():
            what = "a folder" if path.is_dir() else "not an ordinary file"
            raise MatoError(f"{path} is {what}. Give the name of a file to write.")
        if not os.access(path, os.W_OK):
            raise MatoError(f"Cannot write {path}: it is read-only. Give another name.")
    folder = Path(os.path.realpath(path)).parent
    if not os.path.isdir(folder):
        raise MatoError(f"Cannot write {path}: there is no folder {path.parent}. Make it first.")
    if not os.access(folder, os.W_OK):
        raise MatoError(f"Cannot write {path}: its folder is read-only. Choose another.")


def _files(inputs: Sequence[str | Path]) -> Iterator[str]:
    """Inputs come as the user typed them, so each may start with ~ or be a wildcard."""
    for name in map(os.path.expanduser, inputs):
        yield from [name] if os.path.exists(name) else glob.glob(name)


@contextmanager
def atomic(path: str | Path, inputs: Sequence[str | Path] = ()) -> Iterator[Path]:
    """Yield a temporary path, which takes the place of `path` if the block succeeds."""
    check_destination(path, inputs)
    target = Path(os.path.realpath(Path(path).expanduser()))  # a link stays a link
    temporary = target.with_name(f".mato-{secrets.token_hex(6)}.tmp")
    try:
        temporary.touch(exist_ok=False)
        if target.exists():
            shutil.copymode(target, temporary)
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        os.replace(temporary, target)
    except OSError as error:
        hint = " If another program has it open, close it." * isinstance(error, PermissionError)
        raise MatoError(f"Cannot write {path}: {error.strerror or error}.{hint}") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
