"""Declare an estimator's parameters once, as annotated attributes of its class."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(eq_default=False)
def parameters[Estimator](cls: type[Estimator]) -> type[Estimator]:
    """Write the `__init__` that scikit-learn asks for, which stores its arguments and no more.
    A subclass of such a class takes its parameters first."""
    inherited = getattr(cls, "_parameter_types", {})
    cls.__annotations__ = cls._parameter_types = inherited | cls.__annotations__  # type: ignore[attr-defined]
    dataclass(cls, repr=False, eq=False, match_args=False)
    # Dask takes two dataclasses with equal fields for one, however differently they were fitted.
    for mark in ("__dataclass_fields__", "__dataclass_params__"):
        delattr(cls, mark)
    return cls
