"""Aligns one name with a query: which tokens it explains, and how much of the name they cover."""

import functools
import itertools
from collections.abc import Sequence

import msgspec
from rapidfuzz.distance import OSA

from replaymap.simulate.places.fuzzy.documents import BRAND, Name, aliases
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex, Spans, rarity
from replaymap.text.lexicon import categories_named, subtypes_in
from replaymap.text.romanize import join_syllables, syllables
from replaymap.text.tokens import initials, is_cjk, stem

_LONE_CHARACTER, _PREFIX, _INITIALS, _PINYIN, _COGNATE = 0.75, 0.8, 0.8, 0.85, 0.75
_TRANSLATION = 0.9
_TYPO_COST = 0.17
_SHORTEST_TYPO, _SHORTEST_TWO_TYPOS = 4, 7


class Alignment(msgspec.Struct, frozen=True, gc=False):
    qualities: dict[int, float]
    """For each token that the name explains, 1 if it matches exactly, and less if loosely."""
    coverage: float
    """The IDF-weighted share of the name that the query has."""


NO_ALIGNMENT = Alignment({}, 0)

_Run = tuple[range, range, float]
"""Tokens of the query, the tokens of the name that they match, and the quality of the match."""


class Aligner:
    def __init__(
        self, text: Spans, index: FuzzyIndex, whole: Sequence[range], *, is_typing: bool
    ) -> None:
        """`whole` has the spans that may be a whole name with typos."""
        self._text, self._is_typing = text, is_typing
        self._rarity = functools.partial(rarity, index)
        self._whole = {"".join(text.words_in(span)): span for span in whole}
        self._positions: dict[str, list[int]] = {}
        for at, one in enumerate(text.stems):
            self._positions.setdefault(one, []).append(at)
        self._words = [
            (at, text.words[at])
            for at in text.content
            if text.words[at].isalpha() and len(text.words[at]) > 1
        ]
        self._initials = "".join([" " if text.is_plain(at) else w[0] for at, w in self._words])
        self._shortest_word = min([len(word) for _, word in self._words], default=0)
        self._has_aliases = any(not key[0].isalnum() for key in text.known)
        self._similar: dict[str, list[tuple[range, float]]] = {}
        self._aligned: dict[Name, list[Alignment]] = {}

    def align(self, name: Name) -> list[Alignment]:
        """The ways in which a name matches: whole, by an alias, with typos, or token by token."""
        if (found := self._aligned.get(name)) is None:
            found = self._aligned[name] = self._align(name)
        return found

    def _align(self, name: Name) -> list[Alignment]:
        keys = self._text.keys
        if hit := keys.get(name.key):
            return [Alignment(dict.fromkeys(hit.span, hit.quality), hit.quality)]
        by_tokens = self._by_tokens(name)
        found = [by_tokens] if by_tokens.qualities else []
        for alias in aliases(name) if self._has_aliases else ():
            if hit := keys.get(alias):
                # The rest of a branch's name may match too.
                rest = by_tokens.qualities if alias.startswith(BRAND) else {}
                qualities = rest | {at: max(hit.quality, rest.get(at, 0)) for at in hit.span}
                found.append(Alignment(qualities, hit.quality))
        for typed, span in self._whole.items():
            if quality := misread_quality(typed, name):
                found.append(Alignment(dict.fromkeys(span, quality), quality))
        return found

    def _by_tokens(self, name: Name) -> Alignment:
        """Greedy string tiling: the longest common runs first, and then looser matches."""
        qualities: dict[int, float] = {}
        matched: dict[int, float] = {}
        words = self._words
        if not self._positions.keys().isdisjoint(name.stems):
            _take(self._common_runs(name), qualities, matched)
            words = [pair for pair in words if pair[0] not in qualities]
        if words and len(matched) < len(name.tokens):
            _take(self._loose_runs(name, words), qualities, matched)
        if not matched:
            return NO_ALIGNMENT
        weights = list(map(self._rarity, name.stems))
        covered = sum([weights[at] * quality for at, quality in matched.items()])
        # People leave out the end of a name more often than its start.
        return Alignment(qualities, covered / sum(weights) * (1 if 0 in matched else 0.9))

    def _common_runs(self, name: Name) -> list[_Run]:
        """Longest first."""
        typed, own, runs = self._text.stems, name.stems, list[_Run]()
        for start, one in enumerate(own):
            for at in self._positions.get(one, ()):
                length, most = 1, min(len(typed) - at, len(own) - start)
                while length < most and typed[at + length] == own[start + length]:
                    length += 1
                quality = 1.0
                if length == 1 and len(typed) > 1 and is_cjk(name.tokens[start]):
                    # One character counts only in an abbreviation: beside another, in order.
                    follows = at > 0 and typed[at - 1] in own[:start]
                    precedes = at + 1 < len(typed) and typed[at + 1] in own[start + 1 :]
                    quality = _LONE_CHARACTER * (follows or precedes)
                if quality:
                    runs.append((range(at, at + length), range(start, start + length), quality))
        return sorted(runs, key=lambda run: -len(run[0])) if len(runs) > 1 else runs

    def _loose_runs(self, name: Name, words: list[tuple[int, str]]) -> list[_Run]:
        """The matches of words that the name does not have as they are typed."""
        tokens, similar = name.tokens, self._similar
        runs = self._spelt_by(syllables(tokens), words, _PINYIN) if name.is_cjk else []
        for start, token in enumerate(tokens):
            if len(token) > 1:
                if (found := similar.get(token)) is None:
                    found = similar[token] = self._find_similar(token)
                for span, quality in found:
                    runs.append((span, range(start, start + 1), quality))
        if len(tokens) > 1 and not name.is_cjk:
            runs += self._spelt_by(tokens, words, 1)  # A compound: `RoofBar`.
            if len(tokens) >= self._shortest_word:
                runs += self._spelt_by([initials([one]) for one in tokens], words, _INITIALS)
        return runs

    def _spelt_by(
        self, pieces: Sequence[str], words: list[tuple[int, str]], quality: float
    ) -> list[_Run]:
        """The query's words that are several of a name's pieces joined."""
        joined, runs = join_syllables(pieces), []
        for at, word in words:
            if word in joined and (len(word) > 3 or self._text.tokens[at].is_upper):
                for start, last in itertools.combinations(range(len(pieces)), 2):
                    if pieces[start] and join_syllables(pieces[start : last + 1]) == word:
                        runs.append((range(at, at + 1), range(start, last + 1), quality))
        return runs

    def _find_similar(self, token: str) -> list[tuple[range, float]]:
        """The query's spans that stand for a word: with typos, cut short, split, or spelt out."""
        found, last = [], len(self._text.words) - 1
        for at, word in self._words:
            if word[0] != token[0] and abs(len(word) - len(token)) > 2:
                continue  # Most pairs, which none of the rules below could match.
            shortest, quality = min(len(word), len(token)), 0.0
            allowed = (shortest >= _SHORTEST_TYPO) + (shortest >= _SHORTEST_TWO_TYPOS)
            if token.startswith(word) and (
                shortest > 3 or (at == last and (self._is_typing or not at))
            ):
                quality = _PREFIX
            elif allowed and (edits := OSA.distance(word, token, score_cutoff=allowed)) <= allowed:
                quality = 1 - _TYPO_COST * edits - 0.1 * (shortest == _SHORTEST_TYPO)
            elif shortest > 5 and token.startswith(word[: max(6, round(0.7 * shortest))]):
                quality = _COGNATE
            if quality:
                found.append((range(at, at + 1), quality))
        # `Universidad` is `University`, and `pizzeria` is `Pizza`.
        if self._text.categories:
            tags = categories_named(stem(token)) or (f"cuisine={token}",)
            found[:0] = (
                (span, _TRANSLATION)
                for span, own in self._text.categories.items()
                if _is_same_kind(own, tags)
            )
        if self._is_typing and len(letter := self._text.words[last]) == 1 and token[0] == letter:
            found.append((range(last, last + 1), _PREFIX))
        if (hit := self._text.keys.get(token)) and len(hit.span) > 1:
            found.append((hit.span, 1))
        elif len(token) > 2 and (first := self._initials.find(token)) >= 0:
            start, end = self._words[first][0], self._words[first + len(token) - 1][0]
            found.append((range(start, end + 1), _INITIALS))
        return found


