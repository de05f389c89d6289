"""GeoParquet: checking the coordinates of others' files, and writing and reading our own."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Final, TypeVar

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from replaymap.core.records import Place
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.files import write_whole
from replaymap.snapshot.schemas import to_arrow
from replaymap.sources.geojson import WKB_POINT
from replaymap.tabular import read_rows

T = TypeVar("T")

_FORMAT: Final = 1
_GROUP_ROWS: Final = 50_000


class _Crs(msgspec.Struct):
    name: str = ""
    id: dict[str, Any] = {}


class _Column(msgspec.Struct):
    crs: _Crs | str | None = None


class _Geo(msgspec.Struct):
    primary_column: str = "geometry"
    columns: dict[str, _Column] = {}


class _Own(msgspec.Struct):
    format: int
    terms: dict[str, Terms]


def geometry_column(path: Path) -> tuple[str, str]:
    """The name of the geometry column and of its coordinate system, which may be unstated."""
    geo = _metadata(path, b"geo", _Geo) or _Geo()
    crs = geo.columns.get(geo.primary_column, _Column()).crs or ""
    if isinstance(crs, _Crs):
        crs = f"{crs.id.get('authority')}:{crs.id.get('code')}" if crs.id else crs.name
    return geo.primary_column, crs


def exported_terms(path: Path) -> dict[str, Terms] | None:
    """The terms in a file that `write_places` wrote, or None for any other Parquet file."""
    own = _metadata(path, b"replaymap", _Own)
    if own and own.format > _FORMAT:
        raise InputError(f"{path} has format {own.format}: upgrade replaymap")
    return own.terms if own else None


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
    buffer, places = pa.BufferOutputStream(), iter(places)
    with pq.ParquetWriter(buffer, schema, compression="zstd") as writer:
        while group := list(itertools.islice(places, _GROUP_ROWS)):
            writer.write_table(_table(group))
    write_whole(path, buffer.getvalue().to_pybytes())


def _table(places: list[Place]) -> pa.Table:
    places = sorted(places, key=lambda place: place.key)
    table = to_arrow(Place, {place.key: place for place in places})
    points = [place.point and WKB_POINT.pack(1, 1, place.lon, place.lat) for place in places]
    outlines = [place.geometry or None for place in places]
    return (
        table.drop_columns(["key", "removed", "geometry"])
        .append_column("geometry", pa.array(points, pa.binary()))
        .append_column("outline", pa.array(outlines, pa.binary()))
    )


def _metadata(path: Path, name: bytes, layout: type[T]) -> T | None:
    try:
        content = (pq.read_metadata(path).metadata or {}).get(name)
        return msgspec.json.decode(content, type=layout) if content else None
    except (pa.ArrowException, OSError, ValueError, RecursionError) as error:
        raise InputError(f"{path}: not a readable Parquet file ({error})") from None
