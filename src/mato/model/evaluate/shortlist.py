"""The top of the list among all scored rows, since often only those called have outcomes."""

import numpy as np
from msgspec.structs import replace

from mato.core.arrays import Flags, Floats
from mato.core.notices import Notice
from mato.evaluation.summary import Assessment

_PICKED = 1.25  # how much likelier than the rest the answered rows must be, to be no fair sample

_NO_SAMPLE = Notice(
    "The rows with outcomes are no random sample, so the hits of random picks are estimated, and "
    "the other measures describe only these rows.",
    "結果のある行は無作為な標本ではありません。無作為に選んだ場合の的中数は推定値で、"
    "ほかの指標はこれらの行だけについてのものです。",
    "selected_outcomes",
)


class Shortlist:
    def __init__(self, top: int | None) -> None:
        self.top = top or 0
        self.chances, self.known = np.empty(0), np.empty(0, bool)
        self.rows, self.promised = np.zeros(2), np.zeros(2)  # of all rows, and of the answered

    def add(self, chances: Floats, known: Flags) -> None:
        self.rows += len(chances), known.sum()
        self.promised += chances.sum(), chances[known].sum()
        if self.top:
            chances, known = np.append(self.chances, chances), np.append(self.known, known)
            best = np.argpartition(-chances, min(self.top, len(chances)) - 1)[: self.top]
            self.chances, self.known = chances[best], known[best]

    @property
    def answered(self) -> int:
        """How many of the top have an outcome."""
        return int(self.known.sum())

    def placed(self, found: Assessment, before: Assessment) -> tuple[Assessment, list[Notice]]:
        """Add what training had estimated for the list, and make the comparison with luck fair."""
        if found.top is None or before.cuts is None:
            return found, []
        top, (typical, of_answered) = found.top, self.promised / self.rows
        taken = np.append(0, before.cuts.hits + before.cuts.false_alarms)
        # The same share of training's held-out rows, and the precision that it had there.
        size = taken[-1] * (len(self.known) / self.rows[0] if self.answered else top.k / found.rows)
        estimate = top.k * np.interp(size, taken, np.append(0, before.cuts.hits)) / size
        notices = self._unanswered()
        rate = before.cuts.hits[-1] / taken[-1]
        # The file may itself be a ranked list, or only the best of it may have been approached.
        is_a_list = top.k > 0.9 * self.rows[0] and typical > _PICKED * rate
        if is_a_list or of_answered > _PICKED * typical:
            is_whole = is_a_list or not self.answered
            estimate = top.expected_hits if is_whole else estimate
            top = replace(top, random_hits=float(top.k * (rate if is_a_list else typical)))
            biased = ("lift_at_k", "recall_at_k")
            found = replace(
                found, scores={n: s for n, s in found.scores.items() if n not in biased}
            )
            notices.append(_NO_SAMPLE)
        return replace(found, top=replace(top, estimated_hits=float(estimate))), notices

    def _unanswered(self) -> list[Notice]:
        listed, answered = len(self.known), self.answered
        en = f"Of the top {listed:,}, {answered:,} have an outcome. Hits are counted among " + (
            "those." if answered else "the best rows that have one."
        )
        ja = f"上位 {listed:,} 件のうち結果があるのは {answered:,} 件で、的中はその中で数えます。"
        return [Notice(en, ja, "top_unanswered")] if answered < listed else []
