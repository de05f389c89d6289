"""Brands and category words, from open data. See `data/README.md` for the sources.

Both are looked up by the keys of `tokens`, so the files must be built again if those change.
"""

import functools
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

RELIGION: Final = "religion="
"""Words for a place of worship also name these tags: `mosque` names `religion=muslim`."""
_DATA = Path(__file__).parents[1] / "data"


@functools.cache
def brands() -> dict[str, str]:
    """An id for each of a brand's names, in any language: `kfc` and `肯德基` have the same."""
    return {key: keys[0] for keys in data_rows("brands.txt") for key in keys}


def categories_named(key: str) -> tuple[str, ...]:
    """The OpenStreetMap tags that a word or phrase names, such as `coffeeshops` or `银行`."""
    known = _category_words()
    if (tags := known.get(key)) is None and key[-1:] == "s":
        tags = known.get(key[:-1]) or known.get(key.removesuffix("es"))
        tags = tags or known.get(f"{key.removesuffix('ies')}y")
    return tags or ()


def religions_in(tags: Iterable[str]) -> list[str]:
    return [tag.removeprefix(RELIGION) for tag in tags if tag.startswith(RELIGION)]


def religions_differ(some: Sequence[str], others: Sequence[str]) -> bool:
    return bool(some and others) and set(some).isdisjoint(others)


@functools.cache
def _category_words() -> dict[str, tuple[str, ...]]:
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    rows = ((key, tuple(tags)) for key, *tags in data_rows("category-words.txt"))
    return {key: shared.setdefault(tags, tags) for key, tags in rows}


def data_rows(name: str) -> Iterator[list[str]]:
    """The words of each line of a file in `data`."""
    return map(str.split, (_DATA / name).read_text(encoding="utf-8").splitlines())
