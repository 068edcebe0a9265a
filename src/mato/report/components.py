"""The page of `mato pca`."""

from collections import Counter
from typing import Any

import numpy as np

from mato.core.notices import Language, Phrase
from mato.evaluation.exploration import PcaSummary, PlottedRows
from mato.report import charts, maps
from mato.report.blocks import Bar, Chart, HtmlTable, Section, Words
from mato.report.charts import Part
from mato.report.page import Page
from mato.report.wording import (
    fill,
    interval,
    joined,
    number,
    percent,
    quoted,
    shorten,
    shorten_apart,
)

_USUAL_SHARE = 0.8
_SCREE_BARS, _LISTED, _ARROWS, _LOADING_AXES = 20, 200, 8, 6
_WRITTEN_CELLS = 8  # a heat map no wider than this has room for its numbers
_RATIO, _RUNNING = Phrase("Contribution ratio", "寄与率"), Phrase("Running total", "累積寄与率")
_COMPONENT = Phrase("Component", "主成分")


def components_page(axes: PcaSummary, points: PlottedRows | None, lang: Language) -> Page:
    sections = [
        Section(
            Phrase("How much each holds", "各主成分の寄与"), [_scree(axes), _eigenvalues(axes)]
        ),
        Section(Phrase("Rows and columns together", "行と列の配置"), [_biplot(axes, points)]),
        Section(Phrase("What each is made of", "各主成分の中身"), _matrices(axes)),
        maps.preparation_section(axes.preparation),
    ]
    title, preparation = Phrase("Principal components", "主成分分析"), axes.preparation
    subtitle, alerts = maps.subtitle(preparation), maps.alerts(preparation)
    return Page(title, lang, subtitle, _opening(axes), sections, alerts)


def _opening(axes: PcaSummary) -> list[Words]:
    running, width = np.cumsum(axes.ratios), len(axes.preparation.columns)
    count, _ = _stressed(axes)
    held, plane = percent(running[count - 1]), running[:2][-1]
    first = f"The first {count} components hold" if count > 1 else "The first component holds"
    found = Phrase(
        f"{first} {held} of the variance of {width:,} column{'s' * (width > 1)}.",
        f"第 {count} 主成分までで、{width:,} 列の分散の {held} を説明します。",
    )
    if plane >= 0.7:
        en, ja = "so it is a fair picture of the table", "表全体の様子をよく表しています"
    else:
        en, ja = (
            "so rows that look close there may still differ",
            "近くに見える行も似ているとは限りません",
        )
    trust = Phrase(
        f"The biplot shows {percent(plane)} of the variance, {en}.",
        f"バイプロットに表れるのは分散の {percent(plane)} で、{ja}。",
    )
    advice = Phrase(
        "To use the scores in place of the columns, write them with -o OUT; --keep 0.8 or -k N "
        "sets how many.",
        "主成分得点は -o OUT で書き出せます。個数は --keep 0.8 か -k N で指定します。",
    )
    meanings = [_meaning(axes, axis) for axis in range(min(2, len(axes.loadings)))]
    return [joined([found, *meanings]), joined([trust, advice])]


def _meaning(axes: PcaSummary, axis: int) -> Words:
    strongest = axes.strongest(axis, 3)
    floor = max(0.6 * abs(strongest[0][1]), 1e-6)
    up = [name for name, value in strongest if value >= floor]
    down = [name for name, value in strongest if value <= -floor]
    moves = [
        fill(en, ja, names=quoted(*names))
        for names, en, ja in (
            (up, "rises with {names}", "{names}が大きいほど高く"),
            (down, "falls with {names}", "{names}が大きいほど低く"),
        )
        if names
    ]
    if not moves:
        return ""
    how, place = joined(moves, ", and ", "、"), str(axis + 1)
    return fill("PC{n} {how}.", "第 {n} 主成分は、{how}なります。", n=place, how=how)


def _stressed(axes: PcaSummary) -> tuple[int, float]:
    """How many components to stress, and what they hold: those kept or, if all are, the fewest
    that hold the usual share."""
    running = np.cumsum(axes.ratios)
    reach = min(int(np.searchsorted(running, _USUAL_SHARE - 1e-12)) + 1, len(running))
    count = axes.kept if axes.kept < len(running) else reach
    return count, float(running[count - 1])


