"""A file's bytes, unpacked."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mato.core.errors import MatoError
from mato.core.messages import message
from mato.table.limits import MAX_UNPACKED_BYTES
from mato.table.spelling import quote

type Content = bytes | mmap.mmap
BLOCK = 2**20
GZIP_START = b"\x1f\x8b"
ZIP_START = b"PK\x03\x04"
_STREAMS: dict[bytes, Any] = {GZIP_START: gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
PACKED_STARTS = (ZIP_START, *_STREAMS)
_WORKBOOK_PART = re.compile(r"\[Content_Types\]\.xml|mimetype|xl[/\\].*")
_NOT_DATA = re.compile(
    r"(?i)__MACOSX/.*|.*/|(.*/)?(\.|readme|licen[cs]e|thumbs\.db)[^/]*|.*\.(pdf|md|docx?)"
)


@contextmanager
def reading_errors(name: str) -> Iterator[None]:
    """Name the file in whatever goes wrong while it is opened, read or unpacked."""
    try:
        yield
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise MatoError(t"{name} is a damaged or incomplete gzip file: {error}.") from None
    except OSError as error:
        raise MatoError(t"Cannot read {name}: {error}.") from None


def name_of(path: Path | None) -> str:
    return message("standard input") if path is None else str(path)


def load(path: Path | None) -> Content:
    """None is standard input. A large file is mapped, not copied: Polars reads it for itself."""
    with reading_errors(name_of(path)):
        if path is None:
            return sys.stdin.buffer.read()
        with path.open("rb") as file:
            if path.is_file() and path.stat().st_size > 16 * BLOCK:
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return file.read()


def unpack(content: Content, name: str) -> bytes | None:
    """The one file within a zip, gzip, bzip2 or xz file. None if it is none of those."""
    start = content[:8]
    try:
        for magic, module in _STREAMS.items():
            if start.startswith(magic):
                with module.open(io.BytesIO(content)) as file:
                    return rest(file, name)
        return _unzip(content, name) if start.startswith(ZIP_START) else None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        kind = "gzip" if start.startswith(GZIP_START) else "compressed"
        raise MatoError(t"{name} is a damaged or incomplete {kind} file: {error}.") from None


def _unzip(content: Content, name: str) -> bytes | None:
    """None for a workbook, which is a zip file too."""
    if not zipfile.is_zipfile(packed := io.BytesIO(content)):
        return None
    with zipfile.ZipFile(packed) as archive:
        if any(map(_WORKBOOK_PART.fullmatch, archive.namelist())):
            return None
        members = [member for member in archive.namelist() if not _NOT_DATA.fullmatch(member)]
        if len(members) != 1:
            raise MatoError(
                t"{name} is a zip file that holds {quote(members, 5) or message('no table')}. "
                t"mato reads one that holds a single table. Unpack it, and name the files to read."
            )
        try:
            with archive.open(members[0]) as file:
                return rest(file, name)
        except RuntimeError:
            raise MatoError(
                t"{name} has a password, or an unusual kind of compression. Unpack it first."
            ) from None


def rest(stream: Any, name: str) -> bytes:
    unpacked = io.BytesIO()
    while block := stream.read(16 * BLOCK):
        unpacked.write(block)
        if unpacked.tell() > MAX_UNPACKED_BYTES:
            raise MatoError(
                t"{name} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB. "
                t"Unpack it first."
            )
    return unpacked.getvalue()
