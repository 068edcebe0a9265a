"""Fit a few perceptrons from different random starts, each with early stopping of its own.

A member learns at a constant rate for as long as its loss on some held-out rows falls. It then
returns to its best weights, and finishes on all the rows while the rate falls to zero.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mato.core import threads
from mato.core.arrays import Array, Floats, Floats32, Ints, sealed
from mato.core.errors import MatoError
from mato.core.matrix import Matrix
from mato.learners.network.backpropagation import run
from mato.learners.network.inputs import choose_inputs
from mato.learners.network.state import EMBEDDING, State, initial, layers_of
from mato.predictors.network import Layers, Network

# A member's work, as rows visited times weights, grows with the root of the rows up to a limit.
_WORK, _MOST_WORK = 3.5e7, 2.5e10
_WAVES_COST, _ROW_COST = 400, 2000  # of an embedded feature and of a row, counted as weights
_MOST_EPOCHS, _FEWEST_STEPS = 200, 300
_MOST_CELLS = 1 << 26  # of a larger table, a random sample of the rows is learned

_PARTS, _MOST_HELD_OUT = 7, 2048  # a member holds out one part
_WARM_UP = 30  # steps, while Adam's averages fill
_CHECKS, _STEPS_A_CHECK = 40, (15, 200)  # the upper limit keeps Ctrl-C prompt
_PATIENCE = 2  # it stops when it has run this many times as long as its best took
_FINISH = 0.35  # the share of the steps in which the rate falls


@dataclass(frozen=True)
class NetworkSettings:
    """None leaves a setting to the task and the table's size."""

    hidden_layer_sizes: tuple[int, ...] = (64, 64, 64)
    n_networks: int = 3
    learning_rate_init: float | None = None
    weight_decay: float = 0.07
    dropout: float | None = None
    max_steps: int | None = None
    steps_factor: float = 1.0  # multiplies the steps that the table's size allows


