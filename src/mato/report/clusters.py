"""The page of `mato cluster`."""

from collections.abc import Sequence

from mato.core.notices import Language, Phrase
from mato.evaluation.exploration import ClusterSummary, PlottedRows, Trait
from mato.report import charts, maps
from mato.report.blocks import (
    Bar,
    Block,
    Cell,
    Chart,
    Chips,
    HtmlTable,
    Noted,
    Section,
    Text,
    Words,
)
from mato.report.page import Page
from mato.report.wording import fill, joined, percent, quoted, shorten
from mato.stats.apportioning import percentages

_MOST_COMPARED, _MOST_TRAITS, _MOST_IN_LEGEND = 20, 30, 12
_K = Phrase("Number of clusters, k", "クラスター数 k")
_STATISTICS = {
    "mean": Phrase("mean", "平均"),
    "median": Phrase("median", "中央値"),
    "date": Phrase("mean date", "平均の日付"),
    "share": Phrase("share of the rows", "該当する行の割合"),
}
_FAIRNESS = Phrase(
    "Differing in a category counts as much as a typical difference in a number, however many "
    "levels it has. A date counts as a number of days.",
    "カテゴリの違いは、種類の数によらず、数値 1 列の典型的な差と同じ重みで数えます。"
    "日付は日数として扱います。",
)


def clusters_page(summary: ClusterSummary, points: PlottedRows | None, lang: Language) -> Page:
    preparation = summary.preparation
    sections = [
        Section(Phrase("Who is in each", "各クラスターの特徴"), [_profiles(summary)]),
        Section(Phrase("In the other columns", "分けるのに使っていない列"), _described(summary)),
        Section(Phrase("Where they lie", "クラスターの配置"), [_map(summary, points)]),
        Section(Phrase("Side by side", "列ごとの比較"), _comparison(summary)),
        Section(Phrase("Why this many", "クラスター数の根拠"), _choice(summary)),
        maps.preparation_section(preparation, _FAIRNESS),
    ]
    title, subtitle = Phrase("Clusters", "クラスター分析"), maps.subtitle(preparation)
    return Page(title, lang, subtitle, _opening(summary), sections, maps.alerts(preparation))


def _opening(summary: ClusterSummary) -> list[Words]:
    rows, k, sizes = summary.preparation.rows, summary.k, summary.sizes
    found = Phrase(
        f"The {rows:,} rows fall into {k} clusters, the largest of {sizes[0]:,} and the smallest "
        f"of {sizes[-1]:,}.",
        f"{rows:,} 行を {k} 個のクラスターに分けました。最大は {sizes[0]:,} 行、"
        f"最小は {sizes[-1]:,} 行です。",
    )
    names = quoted(*list(dict.fromkeys(trait.column for trait in summary.traits))[:3])
    parted = fill("They differ most in {names}.", "違いが大きいのは{names}です。", names=names)
    explained = fill(
        "The clusters account for {share} of the variance.",
        "分散の {share} がクラスターの違いで説明できます。",
        share=percent(summary.explained, 0),
    )
    advice = Phrase(
        "Write each row's cluster with -o OUT. If the groups do not suit your purpose, choose the "
        "columns with --columns, or the number with -k. To compare the clusters by an outcome, "
        "name it with --describe.",
        "各行のクラスターは -o OUT で書き出せます。目的に合わなければ、--columns で列を、"
        "-k で数を指定してください。"
        "結果の列を --describe で指定すると、クラスターごとに比べられます。",
    )
    return [
        joined([found, parted, _outcome(summary)]),
        joined([summary.verdict, explained]),
        advice,
    ]


def _outcome(summary: ClusterSummary) -> Words:
    """The range of the first of the columns that were not clustered on."""
    if not summary.described:
        return ""
    trait = summary.described[0]
    known = sorted((value, at) for at, value in enumerate(trait.values, 1) if value is not None)
    return fill(
        "{name} was not clustered on, and runs from {low} in cluster {a} to {high} in cluster {b}.",
        "分けるのに使っていない{name}は、クラスター {a} の {low} からクラスター {b} の {high} "
        "までの幅があります。",
        name=quoted(trait.name),
        low=trait.show(known[0][0]),
        a=str(known[0][1]),
        high=trait.show(known[-1][0]),
        b=str(known[-1][1]),
    )


def _profiles(summary: ClusterSummary) -> HtmlTable:
    rows: list[list[Cell]] = []
    shares, has_others = percentages(summary.sizes), any(summary.described_marks)
    for cluster, size in enumerate(summary.sizes):
        marks = map(Phrase, summary.profile(cluster, "en"), summary.profile(cluster, "ja"))
        count = Bar(f"{size:,} ({shares[cluster]})", size / summary.preparation.rows)
        others = map(Phrase, summary.beside(cluster, "en"), summary.beside(cluster, "ja"))
        rows.append(
            [str(cluster + 1), count, Chips([*marks, *(joined(["→ ", o], "") for o in others)])]
        )
    title = Phrase("What sets it apart", "特徴")
    note = Phrase("→ marks a column that was not clustered on", "→ は分けるのに使っていない列")
    head: list[Cell] = ["#", Phrase("Rows", "行数"), Noted(title, note) if has_others else title]
    return HtmlTable(head, rows, "rrl")


