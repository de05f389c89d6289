"""Inferring the links between neighbouring panoramas, where their source gives none."""

import math
from collections.abc import Iterable
from typing import Final

from replaymap.core.imagery import Link, Panorama

LONGEST_STEP_M: Final = 30
_SHORTEST_STEP_M = 0.3
_MIN_ANGLE_BETWEEN_LINKS = 50
"""In degrees. Of two neighbours in closer directions, only the better is linked."""


def inferred_links(panorama: Panorama, nearest_first: Iterable[Panorama]) -> tuple[Link, ...]:
    """The nearest neighbour of the same origin in each direction, of the same sequence if any."""
    links: list[Link] = []
    for other in sorted(nearest_first, key=lambda other: other.sequence != panorama.sequence):
        heading = panorama.point.bearing(other.point)
        is_a_step = panorama.point.distance_m(other.point) >= _SHORTEST_STEP_M
        angles = (angle_between(link.heading, heading) for link in links)
        is_new_way = all(angle >= _MIN_ANGLE_BETWEEN_LINKS for angle in angles)
        if other.origin == panorama.origin and is_a_step and is_new_way:
            links.append(Link(other.key, heading, inferred=True))
    return tuple(sorted(links, key=lambda link: link.heading))


def angle_between(heading: float, other: float) -> float:
    """The degrees between two headings, the short way round."""
    return abs(math.remainder(other - heading, 360))
