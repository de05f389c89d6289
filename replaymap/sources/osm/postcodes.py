"""The postcode of a place that has none in its tags, its street's or its areas'."""

import statistics
from array import array
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from replaymap.core import ranks
from replaymap.sources.osm.areas import Countries
from replaymap.sources.osm.features import Features
from replaymap.tabular.arrays import flags_of, values_of

_REACH_DEG = 0.045
_VOTERS = 5


class Postcodes:
    """Each lies at the mean of the objects that have it."""

    def __init__(self, positions: dict[str, "array[float]"], countries: Countries) -> None:
        points = {code: np.frombuffer(own).reshape(-1, 2) for code, own in positions.items()}
        # A vote among its points, as a postcode's centroid may lie across a border.
        samples = [own[:: len(own) // _VOTERS + 1] for own in points.values()]
        votes = iter(values_of(countries.at(*np.concatenate([np.empty((0, 2)), *samples]).T)))
        by_country = defaultdict(list)
        for code, sample in zip(points, samples, strict=True):
            by_country[statistics.mode([next(votes) for _ in sample])].append(code)
        self._known: dict[str, tuple[list[str], shapely.STRtree]] = {}
        for country, codes in by_country.items():
            # One that is not as long as most are is a mistake.
            lengths: Counter[int] = Counter()
            for code in codes:
                lengths[len(code)] += len(points[code])
            codes = [code for code in codes if lengths[len(code)] * 10 > lengths.total()]
            centres = np.reshape([points[code].mean(axis=0) for code in codes], (-1, 2))
            self._known[country] = codes, shapely.STRtree(shapely.points(centres))

    def filled(self, given: pa.Array, features: Features, countries: pa.Array) -> pa.Array:
        """In place of each null, the one postcode in an area, or else the nearest."""
        lacks = flags_of(given.is_null()) & (features.rank > ranks.STATE)
        is_area = features.is_area & (features.rank < ranks.STREET)
        found = np.full(len(features), None)
        for country in self._known.keys() & set(values_of(countries.unique())):
            (codes, tree), wanted = (
                self._known[country],
                lacks & flags_of(pc.equal(countries, country)),
            )
            areas, others = np.flatnonzero(wanted & is_area), np.flatnonzero(wanted & ~is_area)
            own, inside = tree.query(features.geometries[areas], "contains")
            is_alone = np.bincount(own)[own] == 1
            found[areas[own[is_alone]]] = [codes[at] for at in inside[is_alone].tolist()]
            centres = shapely.points(features.lon[others], features.lat[others])
            own, near = tree.query_nearest(centres, _REACH_DEG, all_matches=False)
            found[others[own]] = [codes[at] for at in near.tolist()]
        return pc.coalesce(given, pa.array(found, pa.string()))
