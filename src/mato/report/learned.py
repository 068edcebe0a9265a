"""What training tried, and what it made of each column."""

import math
from collections.abc import Sequence

import numpy as np

from mato.core.arrays import Floats
from mato.core.notices import Phrase
from mato.evaluation.summary import Entry, Preprocessing, Training
from mato.report import charts
from mato.report.blocks import (
    Bar,
    Block,
    Cell,
    Chart,
    Chips,
    HtmlTable,
    Noted,
    Section,
    Text,
    Words,
)
from mato.report.choice import why_chosen
from mato.report.measures import measures_of
from mato.report.wording import fill, joined, number, percent

_MOST_BARS = 15
_MOST_EPOCHS = 500
_MOST_COLUMNS = 2000  # keeps the page small however wide the table was
_COLUMN = Phrase("Column", "列")
_MODELS = {
    "blend": Phrase("Blend", "ブレンド"),
    "baseline": Phrase("Baseline", "ベースライン"),
}
_KINDS = {
    "number": Phrase("number", "数値"),
    "category": Phrase("category", "カテゴリ"),
    "text": Phrase("text", "テキスト"),
    "date": Phrase("date", "日付"),
    "id": Phrase("identifier", "識別子"),
    "constant": Phrase("constant", "定数"),
}
_SIDES = {"+": Phrase("Higher", "値を上げる"), "-": Phrase("Lower", "値を下げる")}


def _loss_name(summary: Training) -> Phrase:
    return measures_of(summary.assessment)[summary.assessment.loss_name].name


def models_section(summary: Training) -> Section:
    entries = summary.leaderboard
    folds, worst = max(each.folds for each in entries), max(each.loss for each in entries)
    rows: list[list[Cell]] = [
        [
            Noted(_MODELS.get(entry.model, entry.model), _remark(entry, folds, summary.chosen)),
            Bar(number(entry.loss, 4), entry.loss / (worst or 1)),
            percent(entry.weight, 0) if entry.weight and entry.model != "blend" else "",
        ]
        for entry in entries
    ]
    table = HtmlTable(
        [Phrase("Model", "モデル"), _loss_name(summary), Phrase("Share of the result", "採用比率")],
        rows,
        shown=len(rows),
        strong=[i for i, entry in enumerate(entries) if entry.model == summary.chosen],
    )
    guide = Phrase(
        "Each model's loss on held-out rows. Lower is better.",
        "学習に使っていない行での、各モデルの損失です。小さいほど良いモデルです。",
    )
    curves = [_epochs(name, curve) for name, curve in summary.epochs.items() if len(curve)]
    said = Text(joined([guide, why_chosen(summary)]))
    return Section(Phrase("Models tried", "試したモデル"), [said, table, *curves])


def _remark(entry: Entry, folds: int, chosen: str) -> Phrase:
    remarks: list[Words] = [Phrase("chosen", "採用")] if entry.model == chosen else []
    if entry.folds < folds:
        en = f"stopped after {entry.folds} of {folds} folds, so not strictly comparable"
        remarks.append(Phrase(en, f"{folds} 分割のうち {entry.folds} 分割で打ち切り（参考値）"))
    return joined([*remarks, entry.settings], " · ", " · ")


def _epochs(model: str, curve: Floats) -> Chart:
    what = Phrase("Mistakes", "誤分類の数") if model == "perceptron" else Phrase("Cost", "コスト")
    kept = np.unique(np.linspace(0, len(curve) - 1, _MOST_EPOCHS).round().astype(int))
    trace = charts.line(kept + 1, curve[kept], mode="lines" if len(kept) > 30 else "lines+markers")
    across = charts.axis(Phrase("Epoch", "エポック"), **({"dtick": 1} if len(kept) < 8 else {}))
    caption = Phrase(
        "On the training rows. A curve that is still falling would gain from more epochs.",
        "学習データでの値です。まだ下がり続けていれば、エポックを増やす余地があります。",
    )
    title = fill("{model}, epoch by epoch", "{model} の学習経過", model=model)
    figure = charts.figure([trace], across, charts.axis(what), height=260)
    return Chart(f"epochs_{model}", title, figure, caption)


