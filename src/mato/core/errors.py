"""What mato raises and warns."""

from collections.abc import Iterable
from difflib import get_close_matches
from string.templatelib import Template

from mato.core.messages import Message, message


class MatoError(ValueError):
    """Bad usage or input. The message gives the cause, the place and the remedy.

    `str(error)` is in English, and `error.message.ja` is the same in Japanese.
    """

    def __init__(self, text: Template | str = "") -> None:
        self.message = message(text)
        super().__init__(str(self.message))


def nearest(name: str, known: Iterable[str]) -> str | None:
    spelling = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), spelling, n=1, cutoff=0.6)
    return spelling[close[0]] if close else None


def near_match(name: str, known: Iterable[str]) -> Message:
    """A sentence that suggests the known name nearest to `name`, or "" if none is near.

    >>> near_match("chrun", ["age", "Churn"])
    " Did you mean 'Churn'?"
    """
    near = nearest(name, known)
    return Message("") if near is None else message(t" Did you mean {near!r}?")
