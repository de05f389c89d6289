"""Reading a PMTiles 3 archive, or only its part in an area, through reads of byte ranges.

Its tiles are numbered along a Hilbert curve, zoom after zoom. So an area is a list of ranges of
tile ids, and an aligned run of 4, 16, 64... ids is a square block of tiles.
"""

import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final

import msgspec
import numpy as np
import shapely
from numpy.typing import NDArray
from pmtiles import tile as spec

from replaymap.core.imagery import VECTOR_ORIGIN, Picture, VectorTile
from replaymap.errors import InputError, input_errors
from replaymap.geo.tiles import MAX_ZOOM, TILE_PX, Tile
from replaymap.geo.vector_tiles import MAX_TILE_BYTES, decompressed, read_features
from replaymap.images import width_of
from replaymap.tabular.varints import varints

SPAN_BYTES = 32 * 2**20
_ROW_BYTES: Final = 500
"""What a row takes in memory besides its tile."""
_HEADER_BYTES: Final = 127
_JOINED_WITHIN_BYTES: Final = 64 * 2**10
"""A gap that is cheaper to read than to skip with another request."""
_REQUIRED_LAYERS: Final = frozenset({"earth", "roads"})
_MAX_DEPTH: Final = 4
_MAX_EDGE_TILES: Final = 100_000
"""Along an area's outline. From there on its edge is followed less closely."""
_RASTER_TYPES: Final = (
    spec.TileType.PNG,
    spec.TileType.JPEG,
    spec.TileType.WEBP,
    spec.TileType.AVIF,
)

Entries = NDArray[np.int64]
"""A row for each run of equal tiles: its first id, the id after its last, its offset and length."""
IdRanges = NDArray[np.int64]
"""Sorted rows of a first id and the id after the last."""
_Directory = tuple[Entries, NDArray[np.bool_]]
"""Its entries, and which of them point to leaf directories."""


class Span(msgspec.Struct, frozen=True):
    """Some of an archive's tiles, few enough to hold in memory."""

    ranges: tuple[tuple[int, int], ...]
    size: int
    """In bytes."""


