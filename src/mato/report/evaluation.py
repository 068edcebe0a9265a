"""The report of `evaluate`: did the model work on new rows?"""

from mato.core.notices import Language, Phrase
from mato.evaluation.summary import Assessment, EvaluationSummary
from mato.evaluation.verdict import main_measure, trend
from mato.report import charts, findings
from mato.report.blocks import Block, Chart, Notes, Section, Text, Words
from mato.report.comparison import comparison_section, verdict
from mato.report.conclusion import advice, drifted, verdict_sentence
from mato.report.measures import measures_of
from mato.report.mistakes import mistakes_section, routing_section
from mato.report.page import Page
from mato.report.ranked import ranking_section
from mato.report.residuals import residuals_section
from mato.report.wording import fill, joined, percent, quoted
from mato.table.table import file_name

_DRIFT = ("drift", "unseen_level", "unseen_label")
_TRENDS = {
    1: Phrase(
        "That is better than the {} estimated at training.", "学習時の {} より良い成績です。"
    ),
    0: Phrase(
        "That is within chance of the {} estimated at training.",
        "学習時の {} との差は誤差の範囲です。",
    ),
    -1: Phrase(
        "That is worse than the {} estimated at training.", "学習時の {} より悪化しました。"
    ),
}


def evaluation_page(summary: EvaluationSummary, lang: Language) -> Page:
    found = summary.assessment
    before = None if summary.verdict == "not_comparable" else summary.at_training
    alerts, notices = findings.triage(summary.notices)
    sections = [
        findings.notices_section([notice for notice in notices if notice.code not in _DRIFT]),
        _hits_section(found),
        comparison_section(summary),
        _drift_section(summary),
        findings.scores_section(found, before=before),
        ranking_section(found, start_at_top=True),
        mistakes_section(found),
        routing_section(found),
        residuals_section(found, is_new=True),
    ]
    title = fill(
        "Checking the model of {target}", "{target}の予測の検証", target=quoted(found.target)
    )
    subtitle = fill(
        "Evaluation report · {source} · {rows} rows",
        "評価レポート · {source} · {rows} 行",
        source=file_name(summary.source),
        rows=f"{found.rows:,}",
    )
    opening = [_found(summary), _trust(summary), advice(summary)]
    is_grave = summary.verdict in ("no_skill", "miscalibrated")
    grave = [*alerts, verdict_sentence(summary)] if is_grave else alerts
    return Page(title, lang, subtitle, opening, sections, grave)


def _found(summary: EvaluationSummary) -> Phrase:
    found, top = summary.assessment, summary.assessment.top
    if top is None or found.positive is None:
        en, ja = "The model was tried on {rows} rows.", "{rows} 行でモデルを検証しました。"
        sentences = [fill(en, ja, rows=f"{found.rows:,}"), findings.performance(found)]
        return joined([*sentences, verdict(summary)])
    hits = fill(
        "The top {k} rows held {hits} {positive}, where random picks would hold about {random}.",
        "上位 {k} 件のうち {hits} 件が{positive}でした。無作為に選んだ場合は約 {random} 件です。",
        k=f"{top.k:,}",
        hits=f"{top.hits:,.0f}",
        positive=quoted(found.positive),
        random=f"{top.random_hits:,.0f}",
    )
    estimate: Words = ""
    if top.estimated_hits is not None:
        count = f"{top.estimated_hits:,.0f}"
        estimate = Phrase(
            f"Training had estimated {count}.", f"学習時の見込みは {count} 件でした。"
        )
    return joined([hits, estimate, verdict(summary)])


