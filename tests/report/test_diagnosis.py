import numpy as np
import polars as pl
import pytest

import mato

HOSTILE = "<img src=x onerror=alert(1)>{x}"


def diagnosed(classes, **options):
    rng = np.random.default_rng(0)
    x, other = rng.uniform(0, 1, (2, max(160, 8 * classes)))
    y = x + rng.normal(0, 0.1, len(x))
    if classes:
        y = [f"{HOSTILE}{rank * classes // len(y)}c" for rank in y.argsort().argsort()]
    table = pl.DataFrame({"x": x, "other": other, HOSTILE: y})
    return mato.diagnose(table, HOSTILE, resamples=4, **options)


def trace(chart, name):
    (found,) = [each for each in chart.figure().data if each.name == name]
    return np.array(found.x), np.array(found.y)


@pytest.mark.parametrize(
    ("classes", "lang", "width"), [(0, "en", 1200), (2, "ja", 380), (77, "en", 380)]
)
def test_the_page_draws_offline_and_names_stay_text(open_page, classes, lang, width):
    page = diagnosed(classes, models="tree").report(lang=lang)
    tab = open_page(page, width)
    assert {"parts", "dartboard", "learning_curve", "complexity"} <= set(page.charts)
    assert tab.locator(".js-plotly-plot").count() == len(page.charts) == 7
    assert HOSTILE in tab.inner_text("h1")
    assert {"en": "bias² + noise", "ja": "バイアス² + ノイズ"}[lang] in tab.inner_text("main")
    assert not tab.locator("img").count()
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("classes", [0, 2])
def test_across_is_each_models_miss(classes):
    found = diagnosed(classes, row=9)
    at = found.study.position(9)
    misses = found.study.findings[0].predictions[:, at, 0] - found.study.holdout.observed[at, 0]
    across, _ = trace(found.dartboard(), "Darts")
    assert sorted(across) == pytest.approx(sorted(misses))
    assert trace(found.dartboard(), "Centre")[0] == pytest.approx([misses.mean()])


@pytest.mark.parametrize("classes", [3, 9])
def test_distance_is_the_probability_denied_to_the_true_class(classes):
    found = diagnosed(classes, models="logistic", row=9)
    at = found.study.position(9)
    right = found.study.findings[0].predictions[:, at] @ found.study.holdout.observed[at]
    assert sorted(np.hypot(*trace(found.dartboard(), "Darts"))) == pytest.approx(sorted(1 - right))


def test_it_displays_itself_and_keeps_each_models_charts_apart():
    found = diagnosed(0)
    assert found._repr_html_().startswith("<iframe")
    assert {"linear_dartboard", "tree_complexity"} <= set(found.report().charts)
    with pytest.raises(mato.MatoError, match="not a test row"):
        found.dartboard(10_000)


def test_a_boards_title_is_true_of_its_own_model():
    found = diagnosed(2)
    for finding in found.study.findings:
        misses = finding.predictions[..., 0] - found.study.holdout.observed[:, 0]
        errors, scatters = (misses**2).mean(axis=0), misses.var(axis=0)
        for at, number in enumerate(found.study.info.numbers):
            title = found[finding.name].dartboard(int(number)).chart.title.en
            assert "small" not in title or errors[at] <= np.median(errors)
            assert "large" not in title or errors[at] >= np.median(errors)
            assert "scatter" not in title or scatters[at] > errors[at] / 2 - 1e-12
            assert "off-centre" not in title or scatters[at] < errors[at] / 2 + 1e-12
