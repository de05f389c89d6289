"""Matching as AMAP and Google do: words in any order, prefixes, categories, misread letters."""

import enum
import math

from rapidfuzz.distance import Hamming, Indel

from replaymap.simulate.places.index import AnyOf, importance
from replaymap.simulate.places.phrases import Phrases
from replaymap.simulate.places.vocabulary import is_misreading
from replaymap.simulate.places.wording import (
    ADDRESS,
    HOUSE,
    KIND,
    NAME,
    NOTABLE,
    WHOLE,
    PlaceTerms,
    is_notable,
    typo_terms,
)
from replaymap.simulate.postings import term
from replaymap.text.spellings import Words

_SHORTEST_INNER_PREFIX = 3
_LONGEST_NAME = 12


class MatchLevel(enum.Enum):
    WHOLE_NAME = enum.auto()
    """The text is a name, spaces aside."""
    ONE_TYPO_NAME = enum.auto()
    """The text is a name with one letter misread."""
    WORDS = enum.auto()
    PREFIXES = enum.auto()
    MISREAD_WORDS = enum.auto()


def pools(level: MatchLevel, phrases: Phrases) -> list[list[AnyOf]]:
    """What candidates need. The likeliest have pools apart, so that nothing crowds them out."""
    words, notable = phrases.words, AnyOf([term(NOTABLE, "")])
    if level is MatchLevel.WHOLE_NAME:
        general = [AnyOf([term(WHOLE, "".join(words))])]
    elif level is MatchLevel.ONE_TYPO_NAME:
        general = [AnyOf(typo_terms(words))]
    elif len(words) == 1:
        own = [term(NAME, words[0]), *(term(KIND, kind) for kind in _kinds(words[0]))]
        general = [needs(level, words)[0]._replace(terms=own)]
    elif level is MatchLevel.WORDS:
        wholes = [term(WHOLE, "".join(run)) for run in runs(words)]
        wholes += [term(HOUSE, word) for word in words if word[0].isdecimal()]
        anchors = [term(field, word) for word in words for field in (NAME, KIND)]
        anchors += [term(KIND, word[:-1]) for word in words if word.endswith("s")]
        everywhere = needs(level, words)
        general = [AnyOf(anchors), *everywhere]
        return [[AnyOf(wholes), *everywhere], [notable, *general], general]
    else:
        general = needs(level, words)
    return [[notable, *general], general]


def needs(level: MatchLevel, words: Words) -> list[AnyOf]:
    """That each word is somewhere in a place's names, category or address."""
    return [
        AnyOf(
            [term(NAME, word), term(ADDRESS, word), *(term(KIND, kind) for kind in _kinds(word))],
            starting_with=word if _may_be_prefix(level, word, words) else "",
            misread_as=word if level is MatchLevel.MISREAD_WORDS else "",
        )
        for word in dict.fromkeys(words)
    ]


def cost(level: MatchLevel, phrases: Phrases, entry: PlaceTerms) -> float:
    """Lower is better, and infinity is no match."""
    words, place = phrases.words, entry.place
    if phrases.streets_only and not entry.is_locality:
        return math.inf
    if level is MatchLevel.WHOLE_NAME:
        total = 0 if "".join(words) in map("".join, entry.names) else math.inf
    elif level is MatchLevel.ONE_TYPO_NAME:
        text = " ".join(words)
        total = 0 if any(_is_typo(text, " ".join(name)) for name in entry.names) else math.inf
    else:
        total = _cost_by_words(level, words, entry)
    # Of equal matches, the one whose main name is spelt most like the text comes first.
    unlike = Indel.normalized_distance(phrases.text.casefold(), place.name.casefold())
    # Size decides between namesakes, but a town does not outrank every shop that shares a word.
    size = importance(place) * (1 if total < 0.15 else 0.2)
    return total + 0.1 * unlike - size - 0.08 * is_notable(place)


def runs(words: Words) -> list[Words]:
    """Every run of neighbouring words that could be a name, longest first."""
    return [
        words[start : start + length]
        for length in range(min(len(words), _LONGEST_NAME), 0, -1)
        for start in range(len(words) - length + 1)
    ]


def _cost_by_words(level: MatchLevel, words: Words, entry: PlaceTerms) -> float:
    meant, total, is_of_kind = [], 0.0, False
    for word in words:
        if word in entry.name_words:
            meant.append(word)
        elif not set(_kinds(word)).isdisjoint(entry.kind_words):
            is_of_kind = True
        elif word in entry.address_words:
            total += 0.01
        elif close := _close_word(level, word, words, entry):
            meant.append(close)
            total += 0.1 if close.startswith(word) else 0.2
        else:
            return math.inf
    if len(words) > 1 and any(set(number) <= set(words) for number in entry.house_numbers):
        return total + (0.1 if entry.names and not meant else 0)
    if not meant:
        return total + 0.4 if is_of_kind else math.inf
    found = set(meant)
    return total + min(_unsaid(name, found, meant[0]) for name in entry.names)


def _unsaid(name: Words, found: set[str], first: str) -> float:
    """How much of a name the text leaves out, or takes from another name of the place."""
    left_out = sum(len(word) for word in name if word not in found) / sum(map(len, name))
    borrowed = len(found.difference(name)) / len(found)
    return 0.5 * borrowed + (0.2 + 0.4 * left_out + 0.1 * (name[0] != first) if left_out else 0)


def _close_word(level: MatchLevel, word: str, words: Words, entry: PlaceTerms) -> str | None:
    close = []
    if _may_be_prefix(level, word, words):
        close = [own for own in entry.name_words if own.startswith(word)]
    if not close and level is MatchLevel.MISREAD_WORDS:
        close = [own for own in entry.name_words if is_misreading(word, own)]
    return min(close, key=lambda own: (len(own), own), default=None)


def _may_be_prefix(level: MatchLevel, word: str, words: Words) -> bool:
    is_long_or_last = len(word) >= _SHORTEST_INNER_PREFIX or word == words[-1]
    return level is not MatchLevel.WORDS and is_long_or_last and not word.isdecimal()


def _is_typo(text: str, name: str) -> bool:
    if len(text) != len(name) or Hamming.distance(text, name) != 1:
        return False
    # Another digit is another gate or branch, though a digit may be misread for a letter.
    return not all(c.isdecimal() for a, b in zip(text, name, strict=True) if a != b for c in (a, b))


def _kinds(word: str) -> Words:
    return (word, word[:-1]) if word.endswith("s") else (word,)
