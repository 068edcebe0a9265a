"""What the pages of `pca` and `cluster` share: rows on a plane, and how they were prepared."""

from collections.abc import Sequence

import numpy as np

from mato.core.arrays import Floats
from mato.core.notices import Phrase
from mato.evaluation.exploration import PlottedRows, Preparation
from mato.report import charts
from mato.report.blocks import Block, Chips, Figure, HtmlTable, Notes, Section, Text, Words
from mato.report.charts import Part
from mato.report.wording import fill, joined, percent, quoted, shorten

COLOURS = (*charts.PALETTE, "#7b52ab", "#8c564b")
SYMBOLS = ("circle", "diamond", "square", "triangle-up")

_ALERTS = ("mere_size", "lopsided", "ruling_column", "ruling_rows")
_MOST_NAMES, _MOST_NOTES = 16, 40
_SCALES = {
    "standard": Phrase(
        "Each number was standardised (less its mean, over its standard deviation), so that units "
        "do not matter.",
        "単位の影響をなくすため、各数値列を標準化しました（平均を引き、標準偏差で割ります）。",
    ),
    "log": Phrase(
        "Each number's logarithm was taken and then standardised, so that ratios count rather "
        "than differences.",
        "差ではなく比で比べるため、各数値列の対数をとってから標準化しました。",
    ),
    "none": Phrase(
        "The numbers keep their units, so a column counts for more the more it varies.",
        "数値は元の単位のままです。ばらつきの大きい列ほど強く効きます。",
    ),
}


def subtitle(preparation: Preparation) -> Phrase:
    source, rows, width = preparation.source, preparation.rows, len(preparation.columns)
    return Phrase(
        f"{source} · {rows:,} rows · {width:,} column{'s' * (width > 1)} used",
        f"{source} · {rows:,} 行 · {width:,} 列を使用",
    )


def alerts(preparation: Preparation) -> list[Words]:
    return [notice for notice in preparation.notices if notice.code in _ALERTS]


def preparation_section(preparation: Preparation, *more: Words) -> Section:
    ratios: Words = ""
    if preparation.per is not None:
        size = quoted(preparation.per)
        ratios = fill("Amounts were divided by {size}.", "数量は{size}で割りました。", size=size)
    by_cause: dict[tuple[str, str], list[str]] = {}
    for name, why in preparation.left_out.items():
        by_cause.setdefault((why.en, why.ja), []).append(name)
    uses = [(Phrase("Used", "使用"), preparation.columns)] + [
        (Phrase(f"Left out: {en}", f"除外: {ja}"), tuple(names))
        for (en, ja), names in by_cause.items()
    ]
    blocks: list[Block] = [
        Text(joined([ratios, _SCALES[preparation.scale], *more])),
        HtmlTable(
            ["", Phrase("Columns", "列")], [[use, _names(names)] for use, names in uses], "ll"
        ),
    ]
    told = (*_ALERTS, "left_out")
    if notices := [notice for notice in preparation.notices if notice.code not in told]:
        blocks.append(Notes(notices[:_MOST_NOTES]))
    return Section(Phrase("How the columns were prepared", "列の前処理"), blocks)


def _names(names: Sequence[str]) -> Chips:
    rest = len(names) - _MOST_NAMES
    more = [Phrase(f"and {rest:,} more", f"ほか {rest:,} 列")] if rest > 0 else []
    return Chips([*(shorten(name, 40) for name in names[:_MOST_NAMES]), *more])


def dots(points: PlottedRows, rows: Sequence[int], name: Words = "", **marker: object) -> Part:
    """These of the points; hovering names each row."""
    crowded = len(points.names) > 500
    style = {"size": 5 if crowded else 8, "opacity": 0.55 if crowded else 0.75, **marker}
    x, y = points.places[list(rows)].T
    names = [points.names[row] for row in rows]
    return charts.points(x, y, name, marker=style, hovertext=names, hoverinfo="text+name")


def plane(traces: Sequence[Part], ratios: Sequence[float] | Floats, **layout: object) -> Figure:
    """Both axes have one scale, so that what looks near is near."""
    x, y = (
        f"PC{axis + 1} ({percent(ratio)})" for axis, ratio in enumerate(np.append(ratios, 0)[:2])
    )
    legend = {"itemsizing": "constant"}
    across, up = charts.axis(x), charts.axis(y, scaleanchor="x")
    return charts.figure(traces, across, up, height=520, legend=legend, **layout)


def drawn(points: PlottedRows | None, rows: int) -> Words:
    if points is None:
        return Phrase(
            "A saved model holds no rows, so none is drawn.",
            "保存したモデルは行を持たないため、行の点は描きません。",
        )
    if (count := len(points.names)) == rows:
        return Phrase("Each dot is a row.", "点は 1 行を表します。")
    return Phrase(
        f"The dots are {count:,} of the {rows:,} rows, taken at random.",
        f"点は {rows:,} 行から無作為に選んだ {count:,} 行です。",
    )
