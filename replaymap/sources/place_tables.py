"""Tables of places: CSV, JSON, GeoJSON and GeoParquet, plain or from Overture or Foursquare."""

import logging
import math
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from msgspec import structs

from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Box, Point
from replaymap.snapshot.manifest import short_hash
from replaymap.sources import geojson, open_places
from replaymap.sources.osm import tags as osm_tags
from replaymap.sources.row_ids import Ids
from replaymap.tabular import PARQUET_SUFFIXES, Columns, Row, read_rows, rows_from

log = logging.getLogger(__name__)

COLUMNS: Final[Columns] = {
    "id": ("place_id", "poi_id", "uid"),
    "name": ("title", "place_name", "poi_name", "place", "名称"),
    "lat": ("latitude", "y", "纬度"),
    "lon": ("longitude", "lng", "long", "x", "经度"),
    "geometry": ("geom", "wkt", "wkb_geometry"),
    "category": ("type", "kind", "class", "类型"),
    "address": ("full_address", "formatted_address", "地址"),
    "house_number": ("addr:housenumber",),
    "road": ("street", "addr:street"),
    "suburb": ("district", "neighbourhood", "neighborhood"),
    "city": ("locality", "town", "addr:city", "城市"),
    "state": ("region", "province"),
    "postcode": ("postal_code", "zip", "zip_code", "addr:postcode"),
    "country": (),
    "country_code": ("addr:country",),
    "phone": ("tel", "telephone"),
    "website": ("url",),
}

_ADDRESS_PARTS: Final[tuple[str, ...]] = (
    "house_number", "road", "suburb", "city", "state", "postcode", "country", "country_code",
)  # fmt: skip
_POSITION: Final = ("lat", "lon", "geometry")


def read_place_table(path: Path, origin: str, ids: Ids, datum: Datum) -> Iterator[Place]:
    """The places in a table. Overture's and Foursquare's keep their own origins."""
    kept = skipped = 0
    for row in _rows(path):
        if (position := _position(row, datum)) is None:
            skipped += 1
            continue
        point, extent = position
        if open_places.is_overture(row):
            place = open_places.overture_place(row, point)
        elif open_places.is_foursquare(row):
            place = open_places.foursquare_place(row, _plain_place(row, origin, point))
        else:
            place = _plain_place(row, origin, point)
            ids.claim(row, place, (place.name, point))
        if place.label or place.address_line or "road" in place.address:
            kept += 1
            yield structs.replace(place, extent=extent) if extent else place
        else:
            skipped += 1
    if not kept:
        raise InputError(f"{path} has no place: a row needs a name, and lat and lon or a geometry")
    if skipped:
        log.warning("%s: left out %s without a name or a position", path, f"{skipped:,}")


def _rows(path: Path) -> Iterator[Row]:
    if path.suffix.lower() in PARQUET_SUFFIXES:
        from replaymap.sources.geoparquet import geometry_column

        column, crs = geometry_column(path)
        geojson.check_degrees(path, crs)
        return read_rows(path, {**COLUMNS, "geometry": (column, *COLUMNS["geometry"])})
    if not geojson.is_geojson(path):
        return read_rows(path, COLUMNS)
    return rows_from(path, "feature", _flat_features(path), COLUMNS)


def _flat_features(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    for number, feature in geojson.read_features(path):
        fields = (feature.properties or {}) | {"geometry": feature.geometry}
        has_id = any(name.lower() == "id" for name in fields)
        yield number, fields if has_id else fields | {"id": feature.id}


def _position(row: Row, datum: Datum) -> tuple[Point, Box | None] | None:
    """A row's point and, for a line or an area, its extent, in WGS-84."""

    def at(lon: Any, lat: Any) -> Point:
        return convert(Point.parse(lat=lat, lon=lon), datum, Datum.WGS84)

    geometry = row.values.get("geometry")
    if geometry is None:
        degrees = row.lat_lon()
        return degrees and (at(lat=degrees[0], lon=degrees[1]), None)
    try:
        match geometry:
            case {"type": "Point", "coordinates": [lon, lat, *_]} | {"x": lon, "y": lat}:
                return at(lon, lat), None
            case bytes() if len(geometry) == geojson.WKB_POINT.size and geometry[:2] == b"\x01\x01":
                *_, lon, lat = geojson.WKB_POINT.unpack(geometry)
                return None if math.isnan(lat) else (at(lon, lat), None)
        shape = geojson.shape_of(geometry)
        if shape.is_empty:
            return None
        west, south, east, north = shape.bounds
        low, high = at(west, south), at(east, north)
        # Two corners can swap places where only one of them is shifted.
        (south, north), (west, east) = sorted((low.lat, high.lat)), sorted((low.lon, high.lon))
        inner = shape.representative_point()
        return at(inner.x, inner.y), Box(south, west, north, east) if shape.length else None
    except InputError as error:
        raise row.error(error) from None


def _plain_place(row: Row, origin: str, point: Point) -> Place:
    texts = {
        column: text
        for column, value in row.values.items()
        if isinstance(value, str | int | float) and column not in _POSITION
        if (text := " ".join(unicodedata.normalize("NFC", row.text(column)).split()))
    }
    given_id, name, kind, line = (
        texts.pop(key, "") for key in ("id", "name", "category", "address")
    )
    address = {part: texts.pop(part) for part in _ADDRESS_PARTS if part in texts}
    if len(address.get("country", "")) == 2 and address["country"].isascii():
        address["country_code"] = address.pop("country")
    if "country_code" in address:
        address["country_code"] = address["country_code"].lower()
    tag = osm_tags.category_of(texts | {"name": name}) if texts else None
    category = "=".join(tag) if tag else open_places.category_for([kind])
    tags = osm_tags.facts_in(texts, tag[0] if tag else "")
    # Without an id, a place is what it is called and where it is, wherever its row stands.
    identity = f"{name}\n{line}\n{point.lat:.7f},{point.lon:.7f}"
    return Place(
        origin,
        given_id or short_hash(identity)[:16],
        name=name,
        lat=point.lat,
        lon=point.lon,
        category=category,
        names=osm_tags.names_in(texts),
        address=address,
        address_line=line,
        tags=tags | {"category": kind} if kind and not category else tags,
    )
