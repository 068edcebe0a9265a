"""The page of `loss_curves`: each rule on raw features, beside the same on standardised ones."""

from collections.abc import Sequence

import numpy as np

from mato.core.notices import Language, Phrase
from mato.evaluation.learning import LossCurve, Outcome, Rule
from mato.report import charts
from mato.report.blocks import Chart, Section, Text
from mato.report.charts import Part
from mato.report.page import Page
from mato.report.wording import fill, joined, number, percent

_HEADROOM = 30  # times the first loss: a diverging curve that climbs higher leaves the chart
_ONES_TWOS_FIVES = {"dtick": "D2", "minorloglabels": "complete"}
# Logarithmic, since most happens in the first few.
_EPOCHS = charts.axis(Phrase("Epoch", "エポック"), type="log", **_ONES_TWOS_FIVES)
_NAMES: dict[Rule, Phrase] = {
    "perceptron": Phrase("Perceptron", "パーセプトロン"),
    "adaline": Phrase("ADALINE", "ADALINE"),
    "logistic": Phrase("Logistic regression", "ロジスティック回帰"),
}
_LOSSES: dict[Rule, Phrase] = {
    "perceptron": Phrase("Mistakes per row", "1 行あたりの誤分類"),
    "adaline": Phrase("Mean of ½(y − z)²", "½(y − z)² の平均"),
    "logistic": Phrase("Log loss", "対数損失"),
}
_EXPLANATIONS: dict[Rule, Phrase] = {
    "perceptron": Phrase(
        "The perceptron moves its line only after a mistake. It starts from weights of zero, so "
        "the rate only scales the weights and changes no prediction. One curve stands for all.",
        "パーセプトロンは、間違えたときだけ直線を動かします。重みは 0 から始めるため、学習率は"
        "重みの大きさを変えるだけで予測には影響せず、どの学習率でも同じ曲線になります。",
    ),
    "adaline": Phrase(
        "ADALINE's loss is a bowl. Up to the safe rate, no step passes the bottom. Beyond twice "
        "that rate, each step lands higher on the far side than it began, where the slope is "
        "steeper and the next step longer still. So the loss grows without end: it diverges.",
        "ADALINE の損失はお椀の形をしています。安全な学習率までなら、更新が底を通り過ぎることは"
        "ありません。その 2 倍を超えると、反対側の元より高い位置に着地します。そこは傾きが急なので"
        "次の一歩はさらに大きくなり、損失は際限なく増えます。これが発散です。",
    ),
    "logistic": Phrase(
        "The slope of the log loss has a limit, so its steps cannot grow without end. At too "
        "large a rate the weights are thrown from side to side, and the loss jumps about.",
        "対数損失の傾きには上限があるため、更新の幅が際限なく大きくなることはありません。"
        "学習率が大きすぎると重みが行き来して、損失が上下に振動します。",
    ),
}
_OUTCOMES: dict[Outcome, Phrase] = {
    "settles": Phrase("settles", "収束"),
    "slow": Phrase("too slow", "遅すぎる"),
    "oscillates": Phrase("oscillates", "振動"),
    "diverges": Phrase("diverges", "発散"),
}
_OPENING = [
    Phrase(
        "An epoch is one pass over the rows, and the learning rate sets the size of each step. "
        "Too small a rate takes many epochs, and too large a rate overshoots.",
        "エポックはすべての行を 1 回ずつ使うこと、学習率は 1 回の更新の大きさです。学習率が"
        "小さすぎると多くのエポックがかかり、大きすぎると最小点を飛び越えます。",
    ),
    Phrase(
        "One rate serves every weight, and the feature with the largest values limits it. "
        "Standardising gives each feature a mean of 0 and a standard deviation of 1, so that one "
        "rate suits them all. Each pair of charts tries the same rates both ways.",
        "学習率はすべての重みに共通なので、値の最も大きい特徴量がその上限を決めます。標準化で"
        "各特徴量を平均 0、標準偏差 1 にそろえると、1 つの学習率がどの特徴量にも合います。"
        "対になった図は、同じ学習率を標準化の前後で試したものです。",
    ),
]


