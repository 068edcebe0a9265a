"""What the training and evaluation reports both say about an assessment."""

from collections.abc import Sequence

from mato.core.notices import Notice, Phrase
from mato.evaluation.summary import Assessment
from mato.evaluation.verdict import main_measure
from mato.report.blocks import Notes, Section, Text, Words
from mato.report.measures import headlines, measures_of, score_table, top_share
from mato.report.ranges import typical_error
from mato.report.wording import fill, joined, percent, quoted

_GRAVE = ("training_rows", "no_skill", "leak")
_MOST_ALERTS = 5
GIVE_THE_RATE = Phrase(
    "If the real rate differs, pass --base-rate.",
    "実際の割合が異なる場合は --base-rate を指定してください。",
)


def triage(notices: Sequence[Notice]) -> tuple[list[Notice], list[Notice]]:
    """Those that go above all else, gravest first, and the rest."""
    grave = [notice for code in _GRAVE for notice in notices if notice.code == code]
    rest = [notice for notice in notices if notice.code not in _GRAVE]
    return grave[:_MOST_ALERTS], grave[_MOST_ALERTS:] + rest


def notices_section(notices: Sequence[Notice]) -> Section:
    return Section(Phrase("Notices", "お知らせ"), [Notes(notices)] if notices else [])


def is_memorised(notices: Sequence[Notice]) -> bool:
    return any(notice.code == "training_rows" for notice in notices)


def performance(found: Assessment) -> Phrase:
    """The result in everyday terms, beside what knowing nothing would give."""
    if found.top and found.positive is not None:
        return fill(
            "Of the {top} of rows that it ranks highest, {precision} are {positive}, against "
            "{rate} of rows picked at random.",
            "確率の高い上位 {top} の行では {precision} が{positive}でした"
            "（無作為に選ぶと {rate}）。",
            top=top_share(found),
            precision=percent(found.top.hits / found.top.k),
            rate=percent(found.top.random_hits / found.top.k),
            positive=quoted(found.positive),
        )
    known = found.scores.keys() & found.baseline.keys()
    if "accuracy" in known:
        return fill(
            "Choosing among {count} classes, it is right for {ours} of rows, against {nothing} "
            "for always naming the commonest.",
            "{count} クラスの分類で、正解率は {ours} でした"
            "（常に最多のクラスを答えると {nothing}）。",
            count=f"{len(found.labels):,}",
            ours=percent(found.scores["accuracy"].value),
            nothing=percent(found.baseline["accuracy"]),
        )
    if "mae" in known:
        return typical_error(found)
    return Phrase("", "")


def main_score(found: Assessment, key: str | None = None) -> Phrase:
    key = key or main_measure(found)
    measure, score = measures_of(found)[key], found.scores[key]
    return fill(
        "{name} is {value} (95% interval {interval}).",
        "{name}：{value}（95% 区間 {interval}）。",
        name=measure.name,
        value=measure.write(score.value),
        interval=measure.write_interval(score),
    )


def positive_rate(found: Assessment) -> float | None:
    return None if found.positive is None else found.rates[found.labels.index(found.positive)]


def assumed_rate(found: Assessment) -> Phrase:
    """Precision and probabilities hold only where the classes are as common as they are here."""
    if not found.labels:
        return Phrase("", "")
    origin = Phrase("as in these rows", "このデータでの割合")
    if found.rate_was_given:
        origin = Phrase("as given by --base-rate", "--base-rate で指定")
    rate = positive_rate(found)
    if found.positive is None or rate is None:
        return fill(
            "The figures assume class shares {origin}: the commonest, {label}, is {rate}.",
            "数値は、各クラスの割合（{origin}。最多は{label}の {rate}）を前提としています。",
            origin=origin,
            label=quoted(found.labels[found.rates.index(max(found.rates))]),
            rate=percent(max(found.rates)),
        )
    stated = fill(
        "The figures assume that {rate} of rows are {positive}, {origin}.",
        "数値は、{positive}が全体の {rate}（{origin}）であることを前提としています。",
        rate=percent(rate),
        positive=quoted(found.positive),
        origin=origin,
    )
    return stated if found.rate_was_given else joined([stated, GIVE_THE_RATE])


def scores_section(
    found: Assessment, method: Words = "", before: Assessment | None = None
) -> Section:
    notes = [
        method,
        Phrase(
            "The baseline knows nothing but how the target was spread in training.",
            "ベースラインは、学習データでの目的の列の分布だけを使った予測です。",
        ),
    ]
    if found.positive is not None and found.threshold is not None:
        notes.append(
            fill(
                "For accuracy, precision, recall and F1, a row is called {positive} from a "
                "probability of {threshold}.",
                "正解率・適合率・再現率・F1 は、確率 {threshold} 以上を{positive}とした値です。",
                positive=quoted(found.positive),
                threshold=f"{found.threshold:.3g}",
            )
        )
    blocks = headlines(found), score_table(found, before), Text(joined(notes), quiet=True)
    return Section(Phrase("Scores", "スコア"), blocks)
