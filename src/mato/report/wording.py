"""Numbers and names as people read them."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import accumulate
from unicodedata import east_asian_width

from mato.core.digits import comma
from mato.core.notices import Phrase
from mato.report.blocks import Words, say


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits, and no exponent at everyday sizes.

    >>> number(0.041234), number(12345.6), number(-2.5), number(3e-9), number(2008.2)
    ('0.0412', '12,346', '-2.50', '3.00e-09', '2008')
    """
    if value == 0 or not math.isfinite(value):
        return "0" if value == 0 else "–"
    if not 1e-5 <= abs(value) < 1e15:
        return f"{value:.{digits - 1}e}"
    return f"{value:{comma(value)}.{max(0, digits - 1 - math.floor(math.log10(abs(value))))}f}"


def percent(share: float, decimals: int = 1) -> str:
    """With more decimals where rounding would turn some into none, or most into all.

    >>> percent(0.265), percent(0.0002), percent(0.9996, 0), percent(1)
    ('26.5%', '0.02%', '99.96%', '100.0%')
    """
    while decimals < 4 and 0 < min(share, 1 - share) * 100 <= 0.5 * 10**-decimals:
        decimals += 1
    return f"{share:z.{decimals}%}"


def interval(low: str, high: str) -> Phrase:
    return Phrase(f"{low} to {high}", f"{low}〜{high}")


def shorten(text: str, width: int = 26) -> str:
    """Cut from the middle, since long names tend to differ at an end. A wide letter counts two.

    >>> shorten("balance_not_updated_after_transfer", 20)
    'balance_not_…ransfer'
    """
    text = " ".join(text.split())
    widths = [1 + (east_asian_width(letter) in "WF") for letter in text]
    if sum(widths) <= width:
        return text
    start = sum(used <= width * 0.6 for used in accumulate(widths))
    end = sum(used < width * 0.4 for used in accumulate(reversed(widths)))
    return f"{text[:start]}…{text[len(text) - end :]}"


def shorten_apart(texts: Sequence[str], width: int = 26) -> list[str]:
    """Shorten each. Those that would then look alike show where they begin to differ instead.

    >>> shorten_apart(["temperature_north_mean", "temperature_south_mean", "wind"], 12)
    ['…_north_mean', '…_south_mean', 'wind']
    """
    alike = defaultdict(list)
    for text in texts:
        alike[shorten(text, width)].append(text)
    apart = {}
    for short, group in alike.items():
        pairs = enumerate(zip(min(group), max(group), strict=False))
        shared = next((i for i, (first, last) in pairs if first != last), 0) - 1
        for text in group:
            apart[text] = shorten(f"…{text[shared:]}", width) if shared > 0 else short
    return [apart[text] for text in texts]


def quoted(*names: str) -> Phrase:
    """The user's names, for use within a sentence."""
    short = [shorten(name, 60) for name in names]
    marked = [f"“{name}”" for name in short]
    en = " and ".join(filter(None, [", ".join(marked[:-1]), *marked[-1:]]))
    return Phrase(en, "".join(f"「{name}」" for name in short))


def joined(parts: Sequence[Words], en: str = " ", ja: str = "") -> Phrase:
    """One phrase from several, with these separators: by default, sentences into a paragraph."""
    return Phrase(
        en.join(filter(None, (say(part, "en") for part in parts))),
        ja.join(filter(None, (say(part, "ja") for part in parts))),
    )


def fill(en: str, ja: str, **parts: Words) -> Phrase:
    """A phrase with other words set in it, each in the language of its sentence.

    >>> fill("It is {x}.", "{x}です。", x=quoted("a")).ja
    '「a」です。'
    """
    return Phrase(
        en.format_map({name: say(part, "en") for name, part in parts.items()}),
        ja.format_map({name: say(part, "ja") for name, part in parts.items()}),
    )
