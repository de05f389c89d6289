"""A perspective view of an equirectangular photograph."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from replaymap.errors import needs_extra
from replaymap.images import sized_lru_cache
from replaymap.simulate.streets.camera import Camera

with needs_extra("imagery"):
    import cv2

# Workers are processes, and a pool of threads does not survive a fork.
cv2.setNumThreads(0)

_STEPS_PER_PX = 32
"""Positions on this grid are exact in every path of OpenCV, so pixels don't depend on the CPU."""

Map = NDArray[np.float32]


def perspective_view(sphere: NDArray[np.uint8], heading: float, camera: Camera) -> Image.Image:
    """`sphere` has four channels, and its middle column looks along `heading`."""
    height, width = sphere.shape[:2]
    across, down = _remap_tables(camera._replace(heading=0), width, height)
    turn = ((camera.heading - heading) / 360 + 0.5) % 1 * width - 0.5
    across = across + np.float32(round(turn * _STEPS_PER_PX) / _STEPS_PER_PX)
    pixels = cv2.remap(sphere, across, down, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
    return Image.frombuffer("RGBX", (camera.width, camera.height), pixels, "raw", "RGBX", 0, 1)


@sized_lru_cache(48)
def _remap_tables(camera: Camera, width: int, height: int) -> tuple[Map, Map]:
    """The source column (from the middle) and row of each pixel of a view that faces north."""
    _, down, ahead = camera.axes
    # The left half mirrors the right.
    east = np.arange(camera.width // 2, camera.width) + 0.5 - camera.width / 2
    y = (np.arange(camera.height) + 0.5 - camera.height / 2)[:, None]
    north, up = (ahead[axis] * camera.focal_px + down[axis] * y for axis in (1, 2))
    columns = _on_grid(np.arctan2(east, north) * (width / math.tau))
    from_zenith = np.arctan2(np.sqrt(east**2 + north**2), up)
    rows = _on_grid(from_zenith * (height / math.pi) - 0.5).clip(0, height - 1)
    mirrored = np.s_[:, : -1 - camera.width // 2 : -1]
    return np.hstack((-columns[mirrored], columns)), np.hstack((rows[mirrored], rows))


def _on_grid(positions: NDArray[np.float64]) -> Map:
    return np.rint(positions * _STEPS_PER_PX).astype(np.float32) / np.float32(_STEPS_PER_PX)
