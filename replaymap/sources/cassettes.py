"""Cassettes in YAML or JSON, through vcrpy's own serializers.

vcrpy's layout is read and written. Ruby VCR's, which betamax shares, is only read.
"""

import base64
import contextlib
import email.utils
import io
import zlib
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from http.client import responses
from pathlib import Path
from typing import Annotated, Any, Final

import msgspec
import vcr.request
import vcr.serialize
import yaml
from vcr.serializers import jsonserializer, yamlserializer

from replaymap.backends.http_client import MAX_REPLY_BYTES, http_date
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Exchange, Record, Removal
from replaymap.errors import InputError, input_errors
from replaymap.files import DEFAULT_OPTIONS, ReadOptions, write_whole
from replaymap.parallel import seldom_collecting
from replaymap.sources.documents import MAX_NESTING, read_document
from replaymap.sources.traffic import Capture, rows_of_traffic
from replaymap.tabular import format_suffix

MAX_ALIAS_GROWTH: Final = 20

# vcrpy's loader is a safe one: it builds no object that a tag names. Ruby's tag for bytes is added.
_YAML: Final = yamlserializer.with_custom_tags({"!binary": yaml.SafeLoader.construct_yaml_binary})

# By content encoding: Arrow's name for it, and its magic number.
_CODECS: Final = {
    "gzip": ("gzip", b"\x1f\x8b"),
    "x-gzip": ("gzip", b"\x1f\x8b"),
    "zstd": ("zstd", b"\x28\xb5\x2f\xfd"),
    "br": ("brotli", b""),
}

_Code = Annotated[int, msgspec.Meta(ge=100, le=999)]


class _Request(msgspec.Struct):
    method: Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z-]+\Z")]
    uri: str
    headers: dict[str, Any] = {}
    body: Any = None
    parsed_body: Any = None


class _Status(msgspec.Struct):
    code: _Code


class _Body(msgspec.Struct):
    string: Any = None
    # The other two are Ruby VCR's.
    base64_string: str | None = None
    encoding: str | None = None


class _Response(msgspec.Struct):
    headers: dict[str, Any] = {}
    status: _Status | None = None
    body: _Body | None = None
    parsed_body: Any = None
    # Before version 6, vcrpy saved httpx's responses with these two.
    status_code: _Code | None = None
    content: Any = None


class _Interaction(msgspec.Struct):
    request: _Request
    response: _Response
    recorded_at: Any = None


class _Cassette(msgspec.Struct):
    interactions: list[_Interaction]


class _RubyCassette(msgspec.Struct):
    http_interactions: list[_Interaction]


def read_cassette(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Record | Removal]:
    captures = []
    for number, interaction in enumerate(_load(path, options), 1):
        with input_errors(f"{path}, interaction {number}", InputError, ValueError):
            captures.append(_capture(interaction))
    yield from rows_of_traffic(path, captures)


def write_cassette(path: Path, exchanges: Iterable[Exchange], metadata: Mapping[str, Any]) -> None:
    """Writes exchanges in the order of their keys, as JSON if the file's name says so."""
    ordered = sorted(exchanges, key=lambda exchange: exchange.key)
    content = {
        "requests": [
            vcr.request.Request(row.method, row.url, row.request_body or None, row.request_headers)
            for row in ordered
        ],
        "responses": [_response(exchange) for exchange in ordered],
        "metadata": metadata,
    }
    try:
        with seldom_collecting():
            text = vcr.serialize.serialize(content, _serializer(path))
    except TypeError:
        raise InputError(f"{path}: a JSON cassette can't hold binary replies: use .yaml") from None
    write_whole(path, text.encode())


def _serializer(path: Path) -> Any:
    return jsonserializer if format_suffix(path) == ".json" else _YAML


@seldom_collecting()  # Else garbage collection would take half of PyYAML's time.
def _load(path: Path, options: ReadOptions) -> list[_Interaction]:
    text, serializer = read_document(path, options), _serializer(path)
    try:
        if serializer is _YAML:
            _check_yaml_limits(text)
        content = serializer.deserialize(text)
        if not (isinstance(content, dict) and "http_interactions" in content):
            return msgspec.convert(content, _Cassette).interactions
        interactions = msgspec.convert(content, _RubyCassette).http_interactions
        for request in (interaction.request for interaction in interactions):
            if isinstance(request.body, dict):
                request.body = msgspec.convert(request.body, _Body)
        return interactions
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not a vcrpy cassette: {error.problem}") from None
    except (yaml.YAMLError, ValueError, TypeError, LookupError, RecursionError) as error:
        raise InputError(f"{path} is not a vcrpy cassette: {error}") from None


