"""Split a --where condition into tokens, whatever width or shape its signs were typed in."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from string.templatelib import Template
from typing import NamedTuple

from mato.core.errors import MatoError
from mato.core.messages import message

_QUOTED = re.compile(
    r"""'((?:[^']|'')*)'|[‘’＇]([^’＇]*)[’＇]|「([^」]*)」"""  # texts
    r"""|"((?:[^"]|"")*)"|[“”＂]([^”＂]*)[”＂]|`([^`]*)`"""  # names
)
_SYNONYMS = {"==": "=", "!=": "<>", "≠": "<>", "=>": ">=", "=<": "<=", "−": "-", "、": ","}
_SYNONYMS |= {"≥": ">=", "≧": ">=", "≤": "<=", "≦": "<=", "&": "AND", "&&": "AND", "|": "OR"}
_TOKEN = re.compile(
    r"(?P<space>\s*)(?:"
    r"(?P<value>[0-9]{1,4}[-/][0-9]{1,2}[-/][0-9]{1,4}(?![-\w])"  # a bare date is no subtraction
    r"|[0-9.]+[eE][-+][0-9]+"
    r"|[$¥€£\\▲△]?\.?[0-9](?:[\w.]|:(?!:))*(?:%(?![0-9(]))?)"  # a number with all that clings to it
    r"|(?P<word>\w+)"
    r"|(?P<sign><=>|[<>=!]=|<>|=>|=<|&&|\|\||::|!?~~?\*?|\S))"
)
_SQL_SIGNS = re.compile(r"[-+*/%(),.<>=\[\]]|<=>|[<>]=|<>|\|\||::|!?~~?\*?|AND|OR")
_CLOSERS = {"(": ")", "[": "]", "CASE": "END"}


class Token(NamedTuple):
    kind: str  # text (in single quotes), name (in double quotes), value, word or sign
    text: str
    spaced: bool = True  # whether a space came before it

    @property
    def key(self) -> str:
        """What the grammar sees: nothing in quotes is a keyword."""
        return self.text.upper() if self.kind in ("word", "sign") else ""

    @property
    def sql(self) -> str:
        mark = {"text": "'", "name": '"'}.get(self.kind)
        return mark + self.text.replace(mark, mark * 2) + mark if mark else self.text


def tokenize(condition: str) -> list[Token]:
    """
    >>> [token.text for token in tokenize("年齢 ≧ ３０ and fee>1.5万")]
    ['年齢', '>=', '30', 'and', 'fee', '>', '1.5万']
    """
    tokens, start = list[Token](), 0
    for quoted in _QUOTED.finditer(condition):
        tokens += _unquoted(condition[start : quoted.start()])
        group, start = quoted.lastindex or 0, quoted.end()
        text = quoted[group].replace(quoted[0][0] * 2, quoted[0][0])
        tokens.append(Token("text" if group <= 3 else "name", text))
    return tokens + list(_unquoted(condition[start:]))


def _unquoted(text: str) -> Iterator[Token]:
    for found in _TOKEN.finditer(unicodedata.normalize("NFKC", text)):
        kind = str(found.lastgroup)
        spelling = _SYNONYMS.get(found[kind], found[kind])
        if kind == "sign" and not _SQL_SIGNS.fullmatch(spelling):
            raise malformed(t"{spelling!r} cannot stand there")
        yield Token(kind, spelling, bool(found["space"]))


def outermost(tokens: Sequence[Token]) -> Iterator[tuple[int, str]]:
    """The position and key of each token that no brackets and no CASE enclose."""
    closers = list[str]()
    for position, token in enumerate(tokens):
        if closers[-1:] == [token.key]:
            closers.pop()
        elif token.key in (")", "]"):
            raise malformed("its brackets do not pair up")
        if not closers:
            yield position, token.key
        if token.key in _CLOSERS:
            closers.append(_CLOSERS[token.key])
    if closers:
        raise malformed("its brackets do not pair up")


def split(tokens: Sequence[Token], positions: Sequence[int]) -> list[Sequence[Token]]:
    """The stretches between the tokens at these positions."""
    starts, ends = [0, *(at + 1 for at in positions)], [*positions, len(tokens)]
    return [tokens[start:end] for start, end in zip(starts, ends, strict=True)]


def is_bracketed(tokens: Sequence[Token]) -> bool:
    return [key for _, key in outermost(tokens)] == ["(", ")"]


def spelt(tokens: Sequence[Token]) -> str:
    return "".join(" " * token.spaced + token.sql for token in tokens).strip()


def malformed(why: Template | str) -> MatoError:
    return MatoError(
        t"{message(why)}. Write SQL, with text in single quotes and odd column names in double "
        t"ones: age >= 30 AND \"home town\" = 'Nara'."
    )
