"""The reported score must come from rows that chose nothing."""

import msgspec
import numpy as np
import polars as pl
import pytest

import mato
from mato.table.reading import read
from mato.workflow.options import TrainOptions
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Job
from mato.workflow.train.setup import Setup
from mato.workflow.train.training_fold import TrainingFold


def problem_of(table, target, **options):
    return Setup(read(table), target, TrainOptions(**options)).problem()


def test_random_labels_show_no_skill_even_with_a_many_level_category():
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "shop": [f"s{n}" for n in rng.integers(0, 500, 2000)],
            "x": rng.normal(size=2000),
            "y": rng.integers(0, 2, 2000),
        }
    )
    model = mato.train(table, "y")
    assert model.scores["roc_auc"].value == pytest.approx(0.5, abs=0.05)
    assert "no_skill" in [notice.code for notice in model.notices]


def test_copied_rows_do_not_flatter_a_forest():
    rng = np.random.default_rng(0)
    once = pl.DataFrame(
        {"a": rng.normal(size=150), "b": rng.normal(size=150), "y": rng.integers(0, 2, 150)}
    )
    model = mato.train(pl.concat([once] * 6), "y", models="forest")
    assert model.scores["roc_auc"].value < 0.7  # remembered copies would give 1
    assert not model.as_dict()["beats_baseline"]


def test_rows_that_are_equal_by_chance_are_learned_from():
    rng = np.random.default_rng(0)
    plan = rng.integers(0, 3, 600)
    table = pl.DataFrame(
        {"plan": np.array(list("abc"))[plan], "y": rng.random(600) < 0.1 + 0.4 * plan}
    )
    assert mato.train(table, "y", models="logistic").scores["roc_auc"].value > 0.8


@pytest.mark.parametrize(
    ("column", "cell"), [("age", 10**9), ("last_note", "zebra zebra"), ("region", "Mars")]
)
def test_a_validation_cell_changes_nothing_fitted_in_its_fold(customers, column, cell):
    table = customers(300, seed=3)
    problem = problem_of(table, "churned")
    fold = problem.folds[0]
    changed = table.clone()
    changed[int(fold.valid[0]), column] = cell
    other = problem_of(changed, "churned")
    np.testing.assert_array_equal(other.folds[0].train, fold.train)

    def fitted(problem, candidate):
        recipe, fit, _ = TrainingFold(problem, fold.train, fold.tune).fit(candidate)
        return msgspec.msgpack.encode((recipe, fit.record), enc_hook=lambda a: a.tobytes())

    for candidate in selection.choose(Job.of(problem), [], {}):
        assert fitted(problem, candidate) == fitted(other, candidate), candidate.name


def test_no_group_is_on_both_sides_of_a_fold():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(20), 5)
    table = pl.DataFrame(
        {
            "who": who,
            "day": np.tile(np.arange(5), 20),
            "x": rng.normal(size=100),
            "y": rng.integers(0, 2, 100),
        }
    )
    for options in ({}, {"time": "day"}):
        problem = problem_of(table, "y", group="who", **options)
        assert "who" not in problem.data
        for fold in problem.folds:
            assert not set(who[fold.train]) & set(who[fold.valid])
    assert sorted(
        np.concatenate([fold.valid for fold in problem_of(table, "y", group="who").folds])
    ) == list(range(100))


@pytest.mark.parametrize("periods", [2, 3, 50])
def test_under_time_order_every_validation_row_is_later(periods):
    rng = np.random.default_rng(0)
    day, x = rng.integers(0, periods, 300), rng.normal(size=300)
    table = pl.DataFrame({"day": day, "x": x, "y": x + rng.normal(size=300)})
    for fold in problem_of(table, "y", time="day").folds:
        assert day[fold.valid].min() > day[fold.train].max()
    model = mato.train(table, "y", time="day", models="linear")
    assert model.scores["rmse"].value == pytest.approx(1, abs=0.25)
    assert model.held_out().filter(day == 0)["prediction"].is_null().all()


