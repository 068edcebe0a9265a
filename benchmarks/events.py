"""Whole commands on a synthetic event log: `python benchmarks/events.py [EVENTS]`."""

import os
import sys
import tempfile
from datetime import datetime

import numpy as np
import polars as pl
from commands import HEADER, row

_DAYS, _EVENTS_AN_ENTITY = 730, 20


def write_log(events: int, path: str) -> None:
    """Two years of timestamped orders. Customers differ in their rates, and come and go."""
    rng, count = np.random.default_rng(0), events // _EVENTS_AN_ENTITY
    joined = rng.uniform(0, _DAYS, count)
    stay = np.minimum(rng.exponential(400, count), _DAYS - joined)
    shares = rng.gamma(1, 1, count) * stay
    who = rng.choice(count, events, p=shares / shares.sum())
    seconds = ((joined[who] + stay[who] * rng.random(events)) * 86_400).astype(np.int64)
    products = pl.Series([f"product {number}" for number in range(30)])
    pl.DataFrame(
        {
            "customer_id": "C" + pl.Series(who).cast(pl.String).str.zfill(7),
            "ordered_at": pl.Series(seconds * 1000).cast(pl.Duration("ms")) + datetime(2023, 1, 1),
            "product": products.gather(rng.integers(30, size=events)),
            "quantity": 1 + rng.poisson(1, events),
            "amount": (rng.lognormal(3, 0.5, count)[who] * rng.gamma(4, 0.25, events)).round(2),
        }
    ).sort("ordered_at").write_csv(path, datetime_format="%Y-%m-%d %H:%M:%S")


if __name__ == "__main__":
    events = int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000
    train = "train log.csv --id customer_id --time ordered_at --horizon 90d"
    jobs = {
        "train": f"{train} -o active.mato",
        "train an amount": f"{train} --target amount -o amount.mato",
        "rank the top 100": "rank active.mato log.csv --top 100 -o calls.xlsx",
        "predict an amount": "predict amount.mato log.csv -o amounts.csv",
    }
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        write_log(events, "log.csv")
        print(HEADER)
        for name, words in jobs.items():
            print(row(f"{name}, {events:,} events", words, "60 s, 4 GB", runs=1), flush=True)
        os.chdir(os.pardir)
