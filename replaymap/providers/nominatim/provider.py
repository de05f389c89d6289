"""The provider for Nominatim."""

import msgspec

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Lookup, Query, Reverse, Search
from replaymap.core.records import Place
from replaymap.core.terms import OSM
from replaymap.providers.base import Provider, Verdict, cache_last_call
from replaymap.providers.nominatim import replies
from replaymap.providers.nominatim.numeric_ids import osm_id_of
from replaymap.providers.nominatim.reading import json_results, read_place, xml_results
from replaymap.providers.nominatim.requests import ENDPOINTS, RANK_AT_ZOOM, read_query
from replaymap.providers.secrets import SECRET_NAMES


class Nominatim(Provider):
    name = "nominatim"
    terms = OSM
    hosts = ("nominatim.openstreetmap.org", "nominatim.osm.org")
    rate = 1.0
    scheduled_rate = 4 / 60
    secret_names = SECRET_NAMES | {"email"}
    coordinate_params = frozenset({"lat", "lon", "viewbox"})
    keyed_headers = ("accept-language",)
    place_origin = "osm"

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
        return self._judge_success(request, reply) if expected else super().judge(request, reply)

    @cache_last_call
    def read_query(self, request: Request) -> Query | None:
        return read_query(self.endpoint(request), request)

    def write_request(self, query: Query) -> Request:
        params: dict[str, object]
        match query:
            case Search():
                box = query.within
                path, params = "/search", {
                    "q": query.text_and_city,
                    "limit": query.limit,
                    "countrycodes": ",".join(query.countries) or None,
                    "viewbox": box and f"{box.west},{box.south},{box.east},{box.north}",
                    "bounded": box and 1,
                }  # fmt: skip
            case Reverse(point=point):
                zoom = next(z for z, rank in enumerate(RANK_AT_ZOOM) if rank >= query.max_rank)
                path, params = "/reverse", {"lat": point.lat, "lon": point.lon, "zoom": zoom}
            case Lookup():
                path, params = "/lookup", {"osm_ids": ",".join(map(osm_id_of, query.keys))}
            case _:
                return super().write_request(query)
        common = {
            "format": "jsonv2",
            "addressdetails": 1,
            "namedetails": 1,
            "accept-language": query.language or None,
        }
        return Request.get(self.url_for(path), params | common)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        query = self.read_query(request)
        if query is None or reply.status != 200:
            return None
        places = _places_in(reply.body, query.language)
        return Answer(places, more=isinstance(query, Search) and len(places) >= query.limit)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        return replies.answer_reply(self.endpoint(request), request.params, answer, query)

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return replies.refusal_reply(self.endpoint(request), request.params, reason)

    def write_miss(self, request: Request) -> Reply:
        if (endpoint := self.endpoint(request)) == "/status":
            return replies.status_reply(request.params)
        if endpoint in ENDPOINTS:  # An empty text, or a position that is not on the globe.
            return replies.answer_reply(endpoint, request.params, Answer(), Query())
        return super().write_miss(request)

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        answer = self.read_reply(request, reply)
        if not (answer and answer.more) or reply.body[:1] == b"<":
            return None
        seen = [str(result.get("place_id", "")) for result in json_results(reply.json())]
        earlier = request.params.get("exclude_place_ids")
        return request.with_params(exclude_place_ids=",".join(filter(None, (earlier, *seen))))


@cache_last_call
def _places_in(body: bytes, language: str) -> tuple[Place, ...]:
    results = xml_results(body) if body[:1] == b"<" else json_results(msgspec.json.decode(body))
    return tuple([read_place(result, language) for result in results])