class Archive:
    """`read(start, length)` gives a range of the file. Raises InputError if it can't be used."""

    def __init__(self, name: str, read: Callable[[int, int], bytes]) -> None:
        self._name, self._read_range = name, read
        start = read(0, _HEADER_BYTES)
        if not start.startswith(b"PMTiles\3"):
            raise InputError(f"{name} is not a PMTiles archive of version 3")
        try:
            self._header = header = spec.deserialize_header(start)
        except (ValueError, IndexError):
            raise self._damaged("its header can't be read") from None
        self.max_zoom: int = header["max_zoom"]
        self.is_vector = header["tile_type"] is spec.TileType.MVT
        if not (self.is_vector or header["tile_type"] in _RASTER_TYPES):
            raise InputError(f"{name} holds neither Mapbox vector tiles nor images")
        for used in (header["internal_compression"], header["tile_compression"]):
            if used in (spec.Compression.BROTLI, spec.Compression.ZSTD):
                raise InputError(
                    f"{name} is compressed with {used.name.lower()}: only gzip is read"
                )
        if self.max_zoom > MAX_ZOOM:
            raise InputError(f"{name} goes to zoom {self.max_zoom}: the limit is {MAX_ZOOM}")
        if self.is_vector:
            self._require_protomaps_layers()

    def spans(self, outline: shapely.Geometry | None) -> Iterator[Span]:
        """The tiles that touch an outline, at every zoom. It reads directories only."""
        wanted = _id_ranges(outline, self.max_zoom)
        first, size, weight = 0, 0, 0
        for entries in self._entries(wanted):
            for end, length in zip(entries[:, 1].data, entries[:, 3].data, strict=True):
                size, weight = size + length, weight + length + _ROW_BYTES
                if weight >= SPAN_BYTES:
                    yield Span(tuple(_clipped(wanted, first, end)), size)
                    first, size, weight = end, 0, 0
        if weight:
            yield Span(tuple(_clipped(wanted, first, end)), size)

    def records(self, span: Span, origin: str) -> Iterator[VectorTile | Picture]:
        """A row for each tile, or for each square block of equal tiles, such as open sea."""
        wanted, is_checked = np.array(span.ranges), False
        for first, end, content in self._runs(span):
            try:
                if self.is_vector and not is_checked:  # Decoding them all would take far longer.
                    read_features(content, _REQUIRED_LAYERS)
                    is_checked = True
                for part in _clipped(wanted, first, end):
                    for block, levels in _blocks(*part):
                        yield self._record(origin, block, levels, content)
            except InputError as error:
                tile = "/".join(map(str, spec.tileid_to_zxy(first)))
                raise self._damaged(f"tile {tile}: {error}") from None

    def fetch(self, span: Span) -> None:
        """Makes the reads that `records` makes, and no more."""
        for _ in self._runs(span):
            pass

    def _runs(self, span: Span) -> Iterator[tuple[int, int, bytes]]:
        entries = np.concatenate(list(self._entries(np.array(span.ranges))))
        entries = entries[entries[:, 2].argsort(kind="stable")]
        ends = np.maximum.accumulate(entries[:, 2] + entries[:, 3])
        gaps = np.flatnonzero(entries[1:, 2] > ends[:-1] + _JOINED_WITHIN_BYTES) + 1
        for near in np.split(entries, gaps):
            start, end = int(near[0, 2]), int((near[:, 2] + near[:, 3]).max())
            content = self._read(self._header["tile_data_offset"] + start, end - start)
            for first, after, offset, length in near.tolist():
                yield first, after, content[offset - start : offset - start + length]

    def _record(
        self, origin: str, block: Tile, levels: int, content: bytes
    ) -> VectorTile | Picture:
        name = VectorTile.id_of(block, levels)
        if self.is_vector:
            return VectorTile(origin, name, content=content)
        # Equal neighbours are of one flat colour, so one image is stretched over their block.
        content = decompressed(content)
        zoom = block.zoom + levels + float(np.log2(width_of(content) / TILE_PX).round(3))
        return Picture(
            origin, name, layer="satellite", content=content, extent=block.box, zoom=zoom
        )

    def _entries(
        self, wanted: IdRanges, leaf: _Directory | None = None, depth: int = 0
    ) -> Iterator[Entries]:
        """In order, the entries that touch some ranges."""
        if depth > _MAX_DEPTH:
            raise self._damaged("its directories are nested too deeply")
        entries, is_leaf = leaf or self._root
        touches = wanted[:, 1].searchsorted(entries[:, 0], "right") < wanted[:, 0].searchsorted(
            entries[:, 1]
        )
        if not touches.all():
            entries, is_leaf = entries[touches], is_leaf[touches]
        done = 0
        for at in np.flatnonzero(is_leaf).tolist():
            yield entries[done:at]
            _, end, offset, length = entries[at].tolist()
            leaf = self._directory(self._header["leaf_directory_offset"] + offset, length, end)
            yield from self._entries(wanted, leaf, depth + 1)
            done = at + 1
        yield entries[done:]

    @functools.cached_property
    def _root(self) -> _Directory:
        start, length = self._header["root_offset"], self._header["root_length"]
        return self._directory(start, length, _first_id(self.max_zoom + 1))

    def _directory(self, start: int, length: int, end_id: int) -> _Directory:
        content = self._section(start, length)
        try:
            numbers, _ = varints(content)
            steps, runs, lengths, offsets = numbers[1:].reshape(4, numbers[0])
        except (ValueError, IndexError):
            raise self._damaged("a directory can't be read") from None
        if (numbers < 0).any() or (lengths > MAX_TILE_BYTES).any():
            raise self._damaged(f"an entry is over {MAX_TILE_BYTES >> 20} MB")
        # An offset of 0 means "right after the entry before". Any other is 1 too high.
        before = lengths.cumsum() - lengths
        stated = np.maximum.accumulate(np.where(offsets > 0, np.arange(len(offsets)), 0))
        offsets = offsets[stated] - 1 + before - before[stated]
        # An entry with no tiles points to a leaf directory, which has the ids up to the next entry.
        following = np.append((ids := steps.cumsum())[1:], end_id)
        ends = np.where(runs, ids + runs, following)
        if not ((ids < ends) & (ends <= following)).all():
            raise self._damaged("a directory is out of order")
        return np.column_stack((ids, ends, offsets, lengths)), runs == 0

    def _require_protomaps_layers(self) -> None:
        content = self._section(self._header["metadata_offset"], self._header["metadata_length"])
        try:
            layers = {
                layer.id for layer in msgspec.json.decode(content, type=_Metadata).vector_layers
            }
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise self._damaged("its metadata can't be read") from None
        if not layers >= _REQUIRED_LAYERS:
            raise InputError(
                f"{self._name} has no layers called earth and roads: of vector tiles, only those "
                "of the Protomaps basemap can be drawn"
            )

    def _section(self, start: int, length: int) -> bytes:
        if length > MAX_TILE_BYTES:
            raise self._damaged(f"a directory is over {MAX_TILE_BYTES >> 20} MB")
        content = self._read(start, length)
        with input_errors(f"{self._name} is damaged: a directory", InputError):
            return decompressed(content)

    def _read(self, start: int, length: int) -> bytes:
        content = self._read_range(start, length) if 0 <= start < 2**62 else b""
        if len(content) < length:
            raise InputError(f"{self._name} is cut short: download it again")
        return content

    def _damaged(self, cause: str) -> InputError:
        return InputError(f"{self._name} is damaged: {cause}")


