"""The page of an audit or a diff: a map, a table to filter, and before and after side by side."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.core.queries import Answer
from replaymap.core.records import Place
from replaymap.drift.audit import Finding
from replaymap.drift.changes import Change, ChangeKind, Subject, label_of, summary_of
from replaymap.drift.diff import Diff
from replaymap.drift.review import Review
from replaymap.drift.summary import describe, examples
from replaymap.reports.basemap import basemap
from replaymap.reports.page import picture_url, terms_of, write_page
from replaymap.snapshot.store import Snapshot

# What keeps a page quick to open. The JSON and GeoJSON have everything.
_MOST_CHANGES: Final = 10_000
_MOST_REQUESTS_EACH: Final = 3
_MOST_PICTURES: Final = 200


def write_drift_report(review: Review, path: Path) -> None:
    audit, snapshot = review.audit, review.audit.plan.snapshot
    changes = list(dict.fromkeys(review.changes))
    shown = examples(changes, _MOST_CHANGES)
    keys = {change.key for change in shown}
    seen_in: dict[str, list[int]] = defaultdict(list)
    for at, finding in enumerate(audit.findings):
        for key in keys.intersection(change.key for change in finding.changes):
            seen_in[key].append(at)
    listed = sorted({at for found in seen_in.values() for at in found[:_MOST_REQUESTS_EACH]})
    findings = [audit.findings[at] for at in listed]
    pictures: dict[str, list[str]] = {}
    for finding in findings:
        pair = finding.before.picture, finding.after.picture
        if (picture := pair[0] or pair[1]) and len(pictures) < _MOST_PICTURES:
            pictures[picture.key] = [picture_url(one.content) if one else "" for one in pair]
    origins = {finding.audited.provider for finding in audit.findings}
    if review.tasks:
        flagged = review.tasks.flagged.values()
        origins |= {_origin(change) for changes_ in flagged for change in changes_}
    write_page(
        path,
        "drift.html",
        title=f"Drift audit of {snapshot.folder.path.name}",
        terms=terms_of(origins, snapshot),
        basemap=basemap((change.point for change in shown if change.point), snapshot),
        data={
            "rows": list(_rows(shown, seen_in)),
            "requests": dict(zip(listed, map(_request, findings), strict=True)),
            "pictures": pictures,
            "sides": ("Recorded", "Live"),
        },
        left_out=len(changes) - len(shown),
        review=review,
        describe=describe,
    )


def write_diff_report(diff: Diff, path: Path) -> None:
    shown = examples(diff.changes, _MOST_CHANGES)
    redrawn = [change.key for change in shown if change.kind is ChangeKind.IMAGERY][:_MOST_PICTURES]
    origins = {_origin(change) for change in shown if change.kind is not ChangeKind.SCHEMA}
    write_page(
        path,
        "diff.html",
        title=f"From {_name(diff.before)} to {_name(diff.after)}",
        terms=terms_of(origins, diff.before, diff.after),
        basemap=basemap((change.point for change in shown if change.point), diff.after),
        data={
            "rows": list(_rows(shown, {})),
            "requests": {},
            "pictures": {key: urls for key in redrawn if (urls := _stored_pictures(diff, key))},
            "sides": ("Before", "After"),
        },
        left_out=len(diff.changes) - len(shown),
        diff=diff,
    )


def _name(snapshot: Snapshot) -> str:
    tags = snapshot.folder.catalogue().tags_of(snapshot.version)
    return f"{snapshot.folder.path.name}@{tags[0] if tags else snapshot.version[:8]}"


def _origin(change: Change) -> str:
    return change.key.partition(":")[0]


def _stored_pictures(diff: Diff, key: str) -> list[str]:
    pictures = (side.pictures.get(key) for side in (diff.before, diff.after))
    return [picture_url(picture.content) for picture in pictures if picture]


def _rows(changes: Sequence[Change], seen_in: dict[str, list[int]]) -> Iterator[dict[str, Any]]:
    """One for each thing that changed."""
    by_key: dict[str, list[Change]] = defaultdict(list)
    for change in changes:
        by_key[change.key].append(change)
    for key, own in by_key.items():
        requests = seen_in.get(key, [])
        yield {
            "key": key,
            "label": own[0].label,
            "changes": [msgspec.to_builtins(one) | {"text": describe(one)} for one in own],
            "seenIn": len(requests),
            "requests": requests[:_MOST_REQUESTS_EACH],
        }


def _request(finding: Finding) -> dict[str, Any]:
    request = finding.request
    return {
        "asked": f"{request.url} {request.body.decode(errors='replace')}".rstrip(),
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
