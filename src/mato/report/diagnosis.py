"""The page of `diagnose`: the verdicts, the dartboards, and the curves behind them."""

import math

from mato.core.notices import Language, Phrase
from mato.evaluation.bias_variance import Decomposition
from mato.evaluation.diagnosis import Finding, Study
from mato.report import charts, verdicts
from mato.report.blocks import Block, Cell, Chart, Fold, HtmlTable, Noted, Section, Text, Words
from mato.report.charts import Part
from mato.report.dartboard import dartboard, how_to_read
from mato.report.findings import notices_section
from mato.report.page import Page
from mato.report.wording import fill, joined, number, percent, quoted, shorten
from mato.stats.apportioning import apportion, percentages

_BIAS_AND_NOISE = Phrase("bias² + noise", "バイアス² + ノイズ")
_VARIANCE = Phrase("variance", "バリアンス")
_MODEL, _TOTAL = Phrase("Model", "モデル"), Phrase("total", "合計")


def diagnosis_page(study: Study, source: str, lang: Language) -> Page:
    notices = study.info.notices
    sections = [
        Section(Phrase("Where the error comes from", "誤差の内訳"), _overview(study)),
        *(_about(study, finding) for finding in study.findings),
        notices_section(notices),
    ]
    title = fill(
        "Bias and variance in predicting {target}",
        "{target}の予測のバイアスとバリアンス",
        target=quoted(study.info.target),
    )
    opening = [*map(verdicts.advice, study.findings), verdicts.basis(study)]
    return Page(title, lang, source, opening, sections, [n for n in notices if n.code == "leak"])


def _split(parts: Decomposition) -> list[tuple[Phrase, float, str]]:
    variance = (_VARIANCE, parts.variance, charts.ORANGE)
    if parts.bias is None or parts.noise is None:
        return [(_BIAS_AND_NOISE, parts.bias_and_noise, charts.BLUE), variance]
    noise = (Phrase("noise", "ノイズ"), parts.noise, charts.GREY)
    return [noise, (Phrase("bias²", "バイアス²"), parts.bias, charts.BLUE), variance]


def _stacked(each: list[Decomposition], along: str) -> list[Part]:
    """A bar for each, with its length along the axis "x" or "y"."""
    across, orientation = ("y", "h") if along == "x" else ("x", "v")
    return [
        {
            "type": "bar",
            "orientation": orientation,
            "name": layer[0][0],
            along: [value for _, value, _ in layer],
            across: list(range(len(each))),
            "marker": {"color": layer[0][2]},
            "hovertemplate": f"%{{{along}:,.4~r}}",
        }
        for layer in zip(*map(_split, each), strict=True)
    ]


def _overview(study: Study) -> list[Block]:
    findings = study.findings
    names = [finding.name for finding in findings]
    baseline = Phrase("guessing the average", "平均を答えた場合")
    figure = charts.figure(
        [
            *_stacked([finding.parts for finding in findings], "x"),
            charts.guide([study.baseline] * 2, [-0.5, len(names) - 0.5], baseline),
        ],
        charts.axis(verdicts.measure(study), rangemode="tozero"),
        charts.name_axis(names, range=[len(names) - 0.5, -0.5]),
        height=130 + 40 * len(names),
        barmode="stack",
    )
    caption = Phrase(
        "Variance is how much predictions change with the training rows. Bias² is how far their "
        "average lies from the truth, and noise is what no model could predict. Those two can be "
        "told apart only where the truth is known, as in a simulation.",
        "バリアンスは学習に使う行による予測の変動、バイアス²は予測の平均と真の値とのずれ、"
        "ノイズはどのモデルにも予測できない部分です。後の2つを分けられるのは、"
        "シミュレーションのように真の値が分かる場合だけです。",
    )
    table = HtmlTable(
        [_MODEL, *(name for name, _, _ in _split(findings[0].parts)), _TOTAL],
        [[Noted(f.name, verdicts.VERDICTS[f.verdict]), *_figures(f.parts)] for f in findings],
    )
    chart = Chart("parts", Phrase("The parts of the error", "誤差の分解"), figure, caption, True)
    reading = Phrase(
        "The verdict does not follow the larger share, since noise is often most of the error. "
        "It says which part another model was able to reduce.",
        "誤差の大半がノイズであることも多いため、判定は割合の大小では決まりません。"
        "別のモデルで実際に減らせたのがどちらの部分かを表します。",
    )
    return [chart, table, Text(reading, quiet=True)]


def _figures(parts: Decomposition) -> list[Cell]:
    """Each part with its share, and then the total, rounded so that they add up as shown."""
    values = [value for _, value, _ in _split(parts)]
    if not 1e-5 <= parts.total < 1e15:
        texts = list(map(number, [*values, parts.total]))
    else:
        decimals = max(0, 3 - math.floor(math.log10(parts.total)))
        units = apportion(values, 10.0**-decimals)
        texts = [f"{each / 10**decimals:,.{decimals}f}" for each in (*units, sum(units))]
    return [*map(Noted, texts, percentages(values)), texts[-1]]


