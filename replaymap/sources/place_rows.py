"""A place table's rows, whatever its file format, with geometries in longitude and latitude."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from replaymap.errors import InputError
from replaymap.files import ReadOptions
from replaymap.sources import geojson
from replaymap.sources.crs import reprojection
from replaymap.sources.documents import read_json, top_level_names
from replaymap.tabular import (
    PARQUET_SUFFIXES,
    Columns,
    Row,
    fallbacks,
    format_suffix,
    read_rows,
    rows_from,
)
from replaymap.tabular.columns import bare_name

COLUMNS: Final[Columns] = {
    "id": ("place_id", "poi_id", *fallbacks("uid")),
    "name": ("place_name", "poi_name", "名称", *fallbacks("title", "place")),
    "lat": ("latitude", "纬度", *fallbacks("y")),
    "lon": ("longitude", "lng", "long", "经度", *fallbacks("x")),
    "geometry": ("geom", "wkt", "wkb_geometry"),
    "category": fallbacks("type", "kind", "class", "类型"),
    "address": ("地址", *fallbacks("full_address", "formatted_address")),
    "house_number": ("addr:housenumber",),
    "road": ("street", "addr:street"),
    "suburb": fallbacks("district", "neighbourhood", "neighborhood"),
    "city": ("城市", *fallbacks("locality", "town", "addr:city")),
    "state": fallbacks("region", "province"),
    "postcode": ("postal_code", "zip", "zip_code", "addr:postcode"),
    "country": (),
    "country_code": ("addr:country",),
    "phone": ("tel", "telephone"),
    "website": fallbacks("url"),
}
GIS_SUFFIXES: Final = (".shp", ".gpkg")

# Among OpenStreetMap's tags, `place`, `type` and `postal_code` don't mean what those columns do.
_OSM_COLUMNS: Final[Columns] = {
    field: [name for name in names if name.startswith("addr:")] for field, names in COLUMNS.items()
}
_OSM_ID: Final = re.compile(r"(node|way|relation)/\d+")
_ID_NAMES: Final = ("id", "placeid", "poiid")


def read_place_rows(path: Path, options: ReadOptions) -> Iterator[tuple[Row, bool]]:
    """Each row, and whether the file or its format states a coordinate reference system."""
    for rows, crs in _layers(path, options):
        reproject = reprojection(path, crs)
        for row in rows:
            if reproject and (geometry := row.values.get("geometry")) is not None:
                try:
                    row.values["geometry"] = reproject(geojson.shape_of(geometry))
                except InputError as error:
                    raise row.error(error) from None
            yield row, bool(crs)


def _layers(path: Path, options: ReadOptions) -> Iterator[tuple[Iterable[Row], str]]:
    suffix = format_suffix(path)
    names = top_level_names(path, options) if suffix == ".json" else set()
    if suffix in geojson.GEOJSON_SUFFIXES or geojson.names_are_geojson(names):
        yield _geojson_rows(path, options), "OGC:CRS84"
    elif path.suffix.lower() in GIS_SUFFIXES:
        from replaymap.sources.gis import read_layers

        for name, crs, features in read_layers(path, options):
            yield rows_from(path, f"layer {name}, feature", features, COLUMNS, options), crs
    elif path.suffix.lower() in PARQUET_SUFFIXES:
        yield _parquet_layer(path, options)
    elif "pois" in names:
        reply = read_json(path, dict[str, Any], "a reply of AMAP's", options)
        yield _rows_of_reply(path, "POI", reply["pois"], options), ""
    else:
        yield _plain_rows(path, options), ""


def _plain_rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    for row in read_rows(path, COLUMNS, options=options):
        if isinstance(pois := row.values.get("pois"), list):
            yield from _rows_of_reply(path, f"{row.unit} {row.line}, POI", pois, options)
        else:
            yield row


def _rows_of_reply(path: Path, unit: str, pois: Any, options: ReadOptions) -> Iterable[Row]:
    """The POIs in a whole reply of AMAP's. The last page of a search has none."""
    has_pois = pois and isinstance(pois, list)
    return rows_from(path, unit, enumerate(pois, 1), COLUMNS, options) if has_pois else ()


def _parquet_layer(path: Path, options: ReadOptions) -> tuple[Iterable[Row], str]:
    from replaymap.sources.geoparquet import geometry_column

    if "geometry" in options.columns or not (column := geometry_column(path)):
        return read_rows(path, COLUMNS, options=options), ""
    chosen = dataclasses.replace(options, columns={**options.columns, "geometry": column.name})
    return map(column.decoded, read_rows(path, COLUMNS, options=chosen)), column.crs


def _geojson_rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    def flattened(feature: geojson.Feature) -> dict[str, Any]:
        fields = (feature.properties or {}) | {"geometry": feature.geometry}
        has_id = feature.id is None or any(bare_name(name) in _ID_NAMES for name in fields)
        return fields if has_id else fields | {"id": feature.id}

    objects = ((at, flattened(feature)) for at, feature in geojson.read_features(path, options))
    first = list(itertools.islice(objects, 1))
    is_osm = any(
        _OSM_ID.fullmatch(str(fields.get("@id") or fields.get("id"))) for _, fields in first
    )
    columns = _OSM_COLUMNS if is_osm else COLUMNS
    return rows_from(path, "feature", itertools.chain(first, objects), columns, options)
