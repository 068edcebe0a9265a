"""The principal components of a table, and what to say about them."""

from dataclasses import replace

import numpy as np

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Notice
from mato.core.rows import Block, Rows
from mato.evaluation.exploration import PcaSummary, PlottedRows, Preparation
from mato.features import spacing
from mato.learners.pca.components import Components, fit_pca
from mato.predictors.linear import Linear
from mato.stats.moments import Scatter, block_scatter, moments
from mato.table.levels import as_levels
from mato.table.schema import Column
from mato.table.spelling import counted, quote
from mato.workflow.explore.inputs import Inputs, first_two

POINTS = 4000
ALL_UP_TO = 200  # components; of more, only the leading ones are sought unless asked for
LEADING = 20
_AXES_EXPLAINED = 10
_COLUMNS_SHOWN = 30
_FEW_ROWS = 5
_FEW_VALUES = 10  # a number with no more is coloured as levels


def find_components(rows: Rows, keep: float | None, k: int | None) -> tuple[Components, Components]:
    """Those to keep, and at least as many for the scree plot."""
    most = min(rows.count, rows.width)
    if k is not None and k > most:
        raise MatoError(
            t"-k takes at most {most} here: there are {rows.width:,} usable columns of numbers "
            t"and {rows.count:,} rows."
        )
    shown = most if most <= ALL_UP_TO else LEADING
    if keep is not None and keep < 1:
        kept = fit_pca(rows, keep)
        return kept, kept if len(kept.axes) >= shown else fit_pca(rows, shown)
    count = most if keep else k or shown
    found = fit_pca(rows, max(count, shown))
    return replace(found, axes=found.axes[:count], variances=found.variances[:count]), found


def loadings(rows: Rows, found: Components) -> Floats:
    """Each column's correlation with each leading score: eigenvector · √eigenvalue / deviation."""
    deviations = moments(rows).scale * np.sqrt(rows.count / (rows.count - 1))
    lengths = np.sqrt(np.maximum(found.variances[:_AXES_EXPLAINED, None], 0))
    return (found.axes[:_AXES_EXPLAINED] * lengths / deviations).clip(-1, 1)


def summarise(
    rows: Rows, found: Components, kept: int, loads: Floats, preparation: Preparation
) -> PcaSummary:
    # Each axis in turn names its strongest column, so that a wide table shows them all.
    ranked = np.argsort(-np.abs(loads[: max(2, min(kept, 5))]), axis=1, kind="stable")
    shown = sorted(list(dict.fromkeys(ranked.T.ravel().tolist()))[:_COLUMNS_SHOWN])
    covariance = rows.reduce(_scatter_of, shown, merge=Scatter.merge).products / (rows.count - 1)
    variances = np.maximum(found.variances, 0)
    return PcaSummary(
        preparation, kept, variances, found.total_variance, loads, tuple(shown), covariance
    )


def _scatter_of(block: Block, columns: list[int]) -> Scatter:
    return block_scatter(Block(Matrix.of(block.X.dense[:, columns]), block.y, block.weights))


def size_effect(inputs: Inputs, first: Floats) -> list[Notice]:
    """Size shows as amounts, never negative and varying by multiples, that all rise together.

    `first` is each number column's correlation with the first component.
    """
    names, options = inputs.numbers, inputs.options
    if len(names) < 3 or len(inputs.rows) < 10 or options.per is not None:
        return []
    first, rows = first * np.sign(first.sum()), spacing.number_rows(inputs.measured, names)
    rising = (first > 0.5) & (spacing.lowest(rows) >= 0)
    if rising.mean() < 0.75:
        return []
    with np.errstate(all="ignore"):
        spread = moments(rows)
        variation = np.median(spread.scale[rising] / spread.mean[rising])
    shared = np.mean(first**2)
    if not ((shared > 0.6 and variation > 0.75) or (shared > 0.85 and variation > 0.4)):
        return []
    size = names[int(np.argmax(first >= 0.97 * first.max()))]
    logged, count = options.scale == "log", int(rising.sum())
    return [
        Notice(
            f"The first axis is mere size: {count:,} of {len(names):,} number columns rise "
            "together, so it only tells large rows from small. To compare their make-up, divide "
            f"by a size with --per COL, such as {size!r}"
            + ("." if logged else "; --scale log also keeps the largest from ruling."),
            f"第 1 主成分は規模（サイズ）を表しているだけです。数値 {len(names):,} 列のうち "
            f"{count:,} 列がそろって増減します。中身を比べるには、--per に「{size}」などの"
            "規模の列を指定して割ってください。"
            + ("" if logged else "--scale log でも、大きな行の影響を抑えられます。"),
            "mere_size",
        )
    ]


