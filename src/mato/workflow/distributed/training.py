"""`train` on a cluster: one model of each kind learns from seven tenths of the rows, the pilot's
held-out rows blend and score them, and the members are fitted again on all rows."""

from collections.abc import Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, NoReturn

import numpy as np

from mato.core import progress
from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase, language_of
from mato.evaluation.thresholds import Rule
from mato.features.recipe import Recipe
from mato.features.styles import Fill, Survey
from mato.model.head import Head
from mato.model.model import Model
from mato.table.options import ReadOptions
from mato.workflow.distributed import pilot as piloting
from mato.workflow.distributed.cluster import Cluster
from mato.workflow.distributed.fitting import Teacher, choose
from mato.workflow.distributed.parts import LEARNING, TUNING, parse_all
from mato.workflow.distributed.pieces import cut
from mato.workflow.distributed.pilot import Pilot, sampling_notices
from mato.workflow.distributed.recipes import Preparation
from mato.workflow.options import TrainOptions
from mato.workflow.train import preprocessing
from mato.workflow.train.blending import Outcome
from mato.workflow.train.candidates.base import Candidate
from mato.workflow.train.cross_validation import Lesson, Trial, across_classes
from mato.workflow.train.importance import Insight
from mato.workflow.train.problem import Problem
from mato.workflow.train.refit import Conclusion, Origin
from mato.workflow.train.sample import Sample
from mato.workflow.train.target_scale import on_best_scale


def check_options(options: TrainOptions) -> None:
    """Refuse, before any reading, what a cluster cannot do."""
    if options.time is not None:
        raise MatoError(
            "--time needs the rows in order, so it does not work on a cluster. Train on the "
            "earlier files, and run `mato evaluate` on the later ones."
        )
    if any(name.rpartition(".")[2] == "batch_size" for name in options.param):
        raise MatoError("--param batch_size: on a cluster, each update is from all the rows.")


def train_on(
    cluster: Cluster,
    data: Any,
    target: str,
    reading: ReadOptions,
    options: TrainOptions,
    rule: Rule,
) -> Model:
    job = Job(cluster, data, target, reading, options)
    head = job.head
    rule.check_suits(head.task, head.positive_is_settled)
    candidates, notices = choose(job.problem(), job.account.rows, options)
    if not head.labels:
        job.pilot = cluster.submit(_on_best_scale, job.pilot, candidates, job.account.numbers[0])
    problem, fill = job.problem(), job.fill()
    trials = job.validate(candidates, problem.head, fill)
    conclusion = Conclusion(problem, candidates, trials, {}, rule, fits=1)
    insight = cluster.submit(_insight, job.pilot, trials, conclusion.outcome)
    teacher = Teacher(job.preparation(problem.head, None), fill, options)
    refitted = {}
    for done, each in enumerate(_by_style(conclusion.members)):
        progress.report(
            "Training", len(candidates) + done, len(candidates) + len(conclusion.members)
        )
        refitted[each.name] = teacher.refit(each, trials[each.name][0])
    origin = job.origin(conclusion, teacher.preparation.codes, fill, notices + teacher.notices)
    in_order = [refitted[each.name] for each in conclusion.members]
    importance, words = cluster.result(insight)
    fitted = conclusion.fitted(in_order, importance, words, origin)
    return Model(fitted, job.pieces.paths, _no_listing)


def _no_listing() -> NoReturn:
    raise MatoError("On a cluster the rows stay on the workers, so none has a held-out prediction.")


