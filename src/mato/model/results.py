"""What the objects that commands return have in common."""

from abc import ABC, abstractmethod
from dataclasses import replace
from pathlib import Path
from typing import Any

from mato.core.notices import Language, language_of, tell
from mato.core.speaking import settle
from mato.model.listing import Listing
from mato.report.page import Page


class Result(ABC):
    """Speaks a language, and has a report."""

    def __init__(self, lang: Language, inputs: tuple[Path, ...]) -> None:
        self.lang = lang
        settle(lang)
        self.inputs = inputs  # the files that were read, which no output may replace

    def language(self, chosen: str | None) -> Language:
        return language_of((), chosen or self.lang)

    def report(self, path: str | Path | None = None, *, lang: str | None = None) -> Page:
        """The page, written to `path` if one is given."""
        page = self._page(self.language(lang))
        if path is not None:
            page.save(path, self.inputs)
        return page

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()

    @abstractmethod
    def _page(self, lang: Language) -> Page:
        """Imports its own page, so that scoring does not wait for the charts to load."""


class Applicable(Result):
    """A result that applies to new rows."""

    def predict(self, data: Any, *, output: str | Path | None = None, **options: Any) -> Any:
        """The rows in order, then `prediction` and each class's `p_<label>`. After `pca` they get
        `PC1`, `PC2`, … instead, and after `cluster` their `cluster`.

        `data` is a path or a table, and a table comes back as the kind that went in. With
        `output`, it goes to that file instead, in batches.
        """
        return self._deliver(self.predicted(data, output, **options), output, options.get("lang"))

    @abstractmethod
    def predicted(self, data: Any, output: str | Path | None = None, **options: Any) -> Listing:
        """As `predict`, but with the notices in the result instead of the log. Nothing is
        written yet, but a result too long for `output` is refused."""

    def _deliver(self, listing: Listing, output: str | Path | None, lang: str | None) -> Any:
        said = self.language(lang)
        if output is not None:
            replace(listing, inputs=(*listing.inputs, *self.inputs)).write(output)
        table = listing.native() if output is None else None
        tell(listing.notices, said)
        return table
