"""From a table and the user's options to the rows and the space that `pca` and `cluster` use."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import polars as pl

from mato.core.arrays import Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import OR, Message, in_language, message
from mato.core.notices import Notice, Phrase, language_of
from mato.core.rows import LocalRows, Rows
from mato.evaluation.drift import Profile
from mato.evaluation.exploration import Preparation
from mato.features import spacing
from mato.features.recipe import take
from mato.features.space import Per, Scale, SignedLog, Space, Squeeze, squeezed
from mato.model.unsupervised.stored import usable_rows
from mato.table.cells import as_strings
from mato.table.schema import Column, Kind, Levels
from mato.table.spelling import counted, quote
from mato.table.table import Table, file_name
from mato.workflow.options import FitOptions, Names, select
from mato.workflow.train.preprocessing import blanks

_DROPPED = Phrase("at your request", "指定による")
_DESCRIBING = Phrase("only describes the clusters", "クラスターの説明にだけ使用")
_SIZE = Phrase("the size that the others are divided by", "他の列を割る規模")
_UNVARYING = Phrase("does not vary", "値が一定")
_NO_REPEATS = Phrase("no level comes twice", "同じ値が 2 回以上現れない")
_UNSUITED = {
    "id": Phrase("an identifier", "識別子"),
    "constant": _UNVARYING,
    "text": Phrase("free text", "自由記述"),
    "category": Phrase("a category", "カテゴリ"),
    "date": Phrase("a date", "日付"),
}
_ROUNDING = 1e-14  # a ratio that varies by less than this share of itself is constant


@dataclass(frozen=True, kw_only=True)
class ExploreOptions(FitOptions):
    scale: Scale = "standard"
    per: str | None = None
    describe: Names = ()  # for `cluster` alone

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.scale not in get_args(Scale.__value__):
            raise MatoError(t"--scale takes standard, log or none; not {self.scale!r}.")


class Inputs:
    """The usable rows as features, and what was decided on the way."""

    def __init__(
        self, table: Table, options: ExploreOptions, kinds: tuple[Kind, ...], compress_tails: bool
    ) -> None:
        self.table, self.options, self.kinds = table, options, kinds
        self.lang = language_of(table.cells.columns, options.lang)
        self.notices = list(table.notices)
        self.left_out: dict[str, Phrase] = {}
        columns, size = self._type_columns()
        names = [column.name for column in columns]
        self.values = {name: self.typed.values[name] for name in names + [c.name for c in size]}
        per = self._per(columns, size[0].name) if size else None
        self._keep_usable(names, per)
        self.columns = self._varying(columns)
        if per:
            per = Per(per.size, tuple(name for name in per.amounts if name not in self.left_out))
        if len(self.columns) < len(columns):  # a row may have had values in those alone
            self._keep_usable([column.name for column in self.columns], per)
        self.notices += self._unusable
        self._note_columns()
        logs = self._logarithms()
        logged = squeezed(self.measured, logs)
        compressed = self._long_tails(logged) if compress_tails else ()
        recipe = spacing.fit_recipe(self.columns, logged, options.scale, compressed)
        self.space = Space((*self.columns, *size), per, logs + compressed, recipe)
        self.X = recipe.apply(squeezed(logged, compressed), len(self.rows))
        self.features = LocalRows(self.X)
        self.all_rows: Rows = self.features  # on a Dask cluster, `features` is a sample of these
        self.paths = table.paths

    @property
    def numbers(self) -> list[str]:
        return [column.name for column in self.columns if column.kind == "number"]

    def _keep_usable(self, names: list[str], per: Per | None) -> None:
        self.usable, self._unusable = usable_rows(self.table, self.values, names, per)
        self.rows: Ints = np.flatnonzero(self.usable)
        if len(self.rows) < 2:
            cause = Message("").join(Message(" ", "") + each.message for each in self._unusable)
            raise MatoError(t"{self.table.name} needs at least 2 usable rows.{cause}")
        data = self.values if self.usable.all() else take(self.values, self.rows)
        self.measured: Any = per.apply(data) if per else data  # in the user's own units

    def _type_columns(self) -> tuple[list[Column], list[Column]]:
        """The columns to measure, and the size if there is one."""
        table, options = self.table, self.options
        described = select(table, options.describe)
        chosen = dict.fromkeys(name for name in options.chosen(table) if name not in described)
        size = [] if options.per is None else [table.find(options.per)]
        self.typed = options.typed(table, {}, [*chosen, *size])
        if any(c.name in size and c.kind in ("id", "constant") for c in self.typed.columns):
            self.typed = options.typed(table, {size[0]: "number"}, [*chosen, *size])
        self.notices += self.typed.notices
        self.left_out = {name: _DROPPED for name in table.cells.columns if name not in chosen}
        self.left_out |= dict.fromkeys(described, _DESCRIBING)
        for column in self.typed.columns:
            if column.name in size:
                if column.kind != "number":
                    raise MatoError(
                        t"--per needs numbers, and {column.name!r} is {message(column.kind)}."
                    )
                self.left_out[column.name] = _SIZE
            elif column.kind not in self.kinds:
                self.left_out[column.name] = _UNSUITED[column.kind]
        return self._remaining(self.typed.columns), [
            c for c in self.typed.columns if c.name in size
        ]

    def _remaining(self, columns: Any) -> list[Column]:
        if kept := [column for column in columns if column.name not in self.left_out]:
            return kept
        raise MatoError(
            t"{self.table.name} has no {OR.join(map(message, self.kinds))} column that varies "
            t"and is not left out. See `mato inspect`, and --kind COL=KIND."
        )

    def _per(self, columns: list[Column], size: str) -> Per:
        numbers = [column for column in columns if column.kind == "number"]
        if rates := quote(column.name for column in numbers if column.unit == "%"):
            self._note(
                "already_rates",
                f"Percentages are not divided by {size!r}: {rates}.",
                f"割合の列は「{size}」で割りません: {rates}。",
            )
        if not (amounts := tuple(column.name for column in numbers if column.unit != "%")):
            raise MatoError(t"--per {size}: there is no column of amounts to divide by it.")
        return Per(size, amounts)

    def _varying(self, columns: list[Column]) -> list[Column]:
        for column in columns:
            values = self.measured[column.name]
            if isinstance(values, Levels):
                if not len(spacing.common_levels(column.name, values)):
                    self.left_out[column.name] = _NO_REPEATS
                elif np.ptp(values.codes) == 0:
                    self.left_out[column.name] = _UNVARYING
                continue
            low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
            if np.isinf([low, high]).any():
                raise MatoError(t"{column.name!r} is too large to divide by its size. --drop it.")
            if not high - low > _ROUNDING * abs(high) * bool(self.options.per):
                self.left_out[column.name] = _UNVARYING
        return self._remaining(columns)

    def _note_columns(self) -> None:
        by_cause: dict[tuple[str, str], list[str]] = {}
        for name, why in self.left_out.items():
            if why not in (_DROPPED, _DESCRIBING, _SIZE):
                by_cause.setdefault((why.en, why.ja), []).append(name)
        if causes := [(quote(names, 8), Phrase(*why)) for why, names in by_cause.items()]:
            self._note(
                "left_out",
                f"Left out: {'; '.join(f'{names} ({why.en})' for names, why in causes)}.",
                f"使わない列: {'、'.join(f'{names}（{why.ja}）' for names, why in causes)}。",
            )
        gaps = {c.name: blanks(self.measured[c.name]) for c in self.columns if c.kind != "category"}
        if count := sum(gaps.values()):
            names = quote(sorted(filter(gaps.__getitem__, gaps), key=lambda name: -gaps[name]))
            self._note(
                "blanks_filled",
                f"Filled {counted(count, 'blank')} with the column's mean, in {names}.",
                f"{names} の空欄 {count:,} 個は、その列の平均値で埋めました。",
            )

    def _logarithms(self) -> tuple[Squeeze, ...]:
        if self.options.scale != "log" or not self.numbers:
            return ()
        logs = spacing.logarithms(self.measured, self.numbers)
        if names := quote(log.column for log in logs if isinstance(log, SignedLog)):
            self._note(
                "signed_log",
                f"There are zeros or negatives in {names}, so these take sign(x)·log(1 + |x|/c), "
                "where c is a small value of the column.",
                f"{names} には 0 以下の値があるため、sign(x)·log(1 + |x|/c) を使います"
                "（c はその列の小さな値）。",
            )
        return logs

    def _long_tails(self, data: Any) -> tuple[SignedLog, ...]:
        if self.options.scale == "none" or not self.numbers:
            return ()
        with np.errstate(over="ignore", invalid="ignore"):
            compressed = spacing.long_tails(data, self.numbers)
        if names := quote(squeeze.column for squeeze in compressed):
            self._note(
                "long_tails",
                f"A few extreme rows would rule {counted(len(compressed), 'column')} ({names}), so "
                "values far from the median are drawn in by a logarithm.",
                f"{len(compressed):,} 列（{names}）は少数の極端な行に左右されるため、"
                "中央値から遠い値を対数で縮めました。",
            )
        return compressed

    def _note(self, code: str, en: str, ja: str) -> None:
        self.notices.append(Notice(en, ja, code))

    def preparation(self) -> Preparation:
        return Preparation(
            source=file_name(self.table.name),
            rows=self.all_rows.count,
            columns=tuple(column.name for column in self.columns),
            left_out={n: self.left_out[n] for n in self.table.cells.columns if n in self.left_out},
            scale=self.options.scale,
            per=self.space.per.size if self.space.per else None,
            notices=tuple(self.notices),
        )

    def carried(self) -> tuple[Column, ...]:
        """The columns that a row does not need."""
        known, used = {c.name: c for c in self.typed.columns}, {c.name for c in self.space.columns}
        return tuple(known.get(n, Column(n, "text")) for n in self.left_out if n not in used)

    def profiles(self) -> tuple[Profile, ...]:
        return tuple(Profile.of(c.name, self.values[c.name]) for c in self.space.columns)

    def sample(self, count: int) -> Ints:
        """Up to this many of the usable rows, by their places in `X`, in a random order."""
        random = np.random.default_rng(self.options.seed)
        return random.choice(len(self.rows), min(count, len(self.rows)), replace=False)

    def row_names(self, rows: Ints) -> list[str]:
        """What to call these rows of `X`: their identifiers, or else their places in the file."""
        rows = self.rows[rows]
        ids = [column.name for column in self.typed.columns if column.kind == "id"][:2]
        if not ids:
            numbers = rows + 1 if self.table.row_numbers is None else self.table.row_numbers[rows]
            return [in_language(t"row {number}", self.lang) for number in numbers.tolist()]
        cells = pl.DataFrame([as_strings(self.table.cells[name].gather(rows)) for name in ids])
        return [" ".join(filter(None, row))[:60] for row in cells.iter_rows()]


def first_two(scores: Floats) -> Floats:
    """The first two scores; one column alone has 0 for its second."""
    return np.column_stack([scores[:, :2], np.zeros(len(scores))])[:, :2]
