"""The page of a snapshot: what it holds and where, its history and its terms."""

import itertools
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Final

from replaymap.core.records import Place
from replaymap.drift.plan import endpoint_of
from replaymap.evaluation.tables import Rows
from replaymap.providers.exchanges import request_of
from replaymap.reports.basemap import basemap
from replaymap.reports.page import picture_url, write_page
from replaymap.snapshot.schemas import R
from replaymap.snapshot.store import Snapshot
from replaymap.snapshot.table import Table

_MOST_READ: Final = 100_000
_MOST_OF_AN_ORIGIN: Final = 5_000
_MOST_PICTURES: Final = 12
_MOST_LINES: Final = 12


def write_snapshot_page(snapshot: Snapshot, path: Path) -> None:
    places = [place for place in _sample(snapshot.places) if place.point]
    panoramas = _sample(snapshot.panoramas)
    rows = [
        (place.label, place.category, place.origin, place.lat, place.lon, place.postal_address)
        for place in sorted(places, key=_listing_order)
    ]
    rows += [
        (each.id, "panorama", each.origin, each.lat, each.lon, each.date) for each in panoramas
    ]
    # The gazetteer is all over the world, so whatever else there is decides the first view.
    local_places = [place for place in places if place.origin != "geonames"]
    local = [place.point for place in local_places if place.point]
    local += [panorama.point for panorama in panoramas]
    endpoints = (endpoint_of(request_of(exchange)) for exchange in _sample(snapshot.exchanges))
    categories = (place.category for place in local_places if place.category)
    catalogue = snapshot.folder.catalogue()
    write_page(
        path,
        "snapshot.html",
        title=f"Snapshot {snapshot.folder.path.name}",
        terms=snapshot.terms,
        manifest=snapshot.manifest,
        sampled=len(rows) < len(snapshot.places) + len(snapshot.panoramas),
        versions=[snapshot.folder.manifest(version) for version in reversed(catalogue.versions)],
        tags_of=catalogue.tags_of,
        commonest=[_commonest("category", categories), _commonest("endpoint", endpoints)],
        pictures=[
            (picture.layer, picture_url(picture.content, 256))
            for picture in itertools.islice(snapshot.pictures, _MOST_PICTURES)
        ],
        basemap=basemap(local, snapshot),
        data={"rows": rows, "local": local},
    )


def _sample(table: Table[R]) -> list[R]:
    """A table is in the order of its keys' hashes, so its first rows are a random sample."""
    seen: Counter[str] = Counter()
    rows = []
    for row in itertools.islice(table, _MOST_READ):
        seen[row.origin] += 1
        if seen[row.origin] <= _MOST_OF_AN_ORIGIN:
            rows.append(row)
    return rows


def _listing_order(place: Place) -> tuple[bool, bool, str]:
    return place.origin == "geonames", not place.label[:1].isalpha(), place.label.casefold()


def _commonest(heading: str, names: Iterable[str]) -> Rows:
    top = Counter(names).most_common(_MOST_LINES)
    return [[heading, "in the sample"], *([name, f"{count:,}"] for name, count in top)]
