"""Google's Geocoding API and its legacy Places API, which share their formats."""

import html
from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from replaymap.core import categories, ranks
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Lookup, Nearby, Purpose, Query, Reverse, Search
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.point import Box
from replaymap.providers.foreign_ids import key_of, read_token, write_token
from replaymap.providers.google import api, places
from replaymap.providers.google.api import MAX_RADIUS_M, ORIGIN, PAGE_SIZE, read_point, required

_LISTED = ("business_status", "geometry", "name", "place_id", "reference", "types")


class _Endpoint(NamedTuple):
    payload: str
    """The reply's field that holds the places."""
    fields: tuple[str, ...] = ()
    """The default fields of each place. Empty for all of them."""
    attributed: bool = False


_ENDPOINTS = {
    "geocode": _Endpoint("results"),
    "textsearch": _Endpoint("results", (*_LISTED, "formatted_address"), attributed=True),
    "nearbysearch": _Endpoint("results", (*_LISTED, "vicinity"), attributed=True),
    "findplacefromtext": _Endpoint("candidates", ("place_id",)),
    "autocomplete": _Endpoint("predictions"),
    "details": _Endpoint("result", attributed=True),
}
_FIELD_SPELLINGS = {"address_component": "address_components", "type": "types"}
# Records hold no hours or prices, and a reply that ignored such a filter would be wrong.
_NEVER_SIMULATED = ("opennow", "minprice", "maxprice")


class _Arguments(msgspec.Struct, frozen=True, omit_defaults=True):
    query: str = ""
    input: str = ""
    keyword: str = ""
    name: str = ""
    address: str = ""
    components: str = ""
    bounds: str = ""
    latlng: str = ""
    result_type: str = ""
    location: str = ""
    radius: Annotated[float, msgspec.Meta(ge=0)] | None = None
    rankby: Literal["prominence", "distance"] = "prominence"
    strictbounds: str = ""
    locationbias: str = ""
    locationrestriction: str = ""
    type: str = ""
    types: str = ""
    place_id: str = ""
    placeid: str = ""
    language: str = ""


