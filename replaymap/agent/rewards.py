"""What a guess is worth."""

from collections.abc import Callable
from typing import Final, Literal

from replaymap.agent.answers import Guess
from replaymap.agent.geocoding import address_parts, resolve_area
from replaymap.agent.task import Task
from replaymap.geo.ellipsoid import geodesic_m
from replaymap.geo.gazetteer import named, nearest_town
from replaymap.text.folding import fold

LADDER_M: Final = {500: 1.0, 2_000: 0.8, 10_000: 0.6, 25_000: 0.4, 200_000: 0.2, 750_000: 0.1}
"""The reward for an error strictly under each distance."""

Level = Literal["city", "state", "country"]

# Some Chinese cities reach this far from their centres.
_CITY_REACH_M: Final = 250_000


def distance_ladder(guess: Guess, task: Task) -> float:
    truth = task.truth
    if guess.point is None or truth is None:
        return 0.0
    error_m = geodesic_m(guess.point, truth)
    return next((reward for limit_m, reward in LADDER_M.items() if error_m < limit_m), 0.0)


def matched_level(guess: Guess, task: Task) -> Level | None:
    """The finest level at which a resolved guess names the label's place, in any language.

    A right city implies a right state and country. A guess has one city, however many it names.
    """
    truth = task.truth
    label = resolve_area(", ".join((task.city, task.state, task.country)))
    countries = {task.country, label.country}
    if truth and not task.country:
        countries = {nearest_town(truth).country.name}
    same_country = any(_same("country", guess.country, country) for country in countries)
    if guess.country and any(countries) and not same_country:
        return None
    if guess.city:
        is_namesake = truth and guess.point and guess.point.distance_m(truth) > _CITY_REACH_M
        same_city = not is_namesake and _same("town", guess.city, task.city)
    else:
        same_city = _same("town", _unlisted_town(guess), task.city)
    if same_city:
        return "city"
    if any(_same("state", guess.state, state) for state in (task.state, label.state)):
        return "state"
    return "country" if same_country else None


def _unlisted_town(guess: Guess) -> str:
    """A village that no gazetteer lists can still be named: last, before its state and country."""
    towns = [
        part
        for part in address_parts(guess.place)
        if any(map(str.isalpha, part)) and fold(part) != fold(guess.state)
        if resolve_area(part).resolved not in ("state", "country")
    ]
    return towns[-1] if towns else ""


def _same(kind: str, one: str, other: str) -> bool:
    if not (fold(one) and fold(other)):
        return False
    ids = [{entry.id for entry in named(name) if entry.kind == kind} for name in (one, other)]
    return fold(one) == fold(other) or bool(ids[0] & ids[1])


def level_reward(guess: Guess, task: Task) -> float:
    return {"city": 4.0, "state": 2.0, "country": 1.0, None: 0.0}[matched_level(guess, task)]


REWARDS: Final[dict[str, Callable[[Guess, Task], float]]] = {
    "distance-ladder": distance_ladder,
    "levels": level_reward,
}
