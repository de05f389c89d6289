"""HTTP Archives, as browsers, Playwright and proxies save them."""

import base64
import contextlib
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from urllib.parse import urlencode

import msgspec

from replaymap.core.messages import Reply, Request
from replaymap.core.records import Record, Removal
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.sources.documents import read_json
from replaymap.sources.traffic import Capture, rows_of_traffic


class _Header(msgspec.Struct, gc=False):
    name: str
    value: str


class _Content(msgspec.Struct, rename="camel", gc=False):
    text: str | None = None
    encoding: str | None = None
    mime_type: str | None = None
    size: int | None = None


class _Param(msgspec.Struct, gc=False):
    name: str
    value: str | None = None


class _PostData(_Content):
    params: list[_Param] | None = None


class _Request(msgspec.Struct, rename="camel", gc=False):
    method: str
    url: str
    headers: list[_Header] = []
    post_data: _PostData | None = None
    body_size: int | None = None


class _Response(msgspec.Struct, gc=False):
    status: int
    headers: list[_Header] = []
    content: _Content = msgspec.field(default_factory=_Content)
    redirect: str | None = msgspec.field(default=None, name="redirectURL")


class _Entry(msgspec.Struct, rename="camel", gc=False):
    request: _Request
    response: _Response
    started_date_time: str = ""


class _Log(msgspec.Struct, gc=False):
    entries: list[_Entry]


class _Archive(msgspec.Struct, gc=False):
    log: _Log


def read_har(path: Path, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Record | Removal]:
    captures = []
    for number, entry in enumerate(read_json(path, _Archive, "a HAR file", options).log.entries, 1):
        asked = entry.request
        try:
            headers, body = _headers(asked.headers), _request_body(asked)
            if body and asked.post_data and asked.post_data.mime_type:
                headers.setdefault("content-type", asked.post_data.mime_type)
            request = Request(asked.url, asked.method.upper(), headers, body or b"")
            # Without its body, a request would be stored under the key of another.
            reply = None if body is None else _reply(request, entry.response)
        except ValueError:
            raise InputError(f"{path}, entry {number}: its base64 content is damaged") from None
        captures.append(Capture(request, reply, _seconds(entry.started_date_time)))
    yield from rows_of_traffic(path, captures, is_browser=True)


def _request_body(request: _Request) -> bytes | None:
    """None if the request had a body that the archive lacks."""
    posted = request.post_data or _PostData()
    if posted.text:
        return _body(posted)
    if not posted.params:
        return None if (request.body_size or 0) > 0 else b""
    if "multipart" in (posted.mime_type or ""):
        return None
    return urlencode([(param.name, param.value or "") for param in posted.params]).encode()


def _reply(request: Request, response: _Response) -> Reply | None:
    content, status = response.content, response.status
    bodiless = request.method == "HEAD" or status == 204 or 300 <= status < 400
    # A browser drops bodies that it no longer has. They must not replay as empty.
    dropped = not content.text and (content.text is None or (content.size or 0) > 0)
    if not 200 <= status <= 999 or (dropped and not bodiless):
        return None
    stated = {"content-type": content.mime_type, "location": response.redirect}
    headers = {name: value for name, value in stated.items() if value} | _headers(response.headers)
    return Reply(status, headers, _body(content, headers.get("content-type", "")))


def _body(content: _Content, content_type: str = "") -> bytes:
    text = content.text or ""
    if content.encoding == "base64":
        return base64.b64decode("".join(text.split()), validate=True)
    # An archive holds decoded text, and a client will decode it again as the header says.
    if charset := re.search(r'charset="?([\w-]+)', content_type, re.IGNORECASE):
        with contextlib.suppress(LookupError, UnicodeError):
            return text.encode(charset[1])
    return text.encode()


def _headers(headers: list[_Header]) -> dict[str, str]:
    joined: dict[str, list[str]] = {}
    for header in headers:
        joined.setdefault(header.name.lower(), []).append(header.value)
    return {name: ", ".join(values) for name, values in joined.items()}


def _seconds(date: str) -> float | None:
    try:
        return datetime.fromisoformat(date).timestamp()
    except ValueError:
        return None
