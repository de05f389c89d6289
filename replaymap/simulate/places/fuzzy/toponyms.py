"""The towns, states and countries that a query names."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from replaymap.geo import adcodes, gazetteer
from replaymap.geo.gazetteer import Entry
from replaymap.geo.mentions import Mention, find_mentions
from replaymap.simulate.places.areas import CITY_POPULATION, NamedArea, area_key
from replaymap.simulate.places.fuzzy.documents import TOWN, Document
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex, Spans
from replaymap.simulate.places.index import AnyOf, Scope, any_of
from replaymap.simulate.postings import term
from replaymap.text.cues import DESCRIPTIVE_WORDS
from replaymap.text.lexicon import categories_named
from replaymap.text.place_words import starts_with_street_ending
from replaymap.text.spellings import without_division
from replaymap.text.tokens import DIRECTIONS, STREET_TYPES, stem, tokenize

_LONGEST_TOWN, _LONGEST_CJK_TOWN = 5, 10
_WORLD_FAMOUS = 1_000_000
_FEW_PLACES = 3
_BEFORE_A_NOUN = ("a", "an", "on", "the", "with")
_CJK_COUNTRIES = ("cn", "hk", "jp", "kr", "mo", "tw")


class Toponym(NamedTuple):
    span: range
    area: NamedArea
    is_binding: bool
    """Whether it rules out places elsewhere. A word that is also some village's name does not."""

    def places_with(self, clause: AnyOf, index: FuzzyIndex) -> Iterator[Document]:
        """A few of the places there that meet a clause, by address and then by position."""
        in_town = any_of(TOWN, area_key(self.area.name))
        yield from index.best([clause, in_town], Scope(), _FEW_PLACES)
        for centre, radius_m in self.area.circles[:_FEW_PLACES]:
            yield from index.best([clause], Scope(near=centre, radius_m=2 * radius_m), _FEW_PLACES)


def find_toponyms(text: Spans, index: FuzzyIndex) -> list[Toponym]:
    """The toponyms in the text's order. They don't overlap, and none is a part of a longer name."""
    found: list[Toponym] = []
    candidates = [*_in_cjk(text, index), *_in_gazetteer(text), *_in_addresses(text, index)]
    candidates += _by_initials(text)
    for one in sorted(candidates, key=lambda one: (-len(one.span), not one.is_binding)):
        span = one.span
        is_in_name = any(span != name and {*span} < {*name} for name in text.names)
        is_free = all(set(span).isdisjoint(other.span) for other in found)
        if is_free and not is_in_name and not _is_category_or_adjective(text, one):
            found.append(_as_typed(text, one))
    return sorted(found, key=lambda one: one.span.start)


def _as_typed(text: Spans, toponym: Toponym) -> Toponym:
    """In capitals it may be a city's initials, and in lower case just a word."""
    span, area, is_binding = toponym
    first = text.tokens[span.start]
    if len(span) == 1 and first.is_upper:
        entries = dict.fromkeys((*gazetteer.abbreviated(first.text), *area.entries))
        area = replace(area, entries=tuple(entries))
    elif all(map(text.is_plain, span)) and not first.starts_phrase:
        is_word = text.words[span.start - 1] in _BEFORE_A_NOUN or first.text in DESCRIPTIVE_WORDS
        is_binding = is_binding and not is_word
    return Toponym(span, area, is_binding)


def _by_initials(text: Spans) -> Iterator[Toponym]:
    for at, token in enumerate(text.tokens):
        if at and token.is_upper and len(token.text) <= 3 and gazetteer.abbreviated(token.text):
            yield Toponym(range(at, at + 1), NamedArea(token.text), is_binding=False)


def _is_category_or_adjective(text: Spans, toponym: Toponym) -> bool:
    """`Park`, or `Central` before another word. But `in Boulder` is the city."""
    span, area, _ = toponym
    goes_on = span.stop < len(text.words) and not text.tokens[span.stop].starts_phrase
    if text.generic.issuperset(span) or span in text.categories:
        cities = (one for one in area.entries if one.population > CITY_POPULATION)
        is_city = any(
            one.kind == "town" and one.name.lower() == area.name.lower() for one in cities
        )
        stands_alone = text.is_set_off(span) and (not goes_on or _precedes_its_state(text, span))
        return not (is_city and stands_alone and not text.tokens[span.start].is_lower)
    return goes_on and len(span) == 1 and text.words[span.start] in DESCRIPTIVE_WORDS


