"""AMAP's requests, to and from neutral queries."""

import re
from typing import Annotated, Any

import msgspec

from replaymap.core import categories
from replaymap.core.messages import Request
from replaymap.core.queries import Lookup, MapView, Marker, Nearby, Purpose, Query, Reverse, Search
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.providers.amap.places import ORIGIN, read_location, write_location
from replaymap.providers.foreign_ids import foreign_id, key_of

MAX_RADIUS_M = 50_000
_AROUND_RADIUS_M = 5000
_REGEO_RADIUS_M, _MAX_REGEO_RADIUS_M = 1000, 3000
_MAX_PAGE_SIZE = 25
_MAX_IDS = 10
_MAX_ZOOM = 17
_ZOOM_OFFSET = 1
"""A static map at zoom z has the scale of tiles at zoom z + 1."""
_MAX_SIDE_PX = 1024

# With no keyword and no types, AMAP searches only three of these.
_ALL_TYPES = "|".join(f"{group:02}0000" for group in range(1, 21))

_EVERYWHERE = ("全国", "100000")

_Count = Annotated[int, msgspec.Meta(ge=0, le=10_000)]


class _Arguments(msgspec.Struct, frozen=True):
    keywords: str = ""
    address: str = ""
    id: str = ""
    types: str = ""
    type: str = ""
    city: str = ""
    region: str = ""
    citylimit: str = ""
    city_limit: str = ""
    location: str = ""
    polygon: str = ""
    radius: Annotated[float, msgspec.Meta(ge=0)] | None = None
    sortrule: str = ""
    extensions: str = ""
    poitype: str = ""
    offset: _Count = 20
    page: _Count = 1
    page_size: _Count = 10
    page_num: _Count = 1
    batch: str = ""
    zoom: Annotated[int, msgspec.Meta(ge=1, le=_MAX_ZOOM)] | None = None
    size: str = "400*400"
    scale: Annotated[int, msgspec.Meta(ge=1, le=2)] = 1
    markers: str = ""
    labels: str = ""
    paths: str = ""


def paging(request: Request) -> tuple[int, int]:
    """The page's size and its number. Each version ignores the other's parameters."""
    given = request.arguments(_Arguments)
    is_v5 = request.path.startswith("/v5/")
    size, number = (given.page_size, given.page_num) if is_v5 else (given.offset, given.page)
    return min(size or 20, _MAX_PAGE_SIZE), max(number, 1)


def read_query(endpoint: str, request: Request) -> Query | None:
    given = request.arguments(_Arguments)
    city = "" if (named := given.region or given.city) in _EVERYWHERE else named
    match endpoint.removeprefix("/v3").removeprefix("/v5"):
        case "/place/text" | "/place/around" | "/place/polygon":
            return _read_search(endpoint, given, city, *paging(request))
        case "/place/detail":
            ids = _required(given.id, "id").split("|")
            if len(ids) > _MAX_IDS:
                raise InputError(f"at most {_MAX_IDS} ids can be looked up at once")
            return Lookup(tuple(key_of(text.strip(), ORIGIN) for text in ids), guess_city=True)
        case "/assistant/inputtips":
            return Search(
                _required(given.keywords, "keywords"),
                Purpose.SUGGEST,
                forgiving=True,
                city=city,
                strict_city=_limits_city(endpoint, given),
                near=read_location(given.location) if given.location else None,
                categories=categories.amap_filter(given.type),
            )
        case "/geocode/geo" if given.batch != "true":
            text = _required(given.address, "address")
            return Search(text, Purpose.GEOCODE, forgiving=True, city=city)
        case "/geocode/regeo" if given.batch != "true":
            return _read_reverse(given)
        case "/staticmap" if given.location and given.zoom and not (given.paths or given.labels):
            width, height = _read_size(given.size)
            centre, markers = read_location(given.location), _read_markers(given.markers)
            zoom = given.zoom + _ZOOM_OFFSET
            return MapView(centre, zoom, width, height, scale=given.scale, markers=markers)
    return None


def _required(value: str, name: str) -> str:
    if not value.strip():
        raise InputError(f"{name} is missing")
    return value


def _limits_city(endpoint: str, given: _Arguments) -> bool:
    """Whether the city is a filter. By default it is only a preference."""
    limit = given.city_limit if endpoint.startswith("/v5") else given.citylimit
    return limit.lower() == "true" or not (given.region or given.city)


def _read_reverse(given: _Arguments) -> Reverse:
    point = read_location(_required(given.location, "location"))
    if given.extensions != "all":
        return Reverse(point, guess_city=True)
    radius_m = min(given.radius or _REGEO_RADIUS_M, _MAX_REGEO_RADIUS_M)
    return Reverse(
        point,
        surroundings_m=radius_m,
        categories=categories.amap_filter(given.poitype),
        guess_city=True,
    )


