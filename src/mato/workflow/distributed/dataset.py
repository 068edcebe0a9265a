"""The data of `train`, on a cluster: a sample in this process, and counts of all the rows."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
from msgspec import structs

from mato.core.errors import MatoError
from mato.core.notices import Notice, Phrase
from mato.evaluation.identity import copies, row_hashes
from mato.features.encoding import Fill
from mato.model.fitted import Fitted
from mato.model.head import Head
from mato.stats.folds import Fold
from mato.table.options import ReadOptions
from mato.workflow.distributed import roles, sampling
from mato.workflow.distributed.cluster import Cluster
from mato.workflow.distributed.parsing import Parser, parse_all
from mato.workflow.distributed.part import Part
from mato.workflow.distributed.pieces import cut
from mato.workflow.distributed.training_fold import ClusterFold
from mato.workflow.options import TrainOptions, listed
from mato.workflow.train import target as targets
from mato.workflow.train.dataset import Dataset, Overview
from mato.workflow.train.held_out import HeldOut
from mato.workflow.train.preprocessing import Extent
from mato.workflow.train.problem import Problem, settings_of
from mato.workflow.train.setup import Setup

_FEWEST_ROWS = 50
# The sample's notices of these kinds give way to those of all rows.
_RECOUNTED = ("no_label", "no_weight", "no_time", "unparsed", "infinite")
_RECOUNTED_LABELS = ("rare_class", "positive_unsettled")


def check_options(options: TrainOptions) -> None:
    """Refuse, before any reading, what a cluster cannot do."""
    if any(name.rpartition(".")[2] == "batch_size" for name in options.param):
        raise MatoError("--param batch_size: on a cluster, each update is from all the rows.")
    if listed(options.increasing) or listed(options.decreasing):
        raise MatoError("--increasing and --decreasing need the rows here: leave out --scheduler.")


class ClusterDataset(Dataset):
    on_cluster = True

    def __init__(
        self, cluster: Cluster, data: Any, target: str, reading: ReadOptions, options: TrainOptions
    ) -> None:
        self.cluster, pieces = cluster, cut(cluster, data, reading, [target])
        items, starts, share, table, positions, is_random = sampling.draw(
            cluster, pieces, target, options.seed
        )
        self.setup = setup = Setup(table, target, options)
        if len(setup.rows) < _FEWEST_ROWS:
            raise MatoError(
                t"{len(setup.rows)} rows are too few for a cluster. Leave out --scheduler."
            )
        parser = _parser(setup, share)
        sample, self.values, _ = parser.parse(table.take(is_random), positions[is_random])
        split = roles.Split.of(sample.groups, sample.times, setup.scheme)
        self.parts, self.counts = parse_all(cluster, replace(parser, split=split), items, starts)
        self.rows, self.extremes = self.counts.rows, self.counts.numbers[:2]
        self.paths = pieces.paths
        head, label_notices = self._head()
        self.problem = self._problem(
            replace(sample, roles=split.roles(sample.groups, sample.times)), head
        )
        own = [each for each in setup.notices if each.code not in _RECOUNTED + _RECOUNTED_LABELS]
        self.notices = [
            *self.counts.told(),
            *own,
            *label_notices,
            *sampling.notices(share, self.rows),
        ]
        self._training: ClusterFold | None = None

    def training_fold(self, problem: Problem, fold: Fold) -> ClusterFold:
        self._training = self._training or ClusterFold(self, problem, fold.train, fold.tune)
        return self._training

    def all_rows(self, problem: Problem, fill: Fill) -> ClusterFold:
        if self._training:
            self._training.release()
        return ClusterFold(self, problem, np.arange(len(problem.y)), fill=fill)

    def overview(self) -> Overview:
        profiles = self.counts.profiles
        extents = {
            p.column: Extent(p.counts[-1], len(np.unique(p.seen)) + bool(p.counts[-1]))
            for p in profiles
        }
        profiles = tuple(each.without_single_levels() for each in profiles)
        fingerprint = self.counts.trace.fingerprint()
        return Overview(self._validation(), extents, profiles, fingerprint)

    def listing(self, held_out: HeldOut, fitted: Fitted) -> NoReturn:
        raise MatoError(
            "On a cluster the rows stay on the workers, so none has a held-out prediction."
        )

    def _head(self) -> tuple[Head, list[Notice]]:
        """Of all rows, among which there may be classes that the sample lacks."""
        counts, own, options = self.counts, self.setup.head, self.setup.options
        if not own.labels:
            least, greatest, total = counts.numbers
            return targets.number_head(
                own.target, least, greatest, total / counts.weight, options
            ), []
        spelling = {key: typed for (key, typed), _ in reversed(counts.labels.most_common())}
        rows = dict.fromkeys(spelling, 0)
        for (key, _), count in counts.labels.items():
            rows[key] += count
        labels = [targets.Label(k, spelling[k], rows[k], counts.amounts[k]) for k in spelling]
        head, notices = targets.class_head(own.target, labels, options)
        return structs.replace(head, label_type=own.label_type), notices

    def _problem(self, sample: Part, head: Head) -> Problem:
        y, groups = head.targets(sample.target), np.unique(sample.groups, return_inverse=True)[1]
        if not len(learned := y[sample.roles == roles.TRAINING]) or not np.ptp(learned):
            raise MatoError(
                t"{head.target.name!r} hardly varies: it has one value in all of a sample of "
                t"{len(learned):,} rows. Train on all the rare rows and some of the others, with "
                t"--base-rate."
            )
        weights = None if self.setup.weight is None else sample.weights / self.counts.mean_weight
        folds = roles.folds(sample.roles, groups, sample.times)
        rows = sample.data, head, y, weights, groups, sample.times
        return Problem(self.setup.columns, *rows, folds, *settings_of(self.setup.options, head))

    def _validation(self) -> Phrase:
        (time, group), rows = self.setup.scheme, sum(len(f.valid) for f in self.problem.folds)
        en, ja = (repr(group), f"「{group}」") if group else ("row", "行")
        en, ja = f"a fifth of the rows were held out by a hash of the {en}", f"{ja}のハッシュで"
        if time is not None:
            en = f"the latest fifth of the rows by {time!r} were held out"
            ja = f"「{time}」が新しい順に"
            if group is not None:
                en, ja = f"{en}, for some values of {group!r}", f"一部の「{group}」について、{ja}"
        return Phrase(
            f"On a cluster: {en}, and {rows:,} of those, chosen at random, validated the model. "
            "The final model learned from all rows.",
            f"クラスタで学習しました。{ja} 5 分の 1 の行を取り分け、そこから無作為に選んだ "
            f"{rows:,} 行で検証しています。最終モデルは全行で学習しました。",
        )


def _parser(setup: Setup, share: float) -> Parser:
    hashes = row_hashes(setup.values)
    _, first, pattern = np.unique(hashes, return_index=True, return_inverse=True)
    copy_of = copies(setup.values, hashes)
    return replace(
        Parser.of(setup.columns, setup.values, share, setup.options.seed),
        target=setup.target,
        has_classes=bool(setup.head.labels),
        weight=setup.weight,
        group=setup.scheme.group,
        time=setup.time_column,
        needs_time=setup.options.time is not None,
        equal_by_chance=np.unique(hashes[copy_of != copy_of[first][pattern]]),
    )
