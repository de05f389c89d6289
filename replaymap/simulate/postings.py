"""A memory-mapped inverted index: for each term, the sorted numbers of the items that have it.

A term is a 32-bit hash, so now and then an item is listed under a term that it lacks. Callers
check what they are given. The same terms collide in any segment, so answers don't depend on layout.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from replaymap.snapshot.cache import mapped

Numbers = NDArray[np.uint32]
Clause = list[Numbers]
"""Lists of which an item must be in at least one."""

NO_NUMBER = 0xFFFF_FFFF

_FEW_LISTS = 8
_ITEMS_PER_CALL = 200


def term(field: str, text: str) -> int:
    """`field` is one letter."""
    return crc32((field + text).encode("utf-8", "replace"))


def load_array(path: Path, dtype: type[np.generic]) -> NDArray[Any]:
    return np.frombuffer(mapped(path), dtype)


class Postings:
    def __init__(self, stem: Path) -> None:
        self._terms = mapped(stem.with_suffix(".terms")).cast("I")
        self._starts = mapped(stem.with_suffix(".starts")).cast("q")
        self._items = load_array(stem.with_suffix(".items"), np.uint32)

    def has_each(self, terms: Numbers) -> NDArray[np.bool_]:
        known = np.frombuffer(self._terms, np.uint32)
        return among(terms, known) if len(known) else np.zeros(len(terms), bool)

    def lists(self, terms: Iterable[int]) -> Clause:
        """The list of each term that has one."""
        known, starts, found = self._terms, self._starts, []
        for wanted in terms:
            at = bisect_left(known, wanted)
            if at < len(known) and known[at] == wanted:
                found.append(self._items[starts[at] : starts[at + 1]])
        return found


def size(clause: Clause) -> int:
    return sum(map(len, clause))


def union(clause: Clause) -> Numbers:
    if len(clause) == 1:
        return clause[0]
    numbers = np.concatenate(clause) if clause else np.empty(0, np.uint32)
    numbers.sort()
    is_new = np.ones(len(numbers), bool)
    is_new[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_new]


def intersection(clauses: Sequence[Clause], first_batch: int) -> Iterator[Numbers]:
    """The items in every clause, in order, in growing batches so that a caller can stop early."""
    shortest, *others = sorted(clauses, key=size)
    # Looking a few items up in each of a clause's lists is cheaper than merging long lists.
    lookups = size(shortest) + _ITEMS_PER_CALL
    others = [
        [union(one)] if len(one) > _FEW_LISTS and len(one) * lookups > size(one) else one
        for one in others
    ]
    for numbers in _batches(shortest, first_batch):
        for clause in others:
            numbers = numbers[among_any(numbers, clause)]
            if not len(numbers):
                break
        else:
            yield numbers


def _batches(clause: Clause, batch: int) -> Iterator[Numbers]:
    """The union in pieces, so that two common words are merged only as far as needed."""
    if len(clause) > _FEW_LISTS:
        clause = [union(clause)]
    while firsts_left := [listed[batch] for listed in clause if len(listed) > batch]:
        cuts = [listed.searchsorted(min(firsts_left)) for listed in clause]
        yield union([listed[:cut] for listed, cut in zip(clause, cuts, strict=True)])
        clause, batch = [listed[cut:] for listed, cut in zip(clause, cuts, strict=True)], batch * 8
    yield union(clause)


def among_any(numbers: Numbers, clause: Clause) -> NDArray[np.bool_]:
    found = among(numbers, clause[0])
    for listed in clause[1:]:
        found |= among(numbers, listed)
    return found


def among(numbers: Numbers, listed: Numbers) -> NDArray[np.bool_]:
    """For each number, whether it is in a sorted list that is not empty."""
    found: NDArray[np.bool_] = listed.take(listed.searchsorted(numbers), mode="clip") == numbers
    return found