def _scree(axes: PcaSummary) -> Chart:
    (count, held), is_cut = _stressed(axes), axes.kept < len(axes.ratios)
    ratios = axes.ratios[:_SCREE_BARS]
    places, hover = np.arange(1, len(ratios) + 1), "PC%{x}: %{y:.1%}<extra></extra>"
    which = "PC1" if count == 1 else interval("PC1", f"PC{count}")
    en, ja = (
        ("Kept: {x} ({sum})", "採用: {x}（計 {sum}）")
        if is_cut
        else ("{x} ({sum})", "{x}（計 {sum}）")
    )
    rest = Phrase("Not kept", "不採用") if is_cut else Phrase("The rest", "残り")
    bars: list[Part] = [
        {"type": "bar", "x": places[part], "y": ratios[part], "name": name, "marker": {"color": c}}
        for part, name, c in (
            (slice(count), fill(en, ja, x=which, sum=percent(held)), charts.BLUE),
            (slice(count, None), rest, charts.PALE),
        )
    ]
    running = charts.line(places, np.cumsum(ratios), _RUNNING, charts.ORANGE, mode="lines+markers")
    edge = min(count, len(ratios)) + 0.5
    band = {"type": "rect", "layer": "below", "x0": 0.5, "x1": edge, "y0": 0, "y1": held}
    total = {"x": 0.5, "y": held, "xanchor": "left", "yanchor": "bottom", "showarrow": False}
    figure = charts.figure(
        [trace | {"hovertemplate": hover} for trace in (*bars, running)],
        charts.axis(_COMPONENT, tickvals=places[:: 1 + (len(ratios) > 12)], showgrid=False),
        charts.share_axis(Phrase("Share of the variance", "分散に占める割合"), range=[0, 1.12]),
        barmode="overlay",
        shapes=[band | {"fillcolor": charts.BLUE, "opacity": 0.12, "line": {"width": 0}}],
        annotations=[total | {"text": percent(held), "font": {"color": charts.BLUE, "size": 15}}],
    )
    if is_cut:
        en = "The blue components are kept, and together hold {sum} of the variance."
        ja = "青が採用した主成分で、合わせて分散の {sum} を説明します。"
    else:
        en = "All are kept. The blue ones hold {sum}, and --keep 0.8 would keep only those."
        ja = "すべて採用しています。--keep 0.8 なら、合わせて {sum} の青だけを残します。"
    level = Phrase(
        "Components after the point where the bars level off add little.",
        "棒がなだらかになった先の主成分は、あまり情報を加えません。",
    )
    caption = joined([fill(en, ja, sum=percent(held)), level])
    return Chart("scree", Phrase("Scree plot", "スクリープロット"), figure, caption, wide=True)


def _eigenvalues(axes: PcaSummary) -> HtmlTable:
    count, _ = _stressed(axes)
    figures = zip(axes.variances[:_LISTED], axes.ratios, np.cumsum(axes.ratios), strict=False)
    return HtmlTable(
        [_COMPONENT, Phrase("Eigenvalue", "固有値"), _RATIO, _RUNNING],
        [
            [f"PC{axis + 1}", number(variance, 4), Bar(f"{ratio:.2%}", ratio), f"{running:.2%}"]
            for axis, (variance, ratio, running) in enumerate(figures)
        ],
        shown=int(np.clip(count + 1, 6, _SCREE_BARS)),
        strong=range(count),
    )


def _biplot(axes: PcaSummary, points: PlottedRows | None) -> Chart:
    tips = np.vstack([axes.loadings, np.zeros_like(axes.loadings[0])])[:2].T
    if points is not None:
        tips = tips * (0.85 * np.hypot(*points.places.T).max() or 1)
    chosen = _spread_out(tips)
    names = [axes.preparation.columns[j] for j in chosen]
    traces = [*([] if points is None else _coloured(points)), *_arrows(tips[chosen], names)]
    labels = [_label(tip, name) for tip, name in zip(tips[chosen], names, strict=True)]
    caption: list[Words] = [
        maps.drawn(points, axes.preparation.rows),
        Phrase(
            "An arrow points the way in which its column grows; a longer one is better shown here.",
            "矢印はその列が大きくなる向きで、長いほどこの平面によく表れています。",
        ),
    ]
    if len(chosen) < len(tips):
        caption.append(
            Phrase(
                "Of arrows that would lie together, only the longest is drawn, and eight at most.",
                "重なる矢印は最も長いものだけを、8 本まで描いています。",
            )
        )
    if points is not None and points.colour_name:
        colour = quoted(points.colour_name)
        caption.append(fill("The colours show {name}.", "色は{name}を表します。", name=colour))
    figure = maps.plane(traces, axes.ratios, annotations=labels)
    return Chart("biplot", Phrase("Biplot", "バイプロット"), figure, joined(caption), wide=True)


def _spread_out(tips: np.ndarray) -> list[int]:
    """The longest arrows whose labels will not lie on each other."""
    lengths, chosen = np.hypot(*tips.T), list[int]()
    for j in np.argsort(-lengths, kind="stable").tolist():
        gaps = np.abs(tips[chosen] - tips[j]) / (lengths.max() or 1)
        apart = ((gaps[:, 0] > 1) | (gaps[:, 1] > 0.13)).all()
        if len(chosen) < _ARROWS and apart and lengths[j] >= 0.2 * lengths.max():
            chosen.append(j)
    return chosen


def _arrows(tips: np.ndarray, names: list[str]) -> list[Part]:
    head = {"symbol": "arrow", "angleref": "previous", "size": [0, 11], "line": {"width": 0}}
    style = {"mode": "lines+markers", "marker": head | {"opacity": 1}, "hoverinfo": "text"}
    return [
        charts.line([0, x], [0, y], "", charts.INK, line={"width": 1.3}, hovertext=name, **style)
        for (x, y), name in zip(tips, names, strict=True)
    ]


