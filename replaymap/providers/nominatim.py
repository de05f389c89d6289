"""Nominatim, OpenStreetMap's geocoder: search, reverse and lookup."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import urlencode
from xml.etree import ElementTree

import msgspec

from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.messages import Reply, Request
from replaymap.providers.queries import Answer, Lookup, Query, Reverse, Search
from replaymap.providers.records import Place
from replaymap.providers.secrets import SECRET_NAMES

_LICENCE = "Data © OpenStreetMap contributors, ODbL 1.0. http://osm.org/copyright"
_OSM_TYPES = {"N": "node", "W": "way", "R": "relation"}
_OSM_ID = re.compile(r"([NWR])([0-9]{1,2000})")
_FORMATS = ("xml", "geojson", "geocodejson", "json", "jsonv2")
_STRUCTURED = ("amenity", "street", "city", "county", "state", "country", "postalcode")
_RANK_AT_ZOOM = (2, 2, 2, 4, 4, 8, 10, 10, 12, 12, 16, 17, 18, 19, 22, 25, 26, 27, 30)
_MAX_LIMIT = 50

# Nominatim's ids are numbers. Ours start above any real one, so that the two can be told apart.
_OWN_OSM = 10**14
_OWN_GEONAMES = 2 * 10**14
_OWN_OTHER = 3 * 10**14


class Nominatim(Provider):
    name = "nominatim"
    hosts = ("nominatim.openstreetmap.org", "nominatim.osm.org")
    rate = 1.0
    scheduled_rate = 4 / 60
    secret_names = SECRET_NAMES | {"email"}
    coordinate_params = frozenset({"lat", "lon", "viewbox"})
    keyed_headers = ("accept-language",)

    @property
    def place_origin(self) -> str:
        return "osm"

    def _key_path(self, host: str, path: str) -> str:
        return super()._key_path(host, path).removesuffix("/").removesuffix(".php")

    def endpoint(self, request: Request) -> str:
        return self._key_path("", request.path)

    def judge(self, request: Request, reply: Reply) -> Verdict:
        # A block, like a proxy's login page, is HTML whatever its status.
        if reply.status == 200 and reply.body[:64].lower().startswith((b"<html", b"<!doctype h")):
            return Verdict.STOP
        if reply.status == 404 and self.understood_query(request):
            return Verdict.STOP  # These endpoints never give 404: the upstream is something else.
        readable = request.method == "GET" and "json_callback" not in request.params
        expected = readable and reply.status == 200 and self.understood_query(request)
        if expected and self.read_reply(request, reply) is None:
            return Verdict.RETRY
        return super().judge(request, reply)

    def read_query(self, request: Request) -> Query | None:
        params, language = request.params, _language(request)
        if params.get("format", "xml") not in _FORMATS:
            raise InputError(f"Parameter 'format' must be one of: {', '.join(_FORMATS)}")
        match self.endpoint(request):
            case "/search":
                return _read_search(params, language)
            case "/reverse":
                point = Point.parse(lat=params.get("lat", ""), lon=params.get("lon", ""))
                zoom = min(max(_integer(params, "zoom", 18), 0), 18)
                return Reverse(point, _RANK_AT_ZOOM[zoom], language=language)
            case "/lookup":
                ids = (text.strip().upper() for text in params.get("osm_ids", "").split(","))
                keys = tuple(_key_of(text) for text in ids if _OSM_ID.fullmatch(text))
                if len(keys) > _MAX_LIMIT:
                    raise InputError("Too many object IDs.")
                return Lookup(keys, language=language)
        return None

    def write_request(self, query: Query) -> Request:
        params: dict[str, object]
        match query:
            case Search():
                box = query.within
                path, params = "/search", {
                    "q": ", ".join(filter(None, (query.text, query.city))),
                    "limit": query.limit,
                    "countrycodes": ",".join(query.countries) or None,
                    "viewbox": box and f"{box.west},{box.south},{box.east},{box.north}",
                    "bounded": box and 1,
                }  # fmt: skip
            case Reverse(point=point):
                zoom = next(z for z, rank in enumerate(_RANK_AT_ZOOM) if rank >= query.max_rank)
                path, params = "/reverse", {"lat": point.lat, "lon": point.lon, "zoom": zoom}
            case Lookup():
                path, params = "/lookup", {"osm_ids": ",".join(map(_osm_id, query.keys))}
            case _:
                return super().write_request(query)
        common = {
            "format": "jsonv2",
            "addressdetails": 1,
            "accept-language": query.language or None,
        }
        return Request.get(self.url_for(path), params | common)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        query = self.read_query(request)
        if query is None or reply.status != 200:
            return None
        results = (
            _xml_results(reply.body) if reply.body[:1] == b"<" else _json_results(reply.json())
        )
        places = tuple(_read_place(result, query.language) for result in results)
        return Answer(places, more=isinstance(query, Search) and len(places) >= query.limit)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        params = request.params
        layout = params.get("format", "jsonv2" if isinstance(query, Search) else "xml")
        if layout not in ("json", "jsonv2", "geojson") or "json_callback" in params:
            return None
        if isinstance(query, Reverse) and not answer:
            return Reply.of_json({"error": "Unable to geocode"})
        results = [_write_place(place, query, params, layout) for place in answer.places]
        if layout == "geojson":
            features = [_as_feature(result) for result in results]
            return Reply.of_json(
                {"type": "FeatureCollection", "licence": _LICENCE, "features": features}
            )
        return Reply.of_json(results[0] if isinstance(query, Reverse) else results)

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        answer = self.read_reply(request, reply)
        if not (answer and answer.more) or reply.body[:1] == b"<":
            return None
        seen = [str(result.get("place_id", "")) for result in _json_results(reply.json())]
        params = request.params
        params["exclude_place_ids"] = ",".join(
            filter(None, (params.get("exclude_place_ids"), *seen))
        )
        return msgspec.structs.replace(request, url=self.url_for(f"/search?{urlencode(params)}"))


# Requests


def _language(request: Request) -> str:
    language = request.params.get("accept-language") or request.headers.get("accept-language", "")
    return "" if language == "*" else language.replace(" ", "")


def _integer(params: Mapping[str, str], name: str, default: int) -> int:
    try:
        return int(params.get(name, default))
    except ValueError:
        raise InputError(f"Parameter '{name}' must be a number.") from None


def _flag(params: Mapping[str, str], name: str, default: bool = False) -> bool:
    return params[name] != "0" if name in params else default


def _read_search(params: Mapping[str, str], language: str) -> Search:
    parts = [params[name] for name in _STRUCTURED if params.get(name)]
    if parts and "q" in params:
        raise InputError("Structured query parameters cannot be used together with 'q' parameter.")
    if not parts and "q" not in params:
        raise InputError("Nothing to search for.")
    box = _viewbox(params["viewbox"]) if params.get("viewbox") else None
    bounded = _flag(params, "bounded")
    seen = re.findall(r"([NWR]?)([0-9]{1,2000})", params.get("exclude_place_ids", "").upper())
    own = tuple(_key_of((kind or "N") + n) for kind, n in seen if kind or int(n) >= _OWN_OSM)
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


# Ids


def _number(key: str) -> int:
    """A place's key as a number that `_key_of` turns back."""
    origin, _, name = key.partition(":")
    if origin == "osm" and (match := _OSM_ID.fullmatch(name)):
        return _OWN_OSM + 3 * int(match[2]) + "NWR".index(match[1])
    if origin == "geonames" and name.isdecimal():
        return _OWN_GEONAMES + int(name)
    return _OWN_OTHER + int.from_bytes(key.encode())


