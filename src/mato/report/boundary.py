"""A classifier's regions on the plane of two columns, with the rows on top."""

import numpy as np

from mato.core.notices import Phrase
from mato.evaluation.learning import Regions
from mato.report import charts, maps
from mato.report.blocks import Chart, Words
from mato.report.charts import Part
from mato.report.wording import fill, joined, percent, quoted, shorten, shorten_apart

_MOST_DOTS, _MOST_IN_LEGEND = 1500, 12


def boundary_chart(found: Regions) -> Chart:
    colours = [maps.COLOURS[each % len(maps.COLOURS)] for each in range(len(found.labels))]
    shown = np.random.default_rng(0).permutation(len(found.places))[:_MOST_DOTS]
    across, up = (
        charts.axis(shorten(name, 40), range=[ends[0], ends[-1]], showgrid=False, zeroline=False)
        for name, ends in zip(found.columns, (found.across, found.up), strict=True)
    )
    figure = charts.figure(
        [*_regions(found, colours), *_dots(found, shown, colours)],
        across,
        up,
        height=480,
        showlegend=len(colours) <= _MOST_IN_LEGEND,
    )
    title = fill("Decision boundary of {x}", "{x} の決定境界", x=shorten(found.model, 60))
    return Chart("boundary", title, figure, _caption(found, len(shown)), wide=True)


def _regions(found: Regions, colours: list[str]) -> list[Part]:
    grid: Part = {"x": found.across, "y": found.up, "showscale": False, "hoverinfo": "skip"}
    count = len(colours)
    steps = [[(at + end) / count, colour] for at, colour in enumerate(colours) for end in (0, 1)]
    shades = {"colorscale": steps, "zmin": -0.5, "zmax": count - 0.5, "opacity": 0.2}
    traces = [grid | shades | {"type": "heatmap", "z": found.classes}]
    if found.probabilities is not None:
        levels = {"start": 0.25, "end": 0.76, "size": 0.5, "coloring": "none"}
        line = {"color": charts.GREY, "dash": "dot", "width": 1, "smoothing": 0}
        style = {"type": "contour", "contours": levels, "line": line, "showlegend": False}
        traces.append(grid | style | {"z": found.probabilities.round(3)})
    return traces


def _dots(found: Regions, shown: np.ndarray, colours: list[str]) -> list[Part]:
    size, traces = 5 if len(shown) > 500 else 7, []
    for at, name in enumerate(shorten_apart(found.labels)):
        x, y = found.places[shown[found.observed[shown] == at]].T
        marker = {"size": size, "symbol": maps.SYMBOLS[at % len(maps.SYMBOLS)], "opacity": 0.85}
        traces.append(charts.points(x, y, name, colours[at], marker=marker))
    x, y = found.places[shown[found.observed[shown] != found.predicted[shown]]].T
    ring = {"size": size + 5, "symbol": "circle-open", "opacity": 0.6}
    wrong = Phrase("Misclassified", "誤分類")
    return [*traces, charts.points(x, y, wrong, charts.INK, marker=ring, hoverinfo="skip")]


def _caption(found: Regions, dots: int) -> Phrase:
    rows, right = len(found.places), percent(float(np.mean(found.observed == found.predicted)))
    parts: list[Words] = [
        Phrase(
            "The shade is the class that is predicted there, and each mark is a row in the colour "
            f"of its true class. Of these {rows:,} rows, {right} are classified correctly.",
            "背景の色はその位置で予測されるクラス、点の色は各行の正解のクラスです。"
            f"この {rows:,} 行の正解率は {right} です。",
        )
    ]
    if found.is_fitted_here:
        en = "It learned from these same rows, so expect less on new ones."
        parts.append(
            Phrase(en, "同じ行で学習しているため、新しい行ではこれより下がるのが普通です。")
        )
    if found.probabilities is not None:
        en = "The dotted lines are where the probability of {x} is 25% and 75%."
        parts.append(
            fill(en, "点線は{x}の確率が 25% と 75% の位置です。", x=quoted(found.labels[1]))
        )
    if found.held:
        parts.append(
            Phrase(
                "For the shade, the model's other columns are held at their medians or commonest "
                "values. A row has its own, so its prediction may differ from the shade under it.",
                "背景は、ほかの列を中央値か最頻値に固定して描いています。各行はそれぞれの値で"
                "予測するため、背景の色と一致しないことがあります。",
            )
        )
    if dots < rows:
        en, ja = f"{dots:,} rows are drawn, at random.", f"点は無作為に選んだ {dots:,} 行です。"
        parts.append(Phrase(en, ja))
    return joined(parts)
