"""The scored rows that an evaluation keeps: all of them or, of very many, a weighted sample."""

import numpy as np

from mato.core.arrays import Array, Flags, Floats, Ints
from mato.core.notices import Notice
from mato.model.head import Head

MOST_MARGINS = 2_000_000


class ScoredRows:
    """A row is kept if its draw is under `rate`, and then stands for 1 / rate rows. The `top` of
    the list is always kept whole, so that its hits are counted exactly."""

    def __init__(self, head: Head, top: int | None) -> None:
        self.head, self.top = head, top
        self.rows, self.rate = 0, 1.0
        self.parts: list[tuple[Array, ...]] = []  # margins, targets, weights, keys and draws
        self.rng = np.random.default_rng(0)

    def add(self, margins: Floats, y: Array, weights: Floats, keys: Array) -> None:
        """`margins` has the shape (rows, models, outputs). Copies of a row share its key."""
        self.rows += len(y)
        self.parts.append((margins, y, weights, keys, self.rng.random(len(y))))
        most = MOST_MARGINS // self.head.outputs + (self.top or 0)
        if sum(len(part[1]) for part in self.parts) > most:
            self.rate = min(self.rate, 0.75 * MOST_MARGINS / self.head.outputs / self.rows)
            self._thin()

    def _thin(self) -> Flags:
        """Drop the rows not drawn. Of those left, returns which are in the top."""
        margins, *_, draws = joined = tuple(map(np.concatenate, zip(*self.parts, strict=True)))
        in_top = np.zeros(len(draws), bool)
        if self.top and self.rate < 1:
            order = margins[:, 0, 0] * (-1 if self.head.positive else 1)
            in_top[np.argpartition(order, min(self.top, len(draws)) - 1)[: self.top]] = True
        kept = in_top | (draws < self.rate)
        self.parts = [tuple(each[kept] for each in joined)]
        return in_top[kept]

    def kept(self) -> tuple[Floats, Array, Floats, Ints]:
        """Margins, targets, weights, and the position of each row's first copy."""
        in_top = self._thin()
        margins, y, weights, keys, _ = self.parts[0]
        others = (self.rows - in_top.sum()) / max(1, int((~in_top).sum()))
        _, first, group = np.unique(keys, return_index=True, return_inverse=True)
        return margins, y, weights * np.where(in_top, 1, others), first[group]

    def notices(self) -> list[Notice]:
        en = (
            f"All {self.rows:,} rows were scored, but the measures come from a random "
            f"{self.rate:.1%} of them. The intervals allow for that."
        )
        ja = f"全 {self.rows:,} 行を予測し、指標は無作為に選んだ {self.rate:.1%} から求めました。"
        return [Notice(en, ja, "sampled")] if self.rate < 1 else []
