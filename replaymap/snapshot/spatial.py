"""An on-disk R-tree that is built once and then only read.

libspatialindex opens its own files for writing and keeps a file offset, so they fail in a
read-only folder and after a fork. We keep its pages ourselves, compressed, in a memory map.
"""

import threading
from array import array
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np
import zstandard
from numpy.typing import NDArray
from rtree import index

from replaymap.geo.point import Box
from replaymap.snapshot.cache import mapped

if TYPE_CHECKING:
    import pyarrow as pa

Boxes = NDArray[np.float64]
"""A row of `_EDGES` for each box, which has NaN if it is unknown."""

BOX_COLUMNS = ("extent", "lat", "lon")
"""What `boxes_of` reads."""

_EDGES = ("west", "south", "east", "north")
_edges_of = attrgetter(*_EDGES)
_NODE_CAPACITY = 64
_ENTRY_BYTES = 44  # Of a box and its id. The rest of a node is as long.
_NODES_KEPT = 1000  # About 2.5 MB for each handle, which halves a query's time.


def boxes_of(batch: "pa.RecordBatch") -> Boxes:
    """Each row's `bounds`: its extent, or else its point."""
    import pyarrow.compute as pc

    boxes, names = np.full((len(batch), 4), np.nan), batch.column_names
    for side, (edge, axis) in enumerate(zip(_EDGES, ("lon", "lat") * 2, strict=True)):
        choices = [pc.struct_field(batch["extent"], edge)] if "extent" in names else []
        if choices := choices + ([batch[axis]] if axis in names else []):
            boxes[:, side] = pc.coalesce(*choices).to_numpy(zero_copy_only=False)
    return boxes


class RTree:
    def __init__(self, folder: Path) -> None:
        self._pages, self._spans = mapped(folder / "pages"), mapped(folder / "page_spans").cast("Q")
        # A handle is not safe to share between threads, and costs little.
        self._handles = threading.local()

    @staticmethod
    def build(folder: Path, entries: Iterable[tuple[int, Box | None]]) -> None:
        known = [(at, *_edges_of(box)) for at, box in entries if box]
        table = np.array(known, np.float64).reshape(-1, 5)
        RTree.build_from_arrays(folder, [(table[:, 0], table[:, 1:])])

    @staticmethod
    def build_from_arrays(folder: Path, batches: Iterable[tuple[NDArray[Any], Boxes]]) -> None:
        """Bulk-loads positions and their boxes, which wait on disk and not in memory."""
        with (spool := folder / "boxes.unsorted").open("wb") as file:
            for positions, boxes in batches:
                entries = np.column_stack((boxes, positions))[~np.isnan(boxes).any(axis=1)]
                # A box that crosses the antimeridian is entered as its part on each side.
                east_halves = entries[crosses := entries[:, 0] > entries[:, 2]]
                entries[crosses, 2], east_halves[:, 0] = 180, -180
                file.write(np.concatenate((entries, east_halves)).tobytes())
        entries = np.frombuffer(mapped(spool)).reshape(-1, 5)
        spool.unlink()
        with (folder / "pages").open("wb") as pages:
            storage = _GrowingPages(pages)
            if len(entries):  # None is an error.
                properties = index.Property(
                    index_capacity=_NODE_CAPACITY, leaf_capacity=_NODE_CAPACITY, fill_factor=0.95
                )
                arrays = entries[:, 4], entries[:, :2], entries[:, 2:4]
                _BulkLoaded(storage, arrays, properties=properties).close()
            if storage.error:
                raise storage.error
        (folder / "page_spans").write_bytes(storage.spans)

    def intersecting(self, box: Box) -> NDArray[np.int64]:
        """The positions whose bounds touch a box, in order."""
        if not self._pages:
            return np.empty(0, np.int64)
        if not hasattr(self._handles, "tree"):
            storage = _MappedPages(self._pages, self._spans)
            properties = index.Property(overwrite=False, buffering_capacity=_NODES_KEPT)
            self._handles.tree = index.Index(storage, properties=properties)
        tree = self._handles.tree
        found = [at for half in box.halves() for at in tree.intersection(_edges_of(half))]
        return np.unique(np.array(found, np.int64))


class _BulkLoaded(index.Index):
    """rtree takes arrays only for its own kinds of storage, and a stream is five times slower."""

    def _create_idx_from_stream(self, arrays: Any) -> Any:
        return self._create_idx_from_array(*arrays)  # type: ignore[no-untyped-call]

    def _prepare_v_arrays(self, mins: Boxes, maxs: Boxes) -> tuple[Boxes, Boxes]:
        return mins, maxs  # It would copy them into memory.


def _shuffled(page: bytes, *, undo: bool = False) -> bytes:
    """A byte shuffle: the like bytes of a node's boxes, side by side, compress to a third."""
    if len(page) % _ENTRY_BYTES:  # The tree's header.
        return page
    shape = (_ENTRY_BYTES, -1) if undo else (-1, _ENTRY_BYTES)
    return np.frombuffer(page, np.uint8).reshape(shape).T.tobytes()


class _Pages(index.CustomStorage):
    def _ignore(self, *_: Any) -> None: ...

    create = destroy = flush = clear = deleteByteArray = _ignore  # noqa: N815


class _GrowingPages(_Pages):
    hasData = False  # noqa: N815

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._size = file, 0
        self._compress = zstandard.ZstdCompressor(level=1).compress
        self._first_pages: dict[int, bytes] = {}  # Only the header and the empty root are read.
        self.spans = array("Q")
        """The start and the end of each page."""
        self.error: OSError | None = None
        """One can't be raised through libspatialindex."""

    def loadByteArray(self, page: int, _: Any) -> bytes:  # noqa: N802
        return self._first_pages[page]

    def storeByteArray(self, page: int, content: bytes, _: Any) -> int:  # noqa: N802
        page = len(self.spans) // 2 if page == self.NewPage else page
        if page < 2:
            self._first_pages[page] = content
        content = self._compress(_shuffled(content))
        self.spans[2 * page : 2 * page + 2] = array("Q", (self._size, self._size + len(content)))
        self._size += len(content)
        try:
            self._file.write(content)
        except OSError as error:
            self.error = error
        return page


class _MappedPages(_Pages):
    hasData = True  # noqa: N815

    def __init__(self, pages: memoryview, spans: memoryview) -> None:
        self._pages, self._spans = pages, spans
        self._decompress = zstandard.ZstdDecompressor().decompress

    def loadByteArray(self, page: int, _: Any) -> bytes:  # noqa: N802
        stored = self._pages[self._spans[2 * page] : self._spans[2 * page + 1]]
        return _shuffled(self._decompress(stored), undo=True)

    def storeByteArray(self, page: int, *_: Any) -> int:  # noqa: N802
        return page  # Closing a tree rewrites its header, unchanged.
