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
