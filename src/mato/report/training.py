"""The training report."""

from mato.core.notices import Language, Phrase
from mato.evaluation.summary import Training
from mato.report.blocks import Section, Table
from mato.report.page import Page
from mato.report.wording import number


def training_page(summary: Training, lang: Language) -> Page:
    found = summary.assessment
    rows = [[name, number(score.value)] for name, score in found.scores.items()]
    scores = Table([Phrase("Measure", "指標"), Phrase("Score", "値")], rows)
    sections = [Section(Phrase("Scores", "スコア"), [scores])]
    return Page(found.target, lang, summary.source, [summary.validation], sections, summary.notices)
