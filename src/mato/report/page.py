"""A page: one HTML file that needs no network, assembled from the blocks of `blocks.py`.

Wherever words go, give a `Phrase` (our wording, in both languages) or a `str` (a number, or the
user's own text). Never escape either: the page does, in the HTML and in the figures.

>>> from mato.core.notices import Phrase
>>> from mato.report import charts
>>> from mato.report.blocks import Chart, Section, HtmlTable, Text, Tile, Tiles
>>> curve = charts.figure(
...     [charts.line([1, 2, 3], [9, 5, 4], Phrase("Error", "誤差"))],
...     x=charts.axis(Phrase("Depth", "深さ")),
...     y=charts.axis(Phrase("Error", "誤差"), rangemode="tozero"),
... )
>>> section = Section(
...     Phrase("Depth", "深さ"),
...     [
...         Tiles([Tile(Phrase("Best depth", "最良の深さ"), "3")]),
...         Chart("depth", Phrase("Error by depth", "深さと誤差"), curve),
...         HtmlTable([Phrase("Name", "列"), Phrase("Share", "割合")], [["<b>x</b>", "40%"]], "lr"),
...     ],
... )
>>> opening = [Phrase("Deeper is better here.", "深いほど良い結果です。")]
>>> page = Page(Phrase("A study", "分析"), "en", "data.csv", opening, [section])
>>> "&lt;b&gt;x&lt;/b&gt;" in page.html, list(page.charts)
(True, ['depth'])

Charts that follow each other stand side by side where there is room, unless they are `wide`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from html import escape
from pathlib import Path
from typing import Any

from mato.core.notices import Language
from mato.report.blocks import Chart, Section, Words, charts_in, say
from mato.report.rendering import plain, render
from mato.table.atomic import atomic


class _Document:
    """What a page and a single chart can both do."""

    @property
    def html(self) -> str:
        raise NotImplementedError

    @property
    def _height(self) -> int:
        """Of its frame in a notebook, in pixels."""
        return 800

    def save(self, path: str | Path, inputs: Sequence[Path] = ()) -> None:
        """Write the HTML file, though never over one of `inputs`."""
        with atomic(path, inputs) as temporary:
            temporary.write_text(self.html, encoding="utf-8", errors="replace")

    def _repr_html_(self) -> str:
        # A frame of its own keeps the notebook's styles and scripts apart from ours.
        source = escape(self.html, quote=False).replace('"', "&quot;")
        return (
            '<iframe title="mato" sandbox="allow-scripts allow-downloads" '
            f'style="width:100%;height:{self._height}px;border:0" srcdoc="{source}"></iframe>'
        )


@dataclass(frozen=True, repr=False, eq=False)
class SingleChart(_Document):
    """One chart of a page, which displays itself in a notebook and can be saved alone."""

    chart: Chart
    lang: Language

    @cached_property
    def html(self) -> str:
        return render("chart.html", self.lang, self.chart.title, chart=self.chart)

    @property
    def _height(self) -> int:
        return self.chart.height + 150

    def figure(self) -> Any:
        """A `plotly.graph_objects.Figure`, to restyle or to export."""
        from plotly.graph_objects import Figure

        return Figure(plain(self.chart.figure, self.lang)).update_layout(template="none")

    def __repr__(self) -> str:
        return f"<mato chart: {say(self.chart.title, self.lang)}>"


@dataclass(frozen=True, repr=False, eq=False)
class Page(_Document):
    title: Words
    lang: Language
    subtitle: Words
    opening: Sequence[Words]  # a few plain paragraphs: what was found, its trust, what next
    sections: Sequence[Section]  # one with no blocks is left out
    alerts: Sequence[Words] = ()  # what must not be missed, shown above all else

    @cached_property
    def html(self) -> str:
        sections = [section for section in self.sections if section.blocks]
        return render("page.html", self.lang, self.title, page=self, sections=sections)

    @property
    def charts(self) -> dict[str, SingleChart]:
        found = (chart for section in self.sections for chart in charts_in(section.blocks))
        return {chart.name: SingleChart(chart, self.lang) for chart in found}

    def __repr__(self) -> str:
        return f"<mato page: {say(self.title, self.lang)}>"
