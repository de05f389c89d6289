"""Whether a snapshot has data for a system's tools: at all, and where each task is."""

import logging
import random
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Final

import msgspec

from replaymap.agent.builtin_tools.maps import tool_view
from replaymap.agent.geocoding import resolve_area
from replaymap.agent.system_spec import System
from replaymap.agent.task import Task
from replaymap.agent.tool import Need
from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import WebSearch
from replaymap.core.records import Page
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.snapshot.store import Snapshot

log = logging.getLogger(__name__)

NEAR_M: Final = 500
_MAX_TASKS: Final = 5000
_MAX_PAGES: Final = 20
_SMALL_VIEW_PX: Final = 32
_NEEDED_DATA: Final = {
    "photo": "photos in the tasks",
    "places": "places in the snapshot",
    "roads": "shapes, vector tiles or road maps in the snapshot",
    "satellite": "satellite images in the snapshot",
    "streets": "panoramas in the snapshot",
    "pages": "web pages or places in the snapshot",
}


class DataGaps(msgspec.Struct, frozen=True):
    n: int
    """Tasks that were checked: all, or a seeded sample of a large set."""
    percent: float
    """Of those tasks, for which none of the tools has data."""
    by_layer: dict[str, float]
    """For each kind of data that the tools read, the percentage of tasks that have none."""

    def __str__(self) -> str:
        gaps = ", ".join(f"{layer} {share:g}%" for layer, share in self.by_layer.items() if share)
        detail = f" (missing: {gaps})" if gaps else ""
        if not self.percent:
            return f"All {self.n:,} tasks have data for the tools in use{detail}"
        return f"{self.percent:g}% of {self.n:,} tasks have no data for the tools in use{detail}"


def require_data(snapshot: Snapshot, system: System, tasks: Sequence[Task] = ()) -> None:
    """Refuses a system with a tool that could only fail. Given the tasks, that includes zooming."""
    for need in sorted(system.needs):
        if not _has(snapshot, tasks, need):
            names = ", ".join(tool.name for tool in system.toolset if tool.needs == need)
            advice = f": add some, or run without {names}" if names and need != "streets" else ""
            raise InputError(
                f"{system.name} needs {_NEEDED_DATA[need]}, and there are none{advice}"
            )


def _has(snapshot: Snapshot, tasks: Sequence[Task], need: Need) -> bool:
    layers = (picture.layer for picture in snapshot.pictures)
    match need:
        case "photo":
            return not tasks or any(task.image for task in tasks)
        case "places":
            return bool(snapshot.places)
        case "roads":
            return bool(snapshot.shapes or snapshot.tiles) or "road" in layers
        case "satellite":
            return "satellite" in layers
        case "streets":
            return bool(snapshot.panoramas)
        case "pages":
            # A simulated web search also describes the snapshot's places.
            return bool(snapshot.pages or snapshot.places)


def find_gaps(backend: ReplayBackend, tasks: Sequence[tuple[Task, System]]) -> DataGaps | None:
    """What the tools lack for each task. None if no tool reads the snapshot."""
    wanted = [(task, system, layers) for task, system in tasks if (layers := _layers(system))]
    if not wanted:
        return None
    wanted = random.Random(0).sample(wanted, min(_MAX_TASKS, len(wanted)))
    lacks = [
        {layer: not _has_near(backend, task, layer, system) for layer in layers}
        for task, system, layers in wanted
    ]
    by_layer: dict[str, float] = {
        layer: percent(each[layer] for each in lacks if layer in each)
        for layer in sorted(set().union(*lacks))
    }
    return DataGaps(len(lacks), percent(all(each.values()) for each in lacks), by_layer)


def percent(outcomes: Iterable[object]) -> float:
    """The share of them that are true."""
    return round(100 * fmean(map(bool, outcomes)), 2)


def log_gaps(gaps: DataGaps | None) -> None:
    if gaps:
        log.log(logging.WARNING if gaps.percent else logging.INFO, "%s.", gaps)


def _layers(system: System) -> set[Need]:
    layers = system.needs - {"photo"}
    return layers | {"places"} if "pages" in layers else layers  # A web search describes them too.


def _has_near(backend: ReplayBackend, task: Task, layer: Need, system: System) -> bool:
    snapshot = backend.snapshot
    point = task.truth or resolve_area(", ".join((task.city, task.state, task.country))).point
    if point is None or (backend.strict and not snapshot.exchanges):
        return False
    match layer:
        case "places":
            # The smaller circles spare reading a thousand places in a city.
            return any(places_near(snapshot, point, NEAR_M / part) for part in (32, 12, 4, 1))
        case "streets":
            return bool(snapshot.panoramas.intersecting(Box.around(point, NEAR_M)))
        case "pages":
            name = snapshot.pages and place_name(task, places_near(snapshot, point, NEAR_M))
            return bool(pages_about(backend, name or task.city))
    return has_map(backend, point, "road" if layer == "roads" else layer, system.zoom_for(layer))


def places_near(snapshot: Snapshot, point: Point, radius_m: float) -> list[str]:
    """Their names, which may be empty, from the nearest out."""
    found = (
        (distance_m, place.label)
        for place in snapshot.places.intersecting(Box.around(point, radius_m))
        if place.point and (distance_m := place.point.distance_m(point)) <= radius_m
    )
    return [name for _, name in sorted(found)]


def place_name(task: Task, near: Sequence[str]) -> str:
    """Of the place that a task shows, or else of the nearest."""
    return task.extra.get("name") or next(filter(None, near), "")


def pages_about(backend: ReplayBackend, name: str) -> list[Page]:
    """The stored web pages that a search finds, without those that it writes about places."""
    stored = backend.snapshot.pages
    found = backend.simulator.answer(WebSearch(name, _MAX_PAGES)).pages if stored and name else ()
    return [page for page in found if stored.get(page.key)]


def has_map(backend: ReplayBackend, point: Point, layer: str, zoom: int) -> bool:
    """Whether the map tools get an image there. One that is too coarse for them does not count."""
    view = tool_view(point, layer, zoom)
    # A small view is quicker. Imagery must cover the centre, but a road may be off to one side.
    small = msgspec.structs.replace(view, width=_SMALL_VIEW_PX, height=_SMALL_VIEW_PX)
    views = (small, view) if layer == "road" else (small,)
    return any(backend.simulator.answer(each).picture for each in views)
