"""GeoParquet: the geometry column of any file, and the places that `export` writes."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final, NamedTuple

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from replaymap.core.records import Place
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.files import write_whole
from replaymap.parallel import batched
from replaymap.snapshot.batches import to_arrow
from replaymap.sources.geojson import WKB_POINT
from replaymap.tabular import Row, read_rows
from replaymap.tabular.parquet import readable

_FORMAT: Final = 1
_GROUP_ROWS: Final = 50_000
DEFAULT_CRS: Final = "OGC:CRS84"
_GEOSPATIAL_TYPE: Final = re.compile(r"Geo\w+\(crs=(.*?)(, algorithm=\w+)?\)", re.DOTALL)
# GeoArrow's encodings, which nest lists of points as GeoJSON does.
_NATIVE_TYPES: Final = {
    name.lower(): name
    for kind in ("Point", "LineString", "Polygon")
    for name in (kind, f"Multi{kind}")
}


class GeometryColumn(NamedTuple):
    name: str
    crs: str
    """A code or PROJJSON, or "" if the file states none."""
    native_type: str = ""
    """The GeoJSON type of a column in a GeoArrow encoding."""

    def decoded(self, row: Row) -> Row:
        """A row with its `geometry` as WKB or as a GeoJSON geometry."""
        if self.native_type and "geometry" in row.values:
            coordinates = _coordinates(row.values["geometry"])
            row.values["geometry"] = {"type": self.native_type, "coordinates": coordinates}
        return row


class _Column(msgspec.Struct):
    encoding: str = "WKB"
    crs: dict[str, Any] | str | None = DEFAULT_CRS


class _GeoMetadata(msgspec.Struct):
    primary_column: str = "geometry"
    columns: dict[str, _Column] = {}


class _ExportMetadata(msgspec.Struct):
    format: int
    terms: dict[str, Terms]


def geometry_column(path: Path) -> GeometryColumn | None:
    """As GeoParquet's metadata describes it, or else Parquet's own GEOMETRY or GEOGRAPHY type."""
    with readable(path):
        metadata = pq.read_metadata(path)
        by_key = metadata.metadata or {}
        geo = msgspec.json.decode(by_key.get(b"geo") or b"{}", type=_GeoMetadata)
        if column := geo.columns.get(geo.primary_column):
            crs = column.crs or ""
            text = crs if isinstance(crs, str) else _crs_text(crs)
            return GeometryColumn(geo.primary_column, text, _NATIVE_TYPES.get(column.encoding, ""))
        for leaf in metadata.schema:
            if stated := _GEOSPATIAL_TYPE.fullmatch(str(leaf.logical_type)):
                text = stated[1] or DEFAULT_CRS
                if text.startswith("projjson:"):  # It names a key of the file's metadata.
                    key = text.removeprefix("projjson:").encode()
                    text = by_key.get(key, key).decode()
                return GeometryColumn(leaf.path, text.replace("srid:", "EPSG:", 1))
    return None


def _crs_text(projjson: dict[str, Any]) -> str:
    match projjson:
        case {"id": {"authority": "EPSG" | "OGC" as authority, "code": code}}:
            return f"{authority}:{code}"
    return msgspec.json.encode(projjson).decode()


def _coordinates(cell: Any) -> Any:
    match cell:
        case {"x": float(x), "y": float(y)}:
            return [] if math.isnan(x) else [x, y]  # An empty point is stored as NaN.
        case list():
            return [_coordinates(part) for part in cell]
    return []


def exported_terms(path: Path) -> dict[str, Terms] | None:
    """The terms in a file that `write_places` wrote, or None for any other Parquet file."""
    with readable(path):
        if not (content := (pq.read_metadata(path).metadata or {}).get(b"replaymap")):
            return None
        own = msgspec.json.decode(content, type=_ExportMetadata)
    if own.format > _FORMAT:
        raise InputError(f"{path} has format {own.format}: upgrade replaymap")
    return own.terms


def read_exported_places(path: Path) -> Iterator[Place]:
    for row in read_rows(path, {}):
        try:
            yield msgspec.convert(row.values | {"geometry": row.values.get("outline", b"")}, Place)
        except msgspec.ValidationError as error:
            raise row.error(error) from None


def write_places(path: Path, places: Iterable[Place], metadata: Mapping[str, Any]) -> None:
    """The columns of the places table, with the point as `geometry` and any shape as `outline`."""
    columns = {
        "geometry": {"encoding": "WKB", "geometry_types": ["Point"]},
        "outline": {"encoding": "WKB", "geometry_types": []},
    }
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": columns}
    described = {"geo": geo, "replaymap": {"format": _FORMAT, **metadata}}
    schema = _table([]).schema.with_metadata(
        {name: msgspec.json.encode(value) for name, value in described.items()}
    )
    buffer = pa.BufferOutputStream()
    with pq.ParquetWriter(buffer, schema, compression="zstd") as writer:
        for group in batched(places, _GROUP_ROWS):
            writer.write_table(_table(group))
    write_whole(path, buffer.getvalue().to_pybytes())


def _table(places: list[Place]) -> pa.Table:
    places = sorted(places, key=lambda place: place.key)
    table = pa.table(to_arrow(Place, {place.key: place for place in places}))
    points = [place.point and WKB_POINT.pack(1, 1, place.lon, place.lat) for place in places]
    outlines = [place.geometry or None for place in places]
    return (
        table.drop_columns(["key", "removed", "geometry"])
        .append_column("geometry", pa.array(points, pa.binary()))
        .append_column("outline", pa.array(outlines, pa.binary()))
    )
