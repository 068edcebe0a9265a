"""One test row as a dartboard: the bull is the truth, and each dart is one model's prediction."""

import math
from typing import NamedTuple

import numpy as np

from mato.core.arrays import Floats, Ints
from mato.core.notices import Phrase
from mato.evaluation.diagnosis import Finding, Study
from mato.report import charts
from mato.report.blocks import Chart, Figure, Words
from mato.report.charts import Part
from mato.report.wording import fill, joined, number, percent, quoted, shorten
from mato.stats.apportioning import percentages

_RINGS = 4
_COMPASS = np.array([(0, 1), (1, 0), (-1, 0), (0, -1)], float)  # where wrong classes are named
_SMALL, _LARGE = 0.3, 0.7  # as the share of the test rows that have less error


class Corners(NamedTuple):
    """The wrong classes, set round the rim."""

    names: list[Words]
    directions: Floats  # (corners, 2)
    probabilities: Floats  # (darts, corners)


def how_to_read(study: Study) -> Phrase:
    labels = study.info.labels
    opening = Phrase(
        "Each board is one test row. The bull is the true value, and each dart is the prediction "
        "of one resample's model. An off-centre group is bias or noise; scatter is variance. A "
        "large dot is several darts, and a diamond one that flew off the board.",
        "1枚の的が1つのテスト行です。中心が正解、1本の矢が1つの再標本で学習したモデルの予測です。"
        "集まりの中心からのずれはバイアスかノイズ、散らばりはバリアンスを表します。"
        "大きな点は重なった複数の矢、ひし形は的の外へ飛んだ矢です。",
    )
    if len(labels) > 2:
        axes = Phrase(
            "The distance from the bull is the probability that the true class was denied. The "
            "direction shows which wrong classes, named on the rim, received it.",
            "中心からの距離は正解のクラスに与えられなかった確率、向きはその確率がどの誤った"
            "クラス（外周の名前）に与えられたかを示します。",
        )
        return joined([opening, axes])
    axes = fill(
        "Across is the miss on this row: {miss}. Up is the same model's average miss on the other "
        "test rows that are predicted most alike, where noise tends to cancel. So a group that is "
        "off only sideways suggests this row's own noise, and one off along the diagonal, bias.",
        "横軸はこの行での外れ（{miss}）、縦軸は予測がよく似た他のテスト行での同じモデルの外れの"
        "平均で、縦ではノイズが打ち消し合います。横だけのずれはこの行に固有のノイズを、"
        "斜めのずれはバイアスを示唆します。",
        miss=_miss(study),
    )
    return joined([opening, axes])


def _miss(study: Study) -> Phrase:
    if not study.info.labels:
        return Phrase("the prediction less the true value", "予測値 − 正解")
    if study.holdout.truth is not None:
        return Phrase("the predicted probability less the true one", "予測した確率 − 真の確率")
    return fill(
        "the probability of {label}, less 100% if the row is one",
        "{label}の予測確率 − 正解の 100% または 0%",
        label=quoted(study.info.labels[1]),
    )


def dartboard(study: Study, finding: Finding, position: int, name: str) -> Chart:
    draw = _among_classes if len(study.info.labels) > 2 else _along_a_scale
    offsets, scatters = study.holdout.by_row(finding.predictions)
    title = fill(
        "Row {row}: {why}",
        "{row} 行目：{why}",
        row=str(study.info.numbers[position]),
        why=_kind_of_error(offsets, scatters, position),
    )
    offset, scatter = percentages([offsets[position], scatters[position]])
    split = Phrase(
        f"Of the error on this row, {offset} is from being off-centre and {scatter} from scatter.",
        f"この行の誤差のうち、中心からのずれが {offset}、散らばりが {scatter} です。",
    )
    has_error = offsets[position] + scatters[position] > 0
    caption = joined([_caption(study, finding, position), split if has_error else ""])
    return Chart(name, title, draw(study, finding, position), caption)


def _kind_of_error(offsets: Floats, scatters: Floats, position: int) -> Phrase:
    """By this model's own darts: every model has the same rows, but not the same errors."""
    errors = offsets + scatters
    if not errors[position]:
        return Phrase("no error", "誤差なし")
    rank = np.mean(errors < errors[position]) + np.mean(errors == errors[position]) / 2
    if rank < _SMALL:
        return Phrase("a small error", "小さな誤差")
    if rank < _LARGE:
        return Phrase("a typical error", "典型的な誤差")
    if offsets[position] >= scatters[position]:
        return Phrase("a large error, mostly off-centre", "大きな誤差（主に中心からのずれ）")
    return Phrase("a large error, mostly scatter", "大きな誤差（主に散らばり）")