def _label(tip: np.ndarray, name: str) -> Part:
    place = {"x": tip[0], "y": tip[1], "yanchor": "top" if tip[1] < 0 else "bottom"}
    return place | {
        "text": shorten(name, 24),
        "showarrow": False,
        "bgcolor": "rgba(255,255,255,0.8)",
    }


def _coloured(points: PlottedRows) -> list[Part]:
    everyone, blank = range(len(points.names)), Phrase("(blank)", "（空欄）")
    if points.amounts is not None:
        gaps = np.isnan(points.amounts)
        known = points.amounts[~gaps]
        low, high = np.quantile(known, [0.02, 0.98])
        shades = {"color": known, "colorscale": "Viridis", "cmin": low, "cmax": high}
        bar = {"thickness": 10, "len": 0.7, "outlinewidth": 0, "exponentformat": "SI"}
        return [
            maps.dots(points, np.flatnonzero(gaps).tolist(), blank, color=charts.GREY),
            maps.dots(points, np.flatnonzero(~gaps).tolist(), colorbar=bar, **shades),
        ]
    if (groups := points.groups) is None:
        return [maps.dots(points, everyone)]
    levels = sorted(
        name for name, _ in Counter(filter(None, groups)).most_common(len(maps.COLOURS))
    )
    rest = [row for row in everyone if groups[row] not in levels]
    others = Phrase("(others)", "（その他）") if any(groups[row] for row in rest) else blank
    return [maps.dots(points, rest, others, color=charts.PALE)] + [
        maps.dots(points, [r for r in everyone if groups[r] == level], name, color=colour)
        for level, name, colour in zip(levels, shorten_apart(levels), maps.COLOURS, strict=False)
    ]


def _matrices(axes: PcaSummary) -> list[Chart]:
    names, width = [axes.preparation.columns[j] for j in axes.shown], len(axes.preparation.columns)
    some: Words = ""
    if len(names) < width:
        some = Phrase(
            f"These are the {len(names)} columns of {width:,} that load most.",
            f"{width:,} 列のうち、負荷量の大きい {len(names)} 列を示します。",
        )
    loadings = axes.loadings[:_LOADING_AXES, list(axes.shown)].T
    across = [f"PC{axis + 1}" for axis in range(loadings.shape[1])]
    correlation = Phrase(
        "Each column's correlation with each component's scores.",
        "各列と主成分得点との相関係数です。",
    )
    source = Phrase(
        "Of the columns as prepared; once standardised, they give the correlations. The "
        "components are its eigenvectors.",
        "前処理後の列の共分散で、標準化した列では相関係数になります。主成分はこの固有ベクトルです。",
    )
    reach, wide = float(np.abs(axes.covariance).max()), len(names) > _WRITTEN_CELLS
    return [
        Chart(
            "loadings",
            Phrase("Loadings", "主成分負荷量"),
            _heat_map(loadings, names, across, 1.0, side="top"),
            joined([correlation, some]),
            wide,
        ),
        Chart(
            "covariance",
            Phrase("Covariance matrix", "共分散行列"),
            _heat_map(axes.covariance, names, names, reach, tickangle=-45),
            joined([source, some]),
            wide,
        ),
    ]


def _heat_map(
    cells: np.ndarray, down: list[str], across: list[str], reach: float, **x: Any
) -> Part:
    trace: Part = {
        "type": "heatmap",
        "z": cells,
        "zmin": -reach,
        "zmax": reach,
        "colorscale": charts.DIVERGING,
        "hovertext": [[f"{shorten(a, 60)}\n{shorten(b, 60)}" for b in across] for a in down],
        "hovertemplate": "%{hovertext}<br>%{z:,.4~r}<extra></extra>",
        "colorbar": {"thickness": 10, "outlinewidth": 0, "exponentformat": "SI"},
    }
    if len(across) <= _WRITTEN_CELLS:
        style = ".2f" if 0.1 <= reach < 10 else ".3~s" if reach >= 10 else ".1e"
        pale = {"zmin": -1.6 * reach, "zmax": 1.6 * reach, "textfont": {"color": charts.INK}}
        trace |= pale | {
            "texttemplate": f"%{{z:{style}}}",
            "showscale": False,
            "xgap": 1,
            "ygap": 1,
        }
        top = charts.name_axis(across, width=16, **x)
    else:  # no room for names both ways, so the columns are numbered
        down = [f"{shorten(name, 19)} {place}" for place, name in enumerate(down, 1)]
        trace |= {"x0": 1, "dx": 1}
        top = charts.axis(ticks="", showgrid=False, zeroline=False, tickformat="d")
    return charts.figure(
        [trace],
        top,
        charts.name_axis(down, width=22, autorange="reversed"),
        height=(150 if len(down) <= _WRITTEN_CELLS else 60)
        + len(down) * (30 if len(down) <= 12 else 19),
    )