def _check_yaml_limits(text: str) -> None:
    """Refuses nesting that would overflow libyaml's stack, and alias bombs ("billion laughs")."""
    size, limit = 0, MAX_ALIAS_GROWTH * len(text)
    opened: list[tuple[str | None, int]] = []
    size_of: dict[str | None, int] = {}
    for event in yaml.parse(text, yaml.CSafeLoader):
        if isinstance(event, yaml.ScalarEvent):
            size_of[event.anchor] = len(event.value) + 1
            size += size_of[event.anchor]
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
            if len(opened) > MAX_NESTING:
                raise ValueError(f"it is nested over {MAX_NESTING} deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            size_of[anchor] = size - start
        elif isinstance(event, yaml.AliasEvent):
            size += size_of.get(event.anchor, 0)
            if size > limit:
                raise ValueError(f"its aliases make it over {MAX_ALIAS_GROWTH} times as large")


def _capture(interaction: _Interaction) -> Capture:
    request, response = interaction.request, interaction.response
    if request.parsed_body is not None or response.parsed_body is not None:
        raise InputError("a custom serializer saved `parsed_body` in place of the body's bytes")
    status = response.status.code if response.status else response.status_code
    if status is None:
        raise InputError("the response has no status")
    headers = _headers(response.headers)
    body = _bytes(response.body or response.content)
    body = _decompressed(body, headers.get("content-encoding", "").lower())
    return Capture(
        Request(
            request.uri, request.method.upper(), _headers(request.headers), _bytes(request.body)
        ),
        Reply(status, headers, body),
        http_date(headers.get("date", "")) or _seconds(str(interaction.recorded_at)),
    )


def _seconds(recorded_at: str) -> float | None:
    """Ruby VCR writes an HTTP date, and betamax an ISO one in UTC."""
    try:
        return datetime.fromisoformat(recorded_at).replace(tzinfo=UTC).timestamp()
    except ValueError:
        return http_date(recorded_at)


def _headers(saved: dict[str, Any]) -> dict[str, str]:
    def text(value: Any) -> str:
        if isinstance(value, list | tuple):
            return ", ".join(map(text, value))
        content = value if isinstance(value, bytes) else str(value).encode()
        return content.decode(errors="replace")

    return {name.lower(): text(value) for name, value in saved.items()}


def _bytes(body: Any) -> bytes:
    match body:
        case None:
            return b""
        case bytes():
            return body
        case str():
            return body.encode()
        case _Body(base64_string=str(encoded)) if encoded:
            return base64.b64decode("".join(encoded.split()), validate=True)
        case _Body(string=str(text), encoding=str(encoding)):
            # The body was saved as text, and a client decodes it again as its header says.
            with contextlib.suppress(LookupError, UnicodeError):
                return text.encode(encoding)
            return text.encode()
        case _Body():
            return _bytes(body.string)
        case io.BytesIO():
            return body.getvalue()
        case dict():  # aiohttp's `json=`, which vcrpy saves before it is encoded.
            return msgspec.json.encode(body)
        case Iterable():
            return b"".join(map(_bytes, body))
    raise InputError(f"a body must be text or bytes, not {type(body).__name__}")


def _decompressed(body: bytes, encoding: str) -> bytes:
    """The body, decompressed if it needs it: many cassettes keep the header on a decoded body."""
    import pyarrow as pa

    codec, start = _CODECS.get(encoding, ("", b""))
    try:
        if codec and body and body.startswith(start):
            body = pa.input_stream(pa.py_buffer(body), codec).read(MAX_REPLY_BYTES + 1)
        elif encoding == "deflate":
            inflater = zlib.decompressobj()
            inflated = inflater.decompress(body, MAX_REPLY_BYTES + 1)
            body = inflated if inflater.eof or inflater.unconsumed_tail else body
    except (OSError, zlib.error):
        # Brotli and deflate have no magic number: only an error shows that they are decoded.
        if start:
            raise InputError(f"the {encoding} body is damaged") from None
    if len(body) > MAX_REPLY_BYTES:
        raise InputError(f"the body is over {MAX_REPLY_BYTES >> 20} MB")
    return body


def _response(exchange: Exchange) -> dict[str, Any]:
    headers = exchange.headers | {"content-length": str(len(exchange.body))}
    if exchange.recorded_at is not None:
        headers["date"] = email.utils.formatdate(exchange.recorded_at, usegmt=True)
    return {
        "status": {"code": exchange.status, "message": responses.get(exchange.status, "")},
        "headers": {name: [value] for name, value in headers.items()},
        "body": {"string": exchange.body},
    }
