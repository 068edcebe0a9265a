"""`pca` and `cluster`: what a table holds, when there is nothing to predict."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from mato.core import progress, threads
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Notice, tell
from mato.core.rows import LocalRows
from mato.evaluation.exploration import ClusterSummary, KScore, PlottedRows
from mato.learners.kmeans.lloyd import Clustering
from mato.model.listing import Listing
from mato.model.options import split_options
from mato.model.unsupervised.models import Clusters, PrincipalComponents
from mato.model.unsupervised.stored import Partition, Projection
from mato.table.options import ReadOptions
from mato.table.reading import read
from mato.table.schema import Kind
from mato.workflow.distributed.cluster import connect, is_wanted
from mato.workflow.explore import clustering, components
from mato.workflow.explore.describing import described_traits
from mato.workflow.explore.inputs import ExploreOptions, Inputs, first_two
from mato.workflow.explore.profiles import ClusterProfiles
from mato.workflow.memory import check_fits
from mato.workflow.options import check_count, listed


@dataclass(frozen=True, kw_only=True)
class PcaOptions(ExploreOptions):
    color: str | None = None


def pca(
    data: Any,
    keep: float | None = None,
    k: int | None = None,
    *,
    scheduler: str | None = None,
    client: Any = None,
    **options: Any,
) -> PrincipalComponents:
    """The principal components of the number columns of a file or table.

    Keep enough to hold the share `keep` of the variance, or else the first `k`, or else all.
    The options are those of `mato pca`: see docs/explore.md.
    """
    reading, settings = split_options(options, PcaOptions)
    if listed(settings.describe):
        raise TypeError("'describe' is an option of cluster, but not of pca.")
    if keep is not None and k is not None:
        raise MatoError("Give --keep or -k, not both.")
    if keep is not None and not (isinstance(keep, Real) and 0 < keep <= 1):
        raise MatoError(t"--keep takes a share such as 0.8, not {keep!r}. For a count, give -k.")
    if k is not None and not (isinstance(k, Integral) and k >= 1):
        raise MatoError(t"-k takes a whole number from 1, not {k!r}. For a share, give --keep.")
    with _inputs(data, reading, settings, ("number",), False, scheduler, client) as inputs:
        rows, table = inputs.all_rows, inputs.table
        colour = None if settings.color is None else table.find(settings.color)
        progress.report("Finding components", 1, 2)
        kept, found = components.find_components(rows, keep, k)
        if not found.total_variance:
            raise MatoError(t"The numbers of {table.name} are too small to square. Rescale them.")
        loadings, most = components.loadings(rows, found), min(rows.count, rows.width)
        by_size = components.size_effect(inputs, loadings[0])
        inputs.notices += components.dominant_column(inputs)
        inputs.notices += by_size or components.dominant_rows(inputs, found)
        if keep is k is None and len(kept.axes) < most:
            inputs.notices.append(components.only_leading(most))
        points = components.biplot_points(inputs, found, colour)
        summary = components.summarise(rows, found, len(kept.axes), loadings, inputs.preparation())
        fitted = Projection(
            inputs.space, inputs.carried(), inputs.profiles(), inputs.lang, kept.record, summary
        )
        return PrincipalComponents(fitted, inputs.paths, _listing(inputs, fitted), points)


def cluster(
    data: Any,
    k: int | None = None,
    *,
    scheduler: str | None = None,
    client: Any = None,
    **options: Any,
) -> Clusters:
    """Groups of similar rows of a file or table, by its numbers, dates and categories.

    With no `k`, it is chosen. The options are those of `mato cluster`: see docs/explore.md.
    """
    reading, settings = split_options(options, ExploreOptions)
    if k is not None:
        check_count("-k", k, 2, clustering.MOST_CLUSTERS)
    kinds: tuple[Kind, ...] = "number", "date", "category"
    with _inputs(data, reading, settings, kinds, True, scheduler, client) as inputs:
        rows = inputs.all_rows
        if k is not None and k > rows.count:
            raise MatoError(t"-k {k} is more than the {rows.count} rows of {inputs.table.name}.")
        sample = inputs.X[inputs.sample(clustering.sample_size(inputs.features))]
        search = clustering.ClusterSearch(sample, settings.seed)
        start, attempts = search.choose() if k is None else (search.fit(int(k)), ())
        found = clustering.fit_all_rows(rows, start, settings.seed)
        summary, points = _describe_clusters(inputs, search, found, attempts)
        fitted = Partition(
            inputs.space, inputs.carried(), inputs.profiles(), inputs.lang, found.record, summary
        )
        return Clusters(fitted, inputs.paths, _listing(inputs, fitted), points)


@contextmanager
def _inputs(
    data: Any,
    reading: ReadOptions,
    settings: ExploreOptions,
    kinds: tuple[Kind, ...],
    compress_tails: bool,
    scheduler: str | None,
    client: Any,
) -> Iterator[Inputs]:
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        if is_wanted(data, scheduler, client):
            from mato.workflow.distributed.exploring import ClusterInputs

            with connect(scheduler, client) as workers:
                yield ClusterInputs(workers, data, reading, settings, kinds, compress_tails)
        else:
            check_fits(data)
            table = read(data, reading, expect=[] if settings.per is None else [settings.per])
            yield Inputs(table, settings, kinds, compress_tails)


def _describe_clusters(
    inputs: Inputs,
    search: clustering.ClusterSearch,
    found: Clustering,
    attempts: tuple[KScore, ...],
) -> tuple[ClusterSummary, PlottedRows]:
    rows, own = inputs.features, found
    if len(found.labels) != rows.count:  # they were left on a cluster's workers
        labels = found.record.nearest(inputs.X)
        own = replace(found, labels=labels, sizes=np.bincount(labels, minlength=len(found.sizes)))
    outcome = search.score_of(found, clustering.total_squares(inputs.all_rows))
    inputs.notices += clustering.notices_of(found, outcome) + components.dominant_column(inputs)
    inputs.notices += _by_size(inputs, search.rows.X)
    plane, _ = components.find_components(search.rows, None, min(2, rows.width))
    drawn = np.sort(inputs.sample(components.POINTS))
    points = PlottedRows(first_two(plane.record.margins(inputs.X[drawn])), inputs.row_names(drawn))
    first, second = first_two(plane.ratios[None])[0].tolist()
    described, described_marks = described_traits(inputs, own.labels, len(found.sizes))
    apart, apart_on_map = search.gaps(found, first_two(plane.record.margins(search.scored)))
    summary = ClusterSummary(
        inputs.preparation(),
        tuple(found.sizes.tolist()),
        found.inertia,
        outcome.explained,
        outcome.silhouette,
        attempts,
        *ClusterProfiles(inputs, own).traits(),
        centres=first_two((found.record.centres - plane.mean) @ plane.axes.T),
        map_ratios=(first, second),
        described=described,
        described_marks=described_marks,
        apart=apart,
        apart_on_map=apart_on_map,
    )
    groups: list[str | None] = [str(label + 1) for label in own.labels[drawn]]
    return summary, replace(points, groups=groups)


def _by_size(inputs: Inputs, sample: Matrix) -> list[Notice]:
    is_number = [column.kind == "number" for column in inputs.columns if column.kind != "category"]
    if 2 * sum(is_number) < len(inputs.columns):
        return []
    numbers = LocalRows(Matrix.of(sample.dense[:, is_number]))
    first, _ = components.find_components(numbers, None, 1)
    return components.size_effect(inputs, components.loadings(numbers, first)[0])


def _listing(inputs: Inputs, fitted: Projection | Partition) -> Listing | None:
    """The input's rows with the result beside them. This ends the work, so notices are told."""
    is_local = inputs.all_rows is inputs.features
    listing = fitted.listing(inputs.table, inputs.X, inputs.usable) if is_local else None
    progress.report("Done", 1, 1)
    tell([*fitted.summary.preparation.notices, *(listing.notices if listing else ())], fitted.lang)
    return None if listing is None else replace(listing, notices=[])
