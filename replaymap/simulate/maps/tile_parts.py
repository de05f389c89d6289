"""Turning a vector tile into the parts that `drawing` and `labels` take, with no loop over them."""

import functools
from collections.abc import Iterator
from typing import Any, Final

import numpy as np
import shapely
from numpy.typing import NDArray

from replaymap.core.shape_categories import Form
from replaymap.geo.tiles import MAX_ZOOM, TILE_PX
from replaymap.geo.vector_tiles import LINE, POINT, POLYGON, TileFeatures, read_features, value_of
from replaymap.ndarrays import Ints
from replaymap.simulate.maps import protomaps
from replaymap.simulate.maps import style as styles
from replaymap.simulate.maps.atlas import PART
from replaymap.simulate.maps.icons import icon_of
from replaymap.simulate.maps.parts import SHORTEST_NAMED_LINE_PX, STRAIGHT_PX, Role, drawable_names
from replaymap.simulate.maps.style import STYLE_NUMBERS, STYLES
from replaymap.tabular.varints import rows_of

_FORMS: Final = {POINT: Form.POINT, LINE: Form.LINE, POLYGON: Form.AREA}
_MIN_ZOOMS: Final = np.array([style.min_zoom for style in STYLES])
_UNDRAWN: Final = -1
_NAMED_LINES_FROM_ZOOM: Final = 12

Parts = NDArray[Any]


class TileParts:
    """`vertices` go from 0 to 1 across the tile, and `bounds` has each part's box."""

    def __init__(self, content: bytes, zoom: int) -> None:
        features = read_features(content, protomaps.LAYERS)
        reader = _PartReader(features, zoom)
        parts = np.concatenate([np.empty(0, PART), *reader.parts()])
        self.parts = parts = parts.take(features.layers[parts["names"]].argsort(kind="stable"))
        vertices = np.concatenate((features.paths.vertices, reader.segment_ends))
        self.vertices = vertices.take(rows_of(parts["start"], parts["count"]), axis=0)
        parts["start"] = starts = parts["count"].cumsum() - parts["count"]
        columns = np.ascontiguousarray(self.vertices.T)
        lows, highs = (f.reduceat(columns, starts, axis=1) for f in (np.minimum, np.maximum))
        self.bounds = np.vstack((lows, highs))
        self._values = features.values
        self._named = np.column_stack((reader.names, features.column("name:en")))
        self._names: dict[int, tuple[str, str]] = {}
        array_bytes = self.parts.nbytes + self.vertices.nbytes + self.bounds.nbytes
        self.nbytes = 2 * array_bytes + 8 * len(content)
        """An estimate, for the cache."""

    def names(self, number: int) -> tuple[str, str]:
        """Local and English. They are decoded when a label is first tried."""
        if number not in self._names:
            local, english = (
                str(value_of(self._values[at])) for at in self._named[number].tolist()
            )
            self._names[number] = drawable_names(local, english)
        return self._names[number]


