"""Nominatim's requests as neutral queries."""

from typing import Final

from msgspec import structs

from replaymap.core import ranks
from replaymap.core.layers import Layer
from replaymap.core.messages import Request
from replaymap.core.queries import Lookup, Query, Reverse, Search
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.providers.nominatim import parameters
from replaymap.providers.nominatim.numeric_ids import FIRST_SIMULATED, OSM_ID, key_of_osm_id
from replaymap.providers.nominatim.parameters import STRUCTURED, Output, Params, flag, integer
from replaymap.providers.nominatim.query_text import take_category, take_position

ENDPOINTS: Final = ("/search", "/reverse", "/lookup")
RANK_AT_ZOOM: Final = (2, 2, 2, 4, 4, 8, 10, 10, 12, 12, 16, 17, 18, 19, 22, 25, 26, 27, 30)

_MAX_LIMIT = 50
_AROUND_COORDINATES_M = 11_120  # A tenth of a degree.
# The range of results' ranks: by `featureType`, and by a structured search's smallest part.
_FEATURE_RANKS = {"country": (4, 4), "state": (8, 8), "city": (14, 16), "settlement": (8, 20)}
_PART_RANKS = {
    "amenity": (26, 30), "street": (26, 30), "city": (13, 25), "county": (10, 12),
    "state": (5, 9), "postalcode": (5, 11), "country": (4, 4),
}  # fmt: skip


def read_query(endpoint: str, request: Request) -> Query | None:
    """None for another endpoint, and for a position that is not on the globe."""
    if endpoint not in ENDPOINTS:
        return None
    params = request.params
    output = Output.read(endpoint, params)
    read = {"/search": _read_search, "/reverse": _read_reverse, "/lookup": _read_lookup}[endpoint]
    if (query := read(params)) is None:
        return None
    accepted = params.get("accept-language") or request.headers.get("accept-language", "")
    language = parameters.languages(accepted)
    return structs.replace(query, language=language, outlines=bool(output.outline))


def _read_reverse(params: Params) -> Query | None:
    lon, lat = parameters.number(params, "lon"), parameters.number(params, "lat")
    zoom = min(max(integer(params, "zoom", 18), 0), 18)
    query = Reverse(Point(lat, lon), RANK_AT_ZOOM[zoom], layers=parameters.layers(params))
    return query if _is_on_globe(query.point) else None


def _read_lookup(params: Params) -> Query | None:
    ids = (text.strip().upper() for text in params.get("osm_ids", "").split(","))
    keys = tuple(key_of_osm_id(text) for text in ids if OSM_ID.fullmatch(text))
    if len(keys) > _MAX_LIMIT:
        raise InputError("Too many object IDs.")
    return Lookup(keys)


def _read_search(params: Params) -> Query | None:
    parts = {name: params[name] for name in STRUCTURED if params.get(name)}
    if parts and "q" in params:
        raise InputError(
            f"Structured query parameters({', '.join(STRUCTURED)})"
            " cannot be used together with 'q' parameter."
        )
    if not parts and "q" not in params:
        raise InputError("Nothing to search for.")
    query = _read_filters(params)
    return _structured(query, parts) if parts else _free_form(query, params["q"])


def _read_filters(params: Params) -> Search:
    box, bounded = parameters.viewbox(params), flag(params, "bounded")
    seen = parameters.excluded_ids(params)
    own = tuple(
        key_of_osm_id(f"N{text}" if text.isdecimal() else text)
        for text in seen
        if not text.isdecimal() or int(text) >= FIRST_SIMULATED
    )
    lowest, highest = _FEATURE_RANKS.get(params.get("featureType", ""), (0, ranks.POI))
    return Search(
        "",
        limit=min(max(integer(params, "limit", 10), 1), _MAX_LIMIT),
        # A live server's numbers name nothing here, but they count the results already seen.
        offset=len(seen) - len(own),
        countries=parameters.countries(params),
        within=box if bounded else None,
        near=box.centre if box and not bounded else None,
        exclude=own,
        layers=(Layer.ADDRESS,) if "featureType" in params else parameters.layers(params),
        min_rank=lowest,
        max_rank=highest,
        dedupe=flag(params, "dedupe", default=True),
    )


def _structured(query: Search, parts: dict[str, str]) -> Search:
    lowest, highest = _PART_RANKS[next(iter(parts))]
    layers = (Layer.ADDRESS, Layer.POI) if "amenity" in parts else (Layer.ADDRESS,)
    return structs.replace(
        query,
        text=", ".join(parts.values()),
        layers=query.layers or layers,
        min_rank=max(query.min_rank, lowest),
        max_rank=min(query.max_rank, highest),
    )


def _free_form(query: Search, text: str) -> Query | None:
    text, point = take_position(text)
    if point:
        if not _is_on_globe(point):
            return None
        if not text:
            return Reverse(point, query.max_rank, layers=query.layers)
        query = structs.replace(query, near=point, radius_m=_AROUND_COORDINATES_M)
    text, category = take_category(text)
    if category:
        return structs.replace(query, categories=(category,), landmark=text)
    return structs.replace(query, text=text) if text.strip() else None


def _is_on_globe(point: Point) -> bool:
    return abs(point.lat) <= 90 and abs(point.lon) <= 180
