"""Turning captured HTTP traffic into rows, under the same rules as a live recording."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

import msgspec
from msgspec import structs

from replaymap.backends.live import verdict_on
from replaymap.backends.recording import storable
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Record, Removal
from replaymap.parallel import batched
from replaymap.providers import secrets
from replaymap.providers.ambiguous import hashed
from replaymap.providers.base import Verdict
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import WEB, provider_for
from replaymap.sources.left_out import described

log = logging.getLogger(__name__)

# A file has a few keys, each used often. The rest are signatures, good for one request only.
_MAX_API_KEYS: Final = 32
_AT_ONCE: Final = 128
# A browser adds these by itself, and no program would send the same.
_BROWSER_HEADERS: Final = frozenset(
    {"accept", "accept-language", "alt-used", "purpose", "x-client-data", "x-requested-with"}
)


class Capture(msgspec.Struct, frozen=True, gc=False):
    """A request and its reply as another tool saved them, with any credentials."""

    request: Request
    reply: Reply | None
    """None if the tool did not save it."""
    recorded_at: float | None = None


def rows_of_traffic(
    path: Path, captures: list[Capture], *, is_browser: bool = False
) -> Iterator[Record | Removal]:
    """The rows of each reply, in order. Errors and unsaved replies are counted and left out."""
    keys = _api_keys(capture.request for capture in captures)
    skipped: Counter[str] = Counter()
    # Taking many replies through one step after another keeps each step's code in the CPU's caches.
    for some in batched(captures, _AT_ONCE):
        saved = []
        for capture in some:
            provider, request = provider_for(capture.request.url), capture.request
            if capture.reply is None or not request.url.startswith(("http://", "https://")):
                skipped["without a saved HTTP reply or request body"] += 1
            elif provider is WEB and request.method not in ("GET", "HEAD"):
                skipped["to other hosts that are neither GET nor HEAD"] += 1
            else:
                asked = _as_web_request(keys, request, is_browser) if provider is WEB else request
                reply = _redacted_reply(keys, capture.reply)
                exchange = provider.exchange(asked, reply, capture.recorded_at)
                saved.append((provider, request, capture.reply, exchange))
        rows: list[Record | Removal] = []
        for provider, request, reply, exchange in saved:
            if verdict_on(provider, request, reply) is Verdict.ANSWER:
                rows += rows_of(exchange)
            else:
                skipped[
                    "that got a key, quota, rate, cache or server error, or a damaged reply"
                ] += 1
        yield from list(storable(rows))
    if skipped:
        log.warning("%s: left out requests: %s", path, described(skipped))


def _as_web_request(keys: list[str], request: Request, is_browser: bool) -> Request:
    url, headers = request.url, request.headers
    for key in keys:
        url = url.replace(key, hashed(key))
    if is_browser:
        headers = {name: text for name, text in headers.items() if name not in _BROWSER_HEADERS}
    return structs.replace(request, url=_redacted(url, keys), headers=headers)


def _api_keys(requests: Iterable[Request]) -> list[str]:
    """The providers' keys in a file. A browser's capture also has them in pages and scripts."""
    seen: Counter[str] = Counter()
    for request in requests:
        if (provider := provider_for(request.url)) is not WEB:
            seen.update(filter(secrets.looks_random, provider.scrub(request)[1]))
    return [key for key, _ in seen.most_common(_MAX_API_KEYS)]


def _redacted_reply(keys: list[str], reply: Reply) -> Reply:
    if not keys:
        return reply
    headers = dict(reply.headers)
    if "location" in headers:
        headers["location"] = _redacted(headers["location"], keys)
    return Reply(reply.status, headers, secrets.redact(reply.body, keys))


def _redacted(text: str, keys: list[str]) -> str:
    return secrets.redact(text.encode(), keys).decode()