def loss_curves_page(curves: Sequence[LossCurve], lang: Language) -> Page:
    sections = []
    for rule, name in _NAMES.items():
        own = [curve for curve in curves if curve.rule == rule]
        pair = [
            _chart([curve for curve in own if curve.standardised == flag], _scale(own))
            for flag in (False, True)
        ]
        sections.append(Section(name, [Text(_EXPLANATIONS[rule]), *pair]))
    epochs = len(curves[0].losses)
    subtitle = Phrase(f"{epochs:,} epochs", f"{epochs:,} エポック")
    return Page(Phrase("How the loss falls", "損失の下がり方"), lang, subtitle, _OPENING, sections)


def _scale(curves: list[LossCurve]) -> Part:
    """One for both charts of a pair."""
    rule, losses = curves[0].rule, np.concatenate([curve.losses for curve in curves])
    if rule == "perceptron":
        return charts.axis(
            _LOSSES[rule], range=np.array([-0.03, 1.05]) * (losses.max() or 1), tickformat=".0%"
        )
    top = min(np.nanmax(losses), losses[0] * (_HEADROOM if rule == "adaline" else 1e12))
    ends = np.log10([max(np.nanmin(losses), 1e-6 * top), top]) + np.array([-0.1, 0.1])
    ticks = _ONES_TWOS_FIVES if ends[1] - ends[0] < 3.5 else {}
    return charts.axis(_LOSSES[rule], type="log", range=ends, tickformat="~g", **ticks)


def _chart(curves: list[LossCurve], scale: Part) -> Chart:
    rule, is_standardised = curves[0].rule, curves[0].standardised
    traces = []
    for curve, colour in zip(
        curves, (charts.BLUE, charts.GREEN, *charts.PALETTE[3:]), strict=False
    ):
        name = fill(
            "rate {rate}: {outcome}",
            "学習率 {rate}：{outcome}",
            rate=f"{curve.rate:g}",
            outcome=_OUTCOMES[curve.outcome],
        )
        epochs, hover = np.arange(1, len(curve.losses) + 1), "%{x}: %{y:.4~g}"
        traces.append(
            charts.line(
                epochs,
                curve.losses,
                name if rule != "perceptron" else "",
                colour,
                hovertemplate=hover + "<extra></extra>",
            )
        )
    version = Phrase("standardised", "標準化後") if is_standardised else Phrase("raw", "標準化前")
    return Chart(
        f"{rule}_{'standardised' if is_standardised else 'raw'}",
        fill("{name}, {version}", "{name}（{version}）", name=_NAMES[rule], version=version),
        charts.figure(traces, _EPOCHS, scale, height=360),
        _mistakes(curves[0]) if rule == "perceptron" else _explanation(curves),
    )


def _mistakes(curve: LossCurve) -> Phrase:
    if curve.outcome == "settles":
        epoch = int(np.argmax(curve.losses == 0)) + 1
        return Phrase(
            f"Epoch {epoch} is the first with no mistake, and the line then stays where it is.",
            f"{epoch} エポック目で誤分類がなくなり、その後は直線が動きません。",
        )
    last = percent(curve.losses[-1])
    return Phrase(
        f"The last epoch still made mistakes ({last}). Either it needs more epochs, or no straight "
        "line parts the classes, and then it never settles.",
        f"最後のエポックでも誤分類が残っています（{last}）。エポックが足りないか、直線では"
        "クラスを分けられないかのどちらかで、後者ならいつまでも収束しません。",
    )


def _explanation(curves: list[LossCurve]) -> Phrase:
    safe = f"{curves[0].safe_rate:.2g}"
    opening = Phrase(f"The safe rate here is {safe}.", f"ここでの安全な学習率は {safe} です。")
    return joined([opening, *map(_course, curves)])


def _course(curve: LossCurve) -> Phrase:
    en, ja = {
        "settles": (
            "At {rate} the loss falls to {last}.",
            "{rate} では損失が {last} まで下がります。",
        ),
        "slow": (
            "At {rate} the steps are short, and the loss is still {last}.",
            "{rate} では一歩が小さく、損失はまだ {last} です。",
        ),
        "oscillates": (
            "At {rate}, {times} times the safe rate, the steps overshoot back and forth.",
            "{rate}（安全な値の {times} 倍）では、最小点を行き過ぎては戻ります。",
        ),
        "diverges": (
            "At {rate}, {times} times the safe rate, each step overshoots more than the last.",
            "{rate}（安全な値の {times} 倍）では、更新のたびに行き過ぎが大きくなります。",
        ),
    }[curve.outcome]
    times = number(curve.rate / curve.safe_rate, 2)
    return fill(en, ja, rate=f"{curve.rate:g}", last=number(curve.losses[-1]), times=times)
