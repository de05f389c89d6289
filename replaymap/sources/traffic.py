"""Turning captured HTTP traffic into rows, under the same rules as a live recording."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

import msgspec
from msgspec import structs

from replaymap.backends.live import verdict_on
from replaymap.backends.recording import storable_rows
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Record, Removal
from replaymap.providers import secrets
from replaymap.providers.ambiguous import hashed
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.registry import WEB, provider_for
from replaymap.sources.left_out import described

log = logging.getLogger(__name__)

# A file has a few keys, each used often. The rest are signatures, good for one request only.
_MAX_API_KEYS: Final = 32
# A browser adds these by itself, and no program would send the same.
_BROWSER_HEADERS: Final = frozenset(
    {"accept", "accept-language", "alt-used", "purpose", "x-client-data", "x-requested-with"}
)


class Capture(msgspec.Struct, frozen=True):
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
    for capture in captures:
        provider, request, reply = provider_for(capture.request.url), capture.request, capture.reply
        if reply is None or not request.url.startswith(("http://", "https://")):
            skipped["without a saved HTTP reply or request body"] += 1
        elif reason := _reason_to_skip(provider, request, reply):
            skipped[reason] += 1
        else:
            if provider is WEB:
                request = structs.replace(request, url=_with_hashed(keys, request.url))
                if is_browser:
                    own = {n: v for n, v in request.headers.items() if n not in _BROWSER_HEADERS}
                    request = structs.replace(request, headers=own)
            reply = _redacted_reply(keys, reply)
            yield from storable_rows(provider.exchange(request, reply, capture.recorded_at))
    if skipped:
        log.warning("%s: left out requests: %s", path, described(skipped))


def _reason_to_skip(provider: Provider, request: Request, reply: Reply) -> str:
    if provider is WEB and request.method not in ("GET", "HEAD"):
        return "to other hosts that are neither GET nor HEAD"
    if verdict_on(provider, request, reply) is not Verdict.ANSWER:
        return "that got a key, quota, rate, cache or server error, or a damaged reply"
    return ""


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


def _with_hashed(keys: list[str], url: str) -> str:
    for key in keys:
        url = url.replace(key, hashed(key))
    return _redacted(url, keys)


def _redacted(text: str, keys: list[str]) -> str:
    return secrets.redact(text.encode(), keys).decode()
