"""Choosing the recorded requests that an audit asks again."""

import time
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Final

import msgspec

from replaymap.backends.hosts import hostname, is_public
from replaymap.core.messages import Request, split_url
from replaymap.core.queries import FindPanorama, MapView, Nearby, Query, Reverse, Search, StreetView
from replaymap.core.records import Exchange
from replaymap.drift.sampling import stratified
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.ingest.areas import Area
from replaymap.providers.ambiguous import has_hash
from replaymap.providers.exchanges import reply_of, request_of
from replaymap.providers.registry import WEB, provider_for, provider_named
from replaymap.snapshot.store import Snapshot
from replaymap.sources.tool_cache import is_tool_text

_REGION_DEGREES: Final = 0.05
_DAY_S: Final = 86_400
_CANDIDATES_FOR_EACH: Final = 5
_MIN_CANDIDATES: Final = 2_000


@dataclass(frozen=True)
class AuditScope:
    """Which recordings to audit. By default, all."""

    sample: int | None = None
    seed: int = 0
    area: Area | None = None
    providers: Collection[str] = ()
    older_than_days: float | None = None
    keys: Collection[str] | None = None
    """Only the exchanges with these keys."""

    def takes(self, provider: str) -> bool:
        return not self.providers or provider in self.providers


class AuditRequest(msgspec.Struct, frozen=True, gc=False):
    """A recorded request, with the further pages that were recorded after it."""

    pages: tuple[str, ...]
    """The keys of its exchanges."""
    provider: str
    endpoint: str


@dataclass(frozen=True)
class AuditPlan:
    snapshot: Snapshot
    requests: list[AuditRequest]
    population: int
    """How many requests were in scope, before sampling."""

    @property
    def calls(self) -> dict[str, int]:
        """By provider, the calls that it takes if nothing has changed."""
        calls = Counter(audited.provider for audited in self.requests for _ in audited.pages)
        return dict(sorted(calls.items()))


def plan_audit(
    snapshot: Snapshot, scope: AuditScope | None, *, may_be_empty: bool = False
) -> AuditPlan:
    scope = scope or AuditScope()
    for name in scope.providers:
        provider_named(name)
    if scope.sample is not None and scope.sample < 1:
        raise InputError("a sample needs at least one request")
    requests = _audit_requests(snapshot, scope)
    if not (requests or may_be_empty):
        reason = "matches these limits" if len(snapshot.exchanges) else "is in this snapshot"
        raise InputError(f"there is nothing to audit: no recorded request {reason}")
    candidates = requests
    if scope.sample:
        # A region is known only by reading the reply, so a large snapshot is thinned first.
        most = max(_CANDIDATES_FOR_EACH * scope.sample, _MIN_CANDIDATES)
        candidates = stratified(requests, most, attrgetter("endpoint"), scope.seed)
    chosen = stratified(candidates, scope.sample, partial(stratum, snapshot), scope.seed)
    return AuditPlan(snapshot, chosen, len(requests))


def calls_for(requests: Iterable[Request]) -> Counter[str]:
    return Counter(provider_for(request.url).name for request in requests)


def exchange_key_of(request: Request) -> str:
    """The key of the exchange that would answer a request."""
    return provider_for(request.url).exchange_key(request)


def endpoint_of(request: Request) -> str:
    """The provider's name and its endpoint, or for any other host its name alone."""
    if (provider := provider_for(request.url)) is WEB:
        return split_url(request.url)[0]
    return f"{provider.name} {provider.endpoint(request)}"


def _audit_requests(snapshot: Snapshot, scope: AuditScope) -> list[AuditRequest]:
    # These carry a token or a signature that has expired, so they can't be asked by themselves.
    dependent: set[str] = set()
    paged: set[str] = set()
    firsts: list[AuditRequest] = []
    for exchange in snapshot.exchanges:
        if not (scope.takes(exchange.origin) and _may_be_asked(exchange)):
            continue
        # Nor may it send us into the user's own network, unless they ask for its pages.
        if not (scope.providers or is_public(hostname(split_url(exchange.url)[0]))):
            continue
        provider, request = provider_named(exchange.origin), request_of(exchange)
        if token := provider.page_token(request):
            dependent.add(exchange.key)
        if token or _skips_results(provider.understood_query(request)):
            paged.add(provider.name)
        dependent.update(map(exchange_key_of, provider.follow_ups(request, reply_of(exchange))))
        if _old_enough(exchange, scope.older_than_days) and _lies_in(exchange, scope.area):
            firsts.append(AuditRequest((exchange.key,), provider.name, endpoint_of(request)))
    next_pages = dict(_next_pages(snapshot, paged))
    dependent.update(next_pages.values())
    requests = (
        msgspec.structs.replace(first, pages=_chain(first.pages[0], next_pages))
        for first in firsts
        if first.pages[0] not in dependent
    )
    keys = None if scope.keys is None else set(scope.keys)
    return [one for one in requests if keys is None or not keys.isdisjoint(one.pages)]


def _skips_results(query: Query | None) -> bool:
    return bool(getattr(query, "offset", 0) or getattr(query, "exclude", ()))


def _next_pages(snapshot: Snapshot, providers: Collection[str]) -> Iterator[tuple[str, str]]:
    """The keys of recorded pages and of their next. It takes reading each of their replies."""
    for exchange in snapshot.exchanges if providers else ():
        if exchange.origin in providers:
            provider = provider_named(exchange.origin)
            following = provider.next_page(request_of(exchange), reply_of(exchange))
            later = following and snapshot.exchanges.get(exchange_key_of(following))
            if later and later.key != exchange.key:
                yield exchange.key, later.key


def _may_be_asked(exchange: Exchange) -> bool:
    # An untrusted snapshot must not make us POST to a host, nor pass a host off as a provider.
    provider = provider_for(exchange.url)
    is_safe = provider is not WEB or exchange.method in ("GET", "HEAD")
    if has_hash(request_of(exchange)):
        return False
    return is_safe and provider.name == exchange.origin and not is_tool_text(exchange)


def _chain(first: str, next_pages: dict[str, str]) -> tuple[str, ...]:
    pages = [first]
    while (key := next_pages.get(pages[-1])) and key not in pages:
        pages.append(key)
    return tuple(pages)


def _old_enough(exchange: Exchange, days: float | None) -> bool:
    # A recording without a date may be of any age.
    return days is None or (exchange.recorded_at or 0) <= time.time() - days * _DAY_S


def _lies_in(exchange: Exchange, area: Area | None) -> bool:
    return area is None or any(point in area for point in _points(exchange))


def _points(exchange: Exchange) -> Iterator[Point]:
    """Where a request asked about, then where its results are."""
    provider, request = provider_named(exchange.origin), request_of(exchange)
    match provider.understood_query(request):
        case (
            Reverse(point=Point() as asked)
            | Nearby(centre=Point() as asked)
            | MapView(centre=Point() as asked)
            | Search(near=Point() as asked)
            | FindPanorama(near=Point() as asked)
            | StreetView(spot=FindPanorama(near=Point() as asked))
        ):
            yield asked
    if answer := provider.read_reply(request, reply_of(exchange)):
        rows = (*answer.places, *answer.panoramas)
        yield from filter(None, map(attrgetter("point"), rows))


def stratum(snapshot: Snapshot, audited: AuditRequest) -> tuple[str, tuple[float, ...]]:
    exchange = snapshot.exchanges.get(audited.pages[0])
    point = next(_points(exchange), None) if exchange else None
    region = (point.lat // _REGION_DEGREES, point.lon // _REGION_DEGREES) if point else ()
    return audited.endpoint, region
