"""The record of the run that made a model: enough to audit it, and to repeat it."""

from typing import Any

from mato.core.frozen import Frozen


class Source(Frozen, frozen=True, tag="Source"):
    """The data that was trained on."""

    name: str  # without its folders
    rows: int
    size: int | None  # of the files, in bytes
    digest: str | None  # SHA-256 of the files, end to end; of the cells, if there was no file


class Run(Frozen, frozen=True, tag="Run"):
    version: str
    options: dict[str, Any]  # the target and the keywords of `mato.train`
    data: Source

    def as_dict(self) -> dict[str, Any]:
        data = {name: getattr(self.data, name) for name in Source.__struct_fields__}
        return {"version": self.version, "options": self.options, "data": data}
