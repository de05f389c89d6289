"""NumPy arrays: names for their types, and sets of numbers as sorted arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Numbers = NDArray[np.uint32]
Mask = NDArray[np.bool_]


def distinct(numbers: Numbers) -> Numbers:
    """As `np.unique`, in a tenth of the time. It sorts its argument."""
    numbers.sort()
    return numbers[is_first(numbers)]


def is_first(ordered: NDArray[Any]) -> Mask:
    """For each of some sorted values, whether it differs from the one before."""
    flags = np.empty(len(ordered), np.bool_)
    flags[:1], flags[1:] = True, ordered[1:] != ordered[:-1]
    return flags


def are_in(numbers: NDArray[Any], ordered: NDArray[Any]) -> Mask:
    """For each number, whether it is among some sorted ones, of which there must be any."""
    found: Mask = ordered.take(ordered.searchsorted(numbers), mode="clip") == numbers
    return found


def sliced(numbers: Numbers, start: int, end: int) -> Numbers:
    """Those of some sorted numbers from `start` up to, but not including, `end`."""
    first, last = numbers.searchsorted(np.array((start, end), np.uint32))
    return numbers[first:last]
