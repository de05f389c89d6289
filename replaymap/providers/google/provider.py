"""Google Maps Platform as one provider: one key, one set of terms, several APIs."""

import re
from typing import Any

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Query, StreetView
from replaymap.core.terms import Terms
from replaymap.images import image_type
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.google.api import MAPS_URL, MAX_RADIUS_M, Api
from replaymap.providers.google.legacy import Legacy
from replaymap.providers.google.places_new import MASK_HEADER, PlacesNew
from replaymap.providers.google.views import StaticMaps, StreetViews
from replaymap.providers.mainland import from_google, to_google
from replaymap.providers.secrets import SECRET_NAMES
from replaymap.providers.signing import signed_for_google

_APIS = (Legacy(), PlacesNew(), StaticMaps(), StreetViews())
# The host of each API, by how its paths start. The first match wins.
_HOST_OF_PATHS = {
    "tile.googleapis.com": (
        "/v1/2dtiles/", "/v1/3dtiles/", "/v1/createSession", "/v1/streetview/", "/tile/v1/",
    ),
    "roads.googleapis.com": ("/v1/nearestRoads", "/v1/snapToRoads", "/v1/speedLimits"),
    "routes.googleapis.com": ("/directions/v2:", "/distanceMatrix/v2:"),
    "geocode.googleapis.com": ("/v4/", "/v4beta/"),
    "places.googleapis.com": ("/v1/",),
    "maps.googleapis.com": ("/maps/api/",),
}  # fmt: skip
_API_PATHS = tuple(path for paths in _HOST_OF_PATHS.values() for path in paths)

_VARYING_SEGMENT = re.compile(r"(/(?:places|photos|address|location)/|/(?=[0-9]+\b))[^/]+")
_XML_STATUS = re.compile(rb"<status>([A-Z_]+)</status>")
_DAILY_LIMIT = re.compile(rb"daily|per ?day|billing", re.I)
_BAD_KEY = re.compile(rb"api[ _]key", re.I)
_VERDICTS = {
    "OVER_DAILY_LIMIT": Verdict.STOP,
    "OVER_QUERY_LIMIT": Verdict.RETRY,
    "PERMISSION_DENIED": Verdict.STOP,
    "REQUEST_DENIED": Verdict.STOP,
    "RESOURCE_EXHAUSTED": Verdict.RETRY,
    "UNAUTHENTICATED": Verdict.STOP,
    "UNKNOWN_ERROR": Verdict.RETRY,
}


