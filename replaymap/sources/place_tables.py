"""Tables of places in any format: plain ones, and those of Overture, Foursquare and AMAP."""

import contextlib
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

from msgspec import structs

from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.datum import DATUM_CHOICES, Datum, convert, datum_named, is_shifted
from replaymap.geo.point import Box, Point
from replaymap.snapshot.manifest import short_hash
from replaymap.sources import amap_pois, geojson, open_places
from replaymap.sources.left_out import report_left_out
from replaymap.sources.osm import tags as osm_tags
from replaymap.sources.place_rows import read_place_rows
from replaymap.sources.row_ids import Ids
from replaymap.tabular import Row

_ADDRESS_PARTS: Final[tuple[str, ...]] = (
    "house_number", "road", "suburb", "city", "state", "postcode", "country", "country_code",
)  # fmt: skip
_POSITION: Final = ("lat", "lon", "geometry")


def read_place_table(
    path: Path, origin: str, ids: Ids, datum: Datum | None, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Place]:
    """The places in a table. Overture's, Foursquare's and AMAP's keep their own origins.

    Without a `datum`, a row in China is refused unless the row or the file's format states one.
    """
    is_empty, left_out = True, Counter[str]()
    for row, states_crs in read_place_rows(path, options):
        place = _place(row, origin, ids, datum, states_crs=states_crs)
        if place and (place.label or place.address_line or "road" in place.address):
            is_empty = False
            yield place
        else:
            left_out["without a name or a position"] += 1
    if is_empty:
        raise InputError(
            f"{path} has no place: a row needs a name, and lat and lon or a geometry. "
            "To say which columns those are, give --column FIELD=NAME"
        )
    report_left_out(path, left_out)


def _place(
    row: Row, origin: str, ids: Ids, given: Datum | None, *, states_crs: bool
) -> Place | None:
    is_overture, is_foursquare = open_places.is_overture(row), open_places.is_foursquare(row)
    is_amap = amap_pois.is_amap(row)
    geometry, own = row.values.get("geometry"), None
    if is_overture or is_foursquare:
        own = Datum.WGS84
    elif is_amap and geometry is None and (geometry := amap_pois.amap_location(row)):
        own = Datum.GCJ02
    if (position := _position(row, geometry)) is None:
        return None
    point, extent = position
    datum = _datum(row, point, own, given, states_crs=states_crs)
    point = convert(point, datum, Datum.WGS84)
    if is_overture:
        place = open_places.overture_place(row, point)
    elif is_foursquare:
        place = open_places.foursquare_place(row, _plain_place(row, origin, point))
    elif is_amap:
        plain = _plain_place(row, origin, point)
        place = amap_pois.amap_place(row, plain, _content_id(plain.name, "", point))
    else:
        place = _plain_place(row, origin, point)
        ids.check_unique(row, place, (place.name, point))
    return structs.replace(place, extent=_in_wgs84(extent, datum)) if extent else place


def _datum(
    row: Row, point: Point, own: Datum | None, given: Datum | None, *, states_crs: bool
) -> Datum:
    """A row's own datum, else the one given, which overrides a CRS: none stands for GCJ-02."""
    if "datum" in row.values:
        with contextlib.suppress(InputError):  # In German and Dutch, that column is a date.
            own = datum_named(row.text("datum"))
    if own and given and own != given and is_shifted(point):
        raise row.error(f"the file says {own}, but the datum given is {given}")
    if not (own or given or states_crs) and is_shifted(point):
        raise row.error(
            "this place is in China, where datums differ by 500 m or more: add a datum column or "
            f"--datum, with {DATUM_CHOICES}"
        )
    return own or given or Datum.WGS84


def _position(row: Row, geometry: Any) -> tuple[Point, Box | None] | None:
    """A row's point and, for a line or an area, its extent, in the row's own datum."""
    if geometry is None:
        degrees = row.lat_lon()
        return degrees and (Point.parse(lat=degrees[0], lon=degrees[1]), None)
    try:
        match geometry:
            case {"type": "Point", "coordinates": [lon, lat, *_]} | {"x": lon, "y": lat}:
                return Point.parse(lat=lat, lon=lon), None
            case bytes() if len(geometry) == geojson.WKB_POINT.size and geometry[:2] == b"\x01\x01":
                *_, lon, lat = geojson.WKB_POINT.unpack(geometry)
                return None if math.isnan(lat) else (Point.parse(lat=lat, lon=lon), None)
        shape = geojson.shape_of(geometry)
        if shape.is_empty:
            return None
        west, south, east, north = shape.bounds
        low, high = Point.parse(lat=south, lon=west), Point.parse(lat=north, lon=east)
        inner = shape.representative_point()
        extent = Box(low.lat, low.lon, high.lat, high.lon) if shape.length else None
        return Point.parse(lat=inner.y, lon=inner.x), extent
    except InputError as error:
        raise row.error(error) from None


def _in_wgs84(box: Box, datum: Datum) -> Box:
    low = convert(Point(box.south, box.west), datum, Datum.WGS84)
    high = convert(Point(box.north, box.east), datum, Datum.WGS84)
    # Two corners can swap places where only one of them is shifted.
    (south, north), (west, east) = sorted((low.lat, high.lat)), sorted((low.lon, high.lon))
    return Box(south, west, north, east)


def _content_id(name: str, address: str, point: Point) -> str:
    """An id for a row that has none. It does not depend on the order of the rows."""
    return short_hash(f"{name}\n{address}\n{point.lat:.7f},{point.lon:.7f}")[:16]


def _normalized(text: str) -> str:
    # Fixed-width exports pad their cells with NULs.
    return " ".join(unicodedata.normalize("NFC", text).replace("\0", " ").split())


def _plain_place(row: Row, origin: str, point: Point) -> Place:
    texts = {
        column: text
        for column, value in row.values.items()
        if isinstance(value, str | int | float) and column not in _POSITION
        if (text := _normalized(row.text(column)))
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
    tags = osm_tags.extra_tags(texts, tag[0] if tag else "")
    return Place(
        origin,
        given_id or _content_id(name, line, point),
        name=name,
        lat=point.lat,
        lon=point.lon,
        category=category,
        names=osm_tags.names_in(texts),
        address=address,
        address_line=line,
        tags=tags | {"category": kind} if kind and not category else tags,
    )
