"""Statistics of episodes: turns, stop reasons, tool calls, and the error after each turn."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import msgspec

from replaymap.agent.episode import Episode
from replaymap.core.messages import Source
from replaymap.scoring.metrics import Grades

_SOURCES = (Source.RECORDED, Source.SIMULATED, Source.MISS)

ErrorPath = tuple[bool | None, list[float]]
"""Whether an episode ended with the right city, and its error in km after each turn."""


class Step(msgspec.Struct, frozen=True):
    """Mean errors after some turns. An episode that has ended keeps its last guess."""

    mean_km: float
    improvement_km: float
    """Since the first turn. Above zero is closer."""
    improvement_by_city_km: dict[str, float]
    """The same, for episodes that ended with the `right` city and with a `wrong` one."""


class EpisodeStats(msgspec.Struct, frozen=True, kw_only=True):
    episodes: int
    reward: float
    turns: float
    reply_chars: float
    """These three are means over episodes."""
    stops: dict[str, int]
    actions: dict[str, int]
    """Tool calls by name, but for those in `tool_errors`."""
    tool_errors: int
    blocked_moves: int
    """Moves that failed for want of a recording."""
    calls: int
    """Requests to the backend for what the model was shown."""
    sources: dict[str, float]
    """The percentage of those that were `recorded`, `simulated` and a `miss`."""
    steps: list[Step]
    """By turn, for agents that guess as they go."""


def episode_stats(episodes: Sequence[Episode], grades: Grades) -> EpisodeStats:
    turns = [turn for episode in episodes for turn in episode.turns]
    paths = error_paths(episodes, grades)
    sources = Counter(call.source for episode in episodes for call in episode.receipts)
    calls = sources.total()
    return EpisodeStats(
        episodes=len(episodes),
        reward=round(fmean(episode.reward for episode in episodes), 4),
        turns=round(len(turns) / len(episodes), 2),
        reply_chars=round(sum(len(turn.reply) for turn in turns) / len(episodes), 1),
        stops=count_names(episode.stop.value for episode in episodes),
        actions=count_names(name for episode in episodes for name in actions_of(episode)),
        tool_errors=sum(seen.error for episode in episodes for seen in episode.observations),
        blocked_moves=sum(episode.blocked_moves for episode in episodes),
        calls=calls,
        sources={each.value: round(100 * sources[each] / (calls or 1), 2) for each in _SOURCES},
        steps=[_step(paths, turn) for turn in range(max((len(km) for _, km in paths), default=0))],
    )


def actions_of(episode: Episode) -> list[str]:
    """The names of its tool calls that were no errors."""
    return [
        t.call.name for t in episode.turns if t.call and t.observation and not t.observation.error
    ]


def count_names(names: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(names).items()))


def error_paths(episodes: Sequence[Episode], grades: Grades) -> list[ErrorPath]:
    """Of the episodes that had a position from their first turn on."""
    if not any(turn.guess for episode in episodes for turn in episode.turns[:-1]):
        return []
    truths = {task.id: task.truth for task in grades.tasks}
    cities = {(grade.task, grade.sample): grade.levels.get("city") for grade in grades.answers}
    paths: list[ErrorPath] = []
    for episode in episodes:
        points = [turn.guess and turn.guess.point for turn in episode.turns]
        if points and points[0] and (truth := truths[episode.task]):
            errors_km: list[float] = []
            for point in points:
                error_m = grades.protocol.distance_m(point, truth) if point else None
                errors_km.append(errors_km[-1] if error_m is None else error_m / 1000)
            paths.append((cities.get((episode.task, episode.sample)), errors_km))
    return paths


def _step(paths: Sequence[ErrorPath], turn: int) -> Step:
    now = [(city, km[0], km[min(turn, len(km) - 1)]) for city, km in paths]
    by_city = {
        name: round(fmean(gains), 3)
        for name, outcome in (("right", True), ("wrong", False))
        if (gains := [first - last for city, first, last in now if city is outcome])
    }
    mean_km = fmean(last for _, _, last in now)
    return Step(round(mean_km, 3), round(fmean(first - last for _, first, last in now), 3), by_city)
