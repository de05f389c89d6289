"""Benchmarks in the ways of MAPBench, GeoBench and GeoAgent: stratified samples over cities."""

import itertools
import logging
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final, TypeVar

from msgspec.structs import replace

from replaymap.agent.task import Task
from replaymap.datasets.candidates import PANORAMA, PHOTO, SATELLITE, Candidates
from replaymap.datasets.cities import City
from replaymap.datasets.synthetic import Split, is_in_split, with_stored_image
from replaymap.errors import InputError
from replaymap.geo.point import Point

log = logging.getLogger(__name__)

T = TypeVar("T")

_SPAWN: Final = "spawn"
_TYPES: Final = {
    "mapbench": (PHOTO,),
    "geobench": (PHOTO, PANORAMA, SATELLITE),
    "spawns": (_SPAWN,),
}
_GEOBENCH_PIXELS: Final = 1_000_000
_SAME_PLACE_M: Final = 50
_BAND_DEGREES: Final = 0.0005
"""Of latitude: a little more than `_SAME_PLACE_M`."""


class Benchmark:
    """Takes tasks in turn from each type of image, then each stratum, then each city."""

    def __init__(
        self,
        kind: str,
        candidates: Candidates,
        cities: Sequence[City],
        image_folder: Path,
        min_pixels: int | None,
    ) -> None:
        if kind not in _TYPES:
            raise InputError(f"--cities goes with --make {', '.join(_TYPES)}, and not {kind!r}")
        self._kind, self._candidates, self._folder = kind, candidates, image_folder
        self._cities = cities
        default_pixels = _GEOBENCH_PIXELS if kind == "geobench" else 0
        self._min_pixels = default_pixels if min_pixels is None else min_pixels

    def sample(self, split: Split, count: int) -> list[Task]:
        strata, places, found = defaultdict(list), _Places(), Counter[City]()
        for city in self._cities:
            strata[city.stratum].append(city)

        def tasks_in(city: City, data_type: str) -> Iterator[Task]:
            for task in self._tasks(city, data_type, split, places):
                found[city] += 1
                yield replace(task, extra=task.extra | {"kind": self._kind, "split": split})

        def tasks_of(data_type: str) -> Iterator[Task]:
            groups = ([tasks_in(city, data_type) for city in cities] for cities in strata.values())
            return _in_turn(map(_in_turn, groups))

        tasks = list(itertools.islice(_in_turn(map(tasks_of, _TYPES[self._kind])), count))
        listing = ", ".join(f"{city.name} {found[city]:,}" for city in self._cities)
        if len(tasks) < count:
            raise InputError(
                f"these cities give only {len(tasks):,} {self._kind} tasks for {split}.jsonl"
                + " (--all N draws from every place)" * (split != "all")
                + f": {listing}. Each is in a city's radius_km, {_SAME_PLACE_M} m from any other"
                + f", and has --min-pixels {self._min_pixels}" * bool(self._min_pixels)
            )
        if len({task.id for task in tasks}) < count:
            raise InputError("two of the photos have one name: put them all in one folder")
        groups = [[found[city] for city in cities] for cities in strata.values()]
        gap = max(max(counts) - min(counts) for counts in (*groups, list(map(sum, groups))))
        if gap > len(_TYPES[self._kind]):
            log.warning("%s.jsonl is uneven, as some cities have too little: %s", split, listing)
        return tasks

    def _tasks(self, city: City, data_type: str, split: Split, places: "_Places") -> Iterator[Task]:
        def is_wanted(point: Point) -> bool:
            is_free = places.is_new(point) and is_in_split(point, split)
            return is_free and self._city_at(point) is city

        source, pixels = self._candidates, self._min_pixels
        if data_type == _SPAWN:
            found = source.spawns(city, is_wanted)
        elif data_type == SATELLITE:
            # A view spans kilometres, so it could not be kept apart from the other split's.
            found = source.satellite(city, pixels) if split != "train" else iter(())
        else:
            found = source.images(city, is_wanted, data_type, pixels)
            if self._kind == "mapbench":
                found = itertools.chain(found, source.views(city, is_wanted, pixels))
        for task, image in found:
            if task.truth and data_type != SATELLITE:
                places.add(task.truth)
            yield _labelled(with_stored_image(task, image, self._folder) if image else task, city)

    def _city_at(self, point: Point) -> City | None:
        """The nearest of those that reach the point."""
        reaching = (city for city in self._cities if city.reaches(point))
        return min(reaching, key=lambda city: city.centre.distance_m(point), default=None)


class _Places:
    """The places that have a task, in bands of latitude."""

    def __init__(self) -> None:
        self._bands: dict[float, list[Point]] = defaultdict(list)

    def add(self, point: Point) -> None:
        self._bands[point.lat // _BAND_DEGREES].append(point)

    def is_new(self, point: Point) -> bool:
        band = point.lat // _BAND_DEGREES
        near = (other for step in (-1, 0, 1) for other in self._bands.get(band + step, ()))
        return all(point.distance_m(other) >= _SAME_PLACE_M for other in near)


def _labelled(task: Task, city: City) -> Task:
    """With all three levels of name. A task file's own come before the list's."""
    own = Task(id=task.id) if task.names_estimated else task
    return replace(
        task,
        city=own.city or city.name,
        state=own.state or city.state or city.name,  # A city state is its own.
        country=own.country or city.country,
        names_estimated=False,
        extra=task.extra | city.columns,
    )


def _in_turn(sources: Iterable[Iterator[T]]) -> Iterator[T]:
    """Round robin, until all have run out."""
    queue = deque(sources)
    while queue:
        source = queue.popleft()
        for item in itertools.islice(source, 1):
            yield item
            queue.append(source)
