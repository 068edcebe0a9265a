"""Where a classifier goes wrong, and whether its confidence can be relied on."""

from collections.abc import Sequence

import numpy as np

from mato.core.arrays import Array, Floats
from mato.core.notices import Phrase
from mato.evaluation.summary import Assessment, Routing
from mato.report import charts
from mato.report.blocks import Bar, Block, Cell, Chart, Fold, HtmlTable, Section, Text
from mato.report.wording import fill, percent, quoted, shorten

_FEW_CLASSES = 10  # a matrix of more has no room for its counts
_MOST_CLASSES = 100  # and beyond this, none for its names
_MOST_PAIRS = 50
_TRUE, _PREDICTED = Phrase("True", "実際"), Phrase("Predicted", "予測")
_ROWS, _ACCURACY = Phrase("Rows", "行数"), Phrase("Accuracy", "正解率")
_AUTOMATIC = Phrase("Handled automatically", "自動処理の割合")


def mistakes_section(found: Assessment) -> Section:
    title, counts, labels = Phrase("Mistakes", "誤りの内訳"), found.confusion, found.labels
    if counts is None:
        return Section(title, [])
    if found.task == "binary":
        return Section(title, [_confusion(found, counts, np.arange(2)), _calibration(found)])
    wrong = counts - np.diag(counts.diagonal())
    worst = np.argsort(-(wrong.sum(axis=0) + wrong.sum(axis=1)), kind="stable")[:_FEW_CLASSES]
    blocks: list[Block] = [_confusion(found, counts, np.sort(worst)), _calibration(found)]
    if _FEW_CLASSES < len(labels) <= _MOST_CLASSES:
        whole = Phrase(f"The matrix of all {len(labels)} classes", f"全 {len(labels)} クラスの行列")
        blocks.append(Fold(whole, [_confusion(found, counts, np.arange(len(labels)))]))
    if len(labels) > _FEW_CLASSES and wrong.any():
        blocks.append(_pairs(labels, wrong))
    return Section(title, [*blocks, _by_class(labels, counts)])


def _confusion(found: Assessment, counts: Floats, shown: Array) -> Chart:
    names, size = [found.labels[k] for k in shown], len(shown)
    cells = counts[np.ix_(shown, shown)]
    shares = cells / counts.sum(axis=1)[shown, None].clip(min=1e-300)
    short, is_small = [shorten(name, 40) for name in names], size <= _FEW_CLASSES
    hovers = [[""] * size for _ in names]
    for i, j in np.argwhere(cells):
        hovers[i][j] = f"{short[i]} → {short[j]}\n{cells[i, j]:,.0f} ({percent(shares[i, j])})"
    trace = {
        "type": "heatmap",
        "z": np.where(cells > 0, shares.round(3), np.nan if size > 2 else 0),
        "zmin": 0,
        "zmax": 1,
        "colorscale": charts.SEQUENTIAL,
        "showscale": False,
        "xgap": 1,
        "ygap": 1,
        "hovertext": hovers,
        "hoverinfo": "text",
        "hoverongaps": False,
    }
    if is_small:
        texts = [[f"{cell:,.0f}" if cell or size == 2 else "" for cell in row] for row in cells]
        trace |= {"text": texts, "texttemplate": "%{text}"}
        trace |= {"textfont": {"size": 16 if size <= 4 else 11}}
    font = {"size": 12 if size <= 4 else 11 if is_small else 9}
    figure = charts.figure(
        [trace],
        charts.name_axis(names, _PREDICTED, 20, tickfont=font, autotickangles=[0, 90]),
        charts.name_axis(names, _TRUE, 20, tickfont=font, autorange="reversed"),
        height=340 if size <= 4 else 420 if is_small else 300 + 10 * size,
    )
    title, caption = Phrase("Confusion matrix", "混同行列"), _confusion_caption(found, size)
    if is_small:
        return Chart("confusion", title, figure, caption)
    return Chart("confusion_all", title, figure, caption, wide=True, min_width=160 + 10 * size)


def _confusion_caption(found: Assessment, size: int) -> Phrase:
    en = "Rows by true and predicted class, shaded by their share of the true class."
    ja = "実際のクラスと予測したクラスごとの行数。色の濃さは実際のクラスに占める割合です。"
    if found.threshold is not None:
        en += f" The threshold is {found.threshold:.3g}."
        ja += f"しきい値は {found.threshold:.3g} です。"
    if size < len(found.labels):
        en += f" These are the {size} classes with the most mistakes, of {len(found.labels):,}."
        ja += f"{len(found.labels):,} クラスのうち、誤りの多い {size} クラスを示します。"
    return Phrase(en, ja)


