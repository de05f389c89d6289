"""Answering requests for panoramas, and for views from them."""

import functools
import math
from typing import Final

from msgspec import structs
from PIL import Image

from replaymap.core.imagery import SYNTHETIC, Panorama, Picture
from replaymap.core.queries import Answer, FindPanorama, StreetView
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.images import check_size, sized_lru_cache, to_jpeg
from replaymap.simulate.image_store import ImageStore
from replaymap.simulate.maps.atlas import Atlas, atlas_of
from replaymap.simulate.streets.camera import Camera
from replaymap.simulate.streets.links import LONGEST_STEP_M, inferred_links
from replaymap.simulate.streets.photographs import Photographs
from replaymap.simulate.streets.scene import Scene, paint, scene_of
from replaymap.simulate.streets.signs import StreetSign
from replaymap.simulate.streets.surroundings import Surroundings
from replaymap.snapshot.store import Snapshot

MIN_FOV: Final = 1
MAX_FOV: Final = 160

_FIRST_RADIUS_M, _ANTIPODE_M = 25, 2.1e7
_MAX_CANDIDATES = 4
"""A view asked by position comes from the nearest of this many panoramas that has images."""
_SCENES_MB = 48


class StreetImagery:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._store = ImageStore(snapshot.pictures)
        self._photographs = Photographs(self._store)
        self._scene = sized_lru_cache(_SCENES_MB)(self._scene_at)

    def prepare(self) -> None:
        self._store.prepare()
        self._snapshot.panoramas.intersecting(Box(0, 0, 0, 0))

    def answer(self, query: FindPanorama | StreetView) -> Answer:
        """Panoramas with their links, or a JPEG with the panorama that it was seen from."""
        if isinstance(query, FindPanorama):
            return Answer(panoramas=tuple(map(self._linked, self._find(query))))
        _check(query)
        found = self._find(structs.replace(query.spot, limit=_MAX_CANDIDATES))
        # An image that was recorded by its panorama's id may have come with no metadata.
        for key in [query.spot.key] if query.spot.key else [row.key for row in found]:
            panorama = next((row for row in found if row.key == key), None)
            camera = _camera(query, panorama)
            image: Image.Image | None
            if panorama and panorama.origin == SYNTHETIC:
                image = paint(self._scene(panorama.point), camera)
            elif pictures := self._store.of_panorama(key):
                image = self._photographs.view(panorama, pictures, camera)
            else:
                continue
            if image is None:
                break
            angles = {"heading": camera.heading, "pitch": camera.pitch, "fov": camera.fov}
            picture = Picture.of_street(key, to_jpeg(image), **angles)
            return Answer(panoramas=(self._linked(panorama),) if panorama else (), picture=picture)
        return Answer()

    def signs(self, panorama: Panorama) -> tuple[StreetSign, ...]:
        """What can be read from a synthetic panorama."""
        return self._scene(panorama.point).signs if panorama.origin == SYNTHETIC else ()

    def _find(self, query: FindPanorama) -> list[Panorama]:
        if query.key:
            return list(filter(None, [self._snapshot.panoramas.get(query.key)]))
        if query.near is None:
            found = self._snapshot.panoramas.intersecting(query.within) if query.within else []
            return found[: query.limit]
        # A wide radius in a dense city would otherwise read every row.
        radius_m = min(_FIRST_RADIUS_M, query.radius_m)
        while True:
            found = self._around(query.near, radius_m)
            found = [row for row in found if query.within is None or row.point in query.within]
            if len(found) >= query.limit or not radius_m < min(query.radius_m, _ANTIPODE_M):
                return found[: query.limit]
            radius_m = min(4 * radius_m, query.radius_m)

    def _around(self, centre: Point, radius_m: float) -> list[Panorama]:
        """Nearest first."""
        rows = self._snapshot.panoramas.intersecting(Box.around(centre, max(0.01, radius_m)))
        rows.sort(key=lambda row: centre.distance_m(row.point))
        return [row for row in rows if centre.distance_m(row.point) <= radius_m]

    def _linked(self, panorama: Panorama) -> Panorama:
        if panorama.links:
            return panorama
        links = inferred_links(panorama, self._around(panorama.point, LONGEST_STEP_M))
        return structs.replace(panorama, links=links)

    def _scene_at(self, spot: Point) -> Scene:
        return scene_of(Surroundings(self._atlas, spot))

    @functools.cached_property
    def _atlas(self) -> Atlas:
        return atlas_of(self._snapshot)


def _camera(view: StreetView, panorama: Panorama | None) -> Camera:
    if (heading := view.heading) is None:
        heading = panorama.point.bearing(view.spot.near) if panorama and view.spot.near else 0
    return Camera(heading % 360, view.pitch, view.fov, view.width, view.height)


def _check(view: StreetView) -> None:
    check_size(view.width, view.height)
    if not MIN_FOV <= view.fov <= MAX_FOV:
        raise InputError(f"a field of view is {MIN_FOV} to {MAX_FOV} degrees, not {view.fov}")
    if not (abs(view.pitch) <= 90 and math.isfinite(view.heading or 0)):
        raise InputError(f"heading {view.heading} must be finite and pitch {view.pitch} within ±90")
