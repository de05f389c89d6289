"""The words of a segment's names: prefix completion, and a symmetric-delete index for typos."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

from rapidfuzz.distance import OSA

from replaymap.simulate.posting_lists import union
from replaymap.simulate.postings import Postings, term
from replaymap.snapshot.cache import mapped

# In a shorter word, another letter is more likely to make another word than a mistake.
_SHORTEST_MISREAD = 4
LONGEST_MISREAD = 32
DELETION = "d"
"""The field of a word with at most one letter deleted."""


def is_misreading(written: str, meant: str) -> bool:
    """Whether one letter is wrong, missing, extra, or swapped with the next."""
    return (
        may_be_misread(written)
        and may_be_misread(meant)
        and OSA.distance(written, meant, score_cutoff=1) == 1
    )


class Vocabulary:
    def __init__(self, folder: Path) -> None:
        self._text = mapped(folder / "words.text")
        self._ends = mapped(folder / "words.ends").cast("q")
        self._by_deletion = Postings(folder / "by_deletion")

    def __len__(self) -> int:
        return len(self._ends) - 1

    def __getitem__(self, number: int) -> str:
        return str(self._text[self._ends[number] : self._ends[number + 1]], "utf-8")

    def completions(self, prefix: str) -> Iterator[str]:
        start, end = bisect_left(self, prefix), bisect_left(self, prefix + "\U0010ffff")
        return map(self.__getitem__, range(start, end))

    def corrections(self, word: str) -> list[str]:
        numbers = union(self._by_deletion.lists(_deletions(word))).tolist()
        return [meant for meant in map(self.__getitem__, numbers) if is_misreading(word, meant)]


def may_be_misread(word: str) -> bool:
    # A wrong digit makes another house or another bus.
    return _SHORTEST_MISREAD <= len(word) <= LONGEST_MISREAD and not word.isdecimal()


def _deletions(word: str) -> set[int]:
    """Two words that are one edit apart share a form with at most one letter deleted."""
    if not may_be_misread(word):
        return set()
    return {term(DELETION, word[:at] + word[at + 1 :]) for at in range(len(word) + 1)}
