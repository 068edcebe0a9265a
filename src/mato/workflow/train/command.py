"""`train`: try the candidates, blend the useful ones, and measure the result on held-out rows."""

from typing import Any

from mato.core import progress, threads
from mato.core.errors import MatoError
from mato.core.notices import language_of, tell
from mato.evaluation.thresholds import Rule
from mato.model.fitted import Fitted
from mato.model.model import Model
from mato.model.options import split_options
from mato.table.levels import unusual_spellings
from mato.table.options import ReadOptions
from mato.table.reading import read
from mato.workflow.distributed.cluster import connect, is_wanted
from mato.workflow.events.options import LogOptions
from mato.workflow.memory import check_fits
from mato.workflow.options import TrainOptions
from mato.workflow.train import monotone, repeating
from mato.workflow.train.candidates import selection
from mato.workflow.train.candidates.base import Job
from mato.workflow.train.conformal import calibrate
from mato.workflow.train.cross_validation import CrossValidation
from mato.workflow.train.dataset import Dataset
from mato.workflow.train.dependence import with_effects
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.importance import blend_of
from mato.workflow.train.setup import Setup
from mato.workflow.train.summary import summarise


def train(
    data: Any,
    target: str | None = None,
    *,
    like: Any = None,
    scheduler: str | None = None,
    client: Any = None,
    **options: Any,
) -> Model:
    """Learn to predict the column `target` of a file or table.

    The options are those of `mato train`, with `_` for `-`: see docs/commands.md. A `scheduler`,
    a Dask `client` or a Dask DataFrame moves the work to a cluster: see docs/dask.md. `like` is
    an earlier model, or its path, whose target, options and column kinds are the defaults. With
    `id`, `time` and `horizon` the data is an event log: see docs/events.md.
    """
    earlier = None if like is None else repeating.earlier_model(like)
    if earlier:
        options = repeating.options_like(earlier, target, options)
        target = options.pop("target")
    is_log = any(options.get(name) is not None for name in ("id", "horizon", "master", "as_of"))
    if target is None and not is_log:
        raise MatoError("Name the column to predict with --target, or give a model with --like.")
    reading, settings = split_options(options, LogOptions if is_log else TrainOptions)
    rule = Rule.parse(settings.threshold, settings.gain, settings.cost)
    with threads.limit(settings.threads), threads.single_blas():
        progress.report("Reading", 0, 1)
        if isinstance(settings, LogOptions):
            from mato.workflow.events.dataset import panel_dataset

            panel = panel_dataset(data, target, reading, settings, scheduler, client)
            model = _train(panel, reading, settings, rule, earlier)
        elif is_wanted(data, scheduler, client):
            from mato.workflow.distributed.dataset import ClusterDataset, check_options

            check_options(settings)
            with connect(scheduler, client) as cluster:
                dataset = ClusterDataset(cluster, data, str(target), reading, settings)
                model = _train(dataset, reading, settings, rule, earlier)
        else:
            check_fits(data)
            setup = Setup(read(data, reading, expect=[str(target)]), str(target), settings)
            model = _train(Dataset(setup), reading, settings, rule, earlier)
        progress.report("Training", 1, 1)
    tell(model.notices, model.lang)
    return model


def _train(
    dataset: Dataset,
    reading: ReadOptions,
    options: TrainOptions,
    rule: Rule,
    earlier: Fitted | None,
) -> Model:
    """The same steps, whether the rows are in memory or on a cluster."""
    problem, setup = dataset.problem, dataset.setup
    rule.check_suits(problem.head.task, problem.head.positive_is_settled)
    dataset.notices += repeating.differences(earlier, setup.table) if earlier else ()
    run = repeating.record(dataset, options, reading)

    # Choose the candidates, and the scale on which they learn a number.
    job = Job.of(problem, options.effort)._replace(rows=dataset.rows, on_cluster=dataset.on_cluster)
    problem = monotone.constrained(problem, setup)
    everyone = dataset.candidates(job, options)
    candidates = monotone.obedient(everyone, problem)
    if dataset.on_cluster:
        candidates, left_out = selection.able_on_cluster(candidates)
        dataset.notices += left_out
    problem = dataset.on_best_scale(problem, curved=len(candidates) > 1)

    # Fit each on each fold, blend their out-of-fold margins, and score the blend.
    validation = CrossValidation(dataset, problem, candidates)
    out_of_fold = validation.run(screen=not (job.is_thorough or options.model_names))
    blended = out_of_fold.blend()
    held_out = HeldOut(out_of_fold, blended, rule)

    # Refit the blend's members on all rows, and describe the result.
    whole, members = validation.refit([c for c in candidates if c.name in blended.weights])
    overview = dataset.overview()
    summary = summarise(validation, blended, held_out, whole, members, overview)
    summary = monotone.with_cost(summary, validation, everyone)
    blend = blend_of(validation.with_fold_models(members), blended, problem.shift)
    intervals, summary = calibrate(held_out, with_effects(summary, blend, held_out))
    fitted = Fitted(
        problem.columns,
        setup.carried,
        blend,
        held_out.head,
        overview.profiles,
        overview.fingerprint,
        summary,
        language_of(setup.table.cells.columns, options.lang),
        run=run,
        intervals=intervals,
        spellings=unusual_spellings(setup.table, problem.columns),
    )
    return dataset.model(fitted, held_out)
