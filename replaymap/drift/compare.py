"""Semantic comparison of two replies to the same request."""

import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final, Protocol

from replaymap.core.imagery import Panorama, Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, Lookup, Nearby, Query, Reverse, Search
from replaymap.core.records import Exchange, Place
from replaymap.drift.changes import Change, ChangeKind, S, changes_between, same_text
from replaymap.drift.fields import Fields, Path, parsed, schema_changes, without_volatile
from replaymap.drift.identity import match_records
from replaymap.drift.image_diff import changed_share
from replaymap.errors import ProviderError
from replaymap.geo.point import Point
from replaymap.providers.base import Provider
from replaymap.providers.exchanges import reply_of, request_of
from replaymap.providers.registry import provider_named

_MIN_FIELDS: Final = 8


class PlaceHistory(Protocol):
    """Facts about the places that only one of two answers lists."""

    def existed(self, place: Place) -> bool:
        """Whether it existed at the time of recording, listed or not."""

    def is_covered(self, place: Place) -> bool:
        """Whether the snapshot covers its surroundings completely, as an extract does."""

    def current(self, place: Place) -> Place | None:
        """The place as it is now, or None if it is gone. Unchanged if that is unknown."""


def compare_exchanges(
    before: Sequence[Exchange], after: Sequence[Exchange], history: PlaceHistory
) -> tuple[tuple[Change, ...], Answer, Answer]:
    """The changes between two recordings of one request's pages, and the two answers.

    A refusal where there was an answer is a ProviderError: it says nothing about the map.
    """
    provider, request = provider_named(before[0].origin), request_of(before[0])
    old_reply, new_reply = reply_of(before[0]), reply_of(after[0])
    old, new = _joined(before), _joined(after)
    changes: Iterable[Change]
    if old is not None and new is not None:
        changes = itertools.chain(
            compare_answers(provider.understood_query(request), old, new, history),
            _compare_fields(provider, request, old_reply, new_reply),
        )
    elif old is None and new is not None:
        refusal = _excerpt(old_reply)
        changes = [Change(ChangeKind.CONTENT, request.url, "Reply", refusal, "an answer")]
    elif old is None and (new_reply.status < 400 or new_reply.status == old_reply.status):
        changes = _compare_raw(request, old_reply, new_reply)
    elif old is None or not (changes := new_format(old_reply, new_reply)):
        last = reply_of(after[-1])
        raise ProviderError(f"{provider.name} refused it (HTTP {last.status}): {_excerpt(last)}")
    return tuple(dict.fromkeys(changes)), old or Answer(), new or Answer()


def _joined(pages: Sequence[Exchange]) -> Answer | None:
    """The records of all the pages, or None if any can't be read."""
    joined = Answer()
    for page in pages:
        provider, request = provider_named(page.origin), request_of(page)
        answer = provider.read_reply(request, reply_of(page))
        if answer is None or (answer.more and not answer):  # Refused as too large.
            return None
        # A provider stops offering pages at some cap, though there is more.
        query = provider.understood_query(request)
        is_full = isinstance(query, Search | Nearby) and len(answer.places) >= query.limit
        joined = Answer(
            joined.places + answer.places,
            joined.panoramas + answer.panoramas,
            joined.pages + answer.pages,
            answer.picture,
            answer.more or is_full,
        )
    return joined


def is_refusal(exchange: Exchange) -> bool:
    understood = provider_named(exchange.origin).understood_query(request_of(exchange))
    return _joined([exchange]) is None and (understood is not None or exchange.status >= 400)


def new_format(before: Reply, unreadable: Reply) -> tuple[Change, ...]:
    """The fields that changed, if a reply is an answer in a new format rather than an error."""
    old, new = Fields(before.body), Fields(unreadable.body)
    # An error has a handful of fields.
    if unreadable.status != 200 or len(new.counts) < max(len(old.counts) / 2, _MIN_FIELDS):
        return ()
    return tuple(schema_changes(old, new, required=old.counts))


def compare_answers(
    query: Query | None, before: Answer, after: Answer, history: PlaceHistory
) -> Iterator[Change]:
    def is_new(place: Place) -> bool:
        would_have_seen = _would_list(query, before, place) or history.is_covered(place)
        return would_have_seen and not history.existed(place)

    ranked = not isinstance(query, Lookup)
    yield from _compare_lists(before.places, after.places, history, ranked, is_new)
    # The web always has more than a search lists.
    yield from _compare_lists(before.pages, after.pages, history, ranked, lambda _: False)
    yield from compare_panoramas(before.panoramas, after.panoramas)
    if picture := before.picture or after.picture:
        old, new = (side.picture.content if side.picture else b"" for side in (before, after))
        yield from compare_images(old, new, picture.key, picture)


def _would_list(query: Query | None, answer: Answer, place: Place) -> bool:
    """Whether an answer would have listed a place, had it been there."""
    if isinstance(query, Reverse) and answer.places:
        spots = place.point, answer.places[0].point
        new_m, old_m = (query.point.distance_m(spot) if spot else 0 for spot in spots)
        return new_m < old_m
    return not answer.more


