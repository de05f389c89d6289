"""Overture's places, converted a column at a time. Its Parquet files are read on all cores."""

import functools
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely
from numpy.typing import NDArray

from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.parallel import parallel_map
from replaymap.snapshot.batches import conformed, records_of
from replaymap.snapshot.shards import Shard, encode_shard
from replaymap.sources.geoparquet import DEFAULT_CRS, geometry_column
from replaymap.sources.left_out import report_left_out
from replaymap.sources.overture_categories import religion_of, tag_of
from replaymap.sources.positions import position_of
from replaymap.tabular import Row, parquet
from replaymap.tabular.arrays import first_in, flags_of, in_schema, maps_of, non_empty, per_distinct

_TEXT: Final = pa.string()
_TEXTS: Final = pa.list_(_TEXT)
_RULES: Final = pa.list_(pa.struct({"value": _TEXT, "variant": _TEXT}))
_ADDRESS_PARTS: Final = ("freeform", "locality", "region", "postcode", "country")
SCHEMA: Final = pa.schema(
    {
        "id": _TEXT,
        "names": pa.struct({"primary": _TEXT, "common": pa.map_(_TEXT, _TEXT), "rules": _RULES}),
        "categories": pa.struct({"primary": _TEXT, "main": _TEXT, "alternate": _TEXTS}),
        "taxonomy": pa.struct({"primary": _TEXT, "hierarchy": _TEXTS}),
        "basic_category": _TEXT,
        "addresses": pa.list_(pa.struct(dict.fromkeys(_ADDRESS_PARTS, _TEXT))),
        "brand": pa.struct({"names": pa.struct({"primary": _TEXT})}),
        "phones": _TEXTS,
        "websites": _TEXTS,
        "operating_status": _TEXT,
    }
)
"""What is read, of all the columns that any release has had."""

_KIND_COLUMNS: Final = ("categories", "taxonomy", "basic_category", "confidence")
_OSM_NAME_KEYS: Final = {"official": "official_name", "short": "short_name"}
_WKB_POINT: Final = np.dtype([("order", "u1"), ("type", "<u4"), ("lon", "<f8"), ("lat", "<f8")])
_SEPARATOR: Final = "\x1f"

Degrees = NDArray[np.float64]


def is_overture(row: Row) -> bool:
    values = row.values
    return isinstance(values.get("names"), dict) and any(name in values for name in _KIND_COLUMNS)


def is_as_published(path: Path) -> bool:
    """Whether a Parquet file has Overture's own types and CRS, so that `read_shards` reads it."""
    column = geometry_column(path) or ("geometry", DEFAULT_CRS, "")
    with parquet.opened(path) as reader:
        types = dict(zip(reader.names, reader.schema.types, strict=True))
    if not (
        column in [("geometry", crs, "") for crs in (DEFAULT_CRS, "EPSG:4326", "")]
        and types.get("geometry") in (pa.binary(), pa.large_binary())
        and pa.types.is_struct(types.get("names", _TEXT))
        and "id" in types
        and not types.keys().isdisjoint(_KIND_COLUMNS)
    ):
        return False
    try:
        empty = pa.record_batch({name: pa.nulls(0, kind) for name, kind in types.items()})
        in_schema(empty, SCHEMA)
    except (pa.ArrowException, TypeError):
        return False
    return True


def read_shards(path: Path, outline: shapely.Geometry | None = None) -> Iterator[Shard]:
    """The places in a file that is as published, or those of them within an outline."""
    unusable = 0
    with parquet.opened(path) as reader:  # Which also names the file in a worker's error.
        sizes = reader.group_rows
        # Neighbouring row groups make a shard. A row's number is for errors.
        pieces: list[tuple[int, list[int]]] = []
        for group, start in enumerate(np.cumsum([0, *sizes])[:-1].tolist()):
            if not pieces or start - pieces[-1][0] >= parquet.LARGE_BATCH_ROWS // 2:
                pieces.append((start, []))
            pieces[-1][1].append(group)
        read = functools.partial(_read_groups, path, uuid.uuid4(), outline)
        try:
            for shards, count in parallel_map(read, pieces, rows=sum(sizes)):
                unusable += count
                yield from shards
        finally:
            _reader.cache_clear()
    if unusable == sum(sizes):
        raise InputError(f"{path} has no place with a name and a position")
    report_left_out(path, Counter({"without a name or a position": unusable}))


def places_of(rows: Sequence[Row], points: Sequence[Point]) -> list[Place]:
    """The place of each row that was read from another format, such as GeoJSON."""
    try:
        batch = pa.RecordBatch.from_pylist([row.values for row in rows], SCHEMA)
        lats, lons = np.array([(point.lat, point.lon) for point in points]).T
        return list(records_of(Place, conformed(Place, _places(batch, lats, lons))))
    except (pa.ArrowException, ValueError, TypeError, OverflowError) as error:
        for at in range(len(rows)) if len(rows) > 1 else ():  # To name the row.
            places_of(rows[at : at + 1], points[at : at + 1])
        raise rows[0].error(f"not an Overture place: {error}") from None


@functools.lru_cache(maxsize=1)
def _reader(path: Path, _reading: uuid.UUID) -> parquet.ParquetReader:
    """A process opens the file once in a reading, since its footer grows with the file."""
    return parquet.ParquetReader(path, pa.OSFile(str(path)))


