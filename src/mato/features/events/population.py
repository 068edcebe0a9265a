"""What all the entities' pasts say about any one of them.

The BG/NBD model (Fader, Hardie and Lee, 2005) gives each entity a rate of events, drawn from
Gamma(r, α), and a probability of leaving after each event, drawn from Beta(a, b). This is the
modified form, in which an entity may also leave after its first event.
"""

from typing import Self

import numpy as np

from mato.core.arrays import Floats
from mato.core.frozen import Frozen, require

_MOST_ENTITIES = 4000  # four parameters need no more
_LOG_LIMIT = 9.0  # of each parameter
_STIFFNESS = 0.1  # a slight pull of the logs towards 0 keeps a small log's parameters finite


class Population(Frozen, frozen=True, tag="Population"):
    r: float = 1.0
    alpha: float = 1.0  # in days
    a: float = 1.0
    b: float = 1.0
    usual_amount: float = 0.0  # on a day with events
    large_amount: float = 0.0  # few days have more

    @classmethod
    def fit(cls, repeats: Floats, span: Floats, tenure: Floats, amounts: Floats) -> Self:
        """By maximum likelihood. Each entity had events on `repeats` days after its first, the last
        of them `span` days after it, and has been known for `tenure` days."""
        from scipy.optimize import minimize
        from scipy.special import digamma, expit, gammaln

        if not len(repeats):
            return cls()
        every = slice(None, None, -(-len(repeats) // _MOST_ENTITIES))
        unit = float(tenure.mean() / (repeats.mean() + 1))
        x, last, end = repeats[every], span[every] / unit, tenure[every] / unit
        counts, sizes = np.unique(x, return_counts=True)

        def cost(logs: Floats) -> tuple[float, Floats]:
            r, alpha, a, b = np.exp(logs)
            stays = -(r + x) * np.log(alpha + end)
            left = np.log(a / (b + x)) - (r + x) * np.log(alpha + last)
            gone = expit(left - stays)
            by_count = gammaln(r + counts) + gammaln(b + counts + 1) - gammaln(a + b + counts + 1)
            shared = r * np.log(alpha) - gammaln(r) - gammaln(b) + gammaln(a + b)
            likelihood = np.logaddexp(stays, left).sum() + sizes @ by_count + len(x) * shared
            of_both = sizes @ (digamma(a + b) - digamma(a + b + counts + 1))
            slopes = (
                sizes @ (digamma(r + counts) - digamma(r) + np.log(alpha))
                - (gone * np.log(alpha + last) + (1 - gone) * np.log(alpha + end)).sum(),
                (r / alpha - (r + x) * (gone / (alpha + last) + (1 - gone) / (alpha + end))).sum(),
                of_both + gone.sum() / a,
                of_both + sizes @ (digamma(b + counts + 1) - digamma(b)) - (gone / (b + x)).sum(),
            )
            gradient = 2 * _STIFFNESS * logs - np.exp(logs) * slopes
            return (_STIFFNESS * logs @ logs - likelihood) / len(x), gradient / len(x)

        found = minimize(cost, np.zeros(4), jac=True, bounds=[(-_LOG_LIMIT, _LOG_LIMIT)] * 4)
        r, alpha, a, b = np.exp(found.x).tolist()
        large = float(np.quantile(np.abs(amounts), 0.99)) if len(amounts) else 0.0
        usual = float(amounts.clip(-large, large).mean()) if len(amounts) else 0.0
        return cls(r, alpha * unit, a, b, usual, large)

    def staying(self, repeats: Floats, span: Floats, tenure: Floats) -> Floats:
        """The probability that an entity has not left."""
        silence = (self.r + repeats) * np.log((self.alpha + tenure) / (self.alpha + span))
        return np.exp(-np.logaddexp(0, np.log(self.a / (self.b + repeats)) + silence))

    def expected(self, repeats: Floats, span: Floats, tenure: Floats, days: float) -> Floats:
        """On how many of the next `days` days an entity will have events."""
        rate = (self.r + repeats) / (self.alpha + tenure)
        leaving = self.a / (self.a + self.b + repeats + 1)
        # ∫ E[λ·exp(−λpt)] dt over the rate's posterior, with the mean p in place of its own.
        shape = self.r + repeats
        return self.staying(repeats, span, tenure) * (
            -np.expm1(-shape * np.log1p(rate * leaving * days / shape)) / leaving
        )

    def check(self) -> None:
        is_positive = min(self.r, self.alpha, self.a, self.b) > 0 and self.large_amount >= 0
        require(is_positive, "the log's rates are malformed")
