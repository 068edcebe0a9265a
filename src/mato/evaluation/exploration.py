"""What `pca` and `cluster` found, in the form that is saved and drawn."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mato.core.arrays import Floats
from mato.core.digits import brief
from mato.core.frozen import Frozen, require
from mato.core.notices import Language, Notice, Phrase

NOTABLE = 0.3  # standard deviations from the overall mean
_MOST_NAMED = 8


class Preparation(Frozen, frozen=True, tag="Preparation"):
    source: str
    rows: int
    columns: tuple[str, ...]
    left_out: dict[str, Phrase]
    scale: Literal["standard", "log", "none"]
    per: str | None
    notices: tuple[Notice, ...]


class PcaSummary(Frozen, frozen=True, tag="Axes"):
    """The leading principal components, of which the first `kept` are scored."""

    preparation: Preparation
    kept: int
    variances: Floats
    total_variance: float
    loadings: Floats  # (leading components, columns): each column's correlation with each score
    shown: tuple[int, ...]  # the columns that load most, in the table's order
    covariance: Floats  # of those columns

    @property
    def ratios(self) -> Floats:
        return self.variances / self.total_variance

    def strongest(self, axis: int, count: int) -> list[tuple[str, float]]:
        order = np.argsort(-np.abs(self.loadings[axis]).round(9), kind="stable")[:count]
        return [(self.preparation.columns[j], float(self.loadings[axis, j])) for j in order]

    def check(self) -> None:
        width, arrays = len(self.preparation.columns), (self.variances, self.loadings)
        require(
            (self.variances.ndim, self.loadings.ndim) == (1, 2)
            and 0 < self.kept <= len(self.variances)
            and min(2, len(self.variances)) <= len(self.loadings) <= len(self.variances)
            and self.loadings.shape[1] == width
            and self.covariance.shape == (len(self.shown),) * 2
            and self.shown
            and all(0 <= j < width for j in self.shown)
            and all(np.isfinite(array).all() for array in (*arrays, self.covariance))
            and self.variances.min() >= 0
            and 0 < self.variances.sum() <= 1.001 * self.total_variance,
            "the summary of the components is malformed",
        )


class Trait(Frozen, frozen=True, tag="Trait"):
    """One column, or one level of it, in each cluster and in the column's own unit."""

    column: str
    statistic: Literal["mean", "median", "date", "share"]
    level: str | None
    per: str | None  # the size that it was divided by
    unit: str
    overall: float
    values: tuple[float | None, ...]  # None where a cluster has only blanks
    contrasts: tuple[float, ...]  # from the overall value, in about standard deviations

    @property
    def name(self) -> str:
        if self.per is not None:
            return f"{self.column} / {self.per}"
        return self.column if self.level is None else f"{self.column} = {self.level}"

    def as_dict(self, cluster: int) -> dict[str, Any]:
        names = {"column": self.column, "level": self.level, "per": self.per}
        figures = {"value": self.values[cluster], "overall": self.overall}
        return {**names, "statistic": self.statistic, **figures}

    def show(self, value: float | None) -> str:
        if value is None:
            return "–"
        if self.statistic == "share":
            return f"{value:.0%}"
        if self.statistic == "date":
            return str(np.datetime64(int(np.clip(np.floor(value), -1e7, 1e7)), "D"))
        return f"{brief(value)}{' ' * (self.unit != '%')}{self.unit}".rstrip()

    def say(self, cluster: int, lang: Language) -> str:
        value, overall = self.show(self.values[cluster]), self.show(self.overall)
        if self.statistic == "share":
            en, ja = f"{self.name} ({value}; overall {overall})", f"{self.name}（{value}"
            return Phrase(en, f"{ja}、全体 {overall}）").say(lang)
        words = [("low", "小さい"), ("high", "大きい"), ("early", "早い"), ("late", "遅い")]
        en, ja = words[2 * (self.statistic == "date") + (self.contrasts[cluster] > 0)]
        average = ("median", "中央値") if self.statistic == "median" else ("mean", "平均")
        en, ja = (f"{en} ", f"が{ja}") if abs(self.contrasts[cluster]) >= NOTABLE else ("", "")
        return Phrase(
            f"{en}{self.name} ({average[0]} {value}; overall {overall})",
            f"{self.name}{ja}（{average[1]} {value}、全体 {overall}）",
        ).say(lang)


class KScore(Frozen, frozen=True, tag="Attempt"):
    """One number of clusters that was tried."""

    k: int
    silhouette: float
    explained: float  # the share of the variance that lies between clusters
    largest: float  # the largest cluster's share of the rows
    lopsided: bool
    coarse: bool = False  # too few clusters, or one too large, to segment by


