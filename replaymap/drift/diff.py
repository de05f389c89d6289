"""What changed between two versions. DuckDB finds the rows that differ, and only those are read."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, Final

import duckdb
import msgspec

from replaymap.core.imagery import Panorama, Picture, Shape, VectorTile
from replaymap.core.records import Exchange, Page, Place, Record
from replaymap.drift.changes import Change, ChangeKind, changes_between, label_of, severity
from replaymap.drift.compare import compare_exchanges, compare_images, compare_panoramas
from replaymap.drift.identity import match_records
from replaymap.errors import ProviderError
from replaymap.snapshot.schemas import TABLES
from replaymap.snapshot.sql import connect
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot

_PLACE_KINDS: Final = ("added", "removed", "renamed", "moved", "closed", "recategorised", "address")
_PLACE_COLUMNS: Final = "name, names, lat, lon, category, closed, tags, address, address_line"
_COLUMNS: Final = {
    "exchanges": "status, body",
    "shapes": "category, name, geometry",
    "panoramas": "lat, lon, date",
    "pictures": "content",
    "tiles": "content",
    "pages": "title, text",
}
_MOST_LISTED: Final = 1000


@dataclass
class Diff:
    before: Snapshot
    after: Snapshot
    categories: Collection[str] = ()
    named: bool = False
    counts: dict[str, dict[str, int]] = field(default_factory=dict)
    """By table. A place that is `reissued` came back under a new id: neither added nor removed."""
    changes: list[Change] = field(default_factory=list)
    reissued: list[tuple[Place, Place]] = field(default_factory=list)
    rows: dict[str, list[Change]] = field(default_factory=dict)
    """By table, the first of the rows that `counts` counts and `changes` does not describe."""
    unlisted_rows: int = 0
    """How many more of those there are."""

    def to_json(self) -> dict[str, Any]:
        versions = {"before": self.before.version, "after": self.after.version}
        return {**versions, **self.counts, "changes": self.changes}


def diff(
    before: SnapshotName | Snapshot,
    after: SnapshotName | Snapshot,
    *,
    categories: Collection[str] = (),
    named: bool = False,
) -> Diff:
    """What changed between two snapshots or versions, `before` and `after`. It calls no provider.

    `categories` (tags or their keys) and `named` limit which places are compared. Raises
    SnapshotError if either is missing or damaged.
    """
    result = Diff(open_snapshot(before), open_snapshot(after), categories, named)
    with connect({"before": result.before, "after": result.after}) as connection:
        _diff_places(result, _differing_places(connection, categories, named))
        for table, columns in _COLUMNS.items():
            keys = connection.execute(_differing_keys(table, columns)).fetchall()
            _diff_table(result, table, keys)
    result.changes.sort(key=severity)
    return result


def _differing_keys(table: str, columns: str, where: str = "true") -> str:
    # Joining hashes, not the rows themselves, keeps the join's memory small.
    old, new = (
        f'(select key, hash({columns}) as digest from "{side}".{table} where {where})'
        for side in ("before", "after")
    )
    return f"""
        select key, a.digest is not null as was_there, b.digest is not null as is_there
        from {old} a full join {new} b using (key)
        where a.digest is distinct from b.digest order by key
    """


def _differing_places(
    connection: duckdb.DuckDBPyConnection, categories: Collection[str], named: bool
) -> list[list[Place]]:
    where = """
        (len($categories) = 0 or category in $categories
            or split_part(category, '=', 1) in $categories)
        and (not $named or name <> '')
    """
    limits = {"categories": list(categories), "named": named}
    keys = _differing_keys("places", _PLACE_COLUMNS, where)
    connection.execute(f"create temp table differing as {keys}", limits)
    decode = msgspec.json.Decoder(Place).decode
    sides = []
    for side, present in (("before", "was_there"), ("after", "is_there")):
        # JSON is the quickest way from DuckDB's maps to records.
        rows = connection.execute(f"""
            select to_json(struct_pack(origin, id, {_PLACE_COLUMNS})) from "{side}".places
            where key in (select key from differing where {present}) order by key
        """).fetchall()
        sides.append([decode(text) for (text,) in rows])
    return sides


def _diff_places(result: Diff, sides: list[list[Place]]) -> None:
    old, new = ({place.key: place for place in side} for side in sides)
    gone = [place for key, place in old.items() if key not in new]
    new_places = [place for key, place in new.items() if key not in old]
    matches = match_records(gone, new_places)
    returned = set(matches.values())
    result.reissued = [(gone[at], new_places[other]) for at, other in matches.items()]
    pairs = [(place, new[key]) for key, place in old.items() if key in new] + result.reissued
    changes = [change for pair in pairs for change in changes_between(*pair)]
    changes += [Change.removed(place) for at, place in enumerate(gone) if at not in matches]
    changes += [Change.added(place) for at, place in enumerate(new_places) if at not in returned]
    counts = Counter(change.kind.value for change in changes)
    by_kind = {kind: counts[kind] for kind in _PLACE_KINDS}
    result.counts["places"] = by_kind | {"reissued": len(matches)}
    result.changes += changes


def _diff_table(result: Diff, table: str, keys: list[tuple[str, bool, bool]]) -> None:
    counts = result.counts[table] = {"added": 0, "removed": 0, "changed": 0}
    old, new = (side.table(TABLES[table]) for side in (result.before, result.after))
    for key, was_there, is_there in keys:
        how = "changed" if was_there and is_there else "added" if is_there else "removed"
        changes: list[Change] = []
        if table == "panoramas" and how != "changed":
            sides = (side.panoramas.get(key) for side in (result.before, result.after))
            changes += compare_panoramas(*([row] if row else [] for row in sides))
        elif table not in ("shapes", "tiles") and how == "changed":
            if not (found := list(_row_changes(result, old.get(key), new.get(key)))):
                continue
            # What a reply says about a place, a panorama or a page is in that table's changes.
            changes += (c for c in found if table != "exchanges" or c.kind is ChangeKind.SCHEMA)
        counts[how] += 1
        result.changes += changes
        if not changes and counts[how] <= _MOST_LISTED:
            result.rows.setdefault(table, []).append(_describe_row(old.get(key), new.get(key)))
        elif not changes:
            result.unlisted_rows += 1


def _describe_row(old: Record | None, new: Record | None) -> Change:
    row = new or old
    assert row is not None
    kind = ChangeKind.CONTENT if old and new else ChangeKind.ADDED if new else ChangeKind.REMOVED
    (old_label, before), (new_label, after) = _label_and_summary(old), _label_and_summary(new)
    if old and new and old_label != new_label:
        before, after = f"{old_label} ({before})", f"{new_label} ({after})"
    elif before == after:
        before = ""
        after = "another outline" if isinstance(row, Shape | VectorTile) else "another reply"
    point = row.bounds.centre if row.bounds else None
    return Change(kind, row.key, new_label or old_label, before, after, point)


def _label_and_summary(row: Record | None) -> tuple[str, str]:
    match row:
        case Shape():
            return row.name or "Unnamed shape", row.category
        case Picture():
            return f"{row.layer.capitalize()} image", row.id
        case VectorTile():
            return "Vector tile", row.id
        case Exchange():
            return row.url, f"status {row.status}"
        case Page():
            return label_of(row), row.url
    return "", ""


def _row_changes(result: Diff, old: Record | None, new: Record | None) -> Iterator[Change]:
    match old, new:
        case Exchange(), Exchange():
            history = _StoredHistory(result.before, result.after)
            try:
                yield from compare_exchanges([old], [new], history)[0]
            except ProviderError:
                yield Change(ChangeKind.CONTENT, old.url, "Reply", "an answer", "a refusal")
        case Picture(), Picture():
            yield from compare_images(old.content, new.content, old.key, old)
        case (Panorama() | Page(), Panorama() | Page()):
            yield from changes_between(old, new)


@dataclass(frozen=True)
class _StoredHistory:
    """A `PlaceHistory` from two versions of a snapshot."""

    before: Snapshot
    after: Snapshot

    def is_covered(self, place: Place) -> bool:
        return True

    def existed(self, place: Place) -> bool:
        return self.before.places.get(place.key) is not None

    def current(self, place: Place) -> Place | None:
        return self.after.places.get(place.key)
