"""What the user may say when using a model. Each field is the command-line option of that name."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from mato.core.errors import MatoError, near_match
from mato.table.options import ReadOptions


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    reasons: bool = False
    min_probability: float | None = None
    top_classes: int | None = None
    interval: float | None = None
    lang: str | None = None

    def __post_init__(self) -> None:
        _check_level(self.interval)
        if self.top_classes is not None and not _is_count(self.top_classes):
            raise MatoError(t"--top-classes takes a whole number from 1, not {self.top_classes!r}.")


@dataclass(frozen=True, kw_only=True)
class RankOptions:
    top: int | None = None
    label: Any = None
    where: str | None = None
    exclude: Any = None
    on: str | None = None
    lang: str | None = None

    def __post_init__(self) -> None:
        _check(self.top, self.on, self.exclude, "--exclude")


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    top: int | None = None
    outcomes: Any = None
    on: str | None = None
    against: Any = None
    base_rate: float | None = None
    weight: str | None = None
    interval: float | None = None
    lang: str | None = None

    def __post_init__(self) -> None:
        _check_level(self.interval)
        _check(self.top, self.on, self.outcomes, "--outcomes")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    lang: str | None = None


@dataclass(frozen=True, kw_only=True)
class EffectOptions:
    label: Any = None
    observed: bool = False
    lang: str | None = None


def _check_level(level: Any) -> None:
    if level is not None and not (isinstance(level, Real) and 0 < float(level) < 1):
        raise MatoError(t"--interval takes a share between 0 and 1, such as 0.9, not {level!r}.")


def _is_count(value: Any) -> bool:
    return isinstance(value, Integral) and int(value) >= 1


def _check(top: Any, on: str | None, other_table: Any, option: str) -> None:
    if top is not None and not _is_count(top):
        raise MatoError(t"--top takes 1 or more rows, as a whole number, not {top!r}.")
    if on is not None and other_table is None:
        raise MatoError(t"--on names the identifier for {option}, which is not given.")


def split_options[Options](
    given: Mapping[str, Any], form: type[Options]
) -> tuple[ReadOptions, Options]:
    """Part a call's keywords into those for reading and its own."""
    reading, own = ([field.name for field in fields(each)] for each in (ReadOptions, form))  # type: ignore[arg-type]
    for name in given:
        if name not in reading + own:
            raise TypeError(f"There is no option {name!r}.{near_match(name, reading + own)}")
    stated = {name: value for name, value in given.items() if value is not None}
    return (
        ReadOptions(**{name: stated[name] for name in reading if name in stated}),
        form(**{name: stated[name] for name in own if name in stated}),
    )
