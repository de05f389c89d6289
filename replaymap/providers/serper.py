"""Serper: Google's web and map search, as JSON."""

import re
from collections.abc import Mapping
from typing import Annotated, Any

import msgspec

from replaymap.core import categories
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Lookup, Query, Search, WebSearch
from replaymap.core.records import Page, Place
from replaymap.core.terms import Terms
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.foreign_ids import foreign_id, key_of, origin_and_id
from replaymap.providers.mainland import from_google, to_google

ORIGIN = "serper"

_PLACES_A_PAGE = {"/maps": 20, "/places": 10}
_SNIPPET_LENGTH = 300
_SITE = re.compile(r"(?<!\S)(-?)site:(?:https?://)?([^\s/]+)\S*")
_YEAR = re.compile(r"\b[12][0-9]{3}(?![0-9])")
_ABOUT_THE_ACCOUNT = re.compile(rb"credit|unauthorized|api.?key|quota", re.I)


class _Arguments(msgspec.Struct, frozen=True, rename="camel"):
    q: str = ""
    hl: str = ""
    ll: str = ""
    place_id: str = ""
    cid: str = ""
    tbs: str = ""
    num: Annotated[int, msgspec.Meta(ge=1, le=100)] = 10
    page: Annotated[int, msgspec.Meta(ge=1, le=100)] = 1


class Serper(Provider):
    name = "serper"
    terms = Terms(
        "Google results through Serper (serper.dev)",
        "Serper terms of service",
        restricted=True,
        note="You may keep results, but they come from Google and are other people's work.",
    )
    hosts = ("google.serper.dev",)
    rate = 50.0
    key_variable = "SERPER_API_KEY"
    key_param = "apiKey"
    key_header = "x-api-key"

    def judge(self, request: Request, reply: Reply) -> Verdict:
        if reply.status not in (200, 400, 404):
            return super().judge(request, reply)
        if reply.status == 200 and reply.body.startswith(b"["):  # A batch.
            return Verdict.SKIP if b'"statusCode"' in reply.body else Verdict.ANSWER
        if (content := reply.json_object()) is None:
            return Verdict.RETRY
        if reply.status == 200 and "message" not in content:
            return self._judge_success(request, reply)
        if content.get("statusCode") == 429:
            return Verdict.RETRY
        # Spent credit is a 400, and so is a query that this account's plan does not allow.
        return Verdict.STOP if _ABOUT_THE_ACCOUNT.search(reply.body) else Verdict.SKIP

    def read_query(self, request: Request) -> Query | None:
        endpoint = self.endpoint(request)
        if endpoint not in ("/search", *_PLACES_A_PAGE) or request.body.lstrip().startswith(b"["):
            return None
        given = request.arguments(_Arguments)
        if (place_id := given.place_id or given.cid) and endpoint == "/maps":
            return Lookup((key_of(place_id, ORIGIN),), guess_city=True, language=given.hl)
        if not given.q.strip():
            raise InputError("Missing query parameter")
        if size := _PLACES_A_PAGE.get(endpoint):
            lat, lon, *_ = [*given.ll.removeprefix("@").split(","), ""]
            return Search(
                given.q,
                limit=size,
                offset=size * (given.page - 1),
                forgiving=True,
                near=from_google(Point.parse(lat=lat, lon=lon)) if given.ll else None,
                language=given.hl,
            )
        sites = _SITE.findall(given.q.lower())
        return WebSearch(
            _SITE.sub("", given.q).strip(),
            limit=given.num,
            offset=given.num * (given.page - 1),
            domains=tuple(domain for minus, domain in sites if not minus),
            excluded_domains=tuple(domain for minus, domain in sites if minus),
            language=given.hl,
        )

    def write_request(self, query: Query) -> Request:
        fields: dict[str, object]
        match query := to_google(query):
            case WebSearch():
                sites = [" OR ".join(f"site:{domain}" for domain in query.domains)]
                sites += [f"-site:{domain}" for domain in query.excluded_domains]
                path, fields = "/search", {
                    "q": " ".join(filter(None, (query.text, *sites))),
                    "num": query.limit != 10 and query.limit,
                    "page": query.offset and query.offset // query.limit + 1,
                }  # fmt: skip
            case Search(near=near):
                path, fields = "/maps", {
                    "q": query.text_and_city,
                    "ll": near and f"@{near.lat:.7f},{near.lon:.7f},14z",
                    "page": query.offset and query.offset // _PLACES_A_PAGE["/maps"] + 1,
                }  # fmt: skip
            case Lookup(keys=[key]):
                path, fields = "/maps", _write_id(key)
            case _:
                return super().write_request(query)
        fields["hl"] = query.language
        return Request.post(self.url_for(path), {k: v for k, v in fields.items() if v})

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        query = self.read_query(request)
        if query is None or reply.status != 200:
            return None
        if isinstance(query, WebSearch):
            pages = tuple(_read_page(one) for one in reply.json()["organic"] if "link" in one)
            return Answer(pages=pages, more=len(pages) >= query.limit)
        results = reply.json()["places"]
        if isinstance(query, Lookup):
            # A place has two ids, and must not seem gone for coming back under the other.
            results = [one | {"placeId": foreign_id(query.keys[0], ORIGIN)} for one in results[:1]]
        places = from_google(tuple(map(_read_place, results)))
        return Answer(places, more=isinstance(query, Search) and len(places) >= query.limit)

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        if not ((answer := self.read_reply(request, reply)) and answer.more):
            return None
        given = request.arguments(_Arguments)
        changes: dict[str, object] = {"page": given.page + 1}
        # Later pages of a map search need a position: the one that the first page resolved to.
        if self.endpoint(request) == "/maps" and not given.ll and (ll := reply.json().get("ll")):
            changes["ll"] = ll
        if not request.body:
            return request.with_params(**changes)
        return Request.post(request.url, request.json() | changes, request.headers)

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        if request.arguments(_Arguments).tbs:
            return None  # A filter by date, which most pages can't be checked against.
        clean = self.scrub(request)[0]
        asked = dict(sorted((clean.json() if clean.body else clean.params).items()))
        asked |= {"type": self.endpoint(request)[1:], "engine": "google"}
        if isinstance(query, WebSearch):
            pages = enumerate(answer.pages, 1)
            results = {"organic": [_write_page(*pair, query.text) for pair in pages]}
        else:
            numbered = enumerate(to_google(answer.places), 1)
            results = {"places": [_write_place(*pair, query.language) for pair in numbered]}
        return Reply.of_json({"searchParameters": asked, **results, "credits": 1})

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return Reply.of_json({"message": reason, "statusCode": 400}, 400)


