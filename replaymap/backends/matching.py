"""Finding a recording when its key is not exactly the request's."""

import copy
import functools
import os
import re
from collections import defaultdict
from typing import Final

from msgspec import structs

from replaymap.core.messages import Request, split_url
from replaymap.core.records import Exchange
from replaymap.providers.ambiguous import CREDENTIALS_VARIABLE, is_declared, rewrite_url
from replaymap.providers.exchanges import request_of
from replaymap.providers.registry import WEB, provider_for
from replaymap.providers.secrets import unsign
from replaymap.providers.web import FirstWebKeys
from replaymap.snapshot.store import Snapshot

_FIRST_KEYS: Final = FirstWebKeys()
_FILTERED: Final = "filtered"
_LINK: Final = re.compile(rb"\?|%3F|%26", re.IGNORECASE)


def recorded_by_first_release(snapshot: Snapshot, request: Request) -> Exchange | None:
    """What version 0.1.0 stored for a request, if it gave it another key."""
    if WEB.name in snapshot.terms and (
        exchange := snapshot.exchanges.get(_FIRST_KEYS.exchange_key(request))
    ):
        return exchange
    provider = provider_for(request.url)
    if provider is WEB or not _LINK.search(request.url.partition("?")[2].encode() + request.body):
        return None
    first = copy.copy(provider)
    first.conceal_links = unsign
    return snapshot.exchanges.get(first.exchange_key(request))


class NearMatches:
    """The recordings that differ from a request only in values that may be credentials."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot

    def credential_match(self, request: Request) -> Exchange | None:
        """One that had a credential where this has none, or differs only in declared ones."""
        request, host = WEB.with_credential(request), split_url(request.url)[0]
        exchange = self._snapshot.exchanges.get(WEB.exchange_key(request))
        if exchange or not os.environ.get(CREDENTIALS_VARIABLE):
            return exchange
        key = WEB.key(request)
        near = (stored for stored, asked in self._near(request) if WEB.key(asked) == key)
        exchange = next(map(self._snapshot.exchanges.get, near), None)
        if exchange or not is_declared(CREDENTIALS_VARIABLE, _FILTERED, host):
            return exchange
        return self._without_credential(request)

    def advice(self, request: Request) -> str:
        """What to declare so that the request matches one, or nothing if there is none."""
        ours, host = WEB.hashed_fields(request), split_url(request.url)[0]
        if self._without_credential(request):
            return (
                "It was recorded with no credential. If a cassette's filter took that out, "
                f"set {CREDENTIALS_VARIABLE}={_FILTERED}@{host}."
            )
        if not ours:  # Most misses end here, and never pay for the index.
            return ""
        differences = (
            sorted({name for name, _ in ours.items() ^ WEB.hashed_fields(asked).items()})
            for _, asked in self._near(request)
        )
        if not (names := min(filter(None, differences), key=len, default=None)):
            return ""
        setting = f"{CREDENTIALS_VARIABLE}={','.join(f'{name}@{host}' for name in names)}"
        return (
            f"A recording differs only in {' and '.join(names)}. "
            f"If that is a credential, and does not say which page is meant, set {setting}."
        )

    def _without_credential(self, request: Request) -> Exchange | None:
        return self._snapshot.exchanges.get(WEB.exchange_key(WEB.without_credential(request)))

    def _near(self, request: Request) -> list[tuple[str, Request]]:
        if WEB.name not in self._snapshot.terms:
            return []
        return self._by_loose_key.get(_loose_key(request), [])

    @functools.cached_property
    def _by_loose_key(self) -> dict[str, list[tuple[str, Request]]]:
        index = defaultdict(list)
        for exchange in self._snapshot.exchanges:
            if exchange.origin == WEB.name:
                request = request_of(exchange)
                index[_loose_key(request)].append((exchange.key, request))
        return index


def _loose_key(request: Request) -> str:
    """A request's key without the values that may be credentials."""
    names = WEB.hashed_fields(request)
    url = rewrite_url(request.url, lambda name, value: None if name in names else value)
    headers = {name: text for name, text in request.headers.items() if name not in names}
    return WEB.key(WEB.with_credential(structs.replace(request, url=url, headers=headers)))
