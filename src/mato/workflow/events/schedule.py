"""Choose the cut-offs to learn from, the windows to score, and how far back features look."""

import math
from typing import NamedTuple

from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice
from mato.features.events.definitions import YEAR
from mato.features.events.period import MONTH, Period, as_date

MOST_WINDOWS = 4  # the first only calibrates the others
_MOST_HORIZONS = 12  # back from the end: older cut-offs tell of other times
_CUTOFFS_A_HORIZON = 3
_LEAST_HISTORY = 0.25  # horizons, before the first cut-off
_USUAL_DAYS = (7, 30, 90, 365)
_USUAL_MONTHS = (1, 3, 6, 12)


class Schedule(NamedTuple):
    cutoffs: list[int]  # in order. The last one's horizon ends where the log is complete.
    windows: list[int]  # the cut-offs whose horizons are validated on; they never overlap


def in_whole_months(horizon: Period) -> tuple[Period, list[Notice]]:
    """For a log of monthly totals."""
    if horizon.unit == "m":
        return horizon, []
    months = Period(max(1, round(horizon.days / MONTH)), "m")
    if abs(months.days - horizon.days) > 0.1 * months.days:
        raise MatoError(
            t"The log holds monthly totals, so --horizon must be whole months, such as {months}."
        )
    en = f"The log holds monthly totals, so --horizon {horizon} is taken as {months}."
    ja = f"ログは月ごとの集計なので、--horizon {horizon} は {months} として扱います。"
    return months, [Notice(en, ja, "horizon_in_months")]


def schedule(start: int, end: int, horizon: Period, is_monthly: bool) -> Schedule:
    """The log is complete from the day `start` until just before `end`."""
    earliest = start + max(1, math.ceil(_LEAST_HISTORY * horizon.days))
    whole = [horizon.before(end, k) for k in range(_MOST_HORIZONS, 0, -1)]
    whole = [cutoff for cutoff in whole if cutoff >= earliest]
    if len(whole) < 2:
        raise _too_short(start, end, horizon, is_monthly)
    # The first third is only ever learned from: a model of less would mislead.
    windows = whole[max(1, len(whole) // 3) :][-MOST_WINDOWS:]
    between = [step.before(cutoff) for cutoff in whole for step in _steps(horizon, is_monthly)]
    return Schedule(sorted({*whole, *(day for day in between if day >= earliest)}), windows)


def _steps(horizon: Period, is_monthly: bool) -> list[Period]:
    """Back from one whole horizon's cut-off to those between it and the one before."""
    if horizon.days > YEAR.days - 7:  # then every cut-off can be in the same season
        return []
    if is_monthly:
        count, unit = horizon.count, horizon.unit
    else:
        count, unit = (int(horizon.days // 7), "w") if horizon.days >= 14 else (0, "d")
    counts = {round(count * k / _CUTOFFS_A_HORIZON) for k in range(_CUTOFFS_A_HORIZON)}
    return [Period(each, unit) for each in counts - {0, count}]


def _too_short(start: int, end: int, horizon: Period, is_monthly: bool) -> MatoError:
    days = max(0, end - start)
    longest = Period(int((days - 2) / (2 + _LEAST_HISTORY)), "d")
    if is_monthly:
        longest = Period(int(round(days / MONTH) / (2 + _LEAST_HISTORY)), "m")
    advice = message(t"Give a longer log, or a --horizon of {longest} at most.")
    return MatoError(
        t"The log covers {days:,} days from {as_date(start)}, which is too short for --horizon "
        t"{horizon}. It needs some history, one horizon to learn from and a later one to score on. "
        t"{advice if longest.count > 0 else message('Give a longer log.')}"
    )


def look_back(horizon: Period, history: int, is_monthly: bool) -> tuple[Period, ...]:
    """The horizon, and the usual lengths near it that `history` days can fill."""
    if is_monthly:
        usual = [Period(count, "m") for count in _USUAL_MONTHS]
    else:
        usual = [Period(count, "d") for count in _USUAL_DAYS]
    shorter = [each for each in usual if 1.5 * each.days < horizon.days][-1:]
    longer = [each for each in usual if 1.5 * horizon.days < each.days <= history][:2]
    if not longer and 3 * horizon.days <= history:
        longer = [Period(3 * horizon.count, horizon.unit)]
    return *shorter, horizon, *longer
