"""The report's effects, typical error, intervals and leaderboard."""

import re

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import mato
from mato.evaluation.summary import Entry
from mato.report.choice import why_chosen
from mato.report.ranges import typical_error

NASTY = "<b>%{x}$a$</b>"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    *numbers, noise = rng.uniform(0, 1, (5, 900))
    year, town = rng.integers(2001, 2009, 900), rng.choice([NASTY, "Nara"], 900)
    mean = 100 + 40 * sum(numbers) + 6 * (year - 2000) + 30 * (town == NASTY)
    weights = [f"{each:.2f} kg" for each in mean + (mean - 100) * (noise - 0.5) / 2]
    columns = {f"x{j}": each for j, each in enumerate(numbers)}
    return pl.DataFrame({**columns, "year": year, NASTY: town, "weight": weights})


@pytest.fixture(scope="module")
def model(table):
    return mato.train(table, "weight", models="linear", effort="quick", shuffle=True)


@pytest.mark.parametrize(("lang", "width"), [("en", 1200), ("ja", 390)])
def test_more_columns_unfold_and_nothing_overflows(model, open_page, lang, width):
    tab = open_page(model.report(lang=lang), width)
    drawn = tab.locator('figure[data-chart^="effect_"] .plot:has(svg)')
    assert drawn.count() == 4
    tab.locator('details:has(figure[data-chart^="effect_"]) > summary').press("Enter")
    drawn.nth(5).wait_for()
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    areas = tab.locator('figure[data-chart^="effect_"] .draglayer .xy .nsewdrag').all()
    assert len(areas) == 6 and min(area.bounding_box()["width"] for area in areas) > 130
    assert NASTY in tab.locator(".ytick text").all_text_contents()
    year = tab.locator('figure[data-chart="effect_year"]').inner_text()
    assert "2008" in year and "2,00" not in year


def test_the_typical_error_is_one_sentence_in_the_targets_units(model):
    said = typical_error(model.fitted.summary.assessment).en
    mean, _, worst, around = map(float, re.findall(r"([\d.]+) kg", said))
    held = model.held_out().sort("prediction")
    assert mean == pytest.approx(held["mistake"].mean(), abs=0.06)
    assert worst == pytest.approx(held["mistake"][600:].mean(), abs=0.06)
    assert around == pytest.approx(held["prediction"][600:].mean(), abs=0.6)
    assert "most where it is high" in said and said in model.report().html


@pytest.mark.parametrize(
    ("chosen", "best", "word"),
    [
        ("blend", "linear", "hindsight"),
        ("linear", "baseline", "baseline"),
        ("linear", "blend", "blend has a lower"),
        ("linear", "tree", "tree has a lower"),
    ],
)
def test_a_worse_loss_that_was_chosen_is_explained(model, chosen, best, word):
    board = Entry(best, 1.0, 0, 3), Entry(chosen, 1.1, 1, 3)
    summary = replace(model.fitted.summary, chosen=chosen, leaderboard=board)
    changed = mato.Model(replace(model.fitted, summary=summary))
    assert word in changed.as_dict()["why_chosen"]
    assert why_chosen(summary).ja in changed.report(lang="ja").html
    assert model.as_dict()["why_chosen"] is None
