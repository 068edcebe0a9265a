"""The training and evaluation reports, from summaries of synthetic predictions."""

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import mato
from mato.core.notices import Notice, Phrase
from mato.evaluation.assessment import NO_SKILL, assess
from mato.evaluation.scores import Predictions
from mato.evaluation.summary import (
    Comparison,
    Entry,
    EvaluationSummary,
    Preprocessing,
    Score,
    Training,
)
from mato.report.evaluation import evaluation_page
from mato.report.training import training_page

HOSTILE = ("<b>x</b>", "</script><img src=x>", "%{x} $a$ {0}", "&lt; =1+1", "01", "1")


def assessed(y, predicted, probabilities, labels=(), top=None):
    positive = 1 if len(labels) == 2 else None
    ones = np.ones(len(y))
    nothing = Predictions(y, ones * y.mean(), None, ones)
    if labels:
        even = np.full(probabilities.shape, 1 / len(labels))
        nothing = Predictions(y, np.zeros_like(y), even, ones, positive)
    return assess(
        Predictions(y, predicted, probabilities, ones, positive),
        nothing,
        np.arange(len(y)),
        target=HOSTILE[0],
        labels=labels,
        threshold=0.5 if positive else None,
        rate_was_given=False,
        top=top,
    )


def binary(y, p, labels=("no", "yes"), top=None):
    y, p = np.asarray(y), np.asarray(p)
    return assessed(y, (p >= 0.5).astype(int), np.column_stack([1 - p, p]), labels, top)


def noisy_binary(rows=600, labels=("no", "yes"), sharpness=0.5):
    rng = np.random.default_rng(0)
    p = rng.beta(sharpness, sharpness, rows)
    return binary((rng.random(rows) < p).astype(int), p, labels)


def multiclass(labels, rows=900):
    rng = np.random.default_rng(0)
    y = rng.integers(len(labels), size=rows)
    odds = np.exp(rng.normal(size=(rows, len(labels))) + 2 * np.eye(len(labels))[y])
    return assessed(y, odds.argmax(axis=1), odds / odds.sum(axis=1, keepdims=True), labels)


def regression(rows=300):
    predicted, noise = np.random.default_rng(0).normal(size=(2, rows))
    return assessed(predicted + noise / 2, predicted, None)


def training(found, columns=HOSTILE, notices=()):
    return Training(
        source=HOSTILE[1],
        rows=found.rows,
        validation=Phrase("Five folds.", "5 分割です。"),
        chosen="perceptron",
        assessment=found,
        leaderboard=(Entry("perceptron", 0.4, 1.0, 5), Entry("tree", 0.6, 0.0, 2, "depth=3")),
        preprocessing=tuple(
            Preprocessing(c, "text", 3, True, Phrase("Used.", "使用。")) for c in columns
        ),
        importance={name: 1 / (i + 1) for i, name in enumerate(columns)},
        words=dict.fromkeys(found.labels or "+-", HOSTILE) if columns else {},
        epochs={"perceptron": np.array([9.0, 4.0, 0.0])} if columns else {},
        notices=tuple(notices),
    )


def evaluated(found, before=None, comparison=None, notices=(), verdict="as_expected"):
    notices = tuple(notices)
    return EvaluationSummary(HOSTILE[0], found, before or found, comparison, notices, verdict, ())


def rival(found, difference):
    shift = Score(difference, difference - 0.01, difference + 0.01)
    scores = {name: score.value - difference for name, score in found.scores.items()}
    return Comparison(HOSTILE[1], scores, dict.fromkeys(scores, shift))


def opening(page):
    return " ".join(paragraph.say(page.lang) for paragraph in page.opening)


# Ten rows, from the likeliest down: yes yes no yes | no no yes no no no.
TEN = binary(
    [1, 1, 0, 1, 0, 0, 1, 0, 0, 0], [0.9, 0.8, 0.7, 0.6, 0.4, 0.3, 0.25, 0.2, 0.1, 0.05], top=2
)
ODD = {
    "no positives": lambda: binary([0] * 5, [0.1, 0.2, 0.3, 0.6, 0.7]),
    "only positives": lambda: binary([1] * 3, [0.2, 0.6, 0.7]),
    "a constant model": lambda: binary([0, 1, 0, 0], [0.25] * 4),
    "a perfect model": lambda: binary([0, 1] * 5, [0.0, 1.0] * 5),
    "one row": lambda: binary([1], [0.7]),
    "absent classes": lambda: multiclass(tuple("abcdefghijkl"), rows=3),
    "a constant number": lambda: assessed(np.ones(4), np.ones(4), None),
    "one number": lambda: regression(rows=1),
}