class ClusterSummary(Frozen, frozen=True, tag="Grouping"):
    """Clusters, the largest first."""

    preparation: Preparation
    sizes: tuple[int, ...]
    inertia: float
    explained: float
    silhouette: float
    attempts: tuple[KScore, ...]  # none if the user gave k
    traits: tuple[Trait, ...]  # those that part the clusters most come first
    marks: tuple[tuple[int, ...], ...]  # for each cluster, the traits that set it apart
    centres: Floats  # (clusters, 2), on the first two principal components
    map_ratios: tuple[float, float]
    described: tuple[Trait, ...] = ()  # of columns that were not clustered on
    described_marks: tuple[tuple[int, ...], ...] = ()
    apart: tuple[bool, ...] = ()  # for each cluster, whether a gap parts it from all the others
    apart_on_map: tuple[bool, ...] = ()

    @property
    def k(self) -> int:
        return len(self.sizes)

    def marking(self, cluster: int) -> tuple[list[Trait], list[Trait]]:
        """What sets a cluster apart: among the columns clustered on, and among the others."""
        others = self.described_marks[cluster] if self.described_marks else ()
        return [self.traits[i] for i in self.marks[cluster]], [self.described[i] for i in others]

    def profile(self, cluster: int, lang: Language) -> list[str]:
        marks = [trait.say(cluster, lang) for trait in self.marking(cluster)[0]]
        return marks or [Phrase("close to the overall average", "全体の平均に近い").say(lang)]

    def beside(self, cluster: int, lang: Language) -> list[str]:
        """The cluster in the columns that were not clustered on."""
        return [trait.say(cluster, lang) for trait in self.marking(cluster)[1]]

    @property
    def verdict(self) -> Phrase:
        if not self.apart:  # an older file
            score = f"{self.silhouette:.2f}"
            return Phrase(f"The silhouette is {score}.", f"シルエット係数は {score} です。")
        apart = np.flatnonzero(self.apart)
        if len(apart) == self.k:
            en = "The clusters stand well apart: a gap parts each from the others."
            ja = "クラスターははっきり分かれており、どの間にも隙間があります。"
        elif len(apart):
            which = _numbered(apart)
            en = (
                f"A gap parts {which.en} from the rest. The others adjoin, so they are convenient "
                "slices, and a row near a border could belong to either side."
            )
            ja = (
                f"{which.ja} は、ほかとの間に隙間があります。残りは地続きの便宜的な区分で、"
                "境界付近の行はどちらにも入りえます。"
            )
        else:
            en = (
                "Each cluster adjoins another, so they are convenient slices and not natural "
                "groups. A row near a border could belong to either side."
            )
            ja = (
                "どのクラスターもほかと地続きです。自然なまとまりではなく便宜的な区分で、"
                "境界付近の行はどちらにも入りえます。"
            )
        if hidden := [cluster for cluster in apart if not self.apart_on_map[cluster]]:
            which = _numbered(map(int, hidden))
            en += f" The map has only two directions, and hides the gap around {which.en}."
            ja += f"マップは 2 次元なので、{which.ja} の周りの隙間は見えません。"
        return Phrase(en, ja)

    @property
    def choice(self) -> Phrase:
        if not self.attempts:
            return Phrase(
                f"You asked for {self.k} clusters.", f"指定により {self.k} 個に分けました。"
            )
        tried = self.attempts[0].k, self.attempts[-1].k
        best = max(self.attempts, key=lambda attempt: attempt.silhouette)
        en = f"Of k = {tried[0]} to {tried[1]}, {self.k} has the best silhouette"
        ja = f"k = {tried[0]}〜{tried[1]} のうち、シルエット係数が最もよい {self.k} を選びました"
        if best.k != self.k and best.lopsided:
            en += f", once splits like k = {best.k}, a few rows against the rest, are set aside"
            ja += f"（k = {best.k} のように、少数の行とそれ以外に分けるだけのものは除きます）"
        elif best.k != self.k:
            en += f", once splits like k = {best.k}, too coarse to segment by, are set aside"
            ja += f"（k = {best.k} のように、セグメント分けには粗すぎるものは除きます）"
        return Phrase(f"{en}.", f"{ja}。")

    def check(self) -> None:
        require(
            self.k
            and min(self.sizes) > 0
            and sum(self.sizes) == self.preparation.rows < 2**53
            and self.centres.shape == (self.k, 2)
            and np.isfinite(self.centres).all()
            and all(
                len(t.values) == len(t.contrasts) == self.k for t in (*self.traits, *self.described)
            )
            and len(self.marks) == self.k
            and all(0 <= index < len(self.traits) for marks in self.marks for index in marks)
            and len(self.described_marks) in (0, self.k)
            and all(0 <= i < len(self.described) for marks in self.described_marks for i in marks)
            and len(self.apart) == len(self.apart_on_map) in (0, self.k),
            "the summary of the clusters is malformed",
        )


def _numbered(clusters: Iterable[int]) -> Phrase:
    names = [str(cluster + 1) for cluster in clusters]
    if len(names) > _MOST_NAMED:
        return Phrase(f"{len(names)} of the clusters", f"クラスターのうち {len(names)} 個")
    en = " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))
    return Phrase(f"cluster{'s' * (len(names) > 1)} {en}", f"クラスター {'、'.join(names)}")


@dataclass(frozen=True)
class PlottedRows:
    """Some rows on the first two principal components. They are drawn, and never saved."""

    places: Floats  # (rows, 2)
    names: list[str]
    colour_name: str = ""
    groups: list[str | None] | None = None  # the colours, as levels
    amounts: Floats | None = None  # or as numbers
