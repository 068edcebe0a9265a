"""Write the synthetic customer files in this folder. No row describes a real person."""

from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

PLANS = {"basic": 1980, "standard": 3980, "premium": 7980}
REGIONS = ["Hokkaido", "Tohoku", "Kanto", "Chubu", "Kansai", "Kyushu"]
UNHAPPY = [
    "asked how to cancel the contract",
    "says the price is too high",
    "complained about slow support",
    "is comparing us with another provider",
    "解約の方法を問い合わせた",
    "料金が高いと感じている",
]
CONTENT = [
    "happy with the new features",
    "asked about adding a family member",
    "updated the billing address",
    "thanked the support team",
    "新しい機能に満足している",
    "家族の追加について相談した",
]
WHEN = ["by phone", "by email", "in the shop", "last week", "on the web form", "twice this month"]


def customers(count: int, seed: int, first: int = 1) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    plan = rng.choice(list(PLANS), count, p=[0.5, 0.35, 0.15])
    monthly = rng.random(count) < 0.55
    days, age = rng.integers(30, 2000, count), rng.integers(19, 80, count)
    calls, unhappy = rng.poisson(1.2, count), rng.random(count) < 0.25
    fee = np.array([PLANS[name] for name in plan]) + 100 * rng.integers(0, 15, count)
    margin = -2.4 + 1.4 * monthly + 0.5 * calls + 2 * unhappy - days / 900 + 0.6 * (age < 30)
    notes = [
        f"{rng.choice(UNHAPPY if upset else CONTENT)} {rng.choice(WHEN)}, ticket {ticket}"
        for upset, ticket in zip(unhappy, rng.integers(100, 999, count), strict=True)
    ]

    def with_blanks(values: list, share: float) -> list:
        return [None if rng.random() < share else value for value in values]

    return pl.DataFrame(
        {
            "customer_id": [f"{number:05}" for number in range(first, first + count)],
            "signed_up": [date(2026, 12, 1) - timedelta(int(ago)) for ago in days],
            "age": with_blanks(age.tolist(), 0.08),
            "region": with_blanks(rng.choice(REGIONS, count).tolist(), 0.04),
            "plan": plan,
            "contract": np.where(monthly, "monthly", "yearly"),
            "monthly_fee": fee,
            "support_calls": calls,
            "last_note": with_blanks(notes, 0.2),
            "churned": np.where(margin + rng.logistic(size=count) > 0, "yes", "no"),
        }
    )


if __name__ == "__main__":
    folder = Path(__file__).parent
    customers(1000, seed=1).write_csv(folder / "customers.csv")
    new = customers(400, seed=2, first=1001)
    new.drop("churned").write_csv(folder / "new_customers.csv")
    new.select("customer_id", "churned").write_csv(folder / "outcomes.csv")
    new.select("customer_id").gather_every(10).write_csv(folder / "do_not_call.csv")
