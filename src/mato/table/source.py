"""A file's bytes, unpacked, and their text."""

import codecs
import gzip
import io
import mmap
import zlib
from pathlib import Path
from typing import TypeAlias

import numpy as np
from charset_normalizer import from_bytes

from mato.core.errors import MatoError
from mato.table.limits import MAX_GZIP_BYTES

Content: TypeAlias = bytes | mmap.mmap
BLOCK = 2**20


def load(path: Path) -> Content:
    """A large file is mapped, not copied: Polars will read it for itself."""
    try:
        with path.open("rb") as file:
            if path.is_file() and path.stat().st_size > 16 * BLOCK:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()
    except OSError as error:
        raise MatoError(f"Cannot read {path}: {error.strerror}.") from None


def gunzip(content: Content, name: str) -> bytes:
    try:
        with gzip.open(io.BytesIO(content)) as file:
            return rest(file, name)
    except (OSError, EOFError, zlib.error) as error:
        raise MatoError(f"{name} is a damaged or incomplete gzip file: {error}.") from None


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
        _excerpt(content),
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


def _excerpt(content: Content) -> bytes:
    """Of a large file, a block of whole lines from where it first leaves ASCII."""
    if len(content) <= BLOCK:
        return bytes(content)
    data = np.frombuffer(content, np.uint8)
    blocks = range(0, len(data), BLOCK)
    block = next((start for start in blocks if data[start : start + BLOCK].max() > 127), 0)
    first = block + int((data[block : block + BLOCK] > 127).argmax())
    start = content.rfind(b"\n", 0, first) + 1
    end = content.find(b"\n", first + BLOCK)
    return content[start:] if end < 0 else content[start : end + end % 2]  # UTF-16 comes in pairs


def decode(content: Content, encoding: str, name: str) -> str:
    try:
        return str(content, encoding).removeprefix("\ufeff")
    except UnicodeError as error:
        line = content[: getattr(error, "start", 0)].count(b"\n") + 1
        raise MatoError(
            f"{name}, line {line} is not valid {encoding}. Give the file's encoding with "
            "--encoding, or save it again as UTF-8."
        ) from None
