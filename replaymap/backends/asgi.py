"""A backend over HTTP, as a bare ASGI application: a framework would cost more than a replay."""

import asyncio
import functools
import re
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Final

from replaymap.backends.base import SOURCE_HEADER, Backend
from replaymap.backends.hosts import hostname, is_loopback
from replaymap.backends.live import LiveError
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.sessions import Event, Receive, Send, Session, converse
from replaymap.core.messages import Reply, Request, Source
from replaymap.errors import InputError, SnapshotError
from replaymap.providers.base import Provider
from replaymap.providers.registry import PROVIDERS, add_installed

MAX_BODY_BYTES: Final = 2**20
MAX_TARGET_BYTES: Final = 16 * 2**10

Route = Callable[[Backend, Request], Reply]
"""Answers one path at the server's root."""

# Whatever else a stranger's snapshot holds, such as a cookie, is not sent.
_SENT_HEADERS: Final = frozenset({*Provider.kept_headers, "retry-after"})
_JSON: Final = re.compile(r"application/json(; ?charset=[\w-]+)?")


class App:
    """Answers /healthz, /PROVIDER/ followed by that provider's own path, and any `routes`.

    `open_session` makes the state of each WebSocket at /ws.
    """

    def __init__(
        self,
        backend: Backend,
        routes: Mapping[str, Route] | None = None,
        open_session: Callable[[Backend], Session] | None = None,
        *,
        is_local: bool = True,
    ) -> None:
        add_installed()
        self._backend, self._is_local = backend, is_local
        self._routes = {"/healthz": _health, **(routes or {})}
        self.open_session = open_session
        self._threads = ThreadPoolExecutor(256)
        self._records = isinstance(backend, RecordingBackend)

    async def __call__(self, scope: Event, receive: Receive, send: Send) -> None:
        headers = {
            name.decode("latin-1"): text.decode("latin-1") for name, text in scope["headers"]
        }
        if scope["type"] == "websocket":
            if self.open_session and scope["path"] == "/ws" and self._may_connect(headers):
                await converse(self.open_session(self._backend), receive, send, self._threads)
            else:
                await send({"type": "websocket.close"})  # The client gets a 403.
            return
        method, target = scope["method"], scope["raw_path"]
        if scope["query_string"]:
            target += b"?" + scope["query_string"]
        has_body = "content-length" in headers or "transfer-encoding" in headers
        body = await _read_body(receive) if has_body else b""
        if body is None:
            reply = _error(413, f"a request's body may have at most {MAX_BODY_BYTES:,} bytes")
        elif len(target) > MAX_TARGET_BYTES:
            reply = _error(414, f"a request's URL may have at most {MAX_TARGET_BYTES:,} bytes")
        elif self._is_rebound(headers):
            reply = _error(403, "this server answers to localhost only: see --host")
        elif not self._records:  # A replay is over before a thread could have been woken.
            reply = self._answer(method, target.decode(errors="replace"), headers, body)
        elif _from_a_web_page(headers):
            reply = _error(
                403, "a recording server spends its owner's keys: no web page may call it"
            )
        else:
            reply = await asyncio.get_running_loop().run_in_executor(
                self._threads, self._answer, method, target.decode(errors="replace"), headers, body
            )
        await send({"type": "http.response.start", "status": reply.status, "headers": _wire(reply)})
        await send({"type": "http.response.body", "body": reply.body})

    def _is_rebound(self, headers: dict[str, str]) -> bool:
        """A web page can point its own name at 127.0.0.1, and would then read the snapshot."""
        return self._is_local and not is_loopback(hostname(headers.get("host", "localhost")))

    def _may_connect(self, headers: dict[str, str]) -> bool:
        """Browsers let any page open a WebSocket, but they name its origin."""
        own = f"http://{headers.get('host')}"
        return headers.get("origin", own) == own and not self._is_rebound(headers)

    def _answer(self, method: str, target: str, headers: dict[str, str], body: bytes) -> Reply:
        name, slash, rest = target[1:].partition("/")
        try:
            if slash and name in PROVIDERS:
                url = PROVIDERS[name].url_for(f"/{rest}")
                return self._backend.send(Request(url, method, headers, body))
            if route := self._routes.get(target.partition("?")[0]):
                return route(
                    self._backend, Request(f"http://localhost{target}", method, headers, body)
                )
        except LiveError as error:
            return error.reply or _error(502, str(error), Source.LIVE)
        except SnapshotError as error:
            return _error(500, str(error))
        except InputError as error:
            return _error(400, str(error))
        except OSError as error:  # The journal or the miss log can't be written.
            return _error(507, f"the server can't write: {error.strerror}")
        return _error(404, f"paths start with a provider: /{'/, /'.join(PROVIDERS)}/")


def _health(backend: Backend, request: Request) -> Reply:
    return Reply.of_json({"ok": True})


def _error(status: int, message: str, source: Source = Source.MISS) -> Reply:
    return Reply.of_error(status, message).with_source(source)


def _from_a_web_page(headers: dict[str, str]) -> bool:
    return "origin" in headers or headers.get("sec-fetch-site", "none") != "none"


async def _read_body(receive: Receive) -> bytes | None:
    """None if it is too large."""
    body = b""
    while len(body) <= MAX_BODY_BYTES:
        event = await receive()
        body += event.get("body", b"")
        if not event.get("more_body"):
            break
    return body if len(body) <= MAX_BODY_BYTES else None


def _wire(reply: Reply) -> list[tuple[bytes, bytes]]:
    return [
        (b"content-length", b"%d" % len(reply.body)),
        *_described(reply.source, *reply.headers.items()),
    ]


@functools.lru_cache(maxsize=256)
def _described(source: Source, *headers: tuple[str, str]) -> list[tuple[bytes, bytes]]:
    """The headers that most replies share."""
    sent = {name: value for name, value in headers if name in _SENT_HEADERS}
    if not _JSON.fullmatch(sent.get("content-type", "")):
        # A recorded page's scripts must not run as this server.
        sent["content-security-policy"] = "sandbox"
    sent[SOURCE_HEADER] = source
    return [(name.encode(), value.encode()) for name, value in sent.items()]