def _is_same_kind(typed: Sequence[str], named: Sequence[str]) -> bool:
    """Whether a word of a name has the text's category, and any religion or cuisine of that."""
    subtypes = set(subtypes_in(typed))
    return bool(subtypes.intersection(subtypes_in(named)) if subtypes else {*typed} & {*named})


def _take(runs: list[_Run], qualities: dict[int, float], matched: dict[int, float]) -> None:
    """Notes the qualities of the runs whose tokens are free, in the query and in the name."""
    for typed, own, quality in runs:
        if qualities.keys().isdisjoint(typed) and matched.keys().isdisjoint(own):
            for at in typed:
                qualities[at] = quality
            for at in own:
                matched[at] = quality


def misread_quality(typed: str, whole: Name) -> float:
    """The quality of a whole name with up to two wrong characters, or 0."""
    name, is_in_cjk = whole.joined, whole.is_cjk
    if abs(len(typed) - len(name)) > 2 - is_in_cjk:  # Two more characters are another word.
        return 0
    allowed = min(2, (len(name) - 1) // 2 if is_in_cjk else len(name) // 3)
    if (edits := OSA.distance(typed, name, score_cutoff=allowed)) > allowed:
        return 0
    # Another digit is another gate or branch, though a digit may be misread for a letter.
    if "".join(filter(str.isalpha, typed)) == "".join(filter(str.isalpha, name)):
        return 0
    return 0.95 - edits * max(1 / len(name), 0.04)
