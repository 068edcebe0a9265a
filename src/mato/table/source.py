"""A file's bytes, unpacked, and their text."""

import codecs
import gzip
import io
import mmap
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

from charset_normalizer import from_bytes

from mato.core.errors import MatoError
from mato.table.limits import MAX_GZIP_BYTES

Content: TypeAlias = bytes | mmap.mmap
BLOCK = 2**20
GZIP_START = b"\x1f\x8b"


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is opened, read or unpacked."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MatoError(f"{name} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        raise MatoError(f"Cannot read {name}: {error.strerror}.") from None


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def load(path: Path | None) -> Content:
    """None is standard input. A large file is mapped, not copied: Polars reads it for itself."""
    with reading_errors(name_of(path)):
        if path is None:
            return sys.stdin.buffer.read()
        with path.open("rb") as file:
            if path.is_file() and path.stat().st_size > 16 * BLOCK:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()


def gunzip(content: Content, name: str) -> bytes:
    with reading_errors(name), gzip.open(io.BytesIO(content)) as file:
        return rest(file, name)


def rest(stream: io.BufferedIOBase, name: str) -> bytes:
    unpacked = io.BytesIO()
    while block := stream.read(16 * BLOCK):
        unpacked.write(block)
        if unpacked.tell() > MAX_GZIP_BYTES:
            raise MatoError(
                f"{name} unpacks to more than the limit of {MAX_GZIP_BYTES >> 30} GB. "
                "Unpack it first."
            )
    return unpacked.getvalue()


def find_encoding(content: Content, name: str) -> str:
    # The call always tries each encoding on all the bytes. Its judgement of style, which takes
    # ①髙㈱ or a column of ◎ for noise and then prefers cp1252, is held to a single byte.
    match = from_bytes(
        bytes(content),
        cp_isolation=["utf_8", "utf_16", "cp932", "cp1252"],
        threshold=10,
        steps=1,
        chunk_size=1,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise MatoError(
            f"{name} is not text in UTF-8, UTF-16, cp932 or cp1252. If it is text in another "
            "encoding, name that, as in --encoding euc-jp."
        )
    return codecs.lookup(match.encoding).name


def decode(content: Content, encoding: str, name: str) -> str:
    try:
        return str(content, encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise MatoError(
            f"{name}, line {line} is not valid {encoding}. Give the file's encoding with "
            "--encoding, or save it again as UTF-8."
        ) from None
