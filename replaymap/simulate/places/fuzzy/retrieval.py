"""Step 2: the candidates of a parse.

Rare terms are merged by weight, so that a place need not have every word (a weighted OR). Where the
target has only common terms, as a chain or a category does, the nearest or the most important
places that have them all are taken instead (an AND). No posting list is ever read to its end unless
it is short, which keeps the time flat as a snapshot grows.
"""

import itertools
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Final

from replaymap.simulate.places.areas import area_key
from replaymap.simulate.places.filters import CATEGORY
from replaymap.simulate.places.fuzzy.documents import (
    ADDRESS,
    LONGEST_PREFIX,
    NAME,
    PREFIX,
    TOWN,
    WHOLE,
    Document,
    house_term,
    name_of,
    phone_terms,
    street_key,
    typo_terms,
)
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery
from replaymap.simulate.places.fuzzy.spans import RARE_WORD, FuzzyIndex, Spans
from replaymap.simulate.places.fuzzy.where import Context, circles, town_circles
from replaymap.simulate.places.index import AnyOf, Scope, any_of
from replaymap.simulate.places.weighted_or import Weighted, WeightedOr
from replaymap.simulate.postings import term
from replaymap.text.lexicon import subtypes_in
from replaymap.text.tokens import initials, stem

MAX_SEEDS: Final = 1_500
"""The total length of the posting lists that a weighted OR reads."""

_WHERE_SHARE = 0.3
_MOST_COMPLETIONS = 30
_MOST_CROWDED_OUT = 2
_LONGEST_STREET, _LONGEST_CJK_STREET = 6, 12
_SMALLEST_FENCE_M = 50_000


