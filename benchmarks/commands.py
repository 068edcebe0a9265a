"""Whole commands, from start to exit, on synthetic customers. `--large` adds the long jobs."""

import os
import runpy
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import polars as pl
from harness import short
from text import corpus

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
# A child's peak memory starts from its parent's, so a small parent launches it.
LAUNCHER = """
import os, subprocess, sys
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
print(usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
sys.exit(status != 0)
"""
MATO = str(Path(sys.executable).with_name("mato"))
HEADER = "| Command | Time | Peak MB | Target |\n|---|---|---|---|"
customers = runpy.run_path(str(EXAMPLES / "make_customers.py"))["customers"]


def timed(program: list[str], runs: int = 1) -> tuple[float, float]:
    """The seconds and the peak megabytes of the quickest run."""
    results = []
    for _ in range(runs):
        start = time.perf_counter()
        command = [sys.executable, "-S", "-c", LAUNCHER, *program]
        peak = subprocess.run(command, capture_output=True, check=True).stdout
        results.append((time.perf_counter() - start, float(peak)))
    return min(results)


def row(name: str, words: str, target: str = "", runs: int = 3) -> str:
    seconds, megabytes = timed([MATO, *words.split()], runs)
    return f"| {name} | {short(seconds)} | {megabytes:,.0f} | {target} |"


def repeated(table: pl.DataFrame, times: int, path: str) -> None:
    body = table.write_csv(include_header=False)
    with open(path, "w", encoding="utf-8") as file:
        file.write(table.clear().write_csv())
        file.writelines(body for _ in range(times))


def everyday() -> Iterator[str]:
    customers(1000, seed=1).write_csv("small.csv")
    customers(400, seed=2).write_csv("new.csv")
    customers(50_000, seed=3).drop("last_note").write_csv("medium.csv")
    repeated(customers(50_000, seed=4).drop("last_note"), 20, "million.csv")
    yield row("`--help`", "--help", "0.3 s")
    yield row("`inspect`, 1,000 rows", "inspect small.csv")
    yield row(
        "`train`, 1,000 rows with text", "train small.csv --target churned -o s.mato", "3.5 s"
    )
    os.environ["NUMBA_CACHE_DIR"] = "empty"
    words = "train small.csv --target churned -o s.mato"
    yield row("The same, as the first run after an install", words, "15 s", runs=1)
    del os.environ["NUMBA_CACHE_DIR"]
    yield row("`predict`, 400 rows", "predict s.mato new.csv", "1.5 s")
    yield row("`rank`, 400 rows, to a workbook", "rank s.mato new.csv -o out.xlsx")
    yield row("`evaluate`, 400 rows, with a report", "evaluate s.mato new.csv --report out.html")
    yield row("`diagnose`, 1,000 rows", "diagnose small.csv --target churned", runs=2)
    for job in ("pca", "cluster"):
        yield row(f"`{job}`, 50,000 rows", f"{job} medium.csv -o out.csv", runs=2)
    for effort in ("quick", "standard"):
        words = f"train medium.csv --target churned --effort {effort} -o m.mato"
        yield row(f"`train --effort {effort}`, 50,000 rows", words, runs=2)
    yield row("`predict`, 1,000,000 rows", "predict m.mato million.csv -o out.csv", runs=2)
    yield row(
        "`rank --top 1000`, 1,000,000 rows",
        "rank m.mato million.csv --top 1000",
        "1.5× `predict`",
        2,
    )


def large() -> Iterator[str]:
    repeated(customers(50_000, seed=4).drop("last_note"), 400, "huge.csv")
    for job, options in (("predict", ""), ("rank", "--top 1000"), ("evaluate", "--top 1000")):
        yield row(f"`{job}`, 20,000,000 rows", f"{job} m.mato huge.csv {options}", "1,000 MB", 1)
    for language in ("English", "Japanese"):
        texts, labels = corpus.__wrapped__(language, 1_000_000)
        pl.DataFrame({"text": texts, "label": labels}).write_csv("texts.csv")
        words = "train texts.csv --target label --models naive_bayes -o t.mato"
        yield row(f"`train --models naive_bayes`, 1,000,000 {language} texts", words, "3,000 MB", 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print(HEADER)
        for lines in (everyday(), large() if "--large" in sys.argv else ()):
            for line in lines:
                print(line, flush=True)