class _VectorLayer(msgspec.Struct):
    id: str


class _Metadata(msgspec.Struct):
    vector_layers: list[_VectorLayer] = []


def read_archive(
    path: Path, origin: str, outline: shapely.Geometry | None
) -> Iterator[VectorTile | Picture]:
    """`origin` is for images. The basemap's vector tiles have their own."""
    with path.open("rb") as file:
        archive = Archive(str(path), lambda start, length: os.pread(file.fileno(), length, start))
        for span in archive.spans(outline):
            yield from archive.records(span, VECTOR_ORIGIN if archive.is_vector else origin)


def _first_id(zoom: int) -> int:
    return ((1 << 2 * zoom) - 1) // 3


def _id_ranges(outline: shapely.Geometry | None, max_zoom: int) -> IdRanges:
    """Descends the quadtree along an outline. A tile inside it stands for all that lie under it."""
    if outline is None:
        return np.array([(0, _first_id(max_zoom + 1))])
    shapely.prepare(outline)
    ranges, tiles = [(0, 0)], [Tile(0, 0, 0)]
    for zoom in range(max_zoom + 1):
        corners = [tile.box.edges for tile in tiles]
        boxes = shapely.box(*np.reshape(corners, (-1, 4)).T)
        touched, covered = shapely.intersects(outline, boxes), shapely.covers(outline, boxes)
        covered |= touched.sum() > _MAX_EDGE_TILES
        on_edge = []
        for at in np.flatnonzero(touched).tolist():
            along = spec.zxy_to_tileid(zoom, tiles[at].x, tiles[at].y) - _first_id(zoom)
            for levels in range(max_zoom + 1 - zoom if covered[at] else 1):
                first = _first_id(zoom + levels) + (along << 2 * levels)
                ranges.append((first, first + (1 << 2 * levels)))
            on_edge += [] if covered[at] else tiles[at].children
        tiles = on_edge
    firsts, ends = np.array(sorted(ranges)).T
    is_apart = firsts[1:] > ends[:-1]
    return np.column_stack((firsts[np.append(True, is_apart)], ends[np.append(is_apart, True)]))


def _clipped(ranges: IdRanges, first: int, end: int) -> list[tuple[int, int]]:
    """The parts of a range of ids that lie in some ranges."""
    near = ranges[ranges[:, 1].searchsorted(first, "right") : ranges[:, 0].searchsorted(end)]
    return [(max(low, first), min(high, end)) for low, high in near.tolist()]


def _blocks(first: int, end: int) -> Iterator[tuple[Tile, int]]:
    """A range of ids as square blocks: a coarser tile, and how many zooms coarser it is."""
    while first < end:
        zoom, x, y = spec.tileid_to_zxy(first)
        along, levels = first - _first_id(zoom), 0
        while levels < zoom and along % (4 << 2 * levels) == 0 and first + (4 << 2 * levels) <= end:
            levels += 1
        yield Tile(zoom - levels, x >> levels, y >> levels), levels
        first += 1 << 2 * levels
