"""Errors, progress and the terminal's words, translated through a catalogue.

A message is written once, in English, as a template string. Its Japanese is in `japanese/*.toml`,
under the English with `{}` for each value. There, `{0}` is the first value and `{1}` the second.
"""

import tomllib
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from string.templatelib import Interpolation, Template, convert
from typing import Literal, Self, SupportsIndex

type Language = Literal["en", "ja"]


class Message(str):
    """An English string that knows its Japanese. `+`, `*` and `join` keep both languages."""

    ja: str

    def __new__(cls, en: str, ja: str | None = None) -> Self:
        made = super().__new__(cls, en)
        made.ja = en if ja is None else ja
        return made

    def __add__(self, other: str) -> Message:
        return Message(str(self) + str(other), self.ja + japanese(other))

    def __radd__(self, other: str) -> Message:
        return Message(other) + self

    def __mul__(self, times: SupportsIndex) -> Message:
        return Message(str(self) * times, self.ja * times)

    def join(self, parts: Iterable[str]) -> Message:
        each = list(parts)
        return Message(str(self).join(each), self.ja.join(map(japanese, each)))


STOP = Message(".", "。")
COMMA, OR = Message(", ", "、"), Message(" or ", " または ")


def message(english: Template | str) -> Message:
    """A template, or a fixed text, in both languages. What the catalogue lacks stays in English.

    >>> name = "age"
    >>> said = message(t" Did you mean {name!r}?")
    >>> said, said.ja
    (" Did you mean 'age'?", '「age」のことですか？')
    """
    if isinstance(english, Message):
        return english
    if isinstance(english, str):
        return Message(english, catalogue().get(english))
    en = "".join(part if isinstance(part, str) else _value(part, "en") for part in english)
    pattern = catalogue().get("{}".join(english.strings))
    values = (_value(part, "ja") for part in english.interpolations)
    return Message(en, None if pattern is None else pattern.format(*values))


def japanese(text: str) -> str:
    """A message's Japanese. Any other string, such as the user's own text, stays as it is."""
    return text.ja if isinstance(text, Message) else text


def in_language(text: Template | str, lang: Language) -> str:
    said = message(text) if isinstance(text, Template) else text
    return japanese(said) if lang == "ja" else str(said)


def cause(error: BaseException) -> Message:
    """What an exception says. Mato's own errors and the system's usual ones are translated."""
    given = getattr(error, "strerror", None) or getattr(error, "message", None)
    return message(given if isinstance(given, str) else str(error))


def _value(part: Interpolation[object], lang: Language) -> str:
    value = cause(part.value) if isinstance(part.value, BaseException) else part.value
    if lang == "ja" and isinstance(value, str):
        value = japanese(value)
        if part.conversion == "r":
            return f"「{repr(value)[1:-1]}」"
    return format(convert(value, part.conversion), part.format_spec)


@cache
def catalogue() -> dict[str, str]:
    return {
        english: translated
        for file in files("mato.core").joinpath("japanese").iterdir()
        if file.name.endswith(".toml")
        for english, translated in tomllib.loads(file.read_text("utf-8")).items()
    }