def _map(summary: ClusterSummary, points: PlottedRows | None) -> Chart:
    names = [str(cluster + 1) for cluster in range(summary.k)]
    colours = [maps.COLOURS[cluster % len(maps.COLOURS)] for cluster in range(summary.k)]
    traces = []
    if points is not None:
        for cluster, name in enumerate(names):
            rows = [row for row, group in enumerate(points.groups or ()) if group == name]
            symbol = maps.SYMBOLS[cluster // len(maps.COLOURS) % len(maps.SYMBOLS)]
            traces.append(maps.dots(points, rows, name, color=colours[cluster], symbol=symbol))
    ring = {"size": 24, "line": {"color": colours, "width": 2.5}}
    labelled: charts.Part = {"mode": "markers+text", "text": names, "hoverinfo": "skip"}
    x, y = summary.centres.T
    traces.append(charts.points(x, y, color="#fff", marker=ring, **labelled))
    figure = maps.plane(traces, summary.map_ratios, showlegend=summary.k <= _MOST_IN_LEGEND)
    caption = fill(
        "{dots} The rings are the centres. The first two principal components show {share} of the "
        "variance. {verdict}",
        "{dots}丸数字は中心です。第 1・第 2 主成分に表れるのは分散の {share} です。{verdict}",
        verdict=summary.verdict,
        dots=maps.drawn(points, summary.preparation.rows),
        share=percent(sum(summary.map_ratios), 0),
    )
    return Chart("map", Phrase("PCA map", "主成分マップ"), figure, caption, wide=True)


def _side_by_side(summary: ClusterSummary, traits: Sequence[Trait]) -> HtmlTable:
    clusters = range(min(summary.k, _MOST_COMPARED))
    head: list[Words] = [Phrase("Column", "列"), Phrase("All rows", "全体")]
    rows: list[list[Cell]] = [
        [
            _heading(trait),
            trait.show(trait.overall),
            *(_cell(trait, cluster) for cluster in clusters),
        ]
        for trait in traits[:_MOST_TRAITS]
    ]
    return HtmlTable([*head, *(f"#{cluster + 1}" for cluster in clusters)], rows)


def _described(summary: ClusterSummary) -> list[Block]:
    guide = Phrase(
        "These columns played no part in making the clusters, so a difference here is a finding "
        "and not a product of the method. Blanks are left out.",
        "これらの列はクラスターを作るのに使っていないため、ここでの違いは手法が作り出したもの"
        "ではありません。空欄は除いて集計しています。",
    )
    traits = summary.described
    return [Text(guide, quiet=True), _side_by_side(summary, traits)] if traits else []


def _comparison(summary: ClusterSummary) -> list[Block]:
    clusters = range(min(summary.k, _MOST_COMPARED))
    guide = Phrase(
        "The columns that part the clusters most come first. ▲ and ▼ mark a cluster that lies half "
        "a standard deviation or more above or below the whole.",
        "クラスター間の違いが大きい列から並べています。▲▼ は全体より標準偏差の半分以上、"
        "高い・低いことを示します。",
    )
    some = Phrase(
        f"The {len(clusters)} largest clusters are shown.",
        f"大きい順に {len(clusters)} 個のクラスターを示します。",
    )
    return [
        Text(joined([guide, some if len(clusters) < summary.k else ""]), quiet=True),
        _side_by_side(summary, summary.traits),
    ]


def _heading(trait: Trait) -> Noted:
    statistic = _STATISTICS[trait.statistic]
    if trait.per is None:
        return Noted(shorten(trait.name, 60), statistic)
    ratio = fill("{s}, per {size}", "{size}あたりの{s}", s=statistic, size=shorten(trait.per))
    return Noted(shorten(trait.column, 60), ratio)


def _cell(trait: Trait, cluster: int) -> str:
    contrast = trait.contrasts[cluster]
    sign = "" if abs(contrast) < 0.5 else "▲ " if contrast > 0 else "▼ "
    return sign + trait.show(trait.values[cluster])


def _choice(summary: ClusterSummary) -> list[Block]:
    if not (tried := summary.attempts):
        return []
    counts, across = [each.k for each in tried], charts.axis(_K, dtick=1)

    def chart(name: str, title: Phrase, values: list[float], caption: Phrase, style: str) -> Chart:
        def marked(chosen: list[bool], label: Phrase, colour: str, **marker: object) -> charts.Part:
            places = [i for i, flag in enumerate(chosen) if flag]
            x, y = [counts[i] for i in places], [values[i] for i in places]
            return charts.points(x, y, label, colour, marker={"size": 13, **marker})

        aside = Phrase("A few rows against the rest", "少数の行とそれ以外")
        coarse = Phrase("Too coarse", "粗すぎる")
        traces = [
            charts.line(counts, values, mode="lines+markers"),
            marked([k == summary.k for k in counts], Phrase("Chosen", "採用"), charts.ORANGE),
            marked([each.lopsided for each in tried], aside, charts.GREY, symbol="x"),
            marked(
                [e.coarse and not e.lopsided for e in tried],
                coarse,
                charts.GREY,
                symbol="circle-open",
            ),
        ]
        up = charts.axis(title, rangemode="tozero", tickformat=style)
        return Chart(name, title, charts.figure(traces, across, up), caption)

    apart = Phrase(
        "How much nearer a row is to its own cluster than to the next: 1 is far apart, and 0 is "
        "no gap. Values of k that score alike are equally defensible.",
        "各行が隣より自分のクラスターにどれだけ近いかを表します。1 は完全に分離、0 は境目なしです。"
        "値が同程度の k は、どれを選んでもかまいません。",
    )
    bend = Phrase(
        "This rises with k. Past a bend, more clusters add little.",
        "k とともに増えます。曲がり角より先では、増やしてもあまり変わりません。",
    )
    silhouette = Phrase("Silhouette", "シルエット係数")
    explained = Phrase("Variance explained", "説明できる分散")
    return [
        Text(summary.choice),
        chart("silhouette", silhouette, [each.silhouette for each in tried], apart, ".2f"),
        chart("elbow", explained, [each.explained for each in tried], bend, ".0%"),
    ]
