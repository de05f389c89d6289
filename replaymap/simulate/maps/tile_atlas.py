"""Selecting a view's parts from a snapshot's vector tiles, with an LRU cache of decoded ones."""

import math
from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np

from replaymap.core.imagery import VECTOR_ORIGIN, VectorTile
from replaymap.errors import InputError
from replaymap.geo.tiles import Tile, Viewport
from replaymap.images import sized_lru_cache
from replaymap.simulate.maps.atlas import Selection
from replaymap.simulate.maps.tile_parts import TileParts
from replaymap.snapshot.table import Table
from replaymap.tabular.varints import rows_of

_DETAILED_FROM_ZOOM: Final = 14
"""Tiles from here on have every street, and are enlarged to any zoom."""
_MOST_ENLARGED: Final = 1
"""In zoom levels, for a coarser tile. It lacks the streets that a closer view should show."""
_DECODED_MB: Final = 64


class TileSelection(NamedTuple):
    selection: Selection
    tiles: list[TileParts]
    gaps: list[tuple[int, int, int, int]]
    """The boxes of the tiles that the snapshot lacks, in the view's pixels."""

    def name(self, names: int, *, english: bool = False) -> str:
        feature, tile = divmod(names, len(self.tiles))
        return self.tiles[tile].names(feature)[english]


class TileAtlas:
    def __init__(self, tiles: Table[VectorTile]) -> None:
        self._tiles = tiles
        self.decoded = sized_lru_cache(_DECODED_MB)(self._decode)

    def select(self, window: Viewport, zoom: float, margin_px: float) -> TileSelection | None:
        """As `Atlas.select`, from the finest tiles that the view's centre has, if it has any."""
        # The basemap's tiles are made to be 512 pixels wide, which is one zoom level more.
        wanted = max(0, int(zoom) - 1)
        centre = window.point(window.width / 2, window.height / 2)
        coarsest = max(0, min(wanted - _MOST_ENLARGED, _DETAILED_FROM_ZOOM))
        for tile_zoom in range(wanted, coarsest - 1, -1) if self._tiles else ():
            if self.decoded(Tile.at(centre, tile_zoom)):
                return self._selected(window, int(zoom), tile_zoom, margin_px)
        return None

    def _selected(
        self, window: Viewport, zoom: int, tile_zoom: int, margin_px: float
    ) -> TileSelection:
        side_px, found, gaps = window.world_px / 2**tile_zoom, [], []
        for tile, left, top in _tiles_in(window, tile_zoom):
            if decoded := tile and self.decoded(tile):
                found.append((decoded, left, top))
            else:
                gaps.append((round(left), round(top), round(left + side_px), round(top + side_px)))
        groups, pixels = [], []
        for number, (decoded, left, top) in enumerate(found):
            west, north, east, south = decoded.bounds * side_px
            is_near = (west + left < window.width + margin_px) & (east + left > -margin_px)
            is_near &= (north + top < window.height + margin_px) & (south + top > -margin_px)
            parts = decoded.parts.compress(is_near & (decoded.parts["min_zoom"] <= zoom))
            # Labels are tried in the order of these numbers, so the tiles take turns.
            parts["names"] = parts["names"] * len(found) + number
            rows = rows_of(parts["start"], parts["count"])
            pixels.append(decoded.vertices.take(rows, axis=0) * side_px + (left, top))
            groups.append(parts)
        parts = np.concatenate(groups)
        parts["start"] = parts["count"].cumsum() - parts["count"]
        parts = parts.take(parts["style"].argsort(kind="stable"))
        selection = Selection(parts, np.concatenate(pixels))
        return TileSelection(selection, [decoded for decoded, _, _ in found], gaps)

    def _decode(self, tile: Tile) -> TileParts | None:
        """None if the snapshot lacks the tile, or if it can't be read."""
        for levels in range(tile.zoom + 1):
            block = Tile(tile.zoom - levels, tile.x >> levels, tile.y >> levels)
            if row := self._tiles.get(f"{VECTOR_ORIGIN}:{VectorTile.id_of(block, levels)}"):
                try:
                    return TileParts(row.content, tile.zoom)
                except InputError:
                    break
        return None


def _tiles_in(window: Viewport, zoom: int) -> Iterator[tuple[Tile | None, float, float]]:
    """Each with its top left corner in the window. Beyond a pole there is none."""
    count = 1 << zoom
    side_px = window.world_px / count

    def covering(start: float, length: int) -> range:
        return range(math.floor(start / side_px), math.ceil((start + length) / side_px))

    for y in covering(window.top, window.height):
        for x in covering(window.left, window.width):
            tile = Tile(zoom, x % count, y) if 0 <= y < count else None
            yield tile, x * side_px - window.left, y * side_px - window.top
