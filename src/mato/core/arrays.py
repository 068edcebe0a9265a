"""Names for array types. The model loader checks stored arrays against the exact ones."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Floats32: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Ints32: TypeAlias = np.ndarray[Any, np.dtype[np.int32]]
Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
Flags: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]


def sealed(values: Any, dtype: Any = None) -> Array:
    """A read-only, C-ordered view of `values`, copied only if it must be.

    Numba compiles a kernel again for each dtype, order and read-only flag that it meets, so
    arrays are sealed at the boundary. It also keeps the caller's array untouched.
    """
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
