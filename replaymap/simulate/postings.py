"""A memory-mapped inverted index: for each term, the sorted numbers of the items that have it.

A term is a hash of 44 bits. Among a billion terms, one text in 17,000 finds another's items. The
same terms collide in any segment, so answers don't depend on layout.

A term's first bits choose a bucket, in which its last 32 are looked up by binary search. Most
terms have one item, which is then the term's value. Any other value leads to a length and a list.
"""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from replaymap.snapshot.cache import mapped

Numbers = NDArray[np.uint32]
Clause = list[Numbers]
"""Lists of which an item must be in at least one."""

NO_NUMBER: Final = 0xFFFF_FFFF
NO_NUMBERS: Final[Numbers] = np.empty(0, np.uint32)
TERM_BITS: Final = 44

_FEW_LISTS = 8
_ITEMS_PER_CALL = 200
_MANY_ITEMS = 4096
_SORTED_PER_LOOKUP = 4


def term(field: str, text: str) -> int:
    """`field` is one letter."""
    return xxh3_64_intdigest((field + text).encode("utf-8", "replace")) >> 64 - TERM_BITS


def load_array(path: Path, dtype: type[np.generic]) -> NDArray[Any]:
    return np.frombuffer(mapped(path), dtype)


class Postings:
    def __init__(self, stem: Path) -> None:
        self._buckets = mapped(stem.with_suffix(".buckets"), scattered=True).cast("q")
        self._shift = TERM_BITS + 1 - (len(self._buckets) - 1).bit_length()
        self._keys = mapped(stem.with_suffix(".keys"), scattered=True).cast("I")
        values = mapped(stem.with_suffix(".values"), scattered=True)
        self._values = values.cast("I" if len(values) < 8 * (len(self._keys) + 1) else "Q")
        self._singles = np.asarray(self._values).view(np.uint32)[:: self._values.itemsize // 4]
        self._first_list = self._values[-1]
        self._items = load_array(stem.with_suffix(".items"), np.uint32)

    def find(self, terms: Iterable[int]) -> dict[int, Numbers]:
        """The list of each term that has one."""
        buckets, shift, keys, items = self._buckets, self._shift, self._keys, self._items
        found = {}
        for wanted in terms:
            bucket, key = wanted >> shift, wanted & 0xFFFF_FFFF
            at = bisect_left(keys, key, buckets[bucket], end := buckets[bucket + 1])
            if at < end and keys[at] == key:
                if (start := self._values[at] - self._first_list) < 0:
                    found[wanted] = self._singles[at : at + 1]
                else:
                    found[wanted] = items[start + 1 : start + 1 + items.item(start)]
        return found

    def lists(self, terms: Iterable[int]) -> Clause:
        return list(self.find(terms).values())


def size(clause: Clause) -> int:
    return sum(map(len, clause))


def union(clause: Clause) -> Numbers:
    if len(clause) == 1:
        return clause[0]
    return distinct(np.concatenate(clause)) if clause else NO_NUMBERS


def distinct(numbers: Numbers) -> Numbers:
    """As `np.unique`, in a tenth of the time. It sorts its argument."""
    numbers.sort()
    return numbers[is_first(numbers)]


def is_first(ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """For each of some sorted values, whether it differs from the one before."""
    flags = np.empty(len(ordered), np.bool_)
    flags[:1], flags[1:] = True, ordered[1:] != ordered[:-1]
    return flags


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
            if not len(numbers := _within(numbers, clause)):
                break
        else:
            yield numbers


def _within(numbers: Numbers, clause: Clause) -> Numbers:
    if len(numbers) < _MANY_ITEMS:
        return numbers[among_any(numbers, clause)]
    return union([_common(numbers, listed) for listed in clause])


def _common(one: Numbers, other: Numbers) -> Numbers:
    """The shorter list is looked up in the longer, unless sorting them together is quicker."""
    shorter, longer = sorted((one, other), key=len)
    if len(longer) > _SORTED_PER_LOOKUP * len(shorter):
        return shorter[among(shorter, longer)]
    return np.intersect1d(shorter, longer, assume_unique=True)


def _batches(clause: Clause, batch: int) -> Iterator[Numbers]:
    """The union in pieces, so that two common words are merged only as far as needed."""
    if len(clause) > _FEW_LISTS:
        clause = [union(clause)]
    while firsts_left := [listed[batch] for listed in clause if len(listed) > batch]:
        cuts = [listed.searchsorted(min(firsts_left)) for listed in clause]
        yield union([listed[:cut] for listed, cut in zip(clause, cuts, strict=True) if cut])
        clause, batch = [listed[cut:] for listed, cut in zip(clause, cuts, strict=True)], batch * 8
    yield union([listed for listed in clause if len(listed)])


def among_any(numbers: Numbers, clause: Clause) -> NDArray[np.bool_]:
    found = among(numbers, clause[0])
    for listed in clause[1:]:
        found |= among(numbers, listed)
    return found


def among(numbers: Numbers, listed: Numbers) -> NDArray[np.bool_]:
    """For each number, whether it is in a sorted list that is not empty."""
    found: NDArray[np.bool_] = listed.take(listed.searchsorted(numbers), mode="clip") == numbers
    return found
