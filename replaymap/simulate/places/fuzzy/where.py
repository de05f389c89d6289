"""The "where" of a search: its landmark, its towns and its bias, as circles to retrieve from."""

from collections.abc import Sequence
from dataclasses import dataclass

from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.simulate.places.areas import NamedArea
from replaymap.simulate.places.fuzzy.parsing import ParsedQuery
from replaymap.simulate.places.weighted_or import Circle

_LANDMARK_RADIUS_M, _BIAS_RADIUS_M = 500, 5_000
_MOST_NAMESAKES = 3


@dataclass(frozen=True, slots=True)
class Context:
    """Where the target is, apart from the towns in the text."""

    landmarks: Sequence[Place] = ()
    """The places that the text's landmark may be."""
    explained: Sequence[int] = ()
    """The tokens that name them."""
    near: Point | None = None
    """The request's location bias."""
    city: NamedArea | None = None
    """The request's preferred city."""


def circles(parse: ParsedQuery, context: Context) -> list[Circle]:
    """Every "where" as a circle, the likeliest and finest first."""
    found: list[Circle] = [
        (one.point, _LANDMARK_RADIUS_M) for one in context.landmarks if one.point
    ]
    found += town_circles(parse)
    if context.near:
        found.append((context.near, _BIAS_RADIUS_M))
    return found + (context.city.circles[:1] if context.city else [])


def town_circles(parse: ParsedQuery) -> list[Circle]:
    """The likeliest meanings of the finest toponym: those inside the others come first."""
    if not parse.toponyms:
        return []
    areas = [one.area.circles for one in parse.towns_around]
    finest, *others = sorted(filter(None, areas), key=lambda meanings: meanings[0][1]) or [[]]

    def misfits(circle: Circle) -> int:
        return sum(
            all(circle[0].distance_m(at) > radius_m for at, radius_m in one) for one in others
        )

    return (sorted(finest, key=misfits) if others else finest)[:_MOST_NAMESAKES]
