"""What Windows and macOS do differently, imitated here. `smoke.py` meets the real thing."""

import codecs
import errno
import logging
import os
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import mato
from mato.cli import terminal
from mato.core import progress
from mato.learners.xgboost.library import import_xgboost
from mato.table import writing

ROWS = pl.DataFrame({"電話": ["+81-3-1234-5678"]})
EXAMPLES = Path(__file__).parents[2] / "examples"


def refuse(*_, **__):
    raise PermissionError(errno.EACCES, "Permission denied")


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_a_redirected_csv_is_written_for_excel_on_windows(tmp_path, monkeypatch, platform):
    monkeypatch.setattr(writing, "sys", SimpleNamespace(platform=platform))
    for _ in range(2):
        with (tmp_path / "out.csv").open("ab") as redirected:
            writing.write_csv_stream(ROWS, redirected)
    mark, guard = (codecs.BOM_UTF8, "'") if platform == "win32" else (b"", "")
    rows = f"電話\n{guard}+81-3-1234-5678\n".encode()
    assert (tmp_path / "out.csv").read_bytes() == mark + rows + rows


@pytest.mark.parametrize("platform", ["win32", "linux"])
def test_an_invalid_argument_is_a_closed_pipe_on_windows(monkeypatch, platform):
    monkeypatch.setattr(terminal, "sys", SimpleNamespace(platform=platform))
    assert terminal.is_closed_pipe(OSError(errno.EINVAL, "")) == (platform == "win32")
    assert not terminal.is_closed_pipe(OSError(errno.EINVAL, "", "what?.csv"))
    assert not terminal.is_closed_pipe(OSError(errno.ENOSPC, ""))


def test_a_result_that_cannot_replace_its_file_is_kept_beside_it(tmp_path, monkeypatch):
    for name in "calls.csv", "calls (2).csv":
        (tmp_path / name).write_text("old")
    monkeypatch.setattr(os, "replace", refuse)
    with pytest.raises(mato.MatoError, match=r"has it open.*calls \(3\)\.csv instead"):
        writing.write(pl.DataFrame({"new": [1]}), tmp_path / "calls.csv")
    assert {file.name: file.read_text("utf-8-sig") for file in tmp_path.iterdir()} == {
        "calls.csv": "old",
        "calls (2).csv": "old",
        "calls (3).csv": "new\n1\n",
    }


def test_a_locked_output_is_refused_before_training(command, monkeypatch):
    (locked := Path("held_out.xlsx")).touch()
    opened = Path.open
    monkeypatch.setitem(vars(mato), "train", None)
    monkeypatch.setattr(
        Path, "open", lambda path, *a, **k: (refuse if path == locked else opened)(path, *a, **k)
    )
    words = "train", EXAMPLES / "customers.csv", "--target", "churned", "--predictions", locked
    assert "has it open, close it" in command(*words, exits=2).err


@pytest.mark.parametrize(
    ("platform", "message", "remedy"),
    [
        ("darwin", "XGBoost Library (libxgboost.dylib) could not be loaded.", "brew install"),
        ("win32", "XGBoost Library (xgboost.dll) could not be loaded.", "Redistributable"),
        ("darwin", "Mismatched version", "--force-reinstall"),
    ],
)
def test_xgboost_that_fails_to_load_gets_a_remedy(tmp_path, monkeypatch, platform, message, remedy):
    (tmp_path / "xgboost.py").write_text(f"raise ValueError({message!r})")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "xgboost", raising=False)
    monkeypatch.setattr("mato.learners.xgboost.library.sys", SimpleNamespace(platform=platform))
    with pytest.raises(mato.MatoError, match=remedy):
        import_xgboost()


@pytest.mark.parametrize(("kernels", "notes"), [(3, 0), (100, 1)])
def test_only_long_compiling_is_announced(monkeypatch, caplog, kernels, notes):
    monkeypatch.setattr(progress, "_kernels_compiled", count(1))
    caplog.set_level(logging.INFO, "mato")
    for _ in range(kernels):
        progress.announce_compiling()
    assert caplog.text.count("Compiling") == notes
