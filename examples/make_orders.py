"""Write the synthetic order log and its master in this folder. No row describes a real person."""

from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

START, TODAY, NEXT_MONTH = date(2024, 1, 1), date(2025, 7, 1), date(2025, 8, 1)
PRICES = {"beans": 1800, "drip bags": 900, "filters": 400, "gift set": 4200}
CHANNELS = {"shop": 700, "referral": 500, "web ad": 200}  # the days for which a member stays


def shop(count: int, seed: int, end: date = TODAY) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The orders of `count` members before `end`, and the master as it stands on that day.

    Each member orders at a rate of their own, slows down and stops. Most then cancel. The same
    seed gives the same people, whatever the end.
    """
    rng, days = np.random.default_rng(seed), (NEXT_MONTH - START).days
    joined = (rng.random(count) ** 1.5 * (days - 45)).astype(int)
    channel = rng.choice(list(CHANNELS), count)
    stopped = joined + rng.exponential(pl.Series(channel).replace_strict(CHANNELS).to_numpy())
    rate, size = rng.gamma(2, 1 / 55, count), rng.gamma(2, 0.5, count)
    cancelled = np.where(rng.random(count) < 0.8, stopped + rng.uniform(5, 40, count), days)

    who = np.repeat(np.arange(count), rng.poisson(rate * (days - joined)))
    day = rng.uniform(joined[who], days)
    goes_on = rng.random(len(who)) < (stopped[who] - day) / 60
    who, day = np.append(np.arange(count), who[goes_on]), np.append(joined, day[goes_on])
    who, day = who[np.argsort(day, kind="stable")], np.sort(day).astype(int)
    order = np.repeat(np.arange(len(who)), 1 + (rng.random(len(who)) < 0.25))  # line items
    product = rng.choice(list(PRICES), len(order), p=[0.5, 0.3, 0.15, 0.05])
    quantity = (1 + rng.poisson(size[who[order]])) * rng.choice([1, -1], len(order), p=[0.99, 0.01])

    def dates(numbers: np.ndarray) -> pl.Series:
        return (pl.Series(numbers).cast(pl.Int32) + (START - date(1970, 1, 1)).days).cast(pl.Date)

    ids = "M" + pl.Series(np.arange(1, count + 1)).cast(pl.String).str.zfill(4)
    orders = pl.DataFrame(
        {
            "order_no": order + 1,
            "member_id": ids.gather(who[order]).scatter(np.arange(40, len(order), 150), None),
            "ordered_at": dates(day[order]),
            "product": product,
            "amount": pl.Series(product).replace_strict(PRICES) * quantity,
        }
    ).filter(pl.col("ordered_at") < end)
    members = pl.DataFrame(
        {
            "member_id": ids,
            "joined_on": dates(joined),
            "channel": channel,
            "age": rng.integers(20, 75, count),
            "cancelled_on": dates(cancelled),
        }
    ).filter(pl.col("joined_on") < end)
    has_left = pl.col("cancelled_on") < end
    spent = orders.group_by("member_id").agg(total_spent=pl.col("amount").sum())
    members = members.with_columns(
        cancelled_on=pl.when(has_left).then("cancelled_on"),
        status=pl.when(has_left).then(pl.lit("cancelled")).otherwise(pl.lit("current")),
    )
    return orders, members.join(spent, "member_id", "left", maintain_order="left")


if __name__ == "__main__":
    folder = Path(__file__).parent
    orders, members = shop(800, seed=1)
    orders.write_csv(folder / "orders.csv")
    members.write_csv(folder / "members.csv")
    later = shop(800, seed=1, end=NEXT_MONTH)[0].filter(pl.col("ordered_at") >= TODAY)
    later.write_csv(folder / "orders_july.csv")
