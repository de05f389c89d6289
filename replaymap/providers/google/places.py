"""Google's places, to and from neutral ones.

The layout here is that of the legacy API and of Geocoding. Places (New) is translated to it.
"""

from collections.abc import Mapping
from typing import Any

import msgspec

from replaymap.core import categories, ranks
from replaymap.core.records import Place
from replaymap.geo.point import Box, Point
from replaymap.providers.foreign_ids import foreign_id, origin_and_id
from replaymap.providers.google.api import ORIGIN, write_point

Fields = dict[str, Any]

# From small to large. The first of a component's address parts is what it reads as.
_COMPONENTS = {
    "street_number": ("house_number",),
    "route": ("road",),
    "neighborhood": ("neighbourhood", "quarter"),
    "sublocality": ("suburb", "city_district", "borough"),
    "locality": ("city", "town", "village", "municipality"),
    "postal_town": ("town",),
    "administrative_area_level_2": ("county",),
    "administrative_area_level_1": ("state", "province"),
    "country": ("country",),
    "postal_code": ("postcode",),
}
RANKS = {
    "country": ranks.COUNTRY,
    "administrative_area_level_1": ranks.STATE,
    "administrative_area_level_2": ranks.COUNTY,
    "locality": ranks.CITY,
    "sublocality": ranks.HAMLET,
    "postal_code": 21,
    "neighborhood": 24,
    "route": ranks.PATH,
}
_AREAS = tuple(term for term in RANKS if term not in ("postal_code", "route"))
_ADDRESSES = ("street_address", "premise", "postal_code", "route", "political")
_ESTABLISHMENT = ["point_of_interest", "establishment"]
_CORNERS = ("southwest", "northeast")
_VIEWPORT_RADIUS_M = 150


# Reading


def read_place(result: Mapping[str, Any], language: str, asked_id: str = "") -> Place:
    """A result, a candidate or a prediction. A field mask can leave out any field, the id too."""
    types = sorted(set(result.get("types", ())) - {"geocode"})
    components = result.get("address_components", ())
    name = result.get("name", "")
    if not name and components and "street_address" not in types:
        # Geocoding has no names, but a named result starts with a component of its own type.
        name = components[0]["long_name"] if set(types) & set(components[0]["types"]) else ""
    line = result.get("formatted_address") or result.get("vicinity", "")
    geometry = result.get("geometry", {})
    point = _read_point(geometry["location"]) if "location" in geometry else None
    bounds = geometry.get("bounds")
    status = result.get("business_status")
    phone = result.get("international_phone_number")
    tags = {
        "google:types": ";".join(types),
        "phone": phone,
        "website": result.get("website"),
        "google:business_status": status,
    }
    stand_in = "/".join((*types[:1], name, line or (write_point(point) if point else "")))
    origin, place_id = origin_and_id(result.get("place_id") or asked_id or stand_in, ORIGIN)
    fields = {
        "origin": origin,
        "id": place_id,
        # A translation must not replace the name that another reply gave.
        "name": "" if language else name,
        "names": {f"name:{language}": name} if language and name else {},
        "lat": point and point.lat,
        "lon": point and point.lon,
        "category": categories.from_google(types),
        "address": _read_address(components),
        "address_line": line,
        "rank": next((RANKS[term] for term in RANKS if term in types), None),
        "closed": status == "CLOSED_PERMANENTLY" if status else result.get("permanently_closed"),
        "tags": {key: text for key, text in tags.items() if text},
        "extent": bounds and Box.between(*(_read_point(bounds[at]) for at in _CORNERS)),
    }
    return msgspec.convert(fields, Place)


def _read_point(location: Mapping[str, float]) -> Point:
    return Point.parse(lat=location["lat"], lon=location["lng"])


def _read_address(components: list[Fields]) -> dict[str, str]:
    address = {}
    for term, (part, *_) in _COMPONENTS.items():
        if component := next((one for one in components if term in one["types"]), None):
            address[part] = component["long_name"]
            if term == "country":
                address["country_code"] = component["short_name"].lower()
    return address


def read_prediction(prediction: Mapping[str, Any], language: str) -> Place:
    first, _, rest = prediction["description"].partition(", ")
    texts = prediction.get("structured_formatting", {"main_text": first, "secondary_text": rest})
    result = {"name": texts["main_text"], "vicinity": texts.get("secondary_text", "")}
    return read_place({**prediction, **result}, language)


# Writing