def _about(study: Study, finding: Finding) -> Section:
    """With several models, each chart's name begins with its model's."""
    prefix = f"{finding.name}_" * (len(study.findings) > 1)
    blocks: list[Block] = []
    if finding.settings:
        blocks.append(Text(shorten(finding.settings, 300), quiet=True))
    if finding is study.findings[0]:
        blocks.append(Text(how_to_read(study)))
    for i, position in enumerate(study.shown, 1):
        blocks.append(dartboard(study, finding, position, f"{prefix}dartboard" + f"_{i}" * (i > 1)))
    blocks.append(_learning_curve(study, finding, f"{prefix}learning_curve"))
    if finding.complexity:
        blocks.append(_complexity(study, finding, f"{prefix}complexity"))
    blocks.append(
        Fold(Phrase("The models it was compared with", "比較したモデル"), _rivals(finding))
    )
    title = fill(
        "{name}: {verdict}",
        "{name}：{verdict}",
        name=finding.name,
        verdict=verdicts.VERDICTS[finding.verdict],
    )
    return Section(title, blocks)


def _learning_curve(study: Study, finding: Finding, name: str) -> Chart:
    rows, training, test = ([stage[i] for stage in finding.learning] for i in range(3))
    ticks: Part = {"tickvals": rows, "ticktext": [f"{count:,}" for count in rows]}
    style = {"mode": "lines+markers", "hovertemplate": "%{x:,}: %{y:,.4~r}"}
    figure = charts.figure(
        [
            charts.line(rows, test, Phrase("test rows", "テスト行"), charts.RED, **style),
            charts.line(rows, training, Phrase("training rows", "学習行"), charts.GREEN, **style),
        ],
        charts.axis(Phrase("Rows learned from", "学習した行数"), type="log", **ticks),
        charts.axis(verdicts.measure(study), rangemode="tozero"),
    )
    caption = fill(
        "The error after learning from more and more rows, none repeated. {answer}",
        "重複のない行を増やしながら学習したときの誤差です。{answer}",
        answer=verdicts.MORE_ROWS[finding.more_rows],
    )
    return Chart(name, Phrase("Learning curve", "学習曲線"), figure, caption)


def _complexity(study: Study, finding: Finding, name: str) -> Chart:
    steps = finding.complexity
    own = [
        {
            "x": i,
            "y": step.parts.total,
            "text": Phrase("this model", "このモデル"),
            "ax": 0,
            "ay": -22,
        }
        for i, step in enumerate(steps)
        if step.is_own
    ]
    title = fill(
        "← simpler   {axis}   more flexible →", "← 単純　{axis}　柔軟 →", axis=finding.axis or ""
    )
    figure = charts.figure(
        _stacked([step.parts for step in steps], "y"),
        charts.name_axis([step.value for step in steps], title),
        charts.axis(verdicts.measure(study), rangemode="tozero"),
        barmode="stack",
        annotations=own,
    )
    caption = Phrase(
        "Flexibility trades bias for variance. These use only the first few resamples.",
        "柔軟にするほどバイアスが減り、バリアンスが増えます。最初の数組の再標本だけを使っています。",
    )
    best = finding.best_rival
    if best and best.setting:
        en, ja = "The verdict rests on {x}.", "判定の根拠は {x} です。"
        caption = joined([caption, fill(en, ja, x=best.setting)])
    else:
        en, ja = (
            "None of these is clearly better than this model.",
            "この中に、明らかに優れた設定はありません。",
        )
        caption = joined([caption, Phrase(en, ja)])
    return Chart(name, Phrase("Error by complexity", "複雑さと誤差"), figure, caption)


def _rivals(finding: Finding) -> list[Block]:
    head: list[Words] = [_MODEL, *(name for name, _, _ in _split(finding.parts)), _TOTAL]
    own = [[Phrase("this model", "このモデル"), *_figures(finding.rivals[0].against), ""]]
    table = HtmlTable(
        [*head, Phrase("change", "増減")],
        own
        + [
            [
                verdicts.rival_name(rival),
                *_figures(rival.parts),
                ("−" if rival.share > 0 else "+") + percent(abs(rival.share), 0),
            ]
            for rival in finding.rivals
        ],
        strong=[i for i, rival in enumerate(finding.rivals, 1) if rival.is_better],
    )
    note = Phrase(
        "All were trained on the same first few resamples, so this model's figures may differ a "
        "little from those above. Those in bold are better by more than luck "
        "explains, by enough to matter, and also without resampling.",
        "すべて同じ最初の数組の再標本で学習したため、このモデルの値は上の表と少し異なることが"
        "あります。太字は、偶然では説明できない十分な差があり、"
        "再標本を使わない場合にも優れていたモデルです。",
    )
    return [table, Text(note, quiet=True)]
