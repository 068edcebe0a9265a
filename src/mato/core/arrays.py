"""Names for array types. The model loader checks stored arrays against the exact ones."""

from typing import Any

import numpy as np

type Array = np.ndarray[Any, Any]
type Floats = np.ndarray[Any, np.dtype[np.float64]]
type Floats32 = np.ndarray[Any, np.dtype[np.float32]]
type Ints = np.ndarray[Any, np.dtype[np.int64]]
type Ints32 = np.ndarray[Any, np.dtype[np.int32]]
type Bytes = np.ndarray[Any, np.dtype[np.uint8]]
type Flags = np.ndarray[Any, np.dtype[np.bool_]]


def sealed(values: Any, dtype: Any = None) -> Array:
    """A read-only, C-ordered view of `values`, copied only if it must be.

    Numba compiles a kernel again for each dtype, order and read-only flag that it meets, so
    arrays are sealed at the boundary. It also keeps the caller's array untouched.
    """
    view = np.ascontiguousarray(values, dtype).view()
    view.setflags(write=False)
    return view
