"""`mato train`."""

import shutil
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import typer

import mato
from mato.cli import terminal, views
from mato.cli.destinations import check_destinations, check_length, stem
from mato.cli.options import (
    DISTRIBUTING,
    FITTING,
    LOG,
    MODELLING,
    READING,
    AsJson,
    Files,
    Group,
    Report,
    command,
)
from mato.core.errors import MatoError
from mato.core.messages import COMMA

TRAINING: Group = {
    "time": (str, "COL", "Validate on later rows than those learned from."),
    "effort": (str, "LEVEL", "quick, standard or thorough. [default: standard]"),
    "threshold": (str, "RULE", "A probability, f1, precision=P or recall=R. [default: 0.5]"),
    "gain": (float, "G", "With --cost, draw the line for the most profit: the gain for a hit."),
    "cost": (float, "C", "The cost of each contact."),
    "base_rate": (float, "R", "The positive class's true share, if the rows were resampled."),
    "increasing": (list[str], "COLS", "The prediction may never fall as these rise."),
    "decreasing": (list[str], "COLS", "The prediction may never rise as these rise."),
    "pca": (float, "KEEP", "Learn from principal components: a share of variance, or a count."),
}


@command(MODELLING, TRAINING, LOG, FITTING, DISTRIBUTING, READING)
def train(
    files: Files,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="The column to predict.")
    ] = None,
    like: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="Repeat this model's target, options and column kinds."),
    ] = None,
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="MODEL", help="[default: <stem>.mato]")
    ] = None,
    report: Report = None,
    predictions: Annotated[
        str | None, typer.Option(metavar="OUT", help="Write each row's held-out prediction.")
    ] = None,
    as_json: AsJson = False,
    **options: Any,
) -> None:
    """Learn a model, score it honestly, and write it with its report."""
    model_path = Path(output or f"{stem(files[0])}.mato").expanduser()
    report_path = Path(report or f"{model_path}.html").expanduser()
    check_destinations([*files, options.get("master")], model_path, report_path, table=predictions)
    if predictions and "scheduler" in options:
        raise MatoError("--predictions needs the rows here, and --scheduler leaves them there.")
    if "horizon" not in options:
        check_length(predictions, files, options, *filter(None, [target]))
    model = mato.train(files, target, like=like, **options)
    if output is None:
        _keep_earlier(model_path, None if report else report_path)
    model.save(model_path)
    model.report(report_path)
    if predictions:
        model.held_out(output=predictions)
    if as_json:
        terminal.say_json(
            model.as_dict() | {"files": {"model": str(model_path), "report": str(report_path)}}
        )
    else:
        views.show_model(model.as_dict())
    terminal.remark(
        t"Wrote {COMMA.join(str(path) for path in (model_path, report_path, predictions) if path)}"
    )


def _keep_earlier(model: Path, report: Path | None) -> None:
    """Copied, not moved, so that the name holds a whole model at every moment."""
    if not model.exists():
        return
    names = (model.with_suffix(f".{number}.mato") for number in count(1))
    aside = next(name for name in names if not name.exists() and not Path(f"{name}.html").exists())
    try:
        shutil.copy2(model, aside)
        if report and report.exists():
            shutil.copy2(report, f"{aside}.html")
    except OSError as error:
        raise MatoError(t"Cannot move the earlier {model} aside: {error}.") from error
    terminal.remark(t"The earlier {model} is now {aside}")