class Legacy(api.Api):
    prefixes = ("/maps/api/geocode/", "/maps/api/place/")

    def read_query(self, request: Request) -> Query | None:
        name = _endpoint_name(request)
        offset = 0
        if token := self.page_token(request):
            if not (own := read_token(token)):
                return None
            offset, request = own[0], Request.get(request.url.partition("?")[0], own[1])
        given = request.arguments(_Arguments)
        place_id = given.place_id or given.placeid
        if name == "details" or (name == "geocode" and place_id):
            key = key_of(required(place_id, "place_id"), ORIGIN)
            return Lookup((key,), guess_city=True, language=given.language)
        match name:
            case "geocode":
                return _read_geocode(given)
            case "nearbysearch":
                return _read_nearby(given, offset)
            case "textsearch":
                required(given.query or given.type, "query")
                return _read_search(given, given.query, Purpose.PLACES, PAGE_SIZE, offset)
            case "findplacefromtext":
                return _read_search(given, required(given.input, "input"), Purpose.PLACES, 1)
            case "autocomplete":
                return _read_search(given, required(given.input, "input"), Purpose.SUGGEST, 5)
        return None

    def request_for(self, query: Query) -> Request | None:
        """Geocoding only: new keys can't use the legacy Places API."""
        params: dict[str, object]
        match query:
            case Search(purpose=Purpose.GEOCODE):
                box, filters = query.within, [f"country:{code}" for code in query.countries]
                params = {
                    "address": query.text_and_city,
                    "components": "|".join(filters) or None,
                    "bounds": box and f"{box.south},{box.west}|{box.north},{box.east}",
                }
            case Reverse():
                coarse = [term for term, rank in places.RANKS.items() if rank <= query.max_rank]
                params = {
                    "latlng": api.write_point(query.point),
                    "result_type": "|".join(coarse) if query.max_rank < ranks.ADDRESS else None,
                }
            case _:
                return None
        return Request.get(
            f"{api.MAPS_URL}/geocode/json", params | {"language": api.language_code(query)}
        )

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        name, content, params = _endpoint_name(request), reply.json(), request.params
        language = params.get("language", "")
        endpoint = _ENDPOINTS[name]
        if content["status"] != "OK":
            return Answer() if content["status"] in ("ZERO_RESULTS", "NOT_FOUND") else None
        payload = content[endpoint.payload]
        if name == "details":
            asked_id = params.get("place_id") or params["placeid"]
            return Answer((places.read_place(payload, language, asked_id),))
        read = places.read_prediction if name == "autocomplete" else places.read_place
        found = tuple(read(result, language) for result in payload)
        # A full last page of several is the cap, and a smaller area would give more.
        is_capped = len(found) >= PAGE_SIZE and bool(self.page_token(request))
        return Answer(found, more="next_page_token" in content or is_capped)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        name = _endpoint_name(request)
        # The official Python client sends "None" for a filter that was not set.
        filters = {request.params.get(one, "").lower() for one in _NEVER_SIMULATED}
        if filters - {"", "false", "none"}:
            return None
        if not answer:
            return self.write_empty(request)
        results = [_write_result(name, place, request, query) for place in answer.places]
        if name == "geocode" and answer.partial:
            results = [result | {"partial_match": True} for result in results]
        content = _content(name, "OK", results)
        if "html_attributions" in content:
            others = (place for place in answer.places if place.origin != ORIGIN)
            credited = dict.fromkeys(answer.terms_of(place).credit for place in others)
            content["html_attributions"] = list(map(html.escape, credited))
        is_paged = answer.more and name in ("textsearch", "nearbysearch")
        if is_paged and isinstance(query, Search | Nearby):
            own = read_token(self.page_token(request))
            given = msgspec.to_builtins(request.arguments(_Arguments))
            search = own[1] if own else {field: str(value) for field, value in given.items()}
            if (offset := query.offset + PAGE_SIZE) < api.MAX_RESULTS:
                content["next_page_token"] = write_token(offset, search)
        return Reply.of_json(content)

    def write_empty(self, request: Request) -> Reply | None:
        if not (name := _endpoint_name(request)):
            return None
        return Reply.of_json(_content(name, "NOT_FOUND" if name == "details" else "ZERO_RESULTS"))

    def write_refusal(self, request: Request, reason: str) -> Reply:
        content = _content(_endpoint_name(request) or "geocode", "INVALID_REQUEST")
        return Reply.of_json({"error_message": reason} | content)

    def page_token(self, request: Request) -> str:
        return request.params.get("pagetoken", "") if "pagetoken=" in request.url else ""

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        token = (reply.json_object() or {}).get("next_page_token")
        return request.with_params(pagetoken=token, signature=None) if token else None


def _endpoint_name(request: Request) -> str:
    """Empty for XML, photos and whatever else is only replayed."""
    *_, name, layout = request.path.split("/")
    return name if layout == "json" and name in _ENDPOINTS else ""


def _categories(given: _Arguments, purpose: Purpose = Purpose.PLACES) -> tuple[str, ...]:
    """Autocomplete takes several types. A search takes the first of `a|b`, and ignores `a,b`."""
    types = (given.type or given.types).split("|")
    if purpose is not Purpose.SUGGEST:
        types = [] if "," in types[0] else types[:1]
    return categories.google_filter(types)


def _components(given: _Arguments) -> list[tuple[str, str]]:
    return [part.partition(":")[::2] for part in given.components.split("|") if part]


def _countries(given: _Arguments) -> tuple[str, ...]:
    named = (text for kind, text in _components(given) if kind == "country")
    return tuple(text.lower() for text in named if len(text) == 2 and text.isascii())


