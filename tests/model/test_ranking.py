"""Who is eligible, and how late outcomes are joined."""

from datetime import date

import polars as pl
import pytest

import mato
from mato.table.reading import read


@pytest.fixture
def new(customers, tmp_path):
    customers(200, seed=2, first=1001).write_csv(tmp_path / "new.csv")
    return tmp_path / "new.csv"


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ("age >= 9 AND monthly_fee < 10000 AND age < 50", pl.col("age") < 50),
        ("plan IN ('basic', 'premium')", pl.col("plan") != "standard"),
        ("signed_up >= '2024/1/1'", pl.col("signed_up") >= date(2024, 1, 1)),
        ("signed_up < DATE '2024-01-01'", pl.col("signed_up") < date(2024, 1, 1)),
        ("region IS NULL", pl.col("region").is_null()),
        ("customer_id = '01007'", pl.col("customer_id") == "01007"),
    ],
)
def test_where_compares_typed_values_and_comes_before_top(churn, customers, new, where, expected):
    eligible = customers(200, seed=2, first=1001).filter(expected)
    assert churn.rank(new, top=7, where=where)["customer_id"].equals(
        churn.rank(eligible, top=7)["customer_id"]
    )


@pytest.mark.parametrize(
    ("where", "message"),
    [("agee > 1", "Did you mean 'age'"), ("age >", "Write SQL"), ("age", "true or false")],
)
def test_a_bad_condition_is_explained(churn, new, where, message):
    with pytest.raises(mato.MatoError, match=message):
        churn.rank(new, where=where)


def test_exclusions_survive_lost_zeros_and_strays_are_counted(churn, new, told):
    first = churn.rank(new, top=10)["customer_id"]
    excluded = pl.DataFrame({"customer_id": [*first[:3].cast(int), int(first[0]), 77777]})
    ranked = churn.rank(new, top=7, exclude=excluded, on="customer_id")
    assert ranked["customer_id"].equals(first[3:])
    counts = {
        code: notice.en.split()[0] for code, notice in told().items() if code != "expected_hits"
    }
    assert counts == {"excluded": "3", "unmatched_id": "1", "repeated_id": "1"}
    assert f"about {ranked['score'].sum():.0f} hits" in told()["expected_hits"].en


def test_identifiers_that_differ_only_by_zeros_stay_apart(churn, customers):
    table = customers(2, seed=2).with_columns(customer_id=pl.Series(["012", "12"]))
    ranked = churn.rank(table, exclude=pl.DataFrame({"customer_id": ["12"]}), on="customer_id")
    assert ranked["customer_id"].to_list() == ["012"]


def test_outcomes_are_never_dropped_in_silence_nor_multiplied(churn, customers, told):
    table = customers(100, seed=2)
    answers = table.select("customer_id", "churned")
    contrary = answers[5].with_columns(
        churned=pl.col("churned").replace({"yes": "no", "no": "yes"})
    )
    stranger = pl.DataFrame({"customer_id": "99999", "churned": "yes"})
    outcomes = pl.concat([answers[:90], answers[:3], contrary, stranger]).reverse()
    called = pl.concat([table, table[:2]]).drop("churned")
    found = churn.evaluate(called, outcomes=outcomes, on="customer_id")
    direct = churn.evaluate(pl.concat([table[:5], table[6:90]]))
    # BLAS may round a row's last digit by where the row lies in its batch.
    expected = direct.as_dict()["scores"].items()
    assert found.as_dict()["scores"] == {k: pytest.approx(v, rel=1e-12) for k, v in expected}
    counts = sorted((notice.code, int(notice.en.split()[0])) for notice in found.notices)
    assert counts == [
        ("no_outcome", 11),
        ("repeated_id", 2),
        ("repeated_id", 4),
        ("unmatched_id", 1),
    ]


def test_labels_spelt_otherwise_stop_an_evaluation(churn, customers):
    table = customers(100, seed=2).with_columns(pl.col("churned").replace({"yes": "left"}))
    with pytest.raises(mato.MatoError, match=r"do not match.*'left'"):
        churn.evaluate(table)


def test_adult_labels_match_despite_their_full_stops(data):
    model = mato.train(
        data / "tables/adult_train.csv", "column_15", models="logistic", effort="quick"
    )
    found = model.evaluate(data / "tables/adult_test.csv")
    assert (found.as_dict()["rows"], model.positive) == (16281, ">50K")
    assert found.scores["accuracy"].value > 0.84


