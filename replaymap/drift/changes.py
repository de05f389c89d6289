"""The kinds of change, and how a record differs from its earlier version."""

import enum
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Final, TypeVar

import msgspec

from replaymap.core.imagery import Panorama
from replaymap.core.records import Page, Place
from replaymap.geo.point import Point
from replaymap.text.folding import words

MOVED_M: Final = 25
"""Below this, a new position is a better survey of the same spot."""
SAME_PLACE_M: Final = 100
"""Within this, a new id with the same name is the same place."""

_SAME_TEXT: Final = 0.8

Subject = Place | Panorama | Page
S = TypeVar("S", Place, Panorama, Page)


class ChangeKind(enum.StrEnum):
    """Most severe first."""

    REMOVED = "removed"
    CLOSED = "closed"
    MOVED = "moved"
    RENAMED = "renamed"
    ADDED = "added"
    RECATEGORISED = "recategorised"
    ADDRESS = "address"
    IMAGERY = "imagery"
    CONTENT = "content"
    SCHEMA = "schema"
    RANK = "rank"


BREAKING_KINDS: Final = (
    ChangeKind.REMOVED,
    ChangeKind.CLOSED,
    ChangeKind.MOVED,
    ChangeKind.RENAMED,
)
"""Changes after which a place can't be found as it was recorded."""

_SEVERITY: Final = {kind: at for at, kind in enumerate(ChangeKind)}