def test_the_slider_counts_by_contacts_and_by_threshold(open_page):
    tab = open_page(training_page(training(TEN), "en"))

    def figures():
        return tab.locator(".slider output").all_text_contents()

    def dot():
        plot = tab.locator("[data-chart=precision_recall] .plot")
        return plot.evaluate("plot => [plot.data[2].x[0], plot.data[2].y[0]]")

    assert figures() == ["3", "1", "1", "75.0%", "75.0%"]
    tab.locator("#contacts-range").press("ArrowRight")
    assert figures() == ["3", "2", "1", "60.0%", "75.0%"]
    assert (tab.input_value("#threshold"), dot()) == ("0.4", [0.75, 0.6])
    tab.fill("#threshold-range", "0.75")
    assert figures() == ["2", "0", "2", "100.0%", "50.0%"]
    assert (tab.input_value("#contacts"), dot()) == ("2", [0.5, 1])
    tab.fill("#threshold", "1")
    assert figures() == ["0", "0", "4", "–", "0.0%"]
    tab.fill("#contacts", "999")
    assert figures() == ["4", "6", "0", "40.0%", "100.0%"]
    tab.get_by_text("Back to the start").click()
    assert figures() == ["3", "1", "1", "75.0%", "75.0%"]


def test_the_threshold_shown_admits_the_rows_that_are_counted(open_page):
    probabilities = [0.99998, 0.99996, 2 / 3, 2 / 3, 0.57, 0.1]
    tab = open_page(training_page(training(binary([1, 1, 1, 0, 1, 0], probabilities)), "en"))
    for contacts, threshold in [("1", "0.99998"), ("2", "0.9999"), ("4", "0.6666"), ("5", "0.57")]:
        tab.fill("#contacts", contacts)
        assert tab.input_value("#threshold") == threshold
        tab.fill("#threshold", threshold)
        assert tab.input_value("#contacts") == contacts


def test_the_steps_of_the_curve_enclose_the_average_precision():
    curve = training_page(training(TEN), "en").charts["precision_recall"].figure().data[0]
    assert curve.line.shape == "vh"
    assert np.diff(curve.x) @ curve.y[1:] == pytest.approx((1 + 1 + 3 / 4 + 4 / 7) / 4)


@pytest.mark.parametrize(
    ("found", "lang", "width"),
    [
        (lambda: noisy_binary(labels=HOSTILE[1:3]), "en", 360),
        (lambda: multiclass(HOSTILE), "ja", 1200),
        (regression, "ja", 360),
    ],
)
def test_hostile_names_stay_text_and_the_page_fits_its_window(open_page, found, lang, width):
    found, notices = found(), [Notice(name, name, "other") for name in HOSTILE]
    page = training_page(training(found, notices=notices), lang)
    tab = open_page(page, width)
    for texts in ("[data-chart=importance] .ytick", ".notes li", ".chip"):
        assert set(tab.locator(texts).all_text_contents()) == set(HOSTILE)
    ticks = tab.locator("[data-chart=confusion] .xtick").all_text_contents()
    assert sorted(ticks) == sorted(found.labels)
    assert HOSTILE[0] in tab.inner_text("h1")
    assert tab.locator("main :is(b, img)").count() == 0
    assert tab.locator(".plot:has(svg)").count() == len(page.charts)
    assert tab.evaluate("document.documentElement.scrollWidth") == width


def test_an_evaluation_opens_at_the_top_of_its_list(open_page):
    found = replace(TEN, top=replace(TEN.top, estimated_hits=1.2))
    tab = open_page(evaluation_page(evaluated(found, comparison=rival(found, -0.1)), "en"), 360)
    said = tab.inner_text(".opening")
    assert "The top 2 rows held 2 “yes”, where random picks would hold about 1" in said
    assert "Training had estimated 1." in said
    assert f"clearly better than “{HOSTILE[1]}”" in said
    assert (tab.input_value("#contacts"), tab.inner_text("#hits")) == ("2", "2")
    assert tab.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.filterwarnings("error::RuntimeWarning:mato.report")
