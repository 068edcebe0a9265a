"""Printing. Users' text is shown as text: never as markup, and never as a control sequence."""

import errno
import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache
from string.templatelib import Template
from typing import Any

from mato.core import progress
from mato.core.digits import brief
from mato.core.messages import Message, in_language, message
from mato.core.speaking import spoken

type Text = Template | str  # a template is translated, and the user's own text is not

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LOUD = ("leak", "no_skill", "training_rows", "short_log", "stale_log", "respelt_ids")


def plain(text: object) -> str:
    """In the user's language, with control characters spelt out."""
    if isinstance(text, Template | str):
        text = in_language(text, spoken())
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


@cache
def _console(stream: Any) -> Any:
    from rich.console import Console

    width = None if stream.isatty() else 200
    return Console(file=stream, markup=False, emoji=False, highlight=False, width=width)


def say(text: Text = "", style: str = "") -> None:
    _print(sys.stdout, text, style)


def remark(text: Text, style: str = "") -> None:
    _print(sys.stderr, text, style)


def _print(stream: Any, text: Text, style: str) -> None:
    if stream.isatty():
        _console(stream).print(plain(text), style=style or None, soft_wrap=True)
    else:
        print(plain(text), file=stream)


def complain(text: Text) -> None:
    remark(t"error: {message(text)}", "bold red")


def is_closed_pipe(error: OSError) -> bool:
    """Windows reports one as an invalid argument, which otherwise comes with a file's name."""
    is_invalid = sys.platform == "win32" and error.errno == errno.EINVAL and not error.filename
    return is_invalid or isinstance(error, BrokenPipeError)


def discard_output() -> None:
    """Once stdout has failed, Python's own flush at exit would fail too, with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say_json(facts: dict[str, Any]) -> None:
    text = json.dumps(facts, ensure_ascii=False, indent=2)
    sys.stdout.buffer.write(_CONTROL.sub(lambda c: f"\\u{ord(c[0]):04x}", text).encode() + b"\n")


def say_table(names: Sequence[Text], rows: Iterable[Sequence[object]]) -> None:
    from rich.table import Table
    from rich.text import Text as Cell

    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in names:
        table.add_column(Cell(plain(name)))
    for row in rows:
        table.add_row(*(Cell(" ".join(shown(cell).split())) for cell in row))
    with _console(sys.stdout).capture() as captured:
        _console(sys.stdout).print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def shown(value: object) -> str:
    if isinstance(value, float):
        return brief(value)
    return "" if value is None else plain(value)


class _Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        code = getattr(getattr(record, "notice", None), "code", "")
        said = record.msg if isinstance(record.msg, Message) else record.getMessage()
        if code in _LOUD:
            remark(t"WARNING: {said}", "bold red")
        else:
            remark(t"note: {said}", "yellow")


@contextmanager
def session() -> Iterator[None]:
    """Send notices to stderr and, on a terminal, show a bar while work is unfinished."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            # Windows would give a pipe or a file its legacy code page, which may lack Japanese.
            is_legacy = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
            stream.reconfigure(encoding="utf-8" if is_legacy else None, errors="backslashreplace")
    handler, log = _Notices(), logging.getLogger("mato")
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        with ExitStack() as stack:
            if sys.stderr.isatty():
                stack.enter_context(progress.watching(_Bar(stack).update))
            yield
    finally:
        log.removeHandler(handler)
        log.setLevel(logging.NOTSET)


class _Bar:
    def __init__(self, stack: ExitStack) -> None:
        from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

        columns = TextColumn("{task.description}"), BarColumn(), TimeElapsedColumn()
        self.bar = Progress(
            *columns,
            console=_console(sys.stderr),
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self.task = self.bar.add_task("")
        stack.callback(self.bar.stop)

    def update(self, stage: str, done: int, total: int) -> None:
        self.bar.update(self.task, description=plain(stage), completed=done, total=total)
        if done < total:
            self.bar.start()
        else:
            self.bar.stop()