def _osm_id(key: str) -> str:
    """An id such as `N123` for any place, so that a lookup finds what a search returned."""
    origin, _, name = key.partition(":")
    return name if origin == "osm" and _OSM_ID.fullmatch(name) else f"N{_number(key)}"


def _key_of(osm_id: str) -> str:
    number = int(osm_id[1:])
    if number < _OWN_OSM:
        return f"osm:{osm_id[0]}{number}"
    if number < _OWN_GEONAMES:
        number, kind = divmod(number - _OWN_OSM, 3)
        return f"osm:{'NWR'[kind]}{number}"
    if number < _OWN_OTHER:
        return f"geonames:{number - _OWN_GEONAMES}"
    number -= _OWN_OTHER
    return number.to_bytes((number.bit_length() + 7) // 8).decode(errors="replace")


# Reading replies. Each format is first brought to the layout of jsonv2.


def _json_results(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, list):
        return content
    if content.get("error") == "Unable to geocode":
        return []
    if "features" not in content:
        return [content]
    return [_from_feature(feature) for feature in content["features"]]


def _from_feature(feature: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = feature["properties"]
    if coded := result.get("geocoding"):
        result = coded | {
            "category": coded.get("osm_key"),
            "type": coded.get("osm_value"),
            "display_name": coded["label"],
        }
    if feature["geometry"]["type"] == "Point":
        result["lon"], result["lat"] = feature["geometry"]["coordinates"]
    if "bbox" in feature:
        west, south, east, north = feature["bbox"]
        result["boundingbox"] = [south, north, west, east]
    return result


def _xml_results(body: bytes) -> list[dict[str, Any]]:
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    if root.tag not in ("searchresults", "reversegeocode", "lookupresults"):
        raise ValueError(root.tag)
    results = []
    for element in (*root.iter("place"), *root.iter("result")):
        if "lat" in element.attrib:  # An address can have a part that is called `place` too.
            parts = root.iterfind("addressparts/*") if element.tag == "result" else element
            result: dict[str, Any] = {"display_name": element.text, **element.attrib}
            result["boundingbox"] = result["boundingbox"].split(",")
            result["address"] = {part.tag: part.text for part in parts if part.text}
            results.append(result)
    return results


def _read_place(result: dict[str, Any], language: str) -> Place:
    line: str = result["display_name"]
    tag_key, tag_value = result.get("category") or result.get("class"), result.get("type")
    address = {part: str(text) for part, text in (result.get("address") or {}).items()}
    rank = int(result["place_rank"]) if "place_rank" in result else None

    # Servers before 4.3 give no name, and their address line starts with it, if there is one.
    first = line.partition(", ")[0]
    shown = result.get("name", "" if tag_value == "house" or first[:1].isdigit() else first) or ""
    if shown and line.startswith(f"{shown}, "):
        line = line.removeprefix(f"{shown}, ")
    elif line == shown:
        line = ""
    if tag_key != "highway" and next(iter(address.values()), None) == shown and (rank or 30) > 25:
        del address[next(iter(address))]  # A shop is listed as the first part of its own address.

    names = {str(k): str(v) for k, v in (result.get("namedetails") or {}).items()}
    name = names.pop("name", "" if language else shown)
    if shown and not name:
        # A translation must not replace the local name that another reply gave.
        names.setdefault(f"name:{_codes(language)[0]}", shown)

    point = Point.parse(lat=result["lat"], lon=result["lon"]) if "lat" in result else None
    extent = None
    if "boundingbox" in result and result.get("osm_type") != "node":
        south, north, west, east = map(float, result["boundingbox"])
        extent = Box(south, west, north, east)
    if "osm_id" in result:
        key = _key_of(f"{result['osm_type'][0].upper()}{result['osm_id']}")
    else:  # Postcodes and bare countries are no OSM object.
        key = f"osm:{tag_value}/{address.get('country_code', '')}/{shown or first}"
    origin, _, place_id = key.partition(":")
    return Place(
        origin,
        place_id,
        name=name,
        lat=point.lat if point else None,
        lon=point.lon if point else None,
        category=f"{tag_key}={tag_value}" if tag_key else "",
        names=names,
        address=address,
        address_line=line,
        rank=rank,
        importance=None if result.get("importance") is None else float(result["importance"]),
        tags={str(k): str(v) for k, v in (result.get("extratags") or {}).items()},
        extent=extent,
    )


# Writing replies


def _codes(language: str) -> list[str]:
    """The codes in an `Accept-Language` value, each followed by its form without a region."""
    tags = [part.partition(";")[0] for part in language.split(",")]
    return [code for tag in tags for code in (tag, tag.partition("-")[0])]


def display_parts(address: Iterable[tuple[str, str]]) -> list[str]:
    """The parts of an address that its line shows."""
    return [text for part, text in address if part != "country_code" and not part.startswith("ISO")]


def _write_place(
    place: Place, query: Query, params: Mapping[str, str], layout: str
) -> dict[str, Any]:
    translations = (place.names.get(f"name:{code}") for code in _codes(query.language))
    name = next(filter(None, translations), place.label)
    tag_key, _, tag_value = (place.category or "place=yes").partition("=")
    rank = 30 if place.rank is None else place.rank
    role = next((part for part, text in place.address.items() if text == place.label), None)
    if role is None or rank > 27:
        role = tag_key if rank > 27 else "road" if rank > 25 else tag_value
    address = ({role: name} if name else {}) | {
        part: text for part, text in place.address.items() if not (name and part == role)
    }
    line = place.address_line or ", ".join(
        text
        for part, text in address.items()
        if not (name and part == role) and part != "country_code" and not part.startswith("ISO")
    )
    lat, lon = place.lat or 0.0, place.lon or 0.0
    box = place.extent or Box(lat - 5e-5, lon - 5e-5, lat + 5e-5, lon + 5e-5)
    osm_id = _osm_id(place.key)
    result: dict[str, Any] = {
        "place_id": _number(place.key),
        "licence": _LICENCE,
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
        "display_name": ", ".join(filter(None, (name, line))),
    }
    if _flag(params, "addressdetails", default=not isinstance(query, Search)):
        result["address"] = address
    if _flag(params, "extratags"):
        result["extratags"] = dict(sorted(place.tags.items())) or None
    if _flag(params, "namedetails"):
        own = {"name": place.name} if place.name else {}
        result["namedetails"] = own | dict(sorted(place.names.items())) or None
    result["boundingbox"] = [f"{edge:.7f}" for edge in (box.south, box.north, box.west, box.east)]
    return result


def _as_feature(result: dict[str, Any]) -> dict[str, Any]:
    south, north, west, east = map(float, result.pop("boundingbox"))
    coordinates = [float(result.pop("lon")), float(result.pop("lat"))]
    del result["licence"]
    return {
        "type": "Feature",
        "properties": result,
        "bbox": [west, south, east, north],
        "geometry": {"type": "Point", "coordinates": coordinates},
    }
