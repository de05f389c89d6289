"""The Hilbert curve, which sorts positions so that neighbours are mostly close together."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

BITS: Final = 46


def hilbert_order(lats: NDArray[np.float64], lons: NDArray[np.float64]) -> NDArray[np.uint64]:
    """How far along a Hilbert curve each position is. It is the curve that PostGIS sorts by."""
    side = 1 << BITS // 2
    y = np.rint((lons / 512 + 0.5) * side).astype(np.int64)
    x = np.rint((lats / 256 + 0.5) * side).astype(np.int64)
    along = np.zeros(len(x), np.int64)
    for bit in reversed(range(BITS // 2)):
        right, up = x >> bit & 1, y >> bit & 1
        along = along << 2 | (3 * right) ^ up
        mirror = -(right & ~up)
        x, y = np.where(up, x, y ^ mirror), np.where(up, y, x ^ mirror)
    return along.astype(np.uint64)
