"""Choosing the recorded requests that an audit asks again."""

import time
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Final

import msgspec

from replaymap.drift.sampling import stratified
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.ingest.areas import Area
from replaymap.ingest.tool_cache import is_tool_text
from replaymap.providers.exchanges import reply_of, request_of
from replaymap.providers.messages import Request, split_url
from replaymap.providers.queries import (
    Answer,
    FindPanorama,
    MapView,
    Nearby,
    Query,
    Reverse,
    Search,
    StreetView,
)
from replaymap.providers.records import Exchange
from replaymap.providers.registry import WEB, provider_for, provider_named
from replaymap.snapshot.store import Snapshot

_REGION_DEGREES: Final = 0.05
_DAY_S: Final = 86_400


@dataclass(frozen=True)
class Scope:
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


class Question(msgspec.Struct, frozen=True, gc=False):
    """A recorded request, with the further pages that were recorded after it."""

    pages: tuple[str, ...]
    """The keys of its exchanges."""
    provider: str
    endpoint: str
    point: Point | None


@dataclass(frozen=True)
class Plan:
    snapshot: Snapshot
    questions: list[Question]
    population: int
    """How many questions were in scope, before sampling."""

    @property
    def calls(self) -> dict[str, int]:
        """By provider, the calls that it takes if nothing has changed."""
        calls: Counter[str] = Counter()
        for question in self.questions:
            calls[question.provider] += len(question.pages)
        return dict(sorted(calls.items()))


def plan_audit(
    snapshot: Snapshot, scope: Scope | None = None, *, may_be_empty: bool = False
) -> Plan:
    scope = scope or Scope()
    for name in scope.providers:
        provider_named(name)
    if scope.sample is not None and scope.sample < 1:
        raise InputError("a sample needs at least one request")
    questions = _questions(snapshot, scope)
    if not (questions or may_be_empty):
        reason = "matches these limits" if len(snapshot.exchanges) else "is in this snapshot"
        raise InputError(f"there is nothing to audit: no recorded request {reason}")
    return Plan(snapshot, stratified(questions, scope.sample, stratum, scope.seed), len(questions))


def calls_for(requests: Iterable[Request]) -> Counter[str]:
    return Counter(provider_for(request.url).name for request in requests)


def key_of(request: Request) -> str:
    """The key of the exchange that would answer a request."""
    provider = provider_for(request.url)
    return provider.exchange_key(request)


def endpoint_of(request: Request) -> str:
    """The provider's name and its endpoint, or for any other host its name alone."""
    if (provider := provider_for(request.url)) is WEB:
        return split_url(request.url)[0]
    return f"{provider.name} {provider.endpoint(request)}"


def _questions(snapshot: Snapshot, scope: Scope) -> list[Question]:
    next_pages: dict[str, str] = {}
    # These carry a token or a signature that has expired, so they can't be asked by themselves.
    dependent: set[str] = set()
    firsts: list[Question] = []
    for exchange in snapshot.exchanges:
        if not (scope.takes(exchange.origin) and _may_be_asked(exchange)):
            continue
        provider = provider_named(exchange.origin)
        request, reply = request_of(exchange), reply_of(exchange)
        if provider.page_token(request):
            dependent.add(exchange.key)
        dependent.update(map(key_of, provider.follow_ups(request, reply)))
        following = provider.next_page(request, reply)
        if following and snapshot.exchanges.get(key := key_of(following)) and key != exchange.key:
            next_pages[exchange.key] = key
            dependent.add(key)
        points = _points(provider.understood_query(request), provider.read_reply(request, reply))
        if scope.area is not None:
            points = [point for point in points if point in scope.area]
        if (points or scope.area is None) and _old_enough(exchange, scope.older_than_days):
            point = points[0] if points else None
            firsts.append(Question((exchange.key,), provider.name, endpoint_of(request), point))
    questions = (
        msgspec.structs.replace(first, pages=_chain(first.pages[0], next_pages))
        for first in firsts
        if first.pages[0] not in dependent
    )
    keys = None if scope.keys is None else set(scope.keys)
    return [one for one in questions if keys is None or not keys.isdisjoint(one.pages)]


def _may_be_asked(exchange: Exchange) -> bool:
    # A stranger's snapshot must not make us write to a host, nor pass one off as a provider.
    provider = provider_for(exchange.url)
    is_safe = provider is not WEB or exchange.method in ("GET", "HEAD")
    return is_safe and provider.name == exchange.origin and not is_tool_text(exchange)


def _chain(first: str, next_pages: dict[str, str]) -> tuple[str, ...]:
    pages = [first]
    while (key := next_pages.get(pages[-1])) and key not in pages:
        pages.append(key)
    return tuple(pages)


def _old_enough(exchange: Exchange, days: float | None) -> bool:
    # A recording without a date may be of any age.
    return days is None or (exchange.recorded_at or 0) <= time.time() - days * _DAY_S


def _points(query: Query | None, answer: Answer | None) -> list[Point]:
    """Where a request asked about, then where its results are."""
    asked: Point | None = None
    match query:
        case Reverse():
            asked = query.point
        case Nearby() | MapView():
            asked = query.centre
        case Search() | FindPanorama():
            asked = query.near
        case StreetView():
            asked = query.spot.near
    answer = answer or Answer()
    found = (row.point for rows in (answer.places, answer.panoramas) for row in rows)
    return [point for point in (asked, *found) if point]


def stratum(question: Question) -> tuple[str, tuple[float, ...]]:
    point = question.point
    region = (point.lat // _REGION_DEGREES, point.lon // _REGION_DEGREES) if point else ()
    return question.endpoint, region
