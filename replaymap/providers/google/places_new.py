"""Google's Places API (New): JSON by POST, with field masks."""

import re
from collections.abc import Mapping
from typing import Annotated, Any
from urllib.parse import quote, unquote

import msgspec

from replaymap.core import categories
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Lookup, Nearby, Purpose, Query, Search
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.providers.foreign_ids import foreign_id, key_of, read_token, write_token
from replaymap.providers.google import api, places
from replaymap.providers.google.api import MAX_RADIUS_M, MAX_RESULTS, ORIGIN, PAGE_SIZE, required
from replaymap.providers.google.places import Fields

MASK_HEADER = "x-goog-fieldmask"

# Fields that differ from the legacy ones in name alone.
_RENAMED = {
    "id": "place_id",
    "types": "types",
    "nationalPhoneNumber": "formatted_phone_number",
    "internationalPhoneNumber": "international_phone_number",
    "formattedAddress": "formatted_address",
    "shortFormattedAddress": "vicinity",
    "websiteUri": "website",
    "businessStatus": "business_status",
}
# The official clients ask for enums as numbers.
_STATUSES = {1: "OPERATIONAL", 2: "CLOSED_TEMPORARILY", 3: "CLOSED_PERMANENTLY"}
# Phone numbers and websites would put every call in a more expensive billing tier.
_OUR_FIELDS = (
    "id", "displayName", "formattedAddress", "addressComponents", "location", "types",
    "businessStatus",
)  # fmt: skip


class _Message(msgspec.Struct, frozen=True, rename="camel"):
    """Protocol buffers leave out a field that is zero, so every field has a default."""


class _LatLng(_Message, frozen=True):
    latitude: float = 0
    longitude: float = 0

    @property
    def point(self) -> Point:
        return Point.parse(lat=self.latitude, lon=self.longitude)


class _Circle(_Message, frozen=True):
    center: _LatLng = _LatLng()
    radius: Annotated[float, msgspec.Meta(ge=0, le=MAX_RADIUS_M)] = 0


class _Rectangle(_Message, frozen=True):
    low: _LatLng = _LatLng()
    high: _LatLng = _LatLng()


class _Area(_Message, frozen=True):
    circle: _Circle | None = None
    rectangle: _Rectangle | None = None

    @property
    def box(self) -> Box | None:
        if self.rectangle:
            return Box.between(self.rectangle.low.point, self.rectangle.high.point)
        return Box.around(self.circle.center.point, self.circle.radius) if self.circle else None


class _Arguments(_Message, frozen=True):
    text_query: str = ""
    input: str = ""
    language_code: str = ""
    included_type: str = ""
    included_types: tuple[str, ...] = ()
    included_primary_types: tuple[str, ...] = ()
    excluded_types: tuple[str, ...] = ()
    excluded_primary_types: tuple[str, ...] = ()
    strict_type_filtering: bool = False
    rank_preference: int | str = 0
    open_now: bool = False
    min_rating: float = 0
    price_levels: tuple[int | str, ...] = ()
    included_region_codes: tuple[str, ...] = ()
    location_bias: _Area = _Area()
    location_restriction: _Area = _Area()
    page_size: Annotated[int, msgspec.Meta(ge=0)] = 0
    max_result_count: Annotated[int, msgspec.Meta(ge=0)] = 0
    page_token: str = ""

    @property
    def limit(self) -> int:
        return min(self.page_size or self.max_result_count or PAGE_SIZE, PAGE_SIZE)

    @property
    def by_distance(self) -> bool:
        return self.rank_preference in (1, "DISTANCE")


def _arguments(request: Request) -> _Arguments:
    return request.arguments(_Arguments, _camel_case)


def _camel_case(name: str) -> str:
    """ProtoJSON accepts both `text_query` and `textQuery`."""
    return re.sub("_([a-z])", lambda match: match[1].upper(), name)


