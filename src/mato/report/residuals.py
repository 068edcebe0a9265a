"""How far predicted numbers miss, and where."""

from mato.core.notices import Phrase
from mato.evaluation.summary import Assessment, Bins, Residuals
from mato.report import charts
from mato.report.blocks import Chart, Section, Text
from mato.report.ranges import interval_blocks, typical_error

_PREDICTED = Phrase("Predicted", "予測値")
_RESIDUAL = Phrase("True less predicted", "残差（実際 − 予測）")
_HOVER = "%{xaxis.title.text}: %{x:.4~r}<br>%{yaxis.title.text}: %{y:.4~r}<extra></extra>"


def residuals_section(found: Assessment, is_new: bool = False) -> Section:
    title, bins, residuals = Phrase("Errors", "誤差の内訳"), found.calibration, found.residuals
    if residuals is None:
        return Section(title, [])
    drawn = _calibration(bins), _spread(bins, residuals), _histogram(residuals)
    ranges = interval_blocks(found.coverage, is_new)
    return Section(title, [Text(typical_error(found)), *drawn, *ranges])


def _calibration(bins: Bins) -> Chart:
    ends = [bins.predicted.min(), bins.predicted.max()]
    traces = [
        charts.points(
            bins.predicted, bins.observed, Phrase("Model", "モデル"), hovertemplate=_HOVER
        ),
        charts.guide(ends, ends, Phrase("Ideal", "理想")),
    ]
    up = charts.axis(Phrase("Mean true value", "実際の値の平均"))
    caption = Phrase(
        "Each dot is a group of rows with like predictions. On the dashed line, they are right "
        "on average.",
        "点は予測値の近い行をまとめたものです。破線上なら、平均として正しく予測できています。",
    )
    figure = charts.figure(traces, charts.axis(_PREDICTED), up)
    return Chart("calibration", Phrase("Predicted and true", "予測値と実際の値"), figure, caption)


def _spread(bins: Bins, residuals: Residuals) -> Chart:
    low, middle, high = residuals.percentiles
    whiskers = {"array": high - middle, "arrayminus": middle - low, "width": 0, "thickness": 5}
    trace = charts.points(
        bins.predicted, middle, error_y=whiskers | {"color": "#a9d0e8"}, hovertemplate=_HOVER
    )
    caption = Phrase(
        "The median miss, and the range that holds 80% of misses. Above zero, the prediction was "
        "too low.",
        "点は残差の中央値、帯は 80% の行が収まる範囲です。0 より上は予測が低すぎたことを示します。",
    )
    figure = charts.figure([trace], charts.axis(_PREDICTED, zeroline=False), charts.axis(_RESIDUAL))
    return Chart(
        "residuals", Phrase("Residuals by prediction", "予測値ごとの残差"), figure, caption
    )


def _histogram(residuals: Residuals) -> Chart:
    centres = (residuals.edges[:-1] + residuals.edges[1:]) / 2
    trace = {"type": "bar", "x": centres, "y": residuals.weight, "hovertemplate": _HOVER}
    up = charts.axis(Phrase("Rows", "行数"))
    figure = charts.figure([trace], charts.axis(_RESIDUAL), up, bargap=0.08, height=260)
    caption = Phrase(
        "The most extreme 0.2% on each side are counted in the end bars.",
        "両端の極端な 0.2% は、端の棒に含めています。",
    )
    title = Phrase("All residuals", "残差の分布")
    return Chart("residual_histogram", title, figure, caption, wide=True)
