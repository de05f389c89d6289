"""Unions and intersections of posting lists, which are sorted arrays or else compressed."""

from collections.abc import Iterator, Sequence
from typing import Final

import numpy as np

from replaymap.ndarrays import Mask, Numbers, are_in, distinct, sliced
from replaymap.simulate.compressed_lists import CompressedList, DeltaBlocks

PostingList = Numbers | CompressedList
Clause = Sequence[PostingList]
"""Lists of which an item must be in at least one."""

NO_NUMBER: Final = 0xFFFF_FFFF
NO_NUMBERS: Final[Numbers] = np.empty(0, np.uint32)

_FEW_LISTS = 8
_ITEMS_PER_CALL = 200
_MANY_ITEMS = 4096
_SORTED_PER_LOOKUP, _DECODED_PER_LOOKUP = 4, 32


def size(clause: Clause) -> int:
    return sum(map(len, clause))


def union(clause: Clause) -> Numbers:
    if len(clause) == 1:
        return decoded(clause[0])
    return distinct(np.concatenate([*map(decoded, clause)])) if clause else NO_NUMBERS


def intersection(clauses: Sequence[Clause], first_batch: int) -> Iterator[Numbers]:
    """The items in every clause, in order, in growing batches so that a caller can stop early."""
    shortest, *others = sorted(clauses, key=size)
    # Looking a few items up in each of a clause's lists is cheaper than merging long lists.
    lookups = size(shortest) + _ITEMS_PER_CALL
    others = [
        [union(one)] if len(one) > _FEW_LISTS and len(one) * lookups > size(one) else one
        for one in others
    ]
    if len(shortest) > _FEW_LISTS:  # Cutting so many lists costs more than merging the short ones.
        short = [listed for listed in shortest if isinstance(listed, np.ndarray)]
        shortest = [union(short), *(one for one in shortest if not isinstance(one, np.ndarray))]
    for numbers in _batches(shortest, first_batch):
        for clause in others:
            if not len(numbers := _within(numbers, clause)):
                break
        else:
            yield numbers


def _within(numbers: Numbers, clause: Clause) -> Numbers:
    if len(numbers) < _MANY_ITEMS:
        return numbers[among_any(numbers, clause)]
    return union([common(numbers, listed) for listed in clause])


def common(numbers: Numbers, listed: PostingList) -> Numbers:
    """The shorter list is looked up in the longer, unless sorting them together is quicker."""
    if isinstance(listed, DeltaBlocks) and len(listed) < _DECODED_PER_LOOKUP * len(numbers):
        listed = listed.around(numbers)
    if not isinstance(listed, np.ndarray):
        return numbers[listed.has(numbers)]
    shorter, longer = sorted((numbers, listed), key=len)
    if len(longer) > _SORTED_PER_LOOKUP * len(shorter):
        return shorter[are_in(shorter, longer)]
    return np.intersect1d(shorter, longer, assume_unique=True)


def _batches(clause: Clause, count: int) -> Iterator[Numbers]:
    """The union in pieces, so that two common words are merged only as far as needed."""
    start = 0
    while ends := [_near(listed, count) for listed in clause if len(listed) > count]:
        if (end := min(ends)) > start:
            yield union([_between(listed, start, end) for listed in clause])
        start, count = max(start, end), count * 8
    yield union([_between(listed, start, NO_NUMBER) for listed in clause] if start else clause)


def among_any(numbers: Numbers, clause: Clause) -> Mask:
    found = _among(numbers, clause[0])
    for listed in clause[1:]:
        found |= _among(numbers, listed)
    return found


def _among(numbers: Numbers, listed: PostingList) -> Mask:
    """For each of some sorted numbers, whether it is in a list that is not empty."""
    return are_in(numbers, listed) if isinstance(listed, np.ndarray) else listed.has(numbers)


def _near(listed: PostingList, count: int) -> int:
    return listed.item(count) if isinstance(listed, np.ndarray) else listed.near(count)


def _between(listed: PostingList, start: int, end: int) -> Numbers:
    if isinstance(listed, np.ndarray):
        return sliced(listed, start, end)
    return listed.between(start, end)


def decoded(listed: PostingList) -> Numbers:
    return listed if isinstance(listed, np.ndarray) else listed.between(0, NO_NUMBER)
