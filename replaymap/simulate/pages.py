"""Ranking a snapshot's web pages by the words of a search: rare words, titles and repeats count."""

import functools
import math
from array import array
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from replaymap.core.messages import split_url
from replaymap.core.records import Page
from replaymap.simulate.postings import Postings, PostingsWriter, load_array, term, union
from replaymap.snapshot.segment import Segment
from replaymap.snapshot.table import Table
from replaymap.text.excerpts import SEARCHED_CHARACTERS, keywords

_LAYOUT = "words1"
_ANYWHERE, _TITLE, _DOMAIN = "a", "t", "d"
# What a word's second, fourth and eighth use add: about what they do in BM25.
_REPEATS = {2: 0.4, 4: 0.3, 8: 0.2}
_TITLE_WEIGHT = 3.0
_USUAL_WORDS = 300
LEAST_SHARE: Final = 1 / 3


class RankedPage(NamedTuple):
    share: float
    """How much of the search, in letters, is on the page."""
    page: Page


def domains_of(url: str) -> list[str]:
    """A URL's host, and each domain above it."""
    labels = split_url(url)[0].partition(":")[0].split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


class PageIndex:
    def __init__(self, table: Table[Page]) -> None:
        self._table = table
        self._parts = [
            (segment, *segment.derived(_LAYOUT, functools.partial(_build, segment), _load))
            for segment in table.segments
        ]

    def best(
        self, sought: Sequence[str], count: int, within: Sequence[str], outside: Sequence[str]
    ) -> list[RankedPage]:
        """`within` and `outside` are domains."""
        # Counted over the rows in force, so that a word's weight doesn't depend on the layout.
        having = [
            [self._table.in_force(segment, _pages(index, _ANYWHERE, word)) for word in sought]
            for segment, index, _ in self._parts
        ]
        rarities = [
            math.log(1 + len(self._table) / (1 + sum(map(len, lists))))
            for lists in zip(*having, strict=True)
        ]
        letters, found = sum(map(len, sought)), []
        for (segment, index, brevity), lists in zip(self._parts, having, strict=True):
            body, title, shares = np.zeros((3, len(brevity)))
            for word, rarity, pages in zip(sought, rarities, lists, strict=True):
                shares[pages] += len(word) / letters
                body[pages] += rarity
                title[_pages(index, _TITLE, word)] += rarity * _TITLE_WEIGHT
                for uses, weight in _REPEATS.items():
                    body[_pages(index, str(uses), word)] += rarity * weight
            positions = np.flatnonzero(shares >= LEAST_SHARE)
            if within:
                positions = positions[np.isin(positions, _pages(index, _DOMAIN, *within))]
            positions = positions[~np.isin(positions, _pages(index, _DOMAIN, *outside))]
            text_brevity, title_brevity = brevity[positions].T
            scores = body[positions] * text_brevity + title[positions] * title_brevity
            scores *= shares[positions]
            for at in (-scores).argsort(kind="stable")[:count].tolist():
                position = int(positions[at])
                found.append(
                    (-scores[at], segment.hashes[position], segment, position, shares[position])
                )
        return [
            RankedPage(float(share), page)
            for _, _, segment, position, share in sorted(found)[:count]
            if (page := segment.row(position))
        ]


def _pages(index: Postings, field: str, *texts: str) -> NDArray[np.int64]:
    return union(index.lists(term(field, text) for text in texts)).astype(np.int64)


def _build(segment: Segment[Page], folder: Path) -> None:
    writer, brevity = PostingsWriter(folder / "pages"), array("d")
    for position in range(len(segment.hashes)):
        page = segment.row(position) or Page("", "")
        title, uses = set(keywords(page.title)), Counter(keywords(page.text[:SEARCHED_CHARACTERS]))
        terms = {term(_ANYWHERE, word) for word in title.union(uses)}
        terms.update(term(_TITLE, word) for word in title)
        terms.update(term(_DOMAIN, domain) for domain in domains_of(page.url))
        for least in _REPEATS:
            terms.update(term(str(least), word) for word, count in uses.items() if count >= least)
        writer.add(terms)
        brevity.extend(
            (1 / (0.9 + 0.1 * uses.total() / _USUAL_WORDS), 1 / math.sqrt(len(title) or 1))
        )
    writer.finish()
    (folder / "brevity").write_bytes(brevity)


def _load(folder: Path) -> tuple[Postings, NDArray[np.float64]]:
    return Postings(folder / "pages"), load_array(folder / "brevity", np.float64).reshape(-1, 2)