def dominant_column(inputs: Inputs) -> list[Notice]:
    if inputs.options.scale != "none" or len(inputs.columns) < 2 or not inputs.numbers:
        return []
    variances = moments(inputs.features).variance
    if (share := variances.max() / variances.sum()) < 0.9:
        return []
    name = inputs.space.names[int(variances.argmax())]
    en = (
        f"Unscaled, {name!r} holds {share:.0%} of the variance, and the other columns hardly count."
    )
    ja = f"尺度をそろえないと「{name}」が分散の {share:.0%} を占め、他の列はほとんど効きません。"
    remedy = " Unless they share a unit, give --scale standard."
    advice = "単位が同じでなければ --scale standard を指定してください。"
    return [Notice(en + remedy, ja + advice, "ruling_column", name)]


def dominant_rows(inputs: Inputs, found: Components) -> list[Notice]:
    """An axis that a few rows hold most of describes those rows, not the table."""
    few = min(_FEW_ROWS, len(inputs.rows) // 20)
    squares = _plane(found).margins(inputs.X) ** 2
    for axis, of_axis in enumerate(squares.T if few else ()):
        share = np.partition(of_axis, -few)[-few:].sum() / (of_axis.sum() or 1)
        if share > 0.7 and found.ratios[axis] > 0.05:
            name = quote(inputs.row_names(of_axis.argmax(keepdims=True)))
            logged = inputs.options.scale == "log"
            en = (
                f"PC{axis + 1} comes from a few extreme rows: {share:.0%} of its variance lies in "
                f"{counted(few, 'row')}, above all {name}. Check for a mistake there"
            )
            ja = (
                f"第 {axis + 1} 主成分は極端な行で決まっています。分散の {share:.0%} を {name} など"
                f" {few} 行が占めます。値に誤りがないか確かめてください。"
            )
            en += "." if logged else ", or give --scale log."
            ja += "" if logged else "--scale log でも影響を抑えられます。"
            return [Notice(en, ja, "ruling_rows", quoted=name)]
    return []


def _plane(found: Components) -> Linear:
    return replace(found, axes=found.axes[:2], variances=found.variances[:2]).record


def only_leading(most: int) -> Notice:
    return Notice(
        f"Of {most:,} components, the first {LEADING} are kept. For more, give --keep or -k.",
        f"{most:,} 個の主成分のうち、最初の {LEADING} 個を残しました。"
        "増やすには --keep か -k を指定してください。",
        "only_leading",
    )


def biplot_points(inputs: Inputs, found: Components, colour: str | None) -> PlottedRows:
    rows = np.sort(inputs.sample(POINTS))
    points = PlottedRows(first_two(_plane(found).margins(inputs.X[rows])), inputs.row_names(rows))
    if colour is None:
        return points
    typed, rows = inputs.options.typed(inputs.table, {}, [colour]), inputs.rows[rows]
    column = typed.columns[0]
    if column.kind == "number":
        amounts = np.asarray(typed.values[colour])[rows]
        if len(np.unique(amounts)) > _FEW_VALUES:
            return replace(points, colour_name=colour, amounts=amounts)
    column = column if column.kind == "category" else Column(colour, "category", column.missing)
    levels = as_levels(inputs.table.take(rows), column)
    groups = [levels.spellings[code][:60] if code >= 0 else None for code in levels.codes]
    return replace(points, colour_name=colour, groups=groups)
