"""HTTP requests and replies: the input and output of every backend."""

import enum
import functools
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar
from urllib.parse import unquote, urlencode

import msgspec

from replaymap.errors import InputError

JSON_TYPE = "application/json; charset=utf-8"

T = TypeVar("T")


class Source(enum.StrEnum):
    """Where a reply came from."""

    RECORDED = "recorded"
    SIMULATED = "simulated"
    MISS = "miss"
    LIVE = "live"


class Request(msgspec.Struct, frozen=True, omit_defaults=True):
    """A request to a provider's own host. Header names are in lower case."""

    url: str
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes = b""

    @classmethod
    def get(cls, url: str, params: Mapping[str, object]) -> Self:
        """A GET with the parameters that are not None. A list repeats its parameter."""
        given = {name: value for name, value in params.items() if value is not None}
        query = urlencode(given, doseq=True)
        return cls(f"{url}?{query}" if query else url)

    @classmethod
    def post(cls, url: str, fields: object, headers: Mapping[str, str] | None = None) -> Self:
        """A POST with a JSON body."""
        all_headers = {"content-type": "application/json", **(headers or {})}
        return cls(url, "POST", all_headers, msgspec.json.encode(fields))

    @property
    def path(self) -> str:
        return split_url(self.url)[1]

    @property
    def params(self) -> dict[str, str]:
        """The decoded query parameters. Of a repeated one, the last."""
        return dict(_pairs(split_url(self.url)[2]))

    def repeated(self, name: str) -> list[str]:
        """Every value of a query parameter, in order."""
        return [value for other, value in _pairs(split_url(self.url)[2]) if other == name]

    def with_params(self, **changes: object) -> "Request":
        """A copy with these query parameters set, or removed if None."""
        params: dict[str, list[str]] = {}
        for name, value in _pairs(split_url(self.url)[2]):
            params.setdefault(name, []).append(value)
        url = self.get(self.url.partition("?")[0], params | changes).url
        return msgspec.structs.replace(self, url=url)

    def arguments(self, kind: type[T], rename: Callable[[str], str] = str) -> T:
        """The JSON body, or else the query parameters, validated. Empty ones count as absent."""
        fields = self.json() if self.body else self.params
        if isinstance(fields, dict):
            fields = {rename(k): value for k, value in fields.items() if value not in (None, "")}
        try:
            return msgspec.convert(fields, kind, strict=False)
        except msgspec.ValidationError as error:
            raise InputError(f"bad parameter: {error}") from None

    def json(self) -> Any:
        try:
            return msgspec.json.decode(self.body)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"the request's body is not JSON: {error}") from None

    def __repr__(self) -> str:
        # The query, headers and body may hold credentials.
        host, path, _ = split_url(self.url)
        return f"<Request {self.method} {host}{path}>"


class Reply(msgspec.Struct, frozen=True):
    """A response. Its body is decompressed, and its header names are in lower case."""

    status: int
    headers: dict[str, str]
    body: bytes
    source: Source = Source.LIVE

    @classmethod
    def of_json(cls, content: object, status: int = 200) -> Self:
        return cls(status, {"content-type": JSON_TYPE}, msgspec.json.encode(content))

    @classmethod
    def of_error(cls, status: int, message: str) -> Self:
        return cls.of_json({"error": {"code": status, "message": message}}, status)

    def with_source(self, source: Source) -> "Reply":
        return Reply(self.status, self.headers, self.body, source)

    def json(self) -> Any:
        return msgspec.json.decode(self.body)

    def json_object(self) -> dict[str, Any] | None:
        """None if the body is anything else, as from a gateway or a login page."""
        try:
            content = self.json()
        except (ValueError, RecursionError):
            return None
        return content if isinstance(content, dict) else None


@functools.lru_cache(maxsize=16)
def _pairs(query: str) -> list[tuple[str, str]]:
    """What `urllib.parse.parse_qsl` gives, without the checks that make it slow."""
    parts = [part.partition("=") for part in query.replace("+", " ").split("&") if part]
    if "%" in query:
        return [(unquote(name), unquote(value)) for name, _, value in parts]
    return [(name, value) for name, _, value in parts]


@functools.lru_cache(maxsize=16)
def split_url(url: str) -> tuple[str, str, str]:
    """A URL's host (with any port, without any password), path and query.

    Each request comes here several times, and `urllib.parse` would take most of a replay's time.
    """
    address, _, query = url.partition("#")[0].partition("?")
    authority, _, path = address.partition("://")[2].partition("/")
    host = authority.rpartition("@")[2].lower().removesuffix(":443").removesuffix(":80")
    return host, "/" + path, query
