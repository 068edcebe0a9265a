"""What mato raises and warns."""

from collections.abc import Iterable
from difflib import get_close_matches


class MatoError(ValueError):
    """Bad usage or input. The message gives the cause, the place and the remedy."""


def near_match(name: str, known: Iterable[str]) -> str:
    """A sentence that suggests the known name nearest to `name`, or "" if none is near.

    >>> near_match("chrun", ["age", "Churn"])
    " Did you mean 'Churn'?"
    """
    spelling = {candidate.casefold(): candidate for candidate in known}
    nearest = get_close_matches(name.casefold(), spelling, n=1, cutoff=0.6)
    return f" Did you mean {spelling[nearest[0]]!r}?" if nearest else ""
