import pytest

from mato.core.errors import MatoError
from mato.core.notices import Phrase
from mato.report import charts
from mato.report.blocks import Chart, Fold, HtmlTable, Section
from mato.report.page import Page

NAMES = ["<b>x</b>", "</script><!--", "&amp; &#60;", "%{x} $a$", '<a href="x">y</a>', "01", "1"]


def bars(name):
    return Chart(name, name, charts.bars(NAMES, range(1, len(NAMES) + 1)))


def page_of(*blocks):
    section = Section(Phrase("Part", "部"), blocks)
    return Page(NAMES[1], "en", NAMES[0], NAMES, [section], NAMES)


def test_names_stay_text_in_labels_legends_and_hovers(open_page):
    lines = charts.figure([charts.line([0, 1], [i, i], name) for i, name in enumerate(NAMES)])
    table = HtmlTable(["name"], [[name] for name in NAMES])
    tab = open_page(page_of(bars("bars"), Chart("lines", "lines", lines), table))
    assert tab.title() == NAMES[1]
    for texts in (".opening p", ".alerts p", "td", "[data-chart=bars] .ytick", ".legendtext"):
        assert sorted(tab.locator(texts).all_text_contents()) == sorted(NAMES)
    for i, name in enumerate(NAMES):
        hover = "(plot, i) => Plotly.Fx.hover(plot, [{curveNumber: 0, pointNumber: i}])"
        tab.locator("[data-chart=bars] .plot").evaluate(hover, i)
        tab.locator(".hovertext").get_by_text(name, exact=True).first.wait_for()
    assert tab.locator("main b, main a:not(.modebar-btn)").count() == 0


def test_what_is_folded_away_appears_when_asked_for(open_page):
    table = HtmlTable(["n"], [[str(n)] for n in range(40)], shown=5)
    tab = open_page(page_of(bars("first"), Fold("More", [bars("folded")]), table))
    assert tab.locator(".plot:has(svg)").count() == 1
    assert tab.locator("td:visible").count() == 5
    tab.get_by_text("More").click()
    tab.get_by_text("All 40 rows").click()
    tab.wait_for_selector("[data-chart=folded] .bars")
    assert tab.locator("td:visible").count() == 40


def test_a_chart_displays_itself_in_a_notebook(open_page, tmp_path):
    notebook = tmp_path / "notebook.html"
    cell = page_of(bars("bars")).charts["bars"]._repr_html_()
    notebook.write_text(f'<meta charset="utf-8">{cell}', encoding="utf-8")
    frame = open_page(notebook).frames[-1]
    assert sorted(frame.locator(".ytick").all_text_contents()) == sorted(NAMES)


def test_a_page_never_replaces_an_input(tmp_path):
    source = tmp_path / "rows.csv"
    source.write_text("a\n1\n")
    with pytest.raises(MatoError, match="is an input"):
        page_of().save(source, [source])
