"""A finished page."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mato.table.atomic import atomic


@dataclass(frozen=True)
class Page:
    html: str

    def save(self, path: str | Path, inputs: Sequence[Path] = ()) -> None:
        with atomic(path, inputs) as temporary:
            temporary.write_text(self.html, encoding="utf-8")

    def _repr_html_(self) -> str:
        return self.html
