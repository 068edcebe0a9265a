"""The ranked list of a two-class model: the slider, and the four curves that it moves along."""

import numpy as np

from mato.core.arrays import Floats
from mato.core.notices import Phrase
from mato.evaluation.summary import Assessment, Cuts
from mato.report import charts
from mato.report.blocks import Block, Chart, Section, Slider, Text
from mato.report.charts import HOVER_SHARES
from mato.report.wording import fill, quoted, shorten

_MODEL, _RANDOM = Phrase("Model", "モデル"), Phrase("Random picks", "無作為")
_CONTACTED = Phrase("Share of rows contacted", "連絡する行の割合")
_ALARMS = Phrase("False positive rate", "偽陽性率")
_RECALL = Phrase("Recall", "再現率")


def ranking_section(found: Assessment, *, start_at_top: bool = False) -> Section:
    """The slider starts at the model's threshold, or else at the top of the list."""
    title, cuts = Phrase("How many to contact", "何件まで連絡するか"), found.cuts
    if cuts is None or found.positive is None:
        return Section(title, [])
    guide = fill(
        "Rows are ranked by their probability of {positive}, the positive class. Move either "
        "slider to see what contacting the top of these {rows} rows would bring. Counts between "
        "the stored thresholds are approximate.",
        "陽性クラス{positive}の確率が高い順に行を並べています。スライダーを動かすと、"
        "この {rows} 行の上位に連絡した場合の結果が分かります。動かした後の件数は概算です。",
        positive=quoted(found.positive),
        rows=f"{found.rows:,}",
    )
    steps = {"thresholds": cuts.thresholds, "hits": cuts.hits, "false_alarms": cuts.false_alarms}
    start = _top(found, cuts) if start_at_top else _threshold(found, found.positive)
    slider = Slider(steps | {"start": start}, shorten(found.positive, 30))
    blocks: list[Block] = [Text(guide), slider]
    if cuts.hits[-1] > 0 and cuts.false_alarms[-1] > 0:
        blocks += _curves(cuts, quoted(found.positive))
    else:
        one = Phrase(
            "These rows hold one class only, so there are no curves to draw.",
            "これらの行には一方のクラスしかないため、曲線は描けません。",
        )
        blocks.append(Text(one, quiet=True))
    return Section(title, blocks)


def _threshold(found: Assessment, positive: str) -> dict[str, float | None]:
    """From the confusion matrix, so that the two agree."""
    assert found.confusion is not None
    index = found.labels.index(positive)
    called = found.confusion[:, index]
    return {"contacts": called.sum(), "hits": called[index], "threshold": found.threshold}


def _top(found: Assessment, cuts: Cuts) -> dict[str, float | None]:
    assert found.top is not None
    threshold = np.interp(found.top.k, cuts.hits + cuts.false_alarms, cuts.thresholds)
    return {"contacts": found.top.k, "hits": found.top.hits, "threshold": threshold}


def _curves(cuts: Cuts, positive: Phrase) -> list[Chart]:
    taken = cuts.hits + cuts.false_alarms
    rate, precision = cuts.hits[-1] / taken[-1], cuts.hits / np.where(taken > 0, taken, np.nan)
    # Each curve starts where nobody is contacted.
    precision = np.append(precision[0], precision)
    recall, alarms, contacted = (
        np.append(0, each / each[-1]) for each in (cuts.hits, cuts.false_alarms, taken)
    )
    roc = fill(
        "The share of {positive} reached, against the share of the others contacted by mistake.",
        "縦は{positive}を拾えた割合、横はそれ以外に誤って連絡した割合。左上に近いほど良好です。",
        positive=positive,
    )
    gain = fill(
        "How much of {positive} you reach by working down the list.",
        "リストの上から順に連絡していくと、{positive}をどこまで拾えるかを示します。",
        positive=positive,
    )
    return [
        _precision_recall(recall, precision, rate, positive),
        _recall("roc", Phrase("ROC curve", "ROC 曲線"), _ALARMS, alarms, recall, roc),
        _recall("gain", Phrase("Gain", "ゲイン曲線"), _CONTACTED, contacted, recall, gain),
        _lift(contacted, precision / rate),
    ]


def _traces(name: str, curve: charts.Part, chance: list[float]) -> list[charts.Part]:
    """A curve, chance's straight line, and the point that the slider moves."""
    marker = {"size": 11, "line": {"color": "#fff", "width": 1.5}}
    hover = curve["hovertemplate"]
    point = charts.points([], [], "", charts.RED, marker=marker, meta=name, hovertemplate=hover)
    return [curve, charts.guide([0, 1], chance, _RANDOM), point]


def _precision_recall(recall: Floats, precision: Floats, rate: float, positive: Phrase) -> Chart:
    # Steps, since a straight line between two thresholds promises what no threshold gives.
    curve = charts.line(recall, precision, _MODEL, line={"shape": "vh"}, hovertemplate=HOVER_SHARES)
    figure = charts.figure(
        _traces("precision_recall", curve, [rate, rate]),
        charts.share_axis(_RECALL),
        charts.share_axis(Phrase("Precision", "適合率")),
    )
    caption = fill(
        "Reaching more of {positive} (across) costs precision (up). The dot follows the slider.",
        "{positive}を多く拾う（横）ほど、適合率（縦）は下がります。点はスライダーの位置です。",
        positive=positive,
    )
    return Chart("precision_recall", Phrase("Precision and recall", "PR 曲線"), figure, caption)


def _recall(
    name: str, title: Phrase, across: Phrase, x: Floats, recall: Floats, caption: Phrase
) -> Chart:
    """Recall against another share, with the diagonal for chance."""
    traces = _traces(name, charts.line(x, recall, _MODEL, hovertemplate=HOVER_SHARES), [0, 1])
    figure = charts.figure(traces, charts.share_axis(across), charts.share_axis(_RECALL))
    return Chart(name, title, figure, caption)


def _lift(contacted: Floats, lift: Floats) -> Chart:
    title = Phrase("Lift", "リフト")
    hover = HOVER_SHARES.replace("%{y:.1%}", "%{y:.2f}×")
    figure = charts.figure(
        _traces("lift", charts.line(contacted, lift, _MODEL, hovertemplate=hover), [1, 1]),
        charts.share_axis(_CONTACTED),
        charts.axis(title, rangemode="tozero", ticksuffix="×"),
    )
    caption = Phrase(
        "Hits, as a multiple of what as many random picks would bring.",
        "同じ件数を無作為に選んだ場合の何倍当たるかを示します。",
    )
    return Chart("lift", title, figure, caption)
