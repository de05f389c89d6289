"""A synthetic street: flat ground, extruded buildings and signs, by the painter's algorithm."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor, ImageDraw

from replaymap.simulate.maps import style as styles
from replaymap.simulate.maps.canvas import SUPERSAMPLING
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.streets.camera import NEAR, Camera, Vectors, outline_of
from replaymap.simulate.streets.signs import StreetSign, sign_image, signs_in
from replaymap.simulate.streets.surroundings import EYE_M, Surroundings, group_indices, lengths

_SKY, _PAVING, _ASPHALT, _POST = "#bcd8f0", "#b9b5ad", "#55575c", "#3a3a3e"
_AREAS = {
    **dict.fromkeys((styles.SEA, styles.WATER), "#5b8db5"),
    **dict.fromkeys((styles.FIELD, styles.PARK, styles.PITCH), "#7fa862"),
    styles.WOOD: "#55804a",
    styles.SAND: "#d9c9a0",
}
_LINES = {
    **dict.fromkeys((styles.STREAM, styles.RIVER), "#5b8db5"),
    styles.PATH: _PAVING,
    styles.WALKWAY: "#a39c92",
    **dict.fromkeys((styles.SERVICE, *styles.ROADS[1:]), _ASPHALT),
}
_PAINTS = ("#e6d5b0", "#d9b38c", "#c98f75", "#dcdcd4", "#b9c2c4", "#e8c9b8", "#cfc7a4")
_FACADES = np.array(list(map(ImageColor.getrgb, _PAINTS)))
_GLASS = (70, 88, 108)
_BAY_M, _STOREY_M, _WINDOWS_WITHIN_M = 3.4, 3.2, 90
_HAZE_M = 420

# A segment's outline, in half widths along and across it, for its start and then its end.
_CAPSULE = np.array([(0, 1), (-0.87, 0.5), (-0.87, -0.5), (0, -1)])


class Faces(NamedTuple):
    corners: Vectors
    """Faces, their corners, and east, north and up."""
    colours: NDArray[np.float64]


class Scene(NamedTuple):
    corners: Vectors
    ends: NDArray[np.int64]
    """The row after each face's last corner."""
    colours: NDArray[np.uint8]
    signs: tuple[StreetSign, ...]


def scene_of(around: Surroundings) -> Scene:
    signs = signs_in(around)
    groups = [*_ground(around), _buildings(around), *map(_post, signs)]
    counts = np.concatenate([[corners.shape[1]] * len(corners) for corners, _ in groups])
    return Scene(
        np.concatenate([corners.reshape(-1, 3) for corners, _ in groups]),
        counts.astype(np.int64).cumsum(),
        np.concatenate([colours for _, colours in groups]).astype(np.uint8),
        signs,
    )


def paint(scene: Scene, camera: Camera) -> Image.Image:
    width, height = camera.width * SUPERSAMPLING, camera.height * SUPERSAMPLING
    large = camera._replace(width=width, height=height)
    canvas = Image.new("RGB", (width, height), _SKY)
    draw = ImageDraw.Draw(canvas)
    projected = large.project(scene.corners)
    x, y, depth = projected.T
    starts = np.concatenate(([0], scene.ends[:-1]))
    beyond = np.stack((depth < NEAR, x < 0, y < 0, x > width * depth, y > height * depth))
    shown = ~np.logical_and.reduceat(beyond, starts, axis=1).any(axis=0)
    faces = (column[shown].tolist() for column in (starts, scene.ends, scene.colours))
    for start, end, colour in zip(*faces, strict=True):
        draw.polygon(outline_of(projected[start:end].tolist()), tuple(colour))
    for sign in scene.signs:
        image, plane = sign_image(sign.text, sign.is_street), sign.plane
        height_px = -plane.down[2] / sign.distance_m * large.focal_px
        large.paste(canvas, image.reduce(max(1, int(image.height / height_px))), plane)
    return canvas.reduce(SUPERSAMPLING)


def _ground(around: Surroundings) -> Iterator[Faces]:
    yield _flat(1e4 * np.array([[(-1, -1), (-1, 1), (1, 1), (1, -1)]]), _PAVING)
    for style, colour in _AREAS.items():
        for start, count in around.parts(style, Role.FILL)[["start", "count"]].tolist():
            yield _flat(around.points[None, start : start + count], colour)
    for style, colour in _LINES.items():
        starts, ends, _ = around.segments(around.parts(style, Role.STROKE))
        along = (ends - starts) * (max(2, style.width_m) / 2 / lengths(ends - starts))[:, None]
        across = along[:, ::-1] * (-1, 1)
        cap = _CAPSULE[:, :1] * along[:, None] + _CAPSULE[:, 1:] * across[:, None]
        yield _flat(np.hstack((starts[:, None] + cap, ends[:, None] - cap)), colour)


def _flat(outlines: Vectors, colour: str) -> Faces:
    corners = np.dstack((outlines, np.full(outlines.shape[:2], -EYE_M)))
    return Faces(corners, np.tile(ImageColor.getrgb(colour), (len(corners), 1)))


def _upright(starts: Vectors, ends: Vectors, bottoms_m: Vectors, tops_m: Vectors) -> Vectors:
    corners = (starts, bottoms_m), (ends, bottoms_m), (ends, tops_m), (starts, tops_m)
    return np.stack([np.column_stack((spot, up - EYE_M)) for spot, up in corners], axis=1)


def _buildings(around: Surroundings) -> Faces:
    """Walls are cut into bays, which are narrow enough to be sorted by distance."""
    walls = around.walls
    steps = walls.ends - walls.starts
    counts = np.rint(lengths(steps) / _BAY_M).clip(1).astype(int)
    wall, nth = group_indices(counts)
    steps = (steps / counts[:, None])[wall]
    starts, heights_m = walls.starts[wall] + nth[:, None] * steps, walls.heights_m[wall]
    bays = _upright(starts, starts + steps, 0 * heights_m, heights_m)
    sunlight = 0.85 + (steps * (0.13, -0.07)).sum(axis=1) / lengths(steps)
    facades = _FACADES[walls.seeds[wall] % len(_FACADES)] * sunlight[:, None]

    distances = lengths(starts + steps / 2)
    has_windows = (distances < _WINDOWS_WITHIN_M) & (lengths(steps) > 2)
    bay, storey = group_indices((heights_m / _STOREY_M).astype(int) * has_windows)
    # Shop windows are wider, and reach nearly to the ground.
    inset, sills_m = np.where(storey, 0.3, 0.14)[:, None], np.where(storey, 1.0, 0.5)
    left, right = starts[bay] + inset * steps[bay], starts[bay] + (1 - inset) * steps[bay]
    windows = _upright(left, right, storey * _STOREY_M + sills_m, storey * _STOREY_M + 2.6)

    distances = np.concatenate((distances, distances[bay]))
    colours = np.concatenate((facades, np.tile(_GLASS, (len(bay), 1))))
    colours += (ImageColor.getrgb(_SKY) - colours) * (distances / _HAZE_M).clip(0, 1)[:, None]
    order = np.argsort(-distances, kind="stable")
    return Faces(np.concatenate((bays, windows))[order], colours[order])


def _post(sign: StreetSign) -> Faces:
    corner, across, down = sign.plane
    middle, half = corner + across / 2 + down / 2, across[None, :2] * 0.05 / lengths(across)
    corners = _upright(middle[:2] - half, middle[:2] + half, np.zeros(1), middle[2:] + EYE_M)
    return Faces(corners, np.array([ImageColor.getrgb(_POST)]))
