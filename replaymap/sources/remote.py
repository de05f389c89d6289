"""Files on a web server: whole downloads that resume, and byte ranges.

Whatever is fetched is kept in a folder, so that it is never fetched twice.
"""

import contextlib
import os
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import Final
from urllib.parse import unquote

import httpx
import msgspec
import socksio

from replaymap.backends.http_client import (
    MAX_REPLY_BYTES,
    HttpClient,
    TransientError,
    http_date,
    retry_after_s,
    retrying,
)
from replaymap.core.messages import Reply
from replaymap.errors import InputError, ProviderError
from replaymap.files import write_whole
from replaymap.snapshot.manifest import short_hash

_retrying = retrying(attempts=6, first_wait_s=1, longest_asked_s=300)
"""Attempts are counted in a row, none of which brought a byte."""
_TIMEOUT: Final = httpx.Timeout(60, connect=10)
_CONTENT_RANGE: Final = re.compile(r"bytes (\d+)-\d+/(\d+)")
_CLIENT: Final = HttpClient({"accept-encoding": "identity"})


class SourceChangedError(ProviderError):
    """A file was replaced or removed, so its parts would not fit those that were fetched."""


class RemoteFile(msgspec.Struct, frozen=True):
    """One version of a file on a server."""

    url: str
    size: int | None
    validator: str
    """Its ETag, or else its Last-Modified, or else empty."""
    date: str
    """The day on which it was last modified, if the server says."""
    has_ranges: bool

    @property
    def name(self) -> str:
        return file_name(self.url)


def file_name(url: str) -> str:
    """The last part of a URL's path, made safe for a file's name."""
    name = PurePosixPath(unquote(re.sub(r"[?#].*", "", url))).name
    return re.sub(r"[^\w.+=-]", "_", name).lstrip(".")[-60:] or "download"


def shown(url: str) -> str:
    """A URL for a message: without the password and the query, which may be secret."""
    return re.sub(r"(?<=://)[^/?#]*@|[?#].*", "", url)


@_retrying
def stat(url: str) -> RemoteFile:
    """Asks for a file's first byte, as servers that have ranges don't all say so to HEAD."""
    with _get(url, "0-0") as response:
        status, length = response.status_code, response.headers.get("content-length")
        if status == 416 or (status == 200 and length == "0"):
            raise InputError(f"{shown(url)} is empty")
        _require_success(url, response)
        # `latest` may redirect to a dated file, which stays. A signed address would expire.
        final = url if response.url.query or not response.history else str(response.url)
        is_named_alike = Path(file_name(final)).suffix == Path(file_name(url)).suffix
        if status == 206:
            response.read()  # So that the connection can be used again.
        return _described(final if is_named_alike else url, response)


@_retrying
def get(url: str) -> bytes | None:
    """A small document, such as a catalogue or a tile, or None if the server has no such thing."""
    with _get(url) as response:
        if response.status_code in (404, 410):
            return None
        _require_success(url, response)
        body = bytearray()
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise InputError(f"{shown(url)} is over {MAX_REPLY_BYTES >> 20} MB")
        return bytes(body)


def require(url: str) -> bytes:
    """As `get`, for a document that must be there."""
    if (content := get(url)) is None:
        raise InputError(f"{shown(url)}: HTTP 404 Not Found")
    return content


class Downloads:
    """A folder of what has been fetched. One process at a time may write to it.

    What another such folder has, `shared`, is read from there.
    """

    def __init__(self, folder: Path, shared: Path | None = None) -> None:
        self.folder, self._shared = folder, shared

    def fetch(self, file: RemoteFile) -> Path:
        """A whole file, under its own name."""
        return _copied(file, self.path(file, file.name), 0, file.size)

    def read(self, file: RemoteFile, start: int, length: int) -> bytes:
        """A range of a file. It is shorter where the file ends."""
        if not file.has_ranges or file.size is None:
            raise InputError(
                f"{shown(file.url)}: the server does not serve byte ranges, so a part of this "
                "file can't be read. Use a mirror that does, or download the file and import it"
            )
        if start < 0 or (length := min(length, file.size - start)) <= 0:
            return b""
        path = self.path(file, f"{start}+{length}")
        return self._from_shared(path) or _copied(file, path, start, length).read_bytes()

    def path(self, file: RemoteFile, name: str) -> Path:
        """A place for something that comes from this version of a file."""
        folder = self.folder / short_hash(msgspec.json.encode(file))
        folder.mkdir(parents=True, exist_ok=True)
        return folder / name

    def kept(self, name: str, make: Callable[[], bytes]) -> bytes:
        """What `make` gave the first time that this name was asked for."""
        path = self.folder / short_hash(name)
        if content := self._from_shared(path):
            return content
        if not path.exists():
            content = make()
            self.folder.mkdir(parents=True, exist_ok=True)
            write_whole(path, content)
        return path.read_bytes()

    def _from_shared(self, path: Path) -> bytes:
        with contextlib.suppress(FileNotFoundError):
            if self._shared:
                return (self._shared / path.relative_to(self.folder)).read_bytes()
        return b""


