"""Pick rows by a SQL condition: the rows that its writer means, or a refusal.

SQL engines accept much that people do not mean: `1万` is 1 with an alias, `2024-04-01` is 2019,
and `30 <= age <= 40` compares true with 40. So the logic and the comparisons are taken apart here,
and Polars works out only the arithmetic and the functions between them.
"""

import operator
import re
from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import polars as pl

from mato.core.arrays import Flags
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.core.notices import Notice
from mato.table.comparing import OPERATORS, Comparisons
from mato.table.condition_tokens import (
    Token,
    is_bracketed,
    malformed,
    outermost,
    spelt,
    split,
    tokenize,
)
from mato.table.dates import read_date
from mato.table.kinds import infer
from mato.table.operands import Literal, Operand
from mato.table.schema import Column
from mato.table.table import Table

Tokens = Sequence[Token]
_PREDICATES = ("IS", "BETWEEN", "IN", "LIKE", "ILIKE")
_PLAIN_NUMBER = re.compile(r"[0-9]*\.?[0-9]*(e[-+]?[0-9]+)?", re.IGNORECASE)


class RowFilter:
    """One condition, applied to one batch of rows after another."""

    def __init__(self, condition: str, known: Sequence[Column]) -> None:
        self.condition, self.known = condition, known
        self.inferred: dict[str, Column] = {}  # kept, so that all batches read a column alike
        self.comparisons = Comparisons()
        self.batches = self.rows = self.left_out = self.undecided = 0

    def __call__(self, table: Table) -> Flags:
        self.table, self.operands = table, dict[str, Operand]()
        self.batches += 1
        try:
            answer = self._logic(tokenize(self.condition))
        except pl.exceptions.PolarsError as error:
            raise self._refusal(malformed(str(error).splitlines()[0])) from None
        except MatoError as error:
            raise self._refusal(error) from None
        kept = answer.fill_null(False).to_numpy()
        self.rows += len(table)
        self.left_out += len(table) - int(kept.sum())
        self.undecided += answer.null_count()
        return kept

    def finish(self) -> list[Notice]:
        """Only when every row has been seen is it known that a text is in none of them."""
        try:
            absent = self.comparisons.absent_levels()
        except MatoError as error:
            raise self._refusal(error) from None
        en = f" ({self.undecided:,} for a blank)" * bool(self.undecided)
        ja = f"（うち {self.undecided:,} 行は空欄のため）" * bool(self.undecided)
        en = f"--where leaves out {self.left_out:,} of {self.rows:,} rows{en}."
        ja = f"--where により {self.rows:,} 行中 {self.left_out:,} 行を除きました{ja}。"
        return [*absent, Notice(en, ja, "filtered")]

    def _refusal(self, error: MatoError) -> MatoError:
        return MatoError(t"--where {self.condition}: {error}")

    def _logic(self, tokens: Tokens) -> pl.Series:
        """True, false or, where a blank leaves it undecided, null."""
        joints: dict[str, list[int]] = {"OR": [], "AND": []}
        in_between = False
        for position, key in outermost(tokens):
            if key in joints and not (in_between and key == "AND"):
                joints[key].append(position)
            in_between = key == "BETWEEN" or (in_between and key != "AND")
        for positions, join in zip(joints.values(), (operator.or_, operator.and_), strict=True):
            if positions:
                return reduce(join, map(self._logic, split(tokens, positions)))
        if tokens and tokens[0].key == "NOT":
            return ~self._logic(tokens[1:])
        return self._logic(tokens[1:-1]) if is_bracketed(tokens) else self._predicate(tokens)

    def _predicate(self, tokens: Tokens) -> pl.Series:
        keys = list(outermost(tokens))
        if signs := [position for position, key in keys if key in OPERATORS]:
            return self._chain(split(tokens, signs), [tokens[at].key for at in signs])
        at, word = next(((at, key) for at, key in keys if key in _PREDICATES), (0, ""))
        if not at:
            return self.comparisons.truth(self._operand(tokens))
        negated, rest = tokens[at - 1].key == "NOT", tokens[at + 1 :]
        subject = self._operand(tokens[: at - negated])
        if word == "IS" and rest and rest[0].key == "NOT":
            negated, rest = True, rest[1:]
        answer = self._test(subject, word, rest)
        return ~answer if negated else answer

    def _chain(self, sides: Sequence[Tokens], signs: Sequence[str]) -> pl.Series:
        """One comparison, or a range such as 30 <= age <= 40."""
        is_range = re.fullmatch("<=? <=?|>=? >=?", " ".join(signs)) and len(sides[1]) == 1
        if len(signs) > 1 and not is_range:
            raise malformed("comparisons need AND or OR between them")
        pairs = zip(signs, pairwise(map(self._operand, sides)), strict=True)
        compare = self.comparisons.compare
        return reduce(operator.and_, (compare(left, sign, right) for sign, (left, right) in pairs))

    def _test(self, subject: Operand | Literal, word: str, rest: Tokens) -> pl.Series:
        compare, keys = self.comparisons.compare, [token.key for token in rest]
        if word == "IS" and keys[:2] == ["DISTINCT", "FROM"]:
            other, blank = self._operand(rest[2:]), Literal("")
            unlike = compare(subject, "<>", other)
            if isinstance(other, Literal):
                return unlike.fill_null(True)
            return unlike.fill_null(compare(subject, "=", blank) != compare(other, "=", blank))
        if word == "IS" and keys in (["NULL"], ["TRUE"], ["FALSE"]):
            return compare(subject, "=", self._operand(rest)).fill_null(False)
        if word == "BETWEEN" and (ands := [at for at, key in outermost(rest) if key == "AND"]):
            low, high = map(self._operand, split(rest, ands[:1]))
            within = compare(subject, ">=", low) & compare(subject, "<=", high)
            backwards = compare(subject, ">=", high) & compare(subject, "<=", low) & ~within
            if isinstance(low, Literal) and isinstance(high, Literal) and backwards.any():
                raise MatoError("BETWEEN takes the lower end first.")
            return within
        if word == "IN" and is_bracketed(rest):
            return reduce(operator.or_, (compare(subject, "=", each) for each in self._list(rest)))
        if word.endswith("LIKE") and [token.kind for token in rest] == ["text"]:
            return self.comparisons.like(subject, rest[0].text)
        raise malformed(t"{word} cannot be followed by {spelt(rest) or message('nothing')}")

    def _list(self, tokens: Tokens) -> list[Operand | Literal]:
        inside = tokens[1:-1]
        items = split(inside, [at for at, key in outermost(inside) if key == ","])
        firsts = [item[0] for item in items if item]
        for before, token in pairwise(firsts):
            pair = f"{before.sql},{token.sql}"
            grouped = not token.spaced and re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}\D*", pair)
            if grouped and (token.text[0] == "0" or any(each.spaced for each in firsts[1:])):
                raise MatoError(t"{pair} may be one number or two. Write no commas in numbers.")
        return list(map(self._operand, items))

    def _operand(self, tokens: Tokens) -> Operand | Literal:
        if not tokens:
            raise malformed("something is missing")
        if is_bracketed(tokens) and not _is_condition(tokens[1:-1]):
            return self._operand(tokens[1:-1])
        first, last, text = tokens[0], tokens[-1], spelt(tokens)
        if last.kind == "text" and [t.key for t in tokens[:-1]] in ([], ["DATE"], ["TIMESTAMP"]):
            return Literal(last.text)
        if len(tokens) == 1 and first.key in ("NULL", "TRUE", "FALSE"):
            return Literal(first.key.replace("NULL", "").lower(), quoted=False)
        if len(tokens) == 1 and (first.kind == "name" or self._is_column(first)):
            return self._column(first.text)
        # A sum such as 12 * 1000 is worked out. 1,200 and 20-29 are read as cells would be.
        is_formula = re.search(r"""['"()*]|.\+| [-/] """, text) or any(map(self._is_column, tokens))
        if not is_formula and (read_date(text) or (first.kind != "word" and "/" not in text)):
            return Literal(text, quoted=False)
        return self._computed(tokens)

    def _is_column(self, token: Token) -> bool:
        is_name = token.kind in ("word", "value") and not _PLAIN_NUMBER.fullmatch(token.text)
        return is_name and self.table.lookup(token.text) is not None

    def _column(self, name: str) -> Operand:
        table = self.table
        name = table.find(name)
        if name not in self.operands:
            known = (c for c in self.known if c.kind != "constant" and table.lookup(c.name) == name)
            column = next(known, None) or self.inferred.get(name)
            column = column or infer(table, only=[name]).columns[0]
            if column.kind != "constant":
                self.inferred[name] = column
            self.operands[name] = Operand(table, column)
        return self.operands[name]

    def _computed(self, tokens: Tokens) -> Operand:
        """Arithmetic or a function. The outer brackets keep a stray word from being an alias."""
        inputs: dict[str, pl.Series] = {}
        expression = pl.sql_expr(f"({self._sql(tokens, inputs)})").alias("")
        names = set(expression.meta.root_names()) - set(inputs)
        texts = [token.text for token in tokens if token.kind == "text"]
        inputs |= {name: self._column(name).spelt_as(texts) for name in sorted(names)}
        frame = pl.DataFrame({"": pl.zeros(len(self.table), eager=True)} | inputs)
        values, half = frame.with_columns(expression)[""], (len(frame) + 1) // 2
        halves = (rows.with_columns(expression)[""] for rows in frame.iter_slices(half))
        if self.batches > 1 and not values.equals(pl.concat(halves)):  # as with AVG(fee)
            raise MatoError(
                t"{spelt(tokens)} depends on all the rows, but a file this large is read in "
                t"batches. Write the value itself."
            )
        return Operand.of(values.alias(spelt(tokens)))

    def _sql(self, tokens: Tokens, inputs: dict[str, pl.Series]) -> str:
        """The tokens for Polars. A condition within them is worked out here, into `inputs`."""
        if _is_condition(tokens):
            inputs[name := f"condition {len(inputs)}"] = self._logic(tokens)
            return f'"{name}"'
        keys = dict(outermost(tokens))
        ends = [*list(keys)[1:], len(tokens)]
        words = []
        for position, end in zip(keys, ends, strict=True):
            token, inside = tokens[position], tokens[position + 1 : end]
            if token.kind == "value" and not _PLAIN_NUMBER.fullmatch(token.text):
                raise MatoError(  # there is no column beside it to say what 5k or 10% means
                    t"{token.text} cannot be read within a formula. Write a plain number there, "
                    t"a date as DATE '2024-04-01', or a column's name in double quotes."
                )
            words.append(token.sql)
            breaks = [at for at, key in outermost(inside) if key in (",", "WHEN", "THEN", "ELSE")]
            marks = [inside[at].text for at in breaks]
            for part, mark in zip(split(inside, breaks), [*marks, ""], strict=True):
                words += [self._sql(part, inputs), mark] if part else [mark]
        return " ".join(words)


def _is_condition(tokens: Tokens) -> bool:
    return any(key in (*OPERATORS, *_PREDICATES, "AND", "OR") for _, key in outermost(tokens))
