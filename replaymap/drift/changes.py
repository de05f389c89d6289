"""The kinds of change, and how a record differs from its earlier version."""

import enum
import unicodedata
from collections.abc import Iterable, Iterator
from typing import Final, TypeVar

import msgspec

from replaymap.core.imagery import Panorama
from replaymap.core.records import Page, Place
from replaymap.geo.point import Point
from replaymap.text.folding import words

MOVED_M: Final = 25
"""Below this, a new position is a better survey of the same spot."""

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

    @property
    def is_breaking(self) -> bool:
        """Whether the place can no longer be found as it was recorded."""
        return _SEVERITY[self.kind] <= _SEVERITY[ChangeKind.RENAMED]


def severity(change: Change) -> int:
    """A sort key that puts the most severe first."""
    return _SEVERITY[change.kind]


def kinds_of(changes: Iterable[Change]) -> list[ChangeKind]:
    """Each once, and the most severe first."""
    return sorted({change.kind for change in changes}, key=_SEVERITY.__getitem__)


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
        moved = Change.of(ChangeKind.MOVED, before, old, new)
        yield msgspec.structs.replace(moved, moved_to=end, distance_m=round(distance_m, 1))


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
