"""Which rows validate, which tune and which train: a rule that each part applies by itself."""

from typing import NamedTuple, Self

import numpy as np

from mato.core.arrays import Array, Floats, Ints
from mato.core.errors import MatoError
from mato.core.messages import message
from mato.stats.folds import Fold
from mato.workflow.train.splitting import Scheme

ROLES = VALIDATION, TUNING, TRAINING, UNUSED = range(4)
_SHARES = (0.2, 0.3)  # a fifth of the rows validate, and the next tenth tune
_FOLDS = 3


class Split(NamedTuple):
    """By the hash of each row's group or, under time order, from the latest row back."""

    hash_cuts: tuple[float, float] | None = None
    time_cuts: tuple[float, float] | None = None  # of the negated times

    @classmethod
    def of(cls, groups: Ints, times: Floats | None, scheme: Scheme) -> Self:
        """From a sample."""
        what = message(t"values of {scheme.group!r}") if scheme.group else message("distinct rows")
        by_hash = times is None or scheme.group is not None
        return cls(
            _cuts(groups, 2, what) if by_hash else None,
            None if times is None else _cuts(-times, 1, message(t"values of {scheme.time!r}")),
        )

    def roles(self, groups: Ints, times: Floats | None) -> Array:
        roles = np.searchsorted(self.hash_cuts or (0, 0), groups, side="right")
        if self.time_cuts and times is not None:
            is_held_out, roles = roles != TRAINING, np.searchsorted(self.time_cuts, -times, "right")
            if self.hash_cuts:  # some groups' latest rows validate a model of the others' past
                roles[is_held_out != (roles == VALIDATION)] = UNUSED
        return roles.astype(np.int8)


def _cuts(keys: Array, fewest: int, what: str) -> tuple[float, float]:
    """Such that at least `fewest` distinct keys validate, and as many train."""
    distinct, counts = np.unique(keys, return_counts=True)
    if len(distinct) <= 2 * fewest:
        raise MatoError(
            t"On a cluster, validation needs {2 * fewest + 1} or more {what}, not {len(distinct)}."
        )
    ends = np.searchsorted(counts.cumsum(), np.multiply(_SHARES, len(keys)))
    first = int(np.clip(ends[0], fewest, len(distinct) - 1 - fewest))
    return distinct[first].item(), distinct[np.clip(ends[1], first + 1, len(distinct) - 1)].item()


def folds(roles: Array, groups: Ints, times: Floats | None) -> list[Fold]:
    """They share one model, and differ only in which validation rows calibrate which."""
    train, valid = (np.flatnonzero(np.isin(roles, r)) for r in ((TUNING, TRAINING), VALIDATION))
    tune = np.flatnonzero(roles[train] == TUNING)
    if times is None:
        found = [Fold(train, valid[groups[valid] % _FOLDS == k], tune) for k in range(_FOLDS)]
    else:
        periods = np.array_split(valid[np.lexsort((groups[valid], times[valid]))], _FOLDS)
        found = [Fold(train, np.sort(rows), tune, period) for period, rows in enumerate(periods)]
    return [fold for fold in found if len(fold.valid)]
