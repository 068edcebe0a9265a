"""How far off a predicted number may be: the typical error, and the prediction intervals."""

import numpy as np

from mato.core.digits import comma
from mato.core.notices import Phrase
from mato.evaluation.coverage import Coverage
from mato.evaluation.summary import Assessment
from mato.report.blocks import Block, Cell, HtmlTable, Text
from mato.report.wording import fill, interval, joined, number, percent

_UNEVEN = 1.25  # a third of the rows errs clearly most if this many times more than another
_THIRDS = Phrase("low", "小さい"), Phrase("middling", "中くらいの"), Phrase("high", "大きい")
_UNITS = {"seconds": "秒", "minutes": "分", "hours": "時間", "days": "日"}


def _rounded(value: float) -> str:
    """A typical error of 6,044,987 would claim more than is known."""
    return number(float(f"{value:.3g}") if comma(value) else value)


def amount(value: float, unit: str) -> Phrase:
    """A number with the unit in which the target was written.

    >>> amount(1234.5, "$").en, amount(12, "¥").ja, amount(2.5, "kg").en
    ('$1234', '12.0 円', '2.50 kg')
    """
    text = _rounded(value)
    if unit in ("$", "€", "£", "¥", "₩", "₹"):
        signed = f"-{unit}{text[1:]}" if value < 0 else f"{unit}{text}"
        return Phrase(signed, f"{text} 円" if unit == "¥" else signed)
    return Phrase(f"{text} {unit}".strip(), f"{text} {_UNITS.get(unit, unit)}".strip())


def typical_error(found: Assessment) -> Phrase:
    """One sentence: the mean absolute error, beside the baseline's, and where it is largest."""
    unit = "" if found.unit == "%" else found.unit  # an error of 2% would read as relative
    return fill(
        "A prediction typically misses by {ours} (the mean alone would miss by {nothing}){where}.",
        "予測は平均して {ours} ずれ{where}（常に平均値を答えた場合のずれは {nothing}）。",
        ours=amount(found.scores["mae"].value, unit),
        nothing=amount(found.baseline["mae"], unit),
        where=_where(found, unit),
    )


def _where(found: Assessment, unit: str) -> Phrase:
    bins = found.calibration
    if not found.residuals or found.residuals.sizes.size < len(_THIRDS):
        return Phrase("", "ます")
    table = np.column_stack([bins.predicted, found.residuals.sizes])
    thirds = np.array_split(np.arange(len(table)), len(_THIRDS))
    around, sizes = np.array([np.average(table[t], 0, bins.weight[t]) for t in thirds]).T
    if sizes.max() <= _UNEVEN * sizes.min():
        en = ", about equally for low and high predictions"
        return Phrase(en, "、予測値の大小による差はほとんどありません")
    worst = int(sizes.argmax())
    return fill(
        ", and most where it is {third}: by {size} for predictions around {around}",
        "、最もずれるのは予測値が{third}とき（{around} 前後）で、平均 {size} です",
        third=_THIRDS[worst],
        size=amount(sizes[worst], unit),
        around=amount(around[worst], found.unit),
    )


def coverage_sentence(found: Coverage) -> Phrase:
    """Of intervals that were checked on new rows."""
    low, high = found.interval
    held = fill(
        "The {level} prediction intervals held {share} of the true values (95% interval {span}), "
        "and were {width} wide on average.",
        "{level} 予測区間には、実際の値の {share} が収まりました（95% 区間 {span}）。"
        "幅は平均 {width} です。",
        level=_level(found),
        share=percent(found.share),
        span=interval(percent(low), percent(high)),
        width=_rounded(found.width),
    )
    if high >= found.level:
        return held
    en = "That is fewer than they promise, so the intervals are too narrow for these rows."
    return joined([held, Phrase(en, "想定より少なく、このデータには区間が狭すぎます。")])


def _level(found: Coverage) -> str:
    return f"{100 * found.level:g}%"


def interval_blocks(found: Coverage | None, is_new: bool) -> list[Block]:
    """On training's rows the coverage is right by construction, so only new rows show it."""
    if found is None:
        return []
    promise = fill(
        "mato predict --interval {option} adds a range that holds the true value for {level} of "
        "rows. It is {width} wide on average, and wider for rows that are harder to predict.",
        "mato predict --interval {option} で、実際の値の {level} が収まる範囲を付けられます。"
        "幅は平均 {width} で、予測しにくい行ほど広くなります。",
        option=f"{found.level:g}",
        level=_level(found),
        width=_rounded(found.width),
    )
    head = [Phrase("Mean prediction", "予測値の平均"), Phrase("Mean interval", "区間の平均")]
    head += [Phrase("Held", "収まった割合")] * is_new
    rows: list[list[Cell]] = [
        [_rounded(middle), interval(_rounded(low), _rounded(high)), *[percent(share)] * is_new]
        for middle, low, high, share in found.bands
    ]
    title = fill(
        "{level} intervals, from the lowest predictions up",
        "{level} 予測区間（予測値の小さい順）",
        level=_level(found),
    )
    table = HtmlTable(head, rows, "r" * len(head), title=title, half=True)
    return [Text(coverage_sentence(found) if is_new else promise), table]
