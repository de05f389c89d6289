"""Brands, category words and common words, from open data. See `data/README.md` for the sources.

All are looked up by the keys of `tokens`, so the files must be built again if those change.
"""

import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from replaymap.text.tokens import ABBREVIATED

_LONG_WORDS = tuple(ABBREVIATED)
_LONG_ENDING = re.compile(f"({'|'.join(_LONG_WORDS)})$")
_DATA = Path(__file__).parents[1] / "data"


@functools.cache
def brands() -> dict[str, str]:
    """An id for each of a brand's names, in any language: `kfc` and `肯德基` have the same."""
    return {key: keys[0] for keys in data_rows("brands.txt") for key in keys}


@functools.cache
def common_words() -> frozenset[str]:
    """Everyday English, without proper nouns. Many, such as `wedding`, are also a town's name."""
    return frozenset((_DATA / "common-words.txt").read_text(encoding="utf-8").split())


def categories_named(key: str) -> tuple[str, ...]:
    """The OpenStreetMap tags that a word or phrase names, such as `coffeeshops` or `银行`."""
    known = _category_words()
    if (tags := known.get(key)) is None and key[-1:] == "s":
        tags = next(filter(None, map(known.get, _singulars(key))), None)
    return tags or ()


def _singulars(key: str) -> list[str]:
    """A key has `hospitals` as it is typed, and `hospital` abbreviated."""
    found = [key[:-1], key.removesuffix("es"), f"{key.removesuffix('ies')}y"]
    return [*map(_with_short_ending, found), *found]


def _with_short_ending(key: str) -> str:
    if not key.endswith(_LONG_WORDS):  # Most keys, and far quicker than the pattern.
        return key
    return _LONG_ENDING.sub(lambda end: ABBREVIATED[end[0]], key)


def subtypes_in(tags: Iterable[str]) -> list[str]:
    """The religions or cuisines among a word's tags: `mosque` also names `religion=muslim`."""
    return [tag.partition("=")[2] for tag in tags if tag.startswith(("religion=", "cuisine="))]


@functools.cache
def _category_words() -> dict[str, tuple[str, ...]]:
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    rows = ((key, tuple(tags)) for key, *tags in data_rows("category-words.txt"))
    return {key: shared.setdefault(tags, tags) for key, tags in rows}


def data_rows(name: str) -> Iterator[list[str]]:
    """The words of each line of a file in `data`."""
    return map(str.split, (_DATA / name).read_text(encoding="utf-8").splitlines())
