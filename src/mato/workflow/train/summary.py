"""Gather what training found, as the summary that the report and the JSON draw on."""

from collections.abc import Iterator, Mapping

import numpy as np

from mato.core.notices import Notice
from mato.evaluation.summary import Entry, Training
from mato.table.table import file_name
from mato.workflow.train import preprocessing
from mato.workflow.train.blending import Blended
from mato.workflow.train.candidates.base import Candidate, Fit
from mato.workflow.train.cross_validation import SCREENING_FOLDS, CrossValidation
from mato.workflow.train.dataset import Overview
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.importance import Importance
from mato.workflow.train.training_fold import FittedModel, TrainingFold


def summarise(
    validation: CrossValidation,
    blended: Blended,
    held_out: HeldOut,
    whole: TrainingFold,
    members: Mapping[str, FittedModel],
    overview: Overview,
) -> Training:
    """`members` were fitted to `whole`, which is all the rows."""
    dataset, setup = validation.dataset, validation.dataset.setup
    fits = {name: models[-1].fit for name, models in validation.models.items()}
    fits |= {name: model.fit for name, model in members.items()}
    numbers = [column.name for column in setup.columns if column.kind == "number"]
    codes = [name for name in numbers if whole.statistics.acts_as_codes(name)]
    importance = Importance(validation.problem, validation.models, blended)
    used = [each for each in validation.candidates if each.name in members]
    cautions = [notice for each in used for notice in _cautions(each, fits[each.name])]
    return Training(
        source=file_name(setup.table.name),
        rows=dataset.rows,
        validation=overview.validation,
        chosen="blend" if len(members) > 1 else used[0].name,
        assessment=held_out.assessment,
        leaderboard=_leaderboard(validation, blended, fits),
        preprocessing=preprocessing.describe(
            setup.inputs, overview.extents, setup.unused, codes, whole.fill
        ),
        importance=importance.of_columns(),
        words=importance.top_terms(dataset.values),
        epochs={name: fit.epochs for name, fit in fits.items() if fit.epochs is not None},
        notices=(*dataset.notices, *cautions, *held_out.notices),
        time=setup.scheme.time or setup.arrival,
        group=setup.scheme.group,
        crosses=importance.useful_crosses(members),
    )


def _leaderboard(
    validation: CrossValidation, blended: Blended, fits: Mapping[str, Fit]
) -> tuple[Entry, ...]:
    shares = dict(zip(blended.names, blended.shares.tolist(), strict=True))
    shares["blend"] = float(np.count_nonzero(blended.shares) > 1)
    settings = {each.name: each.describe(fits[each.name].setting) for each in validation.candidates}
    folds = 1 if validation.dataset.on_cluster else len(validation.problem.folds)
    finished = [
        Entry(name, loss, shares.get(name, 0.0), folds, settings.get(name, ""))
        for name, loss in blended.losses.items()
    ]
    best = min(blended.losses[name] for name in blended.names)
    dropped = [
        Entry(name, best * max(1, ratio), 0.0, SCREENING_FOLDS, settings[name])
        for name, ratio in validation.dropped.items()
    ]
    return tuple(sorted(finished + dropped, key=lambda entry: (entry.loss, entry.model == "blend")))


def _cautions(member: Candidate, fit: Fit) -> Iterator[Notice]:
    name = member.name
    if not fit.converged:
        yield Notice(
            f"The {name} model stopped before converging. Raise --param max_iter or lower C.",
            f"{name} は収束する前に止まりました。--param max_iter を増やすか、C を下げてください。",
            "not_converged",
        )
    if member.stores_rows:
        yield Notice(
            f"The model file holds training rows, which the {name} model keeps as its support "
            "vectors. Their cells can be recovered, so share it only as you would share the data.",
            f"モデルファイルには、{name} のサポートベクターとして学習データの行が含まれます。"
            "セルの値を復元できるため、データそのものと同じように扱ってください。",
            "holds_rows",
        )
