"""The HTTP client for providers and models: a deadline, a size limit and the user's proxy."""

import contextvars
import email.utils
import math
import os
import queue
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from datetime import UTC
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import TYPE_CHECKING, Any, Final, TypeVar

from replaymap import __version__
from replaymap.backends.hosts import hostname, is_loopback
from replaymap.core.messages import Reply, Request, split_url
from replaymap.errors import InputError, ProviderError

# Offline commands import this module, and httpx takes 0.1 s to import.
if TYPE_CHECKING:
    import httpx

F = TypeVar("F", bound=Callable[..., Any])

MAX_REPLY_BYTES: Final = 64 * 2**20
_CONNECT_TIMEOUT_S: Final = 10.0
# We ask for gzip alone. What zlib can't unpack then fails, and is not stored as if it were plain.
_COMPRESSIONS: Final = ("gzip", "x-gzip", "deflate", "br", "zstd")


class TransientError(ProviderError):
    """No usable reply arrived, and a retry may help. The message holds no URL's secrets."""

    def __init__(self, cause: str, wait_s: float = 0.0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s
        """How long the server asked us to wait."""


class BadExchangeError(Exception):
    """A retry would not help: the request is invalid, the reply too large or the client closed."""


class HttpClient:
    """Sends `headers` with each request. It keeps no cookies, and follows no redirects.

    It is safe to share between threads and with forked processes.
    """

    def __init__(self, headers: Mapping[str, str] | None = None) -> None:
        defaults = {"user-agent": f"replaymap/{__version__}", "accept-encoding": "gzip"}
        self._headers = defaults | dict(headers or {})
        self._clients: dict[tuple[int, str | None], httpx.Client] = {}
        self._waiting: set[queue.SimpleQueue[Reply | BaseException]] = set()

    def fetch(self, request: Request, timeout_s: float, silence_s: float | None = None) -> Reply:
        """The decompressed reply, whatever its status. Raises TransientError or BadExchangeError.

        `timeout_s` covers everything from the name lookup to the last byte. `silence_s` is the
        longest wait for the next byte.
        """
        client, deadline = self.client_for(request.url), time.monotonic() + timeout_s
        outcomes: queue.SimpleQueue[Reply | BaseException] = queue.SimpleQueue()

        def exchange() -> None:
            try:
                outcomes.put(_exchange(client, request, deadline, silence_s or timeout_s))
            except BaseException as error:
                outcomes.put(error)

        # httpx times each read alone, which a server that trickles its headers never exceeds.
        self._waiting.add(outcomes)
        threading.Thread(
            target=contextvars.copy_context().run, args=[exchange], daemon=True
        ).start()
        try:
            outcome = outcomes.get(timeout=timeout_s)
        except queue.Empty:
            outcome = TransientError(f"Timeout after {timeout_s:g} s")
        finally:
            self._waiting.discard(outcomes)
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def close(self) -> None:
        """Closes the connections. Each `fetch` that is waiting fails at once."""
        for outcomes in self._waiting.copy():
            outcomes.put(BadExchangeError("the request was cancelled"))
        for pid, proxy in list(self._clients):
            if pid == os.getpid() and (client := self._clients.pop((pid, proxy), None)):
                client.close()

    def client_for(self, url: str) -> "httpx.Client":
        """The httpx client that reaches a URL, for a caller that streams its replies."""
        import httpx

        # A forked child must not share its parent's connections.
        key = os.getpid(), _proxy_for(url)
        if client := self._clients.get(key):
            return client
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=None)
        try:
            transport = httpx.HTTPTransport(proxy=key[1], limits=limits)
        except (ValueError, httpx.InvalidURL):
            raise InputError(
                "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is no http://, https:// or socks5:// URL"
            ) from None
        cookies = CookieJar(DefaultCookiePolicy(allowed_domains=()))
        client = httpx.Client(headers=self._headers, cookies=cookies, transport=transport)
        return self._clients.setdefault(key, client)


def retrying(
    attempts: int,
    first_wait_s: float,
    longest_asked_s: float,
    *,
    jitter_s: float = 0.0,
    within_s: float = math.inf,
) -> Callable[[F], F]:
    """A decorator that retries after a TransientError, with exponential backoff.

    It waits longer if the server asks it to, up to `longest_asked_s`.
    """
    import tenacity

    backoff = tenacity.wait_exponential(first_wait_s) + tenacity.wait_random(0, jitter_s)

    def pause_s(state: tenacity.RetryCallState) -> float:
        error = state.outcome and state.outcome.exception()
        assert isinstance(error, TransientError)
        return max(backoff(state), min(error.wait_s, longest_asked_s))

    return tenacity.retry(  # type: ignore[return-value]
        retry=tenacity.retry_if_exception_type(TransientError),
        stop=tenacity.stop_after_attempt(attempts) | tenacity.stop_after_delay(within_s),
        wait=pause_s,
        reraise=True,
    )


def retry_after_s(reply: Reply) -> float:
    """The wait that a reply's `Retry-After` header asks for, or 0."""
    value = reply.headers.get("retry-after", "")
    if value.isdecimal():
        return float(value)
    return date - time.time() if (date := http_date(value)) else 0.0


def http_date(text: str) -> float | None:
    """A header's date in seconds since 1970, or None if it is no date."""
    try:
        moment = email.utils.parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _proxy_for(url: str) -> str | None:
    """The proxy that the environment names for a URL. A proxy can't reach our loopback."""
    import urllib.request

    host = split_url(url)[0]
    if is_loopback(hostname(host)) or hostname(host) == "0.0.0.0":
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(url.partition(":")[0].lower()) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    # GNOME's proxy settings write socks:// for SOCKS 5.
    return proxy.replace("socks://", "socks5://") if "://" in proxy else f"http://{proxy}"


def _exchange(client: "httpx.Client", request: Request, deadline: float, silence_s: float) -> Reply:
    import httpx
    import socksio

    timeout = httpx.Timeout(silence_s, connect=min(silence_s, _CONNECT_TIMEOUT_S))
    failure: Exception
    try:
        with client.stream(
            request.method,
            request.url,
            headers=request.headers,
            content=request.body or None,
            timeout=timeout,
        ) as response:
            body = _read_body(response, deadline)
        return Reply(response.status_code, dict(response.headers), body)
    except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
        failure = BadExchangeError("the request is not valid HTTP")
    except (httpx.HTTPError, socksio.SOCKSError, zlib.error) as error:
        failure = TransientError(type(error).__name__)
    # httpx's own error can hold the URL with its key, so it is neither chained nor quoted.
    raise failure


def _read_body(response: "httpx.Response", deadline: float) -> bytes:
    # Inflated here, not by httpx, so that a small reply can't unpack to gigabytes.
    packed = response.headers.get("content-encoding", "").lower() in _COMPRESSIONS
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if packed else None
    body = bytearray()
    for chunk in response.iter_raw():
        body += inflater.decompress(chunk, MAX_REPLY_BYTES + 1) if inflater else chunk
        if len(body) > MAX_REPLY_BYTES:
            raise BadExchangeError(f"the reply is over {MAX_REPLY_BYTES >> 20} MB")
        if time.monotonic() > deadline:
            raise TransientError("Timeout")
    if inflater and response.num_bytes_downloaded and not inflater.eof:
        raise TransientError("the reply is cut short")
    return bytes(body)
