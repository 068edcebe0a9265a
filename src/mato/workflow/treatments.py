"""Say what was done with each column, and why."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from mato.core.notices import Phrase
from mato.evaluation.summary import Treatment
from mato.features.styles import Fill, Survey
from mato.table.schema import Column, Levels, Values

DROPPED = Phrase("Left out at your request.", "指定により除外しました。")
GROUP = Phrase(
    "Keeps each group's rows in one fold; not learned from.",
    "グループ分けに使い、学習には使いません。",
)
WEIGHT = Phrase("Weighs the rows; not learned from.", "行の重みに使い、学習には使いません。")
IDENTIFIER = Phrase(
    "An identifier: carried to the output, not learned from.",
    "識別子です。出力には残し、学習には使いません。",
)
CONSTANT = Phrase(
    "The same in every row, so there is nothing to learn.", "全行で同じ値なので使いません。"
)
_FILLS = {"mean": "平均値", "median": "中央値"}


def leak(cause: Phrase) -> Phrase:
    return Phrase(f"Left out as a leak: it {cause.en}.", f"リークとして除外しました。{cause.ja}。")


def blanks(values: Values) -> int:
    if isinstance(values, pl.Series):
        return values.null_count()
    return int(
        np.count_nonzero(values.codes < 0 if isinstance(values, Levels) else np.isnan(values))
    )


def describe(
    columns: Sequence[Column],
    values: Mapping[str, Values],
    unused: Mapping[str, Phrase],
    survey: Survey,
    fill: Fill,
) -> tuple[Treatment, ...]:
    found = []
    for column in columns:
        name = column.name
        missing = blanks(values[name]) if name in values else 0
        what = unused.get(name) or _use(column, values[name], missing, survey, fill)
        found.append(Treatment(name, column.kind, missing, name not in unused, what))
    return tuple(found)


def _use(column: Column, values: Values, missing: int, survey: Survey, fill: Fill) -> Phrase:
    if column.kind == "text":
        return Phrase(
            "Cut into words and character n-grams.", "単語と文字 n-gram に分けて使います。"
        )
    if isinstance(values, Levels):
        count = len(np.unique(values.codes))
        if count <= 2:
            en, ja = "Two levels: one 0/1 column.", "2 値なので 0/1 の 1 列にします。"
        else:
            en = f"{count:,} levels: one-hot or, for some models, each level's mean target."
            ja = f"{count:,} 種類。ワンホット化するか、値ごとの目的変数の平均に置き換えます。"
        blank = Phrase(" A blank is a level of its own.", "空欄も 1 つの値として扱います。")
    else:
        en, ja = (
            "A number, standardised for models that need it.",
            "数値。必要なモデルでは標準化します。",
        )
        if column.kind == "date":
            en = "A date: turned into a day count, season, day of the month and weekday."
            ja = "日付。経過日数・季節・日・曜日に変換します。"
        elif survey.acts_as_codes(column.name):
            en += " Its values also act as codes, so they are used as levels too."
            ja += "コードとしての性質もあるため、カテゴリとしても使います。"
        blank = Phrase(
            f" Blanks get the {fill}, which validated no worse than the other, and a was-missing "
            "column; XGBoost takes them as they are.",
            f"空欄は検証結果のよかった{_FILLS[fill]}で埋め、"
            "欠損フラグを加えます（XGBoost は空欄のまま）。",
        )
    return Phrase(en + blank.en * bool(missing), ja + blank.ja * bool(missing))
