"""AMAP's web service: place search, tips, geocoding and static maps."""

import re
from typing import Any

from replaymap.core.imagery import Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, MapView, Nearby, Purpose, Query, Reverse, Search
from replaymap.core.terms import AMAP
from replaymap.geo.datum import Datum
from replaymap.images import image_type
from replaymap.providers.amap import places, requests
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.image_replies import image_reply
from replaymap.providers.secrets import SECRET_NAMES
from replaymap.providers.signing import signed_for_amap

_RESULT_CAP = 200

_INFOCODE = re.compile(rb'"(?:info|err)code"\s*:\s*"?([0-9]{5})|<infocode>([0-9]{5})')
_OK = 10000
_OVER_MINUTE_LIMIT = 10004
_BAD_SIGNATURE = 10007
_ADDRESS_NOT_FOUND = 30001
# Any other code is about the key or its quota.
_VERDICTS = {
    # A bad request, or a route that can't be planned.
    **dict.fromkeys((20000, 20001, 20002, 20012, *range(20800, 20804)), Verdict.ANSWER),
    # Too fast, or a busy server.
    **dict.fromkeys((_OVER_MINUTE_LIMIT, *range(10014, 10024), 20003), Verdict.RETRY),
    # No right or quota to ask about a point abroad, or an input that the engine failed on.
    **dict.fromkeys((10029, 10045, 20011, 40003, *range(30000, 40000)), Verdict.SKIP),
}


class Amap(Provider):
    name = "amap"
    terms = AMAP
    hosts = ("restapi.amap.com",)
    datum = Datum.GCJ02
    rate = 3.0
    sweeps_allowed = True
    max_radius_m = requests.MAX_RADIUS_M
    key_variable = "AMAP_API_KEY"
    secret_names = SECRET_NAMES | {"jscode"}
    coordinate_params = frozenset({"location", "locations", "polygon", "markers"})
    unordered_params = frozenset({"show_fields"})

    def judge(self, request: Request, reply: Reply) -> Verdict:
        if image_type(reply.body) or reply.status != 200:
            return Verdict.SKIP if reply.status == 404 else super().judge(request, reply)
        code = _infocode(reply)
        if code == _OK:
            is_cut_short = reply.body.startswith(b"{") and reply.json_object() is None
            return Verdict.RETRY if is_cut_short else self._judge_success(request, reply)
        if code is None:
            # Version 4, which we only replay, reports success as 0.
            is_fine = (reply.json_object() or {}).get("errcode") == 0
            return Verdict.ANSWER if is_fine else Verdict.RETRY
        if _is_unknown_address(request, reply):
            return Verdict.ANSWER
        if code == _BAD_SIGNATURE and request.params.keys() & {"page", "page_num"}:
            return Verdict.SKIP  # First pages may bring their own signatures, and still work.
        return _VERDICTS.get(code, Verdict.STOP)

    def wait_s(self, reply: Reply) -> float:
        return 60.0 if _infocode(reply) == _OVER_MINUTE_LIMIT else 0.0

    def authorize(self, request: Request) -> Request:
        return signed_for_amap(super().authorize(request))

    def read_query(self, request: Request) -> Query | None:
        return requests.read_query(self.endpoint(request), request)

    def write_request(self, query: Query) -> Request:
        if not (written := requests.write_query(query)):
            return super().write_request(query)
        return Request.get(self.url_for(written[0]), written[1])

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        endpoint = self.endpoint(request)
        if reply.status != 200:
            return None
        if image_type(reply.body):
            if not isinstance(view := self.read_query(request), MapView):
                return None
            plain = request.params.get("traffic") != "1"
            return Answer(picture=Picture.of_ground(self.name, view, reply.body, plain=plain))
        content = reply.json()
        if str(content["status"]) != "1":
            return Answer() if _is_unknown_address(request, reply) else None
        if endpoint.endswith("/geocode/geo"):
            found = (one for one in content["geocodes"] if one["formatted_address"])
            return Answer(tuple(map(places.read_geocode, found)))
        if endpoint.endswith("/geocode/regeo"):
            results = content.get("regeocodes") or [content["regeocode"]]
            around = map(places.read_regeocode, results, request.params["location"].split("|"))
            return Answer(tuple(place for found in around for place in found))
        if endpoint.endswith("/inputtips"):
            # A tip without an id is a phrase to search for, not a place.
            return Answer(tuple(places.read_poi(tip) for tip in content["tips"] if tip["id"]))
        pois = tuple(map(places.read_poi, content["pois"]))
        return Answer(pois, more=self._has_more(request, len(pois), int(content["count"])))

    def _has_more(self, request: Request, received: int, count: int) -> bool:
        size, page = requests.paging(request)
        if request.path.endswith("/detail") or not received:
            return False
        seen = size * (page - 1) + received
        # Version 5 counts only this page.
        is_counted = request.path.startswith("/v3/")
        return seen >= _RESULT_CAP or (received >= size and (count > seen or not is_counted))

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        if not ((answer := self.read_reply(request, reply)) and answer.more):
            return None
        size, page = requests.paging(request)
        name = "page_num" if request.path.startswith("/v5/") else "page"
        is_last = size * page >= _RESULT_CAP
        return None if is_last else request.with_params(sig=None, **{name: page + 1})

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        params = request.params
        if isinstance(query, MapView):
            return image_reply(answer.picture.content) if answer.picture else None
        if params.get("output", "").lower() == "xml" or params.get("callback"):
            return None
        payload: dict[str, Any]
        match query:
            case Reverse():
                payload = {"regeocode": places.write_regeocode(answer.places, query)}
            case Search(purpose=Purpose.GEOCODE) if not answer:
                return Reply.of_json(_failure("ENGINE_RESPONSE_DATA_ERROR", _ADDRESS_NOT_FOUND))
            case Search(purpose=Purpose.GEOCODE):
                geocodes = list(map(places.write_geocode, answer.places))
                payload = {"count": str(len(geocodes)), "geocodes": geocodes}
            case Search(purpose=Purpose.SUGGEST):
                tips = list(map(places.write_tip, answer.places))
                payload = {"count": str(len(tips)), "tips": tips}
            case _:
                payload = _write_pois(request, query, answer)
        return Reply.of_json({"status": "1", "info": "OK", "infocode": str(_OK), **payload})

    def write_refusal(self, request: Request, reason: str) -> Reply:
        is_missing = reason.endswith(" is missing")
        info, code = ("MISSING_REQUIRED_PARAMS", 20001) if is_missing else ("INVALID_PARAMS", 20000)
        return Reply.of_json(_failure(info, code) | {"detail": reason})


