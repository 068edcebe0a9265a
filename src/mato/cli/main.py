"""The `mato` command. Nothing heavy is imported until a command runs, so `--help` is quick."""

import atexit
import gc
import sys
from contextlib import nullcontext
from typing import Annotated

import typer

import mato
from mato.cli import diagnose, explore, export, features, train, use, warming
from mato.cli.supervisor import supervise
from mato.cli.terminal import complain, discard_output
from mato.cli.usage import run_in_japanese
from mato.core import progress
from mato.core.errors import MatoError
from mato.core.process_limits import process_limit
from mato.core.speaking import speaking, spoken
from mato.table.atomic import unwinding_on_sigterm

app = typer.Typer(
    help="From a table to a model, an honest score, a ranked list and a report.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    train.train,
    *use.COMMANDS,
    features.features,
    export.export,
    diagnose.diagnose,
    *explore.COMMANDS,
):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"mato {mato.__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def _start_quickly() -> None:
    """Savings that only a process of our own may make."""
    gc.set_threshold(200_000, 50, 100)  # importing makes many objects, and no garbage
    atexit.register(gc.freeze)
    if sys.argv[1:2] == ["train"] and not any("--scheduler" in word for word in sys.argv):
        progress.when_compiling.append(warming.start)


def main(arguments: list[str] | None = None) -> None:
    """Exit 0 on success, and 2 on bad usage or input."""
    with speaking(sys.argv[1:] if arguments is None else arguments):
        _run(arguments)


def _run(arguments: list[str] | None) -> None:
    if arguments is None:
        if limit := process_limit():
            supervise(limit)
        _start_quickly()
    # A local cluster keeps temporary folders all through the job.
    has_cluster = any(word.startswith("--scheduler") for word in arguments or sys.argv)
    try:
        with unwinding_on_sigterm() if has_cluster else nullcontext():
            if spoken() == "ja":
                sys.exit(run_in_japanese(app, arguments or sys.argv[1:]))
            app(arguments, prog_name="mato", windows_expand_args=False)
    except MatoError as error:
        complain(error.message)
        sys.exit(2)
    except MemoryError:
        complain("There is not enough memory for this job. Use fewer rows or columns.")
        sys.exit(2)
    except OSError as error:  # on standard output: files' own errors are MatoErrors
        discard_output()
        complain(t"Cannot write the output: {error}.")
        sys.exit(2)
