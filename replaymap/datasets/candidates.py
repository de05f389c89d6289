"""What a benchmark can take in a city: photos, panoramas, a satellite view and spawns.

Each is found lazily, in an order that the seed fixes, and has its credit among its columns.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from msgspec.structs import replace
from PIL.ExifTags import Base
from PIL.Image import Exif
from PIL.ImageStat import Stat

from replaymap.agent.builtin_tools.street import view_query
from replaymap.agent.task import Task
from replaymap.agent.task_files import load_tasks
from replaymap.core.imagery import SYNTHETIC, Panorama
from replaymap.core.queries import MapView
from replaymap.core.terms import UNKNOWN
from replaymap.datasets.cities import City
from replaymap.datasets.street_tasks import spawns
from replaymap.datasets.synthetic import stable_hash
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import Viewport
from replaymap.images import decode_photo, open_image
from replaymap.models.chat import Image
from replaymap.simulate.image_store import ImageStore
from replaymap.simulate.maps.mosaic import composite
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.manifest import CATALOGUE
from replaymap.snapshot.store import Snapshot, open_snapshot

Candidate = tuple[Task, Image | None]
"""With its image, unless that is a file already."""
IsWanted = Callable[[Point], bool]

PHOTO, PANORAMA, SATELLITE = "photo", "panorama", "planetary"
"""The values of GeoBench's column `data_type`."""

_SATELLITE_ZOOM: Final = 14
"""About 10 m a pixel, as in GeoBench's Sentinel-2 scenes."""
_VIEW_PX: Final = 1024
_MIN_COVERED: Final = 0.99
"""Of a satellite view. Real scenes have specks with no data."""


