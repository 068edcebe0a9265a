"""`mato diagnose`."""

from pathlib import Path
from typing import Any

import mato
from mato.cli import terminal
from mato.cli.destinations import check_destinations, stem
from mato.cli.options import (
    FITTING,
    MODELLING,
    READING,
    AsJson,
    Files,
    Group,
    Report,
    Target,
    command,
)
from mato.cli.train import TRAINING
from mato.core.messages import message

DIAGNOSING: Group = {
    "row": (int, "N", "Draw this row's dartboard; rows count as a spreadsheet shows them."),
    "resamples": (int, "N", "[default: 40, or as few as 12 for a large table]"),
    "max_rows": (int, "N", "Learn from at most about this many rows. [default: 20000]"),
    "pca": TRAINING["pca"],
}


@command(DIAGNOSING, MODELLING, FITTING, READING)
def diagnose(
    files: Files, target: Target, report: Report = None, as_json: AsJson = False, **options: Any
) -> None:
    """Split a model's error into bias and variance, and say what would help.

    Without --models, a linear model and a tree are diagnosed.
    """
    path = Path(report or f"{stem(files[0])}.diagnose.html").expanduser()
    check_destinations(files, path)
    diagnosis = mato.diagnose(files, target, **options)
    diagnosis.report(path)
    if as_json:
        terminal.say_json(diagnosis.as_dict() | {"files": {"report": str(path)}})
    else:
        _show(diagnosis.as_dict())
    terminal.remark(t"Wrote {path}")


def _show(facts: dict[str, Any]) -> None:
    measure = message(t"Brier score" if facts["measure"] == "brier" else t"Mean squared error")
    terminal.say(
        t"{measure} for {facts['target']!r} on {facts['test_rows']:,} test rows, over "
        t"{facts['resamples']} resamples of {facts['training_rows']:,} training rows",
        "bold",
    )
    models = facts["models"]
    rows = [
        [
            each["model"],
            *each["parts"].values(),
            each["total"],
            message(each["verdict"]),
            each["settings"],
        ]
        for each in models
    ]
    terminal.say_table(
        [t"model", *map(message, models[0]["parts"]), t"total", t"verdict", t"settings"],
        [*rows, [t"baseline", None, None, facts["baseline"], None, None]],
    )
    for each in models:
        terminal.say()
        terminal.say(each["advice"])
