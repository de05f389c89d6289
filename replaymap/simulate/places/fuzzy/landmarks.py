"""Finding the landmark that a text names, by a search of its own."""

from collections.abc import Callable
from dataclasses import replace
from typing import Final

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.simulate.places.fuzzy.documents import Document
from replaymap.simulate.places.fuzzy.evidence import BY_CONTEXT
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery, is_large, parse_tokens
from replaymap.simulate.places.fuzzy.retrieval import Retriever
from replaymap.simulate.places.fuzzy.scoring import Fit, Score, Scorer
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex
from replaymap.simulate.places.fuzzy.where import Context
from replaymap.simulate.places.index import Scope

MOST_LANDMARKS: Final = 4

_LANDMARK_CANDIDATES, _LANDMARK_GAP = 6, 0.12
_SETTLEMENTS = ("place=city", "place=town", "place=village", "place=hamlet")
_FAMOUS_IMPORTANCE = 0.35
"""That of a town of 100,000 people."""

_Found = list[tuple[Score, Place]]


def with_landmark(parsed: ParsedQuery, index: FuzzyIndex, context: Context) -> Context:
    """Searches for the landmark's own words, in the text's towns."""
    text, named = parsed.text, set(parsed.landmark)
    is_common = not parsed.is_cued and text.are_in_dictionary(named)
    describes = all(text.tokens[at].is_lower for at in named) and (text.has_case or is_common)
    if parsed.target and not parsed.has_branches and describes:
        return context  # `Vaduz Castle on hillside`.
    positions = sorted({*range(min(named), max(named) + 1), *parsed.in_toponyms})
    own = parse_tokens(text.some_tokens(positions), index)
    candidates, _ = Retriever(own, index, Scope(), context).candidates(_LANDMARK_CANDIDATES)
    scorer = Scorer(own, index, context)

    def answers(documents: list[Document]) -> _Found:
        scored = scorer.ranked([one for one in documents if one.place.point], set())
        return [(score, one.place) for score, one in scored if score.fit is Fit.ANSWER]

    if parsed.in_toponyms.issuperset(named):
        found = _standing_for_a_town(candidates, answers, parsed)
    else:  # Most words are the name of some small town.
        found = answers(candidates)
        found = [pair for pair in found if _is_mapped_or_famous(pair[1])] or found
    if is_common:
        # A word that is spelt rightly is no misreading: `longer` is not the town of Lenger.
        found = [pair for pair in found if max(pair[0].credit) >= BY_CONTEXT]
    if not found:
        return context
    best, place = found[0]
    # The towns around the landmark still have to hold the target.
    towns = [one for one in own.toponyms if one.span.start not in own.wanted]
    around = {at for one in towns if one.area.holds(place) for at in one.span}
    explained = [
        at
        for number, at in enumerate(positions)
        if best.credit[number] and number not in around and at in named
    ]
    if text.weight_of(explained) < text.weight_of(named - parsed.in_toponyms) / 2:
        return context
    places = [
        one for score, one in found[:MOST_LANDMARKS] if score.total > best.total - _LANDMARK_GAP
    ]
    return replace(context, landmarks=places, explained=explained)


def tokens_that_pick_a_branch(parsed: ParsedQuery, context: Context) -> list[int]:
    """A branch on another continent is no answer to `Starbucks near the Eiffel Tower`."""
    text, is_where = parsed.text, parsed.is_cued or any(map(is_large, context.landmarks))
    if not is_where or context.near or context.city or not parsed.has_branches:
        return []
    if not context.landmarks and any(span.start in parsed.landmark for span in text.names):
        return []  # The map has a part of it, so it may be there under another name.
    common = text.generic.union(*text.categories)
    named = [at for at in parsed.landmark if text.is_proper(at) and at not in common]
    return named and sorted(parsed.in_toponyms.union(named, set(context.explained) - common))


def _is_mapped_or_famous(place: Place) -> bool:
    return place.origin != "geonames" or (place.importance or 0) >= _FAMOUS_IMPORTANCE


def _standing_for_a_town(
    candidates: list[Document], answers: Callable[[list[Document]], _Found], parsed: ParsedQuery
) -> _Found:
    """The landmarks that a town's name may mean. A bar called Paris must not stand in for Paris."""
    towns = answers([one for one in candidates if _is_town(one.place)])
    if any(_is_mapped_or_famous(place) for _, place in towns):
        return towns if parsed.is_cued else []
    others = [one for one in candidates if not _is_town(one.place)]
    if parsed.is_cued:
        return answers(others) or towns
    if parsed.is_chain and towns:  # A small town far away, and a hotel of its name next door.
        return answers(others)
    return answers([one for one in others if _is_area_or_station(one.place)])


def _is_town(place: Place) -> bool:
    return place.effective_rank < ranks.VILLAGE or place.category in _SETTLEMENTS


def _is_area_or_station(place: Place) -> bool:
    return place.effective_rank < ranks.STREET or "station" in place.category