def fit_network(
    X: Matrix, y: Array, weights: Floats | None, classes: int, settings: NetworkSettings, seed: int
) -> Network:
    """`y` holds class codes, or numbers if `classes` is 0."""
    if weights is None:
        weights = np.ones(len(y))
    elif not weights.all():
        kept = np.flatnonzero(weights)
        X, y, weights = X[kept], y[kept], weights[kept]
    sampler, *generators = np.random.default_rng(seed).spawn(1 + settings.n_networks)
    offset, spread = 0.0, 1.0
    if classes:
        logs = np.log(np.bincount(y, weights / weights.mean(), classes) + 0.5)
        intercept = np.diff(logs) if classes == 2 else logs - logs.mean()
    else:
        offset, intercept = float(np.average(y, weights=weights)), np.zeros(1)
        spread = float(np.sqrt(np.average((y - offset) ** 2, weights=weights)))
    with threads.single_blas():
        inputs = choose_inputs(X, y, weights, classes)
        if len(y) * len(inputs.features) > _MOST_CELLS:
            kept = np.sort(sampler.choice(len(y), _MOST_CELLS // len(inputs.features), False))
            X, y, weights = X[kept], y[kept], weights[kept]
        if len(inputs.features):
            targets = sealed((y - offset) / (spread or 1), np.float32)
            trainer = _Trainer(
                inputs.of(X), targets, weights, classes, inputs.embedded, intercept, settings
            )
            members = threads.run(trainer.fit, generators)
        else:  # nothing varies
            nothing = np.zeros((len(intercept), 0), np.float32)
            members = [Layers(np.zeros((0, 1, 3), "f"), (nothing,), (intercept.astype("f"),))]
    return Network(*inputs[:4], tuple(members), np.full(len(intercept), offset), spread)


@dataclass(frozen=True)
class _Trainer:
    X: Floats32
    y: Floats32
    weights: Floats
    classes: int
    embedded: int
    intercept: Floats
    settings: NetworkSettings

    @property
    def sizes(self) -> list[int]:
        inputs = self.X.shape[1] + EMBEDDING * self.embedded
        return [inputs, *self.settings.hidden_layer_sizes, len(self.intercept)]

    @property
    def batch(self) -> int:
        rows = len(self.y)
        return 64 if rows < 2500 else 128 if rows < 12_000 else 256

    @property
    def rate(self) -> float:
        return self.settings.learning_rate_init or (0.006 if self.classes else 0.012)

    @property
    def dropout(self) -> float:
        usual = 0.2 if self.classes else 0.0
        return usual if self.settings.dropout is None else self.settings.dropout

    @property
    def most_steps(self) -> int:
        rows, weights = len(self.y), sum(a * b for a, b in pairwise(self.sizes))
        cost = weights + _WAVES_COST * self.embedded + _ROW_COST
        visits = min(min(_WORK * rows**0.5, _MOST_WORK) / cost, _MOST_EPOCHS * rows)
        steps = int(self.settings.steps_factor * max(visits / self.batch, _FEWEST_STEPS))
        return self.settings.max_steps or steps

    def fit(self, rng: np.random.Generator) -> Layers:
        decay, rows = self.settings.weight_decay, rng.permutation(len(self.y))
        state = initial(self.sizes, self.embedded, self.intercept, self.batch, decay, rng)
        # Evenly spaced in the order of the target, so that the held-out rows are stratified.
        rows, spacing = rows[np.argsort(self.y[rows], kind="stable")], len(rows) // _MOST_HELD_OUT
        spacing = min(max(_PARTS, spacing), len(rows))
        held_out = slice(rng.integers(spacing), None, spacing)
        best = self._until_best(state, np.delete(rows, held_out), rows[held_out], rng)
        steps = int(np.ceil(best * _FINISH / (1 - _FINISH)))
        batches = self._batches(rows, rng)
        for span in threads.spans(steps, _STEPS_A_CHECK[1]):
            self._learn(state, batches, 1 - np.arange(span.start, span.stop) / steps, rng)
        if not np.isfinite(state.parameters).all():
            raise MatoError("The network diverged. Lower learning_rate_init or weight_decay.")
        return layers_of(state)

    def _until_best(
        self, state: State, rows: Ints, held_out: Ints, rng: np.random.Generator
    ) -> int:
        """Leave the state with its best weights, and return the steps that those took.

        What is judged is the mean of the weights since the last check. That is much less noisy
        than the weights themselves, and closer to what the falling rate will make of them.
        """
        steps = max(1, int(self.most_steps * (1 - _FINISH)))
        interval = int(np.clip(steps // _CHECKS, *_STEPS_A_CHECK))
        batches = self._batches(rows, rng)
        checked = _take(self._batches(held_out, rng), -(-len(held_out) // self.batch))
        averaged, no_rates = state._replace(parameters=state.average), np.empty(0, np.float32)
        least, best, kept = np.inf, steps, state.parameters
        for span in threads.spans(steps, interval):
            warmth = np.arange(span.start + 1, span.stop + 1) / _WARM_UP
            self._learn(state, batches, warmth.clip(max=1), rng)
            if (loss := self._run(averaged, checked, no_rates, 0, 0)) < least:
                least, best, kept = loss, span.stop, state.average.copy()
            elif span.stop > _PATIENCE * best + 2 * interval:
                break
        state.parameters[:] = kept
        return best

    def _learn(
        self, state: State, batches: Iterator[Ints], shares: Array, rng: np.random.Generator
    ) -> None:
        """A step at each of these shares of the learning rate."""
        threads.checkpoint()
        rates, seed = (self.rate * shares).astype(np.float32), int(rng.integers(2**63))
        self._run(state, _take(batches, len(rates)), rates, self.dropout, seed)

    def _run(self, state: State, rows: Ints, rates: Floats32, dropout: float, seed: int) -> float:
        noise = np.float32(dropout), np.uint64(seed)
        return run(state, self.X, self.y, self.classes, rows, rates, *noise)

    def _batches(self, rows: Ints, rng: np.random.Generator) -> Iterator[Ints]:
        """Epoch after epoch, each shuffled. A row comes up in proportion to its weight, by
        systematic sampling: with equal weights that is once an epoch."""
        ends, batch = np.cumsum(self.weights[rows]), self.batch
        queue = np.empty(0, np.int64)
        while True:
            marks = (np.arange(len(rows)) + rng.random()) * (ends[-1] / len(rows))
            epoch = rows[np.searchsorted(ends[:-1], marks, side="right")]
            queue = np.concatenate([queue, rng.permutation(epoch)])
            whole = len(queue) - len(queue) % batch
            yield from queue[:whole].reshape(-1, batch)
            queue = queue[whole:]


def _take(batches: Iterator[Ints], count: int) -> Ints:
    return np.array([next(batches) for _ in range(count)])
