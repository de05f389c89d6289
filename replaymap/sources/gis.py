"""Shapefiles and GeoPackages, read with GDAL through pyogrio."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import pyarrow as pa

from replaymap.errors import InputError, needs_extra
from replaymap.files import ReadOptions

with needs_extra("formats"):
    import pyogrio

# GDAL picks its driver by a file's content, and other drivers can name further files and URLs.
_MAGIC: Final = {".shp": b"\0\0\x27\x0a", ".gpkg": b"SQLite format 3\0"}

Features = Iterator[tuple[int, dict[str, Any]]]
"""Each feature's position, from 1, and its fields, with WKB as `geometry`."""


def read_layers(path: Path, options: ReadOptions) -> Iterator[tuple[str, str, Features]]:
    """The name, the CRS ("" if unstated) and the features of each layer that has any."""
    magic, encoding = _MAGIC[path.suffix.lower()], None
    with path.open("rb") as file:
        if file.read(len(magic)) != magic:
            raise InputError(f"{path} is neither a shapefile nor a GeoPackage")
    if path.suffix.lower() == ".shp":
        # Without a .cpg file, GDAL would guess Latin-1.
        states_encoding = any(path.with_suffix(end).exists() for end in (".cpg", ".CPG"))
        encoding = options.encoding or (None if states_encoding else "UTF-8")
    try:
        with warnings.catch_warnings(action="ignore"):
            layers = [
                (name, *pyogrio.read_arrow(path.absolute(), layer=name, encoding=encoding))
                for name, _ in pyogrio.list_layers(path.absolute())
            ]
    except (RuntimeError, ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"{path} can't be read: {' '.join(str(error).split())[:200]}") from None
    for name, about, table in layers:
        crs = "" if "Undefined" in (about["crs"] or "")[:40] else about["crs"] or ""
        if len(table):
            yield name, crs, _features(path, table, about["geometry_name"] or "wkb_geometry")


def _features(path: Path, table: pa.Table, geometry_column: str) -> Features:
    rows = (fields for batch in table.to_batches(1024) for fields in batch.to_pylist())
    try:
        for number, fields in enumerate(rows, 1):
            fields["geometry"] = fields.pop(geometry_column, None)
            yield number, fields
    except UnicodeDecodeError:
        raise InputError(
            f"{path} is not UTF-8 text: give --encoding, such as gb18030 or cp1252"
        ) from None
