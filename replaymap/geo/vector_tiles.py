"""Decoding Mapbox vector tiles into arrays, a whole tile at a time.

A feature is nothing but variable-length integers. So protobuf only splits a layer into its
features, and NumPy reads them all together, many times faster than one by one.
"""

import functools
from collections.abc import Callable, Container, Mapping
from typing import Any, Final, NamedTuple

import deflate
import numpy as np
from google.protobuf.message import DecodeError
from numpy.typing import NDArray

from replaymap.errors import InputError
from replaymap.ndarrays import Ints
from replaymap.tabular.varints import Messages, parsers, rows_of, signed

MAX_TILE_BYTES: Final = 32 * 2**20
"""Decompressed."""
POINT, LINE, POLYGON = 1, 2, 3

_TAGS_FIELD, _TYPE_FIELD, _GEOMETRY_FIELD = 2, 3, 4
_MOVE_TO, _CLOSE_PATH = 1, 7


class Paths(NamedTuple):
    """Points, lines and closed rings. Each has `counts` rows of `vertices`, from `starts`."""

    features: Ints
    starts: Ints
    counts: Ints
    vertices: NDArray[np.float64]
    """From 0 to 1 across the tile, and a little beyond."""


class TileFeatures:
    """Columns with a row for each feature of some layers. `layers` indexes `layer_names`."""

    def __init__(self, layers: Mapping[str, Any]) -> None:
        self.layer_names = list(layers)
        messages, self._keys, self.values = list[bytes](), list[bytes](), list[bytes]()
        sizes = []
        for one in layers.values():
            sizes.append((len(one.features), len(one.keys), len(one.values), one.extent or 4096))
            messages += one.features
            self._keys += one.keys
            self.values += one.values
        self.values.append(b"")  # For -1.
        counts, key_counts, value_counts, extents = np.array(sizes, np.int64).reshape(-1, 4).T
        self.layers = np.arange(len(layers)).repeat(counts)
        features = Messages(messages, _GEOMETRY_FIELD)
        self.types = features.values(_TYPE_FIELD)
        tags, owners = features.lists(_TAGS_FIELD)
        self._tag_owners = owners[::2]
        if not np.array_equal(self._tag_owners, owners[1::2]):
            raise ValueError("a tag has no value")
        self._tag_keys = _across_layers(tags[::2], self.layers[self._tag_owners], key_counts)
        self._tag_values = _across_layers(tags[1::2], self.layers[self._tag_owners], value_counts)
        self.paths = _paths(*features.lists(_GEOMETRY_FIELD), extents[self.layers])

    def column(self, *keys: str) -> Ints:
        """Each feature's number in `values` for the first of these keys that it has, or -1."""
        found = np.full(len(self.types), -1)
        for key in filter(self._keys.__contains__, map(str.encode, reversed(keys))):
            has = np.flatnonzero(np.array(list(map(key.__eq__, self._keys))).take(self._tag_keys))
            found[self._tag_owners[has]] = self._tag_values[has]
        return found

    def in_layer(self, name: str) -> NDArray[np.bool_]:
        return np.array([one == name for one in self.layer_names], np.bool_).take(self.layers)


def read_features(content: bytes, layer_names: Container[str]) -> TileFeatures:
    """Those of some of a tile's layers. Raises InputError if it is no vector tile."""
    try:
        layers = _parsers()["Tile"](decompressed(content)).layers
        named = ((one.name.decode(), one) for one in layers if one.features)
        return TileFeatures({name: one for name, one in named if name in layer_names})
    except (DecodeError, ValueError, IndexError) as error:
        raise InputError("it is not a vector tile") from error


def value_of(message: bytes) -> str | float:
    """One of `TileFeatures.values`. It is "" if it is empty or can't be read."""
    try:
        fields = _parsers()["Value"](message).ListFields()
    except DecodeError:
        return ""
    for field, value in fields:
        return value.decode(errors="replace") if field.name == "string" else float(value)
    return ""


def decompressed(content: bytes) -> bytes:
    """Content that may be gzipped."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    if (size := int.from_bytes(content[-4:], "little")) > MAX_TILE_BYTES:
        raise InputError(f"it is cut short, or over {MAX_TILE_BYTES >> 20} MB")
    try:
        return bytes(deflate.gzip_decompress(content, size + 1))  # With 0, it checks nothing.
    except deflate.DeflateError:
        raise InputError("it can't be decompressed") from None


def _across_layers(numbers: Ints, layers: Ints, counts: Ints) -> Ints:
    """Each layer numbers its own keys and values from 0."""
    if not ((numbers >= 0) & (numbers < counts.take(layers))).all():
        raise ValueError("a tag has no key or value")
    joined: Ints = numbers + (counts.cumsum() - counts).take(layers)
    return joined


def _paths(numbers: Ints, owners: Ints, extents: Ints) -> Paths:
    """Runs the drawing commands. Each is followed by its steps, as zigzag-encoded pairs."""
    steps = np.where(numbers & 7 == _CLOSE_PATH, 0, numbers >> 3 & 0x1FFFFFFF)
    following = memoryview(np.arange(1, len(numbers) + 1) + 2 * steps)
    found, at, end = [], 0, len(numbers)
    while at < end:
        found.append(at)
        at = following[at]
    if at > end:
        raise ValueError("a path is cut short")
    commands = np.array(found, np.int64)
    pairs = np.delete(numbers, commands).reshape(-1, 2)
    totals = np.vstack(((0, 0), signed(pairs))).cumsum(axis=0)
    # Each feature's pen starts at the tile's corner.
    kinds, steps, features = numbers[commands] & 7, steps[commands], owners[commands]
    before = steps.cumsum() - steps
    origins = totals.take(before[features.searchsorted(features)], axis=0)
    vertices = totals[1:] - origins.repeat(steps, axis=0)

    # A ring gets its first vertex again at its end.
    is_move, is_close = kinds == _MOVE_TO, kinds == _CLOSE_PATH
    moves = np.flatnonzero(is_move)
    counts = steps + is_close
    firsts = np.where(is_close, before[moves][is_move.cumsum() - 1], before)
    starts = (counts.cumsum() - counts)[moves]
    sides = extents[features].repeat(2 * counts).reshape(-1, 2)
    vertices = vertices.take(rows_of(firsts, counts), axis=0) / sides
    counts = np.diff(starts, append=len(vertices))
    if (counts < 1).any():
        raise ValueError("a path is empty")
    return Paths(features[moves], starts, counts, vertices)


@functools.cache
def _parsers() -> dict[str, Callable[[bytes], Any]]:
    """The specification's schema, except that features and values stay as their bytes."""
    numbers = ("float", "double", "int64", "uint64", "sint64", "bool")
    schema = {
        "Tile": {3: "layers Layer[]"},
        "Layer": {
            1: "name bytes",
            2: "features bytes[]",
            3: "keys bytes[]",
            4: "values bytes[]",
            5: "extent uint32",
        },
        "Value": {1: "string bytes"} | {n: f"{kind} {kind}" for n, kind in enumerate(numbers, 2)},
    }
    return parsers(schema)