@pytest.mark.parametrize("case", ODD)
def test_odd_summaries_make_pages(case):
    found = ODD[case]()
    found.check()
    before = noisy_binary(50) if found.task == "binary" else found
    for lang in ("en", "ja"):
        trained = training_page(training(found, columns=()), lang)
        checked = evaluation_page(evaluated(found, before, rival(found, 0)), lang)
        for page in (trained, checked):
            body = page.html.partition("<main>")[2].partition("</main>")[0].lower()
            assert "calibration" in page.charts
            assert "nan" not in body and "infinity" not in body


@pytest.mark.parametrize("case", ["no positives", "a constant model"])
def test_the_slider_works_on_odd_summaries(open_page, case):
    tab = open_page(evaluation_page(evaluated(ODD[case]()), "en"))
    tab.fill("#contacts", "4")
    assert tab.inner_text("#wasted") == ("4" if case == "no positives" else "3")
    assert "NaN" not in tab.inner_text("main")


def test_every_report_states_its_rate():
    given = replace(TEN, rates=(0.88, 0.12), rate_was_given=True)
    for found, stated in [(TEN, "40.0% of rows are “yes”, as in"), (given, "12.0% of rows are")]:
        assert stated in opening(training_page(training(found), "en"))
        assert stated in opening(evaluation_page(evaluated(found), "en"))
    assert "as given by --base-rate" in opening(training_page(training(given), "en"))


def test_grave_notices_come_first_and_change_the_advice():
    found, leak = noisy_binary(), Notice("Leak!", "リーク", "leak", "01")
    page = training_page(training(found, notices=[Notice("Minor", "小", "other"), leak]), "en")
    assert page.alerts == [leak]
    assert page.html.index("Leak!") < page.html.index('class="opening"') < page.html.index("Minor")
    assert "make sure that “01” would be known" in opening(page)
    useless = replace(found, beats_baseline=False)
    page = training_page(training(useless, notices=[NO_SKILL]), "en")
    assert page.alerts == [NO_SKILL] and "do not act on this model" in opening(page)
    assert evaluation_page(evaluated(useless, verdict="no_skill"), "en").alerts
    seen = Notice("Seen", "既知", "training_rows")
    page = evaluation_page(evaluated(found, comparison=rival(found, -0.1), notices=[seen]), "en")
    assert page.alerts == [seen]
    assert "cannot be relied on" in opening(page) and "clearly better" not in opening(page)


def test_an_evaluation_advises_by_what_it_found():
    good, poor = noisy_binary(), noisy_binary(sharpness=2)
    drift = Notice("Shifted", "変化", "drift", "age")
    for summary, advice in [
        (evaluated(good), "nothing here calls for training again"),
        (evaluated(poor, good, verdict="worse"), "train again on recent rows"),
        (evaluated(good, poor), "That is better than"),
        (evaluated(good, notices=[drift]), "“age” have shifted"),
        (evaluated(good, comparison=rival(good, 0.1)), "consider using the other model"),
        (evaluated(good, comparison=rival(good, 0.005)), "cannot tell this model from"),
    ]:
        assert advice in opening(evaluation_page(summary, "en"))


def test_a_page_stays_small():
    names = tuple(f"とても長い名前がついている項目の第{i}番目" for i in range(5000))
    crowded = replace(multiclass(names[:100]), confusion=np.ones((100, 100)))
    for found in (noisy_binary(1_000_000), crowded, multiclass(names[:1000])):
        assert len(training_page(training(found, names), "ja").html.encode()) < 8e6


def test_a_trained_model_reports_and_displays_itself(open_page, tmp_path):
    x = np.random.default_rng(0).normal(size=(2, 400))
    rows = pl.DataFrame({"<i>a</i>": x[0], "y": np.where(x[0] + x[1] > 0, "yes", "no")})
    model = mato.train(rows[:300], "y", models="logistic")
    assert "hits" in model.evaluate(rows[300:], top=20).report().charts
    notebook = tmp_path / "notebook.html"
    notebook.write_text(f'<meta charset="utf-8">{model._repr_html_()}', encoding="utf-8")
    frame = open_page(notebook).frames[-1]
    frame.click("nav >> text=Columns")
    assert "<i>a</i>" in frame.inner_text("section:last-of-type")
    assert f"{model.scores['roc_auc'].value:.3f}" in frame.inner_text(".opening")
