"""This model against another, on the same rows."""

from mato.core.notices import Phrase
from mato.evaluation.summary import EvaluationSummary
from mato.evaluation.verdict import direction
from mato.report.blocks import Cell, HtmlTable, Noted, Section, Text
from mato.report.findings import is_memorised
from mato.report.measures import INTERVAL, MEASURE, Measure, measures_of
from mato.report.wording import fill, interval, number, quoted

_VERDICTS = {
    1: Phrase(
        "This model is clearly better than {other} ({loss}: {ours} against {theirs}).",
        "このモデルは{other}より明らかに優れています（{loss}：{ours} 対 {theirs}）。",
    ),
    0: Phrase(
        "These rows cannot tell this model from {other} ({loss}: {ours} against {theirs}).",
        "このモデルと{other}の差は誤差の範囲です（{loss}：{ours} 対 {theirs}）。",
    ),
    -1: Phrase(
        "This model is clearly worse than {other} ({loss}: {ours} against {theirs}).",
        "このモデルは{other}より明らかに劣ります（{loss}：{ours} 対 {theirs}）。",
    ),
}
_WINNERS = {
    1: Phrase("This model is better", "このモデルが優位"),
    0: Phrase("May be chance", "誤差の範囲"),
    -1: Phrase("The other is better", "比較相手が優位"),
}


def standing(summary: EvaluationSummary) -> int:
    """1 if this model is clearly better, -1 if worse, by the loss that training chooses by."""
    other, key = summary.comparison, summary.assessment.loss_name
    return direction(key, other.differences[key]) if other else 0


def verdict(summary: EvaluationSummary) -> Phrase:
    """None is given where a model may have remembered the answers."""
    found, other, key = summary.assessment, summary.comparison, summary.assessment.loss_name
    if other is None or is_memorised(summary.notices):
        return Phrase("", "")
    measure = measures_of(found)[key]
    words = _VERDICTS[standing(summary)]
    return fill(
        words.en,
        words.ja,
        other=quoted(other.other),
        loss=measure.name,
        ours=measure.write(found.scores[key].value),
        theirs=measure.write(other.scores[key]),
    )


def comparison_section(summary: EvaluationSummary) -> Section:
    title = Phrase("Against the other model", "別のモデルとの比較")
    found, other = summary.assessment, summary.comparison
    if other is None:
        return Section(title, [])
    rows: list[list[Cell]] = []
    for key, measure in measures_of(found).items():
        if difference := other.differences.get(key):
            low, high = _signed(measure, difference.low), _signed(measure, difference.high)
            rows.append(
                [
                    Noted(measure.name, _WINNERS[direction(key, difference)]),
                    measure.write(found.scores[key].value),
                    measure.write(other.scores[key]),
                    Noted(_signed(measure, difference.value), interval(low, high)),
                ]
            )
    gap = Noted(Phrase("Difference", "差"), INTERVAL)
    head = MEASURE, Phrase("This model", "このモデル"), Phrase("The other", "比較相手"), gap
    guide = fill(
        "Both this model and {other} scored the same rows. A difference is this one less the "
        "other, in points for a percentage. Where its interval holds zero, it may be chance.",
        "このモデルと{other}で同じ行を予測しました。差はこのモデルから比較相手を引いた値です"
        "（割合はポイント差）。区間が 0 をまたぐ差は、偶然の可能性があります。",
        other=quoted(other.other),
    )
    return Section(title, [Text(guide), HtmlTable(head, rows)])


def _signed(measure: Measure, value: float) -> str:
    if measure.form == "loss":
        return "+" * (value > 0) + number(value, 2)
    return f"{100 * value:+z.1f}" if measure.form == "share" else f"{value:+z.3f}"
