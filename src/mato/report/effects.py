"""How the prediction depends on the most important columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mato.core.arrays import Floats
from mato.core.digits import comma
from mato.core.notices import Phrase
from mato.evaluation.effects import Effect
from mato.evaluation.summary import Assessment, Training
from mato.report import charts
from mato.report.blocks import Block, Chart, Figure, Fold, Section, Text, Words
from mato.report.charts import Part
from mato.report.wording import fill, joined, number, percent, quoted, shorten
from mato.table.describe import iso

_SHOWN, _MOST_CHARTS = 4, 10
_MOST_LEVELS = 12
_MOST_CLASSES = 4
_SLIGHT = 0.01  # of the greatest importance: such a column is not drawn
_MODEL, _OBSERVED = Phrase("Model", "モデル"), Phrase("Observed", "実績")
_ROWS, _BLANK = Phrase("Rows", "行数"), Phrase("(blank)", "（空欄）")
_GUIDE = Phrase(
    "Each chart shows the mean prediction as one column varies and the others stay as they are. "
    "The rings are the means observed in the data, which also carry whatever goes along with that "
    "column. The grey bars show where the rows lie. None of this is shown to be a cause.",
    "ほかの列はそのままで、1 つの列だけを変えたときの予測の平均です。白丸はデータでの実績の平均で、"
    "その列と一緒に動くほかの列の影響も含みます。灰色の棒は行の分布です。"
    "因果関係を示すものではありません。",
)


def effects_section(summary: Training) -> Section:
    title, found = Phrase("How each column acts", "列ごとの効き方"), summary.assessment
    least = _SLIGHT * max(summary.importance.values(), default=0)
    effects = [e for e in summary.effects if summary.importance.get(e.column, 0) > least]
    if not (effects and found.beats_baseline):
        return Section(title, [])
    effects = effects[:_MOST_CHARTS]
    outputs = _outputs(effects, found)
    drawn = [effect_chart(effect, found, outputs) for effect in effects]
    blocks: list[Block] = [Text(joined([_GUIDE, _classes_left_out(found)])), *drawn[:_SHOWN]]
    if rest := drawn[_SHOWN:]:
        more = Phrase(f"More columns ({len(rest)})", f"ほかの {len(rest)} 列を表示")
        blocks.append(Fold(more, rest))
    if len(summary.effects) > 1:
        blocks.append(Text(_pair(summary)))
    return Section(title, blocks)


def _outputs(effects: Sequence[Effect], found: Assessment) -> list[int]:
    """The number, the positive class, or the classes whose probabilities move most."""
    if found.task != "multiclass":
        return [found.labels.index(found.positive) if found.positive is not None else 0]
    moves = np.sum([np.ptp(effect.predictions, axis=0) for effect in effects], axis=0)
    return sorted(np.argsort(-moves)[:_MOST_CLASSES].tolist())


def _classes_left_out(found: Assessment) -> Words:
    if len(found.labels) <= _MOST_CLASSES:
        return ""
    return Phrase(
        f"Only the {_MOST_CLASSES} classes whose probabilities move most are drawn.",
        f"確率が大きく動く {_MOST_CLASSES} クラスだけを示します。",
    )


def _pair(summary: Training) -> Phrase:
    if summary.interaction is None:
        return Phrase(
            "Among the most important columns, no two were found to act together: their effects "
            "simply add up.",
            "主な列のなかに、組み合わせで効く 2 列は見つかりませんでした。"
            "各列の効果は、ほぼ足し合わせで考えられます。",
        )
    return fill(
        "{pair} act together most strongly: what one does depends on the other. That makes up "
        "about {share} of the variation in the predictions, and the charts above average over it.",
        "組み合わせで最も強く効くのは{pair}です。一方の効き方が、もう一方の値によって変わります"
        "（交互作用）。これは予測のばらつきの約 {share} にあたり、上の図はその平均を示します。",
        pair=quoted(*summary.interaction.columns),
        share=percent(summary.interaction.share, 0),
    )


def effect_chart(effect: Effect, found: Assessment, outputs: Sequence[int]) -> Chart:
    draw = _of_levels if effect.kind == "category" else _of_numbers
    caption = _extremes(effect, found, outputs[0]) if len(outputs) == 1 else ""
    if len(effect.levels) > _MOST_LEVELS:
        en = f"The {_MOST_LEVELS} commonest levels are drawn; mato effect lists more."
        ja = f"行数の多い {_MOST_LEVELS} 種類です。ほかの値は mato effect で確認できます。"
        caption = joined([caption, Phrase(en, ja)])
    figure = draw(effect, found, outputs)
    return Chart(f"effect_{effect.column}", shorten(effect.column, 60), figure, caption)


def _extremes(effect: Effect, found: Assessment, output: int) -> Phrase:
    curve = effect.predictions[: _MOST_LEVELS if effect.levels else None, output]
    write = percent if found.labels else number
    return fill(
        "Lowest at {least_at} ({least}), and highest at {most_at} ({most}).",
        "最も低いのは {least_at}（{least}）、最も高いのは {most_at}（{most}）です。",
        least_at=_value(effect, int(curve.argmin())),
        least=write(curve.min()),
        most_at=_value(effect, int(curve.argmax())),
        most=write(curve.max()),
    )


def _value(effect: Effect, point: int) -> Words:
    if effect.levels:
        return quoted(effect.levels[point]) if effect.levels[point] else _BLANK
    value = float(effect.values[point])
    if effect.kind == "date":
        return iso(value)
    return f"{value:z{comma(value)}.12g}"


def _prediction_axis(found: Assessment, **more: Any) -> Part:
    if not found.labels:
        return charts.axis(shorten(found.target, 30), zeroline=False, **more)
    title = Phrase("Probability", "確率")
    if found.positive is not None:
        name = quoted(shorten(found.positive, 16))
        title = fill("Probability of {name}", "{name}の確率", name=name)
    return charts.axis(title, tickformat=".1~%", rangemode="tozero", **more)


def _series(found: Assessment, outputs: Sequence[int]) -> list[tuple[int, Words, Words, str]]:
    """Each output, with the legend's names for its predictions and its means, and its colour."""
    if len(outputs) == 1:
        return [(outputs[0], _MODEL, _OBSERVED, charts.BLUE)]
    colours = zip(outputs, charts.PALETTE, strict=False)
    return [(k, shorten(found.labels[k], 16), "", colour) for k, colour in colours]