class _PartReader:
    def __init__(self, features: TileFeatures, zoom: int) -> None:
        self._features, self._zoom = features, zoom
        self.names = features.column("name")
        self.segment_ends = np.empty((0, 2))
        """Of the straight segments that names run along. They follow the tile's vertices."""
        self._is_poi, self._is_building = map(features.in_layer, ("pois", "buildings"))
        kinds = features.column(*protomaps.KIND_KEYS)
        details = np.where(self._is_poi, -1, features.column(*protomaps.DETAIL_KEYS))
        codes = (((kinds + 1) << 26 | details + 1) << 6 | features.layers) << 2 | features.types & 3
        _, firsts, which = np.unique(codes, return_index=True, return_inverse=True)
        columns = (
            one[firsts].tolist() for one in (features.layers, kinds, details, features.types)
        )
        values, layer_names = features.values, features.layer_names
        looks = [
            _style_and_icon(layer_names[layer], values[kind], values[detail], geometry)
            for layer, kind, detail, geometry in zip(*columns, strict=True)
        ]
        self._styles, self._icons = np.array(looks, np.int64).reshape(-1, 2).T.take(which, axis=1)
        lines = np.flatnonzero(features.types == LINE)
        self._styles[lines[self._numbers(lines, "is_tunnel", "tunnel") != 0]] = _UNDRAWN

    def parts(self) -> Iterator[Parts]:
        features, starts, counts, vertices = self._features.paths
        types = np.where(self._styles == _UNDRAWN, 0, self._features.types)[features]
        is_named = self.names[features] >= 0
        points = np.flatnonzero((types == POINT) & is_named)
        # A tile repeats its neighbours' points, in a wide margin.
        if len(points := points[(vertices[starts[points]] // 1 == 0).all(axis=1)]):
            yield self._points(points)
        if len(lines := np.flatnonzero(is_line := (types == LINE) & (counts > 1))):
            yield self._parts(lines, Role.STROKE)
            if self._zoom >= _NAMED_LINES_FROM_ZOOM and (is_line & is_named).any():
                yield self._street_names(np.flatnonzero(is_line & is_named))
        if len(rings := np.flatnonzero((types == POLYGON) & (counts > 3))):
            yield from self._rings(rings)

    def _numbers(self, features: Ints, *keys: str) -> NDArray[np.float64]:
        """Some features' values as numbers, in which a flag is 0 or 1."""
        numbers, which = np.unique(self._features.column(*keys)[features], return_inverse=True)
        found = [_number(self._features.values[at]) for at in numbers.tolist()]
        return np.array(found, np.float64).take(which)

    def _parts(self, paths: Ints, role: Role) -> Parts:
        features, starts, counts, _ = self._features.paths
        parts, features = np.zeros(len(paths), PART), features[paths]
        parts["style"], parts["names"] = (style := self._styles[features]), features
        parts["role"], parts["start"], parts["count"] = role, starts[paths], counts[paths]
        parts["min_zoom"], parts["max_zoom"] = _MIN_ZOOMS[style], MAX_ZOOM
        # A coarse tile has only what is large enough for it, so areas need no limit of their own.
        if role is Role.FILL:
            parts["min_zoom"] *= self._is_building[features]
        return parts

    def _points(self, paths: Ints) -> Parts:
        parts = self._parts(paths, Role.LABEL)
        parts["count"], parts["icon"] = 1, self._icons[parts["names"]]
        # The basemap knows which places matter, and counts zooms as we do.
        stated = self._numbers(parts["names"], *protomaps.MIN_ZOOM_KEYS).clip(0, 18)
        is_area = parts["style"] < STYLE_NUMBERS[styles.BUILDING]
        of_pois = np.where(is_area, stated + 1, np.minimum(stated + 2, parts["min_zoom"]))
        zooms = np.where(self._is_poi[parts["names"]], of_pois, stated)
        parts["min_zoom"] = np.where(stated > 0, zooms, parts["min_zoom"])
        return parts

    def _street_names(self, paths: Ints) -> Parts:
        _, starts, counts, vertices = self._features.paths
        tile_px = 2 * TILE_PX
        lines = shapely.linestrings(
            vertices.take(rows_of(starts[paths], counts[paths]), axis=0),
            indices=np.arange(len(paths)).repeat(counts[paths]),
        )
        lines = shapely.simplify(lines, STRAIGHT_PX / tile_px, preserve_topology=False)
        corners, line_of = shapely.get_coordinates(lines, return_index=True)
        firsts = np.flatnonzero(line_of[1:] == line_of[:-1])
        self.segment_ends = corners[np.column_stack((firsts, firsts + 1)).ravel()]
        length_px = tile_px * np.sqrt(((corners[firsts + 1] - corners[firsts]) ** 2).sum(axis=1))
        # The exponent of a float is its logarithm, rounded up, and is the same on every CPU.
        fits_from = self._zoom + 1 + np.frexp(SHORTEST_NAMED_LINE_PX / length_px.clip(0.1))[1]
        parts = self._parts(paths[line_of[firsts]], Role.LABEL)
        parts["start"], parts["count"] = len(vertices) + 2 * np.arange(len(firsts)), 2
        parts["min_zoom"] = np.maximum(parts["min_zoom"] + 1, fits_from)
        return parts

    def _rings(self, paths: Ints) -> Iterator[Parts]:
        parts, vertices = self._parts(paths, Role.FILL), self._features.paths.vertices
        first, last = parts["start"], parts["start"] + parts["count"] - 1
        (x0, y0), (x1, y1) = vertices[:-1].T, vertices[1:].T
        # By the shoelace formula. A hole is wound the other way, and follows its outer ring.
        twice_area = np.append(0, (x0 * y1 - x1 * y0).cumsum())
        parts["role"][twice_area[last] < twice_area[first]] = Role.HOLE
        # Where the tile's margin cuts a building, there is no wall to outline.
        is_cut = ((x0 == x1) & (abs(x0 - 0.5) >= 0.5)) | ((y0 == y1) & (abs(y0 - 0.5) >= 0.5))
        cuts = np.flatnonzero(is_cut)
        is_whole = cuts.searchsorted(first) == cuts.searchsorted(last)
        is_building = self._is_building[parts["names"]]
        parts["role"][is_building & is_whole] |= Role.STROKE.value
        yield parts
        edges = rows_of(first, (last - first) * (is_building & ~is_whole))
        walls = edges[~is_cut[edges]]
        begins = np.flatnonzero(np.diff(walls, prepend=-2) > 1)
        outlines = parts.take(first.searchsorted(walls[begins], "right") - 1)
        outlines["role"], outlines["start"] = Role.STROKE, walls[begins]
        outlines["count"] = np.diff(begins, append=len(walls)) + 1
        yield outlines


# All tiles share a few hundred kinds and numbers.
@functools.lru_cache(maxsize=4096)
def _style_and_icon(layer: str, kind: bytes, detail: bytes, geometry: int) -> tuple[int, int]:
    if geometry not in _FORMS:
        return _UNDRAWN, 0
    texts = str(value_of(kind)), str(value_of(detail))
    style, category = protomaps.classify(layer, *texts, _FORMS[geometry])
    return (STYLE_NUMBERS[style], icon_of(category)) if style else (_UNDRAWN, 0)


@functools.lru_cache(maxsize=1024)
def _number(message: bytes) -> float:
    value = value_of(message)
    return float(np.nan_to_num(value) if isinstance(value, float) else value not in ("", "no"))