class Google(Provider):
    name = "google"
    terms = Terms(
        "© Google",
        "Google Maps Platform Terms of Service",
        restricted=True,
        note="Google forbids storing or sharing its content, and using it to train, test or "
        "validate models.",
    )
    hosts = (*reversed(_HOST_OF_PATHS), "maps.google.com")
    rate = 10.0
    sweeps_allowed = True
    max_radius_m = MAX_RADIUS_M
    key_variable = "GOOGLE_MAPS_API_KEY"
    other_key_headers = ("x-goog-api-key", "authorization")
    secret_names = SECRET_NAMES | {"client", "sessiontoken", "session_token"}
    ignored_params = frozenset({"channel"})
    unordered_params = frozenset({"fields", "$fields", MASK_HEADER})
    coordinate_params = frozenset(
        {
            "bounds", "center", "fov", "heading", "latlng", "location", "locationbias",
            "locationrestriction", "markers", "pitch", "radius",
        }
    )  # fmt: skip
    keyed_headers = (MASK_HEADER,)

    def url_for(self, target: str) -> str:
        hosts = (host for host, paths in _HOST_OF_PATHS.items() if target.startswith(paths))
        return f"https://{next(hosts, self.hosts[0])}{target}"

    def endpoint(self, request: Request) -> str:
        return _VARYING_SEGMENT.sub(r"\1{id}", request.path)

    def _key_query(self, query: str, found: list[str]) -> str:
        key = super()._key_query(query, found)
        # Google ignores what else comes with a page token, and clients differ on sending it.
        token = "pagetoken=" in key and re.search(r"(?<![^&])pagetoken=[^&]+", key)
        return token[0] if token else key

    def _takes_key(self, request: Request) -> bool:
        """The site's own pages must not be given one, and a signed request has a client id."""
        return request.path.startswith(_API_PATHS) and "client" not in request.params

    def authorize(self, request: Request) -> Request:
        request = super().authorize(request)
        is_signable = isinstance(_api_for(request), StaticMaps | StreetViews)
        return signed_for_google(request) if is_signable or "client" in request.params else request

    def judge(self, request: Request, reply: Reply) -> Verdict:
        verdict = super().judge(request, reply)
        if not request.path.startswith(_API_PATHS):
            return Verdict.SKIP if verdict is Verdict.STOP else verdict
        if verdict is Verdict.ANSWER and not image_type(reply.body):
            verdict = self._judge_body(request, reply)
        is_follow_up = self.page_token(request) or request.path.endswith("/metadata")
        if verdict is Verdict.STOP and is_follow_up and b"signature" in reply.body:
            return Verdict.SKIP  # First requests may bring their own signatures, and still work.
        is_spent = verdict is Verdict.RETRY and _DAILY_LIMIT.search(reply.body[:2000])
        return Verdict.STOP if is_spent and reply.status < 500 else verdict

    def _judge_body(self, request: Request, reply: Reply) -> Verdict:
        content, in_xml = reply.json_object(), _XML_STATUS.search(reply.body)
        status = _status_in(content) if content else in_xml[1].decode() if in_xml else ""
        if verdict := _VERDICTS.get(status):
            return verdict
        if reply.status == 400 or status.startswith("INVALID_"):
            if _BAD_KEY.search(reply.body):
                return Verdict.STOP
            if "session" in request.params:
                return Verdict.SKIP  # A tile session expires, and a new one would work.
            # A new token takes a moment to work.
            return Verdict.RETRY if self.page_token(request) else Verdict.ANSWER
        is_3d_model = reply.body.startswith(b"glTF")
        if reply.status == 200 and content is None and not (status or is_3d_model):
            return Verdict.RETRY
        if reply.status >= 400 and self.read_reply(request, reply) is None:
            return Verdict.SKIP
        return self._judge_success(request, reply)

    def read_query(self, request: Request) -> Query | None:
        return from_google(_api_for(request).read_query(request))

    def write_request(self, query: Query) -> Request:
        written = (api.request_for(to_google(query)) for api in _APIS)
        return next(filter(None, written), None) or super().write_request(query)

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        return from_google(_api_for(request)._read_reply(request, reply))

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        return _api_for(request).write_reply(request, query, to_google(answer))

    def write_refusal(self, request: Request, reason: str) -> Reply:
        return _api_for(request).write_refusal(request, reason)

    def write_miss(self, request: Request) -> Reply:
        return _api_for(request).write_empty(request) or super().write_miss(request)

    def follow_ups(self, request: Request, reply: Reply) -> list[Request]:
        """A Street View image is of no use for other views until its position is known."""
        query = self.understood_query(request)
        if not (isinstance(query, StreetView) and query.spot.key and image_type(reply.body)):
            return []
        params = {name: request.params.get(name) for name in ("pano", "key")}
        return [Request.get(f"{MAPS_URL}/streetview/metadata", params)]

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        return _api_for(request).next_page(request, reply)

    def page_token(self, request: Request) -> str:
        return _api_for(request).page_token(request)


def _status_in(content: dict[str, Any]) -> str:
    error = content.get("error")
    return str((error if isinstance(error, dict) else content).get("status", ""))


def _api_for(request: Request) -> Api:
    path = request.path
    return next((api for api in _APIS if path.startswith(api.prefixes)), Api())
