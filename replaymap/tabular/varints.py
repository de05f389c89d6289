"""Decoding many of Protocol Buffers' variable-length integers at once."""

import numpy as np
from numpy.typing import NDArray

_MOST_BYTES = 10


def varints(content: bytes) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The numbers in some bytes, and the offset at which each ends.

    Raises ValueError if one is too long.
    """
    data = np.frombuffer(content, np.uint8)
    last = np.flatnonzero(data < 0x80)
    values, sizes = data[last].astype(np.int64), np.diff(last, prepend=-1)
    longer = np.flatnonzero(sizes > 1)
    for back in range(1, _MOST_BYTES):
        values[longer] = values[longer] << 7 | data[last[longer] - back] & 0x7F
        if not len(longer := longer[sizes[longer] > back + 1]):
            return values, last + 1
    raise ValueError("a number is too long")