def _misses(study: Study, finding: Finding, position: int) -> Floats:
    def on(rows: Ints) -> Floats:
        return (finding.predictions[:, rows, 0] - study.holdout.reference[rows, 0]).mean(axis=1)

    return np.column_stack([on(np.array([position])), on(study.alike(finding, position))])


def _reach(study: Study, position: int) -> float:
    """One round radius for all the boards of a page. A few stray darts may fall outside."""
    if study.info.labels:
        return 1.0
    rows = {*study.shown, position}
    lengths = np.array([np.hypot(*_misses(study, f, at).T) for f in study.findings for at in rows])
    far = max(np.quantile(lengths, 0.95), np.median(lengths, axis=1).max()) or 1.0
    unit = 10.0 ** math.floor(math.log10(far))
    return unit * next(size for size in (1.2, 1.6, 2, 3, 4, 6, 8, 10) if size * unit >= far)


def _along_a_scale(study: Study, finding: Finding, position: int) -> Figure:
    reach, darts = _reach(study, position), _misses(study, finding, position)
    is_probability = bool(study.info.labels)
    write = percent if is_probability else number
    said = [write(value) for value in finding.predictions[:, position, 0]]
    marks = reach * np.linspace(-1, 1, 5)
    texts = [(f"{at:+.0%}" if is_probability else _briefly(at)) if at else "0" for at in marks]
    style = {"tickvals": marks, "ticktext": texts, "showgrid": False, "zeroline": False}
    across = Phrase(
        "← too low   Miss on this row   too high →", "← 低すぎ　この行での外れ　高すぎ →"
    )
    if is_probability:
        label = quoted(shorten(study.info.labels[1], 20))
        across = joined(
            [across, fill("(probability of {x})", "（{x}の確率）", x=label)], "\n", "\n"
        )
    up = Phrase("Average miss on rows like it", "似た行での外れの平均")
    cross = [charts.guide([-reach, reach], [0, 0]), charts.guide([0, 0], [-reach, reach])]
    return _board(
        [*cross, *_darts(darts, said, reach)],
        reach,
        charts.axis(across, range=[-1.08 * reach, 1.08 * reach], **style),
        charts.axis(up, range=[-1.08 * reach, 1.08 * reach], **style),
    )


def _corners(study: Study, finding: Finding, position: int) -> Corners:
    labels, bull = study.info.labels, study.holdout.reference[position]
    excess = (finding.predictions[:, position] - bull).clip(min=0)
    order = [k for k in np.argsort(-excess.mean(axis=0), kind="stable") if bull[k] < 1]
    named = order if len(order) <= len(_COMPASS) else order[: len(_COMPASS) - 1]
    names: list[Words] = [shorten(labels[k], 34) for k in named]
    probabilities = excess[:, named]
    if others := order[len(named) :]:
        names.append(Phrase(f"{len(others)} others", f"他の {len(others)} クラス"))
        probabilities = np.column_stack([probabilities, excess[:, others].sum(axis=1)])
    return Corners(names, _COMPASS[: len(names)], probabilities)


def _among_classes(study: Study, finding: Finding, position: int) -> Figure:
    corners = _corners(study, finding, position)
    # Squared, so that a dart points at its favourite and only leans towards the others.
    pull = corners.probabilities**2 @ corners.directions
    angles = np.arctan2(pull[:, 0], pull[:, 1])
    darts = corners.probabilities.sum(axis=1)[:, None] * np.column_stack(
        [np.sin(angles), np.cos(angles)]
    )
    probabilities = finding.predictions[:, position]
    said = [f"{study.info.labels[each.argmax()]}: {percent(each.max())}" for each in probabilities]
    spokes = [charts.guide([0, x], [0, y]) for x, y in corners.directions]
    names = [
        {"x": 1.1 * x, "y": 1.1 * y, "text": name, "textangle": 90 * x, "showarrow": False}
        for (x, y), name in zip(corners.directions, corners.names, strict=True)
    ]
    scale = [
        {"x": -at / 2**0.5, "y": -at / 2**0.5, "text": percent(at, 0), "showarrow": False}
        | {"font": {"size": 10, "color": charts.GREY}}
        for at in (0.25, 0.5, 0.75, 1)
    ]
    hidden: Part = {"range": [-1.2, 1.2], "showgrid": False, "zeroline": False}
    hidden["showticklabels"] = False
    title = Phrase("Distance: probability lost to wrong classes", "距離：誤ったクラスに与えた確率")
    board = _board(
        [*spokes, *_darts(darts, said, 1.0)],
        1.0,
        charts.axis(title, **hidden),
        charts.axis(**hidden),
    )
    board["layout"]["annotations"] = scale + names
    return board


