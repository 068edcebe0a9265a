"""The records as operators. Each gives its margins, and a way to build the part of them that
unseen levels add, as its `explain` would count it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mato.export.features import Features, Unseen
from mato.export.graph import Tensor, beside, total
from mato.predictors import integrated_gradients as paths
from mato.predictors.kernel import SHARPNESS, Kernel
from mato.predictors.linear import Linear
from mato.predictors.network import BOUND, FREQUENCY, GATE_SLOPE, MIX, PHASE, Layers, Network

type Margins = tuple[Tensor, Callable[[Unseen], Tensor]]


def linear(record: Linear, features: Features) -> Margins:
    return features.linear(record) + record.intercept, lambda each: features.linear(record, each)


def network(record: Network, features: Features) -> Margins:
    x = (features.select(record.features) - record.centre) / record.scale
    x = x.op("IsNaN").where(0.0, x.clip(-1e9, 1e9))
    x = x / (1 + x * x / BOUND**2).op("Sqrt")
    passes = [_forward(member, x) for member in record.members]
    share = np.full(record.outputs, record.spread / len(record.members))

    def unseen_part(unseen: Unseen) -> Tensor:
        """DeepLIFT's multipliers, applied forward to the inputs' differences from the usual."""
        parts = []
        for member, (values, sums) in zip(record.members, passes, strict=True):
            usual, usual_sums = member.forward(record.reference[:, None])
            numbers, _, depth = member.waves.shape
            owners = np.append(record.features, record.features[:numbers].repeat(depth - MIX))
            part = (values[0] - usual[0].T) * unseen.of(owners)
            for layer, weights in enumerate(member.weights[:-1]):
                rise = values[layer + 1] - usual[layer + 1].T
                run = sums[layer] - usual_sums[layer].T
                part = _times(part, weights) * run.equals(0).where(0.0, rise / run)
            parts.append(_times(part, member.weights[-1]))
        return total(parts) * share

    return total([values[-1] for values, _ in passes]) * share + record.offset, unseen_part


def _times(values: Tensor, weights: Any) -> Tensor:
    """The weights stay in single precision in the file."""
    return values @ values.graph.op("Identity", weights.T).floats()


def _forward(member: Layers, x: Tensor) -> tuple[list[Tensor], list[Tensor]]:
    """As `Layers.forward`, but with a row for each row."""
    if len(waves := member.waves):
        numbers = x.columns(np.arange(len(waves))).op("Transpose").reshape(len(waves), -1, 1)
        turns = numbers * waves[:, None, :, FREQUENCY] + waves[:, None, :, PHASE]
        part = turns - turns.op("Round")
        mixtures = (8 * part * (1 - 2 * part.op("Abs"))) @ waves[:, :, MIX:]
        x = beside([x, mixtures.op("Transpose", perm=[1, 0, 2]).reshape(0, -1)])
    values, sums = [x], []
    for weights, bias in zip(member.weights[:-1], member.biases, strict=False):
        sums.append(_times(values[-1], weights))
        z = sums[-1] + bias
        values.append(z * (0.5 + GATE_SLOPE * z).clip(0, 1))
    return [*values, _times(values[-1], member.weights[-1]) + member.biases[-1]], sums


def kernel(record: Kernel, features: Features) -> Margins:
    machine, x = _Machine(record), features.select()
    decisions = machine.decisions(x)

    def unseen_part(unseen: Unseen) -> Tensor:
        shares = unseen.of(np.arange(features.width))
        return beside([(parts * shares).sum() for parts in machine.parts(x, decisions)])

    return beside(machine.margins(decisions)), unseen_part


class _Machine:
    """A `Kernel` with dense support vectors, and a column of coefficients for each pair."""

    def __init__(self, record: Kernel) -> None:
        self.record, self.function = record, record.similarity
        self.centre = np.pad(record.centre, (0, record.sparse_width))
        self.shift = self.function.shift(self.centre)
        self.vectors = record.vectors.all_dense() - self.shift
        self.pairs, self.signs = record.opponents
        labels = np.repeat(np.arange(record.classes), np.diff(record.groups))
        self.coefficients = np.zeros((len(labels), len(record.intercepts)))
        np.put_along_axis(self.coefficients, self.pairs[labels], record.coefficients, axis=1)

    def similarities(self, x: Tensor, degree: int) -> Tensor:
        x = x - self.shift
        products, gamma = x @ self.vectors.T, np.full(len(self.vectors), self.function.gamma)
        if self.function.kind == "rbf":
            distances = (x * x).sum() + (self.vectors**2).sum(axis=1) - 2 * products
            return (distances.clip(0) * -gamma).op("Exp")
        is_linear = self.function.kind == "linear"
        return products if is_linear else (products * gamma + self.function.coef0) ** degree

    def decisions(self, x: Tensor) -> Tensor:
        similarities = self.similarities(x, self.function.degree)
        return similarities @ self.coefficients + self.record.intercepts

    def leads(self, decisions: Tensor) -> list[Tensor]:
        return [decisions.columns(p) * s for p, s in zip(self.pairs, self.signs, strict=True)]

    def margins(self, decisions: Tensor) -> list[Tensor]:
        return [decisions] if self.record.classes == 2 else [*map(_couple, self.leads(decisions))]

    def slopes(self, x: Tensor) -> Tensor:
        kind, gamma, degree = self.function.kind, self.function.gamma, self.function.degree
        if kind == "linear":
            return self.similarities(x, 1) * 0 + 1
        return (2 if kind == "rbf" else degree) * gamma * self.similarities(x, max(degree - 1, 0))

    def parts(self, x: Tensor, decisions: Tensor) -> list[Tensor]:
        """For each output, the integrated gradients of `Kernel.explain`."""
        steps, at_centre = x - self.centre, self.decisions(x.graph.op("Identity", [self.centre]))
        slopes = [share * self.slopes(t * steps + self.centre) for t, share in paths.QUADRATURE]
        timed = total([t * each for (t, _), each in zip(paths.QUADRATURE, slopes, strict=True)])
        found = []
        ends = zip(self.margins(at_centre), self.margins(decisions), strict=True)
        for output, (base, margin) in enumerate(ends):
            weights = self._weights(output, at_centre, decisions)
            gradients = (total(slopes) * weights) @ self.vectors
            if self.function.kind == "rbf":
                gradients -= (timed * weights).sum() * steps
            parts = steps * gradients
            sizes = parts.op("Abs") + 1e-100
            found.append(parts + (margin - base - parts.sum()) / sizes.sum() * sizes)
        return found

    def _weights(self, output: int, at_centre: Tensor, decisions: Tensor) -> Any:
        if self.record.classes == 2:
            return self.coefficients.T
        first, last = (self.leads(d)[output].reshape(0, -1, 1) for d in (at_centre, decisions))
        between = first + (last - first) * paths.MIDPOINTS
        slopes = (SHARPNESS * (_couple(between) - between)).op("Exp").sum(2, False)
        coefficients = self.coefficients[:, self.pairs[output]] * self.signs[output]
        return slopes @ (coefficients.T / len(paths.MIDPOINTS))


def _couple(leads: Tensor) -> Tensor:
    worst = leads.op("ReduceMin", [1]).clip(most=0)
    against = (SHARPNESS * (worst - leads)).op("Exp").sum()
    return worst - ((SHARPNESS * worst).op("Exp") + against).op("Log") / SHARPNESS
