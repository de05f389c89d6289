"""The backend that asks the real APIs."""

import contextlib
import email.utils
import logging
import os
import time
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Final
from urllib.parse import urljoin

from msgspec import structs

from replaymap import __version__
from replaymap.backends.base import GOING_LIVE, Backend
from replaymap.backends.pacing import wait_turn
from replaymap.core.messages import Reply, Request, split_url
from replaymap.errors import InputError, ProviderError
from replaymap.providers.base import MissingKeyError, Provider, Verdict
from replaymap.providers.pictures import is_damaged
from replaymap.providers.registry import WEB, provider_for, provider_named

# Offline commands use this module's options and errors, and httpx takes 0.1 s to import.
if TYPE_CHECKING:
    import httpx
    import tenacity

MAX_REPLY_BYTES: Final = 64 * 2**20
_LONGEST_WAIT_S: Final = 120
# We ask for gzip alone. What zlib can't unpack then fails, and is not stored as if it were plain.
_COMPRESSIONS: Final = ("gzip", "x-gzip", "deflate", "br", "zstd")

# Headers about one hop or one client's cache. Passing them on would change what we record.
_NOT_FORWARDED: Final = frozenset(
    {
        "accept-encoding", "connection", "content-length", "expect", "host", "if-modified-since",
        "if-none-match", "if-range", "keep-alive", "proxy-authorization", "range", "te",
        "transfer-encoding", "upgrade",
    }
)  # fmt: skip


# httpx logs each URL, key and all, to any program that has set its level to INFO.
for _name in ("httpx", "httpcore.http11"):
    logging.getLogger(_name).addFilter(lambda _: not GOING_LIVE.get())


class LiveError(ProviderError):
    """A request got no answer that may be kept."""

    def __init__(self, message: str, verdict: Verdict, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.verdict = verdict
        self.reply = reply
        """The provider's own refusal, without secrets, if it sent one."""

    def __reduce__(self) -> tuple[type["LiveError"], tuple[str, Verdict, Reply | None]]:
        return LiveError, (str(self), self.verdict, self.reply)


class TooLargeError(Exception):
    """A reply is over `MAX_REPLY_BYTES`."""


@dataclass(frozen=True)
class LiveOptions:
    upstreams: Mapping[str, str] = field(default_factory=dict, repr=False)
    """By provider, a base URL to ask in place of the public host."""
    rate: float | None = None
    """Requests a second. By default a public host's published limit, and none for an upstream."""
    scheduled: bool = False
    """Keep to the providers' lower limits for scheduled jobs."""
    attempts: int = 4
    backoff_s: float = 0.5
    timeout_s: float = 30

    def __post_init__(self) -> None:
        for name, url in self.upstreams.items():
            provider_named(name)
            if not url.startswith(("http://", "https://")) or not split_url(url)[0]:
                raise InputError(f"the upstream for {name} must be an http:// or https:// URL")
        if self.rate is not None and not self.rate > 0:
            raise InputError("the rate must be above 0 requests a second")

    def rate_for(self, provider: Provider) -> float | None:
        if self.rate or provider.name in self.upstreams:
            return self.rate
        return (self.scheduled and provider.scheduled_rate) or provider.rate


class LiveBackend(Backend):
    """Returns only answers, without secrets. Any other outcome is a LiveError."""

    def __init__(self, options: LiveOptions | None = None) -> None:
        self.options = options or LiveOptions()
        self._clients: dict[int, httpx.Client] = {}
        # Replies have their redirects' signatures blanked, but live wants them back.
        self._signed_urls: dict[str, str] = {}

    def send(self, request: Request) -> Reply:
        import tenacity

        provider = provider_for(request.url)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(_may_pass),
            stop=tenacity.stop_after_attempt(self.options.attempts),
            wait=self._pause_s,
            reraise=True,
        )
        token = GOING_LIVE.set(True)
        try:
            return retrying(self._attempt, provider, request)
        finally:
            GOING_LIVE.reset(token)

    def close(self) -> None:
        if client := self._clients.pop(os.getpid(), None):
            client.close()

    def _attempt(self, provider: Provider, request: Request) -> Reply:
        raw = self._ask(provider, self._authorized(provider, request))
        if onward := provider.onward(request, raw):
            raw = self._ask(provider, onward)
        reply = provider.scrub_reply(request, raw)
        verdict = verdict_on(provider, request, raw)
        if verdict is Verdict.ANSWER:
            if (blanked := reply.headers.get("location")) != raw.headers.get("location"):
                with contextlib.suppress(ValueError):  # No client could follow it either.
                    signed = urljoin(request.url, raw.headers["location"])
                    self._signed_urls[urljoin(request.url, blanked)] = signed
            return reply
        if delay := raw.headers.get("retry-after"):
            reply.headers["retry-after"] = delay
        excerpt = " ".join(reply.body[:400].decode(errors="replace").split())
        excerpt = "".join(filter(str.isprintable, excerpt))[:200]
        if verdict is Verdict.RETRY and _retry_after_s(reply) > _LONGEST_WAIT_S:
            verdict = Verdict.SKIP if provider is WEB else Verdict.STOP
        subject = _subject(provider, request)
        raise LiveError(f"{subject} was refused (HTTP {raw.status}): {excerpt}", verdict, reply)

    def _authorized(self, provider: Provider, request: Request) -> Request:
        if signed := self._signed_urls.get(request.url):
            return structs.replace(request, url=signed)
        try:
            return provider.authorize(request)
        except MissingKeyError as error:
            if provider.name in self.options.upstreams:
                return request  # A mirror or a proxy may need none.
            raise LiveError(str(error), Verdict.STOP) from None

    def _ask(self, provider: Provider, request: Request) -> Reply:
        import httpx

        upstream = self.options.upstreams.get(provider.name)
        host, path, query = split_url(request.url)
        url = request.url
        if upstream:
            target = f"/{host}{path}" if provider is WEB else path
            url = f"{upstream.rstrip('/')}{target}{'?' if query else ''}{query}"
        if rate := self.options.rate_for(provider):
            wait_turn(upstream or (host if provider is WEB else provider.name), rate)
        # A client's error can hold the URL with its key, so it is neither chained nor quoted.
        try:
            return self._fetch(url, request)
        except TooLargeError:
            problem, verdict = f"got a reply of over {MAX_REPLY_BYTES >> 20} MB", Verdict.SKIP
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
            problem, verdict = "is no valid request", Verdict.SKIP
        except (httpx.HTTPError, zlib.error) as error:
            problem = f"got no answer from {split_url(url)[0]} ({type(error).__name__})"
            verdict = Verdict.RETRY
        raise LiveError(f"{_subject(provider, request)} {problem}", verdict)

    def _fetch(self, url: str, request: Request) -> Reply:
        headers = {
            name: text for name, text in request.headers.items() if name not in _NOT_FORWARDED
        }
        deadline = time.monotonic() + 2 * self.options.timeout_s
        with self._client().stream(
            request.method, url, headers=headers, content=request.body or None
        ) as response:
            return Reply(
                response.status_code, dict(response.headers), read_body(response, deadline)
            )

    def _client(self) -> "httpx.Client":
        import httpx

        # A forked child must not share its parent's connections.
        if (pid := os.getpid()) not in self._clients:
            client = httpx.Client(
                headers={"user-agent": f"replaymap/{__version__}", "accept-encoding": "gzip"},
                cookies=CookieJar(DefaultCookiePolicy(allowed_domains=())),
                timeout=self.options.timeout_s,
                limits=httpx.Limits(max_connections=None, max_keepalive_connections=64),
            )
            self._clients.setdefault(pid, client)
        return self._clients[pid]

    def _pause_s(self, state: "tenacity.RetryCallState") -> float:
        error = state.outcome and state.outcome.exception()
        asked = _retry_after_s(error.reply) if isinstance(error, LiveError) else 0.0
        return max(asked, self.options.backoff_s * 2.0 ** (state.attempt_number - 1))


