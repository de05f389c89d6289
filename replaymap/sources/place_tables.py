"""Tables of places in any format: plain ones, and those of Overture, Foursquare and AMAP."""

import contextlib
import itertools
import unicodedata
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from msgspec import structs

from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.datum import DATUM_CHOICES, Datum, convert, datum_named, is_shifted
from replaymap.geo.point import Box, Point
from replaymap.parallel import batched
from replaymap.snapshot.manifest import short_hash
from replaymap.sources import amap_pois, open_places, overture
from replaymap.sources.left_out import report_left_out
from replaymap.sources.osm import tags as osm_tags
from replaymap.sources.place_rows import read_place_rows
from replaymap.sources.positions import position_of
from replaymap.sources.row_ids import Ids
from replaymap.tabular import Row

_ADDRESS_PARTS: Final[tuple[str, ...]] = (
    "house_number", "road", "suburb", "city", "state", "postcode", "country", "country_code",
)  # fmt: skip
_POSITION: Final = ("lat", "lon", "geometry")
_OVERTURE_BATCH: Final = 4096
_UNUSABLE: Final = "without a name or a position"

_Located = tuple[Row, Point, Box | None]
"""A row with its point and its extent in WGS-84."""


def read_place_table(
    path: Path, origin: str, ids: Ids, datum: Datum | None, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[Place]:
    """The places in a table. Overture's, Foursquare's and AMAP's keep their own origins.

    Without a `datum`, a row in China is refused unless the row or the file's format states one.
    """
    is_empty, left_out = True, Counter[str]()
    for place in _places(_located(path, options, datum, left_out), origin, ids):
        if place.label or place.address_line or "road" in place.address:
            is_empty = False
            yield place
        else:
            left_out[_UNUSABLE] += 1
    if is_empty:
        raise InputError(
            f"{path} has no place: a row needs a name, and lat and lon or a geometry. "
            "To say which columns those are, give --column FIELD=NAME"
        )
    report_left_out(path, left_out)


def _places(located: Iterator[_Located], origin: str, ids: Ids) -> Iterator[Place]:
    """Overture's rows are converted in batches."""
    for is_overture, run in itertools.groupby(located, lambda one: overture.is_overture(one[0])):
        for batch in batched(run, _OVERTURE_BATCH if is_overture else 1):
            rows, points, extents = zip(*batch, strict=True)
            if is_overture:
                places = overture.places_of(rows, points)
            else:
                places = [_place(rows[0], origin, ids, points[0])]
            for place, extent in zip(places, extents, strict=True):
                yield structs.replace(place, extent=extent) if extent else place


def _located(
    path: Path, options: ReadOptions, given: Datum | None, left_out: Counter[str]
) -> Iterator[_Located]:
    for row, states_crs in read_place_rows(path, options):
        geometry, own = row.values.get("geometry"), None
        if overture.is_overture(row) or open_places.is_foursquare(row):
            own = Datum.WGS84
        elif geometry is None and amap_pois.is_amap(row):
            geometry = amap_pois.amap_location(row)
            own = Datum.GCJ02 if geometry else None
        if position := position_of(row, geometry):
            point, extent = position
            datum = _datum(row, point, own, given, states_crs=states_crs)
            yield row, convert(point, datum, Datum.WGS84), extent and _in_wgs84(extent, datum)
        else:
            left_out[_UNUSABLE] += 1


def _place(row: Row, origin: str, ids: Ids, point: Point) -> Place:
    plain = _plain_place(row, origin, point)
    if open_places.is_foursquare(row):
        return open_places.foursquare_place(row, plain)
    if amap_pois.is_amap(row):
        return amap_pois.amap_place(row, plain, _content_id(plain.name, "", point))
    ids.check_unique(row, plain, (plain.name, point))
    return plain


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
    category = "=".join(tag) if tag else open_places.category_for(kind)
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
