"""Postcodes as results in Nominatim's dialect.

A postcode is no object on the map. As in Nominatim, it lies at the mean of the places that have it.
"""

import re
import statistics
from collections import defaultdict
from collections.abc import Iterator

from replaymap.core import ranks
from replaymap.core.layers import address_rank
from replaymap.core.records import Place
from replaymap.geo.extent import enclosing
from replaymap.geo.point import Box, Point
from replaymap.simulate.places.filters import AREA_PARTS
from replaymap.simulate.places.index import AnyOf, PlaceIndex, Scope
from replaymap.simulate.places.phrases import country_named
from replaymap.simulate.places.place_terms import PlaceTerms, postcode_term
from replaymap.simulate.places.ranking import BATCHES
from replaymap.text.folding import words

_RANK = 21
_ZIP_PLUS_4 = re.compile(r"\A(\d{5})-\d{4}\Z")
_SHARED_PARTS = {*AREA_PARTS, "postcode", "country_code"}


def postcodes_in(index: PlaceIndex[PlaceTerms], text: str, scope: Scope) -> Iterator[Place]:
    """The postcode in a text whose other words, if any, name its town or country."""
    for wanted, rest in _codes_and_rests(text):
        if not index.has([wanted]):
            continue
        needs = [AnyOf([wanted]), *scope.needs]
        # A few places are enough to rule out a whole address, which is the usual text.
        sample = index.best(needs, Scope(), BATCHES[0])
        if any(_is_in(one.place, rest) for one in sample):
            by_country = defaultdict(list)
            for one in index.best(needs, Scope(), BATCHES[-1]):
                if one.place.point and one.place.origin == "osm":
                    by_country[one.place.address.get("country_code", "")].append(one.place)
            for postcode in map(_postcode_of, by_country.values()):
                if _is_in(postcode, rest) and _is_in_scope(postcode, scope):
                    yield postcode


def _codes_and_rests(text: str) -> Iterator[tuple[int, str]]:
    """The term of each word or pair of words that could be a postcode, with the other words."""
    tokens = [_ZIP_PLUS_4.sub(r"\1", token) for token in text.replace(",", " ").split()]
    for size in (2, 1):
        for at in range(len(tokens) - size + 1):
            if any(map(str.isdecimal, code := " ".join(tokens[at : at + size]))):
                yield postcode_term(code), " ".join(tokens[:at] + tokens[at + size :])


def _is_in(place: Place, area: str) -> bool:
    address, asked = place.address, words(area)
    code = country_named("".join(asked))
    known = (text for part, text in address.items() if part in _SHARED_PARTS)
    is_country = code is not None and code == address.get("country_code")
    return is_country or set(asked) <= set(words(" ".join(known)))


def _is_in_scope(postcode: Place, scope: Scope) -> bool:
    point, extent = postcode.point, postcode.bounds
    if not (point and extent):
        return False
    is_near = scope.near is None or scope.near.distance_m(point) <= scope.radius_m
    return is_near and all(point in box or box.centre in extent for box in scope.boxes)


def _postcode_of(places: list[Place]) -> Place:
    """Its address is that of the place nearest its centre. A recorded one is kept as it is."""
    for place in places:
        if address_rank(place) == ranks.POSTCODE:
            return place
    # Streets and areas only inherit a postcode.
    houses = [place for place in places if "house_number" in place.address] or places
    points = [point for place in houses if (point := place.point)]
    centre = Point(*map(statistics.fmean, zip(*((p.lat, p.lon) for p in points), strict=True)))
    address = min(houses, key=lambda place: centre.distance_m(place.point or centre)).address
    code = address["postcode"]
    areas = {part: text for part, text in address.items() if part in _SHARED_PARTS or "ISO" in part}
    return Place(
        "osm",
        f"postcode/{address.get('country_code', '')}/{code}",
        lat=round(centre.lat, 7),
        lon=round(centre.lon, 7),
        category="place=postcode",
        names={"ref": code},
        address={"postcode": code} | areas,
        rank=_RANK,
        importance=ranks.importance_at(_RANK),
        extent=enclosing(map(Box.between, points, points)),
    )
