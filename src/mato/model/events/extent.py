"""Where a log begins and ends, and how far it can be trusted to be complete."""

from typing import NamedTuple

import numpy as np
import polars as pl

from mato.core.errors import MatoError
from mato.core.notices import Notice
from mato.features.events.period import Period, as_date, month_start
from mato.table.spelling import counted

_A_MONTH = Period(1, "m")
_FEWEST_MONTHS = 3  # fewer dates may fall on the first of a month by chance
_STRAY_SHARE = 0.002  # of the rows: so few, far from all the others, have mistyped dates
_STRAY_GAP = 3, 45  # times the longest silence among the others, and days
_THIN = {False: 0.5, True: 0.7}  # a last day, or month, under this share of the least before it
_PERIODS_COMPARED = 14
_ROWS_TO_COMPARE = 20
_USUAL_SILENCE = 0.95  # of the time is spent in silences no longer than the usual one
_SLACK = 1.2


class End(NamedTuple):
    as_of: int  # the first day that is not used
    complete: int  # the first day whose events may not all be in the log
    notices: list[Notice]


class Extent:
    def __init__(self, dates: pl.DataFrame, is_monthly: bool | None, name: str) -> None:
        """`dates` has the `rows` and the `size` of each `day`, in order."""
        self.name, rows = name, dates["rows"].to_numpy()
        days, shares = dates["day"].to_numpy(), rows.cumsum() / rows.sum()
        first, last = np.searchsorted(shares, [_STRAY_SHARE, 1 - _STRAY_SHARE])
        gaps = np.diff(days)
        breaks = np.flatnonzero(
            gaps > max(_STRAY_GAP[0] * gaps[first:last].max(initial=1), _STRAY_GAP[1])
        )
        first = breaks[breaks < first].max(initial=-1) + 1
        last = breaks[breaks >= last].min(initial=len(days) - 1)
        self.dates, self.strays = dates[first : last + 1], dates[last + 1 :]
        self.start, self.last = int(days[first]), int(days[last])
        gaps = np.sort(np.append(gaps[first:last], 1))
        usual = gaps[np.searchsorted(gaps.cumsum(), _USUAL_SILENCE * gaps.sum())]
        # For so many days after its last event, the log may simply have had none.
        self.silence = min(_SLACK * gaps[-1], 3 * usual) + 1
        on = self.dates["day"].cast(pl.Date)
        by_month = (on == on.dt.month_start()).all() or (on == on.dt.month_end()).all()
        if is_monthly and not by_month:
            raise MatoError(
                t"The model learned from monthly totals, but {name} has dates within months. "
                t"Give it monthly totals, or train on this log."
            )
        found = by_month and len(on) >= _FEWEST_MONTHS
        self.is_monthly = found if is_monthly is None else is_monthly
        self.start = month_start(self.start) if self.is_monthly else self.start

    def end(self, as_of: int | None) -> End:
        """By default, the day after the last event, or the start of the next month."""
        last = month_start(self.last) if self.is_monthly else self.last
        end = _A_MONTH.after(last) if self.is_monthly else last + 1
        if as_of is None:
            notices = [self._stray_notice()] if len(self.strays) else []
            if not self._ends_thinly():
                return End(end, end, notices)
            return End(last if self.is_monthly else end, last, [*notices, self._thin_notice()])
        notices = []
        if self.is_monthly and as_of != (as_of := month_start(as_of)):
            notices.append(
                Notice(
                    f"A month's total cannot be cut, so --as-of is taken as {as_date(as_of)}.",
                    f"月ごとの集計は途中で区切れないため、--as-of は {as_date(as_of)} とします。",
                    "as_of_moved",
                )
            )
        if as_of <= (end if self.is_monthly else last + self.silence):
            return End(as_of, as_of, notices)
        notice = Notice(
            f"{self.name} has nothing from {as_date(end)} until {as_date(as_of)}, so everyone "
            "looks quieter than they may be. Give a log that reaches --as-of, or leave that out.",
            f"{self.name} には {as_date(end)} から {as_date(as_of)} までの記録がなく、"
            "全員が実際より不活発に見えます。"
            "--as-of までのログを渡すか、--as-of を外してください。",
            "stale_log",
        )
        return End(as_of, end, [*notices, notice])

    def _ends_thinly(self) -> bool:
        recent = self.dates.tail(_PERIODS_COMPARED + 1)
        if len(recent) < _FEWEST_MONTHS + 1 or recent["rows"][-2] < _ROWS_TO_COMPARE:
            return False
        sizes = recent.select("rows", "size" if self.is_monthly else "events").to_numpy()
        return bool((sizes[-1] < _THIN[self.is_monthly] * sizes[:-1].min(axis=0)).any())

    def _thin_notice(self) -> Notice:
        last = as_date(self.last)
        if self.is_monthly:
            en = f"The last month, {last:%Y-%m}, looks incomplete, so it is left out."
            ja = f"最後の月（{last:%Y-%m}）は集計の途中と見られるため、使いません。"
        else:
            en = f"The last day, {last}, looks incomplete, so no outcome is taken from it."
            ja = f"最後の日（{last}）は記録の途中と見られるため、結果の判定には使いません。"
        en += " If it is whole, give a later --as-of."
        return Notice(
            en, ja + "完全であれば、その後の日を --as-of に指定してください。", "incomplete_period"
        )

    def _stray_notice(self) -> Notice:
        rows, first = int(self.strays["rows"].sum()), as_date(self.strays["day"][0])
        return Notice(
            f"Left out: {counted(rows, 'row')} dated {first} or later, long after the rest of the "
            f"log ends on {as_date(self.last)}. If those dates are right, give --as-of.",
            f"ほかの記録が終わる {as_date(self.last)} よりずっと後（{first} 以降）の {rows:,} 行を"
            "除きました。日付が正しければ --as-of を指定してください。",
            "stray_dates",
        )
