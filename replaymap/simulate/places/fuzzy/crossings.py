"""Where two streets meet: `A and B`, `corner of A & B`, `A与B交叉口`."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.geo.point import Box, Point
from replaymap.simulate.places.fuzzy.documents import STREET
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery
from replaymap.simulate.places.fuzzy.spans import FuzzyIndex
from replaymap.simulate.places.fuzzy.where import Context, circles
from replaymap.simulate.places.index import Scope, any_of
from replaymap.simulate.postings import term
from replaymap.text.cues import CUES, Cue
from replaymap.text.tokens import STREET_TYPES, is_cjk

_JOINER = "+x+"
_MOST_PIECES = 150
_MOST_TOWNS = 3
_LONGEST_PIECE_M = 20_000
_TOUCHING_DEG = 0.0003
"""About 30 m, so that a side street meets a divided road."""


class Crossings(NamedTuple):
    places: list[Place]
    tokens: list[int]
    """The tokens that name the two streets."""
    is_target: bool
    """Whether the text asks for the crossing itself, and not for something at it."""


def find_crossings(parse: ParsedQuery, index: FuzzyIndex, context: Context) -> Crossings | None:
    """The crossings that a text names, those nearest to its likeliest "where" first."""
    text = parse.text
    has_cue = any(cue is Cue.CROSSING for cue in text.cues.values())
    if not (has_cue or text.names[1:]) and not any(
        CUES.get(one) in (Cue.AND, Cue.IN) for one in text.stems
    ):
        return None
    keys = [key for key, hit in text.keys.items() if hit.quality == 1 and key not in STREET_TYPES]
    streets = index.texts_in(STREET, keys)
    pairs = []
    for a, b in itertools.permutations(streets, 2):
        left, right = text.keys[a].span, text.keys[b].span
        between = [one for one in text.stems[left.stop : right.start] if one not in STREET_TYPES]
        is_joined = len(between) == 1 and CUES.get(between[0]) in (Cue.AND, Cue.IN)
        is_listed = not between and (has_cue or (left in text.names and right in text.names))
        if left.stop <= right.start and (is_joined or is_listed):
            pairs.append((-len(left) - len(right), a, b))
    for _, a, b in sorted(pairs)[:2]:
        stop = text.keys[b].span.stop
        stop += text.stems[stop : stop + 1] in [(one,) for one in STREET_TYPES]
        tokens = range(text.keys[a].span.start, stop)
        if any(set(name).issuperset(tokens) for name in text.names):  # A shop called `A & B`.
            return None
        towns = [
            one.area for one in parse.toponyms if one.is_binding and one.span.start not in tokens
        ]
        near = next((centre for centre, _ in circles(parse, context)), None)
        found = _meetings(*_pieces(a, b, index, Scope(near=near)))
        if places := [place for place in found if all(town.holds(place) for town in towns)]:
            where = {*tokens, *(at for one in parse.toponyms for at in one.span)}
            sought = (*text.names, *text.categories)
            is_target = all(span.start in where or span.start > stop for span in sought)
            return Crossings(places, list(tokens), is_target)
    return None


def crossing_with_key(key: str, get: Callable[[str], Place | None]) -> Place | None:
    """The crossing that a search returned under this key, from its two streets' rows."""
    first, joiner, second = key.partition(_JOINER)
    if joiner and (a := get(first)) and (b := get(second)):
        return next(_meetings([a], [b]), None)
    return None


def _pieces(a: str, b: str, index: FuzzyIndex, scope: Scope) -> tuple[list[Place], list[Place]]:
    """The rows of two streets. Of the commoner name, only those near the other's are read."""

    def rows(key: str, scope: Scope) -> list[Place]:
        found = index.best([any_of(STREET, key)], scope, _MOST_PIECES)
        return [one.place for one in found if one.place.geometry]

    rare, common = sorted((a, b), key=lambda key: index.count(term(STREET, key)))
    found = {rare: rows(rare, scope), common: []}
    if index.count(term(STREET, common)) <= _MOST_PIECES:
        found[common] = rows(common, scope)
    else:
        centres: list[Point] = []
        for point in filter(None, (one.point for one in found[rare])):
            if len(centres) < _MOST_TOWNS and all(
                point.distance_m(one) > _LONGEST_PIECE_M / 2 for one in centres
            ):
                centres.append(point)
                found[common] += rows(common, replace(scope, near=point, radius_m=_LONGEST_PIECE_M))
    return found[a], found[b]


def _meetings(first: Sequence[Place], second: Sequence[Place]) -> Iterator[Place]:
    """One crossing for each spot where the streets meet, real junctions before near misses."""
    import shapely

    if not (first and second):
        return
    lines, others = (shapely.from_wkb([one.geometry for one in rows]) for rows in (first, second))
    ours, theirs = shapely.STRtree(others).query(lines, "dwithin", _TOUCHING_DEG)
    gaps = shapely.distance(lines[ours], others[theirs])
    seen: list[Point] = []
    for _, i, j in sorted(zip(gaps.tolist(), ours.tolist(), theirs.tolist(), strict=True)):
        a, b = first[i], second[j]
        if a.label != b.label:
            lon, lat = shapely.get_coordinates(shapely.shortest_line(lines[i], others[j]))[0]
            point = Point(round(float(lat), 7), round(float(lon), 7))
            if all(point not in Box.around(one, 200) for one in seen):
                seen.append(point)
                yield _crossing(a, b, point)


def _crossing(a: Place, b: Place, point: Point) -> Place:
    name = f"{a.label} & {b.label}"
    if is_cjk(a.label) and a.address.get("country_code") in (None, "cn", "tw"):
        name = f"{a.label}与{b.label}交叉口"
    address = a.address | {"road": name}
    return Place(
        a.origin,
        f"{a.id}{_JOINER}{b.key}",
        name=name,
        lat=point.lat,
        lon=point.lon,
        category="highway=junction",
        address=address,
        rank=ranks.STREET,
    )
