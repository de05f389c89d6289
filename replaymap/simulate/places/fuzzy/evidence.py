"""How a candidate explains a query's tokens, other than by its name.

Each token gets a credit from 0 to 1, for the best of: the place's address, its category, a landmark
near it, and a town that holds it.
"""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Final

from replaymap.core import ranks
from replaymap.core.categories import is_among, kind_of
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.fuzzy.alignment import Alignment
from replaymap.simulate.places.fuzzy.ambiguity import NAMED_AFTER_CITIES
from replaymap.simulate.places.fuzzy.documents import Document, Name, bigrams, name_of
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery
from replaymap.simulate.places.fuzzy.toponyms import Toponym
from replaymap.simulate.places.fuzzy.where import Context
from replaymap.text.lexicon import subtypes_in
from replaymap.text.tokens import is_cjk

BY_CONTEXT: Final = 0.9
"""A little less than a name's credit, so that a street comes before the shops on it."""

_BY_ADDRESS_WORD, _BY_RELATED_CATEGORY, _BY_UNKNOWN_RELIGION = 0.65, 0.5, 0.6
_OF_THE_KIND = (1, _BY_UNKNOWN_RELIGION)
_WORSHIP = "amenity=place_of_worship"
_LANDMARK_REACH_M = 3_000
_POSTCODE_DIGITS = 5

_Credits = list[tuple[int, float]]


class Explainer:
    """Each method raises the credits in a list that has one for each token."""

    def __init__(self, parse: ParsedQuery, context: Context) -> None:
        self._parse, self._text, self._context = parse, parse.text, context
        text, in_toponyms = parse.text, parse.in_toponyms
        # `Rue de Paris` does not put a place in Paris.
        self._loose = {at for at in text.content if at not in in_toponyms}
        self._words = [(at, text.stems[at]) for at in self._loose if not text.is_cjk[at]]
        self._stems = {one for _, one in self._words}
        self._postcodes = [
            at
            for at in self._loose
            if len(text.words[at]) >= _POSTCODE_DIGITS and text.words[at].isdecimal()
        ]
        self._towns = parse.towns_around
        self._by_part: dict[Name, _Credits] = {}
        self._by_category: dict[tuple[str, str], tuple[_Credits, set[int]]] = {}

    def by_address(self, document: Document, credit: list[float]) -> None:
        known = self._by_part
        for part in document.address:
            if (found := known.get(part)) is None:
                found = known[part] = self._credits_of_part(part)
            if found:
                raise_credits(credit, found)

    def by_category(self, place: Place, credit: list[float]) -> set[int]:
        """Also gives the tokens that name the place's own category."""
        if (kind := (place.category, _subtype_of(place))) not in self._by_category:
            found = self._credits_of_category(*kind)
            self._by_category[kind] = found, {at for at, share in found if share in _OF_THE_KIND}
        found, named = self._by_category[kind]
        raise_credits(credit, found)
        return named

    def by_landmark(self, document: Document, credit: list[float]) -> float:
        """Also gives the distance from the landmark, in metres."""
        if not (landmarks := self._context.landmarks):
            return 0
        distance_m = min([_distance_m(document, one) for one in landmarks])
        share = BY_CONTEXT * min(1, _LANDMARK_REACH_M / max(distance_m, 1))
        raise_credits(credit, zip(self._context.explained, itertools.repeat(share)))
        return distance_m

    def by_toponyms(self, document: Document, name: Alignment, credit: list[float]) -> bool:
        """False if the text names a town that the place is not in."""
        # A postcode is surer than the name of a neighbourhood, which has no boundary.
        has_postcode, weights = any(map(credit.__getitem__, self._postcodes)), self._text.weights
        for span, area, is_binding in self._parse.toponyms:
            if not [at for at in span if credit[at] < BY_CONTEXT and weights[at] > 0.1]:
                continue
            if area.holds(document.place):
                credit[span.start : span.stop] = [BY_CONTEXT] * len(span)
            elif is_binding and not has_postcode and not self._is_in_name(span, document, name):
                if not self._is_its_street(span, document):
                    return False
                credit[span.start : span.stop] = [_BY_ADDRESS_WORD] * len(span)
        return True

    def town_only_in_name(
        self, place: Place, name: Alignment, credit: list[float]
    ) -> Toponym | None:
        """A town that a place is named after and far from, if the text means the town.

        `Pizzeria Napoli` and `Napoli, 5 Elm Street` may be anywhere, but not `pizzeria in Napoli`.
        """
        text, wanted = self._text, self._parse.wanted
        for town in self._towns:
            span, area, is_binding = town
            if not (is_binding and span.start in name.qualities):
                continue
            is_kind = place.category.startswith(NAMED_AFTER_CITIES) and all(
                text.tokens[at].is_lower for at in wanted
            )
            specific = set(wanted).difference(text.generic, *text.categories)
            has_no_more = is_kind or name.qualities.keys() <= set(span)
            is_alone = has_no_more and not any(credit[at] for at in specific)
            is_marked = area.is_well_known and text.is_set_off(span)
            is_distant = (is_alone or is_marked) and area.is_far_from(place)
            if is_distant and not text.shares_comma(span.start, place.name):
                return town
        return None

    def _is_its_street(self, span: range, document: Document) -> bool:
        """Whether a town's name, before another's, is a street there: `Zara Houston New York`."""
        place, house = document.place, document.house
        street = house[0] if house else name_of(place.address.get("road", ""))
        return set(street.stems).issuperset(self._text.stems[span.start : span.stop]) and any(
            later.start > span.start and area.is_town_of(place)
            for later, area, _ in self._parse.toponyms
        )

    def _is_in_name(self, span: range, document: Document, name: Alignment) -> bool:
        """Whether a town's name is only a misread or shortened part of the place's own."""
        if name.coverage < 0.55 or not name.qualities.keys() > set(span):
            return False
        typed = set(self._text.words_in(span))
        return not is_cjk(min(typed)) or any(not typed.isdisjoint(one) for one in document.names)

    def _credits_of_part(self, part: Name) -> _Credits:
        text, keys = self._text, self._text.keys
        if hit := keys.get(part.key):
            return [(at, BY_CONTEXT) for at in hit.span]
        found: _Credits = []
        if not self._stems.isdisjoint(part.stems):
            found += [(at, _BY_ADDRESS_WORD) for at, one in self._words if one in part.stems]
        if not part.is_cjk:
            return found
        for pair in bigrams(part.tokens) if text.has_cjk else ():
            if pair in keys:
                found += [(at, _BY_ADDRESS_WORD) for at in keys[pair].span if at in self._loose]
        # A Chinese address is one word, in which a district has its suffix.
        for span, area, _ in self._parse.toponyms:
            if len(span) > 2 and area.name in part.key:
                found += [(at, BY_CONTEXT) for at in span]
        return found

    def _credits_of_category(self, category: str, subtype: str) -> _Credits:
        found: _Credits = []
        for span, tags in self._text.categories.items():
            share: float = 1
            if wanted := set(subtypes_in(tags)):
                if not subtype and category == _WORSHIP:
                    share = _BY_UNKNOWN_RELIGION
                elif wanted.isdisjoint(map(str.strip, subtype.split(";"))):
                    continue
            if is_among(category, tags):
                found += ((at, share) for at in span)
            elif "shop" in tags or (_family(category) and _family(category) in map(_family, tags)):
                found += ((at, _BY_RELATED_CATEGORY) for at in span)
        # The tag's own words describe a place, also where the lexicon lacks them.
        return found + self._credits_of_part(name_of(category.partition("=")[2]))


