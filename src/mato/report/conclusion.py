"""An evaluation's verdict and advice in sentences, for the page, the terminal and the JSON."""

from mato.core.notices import Phrase
from mato.evaluation.summary import EvaluationSummary, Task, Verdict
from mato.report.comparison import standing
from mato.report.findings import is_memorised
from mato.report.wording import joined

_VERDICTS: dict[Verdict, Phrase] = {
    "not_comparable": Phrase(
        "These rows cannot be compared with training's, so they give no verdict on the model.",
        "これらの行は学習時のデータと比べられないため、モデルの良し悪しは判定しません。",
    ),
    "no_skill": Phrase(
        "On these rows the model is not clearly better than knowing nothing.",
        "このデータでは、モデルがベースラインより優れているとは言えません。",
    ),
    "inconclusive": Phrase(
        "These rows are too few to tell whether the model still works.",
        "行が少ないため、モデルが今も有効かどうかは判断できません。",
    ),
    "worse": Phrase(
        "The model still beats chance, but it does worse than at training.",
        "モデルは当て推量より優れていますが、学習時より悪化しています。",
    ),
    "as_expected": Phrase(
        "The model does about as well as training estimated.",
        "モデルの成績は、学習時の見込みと同程度です。",
    ),
    "better": Phrase(
        "The model does better than training estimated.",
        "モデルの成績は、学習時の見込みを上回っています。",
    ),
}
_MISCALIBRATED: dict[Task, Phrase] = {
    "binary": Phrase(
        "The model ranks well, but its probabilities are off.",
        "モデルの順位付けは良好ですが、確率がずれています。",
    ),
    "multiclass": Phrase(
        "The model tells the classes apart, but its probabilities are off.",
        "モデルはクラスを見分けられていますが、確率がずれています。",
    ),
    "regression": Phrase(
        "The model ranks well, but the level of its predictions is off.",
        "モデルの順位付けは良好ですが、予測値の水準がずれています。",
    ),
}
_RETRAIN = Phrase(
    "Next: check that the columns still mean what they did, train again on recent rows, and "
    "compare the two models with --against.",
    "次は、列の意味や単位が変わっていないかを確かめたうえで、最近のデータで学習し直し、"
    "--against で 2 つのモデルを比べてください。",
)
_ADVICE: dict[Verdict, Phrase] = {
    "not_comparable": Phrase(
        "Next: to judge the model, collect outcomes for a random sample of rows too.",
        "モデルを判定するには、無作為に選んだ行の結果も集めてください。",
    ),
    "inconclusive": Phrase(
        "Next: evaluate again when more outcomes have arrived.",
        "結果がもっと集まってから、あらためて評価してください。",
    ),
    "miscalibrated": Phrase(
        "Next: you can go on using its order, but not its predicted values or thresholds. Check "
        "whether a column or the target has changed; if the change is real, train on recent rows.",
        "順位は引き続き使えますが、予測値やしきい値はそのまま使わないでください。"
        "列や目的の値の変化を確かめ、実際の変化であれば最近のデータで学習してください。",
    ),
    "no_skill": _RETRAIN,
    "worse": _RETRAIN,
}


def conclusion(summary: EvaluationSummary) -> Phrase:
    return joined([verdict_sentence(summary), advice(summary)])


def verdict_sentence(summary: EvaluationSummary) -> Phrase:
    if summary.verdict == "miscalibrated":
        return _MISCALIBRATED[summary.assessment.task]
    return _VERDICTS[summary.verdict]


def drifted(summary: EvaluationSummary) -> list[str]:
    return [each.column for each in summary.notices if each.code == "drift" and each.column]


def advice(summary: EvaluationSummary) -> Phrase:
    if is_memorised(summary.notices):
        return Phrase(
            "Next: evaluate on rows that were not used in training. A model's scores on rows "
            "that it learned from cannot be relied on.",
            "学習に使った行でのスコアは信頼できません。学習に使っていない行で評価し直してください。",
        )
    if standing(summary) < 0 and summary.verdict != "not_comparable":
        return Phrase(
            "Next: consider using the other model, which did better on these rows.",
            "このデータでは比較相手のモデルのほうが良好です。切り替えを検討してください。",
        )
    if summary.verdict in _ADVICE:
        return _ADVICE[summary.verdict]
    if drifted(summary):
        return Phrase(
            "Next: the model still works, but find out why the values shifted.",
            "モデルは今も有効ですが、分布が変わった理由を確かめてください。",
        )
    return Phrase(
        "Next: nothing here calls for training again. Check once more when new outcomes arrive.",
        "学習し直す必要は見当たりません。次の結果が出たら、また検証してください。",
    )