def test_the_scores_are_those_of_the_held_out_predictions(churn):
    held = churn.held_out()
    truth = held["churned"] == "yes"
    assert churn.scores["roc_auc"].value == pytest.approx(
        mato.metrics.roc_auc_score(truth, held["p_yes"])
    )
    assert churn.scores["log_loss"].value == pytest.approx(
        mato.metrics.log_loss(truth, held["p_yes"])
    )
    worst = held.sort("mistake", descending=True).head(5)
    assert (worst["prediction"] != worst["churned"]).all()


def agrees(score, truth):
    """A 95% interval misses one draw in twenty. Twice its reach is four standard errors."""
    return abs(score.value - truth) < score.high - score.low


def test_the_interval_holds_the_loss_on_new_rows_and_probabilities_are_calibrated(churn, customers):
    later = customers(20_000, seed=9)
    found = churn.evaluate(later)
    assert agrees(churn.scores["log_loss"], found.scores["log_loss"].value)
    bins = found.summary.assessment.calibration
    assert np.abs(bins.predicted - bins.observed).mean() < 0.05


def test_the_same_seed_gives_the_same_file_on_any_threads(customers, tmp_path):
    for threads in (1, 2):
        mato.train(customers(200, seed=4), "churned", threads=threads).save(
            tmp_path / f"{threads}.mato"
        )
    assert (tmp_path / "1.mato").read_bytes() == (tmp_path / "2.mato").read_bytes()


def test_a_base_rate_corrects_a_balanced_sample():
    rng = np.random.default_rng(0)

    def draw(count, rate):
        y = rng.random(count) < rate
        return pl.DataFrame({"x": rng.normal(size=count) + 2 * y, "y": y.astype(int)})

    model = mato.train(draw(6000, 0.5), "y", base_rate=0.1, models="logistic")
    population = draw(100_000, 0.1)
    assert model.predict(population)["p_1"].mean() == pytest.approx(0.1, abs=0.006)
    reported, true = model.scores["precision"], model.evaluate(population).scores["precision"]
    assert agrees(reported, true.value)
    assert model.as_dict()["base_rate"] == pytest.approx(0.1)
    resampled = model.evaluate(draw(20_000, 0.5), base_rate=0.1).scores["precision"]
    assert resampled.value == pytest.approx(true.value, abs=0.04)


def no_skill(table, **options):
    return not mato.train(table, "y", **options).as_dict()["beats_baseline"]


def test_an_oversampled_class_and_a_doubled_file_show_no_skill():
    rng = np.random.default_rng(0)
    noise = pl.DataFrame(
        {"a": rng.normal(size=200), "b": rng.normal(size=200), "y": np.arange(200) < 8}
    )
    assert no_skill(pl.concat([noise] + [noise[:8]] * 23), models="forest")
    coarse = pl.DataFrame(rng.integers(0, 5, (500, 4)), list("abcd"))
    coarse = coarse.with_columns(who=pl.int_range(500), y=rng.integers(0, 2, 500))
    assert no_skill(pl.concat([coarse] * 2), models="forest", drop="who")


def test_a_repeated_identifier_becomes_the_group():
    rng = np.random.default_rng(0)
    who = np.repeat(np.arange(200), 3)
    table = pl.DataFrame({"customer_id": [f"C{n:04}" for n in who], "x": rng.normal(size=600)})
    table = table.with_columns(y=rng.integers(0, 2, 200)[who])
    assert no_skill(table, models="logistic")
    assert not no_skill(table, models="logistic", trust="customer_id")


@pytest.mark.parametrize("seed", range(5))
def test_a_handful_of_random_rows_shows_no_skill(seed):
    x = np.random.default_rng(seed).normal(size=8)
    assert no_skill(pl.DataFrame({"x": x, "y": [0, 1] * 4}), models="logistic")