def _rings(x: Any, y: Any, name: Words, colour: str, **more: Any) -> Part:
    colour = charts.ORANGE if name else colour
    marker = {"symbol": "circle-open", "size": 7, "line": {"width": 1.5}}
    return charts.points(x, y, name, colour, marker=marker, **more)


def _of_numbers(effect: Effect, found: Assessment, outputs: Sequence[int]) -> Figure:
    is_date, after = effect.kind == "date", np.array(effect.gaps, int) + 1
    hover = "%{x}: %{y:.1%}<extra></extra>" if found.labels else "%{x}: %{y:.4~r}<extra></extra>"
    unit = 86_400_000 if is_date else 1  # Plotly counts time in milliseconds
    x, traces = effect.values * unit, []
    for output, name, observed, colour in _series(found, outputs):
        xs, ys = np.insert([x, effect.predictions[:, output]], after, np.nan, axis=1)
        style: Part = {"mode": "lines+markers", "marker": {"size": 4}, "hovertemplate": hover}
        traces.append(charts.line(xs, ys, name, colour, **style))
        traces.append(_rings(x, effect.observed[:, output], observed, colour, hovertemplate=hover))
    before, behind = _reach(x, effect.gaps)
    widths = before + behind
    bars = {"x": x, "y": effect.rows * (widths.min() / widths), "offset": -before, "width": widths}
    traces.append(_row_bars(effect.rows, **bars, yaxis="y2"))
    across = charts.axis(anchor="y2", zeroline=False, type="date" if is_date else "linear")
    if not is_date and (x % 1 == 0).all() and np.ptp(x) <= 6:
        across |= {"dtick": 1}
    below = charts.axis(_ROWS, domain=[0, 0.14], showticklabels=False, showgrid=False)
    return charts.figure(traces, across, _prediction_axis(found, domain=[0.2, 1]), yaxis2=below)


def _reach(x: Floats, gaps: tuple[int, ...]) -> tuple[Floats, Floats]:
    """How far each point's bar extends each way: halfway to its neighbour, but not over a gap."""
    halves = np.diff(x) / 2
    others = np.delete(halves, gaps)
    halves[list(gaps)] = others.min() if len(others) else halves.min() / 10
    return np.append(halves[0], halves), np.append(halves, halves[-1])


def _of_levels(effect: Effect, found: Assessment, outputs: Sequence[int]) -> Figure:
    order = np.argsort(-effect.predictions[:_MOST_LEVELS, outputs[0]], kind="stable")
    names: list[Words] = [effect.levels[k] or _BLANK for k in order]
    value = "%{x:.1%}" if found.labels else "%{x:.4~r}"
    hover = {"hovertext": names, "hovertemplate": f"%{{hovertext}}: {value}<extra></extra>"}
    y, traces = np.arange(len(order)), []
    for output, name, observed, colour in _series(found, outputs):
        predicted = effect.predictions[order, output]
        traces.append(charts.points(predicted, y, name, colour, marker={"size": 9}, **hover))
        traces.append(_rings(effect.observed[order, output], y, observed, colour, **hover))
    rows = effect.rows[order]
    traces.append(_row_bars(rows, x=rows, y=y, orientation="h", width=0.5, xaxis="x2"))
    down = charts.name_axis(names, width=16, range=[len(y) - 0.5, -0.5], showgrid=True)
    beside = charts.axis(_ROWS, domain=[0.88, 1], showticklabels=False, showgrid=False)
    beside["title"]["standoff"] = 28  # below the line of the other axis's labels
    across = _prediction_axis(found, domain=[0, 0.78], nticks=4, tickangle=0)
    return charts.figure(traces, across, down, xaxis2=beside)


def _row_bars(rows: Floats, **more: Any) -> Part:
    hover = Phrase("%{customdata:,} rows<extra></extra>", "%{customdata:,} 行<extra></extra>")
    style = {"marker": {"color": charts.PALE}, "showlegend": False, "hovertemplate": hover}
    return {"type": "bar", "customdata": rows, **style, **more}
