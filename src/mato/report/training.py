"""The training report."""

from mato.core.notices import Language, Phrase
from mato.evaluation.summary import Training
from mato.report import findings, learned
from mato.report.effects import effects_section
from mato.report.mistakes import mistakes_section, routing_section
from mato.report.page import Page
from mato.report.ranked import ranking_section
from mato.report.residuals import residuals_section
from mato.report.wording import fill, joined, quoted

_FEW_ROWS = 200
_NEXT = {
    "binary": Phrase(
        "Next: choose below how many to contact, and list them from new rows with mato rank. "
        "When their outcomes are known, check with mato evaluate.",
        "次は、下のスライダーで連絡する件数を決め、mato rank で新しいデータからリストを"
        "作ってください。結果が出たら mato evaluate で効果を確かめられます。",
    ),
    "multiclass": Phrase(
        "Next: see below which classes get mixed up, then label new rows with mato predict, "
        "leaving the doubtful ones to a person with --min-probability.",
        "次は、取り違えやすいクラスを下で確かめてから、mato predict で新しいデータを"
        "分類してください。--min-probability を使うと、自信のない行を人の確認に回せます。",
    ),
    "regression": Phrase(
        "Next: see below whether errors of this size will do, then predict new rows with "
        "mato predict.",
        "次は、この大きさの誤差で用が足りるかを下で確かめてから、"
        "mato predict で新しいデータを予測してください。",
    ),
}


def training_page(summary: Training, lang: Language) -> Page:
    found = summary.assessment
    alerts, notices = findings.triage(summary.notices)
    sections = [
        findings.notices_section(notices),
        findings.scores_section(found, summary.validation),
        ranking_section(found),
        mistakes_section(found),
        routing_section(found),
        residuals_section(found),
        learned.reasons_section(summary),
        effects_section(summary),
        learned.models_section(summary),
        learned.columns_section(summary),
    ]
    title = fill("Predicting {target}", "{target}の予測モデル", target=quoted(found.target))
    subtitle = fill(
        "Training report · {source} · {rows} rows",
        "学習レポート · {source} · {rows} 行",
        source=summary.source,
        rows=f"{summary.rows:,}",
    )
    opening = [_found(summary), _trust(summary), _advice(summary)]
    return Page(title, lang, subtitle, opening, sections, alerts)


def _kept_leaks(summary: Training) -> list[str]:
    suspects = {notice.column for notice in summary.notices if notice.code == "leak"}
    return [each.column for each in summary.preprocessing if each.used and each.column in suspects]


def _ranks_only(summary: Training) -> bool:
    return any(notice.code == "ranks_only" for notice in summary.notices)


def _found(summary: Training) -> Phrase:
    found = summary.assessment
    if found.beats_baseline:
        en = "The model predicts {target} better than chance."
        ja = "{target}を、当て推量より高い精度で予測できています。"
    elif _ranks_only(summary):
        en = "The model ranks rows by {target} better than chance, but its values are rough."
        ja = "{target}の順位づけは当て推量より優れていますが、予測値そのものは目安です。"
    else:
        en = "The model predicts {target} no better than knowing nothing."
        ja = "{target}を予測できるとは言えません。"
    sentences = [fill(en, ja, target=quoted(found.target)), findings.performance(found)]
    largest = max(summary.importance.values(), default=0)
    leading = [name for name, rise in summary.importance.items() if rise > 0.1 * largest > 0]
    if found.beats_baseline and leading and len(summary.importance) > 1:
        en, ja = "It relies most on {columns}.", "主な手がかりは{columns}です。"
        sentences.append(fill(en, ja, columns=quoted(*leading[:3])))
    return joined(sentences)


def _trust(summary: Training) -> Phrase:
    found = summary.assessment
    held_out = fill(
        "The scores come from {rows} rows that the model had not seen.",
        "スコアは、学習に使っていない {rows} 行で測りました。",
        rows=f"{found.rows:,}",
    )
    sentences = [held_out, findings.main_score(found)]
    if _kept_leaks(summary):
        en = "But a column may give the answer away, and then the scores are too good to be true."
        ja = "ただし答えを含む疑いのある列を使っており、スコアが実力より高いおそれがあります。"
        sentences.append(Phrase(en, ja))
    if found.rows < _FEW_ROWS:
        en, ja = "With so few rows, take them as rough.", "行数が少ないため、目安と考えてください。"
        sentences.append(Phrase(en, ja))
    return joined([*sentences, findings.assumed_rate(found)])


def _advice(summary: Training) -> Phrase:
    if leaks := _kept_leaks(summary):
        return fill(
            "Next: make sure that {columns} would be known at the time of predicting. If not, "
            "train again with --drop.",
            "まず、{columns}が予測する時点で分かる情報かを確かめてください。"
            "そうでなければ --drop で除いて学習し直します。",
            columns=quoted(*leaks[:3]),
        )
    if _ranks_only(summary):
        return Phrase(
            "Next: use the order that mato rank gives. More rows would make the values surer.",
            "mato rank の順位を使ってください。行を増やすと、予測値も確かになります。",
        )
    if not summary.assessment.beats_baseline:
        return Phrase(
            "Next: do not act on this model. Add columns that bear on the target, or more rows, "
            "and train again.",
            "このモデルは判断に使わないでください。"
            "目的の列に関係する列や行を増やして、学習し直しましょう。",
        )
    return _NEXT[summary.assessment.task]
