"""Run the tutorials as a user in Japan would, then try what differs between systems.

    python tests/platforms/smoke.py

It needs only mato itself. The files are in cp932, in a folder with a Japanese name.
"""

import codecs
import ctypes
import os
import re
import shlex
import subprocess
import sys
import traceback
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
MATO = [sys.executable, "-m", "mato"]
ROUTE = "predict", "routing.mato", "examples/new_messages.csv", "--lang", "en"


def run(*words, exits=0, stdout=subprocess.PIPE, env=None):
    done = subprocess.run(
        words, stdin=subprocess.DEVNULL, stdout=stdout, stderr=subprocess.PIPE, env=env
    )
    assert done.returncode == exits, (words, done.stderr.decode(errors="replace"))
    return (done.stdout or b"").decode(), done.stderr.decode()


def the_tutorials_run():
    Path("examples").mkdir()
    for file in ROOT.glob("examples/*.csv"):
        text = file.read_text("cp932" if "messages" in file.name else "utf-8")
        Path("examples", file.name).write_text(text, "cp932", newline="\r\n")
    for name in "tutorial.md", "tutorial-text.md", "ja/tutorial-events.md":
        page = (ROOT / "docs" / name).read_text("utf-8")
        for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page, re.M | re.S):
            if language == "python":
                # A script's own `print` would otherwise write to a pipe in the legacy code page.
                run(sys.executable, "-c", block, env=os.environ | {"PYTHONIOENCODING": "utf-8"})
            else:
                for line in block.replace("\\\n", "").splitlines():
                    run(*MATO, *shlex.split(line, comments=True)[1:])


def a_second_run_announces_no_compiling():
    words = "train", "examples/messages.csv", "--target", "担当", "--lang", "en"
    assert "Compiling" not in run(*MATO, *words)[1]


def a_piped_summary_keeps_its_japanese():
    assert "受付番号" in run(*MATO, "inspect", "examples/messages.csv")[0]


def a_redirected_csv_suits_excel_on_windows():
    with open("結果.csv", "wb") as file:
        run(*MATO, *ROUTE, stdout=file)
    mark = codecs.BOM_UTF8 if sys.platform == "win32" else b""
    assert Path("結果.csv").read_bytes().startswith(mark + "受付番号".encode())
    assert run(*MATO, *ROUTE)[0].startswith("受付番号")


def a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    for words in ROUTE, ("inspect", "examples/messages.csv", "--lang", "en"):
        said = run(*MATO, *words, stdout=writer)[1]
        assert all(line.startswith("note: ") for line in said.splitlines()), said
    os.close(writer)


def every_format_is_written_and_read():
    for ending in "csv", "xlsx", "parquet", "jsonl":
        run(*MATO, *ROUTE, "-o", f"振り分け.{ending}")
        assert "30" in run(*MATO, "inspect", f"振り分け.{ending}")[0].splitlines()[0]


def a_file_that_is_open_elsewhere_loses_no_work():
    if sys.platform != "win32":
        return
    with open("routed.xlsx", "rb"):  # this lets others write, but not replace
        assert "routed (2).xlsx" in run(*MATO, *ROUTE, "-o", "routed.xlsx", exits=2)[1]
    assert Path("routed (2).xlsx").stat().st_size
    read_and_write, others_may_read, existing = 0xC0000000, 1, 3  # as Excel opens it
    kernel32 = ctypes.windll.kernel32
    handle = kernel32.CreateFileW("routed.xlsx", read_and_write, others_may_read, 0, existing, 0, 0)
    assert "close it" in run(*MATO, *ROUTE, "-o", "routed.xlsx", exits=2)[1]
    kernel32.CloseHandle(handle)


def the_memory_is_known():
    from mato.workflow.memory import limit

    assert 1e8 < limit() < 1e14


def xgboost_runs_when_asked_for():
    words = "train", "examples/customers.csv", "--target", "churned", "--models", "xgboost"
    assert "xgboost" in run(*MATO, *words)[0]


CHECKS = [
    the_tutorials_run,
    a_second_run_announces_no_compiling,
    a_piped_summary_keeps_its_japanese,
    a_redirected_csv_suits_excel_on_windows,
    a_closed_pipe_ends_quietly,
    every_format_is_written_and_read,
    a_file_that_is_open_elsewhere_loses_no_work,
    the_memory_is_known,
    xgboost_runs_when_asked_for,
]


def main():
    failed = 0
    with TemporaryDirectory(prefix="顧客 データ") as folder, chdir(folder):
        for check in CHECKS:
            try:
                check()
                print("ok    ", check.__name__, flush=True)
            except AssertionError:
                failed += 1
                print("FAILED", check.__name__, flush=True)
                traceback.print_exc()
    sys.exit(failed)


if __name__ == "__main__":
    main()
