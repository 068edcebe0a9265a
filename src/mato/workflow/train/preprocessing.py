"""Say what was done with each column, and why."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core.arrays import Flags, Floats
from mato.core.notices import Phrase
from mato.evaluation.summary import Preprocessing
from mato.features.encoding import FEW_LEVELS, Fill
from mato.table.schema import Column, Levels, Values

DROPPED = Phrase("Left out at your request.", "指定により除外しました。")
GROUP = Phrase(
    "Keeps each group's rows in one fold; not learned from.",
    "グループ分けに使い、学習には使いません。",
)
ENTITY = Phrase(
    "Says whose row it is, and did not help to predict later rows; not learned from.",
    "誰の行かを示す列です。後の期間の予測に役立たなかったため、学習には使いません。",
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


def is_blank(values: Levels | Floats) -> Flags:
    return values.codes < 0 if isinstance(values, Levels) else np.isnan(values)


def blanks(values: Values) -> int:
    return values.null_count() if isinstance(values, pl.Series) else int(is_blank(values).sum())


class Extent(NamedTuple):
    blanks: int
    levels: int  # of a category, a blank being one

    @classmethod
    def of(cls, values: Values) -> Extent:
        levels = (
            np.count_nonzero(np.bincount(values.codes + 1)) if isinstance(values, Levels) else 0
        )
        return cls(blanks(values), int(levels))


def describe(
    columns: Sequence[Column],
    extents: Mapping[str, Extent],
    unused: Mapping[str, Phrase],
    codes: Collection[str],
    fill: Fill,
) -> tuple[Preprocessing, ...]:
    """`codes` names the numbers that are used as levels too."""
    found = []
    for column in columns:
        name = column.name
        extent = extents.get(name, Extent(0, 0))
        what = unused.get(name) or _use(column, extent, name in codes, fill)
        found.append(Preprocessing(name, column.kind, extent.blanks, name not in unused, what))
    return tuple(found)


def _use(column: Column, extent: Extent, is_code: bool, fill: Fill) -> Phrase:
    missing, count = extent
    if column.kind == "text":
        return Phrase(
            "Cut into words and character n-grams.", "単語と文字 n-gram に分けて使います。"
        )
    if column.kind == "category":
        if column.separator:
            en, ja = (
                "Sets of choices: a 0/1 column for each.",
                "複数回答。選択肢ごとに 0/1 の列にします。",
            )
            return Phrase(en, ja)
        if count <= 2:
            en, ja = "Two levels: one 0/1 column.", "2 値なので 0/1 の 1 列にします。"
        elif count <= FEW_LEVELS:
            en, ja = f"{count} levels: one-hot encoded.", f"{count} 種類。ワンホット化します。"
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
            en = "A date: turned into a day count, season, day of the month, weekday and hour."
            ja = "日付。経過日数・季節・日・曜日・時刻に変換します。"
        elif column.time_unit:
            en, ja = (
                f"A time or a duration, as a number of {column.time_unit}.",
                "時刻・時間。数値に変換します。",
            )
        elif is_code:
            en += " Its values also act as codes, so they are used as levels too."
            ja += "コードとしての性質もあるため、カテゴリとしても使います。"
        blank = Phrase(
            f" Blanks get the {fill}, which validated no worse than the other, and a was-missing "
            "column; boosting takes them as they are.",
            f"空欄は検証結果のよかった{_FILLS[fill]}で埋め、"
            "欠損フラグを加えます（ブースティングは空欄のまま）。",
        )
    return Phrase(en + blank.en * bool(missing), ja + blank.ja * bool(missing))
