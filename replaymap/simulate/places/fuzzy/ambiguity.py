"""Choosing a span's meaning by what the snapshot has.

It may be a town or a chain, a name or a part of a longer one, and a phone number or a postcode.
"""

from collections.abc import Iterator
from typing import Final

from replaymap.simulate.places.fuzzy.alignment import misread_quality
from replaymap.simulate.places.fuzzy.documents import (
    ADDRESS,
    BRAND,
    NAME,
    Document,
    digits_of,
    phone_terms,
    typo_terms,
)
from replaymap.simulate.places.fuzzy.spans import (
    MOST_NAMESAKES,
    RARE_WORD,
    FuzzyIndex,
    Spans,
)
from replaymap.simulate.places.fuzzy.toponyms import Toponym, overlap
from replaymap.simulate.places.index import AnyOf, Scope, any_of
from replaymap.simulate.postings import term
from replaymap.text.cues import Cue
from replaymap.text.tokens import tokenize

SHOPS: Final = ("shop=", "amenity=", "office=", "tourism=hotel")

_FAMOUS_POPULATION = 100_000


def is_shop(text: Spans, toponym: Toponym, toponyms: list[Toponym], index: FuzzyIndex) -> bool:
    """Whether a town's name is that of the chain that is sought: `Carrefour near the station`."""
    span, area = toponym.span, toponym.area
    if span not in text.names or len(text.names) == 1:
        return False
    cues = (cue for one, cue in text.cues.items() if one.start == span.stop)
    is_sought = span.start == text.content[0] and next(cues, None) in (Cue.NEAR, Cue.IN)
    is_brand = any(key.startswith(BRAND) for key in text.keys_of(span))
    follows_a_comma = text.follows_a_comma(span.start)
    is_small = not follows_a_comma and all(
        one.population < _FAMOUS_POPULATION for one in area.entries
    )
    others = (one.area for one in toponyms if one.is_binding and one is not toponym)
    elsewhere = [one for one in others if not (overlap(one, area) or overlap(area, one))]
    if not (is_sought or is_brand or is_small or elsewhere):
        return False  # Without reading the places of that name.
    others_named = (text.named(name) for name in text.names if name != span)
    if any(any(toponym.places_with(clause, index)) for clause in others_named):
        return False  # `Barrel House Hampton`.
    places = (one.place for one in text.namesakes(span))
    shops = [one for one in places if one.category.startswith(SHOPS) and not area.holds(one)]
    if any(town.holds(shop) for town in elsewhere for shop in shops):
        return True  # `Fairmont Monte Carlo`.
    return bool(shops) if is_sought or is_brand else is_small and len(shops) > 1


def names_that_divide(text: Spans, toponyms: list[Toponym], index: FuzzyIndex) -> list[range]:
    """Nearly any word is a shop's name somewhere, so a name that is only a part must be likely.

    It is not if the text's town has no such place, or if the whole is a name with a typo.
    """
    bound = {at for one in toponyms if one.is_binding for at in one.span}
    wanted = [at for at in text.content if at not in bound]
    parts = [span for span in text.names if bound.isdisjoint(span) and not {*wanted} <= {*span}]
    towns = [one for one in toponyms if one.is_binding and one.area.is_town]

    def places_with(clause: AnyOf) -> Iterator[Document]:
        for town in towns:
            yield from town.places_with(clause, index)
        if not towns:
            yield from index.best([clause], Scope(), MOST_NAMESAKES)

    is_rare = (index.count(term(NAME, text.gram(at))) <= RARE_WORD for at in wanted)
    if parts and not text.numbers and any(is_rare):
        typed = "".join(text.words[wanted[0] : wanted[-1] + 1])
        alike = places_with(AnyOf(typo_terms(typed)))
        if any(misread_quality(typed, name) for one in alike for name in one.weighted_names):
            return [span for span in text.names if span not in parts]
    return [
        span
        for span in text.names
        if not towns or span not in parts or any(places_with(text.named(span)))
    ]


def is_known_phone(number: str, index: FuzzyIndex) -> bool:
    """Among the world's places, any postcode of six or seven digits ends some phone number."""
    if not index.has(phone_terms(digits := digits_of(number))):
        return False
    groups = [any_of(ADDRESS, group) for group in tokenize(number)]
    places = index.best(groups, Scope(), MOST_NAMESAKES)
    return not any(digits in part.joined for one in places for part in one.address)
