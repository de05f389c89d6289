"""A tokenized query, and the spans of it that are cue words, categories or names on the map."""

import functools
import itertools
import math
import re
from collections.abc import Iterable
from typing import Final

import msgspec

from replaymap.core.categories import KINDS
from replaymap.geo import gazetteer
from replaymap.simulate.places.areas import NamedArea
from replaymap.simulate.places.fuzzy.documents import (
    ADDRESS,
    BRAND,
    INITIALS,
    NAME,
    SOUND,
    WHOLE,
    Document,
)
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope, any_of
from replaymap.simulate.postings import term
from replaymap.text.alphabets import is_hangul
from replaymap.text.cues import CUES, DESCRIPTIVE_WORDS, Cue
from replaymap.text.lexicon import brands, categories_named, common_words
from replaymap.text.romanize import join_syllables, syllables
from replaymap.text.tokens import (
    FUNCTION_WORDS,
    STREET_TYPES,
    UNKEYED_WORDS,
    is_cjk,
    stem,
    tokenize,
)

FuzzyIndex = PlaceIndex[Document]

MINOR: Final = 0.05
"""The weight of a token that says nothing about the place."""
RARE_WORD: Final = 2
"""A word that is in no more names than this may be a typo."""

_LONGEST_NAME, _LONGEST_CJK_NAME, _LONGEST_PHRASE, _MOST_INITIALS = 9, 16, 8, 7
_BRAND_QUALITY, _PINYIN_QUALITY, _HOMOPHONE_QUALITY, _INITIALS_QUALITY = 0.92, 0.9, 0.7, 0.8
_UNKNOWN_WEIGHT, _COMMONEST_WEIGHT, _GENERIC_WEIGHT, _NUMBER_WEIGHT = 0.8, 0.35, 0.5, 0.6
_COMMON_TAGS = frozenset(kind.tag for kind in KINDS)
_GENERIC = FUNCTION_WORDS | STREET_TYPES
_MOST_NAMESAKES = 6
_CHUNK = re.compile(r"[,;\n、。()|+]|[^\s,;、。()|+]+")


class Token(msgspec.Struct, frozen=True, gc=False):
    text: str
    is_lower: bool
    """Whether it was typed in lower case."""
    is_upper: bool
    starts_phrase: bool
    """Whether a comma, a bracket or the start of the text is before it."""
    starts_word: bool
    """Whether that or a space is."""
    has_case: bool
    """Whether the text has any capital, so that lower case says something."""


class Hit(msgspec.Struct, frozen=True, gc=False):
    """A span that spells a key."""

    span: range
    quality: float = 1


def tokens_of(text: str) -> list[Token]:
    found, starts_phrase, has_case = [], True, text != text.lower()
    for chunk in _CHUNK.findall(text):
        is_lower, is_upper = chunk.islower(), chunk.isupper()
        for at, one in enumerate(pieces := tokenize(chunk)):
            is_start = starts_phrase and not at
            is_small = is_lower and one.islower()
            found.append(Token(one, is_small, is_upper, is_start, not at, has_case))
        starts_phrase = not pieces
    return found


@functools.lru_cache(maxsize=1 << 14)
def rarity(index: FuzzyIndex, token: str) -> float:
    """A stem's weight in a name: its inverse document frequency (IDF), scaled to at most 1."""
    if token in FUNCTION_WORDS:
        return MINOR
    if token in STREET_TYPES:
        return 0.2
    if token.isdecimal():
        return _NUMBER_WEIGHT
    weight = _UNKNOWN_WEIGHT
    if count := index.count(term(NAME, token)) or index.count(term(ADDRESS, token)):
        weight = 1 - (1 - _COMMONEST_WEIGHT) * math.log(count) / math.log(len(index) + 100)
    # Rounding hides that processors differ in a logarithm's last bit.
    return round(weight * (0.55 if len(token) == 1 else 1), 4)


