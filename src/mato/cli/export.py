"""`mato export`."""

from typing import Annotated, Any

import typer

import mato
from mato.cli import terminal
from mato.cli.destinations import stem
from mato.cli.options import READING, AsJson, Group, ModelFile, command
from mato.core.errors import MatoError

CHECKING: Group = {"check": (str, "FILE", "Also compare the graph with mato on these rows.")}


@command(CHECKING, READING)
def export(
    model: ModelFile,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="ONNX", help="[default: <stem>.onnx]")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Write a model as an ONNX graph, which runs without Python."""
    loaded: Any = mato.load(model)
    if not isinstance(loaded, mato.Model):
        raise MatoError("export takes a model from `mato train`, not from pca or cluster.")
    path = output or f"{stem(model)}.onnx"
    facts = loaded.export(path, **options)
    if as_json:
        terminal.say_json(facts)
    else:
        _show(facts)
    terminal.remark(t"Wrote {path}")


def _show(facts: dict[str, Any]) -> None:
    terminal.say_table(
        [t"input", t"type", t"meaning"], ([*each.values()] for each in facts["inputs"])
    )
    terminal.say()
    terminal.say(t"Outputs: {', '.join(facts['outputs'])}")
    if facts["labels"]:
        terminal.say(t"Labels, in order: {', '.join(facts['labels'])}")
    if checked := facts["checked"]:
        rows, gap = checked["rows"], checked["largest_difference"]
        terminal.say(t"On {rows:,} rows, ONNX Runtime differs from mato by at most {gap:.1g}.")
