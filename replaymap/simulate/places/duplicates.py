"""Deduplication of results: the pieces of one street, and one place from several origins."""

from collections.abc import Hashable

from replaymap.core import ranks
from replaymap.simulate.places.filters import TOWN_PARTS
from replaymap.simulate.places.index import Indexed

_SAME_SHOP_M = 150
_SAME_STREET_M = 1_000
_SAME_TOWN_M = 15_000
_SAME_REGION_M = 3_000_000


class Deduplicator:
    """Remembers the results so far, to detect duplicates.

    Nominatim lists a street again in each suburb. `whole_streets` lists it once in each town, and
    `by_key` once for each of its pieces.
    """

    def __init__(self, *, whole_streets: bool, by_key: bool = False) -> None:
        self._whole_streets, self._by_key = whole_streets, by_key
        self._lines: set[Hashable] = set()
        self._by_origin: dict[str, list[Indexed]] = {}

    def is_new(self, entry: Indexed) -> bool:
        place = entry.place
        line = self._line(entry)
        if line in self._lines:
            return False
        self._lines.add(line)
        for origin, shown in self._by_origin.items():
            if origin != place.origin and any(is_same_place(entry, other) for other in shown):
                return False
        self._by_origin.setdefault(place.origin, []).append(entry)
        return True

    def _line(self, entry: Indexed) -> Hashable:
        place = entry.place
        if place.origin != "osm" or self._by_key:
            return place.key
        is_street = place.effective_rank < ranks.ADDRESS and place.category.startswith("highway=")
        if self._whole_streets and is_street and place.geometry:
            return place.label, *map(place.address.get, TOWN_PARTS)
        if self._whole_streets:
            return place.key
        return place.id[0], place.category, place.label, place.address_line, *place.address.values()


def is_same_place(a: Indexed, b: Indexed) -> bool:
    """Whether two origins describe one place: a name in common, about the same size and spot."""
    here, there = a.place.point, b.place.point
    if here is None or there is None or a.names.isdisjoint(b.names):
        return False
    small, large = sorted((a.place.effective_rank, b.place.effective_rank), reverse=True)
    if large < ranks.HAMLET and small - large > 8:
        return False
    if small < ranks.HAMLET:
        same_country = a.place.address.get("country_code") == b.place.address.get("country_code")
        if large < 10 and small - large > 2:
            return False
        return here.distance_m(there) < (
            _SAME_REGION_M if small < 10 and same_country else _SAME_TOWN_M
        )
    return here.distance_m(there) < (_SAME_STREET_M if small < ranks.ADDRESS else _SAME_SHOP_M)
