"""Streets and areas that extend an address in Nominatim's dialect.

An address stores one name for each of its parts. A query may use another of their names, or a
neighbouring suburb.
"""

from collections.abc import Iterable

from replaymap.geo.point import Box
from replaymap.simulate.places.filters import CATEGORY
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope, any_of
from replaymap.simulate.places.place_terms import LOCALITY, OTHER_NAME, PlaceTerms, reach_m
from replaymap.simulate.postings import term
from replaymap.text.romanize import romanize
from replaymap.text.spellings import Words

_MOST_NAMESAKES = 40


class Locality:
    """A street or an area."""

    def __init__(self, entry: PlaceTerms, index: PlaceIndex[PlaceTerms]) -> None:
        self._index, self._place = index, entry.place
        self.written, self.romanized = entry, entry.romanized
        self.label = romanize(self._place.label)
        point, radius_m = self._place.point, reach_m(self._place)
        self.reach = Box.around(point, radius_m) if point and radius_m else None

    def holds(self, romanized: PlaceTerms) -> bool:
        if self.label in romanized.address:
            return True
        here, centre = romanized.place.point, self._place.point
        is_smaller = romanized.place.effective_rank > self._place.effective_rank
        if not (is_smaller and self.reach and here and centre and here in self.reach):
            return False
        # A neighbour counts unless another of its kind is less than half as far away.
        closer = Scope(near=here, radius_m=here.distance_m(centre) / 2)
        return not self._index.best([any_of(CATEGORY, self._place.category)], closer, 1)


class Localities:
    """A cache of the localities that one search looks up."""

    def __init__(self, index: PlaceIndex[PlaceTerms]) -> None:
        self._index = index
        self._by_term: dict[int, list[Locality]] = {}

    def named_in(self, texts: Iterable[Words]) -> list[Locality]:
        """The localities that could supply a word which an address lacks."""
        terms: list[int] = []
        for text in texts:
            terms += (term(OTHER_NAME, word) for word in text)
            if len(text) > 1:
                terms.append(term(LOCALITY, "".join(text)))
        return [locality for one in dict.fromkeys(terms) for locality in self._with_term(one)]

    def _with_term(self, wanted: int) -> list[Locality]:
        if wanted not in self._by_term:
            found = self._index.best([AnyOf([wanted])], Scope(), _MOST_NAMESAKES)
            # A street comes in many pieces.
            distinct = {
                (one.place.label, frozenset(one.names), reach_m(one.place) and one.place.key): one
                for one in found
            }
            self._by_term[wanted] = [Locality(one, self._index) for one in distinct.values()]
        return self._by_term[wanted]
