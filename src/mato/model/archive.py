"""The model file: a ZIP archive of one JSON document and raw arrays. Nothing in it is run."""

import zipfile
import zlib
from collections.abc import Sequence
from math import prod
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from mato.core.arrays import Array
from mato.core.errors import MatoError
from mato.core.frozen import Frozen, require
from mato.core.messages import Message, message
from mato.core.notices import Notice
from mato.table.atomic import atomic

FORMAT = 2  # format 1 lacks some fields, whose defaults say what it meant
LARGEST_UNPACKED = 8 << 30
_LARGEST_DOCUMENT = 512 << 20
_DOCUMENT, _ARRAYS = "model.json", "arrays.bin"
_EPOCH = (1980, 1, 1, 0, 0, 0)  # so that the same model is always the same bytes


class _Envelope(msgspec.Struct):
    """What every format keeps, so that any release can at least say which it has met."""

    format: int
    model: msgspec.Raw


class _Place(msgspec.Struct):
    """Where in the arrays' file one array lies: little-endian, in C order."""

    dtype: str
    shape: tuple[int, ...]
    offset: int


def _without_cells(part: Any) -> Any:
    """The same, but for the cells that any notice within it quotes."""
    if isinstance(part, Notice):
        return part.without_cells()
    if isinstance(part, Frozen):
        fields = msgspec.structs.asdict(part)
        return msgspec.structs.replace(part, **{k: _without_cells(v) for k, v in fields.items()})
    if type(part) is tuple and part and isinstance(part[0], Frozen):
        return tuple(map(_without_cells, part))
    return part


def save(model: Frozen, path: Path, inputs: Sequence[Path] = ()) -> None:
    arrays: list[Array] = []
    size = 0

    def put(value: Any) -> Any:
        nonlocal size
        if isinstance(value, Message):
            return str(value)
        if isinstance(value, np.generic):
            return value.item()
        array = np.asarray(value, value.dtype.newbyteorder("<"), order="C")
        place = _Place(array.dtype.name, array.shape, size)
        arrays.append(array.ravel().view(np.uint8))
        arrays.append(np.zeros(-array.nbytes % 8, np.uint8))  # keeps the next one aligned
        size += array.nbytes + len(arrays[-1])
        return place

    document = msgspec.json.encode({"format": FORMAT, "model": _without_cells(model)}, enc_hook=put)
    for found, limit in ((size, LARGEST_UNPACKED), (len(document), _LARGEST_DOCUMENT)):
        if found > limit:
            raise MatoError(
                t"The model is over the limit of {limit >> 20:,} MB: use fewer trees or columns."
            )
    with atomic(path, inputs) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT, _EPOCH), document, zipfile.ZIP_DEFLATED)
        # Weights hardly compress, and trying would take longer than scoring.
        with archive.open(zipfile.ZipInfo(_ARRAYS, _EPOCH), "w", force_zip64=True) as file:
            for array in arrays:
                file.write(array.data)


def is_model(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _DOCUMENT in archive.namelist()
    except OSError, zipfile.BadZipFile, NotImplementedError, ValueError:
        return path.suffix == ".mato"


def load(path: Path, form: Any) -> Any:
    """Read a model of this type, or union of types, and check it before anything uses it."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise MatoError(t"{path}: cannot read the model: {error}.") from None
    try:
        with file, zipfile.ZipFile(file) as archive:
            envelope = msgspec.json.decode(
                _read(archive, _DOCUMENT, _LARGEST_DOCUMENT), type=_Envelope
            )
            if not 1 <= envelope.format <= FORMAT:
                raise MatoError(
                    t"it has format {envelope.format}, and this mato reads formats 1 to "
                    t"{FORMAT}; upgrade mato"
                )
            stored = _read(archive, _ARRAYS, LARGEST_UNPACKED)
        model = msgspec.json.decode(
            envelope.model, type=form, dec_hook=lambda kind, place: _array(stored, kind, place)
        )
        with np.errstate(all="ignore"):
            model.check()
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
        cause = message(t"it is cut short, damaged or not a mato model ({error})")
        raise MatoError(t"{path}: cannot use the model: {cause}.") from None
    except (ValueError, IndexError, OverflowError, msgspec.MsgspecError) as error:
        raise MatoError(t"{path}: cannot use the model: {error}.") from None
    return model


def _read(archive: zipfile.ZipFile, name: str, limit: int) -> bytes:
    require(name in archive.namelist(), t"it is not a mato model, having no {name}")
    entry = archive.getinfo(name)
    require(entry.file_size <= limit, t"its {name} unpacks to over the limit of {limit >> 20:,} MB")
    require(entry.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "it is packed oddly")
    with archive.open(entry) as file:
        return file.read(entry.file_size + 1)


def _array(stored: bytes, kind: Any, found: Any) -> Array:
    place = msgspec.convert(found, _Place)
    dtype = np.dtype(get_args(get_args(kind)[1])[0])  # from ndarray[shape, dtype[T]]
    require(place.dtype == dtype.name, t"an array of {dtype.name} is stored as {place.dtype}")
    count = prod(place.shape)
    inside = 0 <= place.offset <= len(stored) - count * dtype.itemsize and place.offset % 8 == 0
    require(inside and min(place.shape, default=-1) >= 0, "an array lies outside the file")
    array = np.frombuffer(stored, dtype.newbyteorder("<"), count, place.offset)
    return array.astype(dtype, copy=False).reshape(place.shape)
