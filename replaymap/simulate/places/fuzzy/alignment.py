"""Aligns one name with a query: which tokens it explains, and how much of the name they cover."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import OSA, Prefix

from replaymap.simulate.places.fuzzy.documents import BRAND, Name, aliases
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex, Spans, rarity
from replaymap.text.romanize import join_syllables, syllables
from replaymap.text.tokens import FUNCTION_WORDS, is_cjk

_LONE_CHARACTER, _PREFIX, _INITIALS, _PINYIN, _COGNATE = 0.75, 0.8, 0.8, 0.85, 0.75
_TYPO_COST = 0.17
_SHORTEST_TYPO, _SHORTEST_TWO_TYPOS = 4, 7


class Alignment(NamedTuple):
    qualities: dict[int, float]
    """For each token that the name explains, 1 if it matches exactly, and less if loosely."""
    coverage: float
    """The IDF-weighted share of the name that the query has."""


_Run = tuple[range, range, float]
"""Tokens of the query, the tokens of the name that they match, and the quality of the match."""


class Aligner:
    def __init__(
        self, text: Spans, index: FuzzyIndex, whole: Sequence[range], *, is_typing: bool
    ) -> None:
        """`whole` has the spans that may be a whole name with typos."""
        self._text, self._is_typing = text, is_typing
        self._rarity = functools.cache(functools.partial(rarity, index))
        self._whole = {"".join(text.words[span.start : span.stop]): span for span in whole}
        self._positions = defaultdict(list)
        for at, one in enumerate(text.stems):
            self._positions[one].append(at)
        self._words = [
            (at, text.words[at])
            for at in text.content
            if text.words[at].isalpha() and len(text.words[at]) > 1
        ]
        self._similar = functools.cache(self._find_similar)
        self.align = functools.cache(self._align)

    def _align(self, name: Name) -> list[Alignment]:
        """The ways in which a name matches: whole, by an alias, with typos, or token by token."""
        keys = self._text.keys
        if hit := keys.get(name.key):
            return [Alignment(dict.fromkeys(hit.span, hit.quality), hit.quality)]
        by_tokens = self._by_tokens(name)
        found = [by_tokens] if by_tokens.qualities else []
        for alias in aliases(name):
            if hit := keys.get(alias):
                # The rest of a branch's name may match too.
                rest = by_tokens.qualities if alias.startswith(BRAND) else {}
                qualities = rest | {at: max(hit.quality, rest.get(at, 0)) for at in hit.span}
                found.append(Alignment(qualities, hit.quality))
        joined = "".join(name.tokens)
        for typed, span in self._whole.items():
            if quality := _misread_quality(typed, joined, name.is_cjk):
                found.append(Alignment(dict.fromkeys(span, quality), quality))
        return found

    def _by_tokens(self, name: Name) -> Alignment:
        """Greedy string tiling: the longest common runs first, and then looser matches."""
        qualities: dict[int, float] = {}
        matched: dict[int, float] = {}
        runs = sorted(self._common_runs(name), key=lambda run: -len(run[0]))
        for typed, own, quality in (*runs, *self._loose_runs(name)):
            if qualities.keys().isdisjoint(typed) and matched.keys().isdisjoint(own):
                qualities.update(dict.fromkeys(typed, quality))
                matched.update(dict.fromkeys(own, quality))
        if not matched:
            return Alignment({}, 0)
        weights = list(map(self._rarity, name.stems))
        covered = sum(weights[at] * quality for at, quality in matched.items())
        # People leave out the end of a name more often than its start.
        return Alignment(qualities, covered / sum(weights) * (1 if 0 in matched else 0.9))

    def _common_runs(self, name: Name) -> Iterator[_Run]:
        typed, own = self._text.stems, name.stems
        for start, one in enumerate(own):
            for at in self._positions.get(one, ()):
                length = 1
                while (
                    typed[at + length : at + length + 1]
                    == own[start + length : start + length + 1]
                    != ()
                ):
                    length += 1
                if length > 1 or not is_cjk(name.tokens[start]) or len(typed) == 1:
                    yield range(at, at + length), range(start, start + length), 1
                # One character counts only in an abbreviation, beside another in the name's order.
                elif (at and typed[at - 1] in own[:start]) or {*typed[at + 1 : at + 2]} & {
                    *own[start + 1 :]
                }:
                    yield range(at, at + 1), range(start, start + 1), _LONE_CHARACTER

    def _loose_runs(self, name: Name) -> Iterator[_Run]:
        if not self._words:
            return
        for start, token in enumerate(name.tokens):
            for at, quality in self._similar(token) if len(token) > 1 else ():
                yield range(at, at + 1), range(start, start + 1), quality
        if name.is_cjk:
            yield from self._spelt_by(syllables(name.tokens), _PINYIN)
        elif len(name.tokens) > 1:
            yield from self._spelt_by(name.tokens, 1)  # A compound: `RoofBar`.
            letters = ["" if one in FUNCTION_WORDS else one[0] for one in name.tokens]
            yield from self._spelt_by(letters, _INITIALS)
        yield from self._abbreviated_in(name)

    def _spelt_by(self, pieces: Sequence[str], quality: float) -> Iterator[_Run]:
        """The query's words that are several of a name's pieces joined."""
        joined = join_syllables(pieces)
        for at, word in self._words:
            is_plausible = len(word) > 3 or self._text.tokens[at].is_upper
            for start in range(len(pieces) - 1) if is_plausible and word in joined else ():
                for stop in range(start + 2, len(pieces) + 1):
                    if pieces[start] and join_syllables(pieces[start:stop]) == word:
                        yield range(at, at + 1), range(start, stop), quality

    def _abbreviated_in(self, name: Name) -> Iterator[_Run]:
        """The name's words that are the initials of several in the query, or those joined."""
        positions = [at for at, _ in self._words]
        letters = "".join(word[0] for _, word in self._words)
        for start, token in enumerate(name.tokens):
            if len(token) > 2 and (first := letters.find(token)) >= 0:
                typed = range(positions[first], positions[first + len(token) - 1] + 1)
                yield typed, range(start, start + 1), _INITIALS
            elif (hit := self._text.keys.get(token)) and len(hit.span) > 1:
                yield hit.span, range(start, start + 1), 1

    def _find_similar(self, token: str) -> list[tuple[int, float]]:
        """The query's words that are this word with typos, its start, or a cognate of it."""
        found = []
        for at, word in self._words:
            shortest, is_last = min(len(word), len(token)), at == len(self._text.words) - 1
            allowed = (shortest >= _SHORTEST_TYPO) + (shortest >= _SHORTEST_TWO_TYPOS)
            common = Prefix.similarity(word, token)
            if common == len(word) and (common > 3 or (is_last and (self._is_typing or at == 0))):
                found.append((at, _PREFIX))
            elif allowed and (edits := OSA.distance(word, token, score_cutoff=allowed)) <= allowed:
                found.append((at, 1 - _TYPO_COST * edits - 0.1 * (shortest == _SHORTEST_TYPO)))
            elif common >= max(6, 0.7 * shortest):
                found.append((at, _COGNATE))
        if self._is_typing and len(last := self._text.words[-1]) == 1 and token.startswith(last):
            found.append((len(self._text.words) - 1, _PREFIX))
        return found


def _misread_quality(typed: str, name: str, is_in_cjk: bool) -> float:
    """The quality of a whole name with up to two wrong characters, or 0."""
    allowed = min(2, (len(name) - 1) // 2 if is_in_cjk else len(name) // 3)
    if is_in_cjk and abs(len(typed) - len(name)) > 1:  # Two more characters are another word.
        return 0
    if (edits := OSA.distance(typed, name, score_cutoff=allowed)) > allowed:
        return 0
    # Another digit is another gate or branch, though a digit may be misread for a letter.
    if "".join(filter(str.isalpha, typed)) == "".join(filter(str.isalpha, name)):
        return 0
    return 0.95 - edits * max(1 / len(name), 0.04)
