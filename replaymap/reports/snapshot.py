"""The page of a snapshot: what it holds and where, its history and its terms."""

import heapq
import itertools
from collections import Counter
from collections.abc import Iterable
from typing import Any, Final

import shapely

from replaymap.core.records import Place
from replaymap.drift.plan import endpoint_of
from replaymap.drift.sampling import evenly
from replaymap.providers.exchanges import request_of
from replaymap.reports.basemap import basemap, encode_polyline
from replaymap.reports.footprints import WORLDWIDE, Footprint, covered_areas, footprints
from replaymap.reports.page import render_page, thumbnail_url
from replaymap.scoring.tables import Rows
from replaymap.snapshot.schemas import R
from replaymap.snapshot.store import Snapshot
from replaymap.snapshot.table import Table

_MOST_READ: Final = 100_000
_MOST_SAMPLED: Final = 10_000
_MOST_LABELLED: Final = 1000
"""So many of the sample get their town on the map, which takes time to find."""
_MOST_AREAS: Final = 30
_MOST_IMAGES: Final = 12
_MOST_LINES: Final = 12


def snapshot_page(snapshot: Snapshot) -> bytes:
    layers = footprints(snapshot)
    areas = covered_areas(layers)
    places = sorted(_sample(snapshot.places), key=_listing_order)
    # The gazetteer is all over the world, so whatever else there is decides the map's detail.
    local = [place for place in places if place.origin != "geonames"]
    points = [area.box.centre for area in areas[:_MOST_AREAS] if area.name != WORLDWIDE]
    points += filter(None, (place.point for place in local[:: len(local) // _MOST_LABELLED + 1]))
    exchanges = _sample(snapshot.exchanges)
    # The largest files of a sample have the most to show: a raster's edge tiles are nearly blank.
    candidates = itertools.islice(snapshot.pictures, 4 * _MOST_IMAGES)
    images = heapq.nlargest(_MOST_IMAGES, candidates, key=lambda image: len(image.content))
    catalogue = snapshot.folder.catalogue()
    return render_page(
        "snapshot.html",
        title=f"Snapshot {snapshot.folder.path.name}",
        terms=snapshot.terms,
        manifest=snapshot.manifest,
        place_count=len(snapshot.places),
        more_areas=max(0, len(areas) - _MOST_AREAS),
        versions=[snapshot.folder.manifest(version) for version in reversed(catalogue.versions)],
        tags_of=catalogue.tags_of,
        commonest=[
            _commonest("category", (place.category for place in local if place.category)),
            _commonest("endpoint", (endpoint_of(request_of(one)) for one in exchanges)),
        ],
        basemap=basemap(points, snapshot),
        data={
            "layers": list(map(_layer, layers)),
            "areas": areas[:_MOST_AREAS],
            "images": [(image.layer, thumbnail_url(image.content, 512)) for image in images],
            "places": [
                (place.key, place.label, place.category, place.postal_address, place.lat, place.lon)
                for place in places
            ],
        },
    )


def _layer(footprint: Footprint) -> dict[str, Any]:
    rings = shapely.get_rings(shapely.get_parts(footprint.outline))
    return {
        "name": footprint.name,
        "count": sum(footprint.counts),
        "worldwide": footprint.is_worldwide,
        "rings": list(map(encode_polyline, rings)),
    }


def _sample(table: Table[R]) -> list[R]:
    """A random sample, shared evenly between origins. A table is in the order of keys' hashes."""
    return evenly(itertools.islice(table, _MOST_READ), lambda row: row.origin, _MOST_SAMPLED)


def _listing_order(place: Place) -> tuple[bool, bool, str]:
    return place.origin == "geonames", not place.label[:1].isalpha(), place.label.casefold()


def _commonest(heading: str, names: Iterable[str]) -> Rows:
    counts = Counter(names)
    top = counts.most_common(_MOST_LINES)
    return [[heading, "share"], *([name, f"{n / counts.total():.1%}"] for name, n in top)]