class PlacesNew(api.Api):
    prefixes = ("/v1/places",)

    def read_query(self, request: Request) -> Query | None:
        method, place_id = _route(request)
        if not method:
            return None
        given = _arguments(request)
        if method != "autocomplete" and not _mask(request):
            raise InputError("FieldMask is a required parameter. Send it as X-Goog-FieldMask.")
        if method == "details":
            return Lookup(
                (key_of(place_id, ORIGIN),), guess_city=True, language=given.language_code
            )
        if method == "searchNearby":
            return _read_nearby(given)
        bias, within = given.location_bias.box, given.location_restriction.box
        if bias and within:
            raise InputError("Only one of locationBias and locationRestriction can be set.")
        shared: Fields = {
            "forgiving": True,
            "within": within,
            "near": bias and bias.centre,
            "categories": _included(given),
            "language": given.language_code,
        }
        if method == "autocomplete":
            countries = tuple(code.lower() for code in given.included_region_codes)
            text = required(given.input, "input")
            return Search(text, Purpose.SUGGEST, 5, countries=countries, **shared)
        if given.location_restriction.circle:
            raise InputError("searchText's locationRestriction must be a rectangle.")
        shared["strict_categories"] = given.strict_type_filtering or not given.included_type
        if not (page := read_token(given.page_token) if given.page_token else (0, {})):
            return None
        limit = min(given.limit, max(1, MAX_RESULTS - page[0]))
        text = required(given.text_query, "textQuery")
        return Search(text, limit=limit, offset=page[0], **shared)

    def request_for(self, query: Query) -> Request | None:
        language = api.language_code(query)
        if isinstance(query, Lookup) and len(query.keys) == 1:
            url = f"{api.PLACES_URL}/places/{quote(foreign_id(query.keys[0], ORIGIN))}"
            url = Request.get(url, {"languageCode": language}).url
            return Request(url, headers={MASK_HEADER: ",".join(_OUR_FIELDS)})
        if not isinstance(query, Search | Nearby):
            return None
        if query.offset:
            raise InputError("Google gives later pages only for the token of the page before")
        method, fields = _write_search(query)
        mask = [f"places.{field}" for field in _OUR_FIELDS]
        mask += ["nextPageToken"] if method == "searchText" else []
        return Request.post(
            f"{api.PLACES_URL}/places:{method}",
            {name: value for name, value in (fields | {"languageCode": language}).items() if value},
            {} if method == "autocomplete" else {MASK_HEADER: ",".join(mask)},
        )

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        (method, place_id), content = _route(request), reply.json()
        if not method or reply.status != 200 or "error" in content:
            is_gone = method == "details" and content["error"]["status"] == "NOT_FOUND"
            return Answer() if is_gone else None
        given = _arguments(request)
        if method == "details":
            return Answer((places.read_place(_to_legacy(content), given.language_code, place_id),))
        if method == "autocomplete":
            suggested = (one.get("placePrediction") for one in content.get("suggestions", ()))
            results = list(map(_prediction_to_legacy, filter(None, suggested)))
        else:
            results = list(map(_to_legacy, content.get("places", ())))
        # A mask can leave nothing to tell one place from another.
        known = (result for result in results if result["place_id"] or result["name"])
        found = tuple(places.read_place(result, given.language_code) for result in known)
        is_capped = len(results) >= given.limit and (method == "searchNearby" or given.page_token)
        return Answer(found, more="nextPageToken" in content or bool(is_capped))

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        content: Fields
        given = _arguments(request)
        if given.open_now or given.min_rating or given.price_levels:
            return None  # Records hold none of these, and to ignore the filter would be wrong.
        if isinstance(query, Lookup):
            if not answer:
                return _error(404, "NOT_FOUND", "The provided Place ID is no longer valid.")
            content = _write_place(answer.places[0], answer, query.language, request)
        elif isinstance(query, Search) and query.purpose is Purpose.SUGGEST:
            content = {"suggestions": [_write_suggestion(one, query) for one in answer.places]}
        else:
            found = list(answer.places)
            area = given.location_bias.box or given.location_restriction.box
            if area and given.by_distance and isinstance(query, Search):
                found.sort(key=lambda place: area.centre.distance_m(place.point or area.centre))
            written = [_write_place(one, answer, query.language, request) for one in found]
            content = {"places": written}
            offset = query.offset + query.limit if isinstance(query, Search) else MAX_RESULTS
            if answer.more and offset < MAX_RESULTS:
                content["nextPageToken"] = write_token(offset, {})
        return Reply.of_json(_masked(content, _mask(request) or ["*"]) if answer else {})

    def write_empty(self, request: Request) -> Reply | None:
        return Reply.of_json({}) if _route(request)[0] else None

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return _error(400, "INVALID_ARGUMENT", reason)

    def page_token(self, request: Request) -> str:
        try:
            return _arguments(request).page_token
        except InputError:
            return ""

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        if not (token := (reply.json_object() or {}).get("nextPageToken")):
            return None
        fields = {name: value for name, value in request.json().items() if name != "page_token"}
        return Request.post(request.url, fields | {"pageToken": token}, request.headers)


