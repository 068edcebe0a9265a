"""Rewrite the relatives of CSV that Polars cannot read, ARFF and single quotes, as plain CSV."""

import re

from mato.core.errors import MatoError

_ARFF = re.compile(rb"(?i)(\xef\xbb\xbf)?(\s*+%[^\n]*+)*+\s*+@relation\s")
_QUOTED = r"'(?:[^'\\\r\n]|\\.|'')*+'"
_ATTRIBUTE = re.compile(rf"""(?i)\s*@attribute\s+({_QUOTED}|"[^"]*"|[^\s{{]+)""")
_QUOTED_NAMES = re.compile(rf"\ufeff?({_QUOTED})(?:([,;\t|]) *{_QUOTED})+\s*")


def is_arff(start: bytes) -> bool:
    return bool(_ARFF.match(start))


def from_arff(text: str, name: str) -> tuple[str, int]:
    """The CSV, and its header's row. Every row keeps its number, for messages to name."""
    parts = re.split(r"(?im)^[ \t]*@data[ \t]*(?=\r?$)", text, maxsplit=1)
    if len(parts) < 2:
        raise MatoError(t"{name} is an ARFF file with no @data line.")
    lines = parts[0].split("\n")
    if re.search(r"(?m)^[ \t]*\{", parts[1]):
        raise MatoError(t"{name} is a sparse ARFF file, which mato cannot read. Save it as CSV.")
    names = [found[1] for found in map(_ATTRIBUTE.match, lines) if found]
    rows = re.sub(r"(?m)^%.*", "", parts[1])
    return "\n" * (len(lines) - 1) + with_double_quotes(",".join(names) + rows, ","), len(lines)


def single_quoted_separator(line: bytes) -> str | None:
    """The separator, if every name on this line is in single quotes."""
    found = _QUOTED_NAMES.fullmatch(line.decode(errors="ignore"))
    return found[2] if found else None


def with_double_quotes(text: str, separator: str) -> str:
    r"""
    >>> with_double_quotes("'a, b',it's,'O''Neil'", ",")
    '"a, b",it\'s,"O\'Neil"'
    """

    def requoted(cell: re.Match[str]) -> str:
        plain = re.sub(r"""[\\'](')|\\(["\\%])""", r"\1\2", cell[1][1:-1])
        return '"' + plain.replace('"', '""') + '"'

    edge = rf"{re.escape(separator)}\r\n"
    return re.sub(rf"(?<![^{edge}]) *({_QUOTED}) *(?![^{edge}])", requoted, text)
