"""Whether a snapshot can serve a task set, and whether it gives the answers away."""

import functools
import logging
import random
from collections import Counter
from collections.abc import Callable, Sequence
from statistics import fmean, median
from typing import Final

import msgspec

from replaymap.agent.blind import blind_reply, busiest_spot
from replaymap.agent.builtin_tools.maps import PAPER_ZOOM
from replaymap.agent.data_gaps import NEAR_M, has_map, pages_about, percent, place_name, places_near
from replaymap.agent.task import Task
from replaymap.agent.task_files import TasksOrPath, as_tasks
from replaymap.backends.base import Backend
from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import Search
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.evaluation.knows_city import accuracies
from replaymap.geo.datum import Datum
from replaymap.geo.point import Box, Point
from replaymap.providers.base import Provider
from replaymap.providers.registry import provider_named
from replaymap.scoring.grading import grade_all
from replaymap.scoring.metrics import Scores, summarise
from replaymap.scoring.protocols import FAIR, Prediction
from replaymap.snapshot.store import Snapshot, SnapshotName, open_snapshot
from replaymap.text.folding import fold

log = logging.getLogger(__name__)

KINDS: Final = ("places", "roads", "satellite", "streets", "pages")
_MOST_RESULTS: Final = 20


class Near(msgspec.Struct, frozen=True):
    """What the snapshot has around one task's label."""

    task: str
    places: int
    roads: int
    """Shapes and images of a road map, or else 1 for a vector tile. 0 if the tool gets no image."""
    satellite: int
    streets: int
    """Panoramas."""
    pages: int
    """The stored ones that a web search for `name` finds."""
    name: str
    """Of the place that the task shows, or else of the nearest."""


class Supply(msgspec.Struct, frozen=True):
    percent: float
    """Of the tasks that have any."""
    median: float


class Namesakes(msgspec.Struct, frozen=True):
    """Places elsewhere that a search for a task's `name` also finds: the agent's distractions."""

    mean: float
    none_percent: float
    """Of the tasks whose name has none, so that a search alone settles it."""


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    snapshot: str
    n: int
    radius_m: float
    supply: dict[str, Supply]
    tasks_recorded_for: int
    blind: Scores | None
    """Of an agent that never sees a task, and answers where the snapshot has the most."""
    knows_city: dict[str, float]
    """The accuracy of one that knows each label's city, and answers where that has the most."""
    city_centre: dict[str, float]
    """The accuracy of that city's centre. What `knows_city` gains over it is a leak."""
    namesake_tasks: int
    namesakes_offline: Namesakes | None
    namesakes_live: Namesakes | None
    tasks: list[Near]


def coverage(
    snapshot: SnapshotName | Snapshot,
    tasks: TasksOrPath,
    *,
    radius_m: float = NEAR_M,
    live: Backend | None = None,
    provider: str = "nominatim",
    sample: int = 50,
    satellite_zoom: int = PAPER_ZOOM,
) -> Coverage:
    """What `snapshot` has within `radius_m` of the labels of `tasks`, and whether it leaks them.

    A snapshot leaks if an agent can score by where it has data, without looking at the photo.
    For `sample` tasks it also searches `provider` for the place's name and counts the results:
    offline and, given the backend `live`, there too. Satellite imagery counts where it answers at
    `satellite_zoom`. Raises InputError if no task has coordinates.
    """
    snapshot = open_snapshot(snapshot)
    tasks = labels_for(snapshot, functools.partial(as_tasks, tasks))
    offline, dialect = ReplayBackend(snapshot), provider_named(provider)
    placed = [(task, truth) for task in tasks if (truth := task.truth)]
    if not placed:
        raise InputError("no task has coordinates, so nothing can be near one")
    rows = [_near(offline, task, truth, radius_m, satellite_zoom) for task, truth in placed]
    named = [(row.name, truth) for row, (_, truth) in zip(rows, placed, strict=True) if row.name]
    named = random.Random(0).sample(named, min(sample, len(named)))
    recorded_for = frozenset(snapshot.manifest.recorded_for)
    counts = {kind: [getattr(row, kind) for row in rows] for kind in KINDS}
    knows_city, city_centre = accuracies(snapshot, [truth for _, truth in placed])
    return Coverage(
        snapshot=snapshot.version,
        n=len(rows),
        radius_m=radius_m,
        supply={kind: Supply(percent(found), median(found)) for kind, found in counts.items()},
        tasks_recorded_for=sum(task.hash in recorded_for for task in tasks),
        blind=_blind_scores(snapshot, [task for task, _ in placed]),
        knows_city=knows_city,
        city_centre=city_centre,
        namesake_tasks=len(named),
        namesakes_offline=_namesakes(offline, dialect, named, radius_m),
        namesakes_live=_namesakes(live, dialect, named, radius_m) if live else None,
        tasks=rows,
    )


def labels_for(snapshot: Snapshot, load: Callable[..., Sequence[Task]]) -> Sequence[Task]:
    """Calls `load(photos=...)`. Photos only identify the tasks that data was recorded for."""
    if snapshot.manifest.recorded_for:
        try:
            return load(photos=True)
        except InputError as error:
            tasks = load(photos=False)
            log.warning("Tasks that steered recording can't be counted without photos: %s", error)
            return tasks
    return load(photos=False)


def _near(
    backend: ReplayBackend, task: Task, truth: Point, radius_m: float, satellite_zoom: int
) -> Near:
    snapshot, box = backend.snapshot, Box.around(truth, radius_m)
    places = places_near(snapshot, truth, radius_m)
    name = place_name(task, places)
    images = Counter(picture.layer for picture in snapshot.pictures.intersecting(box))
    roads = len(snapshot.shapes.intersecting(box)) + images["road"]
    has_satellite = has_map(backend, truth, "satellite", satellite_zoom)
    return Near(
        task.id,
        places=len(places),
        roads=max(1, roads) if has_map(backend, truth, "road", PAPER_ZOOM) else 0,
        satellite=images["satellite"] if has_satellite else 0,
        streets=len(snapshot.panoramas.intersecting(box)),
        pages=len(pages_about(backend, name or task.city)),
        name=name,
    )


def _namesakes(
    backend: Backend, provider: Provider, named: Sequence[tuple[str, Point]], radius_m: float
) -> Namesakes | None:
    @functools.cache
    def called(name: str) -> list[Place]:
        places = backend.ask(provider, Search(name, limit=_MOST_RESULTS)).answer.places
        return [p for p in places if fold(name) in map(fold, (p.name, *p.names.values()))]

    counts = [
        sum(place.point.distance_m(truth) > radius_m for place in called(name) if place.point)
        for name, truth in named
    ]
    if not counts:
        return None
    return Namesakes(round(fmean(counts), 2), percent(not count for count in counts))


def _blind_scores(snapshot: Snapshot, tasks: Sequence[Task]) -> Scores | None:
    if (spot := busiest_spot(snapshot)) is None:
        return None
    reply = blind_reply(spot, Datum.WGS84)
    return summarise(grade_all([Prediction(task, reply, Datum.WGS84) for task in tasks], FAIR))
