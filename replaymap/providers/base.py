"""What replaymap needs to know about an API. The defaults suit any well-behaved HTTP service."""

import binascii
import enum
import functools
import os
import re
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import ClassVar, ParamSpec, TypeVar
from urllib.parse import quote, unquote

import msgspec

from replaymap.core.messages import Reply, Request, split_url
from replaymap.core.queries import Answer, Lookup, Query
from replaymap.core.records import Exchange
from replaymap.core.terms import UNKNOWN, Terms
from replaymap.errors import InputError, ProviderError
from replaymap.geo.datum import Datum
from replaymap.images import image_type
from replaymap.providers import ambiguous, secrets
from replaymap.providers.foreign_ids import foreign_id

P = ParamSpec("P")
T = TypeVar("T")

_UNREADABLE = (
    ArithmeticError, AttributeError, InputError, LookupError, RecursionError, TypeError, ValueError,
)  # fmt: skip
_FORM_TYPE = "application/x-www-form-urlencoded"
_ENDS_IN_ZERO = re.compile(r"[0.](?![0-9.])")
_NAME = itemgetter(0)
_NEEDS_CARE = re.compile(r"%(?:2[56]|3[Dd]|(?![0-9A-Fa-f][0-9A-Fa-f]))")
_DECIMALS = re.compile(r"(?<=\d)\.\d*")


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


class MissingKeyError(ProviderError):
    """Neither the request nor the environment has a key for a provider that needs one."""


def cache_last_call(read: Callable[P, T]) -> Callable[P, T]:
    """A cache of one call, for arguments that can't be hashed. Judging a reply and then storing
    it read the same request and reply several times over.
    """
    last: list[tuple[object, T]] = []

    @functools.wraps(read)
    def cached(*arguments: P.args, **named: P.kwargs) -> T:
        for before, result in last[:]:
            if before == (arguments, named):
                return result
        last[:] = [((arguments, named), result := read(*arguments, **named))]
        return result

    return cached


