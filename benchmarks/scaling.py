"""Each feature on 1,000 rows and on a million, as a command and from Python. All are synthetic.

Both are timed from start to exit. The Python program reads its table with pandas.
`python benchmarks/scaling.py 1000 100000` takes other sizes.
"""

import os
import sys
import tempfile

import polars as pl
from commands import MATO, customers, timed
from events import write_log
from harness import short

_LOG = "--id customer_id --time ordered_at --horizon 90d"
_LOG_OPTIONS = "id='customer_id', time='ordered_at', horizon='90d'"
# A name, the command's words, and the same in Python, with the command's table in `rows`.
JOBS = [
    ("`train`", "train rows.csv --target churned -o class.mato", "mato.train(rows, 'churned')"),
    (
        "`train --effort quick --time --increasing`",
        "train rows.csv --target churned --effort quick --time signed_up"
        " --increasing support_calls -o later.mato",
        "mato.train(rows, 'churned', effort='quick', time='signed_up', increasing='support_calls')",
    ),
    (
        "`train --effort quick --group`, a number",
        "train rows.csv --target monthly_fee --effort quick --group household"
        " --drop last_note -o number.mato",
        "mato.AutoRegressor(effort='quick', group='household', drop='last_note')"
        ".fit(rows, rows.pop('monthly_fee'))",
    ),
    (
        "`predict --interval`",
        "predict number.mato rows.csv --interval 0.9 -o out.csv",
        "mato.predict('number.mato', rows, interval=0.9)",
    ),
    (
        "`predict --reasons`",
        "predict number.mato rows.csv --reasons -o out.csv",
        "mato.predict('number.mato', rows, reasons=True)",
    ),
    (
        "`evaluate --against`",
        "evaluate class.mato rows.csv --against later.mato",
        "mato.evaluate('class.mato', rows, against='later.mato')",
    ),
    (
        "`effect --observed`",
        "effect class.mato age rows.csv --observed",
        "mato.load('class.mato').effect('age', rows, observed=True)",
    ),
    (
        "`export --check`",
        "export number.mato --check rows.csv -o out.onnx",
        "mato.load('number.mato').export('out.onnx', check=rows)",
    ),
    ("`train`, a log", f"train log.csv {_LOG} -o log.mato", f"mato.train(rows, {_LOG_OPTIONS})"),
    (
        "`rank`, a log",
        "rank log.mato log.csv --top 100 -o out.xlsx",
        "mato.rank('log.mato', rows, 100, output='out.xlsx')",
    ),
    (
        "`features --history`",
        f"features log.csv {_LOG} --history -o out.csv",
        f"mato.features(rows, {_LOG_OPTIONS}, history=True)",
    ),
]


def measured(rows: int) -> list[str]:
    """For each job, its two cells of the table."""
    households = "H" + (pl.int_range(pl.len()) // 4).cast(pl.String)
    customers(rows, seed=5).with_columns(household=households).write_csv("rows.csv")
    write_log(rows, "log.csv")
    lines = []
    for name, words, call in JOBS:
        table = "log.csv" if "log.csv" in words else "rows.csv"
        script = f"import mato, pandas; rows = pandas.read_csv({table!r}); {call}"
        programs = [MATO, *words.split()], [sys.executable, "-c", script]
        runs = 2 if rows <= 10_000 else 1  # the first may compile
        costs = [timed(program, runs) for program in programs]
        lines.append(" | ".join(f"{short(seconds)}, {peak:,.0f} MB" for seconds, peak in costs))
        print(f"{rows:,} rows: {name} | {lines[-1]}", file=sys.stderr)
    return lines


if __name__ == "__main__":
    sizes = [int(word) for word in sys.argv[1:]] or [1000, 1_000_000]
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        columns = [measured(rows) for rows in sizes]
        os.chdir(os.pardir)
    print("| Job |", *(f"Command, {rows:,} rows | Python |" for rows in sizes))
    print("|---" * (1 + 2 * len(sizes)) + "|")
    for (name, *_), *cells in zip(JOBS, *columns, strict=True):
        print(f"| {name} | {' | '.join(cells)} |")