def _in_gazetteer(text: Spans) -> Iterator[Toponym]:
    """The resolver's mentions, outside Chinese, Japanese and Korean."""
    mentions = [] if all(text.is_cjk) else _mentions_in(_for_resolver(text))
    end = 0
    for mention in mentions:
        words = tokenize(mention.text)
        starts = (
            at for at in range(end, len(text.words)) if text.words[at : at + len(words)] == words
        )
        if (start := next(starts, None)) is None:
            continue
        end = start + len(words)
        span = range(start, start + sum(not word.isdecimal() for word in words))  # No postcode.
        is_category = mention.rank and categories_named(stem(mention.key))  # `State University`.
        if span and mention.entries and not is_category and not _is_in_street(text, span):
            yield _toponym(text, span, mention, mentions)


_mentions_in = functools.lru_cache(maxsize=1 << 10)(find_mentions)


def _for_resolver(text: Spans) -> str:
    """The text with commas for cue words and for names, in which the resolver need not look."""
    skipped = {at for span in text.cues for at in span}
    for span in text.names:
        if len(span) > 1 and not gazetteer.named(" ".join(text.words_in(span)), villages=True):
            skipped.update(span)
    pieces = []
    for at, token in enumerate(text.tokens):
        word, is_last = token.text, at == len(text.tokens) - 1
        is_alone = token.starts_phrase and (is_last or text.tokens[at + 1].starts_phrase)
        if text.is_cjk[at] or at in skipped:
            word = ","
        elif len(word) <= 3 and (token.is_upper or is_alone or (is_last and not text.has_case)):
            word = word.upper()
        elif text.is_proper(at) or is_alone or (is_last and word not in DESCRIPTIVE_WORDS):
            word = word.title()
        pieces.append(f", {word}" if token.starts_phrase else word)
    return " ".join(pieces)


def _toponym(text: Spans, span: range, mention: Mention, mentions: list[Mention]) -> Toponym:
    credible = [
        entry
        for entry in mention.entries
        if mention.can_mean(entry, [one for one in mentions if one.is_state_of(entry)])
    ]
    may_be_word = not mention.is_code and _may_be_just_a_word(text, span)
    if may_be_word:
        # `Terminus` is an old name of Atlanta, and a dozen countries have a state called `Central`.
        credible = [one for one in credible if one.kind != "state" and mention.is_main_name_of(one)]
    is_binding = _binds(text, span, mention, credible, may_be_word=may_be_word)
    return Toponym(span, NamedArea(mention.text, tuple(mention.entries)), is_binding)


def _binds(
    text: Spans, span: range, mention: Mention, meanings: list[Entry], *, may_be_word: bool
) -> bool:
    """Whether a mention is so surely one of these that it rules out places elsewhere."""
    if not meanings or (all(one.is_village for one in meanings) and not text.is_set_off(span)):
        return False
    is_main_name = any(map(mention.is_main_name_of, meanings))
    if len(span) == len(text.words):  # `Atene` is Athens in Italian, and also how `Ateneum` starts.
        return is_main_name
    if _is_inside_a_name(text, span):
        return False
    if any(one.population > CITY_POPULATION for one in meanings):
        return True
    first = text.tokens[span.start]
    if first.is_lower and (may_be_word or not first.starts_phrase):
        return False
    # Rare names of small towns are often just words.
    return is_main_name or not mention.is_fragment or any(one.kind != "town" for one in meanings)


def _in_addresses(text: Spans, index: FuzzyIndex) -> Iterator[Toponym]:
    """Towns that the snapshot's addresses name, however small."""
    keys = [
        key
        for key, hit in text.keys.items()
        if hit.quality == 1 and len(hit.span) <= _LONGEST_TOWN and not text.is_cjk[hit.span.start]
    ]
    for key in index.texts_in(TOWN, keys):
        span = text.keys[key].span
        name = " ".join(text.words_in(span))
        if not (name.isdecimal() or _is_in_street(text, span)):
            is_marked = any(map(text.is_proper, span)) or text.is_set_off(span)
            is_word = text.tokens[span.start].is_lower and _may_be_just_a_word(text, span)
            is_binding = is_marked and not is_word and not _is_inside_a_name(text, span)
            yield Toponym(
                span, NamedArea(name, tuple(gazetteer.named(name, villages=True))), is_binding
            )