def _trust(summary: EvaluationSummary) -> Phrase:
    now, before = summary.assessment, summary.at_training
    if summary.verdict == "not_comparable":
        return verdict_sentence(summary)
    key, change = main_measure(now, before), _TRENDS[trend(now, before)]
    estimate = measures_of(now)[key].write(before.scores[key].value)
    sentences: list[Words] = [
        verdict_sentence(summary) if summary.verdict == "inconclusive" else "",
        findings.main_score(now, key),
        Phrase(change.en.format(estimate), change.ja.format(estimate)),
        *(notice for notice in summary.notices if notice.code == "miscalibrated"),
    ]
    if shifted := drifted(summary):
        en, ja = "The values of {columns} have shifted.", "{columns}の分布が変わっています。"
        if len(shifted) > 3:
            en = "The values of {count} columns have shifted, among them {columns}."
            ja = "{columns}など {count} 列の分布が変わっています。"
        sentences.append(fill(en, ja, columns=quoted(*shifted[:3]), count=f"{len(shifted):,}"))
    return joined([*sentences, findings.assumed_rate(now)])


def _hits_section(found: Assessment) -> Section:
    title, top = Phrase("Did the list work?", "リストの効果"), found.top
    if top is None or found.positive is None:
        return Section(title, [])
    bars = [
        (Phrase("Found", "実績"), top.hits),
        (Phrase("Estimated at training", "学習時の見込み"), top.estimated_hits),
        (Phrase("Sum of probabilities", "予測確率の合計"), top.expected_hits),
        (Phrase("Random picks", "無作為に選んだ場合"), top.random_hits),
    ]
    names, amounts = zip(*(bar for bar in bars if bar[1] is not None), strict=True)
    colors = [charts.BLUE] + [charts.PALE] * (len(names) - 1)
    texts = [f"{amount:,.0f}" for amount in amounts]
    figure = charts.bars(names, amounts, Phrase("Hits", "的中した件数"), colors, text=texts)
    figure["layout"]["height"] += 40
    en, ja = (
        "{positive} in the top {k} of {rows} rows",
        "{rows} 行の上位 {k} 件に含まれる{positive}",
    )
    if top.k == found.rows:  # only the list has outcomes
        en, ja = "{positive} in the top {k}", "上位 {k} 件に含まれる{positive}"
    heading = fill(
        en,
        ja,
        positive=quoted(found.positive),
        k=f"{top.k:,}",
        rows=f"{found.rows:,}",
    )
    caption = Phrase(
        "Training's estimate is for the same share of its own rows. The sum of probabilities is "
        "what the model expected of these rows. With --weight or --base-rate, counts are weighted.",
        "学習時の見込みは、検証データで同じ割合の上位を選んだ場合の値です。予測確率の合計は、"
        "今回の行に対するモデルの期待値です。"
        "--weight や --base-rate の指定時は、重み付きの件数です。",
    )
    return Section(title, [Chart("hits", heading, figure, caption, wide=True)])


def _drift_section(summary: EvaluationSummary) -> Section:
    blocks: list[Block] = []
    now, before = map(findings.positive_rate, (summary.assessment, summary.at_training))
    if now is not None and before is not None and summary.verdict != "not_comparable":
        rates = fill(
            "The rate of {positive} is {now} here, and was {before} at training. Hits and "
            "precision rise and fall with it.",
            "{positive}の割合は、学習時の {before} に対して今回は {now} です。"
            "的中数や適合率は、この割合に応じて上下します。",
            positive=quoted(summary.assessment.positive or ""),
            now=percent(now),
            before=percent(before),
        )
        blocks.append(Text(rates))
    calm = Phrase(
        "No column was found to have shifted since training.",
        "学習時から分布が大きく変わった列は見つかりませんでした。",
    )
    drift = [notice for notice in summary.notices if notice.code in _DRIFT]
    blocks.append(Notes(drift) if drift else Text(calm))
    if summary.unchecked_texts:
        en = "The words of {columns} were not compared: the model has no record of common ones."
        ja = "{columns}は、よく使われる語の記録がモデルにないため、語の変化を調べていません。"
        blocks.append(Text(fill(en, ja, columns=quoted(*summary.unchecked_texts)), quiet=True))
    return Section(Phrase("What changed", "学習時からの変化"), blocks)
