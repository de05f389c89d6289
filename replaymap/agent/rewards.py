"""What a guess is worth."""

from collections.abc import Callable
from typing import Final

from geographiclib.geodesic import Geodesic

from replaymap.agent.answers import Guess
from replaymap.agent.task import Task
from replaymap.geo.point import Point

LADDER_M: Final = {500: 1.0, 2_000: 0.8, 10_000: 0.6, 25_000: 0.4, 200_000: 0.2, 750_000: 0.1}
"""The reward for an error strictly under each distance."""


def geodesic_m(one: Point, other: Point) -> float:
    """The distance on the WGS-84 ellipsoid."""
    line = Geodesic.WGS84.Inverse(one.lat, one.lon, other.lat, other.lon, Geodesic.DISTANCE)
    return float(line["s12"])


def distance_ladder(guess: Guess, task: Task) -> float:
    truth = task.truth
    if guess.point is None or truth is None:
        return 0.0
    error_m = geodesic_m(guess.point, truth)
    return next((reward for limit_m, reward in LADDER_M.items() if error_m < limit_m), 0.0)


REWARDS: Final[dict[str, Callable[[Guess, Task], float]]] = {"distance-ladder": distance_ladder}
