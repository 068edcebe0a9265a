"""The top of the list among all scored rows, and whether those with outcomes are a fair sample.

Often only the people who were called have outcomes.
"""

import numpy as np
from msgspec.structs import replace

from mato.core.arrays import Flags, Floats
from mato.core.notices import Notice
from mato.evaluation.summary import Assessment

_PICKED = 1.25  # how much likelier than the rest the answered rows must be, to be no fair sample
_APART = 0.3  # or their scores are this many standard deviations from those of the rest,
_SURE = 3.5  # and this many standard errors
_CUT_OFF = 0.5  # a file whose lowest score beats this share of training's rows is the top of a list

SELECTED = Notice(
    "The rows with outcomes are no random sample, so the measures describe only these rows, and "
    "cannot be compared with training's. Any hits of random picks are estimated.",
    "結果のある行は無作為な標本ではありません。指標はこれらの行だけについてのもので、"
    "学習時の値とは比べられません。無作為に選んだ場合の的中数は推定値です。",
    "selected_outcomes",
)


class TopRows:
    def __init__(self, top: int | None) -> None:
        self.top = top or 0
        self.scores, self.known = np.empty(0), np.empty(0, bool)
        self.rows, self.totals = np.zeros(2), np.zeros(2)  # of all rows, and of the answered
        self.squares, self.lowest = 0.0, np.inf

    def add(self, scores: Floats, known: Flags) -> None:
        """A score is the probability of the positive or the likeliest class, or the number."""
        self.rows += len(scores), int(known.sum())
        self.totals += scores.sum(), scores[known].sum()
        self.squares += float(scores @ scores)
        self.lowest = scores.min(initial=self.lowest)
        if self.top:
            scores, known = np.append(self.scores, scores), np.append(self.known, known)
            best = np.argpartition(-scores, min(self.top, len(scores)) - 1)[: self.top]
            self.scores, self.known = scores[best], known[best]

    @property
    def answered(self) -> int:
        """How many of the top have an outcome."""
        return int(self.known.sum())

    def beside_training(
        self,
        found: Assessment,
        before: Assessment,
        is_off: bool,
        is_ranked: bool,
        is_everyone: bool,
    ) -> tuple[Assessment, list[Notice]]:
        """Add what training had estimated for the list, and make the comparison with chance fair.

        `is_off` says that the probabilities are miscalibrated, `is_ranked` that the file has the
        columns that `rank` writes, and `is_everyone` that nobody chose the rows, as with a log's.
        """
        if found.top is None or before.cuts is None:
            return found, [SELECTED] if self._answered_differ() else []
        top, cuts, (typical, of_answered) = found.top, before.cuts, self.totals / self.rows
        taken = np.append(0, cuts.hits + cuts.false_alarms)
        # The same share of training's held-out rows, and the precision that it had there.
        size = taken[-1] * (len(self.known) / self.rows[0] if self.answered else top.k / found.rows)
        estimate = top.k * np.interp(size, taken, np.append(0, cuts.hits)) / size
        notices, rate = self._unanswered(), cuts.hits[-1] / taken[-1]
        # The file may itself be a ranked list. Drift too can raise every score, but then the
        # outcomes do not bear the scores out.
        above = taken[np.count_nonzero(cuts.thresholds >= self.lowest)] / taken[-1]
        is_cut_off = above < _CUT_OFF and above ** self.rows[0] < 1e-3
        is_a_list = (is_cut_off and (is_ranked or not is_off)) or (
            typical > _PICKED * rate and (is_ranked or top.k > 0.9 * self.rows[0])
        )
        is_a_list &= not is_everyone
        # Or only the best of it may have been approached.
        if is_a_list or of_answered > _PICKED * typical or self._answered_differ():
            is_whole = is_a_list or not self.answered
            estimate = top.expected_hits if is_whole else estimate
            top = replace(top, random_hits=float(top.k * (rate if is_a_list else typical)))
            biased = ("lift_at_k", "recall_at_k")
            found = replace(
                found, scores={n: s for n, s in found.scores.items() if n not in biased}
            )
            notices.append(SELECTED)
        return replace(found, top=replace(top, estimated_hits=float(estimate))), notices

    def _answered_differ(self) -> bool:
        """Whether the rows with outcomes score clearly above or below those without."""
        (rows, answered), (total, of_answered) = self.rows, self.totals
        variance = self.squares / rows - (total / rows) ** 2
        if answered == rows or variance <= 1e-14 * self.squares / rows:
            return False
        gap = abs(of_answered / answered - (total - of_answered) / (rows - answered))
        error = np.sqrt(1 / answered + 1 / (rows - answered))
        return bool(gap > np.sqrt(variance) * max(_APART, _SURE * error))

    def _unanswered(self) -> list[Notice]:
        listed, answered = len(self.known), self.answered
        en = f"Of the top {listed:,}, {answered:,} have an outcome. Hits are counted among " + (
            "those." if answered else "the best rows that have one."
        )
        ja = f"上位 {listed:,} 件のうち結果があるのは {answered:,} 件で、的中はその中で数えます。"
        return [Notice(en, ja, "top_unanswered")] if answered < listed else []
