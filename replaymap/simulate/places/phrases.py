"""The limits of a search's text, and the country or postcode that Nominatim takes out of it."""

import functools
import re
from collections.abc import Iterator, Sequence
from typing import Final, TypeVar

from replaymap.geo import gazetteer
from replaymap.text import folding

T = TypeVar("T")

_MAX_CHARACTERS = 500
_MAX_WORDS = 50
_LONGEST_LOCALITY = 7
POSTCODE: Final = re.compile(r"\b\d{5,6}\b")


def is_searchable(text: str) -> bool:
    """A text past the limits finds nothing."""
    return len(text) < _MAX_CHARACTERS and len(folding.words(text)) <= _MAX_WORDS


def without_an_end(
    parts: Sequence[tuple[T, ...]],
) -> Iterator[tuple[list[tuple[T, ...]], tuple[T, ...]]]:
    """What is left after taking words from the end or else the start, and the words taken."""
    first, last = parts[0], parts[-1]
    most = min(sum(map(len, parts)) - 1, _LONGEST_LOCALITY)
    for count in range(min(len(last), most), 0, -1):
        yield [*parts[:-1], last[:-count]], last[-count:]
    for count in range(min(len(first), most), 0, -1):
        yield [first[count:], *parts[1:]], first[:count]


def country_named(name: str) -> str | None:
    """The code of a country, by any of its names, folded and without spaces."""
    return _country_codes().get(name)


@functools.cache
def _country_codes() -> dict[str, str]:
    return {
        "".join(folding.words(name)): code
        for code, country in gazetteer.countries().items()
        for name in (country.name, *country.alternates)
    }