class Retriever:
    def __init__(
        self,
        parse: ParsedQuery,
        index: FuzzyIndex,
        scope: Scope,
        context: Context,
        *,
        is_typing: bool = False,
    ) -> None:
        self._parse, self._text, self._index, self._scope = parse, parse.text, index, scope
        self._circles, self._wanted = circles(parse, context), parse.wanted
        self._wanted_set = set(self._wanted)
        self._is_named = any(set(span).issuperset(self._wanted) for span in parse.text.names)
        # The town in `University of Essex` may be a part of the name, and not where that is.
        self._is_generic = parse.text.generic.issuperset(self._wanted) and not parse.landmark
        self._words = {at: self._word_terms(at, is_typing) for at in parse.text.content}
        clauses = _present(index, [*self._whole_clauses(), *self._token_clauses()])
        self._seeds = _rarest(index, clauses)
        towns = [] if self._is_generic else town_circles(parse)
        fences = [(centre, max(3 * radius_m, _SMALLEST_FENCE_M)) for centre, radius_m in towns]
        centres = [one for one in self._circles if one not in towns[1:]][:2]
        self._query = WeightedOr(self._seeds, clauses, centres, fences)

    def candidates(self, count: int) -> tuple[list[Document], bool]:
        """About `count` candidates, and whether a larger count would give more."""
        by_all: list[Document] = []
        scope = replace(self._scope, near=self._circles[0][0]) if self._circles else self._scope
        for needs in self._conjunctions():
            if by_all := self._with_all(needs, scope, count):
                break
        # A full AND leaves room only for a few rivals with rare words.
        room = count // 3 if len(by_all) >= count else count + count // 3
        by_weight = self._index.top_weighted(self._query, self._scope, room)
        found = [*by_all, *by_weight]
        if (target := self._parse.target) and not by_all and len(by_weight) == room:
            # The best by weight may all be bus stops that are named after the town that is wanted.
            found += self._with_all([self._text.named(target)], scope, _MOST_CROWDED_OUT)
        # The nearest places of a category may all have another religion or cuisine.
        if subtypes := subtypes_in(itertools.chain(*self._text.categories.values())):
            words = (name_of(one).stems[0] for one in subtypes)
            found += self._index.best([any_of(ADDRESS, *words)], scope, count)
        return found, len(by_all) >= count or len(by_weight) == room

    def needs(self, positions: Sequence[int] = ()) -> list[AnyOf]:
        """That a place has each token that is wanted, or a name or category with that token."""
        text, found = self._text, {}
        for at in positions or self._wanted:
            terms = [*self._words[at], term(ADDRESS, text.stems[at])]
            terms += (term(ADDRESS, pair) for pair in _bigrams_at(text, at))
            terms += (
                term(WHOLE, key)
                for key in text.known
                if at in text.keys[key].span and not key[0].isalnum()
            )
            terms += (
                term(CATEGORY, tag)
                for span, tags in text.categories.items()
                if at in span
                for tag in tags
            )
            found[tuple(terms)] = AnyOf(terms)
        return list(found.values())

    def _with_all(self, needs: list[AnyOf], scope: Scope, count: int) -> list[Document]:
        """Around the text's town, or with it in the address: common words are everywhere."""
        fences, toponyms = self._query.fences, self._parse.towns_around
        if not toponyms or not all(one.is_binding for one in toponyms):
            return self._index.best(needs, scope, count)
        if fences and scope.near == fences[0][0]:
            found = self._index.best(needs, replace(scope, radius_m=fences[0][1]), count)
            is_enough = len(found) == count
        else:
            found = self._index.best(needs, scope, count)
            is_enough = all(town.area.holds(one.place) for town in toponyms for one in found[-1:])
        if not is_enough:  # It may be another town of that name, or one that the gazetteer lacks.
            in_town = any_of(TOWN, *(area_key(one.area.name) for one in toponyms))
            found += self._index.best([*needs, in_town], scope, count)
        return found

    def _conjunctions(self) -> Iterator[list[AnyOf]]:
        """The ANDs that the seeds don't already cover, strictest first."""
        text, target = self._text, self._parse.target
        kinds = [tags for span, tags in text.categories.items() if span.start in self._wanted]
        kind_tokens = {at for span in text.categories for at in span}
        of_kind = [any_of(CATEGORY, *tags) for tags in kinds]
        if target:
            whole = text.named(target)
            if not self._is_seeded(whole.terms):
                yield [whole]
            elif of_kind and self._circles and text.tokens[target.start].is_lower:
                yield of_kind[:1]
            elif self._circles and not kind_tokens.isdisjoint(target) and not self._is_in_town():
                yield self.needs()  # Some place, somewhere, is called `Chinese Restaurant`.
            return
        known = [
            at for at in self._wanted if at in text.generic or self._index.has(self._words[at])
        ]
        specific = [at for at in known if at not in text.generic]
        if not specific and of_kind:
            yield of_kind[-1:]
        if known and not any(map(self._is_rare, specific)):
            yield self.needs(known)
        # Words in lower case may only describe the category: `cheap hotel`.
        is_named = any(text.is_proper(at) and at not in kind_tokens for at in specific)
        if specific and of_kind and self._circles and (self._parse.is_cued or not is_named):
            yield of_kind[-1:]

    def _is_in_town(self) -> bool:
        """Whether the text's towns have a place whose name is the target, typed as a name."""
        target, toponyms = self._parse.target, self._parse.toponyms
        if not (target and toponyms) or self._text.tokens[target[-1]].is_lower:
            return False
        places = (one.place for one in self._text.namesakes(target))
        return any(all(one.area.holds(place) for one in toponyms) for place in places)

    def _is_rare(self, at: int) -> bool:
        """Whether the seeds have every place with a token, or with a bigram that some place has."""
        pairs = (term(NAME, pair) for pair in _bigrams_at(self._text, at))
        return self._is_seeded(self._words[at]) or any(one in self._seeds for one in pairs)

    def _is_seeded(self, terms: Sequence[int]) -> bool:
        return all(one in self._seeds or not self._index.count(one) for one in terms)

    def _word_terms(self, at: int, is_typing: bool) -> list[int]:
        """A token's terms, with those of the words that it may be a typo or the start of."""
        word, index = self._text.words[at], self._index
        terms = {own := term(NAME, self._text.stems[at])}
        if self._text.is_cjk[at] or not word.isalpha():
            return [own]
        is_doubtful = not self._is_named and at not in self._text.generic
        count = index.count(own)
        words = [*index.corrections(word)] if is_doubtful and count <= RARE_WORD else []
        is_last = at == len(self._text.words) - 1
        if (is_typing and is_last) or (is_doubtful and not count):  # A sign may be cut off.
            if len(word) > LONGEST_PREFIX:
                words += index.completions(word, _MOST_COMPLETIONS)
            elif is_last:
                terms.add(term(PREFIX, word))
        return sorted(terms.union([term(NAME, stem(one)) for one in words]))

    def _share(self, span: Iterable[int]) -> float:
        is_wanted = self._is_generic or not self._wanted_set.isdisjoint(span)
        return 1 if is_wanted else _WHERE_SHARE

    def _whole_clauses(self) -> Iterator[Weighted]:
        parse, text = self._parse, self._text
        if parse.phone:
            yield from (([ending], 10) for ending in phone_terms(parse.phone))
        for key in text.known:
            span, quality = text.keys[key].span, text.keys[key].quality
            share = _WHERE_SHARE if self._wanted_set.isdisjoint(span) else 1
            weight = text.weight_of(span) * quality * share
            yield [term(WHOLE, key)], weight * (1 if span in text.names else 0.3)
        for at in text.numbers:
            houses = [house_term(key, text.stems[at]) for key in _streets_beside(text, at)]
            yield houses, 2 + text.weight_of(self._wanted)
        if self._is_named:
            return
        # The map may have only the initials of a name that the text spells out.
        letters = "" if text.has_cjk else initials(text.words)
        for length in range(4, min(len(letters), 6) + 1):
            yield [term(NAME, letters[:length])], length / 2
        for span in parse.typo_spans:
            weight = text.weight_of(span) / 3
            for one in typo_terms("".join(text.words_in(span))):
                yield [one], weight

    def _token_clauses(self) -> Iterator[Weighted]:
        text = self._text
        for at in text.content:
            weight = text.weights[at] * self._share((at,))
            if not text.is_cjk[at]:
                yield self._words[at], weight
                yield [term(ADDRESS, text.stems[at])], weight / 2
                continue
            yield self._words[at], weight / 2
            for pair in _bigrams_at(text, at, ending=False):
                yield [term(NAME, pair)], weight
                yield [term(ADDRESS, pair)], weight * 0.7
        for span, tags in text.categories.items():
            yield [term(CATEGORY, tag) for tag in tags], text.weight_of(span) * self._share(span)


