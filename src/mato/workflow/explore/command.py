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
from mato.evaluation.exploration import Attempt, Grouping, Points, Preparation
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
from mato.workflow.explore.inputs import ExploreOptions, Ground, on_plane
from mato.workflow.explore.profiles import Portraits
from mato.workflow.memory import check_fits
from mato.workflow.options import check_count

if TYPE_CHECKING:
    from mato.workflow.distributed.exploring import ClusterSite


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
    with _site(data, reading, settings, ("number",), False, scheduler, client) as site:
        colour = site.ask(_column_named, settings.color)
        progress.report("Finding components", 1, 2)
        rows = site.rows
        kept, found = components.find_components(rows, keep, k)
        if not found.total_variance:
            raise MatoError(f"The numbers of {site.name} are too small to square. Rescale them.")
        loadings, most = components.loadings(rows, found), min(rows.count, rows.width)
        notices = (
            [components.only_leading(most)] if keep is k is None and len(kept.axes) < most else []
        )
        stored, preparation, points = site.ask(_study_components, found, loadings, colour, notices)
        summary = components.summarise(rows, found, len(kept.axes), loadings, preparation)
        space, carried, profiles, lang = stored
        fitted = Projection(space, carried, profiles, lang, kept.record, summary)
        return PrincipalComponents(fitted, site.paths, _listing(site, fitted), points)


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
    with _site(data, reading, settings, kinds, True, scheduler, client) as site:
        rows = site.rows
        if k is not None and k > rows.count:
            raise MatoError(f"-k {k} is more than the {rows.count} rows of {site.name}.")
        start, attempts = site.ask(_search, k)
        found = clustering.settle(rows, start, settings.seed)
        stored, summary, points = site.ask(
            _study_clusters, found, attempts, clustering.spread_of(rows)
        )
        space, carried, profiles, lang = stored
        fitted = Partition(space, carried, profiles, lang, found.record, summary)
        return Clusters(fitted, site.paths, _listing(site, fitted), points)


class Site:
    """Where the work is done: the rows to learn from, and a `Ground` to put questions to."""

    def __init__(self, ground: Ground) -> None:
        self.ground, self.rows = ground, ground.features
        self.name, self.paths = ground.table.name, ground.table.paths

    def ask(self, task: Callable[..., Any], *arguments: Any) -> Any:
        return task(self.ground, *arguments)

    def listing(self, fitted: Projection | Partition) -> Listing | None:
        return fitted.listing(self.ground.table, self.ground.X, self.ground.placed, [])


@contextmanager
def _site(
    data: Any,
    reading: ReadOptions,
    settings: ExploreOptions,
    kinds: tuple[Kind, ...],
    rein_tails: bool,
    scheduler: str | None,
    client: Any,
) -> Iterator["Site | ClusterSite"]:
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        if is_wanted(data, scheduler, client):
            from mato.workflow.distributed.exploring import ClusterSite

            with connect(scheduler, client) as workers:
                yield ClusterSite(workers, data, reading, settings, kinds, rein_tails)
        else:
            check_fits(data)
            table = read(data, reading, expect=[] if settings.per is None else [settings.per])
            yield Site(Ground(table, settings, kinds, rein_tails))


def _column_named(ground: Ground, name: str | None) -> str | None:
    return None if name is None else ground.table.find(name)


def _study_components(
    ground: Ground, found: Components, loadings: Floats, colour: str | None, notices: list[Notice]
) -> tuple[Any, Preparation, Points]:
    ground.notices += components.ruling_column(ground)
    ground.notices += components.mere_size(ground, loadings[0]) or components.ruling_rows(
        ground, found
    )
    ground.notices += notices
    return ground.stored(), ground.preparation(), components.biplot_points(ground, found, colour)


def _sample(ground: Ground) -> Matrix:
    return ground.X[ground.sample(clustering.sample_size(ground.features))]


def _search(ground: Ground, k: int | None) -> tuple[Clustering, tuple[Attempt, ...]]:
    search = clustering.Search(_sample(ground), ground.options.seed)
    return search.choose() if k is None else (search.fit(int(k)), ())


def _study_clusters(
    ground: Ground, found: Clustering, attempts: tuple[Attempt, ...], spread: float
) -> tuple[Any, Grouping, Points]:
    """`spread` is the sum of all rows' squared distances from their mean."""
    rows, sample = ground.features, _sample(ground)
    search, own = clustering.Search(sample, ground.options.seed), found
    if len(found.labels) != rows.count:  # they were left on a cluster's workers
        labels = found.record.nearest(ground.X)
        own = replace(found, labels=labels, sizes=np.bincount(labels, minlength=len(found.sizes)))
    outcome = search.judge(found, spread)
    ground.notices += clustering.doubts(found, outcome) + components.ruling_column(ground)
    ground.notices += _by_size(ground, sample)
    plane, _ = components.find_components(search.rows, None, min(2, rows.width))
    drawn = np.sort(ground.sample(components.POINTS))
    points = Points(on_plane(plane.record.margins(ground.X[drawn])), ground.row_names(drawn))
    first, second = on_plane(plane.ratios[None])[0].tolist()
    summary = Grouping(
        ground.preparation(),
        tuple(found.sizes.tolist()),
        found.inertia,
        outcome.explained,
        outcome.silhouette,
        attempts,
        *Portraits(ground, own).draw(),
        centres=on_plane((found.record.centres - plane.mean) @ plane.axes.T),
        map_ratios=(first, second),
    )
    groups: list[str | None] = [str(label + 1) for label in own.labels[drawn]]
    return ground.stored(), summary, replace(points, groups=groups)


def _by_size(ground: Ground, sample: Matrix) -> list[Notice]:
    is_number = [column.kind == "number" for column in ground.columns if column.kind != "category"]
    if 2 * sum(is_number) < len(ground.columns):
        return []
    numbers = LocalRows(Matrix.of(sample.dense[:, is_number]))
    first, _ = components.find_components(numbers, None, 1)
    return components.mere_size(ground, components.loadings(numbers, first)[0])


def _listing(site: "Site | ClusterSite", fitted: Projection | Partition) -> Listing | None:
    """The input's rows with the result beside them. This ends the work, so notices are told."""
    listing = site.listing(fitted)
    progress.report("Done", 1, 1)
    tell([*fitted.summary.preparation.notices, *(listing.notices if listing else ())], fitted.lang)
    return None if listing is None else replace(listing, notices=[])