def _read_page(result: Mapping[str, Any]) -> Page:
    url, date = result["link"], result.get("date", "")
    date = date if _YEAR.search(date) else ""  # "3 days ago" would be wrong tomorrow.
    return Page.parse(ORIGIN, url, result.get("title", ""), result.get("snippet", ""), date)


def _read_place(result: Mapping[str, Any]) -> Place:
    name, line = str(result["title"]), str(result.get("address") or "")
    types = result.get("types") or [*filter(None, (result.get("type"), result.get("category")))]
    tags = {
        "serper:types": ";".join(types),
        "description": result.get("description"),
        "phone": result.get("phoneNumber"),
        "website": result.get("website"),
    }
    has_point = result.get("latitude") is not None
    point = Point.parse(lat=result["latitude"], lon=result["longitude"]) if has_point else None
    return Place(
        *origin_and_id(str(result.get("placeId") or result.get("cid") or f"{name}/{line}"), ORIGIN),
        name=name,
        lat=point.lat if point else None,
        lon=point.lon if point else None,
        category=categories.tag_for(types[0]) if types else "",
        address_line=line,
        tags={key: str(text) for key, text in tags.items() if text},
    )


def _write_id(key: str) -> dict[str, object]:
    place_id = foreign_id(key, ORIGIN)
    return {"cid" if place_id.isdecimal() else "placeId": place_id}


def _write_page(position: int, page: Page, asked: str) -> dict[str, Any]:
    from replaymap.text.excerpts import excerpt

    return {
        "title": page.title,
        "link": page.url,
        "snippet": excerpt(page.text, asked, _SNIPPET_LENGTH),
        **({"date": page.date} if page.date else {}),
        "position": position,
    }


def _write_place(position: int, place: Place, language: str) -> dict[str, Any]:
    kind = categories.kind_of(place.category).google.replace("_", " ").capitalize()
    types = place.tags.get("serper:types", kind).split(";")
    result = {
        "position": position,
        "title": place.name_in(language) or place.postal_address,
        "address": place.postal_address,
        "latitude": place.lat,
        "longitude": place.lon,
        "category": types[0],
        "type": types[0],
        "types": types,
        "website": place.tags.get("website"),
        "phoneNumber": place.tags.get("phone"),
        "description": place.tags.get("description"),
        **_write_id(place.key),
    }
    return {name: value for name, value in result.items() if value is not None}
