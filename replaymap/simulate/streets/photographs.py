"""Views made from the pictures that were taken at a panorama."""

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

_USUAL_FOV = 65
"""For a flat photograph whose source does not give one."""
_LEAST_COVER = 0.8
"""Four square pictures at right angles cover a level view between them to 94%."""
_MOST_JOINED = 8
_SPHERES_MB = 160


class Photographs:
    def __init__(self, album: ImageStore) -> None:
        self._album = album
        self._sphere = sized_lru_cache(_SPHERES_MB)(self._pixels)

    def view(
        self, panorama: Panorama | None, pictures: Sequence[Picture], camera: Camera
    ) -> Image.Image | None:
        """None if too little of what the camera sees was photographed."""
        lenses = []
        for picture in sorted(pictures, key=lambda picture: (-len(picture.content), picture.key)):
            heading = panorama.heading if panorama and picture.heading is None else picture.heading
            fov = picture.fov or (360 if panorama and panorama.spherical else _USUAL_FOV)
            if heading is None:
                continue
            if fov < 180:
                lenses.append((picture.key, Camera(heading, picture.pitch or 0, fov, 0, 0)))
            elif fov == 360 and (image := self._from_sphere(picture, heading, camera)):
                return image
        return self._joined(lenses, camera)

    def _from_sphere(self, picture: Picture, heading: float, camera: Camera) -> Image.Image | None:
        from replaymap.simulate.streets.sphere import look

        try:
            sparseness = width_of(picture.content) / (math.tau * camera.focal_px)
        except InputError:
            return None
        # Sampling much more sparsely than the pixels lie would break up lettering.
        sphere = self._sphere(picture.key, 2 ** int(math.log2(max(1, sparseness))))
        return None if sphere is None else look(sphere, heading, camera)

    def _pixels(self, key: str, reduction: int) -> NDArray[np.uint8] | None:
        if (image := self._album.decoded(key)) is None:
            return None
        return np.asarray(image.reduce(reduction))

    def _joined(self, lenses: list[tuple[str, Camera]], camera: Camera) -> Image.Image | None:
        def likeness(lens: Camera) -> float:
            ahead = direction(camera.heading, camera.pitch) * direction(lens.heading, lens.pitch)
            return round(float(ahead.sum()), 9)

        canvas = Image.new("RGBA", (camera.width, camera.height), (*NO_DATA, 0))
        # The picture that looks most nearly the same way goes on top.
        for key, lens in sorted(lenses, key=lambda item: likeness(item[1]))[-_MOST_JOINED:]:
            if image := self._album.image(key):
                film = lens._replace(width=image.width, height=image.height).film
                camera.paste(canvas, image, film)
        covered = 1 - canvas.getchannel("A").histogram()[0] / (camera.width * camera.height)
        return canvas.convert("RGB") if covered >= _LEAST_COVER else None
