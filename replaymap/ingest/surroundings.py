"""Plans that record around tasks, with decoy areas so that coverage does not leak the labels."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Final

from replaymap.agent.task import Task, spawn_query
from replaymap.core.queries import FindPanorama
from replaymap.errors import InputError
from replaymap.geo import gazetteer
from replaymap.geo.ellipsoid import moved
from replaymap.geo.point import Box, Point
from replaymap.ingest.areas import Area
from replaymap.ingest.plans import Job
from replaymap.ingest.sweeps import Sweep, plan_area, plan_walk

RADIUS_M: Final = 500
DECOYS: Final = 3
MOVES: Final = 8

_SAME_TOWN_M: Final = (2_000, 8_000)
_TOWN_CENTRE_M: Final = 4_000
_OTHER_TOWN_M: Final = 50_000


def plan_tasks(
    tasks: Sequence[Task],
    sweeps: Sequence[Sweep],
    *,
    radius_m: float = RADIUS_M,
    decoys: int = DECOYS,
    moves: int = MOVES,
) -> list[Job]:
    """Sweeps a square around each task and each of its decoys, task by task.

    A street-view task gets what `moves` moves can reach from its start, and no decoys: its agent
    has no way to look elsewhere.
    """
    if not radius_m > 0:
        raise InputError("the radius must be above 0 metres")
    plan: list[Job] = []
    for task in tasks:
        walked = [sweep for sweep in sweeps if sweep.walks and task.panorama]
        jobs = [plan_walk(sweep.provider, _spawn(task, sweep), moves) for sweep in walked]
        if swept := [sweep for sweep in sweeps if sweep not in walked]:
            for centre in centres(task, radius_m, decoys):
                jobs += plan_area(Area.of_box(Box.around(centre, radius_m)), swept)
        plan += [replace(job, tasks=(task.hash,)) for job in jobs]
    return plan


def centres(task: Task, radius_m: float, decoys: int) -> list[Point]:
    """The centres of a task's own area and of its decoys, shuffled.

    They come in pairs, a few kilometres apart: one pair in the task's town, and the others in
    other towns of its country. So neither a town nor a spot in it stands out.
    """
    if (truth := task.truth) is None:
        raise InputError(f"task {task.id} has no coordinates to record around")
    # Seeded, so that a run resumes with the same areas.
    rng = random.Random(task.hash)
    spots = _pairs(rng, truth, _scattered(rng, truth, 0, radius_m / 2))
    chosen = [next(spots) for _ in range(1 + decoys)]
    rng.shuffle(chosen)
    return chosen


def _pairs(rng: random.Random, truth: Point, first: Point) -> Iterator[Point]:
    yield from (first, _scattered(rng, first, *_SAME_TOWN_M))
    home = gazetteer.towns_of(gazetteer.nearest_town(truth).country_code)
    far = [town for town in home if truth.distance_m(town.point) > _OTHER_TOWN_M] or home
    while True:
        [town] = rng.choices(far, [town.population + 1 for town in far])
        first = _scattered(rng, town.point, 0, _TOWN_CENTRE_M)
        yield from (first, _scattered(rng, first, *_SAME_TOWN_M))


def _scattered(rng: random.Random, centre: Point, nearest_m: float, farthest_m: float) -> Point:
    distance_m = rng.uniform(nearest_m**2, farthest_m**2) ** 0.5
    return moved(centre, rng.uniform(0, 360), distance_m)


def _spawn(task: Task, sweep: Sweep) -> FindPanorama:
    if task.panorama.partition(":")[0] != sweep.provider.name:
        raise InputError(
            f"task {task.id} starts at {task.panorama}, which is no panorama of "
            f"{sweep.provider.name}'s"
        )
    return spawn_query(task.panorama)
