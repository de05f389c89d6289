"""A place as one of Nominatim's results, in its JSON formats."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from replaymap.core import ranks
from replaymap.core.layers import address_rank
from replaymap.core.records import Place
from replaymap.core.terms import OSM, Terms
from replaymap.geo.point import Box, Point
from replaymap.providers.nominatim import outlines
from replaymap.providers.nominatim.numeric_ids import FIRST_HASHED, number_of, osm_id_of
from replaymap.providers.nominatim.parameters import Output

_OSM_LICENCE = "Data © OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright"
_OSM_TYPES = {"N": "node", "W": "way", "R": "relation"}
# Half the side of the box that a point is given, by the value of its category.
_HALF_SIDE_DEG = {
    "continent": 25, "country": 7, "state": 2.6, "province": 2.6, "region": 1, "county": 0.7,
    "island": 0.32, "city": 0.16, "municipality": 0.16, "town": 0.04, "aerodrome": 0.015,
    **dict.fromkeys(("village", "hamlet", "district", "borough", "suburb"), 0.02),
    **dict.fromkeys(("locality", "neighbourhood", "quarter", "city_block", "farm"), 0.01),
    "station": 0.005,
}  # fmt: skip
_GEOCODEJSON_PARTS = {
    "housenumber": ("house_number",),
    "postcode": ("postcode",),
    "street": ("road",),
    "locality": ("neighbourhood", "quarter", "locality"),
    "district": ("suburb", "city_district", "borough", "town", "village", "hamlet"),
    "city": ("city", "town", "village", "municipality"),
    "county": ("county",),
    "state": ("state", "province"),
    "country": ("country",),
    "country_code": ("country_code",),
}
# By the highest address rank of each.
_GEOCODEJSON_TYPES = (
    (3, "locality"), (4, "country"), (9, "state"), (12, "county"), (16, "city"), (21, "district"),
    (24, "locality"), (27, "street"),
)  # fmt: skip
_OUTLINE_FIELDS = {
    "text": ("geotext", outlines.as_wkt),
    "kml": ("geokml", outlines.as_kml),
    "svg": ("svg", outlines.as_svg),
}

Json = dict[str, Any]


class Result(NamedTuple):
    place: Place
    terms: Terms
    fields: Json
    """As in the formats `json` and `jsonv2`, from which the others are made."""

    @property
    def id(self) -> str:
        """What `exclude_place_ids` takes."""
        fields = self.fields
        return osm_id_of(self.place.key) if "osm_id" in fields else str(fields["place_id"])


def licence_line(terms: Terms) -> str:
    return _OSM_LICENCE if terms == OSM else f"Data: {terms.credit}, {terms.licence}"


def is_displayed(part: str) -> bool:
    """Whether an address's line shows this part."""
    return part != "country_code" and part[:3] != "ISO"


