"""`pca` and `cluster`: what a table holds, when there is nothing to predict."""

from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from mato.core import progress, threads
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Notice, tell
from mato.core.rows import LocalRows
from mato.evaluation.exploration import Grouping, Points
from mato.model.explored import Partition, Projection
from mato.model.explorers import Clusters, PrincipalComponents
from mato.model.listing import Listing
from mato.model.options import split_options
from mato.table.reading import read
from mato.table.table import Table
from mato.workflow import grouping, reducing
from mato.workflow.ground import ExploreOptions, Ground, on_plane
from mato.workflow.portraits import Portraits


@dataclass(frozen=True, kw_only=True)
class PcaOptions(ExploreOptions):
    color: str | None = None


def pca(
    data: Any, keep: float | None = None, k: int | None = None, **options: Any
) -> PrincipalComponents:
    """The principal components of the number columns of a file or table.

    Keep enough to hold the share `keep` of the variance, or else the first `k`, or else all.
    The options are those of `mato pca`: see docs/explore.md.
    """
    reading, settings = split_options(options, PcaOptions)
    if keep is not None and k is not None:
        raise MatoError("Give --keep or -k, not both.")
    if keep is not None and not (isinstance(keep, Real) and 0 < keep <= 1):
        raise MatoError(f"--keep takes a share such as 0.8, not {keep!r}. For a count, give -k.")
    if k is not None and not (isinstance(k, Integral) and k >= 1):
        raise MatoError(f"-k takes a whole number from 1, not {k!r}. For a share, give --keep.")
    with threads.limit(settings.threads), threads.single_blas():
        table = _read(data, reading, settings)
        colour = None if settings.color is None else table.find(settings.color)
        ground = Ground(table, settings, ("number",), rein_tails=False)
        progress.report("Finding components", 1, 2)
        rows = ground.features
        kept, found = reducing.find_components(rows, keep, k)
        if not found.total_variance:
            raise MatoError(f"The numbers of {table.name} are too small to square. Rescale them.")
        loadings = reducing.loadings(rows, found)
        ground.notices += reducing.ruling_column(ground)
        ground.notices += reducing.mere_size(ground, loadings[0]) or reducing.ruling_rows(
            ground, found
        )
        if keep is k is None and len(kept.axes) < (most := min(rows.count, rows.width)):
            ground.notices.append(reducing.only_leading(most))
        summary = reducing.summarise(rows, found, len(kept.axes), loadings, ground.preparation())
        fitted = Projection(*ground.stored(), kept.record, summary)
        points = reducing.biplot_points(ground, found, colour)
        return PrincipalComponents(fitted, table.paths, _listing(ground, fitted), points)


def cluster(data: Any, k: int | None = None, **options: Any) -> Clusters:
    """Groups of similar rows of a file or table, by its numbers, dates and categories.

    With no `k`, it is chosen. The options are those of `mato cluster`: see docs/explore.md.
    """
    reading, settings = split_options(options, ExploreOptions)
    if k is not None and not (isinstance(k, Integral) and 2 <= k <= grouping.MOST_CLUSTERS):
        raise MatoError(f"-k takes a whole number from 2 to {grouping.MOST_CLUSTERS}, not {k!r}.")
    with threads.limit(settings.threads), threads.single_blas():
        table = _read(data, reading, settings)
        ground = Ground(table, settings, ("number", "date", "category"), rein_tails=True)
        if k is not None and k > len(ground.rows):
            raise MatoError(f"-k {k} is more than the {len(ground.rows)} rows of {table.name}.")
        summary, record, points = _group(ground, k)
        fitted = Partition(*ground.stored(), record, summary)
        return Clusters(fitted, table.paths, _listing(ground, fitted), points)


def _read(data: Any, reading: Any, settings: ExploreOptions) -> Table:
    progress.report("Reading", 0, 1)
    return read(data, reading, expect=[] if settings.per is None else [settings.per])


def _group(ground: Ground, k: int | None) -> tuple[Grouping, Any, Points]:
    rows, seed = ground.features, ground.options.seed
    sample = ground.X[ground.sample(grouping.sample_size(rows))]
    search = grouping.Search(sample, seed)
    start, attempts = search.choose() if k is None else (search.fit(int(k)), ())
    found = grouping.settle(rows, start, seed)
    outcome = search.judge(found, rows)
    ground.notices += grouping.doubts(found, outcome) + reducing.ruling_column(ground)
    ground.notices += _by_size(ground, sample)
    plane, _ = reducing.find_components(search.rows, None, min(2, rows.width))
    drawn = np.sort(ground.sample(reducing.POINTS))
    points = Points(on_plane(plane.record.margins(ground.X[drawn])), ground.row_names(drawn))
    first, second = on_plane(plane.ratios[None])[0].tolist()
    summary = Grouping(
        ground.preparation(),
        tuple(found.sizes.tolist()),
        found.inertia,
        outcome.explained,
        outcome.silhouette,
        attempts,
        *Portraits(ground, found).draw(),
        centres=on_plane((found.record.centres - plane.mean) @ plane.axes.T),
        map_ratios=(first, second),
    )
    groups: list[str | None] = [str(label + 1) for label in found.labels[drawn]]
    return summary, found.record, replace(points, groups=groups)


def _by_size(ground: Ground, sample: Matrix) -> list[Notice]:
    is_number = [column.kind == "number" for column in ground.columns if column.kind != "category"]
    if 2 * sum(is_number) < len(ground.columns):
        return []
    numbers = LocalRows(Matrix.of(sample.dense[:, is_number]))
    first, _ = reducing.find_components(numbers, None, 1)
    return reducing.mere_size(ground, reducing.loadings(numbers, first)[0])


def _listing(ground: Ground, fitted: Projection | Partition) -> Listing:
    """The input's rows with the result beside them. This ends the work, so notices are told."""
    listing = fitted.listing(ground.table, ground.X, ground.placed, [])
    progress.report("Done", 1, 1)
    tell([*ground.notices, *listing.notices], ground.lang)
    return replace(listing, notices=[])
