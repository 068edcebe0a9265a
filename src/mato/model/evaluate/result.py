"""What `evaluate` returns."""

from pathlib import Path
from typing import Any

import msgspec

from mato.core.notices import Language, Notice
from mato.evaluation.summary import Assessment, EvaluationSummary, Score
from mato.model.results import Result
from mato.report.conclusion import conclusion
from mato.report.page import Page


def facts(found: Assessment, notices: tuple[Notice, ...], lang: Language) -> dict[str, Any]:
    """What training and evaluating both put in their JSON."""
    return {
        "task": found.task,
        "target": found.target,
        "positive": found.positive,
        "labels": list(found.labels),
        "rows": found.rows,
        "effective_rows": found.effective_rows,
        "threshold": found.threshold,
        "base_rate": found.rates[found.labels.index(found.positive)] if found.positive else None,
        "scores": {name: msgspec.structs.asdict(score) for name, score in found.scores.items()},
        "baseline": found.baseline,
        "beats_baseline": found.beats_baseline,
        "top": found.top and msgspec.structs.asdict(found.top),
        "notices": [notice.as_dict(lang) for notice in notices],
    }


class Evaluation(Result):
    def __init__(
        self, summary: EvaluationSummary, lang: Language, inputs: tuple[Path, ...] = ()
    ) -> None:
        super().__init__(lang, inputs)
        self.summary = summary

    @property
    def scores(self) -> dict[str, Score]:
        return self.summary.assessment.scores

    @property
    def notices(self) -> tuple[Notice, ...]:
        return self.summary.notices

    def as_dict(self) -> dict[str, Any]:
        """What `mato evaluate --json` prints."""
        found = facts(self.summary.assessment, self.notices, self.lang)
        found["verdict"] = self.summary.verdict
        found["conclusion"] = conclusion(self.summary).say(self.lang)
        if held := self.summary.assessment.coverage:
            found["coverage"] = held.as_dict()
        if self.summary.verdict == "not_comparable":
            found["beats_baseline"] = None
        before = self.summary.at_training.scores
        found["at_training"] = {name: msgspec.structs.asdict(s) for name, s in before.items()}
        if other := self.summary.comparison:
            differences = {n: msgspec.structs.asdict(s) for n, s in other.differences.items()}
            found["against"] = {
                "model": other.other,
                "scores": other.scores,
                "differences": differences,
            }
        return found

    def _page(self, lang: Language) -> Page:
        from mato.report.evaluation import evaluation_page

        return evaluation_page(self.summary, lang)

    def __repr__(self) -> str:
        found = self.summary.assessment
        loss = f"{found.loss_name} {found.scores[found.loss_name].value:.4g}"
        return f"<mato.Evaluation of {found.target!r} on {found.rows:,} rows: {loss}>"