def verdict_on(provider: Provider, request: Request, reply: Reply) -> Verdict:
    """The provider's own, unless the reply is a picture that no tool could open."""
    if provider is not WEB and is_damaged(reply.body):
        return Verdict.RETRY
    return provider.judge(request, reply)


def read_body(response: "httpx.Response", deadline: float) -> bytes:
    """A streamed reply's body, within the limit on its size and by a `time.monotonic` deadline."""
    import httpx

    # Inflated here, not by httpx, so that a small reply can't unpack to gigabytes.
    packed = response.headers.get("content-encoding", "").lower() in _COMPRESSIONS
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if packed else None
    body = bytearray()
    for chunk in response.iter_raw():
        body += inflater.decompress(chunk, MAX_REPLY_BYTES + 1) if inflater else chunk
        if len(body) > MAX_REPLY_BYTES:
            raise TooLargeError(f"the reply is over {MAX_REPLY_BYTES >> 20} MB")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("the reply trickles")
    if inflater and response.num_bytes_downloaded and not inflater.eof:
        raise zlib.error("the reply is cut short")
    return bytes(body)


def http_date(text: str) -> float | None:
    """A header's date in seconds since 1970, or None if it is no date."""
    try:
        moment = email.utils.parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _subject(provider: Provider, request: Request) -> str:
    """A request as an error may name it. Even a path can hold a key."""
    host, path, _ = split_url(provider.scrub(request)[0].url)
    return f"{host}{path}" if provider is WEB else f"{provider.name} {path}"


def _may_pass(error: BaseException) -> bool:
    return isinstance(error, LiveError) and error.verdict is Verdict.RETRY


def _retry_after_s(reply: Reply | None) -> float:
    value = reply.headers.get("retry-after", "") if reply else ""
    if value.isdecimal():
        return float(value)
    return date - time.time() if (date := http_date(value)) else 0.0