def _read_search(endpoint: str, given: _Arguments, city: str, size: int, page: int) -> Query | None:
    text = given.keywords.replace("|", " ")
    shared: dict[str, Any] = {
        "categories": () if given.types == _ALL_TYPES else categories.amap_filter(given.types),
        "limit": size,
        "offset": size * (page - 1),
    }
    if endpoint.endswith("/around"):
        centre = read_location(_required(given.location, "location"))
        radius_m = _AROUND_RADIUS_M if given.radius is None else min(given.radius, MAX_RADIUS_M)
        return Nearby(centre, radius_m, text, by_prominence=given.sortrule == "weight", **shared)
    if endpoint.endswith("/text"):
        _required(text or given.types, "keywords or types")
        strict_city = _limits_city(endpoint, given)
        return Search(text, forgiving=True, city=city, strict_city=strict_city, **shared)
    corners = re.split("[|;]", _required(given.polygon, "polygon"))
    if len(corners) != 2:
        return None
    a, b = map(read_location, corners)
    box = Box(min(a.lat, b.lat), min(a.lon, b.lon), max(a.lat, b.lat), max(a.lon, b.lon))
    return Search(text, forgiving=True, within=box, **shared)


def _read_size(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"([1-9][0-9]{0,3})\*([1-9][0-9]{0,3})", text)
    if not match or max(map(int, match.groups())) > _MAX_SIDE_PX:
        raise InputError(f"size must be WIDTH*HEIGHT, each at most {_MAX_SIDE_PX}")
    return int(match[1]), int(match[2])


def _read_markers(text: str) -> tuple[Marker, ...]:
    """From `size,colour,label:lon,lat;lon,lat|...`."""
    markers = []
    for group in filter(None, text.split("|")):
        style, _, locations = group.rpartition(":")
        size, colour, label, *_ = [*style.split(","), "", ""]
        if size == "-1":  # A custom icon.
            colour = label = ""
        markers += [
            Marker(read_location(location), label, colour.replace("0x", "#"))
            for location in locations.split(";")
        ]
    return tuple(markers)


def write_query(query: Query) -> tuple[str, dict[str, object]] | None:
    """The path and parameters that ask a query, if AMAP can be asked it."""
    match query:
        case Search(purpose=Purpose.GEOCODE):
            return "/v3/geocode/geo", {"address": query.text, "city": query.city or None}
        case Search(purpose=Purpose.SUGGEST):
            return "/v3/assistant/inputtips", {
                "keywords": query.text,
                "type": _write_types(query.categories),
                "location": write_location(query.near) or None,
                **_write_city(query),
            }
        case Search(within=Box() as box):
            corners = (Point(box.north, box.west), Point(box.south, box.east))
            polygon = "|".join(map(write_location, corners))
            return "/v3/place/polygon", {"polygon": polygon, **_write_search(query)}
        case Search():
            return "/v3/place/text", _write_search(query) | _write_city(query)
        case Nearby():
            circle = {"location": write_location(query.centre), "radius": round(query.radius_m)}
            order = {"sortrule": "weight" if query.by_prominence else None}
            return "/v3/place/around", circle | order | _write_search(query)
        case Lookup():
            ids = "|".join(foreign_id(key, ORIGIN) for key in query.keys)
            if len(query.keys) == 1:
                return "/v3/place/detail", {"id": ids}
            return "/v5/place/detail", {"id": ids, "show_fields": "business"}
        case Reverse():
            return "/v3/geocode/regeo", {
                "location": write_location(query.point),
                "extensions": "all" if query.surroundings_m else None,
                "radius": round(query.surroundings_m) or None,
                "poitype": _write_types(query.categories),
            }
        case MapView(layer="road"):
            markers = (
                f"mid,{_write_colour(marker.colour)},{marker.label}:{write_location(marker.point)}"
                for marker in query.markers
            )
            return "/v3/staticmap", {
                "location": write_location(query.centre),
                "zoom": max(1, min(round(query.zoom) - _ZOOM_OFFSET, _MAX_ZOOM)),
                "size": f"{query.width}*{query.height}",
                "scale": query.scale if query.scale > 1 else None,
                "markers": "|".join(markers) or None,
            }
    return None


def _write_colour(colour: str) -> str:
    return colour.replace("#", "0x") if colour.startswith("#") else ""


def _write_city(query: Search) -> dict[str, object]:
    limit = "true" if query.strict_city else None
    return {"city": query.city, "citylimit": limit} if query.city else {}


def _write_types(tags: tuple[str, ...]) -> str | None:
    return "|".join(dict.fromkeys(kind.amap_code for kind in categories.kinds_for(tags))) or None


def _write_search(query: Search | Nearby) -> dict[str, object]:
    size = max(1, min(query.limit, _MAX_PAGE_SIZE))
    is_sweep = not query.text and (isinstance(query, Nearby) or query.within is not None)
    return {
        "keywords": query.text or None,
        "types": _write_types(query.categories) or (_ALL_TYPES if is_sweep else None),
        "offset": None if size == 20 else size,
        "page": query.offset // size + 1 if query.offset else None,
        # A sweep pays the same for every field, and no details call follows it.
        "extensions": "all" if is_sweep else None,
    }
