"""What replaymap needs to know about an API. The defaults suit any well-behaved HTTP service."""

import enum
import re
from collections.abc import Iterable
from operator import itemgetter
from typing import ClassVar
from urllib.parse import unquote, unquote_plus

import msgspec

from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.providers import secrets
from replaymap.providers.messages import Reply, Request, split_url
from replaymap.providers.queries import Answer, Query
from replaymap.providers.records import Exchange

_TRAILING_ZEROS = re.compile(r"(\.\d*[1-9])0+\b|\.0*(?!\d)")


class Verdict(enum.Enum):
    """What to do with a live reply."""

    ANSWER = enum.auto()
    """Asking again would give the same: keep it."""
    RETRY = enum.auto()
    """Too fast, or the server stumbled: wait and ask again."""
    SKIP = enum.auto()
    """This request failed, but others may work."""
    STOP = enum.auto()
    """The key or quota is no good: ask nothing more."""


class Provider:
    name: ClassVar[str]
    hosts: ClassVar[tuple[str, ...]] = ()
    """The first is the main one. All share one set of recordings."""
    datum: ClassVar[Datum] = Datum.WGS84
    rate: ClassVar[float | None] = None
    """Requests a second that the public host allows."""
    scheduled_rate: ClassVar[float | None] = None
    """The limit for scheduled jobs, where it is lower."""

    secret_names: ClassVar[frozenset[str]] = secrets.SECRET_NAMES
    """Query parameters and JSON fields, in lower case, that are never stored or matched on."""
    coordinate_params: ClassVar[frozenset[str]] = frozenset()
    """Parameters in which 116.40 and 116.4 are the same."""
    keyed_headers: ClassVar[tuple[str, ...]] = ()
    """Request headers that can change the answer. No others are stored."""
    kept_headers: ClassVar[tuple[str, ...]] = ("content-type", "location")
    """Reply headers that are stored."""

    # Identity

    @property
    def place_origin(self) -> str:
        """The origin of the places in this API's replies."""
        return self.name

    def url_for(self, target: str) -> str:
        """The public URL of a path and query."""
        return f"https://{self.hosts[0]}{target}"

    def endpoint(self, request: Request) -> str:
        """The request's path, without what varies between calls of one kind."""
        return request.path

    def key(self, request: Request) -> str:
        """Equal for exactly those requests that must get the same answer.

        Snapshots store it, so a change to what it returns needs a new snapshot format.
        """
        host, path, query = split_url(request.url)
        key = f"{request.method} {self._key_path(host, path)}?{self._key_query(query)}"
        for name in self.keyed_headers:
            if value := request.headers.get(name):
                key += f"\n{name}: {self._key_header(name, value)}"
        return f"{key}\n\n{self._key_body(request)}" if request.body else key

    def _key_path(self, host: str, path: str) -> str:
        return unquote(path, errors="backslashreplace").replace("?", "%3F") if "%" in path else path

    def _key_query(self, query: str) -> str:
        pairs = []
        for part in query.replace("+", " ").split("&"):
            name, _, value = part.partition("=")
            if "%" in part:
                name, value = _decoded(name).replace("=", "%3D"), _decoded(value)
            if part and name.lower() not in self.secret_names:
                if name in self.coordinate_params:
                    value = _TRAILING_ZEROS.sub(r"\1", value)
                pairs.append((name, value))
        # By name alone: the order of a repeated parameter, such as a map's markers, can matter.
        pairs.sort(key=itemgetter(0))
        return "&".join(map("=".join, pairs))

    def _key_header(self, name: str, value: str) -> str:
        return value.replace(" ", "")

    def _key_body(self, request: Request) -> str:
        fields = secrets.strip_json(request.json(), self.secret_names, [])
        return msgspec.json.encode(fields, order="sorted").decode()

    # Going live

    def authorize(self, request: Request) -> Request:
        """The request with the key from the environment, unless it brings its own."""
        return request

    def judge(self, request: Request, reply: Reply) -> Verdict:
        if reply.status in (401, 402, 403):
            return Verdict.STOP
        if reply.status in (408, 429) or reply.status >= 500:
            return Verdict.RETRY
        # These two answer a client's cache, not the question.
        return Verdict.SKIP if reply.status in (206, 304) else Verdict.ANSWER

    def scrub(self, request: Request) -> tuple[Request, list[str]]:
        """The request as it may be stored or logged, and the secrets that it carried."""
        url, found = secrets.strip_url(request.url, self.secret_names)
        found += secrets.header_secrets(request.headers)
        headers = _only(self.keyed_headers, request.headers)
        body = b""
        if request.body:
            body = msgspec.json.encode(secrets.strip_json(request.json(), self.secret_names, found))
            headers["content-type"] = "application/json"
        return Request(url, request.method, headers, body), found

    def scrub_reply(self, request: Request, reply: Reply) -> Reply:
        """The reply as it may be stored, without any echo of the request's secrets."""
        found = self.scrub(request)[1]
        headers = {
            name: secrets.redact(value.encode(), found).decode()
            for name, value in _only(self.kept_headers, reply.headers).items()
        }
        return Reply(reply.status, headers, secrets.redact(reply.body, found), reply.source)

    def exchange(self, request: Request, reply: Reply, recorded_at: float | None) -> Exchange:
        """The row that stores a reply."""
        asked, reply = self.scrub(request)[0], self.scrub_reply(request, reply)
        return Exchange(
            self.name,
            self.key(request),
            url=asked.url,
            method=asked.method,
            request_headers=asked.headers,
            request_body=asked.body,
            status=reply.status,
            headers=reply.headers,
            body=reply.body,
            recorded_at=recorded_at,
        )

    # Meaning

    def read_query(self, request: Request) -> Query | None:
        """What a request asks, or None if it has no neutral form. A bad one is an InputError."""
        return None

    def understood_query(self, request: Request) -> Query | None:
        """As `read_query`, with None for a bad request."""
        try:
            return self.read_query(request)
        except InputError:
            return None

    def write_request(self, query: Query) -> Request:
        """The request, without a key, that asks this API a query."""
        raise InputError(f"{self.name} has no endpoint for a {type(query).__name__} query")

    def read_reply(self, request: Request, reply: Reply) -> Answer | None:
        """The records in a reply. None, not an empty answer, for an error or an unknown format."""
        try:
            return self._read_reply(request, reply)
        except (InputError, LookupError, TypeError, ValueError, AttributeError, RecursionError):
            # A provider can send anything. A reply that we can't read still replays exactly.
            return None

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        return None

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        """An answer, which may be empty, as this API would send it. None if it has no such form."""
        return None

    def write_refusal(self, request: Request, reason: str) -> Reply:
        """This API's reply to a bad request."""
        return Reply.of_error(400, reason)

    def follow_ups(self, request: Request, reply: Reply) -> list[Request]:
        """Requests to record along with this one, such as pictures whose URLs will expire."""
        return []

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        return None


def _decoded(text: str) -> str:
    plain = unquote_plus(text, errors="backslashreplace")
    return plain.replace("%", "%25").replace("&", "%26")


def _only(names: Iterable[str], headers: dict[str, str]) -> dict[str, str]:
    return {name: headers[name] for name in names if name in headers}
