"""Perspective views from the photos taken at a panorama: reprojected, or stitched."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from replaymap.core.imagery import Panorama, Picture
from replaymap.errors import InputError
from replaymap.images import NO_DATA, sized_lru_cache, width_of
from replaymap.simulate.image_store import ImageStore
from replaymap.simulate.streets.camera import Camera, direction

_DEFAULT_FOV = 65
"""For a flat photograph whose source does not give one."""
_MIN_COVERAGE = 0.8
"""Four square images at right angles cover a level view between them to 94%."""
_MAX_STITCHED = 8
_SPHERES_MB = 160


class Photographs:
    def __init__(self, store: ImageStore) -> None:
        self._store = store
        self._sphere = sized_lru_cache(_SPHERES_MB)(self._pixels)

    def view(
        self, panorama: Panorama | None, pictures: Sequence[Picture], camera: Camera
    ) -> Image.Image | None:
        """None if too little of what the camera sees was photographed."""
        sources = []
        for picture in sorted(pictures, key=lambda picture: (-len(picture.content), picture.key)):
            heading = panorama.heading if panorama and picture.heading is None else picture.heading
            fov = picture.fov or (360 if panorama and panorama.spherical else _DEFAULT_FOV)
            if heading is None:
                continue
            if fov < 180:
                sources.append((picture.key, Camera(heading, picture.pitch or 0, fov, 0, 0)))
            elif fov == 360 and (image := self._from_sphere(picture, heading, camera)):
                return image
        return self._stitched(sources, camera)

    def _from_sphere(self, picture: Picture, heading: float, camera: Camera) -> Image.Image | None:
        from replaymap.simulate.streets.sphere import perspective_view

        try:
            downsampling = width_of(picture.content) / (math.tau * camera.focal_px)
        except InputError:
            return None
        # A mipmap level: sampling the full size sparsely would alias the text on signs.
        sphere = self._sphere(picture.key, 2 ** int(math.log2(max(1, downsampling))))
        return None if sphere is None else perspective_view(sphere, heading, camera)

    def _pixels(self, key: str, reduction: int) -> NDArray[np.uint8] | None:
        if (image := self._store.decoded(key)) is None:
            return None
        return np.asarray(image.reduce(reduction))

    def _stitched(self, sources: list[tuple[str, Camera]], camera: Camera) -> Image.Image | None:
        ahead = direction(camera.heading, camera.pitch)

        def cosine(source: Camera) -> float:
            return round(float((ahead * direction(source.heading, source.pitch)).sum()), 9)

        canvas = Image.new("RGBA", (camera.width, camera.height), (*NO_DATA, 0))
        # The image that looks most nearly the same way goes on top.
        for key, source in sorted(sources, key=lambda item: cosine(item[1]))[-_MAX_STITCHED:]:
            if image := self._store.image(key):
                image_plane = source._replace(width=image.width, height=image.height).image_plane
                camera.paste(canvas, image, image_plane)
        covered = 1 - canvas.getchannel("A").histogram()[0] / (camera.width * camera.height)
        return canvas.convert("RGB") if covered >= _MIN_COVERAGE else None
