"""The page of an audit or a diff: a list to filter, a map, and before and after side by side."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, Final
from urllib.parse import unquote_plus

import msgspec

from replaymap.core.imagery import Picture
from replaymap.core.queries import Answer
from replaymap.core.records import Place
from replaymap.drift.audit import Finding
from replaymap.drift.changes import Change, ChangeKind, Subject, label_of, summary_of
from replaymap.drift.diff import Diff
from replaymap.drift.review import Review
from replaymap.drift.summary import describe, examples
from replaymap.reports.basemap import basemap
from replaymap.reports.page import render_page, terms_of, thumbnail_url
from replaymap.snapshot.schemas import TABLES
from replaymap.snapshot.store import Snapshot

# What keeps a page quick to open. The JSON and GeoJSON have every change to a place.
_MOST_CHANGES: Final = 10_000
_MOST_REQUESTS_EACH: Final = 3
_MOST_IMAGES: Final = 200


class _Row(msgspec.Struct, omit_defaults=True):
    """One thing that changed."""

    id: str
    table: str
    label: str
    address: str
    changes: list[dict[str, Any]]
    images: list[str] = []
    """Before and after."""
    requests: list[int] = []
    request_count: int = 0


def drift_page(review: Review) -> bytes:
    audit, snapshot = review.audit, review.audit.plan.snapshot
    changes = review.changes
    shown = examples(changes, _MOST_CHANGES)
    answers = [answer for one in audit.findings for answer in (one.before, one.after)]
    live_places = {place.key: place for answer in answers for place in answer.places}
    rows = _rows(shown, "", lambda key: live_places.get(key) or snapshot.places.get(key))
    requests: dict[int, dict[str, Any]] = {}
    for at, finding in enumerate(audit.findings):
        for key in rows.keys() & {change.key for change in finding.changes}:
            rows[key].request_count += 1
            if rows[key].request_count <= _MOST_REQUESTS_EACH:
                rows[key].requests.append(at)
                requests[at] = _request(finding)
    pairs = ((finding.before.picture, finding.after.picture) for finding in audit.findings)
    for pair in itertools.islice(filter(any, pairs), _MOST_IMAGES):
        if (picture := pair[0] or pair[1]) and picture.key in rows:
            rows[picture.key].images = list(map(_image_url, pair))
    origins = {finding.audited.provider for finding in audit.findings}
    origins.update(map(_origin, review.task_changes))
    return render_page(
        "drift.html",
        title=f"Drift audit of {snapshot.folder.path.name}",
        terms=terms_of(origins, snapshot),
        basemap=basemap((change.point for change in shown if change.point), snapshot),
        data={"rows": list(rows.values()), "requests": requests, "sides": ("Recorded", "Live")},
        left_out=len(changes) - len(shown),
        review=review,
        describe=describe,
    )


def diff_page(diff: Diff) -> bytes:
    sides = diff.before, diff.after
    described = examples(diff.changes, _MOST_CHANGES)
    by_table: dict[str, list[Change]] = defaultdict(list, {"places": []})
    for change in described:
        by_table[_table_of(change, diff)].append(change)
    for table, changes in diff.rows.items():
        by_table[table] += changes

    def place_of(key: str) -> Place | None:
        return diff.after.places.get(key) or diff.before.places.get(key)

    rows = {table: _rows(changes, table, place_of) for table, changes in by_table.items()}
    for old, new in diff.reissued[:_MOST_CHANGES]:
        row = _Row(f"places/{old.key}", "places", label_of(new), new.postal_address, [])
        reissue = {"kind": "reissued", "before": old.key, "after": new.key, "point": new.point}
        rows["places"].setdefault(old.key, row).changes.append(reissue | {"text": "a new id"})
    for key, row in itertools.islice(rows.get("pictures", {}).items(), _MOST_IMAGES):
        row.images = [_image_url(side.pictures.get(key)) for side in sides]
    shown = [change for changes in by_table.values() for change in changes]
    origins = {_origin(change) for change in shown if change.kind is not ChangeKind.SCHEMA}
    origins |= {old.origin for old, _ in diff.reissued}
    listed = [row for table in rows.values() for row in table.values()]
    points = (change["point"] for row in listed for change in row.changes if change["point"])
    return render_page(
        "diff.html",
        title=f"From {_name(diff.before)} to {_name(diff.after)}",
        terms=terms_of(origins, *sides),
        basemap=basemap(points, diff.after),
        data={"rows": listed, "requests": {}, "sides": ("Before", "After")},
        left_out=len(diff.changes) - len(described) + diff.unlisted_rows,
        diff=diff,
    )


def _name(snapshot: Snapshot) -> str:
    tags = snapshot.folder.catalogue().tags_of(snapshot.version)
    return f"{snapshot.folder.path.name}@{tags[0] if tags else snapshot.version[:8]}"


def _origin(change: Change) -> str:
    return change.key.partition(":")[0]


def _table_of(change: Change, diff: Diff) -> str:
    # A panorama and its 360° image have one key.
    is_image = change.kind is ChangeKind.IMAGERY and change.label.endswith(" image")
    for name in ("pictures",) if is_image else ("places", "panoramas", "pages"):
        if any(side.table(TABLES[name]).get(change.key) for side in (diff.after, diff.before)):
            return name
    return "exchanges"


def _image_url(picture: Picture | None) -> str:
    return thumbnail_url(picture.content) if picture else ""


def _rows(
    changes: Sequence[Change], table: str, place_of: Callable[[str], Place | None]
) -> dict[str, _Row]:
    rows: dict[str, _Row] = {}
    for change in changes:
        if change.key not in rows:
            address = place.postal_address if (place := place_of(change.key)) else ""
            name = f"{table}/{change.key}" if table else change.key
            rows[change.key] = _Row(name, table, change.label, address, [])
        fields = msgspec.structs.asdict(change) | {"text": describe(change)}
        del fields["key"], fields["label"]
        rows[change.key].changes.append(fields)
    return rows


def _request(finding: Finding) -> dict[str, Any]:
    request = finding.request
    url = unquote_plus(request.url).replace("?", " ?").replace("&", " &")  # For people to read.
    return {
        "asked": f"{url} {request.body.decode(errors='replace')}".rstrip(),
        "answers": [_results(finding.before), _results(finding.after)],
    }


def _results(answer: Answer) -> list[dict[str, str]]:
    rows: tuple[Subject, ...] = (*answer.places, *answer.panoramas, *answer.pages)
    return [
        {
            "key": row.key,
            "label": label_of(row),
            "summary": summary_of(row),
            "address": row.address_line if isinstance(row, Place) else "",
        }
        for row in rows
    ]