def _pairs(labels: Sequence[str], wrong: Floats) -> HtmlTable:
    true, predicted = np.nonzero(wrong)
    amounts = wrong[true, predicted]
    rows: list[list[Cell]] = [
        [labels[true[k]], labels[predicted[k]], Bar(f"{amounts[k]:,.0f}", amounts[k] / wrong.max())]
        for k in np.argsort(-amounts, kind="stable")[:_MOST_PAIRS]
    ]
    title = Phrase(
        f"The commonest mix-ups (top {len(rows)})", f"多い取り違え（上位 {len(rows)} 組）"
    )
    return HtmlTable([_TRUE, _PREDICTED, _ROWS], rows, "llr", shown=6, title=title)


def _by_class(labels: Sequence[str], counts: Floats) -> HtmlTable:
    actual, hits = counts.sum(axis=1), counts.diagonal()
    with np.errstate(invalid="ignore"):
        precision, recall = hits / counts.sum(axis=0), hits / actual

    def bar(share: float) -> Cell:
        return "–" if np.isnan(share) else Bar(percent(share), share)

    rows = [
        [labels[k], f"{actual[k]:,.0f}", bar(precision[k]), bar(recall[k])]
        for k in np.argsort(recall, kind="stable")
    ]
    head = (
        Phrase("Class", "クラス"),
        _ROWS,
        Phrase("Precision", "適合率"),
        Phrase("Recall", "再現率"),
    )
    title = Phrase("Each class, the hardest first", "クラス別の成績（再現率の低い順）")
    return HtmlTable(head, rows, shown=8, title=title)


def _calibration(found: Assessment) -> Chart:
    bins = found.calibration
    what = Phrase("the predicted class", "予測したクラス")
    if found.positive is not None:
        what = quoted(found.positive)
    model = Phrase("Model", "モデル")
    curve = charts.line(bins.predicted, bins.observed, model, hovertemplate=charts.HOVER_SHARES)
    # With a rare class every probability is small, and would crowd into one corner.
    end = min(1, 1.15 * max(bins.predicted.max(), bins.observed.max(), 0.01))
    scale = {"range": [-0.02 * end, 1.02 * end], "tickformat": ".1~%"}
    figure = charts.figure(
        [curve | {"mode": "lines+markers"}, charts.guide([0, 1], [0, 1], Phrase("Ideal", "理想"))],
        charts.share_axis(Phrase("Predicted probability", "予測した確率"), **scale),
        charts.share_axis(Phrase("Share that came true", "実際の割合"), **scale),
    )
    caption = fill(
        "Rows grouped by their probability of {what}. On the dashed line, probabilities can be "
        "taken at face value; below it, they are too high.",
        "{what}の確率が近い行をまとめています。破線上なら確率をそのまま信頼でき、"
        "破線より下なら確率が高すぎます。",
        what=what,
    )
    return Chart("calibration", Phrase("Calibration", "確率の信頼性（較正）"), figure, caption)


def routing_section(found: Assessment) -> Section:
    title, routing = Phrase("Automate or review", "自動処理と人の確認"), found.routing
    if routing is None:
        return Section(title, [])
    curve = charts.line(
        routing.share,
        routing.accuracy,
        customdata=routing.least,
        mode="lines" if len(routing.share) > 10 else "lines+markers",
        hovertemplate="--min-probability %{customdata:.3f}<br>" + charts.HOVER_SHARES,
    )
    # The first few rows swing widely, and would set the scale.
    lowest = min(routing.accuracy[routing.share >= 0.02].min(initial=1), 0.98)
    scale = [lowest - 0.15 * (1 - lowest), 1 + 0.04 * (1 - lowest)]
    up = charts.axis(_ACCURACY, range=scale, tickformat=".1~%")
    chart = Chart(
        "routing",
        Phrase("Accuracy against the share automated", "自動処理の割合と正解率"),
        charts.figure([curve], charts.share_axis(_AUTOMATIC), up, height=280),
    )
    guide = Phrase(
        "Let the model decide the rows that it is surest of, and give the rest to a person: "
        "mato predict --min-probability P marks those for review.",
        "確信度の高い行だけをモデルに任せ、残りは人が確認する運用ができます。"
        "mato predict --min-probability P で、確認が必要な行に印が付きます。",
    )
    return Section(title, [Text(guide), chart, _routing_table(routing)])


def _routing_table(routing: Routing) -> HtmlTable:
    steps = np.searchsorted(routing.share, [0.25, 0.5, 0.7, 0.8, 0.9, 1.0])
    rows: list[list[Cell]] = [
        [
            _floored(routing.least[k]) if routing.share[k] < 1 else "0",
            Bar(percent(routing.share[k], 0), routing.share[k]),
            percent(routing.accuracy[k]),
        ]
        for k in np.unique(steps.clip(max=len(routing.share) - 1)).tolist()
    ]
    head = Phrase("Least probability, P", "確率の下限 P"), _AUTOMATIC, _ACCURACY
    return HtmlTable(head, rows, half=True)


def _floored(probability: float) -> str:
    """Rounded down so that it still admits its rows, and finely where they crowd against 1."""
    decimals = int(np.clip(2 - np.floor(np.log10(max(1 - probability, 1e-12))), 3, 12))
    return f"{np.floor(probability * 10**decimals) / 10**decimals:.{decimals}f}"
