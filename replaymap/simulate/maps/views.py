"""Answering a request for a road map or a satellite view."""

import functools
from typing import Final

from msgspec import structs
from PIL import Image

from replaymap.core.imagery import Picture
from replaymap.core.queries import Answer, MapView
from replaymap.core.terms import OSM, UNKNOWN, Terms
from replaymap.errors import InputError
from replaymap.geo.point import Box
from replaymap.geo.tiles import MAX_ZOOM, TILE_PX, Viewport, world_width_m
from replaymap.images import NO_DATA, check_size, to_jpeg, to_png
from replaymap.simulate.fonts import measure
from replaymap.simulate.image_store import ImageStore
from replaymap.simulate.maps.atlas import Atlas, LooseLabels, atlas_of, landmark_atlas_of
from replaymap.simulate.maps.drawing import draw_ground, is_blank
from replaymap.simulate.maps.labels import Label, LabelLayout, place_names
from replaymap.simulate.maps.landmarks import landmarks_of
from replaymap.simulate.maps.markers import pin, pin_box
from replaymap.simulate.maps.mosaic import LAYERS, mosaic
from replaymap.simulate.maps.style import SIGHT
from replaymap.simulate.maps.tile_atlas import TileAtlas
from replaymap.snapshot.store import Snapshot

MAX_MARKERS: Final = 500
MAX_SCALE: Final = 4

_MAX_CREDIT_LENGTH, _CREDIT_LINE_PX = 48, 20
_MOST_PLACES = 200
"""That are tried as labels on a map of vector tiles."""
_MARGIN_PX = 20
"""How far outside a view a wide road's middle can be, and the road still show."""


class Maps:
    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._store = ImageStore(snapshot.pictures)
        self._tiles = TileAtlas(snapshot.tiles)

    def prepare(self) -> None:
        self._store.prepare()
        _ = self._snapshot.tiles.segments
        if len(self._snapshot.shapes):
            _ = self._atlas, self._landmarks

    def answer(self, view: MapView) -> Answer:
        """A PNG road map or a JPEG satellite view. It is empty where the snapshot has nothing."""
        _check(view)
        if view.layer not in LAYERS:
            return Answer()
        window = window_of(view)
        pins = [pin_box(*window.pixel(marker.point), view.scale) for marker in view.markers]
        found = mosaic(self._store, view.layer, window, view.zoom)
        if found is None and view.layer == "road":
            found = self._drawn(view, window, pins)
        if found is None:
            return Answer()
        image, origin = found
        for marker, box in zip(view.markers, pins, strict=True):
            if min(box[2], box[3], image.width - box[0], image.height - box[1]) > 0:
                sprite = pin(marker.label[:3], marker.colour, view.scale)
                image.paste(sprite, box, sprite)
        content = to_png(image) if view.layer == "road" else to_jpeg(image)
        return Answer(picture=Picture.of_ground(origin, view, content))

    def _drawn(
        self, view: MapView, window: Viewport, pins: list[tuple[int, int, int, int]]
    ) -> tuple[Image.Image, str] | None:
        margin_px, english = _MARGIN_PX * view.scale, view.language.lower().startswith("en")
        landmarks: Atlas | LooseLabels
        if tiled := self._tiles.select(window, view.zoom, margin_px):
            selection, name_in = tiled.selection, tiled.name
            landmarks = self._landmarks_in(view, window)
        elif len((selection := self._atlas.select(window, view.zoom, margin_px)).parts):
            name_in, landmarks = self._atlas.name, self._landmarks
        else:
            return None
        size = window.width, window.height
        m_per_px = world_width_m(view.centre.lat) / window.world_px * view.scale
        image = draw_ground(selection, size, m_per_px, view.scale)
        for gap in tiled.gaps if tiled else ():
            image.paste(NO_DATA, gap)
        layout = LabelLayout(size, view.scale)
        spots = landmarks.select(window, view.zoom)
        if view.width > TILE_PX:
            origins = sorted(landmarks.origins(spots) - {"osm"})
            _credit(layout, [OSM, *(self._snapshot.terms.get(one, UNKNOWN) for one in origins)])
        for box in pins:
            layout.reserve(*box)

        def name_of(number: int) -> str:
            name, index = (landmarks.name, ~number) if number < 0 else (name_in, number)
            return name(index, english=english)

        tips = [((left + right) / 2, bottom) for left, _, right, bottom in pins]
        named = place_names(layout, selection.with_labels(spots), name_of, tips)
        # A tile says that the ground is empty. An extract may only have ended.
        if not (tiled or named) and is_blank(image):
            return None
        layout.draw_on(image)
        return image, "osm"

    def _landmarks_in(self, view: MapView, window: Viewport) -> LooseLabels:
        """Tiles may cover the planet, whose places are too many to index for maps."""
        places = self._snapshot.places
        if view.zoom < SIGHT.min_zoom or not places:
            return LooseLabels([])
        marked = (Box.around(marker.point, 1) for marker in view.markers)
        near = (row for box in (*marked, window.box) for row in places.sample(box, _MOST_PLACES))
        return LooseLabels(list(landmarks_of(self._snapshot, near)))

    @functools.cached_property
    def _landmarks(self) -> Atlas:
        return landmark_atlas_of(self._snapshot)

    @functools.cached_property
    def _atlas(self) -> Atlas:
        return atlas_of(self._snapshot)


def window_of(view: MapView) -> Viewport:
    """A view's pixels. They line up with those of tiles, which can then be copied unblurred."""
    window = Viewport.around(view.centre, view.zoom, view.width, view.height)
    snapped = structs.replace(window, left=round(window.left), top=round(window.top))
    return Viewport(*(view.scale * value for value in structs.astuple(snapped)))


def _check(view: MapView) -> None:
    if not 1 <= view.scale <= MAX_SCALE:
        raise InputError(f"a map's scale is 1 to {MAX_SCALE}, not {view.scale}")
    check_size(view.width * view.scale, view.height * view.scale)
    if not 0 <= view.zoom <= MAX_ZOOM:
        raise InputError(f"a map's zoom is 0 to {MAX_ZOOM}, not {view.zoom}")
    if len(view.markers) > MAX_MARKERS:
        raise InputError(f"a map takes {MAX_MARKERS} markers, not {len(view.markers)}")


def _credit(layout: LabelLayout, credited: list[Terms]) -> None:
    """A line for each source, from the bottom right corner up."""
    for line, credit in enumerate(dict.fromkeys(terms.credit for terms in credited)):
        label = Label(credit[:_MAX_CREDIT_LENGTH], 9, "#666666", layout.scale)
        width, height = measure(label.text, label.size_px * layout.scale)
        bottom = layout.size[1] - 6 - line * _CREDIT_LINE_PX * layout.scale
        layout.place(label, layout.size[0] - width / 2 - 10, bottom - height / 2)
