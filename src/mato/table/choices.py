"""Answers to a multiple-choice question, several to a cell: "books;garden", "3,5"."""

import re
from collections import Counter

from mato.table.spelling import level_key, tidy

_SEPARATORS = "\n;|,、/・+"
_ENOUGH_TO_JUDGE = 400
_MOST_WORDS = 8  # in an average choice: longer parts are clauses of a sentence
_LARGEST_NUMBER = 50  # of a numbered choice


def split(cell: str, separator: str) -> list[str]:
    """A cell's choices as typed. Brackets and quotes, as a program writes a list, are dropped.

    >>> split("books; garden;", ";"), split('["a", "b"]', ",")
    (['books', 'garden'], ['a', 'b'])
    """
    lines = cell.splitlines() if separator == "\n" else [cell]
    text, padding = "\n".join(map(tidy, lines)), " "
    if text[:1] + text[-1:] in ("[]", "{}"):
        text, padding = text[1:-1], " '\""
    return [choice for part in text.split(separator) if (choice := part.strip(padding))]


def set_key(cell: str, separator: str) -> str:
    """The normal form of a set, which does not depend on the order of its choices."""
    return separator.join(sorted(set(map(level_key, split(cell, separator)))))


def find_separator(sample: Counter[str], given: bool = False) -> str:
    """The mark between choices, or "" if these cells are no sets and the user has not said so."""
    sample = Counter(dict(list(sample.items())[:: len(sample) // _ENOUGH_TO_JUDGE + 1]))
    every = "".join(sample)
    marks = [mark for mark in _SEPARATORS if every.count(mark) >= 2]
    found = next((mark for mark in marks if _are_sets(sample, mark)), "")
    return found or max(_SEPARATORS, key=every.count) * given


def _are_sets(sample: Counter[str], separator: str) -> bool:
    if sum(n for text, n in sample.items() if separator in text) < 0.03 * sample.total():
        return False
    if sum(text.endswith(tuple(".。!?")) for text in sample) > len(sample) / 4:
        return False
    sets = [(split(text.lower(), separator), n) for text, n in sample.items()]
    first, later = Counter[str](), Counter[str]()
    for choices, count in sets:
        for place, choice in enumerate(choices):
            (later if place else first)[choice] += count
    mentions = first + later
    if not later or len(mentions) > mentions.total() / 3:
        return False
    if all(re.fullmatch(r"[-+0-9.,% ]+", choice) for choice in mentions):
        return separator not in "/+" and _are_numbered([choices for choices, _ in sets], separator)
    words = sum(n * (choice.count(" ") + 1) for choice, n in mentions.items()) / mentions.total()
    # A choice may stand anywhere in its list, whereas the "OR" of "Portland, OR" is never first.
    anywhere = [n for choice, n in later.items() if choice in first]
    return words <= _MOST_WORDS and len(anywhere) >= 2 and sum(anywhere) >= later.total() / 2


def _are_numbered(sets: list[list[str]], separator: str) -> bool:
    """Whether 3,5 is two choices rather than three and a half."""
    if not all(re.fullmatch("0|[1-9][0-9]?", choice) for choices in sets for choice in choices):
        return False
    numbers = [list(map(int, choices)) for choices in sets if choices]
    if separator != "," or sum(len(each) > 2 for each in numbers) >= 2:
        return True
    pairs = [each for each in numbers if len(each) == 2]
    if len({second for _, second in pairs}) < 2:
        return False
    # Decimals would soon show a 0,5, a 2,2 or a 1,75, and as many falling pairs as rising ones.
    largest = min(max(each[0] for each in numbers) + 1, _LARGEST_NUMBER)
    possible = all(a != b and 0 < a <= largest and 0 < b <= largest for a, b in pairs)
    rising, singles = all(a < b for a, b in pairs), len(numbers) - len(pairs)
    return possible and len(pairs) >= (3 if rising else 10) * (1 if singles >= 2 else 2)