def _in_cjk(text: Spans, index: FuzzyIndex) -> Iterator[Toponym]:
    """With no spaces to go by, a town must start or end a word, or follow another town."""
    if not text.has_cjk:
        return
    words, count = text.words, len(text.words)
    spaces = {at for at, token in enumerate(text.tokens) if token.starts_word}
    edges = spaces | {count}
    edges.update(edge for span in text.cues for edge in (span.start, span.stop))
    outer: Toponym | None = None
    ends = list(range(count + 1))  # Where the word in CJK that goes on from each token ends.
    for at in reversed(range(count)):
        if text.is_cjk[at]:
            ends[at] = at + 1 if at + 1 in spaces else ends[at + 1]
    for start in range(count - 1):
        follows = outer is not None and outer.span.stop == start
        for stop in range(min(ends[start], start + _LONGEST_CJK_TOWN), start + 1, -1):
            if not (start in edges or follows or (stop in edges and stop - start <= 4)):
                continue
            span, area = range(start, stop), _cjk_area(text, start, stop, index)
            if area and (stop in edges or not _continues(words[stop - 1], words[stop : stop + 3])):
                is_city = any(len(one.prefix) < 6 for one in area.divisions) or not area.divisions
                is_apart = start in spaces and stop in edges and is_city and _is_well_known(area)
                if outer and follows and outer.is_binding and not is_apart:
                    is_binding = overlap(outer.area, area)  # Or it is a part of the next name.
                else:
                    is_binding = start in edges and (stop in edges or _is_well_known(area))
                yield (outer := Toponym(span, area, is_binding))
                break


def _continues(last: str, after: tuple[str, ...]) -> bool:
    """Whether a name is only the start of a street's, or of a word in katakana."""
    return starts_with_street_ending("".join(after)) or all(
        "ァ" <= one <= "ー" for one in (last, after[0])
    )


def overlap(outer: NamedArea, inner: NamedArea) -> bool:
    pairs = itertools.product(outer.circles, inner.circles)
    return not inner.circles or any(
        a.distance_m(b) < 5 * radius_m for (a, radius_m), (b, _) in pairs
    )


def _is_well_known(area: NamedArea) -> bool:
    """Any two characters are some foreign town's name."""
    return bool(area.divisions or not area.entries) or any(
        one.population > (CITY_POPULATION if one.country_code in _CJK_COUNTRIES else _WORLD_FAMOUS)
        for one in area.entries
    )


def _cjk_area(text: Spans, start: int, stop: int, index: FuzzyIndex) -> NamedArea | None:
    name = "".join(text.words[start:stop])
    entries, divisions = gazetteer.named(name), adcodes.named(name)
    if not entries and len(name) > 2:  # The gazetteer has `北海道` only as a rare name.
        entries = [one for one in gazetteer.named(name, villages=True) if one.kind == "state"]
    key = "".join(text.stems[start : start + len(without_division(name))])
    if entries or divisions or index.count(term(TOWN, key)):
        return NamedArea(name, tuple(entries), tuple(divisions))
    return None


def _is_inside_a_name(text: Spans, span: range) -> bool:
    """Whether it is between two words of what may be a name that the map spells otherwise."""
    before, after = span.start - 1, span.stop
    if before < 0 or after == len(text.words):
        return False
    is_joined = not (text.tokens[span.start].starts_phrase or text.tokens[after].starts_phrase)
    ends_a_name = any(name.stop == span.start and text.weight_of(name) > 0.7 for name in text.names)
    in_cues = {at for cue in text.cues for at in cue}
    words = [at for at in (before, after) if at not in in_cues and text.words[at].isalpha()]
    is_named = any(
        text.is_proper(at) and len(text.words[at]) > 3 for at in text.content if at >= after
    )
    return is_joined and len(words) == 2 and is_named and not ends_a_name


def _is_in_street(text: Spans, span: range) -> bool:
    """`Boston Rd` and `Rue de Paris` say nothing about the town."""
    after = text.stems[span.stop] if span.stop < len(text.stems) else ""
    before = [one for one in text.stems[: span.start][-2:] if one not in ("de", "di", "d")][-1:]
    is_joined = bool(after) and not text.tokens[span.stop].starts_phrase
    leads = not text.tokens[span.start].starts_phrase and {"rue", "rua", "via", "calle"} & {*before}
    return (
        (is_joined and after in STREET_TYPES)
        or bool(leads)
        or text.stems[span.start : span.stop] in [(one,) for one in DIRECTIONS]
    )


def _may_be_just_a_word(text: Spans, span: range) -> bool:
    """Whether it is one word of everyday English, which nothing marks as a town."""
    if len(span) > 1 or not text.are_in_dictionary(span):
        return False
    is_set_off = text.is_set_off(span) and not text.is_plain(span.start)
    return not (is_set_off or _precedes_its_state(text, span))


def _precedes_its_state(text: Spans, span: range) -> bool:
    """`sandy or`, or `Boulder Colorado`."""
    if not (after := text.words[span.stop : span.stop + 2]):
        return False
    states = (
        *gazetteer.coded(after[0]),
        *gazetteer.named(after[0]),
        *gazetteer.named(" ".join(after)),
    )
    towns = gazetteer.named(" ".join(text.words_in(span)), villages=True)
    return any(one.kind == "state" and one.name == town.state for one in states for town in towns)
