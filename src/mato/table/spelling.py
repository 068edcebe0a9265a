"""The normal forms of names and cells, and the ways in which people write "nothing here"."""

import re
import unicodedata
from collections.abc import Iterable
from decimal import Decimal

from mato.core.messages import Message, message

# Blank in any column. "None", "-" and "unknown" are not here: among words they are answers.
BLANKS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "n.a", "nan", "nat", "null", "<na>", "(null)", "\\n", "(blank)"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "(空白)"}
)
# Blank among measurements, but labels where they are frequent beside a few numbers: 1, X, 2.
LABELS_OR_BLANKS = frozenset({"none", "nil", "x", "×", "*", "なし", "無し", "該当なし"})
# Blank among numbers or dates.
NO_VALUE = (
    BLANKS
    | LABELS_OR_BLANKS
    | {"missing", "unknown", "undefined", "n.d.", "n.d", "nd", "***", "///"}
    | {"-", "--", "---", "‐", "–", "—", "―", "−", "ー", ".", "..", "...", "0000-00-00"}
    | {"不明", "不詳", "欠損", "欠測", "未回答", "無回答", "未入力"}
)

_INVISIBLE = dict.fromkeys(map(ord, "\0\u200b\u200e\u200f\u2060\ufeff"))
_SPREADSHEET_GUARD = re.compile(r"""="(.*)"|' ?([-=+@].*|[0-9]+)""")
_DECIMAL = re.compile(r"([-+]?)0*([0-9]+?)(?:\.([0-9]*?)0*)?")
_EXPONENT = re.compile(r"[-+]?[0-9](\.[0-9]+)?e[-+][0-9]{1,2}")
_WHOLE = re.compile(r"(-?[0-9]+)\.0+")
_MIDNIGHT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[ tT]00:00:00(?:\.0+)?")


def tidy(text: str) -> str:
    """Ordinary widths, single spaces, and none of the marks that guard text in a spreadsheet.

    >>> tidy(' ＡＢ　 c '), tidy('="0012"')
    ('AB c', '0012')
    """
    if not text.isascii() or "\0" in text:
        text = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    text = " ".join(text.split())
    if text.startswith(("=", "'")) and (guarded := _SPREADSHEET_GUARD.fullmatch(text)):
        return guarded[1] or guarded[2] or ""
    return text


def fold(text: str) -> str:
    """`tidy`, and without letter case: the form in which names are compared."""
    return tidy(text).casefold()


def name_words(name: str) -> str:
    """A column's name as small letters with spaces between its words.

    >>> name_words("EmployeeNumber"), name_words("signed_up")
    ('employee number', 'signed up')
    """
    return re.sub("(?<=[a-z])(?=[A-Z])|_", " ", tidy(name)).lower().strip()


def level_key(text: str, exact: bool = False) -> str:
    """The normal form of one spelling. An exact key keeps leading zeros and letter case.

    >>> [level_key(text) for text in ("ＹＥＳ ", "1.0", "0012", "2.50", ">50K.")]
    ['yes', '1', '12', '2.5', '>50k']
    >>> level_key("0012", exact=True), level_key("12.0", exact=True)
    ('0012', '12')
    """
    key = tidy(text) if exact else fold(text)
    if not exact and key.endswith((".", "。")) and key[-2:-1].isalnum():
        key = key[:-1]
    if not key[-1:].isdigit() or len(key) > 100:
        return key
    if exact:
        same = _WHOLE.fullmatch(key) or _MIDNIGHT.fullmatch(key)
        return same[1] if same else key
    if _EXPONENT.fullmatch(key):
        key = format(Decimal(key), "f")
    if number := _DECIMAL.fullmatch(key):
        # On the digits themselves, since a float would round a long code.
        digits = f"{number[2]}.{number[3]}" if number[3] else number[2]
        return f"-{digits}" if number[1] == "-" and digits != "0" else digits
    day = _MIDNIGHT.fullmatch(key)
    return day[1] if day else key


def quote(cells: Iterable[str], most: int = 3) -> str:
    """A few cells for a message, cut short, with control characters escaped.

    >>> quote(["a", "b", "c", "d"])
    "'a', 'b', 'c', …"
    """
    shown: list[str] = []
    for cell in cells:
        if len(shown) == most:
            return ", ".join([*shown, "…"])
        cell = cell.replace("\u3000", " ")
        shown.append(repr(cell if len(cell) <= 40 else cell[:39] + "…"))
    return ", ".join(shown)


def option_text(option: str, setting: str) -> str:
    """An option as it would be typed, in quotes if a shell needs them."""
    return f"{option} {setting}" if re.fullmatch(r"[-\w.=]+", setting) else f'{option} "{setting}"'


def counted(count: int, noun: str) -> Message:
    """
    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return Message(f"{count:,} {noun}" + "s" * (count != 1), f"{count:,} {message(noun).ja}")
