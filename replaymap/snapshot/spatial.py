"""An on-disk R-tree that is built once and then only read.

libspatialindex opens its own files for writing and keeps a file offset, so they fail in a
read-only folder and after a fork. We keep its pages ourselves, in a memory map.
"""

import itertools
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

_NODE_CAPACITY = 64
_NODES_KEPT = 1000  # About 2.5 MB for each handle, which halves a query's time.


class RTree:
    def __init__(self, folder: Path) -> None:
        self._pages, self._offsets = mapped(folder / "pages"), mapped(folder / "offsets").cast("Q")
        # A handle is not safe to share between threads, and costs little.
        self._handles = threading.local()

    @staticmethod
    def build(folder: Path, entries: Iterable[tuple[int, Box | None]]) -> None:
        boxes = (
            (position, (box.west, box.south, box.east, box.north), None)
            for position, bounds in entries
            for box in (bounds.halves() if bounds else ())
        )
        storage = _GrowingPages()
        if first := list(itertools.islice(boxes, 1)):  # An empty stream is an error.
            properties = index.Property(
                index_capacity=_NODE_CAPACITY, leaf_capacity=_NODE_CAPACITY, fill_factor=0.95
            )
            index.Index(storage, itertools.chain(first, boxes), properties=properties).close()
        with (folder / "pages").open("wb") as file:
            file.writelines(storage.pages)
        offsets = array("Q", itertools.accumulate(map(len, storage.pages), initial=0))
        (folder / "offsets").write_bytes(offsets)

    def intersecting(self, box: Box) -> NDArray[np.int64]:
        """The positions whose bounds touch a box, in order."""
        if not self._pages:
            return np.empty(0, np.int64)
        if not hasattr(self._handles, "tree"):
            storage = _MappedPages(self._pages, self._offsets)
            properties = index.Property(overwrite=False, buffering_capacity=_NODES_KEPT)
            self._handles.tree = index.Index(storage, properties=properties)
        found = [
            position
            for half in box.halves()
            for position in self._handles.tree.intersection(
                (half.west, half.south, half.east, half.north)
            )
        ]
        return np.unique(np.array(found, np.int64))


class _Pages(index.CustomStorage):
    def _ignore(self, *_: Any) -> None: ...

    create = destroy = flush = clear = deleteByteArray = _ignore  # noqa: N815


class _GrowingPages(_Pages):
    hasData = False  # noqa: N815

    def __init__(self) -> None:
        self.pages: list[bytes] = []

    def loadByteArray(self, page: int, _: Any) -> bytes:  # noqa: N802
        return self.pages[page]

    def storeByteArray(self, page: int, content: bytes, _: Any) -> int:  # noqa: N802
        page = len(self.pages) if page == self.NewPage else page
        self.pages[page : page + 1] = [content]
        return page


class _MappedPages(_Pages):
    hasData = True  # noqa: N815

    def __init__(self, pages: memoryview, offsets: memoryview) -> None:
        self._pages, self._offsets = pages, offsets

    def loadByteArray(self, page: int, _: Any) -> bytes:  # noqa: N802
        return bytes(self._pages[self._offsets[page] : self._offsets[page + 1]])

    def storeByteArray(self, page: int, *_: Any) -> int:  # noqa: N802
        return page  # Closing a tree rewrites its header, unchanged.