def reasons_section(summary: Training) -> Section:
    blocks = _importance(summary) if len(summary.importance) > 1 else []
    if summary.crosses:
        blocks.append(_crosses(summary))
    if summary.words:
        sides = {} if summary.assessment.labels else _SIDES
        rows: list[list[Cell]] = [
            [sides.get(label, label), Chips(words)] for label, words in summary.words.items()
        ]
        head = Phrase("Points to", "予測の向き"), Phrase("Words, strongest first", "語（強い順）")
        title = Phrase("Most informative words", "手がかりになった語")
        blocks.append(HtmlTable(head, rows, "ll", shown=8, title=title))
    return Section(Phrase("What it relies on", "予測の手がかり"), blocks)


def _crosses(summary: Training) -> Block:
    head = (
        Phrase("Strongest first; & joins two categories", "強い順（& はカテゴリの組み合わせ）"),
    )
    title = Phrase("Useful crosses of two columns", "役に立った列の組み合わせ")
    return HtmlTable(head, [[Chips(summary.crosses)]], "l", title=title)


def _importance(summary: Training) -> list[Block]:
    names, rises = list(summary.importance), list(summary.importance.values())
    rise = fill("{loss}: rise without it", "除いたときの増加（{loss}）", loss=_loss_name(summary))
    caption = Phrase(
        "How much worse held-out predictions get without each column's contribution. Columns that "
        "say the same thing share the credit, and none is shown to be a cause.",
        "その列の寄与を除くと、予測がどれだけ悪くなるかを示します。"
        "似た内容の列どうしは重要度を分け合います。因果関係を示すものではありません。",
    )
    figure = charts.bars(names[:_MOST_BARS], rises[:_MOST_BARS], rise)
    chart = Chart("importance", Phrase("Importance", "列の重要度"), figure, caption, wide=True)
    if len(names) <= _MOST_BARS:
        return [chart]
    rest = Phrase(
        f"These are the top {_MOST_BARS} of {len(names):,}. The table of columns has the others.",
        f"{len(names):,} 列のうち上位 {_MOST_BARS} 列です。ほかの列は「列の扱い」の表にあります。",
    )
    return [chart, Text(rest, quiet=True)]


def columns_section(summary: Training) -> Section:
    title, importance = Phrase("Columns", "列の扱い"), summary.importance
    # What was left out comes first, since that is what may surprise.
    ordered = sorted(summary.preprocessing, key=lambda t: (t.used, -importance.get(t.column, 0)))
    largest = max(map(abs, importance.values()), default=0) or 1
    decimals = max(0, 2 - math.floor(math.log10(largest)))
    rises = {
        name: Bar(f"{rise:z,.{decimals}f}", max(rise / largest, 0))
        for name, rise in importance.items()
    }
    rows: list[list[Cell]] = [
        [Noted(each.column, _nature(each)), each.what, rises.get(each.column, "–")]
        for each in ordered[:_MOST_COLUMNS]
    ]
    head = _COLUMN, Phrase("What was done, and why", "処理と理由"), Phrase("Importance", "重要度")
    return Section(title, [Text(_tally(ordered)), HtmlTable(head, rows, "llr")] if rows else [])


def _nature(step: Preprocessing) -> Phrase:
    if step.kind == "text" and not step.used:  # a dropped column is never read, so has no kind
        return Phrase("", "")
    count = step.missing
    blanks = Phrase(f"{count:,} blank", f"空欄 {count:,}") if count else ""
    return joined([_KINDS[step.kind], blanks], " · ", " · ")


def _tally(preprocessing: Sequence[Preprocessing]) -> Phrase:
    used, count = sum(each.used for each in preprocessing), len(preprocessing)
    en, ja = f"Columns learned from: {used:,} of {count:,}.", f"{count:,} 列のうち {used:,} 列を"
    ja += "学習に使いました。"
    if used < count:
        en += " Those left out come first."
        ja += "使わなかった列を先に示します。"
    if count > _MOST_COLUMNS:
        en += f" The first {_MOST_COLUMNS:,} are listed; mato inspect --json has all."
        ja += f"表は先頭の {_MOST_COLUMNS:,} 列です。全列は mato inspect --json で確認できます。"
    return Phrase(en, ja)
