"""Nominatim's requests as neutral queries."""

import re
from collections.abc import Mapping
from typing import Final

from replaymap.core.messages import Request
from replaymap.core.queries import Lookup, Query, Reverse, Search
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.providers.nominatim.numeric_ids import FIRST_SIMULATED, OSM_ID, key_of_osm_id

RANK_AT_ZOOM: Final = (2, 2, 2, 4, 4, 8, 10, 10, 12, 12, 16, 17, 18, 19, 22, 25, 26, 27, 30)

_FORMATS = ("xml", "geojson", "geocodejson", "json", "jsonv2")
_STRUCTURED = ("amenity", "street", "city", "county", "state", "country", "postalcode")
_MAX_LIMIT = 50
_COORDINATES = re.compile(r"\s*(-?[0-8]?\d\.\d+)[,\s]+(-?(?:1[0-7]|\d)?\d\.\d+)\s*")


def read_query(endpoint: str, request: Request) -> Query | None:
    params = request.params
    if params.get("format", "xml") not in _FORMATS:
        raise InputError(f"Parameter 'format' must be one of: {', '.join(_FORMATS)}")
    language = params.get("accept-language") or request.headers.get("accept-language", "")
    language = "" if language == "*" else language.replace(" ", "")
    match endpoint:
        case "/search":
            if typed := _COORDINATES.fullmatch(params.get("q", "")[:100]):
                return Reverse(Point.parse(lat=typed[1], lon=typed[2]), language=language)
            return _read_search(params, language)
        case "/reverse":
            point = Point.parse(lat=_required(params, "lat"), lon=_required(params, "lon"))
            zoom = min(max(_integer(params, "zoom", 18), 0), 18)
            return Reverse(point, RANK_AT_ZOOM[zoom], language=language)
        case "/lookup":
            ids = (text.strip().upper() for text in params.get("osm_ids", "").split(","))
            keys = tuple(key_of_osm_id(text) for text in ids if OSM_ID.fullmatch(text))
            if len(keys) > _MAX_LIMIT:
                raise InputError("Too many object IDs.")
            return Lookup(keys, language=language)
    return None


def _required(params: Mapping[str, str], name: str) -> str:
    if name not in params:
        raise InputError(f"Parameter '{name}' missing.")
    return params[name]


def _integer(params: Mapping[str, str], name: str, default: int) -> int:
    try:
        return int(params.get(name, default))
    except ValueError:
        raise InputError(f"Parameter '{name}' must be a number.") from None


def flag(params: Mapping[str, str], name: str, default: bool = False) -> bool:
    return params[name] != "0" if name in params else default


def _read_search(params: Mapping[str, str], language: str) -> Search:
    parts = [params[name] for name in _STRUCTURED if params.get(name)]
    if parts and "q" in params:
        raise InputError("Structured query parameters cannot be used together with 'q' parameter.")
    if not parts and "q" not in params:
        raise InputError("Nothing to search for.")
    box = _viewbox(params["viewbox"]) if params.get("viewbox") else None
    bounded = flag(params, "bounded")
    seen = re.findall(r"([NWR]?)([0-9]{1,2000})", params.get("exclude_place_ids", "").upper())
    own = tuple(
        key_of_osm_id((kind or "N") + n) for kind, n in seen if kind or int(n) >= FIRST_SIMULATED
    )
    return Search(
        params.get("q") or ", ".join(parts),
        limit=min(max(_integer(params, "limit", 10), 1), _MAX_LIMIT),
        # A live server's numbers name nothing here, but they count the results already seen.
        offset=len(seen) - len(own),
        countries=tuple(re.findall(r"\b[a-z]{2}\b", params.get("countrycodes", "").lower())),
        within=box if bounded else None,
        near=box.centre if box and not bounded else None,
        exclude=own,
        language=language,
    )


def _viewbox(text: str) -> Box:
    numbers = text.split(",")
    if len(numbers) != 4:
        raise InputError("Bad parameter 'viewbox'. Expected 4 coordinates.")
    a, b = (Point.parse(lon=numbers[at], lat=numbers[at + 1]) for at in (0, 2))
    return Box(min(a.lat, b.lat), min(a.lon, b.lon), max(a.lat, b.lat), max(a.lon, b.lon))
