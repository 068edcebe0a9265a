"""Choose how many clusters to make on a sample, then fit them to all the rows."""

from dataclasses import replace

import numpy as np

from mato.core import progress
from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.core.notices import Notice
from mato.core.rows import LocalRows, Rows
from mato.evaluation.exploration import KScore
from mato.evaluation.gaps import apart_in_space, apart_on_map
from mato.evaluation.silhouette import pair_distances, silhouette
from mato.learners.kmeans.lloyd import Clustering, fit_kmeans
from mato.predictors.centroids import Centroids
from mato.stats.moments import moments

MOST_CLUSTERS = 200
_MOST_TRIED = 10
_RUNS = 10
_LOPSIDED = 0.95  # of the rows, in one cluster
_COARSE = 0.6  # of the rows: a segment that large is not one to address on its own
_NATURAL = 0.5  # the silhouette above which Kaufman and Rousseeuw see a reasonable structure
_SILHOUETTE_ROWS = 2000


def sample_size(rows: Rows) -> int:
    """About a million cells, so that trying every k costs the same on any table."""
    return int(np.clip(1_000_000 * rows.count // rows.cells, 500, 10_000))


def total_squares(rows: Rows) -> float:
    """The sum of the rows' squared distances from their mean."""
    return float(moments(rows).squares.sum())


class ClusterSearch:
    """k-means on a sample, whose rows come in a random order."""

    def __init__(self, sample: Matrix, seed: int) -> None:
        self.rows, self.seed = LocalRows(sample), seed
        self.scored = sample[:_SILHOUETTE_ROWS]
        self.distances = pair_distances(self.scored)

    def fit(self, k: int) -> Clustering:
        return fit_kmeans(self.rows, k, self.seed, runs=_RUNS)

    def score_of(self, found: Clustering, spread: float) -> KScore:
        k, labels = len(found.sizes), found.record.nearest(self.scored)
        score = silhouette(self.distances, labels)
        explained = 1 - found.inertia / (spread or 1)
        largest = float(found.sizes.max() / found.sizes.sum())
        coarse = k == 2 or largest > _COARSE
        if coarse and score >= _NATURAL:  # groups that are plainly there stand, however few
            coarse = not apart_in_space(self.distances, labels, k).all()
        return KScore(k, score, explained, largest, largest > _LOPSIDED, coarse)

    def gaps(self, found: Clustering, places: Floats) -> tuple[tuple[bool, ...], tuple[bool, ...]]:
        """Which clusters stand apart, and which do so where the map `places` the scored rows."""
        k, labels = len(found.sizes), found.record.nearest(self.scored)
        on_map = apart_on_map(places, labels, k)
        apart = on_map | apart_in_space(self.distances, labels, k)
        return tuple(apart.tolist()), tuple(on_map.tolist())

    def choose(self) -> tuple[Clustering, tuple[KScore, ...]]:
        """The best silhouette. It favours a few outliers against the rest, and then two halves.
        Neither is of use for segmenting, so such a split wins only if every k gives one."""
        most = int(np.clip(self.rows.count // 3, 2, _MOST_TRIED))
        tried: list[tuple[Clustering, KScore]] = []
        spread = total_squares(self.rows)
        for k in range(2, most + 1):
            progress.report("Clustering", k - 1, most + 1)
            found = self.fit(k)
            if tried and not found.sizes.all():
                break  # there are no more distinct rows
            tried.append((found, self.score_of(found, spread)))
        best, _ = min(
            tried, key=lambda each: (each[1].lopsided, each[1].coarse, -each[1].silhouette)
        )
        return best, tuple(attempt for _, attempt in tried)


def fit_all_rows(rows: Rows, start: Clustering, seed: int) -> Clustering:
    """Lloyd's rounds on all the rows, from the sample's centres. The largest cluster is first."""
    k = len(start.sizes)
    found = fit_kmeans(rows, k, seed, start=start.record.centres)
    if not found.sizes.all():
        raise MatoError(
            t"Only {np.count_nonzero(found.sizes)} of the rows differ in the columns used, too few "
            t"for {k} clusters. Give a smaller -k, or more columns."
        )
    order = np.argsort(-found.sizes, kind="stable")
    record, labels = Centroids(found.record.centres[order]), np.argsort(order)[found.labels]
    return replace(found, record=record, labels=labels.astype(np.int32), sizes=found.sizes[order])


def notices_of(found: Clustering, outcome: KScore) -> list[Notice]:
    notices = []
    if outcome.lopsided:
        rest = int(found.sizes[1:].sum())
        notices.append(
            Notice(
                f"One cluster holds all but {rest:,} of the rows, so this finds outliers, not "
                "groups. Check those rows, or try --scale log, --per COL or a larger -k.",
                f"{rest:,} 行を除くすべてが 1 つのクラスターに入り、外れ値を分けただけです。"
                "それらの行を確かめるか、--scale log、--per、より大きな -k を試してください。",
                "lopsided",
            )
        )
    if not found.converged:
        notices.append(
            Notice(
                f"The centres were still moving after {found.rounds} rounds.",
                f"{found.rounds} 回の反復の後も、中心がまだ動いていました。",
                "not_converged",
            )
        )
    return notices
