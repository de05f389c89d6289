"""Tokens for full-text search.

Chinese, Japanese and Korean are segmented without a dictionary, into overlapping bigrams.
"""

import operator
import re
from typing import Final

from replaymap.text.folding import HAN, normalized

FILLER: Final = frozenset(
    normalized(
        "a an and are at by does for from how in is it near of on or the to what where with"
    ).split()
)
"""Stop words, which say nothing about what is sought."""

_CJK_RUN = re.compile(f"[{HAN}ぁ-ヿ가-힣]+")


def tokenize(text: str) -> tuple[str, str]:
    """A text's folded tokens, each CJK character being one, and its CJK bigrams.

    Both are strings with spaces between the items, which is how a long page is indexed fastest.
    """
    folded = normalized(text)
    if folded.isascii() or not (runs := _CJK_RUN.findall(folded)):
        return folded, ""
    spaced = _CJK_RUN.sub(lambda run: f" {' '.join(run[0])} ", folded)
    return spaced, " ".join(bigram for run in runs for bigram in _bigrams(run))


def keywords(text: str) -> list[str]:
    """The terms by which a text is ranked: its words but the stop words, and its CJK bigrams."""
    spaced = _CJK_RUN.sub(lambda run: f" {' '.join(_bigrams(run[0])) or run[0]} ", normalized(text))
    return [word for word in spaced.split() if word not in FILLER]


def is_bigram(keyword: str) -> bool:
    return len(keyword) == 2 and _CJK_RUN.match(keyword) is not None


def _bigrams(run: str) -> list[str]:
    return list(map(operator.add, run, run[1:]))