def _infocode(reply: Reply) -> int | None:
    match = _INFOCODE.search(reply.body)
    return int(match[1] or match[2]) if match else None


def _is_unknown_address(request: Request, reply: Reply) -> bool:
    """The geocoder reports an address that it can't resolve as an error of its engine."""
    return request.path.endswith("/geocode/geo") and _infocode(reply) == _ADDRESS_NOT_FOUND


def _failure(info: str, code: int) -> dict[str, str]:
    return {"status": "0", "info": info, "infocode": str(code)}


def _write_pois(request: Request, query: Query, answer: Answer) -> dict[str, Any]:
    params, is_search = request.params, isinstance(query, Search | Nearby)
    offset = query.offset if isinstance(query, Search | Nearby) else 0
    found = answer.places[: max(0, _RESULT_CAP - offset)]
    centre = query.centre if isinstance(query, Nearby) else None
    if request.path.startswith("/v5/"):
        business = "business" in params.get("show_fields", "")
        pois = [places.write_poi_v5(place, centre, business=business) for place in found]
        return {"count": str(len(pois)), "pois": pois}
    full = not is_search or params.get("extensions") == "all"
    pois = [places.write_poi(place, centre, full=full) for place in found]
    # An exact total needs an exhaustive search. This estimate makes a client fetch the same pages.
    count = offset + len(pois) * (2 if answer.more else 1) if pois else 0
    content: dict[str, Any] = {"count": str(count), "pois": pois}
    return content | {"suggestion": {"keywords": [], "cities": []}} if is_search else content
