"""Words as a search engine counts them, and the passage of a page that answers a search."""

import itertools
import re
from typing import Final

from replaymap.text.folding import is_han, words

FILLER: Final = frozenset(
    words("a an and are at by does for from how in is it near of on or the to what where with")
)
"""Words that say nothing about what is sought."""
SEARCHED_CHARACTERS: Final = 20_000

_SENTENCE_START = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n+")


def keywords(text: str) -> list[str]:
    """The words that matter. In Chinese they are pairs of characters, since one says too little."""
    found = [word for word in words(text) if word not in FILLER]
    if text.isascii():
        return found
    paired: list[str] = []
    for in_han, group in itertools.groupby(found, is_han):
        run = list(group)
        paired += map("".join, itertools.pairwise(run)) if in_han and len(run) > 1 else run
    return paired


def excerpt(text: str, search: str, length: int) -> str:
    """The earliest passage, from the start of a sentence, with the most of a search's words."""
    if len(text) <= length:
        return text
    wanted, searched = set(keywords(search)), text[:SEARCHED_CHARACTERS]
    starts = [0, *(match.end() for match in _SENTENCE_START.finditer(searched))]
    hits = {
        start: found
        for start, end in itertools.pairwise([*starts, len(searched)])
        if (found := wanted.intersection(keywords(searched[start:end])))
    }

    def words_within(start: int) -> int:
        return len(set().union(*(hits[at] for at in hits if start <= at < start + length // 2 + 1)))

    best = max([0, *itertools.islice(hits, 200)], key=words_within)
    return text[best : best + length]