def _by_style(candidates: Sequence[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=attrgetter("style"))


class Job:
    """The data, parsed and counted on the workers."""

    def __init__(
        self, cluster: Cluster, data: Any, target: str, reading: ReadOptions, options: TrainOptions
    ) -> None:
        self.cluster, self.options = cluster, options
        self.pieces = cut(cluster, data, reading, [target])
        items, starts, self.share, drawn = piloting.draw(cluster, self.pieces, target, options.seed)
        self.found = cluster.run(piloting.examine, drawn, target, options, self.share)
        self.parts, self.account = parse_all(cluster, self.found.reader, items, starts)
        self.head, self.label_notices = piloting.whole_head(self.found, self.account, options)
        unit = self.account.weight / self.account.rows
        self.pilot = cluster.submit(
            piloting.pose, drawn, self.found.reader, self.head, unit, options
        )

    def problem(self) -> Problem:
        """The pilot's targets and folds, without its columns."""
        return self.cluster.run(_outline, self.pilot)

    def fill(self) -> Fill:
        return self.cluster.run(_fill, self.pilot)

    def preparation(self, head: Head, zone: int | None) -> Preparation:
        survey = self.cluster.submit(_survey, self.pilot, zone)
        return Preparation(self.cluster, self.parts, self.account, survey, head, zone)

    def validate(
        self, candidates: Sequence[Candidate], head: Head, fill: Fill
    ) -> dict[str, list[Trial]]:
        teacher, trials = Teacher(self.preparation(head, LEARNING), fill, self.options), {}
        for done, candidate in enumerate(_by_style(candidates)):
            progress.report("Training", done, 2 * len(candidates))
            recipe, sample = teacher.prepare(candidate.style)
            tune = self.cluster.submit(_tuning_rows, self.pilot, recipe)
            learned, rows = teacher.teach(candidate, sample, tune), sample.rows.count
            learned = learned._replace(record=across_classes(learned.record))
            del sample  # so that the workers hold one style at a time
            margins = self.cluster.run(_margins, self.pilot, recipe, learned.record)
            trials[candidate.name] = [Trial(recipe, learned, rows, each) for each in margins]
        return {candidate.name: trials[candidate.name] for candidate in candidates}

    def origin(
        self, conclusion: Conclusion, codes: list[str], fill: Fill, notices: list[Notice]
    ) -> Origin:
        found, account = self.found, self.account
        extents = {
            each.column: preprocessing.Extent(
                each.counts[-1], len(np.unique(each.seen)) + bool(each.counts[-1])
            )
            for each in account.profiles
        }
        told = [*account.told(), *found.notices, *self.label_notices, *notices]
        return Origin(
            source=self.pieces.name,
            rows=account.rows,
            validation=_validation(conclusion.held_out.assessment.rows, found.reader.group),
            treatments=preprocessing.describe(found.inputs, extents, found.unused, codes, fill),
            notices=(*told, *sampling_notices(self.share, account.rows)),
            carried=found.carried,
            profiles=tuple(each.without_single_levels() for each in account.profiles),
            fingerprint=account.trace.fingerprint(),
            lang=language_of(found.names, self.options.lang),
        )


def _validation(rows: int, group: str | None) -> Phrase:
    en, ja = ("row", "行") if group is None else (repr(group), f"「{group}」")
    return Phrase(
        f"On a cluster: a fifth of the rows were held out by a hash of the {en}, and the scores "
        f"are from {rows:,} of those, chosen at random. The final model learned from all rows.",
        f"クラスタで学習しました。{ja}のハッシュで 5 分の 1 の行を取り分け、そこから無作為に選んだ "
        f"{rows:,} 行で検証しています。最終モデルは全行で学習しました。",
    )


def _outline(pilot: Pilot) -> Problem:
    return replace(pilot.problem, data={})


def _on_best_scale(pilot: Pilot, candidates: list[Candidate], least: float) -> Pilot:
    problem = replace(pilot.problem, folds=pilot.problem.folds[:1])
    head = on_best_scale(problem, candidates, least).head
    return replace(pilot, problem=replace(pilot.problem, head=head))


def _fill(pilot: Pilot) -> Fill:
    fold = pilot.problem.folds[0]
    return Lesson(pilot.problem, fold.train, fold.tune).fill


def _survey(pilot: Pilot, zone: int | None) -> Survey:
    return Lesson(pilot.problem, pilot.rows(zone), np.empty(0, np.int64)).survey


def _tuning_rows(pilot: Pilot, recipe: Recipe) -> Sample:
    problem, rows = pilot.problem, pilot.rows(TUNING)
    X = problem.features(recipe, rows)
    y, weights = problem.y_learned[rows], problem.row_weights[rows]
    return Sample(X, y, weights, problem.classes, [], problem.seed)


def _margins(pilot: Pilot, recipe: Recipe, record: Any) -> list[Any]:
    problem = pilot.problem
    return [record.margins(problem.features(recipe, fold.valid)) for fold in problem.folds]


def _insight(pilot: Pilot, trials: Any, outcome: Outcome) -> tuple[Any, Any]:
    insight = Insight(pilot.problem, trials, outcome)
    return insight.importance(), insight.words(pilot.values)
