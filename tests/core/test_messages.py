"""Every message in the source has a Japanese translation, and the catalogue holds nothing else."""

import ast
import pickle
import re
import tomllib
from collections import Counter
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest
import typer

import mato
from mato.cli.main import app
from mato.cli.usage import help_texts
from mato.core.errors import MatoError
from mato.core.messages import COMMA, catalogue, japanese, message
from mato.evaluation.bias_variance import Verdict
from mato.evaluation.summary import Task
from mato.report.measures import _MEASURES
from mato.table.schema import Kind

SOURCE = Path(mato.__file__).parent
FILES = sorted((SOURCE / "core/japanese").glob("*.toml"))
# The functions that translate a fixed text, and which of their arguments it is.
TRANSLATING = {"MatoError": 0, "message": 0, "malformed": 0, "complain": 0, "require": 1}
TRANSLATING |= {"progress.report": 0}
# These translate a template only, since a plain string may be the user's own.
PRINTING = ("say", "remark", "say_table", "terminal.say", "terminal.remark", "terminal.say_table")
# Looked up by values that are not literals in the source.
LOOKED_UP = ("help.toml", "system.toml", "terms.toml")


def literals(node):
    """The strings that an expression is put together from, short of any call."""
    match node:
        case ast.Constant(str()) | ast.JoinedStr():
            yield node
        case ast.BinOp():
            yield from (*literals(node.left), *literals(node.right))
        case ast.IfExp():
            yield from (*literals(node.body), *literals(node.orelse))
        case ast.BoolOp(values=parts) | ast.List(parts) | ast.Tuple(parts):
            yield from (each for part in parts for each in literals(part))


def template(node):
    parts = getattr(node, "values", [node])
    return "".join(part.value if isinstance(part, ast.Constant) else "{}" for part in parts)


def has_words(node):
    return re.search("[A-Za-z]{2}", template(node))


def scan():
    """Each message's place by its English, and the English that bypasses the catalogue."""
    messages, bypassing = {}, []
    for path in SOURCE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            found, lost = [], []
            if isinstance(node, ast.TemplateStr):
                found = [node]
                values = (part.value for part in node.values if hasattr(part, "conversion"))
                lost = [
                    each for value in values for each in literals(value) if " " in template(each)
                ]
            elif isinstance(node, ast.Call) and node.args:
                name = ast.unparse(node.func)
                if name in TRANSLATING:
                    given = node.args[TRANSLATING[name]]
                    whole = (given.body, given.orelse) if isinstance(given, ast.IfExp) else [given]
                    found = [each for each in whole if isinstance(each, ast.Constant)]
                    lost = [each for each in literals(given) if each not in found]
                elif name in PRINTING:
                    lost = literals(node.args[0])
            place = f"{path.relative_to(SOURCE)}:{getattr(node, 'lineno', 0)}"
            messages |= {template(each): place for each in found}
            bypassing += [f"{place}: {template(each)}" for each in lost if has_words(each)]
    return messages, bypassing


MESSAGES, BYPASSING = scan()


def test_every_message_has_a_translation():
    missing = [f"{place}: {text!r}" for text, place in MESSAGES.items() if text not in catalogue()]
    assert not missing, "Add to src/mato/core/japanese/:\n" + "\n".join(missing)


def test_no_message_bypasses_the_catalogue():
    assert not BYPASSING, 'Write t"…", or message(t"…") for a part:\n' + "\n".join(BYPASSING)


def test_all_help_has_a_translation():
    root = typer.main.get_command(app)
    texts = {text for each in (root, *root.commands.values()) for text in help_texts(each)}
    assert sorted(text for text in texts if text and text not in catalogue()) == []
    written = tomllib.loads((SOURCE / "core/japanese/help.toml").read_text("utf-8"))
    assert sorted(written.keys() - texts) == []


def test_the_fixed_words_of_results_have_translations():
    words = [word for each in (Task, Kind, Verdict) for word in get_args(each.__value__)]
    assert len(words) > 10
    assert [word for word in (*words, *_MEASURES) if word not in catalogue()] == []


def test_the_catalogue_holds_each_message_once_and_none_that_is_gone():
    entries = {file.name: tomllib.loads(file.read_text("utf-8")) for file in FILES}
    counts = Counter(text for each in entries.values() for text in each)
    assert [text for text, count in counts.items() if count > 1] == []
    written = [text for name, each in entries.items() if name not in LOOKED_UP for text in each]
    assert [text for text in written if text not in MESSAGES] == []


def test_each_translation_is_japanese_and_shows_every_value():
    for english, translated in catalogue().items():
        if slots := english.count("{}"):
            fields = {field for _, field, _, _ in Formatter().parse(translated)} - {None}
            assert fields == set(map(str, range(slots))), english
        assert re.search("[、-ヿ一-鿿（）：]", translated) or translated.isupper(), english


def test_the_users_text_is_neither_translated_nor_formatted():
    name, column = "standard input", "{0} value"
    said = MatoError(t"{name} has no column {column!r}.{''}")
    assert str(said) == "standard input has no column '{0} value'."
    assert said.message.ja == "standard input に列「{0} value」がありません。"


def test_parts_keep_both_languages():
    said = "[" + COMMA.join([message("standard input"), "b"]) + message("nothing") * False + "]"
    assert (said, japanese(said)) == ("[standard input, b]", "[標準入力、b]")


def test_an_error_crosses_processes_in_both_languages():
    with pytest.raises(MatoError) as caught:
        mato.inspect("absent.csv")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert copy.args == ("There is no file absent.csv.",)
    assert copy.message.ja == "ファイル absent.csv がありません。"
