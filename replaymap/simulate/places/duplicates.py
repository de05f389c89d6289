"""Deduplication of results: the pieces of one street, and one place from several origins."""

from collections.abc import Hashable

from replaymap.core import ranks
from replaymap.core.categories import kind_of
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.filters import TOWN_PARTS
from replaymap.simulate.places.index import Indexed
from replaymap.text.lexicon import categories_named
from replaymap.text.tokens import FUNCTION_WORDS, key_of_stems, key_of_text, stem, tokenize

_SAME_SHOP_M = 150
_SAME_STREET_M = 1_000
_SAME_TOWN_M = 15_000
_SAME_REGION_M = 3_000_000
_LEGAL_FORMS = frozenset(
    {"ab", "ag", "bv", "co", "corp", "gmbh", "inc", "llc", "ltd", "oy", "sa", "srl"}
)
# In Google's terms. Sources often disagree on which of the eateries a place is.
_VAGUE_KINDS = frozenset({"point_of_interest", "premise", "store", "corporate_office", "health"})
_EATERIES = {"restaurant", "fast_food_restaurant", "cafe", "bar", "pub", "bakery", "ice_cream_shop"}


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
    """Whether two origins describe one place: about the same name, size and spot."""
    here, there = a.place.point, b.place.point
    if here is None or there is None:
        return False
    small, large = sorted((a.place.effective_rank, b.place.effective_rank), reverse=True)
    if a.names.isdisjoint(b.names):
        is_near = small >= ranks.ADDRESS and here.distance_m(there) < _SAME_SHOP_M
        return is_near and large >= ranks.HAMLET and _are_alike(a.place, b.place)
    if any(one.rank is None and one.category[:5] in ("", "place") for one in (a.place, b.place)):
        small = large if large < ranks.HAMLET else small  # A table gives a town no rank.
    if large < ranks.HAMLET and small - large > 8:
        return False
    if small < ranks.HAMLET:
        same_country = a.place.address.get("country_code") == b.place.address.get("country_code")
        if large < 10 and small - large > 2:
            return False
        return here.distance_m(there) < (
            _SAME_REGION_M if small < 10 and same_country else _SAME_TOWN_M
        )
    if any(_covers(*pair) for pair in ((a.place, there), (b.place, here))):
        return True
    return here.distance_m(there) < (_SAME_STREET_M if small < ranks.ADDRESS else _SAME_SHOP_M)


def _covers(place: Place, point: Point) -> bool:
    """A park or a campus has its point anywhere within it. A river's box holds much else."""
    is_line = place.category.startswith(("highway=", "waterway=", "railway="))
    return place.extent is not None and point in place.extent and not is_line


def _are_alike(a: Place, b: Place) -> bool:
    """Whether the names differ only in spelling, or in saying what and where the place is.

    `Kämp` is `Hotel Kämp Helsinki`, but neither `Kämp Bar` nor `Kämp Galleria`.
    """
    kinds = {kind_of(one.category).google for one in (a, b)} - _VAGUE_KINDS
    if len(kinds) > 1 and not kinds <= _EATERIES:
        return False
    kinds = _EATERIES if kinds & _EATERIES else kinds
    towns = (one.address.get(part, "") for one in (a, b) for part in TOWN_PARTS)
    implied = FUNCTION_WORDS | _LEGAL_FORMS | set(tokenize(" ".join(towns)))

    def core(name: str) -> str:
        return key_of_stems(
            stem(token)
            for token in tokenize(name)
            if token not in implied
            and kinds.isdisjoint(kind_of(tag).google for tag in categories_named(stem(token)))
        )

    return any(key(a.label) == key(b.label) != "" for key in (key_of_text, core))
