"""An on-disk R-tree that is only ever read.

libspatialindex opens its files for writing and keeps a file offset, so its own storage fails in a
read-only folder and after a fork. This one hands it the same pages from a memory map.
"""

import struct
import threading
from array import array
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rtree import index

from replaymap.geo.point import Box
from replaymap.snapshot.cache import mapped

_PAGE_BYTES = 4096
# A full node then fits one page, so a node's id is its page number.
_NODE_CAPACITY = 64


class RTree:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._is_empty = not (folder / "tree.dat").exists()
        # A handle is not safe to share between threads, and costs little.
        self._handles = threading.local()
        if not self._is_empty:
            self._pages, self._lengths = (mapped(folder / name) for name in ("tree.dat", "lengths"))

    @staticmethod
    def build(folder: Path, entries: Iterable[tuple[int, Box | None]]) -> None:
        ids, corners = array("q"), array("d")
        for position, bounds in entries:
            for box in bounds.halves() if bounds else ():
                ids.append(position)
                corners.extend((box.west, box.south, box.east, box.north))
        if not ids:
            return
        boxes = np.frombuffer(corners).reshape(-1, 4)
        properties = index.Property(
            pagesize=_PAGE_BYTES,
            index_capacity=_NODE_CAPACITY,
            leaf_capacity=_NODE_CAPACITY,
            fill_factor=0.95,
        )
        arrays = np.frombuffer(ids, np.int64), boxes[:, :2], boxes[:, 2:]
        index.Index(str(folder / "tree"), arrays, properties=properties).close()
        (folder / "lengths").write_bytes(_node_lengths((folder / "tree.idx").read_bytes()))

    def intersecting(self, box: Box) -> NDArray[np.int64]:
        """The positions whose bounds touch a box, in order."""
        if self._is_empty:
            return np.empty(0, np.int64)
        if not hasattr(self._handles, "tree"):
            storage = _MappedPages(self._pages, self._lengths.cast("I"))
            self._handles.tree = index.Index(storage, properties=index.Property(overwrite=False))
        found = [
            position
            for half in box.halves()
            for position in self._handles.tree.intersection(
                (half.west, half.south, half.east, half.north)
            )
        ]
        return np.unique(np.array(found, np.int64))


def _node_lengths(directory: bytes) -> bytes:
    """Each page's length in use, from libspatialindex's `.idx` file."""
    _, page_count, free_pages = struct.unpack_from("=IqI", directory)
    entries = directory[16 + 8 * free_pages + 4 :]
    lengths = array("I", bytes(4 * page_count))
    for node, length, pages, first_page in struct.iter_unpack("=qIIq", entries):
        assert (pages, first_page) == (1, node)
        lengths[node] = length
    return lengths.tobytes()


class _MappedPages(index.CustomStorage):
    hasData = True  # noqa: N815

    def __init__(self, pages: memoryview, lengths: memoryview) -> None:
        self._pages, self._lengths = pages, lengths

    def loadByteArray(self, page: int, _: Any) -> bytes:  # noqa: N802
        start = page * _PAGE_BYTES
        return bytes(self._pages[start : start + self._lengths[page]])

    def storeByteArray(self, page: int, *_: Any) -> int:  # noqa: N802
        return page  # Closing a tree rewrites its header, unchanged.

    def _ignore(self, *_: Any) -> None: ...

    create = destroy = flush = _ignore
