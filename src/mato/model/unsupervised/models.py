"""The results of `pca` and `cluster`, as Python programs meet them."""

from abc import abstractmethod
from pathlib import Path
from typing import Any, NoReturn

import msgspec
import numpy as np

from mato.core.arrays import Floats
from mato.core.errors import MatoError
from mato.core.notices import Language, Notice, Phrase, tell
from mato.evaluation.exploration import PlottedRows
from mato.model import archive
from mato.model.listing import Listing
from mato.model.options import PredictOptions, split_options
from mato.model.readable import describe_clusters, describe_components
from mato.model.results import Applicable
from mato.model.unsupervised.stored import Partition, Projection
from mato.model.unsupervised.transform import transform
from mato.report.page import Page
from mato.table.pieces import batches
from mato.table.spelling import counted
from mato.table.writing import checked_for_length


class UnsupervisedModel[Form: (Projection, Partition)](Applicable):
    def __init__(
        self,
        fitted: Form,
        inputs: tuple[Path, ...] = (),
        listing: Listing | None = None,
        points: PlottedRows | None = None,
    ) -> None:
        super().__init__(fitted.lang, inputs)
        self.fitted: Form = fitted
        self.listing, self.points = listing, points

    def __reduce__(self) -> Any:
        return type(self), (self.fitted,)  # without the rows

    @property
    def table(self) -> Any:
        """The input's rows with the result beside them, as the kind of table that went in."""
        if self.listing is None:
            raise MatoError("A saved model holds no rows. Give it some with predict.")
        return self.listing.native()

    @property
    def rows(self) -> int:
        return self.fitted.summary.preparation.rows

    @property
    def columns(self) -> list[str]:
        return list(self.fitted.summary.preparation.columns)

    @property
    def left_out(self) -> dict[str, str]:
        """Why each other column was not used."""
        return self._left_out(self.lang)

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.fitted.summary.preparation.notices

    def predicted(self, data: Any, output: str | Path | None = None, **options: Any) -> Listing:
        reading, settings = split_options(options, PredictOptions)
        if settings.reasons or settings.min_probability is not None:
            self._refuse("--reasons" if settings.reasons else "--min-probability")
        names = [column.name for column in self.fitted.space.columns]
        return transform(self.fitted, checked_for_length(output, batches(data, reading, names)))

    def rank(self, *_: Any, **__: Any) -> NoReturn:
        self._refuse("rank")

    ranked = rank

    def evaluate(self, *_: Any, **__: Any) -> NoReturn:
        self._refuse("evaluate")

    def _refuse(self, what: str) -> NoReturn:
        raise MatoError(
            t"{what} needs a model from `mato train`. This one is from `mato "
            t"{self.fitted.command}` and has no target: apply it with a plain `mato predict`."
        )

    def save(self, path: str | Path) -> None:
        archive.save(self.fitted, Path(path), self.inputs)

    def as_dict(self, lang: str | None = None) -> dict[str, Any]:
        """What the command prints with `--json`."""
        said, preparation = self.language(lang), self.fitted.summary.preparation
        return {
            "task": self.fitted.command,
            "rows": self.rows,
            **self._figures(said),
            "columns": self.columns,
            "left_out": self._left_out(said),
            "scale": preparation.scale,
            "per": preparation.per,
            "format": archive.FORMAT,
            "notices": [notice.as_dict(said) for notice in self.notices],
        }

    def describe(self, lang: str | None = None) -> str:
        """The findings in a few lines."""
        return "\n".join(self._lines(self.language(lang)))

    def _left_out(self, lang: Language) -> dict[str, str]:
        reasons = self.fitted.summary.preparation.left_out
        return {name: why.say(lang) for name, why in reasons.items()}

    def __repr__(self) -> str:
        return f"<mato.{self.fitted.command}: {self._lines('en')[0].rstrip('.')}>"

    @abstractmethod
    def _figures(self, lang: Language) -> dict[str, Any]: ...

    @abstractmethod
    def _lines(self, lang: Language) -> list[str]: ...


class PrincipalComponents(UnsupervisedModel[Projection]):
    """Made by `mato.pca` or `mato.load`."""

    @property
    def k(self) -> int:
        return self.fitted.summary.kept

    @property
    def components(self) -> Floats:
        """The unit eigenvectors, (k, columns)."""
        return self.fitted.record.weights.T.copy()

    @property
    def explained_variance(self) -> Floats:
        """The eigenvalues."""
        return self.fitted.summary.variances[: self.k].copy()

    @property
    def explained_variance_ratio(self) -> Floats:
        return self.fitted.summary.ratios[: self.k]

    @property
    def cumulative_ratio(self) -> Floats:
        return np.cumsum(self.explained_variance_ratio)

    def _page(self, lang: Language) -> Page:
        from mato.report.components import components_page

        return components_page(self.fitted.summary, self.points, lang)

    def _figures(self, lang: Language) -> dict[str, Any]:
        names = "explained_variance_ratio", "cumulative_ratio", "explained_variance", "components"
        return {"k": self.k, **{name: getattr(self, name).tolist() for name in names}}

    def _lines(self, lang: Language) -> list[str]:
        return describe_components(self.fitted.summary, lang)


class Clusters(UnsupervisedModel[Partition]):
    """Made by `mato.cluster` or `mato.load`. Clusters count from 1, the largest first."""

    @property
    def k(self) -> int:
        return self.fitted.summary.k

    @property
    def sizes(self) -> list[int]:
        return list(self.fitted.summary.sizes)

    def save(self, path: str | Path) -> None:
        super().save(path)
        if alone := self.sizes.count(1):
            en = (
                f"The saved model holds {counted(alone, 'row')} of yours, since the centre of a "
                "cluster of one is that row. Give a smaller -k before you share the file."
            )
            ja = (
                f"1 行だけのクラスターの中心はその行自体なので、保存したモデルには元の {alone} 行が"
                "含まれます。共有する場合は -k を小さくしてください。"
            )
            tell([Notice(en, ja, "stored_rows")], self.lang)

    @property
    def silhouette(self) -> float:
        return self.fitted.summary.silhouette

    @property
    def inertia(self) -> float:
        return self.fitted.summary.inertia

    @property
    def tried(self) -> list[dict[str, Any]]:
        """The figures of each k that was tried; none if k was given."""
        return [msgspec.structs.asdict(attempt) for attempt in self.fitted.summary.attempts]

    @property
    def clusters(self) -> list[dict[str, Any]]:
        """Each cluster's size, and what sets it apart."""
        return self._clusters(self.lang)

    def _clusters(self, lang: Language) -> list[dict[str, Any]]:
        summary = self.fitted.summary
        return [
            {
                "cluster": cluster + 1,
                "size": size,
                "description": Phrase(", ", "、").say(lang).join(summary.profile(cluster, lang)),
                "traits": [trait.as_dict(cluster) for trait in summary.marking(cluster)[0]],
                "described": [trait.as_dict(cluster) for trait in summary.described],
                "stands_apart": summary.apart[cluster] if summary.apart else None,
            }
            for cluster, size in enumerate(summary.sizes)
        ]

    def _page(self, lang: Language) -> Page:
        from mato.report.clusters import clusters_page

        return clusters_page(self.fitted.summary, self.points, lang)

    def _figures(self, lang: Language) -> dict[str, Any]:
        names = "k", "sizes", "silhouette", "inertia", "tried"
        return {**{name: getattr(self, name) for name in names}, "clusters": self._clusters(lang)}

    def _lines(self, lang: Language) -> list[str]:
        return describe_clusters(self.fitted.summary, lang)