def _compare_lists(
    before: Sequence[S],
    after: Sequence[S],
    history: PlaceHistory,
    ranked: bool,
    is_new: Callable[[S], bool],
) -> Iterator[Change]:
    pairs = {
        at: other
        for at, other in match_records(before, after).items()
        if not _has_new_id(before[at], after[other], history)
    }
    # Ranks among the rows that both list, so that one new row does not shift all the others.
    expected = dict(zip(sorted(pairs), sorted(pairs.values()), strict=True))
    for at, row in enumerate(before):
        if at in pairs:
            yield from changes_between(row, after[pairs[at]])
            if ranked and pairs[at] != expected[at]:
                yield Change.of(ChangeKind.RANK, row, f"#{at + 1}", f"#{pairs[at] + 1}")
            continue
        if isinstance(row, Place):
            if (current := history.current(row)) is None:
                yield Change.removed(row)
                continue
            # A lookup may format an address, or pick a category, differently from this endpoint.
            yield from (one for one in changes_between(row, current) if one.is_breaking)
        if ranked:
            yield Change.of(ChangeKind.RANK, row, f"#{at + 1}", "not listed")
    matched = set(pairs.values())
    for at, row in enumerate(after):
        if at not in matched:
            if is_new(row):
                yield Change.added(row)
            elif ranked:
                yield Change.of(ChangeKind.RANK, row, "not listed", f"#{at + 1}")


def _has_new_id(before: S, after: S, history: PlaceHistory) -> bool:
    """Whether a place has a new id, and its old one stays behind as, say, a nameless building."""
    if isinstance(before, Place) and isinstance(after, Place) and before.label and not after.label:
        return (history.current(before) or before).key != before.key
    return False


def compare_panoramas(before: Sequence[Panorama], after: Sequence[Panorama]) -> Iterator[Change]:
    old, new = ({panorama.key: panorama for panorama in side} for side in (before, after))
    for key, panorama in (new | old).items():
        if key in old and key in new:
            yield from changes_between(panorama, new[key])
        elif key in old:
            yield Change.of(ChangeKind.IMAGERY, panorama, panorama.date or "listed", "not listed")
        else:
            yield Change.of(ChangeKind.IMAGERY, panorama, "not listed", panorama.date or "listed")


def compare_images(
    before: bytes, after: bytes, key: str, picture: Picture | None = None
) -> Iterator[Change]:
    if share := changed_share(before, after):
        label = f"{picture.layer.capitalize()} image" if picture else "Image"
        point = picture.extent.centre if picture and picture.extent else None
        if before and after:
            states = "", f"{share:.1%} of it changed"
        else:
            states = ("an image", "none") if before else ("none", "an image")
        yield Change(ChangeKind.IMAGERY, key, label, *states, point)


def _compare_fields(
    provider: Provider, request: Request, before: Reply, after: Reply
) -> Iterator[Change]:
    """How the provider's format changed, between two replies that it can read."""
    if before.body == after.body:
        return
    old, new = Fields(before.body), Fields(after.body)
    has_same_fields = old.counts.keys() == new.counts.keys()
    required = () if has_same_fields else _required_fields(provider, request, before, after)
    yield from schema_changes(old, new, required)


def _required_fields(
    provider: Provider, request: Request, before: Reply, after: Reply
) -> set[Path]:
    """The fields that this provider gives even a bare place. Empty unless a place lost them."""
    query = provider.understood_query(request)
    old, new = (provider.read_reply(request, reply) or Answer() for reply in (before, after))
    keys = {place.key for place in new.places}
    kept = next((place for place in old.places if place.key in keys), None)
    if query is None or kept is None:
        return set()
    point = kept.point or Point(0, 0)
    bare = Place(kept.origin, kept.id, lat=point.lat, lon=point.lon)
    reply = provider.write_reply(request, query, Answer((bare,)))
    return set(Fields(reply.body).counts) if reply else set()


def _compare_raw(request: Request, before: Reply, after: Reply) -> Iterator[Change]:
    """Compares replies that hold no neutral records: web pages, photos, other endpoints."""
    changed = functools.partial(Change, ChangeKind.CONTENT, request.url)
    if before.status != after.status:
        yield changed("Status", f"HTTP {before.status}", f"HTTP {after.status}")
    elif before.body == after.body or 300 <= before.status < 400:
        return  # A redirect's target is often signed, and new each time.
    elif before.headers.get("content-type", "").startswith("image/"):
        yield from compare_images(before.body, after.body, request.url)
    elif (old := parsed(before.body)) is not None:
        if schema := list(schema_changes(Fields(before.body), Fields(after.body), ())):
            yield from schema
        elif without_volatile(old) != without_volatile(parsed(after.body)):
            yield changed("Reply", _excerpt(before), _excerpt(after))
    elif not same_text(_prose(before), _prose(after)):
        yield changed("Page", _excerpt(before), _excerpt(after))


def _prose(reply: Reply) -> str:
    markup = r"(?is)<(script|style)\b.*?(?:</\1>|\Z)|<[^<>]*>"
    return re.sub(markup, " ", reply.body.decode(errors="replace"))


def _excerpt(reply: Reply) -> str:
    return " ".join(_prose(reply).split())[:200]
