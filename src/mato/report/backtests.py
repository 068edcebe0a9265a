"""The section on a log's windows: the model beside a person's rule, and totals beside the truth."""

from collections.abc import Sequence

from mato.core.notices import Phrase
from mato.evaluation.backtests import Contest, Window
from mato.features.events.period import as_date
from mato.features.events.recipe import LogRecipe
from mato.report import charts
from mato.report.blocks import Block, Cell, Chart, HtmlTable, Noted, Section, Text
from mato.report.wording import fill, interval, number

RULES = {
    "activity": Phrase("the most recent first", "最近の利用が新しい順"),
    "amount": Phrase("the last period again", "直前の期間と同じ値"),
    "date": Phrase("the longest silent first", "音沙汰のない期間が長い順"),
}
_MODEL, _RULE = Phrase("Model", "モデル"), Phrase("Rule", "経験則")
_PREDICTED, _TRUE = Phrase("Predicted total", "予測の合計"), Phrase("True total", "実際の合計")
_AUC = Phrase("ROC AUC, where higher is better", "ROC AUC（高いほど良い）")
_RMSE = Phrase("RMSE, where lower is better", "RMSE（低いほど良い）")


def backtests_section(windows: Sequence[Window], recipe: LogRecipe) -> Section:
    is_amount = recipe.question == "amount"
    explained = fill(
        "Each window is scored from what was known before its first day, beside the rule “{rule}”. "
        "The measure is {measure}. Those long gone are easy to predict and flatter any model, so "
        "the recently active, who had an event in the {horizon} before, are also scored alone.",
        "各期間を、その初日より前に分かっていた情報だけで予測し、経験則「{rule}」と比べました。"
        "指標は {measure}です。とうに離れた人は予測しやすく成績がよく見えるため、"
        "直前の{horizon}に記録のある人だけでも測っています。",
        rule=RULES[recipe.question],
        measure=_RMSE if is_amount else _AUC,
        horizon=recipe.horizon.noun,
    )
    groups = Phrase("everyone", "全員"), Phrase("recently active", "最近の利用者")
    head: list[Cell] = [Phrase("Window", "期間")]
    head += [
        Noted(each, group) for group in groups for each in (Phrase("Count", "件数"), _MODEL, _RULE)
    ]
    rows: list[list[Cell]] = [
        [
            interval(str(as_date(each.start)), str(as_date(each.end - 1))),
            *_cells(each.everyone),
            *_cells(each.recent),
            number(each.predicted_total),
            number(each.true_total),
        ]
        for each in windows
    ]
    blocks: list[Block] = [Text(explained), HtmlTable([*head, _PREDICTED, _TRUE], rows)]
    if len(windows) > 1:
        blocks.append(_totals_chart(windows, is_amount))
    return Section(Phrase("Window by window", "期間ごとの成績"), blocks)


def against_the_rule(windows: Sequence[Window], recipe: LogRecipe) -> list[Phrase]:
    """A sentence for the top of the page, if several windows have scores."""
    scores = [(each.everyone.model, each.everyone.rule) for each in windows]
    scored = [(model, rule) for model, rule in scores if model is not None and rule is not None]
    sign = -1 if recipe.question == "amount" else 1
    said = fill(
        "It did better than the rule “{rule}” in {wins} of the {windows} that were scored.",
        "評価した {windows} 期間のうち {wins} 期間で、経験則「{rule}」を上回りました。",
        rule=RULES[recipe.question],
        wins=str(sum(sign * (model - rule) > 0 for model, rule in scored)),
        windows=Phrase(f"{len(scored)} windows", str(len(scored))),
    )
    return [said] if len(scored) > 1 else []


def _cells(contest: Contest) -> list[Cell]:
    scores = ("–" if each is None else number(each) for each in (contest.model, contest.rule))
    return [f"{contest.entities:,}", *scores]


def _totals_chart(windows: Sequence[Window], is_amount: bool) -> Chart:
    places = list(range(len(windows)))
    predicted, true = [w.predicted_total for w in windows], [w.true_total for w in windows]
    figure = charts.figure(
        [
            charts.line(places, predicted, _PREDICTED, mode="lines+markers"),
            charts.line(places, true, _TRUE, charts.ORANGE, mode="lines+markers"),
        ],
        charts.name_axis([str(as_date(w.start)) for w in windows], Phrase("From", "開始日")),
        charts.axis(Phrase("Total", "合計"), rangemode="tozero"),
    )
    caption = (
        Phrase("Each total is the sum over all who were scored.", "対象者全員についての合計です。")
        if is_amount
        else Phrase(
            "The sum of the probabilities, beside the number for whom it happened.",
            "確率の合計と、実際に該当した件数です。",
        )
    )
    return Chart("totals", Phrase("Predicted and true totals", "予測と実際の合計"), figure, caption)
