"""Long posting lists, compressed so that numbers can be looked up without decoding the whole list.

Each is stored as 32-bit words: its codec, its size in words, and then what that codec wrote.
"""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from replaymap.ndarrays import Mask, Numbers, are_in, is_first, sliced

SHORTEST_COMPRESSED = 1 << 14

_BLOCK: Final = 32
_WIDEST_GAP: Final = 0xFFFF


class Bitmap:
    """A bit for each number. It is the smaller when a list has over one number in 16."""

    def __init__(self, words: Numbers, length: int) -> None:
        self._bytes, self._length = words.view(np.uint8), length

    @staticmethod
    def encoded(numbers: Numbers) -> Numbers:
        bits = np.zeros(32 * Bitmap.size(numbers), np.bool_)
        bits[numbers] = True
        return np.packbits(bits, bitorder="little").view(np.uint32)

    @staticmethod
    def size(numbers: Numbers) -> int:
        """In words. The last is empty, and answers for all larger numbers."""
        return int(numbers[-1]) // 32 + 2

    def __len__(self) -> int:
        return self._length

    def near(self, count: int) -> int:
        """A number that has about `count` of the list before it."""
        return count * 8 * len(self._bytes) // self._length

    def has(self, numbers: Numbers) -> Mask:
        own = self._bytes.take(numbers >> 3, mode="clip")
        found: Mask = (own >> (numbers.astype(np.uint8) & 7) & 1).view(np.bool_)
        return found

    def between(self, start: int, end: int) -> Numbers:
        bits = np.unpackbits(self._bytes[start // 8 : end // 8 + 1], bitorder="little")
        wanted = bits[start % 8 :][: end - start].view(np.bool_)
        return wanted.nonzero()[0].astype(np.uint32) + start


class DeltaBlocks:
    """Blocks of a first number and the 16-bit gaps that follow it. Gaps of 0 fill a block up."""

    def __init__(self, words: Numbers, length: int) -> None:
        blocks = len(words) // (1 + _BLOCK // 2)
        self._firsts, self._length = words[:blocks], length
        self._gaps = words[blocks:].view(np.uint16).reshape(blocks, _BLOCK)

    @staticmethod
    def encoded(numbers: Numbers) -> Numbers:
        gaps = np.diff(numbers, prepend=numbers[:1])
        # A gap that is too wide starts a new block.
        starts = np.append(0, np.flatnonzero(gaps > _WIDEST_GAP))
        lengths = np.diff(starts, append=len(numbers))
        padding = -lengths % _BLOCK
        slots = np.arange(len(numbers)) + (padding.cumsum() - padding).repeat(lengths)
        blocks = np.zeros(len(numbers) + padding.sum(), np.uint16)
        blocks[slots] = gaps
        blocks[::_BLOCK] = 0
        return np.append(numbers[slots % _BLOCK == 0], blocks.view(np.uint32))

    def __len__(self) -> int:
        return self._length

    def near(self, count: int) -> int:
        return self._firsts.item(count // _BLOCK)

    def has(self, numbers: Numbers) -> Mask:
        """It decodes only the blocks that could hold the numbers, which must be in order."""
        blocks = self._firsts[1:].searchsorted(numbers, "right")
        return are_in(numbers, self._decoded(blocks[is_first(blocks)]))

    def around(self, numbers: Numbers) -> Numbers:
        """All of the blocks that could hold some sorted numbers. Its time follows the blocks."""
        counts = np.diff(numbers.searchsorted(self._firsts), append=len(numbers))
        decoded = self._decoded(counts.nonzero()[0])
        return decoded[is_first(decoded)]

    def between(self, start: int, end: int) -> Numbers:
        first, last = self._firsts[1:].searchsorted(np.array((start, end), np.uint32), "right")
        numbers = self._decoded(np.arange(first, last + 1))
        return sliced(numbers[is_first(numbers)], start, end)

    def _decoded(self, blocks: NDArray[np.intp]) -> Numbers:
        """With a repeat for each gap of 0. One long sum is several times quicker than many."""
        sums = self._gaps.take(blocks, axis=0).cumsum(dtype=np.uint32).reshape(-1, _BLOCK)
        sums += (self._firsts.take(blocks) - sums[:, 0])[:, None]
        return sums.ravel()


CompressedList = Bitmap | DeltaBlocks
_CODECS: Final = Bitmap, DeltaBlocks


def compressed(numbers: Numbers) -> Numbers:
    """Some sorted and distinct numbers, in the codec that suits their density."""
    codec = Bitmap if 2 * Bitmap.size(numbers) < len(numbers) else DeltaBlocks
    words = codec.encoded(numbers)
    return np.append(np.array((_CODECS.index(codec), len(words)), np.uint32), words)


def opened(words: Numbers, length: int) -> CompressedList:
    """The list of `length` numbers that `compressed` wrote at the start of some words."""
    return _CODECS[words.item(0)](words[2 : 2 + words.item(1)], length)