class Provider:
    """Describes one API. Subclass it, and register the class with `add_provider`.

    `name`, `hosts` and `terms` are enough to record and replay. With `read_query` and
    `write_reply`, the simulator answers in the API's format too.
    """

    name: ClassVar[str]
    hosts: ClassVar[tuple[str, ...]] = ()
    """The first is the main one. All share one set of recordings."""
    terms: ClassVar[Terms] = UNKNOWN
    """Of its replies. Unless they are stated, exports leave the replies out."""
    datum: ClassVar[Datum] = Datum.WGS84
    rate: ClassVar[float | None] = None
    """Requests a second that the public host allows."""
    scheduled_rate: ClassVar[float | None] = None
    """The limit for scheduled jobs, where it is lower."""
    sweeps_allowed: ClassVar[bool] = False
    """Whether the public host puts up with systematic requests over an area."""
    max_radius_m: ClassVar[float | None] = None

    key_variable: ClassVar[str] = ""
    """The environment variable that holds the key, if the API needs one."""
    key_param: ClassVar[str] = "key"
    key_header: ClassVar[str] = ""
    """A key may come in either of these. One from the environment goes in the header, if any."""
    other_key_headers: ClassVar[tuple[str, ...]] = ()
    """Where else clients send one."""
    secret_names: ClassVar[frozenset[str]] = secrets.SECRET_NAMES
    """Query parameters and JSON fields, in lower case, that are never stored or matched on."""
    ignored_params: ClassVar[frozenset[str]] = frozenset()
    """Parameters that are dropped like secrets, but whose values a reply may hold by chance."""
    unordered_params: ClassVar[frozenset[str]] = frozenset()
    """Parameters and headers in which `a,b` and `b,a` are the same."""
    coordinate_params: ClassVar[frozenset[str]] = frozenset()
    """Parameters in which 116.40 and 116.4 are the same."""
    keyed_headers: ClassVar[tuple[str, ...]] = ()
    """Request headers that can change the answer. No others are stored."""
    kept_headers: ClassVar[tuple[str, ...]] = ("content-type", "location")
    """Reply headers that are stored."""
    conceal_links: Callable[[bytes], bytes] = staticmethod(ambiguous.hash_links)
    """Hides the credentials of URLs within a request, such as a page that it asks to extract."""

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

        Snapshots store it, so after a change to what it returns, old keys must still be looked up.
        """
        host, path, query = split_url(request.url)
        found = secrets.header_secrets(request.headers) if request.headers else []
        key = f"{request.method} {self._key_path(host, path)}?{self._key_query(query, found)}"
        for name in self.keyed_headers:
            if value := request.headers.get(name):
                key += f"\n{name}: {self._key_value(name, value.replace(' ', ''))}"
        if request.body and (body := self._stripped_body(request, found)):
            key += f"\n\n{body.decode()}"
        for secret in found:
            if secret in key and secrets.looks_random(secret):
                return self.key(self.scrub(request)[0])
        return key

    def exchange_key(self, request: Request) -> str:
        """The key under which a snapshot holds the exchange for a request."""
        return f"{self.name}:{self.key(request)}"

    def _stripped_body(self, request: Request, found: list[str]) -> bytes:
        return secrets.strip_body(request.body, self.secret_names, found, self.conceal_links)

    def _key_path(self, host: str, path: str) -> str:
        return unquote(path, errors="backslashreplace").replace("?", "%3F") if "%" in path else path

    @functools.cached_property
    def _special_params(self) -> frozenset[str]:
        dropped = self.secret_names | self.ignored_params
        return dropped | self.unordered_params | self.coordinate_params | {""}

    def _key_query(self, query: str, found: list[str]) -> str:
        pairs, special = [], self._special_params
        for part in _decoded(query).split("&"):
            name, _, value = part.partition("=")
            if name.lower() in special or "=" in value:
                if name.lower() in self.secret_names and not self._is_content(name, value):
                    found.append(value)
                    continue
                if not part or name in self.ignored_params:
                    continue
                value = self._key_value(name, value)
            pairs.append((name, value))
        # By name alone: the order of a repeated parameter, such as a map's markers, can matter.
        pairs.sort(key=_NAME)
        return "&".join(map("=".join, pairs))

    def _is_content(self, name: str, value: str) -> bool:
        """Whether a parameter with a secret's name says what is asked for."""
        return False

    def _key_value(self, name: str, value: str) -> str:
        if name in self.coordinate_params and _ENDS_IN_ZERO.search(value):
            return _DECIMALS.sub(lambda decimals: decimals[0].rstrip("0").rstrip("."), value)
        if name in self.unordered_params:
            return ",".join(sorted(value.split(",")))
        return self.conceal_links(value.encode()).decode() if "=" in value else value

    # Going live

    def authorize(self, request: Request) -> Request:
        """The request with the key from the environment, unless it brings a real one itself."""
        if not self._takes_key(request):
            return request
        bare, own = self._without_key(request)
        key = self._environment_key()
        if own and not (key and all(map(secrets.is_dummy, own))):
            return request
        if not key:
            raise MissingKeyError(f"{self.name} needs a key to go live: set {self.key_variable}")
        # Old cassettes have http:// URLs, and the owner's key must not travel in the clear.
        url = re.sub("^http:", "https:", secrets.strip_url(bare.url, self.secret_names)[0])
        headers = bare.headers
        if self.key_header:
            prefix = "Bearer " if self.key_header == "authorization" else ""
            headers = headers | {self.key_header: prefix + key}
        else:
            url += f"{'&' if '?' in url else '?'}{self.key_param}={quote(key, safe='')}"
        return msgspec.structs.replace(bare, url=url, headers=headers)

    def _takes_key(self, request: Request) -> bool:
        return bool(self.key_variable)

    def _without_key(self, request: Request) -> tuple[Request, set[str]]:
        """The request without the key that it brings, and that key."""
        params, names = {self.key_param.lower()}, (self.key_header, *self.other_key_headers)
        in_body: list[str] = []
        body = secrets.strip_body(request.body, params, in_body)
        url, own = secrets.strip_url(request.url, params)
        own += in_body + [request.headers.get(name, "").rpartition(" ")[2] for name in names]
        headers = {name: text for name, text in request.headers.items() if name not in names}
        bare = Request(url, request.method, headers, body if in_body else request.body)
        return bare, set(own) - {"", secrets.REDACTED.decode()}

    def _environment_key(self) -> str:
        return self.key_variable and os.environ.get(self.key_variable, "").strip()

    def onward(self, request: Request, reply: Reply) -> Request | None:
        """A second request whose reply takes the place of this one, if the API needs two hops."""
        return None

    def judge(self, request: Request, reply: Reply) -> Verdict:
        if reply.status in (401, 402, 403):
            return Verdict.STOP
        if reply.status in (408, 429) or reply.status >= 500:
            return Verdict.RETRY
        # These two answer a client's cache, not the question.
        return Verdict.SKIP if reply.status in (206, 304) else Verdict.ANSWER

    def wait_s(self, reply: Reply) -> float:
        """How long a reply that is judged `RETRY` asks us to wait, other than by `Retry-After`."""
        return 0.0

    def _judge_success(self, request: Request, reply: Reply) -> Verdict:
        """For a JSON API's reply that says it is fine."""
        query = self.understood_query(request)
        is_foreign = isinstance(query, Lookup) and any(map(self._is_foreign, query.keys))
        if is_foreign and not self.read_reply(request, reply):
            # Live can't know an id that simulation made. Keeping its "no" would hide the place.
            return Verdict.SKIP
        return Verdict.ANSWER

    def _is_foreign(self, key: str) -> bool:
        return foreign_id(key, self.place_origin) != key.partition(":")[2]

    def scrub(self, request: Request) -> tuple[Request, list[str]]:
        """The request as it may be stored or logged, and the secrets that it carried."""
        url, found = secrets.strip_url(
            request.url, self.secret_names, self._is_content, self.conceal_links
        )
        if self.ignored_params:
            url = secrets.strip_url(url, self.ignored_params)[0]
        found += secrets.header_secrets(request.headers)
        body = request.body and self._stripped_body(request, found)
        # A key can also be part of the path, or of another value.
        repeatable = list(filter(secrets.looks_random, found))
        headers = _redacted(self.keyed_headers, request.headers, repeatable)
        if body:
            is_json = body.startswith((b"{", b"["))
            headers["content-type"] = "application/json" if is_json else _FORM_TYPE
        url = secrets.redact(url.encode(), repeatable).decode()
        return Request(url, request.method, headers, secrets.redact(body, repeatable)), found

    def scrub_reply(self, request: Request, reply: Reply) -> Reply:
        """The reply as it may be stored: no echo of the request's secrets, and none of its own."""
        clean, found = self.scrub(request)
        found += [self._environment_key(), *secrets.issued_secrets(reply.headers)]
        body = secrets.redact(reply.body, found)
        if not image_type(body):
            body = ambiguous.hash_links(body) if ambiguous.has_hash(clean) else body
            body = secrets.redact_issued(body)
        headers = _redacted(self.kept_headers, reply.headers, found)
        if location := headers.get("location"):
            location = secrets.unsign(location.encode()).decode()
            headers["location"] = secrets.blank_fields(location, self.secret_names.__contains__)
        return Reply(reply.status, headers, body, reply.source)

    def restore_reply(self, request: Request, reply: Reply) -> Reply:
        """A stored reply, with whatever `scrub_reply` hid that the request can give back."""
        return reply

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
        except _UNREADABLE:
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

    def write_miss(self, request: Request) -> Reply:
        """This API's reply to a request that is neither recorded nor has a neutral form."""
        return Reply.of_error(404, "This request is not in the snapshot, and can't be simulated.")

    def follow_ups(self, request: Request, reply: Reply) -> list[Request]:
        """Requests to record along with this one, such as images whose URLs will expire."""
        return []

    def next_page(self, request: Request, reply: Reply) -> Request | None:
        return None

    def page_token(self, request: Request) -> str:
        """The token of a later page. Tokens expire, so live must be asked again from page one."""
        return ""


def _decoded(query: str) -> str:
    """A query without percent-encoding, but for what would change how it splits."""
    query = query.replace("+", " ")
    if "%" not in query:
        return query
    if query.isascii() and not _NEEDS_CARE.search(query):
        # Quoted-printable is the same code with another sign, and far quicker than `unquote`.
        quoted = query.replace("=", "=3D").replace("%", "=")
        return binascii.a2b_qp(quoted.encode()).decode(errors="backslashreplace")
    pairs = (part.partition("=") for part in query.split("&"))
    return "&".join(
        _unquoted(name).replace("=", "%3D") + sign + _unquoted(value) for name, sign, value in pairs
    )


def _unquoted(text: str) -> str:
    return unquote(text, errors="backslashreplace").replace("%", "%25").replace("&", "%26")


def _redacted(names: Iterable[str], headers: dict[str, str], found: list[str]) -> dict[str, str]:
    kept = (name for name in names if name in headers)
    return {name: secrets.redact(headers[name].encode(), found).decode() for name in kept}