def _route(request: Request) -> tuple[str, str]:
    """The method, which is empty if it is only replayed, and the id of the place it is about."""
    rest = unquote(request.path).removeprefix("/v1/places")
    if rest in (":searchText", ":searchNearby", ":autocomplete"):
        return rest[1:], ""
    return ("details", rest[1:]) if rest.rfind("/") == 0 and len(rest) > 1 else ("", "")


def _error(code: int, status: str, message: str) -> Reply:
    return Reply.of_json({"error": {"code": code, "message": message, "status": status}}, code)


# Field masks


def _mask(request: Request) -> list[str]:
    """The paths asked for, in one spelling: `display_name` and `displayName` both work."""
    params = request.params
    text = request.headers.get(MASK_HEADER) or params.get("fields") or params.get("$fields", "")
    return [path for path in text.replace("_", "").replace(" ", "").lower().split(",") if path]


def _masked(value: Any, paths: list[str]) -> Any:
    if "*" in paths or "" in paths:
        return value
    if isinstance(value, list):
        return [_masked(item, paths) for item in value]
    if not isinstance(value, dict):
        return value
    below: dict[str, list[str]] = {}
    for head, _, rest in (path.partition(".") for path in paths):
        below.setdefault(head, []).append(rest)
    asked = (name for name in value if name.lower() in below)
    return {name: _masked(value[name], below[name.lower()]) for name in asked}


# Requests


def _included(given: _Arguments) -> tuple[str, ...]:
    """The categories that pass both kinds of filter by type."""
    tags = categories.google_filter((given.included_type, *given.included_types))
    primary = categories.google_filter(given.included_primary_types)
    if not (tags and primary):
        return tags or primary
    both = [tag for tag in tags if categories.is_among(tag, primary)]
    both += [tag for tag in primary if categories.is_among(tag, tags)]
    return tuple(dict.fromkeys(both)) or ("google=none",)


def _read_nearby(given: _Arguments) -> Nearby:
    if not (circle := given.location_restriction.circle):
        raise InputError("locationRestriction.circle is required.")
    if given.max_result_count > PAGE_SIZE:
        raise InputError(f"maxResultCount must be between 1 and {PAGE_SIZE}, inclusively.")
    if set(given.included_types) & set(given.excluded_types):
        raise InputError("A type can't be in both includedTypes and excludedTypes.")
    excluded = (*given.excluded_types, *given.excluded_primary_types)
    return Nearby(
        circle.center.point,
        circle.radius,
        categories=_included(given),
        limit=given.limit,
        excluded_categories=categories.google_filter(excluded),
        by_prominence=not given.by_distance,
        language=given.language_code,
    )


def _lat_lng(lat: float, lon: float) -> Fields:
    return {"latitude": round(lat, 7), "longitude": round(lon, 7)}


def _circle(centre: Point, radius_m: float) -> Fields:
    return {"circle": {"center": _lat_lng(centre.lat, centre.lon), "radius": round(radius_m, 1)}}


def _write_types(tags: tuple[str, ...]) -> list[str]:
    return list(dict.fromkeys(kind.google for kind in categories.kinds_for(tags)))