def _read_area(text: str) -> Box | None:
    """From `circle:radius@lat,lng`, `rectangle:low|high` or `point:lat,lng`."""
    shape, _, rest = text.partition(":")
    if shape == "rectangle":
        return api.read_box(rest)
    if shape not in ("circle", "point"):
        return None
    radius, _, centre = rest.rpartition("@")
    if not (radius or "0").replace(".", "", 1).isdecimal():
        raise InputError("Invalid request. A circle's radius must be a number.")
    return Box.around(read_point(centre), min(float(radius or 0), MAX_RADIUS_M))


def _read_search(
    given: _Arguments, text: str, purpose: Purpose, limit: int, offset: int = 0
) -> Search:
    bias, within = _read_area(given.locationbias), _read_area(given.locationrestriction)
    near = read_point(given.location) if given.location else bias.centre if bias else None
    if near and given.radius and given.strictbounds.lower() == "true":
        within = Box.around(near, min(given.radius, MAX_RADIUS_M))
    return Search(
        text,
        purpose,
        limit,
        offset,
        forgiving=True,
        countries=_countries(given),
        within=within,
        near=near,
        categories=_categories(given, purpose),
        language=given.language,
    )


def _read_nearby(given: _Arguments, offset: int) -> Nearby:
    centre = read_point(required(given.location, "location"))
    text, by_prominence = f"{given.keyword} {given.name}".strip(), given.rankby == "prominence"
    if by_prominence and given.radius is None:
        raise InputError("Invalid request. Missing the 'radius' parameter.")
    if not by_prominence and (given.radius is not None or not (text or given.type or given.types)):
        raise InputError(
            "Invalid request. 'rankby=distance' takes a keyword or type, and no radius."
        )
    return Nearby(
        centre,
        MAX_RADIUS_M if given.radius is None else min(given.radius, MAX_RADIUS_M),
        text,
        _categories(given),
        PAGE_SIZE,
        offset,
        by_prominence=by_prominence,
        language=given.language,
    )


def _read_geocode(given: _Arguments) -> Query:
    if given.latlng:
        finest = max(places.RANKS.get(term, ranks.POI) for term in given.result_type.split("|"))
        return Reverse(read_point(given.latlng), finest, guess_city=True, language=given.language)
    countries, components = _countries(given), _components(given)
    parts = [given.address, *(text for _, text in components if text.lower() not in countries)]
    if not any(parts) and not countries:
        raise InputError(
            "Invalid request. Missing the 'address', 'components', 'latlng' or 'place_id' "
            "parameter."
        )
    return Search(
        ", ".join(filter(None, parts)),
        Purpose.GEOCODE,
        # Geocoding gives its best guess, where a search gives a list.
        limit=1,
        forgiving=True,
        countries=countries,
        near=api.read_box(given.bounds).centre if given.bounds else None,
        categories=() if any(parts) else ("place=country",),
        language=given.language,
    )


def _write_result(name: str, place: Place, request: Request, query: Query) -> dict[str, Any]:
    if name == "geocode":
        return places.write_geocode(place, query.language)
    if name == "autocomplete" and isinstance(query, Search):
        return places.write_prediction(place, query.text, query.language)
    result, fields = places.write_place(place, query.language), _ENDPOINTS[name].fields
    if name in ("details", "findplacefromtext") and (asked := request.params.get("fields")):
        tops = (field.partition("/")[0] for field in asked.split(","))
        fields = tuple(_FIELD_SPELLINGS.get(field, field) for field in tops)
    return {field: value for field, value in result.items() if field in fields or not fields}


def _content(name: str, status: str, results: list[Any] | None = None) -> dict[str, Any]:
    endpoint = _ENDPOINTS[name]
    content: dict[str, Any] = {"html_attributions": []} if endpoint.attributed else {}
    if name != "details":
        content[endpoint.payload] = results or []
    elif results:
        content[endpoint.payload] = results[0]
    return content | {"status": status}
