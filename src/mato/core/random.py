"""Random numbers inside kernels, from Knuth's 64-bit linear congruential generator."""

from typing import Any

import numpy as np

from mato.core.arrays import Array
from mato.core.hints import unsigned
from mato.core.jit import kernel, subroutine

_MULTIPLIER, _INCREMENT = unsigned(6364136223846793005), unsigned(1442695040888963407)


@subroutine
def draw(state: Any, end: int) -> tuple[Any, Any]:
    """The next state, and an integer below `end` made from its high bits, the more random ones."""
    state = state * _MULTIPLIER + _INCREMENT
    return state, np.int64((state >> unsigned(32)) * unsigned(end) >> unsigned(32))


@kernel(allocates=False)
def shuffle(order: Array, seed: int) -> Any:
    """The Fisher–Yates shuffle, in place. Returns the seed for the next call."""
    state = unsigned(seed)
    for i in range(1, len(order)):
        state, j = draw(state, i + 1)
        order[i], order[unsigned(j)] = order[unsigned(j)], order[i]
    return state
