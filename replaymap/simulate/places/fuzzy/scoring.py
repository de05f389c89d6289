"""Step 3: one score for a candidate. Higher is better.

    score = the IDF weights of the tokens that it explains
          + the share of its name that the text covers
          + its prominence
          - its distance from the "where"

A street address counts as a name, and a category as a part of one.
"""

import enum
import itertools
import math
import operator
from collections.abc import Iterable, Iterator

import msgspec
from rapidfuzz.distance import Indel

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.simulate.places.filters import is_notable
from replaymap.simulate.places.fuzzy.alignment import NO_ALIGNMENT, Aligner, Alignment
from replaymap.simulate.places.fuzzy.documents import Document, Name
from replaymap.simulate.places.fuzzy.evidence import Explainer, raise_credits
from replaymap.simulate.places.fuzzy.literals import is_same_phone
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery, is_large, is_settlement
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex
from replaymap.simulate.places.fuzzy.where import Context
from replaymap.simulate.places.index import importance
from replaymap.simulate.places.ranking import distance_penalty
from replaymap.text.tokens import FUNCTION_WORDS, STREET_TYPES

# The score of a whole name, and the coverage that other kinds of match count as.
_COVERAGE = 0.8
_AS_CATEGORY, _AS_CATEGORY_IN_AREA, _AS_NEIGHBOUR, _AS_WHERE = 0.5, 0.85, 0.3, 0.6
_PHONE, _TARGET, _CATEGORY = 5, 0.15, 0.15
_OUTSIDE_THE_CITY, _NOTABLE, _SPELLING = 0.2, 0.08, 0.1
_WHOLE = 0.85
"""The coverage of a name that the text has whole, if only as another of the place's names."""
_FARTHEST_FROM_LANDMARK_M = 50_000
_TRACE = 0.05
"""The credit that a landmark gives from about that far."""
# These are often named after the place that they serve.
_NAMED_AFTER = frozenset((
    "highway=bus_stop", "highway=platform", "railway=platform", "railway=stop", "railway=tram_stop",
    "railway=subway_entrance", "public_transport=platform", "public_transport=stop_position",
    "amenity=bicycle_rental", "amenity=parking", "amenity=parking_entrance", "amenity=atm",
    "amenity=taxi", "tourism=information", "highway=traffic_signals",
))  # fmt: skip


class Fit(enum.IntEnum):
    NONE = 0
    GUESS = 1
    """It shares a little with the text, in the right town. It is shown if nothing fits better."""
    ANSWER = 2


class Score(msgspec.Struct, frozen=True, gc=False):
    fit: Fit
    total: float
    credit: list[float]
    """How well it explains each token, from 0 to 1."""
    partial: bool
    """Whether it is only the street or the town of the address that was asked for."""


class _Identity(msgspec.Struct, frozen=True, gc=False):
    """A match of one name, or of the street address."""

    alignment: Alignment
    is_neighbour: bool = False
    """Whether it is another house of the street."""


_NO_IDENTITY = _Identity(NO_ALIGNMENT)