def raise_credits(credit: list[float], shares: Iterable[tuple[int, float]]) -> None:
    for at, share in shares:
        if share > credit[at]:
            credit[at] = share


def _subtype_of(place: Place) -> str:
    """Its religion or its cuisines. Overture has those in a category: `sushi_restaurant`."""
    tags = place.tags
    own = tags.get("religion") or tags.get("cuisine")
    return own or tags.get("category", "").rpartition("_restaurant")[0]


@functools.lru_cache(maxsize=1 << 10)
def _family(category: str) -> str:
    """AMAP's top level, such as food or shopping."""
    kind = kind_of(category)
    return kind.amap_code[:2] if kind.tag else ""


def _distance_m(document: Document, landmark: Place) -> float:
    """Halfway between the distances to a landmark's centre and to its edge."""
    point, centre, box = document.place.point, landmark.point, landmark.extent
    if point is None or centre is None:
        return math.inf
    to_centre_m = to_edge_m = point.distance_m(centre)
    is_locality = landmark.effective_rank < ranks.ADDRESS and to_centre_m < 10 * _LANDMARK_REACH_M
    if is_locality and name_of(landmark.label) in document.address:
        if landmark.effective_rank >= ranks.STREET:
            return to_centre_m / 20  # The landmark is only one stretch of its street.
        to_edge_m = 0
    elif box and box.west <= box.east:
        lat = min(max(point.lat, box.south), box.north)
        to_edge_m = point.distance_m(Point(lat, min(max(point.lon, box.west), box.east)))
    return (min(to_centre_m, to_edge_m + _LANDMARK_REACH_M) + to_edge_m) / 2
