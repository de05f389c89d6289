"""How much a snapshot gives away to an agent that already knows the city.

If a snapshot is detailed only around its labels, where it has data says where they are. The
agent here uses nothing else, so on a uniform snapshot it does about as well as the city's centre.
"""

import functools
from collections.abc import Sequence
from typing import Final

from replaymap.agent.blind import by_density
from replaymap.agent.data_gaps import percent
from replaymap.core import ranks
from replaymap.core.records import Place, Record
from replaymap.geo import gazetteer
from replaymap.geo.point import Box, Point
from replaymap.scoring.metrics import RADII_M
from replaymap.snapshot.store import Snapshot

_SAMPLE: Final = 200
"""Rows of each table, for each city."""
_SPOTS_TRIED: Final = 30
_LARGEST_ROW_M: Final = 2_000
_WIDEST_M: Final = 50_000


def accuracies(
    snapshot: Snapshot, labels: Sequence[Point]
) -> tuple[dict[str, float], dict[str, float]]:
    """Percent within each radius: of the city's densest spot in the snapshot, and of its centre."""
    cities = list(map(_city_at, labels))
    spots = {city: _densest_spot(snapshot, city) for city in set(cities)}

    def accuracy(guesses: list[Point]) -> dict[str, float]:
        errors_m = list(map(Point.distance_m, guesses, labels))
        return {
            name: percent(error_m < radius_m for error_m in errors_m)
            for name, radius_m in RADII_M.items()
        }

    return accuracy([spots[city] for city in cities]), accuracy([city.point for city in cities])


@functools.lru_cache(maxsize=2**12)
def _city_at(point: Point) -> gazetteer.Entry:
    return gazetteer.city_at(point) or gazetteer.nearest_town(point)


def _densest_spot(snapshot: Snapshot, city: gazetteer.Entry) -> Point:
    """The city's centre, if the snapshot has nothing there."""
    tables = snapshot.places, snapshot.panoramas, snapshot.shapes, snapshot.pictures
    # The smaller circle keeps a neighbouring city from filling the sample.
    for reach_m in (min(_WIDEST_M, city.radius_m + _LARGEST_ROW_M), _WIDEST_M):
        box = Box.around(city.point, reach_m)
        rows = (row for table in tables for row in table.sample(box, _SAMPLE))
        for spot in by_density(list(filter(None, map(_spot_of, rows))))[:_SPOTS_TRIED]:
            if _city_at(spot) == city:
                return spot
    return city.point


def _spot_of(row: Record) -> Point | None:
    """None for a town or a coarse tile, which says nothing of where in a city the data is."""
    box = row.bounds
    if box is None or (isinstance(row, Place) and row.effective_rank <= ranks.VILLAGE):
        return None
    return box.centre if box.diagonal_m <= _LARGEST_ROW_M else None
