"""What a reply's answer is. The reward and the `fair` score both ask `read_answer`."""

import re
from collections.abc import Callable
from typing import Final

from msgspec.structs import replace

from replaymap import plugins
from replaymap.agent.answers import READERS, Guess, without_thinking
from replaymap.agent.geocoding import resolve_area
from replaymap.geo.datum import Datum, convert

Geocoder = Callable[[str], Guess]

NAME_FORMATS: Final = ("place-name", "city-json")
"""The answer formats that ask for a name. Only their answers are geocoded to an address.

For a system that asks for coordinates, that would do the model's map search for it.
"""

_MAX_ADDRESS_CHARS: Final = 200
# Small models repeat their prompt's `LAT, LON`, and GeoNames has towns of those names.
_AMBIGUOUS: Final = re.compile(r"[\n?？或不]|\b(or|not|lat|lon)\b|n['’]t\b", re.I)


def reader_named(name: str) -> Callable[[str], Guess | None]:
    return plugins.find("answer format", name, READERS, callable)


def read_answer(
    reply: str,
    datum: Datum,
    geocoder: Geocoder = resolve_area,
    answer_format: str = "any",
    *,
    lenient: bool = True,
) -> Guess | None:
    """The answer in WGS-84, with any place name resolved. `datum` is that of the reply.

    If the format that was asked for gives no position, a `lenient` reading takes any unambiguous
    coordinates or place name.
    """
    readers = [reader_named(answer_format)]
    if lenient:
        readers += [*(READERS[name] for name in ("any", *NAME_FORMATS)), read_bare_address]
    unresolved = None
    for read in dict.fromkeys(readers):
        if guess := read(reply):
            guess = in_datum(guess, datum, Datum.WGS84) if guess.point else geocoder(guess.place)
            if guess and guess.point:
                return guess
            unresolved = unresolved or guess
    return unresolved


def read_bare_address(reply: str) -> Guess | None:
    """A reply that is one short line, neither hedges nor denies, and ends in a known place."""
    line = without_thinking(reply).strip()
    if not line or len(line) > _MAX_ADDRESS_CHARS or _AMBIGUOUS.search(line):
        return None
    # Most refusals and broken answers end in lower case, which spares loading the gazetteer.
    words = re.findall(r"[^\W\d_]\S*", line)
    is_known = words and not words[-1].islower() and resolve_area(line).point
    return Guess(place=line) if is_known else None


def in_datum(guess: Guess | None, source: Datum, target: Datum) -> Guess | None:
    if guess is None or guess.point is None or source == target:
        return guess
    return replace(guess, point=convert(guess.point, source, target))
