"""Reading and typing a file, beside a bare `polars.read_csv`, which types it but cleans nothing.

A target of 0.5× means at most twice Polars' time. MATO_BENCH_MB sets the size of the large files.
"""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import harness
import numpy as np
import polars as pl

from mato.table.kinds import infer
from mato.table.reading import read

MEGABYTES = float(os.environ.get("MATO_BENCH_MB", 1000))


def customers(rows: int) -> pl.DataFrame:
    """Synthetic subscribers: a code, sixteen categories and four numbers, one with blanks."""
    random = np.random.default_rng(0)
    answers = [["Yes", "No"], ["Yes", "No", "No internet service"], ["DSL", "Fiber optic", "No"]]
    months, charge = random.integers(0, 73, rows), random.uniform(18, 120, rows).round(2)
    return pl.DataFrame(
        {
            "customer": [f"{code:04d}-ABCDE" for code in range(rows)],
            **{f"answer_{k}": random.choice(answers[k % 3], rows) for k in range(16)},
            "senior": random.integers(0, 2, rows),
            "months": months,
            "charge": charge,
            "total": [f"{total:.2f}" if total else " " for total in months * charge],
        }
    )


def numbers(rows: int, columns: int) -> pl.DataFrame:
    return pl.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(5))


def save(frame: pl.DataFrame, path: Path, megabytes: float = 0) -> None:
    """Write the frame, and then its rows again until the file is this large."""
    frame.write_csv(path)
    body = frame.write_csv(include_header=False).encode()
    with path.open("ab") as file:
        while file.tell() < megabytes * 1e6:
            file.write(body)


def cells() -> Iterator[harness.Cell]:
    size = f"{MEGABYTES:g} MB"
    wide = min(5000, int(MEGABYTES * 50))
    jobs = [
        (f"customers, {size}", lambda: customers(7000), MEGABYTES, 1 / 2),
        (f"numbers, {size}", lambda: numbers(5000, 20), MEGABYTES, 1 / 3),
        ("numbers, 1,500 × 80", lambda: numbers(1500, 80), 0, None),
        (f"numbers, 1,000 × {wide:,}", lambda: numbers(1000, wide), 0, None),
    ]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, make, megabytes, target in jobs:
            save(make(), path, megabytes)
            runs = {
                "mato": lambda: infer(read(path)),
                "polars": lambda: pl.read_csv(path, ignore_errors=True),
            }
            yield harness.Cell(f"Read {name}", runs, target)


if __name__ == "__main__":
    harness.main(cells)
