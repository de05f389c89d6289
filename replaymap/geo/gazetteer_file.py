"""The gazetteer's file format: compressed rows, a name index and a position index.

The file is memory-mapped, so opening it reads nothing and all processes share its pages. It is
one MessagePack map, whose arrays are little-endian bytes and whose rows are blocks of JSON.
"""

import itertools
import math
import mmap
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, NamedTuple

import msgspec

if TYPE_CHECKING:
    from numpy.typing import NDArray

STEPS_PER_DEGREE: Final = 10_000
"""Positions are stored as whole numbers of these steps, each about 11 m."""

_ROWS_PER_BLOCK = 32
# An item of the name index is 64 bits: the key's hash, then whether it is rare, then a row number.
_ROW_BITS = 20
_RARE = 1 << _ROW_BITS
_POSITION = [("lat", "<i4"), ("lon", "<i4"), ("row", "<u4"), ("radius_m", "<u2")]


class Key(NamedTuple):
    """A text by which a row is found. Only its hash is stored."""

    text: str
    row: int
    is_rare: bool = False


class _Sections(msgspec.Struct):
    counts: dict[str, int]
    blocks: memoryview
    block_starts: memoryview
    keys: memoryview
    positions: memoryview


class GazetteerFile:
    """An open gazetteer file. Rows are numbered from 0."""

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._sections = sections = msgspec.msgpack.decode(mapped, type=_Sections)
        self._block_starts, self._keys = sections.block_starts.cast("I"), sections.keys.cast("Q")
        self._slack = 2 * math.isqrt(len(self._keys))

    def span(self, group: str) -> range:
        """The numbers of a group's rows."""
        counts = self._sections.counts
        start = sum(counts[name] for name in itertools.takewhile(group.__ne__, counts))
        return range(start, start + counts[group])

    def rows(self, numbers: Iterable[int]) -> Iterator[msgspec.Raw]:
        """Rows, as JSON. Neighbouring rows are decompressed together."""
        for block, group in itertools.groupby(numbers, lambda row: row // _ROWS_PER_BLOCK):
            start, end = self._block_starts[block : block + 2]
            encoded = zlib.decompress(self._sections.blocks[start:end])
            rows = msgspec.json.decode(encoded, type=list[msgspec.Raw])
            yield from (rows[number % _ROWS_PER_BLOCK] for number in group)

    def find(self, text: str, *, rare: bool) -> list[int]:
        """The rows that have a key. Rare keys count only if `rare` is set."""
        keys, first = self._keys, _hashed(text)
        # Hashes are spread evenly, so a key is seldom far from where its size puts it.
        guess, slack = first * len(keys) >> 64, self._slack
        low, high = max(guess - slack, 0), min(guess + slack, len(keys) - 1)
        at = bisect_left(keys, first, *((low, high) if keys[low] < first <= keys[high] else ()))
        end, found = first + (2 * _RARE if rare else _RARE), []
        while at < len(keys) and keys[at] < end:
            found.append(keys[at] % _RARE)
            at += 1
        return found

    def positions(self) -> "NDArray[Any]":
        """Records of `lat`, `lon`, `row` and `radius_m`, from south to north."""
        import numpy as np

        return np.frombuffer(self._sections.positions, _POSITION)


def write_gazetteer_file(
    path: Path,
    groups: dict[str, Sequence[object]],
    keys: Iterable[Key],
    positions: Iterable[tuple[float, float, int, float]],
) -> None:
    """Rows are numbered through the groups in order. A position is (lat, lon, row, radius_m)."""
    import numpy as np

    from replaymap.parallel import batched

    rows = [row for group in groups.values() for row in group]
    if len(rows) > _RARE:
        raise ValueError(f"a gazetteer file holds at most {_RARE:,} rows")
    blocks = [zlib.compress(msgspec.json.encode(one), 9) for one in batched(rows, _ROWS_PER_BLOCK)]
    steps = sorted(
        (round(lat * STEPS_PER_DEGREE), round(lon * STEPS_PER_DEGREE), row, round(radius_m))
        for lat, lon, row, radius_m in positions
    )
    items = sorted({_hashed(key.text) + key.is_rare * _RARE + key.row for key in keys})
    sections = _Sections(
        {name: len(group) for name, group in groups.items()},
        memoryview(b"".join(blocks)),
        memoryview(array("I", itertools.accumulate(map(len, blocks), initial=0)).tobytes()),
        memoryview(array("Q", items).tobytes()),
        memoryview(np.array(steps, _POSITION).tobytes()),
    )
    path.write_bytes(msgspec.msgpack.encode(sections))


def _hashed(text: str) -> int:
    digest = blake2b(text.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(digest) & -2 * _RARE
