"""Places as Nominatim would send them."""

from collections.abc import Iterable, Mapping
from typing import Any

from replaymap.core import ranks
from replaymap.core.queries import Answer
from replaymap.core.records import Place
from replaymap.core.terms import OSM, Terms
from replaymap.geo.point import Box
from replaymap.providers.nominatim.numeric_ids import FIRST_HASHED, number_of, osm_id_of
from replaymap.providers.nominatim.requests import flag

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
    "district": ("suburb", "city_district", "borough"),
    "city": ("city", "town", "village", "municipality"),
    "county": ("county",),
    "state": ("state", "province"),
    "country": ("country",),
    "country_code": ("country_code",),
}
_GEOCODEJSON_TYPES = (
    (4, "country"), (9, "state"), (12, "county"), (18, "city"), (21, "district"),
    (25, "locality"), (27, "street"), (30, "house"),
)  # fmt: skip

Result = dict[str, Any]


def write_places(answer: Answer, language: str, params: Mapping[str, str], layout: str) -> Any:
    """A list of results, or a collection of features."""
    # An autocomplete suggestion may have no position, and every result here needs one.
    places = [(place, answer.terms_of(place)) for place in answer.places if place.point]
    results = [_result(place, terms, language, params, layout) for place, terms in places]
    if layout not in ("geojson", "geocodejson"):
        return results
    used = list(dict.fromkeys(terms for _, terms in places)) or [OSM]
    licence = "; ".join(map(_licence, used))
    if layout == "geojson":
        features = list(map(_as_geojson, results))
        return {"type": "FeatureCollection", "licence": licence, "features": features}
    names = "; ".join("ODbL" if terms == OSM else terms.licence for terms in used)
    about = {"version": "0.1.0", "attribution": licence, "licence": names}
    if "q" in params or "lat" in params:
        about["query"] = params.get("q", "")
    features = [_as_geocodejson(result, is_reverse="lat" in params) for result in results]
    return {"type": "FeatureCollection", "geocoding": about, "features": features}


def _licence(terms: Terms) -> str:
    return _OSM_LICENCE if terms == OSM else f"Data: {terms.credit}, {terms.licence}"


def display_parts(address: Iterable[tuple[str, str]]) -> list[str]:
    """The parts of an address that its line shows."""
    return [text for part, text in address if part != "country_code" and part[:3] != "ISO"]


def _result(
    place: Place, terms: Terms, language: str, params: Mapping[str, str], layout: str
) -> Result:
    name = place.name_in(language)
    tag_key, _, tag_value = (place.category or "place=yes").partition("=")
    rank, address = ranks.POI if place.rank is None else place.rank, place.address
    role = tag_key if rank >= ranks.ADDRESS else "road" if rank >= ranks.STREET else tag_value
    if name and rank < ranks.ADDRESS:  # A street or an area is the first part of its own address.
        role = next((part for part, text in address.items() if text in (name, place.label)), role)
        address = {part: text for part, text in address.items() if part != role}
    line = place.address_line or ", ".join(display_parts(address.items()))
    lat, lon, osm_id = place.lat or 0.0, place.lon or 0.0, osm_id_of(place.key)
    result: Result = {
        "place_id": number_of(place.key),
        "licence": _licence(terms),
        "osm_type": _OSM_TYPES[osm_id[0]],
        "osm_id": int(osm_id[1:]),
        "lat": f"{lat:.7f}",
        "lon": f"{lon:.7f}",
        "class" if layout == "json" else "category": tag_key,
        "type": tag_value,
        "place_rank": rank,
        "importance": place.importance or 0.0,
        "addresstype": role,
        "name": name,
        "display_name": f"{name}, {line}" if name and line else name or line,
    }
    if result["place_id"] >= FIRST_HASHED:
        result["source_id"] = place.key
    if flag(params, "addressdetails"):
        result["address"] = {role: name} | address if name else address
    if flag(params, "extratags"):
        facts = {key: place.tags[key] for key in sorted(place.tags) if key[:5] != "addr:"}
        result["extratags"] = facts or None
    if flag(params, "namedetails"):
        own = {"name": place.name} if place.name else {}
        result["namedetails"] = own | dict(sorted(place.names.items())) or None
    half = _HALF_SIDE_DEG.get(tag_value, 5e-5)
    box = place.extent or Box(
        max(lat - half, -90), max(lon - half, -180), min(lat + half, 90), min(lon + half, 180)
    )
    result["boundingbox"] = [f"{edge:.7f}" for edge in (box.south, box.north, box.west, box.east)]
    if flag(params, "polygon_geojson"):
        result["geojson"] = _outline(place.geometry) if place.geometry else _point(result)
    return result


def _outline(wkb: bytes) -> Any:
    import shapely

    return shapely.from_wkb(wkb).__geo_interface__


def _point(result: Result) -> Result:
    return {"type": "Point", "coordinates": [float(result["lon"]), float(result["lat"])]}


def _as_geojson(result: Result) -> Result:
    south, north, west, east = map(float, result["boundingbox"])
    moved = ("licence", "lat", "lon", "boundingbox", "geojson")
    leading = {key: result[key] for key in ("place_id", "osm_type", "osm_id", "place_rank")}
    return {
        "type": "Feature",
        "properties": leading | {key: result[key] for key in result if key not in moved},
        "bbox": [west, south, east, north],
        "geometry": result.get("geojson") or _point(result),
    }


def _as_geocodejson(result: Result, *, is_reverse: bool) -> Result:
    ids = ("place_id", "osm_type", "osm_id", "source_id")
    coded = {key: result[key] for key in ids if key in result} | {
        "osm_key": result["category"],
        "osm_value": result["type"],
        "type": next(
            (kind for rank, kind in _GEOCODEJSON_TYPES if result["place_rank"] <= rank), "house"
        ),
        **({"accuracy": 0} if is_reverse else {}),
        "label": result["display_name"],
    }
    if result["name"]:
        coded["name"] = result["name"]
    if "address" in result:
        for field, parts in _GEOCODEJSON_PARTS.items():
            texts = (result["address"].get(part) for part in parts if part != result["addresstype"])
            if text := next(filter(None, texts), None):
                coded[field] = text
        coded["admin"] = {}
    geometry = result.get("geojson") or _point(result)
    return {"type": "Feature", "properties": {"geocoding": coded}, "geometry": geometry}