class Change(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    kind: ChangeKind
    key: str
    """What changed: a record's key, or a field's path."""
    label: str = ""
    before: str = ""
    after: str = ""
    point: Point | None = None
    """Where it was, or where it is if it is new."""
    moved_to: Point | None = None
    distance_m: float | None = None

    @classmethod
    def of(cls, kind: ChangeKind, subject: Subject, before: str = "", after: str = "") -> "Change":
        point = None if isinstance(subject, Page) else subject.point
        return cls(kind, subject.key, label_of(subject), before, after, point)

    @classmethod
    def added(cls, subject: Subject) -> "Change":
        return cls.of(ChangeKind.ADDED, subject, after=summary_of(subject))

    @classmethod
    def removed(cls, subject: Subject) -> "Change":
        return cls.of(ChangeKind.REMOVED, subject, before=summary_of(subject))


def severity(change: Change) -> int:
    """A sort key that puts the most severe first."""
    return _SEVERITY[change.kind]


def by_severity(kinds: Iterable[ChangeKind]) -> list[ChangeKind]:
    return sorted(set(kinds), key=_SEVERITY.__getitem__)


def label_of(subject: Subject) -> str:
    match subject:
        case Place():
            return subject.label or subject.postal_address or subject.key
        case Page():
            return subject.title or subject.url
    return f"Panorama {subject.id}"


def summary_of(subject: Subject) -> str:
    """The detail that is shown next to a record's label."""
    match subject:
        case Place():
            return subject.category
        case Page():
            return subject.url
    return subject.date


def changes_between(before: Subject, after: Subject) -> Iterator[Change]:
    """The changes to one record. A field that only one side has is no change."""
    match before, after:
        case Place(), Place():
            yield from _movement(before, after)
            yield from _place_changes(before, after)
        case Panorama(), Panorama():
            yield from _movement(before, after)
            if _differ(before.date, after.date):
                yield Change.of(ChangeKind.IMAGERY, before, before.date, after.date)
        case Page(), Page():
            if _differ(before.title, after.title):
                yield Change.of(ChangeKind.RENAMED, before, before.title, after.title)
            if before.text and after.text and not same_text(before.text, after.text):
                yield Change.of(ChangeKind.CONTENT, before, before.text[:200], after.text[:200])


def _movement(before: Place | Panorama, after: Place | Panorama) -> Iterator[Change]:
    start, end = before.point, after.point
    if start and end and (distance_m := start.distance_m(end)) > MOVED_M:
        old, new = (f"{point.lat:.5f}, {point.lon:.5f}" for point in (start, end))
        label = label_of(before)
        yield Change(
            ChangeKind.MOVED, before.key, label, old, new, start, end, round(distance_m, 1)
        )


def _place_changes(before: Place, after: Place) -> Iterator[Change]:
    if _renamed(before, after):
        yield Change.of(ChangeKind.RENAMED, before, before.label, after.label)
    if _status(before) != _status(after):
        yield Change.of(ChangeKind.CLOSED, before, _status(before), _status(after))
    elif _differ(before.category, after.category):
        yield Change.of(ChangeKind.RECATEGORISED, before, before.category, after.category)
    if before.address_line and after.address_line:
        old, new = before.address_line, after.address_line
    else:
        old, new = (", ".join(place.address.values()) for place in (before, after))
    if old != new and old and new and set(words(old)) != set(words(new)):
        yield Change.of(ChangeKind.ADDRESS, before, old, new)


def _status(place: Place) -> str:
    # OpenStreetMap has no status: a shop that shuts becomes a vacant one.
    if place.closed or place.category.endswith("=vacant"):
        return "closed"
    return "temporarily closed" if "CLOSED_TEMPORARILY" in place.tags.values() else "open"


def _renamed(before: Place, after: Place) -> bool:
    if before.label == after.label:
        return False
    if before.name and after.name:
        return _differ(before.name, after.name)
    # One side may know the place by a translation alone.
    old, new = ({place.name, *place.names.values()} - {""} for place in (before, after))
    return old.isdisjoint(new)


def _differ(before: str, after: str) -> bool:
    if before == after or not (before and after):
        return False
    old, new = (unicodedata.normalize("NFC", text).split() for text in (before, after))
    return old != new


def same_text(before: str, after: str) -> bool:
    """Jaccard similarity of the words, so that a page's date or counter may change."""
    old, new = set(words(before)), set(words(after))
    return len(old & new) >= _SAME_TEXT * len(old | new)


# Identity


def match_records(before: Sequence[S], after: Sequence[S]) -> dict[int, int]:
    """For each position in `before` whose record is still there, its position in `after`."""
    pairs: dict[int, int] = {}
    if not (before and after):
        return pairs
    # One object can be listed once for each of its categories, so those are matched first.
    for identity in (lambda row: (row.key, summary_of(row)), lambda row: row.key):
        waiting = _unpaired(after, pairs, identity)
        for at, row in enumerate(before):
            if at not in pairs and (candidates := waiting.get(identity(row))):
                pairs[at] = candidates.pop(0)
    waiting = _unpaired(after, pairs, _match_key)
    matches = sorted(
        (gap_m, at, other)
        for at, row in enumerate(before)
        if waiting and at not in pairs
        for other in waiting.get(_match_key(row), ())
        if (gap_m := _match_distance_m(row, after[other])) is not None
    )
    taken = set(pairs.values())
    for _, at, other in matches:
        if at not in pairs and other not in taken:
            pairs[at] = other
            taken.add(other)
    return pairs


def matching_place(place: Place, candidates: Sequence[Place]) -> Place | None:
    """The candidate that is this place, under its own id or a new one."""
    at = match_records([place], candidates).get(0)
    return None if at is None else candidates[at]


def _unpaired(
    rows: Sequence[S], pairs: dict[int, int], identity: Callable[[S], Hashable]
) -> dict[Hashable, list[int]]:
    taken = set(pairs.values())
    positions = defaultdict(list)
    for at, row in enumerate(rows):
        if at not in taken:
            positions[identity(row)].append(at)
    return positions


def _match_key(row: Subject) -> Hashable:
    if not isinstance(row, Place):
        return row.key
    return words(row.label) or (row.category, row.address_line, *row.address.values())


def _match_distance_m(place: Subject, other: Subject) -> float | None:
    """How far apart two places of one name are, if they are close enough to be one."""
    if not (isinstance(place, Place) and isinstance(other, Place)):
        return None
    if not (place.point and other.point):
        return 0 if place.address_line and place.address_line == other.address_line else None
    gap_m = place.point.distance_m(other.point)
    return gap_m if gap_m <= (SAME_PLACE_M if place.label else MOVED_M) else None