def _darts(places: Floats, said: list[str], reach: float) -> list[Part]:
    """Darts that land together make one larger mark. Those beyond the frame wait at its edge."""
    centre = places.mean(axis=0).clip(-1.03 * reach, 1.03 * reach)
    beyond = np.abs(places).max(axis=1) > 1.03 * reach
    places = places.clip(-1.03 * reach, 1.03 * reach)
    _, first, counts = np.unique(
        np.round(places / reach, 3) + 0.0, axis=0, return_index=True, return_counts=True
    )
    marker = {
        "size": 8 * counts**0.3,
        "symbol": np.where(beyond[first], "diamond", "circle"),
        "opacity": 0.7,
        "line": {"color": "#fff", "width": 0.8},
    }
    hover = [said[i] + f" (×{n})" * int(n > 1) for i, n in zip(first, counts, strict=True)]
    return [
        charts.points(
            [0], [0], Phrase("Truth", "正解"), charts.RED, marker={"size": 13}, hoverinfo="name"
        ),
        charts.points(
            places[first, 0],
            places[first, 1],
            Phrase("Darts", "矢"),
            marker=marker,
            hovertext=hover,
            hoverinfo="text",
        ),
        charts.points(
            centre[:1],
            centre[1:],
            Phrase("Centre", "矢の中心"),
            charts.INK,
            marker={"symbol": "x-thin", "size": 9, "line": {"color": charts.INK, "width": 2}},
            hoverinfo="name",
        ),
    ]


def _briefly(mark: float) -> str:
    """In thousands or millions, as the other charts' axes are, so that five marks fit."""
    power = int(np.clip(np.log10(abs(mark)) // 3, 0, 4))
    return f"{mark / 1000**power:+.6g}" + ["", "k", "M", "G", "T"][power]


def _board(traces: list[Part], reach: float, x: Part, y: Part) -> Figure:
    rings = [
        {"type": "circle", "layer": "below", "x0": -r, "x1": r, "y0": -r, "y1": r}
        | {"fillcolor": ("#f1ece0", "#fdfcf8")[i % 2], "line": {"color": "#d5cdb9", "width": 1}}
        for i, r in enumerate(reach * np.arange(_RINGS, 0, -1) / _RINGS)
    ]
    square = {"constrain": "domain", "constraintoward": "left"}
    y = y | {"scaleanchor": "x", "constrain": "domain", "constraintoward": "top"}
    return charts.figure(traces, x | square, y, height=380, shapes=rings)


def _caption(study: Study, finding: Finding, position: int) -> Phrase:
    labels, predictions = study.info.labels, finding.predictions[:, position]
    if not labels:
        return fill(
            "The true value is {truth}. The darts average {mean}, with a standard deviation of "
            "{spread}.",
            "正解は {truth}、矢の平均は {mean}、標準偏差は {spread} です。",
            truth=number(study.holdout.reference[position, 0]),
            mean=number(predictions.mean()),
            spread=number(predictions.std()),
        )
    observed = study.holdout.observed[position]
    if len(labels) == 2:
        observed = np.append(1 - observed, observed)
        predictions = np.hstack([1 - predictions, predictions])
    own = int(observed.argmax())
    scored = 1 if len(labels) == 2 else own
    return fill(
        "The row is {label}. The darts give {scored} {mean} on average (from {low} to {high}), "
        "and {right} of {darts} favour the right class.",
        "正解は{label}です。{scored}の予測確率は平均 {mean}（{low}〜{high}）で、{darts} 本中 "
        "{right} 本が正解を1位にしました。",
        label=quoted(labels[own]),
        scored=Phrase("it", "正解") if scored == own else quoted(labels[scored]),
        mean=f"{predictions[:, scored].mean():.0%}",
        low=f"{predictions[:, scored].min():.0%}",
        high=f"{predictions[:, scored].max():.0%}",
        right=str((predictions.argmax(axis=1) == own).sum()),
        darts=str(len(predictions)),
    )