class Spans:
    """Everything that the lexicons and the index know about the spans of a text."""

    def __init__(self, tokens: list[Token], index: FuzzyIndex) -> None:
        self.tokens, self._index = tokens, index
        self.words = tuple([token.text for token in tokens])
        self.stems = tuple(map(stem, self.words))
        self.is_cjk = list(map(is_cjk, self.words))
        self.has_cjk = any(self.is_cjk)
        self.has_case = bool(tokens) and tokens[0].has_case
        self._namesakes: dict[range, list[Document]] = {}
        self.main_street_keys: list[str] = []
        """For streets that the text calls by another name."""
        self.keys: dict[str, Hit] = {}
        """The span of each key and alias that the text spells."""
        cues, categories = self._look_up()
        codes = {at for at, one in enumerate(self.words) if len(one) == 2 and self._is_code(at)}
        cues = {span: cue for span, cue in cues.items() if span.start not in codes}
        self._add_aliases(index)
        self.known = index.texts_in(WHOLE, self.keys)
        """The keys that are some place's whole name."""

        phrases = _longest_first([*cues, *categories])
        self.categories = {span: categories[span] for span in phrases if span not in cues}
        """The tags that each category word names."""
        self._common = [
            span
            for span in phrases
            if span in cues or not _COMMON_TAGS.isdisjoint(categories[span])
        ]
        self.generic = {at for span in self._common for at in span}
        for at, one in enumerate(self.stems):
            if one in _GENERIC or self.is_adjective(at):
                self.generic.add(at)
        self.generic -= codes
        """The tokens that could describe any place."""
        spans = {self.keys[key].span for key in self.known}
        self.names = _longest_first([span for span in spans if self._may_be_name(span, phrases)])
        """The longest spans that are names on the map, which don't overlap."""
        in_names = {at for span in self.names for at in span}
        self.cues = {
            span: cues[span] for span in phrases if span in cues and in_names.isdisjoint(span)
        }
        self.weights = self._weigh(index, in_names)
        for at in codes:
            self.weights[at] = _GENERIC_WEIGHT
        self.content = [at for at, weight in enumerate(self.weights) if weight > MINOR]
        """The tokens that say something about the place."""

    @property
    def numbers(self) -> list[int]:
        return [at for at in self.content if self.stems[at].isdecimal()]

    @property
    def is_one_name(self) -> bool:
        return self.names == [range(len(self.words))]

    def words_in(self, span: range) -> tuple[str, ...]:
        return self.words[span.start : span.stop]

    def weight_of(self, positions: Iterable[int]) -> float:
        return sum(map(self.weights.__getitem__, positions))

    def is_proper(self, at: int) -> bool:
        """Whether a token may be a name. In a text with capitals, a word without one describes."""
        if self.words[at] in DESCRIPTIVE_WORDS and (not at or self.tokens[at].is_lower):
            return False
        return not self.is_plain(at)

    def is_adjective(self, at: int) -> bool:
        """Whether a token is a word such as `red`, in lower case."""
        return self.tokens[at].is_lower and self.words[at] in DESCRIPTIVE_WORDS

    def is_plain(self, at: int) -> bool:
        """Whether a token has no capital, though the text has some."""
        return self.has_case and self.tokens[at].is_lower

    def follows_a_comma(self, at: int) -> bool:
        """Or a bracket, or the like."""
        return at > 0 and self.tokens[at].starts_phrase

    def shares_comma(self, at: int, name: str) -> bool:
        """Whether a name has a comma before a token too, as `Wells, Fargo & Co.` does."""
        return any(one.starts_phrase and one.text == self.words[at] for one in tokens_of(name)[1:])

    def is_set_off(self, span: range) -> bool:
        """Whether a span follows a comma, or a word such as `in`."""
        return self.follows_a_comma(span.start) or self.cue_before(span) is Cue.IN

    def cue_before(self, span: range) -> Cue | None:
        return next((cue for one, cue in self.cues.items() if one.stop == span.start), None)

    def are_in_dictionary(self, positions: Iterable[int]) -> bool:
        """Whether some tokens are all in the dictionary, as `coast` is and `Boston` is not."""
        return common_words().issuperset(map(self.words.__getitem__, positions))

    def gram(self, at: int) -> str:
        """A token's stem, or in CJK the bigram that starts with it."""
        return "".join(self.words[at : at + 2]) if self.is_cjk[at] else self.stems[at]

    def some_tokens(self, positions: list[int]) -> list[Token]:
        """Some of the tokens as a text of their own, with a comma at each gap."""
        return [
            self.tokens[at]
            if at - 1 in positions
            else msgspec.structs.replace(self.tokens[at], starts_phrase=True, starts_word=True)
            for at in positions
        ]

    def keys_of(self, span: range) -> list[str]:
        """The whole names on the map that a span spells."""
        return [key for key in self.known if self.keys[key].span == span]

    def is_brand(self, span: range) -> bool:
        return any(key.startswith(BRAND) for key in self.keys_of(span))

    def area_of(self, span: range) -> NamedArea:
        """What a span means in the gazetteer, apart from villages."""
        name = " ".join(self.words_in(span))
        return NamedArea(name, tuple(gazetteer.named(name)))

    def named(self, span: range) -> AnyOf:
        """The clause that a place's whole name is a span."""
        return any_of(WHOLE, *self.keys_of(span))

    def namesakes(self, span: range) -> list[Document]:
        """The most important places whose whole name a span spells."""
        if span not in self._namesakes:
            self._namesakes[span] = self._index.best([self.named(span)], Scope(), _MOST_NAMESAKES)
        return self._namesakes[span]

    def _is_code(self, at: int) -> bool:
        """Whether a short token is a state's code, such as `IN` or `OR`, and not the word."""
        token, rest = self.tokens[at], self.tokens[at + 1 : at + 2]
        ends = not rest or rest[0].starts_phrase or rest[0].text.isdecimal()
        is_marked = token.starts_phrase or (token.is_upper and not self.tokens[at - 1].is_upper)
        return at > 0 and token.text.isalpha() and ends and is_marked

    def _look_up(self) -> tuple[dict[range, Cue], dict[range, tuple[str, ...]]]:
        cues, categories, stems, keys = {}, {}, self.stems, self.keys
        for start, hits in enumerate(_hits(len(stems), self.has_cjk)):
            key = phrase = ""
            is_keyed = stems[start] not in UNKEYED_WORDS
            for length, (one, hit) in enumerate(zip(stems[start:], hits, strict=False)):
                is_short = length < _LONGEST_PHRASE
                if is_short and (phrase := phrase + one) in CUES:
                    cues[hit.span] = CUES[phrase]
                if is_keyed and one not in UNKEYED_WORDS:
                    keys.setdefault(key := key + one, hit)
                    if is_short and (tags := categories_named(key)):
                        categories[hit.span] = tags
        return cues, categories

    def _add_aliases(self, index: FuzzyIndex) -> None:
        keys, known, words = self.keys, brands(), self.words
        # Hangul is written as it sounds, so a name in other syllables is another name.
        sounds = syllables(words) if self.has_cjk and not any(map(is_hangul, words)) else ()
        word_numbers = [*itertools.accumulate([token.starts_word for token in self.tokens])]
        for key, hit in list(keys.items()):
            start, stop = (span := hit.span).start, span.stop
            if key in known:
                longest = keys.get(BRAND + known[key])
                if longest is None or len(span) >= len(longest.span):
                    keys[BRAND + known[key]] = Hit(span, _BRAND_QUALITY)
            if key.isascii():
                if len(key) > 3:
                    keys[SOUND + "".join(words[start:stop])] = Hit(span, _PINYIN_QUALITY)
                if len(key) <= _MOST_INITIALS and self._may_be_initials(span, key, index):
                    keys[INITIALS + key] = Hit(span, _INITIALS_QUALITY)
            # Any two characters sound like some name, so those must be all of the text.
            elif (
                sounds
                and (stop - start > 2 or stop - start == len(words) > 1)
                and word_numbers[start] == word_numbers[stop - 1]
            ):
                sound = join_syllables(sounds[start:stop])
                keys.setdefault(SOUND + sound, Hit(span, _HOMOPHONE_QUALITY))

    def _may_be_initials(self, span: range, key: str, index: FuzzyIndex) -> bool:
        is_alone = len(span) == len(self.words)
        if not (key.isalpha() and (2 if is_alone else 3) <= len(key)):
            return False
        if len(span) > 1:  # U.C.L.A.
            return len(span) == len(key)
        is_upper = self.tokens[span.start].is_upper and not all(one.is_upper for one in self.tokens)
        return is_upper or is_alone or not (key in CUES or index.count(term(NAME, key)))

    def _may_be_name(self, span: range, phrases: list[range]) -> bool:
        words = self.words_in(span)
        if all(map(str.isdecimal, words)):  # `7-11`, first in a text, is no house number.
            return not span.start and len(span) > 1 and "".join(words) in brands()
        if len("".join(self.stems[span.start : span.stop])) < 2:
            return False
        if len(span) > 1 and is_cjk(words[-1]) and self.tokens[span[-1]].starts_word:
            return False  # The 市 of `娄底 市政府` is not the town's.
        if len(span) < len(self.words) and any(map(self._is_no_edge, (span.start, span[-1]))):
            return False
        if any(self._is_its_city(range(at, span.stop), span) for at in span[1:]):
            return False
        for phrase in phrases:
            # `Migros Next` is no name in `Migros next to X`. In Chinese, overlaps are chance.
            is_cut = phrase.start < span.stop < phrase.stop and not is_cjk(words[-1])
            if is_cut or (phrase.start <= span.start and span.stop <= phrase.stop):
                return False
        return len(span) > 1 or span.start not in self.generic

    def _is_no_edge(self, at: int) -> bool:
        """Some shops are called `In Harlem` and `Subway Red`, but would be typed with capitals."""
        if (cue := CUES.get(self.stems[at])) is Cue.NEAR:
            return self.tokens[at].is_lower
        return self.is_plain(at) and (cue is Cue.IN or self.is_adjective(at))

    def _is_its_city(self, end: range, name: range) -> bool:
        """Whether a name's end says where to look: `Pizzeria, Napoli` is no `Pizzeria Napoli`."""
        if not self.follows_a_comma(end.start):
            return False
        city = self.area_of(end)
        return city.is_city and all(
            city.is_far_from(one.place) and not self.shares_comma(end.start, one.place.name)
            for one in self.namesakes(name)
        )

    def _weigh(self, index: FuzzyIndex, in_names: set[int]) -> list[float]:
        weights = [rarity(index, one) for one in self.stems]
        for at, weight in enumerate(weights):
            if weight > MINOR and not self.is_proper(at):
                weights[at] = max(0.6 * weight, 0.2)
        for span in self.categories.keys() & self._common:
            share = _GENERIC_WEIGHT / len(span)
            weights[span.start : span.stop] = (
                max(min(weights[at], share), 2 * MINOR) for at in span
            )
        for span, cue in self.cues.items():
            for at in (*span, *(self._unit_number(span) if cue is Cue.UNIT else ())):
                weights[at] = MINOR
        for at, word in enumerate(self.words):
            if word.isdecimal() and len(word) in (5, 6, 7) and at not in in_names:
                weights[at] = 0.3  # A postcode, which people often get wrong.
            elif word == "号" and at and self.words[at - 1].isdecimal() and at not in in_names:
                weights[at] = MINOR
        return weights

    def _unit_number(self, cue: range) -> list[int]:
        """The tokens of `4B` in `Apt 4B`, or of `3rd` in `3rd floor`."""
        for at in (cue.stop, cue.start - 1)[:: -1 if is_cjk(self.words[cue.start]) else 1]:
            is_inside = (
                0 <= at < len(self.words) and not self.tokens[max(at, cue.start)].starts_phrase
            )
            if is_inside and (self.stems[at].isdecimal() or len(self.words[at]) == 1):
                joined = range(at + 1, len(self.words)) if at == cue.stop else ()
                return [at, *itertools.takewhile(lambda n: not self.tokens[n].starts_word, joined)]
        return []


@functools.lru_cache(maxsize=128)
def _hits(count: int, has_cjk: bool) -> list[list[Hit]]:
    """By their first token, the spans that may be a name in a text of so many tokens."""
    longest = _LONGEST_CJK_NAME if has_cjk else _LONGEST_NAME
    return [
        [Hit(range(start, at + 1)) for at in range(start, min(start + longest, count))]
        for start in range(count)
    ]


def _longest_first(spans: list[range]) -> list[range]:
    """Greedy longest match: spans that don't overlap, in the text's order."""
    if len(spans) < 2:
        return spans
    taken: set[int] = set()
    kept = []
    for span in sorted(spans, key=lambda span: (-len(span), span.start)):
        if taken.isdisjoint(span):
            taken.update(span)
            kept.append(span)
    return sorted(kept, key=lambda span: span.start)