def _read_groups(
    path: Path, reading: uuid.UUID, outline: shapely.Geometry | None, piece: tuple[int, list[int]]
) -> tuple[list[Shard], int]:
    """The shards of some row groups, and how many of their rows are no place."""
    (start, groups), shards, unusable = piece, [], 0
    reader = _reader(path, reading)
    columns = [name for name in (*SCHEMA.names, "geometry") if name in reader.names]
    for batch in reader.large_batches(groups, columns):
        batch.validate(full=True)
        lats, lons = _positions(path, start, batch["geometry"])
        places = _places(in_schema(batch, SCHEMA), lats, lons)
        has_text = np.diff(places["names"].offsets) > 0
        for column in ("name", "address_line"):
            has_text |= flags_of(pc.not_equal(places[column], ""))
        is_kept = has_text & ~np.isnan(lats)
        unusable += len(batch) - int(is_kept.sum())
        if (lacks_id := is_kept & ~flags_of(pc.not_equal(places["id"], ""))).any():
            row = Row(path, start + int(lacks_id.argmax()) + 1, {}, "row")
            raise row.error("not an Overture place: it has no id")
        if outline:
            shapely.prepare(outline)
            is_kept &= shapely.intersects_xy(outline, lons, lats)
        if is_kept.any():
            shards.append(encode_shard(Place, places if is_kept.all() else places.filter(is_kept)))
        start += len(batch)
    return shards, unusable


def _positions(path: Path, start: int, geometries: pa.Array) -> tuple[Degrees, Degrees]:
    """NaN where there is none. Overture's places are points, so any other is read on its own."""
    size = _WKB_POINT.itemsize
    fixed = pc.if_else(pc.equal(pc.binary_length(geometries), size), geometries, None)
    fixed = fixed.fill_null(bytes(size)).cast(pa.binary(size))
    points = np.frombuffer(fixed.buffers()[1], _WKB_POINT, len(fixed), fixed.offset * size)
    lats, lons = points["lat"].copy(), points["lon"].copy()
    is_plain = (
        (points["order"] == 1) & (points["type"] == 1) & (abs(lats) <= 90) & (abs(lons) <= 180)
    )
    for at in np.flatnonzero(~is_plain).tolist():
        found = position_of(Row(path, start + at + 1, {}, "row"), geometries[at].as_py() or None)
        lats[at], lons[at] = (found[0].lat, found[0].lon) if found else (np.nan, np.nan)
    return lats, lons


def _places(batch: pa.RecordBatch, lats: Degrees, lons: Degrees) -> pa.RecordBatch:
    addresses = batch["addresses"]
    street, city, state, postcode, country = first_in(addresses, addresses.flatten()).flatten()
    street, status = non_empty(street), non_empty(batch["operating_status"])
    category, tags = _categories(batch)
    for tag, column in (("phone", batch["phones"]), ("website", batch["websites"])):
        tags[tag] = first_in(column, non_empty(column.flatten()))
    address = {"city": city, "state": state, "postcode": postcode}
    return pa.record_batch(
        {
            "origin": pa.repeat("overture", len(batch)),
            "id": batch["id"],
            "name": pc.struct_field(batch["names"], "primary").fill_null(""),
            "lat": lats,
            "lon": lons,
            "category": category,
            "names": _other_names(batch),
            "address": maps_of(address | {"country_code": pc.utf8_lower(country)}),
            "address_line": pc.coalesce(
                pc.binary_join_element_wise(street, non_empty(city), ", "), street, ""
            ),
            "closed": pc.equal(status, "permanently_closed"),
            "tags": maps_of(tags),
        }
    )


def _categories(batch: pa.RecordBatch) -> tuple[pa.Array, dict[str, pa.Array]]:
    """Each place's OpenStreetMap category, and as tags its narrowest own one and its religion."""
    old, oldest, alternates = batch["categories"].flatten()
    new, hierarchy = batch["taxonomy"].flatten()
    own = (new, old, oldest, batch["basic_category"], pc.binary_join(hierarchy, _SEPARATOR))
    joined = pc.binary_join_element_wise(*own, _SEPARATOR, null_handling="replace")
    joined = joined.dictionary_encode()  # Once for the three passes below.
    others = non_empty(alternates.flatten())
    other_tags = non_empty(per_distinct(lambda name: tag_of([name]), others, _TEXT))
    tags = non_empty(per_distinct(lambda text: tag_of(_narrowest_first(text)), joined, _TEXT))
    names = per_distinct(lambda text: next(iter(_narrowest_first(text)), None), joined, _TEXT)
    return pc.coalesce(tags, first_in(alternates, other_tags), ""), {
        "category": pc.coalesce(names, first_in(alternates, others)),
        "religion": per_distinct(lambda text: religion_of(_narrowest_first(text)), joined, _TEXT),
    }


def _narrowest_first(joined: str) -> list[str]:
    names = joined.split(_SEPARATOR)
    return list(filter(None, (*names[:4], *reversed(names[4:]))))


def _other_names(batch: pa.RecordBatch) -> pa.Array:
    """Few places have any but a brand, and only those few are converted one by one."""
    _, common, rules = batch["names"].flatten()
    brands = pc.struct_field(batch["brand"], ["names", "primary"])
    plain = maps_of({"brand": brands})
    rows = np.flatnonzero(np.diff(common.offsets) | np.diff(rules.offsets))
    columns = (column.take(rows).to_pylist() for column in (common, rules, brands))
    converted = pa.array(map(_names_by_key, *columns), plain.type)
    choices = np.arange(len(batch))
    choices[rows] = len(batch) + np.arange(len(rows))
    return pa.concat_arrays([plain, converted]).take(choices)


def _names_by_key(
    common: list[tuple[str, str]] | None, rules: list[dict[str, Any]] | None, brand: str | None
) -> dict[str, str]:
    names = {f"name:{language}": text for language, text in common or () if text is not None}
    for rule in rules or ():
        if rule and (text := rule["value"]):
            key = _OSM_NAME_KEYS.get(rule["variant"], "alt_name")
            names[key] = f"{names[key]};{text}" if key in names else text
    return names | {"brand": brand} if brand else names
