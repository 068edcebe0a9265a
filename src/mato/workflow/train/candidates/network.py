"""A small neural network."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Self

from msgspec import Meta

from mato.features.encoding import TARGET
from mato.learners.network.fitting import NetworkSettings, fit_network
from mato.predictors.network import MOST_HIDDEN_LAYERS
from mato.workflow.train.candidates.base import (
    Amount,
    Candidate,
    Count,
    Fit,
    Job,
    Positive,
    register,
)
from mato.workflow.train.sample import Sample

# The network scales its own inputs, by their quartiles.
_ENCODING = replace(TARGET, one_hot_levels=32)
# A number is usually less noisy than a class, so it rewards more steps and less regularisation.
_FOR_CLASSES = {"hidden_layer_sizes": (128, 96), "dropout": 0.3, "weight_decay": 0.12}
_STEPS = {"quick": (0.6, 1.0), "standard": (2.0, 3.0), "thorough": (3.0, 10.0)}  # classes, numbers

_Units = Annotated[int, Meta(ge=1, le=2048)]
_Layers = Annotated[tuple[_Units, ...], Meta(min_length=1, max_length=MOST_HIDDEN_LAYERS)]


@register
class NeuralNetwork(Candidate):
    """It stops early by itself, so there is nothing to search."""

    family, cost, gives_log_odds = "network", 11, True
    # Not `alpha`, `max_iter` or `batch_size`: one meant for a linear model would reach it too.
    accepts: ClassVar = {
        "hidden_layer_sizes": _Units | _Layers,
        "n_networks": Annotated[int, Meta(ge=1, le=100)],
        "learning_rate_init": Positive,
        "weight_decay": Amount,
        "dropout": Annotated[float, Meta(ge=0, lt=1)],
        "max_steps": Count,
        "steps_factor": Annotated[float, Meta(gt=0, le=1000)],
    }

    @classmethod
    def runs_by_default(cls, job: Job) -> bool:
        return job.has_local_table

    @classmethod
    def default(cls, job: Job) -> Self:
        params: dict[str, Any] = {
            "n_networks": 2 if job.is_thorough else 1,
            "steps_factor": _STEPS[job.effort][not job.classes],
        }
        params |= _FOR_CLASSES if job.classes else {}
        return cls(_ENCODING, params, refinement=2 if job.effort == "quick" or job.is_large else 3)

    def variants(self, job: Job) -> list[Self]:
        crossed = replace(self, variant="crossed", encoding=replace(_ENCODING, crosses=True))
        return [crossed] if job.is_thorough else []

    def fit(self, sample: Sample, setting: float) -> Fit:
        plan: dict[str, Any] = dict(self.params)
        if isinstance(units := plan.get("hidden_layer_sizes"), int):
            plan["hidden_layer_sizes"] = (units,)
        return Fit(fit_network(*sample.arguments, NetworkSettings(**plan), sample.seed), setting)

    def refined(self, setting: float) -> tuple[Self, float]:
        return self.with_params(n_networks=self.params["n_networks"] * self.refinement), setting
