"""`pca` and `cluster`: what a table holds, when there is nothing to predict."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

import numpy as np

from mato.core import progress, threads
from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Notice, tell
from mato.core.rows import LocalRows
from mato.evaluation.exploration import ClusterSummary, KScore, PlottedRows, Preparation
from mato.learners.kmeans.lloyd import Clustering
from mato.learners.pca.components import Components
from mato.model.listing import Listing
from mato.model.options import split_options
from mato.model.unsupervised.models import Clusters, PrincipalComponents
from mato.model.unsupervised.stored import Partition, Projection
from mato.table.options import ReadOptions
from mato.table.reading import read
from mato.table.schema import Kind
from mato.workflow.distributed.cluster import connect, is_wanted
from mato.workflow.explore import clustering, components
from mato.workflow.explore.inputs import ExploreOptions, Inputs, first_two
from mato.workflow.explore.profiles import ClusterProfiles
from mato.workflow.memory import check_fits
from mato.workflow.options import check_count

if TYPE_CHECKING:
    from mato.workflow.distributed.exploring import DaskBackend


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
    if keep is not None and k is not None:
        raise MatoError("Give --keep or -k, not both.")
    if keep is not None and not (isinstance(keep, Real) and 0 < keep <= 1):
        raise MatoError(f"--keep takes a share such as 0.8, not {keep!r}. For a count, give -k.")
    if k is not None and not (isinstance(k, Integral) and k >= 1):
        raise MatoError(f"-k takes a whole number from 1, not {k!r}. For a share, give --keep.")
    with _backend(data, reading, settings, ("number",), False, scheduler, client) as backend:
        colour = backend.ask(_column_named, settings.color)
        progress.report("Finding components", 1, 2)
        rows = backend.rows
        kept, found = components.find_components(rows, keep, k)
        if not found.total_variance:
            raise MatoError(f"The numbers of {backend.name} are too small to square. Rescale them.")
        loadings, most = components.loadings(rows, found), min(rows.count, rows.width)
        notices = (
            [components.only_leading(most)] if keep is k is None and len(kept.axes) < most else []
        )
        stored, preparation, points = backend.ask(
            _describe_components, found, loadings, colour, notices
        )
        summary = components.summarise(rows, found, len(kept.axes), loadings, preparation)
        space, carried, profiles, lang = stored
        fitted = Projection(space, carried, profiles, lang, kept.record, summary)
        return PrincipalComponents(fitted, backend.paths, _listing(backend, fitted), points)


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
    with _backend(data, reading, settings, kinds, True, scheduler, client) as backend:
        rows = backend.rows
        if k is not None and k > rows.count:
            raise MatoError(f"-k {k} is more than the {rows.count} rows of {backend.name}.")
        start, attempts = backend.ask(_search, k)
        found = clustering.fit_all_rows(rows, start, settings.seed)
        stored, summary, points = backend.ask(
            _describe_clusters, found, attempts, clustering.total_squares(rows)
        )
        space, carried, profiles, lang = stored
        fitted = Partition(space, carried, profiles, lang, found.record, summary)
        return Clusters(fitted, backend.paths, _listing(backend, fitted), points)


class Backend:
    """Where the work is done: the rows to learn from, and the `Inputs` that tasks run on."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.rows = inputs, inputs.features
        self.name, self.paths = inputs.table.name, inputs.table.paths

    def ask(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return task(self.inputs, *arguments)

    def listing(self, fitted: Projection | Partition) -> Listing | None:
        return fitted.listing(self.inputs.table, self.inputs.X, self.inputs.usable, [])


@contextmanager
def _backend(
    data: Any,
    reading: ReadOptions,
    settings: ExploreOptions,
    kinds: tuple[Kind, ...],
    compress_tails: bool,
    scheduler: str | None,
    client: Any,
) -> Iterator["Backend | DaskBackend"]:
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        if is_wanted(data, scheduler, client):
            from mato.workflow.distributed.exploring import DaskBackend

            with connect(scheduler, client) as workers:
                yield DaskBackend(workers, data, reading, settings, kinds, compress_tails)
        else:
            check_fits(data)
            table = read(data, reading, expect=[] if settings.per is None else [settings.per])
            yield Backend(Inputs(table, settings, kinds, compress_tails))


def _column_named(inputs: Inputs, name: str | None) -> str | None:
    return None if name is None else inputs.table.find(name)


def _describe_components(
    inputs: Inputs, found: Components, loadings: Floats, colour: str | None, notices: list[Notice]
) -> tuple[Any, Preparation, PlottedRows]:
    inputs.notices += components.dominant_column(inputs)
    inputs.notices += components.size_effect(inputs, loadings[0]) or components.dominant_rows(
        inputs, found
    )
    inputs.notices += notices
    return inputs.stored(), inputs.preparation(), components.biplot_points(inputs, found, colour)


def _sample(inputs: Inputs) -> Matrix:
    return inputs.X[inputs.sample(clustering.sample_size(inputs.features))]


def _search(inputs: Inputs, k: int | None) -> tuple[Clustering, tuple[KScore, ...]]:
    search = clustering.ClusterSearch(_sample(inputs), inputs.options.seed)
    return search.choose() if k is None else (search.fit(int(k)), ())


def _describe_clusters(
    inputs: Inputs, found: Clustering, attempts: tuple[KScore, ...], spread: float
) -> tuple[Any, ClusterSummary, PlottedRows]:
    """`spread` is the sum of all rows' squared distances from their mean."""
    rows, sample = inputs.features, _sample(inputs)
    search, own = clustering.ClusterSearch(sample, inputs.options.seed), found
    if len(found.labels) != rows.count:  # they were left on a cluster's workers
        labels = found.record.nearest(inputs.X)
        own = replace(found, labels=labels, sizes=np.bincount(labels, minlength=len(found.sizes)))
    outcome = search.score_of(found, spread)
    inputs.notices += clustering.notices_of(found, outcome) + components.dominant_column(inputs)
    inputs.notices += _by_size(inputs, sample)
    plane, _ = components.find_components(search.rows, None, min(2, rows.width))
    drawn = np.sort(inputs.sample(components.POINTS))
    points = PlottedRows(first_two(plane.record.margins(inputs.X[drawn])), inputs.row_names(drawn))
    first, second = first_two(plane.ratios[None])[0].tolist()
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
    )
    groups: list[str | None] = [str(label + 1) for label in own.labels[drawn]]
    return inputs.stored(), summary, replace(points, groups=groups)


def _by_size(inputs: Inputs, sample: Matrix) -> list[Notice]:
    is_number = [column.kind == "number" for column in inputs.columns if column.kind != "category"]
    if 2 * sum(is_number) < len(inputs.columns):
        return []
    numbers = LocalRows(Matrix.of(sample.dense[:, is_number]))
    first, _ = components.find_components(numbers, None, 1)
    return components.size_effect(inputs, components.loadings(numbers, first)[0])


def _listing(backend: "Backend | DaskBackend", fitted: Projection | Partition) -> Listing | None:
    """The input's rows with the result beside them. This ends the work, so notices are told."""
    listing = backend.listing(fitted)
    progress.report("Done", 1, 1)
    tell([*fitted.summary.preparation.notices, *(listing.notices if listing else ())], fitted.lang)
    return None if listing is None else replace(listing, notices=[])