def _copied(file: RemoteFile, path: Path, start: int, length: int | None) -> Path:
    """Fetches a range into `path`, from where an earlier attempt stopped."""
    partial = path.with_name(f".{path.name}.part")
    # Without a validator, the rest could be that of another version.
    can_resume = file.has_ranges and bool(file.validator)

    @_retrying
    def attempt() -> None:
        had = partial.stat().st_size if can_resume and partial.exists() else 0
        if had == length:
            return
        span = f"{start + had}-{start + length - 1}" if file.has_ranges and length else ""
        try:
            with _get(file.url, span) as response, partial.open("ab" if had else "wb") as out:
                _require_same(file, response, start + had)
                for chunk in response.iter_raw():
                    out.write(chunk)
                    if length is not None and out.tell() > length:
                        out.truncate(had)
                        raise ProviderError(f"{shown(file.url)}: the server sent too many bytes")
                out.flush()
                os.fsync(out.fileno())
                if length is not None and out.tell() < length:
                    raise TransientError(f"{shown(file.url)}: the reply is cut short")
        except TransientError:
            if not (can_resume and partial.exists() and partial.stat().st_size > had):
                raise
        except OSError as error:  # A failed write names no file.
            raise OSError(error.errno, error.strerror, str(path)) from None

    while not path.exists():
        attempt()
        if length is None or partial.stat().st_size == length:
            partial.replace(path)
    return path


def _described(url: str, response: httpx.Response) -> RemoteFile:
    headers = response.headers
    span = _CONTENT_RANGE.fullmatch(headers.get("content-range", ""))
    size = span[2] if span else headers.get("content-length", "")
    modified = http_date(headers.get("last-modified", ""))
    return RemoteFile(
        url,
        size=int(size) if size.isdecimal() and (span or response.status_code == 200) else None,
        validator=headers.get("etag", "").removeprefix("W/") or headers.get("last-modified", ""),
        date=time.strftime("%Y-%m-%d", time.gmtime(modified)) if modified else "",
        has_ranges=bool(span),
    )


def _require_same(file: RemoteFile, response: httpx.Response, start: int) -> None:
    if response.status_code in (404, 410, 416):
        raise SourceChangedError(f"{shown(file.url)} was removed or cut while it was being read")
    _require_success(file.url, response)
    now = _described(file.url, response)
    if (now.validator, now.size) != (file.validator, file.size):
        raise SourceChangedError(
            f"{shown(file.url)} changed while it was being read: its ETag or size is another"
        )
    span = _CONTENT_RANGE.fullmatch(response.headers.get("content-range", ""))
    if file.has_ranges and not (span and int(span[1]) == start):
        raise ProviderError(f"{shown(file.url)}: the server did not send the range asked for")


def _require_success(url: str, response: httpx.Response) -> None:
    problem = f"{shown(url)}: HTTP {response.status_code} {response.reason_phrase}".strip()
    if response.status_code in (408, 429) or response.is_server_error:
        reply = Reply(response.status_code, dict(response.headers), b"")
        raise TransientError(problem, retry_after_s(reply))
    if not response.is_success:
        raise (InputError if response.status_code in (404, 410) else ProviderError)(problem)


@contextlib.contextmanager
def _get(url: str, span: str = "") -> Iterator[httpx.Response]:
    headers = {"range": f"bytes={span}"} if span else {}
    try:
        with _CLIENT.client_for(url).stream(
            "GET", url, headers=headers, timeout=_TIMEOUT, follow_redirects=True
        ) as response:
            yield response
    # httpx's own errors can hold the URL with its secrets, so they are neither chained nor quoted.
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        raise InputError(f"{shown(url)} is not a valid http:// or https:// URL") from None
    except (httpx.HTTPError, socksio.SOCKSError) as error:
        cause = type(error).__name__
        raise TransientError(f"{shown(url)}: the connection failed ({cause})") from None
