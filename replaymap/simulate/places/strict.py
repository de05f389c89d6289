"""Matching as Nominatim does: every word must be right, with the name at one end of the text."""

import math
from collections.abc import Iterator
from typing import Final

from replaymap.simulate.places.index import AnyOf, importance
from replaymap.simulate.places.phrases import Phrases, typed_words
from replaymap.simulate.places.wording import ADDRESS, HOUSE, NAME, WHOLE, Wording
from replaymap.simulate.postings import term
from replaymap.text.spellings import Words, spellings

WORST_GAP: Final = 0.5
"""A result that costs this much more than the best is not shown."""

_SPLIT = 0.2
_MISSPELT = 0.3


def pools(phrases: Phrases) -> list[list[AnyOf]]:
    """What candidates need. Whole names have a pool apart, so that nothing crowds them out."""
    words = phrases.words
    everywhere = [AnyOf([term(NAME, word), term(ADDRESS, word)]) for word in dict.fromkeys(words)]
    houses = [term(HOUSE, word) for word in words if word[0].isdecimal()]
    wholes = [term(WHOLE, "".join(name)) for name, _ in _splits(phrases.parts)]
    anchors = [term(NAME, words[0]), term(NAME, words[-1])]
    return [
        [AnyOf(wholes + houses), *everywhere],
        [AnyOf(anchors), *everywhere] if len(words) > 1 else [AnyOf(anchors[:1])],
    ]


def cost(phrases: Phrases, wording: Wording) -> float:
    """Lower is better, and infinity is no match."""
    place = wording.place
    if phrases.streets_only and not wording.is_locality:
        return math.inf
    best = _cheapest(phrases.parts, wording.names, wording.name_words, wording)
    for number in wording.house_numbers:
        if number[0] in phrases.words and (parts := _without_run(phrases.parts, number)):
            street = place.address.get("road") or place.address.get("locality", "")
            names = set(spellings(street))
            best = min(best, _cheapest(parts, names, set().union(*names), wording))
    if best == math.inf:
        return best
    shown = typed_words(place.name)
    if misspelt := phrases.as_typed - shown:
        misspelt -= typed_words(" ".join((place.address_line, *place.address.values())))
    letters = sum(map(len, phrases.words))
    return best + _MISSPELT * len(misspelt) / letters - importance(place)


def _splits(parts: tuple[Words, ...]) -> Iterator[tuple[Words, tuple[Words, ...]]]:
    """Each way to read a text as a name at one end, and an address."""
    first, last = parts[0], parts[-1]
    yield first, parts[1:]
    for cut in range(1, len(first)):
        yield first[:cut], (first[cut:], *parts[1:])
    if len(parts) > 1:
        yield last, parts[:-1]
    for cut in range(1, len(last)):
        yield last[cut:], (*parts[:-1], last[:cut])


def _cheapest(
    parts: tuple[Words, ...], names: set[Words], name_words: set[str], wording: Wording
) -> float:
    best = math.inf
    for name, address in _splits(parts):
        if name_words.issuperset(name) and all(map(wording.address_words.issuperset, address)):
            total = 0 if name in names else _in_pieces(name) + 0.2
            total += _SPLIT * (len(address) == len(parts)) * (1 if len(parts) == 1 else 3.5)
            best = min(best, total + sum(_address_cost(part, wording) for part in address))
            if not best:
                break
    return best


def _address_cost(part: Words, wording: Wording) -> float:
    """Nothing for whole parts of the address, one after another."""
    if part in wording.address or part in wording.house_numbers:
        return 0
    costs = [0.0]
    for end in range(1, len(part) + 1):
        wholes = (costs[at] for at in range(end) if part[at:end] in wording.address)
        costs.append(min((costs[-1] + 0.3, *wholes)) + 0.1)
    return costs[-1] + (0.2 if costs[-1] > _in_pieces(part) else -0.1)


def _in_pieces(words: Words) -> float:
    return 0.4 * len(words) - 0.1


def _without_run(parts: tuple[Words, ...], run: Words) -> tuple[Words, ...]:
    """The text cut in two where a house number stood, or nothing if it is not there."""
    for index, part in enumerate(parts):
        for at in range(len(part)):
            if part[at : at + len(run)] == run:
                cut = (*parts[:index], part[:at], part[at + len(run) :], *parts[index + 1 :])
                return tuple(filter(None, cut))
    return ()
