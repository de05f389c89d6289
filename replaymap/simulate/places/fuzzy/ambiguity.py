"""Choosing a span's meaning by what the snapshot has.

It may be a town or a chain, a name or a part of a longer one, and a phone number or a postcode.
"""

from collections.abc import Iterator
from typing import Final

from replaymap.simulate.places.filters import CATEGORY
from replaymap.simulate.places.fuzzy.alignment import misread_quality
from replaymap.simulate.places.fuzzy.documents import (
    ADDRESS,
    NAME,
    Document,
    bigrams,
    digits_of,
    name_of,
    phone_terms,
    typo_terms,
)
from replaymap.simulate.places.fuzzy.spans import RARE_WORD, FuzzyIndex, Spans
from replaymap.simulate.places.fuzzy.toponyms import Toponym, overlap
from replaymap.simulate.places.index import AnyOf, Scope, any_of
from replaymap.simulate.postings import term
from replaymap.text.cues import Cue
from replaymap.text.tokens import tokenize

SHOPS: Final = ("shop=", "amenity=", "office=", "tourism=hotel")
NAMED_AFTER_CITIES: Final = (
    "amenity=bar", "amenity=cafe", "amenity=fast_food", "amenity=pharmacy", "amenity=pub",
    "amenity=restaurant", "shop", "tourism=hotel",
)  # fmt: skip
"""The kinds of place that often have a distant city's name."""

_SAMPLE = 6


def is_shop(text: Spans, toponym: Toponym, toponyms: list[Toponym], index: FuzzyIndex) -> bool:
    """Whether a town's name is that of the chain that is sought: `Carrefour near the station`."""
    span, area = toponym.span, toponym.area
    if span not in text.names or len(text.names) == 1:
        return False
    after = (cue for one, cue in text.cues.items() if one.start == span.stop)
    is_sought = span.start == text.content[0] and next(after, None) in (Cue.NEAR, Cue.IN)
    is_brand = text.is_brand(span)
    is_small = not (text.follows_a_comma(span.start) or area.is_well_known)
    others = (one.area for one in toponyms if one.is_binding and one is not toponym)
    elsewhere = [one for one in others if not (overlap(one, area) or overlap(area, one))]
    if not (is_sought or is_brand or is_small or elsewhere):
        return False  # Without reading the places of that name.
    places = (one.place for one in text.namesakes(span))
    shops = [one for one in places if one.category.startswith(SHOPS) and not area.holds(one)]
    if any(town.holds(shop) for town in elsewhere for shop in shops):
        return True  # `Fairmont Monte Carlo`.
    is_chain = bool(shops) if is_sought or is_brand else is_small and len(shops) > 1
    if is_sought or elsewhere or text.cue_before(span) is Cue.NEAR:
        return is_chain
    # `Barrel House Hampton` is in the town, if the town has a Barrel House.
    other_names = (text.named(name) for name in text.names if name != span)
    return is_chain and not any(any(toponym.places_with(one, index)) for one in other_names)


def likely_names(text: Spans, toponyms: list[Toponym], index: FuzzyIndex) -> list[range]:
    """Nearly any word is a shop's name somewhere, so most are no reason to divide a text.

    A part of what is wanted is no name if the text's town lacks it, or if the whole has a typo.
    """
    bound = {at for one in toponyms if one.is_binding for at in one.span}
    wanted = [at for at in text.content if at not in bound]
    towns = [one for one in toponyms if one.is_binding and one.area.is_town]
    parts = [span for span in text.names if bound.isdisjoint(span) and not {*wanted} <= {*span}]
    if parts and not _is_a_misread_name(text, wanted, towns, index):
        parts = [span for span in parts if towns and not any(_in(towns, text.named(span), index))]
    return [span for span in text.names if span not in parts]


def is_a_category_in_a_city(text: Spans, index: FuzzyIndex) -> bool:
    """`Quito restaurant` asks for the restaurants that Quito has, not for one of that name."""
    for span, tags in text.categories.items():
        is_business = any(tag.startswith(NAMED_AFTER_CITIES) for tag in tags)
        if is_business and text.tokens[span.start].is_lower:
            rest = range(span.start) if span.start else range(span.stop, len(text.words))
            city = text.area_of(rest)
            is_all = len(rest) + len(span) == len(text.words) and city.is_city
            if is_all and not text.is_brand(range(len(text.words))):
                return any(Toponym(rest, city, True).places_with(any_of(CATEGORY, *tags), index))
    return False


def is_known_phone(number: str, rest: str, index: FuzzyIndex) -> bool:
    """Whether a number is some place's phone, and no postcode where the rest of the text says.

    Among the world's places, any postcode of six or seven digits ends some phone number.
    """
    if not index.has(phone_terms(digits_of(number))):
        return False
    needs, others = [any_of(ADDRESS, group) for group in tokenize(number)], name_of(rest)
    if others.key:
        needs.append(any_of(ADDRESS, *others.stems, *bigrams(others.tokens)))
    places = (one.place for one in index.best(needs, Scope(), _SAMPLE))
    addresses = (f"{one.address.get('postcode')} {one.address_line}" for one in places)
    return not any(number.strip() in address for address in addresses)


def _is_a_misread_name(
    text: Spans, positions: list[int], towns: list[Toponym], index: FuzzyIndex
) -> bool:
    counts = (index.count(term(NAME, text.gram(at))) for at in positions)
    if text.numbers or min(counts) > RARE_WORD:
        return False
    typed = "".join(text.words[positions[0] : positions[-1] + 1])
    clause = AnyOf(typo_terms(typed))
    alike = _in(towns, clause, index) if towns else index.best([clause], Scope(), _SAMPLE)
    return any(misread_quality(typed, name) for one in alike for name in one.weighted_names)


def _in(towns: list[Toponym], clause: AnyOf, index: FuzzyIndex) -> Iterator[Document]:
    return (one for town in towns for one in town.places_with(clause, index))
