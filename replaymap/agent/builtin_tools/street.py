"""GeoAgent's actions in street view. None of their text says where the agent is."""

import functools
import random
from collections.abc import Sequence
from typing import Final

import PIL.Image
from msgspec.structs import replace

from replaymap.agent.task import spawn_query
from replaymap.agent.tool import Observation, Parameter, Pose, Tool, ToolCall, ToolContext
from replaymap.core.imagery import Link, Panorama
from replaymap.core.messages import Source
from replaymap.core.queries import FindPanorama, StreetView
from replaymap.errors import InputError
from replaymap.geo.ellipsoid import moved
from replaymap.models.chat import Image

PROVIDER: Final = "google"
TILT_DEGREES: Final = 20
NO_ROAD: Final = "No road leads this way."
PROBE_HEADINGS: Final = range(0, 360, 45)

_STEEPEST_DEGREES: Final = 80
_AHEAD_DEGREES: Final = 45
_GRID_TILE_PX: Final = 512
# Panoramas are about ten metres apart. A probe reaches the next one, but not this one.
_PROBE_M: Final = 12
_BLOCKED: Final = Observation(
    "There is no imagery that way, so your view is unchanged.", blocked=True
)


def panorama_query(key: str) -> FindPanorama:
    return replace(spawn_query(key), links=True)


def view_query(key: str, heading: float, pitch: float = 0.0) -> StreetView:
    return StreetView(FindPanorama(key), heading, pitch, fov=90, width=640, height=640)


def probe_query(panorama: Panorama, heading: float) -> FindPanorama:
    """Looks for a neighbour at the nearest of `PROBE_HEADINGS`, which `record --tasks` all asks."""
    step = PROBE_HEADINGS.step
    near = moved(panorama.point, round(heading / step) * step % 360, _PROBE_M)
    return FindPanorama(near=near, radius_m=_PROBE_M - 1)


def link_ahead(panorama: Panorama, heading: float) -> Link | None:
    """The link nearest to a heading, if it is within the view."""

    def off_by(link: Link) -> float:
        return abs((link.heading - heading + 180) % 360 - 180)

    ahead = (link for link in panorama.links if off_by(link) <= _AHEAD_DEGREES)
    return min(ahead, key=lambda link: (off_by(link), link.panorama), default=None)


def spawn(context: ToolContext, key: str, heading: float) -> None:
    """Puts the agent at the start, and leaves its first view in `context.shown`."""
    panorama = _panorama(context, key)
    if panorama is None or _move_to(context, Pose(panorama, heading)).blocked:
        raise InputError(f"the snapshot has no view from the panorama {key}: see record --tasks")
    context.start = context.pose


def show_view_grid(context: ToolContext, *, and_after_a_move: bool) -> int:
    """Shows north, east, south and west in one image. Returns how many views or moves failed."""
    views, blocked = _cardinal_views(context), 0
    if and_after_a_move:
        blocked += _move_forward(context).blocked
        views += _cardinal_views(context)
    context.shown = _grid(views)
    return blocked + views.count(None)


def random_action(tools: Sequence[Tool], rng: random.Random) -> ToolCall:
    tool = rng.choice(tools)
    return ToolCall(tool.name, {each.name: rng.randrange(360) for each in tool.parameters})


def bearings(pose: Pose) -> str:
    return f"You face {pose.heading:.0f}° from north, tilted {pose.pitch:.0f}°."


def _rotate(context: ToolContext, degrees: float) -> Observation:
    return _move_to(context, replace(_pose(context), heading=degrees % 360))


def _turn(context: ToolContext, by: float) -> Observation:
    return _rotate(context, _pose(context).heading + by)


def _tilt(context: ToolContext, by: float) -> Observation:
    pose = _pose(context)
    pitch = max(-_STEEPEST_DEGREES, min(pose.pitch + by, _STEEPEST_DEGREES))
    return _move_to(context, replace(pose, pitch=float(pitch)))


def _move_forward(context: ToolContext) -> Observation:
    pose = _pose(context)
    here, dead_end = pose.panorama, Observation(f"{NO_ROAD} {bearings(pose)}")
    if link := link_ahead(here, pose.heading):
        there = _panorama(context, link.panorama)
    elif here.origin == PROVIDER and all(link.inferred for link in here.links):
        # Google's metadata names no neighbours, so only Google can say that there is none.
        there = next(iter(context.ask(PROVIDER, probe_query(here, pose.heading)).panoramas), None)
        is_known = context.calls[-1].source is not Source.MISS
        if is_known and (there is None or there.key == here.key):
            return dead_end
    else:
        return dead_end
    return _move_to(context, replace(pose, panorama=there)) if there else _BLOCKED


def _return_start(context: ToolContext) -> Observation:
    return _move_to(context, context.start or _pose(context))


def _pose(context: ToolContext) -> Pose:
    assert context.pose, "a system with street-view actions opens on a street"
    return context.pose


def _move_to(context: ToolContext, pose: Pose) -> Observation:
    view = _view(context, pose)
    if view is None:
        return _BLOCKED
    context.pose, context.shown = pose, view
    return Observation(bearings(pose), (view,))


def _panorama(context: ToolContext, key: str) -> Panorama | None:
    return next(iter(context.ask(PROVIDER, panorama_query(key)).panoramas), None)


def _view(context: ToolContext, pose: Pose) -> Image | None:
    return context.image(PROVIDER, view_query(pose.panorama.key, pose.heading, pose.pitch))


def _cardinal_views(context: ToolContext) -> list[Image | None]:
    panorama = _pose(context).panorama
    return [_view(context, Pose(panorama, heading)) for heading in (0.0, 90.0, 180.0, 270.0)]


def _grid(views: Sequence[Image | None]) -> Image:
    """In two rows, with grey for a view that is missing."""
    columns, side = len(views) // 2, _GRID_TILE_PX
    grid = PIL.Image.new("RGB", (columns * side, 2 * side), "grey")
    for index, view in enumerate(views):
        if view:
            row, column = divmod(index, columns)
            grid.paste(view.pixels().resize((side, side)), (column * side, row * side))
    return Image.of_pixels(grid)


_action = functools.partial(Tool, needs="streets")

ACTIONS: Final = (
    _action(
        "ROTATE",
        "Face a compass heading.",
        (Parameter("degrees", "number", "From 0 to 360, clockwise from north."),),
        _rotate,
    ),
    _action("ROTATE_LEFT", "Turn 90° left.", (), functools.partial(_turn, by=-90)),
    _action("ROTATE_RIGHT", "Turn 90° right.", (), functools.partial(_turn, by=90)),
    _action("ROTATE_BEHIND", "Turn around.", (), functools.partial(_turn, by=180)),
    _action("LOOK_UP", "Tilt up 20°.", (), functools.partial(_tilt, by=TILT_DEGREES)),
    _action("LOOK_DOWN", "Tilt down 20°.", (), functools.partial(_tilt, by=-TILT_DEGREES)),
    _action("MOVE_FORWARD", "Advance along the road that you face.", (), _move_forward),
    _action("RETURN_START", "Go back to where you began.", (), _return_start),
)
