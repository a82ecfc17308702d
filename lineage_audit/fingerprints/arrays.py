"""Arrays as bytes: a line of JSON that describes them, then the arrays."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def join(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    layout = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    line = json.dumps({**header, "arrays": layout}, separators=(",", ":"))
    return b"".join([line.encode(), b"\n", *(array.tobytes() for array in arrays.values())])


def split(joined: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """The header and the arrays, which cannot be written to."""
    offset = joined.index(b"\n") + 1
    header, arrays = json.loads(joined[:offset]), {}
    for name, (dtype, shape) in header["arrays"].items():
        arrays[name] = np.frombuffer(joined, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return header, arrays
