"""What each measure is called, what it means, and how its value is written."""

from typing import Literal, NamedTuple

from mato.core.notices import Phrase
from mato.evaluation.summary import Assessment, Score
from mato.report.blocks import Cell, HtmlTable, Noted, Tile, Tiles, Words
from mato.report.wording import fill, interval, number, percent, quoted


class Measure(NamedTuple):
    name: Phrase
    meaning: Phrase
    form: Literal["share", "area", "times", "loss"]

    def write(self, value: float) -> str:
        if self.form == "share":
            return percent(value)
        return {"area": f"{value:z.3f}", "times": f"{value:.2f}×"}.get(self.form) or number(value)

    def write_interval(self, score: Score) -> Phrase:
        return interval(self.write(score.low), self.write(score.high))


# In the order shown. {positive} is the positive class, and {top} the top of the list's share.
_MEASURES = {
    "roc_auc": Measure(
        Phrase("ROC AUC", "ROC AUC"),
        Phrase(
            "How often a {positive} row is ranked above another row. Chance gives 0.5.",
            "{positive}の行がそれ以外の行より上位に来る確率。でたらめなら 0.5。",
        ),
        "area",
    ),
    "average_precision": Measure(
        Phrase("Average precision", "平均適合率"),
        Phrase("The area under the precision-recall curve.", "PR 曲線の下の面積。"),
        "area",
    ),
    "precision_at_k": Measure(
        Phrase("Precision, top {top}", "上位 {top} の適合率"),
        Phrase(
            "The share of the top of the list that is {positive}.",
            "リスト上位のうち{positive}の割合。",
        ),
        "share",
    ),
    "recall_at_k": Measure(
        Phrase("Recall, top {top}", "上位 {top} の再現率"),
        Phrase(
            "The share of all {positive} rows that the top of the list holds.",
            "{positive}全体のうち、リスト上位に入った割合。",
        ),
        "share",
    ),
    "lift_at_k": Measure(
        Phrase("Lift, top {top}", "上位 {top} のリフト"),
        Phrase("Hits, as a multiple of random picks.", "無作為に選ぶ場合の何倍当たるか。"),
        "times",
    ),
    "accuracy": Measure(
        Phrase("Accuracy", "正解率"),
        Phrase("The share of rows given the right label.", "正しく分類できた行の割合。"),
        "share",
    ),
    "precision": Measure(
        Phrase("Precision", "適合率"),
        Phrase(
            "Of the rows called {positive}, the share that are.",
            "{positive}と予測した行のうち、正しかった割合。",
        ),
        "share",
    ),
    "recall": Measure(
        Phrase("Recall", "再現率"),
        Phrase(
            "Of the rows that are {positive}, the share found.",
            "実際に{positive}の行のうち、見つけられた割合。",
        ),
        "share",
    ),
    "f1": Measure(
        Phrase("F1", "F1"),
        Phrase("The harmonic mean of precision and recall.", "適合率と再現率の調和平均。"),
        "area",
    ),
    "log_loss": Measure(
        Phrase("Log loss", "対数損失"),
        Phrase("The error of the probabilities. Lower is better.", "確率の誤差。小さいほど良い。"),
        "loss",
    ),
    "rmse": Measure(
        Phrase("RMSE", "RMSE"),
        Phrase(
            "The root mean squared error, where large misses count most. Lower is better.",
            "二乗平均平方根誤差。大きな外れを重く見る。小さいほど良い。",
        ),
        "loss",
    ),
    "mae": Measure(
        Phrase("MAE", "MAE"),
        Phrase("The average size of a miss. Lower is better.", "平均絶対誤差。小さいほど良い。"),
        "loss",
    ),
    "r2": Measure(
        Phrase("R²", "R²"),
        Phrase("The share of the variation explained.", "ばらつきのうち説明できた割合。"),
        "area",
    ),
}
_OVER_CLASSES = Phrase("Averaged over the classes, each alike.", "クラスごとの値の単純平均。")
_HEADLINES = {
    "binary": ("roc_auc", "average_precision", "precision_at_k", "lift_at_k"),
    "multiclass": ("accuracy", "f1", "log_loss"),
    "regression": ("rmse", "mae", "r2"),
}
MEASURE, INTERVAL = Phrase("Measure", "指標"), Phrase("95% interval", "95% 区間")


def top_share(found: Assessment) -> str:
    """The top of the list, as a share of all rows."""
    return percent(found.top.k / found.rows, 0) if found.top else ""


def measures_of(found: Assessment) -> dict[str, Measure]:
    """Those that were taken, worded for this target."""
    parts: dict[str, Words] = {"positive": quoted(found.positive or ""), "top": top_share(found)}
    worded = {}
    for key, (name, meaning, form) in _MEASURES.items():
        if found.task == "multiclass" and key in ("precision", "recall", "f1"):
            meaning = _OVER_CLASSES
        if key in found.scores:
            name, meaning = (fill(each.en, each.ja, **parts) for each in (name, meaning))
            worded[key] = Measure(name, meaning, form)
    return worded


def headlines(found: Assessment) -> Tiles:
    measures = measures_of(found)
    keys = [key for key in _HEADLINES[found.task] if key in measures] or [found.loss_name]
    shown = [(measures[key], found.scores[key]) for key in keys]
    return Tiles([Tile(m.name, m.write(s.value), m.write_interval(s)) for m, s in shown])


def score_table(found: Assessment, before: Assessment | None = None) -> HtmlTable:
    """Each score with its interval, the baseline's, and what training had estimated."""
    others = [(Phrase("Baseline", "ベースライン"), found.baseline)]
    if before is not None:
        same_top = top_share(before) == top_share(found)
        estimates = {k: s.value for k, s in before.scores.items() if same_top or "_at_k" not in k}
        others.insert(0, (Phrase("At training", "学習時"), estimates))
    rows: list[list[Cell]] = [
        [
            Noted(measure.name, measure.meaning),
            Noted(
                measure.write(found.scores[key].value), measure.write_interval(found.scores[key])
            ),
            *(measure.write(values[key]) if key in values else "–" for _, values in others),
        ]
        for key, measure in measures_of(found).items()
    ]
    score = Noted(Phrase("Score", "値"), INTERVAL)
    return HtmlTable([MEASURE, score, *(name for name, _ in others)], rows)