class Scorer:
    def __init__(
        self,
        parse: ParsedQuery,
        index: FuzzyIndex,
        context: Context,
        *,
        is_typing: bool = False,
        is_geocoding: bool = False,
    ) -> None:
        self._parse, self._context, self._is_geocoding = parse, context, is_geocoding
        self._text = text = parse.text
        self._align = Aligner(text, index, parse.typo_spans, is_typing=is_typing).align
        self._explain = Explainer(parse, context)
        self._in_toponyms = parse.in_toponyms
        self._wanted = set(parse.wanted)
        self._specific = self._wanted - text.generic
        self._specific = self._specific.difference(*text.categories) or self._specific
        self._proper = [at for at in sorted(self._specific) if text.is_proper(at)]
        self._kinds = self._wanted.intersection(itertools.chain(*text.categories))
        self._numbers = text.numbers
        self._wanted_weight, self._typed = text.weight_of(self._wanted), parse.raw.casefold()
        self._known_names = text.names if self._numbers else []
        self._is_in_area = parse.is_cued or (
            any(map(is_large, context.landmarks)) if context.landmarks else bool(self._in_toponyms)
        )

    def ranked(self, candidates: list[Document], seen: set[str]) -> list[tuple[Score, Document]]:
        """The new candidates that match, best first. Equals keep the order of retrieval."""
        found = []
        for document in candidates:
            if (key := document.place.key) not in seen:
                seen.add(key)
                if score := self.score(document):
                    found.append((score, document))
        return sorted(found, key=lambda pair: (-pair[0].fit, -pair[0].total))

    def score(self, document: Document) -> Score | None:
        """None if the place is no answer."""
        place, weights, explain = document.place, self._text.weights, self._explain
        credit = [0.0] * len(weights)
        explain.by_address(document, credit)
        has_category = not self._wanted.isdisjoint(explain.by_category(place, credit))
        landmark_m = explain.by_landmark(document, credit)
        identity = self._best_identity(document, credit)
        name = identity.alignment
        raise_credits(credit, name.qualities.items())
        is_complete = all(map(credit.__getitem__, self._proper))

        phone = self._parse.phone
        has_phone = bool(phone) and any(is_same_phone(phone, one) for one in document.phones)
        is_of_kind = has_category and landmark_m < _FARTHEST_FROM_LANDMARK_M
        if has_phone or (is_of_kind and is_complete):
            fit = Fit.ANSWER
        else:
            # Near a landmark, any place of the category will do if none has the name.
            is_of_kind = is_of_kind and self._parse.is_cued
            fit = self._fit(place, identity, credit, is_complete=is_complete)
            fit = Fit.GUESS if is_of_kind and not fit else fit
        if landmark_m > _FARTHEST_FROM_LANDMARK_M and not self._proper:
            return None  # Words that only describe mean nothing far from the landmark.
        if not fit or not (
            explain.by_toponyms(document, name, credit) or self._is_settled_for(place, name)
        ):
            return None
        if not self._has_what_is_required(name, credit):
            return None
        if town := explain.town_only_in_name(place, name, credit):
            # After a comma, a small town's name may be the place's: `artwork, Venus`.
            is_doubtful = (
                self._text.follows_a_comma(town.span.start) and not town.area.is_well_known
            )
            if self._text.is_set_off(town.span) and not is_doubtful:
                return None
            fit = Fit.GUESS

        coverage = self._counted_coverage(name)
        if is_of_kind:
            least = _AS_CATEGORY_IN_AREA if self._is_in_area else _AS_CATEGORY
            # Of the universities in Oslo, `Oslo University` has the most of the text in its name.
            coverage = max(coverage, least + (0 if self._context.landmarks else coverage / 6))
        total = sum(map(operator.mul, credit, weights)) + _COVERAGE * coverage + _PHONE * has_phone
        total += _CATEGORY * (has_category and not self._context.landmarks)
        coverage = min(coverage, name.coverage)
        if self._text.is_one_name and not all(credit) and is_settlement(place):
            coverage = min(coverage, _WHOLE)  # `Le Bristol` is the hotel before it is the city.
        total += self._prominence(place, coverage) - self._distance_penalty(place, landmark_m)
        is_partial = identity.is_neighbour
        if (rank := place.effective_rank) < ranks.ADDRESS:
            # A postcode that the map lacks does not make a match partial.
            asked = self._proper if rank < ranks.HAMLET else self._numbers
            is_partial = is_partial or any(not credit[at] and weights[at] > 0.3 for at in asked)
        return Score(fit, round(total, 6), credit, is_partial)

    def _has_what_is_required(self, name: Alignment, credit: list[float]) -> bool:
        parse = self._parse
        if parse.starts_with_name:  # A hotel called Houston is not `Houston Methodist`.
            has_town = name.qualities.keys() >= set(parse.toponyms[0].span)
            proper = (at for at in self._text.content if self._text.is_proper(at))
            if not has_town or any(credit[at] < 0.5 for at in proper):
                return False
        return not parse.required or max(map(credit.__getitem__, parse.required)) >= _TRACE

    def _best_identity(self, document: Document, credit: list[float]) -> _Identity:
        """The match that adds the most to the score."""
        # A town has so many other names that one would fit any text loosely.
        is_town, keys = document.place.effective_rank < ranks.VILLAGE, self._text.keys
        found = []
        for name, weight in document.weighted_names.items():
            if not is_town or weight == 1 or name.key in keys:
                for one in self._align(name):
                    qualities = self._sparing_known_names(one.qualities)
                    found.append(_Identity(Alignment(qualities, one.coverage * weight)))
        if self._numbers and (house := document.house):
            found += self._as_address(*house, is_named=bool(document.place.label))
        if len(found) < 2:
            return found[0] if found else _NO_IDENTITY
        return max(found, key=lambda identity: self._gain(identity.alignment, credit))

    def _gain(self, name: Alignment, credit: list[float]) -> float:
        weights, added = self._text.weights, 0.0
        for at, quality in name.qualities.items():
            if quality > credit[at]:
                added += weights[at] * (quality - credit[at])
        return added + _COVERAGE * self._counted_coverage(name)

    def _as_address(
        self, street: Name, numbers: list[Name], *, is_named: bool
    ) -> Iterator[_Identity]:
        text = self._text
        for alignment in self._align(street):
            matched, coverage = alignment.qualities, alignment.coverage
            is_type_only = all(
                text.stems[at] in STREET_TYPES or text.stems[at] in FUNCTION_WORDS for at in matched
            )
            if coverage < 0.5 or is_type_only:
                continue
            qualities = self._sparing_known_names(matched)
            # The house number is next to the street, and that of a flat is farther off.
            after = [at for at in self._numbers if at > max(matched)][:1]
            free = [at for at in self._numbers if at < min(matched)][-2:] + after
            if number := self._house_number(free, numbers):
                yield _Identity(Alignment(qualities | number, coverage * (0.95 if is_named else 1)))
            elif free and coverage > _WHOLE:
                typed, own = text.stems[free[0]], numbers[0].stems[0]
                gap = abs(int(typed[:6]) - int(own[:6])) if own.isdecimal() else math.inf
                yield _Identity(
                    Alignment(qualities, _AS_NEIGHBOUR / (1 + gap / 200)), is_neighbour=True
                )

    def _house_number(self, positions: list[int], numbers: list[Name]) -> dict[int, float]:
        """The tokens that are one of a place's house numbers, or its leading digits."""
        for at in positions:
            for number in numbers:
                if self._text.stems[at : at + len(number.stems)] == number.stems:
                    return dict.fromkeys(range(at, at + len(number.stems)), 1)
                if self._text.stems[at] == number.stems[0]:
                    return {at: 0.8}
        return {}

    def _sparing_known_names(self, qualities: dict[int, float]) -> dict[int, float]:
        """In an address, a street that is on the map as typed is no misreading of another."""
        for span in self._known_names:
            if 0 < sum(qualities.get(at, 0) for at in span) < 0.9 * len(span):
                qualities = qualities | {at: qualities[at] / 2 for at in span if at in qualities}
        return qualities

    def _counted_coverage(self, name: Alignment) -> float:
        """A name counts in full if it is what is wanted, and less if it is only where that is."""
        text, matched, target = self._text, name.qualities.keys(), self._parse.target
        if not self._specific.isdisjoint(matched):
            is_target = target is not None and all(map(matched.__contains__, target))
            return name.coverage * min(1, 0.4 + text.weight_of(matched)) + _TARGET * is_target
        if self._parse.is_cued:
            return 0
        if self._wanted.isdisjoint(matched):
            # With no rival for the target, the other words may just describe the landmark.
            is_sought = self._context.landmarks and not (
                target or (self._is_in_area and not self._proper)
            )
            return name.coverage * (1 if is_sought else _AS_WHERE)
        is_just_a_category = self._is_in_area and text.generic.issuperset(matched)
        return name.coverage * (_AS_WHERE if self._proper or is_just_a_category else 1)

    def _fit(
        self, place: Place, identity: _Identity, credit: list[float], *, is_complete: bool
    ) -> Fit:
        """Whether the text has enough of a name, and the place explains enough of the text."""
        if not self._wanted:
            return Fit.NONE
        text, matched, coverage = (
            self._text,
            identity.alignment.qualities,
            identity.alignment.coverage,
        )
        share = sum([credit[at] * text.weights[at] for at in self._wanted]) / self._wanted_weight
        is_town = place.effective_rank < ranks.HAMLET and is_settlement(place)
        is_landmark = not is_town and place in self._context.landmarks
        if is_landmark and (self._wanted.isdisjoint(matched) or not self._parse.is_cued):
            # A search settles for the landmark. Without a cue, the other words may describe it.
            return Fit.GUESS if self._parse.is_cued else Fit.ANSWER
        if place.effective_rank < ranks.VILLAGE and not is_complete and coverage <= _WHOLE:
            return Fit.NONE
        if not self._specific.isdisjoint(matched):
            is_enough = (
                identity.is_neighbour or coverage + share > 0.85 or (is_complete and share > 0.5)
            )
        elif self._wanted.isdisjoint(matched) and coverage > _WHOLE:
            # Only the "where" matches. A geocoder settles for a town.
            if self._parse.is_cued or not is_complete:
                is_area = (is_town or self._in_toponyms.issuperset(matched)) and _may_be_area(place)
                return Fit.GUESS if self._is_geocoding and is_area else Fit.NONE
            if self._kinds:  # `Denver Zoo`, where the map has no zoo.
                return Fit.GUESS if _may_be_area(place) else Fit.NONE
            # A bridge that is named after the town is no answer to words that describe the town.
            is_enough = share > 0 or not self._in_toponyms.issuperset(matched)
        else:
            # The name has only common words, such as `Coffee Bar`, or the address has the text.
            has_all = all(credit[at] for at in self._specific or self._wanted)
            is_enough = has_all and (bool(self._specific) or not self._wanted.isdisjoint(matched))
            is_enough = is_enough or (is_complete and coverage > _WHOLE)
        if is_enough:
            return Fit.GUESS if self._is_just_the_town(place, matched, credit) else Fit.ANSWER
        is_close = share > 0.15 and (text.has_cjk or any(credit[at] for at in self._specific))
        return Fit.GUESS if is_close and (self._in_toponyms or self._context.city) else Fit.NONE

    def _is_just_the_town(self, place: Place, matched: Iterable[int], credit: list[float]) -> bool:
        """Whether it is only Vaduz, or a signpost of that name, for `Vaduz pharmacy`."""
        if place.effective_rank < ranks.VILLAGE:
            return not all(credit[at] for at in (*self._proper, *self._kinds))
        towns = (one.span for one in self._parse.toponyms)
        return not (all(credit[at] for at in self._kinds) or set(matched).difference(*towns))

    def _is_settled_for(self, place: Place, name: Alignment) -> bool:
        """Whether it is the last town of an address whose smaller town is not inside it."""
        toponyms = [one.span for one in self._parse.toponyms if one.is_binding]
        is_named = self._is_geocoding and name.coverage > _WHOLE and _may_be_area(place)
        if not is_named or name.qualities.keys() != set(toponyms[min(1, len(toponyms) - 1)]):
            return False
        return all(
            one.area.holds(place)
            for one in self._parse.toponyms
            if one.span.start > toponyms[0].start
        )

    def _prominence(self, place: Place, coverage: float) -> float:
        # Size decides between namesakes, but a town does not outrank a shop that shares a word.
        size = importance(place)
        if coverage <= _WHOLE:
            size = size / 20 - 0.05 * (place.effective_rank < ranks.STREET)
        size += _NOTABLE * is_notable(place)
        size -= 0.05 * (place.category in _NAMED_AFTER)
        unnamed = 0.1 * (not place.label and not self._numbers)
        if self._context.landmarks and place not in self._context.landmarks:
            return size / 5 - unnamed  # Near a landmark, distance decides.
        spelling = Indel.normalized_similarity(self._typed, place.name.casefold())
        return size - unnamed + _SPELLING * spelling * (not self._numbers or coverage < _WHOLE)

    def _distance_penalty(self, place: Place, landmark_m: float) -> float:
        """Logarithmic: 0.1 at 100 m from a landmark, and 0.3 at 10 km from a location bias."""
        point, near, city = place.point, self._context.near, self._context.city
        penalty = min(0.1 * math.log2(1 + landmark_m / 100), 1) + distance_penalty(point, near)
        if city and not city.holds(place):
            away_m = point.distance_m(city.circles[0][0]) if point and city.circles else math.inf
            penalty += _OUTSIDE_THE_CITY * (1 + min(away_m / 1e6, 1))
        return penalty


def _may_be_area(place: Place) -> bool:
    """A table of places often gives a town no rank and no category."""
    is_area = place.effective_rank < ranks.STREET or place.category.startswith("place=")
    return is_area or not place.category
