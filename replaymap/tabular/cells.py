"""Columns that have any number of values for each row, such as the words of names."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from replaymap.ndarrays import Ints, Mask
from replaymap.tabular.arrays import flags_of, per_distinct, values_of

TEXT_MAP: Final = pa.map_(pa.string(), pa.string())


@dataclass(frozen=True)
class Cells:
    """Values, each with the number of its row. Functions are called once per distinct value."""

    rows: Ints
    values: pa.Array

    @classmethod
    def of(cls, texts: pa.Array) -> "Cells":
        """A column's texts that are neither null nor empty."""
        return cls(np.arange(len(texts)), texts).where(pc.not_equal(texts, ""))

    @classmethod
    def known(cls, rows: Ints, values: pa.Array) -> "Cells":
        """The values that are not null."""
        return cls(rows, values).where(values.is_valid())

    @classmethod
    def joined(cls, *parts: "Cells") -> "Cells":
        rows = np.concatenate([part.rows for part in parts])
        return cls(rows, pa.concat_arrays([part.values for part in parts]))

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, mask: pa.Array | Mask) -> "Cells":
        flags = mask if isinstance(mask, np.ndarray) else flags_of(mask)
        if flags.all():
            return self
        kept = flags.nonzero()[0]  # Several times quicker than indexing by a mixed mask.
        return Cells(self.rows.take(kept), self.values.take(kept))

    def matching(self, pattern: str) -> Mask:
        return flags_of(pc.match_substring_regex(self.values, pattern))

    def map(self, function: Callable[[Any], Any], kind: pa.DataType) -> "Cells":
        """The function's results, but for None."""
        return Cells.known(self.rows, per_distinct(function, self.values, kind))

    def flat_map(self, function: Callable[[Any], Sequence[Any]], kind: pa.DataType) -> "Cells":
        return self.flattened(per_distinct(function, self.values, pa.list_(kind)))

    def flat_map_columns(self, function: Callable[["Cells"], "Cells"]) -> "Cells":
        """As `flat_map`, with one call for all distinct values, each in a row of its own."""
        encoded = self.values.dictionary_encode()
        found = function(Cells(np.arange(count := len(encoded.dictionary)), encoded.dictionary))
        offsets = np.append(0, np.bincount(found.rows, minlength=count).cumsum()).astype(np.int32)
        values = found.values.take(found.rows.argsort(kind="stable"))
        return self.flattened(pa.ListArray.from_arrays(offsets, values).take(encoded.indices))

    def split(self, separator: str) -> "Cells":
        return self.flattened(pc.split_pattern(self.values, separator))

    def flattened(self, lists: pa.Array) -> "Cells":
        """The items of one list for each value, in that value's row."""
        return Cells(self.rows[pc.list_parent_indices(lists).to_numpy()], lists.flatten())

    def column(self, length: int) -> pa.Array:
        """Each row's first value, or null. The cells must be in the order of their rows."""
        first = np.full(length, -1)
        first[self.rows[::-1]] = np.arange(len(self))[::-1]
        return self.values.take(pa.array(first, mask=first < 0))


@dataclass(frozen=True)
class Entries(Cells):
    """The values of a column of maps, with their keys."""

    keys: pa.Array

    @classmethod
    def of_maps(cls, maps: pa.Array) -> "Entries":
        offsets = maps.offsets.to_numpy()
        own = slice(offsets[0], offsets[-1])
        return cls(np.arange(len(maps)).repeat(np.diff(offsets)), maps.items[own], maps.keys[own])

    @classmethod
    def of_column(cls, key: str, values: pa.Array) -> "Entries":
        """The values that are not null, all under one key."""
        rows = np.flatnonzero(flags_of(values.is_valid()))
        return cls(rows, values.drop_null(), pa.repeat(key, len(rows)))

    @classmethod
    def chained(cls, *parts: "Entries") -> "Entries":
        cells = Cells.joined(*parts)
        return cls(cells.rows, cells.values, pa.concat_arrays([part.keys for part in parts]))

    @classmethod
    def in_rows(cls, *parts: "Entries") -> "Entries":
        """Joined, and sorted by row. Within a row, the order stays."""
        entries = cls.chained(*parts)
        return entries.take(entries.rows.argsort(kind="stable"))

    def take(self, numbers: Ints) -> "Entries":
        return Entries(self.rows[numbers], self.values.take(numbers), self.keys.take(numbers))

    def moved_to(self, rows: Ints) -> "Entries":
        """With a new number for each row."""
        return Entries(rows[self.rows], self.values, self.keys)

    def filter(self, mask: pa.Array | Mask) -> "Entries":
        """As `where`, with the keys."""
        flags = mask if isinstance(mask, np.ndarray) else flags_of(mask)
        return self if flags.all() else self.take(np.flatnonzero(flags))

    def under(self, *keys: str) -> Cells:
        return self.where(self.has_key(keys.__contains__))

    def under_least_key(self, length: int) -> pa.Array:
        """Each row's value whose key sorts first, or null."""
        by_key = [("row", "ascending"), ("key", "ascending")]
        order = pc.sort_indices(pa.table([self.rows, self.keys], ["row", "key"]), by_key)
        return Cells(self.rows, self.values.take(order)).column(length)

    def has_key(self, test: Callable[[str], bool]) -> Mask:
        """For each entry, whether its key passes a test."""
        distinct, codes = self._key_codes
        return np.fromiter(map(test, distinct), np.bool_)[codes]

    def firsts(self) -> Ints:
        """For each entry, the number of the first in its row that has its key."""
        pairs = self.rows << 32 | self._key_codes[1]
        order = pairs.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(pairs[order], prepend=-1))
        firsts = np.empty_like(order)
        firsts[order] = order[starts].repeat(np.diff(starts, append=len(order)))
        return firsts

    def maps(self, length: int) -> pa.Array:
        """The inverse of `of_maps`. The entries must be in the order of their rows."""
        offsets = np.append(0, np.bincount(self.rows, minlength=length).cumsum()).astype(np.int32)
        return pa.MapArray.from_arrays(offsets, self.keys, self.values)

    @functools.cached_property
    def _key_codes(self) -> tuple[list[str], Ints]:
        encoded = self.keys.dictionary_encode()
        return values_of(encoded.dictionary), encoded.indices.to_numpy().astype(np.int64)
