"""What a user can say about a file when its contents leave room for doubt."""

import codecs
from dataclasses import dataclass
from typing import Literal

from mato.core.errors import MatoError

type DateOrder = Literal["dmy", "mdy", "ymd"]
type DecimalMark = Literal[".", ","]

WHITESPACE = " "  # as a separator: any run of spaces and tabs
_MARKS = {
    "comma": ",",
    "point": ".",
    "dot": ".",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "bar": "|",
    "pipe": "|",
    "space": WHITESPACE,
    "whitespace": WHITESPACE,
}


@dataclass(frozen=True)
class ReadOptions:
    """Each field is the command-line option of the same name. None means "work it out"."""

    encoding: str | None = None
    separator: str | None = None  # a character, or its name: tab, comma, semicolon, bar, space
    header_row: int | None = None  # counted from 1; with `no_header`, the first row of data
    no_header: bool = False
    keep_rows: bool = False  # take what look like totals, units and notes as data
    sheet: str | int | None = None  # a name, or a position counted from 1
    date_order: str | None = None  # dmy, mdy or ymd
    decimal: str | None = None  # "." or ","

    def __post_init__(self) -> None:
        for field in ("separator", "decimal", "date_order"):
            if (given := getattr(self, field)) and len(given) > 1:
                object.__setattr__(self, field, _MARKS.get(given.lower(), given.lower()))
        if self.separator is not None and (len(self.separator) != 1 or self.separator in '"\r\n'):
            raise MatoError(
                t"--separator takes one character, or tab, comma, semicolon, bar or space; "
                t"not {self.separator!r}."
            )
        if self.header_row is not None and self.header_row < 1:
            raise MatoError("--header-row counts from 1. For a file with none, give --no-header.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise MatoError(t"--date-order takes dmy, mdy or ymd, not {self.date_order!r}.")
        if self.decimal not in (None, ".", ","):
            raise MatoError(t"--decimal takes point or comma, not {self.decimal!r}.")
        if self.encoding is not None:
            try:
                "a".encode(codecs.lookup(self.encoding).name)
            except LookupError, ValueError:
                raise MatoError(
                    t"--encoding {self.encoding} is unknown. "
                    t"Usual ones are utf-8, cp932, euc-jp, utf-16 and cp1252."
                ) from None


DEFAULTS = ReadOptions()