def _types(place: Place) -> list[str]:
    if own := place.tags.get("google:types"):
        return own.split(";")
    types, rank = categories.google_types(place.category), place.effective_rank
    if types[0] == "political" and rank < ranks.STREET:
        types = [next((term for term in _AREAS if rank <= RANKS[term] + 2), "neighborhood")]
    if types[0] in _AREAS:
        return [types[0], "political"]
    if rank >= ranks.ADDRESS and not place.label:
        return ["street_address"]
    return types if types[0] in _ADDRESSES else list(dict.fromkeys(types + _ESTABLISHMENT))


def _components(place: Place, name: str, types: list[str]) -> list[Fields]:
    own = {types[0]: name} if name else {}
    components = []
    for term, parts in _COMPONENTS.items():
        text = own.get(term) or place.address_part(*parts)
        if text and term != "postal_town":
            code = place.address.get("country_code", "").upper() if term == "country" else ""
            kinds = [term, "political"] if term in _AREAS else [term]
            components.append({"long_name": text, "short_name": code or text, "types": kinds})
    return components


def _formatted_address(place: Place, name: str, types: list[str]) -> str:
    line = place.postal_address
    leads_with_name = types[0] in RANKS and place.origin != ORIGIN and name not in line
    return ", ".join(filter(None, (name, line))) if leads_with_name else line or name


def _write_box(box: Box) -> Fields:
    return {
        "northeast": {"lat": round(box.north, 7), "lng": round(box.east, 7)},
        "southwest": {"lat": round(box.south, 7), "lng": round(box.west, 7)},
    }


def write_place(place: Place, language: str) -> Fields:
    """Everything that the details call says of a place. Other calls send a part of it."""
    name, types = place.name_in(language), _types(place)
    line, place_id = _formatted_address(place, name, types), foreign_id(place.key, ORIGIN)
    status = "CLOSED_PERMANENTLY" if place.closed else "OPERATIONAL"
    result = {
        "address_components": _components(place, name, types),
        "business_status": "establishment" in types
        and place.tags.get("google:business_status", status),
        "formatted_address": line,
        "formatted_phone_number": place.tags.get("phone"),
        "geometry": place.point and _geometry(place.point, place.extent),
        "international_phone_number": place.tags.get("phone"),
        "name": name or line.partition(", ")[0],
        "place_id": place_id,
        "reference": place_id,
        "types": types,
        "vicinity": line.removesuffix(f", {place.address.get('country')}"),
        "website": place.tags.get("website"),
    }
    return {field: value for field, value in result.items() if value not in (None, False)}


def _geometry(point: Point, extent: Box | None) -> Fields:
    return {
        "location": {"lat": round(point.lat, 7), "lng": round(point.lon, 7)},
        "viewport": _write_box(extent or Box.around(point, _VIEWPORT_RADIUS_M)),
    }


def write_geocode(place: Place, language: str) -> Fields:
    result = write_place(place, language)
    types, components = result["types"], result["address_components"]
    if (name := place.name_in(language)) and types[0] not in _COMPONENTS:
        components = [{"long_name": name, "short_name": name, "types": types}, *components]
    coarse = "APPROXIMATE" if place.effective_rank < ranks.STREET else "GEOMETRIC_CENTER"
    precision = coarse if place.effective_rank < ranks.ADDRESS else "ROOFTOP"
    bounds = {"bounds": _write_box(place.extent)} if place.extent else {}
    return {
        "address_components": components,
        "formatted_address": result["formatted_address"],
        "geometry": bounds | result.get("geometry", {}) | {"location_type": precision},
        "place_id": result["place_id"],
        "types": types,
    }


def write_prediction(place: Place, typed: str, language: str) -> Fields:
    result = write_place(place, language)
    name = result["name"]
    rest = [term for term in result["formatted_address"].split(", ") if term and term != name]
    terms, offset = [], 0
    for term in (name, *rest):
        terms.append({"offset": offset, "value": term})
        offset += len(term) + len(", ")
    start = name.lower().find(typed.strip().lower())
    matched = [{"length": len(typed.strip()), "offset": start}] if start >= 0 else []
    return {
        "description": ", ".join((name, *rest)),
        "matched_substrings": matched,
        "place_id": result["place_id"],
        "reference": result["place_id"],
        "structured_formatting": {
            "main_text": name,
            "main_text_matched_substrings": matched,
            "secondary_text": ", ".join(rest),
        },
        "terms": terms,
        "types": result["types"],
    }
