"""Writing small vector tiles and PMTiles archives."""

import gzip
import io

from pmtiles.tile import Compression, TileType, write_varint, zxy_to_tileid
from pmtiles.writer import Writer

SQUARE = [(0, 0), (4096, 0), (4096, 4096), (0, 4096)]


def _varints(*numbers):
    buffer = io.BytesIO()
    for number in numbers:
        write_varint(buffer, number)
    return buffer.getvalue()


def _field(number, value):
    if isinstance(value, int):
        return _varints(number << 3, value)
    return _varints(number << 3 | 2, len(value)) + value


def _commands(paths, is_area):
    pen = (0, 0)
    for path in paths:
        for number, vertex in enumerate(path):
            if number < 2:
                yield (9, (len(path) - 1) << 3 | 2)[number]
            yield from ((a - b) << 1 ^ (a - b) >> 63 for a, b in zip(vertex, pen, strict=True))
            pen = vertex
        if is_area:
            yield 15


def vector_tile(**layers):
    """Each layer is a list of features: "point", "line" or "area", its paths, and its text tags."""
    tile = b""
    for name, features in layers.items():
        layer, count = _field(1, name.encode()), 0
        keys = sorted({key for _, _, tags in features for key in tags})
        for form, paths, tags in features:
            pairs = [n for at, key in enumerate(tags, count) for n in (keys.index(key), at)]
            count += len(tags)
            kind = _field(3, ("point", "line", "area").index(form) + 1)
            geometry = _field(4, _varints(*_commands(paths, form == "area")))
            layer += _field(
                2, _field(1, 2**63 + count) + _field(2, _varints(*pairs)) + kind + geometry
            )
            layer += b"".join(_field(4, _field(1, text.encode())) for text in tags.values())
        tile += _field(3, layer + b"".join(_field(3, key.encode()) for key in keys))
    return gzip.compress(tile, mtime=0)


def archive(tiles, kind=TileType.MVT, layers=("earth", "roads")):
    """The bytes of an archive of tiles, which are given by (zoom, x, y)."""
    writer = Writer(buffer := io.BytesIO())
    for tile_id, content in sorted((zxy_to_tileid(*tile), tiles[tile]) for tile in tiles):
        writer.write_tile(tile_id, content)
    compression = Compression.GZIP if kind is TileType.MVT else Compression.NONE
    metadata = {"vector_layers": [{"id": name} for name in layers]}
    writer.finalize({"tile_type": kind, "tile_compression": compression}, metadata)
    return buffer.getvalue()
