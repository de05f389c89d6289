"""Matching the records of two lists: by id, or else by name and position."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Final

from replaymap.core.records import Place
from replaymap.drift.changes import MOVED_M, S, Subject, summary_of
from replaymap.text.folding import words

SAME_PLACE_M: Final = 100
"""Within this, a new id with the same name is the same place."""


def match_records(before: Sequence[S], after: Sequence[S]) -> dict[int, int]:
    """For each position in `before` whose record is still there, its position in `after`."""
    if not before:  # Spares reading the names of a whole import.
        return {}
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    # One object can be listed once for each of its categories, so those are matched first.
    for identity in (lambda row: (row.key, summary_of(row)), lambda row: row.key, _name_of):
        waiting = defaultdict(list)
        for other, row in enumerate(after):
            if other not in taken:
                waiting[identity(row)].append(other)
        matches = sorted(
            (gap_m, at, other)
            for at, row in enumerate(before)
            if waiting and at not in pairs
            for other in waiting.get(identity(row), ())
            if (gap_m := _match_distance_m(row, after[other])) is not None
        )
        for _, at, other in matches:
            if at not in pairs and other not in taken:
                pairs[at] = other
                taken.add(other)
    return pairs


def matching_place(place: Place, candidates: Sequence[Place]) -> Place | None:
    """The candidate that is this place, under its own id or a new one."""
    at = match_records([place], candidates).get(0)
    return None if at is None else candidates[at]


def _name_of(row: Subject) -> Hashable:
    if not isinstance(row, Place):
        return row.key
    return words(row.label) or (row.category, row.address_line, *row.address.values())


def _match_distance_m(place: Subject, other: Subject) -> float | None:
    """How far apart two places of one name are, if they are close enough to be one."""
    if place.key == other.key:
        return 0
    if not (isinstance(place, Place) and isinstance(other, Place)):
        return None
    if not (place.point and other.point):
        return 0 if place.address_line and place.address_line == other.address_line else None
    gap_m = place.point.distance_m(other.point)
    return gap_m if gap_m <= (SAME_PLACE_M if place.label else MOVED_M) else None