@dataclass(frozen=True)
class Candidates:
    snapshot: Snapshot | None
    photos: Sequence[Task]
    seed: int

    def images(
        self, city: City, is_wanted: IsWanted, kind: str, min_pixels: int
    ) -> Iterator[Candidate]:
        """Photos or panoramas, as `kind` says: the folder's first, then the snapshot's."""
        near = [task for task, point in self._located if city.reaches(point)]
        for task in sorted(near, key=lambda task: self._rank(task.image_sha256)):
            if task.truth and is_wanted(task.truth):
                with open_image(Path(task.image)) as image:
                    size, exif = image.size, image.getexif()
                # As `import` knows a 360° photo.
                own = PANORAMA if abs(size[0] - 2 * size[1]) <= 2 else PHOTO
                if own == kind and math.prod(size) >= min_pixels:
                    extra = {"credit": _photographer(exif)} | task.extra | {"data_type": kind}
                    yield replace(task, extra=extra), None
        for spot in self._spots(city, is_wanted):
            pictures = self._store.of_panorama(spot.key) if spot.origin != SYNTHETIC else []
            if picture := max(pictures, key=lambda each: len(each.content), default=None):
                is_sphere = picture.fov == 360 or (spot.spherical and not picture.fov)
                if kind == (PANORAMA if is_sphere else PHOTO):
                    pixels = decode_photo(picture.content)
                    if math.prod(pixels.size) >= min_pixels:
                        yield self._task_at(spot, kind), Image.of_pixels(pixels)

    def views(self, city: City, is_wanted: IsWanted, min_pixels: int) -> Iterator[Candidate]:
        """A level view in some direction from each of the snapshot's panoramas that is 360°."""
        side = _side_px(min_pixels)
        for spot in self._spots(city, is_wanted):
            if spot.spherical and spot.origin != SYNTHETIC:
                heading = self._rank(spot.key) % 360
                view = replace(view_query(spot.key, heading), width=side, height=side)
                if picture := self._simulator.answer(view).picture:
                    yield self._task_at(spot, PHOTO), Image.of_bytes(picture.content)

    def satellite(self, city: City, min_pixels: int) -> Iterator[Candidate]:
        """One view of the city's centre, at a zoom that is stored, so that nothing is enlarged."""
        if self.snapshot is None:
            return
        stored = self._store.of_ground("satellite", Box.around(city.centre, 1), 0, math.inf)
        zooms = sorted({int(picture.zoom or 0) for picture in stored})
        side = _side_px(min_pixels)
        for zoom in sorted(zooms, key=lambda zoom: abs(zoom - _SATELLITE_ZOOM)):
            view = MapView(city.centre, zoom, side, side, "satellite")
            if self._is_covered(view) and (picture := self._simulator.answer(view).picture):
                extra = self._credit(picture.origin) | {"data_type": SATELLITE}
                task = Task(id=picture.key, point=city.centre, extra=extra)
                yield task, Image.of_bytes(picture.content)
                return

    def spawns(self, city: City, is_wanted: IsWanted) -> Iterator[Candidate]:
        if self.snapshot:
            for task, _ in spawns(self.snapshot, self._spots(city, is_wanted), self.seed):
                spot = self.snapshot.panoramas.get(task.panorama)
                assert spot
                credited = self._task_at(spot, PANORAMA)
                yield replace(credited, panorama=spot.key, heading=task.heading), None

    def _is_covered(self, view: MapView) -> bool:
        """To its corners: a smaller scene would be padded, and so not have the resolution."""
        window = Viewport.around(view.centre, view.zoom, view.width, view.height)
        box = window.box
        corners = itertools.product((box.south, box.north), (box.west, box.east))
        spots = (Box.around(Point(*corner), 1) for corner in corners)
        zooms = view.zoom, view.zoom + 1
        has_tiles = all(self._store.of_ground(view.layer, spot, *zooms) for spot in spots)
        # The tiles at a scene's edge are partly empty.
        found = composite(self._store, view.layer, window, view.zoom) if has_tiles else None
        return found is not None and Stat(found[0].getchannel("A")).mean[0] >= 255 * _MIN_COVERED

    def _spots(self, city: City, is_wanted: IsWanted) -> Iterator[Panorama]:
        box = Box.around(city.centre, city.radius_m)
        spots = self.snapshot.panoramas.intersecting(box) if self.snapshot else []
        shuffled = sorted(spots, key=lambda spot: self._rank(spot.key))
        return (spot for spot in shuffled if is_wanted(spot.point))

    def _task_at(self, spot: Panorama, kind: str) -> Task:
        extra = self._credit(spot.origin, spot.credit) | {"data_type": kind}
        extra |= {"date": spot.date} if spot.date else {}
        return Task(id=spot.key, point=spot.point, extra=extra)

    def _credit(self, origin: str, author: str = "") -> dict[str, str]:
        terms = self.snapshot.terms.get(origin, UNKNOWN) if self.snapshot else UNKNOWN
        credit = "; ".join(dict.fromkeys(filter(None, (author, terms.credit))))
        licence = terms.licence + " (restricted)" * terms.restricted
        return {"imagery": origin, "credit": credit, "licence": licence}

    def _rank(self, key: str) -> int:
        return stable_hash(f"{self.seed} {key}")

    @functools.cached_property
    def _located(self) -> list[tuple[Task, Point]]:
        return [(task, point) for task in self.photos if task.image and (point := task.truth)]

    @functools.cached_property
    def _store(self) -> ImageStore:
        assert self.snapshot
        return ImageStore(self.snapshot.pictures)

    @functools.cached_property
    def _simulator(self) -> Simulator:
        assert self.snapshot
        return Simulator(self.snapshot)


def open_sources(
    source: str, photos: Path | None, datum: str | None, images: Path | None, seed: int
) -> Candidates:
    """`source` is a snapshot, or like `photos` a folder of geotagged photos or a task file."""
    is_photos = Path(source).exists() and not (Path(source) / CATALOGUE).exists()
    paths = Path(source) if is_photos else None, photos
    tasks = [task for path in paths if path for task in load_tasks(path, datum, images)]
    return Candidates(None if is_photos else open_snapshot(source), tasks, seed)


def _photographer(exif: Exif) -> str:
    """Cameras pad these tags with NULs or spaces, and editors write UTF-8 in them."""
    for tag in (Base.Copyright, Base.Artist):
        value = exif.get(tag, b"")
        raw = value if isinstance(value, bytes) else str(value).encode("latin-1", "replace")
        try:
            text = raw.decode()
        except UnicodeDecodeError:
            text = raw.decode("latin-1")
        if credit := " ".join(text.replace("\0", " ").split()):
            return credit
    return UNKNOWN.credit


def _side_px(min_pixels: int) -> int:
    return max(_VIEW_PX, math.ceil(math.sqrt(min_pixels)))
