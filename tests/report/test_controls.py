"""Each kind of page in a browser: its controls, and its labels on a phone."""

import numpy as np
import polars as pl
import pytest

import mato

# Pairs of texts of one chart that lie on each other, and texts that its edge cuts.
CLASHES = """() => [...document.querySelectorAll(".js-plotly-plot")].flatMap((plot) => {
  const frame = plot.getBoundingClientRect();
  const texts = [...plot.querySelectorAll("svg text")]
    .filter((each) => each.textContent.trim() && each.checkVisibility({ visibilityProperty: true }))
    .filter((each) => Math.abs(each.getCTM().a * each.getCTM().b) < 0.1) // not slanted
    .map((each) => [each.textContent, each.getBoundingClientRect()]);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1 &&
    Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 4;
  const name = plot.closest("figure").dataset.chart;
  return texts.flatMap(([text, box], i) => [
    ...texts.slice(0, i).filter(([, its]) => meet(box, its)).map(([other]) => [name, text, other]),
    ...(box.left < frame.left - 2 || box.right > frame.right + 2 ? [[name, text, "edge"]] : []),
  ]);
})"""


@pytest.fixture(scope="module")
def results(customers):
    rows = customers(400, seed=1).drop("last_note")
    rows = rows.rename(
        {"monthly_fee": "月額の利用料金（税込み）", "support_calls": "support_calls_last_year"}
    )
    numbers = rows.select("age", "support_calls_last_year").drop_nulls().to_numpy()
    y = numbers[:, 0] + 9 * numbers[:, 1] > 55
    alike = np.random.default_rng(0).normal(size=(200, 3)) @ np.random.default_rng(1).normal(
        size=(3, 8)
    )
    model = mato.train(rows, "churned", models="logistic", effort="quick")
    return {
        "train": model,
        "number": mato.train(rows.drop_nulls("age"), "age", models="linear", effort="quick"),
        "evaluate": model.evaluate(rows),
        "diagnose": mato.diagnose(rows, "churned", models="logistic,tree", resamples=4),
        "pca": mato.pca(pl.DataFrame(alike, [f"都道府県別の指標その{j}" for j in range(8)]), k=2),
        "cluster": mato.cluster(rows, describe="churned"),
        "curves": mato.loss_curves(numbers, y),
    }


PAGES = ["train", "number", "evaluate", "diagnose", "pca", "cluster", "curves"]


@pytest.mark.parametrize("lang", ["en", "ja"])
@pytest.mark.parametrize("name", PAGES)
def test_a_page_fits_a_phone_and_its_links_and_buttons_work(open_page, results, name, lang):
    tab = open_page(results[name].report(lang=lang), 390)
    assert tab.evaluate(CLASHES) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    buttons = tab.locator(".modebar-btn").evaluate_all("all => all.map(b => b.ariaLabel)")
    assert buttons and all(label.isascii() == (lang == "en") for label in buttons)
    tab.locator("nav a").last.press("Enter")
    assert tab.evaluate(
        "document.activeElement === [...document.querySelectorAll('section')].pop()"
    )


def test_the_slider_agrees_with_its_figures_after_going_back(open_page, results):
    tab = open_page(results["train"].report())
    other = open_page(results["curves"].report()).url
    tab.locator("#contacts-range").fill("333")
    tab.goto(other)
    tab.go_back()
    tab.wait_for_selector("body[data-ready]", state="attached")
    hits, wasted = (int(tab.locator(name).text_content()) for name in ("#hits", "#wasted"))
    assert {int(tab.input_value(name)) for name in ("#contacts", "#contacts-range")} == {
        hits + wasted
    }


def test_the_kept_components_stand_out_with_their_sum(results):
    found = results["pca"]
    kept, rest, _ = found.report(lang="en").charts["scree"].figure().data
    assert kept.name == f"Kept: PC1 to PC2 ({found.cumulative_ratio[-1]:.1%})"
    assert (list(kept.x), rest.name, rest.x[0]) == ([1, 2], "Not kept", 3)


def test_the_parts_of_a_diagnosis_add_up_as_shown(open_page, results):
    tab = open_page(results["diagnose"].report(lang="en"))
    for fold in tab.locator("summary").all():
        fold.click()
    for row in tab.locator("tbody tr").all():
        bias, variance, total = (cell.split() for cell in row.locator("td").all_inner_texts()[1:4])
        assert float(bias[0]) + float(variance[0]) == pytest.approx(float(total[0]), abs=1e-12)
        assert sum(int(each[1].strip("<>%")) for each in (bias, variance)) == 100


@pytest.mark.parametrize("lang", ["en", "ja"])
def test_a_boundary_is_drawn_in_a_notebook_and_its_legend_hides_a_class(open_page, tmp_path, lang):
    X = np.random.default_rng(0).normal(size=(90, 2))
    y = np.where(X[:, 0] > 0, "<b>x</b>", "%{y}")
    cell = mato.decision_boundary(mato.LogisticRegression(), X, y, lang=lang)._repr_html_()
    (notebook := tmp_path / "notebook.html").write_text(f'<meta charset="utf-8">{cell}', "utf-8")
    frame = open_page(notebook, 390).frames[-1]
    assert frame.evaluate(CLASHES) == [] and frame.locator(".hm image").count() == 1
    assert frame.locator(".legendtext").all_text_contents()[:2] == ["%{y}", "<b>x</b>"]
    frame.locator(".legendtoggle").first.click()
    frame.wait_for_selector(".scatterlayer .trace:nth-child(3)", state="detached")
    assert (
        frame.locator(".scatterlayer .trace").first.locator(".point").count() == (X[:, 0] > 0).sum()
    )


def test_labels_of_large_numbers_do_not_overlap_on_a_phone(open_page):
    random = np.random.default_rng(0)
    kind, x = random.integers(0, 4, 300), random.normal(size=300)
    names = np.array([f"a rather long name of level {each}" for each in range(4)])[kind]
    rows = pl.DataFrame({"kind": names, "x": x, "y": 1_234_000 + 100 * (kind + x)})
    tab = open_page(mato.train(rows, "y", models="linear").report(), 390)
    assert tab.evaluate(CLASHES) == []
    assert tab.locator("[data-chart=effect_kind] .xtick[style*=hidden]").count()
    found = mato.diagnose(rows.with_columns(y=1e7 * x**2), "y", models="linear", resamples=4)
    assert open_page(found.report(), 390).evaluate(CLASHES) == []
    marks = found.report().charts["dartboard"].figure().layout.xaxis.ticktext
    assert marks[-1].endswith("M")