def _present(index: FuzzyIndex, clauses: list[Weighted]) -> list[Weighted]:
    """The clauses without the terms that no place has."""
    count = index.count
    return [(kept, weight) for terms, weight in clauses if (kept := [*filter(count, terms)])]


def _rarest(index: FuzzyIndex, clauses: list[Weighted]) -> frozenset[int]:
    """The terms with the shortest lists, as many as the budget allows."""
    terms = sorted({one for terms, _ in clauses for one in terms})
    terms.sort(key=index.count)
    totals = list(itertools.accumulate(map(index.count, terms)))
    return frozenset(terms[: bisect_right(totals, MAX_SEEDS)])


def _bigrams_at(text: Spans, at: int, *, ending: bool = True) -> list[str]:
    """The CJK bigrams that start at a token, and also end at it."""
    words, is_cjk = text.words, text.is_cjk
    starts = range(max(at - ending, 0), min(at + 1, len(words) - 1))
    return [words[one] + words[one + 1] for one in starts if is_cjk[one] and is_cjk[one + 1]]


def _streets_beside(text: Spans, at: int) -> set[str]:
    """The key of each span next to a number, as a street's name."""
    longest = _LONGEST_CJK_STREET if text.has_cjk else _LONGEST_STREET
    stems, lengths = text.stems, range(1, longest + 1)
    after = at + 1 + (not text.tokens[min(at + 1, len(stems) - 1)].starts_word)
    spans = [stems[max(at - length, 0) : at] for length in lengths]
    spans += [
        stems[start : start + length] for start in {at + 1, after, after + 1} for length in lengths
    ]
    return {*map(street_key, spans), *text.main_street_keys} - {""}
