"""Which language a command speaks, which has to be known before there is a result to ask."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import pairwise

from mato.core.messages import Language
from mato.core.notices import language_of


@dataclass
class _Choice:
    lang: Language
    is_settled: bool


_choice: ContextVar[_Choice | None] = ContextVar("choice", default=None)


@contextmanager
def speaking(arguments: Sequence[str]) -> Iterator[None]:
    """Within this block, `--lang` decides, or else the first table or model that is read.
    Until then, any Japanese among the arguments is taken as a sign."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    chosen = [
        value for flag, value in pairwise(words) if flag == "--lang" and value in ("en", "ja")
    ]
    lang = language_of(["".join(arguments)], chosen[-1] if chosen else None)
    token = _choice.set(_Choice(lang, is_settled=bool(chosen)))
    try:
        yield
    finally:
        _choice.reset(token)


def spoken() -> Language:
    return choice.lang if (choice := _choice.get()) else "en"


def settle(lang: Language) -> None:
    if (choice := _choice.get()) and not choice.is_settled:
        choice.lang, choice.is_settled = lang, True


def overhear(names: Iterable[str]) -> None:
    """Take note of a table's column names."""
    if (choice := _choice.get()) and not choice.is_settled:
        settle(language_of(names))
