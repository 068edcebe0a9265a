import numpy as np
import polars as pl
import pytest

import mato

RNG = np.random.default_rng(0)
Y = (RNG.random(400) < 0.3).astype(int)
BASE = pl.DataFrame({"x": Y + RNG.normal(size=400), "y": Y})
PRICE = RNG.lognormal(size=400)


def outcome(table, target="y", **options):
    """The columns named as leaks, and those learned from."""
    facts = mato.train(table, target, models="tree", **options).as_dict()
    named = [notice["column"] for notice in facts["notices"] if notice["code"] == "leak"]
    return named, [column["name"] for column in facts["columns"] if column["used"]]


@pytest.mark.parametrize(
    "suspect",
    [
        Y,
        100 - 7 * Y,
        np.array(["stayed", "left"])[Y],
        np.where(Y, RNG.choice(["moved", "price", "rival"], 400), "active"),
        pl.Series(np.where(Y, RNG.normal(size=400), np.nan), nan_to_null=True),
    ],
)
def test_a_mere_copy_is_named_and_left_out_unless_trusted(suspect):
    table = BASE.with_columns(suspect=pl.Series(suspect))
    assert outcome(table) == (["suspect"], ["x"])
    assert outcome(table, trust="suspect") == ([], ["x", "suspect"])


@pytest.mark.parametrize("spell", [int, "C{}".format])
def test_an_identifier_sorted_by_the_target_is_named(spell):
    table = BASE.sort("y").with_columns(ref=pl.Series([spell(n) for n in range(400)]))
    assert outcome(table.sample(fraction=1, shuffle=True, seed=0)) == (["ref"], ["x"])


def test_a_strong_column_is_kept_and_only_a_perfect_one_is_named():
    assert outcome(BASE.with_columns(strong=3.5 * Y + RNG.normal(size=400))) == (
        [],
        ["x", "strong"],
    )
    assert outcome(BASE.with_columns(perfect=Y + RNG.random(400))) == (
        ["perfect"],
        ["x", "perfect"],
    )


def test_a_number_in_other_units_is_a_copy():
    table = pl.DataFrame(
        {"x": PRICE + RNG.normal(size=400), "yen": np.round(150 * PRICE, 2), "y": PRICE}
    )
    assert outcome(table) == (["yen"], ["x"])


def test_public_files(data):
    assert (
        "diacritic"
        in outcome(data / "text/ja_jcola_train.tsv", "label", drop="sentence,original")[0]
    )
    for name, target in (("mushroom", "type"), ("penguins", "species")):
        assert outcome(data / f"tables/{name}.csv", target)[0] == []


def test_near_copies_are_named_and_kept():
    slipped = np.where(np.arange(400) % 100 == 0, 1 - Y, Y)
    blanks = pl.Series(np.where(slipped, PRICE, np.nan), nan_to_null=True)
    for suspect in (pl.Series(np.array(["stayed", "left"])[slipped]), blanks):
        assert outcome(BASE.with_columns(suspect=suspect)) == (["suspect"], ["x", "suspect"])


def test_a_rounded_copy_and_a_note_that_only_leavers_have_are_left_out():
    table = pl.DataFrame({"x": RNG.normal(size=400), "rounded": PRICE.round(1), "y": PRICE})
    assert outcome(table) == (["rounded"], ["x"])
    notes = [f"left because of reason {n}" if left else "still active" for n, left in enumerate(Y)]
    assert outcome(BASE.with_columns(note=pl.Series(notes))) == (["note"], ["x"])


def notices(table, **options):
    model = mato.train(table, "y", models="linear", **options)
    return [each.en for each in model.notices if each.code == "leak"], model


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        (lambda a, b: a + b, "'y' is a + b."),
        (lambda a, b: 1.1 * a - b, "'y' is 1.1 × a − b."),
        (lambda a, b: (a * b).round(1), "'y' is proportional to a × b."),
        (lambda a, b: a * b - 20 * b, "'y' is a × b − 20 × b."),
        (lambda a, b: a / b, "'y' is proportional to a × b^-1."),
    ],
)
def test_a_target_that_is_arithmetic_on_its_columns_is_named(formula, written):
    a, b, c = np.random.default_rng(0).integers(20, 200, (3, 300)) / 2
    y = formula(a, b)
    y[7] *= 2  # a slip
    table = pl.DataFrame({"c": c, "a": a, "b": b, "y": y})
    (said,), _ = notices(table)
    assert written in said
    assert notices(table, trust="a")[0] == []
    noise = np.random.default_rng(1).normal(0, 0.05 * y.std(), 300)
    assert notices(table.with_columns(y=y + noise))[0] == []


@pytest.mark.parametrize("name", ["date", "day", "odometer"])
def test_a_running_total_follows_time_without_leaking(name):
    random = np.random.default_rng(0)
    times = {
        "date": np.datetime64("2022-01-01") + np.arange(200),
        "day": np.arange(200) * 1.5,
        "odometer": random.uniform(1, 50, 200).cumsum(),
    }
    table = pl.DataFrame(
        {name: times[name], "x": PRICE[:200], "y": random.poisson(9, 200).cumsum()}
    )
    said, model = notices(table)
    assert said == []
    assert name in [column.name for column in model.fitted.columns]
    assert outcome(table.with_columns(litres=pl.col("y") * 3.785))[0] == ["litres"]


def test_repeated_rows_are_no_evidence_of_a_leak():
    random = np.random.default_rng(0)
    once = pl.DataFrame(random.normal(size=(30, 3))).with_columns(y=random.integers(0, 2, 30))
    assert outcome(pl.concat([once] * 15))[0] == []
