"""Random numbers inside kernels, by Knuth's 64-bit congruential generator."""

from typing import Any

import numpy as np

from mato.core.arrays import Array
from mato.core.hints import unsigned
from mato.core.jit import uncounted

_MULTIPLIER, _INCREMENT = unsigned(6364136223846793005), unsigned(1442695040888963407)


@uncounted
def draw(state: Any, end: int) -> tuple[Any, Any]:
    """The next state, and a whole number below `end` from its high half, which is the better."""
    state = state * _MULTIPLIER + _INCREMENT
    return state, np.int64((state >> unsigned(32)) * unsigned(end) >> unsigned(32))


@uncounted
def shuffle(order: Array, seed: int) -> Any:
    """Fisher and Yates's shuffle. Returns a seed to go on from."""
    state = unsigned(seed)
    for i in range(1, len(order)):
        state, j = draw(state, i + 1)
        order[i], order[unsigned(j)] = order[unsigned(j)], order[i]
    return state
