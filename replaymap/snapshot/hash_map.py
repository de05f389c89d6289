"""A map from hashes to small numbers: sorted runs, as in an LSM tree. Long ones are on disk."""

import tempfile
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]
Numbers = NDArray[np.int32]
_Run = tuple[Hashes, Numbers]

MERGED_AT_ONCE = 2**20


class HashMap:
    def __init__(self) -> None:
        self._runs: list[_Run] = []

    def get(self, hashes: Hashes) -> Numbers:
        """The latest number of each hash, or -1."""
        found = np.full(len(hashes), -1, np.int32)
        for known, numbers in self._runs:
            last = known.searchsorted(hashes, "right") - 1
            at = np.flatnonzero(known[last] == hashes)
            found[at] = numbers[last[at]]
        return found

    def set(self, hashes: Hashes, number: int) -> None:
        run: _Run = np.sort(hashes), np.full(len(hashes), number, np.int32)
        while self._runs and len(self._runs[-1][0]) <= 2 * len(run[0]):
            run = _merged(self._runs.pop(), run)
        if len(run[0]):
            self._runs.append(run)


def _merged(older: _Run, newer: _Run) -> _Run:
    if (ranges := (len(older[0]) + len(newer[0])) // MERGED_AT_ONCE + 1) == 1:
        return next(_merged_ranges(older, newer, 1))
    with tempfile.TemporaryFile() as hashes_file, tempfile.TemporaryFile() as numbers_file:
        for hashes, numbers in _merged_ranges(older, newer, ranges):
            hashes_file.write(hashes.data)
            numbers_file.write(numbers.data)
        return np.memmap(hashes_file, np.uint64, "r"), np.memmap(numbers_file, np.int32, "r")


def _merged_ranges(older: _Run, newer: _Run, count: int) -> Iterator[_Run]:
    """Hashes are spread evenly, so equal ranges of them are about as long."""
    bounds = np.array([(at << 64) // count for at in range(count)], np.uint64)
    cuts = (np.append(run[0].searchsorted(bounds), len(run[0])) for run in (older, newer))
    for old, new in zip(*(map(slice, cut, cut[1:]) for cut in cuts), strict=True):
        hashes = np.append(older[0][old], newer[0][new])
        order = hashes.argsort(kind="stable")
        yield hashes[order], np.append(older[1][old], newer[1][new])[order]
