"""The pages of `pca` and `cluster`."""

import numpy as np
import polars as pl
import pytest

import mato

ODD = "</script><img src=x onerror=alert(1)><b>%{x}{y}$a$"


def table(rows=90, width=3):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(rows, width)) + 5 * (np.arange(rows) % 3)[:, None]
    return pl.DataFrame(numbers, [f"x{j}" for j in range(width)], orient="row")


@pytest.mark.parametrize(("lang", "width"), [("en", 1200), ("ja", 380)])
def test_odd_names_stay_text(open_page, lang, width):
    odd = table().rename({"x0": ODD})
    odd = odd.with_columns(kind=pl.Series([ODD, "<i>b</i>", None] * 30))
    for found, charts in (
        (mato.pca(odd, color="kind"), ["scree", "biplot", "loadings", "covariance"]),
        (mato.cluster(odd), ["map", "silhouette", "elbow"]),
    ):
        page = found.report(lang=lang)
        tab = open_page(page, width)
        assert list(page.charts) == charts
        assert tab.locator(".js-plotly-plot").count() == len(charts)
        assert ODD in tab.inner_text("main") and not tab.locator("main img, main b").count()
        assert tab.evaluate("document.documentElement.scrollWidth") <= width


def test_the_biplot_has_a_dot_for_each_row_unless_loaded(open_page, tmp_path):
    found = mato.pca(table(), color="x1")
    found.save(tmp_path / "model.mato")
    for model, dots in ((found, 90), (mato.load(tmp_path / "model.mato"), 0)):
        tab = open_page(model.report().charts["biplot"])
        traces = tab.evaluate("document.querySelector('.plot').data")
        assert sum(len(each["x"]) for each in traces if each["mode"] == "markers") == dots


def test_long_levels_differ_in_the_biplots_legend():
    shops = [f"department_store_{side}_branch_office" for side in ("east", "north", "west")]
    found = mato.pca(table().with_columns(shop=pl.Series(shops * 30)), color="shop")
    traces = found.report().charts["biplot"].figure().data
    names = [each.name for each in traces if each.showlegend and each.x]
    assert names == ["…_east_branch_office", "…_north_branch_office", "…_west_branch_office"]


@pytest.mark.parametrize(("rows", "width"), [(50_000, 3), (60, 500), (30, 1)])
def test_pages_stay_small(rows, width):
    for found in (mato.pca(table(rows, width)), mato.cluster(table(rows, width), k=25)):
        assert len(found.report().html.encode()) < 8_000_000
        assert found._repr_html_().startswith("<iframe")
