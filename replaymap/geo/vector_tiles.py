"""Decoding Mapbox vector tiles into arrays, a whole layer at a time.

A feature is nothing but variable-length integers. So protobuf only splits a layer into its
features, and NumPy reads them all together, many times faster than one by one.
"""

import functools
import zlib
from collections.abc import Callable, Container
from typing import Any, Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replaymap.errors import InputError
from replaymap.tabular.varints import Ints, Messages, parsers, rows_of, signed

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


class TileLayer:
    """Columns with a row for each feature."""

    def __init__(self, message: Any) -> None:
        self._keys, self._values = list(message.keys), message.values
        features = Messages(list(message.features), _GEOMETRY_FIELD)
        self.types = features.values(_TYPE_FIELD)
        tags, owners = features.lists(_TAGS_FIELD)
        self._tag_keys, self._tag_values = tags.reshape(-1, 2).T
        self._tag_owners = owners[::2]
        if not ((self._tag_values >= 0) & (self._tag_values < len(self._values))).all():
            raise ValueError("a tag has no value")
        self.paths = _paths(*features.lists(_GEOMETRY_FIELD), message.extent or 4096)

    def column(self, *keys: str) -> Ints:
        """Each feature's number of the `value` of the first of these keys that it has, or -1."""
        found = np.full(len(self.types), -1)
        for key in map(str.encode, reversed(keys)):
            if key in self._keys:
                has = self._tag_keys == self._keys.index(key)
                found[self._tag_owners[has]] = self._tag_values[has]
        return found

    def value(self, number: int) -> str | float:
        if number < 0:
            return ""
        for field, value in self._values[number].ListFields():
            return value.decode(errors="replace") if field.name == "string" else float(value)
        return ""


def read_layers(content: bytes, names: Container[str]) -> dict[str, TileLayer]:
    """Some of a tile's layers. Raises InputError if it is no vector tile."""
    from google.protobuf.message import DecodeError

    try:
        layers = _parser()(decompressed(content)).layers
        named = ((one.name.decode(), one) for one in layers if one.features)
        return {name: TileLayer(one) for name, one in named if name in names}
    except (DecodeError, ValueError, IndexError) as error:
        raise InputError("it is not a vector tile") from error


def decompressed(content: bytes) -> bytes:
    """Content that may be gzipped."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    stream = zlib.decompressobj(zlib.MAX_WBITS | 16)
    try:
        content = stream.decompress(content, MAX_TILE_BYTES)
    except zlib.error:
        raise InputError("it can't be decompressed") from None
    if not stream.eof:
        raise InputError(f"it is cut short, or over {MAX_TILE_BYTES >> 20} MB")
    return content


def _paths(numbers: Ints, owners: Ints, extent: int) -> Paths:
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
    vertices = vertices.take(rows_of(firsts, counts), axis=0) / extent
    counts = np.diff(starts, append=len(vertices))
    if (counts < 1).any():
        raise ValueError("a path is empty")
    return Paths(features[moves], starts, counts, vertices)


@functools.cache
def _parser() -> Callable[[bytes], Any]:
    """The specification's schema, except that a feature stays as its bytes."""
    numbers = ("float", "double", "int64", "uint64", "sint64", "bool")
    schema = {
        "Tile": {3: "layers Layer[]"},
        "Layer": {
            1: "name bytes",
            2: "features bytes[]",
            3: "keys bytes[]",
            4: "values Value[]",
            5: "extent uint32",
        },
        "Value": {1: "string bytes"} | {n: f"{kind} {kind}" for n, kind in enumerate(numbers, 2)},
    }
    return parsers(schema)["Tile"]
