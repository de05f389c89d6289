"""Matching a table's columns to the fields that a reader wants."""

import functools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from replaymap.errors import InputError
from replaymap.files import ReadOptions

Columns = Mapping[str, Sequence[str]]
"""The fields that a reader wants, each with the other names that its column may have."""


class _Fallback(str):
    __slots__ = ()


def fallbacks(*names: str) -> tuple[str, ...]:
    """Marks names in `Columns` that count only where no other name is found, the first before
    the second.

    They are for columns that usually mean something else when they stand beside the field's own,
    such as `title` beside `name`. Any other two names of a field are ambiguous together.
    """
    return tuple(map(_Fallback, names))


class Rival(NamedTuple):
    """Two columns, by position, that could both be a field. That is harmless while they agree."""

    field: str
    first: int
    second: int


def column_name(text: str) -> str:
    """A name in lower case, with its words joined by underscores."""
    return re.sub(r"[\s_-]+", "_", text.strip().casefold())


@functools.lru_cache(maxsize=1024)
def bare_name(name: str) -> str:
    """A name without its case, spacing, punctuation or `(unit)`."""
    return re.sub(r"[(\[].*|[\W_]", "", name.casefold())


def match_columns(
    path: Path, header: Sequence[str], columns: Columns, options: ReadOptions
) -> tuple[list[str], list[Rival]]:
    """The key of each column in a row's values, and the columns that must agree in every row."""
    if unknown := options.columns.keys() - columns.keys():
        raise InputError(f"{path} has no field {min(unknown)} to set: use {', '.join(columns)}")
    free = dict(enumerate(header))
    fields: dict[int, str] = {}
    rivals: list[Rival] = []
    # The user's choices go first, as they may take a column whose name is another field's.
    for field in {**options.columns, **columns}:
        if field in options.columns:
            found = _named(free, options.columns[field])
        else:
            found = _candidates(free, (field, *columns[field]))
        if found:
            fields[found[0]] = field
            del free[found[0]]
            rivals += (Rival(field, found[0], other) for other in found[1:])
    # A column that was passed over is renamed, so that it makes no rival if the rows are saved.
    taken = {bare_name(name) for field in columns for name in _tiers((field, *columns[field]))[0]}
    for index, title in free.items():
        fields[index] = column_name(title) + "_unused" * (bare_name(title) in taken)
    fields |= {second: f"{field}_{second}_rival" for field, _, second in rivals}
    return [fields[index] for index in range(len(header))], rivals


def _named(titles: Mapping[int, str], name: str) -> list[int]:
    exact = [index for index, title in titles.items() if title == name]
    loose = [index for index, title in titles.items() if column_name(title) == column_name(name)]
    return (exact or loose) if name else []


def _candidates(titles: Mapping[int, str], names: Sequence[str]) -> list[int]:
    bare = {index: bare_name(title) for index, title in titles.items()}
    for tier in _tiers(names):
        spellings = dict.fromkeys(map(bare_name, tier))
        if found := [index for each in spellings for index in bare if bare[index] == each]:
            return found
    return []


def _tiers(names: Sequence[str]) -> list[list[str]]:
    """The proper names, and then each fallback on its own."""
    tiers = [[name for name in names if not isinstance(name, _Fallback)]]
    return tiers + [[name] for name in names if isinstance(name, _Fallback)]
