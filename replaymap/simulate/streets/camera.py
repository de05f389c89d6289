"""A pinhole camera at the origin of an east-north-up (ENU) frame.

Nothing here multiplies matrices: BLAS rounds differently from one CPU to the next.
"""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops, ImageDraw

Vectors = NDArray[np.float64]

NEAR = 0.05
"""The depth of the near clipping plane."""


def direction(heading: float, pitch: float = 0) -> Vectors:
    """The unit vector of a compass heading, tilted upward."""
    heading, pitch = math.radians(heading), math.radians(pitch)
    level = math.cos(pitch)
    return np.array([level * math.sin(heading), level * math.cos(heading), math.sin(pitch)])


class Plane(NamedTuple):
    """A flat image in space: its top left corner, and its top and left edges."""

    corner: Vectors
    across: Vectors
    down: Vectors

    @property
    def corners(self) -> Vectors:
        corner, across, down = self
        return np.array([corner, corner + across, corner + across + down, corner + down])


class Camera(NamedTuple):
    heading: float
    pitch: float
    fov: float
    """Degrees from the left edge to the right."""
    width: int
    height: int

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(math.radians(self.fov) / 2)

    @property
    def axes(self) -> tuple[Vectors, Vectors, Vectors]:
        """Right, down and ahead."""
        right, down = direction(self.heading + 90), direction(self.heading, self.pitch - 90)
        return right, down, direction(self.heading, self.pitch)

    @property
    def image_plane(self) -> Plane:
        """The rectangle in space, at the focal length, that this camera's pixels lie on."""
        right, down, ahead = self.axes
        across, down = right * self.width, down * self.height
        return Plane(ahead * self.focal_px - across / 2 - down / 2, across, down)

    def project(self, points: Vectors) -> Vectors:
        """Homogeneous coordinates (x, y, depth): the pixel is x and y divided by the depth."""
        east, north, up = points.T
        x, y, depth = (east * axis[0] + north * axis[1] + up * axis[2] for axis in self.axes)
        x = self.focal_px * x + self.width / 2 * depth
        y = self.focal_px * y + self.height / 2 * depth
        return np.column_stack((x, y, depth))

    def paste(self, canvas: Image.Image, image: Image.Image, plane: Plane) -> None:
        """Draws an RGBA image that lies on a plane, by homography."""
        outline = np.reshape(outline_of(self.project(plane.corners).tolist()), (-1, 2))
        if not len(outline):
            return
        size = self.width, self.height
        left, top = np.floor(outline.min(axis=0)).clip(0, size).astype(int).tolist()
        right, bottom = np.ceil(outline.max(axis=0)).clip(0, size).astype(int).tolist()
        corner, across, down = self.project(np.array(plane))
        # The rows of an inverse, up to a factor, are the cross products of the columns.
        inverse = np.cross([down, corner, across], [corner, across, down])
        inverse *= [[image.width], [image.height], [1]]
        inverse[:, 2] += inverse[:, 0] * left + inverse[:, 1] * top
        if left == right or top == bottom or not inverse[2, 2]:
            return
        piece = image.transform(
            (right - left, bottom - top),
            Image.Transform.PERSPECTIVE,
            (inverse / inverse[2, 2]).ravel()[:8].tolist(),
            Image.Resampling.BILINEAR,
        )
        # The transform also shows what is behind the camera, upside down.
        ahead = Image.new("L", piece.size)
        ImageDraw.Draw(ahead).polygon((outline - (left, top)).ravel().tolist(), 255)
        canvas.paste(piece, (left, top), ImageChops.darker(ahead, piece.getchannel("A")))


def outline_of(projected: Sequence[Sequence[float]]) -> list[float]:
    """A projected polygon, clipped to the near plane, as flat pixel coordinates."""
    outline = []
    for (x0, y0, depth0), (x, y, depth) in itertools.pairwise([projected[-1], *projected]):
        if (depth0 < NEAR) != (depth < NEAR):
            share = (NEAR - depth0) / (depth - depth0)
            outline += [(x0 + share * (x - x0)) / NEAR, (y0 + share * (y - y0)) / NEAR]
        if depth >= NEAR:
            outline += [x / depth, y / depth]
    return outline