def test_where_finds_a_level_however_it_is_spelt(churn, customers):
    cells = {"ok": ["Yes", "yes ", "ＹＥＳ", "No"] * 10, "flag": ["TRUE", "FALSE"] * 20}
    table = customers(40, seed=2).with_columns(
        **{name: pl.Series(values) for name, values in cells.items()},
        at=pl.Series([f"2024-01-02 {hour % 20}:30" for hour in range(40)]),
    )
    counts = {"ok = 'Yes'": 30, "ok <> 'yes'": 10, "flag = true": 20, "at > '2024-01-02 15:00'": 10}
    assert {where: churn.rank(table, where=where).height for where in counts} == counts


def test_each_identifier_matches_by_itself_and_an_empty_list_excludes_nobody(churn, new, tmp_path):
    listed = pl.DataFrame({"customer_id": ["1001", "1002", "01002", "1003"]})
    assert churn.rank(new, exclude=listed, on="customer_id").height == 197
    (tmp_path / "none.csv").write_text("customer_id\n")
    assert churn.rank(new, exclude=tmp_path / "none.csv", on="customer_id").height == 200


def test_outcomes_of_only_the_people_called_are_judged_against_everyone(churn, customers, told):
    table = customers(2000, seed=2)
    full, called = churn.evaluate(table, top=200).as_dict()["top"], churn.rank(table, top=200)
    late = churn.evaluate(table.drop("churned"), top=200, outcomes=called, on="customer_id")
    for found in (late.as_dict(), churn.evaluate(called, top=200).as_dict()):
        assert found["top"]["hits"] == pytest.approx(full["hits"])
        for name in ("random_hits", "estimated_hits"):
            assert found["top"][name] == pytest.approx(full[name], rel=0.2)
        assert "lift_at_k" not in found["scores"]
    assert "selected_outcomes" in told()


@pytest.mark.parametrize("top", [0, 0.1, 2.5, "ten"])
def test_top_is_a_count_of_rows(churn, new, top):
    for call in (churn.rank, churn.evaluate):
        with pytest.raises(mato.MatoError, match="--top takes 1 or more rows"):
            call(new, top=top)


@pytest.mark.parametrize("ending", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_a_list_that_mato_wrote_excludes_its_own_rows(churn, customers, tmp_path, ending):
    ids = ["+81-90-0000-0001", "=x", " @y", "-a", "＋８１ ３", "007", "'q", "a  b"]
    table = customers(len(ids), seed=2).with_columns(customer_id=pl.Series(ids))
    churn.rank(table, output=tmp_path / f"called{ending}")
    assert churn.rank(table, exclude=tmp_path / f"called{ending}", on="customer_id").is_empty()


@pytest.mark.parametrize(
    ("ids", "listed", "left"),
    [
        (["012", "7", "12"], ["12"], {"012", "7"}),
        (["12", "7", "012"], ["12"], {"012", "7"}),
        (["012", "7", "0012"], ["12"], {"7"}),
        (["090-1234-5678", "1-23", "AB"], ["9012345678", "12-3", "ab"], {"1-23"}),
    ],
)
def test_loose_matches_do_not_depend_on_batches(churn, customers, monkeypatch, ids, listed, left):
    table = read(customers(3, seed=2).with_columns(customer_id=pl.Series(ids)))
    options = {"exclude": pl.DataFrame({"customer_id": listed}), "on": "customer_id"}
    assert set(churn.rank(table, **options)["customer_id"]) == left
    monkeypatch.setattr("mato.model.model.batches", lambda *_: (table.take([n]) for n in range(3)))
    assert set(churn.rank(table, **options)["customer_id"]) == left


def test_identifiers_that_a_spreadsheet_rounded_are_refused(churn, new):
    with pytest.raises(mato.MatoError, match="lost digits"):
        churn.rank(new, exclude=pl.DataFrame({"customer_id": ["8.19012E+11"]}), on="customer_id")


def test_no_listed_row_is_taken_for_a_total_or_a_note(churn, customers, tmp_path):
    ids = ["ann", "bob", "cy", "total"]
    table = customers(4, seed=2).with_columns(customer_id=pl.Series(ids))
    (tmp_path / "no.csv").write_text("customer_id,calls\nann,1\nbob,2\ncy,3\ntotal,6\n")
    assert churn.rank(table, exclude=tmp_path / "no.csv", on="customer_id").is_empty()
