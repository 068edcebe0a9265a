"""`diagnose`: why a model errs, and what would help."""

from pathlib import Path
from typing import Any

from mato.core import progress, threads
from mato.core.errors import MatoError
from mato.core.notices import Language, language_of, tell
from mato.evaluation.bias_variance import Answer, Verdict
from mato.evaluation.diagnosis import Finding, Study
from mato.model.options import split_options
from mato.model.results import Result
from mato.report import verdicts
from mato.report.dartboard import dartboard
from mato.report.diagnosis import diagnosis_page
from mato.report.page import Page, SingleChart
from mato.table.reading import read
from mato.table.table import file_name
from mato.workflow.diagnose.tables import DiagnoseOptions, study_table
from mato.workflow.memory import USE_A_SAMPLE, check_fits
from mato.workflow.train.setup import Setup


class Diagnosis(Result):
    """Its figures are those of the first model. `diagnosis[name]` gives another's."""

    def __init__(
        self,
        study: Study,
        source: str,
        lang: Language,
        inputs: tuple[Path, ...] = (),
        first: int = 0,
    ) -> None:
        super().__init__(lang, inputs)
        self.study, self.source, self.first = study, source, first

    @property
    def models(self) -> list[str]:
        return [finding.name for finding in self.study.findings]

    def __getitem__(self, model: str) -> Diagnosis:
        if model not in self.models:
            raise MatoError(t"{model!r} was not diagnosed. These were: {', '.join(self.models)}.")
        return Diagnosis(self.study, self.source, self.lang, self.inputs, self.models.index(model))

    @property
    def _finding(self) -> Finding:
        return self.study.findings[self.first]

    @property
    def parts(self) -> dict[str, float]:
        """bias² + noise, then variance. They sum to `total`."""
        return self._finding.parts.parts

    @property
    def total(self) -> float:
        return self._finding.parts.total

    @property
    def bias_and_noise(self) -> float:
        return self._finding.parts.bias_and_noise

    @property
    def variance(self) -> float:
        return self._finding.parts.variance

    @property
    def bias(self) -> float | None:
        """Squared. None unless the truth was given, as is `noise`."""
        return self._finding.parts.bias

    @property
    def noise(self) -> float | None:
        return self._finding.parts.noise

    @property
    def verdict(self) -> Verdict:
        return self._finding.verdict

    @property
    def more_rows_help(self) -> Answer:
        return self._finding.more_rows

    @property
    def advice(self) -> str:
        return verdicts.advice(self._finding).say(self.lang)

    def dartboard(self, row: int | None = None) -> SingleChart:
        """The board of one test row: by default the chosen row, or else a typical one."""
        position = next(iter(self.study.shown)) if row is None else self.study.position(row)
        return SingleChart(dartboard(self.study, self._finding, position, "dartboard"), self.lang)

    def as_dict(self) -> dict[str, Any]:
        study, labels = self.study, self.study.info.labels
        return {
            "target": study.info.target,
            "task": {0: "regression", 2: "binary"}.get(len(labels), "multiclass"),
            "measure": "brier" if labels else "squared_error",
            "training_rows": study.training_rows,
            "test_rows": len(study.info.numbers),
            "resampling": study.resampling,
            "resamples": study.resamples,
            "baseline": study.baseline,
            "dartboard_rows": [int(study.info.numbers[at]) for at in study.shown],
            "models": [
                finding.as_dict() | {"advice": verdicts.advice(finding).say(self.lang)}
                for finding in study.findings
            ],
            "notices": [notice.as_dict(self.lang) for notice in study.info.notices],
        }

    def _page(self, lang: Language) -> Page:
        return diagnosis_page(self.study, self.source, lang)

    def __repr__(self) -> str:
        each = (
            f"{f.name} is {f.verdict} ("
            + ", ".join(f"{name} {value:.4g}" for name, value in f.parts.parts.items())
            + ")"
            for f in self.study.findings
        )
        return f"<mato diagnosis: {'; '.join(each)}>"


def diagnose(data: Any, target: str, **options: Any) -> Diagnosis:
    """Split the error of `train`'s models on a file or table into bias² + noise and variance.

    The options are those of `mato diagnose`, with `_` for `-`: see docs/diagnose.md.
    """
    reading, settings = split_options(options, DiagnoseOptions)
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        check_fits(data, USE_A_SAMPLE)
        setup = Setup(
            read(data, reading, expect=[target]), str(target), settings, may_go_forward=False
        )
        table = setup.table
        lang = language_of(table.cells.columns, settings.lang)
        study = study_table(setup, setup.problem(), settings)
    tell(study.info.notices, lang)
    return Diagnosis(study, file_name(table.name), lang, table.paths)