def result_of(
    place: Place, terms: Terms, language: str, output: Output, asked_at: Point | None
) -> Result:
    """In reverse geocoding, a street lies where it passes the point `asked_at`."""
    name = place.name_in(language)
    tag_key, _, tag_value = (place.category or "place=yes").partition("=")
    rank, address = ranks.POI if place.rank is None else place.rank, place.address
    role = tag_key if rank >= ranks.ADDRESS else "road" if rank >= ranks.STREET else tag_value
    if name and rank < ranks.ADDRESS:  # A street or an area is the first part of its own address.
        role = next((part for part, text in address.items() if text in (name, place.label)), role)
        address = {part: text for part, text in address.items() if part != role}
    line = place.address_line or ", ".join(address[part] for part in address if is_displayed(part))
    centre = Point(place.lat or 0.0, place.lon or 0.0)
    point = (asked_at and outlines.closest_on_line(place, asked_at)) or centre
    fields: Json = {
        "place_id": number_of(place.key),
        "licence": licence_line(terms),
        **_osm_object(place),
        "lat": f"{point.lat:.7f}",
        "lon": f"{point.lon:.7f}",
        "class" if output.format == "json" else "category": tag_key,
        "type": tag_value,
        "place_rank": rank,
        "importance": place.importance or 0.0,
        "addresstype": role,
        "name": name,
        "display_name": f"{name}, {line}" if name and line else name or line,
    }
    if fields["place_id"] >= FIRST_HASHED and "osm_id" in fields:
        fields["source_id"] = place.key
    if output.address:
        fields["address"] = {role: name} | address if name else address
    if output.extratags:
        facts = {key: place.tags[key] for key in sorted(place.tags) if key[:5] != "addr:"}
        fields["extratags"] = facts or None
    if output.namedetails:
        own = {"name": place.name} if place.name else {}
        fields["namedetails"] = own | dict(sorted(place.names.items())) or None
    box = place.extent or _box_around(centre, _HALF_SIDE_DEG.get(tag_value, 5e-5))
    fields["boundingbox"] = [f"{edge:.7f}" for edge in (box.south, box.north, box.west, box.east)]
    if output.outline:
        outline = outlines.outline_of(place, point, output.tolerance_deg)
        field, write = _OUTLINE_FIELDS.get(output.outline, ("geojson", None))
        fields[field] = write(outline) if write else outline
    return Result(place, terms, fields)


def as_geojson(result: Result) -> Json:
    fields = result.fields
    south, north, west, east = map(float, fields["boundingbox"])
    moved = ("licence", "lat", "lon", "boundingbox", "geojson")
    leading = _only(fields, "place_id", "osm_type", "osm_id", "place_rank")
    return {
        "type": "Feature",
        "properties": leading | {key: fields[key] for key in fields if key not in moved},
        "bbox": [west, south, east, north],
        "geometry": _geometry(fields),
    }


def as_geocodejson(result: Result, *, is_reverse: bool) -> Json:
    fields, level = result.fields, address_rank(result.place)
    coded = _only(fields, "place_id", "osm_type", "osm_id", "source_id") | {
        "osm_key": fields["category"],
        "osm_value": fields["type"],
        "type": next((kind for rank, kind in _GEOCODEJSON_TYPES if level <= rank), "house"),
        **({"accuracy": 0} if is_reverse else {}),
        "label": fields["display_name"],
    }
    if fields["name"]:
        coded["name"] = fields["name"]
    if "address" in fields:
        coded |= _geocodejson_address(fields["address"], own_part=fields["addresstype"])
        coded["admin"] = {}
    if "extratags" in fields:
        coded["extra"] = fields["extratags"]
    return {"type": "Feature", "properties": {"geocoding": coded}, "geometry": _geometry(fields)}


def _geocodejson_address(address: Mapping[str, str], own_part: str) -> Json:
    unused, found = dict(address), {}
    unused.pop(own_part, None)
    # From the largest down, so that a village is the city unless it lies in a town.
    for field, parts in reversed(_GEOCODEJSON_PARTS.items()):
        if part := next(filter(unused.get, parts), None):
            found[field] = unused.pop(part)
    return dict(reversed(found.items()))


def _osm_object(place: Place) -> Json:
    if place.id.startswith(("postcode/", "country/")):  # These are no objects on the map.
        return {}
    osm_id = osm_id_of(place.key)
    return {"osm_type": _OSM_TYPES[osm_id[0]], "osm_id": int(osm_id[1:])}


def _box_around(point: Point, half_deg: float) -> Box:
    south, north = max(point.lat - half_deg, -90), min(point.lat + half_deg, 90)
    return Box(south, max(point.lon - half_deg, -180), north, min(point.lon + half_deg, 180))


def _only(fields: Json, *keys: str) -> Json:
    return {key: fields[key] for key in keys if key in fields}


def _geometry(fields: Json) -> Json:
    position = [float(fields["lon"]), float(fields["lat"])]
    return fields.get("geojson") or {"type": "Point", "coordinates": position}
