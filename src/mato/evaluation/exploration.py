"""What `pca` and `cluster` found, in the form that is saved and drawn."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from mato.core.arrays import Floats
from mato.core.digits import brief
from mato.core.frozen import Frozen, require
from mato.core.notices import Language, Notice, Phrase

_WEAKEST, _CLEAR = 0.25, 0.65  # silhouettes: merely halving one even spread gives 0.63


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
        return Phrase(
            f"{en} {self.name} ({average[0]} {value}; overall {overall})",
            f"{self.name}が{ja}（{average[1]} {value}、全体 {overall}）",
        ).say(lang)


class KScore(Frozen, frozen=True, tag="Attempt"):
    """One number of clusters that was tried."""

    k: int
    silhouette: float
    explained: float  # the share of the variance that lies between clusters
    largest: float  # the largest cluster's share of the rows
    lopsided: bool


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

    @property
    def k(self) -> int:
        return len(self.sizes)

    def profile(self, cluster: int, lang: Language) -> list[str]:
        marks = [self.traits[index].say(cluster, lang) for index in self.marks[cluster]]
        return marks or [Phrase("close to the overall average", "全体の平均に近い").say(lang)]

    @property
    def verdict(self) -> Phrase:
        score = f"{self.silhouette:.2f}"
        if self.silhouette >= _CLEAR:
            en, ja = "The clusters stand well apart", "クラスターははっきり分かれています"
        elif self.silhouette >= _WEAKEST:
            en = "The clusters touch, so rows near a border could belong to either side"
            ja = "クラスターは接しており、境界付近の行はどちらにも入りえます"
        else:
            en = "The clusters overlap heavily: they are convenient slices, not natural groups"
            ja = "クラスターは大きく重なっています。自然なまとまりではなく、便宜的な区分です"
        return Phrase(f"{en} (silhouette {score}).", f"{ja}（シルエット係数 {score}）。")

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
        if best.k != self.k:
            en += f", once splits like k = {best.k}, a few rows against the rest, are set aside"
            ja += f"（k = {best.k} のように、少数の行とそれ以外に分けるだけのものは除きます）"
        return Phrase(f"{en}.", f"{ja}。")

    def check(self) -> None:
        require(
            self.k
            and min(self.sizes) > 0
            and sum(self.sizes) == self.preparation.rows < 2**53
            and self.centres.shape == (self.k, 2)
            and np.isfinite(self.centres).all()
            and all(len(t.values) == len(t.contrasts) == self.k for t in self.traits)
            and len(self.marks) == self.k
            and all(0 <= index < len(self.traits) for marks in self.marks for index in marks),
            "the summary of the clusters is malformed",
        )


@dataclass(frozen=True)
class PlottedRows:
    """Some rows on the first two principal components. They are drawn, and never saved."""

    places: Floats  # (rows, 2)
    names: list[str]
    colour_name: str = ""
    groups: list[str | None] | None = None  # the colours, as levels
    amounts: Floats | None = None  # or as numbers