def _write_search(query: Search | Nearby) -> tuple[str, Fields]:
    types = _write_types(query.categories)
    if isinstance(query, Nearby) and not query.text:
        return "searchNearby", {
            "includedTypes": types,
            "excludedTypes": _write_types(query.excluded_categories),
            "locationRestriction": _circle(query.centre, min(query.radius_m, MAX_RADIUS_M)),
            "maxResultCount": min(query.limit, PAGE_SIZE),
            "rankPreference": None if query.by_prominence else "DISTANCE",
        }
    if isinstance(query, Nearby):
        box = Box.around(query.centre, query.radius_m)
        query = Search(query.text, limit=query.limit, within=box)
    fields: Fields = {}
    if within := query.within:
        low, high = _lat_lng(within.south, within.west), _lat_lng(within.north, within.east)
        fields["locationRestriction"] = {"rectangle": {"low": low, "high": high}}
    elif near := query.near:
        fields["locationBias"] = _circle(near, 5000)
    text = query.text_and_city
    if query.purpose is Purpose.SUGGEST:
        filters = {"includedPrimaryTypes": types, "includedRegionCodes": query.countries}
        return "autocomplete", {"input": text, **filters, **fields}
    if len(types) == 1:
        fields |= {"includedType": types[0], "strictTypeFiltering": query.strict_categories}
    return "searchText", {"textQuery": text, "pageSize": min(query.limit, PAGE_SIZE), **fields}


# Places


def _to_legacy(place: Mapping[str, Any]) -> Fields:
    result = {old: place[new] for new, old in _RENAMED.items() if new in place}
    result.setdefault("place_id", place.get("name", "").removeprefix("places/"))
    result["name"] = place.get("displayName", {}).get("text", "")
    if isinstance(status := result.get("business_status"), int):
        result["business_status"] = _STATUSES.get(status)
    if (at := place.get("location")) is not None:
        location = {"lat": at.get("latitude", 0), "lng": at.get("longitude", 0)}
        result["geometry"] = {"location": location}
    result["address_components"] = [
        {
            "long_name": part.get("longText", ""),
            "short_name": part.get("shortText", ""),
            "types": part.get("types", []),
        }
        for part in place.get("addressComponents", ())
    ]
    return result


def _prediction_to_legacy(prediction: Mapping[str, Any]) -> Fields:
    texts = prediction.get("structuredFormat") or {"mainText": prediction.get("text", {})}
    return {
        "place_id": prediction.get("placeId"),
        "name": texts["mainText"].get("text", ""),
        "vicinity": texts.get("secondaryText", {}).get("text", ""),
        "types": prediction.get("types", ()),
    }


def _write_place(place: Place, answer: Answer, language: str, request: Request) -> Fields:
    result, code = places.write_place(place, language), language or "en"
    fields: Fields = {"name": f"places/{result['place_id']}"}
    fields |= {new: result[old] for new, old in _RENAMED.items() if old in result}
    fields["displayName"] = {"text": result["name"], "languageCode": code}
    fields["primaryType"] = categories.google_types(place.category)[0]
    fields["addressComponents"] = [
        {
            "longText": part["long_name"],
            "shortText": part["short_name"],
            "types": part["types"],
            "languageCode": code,
        }
        for part in result["address_components"]
    ]
    if geometry := result.get("geometry"):
        corners = (geometry["location"], *geometry["viewport"].values())
        fields["location"], high, low = (_lat_lng(at["lat"], at["lng"]) for at in corners)
        fields["viewport"] = {"low": low, "high": high}
    if place.origin != ORIGIN:
        fields["attributions"] = [{"provider": answer.terms_of(place).credit}]
    if "businessStatus" in fields and "enum-encoding" in request.url:
        numbers = {status: number for number, status in _STATUSES.items()}
        fields["businessStatus"] = numbers.get(fields["businessStatus"], 0)
    return fields


def _write_suggestion(place: Place, query: Search) -> Fields:
    old = places.write_prediction(place, query.text, query.language)
    texts = old["structured_formatting"]
    matches = [
        {"startOffset": match["offset"], "endOffset": match["offset"] + match["length"]}
        for match in old["matched_substrings"]
    ]
    prediction = {
        "place": f"places/{old['place_id']}",
        "placeId": old["place_id"],
        "text": {"text": old["description"], "matches": matches},
        "structuredFormat": {
            "mainText": {"text": texts["main_text"], "matches": matches},
            "secondaryText": {"text": texts["secondary_text"]},
        },
        "types": old["types"],
    }
    return {"placePrediction": prediction}
