"""The Hilbert curve, which sorts positions so that neighbours are mostly close together."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

BITS: Final = 46


def hilbert_order(lats: NDArray[np.float64], lons: NDArray[np.float64]) -> NDArray[np.uint64]:
    """How far along a Hilbert curve each position is. It is the curve that PostGIS sorts by."""
    side = 1 << BITS // 2
    y = np.rint((lons / 512 + 0.5) * side).astype(np.int32)
    x = np.rint((lats / 256 + 0.5) * side).astype(np.int32)
    along = np.zeros(len(x), np.int64)
    for bit in reversed(range(BITS // 2)):
        right, up = x >> bit & 1, y >> bit & 1
        along = along << 2 | (3 * right) ^ up
        # In the lower half, the two are swapped, and on its right mirrored too.
        turn = (x ^ y ^ -right) & (up - 1)
        x, y = x ^ turn, y ^ turn
    return along.astype(np.uint64)
