"""Query-biased snippets: the passages of a page that match a search."""

import math
import re
from collections import Counter

from replaymap.text.keywords import is_bigram
from replaymap.text.web_query import Phrase, has_phrase, parse_web_query, token_line

_GAP = " ... "
_MOST_PASSAGES = 4
_LONGEST_SENTENCE = 280
_PHRASE_WEIGHT = 4

Span = tuple[int, int]


def excerpt(text: str, search: str, length: int) -> str:
    """At most `length` characters of a page: the matching passages in order, or else its start."""
    if len(text) <= length:
        return text
    spans = _best_sentences(_matches(text, search, min(length, _LONGEST_SENTENCE)), length)
    if not spans:
        return text[:length]
    # The text after each sentence fills the room that is left.
    room, passages, reached = length - _size(spans), "", 0
    for left, (start, end) in zip(range(len(spans), 0, -1), spans, strict=True):
        limit = spans[1 - left][0] if left > 1 else len(text)
        extra = min(room // left, limit - end)
        passages += (_GAP if passages and start > reached else "") + text[start : end + extra]
        room, reached = room - extra, end + extra
    return passages.strip()


def _matches(text: str, search: str, longest: int) -> dict[Span, dict[Phrase, float]]:
    """The matching sentences, with their terms' weights. Terms rare on the page weigh most."""
    query = parse_web_query(search)
    terms = {tuple(word) if is_bigram(word) else (word,): 1 for word in query.keywords}
    terms |= {phrase: _PHRASE_WEIGHT for group in query.required for phrase in group}
    firsts, found = {term[0] for term in terms}, {}
    for span in _sentences(text, longest):
        line = token_line(text[slice(*span)])
        if not firsts.isdisjoint(line.split()):
            found[span] = [term for term in terms if has_phrase(line, term)]
    uses = Counter(term for some in found.values() for term in some)
    return {
        span: {term: terms[term] / math.sqrt(uses[term]) for term in some}
        for span, some in found.items()
    }


def _sentences(text: str, longest: int) -> list[Span]:
    """A longer sentence is cut, at a space if it has one."""
    rest = f".{{0,{longest - 1}}}"
    pattern = rf"\S(?:{rest}?(?:(?<=[.!?])(?=\s)|(?<=[。！？])|$)|{rest}(?=\s)|{rest})"
    return [match.span() for match in re.finditer(pattern, text, re.MULTILINE)]


def _best_sentences(matches: dict[Span, dict[Phrase, float]], length: int) -> list[Span]:
    """Greedily, the sentences that add the most weight of terms not yet shown."""
    chosen: list[Span] = []
    shown: set[Phrase] = set()
    while len(chosen) < _MOST_PASSAGES:
        room = length - _size(chosen) - len(_GAP) * bool(chosen)
        gains = {
            span: sum(weight for term, weight in terms.items() if term not in shown)
            for span, terms in matches.items()
            if span[1] - span[0] <= room
        }
        if not any(gains.values()):
            break
        chosen.append(best := max(gains, key=gains.__getitem__))
        shown.update(matches[best])
    return sorted(chosen)


def _size(spans: list[Span]) -> int:
    """The characters that some passages take, with the marks between them."""
    return sum(end - start for start, end in spans) + len(_GAP) * max(len(spans) - 1, 0)
