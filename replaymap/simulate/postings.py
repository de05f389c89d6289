"""A memory-mapped inverted index: for each term, the sorted numbers of the items that have it.

A term is a hash of 44 bits. Among a billion terms, one text in 17,000 finds another's items. The
same terms collide in any segment, so answers don't depend on layout.

A term's first bits choose a bucket, in which its last 32 are looked up by binary search. Most
terms have one item, which is then the term's value. Any other value leads to a length and a list,
which is compressed if it is long.
"""

from bisect import bisect_left
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from replaymap.simulate import compressed_lists
from replaymap.simulate.posting_lists import Clause, PostingList
from replaymap.snapshot.cache import mapped

TERM_BITS: Final = 44


def term(field: str, text: str) -> int:
    """`field` is one letter. It changes only the last bits, so a word's terms share a page."""
    return (xxh3_64_intdigest(text.encode("utf-8", "replace")) >> 64 - TERM_BITS) ^ ord(field)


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

    def find(self, terms: Iterable[int]) -> dict[int, PostingList]:
        """The list of each term that has one."""
        buckets, shift, keys, items = self._buckets, self._shift, self._keys, self._items
        found: dict[int, PostingList] = {}
        for wanted in terms:
            bucket, key = wanted >> shift, wanted & 0xFFFF_FFFF
            at = bisect_left(keys, key, buckets[bucket], end := buckets[bucket + 1])
            if at < end and keys[at] == key:
                if (start := self._values[at] - self._first_list) < 0:
                    found[wanted] = self._singles[at : at + 1]
                elif (length := items.item(start)) < compressed_lists.SHORTEST_COMPRESSED:
                    found[wanted] = items[start + 1 : start + 1 + length]
                else:
                    found[wanted] = compressed_lists.opened(items[start + 1 :], length)
        return found

    def lists(self, terms: Iterable[int]) -> Clause:
        return list(self.find(terms).values())
