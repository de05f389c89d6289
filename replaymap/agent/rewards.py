"""Rewards: the built-in ones, by distance and by administrative level, and weighted sums."""

import math
import numbers
from collections.abc import Callable, Mapping
from typing import Final, Literal

from msgspec.structs import replace

from replaymap import plugins
from replaymap.agent.answers import Guess
from replaymap.agent.episode import Episode
from replaymap.agent.geocoding import resolve_area, unresolved_parts
from replaymap.agent.task import Task, with_estimated_names
from replaymap.errors import InputError
from replaymap.geo.ellipsoid import geodesic_m
from replaymap.geo.gazetteer import Kind, named
from replaymap.geo.resolver import is_district_of, resolve_name
from replaymap.text.folding import fold
from replaymap.text.place_words import without_rank

LADDER_M: Final = {500: 1.0, 2_000: 0.8, 10_000: 0.6, 25_000: 0.4, 200_000: 0.2, 750_000: 0.1}
"""The reward for an error strictly under each distance."""
BETA: Final = 2.0
"""GeoVista's ratio between the rewards of two levels."""

Level = Literal["city", "state", "country"]

# Some Chinese cities reach this far from their centres.
_CITY_REACH_M: Final = 250_000
_VILLAGE_REACH_M: Final = 1_000


def distance_ladder(guess: Guess, task: Task) -> float:
    """Thinking with Map's reward: the step of `LADDER_M` that the error falls under."""
    truth = task.truth
    if guess.point is None or truth is None:
        return 0.0
    error_m = geodesic_m(guess.point, truth)
    return next((reward for limit_m, reward in LADDER_M.items() if error_m < limit_m), 0.0)


def matched_level(guess: Guess, task: Task) -> Level | None:
    """The finest level at which a resolved guess names the label's place, in any language.

    A right city implies a right state and country. A guess has one city, however many it names.
    """
    task = with_estimated_names(task)
    label = resolve_area(", ".join((task.city, task.state, task.country)))
    countries = {task.country, label.country}
    if task.truth and not task.country:
        countries = {with_estimated_names(Task(id=task.id, point=task.truth)).country}
    same_country = any(_same("country", guess.country, country) for country in countries)
    if guess.country and any(countries) and not same_country:
        return None
    if _is_right_city(guess, task, label):
        return "city"
    if any(_same("state", guess.state, state) for state in (task.state, label.state)):
        return "state"
    return "country" if same_country else None


def _is_right_city(guess: Guess, task: Task, label: Guess) -> bool:
    """Whether a guess names the label's town, or a district of it."""
    if not guess.city:
        return _same("town", _unlisted_town(guess), task.city)
    found = resolve_name(guess.place) if guess.resolved == "city" else None
    where = task.truth or (label.point if label.city and task.state else None)
    error_m = guess.point.distance_m(where) if guess.point and where else 0
    if found is None or found.city is None:
        return error_m < _CITY_REACH_M and _same("town", guess.city, task.city)
    # `Springfield, USA` may mean any Springfield, but `Springfield, Missouri` is one of them.
    if error_m > _CITY_REACH_M and found.has_region:
        return False
    town = found.entry
    if task.names_estimated and error_m < town.radius_m + _VILLAGE_REACH_M:
        return True  # The estimate may have picked this town's neighbour.
    cities = (city for city in named(task.city) if city.kind == "town")
    return any(is_district_of(city, town) for city in cities) or any(
        _same("town", name, task.city) for name in (guess.city, town.name)
    )


def _unlisted_town(guess: Guess) -> str:
    """A village that no gazetteer lists can still be named: last, before its state and country."""
    towns = [
        part
        for part in unresolved_parts(guess.place)
        if any(map(str.isalpha, part)) and without_rank(part)[1] not in ("county", "state")
    ]
    return towns[-1] if towns else ""


def _same(kind: Kind, one: str, other: str) -> bool:
    """Whether two names are spelled alike, or are both names of one country, state or town."""
    if not (fold(one) and fold(other)):
        return False
    ours, theirs = (
        {entry.id for entry in named(name, villages=True) if entry.kind == kind}
        for name in (one, other)
    )
    return fold(one) == fold(other) or bool(ours & theirs)


def level_reward(guess: Guess | None, task: Task, beta: float = BETA) -> float:
    """GeoVista's reward: beta² for the right city, beta for the state and 1 for the country."""
    rewards = {"city": beta * beta, "state": beta, "country": 1.0, None: 0.0}
    return rewards[matched_level(guess, task) if guess else None]


REWARDS: Final[dict[str, Callable[[Episode, Task], float]]] = {
    "distance-ladder": lambda e, task: distance_ladder(e.guess, task) if e.guess else 0.0,
    "levels": lambda e, task: level_reward(e.guess, task),
    "city": lambda e, task: float(matched_level(e.guess, task) == "city") if e.guess else 0.0,
}


def reward_named(name: str) -> Callable[[Episode, Task], float]:
    return plugins.find("reward", name, REWARDS, callable)


def with_reward(
    episode: Episode, task: Task, reward: str | Mapping[str, float], beta: float
) -> Episode:
    """An episode with its `reward` filled in: one function's, or the weighted sum of several."""
    if isinstance(reward, str):
        return replace(episode, reward=_checked(reward, episode, task, beta))
    values = {name: _checked(name, episode, task, beta) for name in reward}
    total = math.fsum(weight * values[name] for name, weight in reward.items())
    return replace(episode, reward=total, rewards=values)


def _checked(name: str, episode: Episode, task: Task, beta: float) -> float:
    if name == "levels":
        return level_reward(episode.guess, task, beta)
    value: object = reward_named(name)(episode, task)
    if not (isinstance(value, numbers.Real) and math.isfinite(value)):
        raise InputError(f"the reward {name} gave {value!r} for task {task.id}, not a number")
    return float(value)
