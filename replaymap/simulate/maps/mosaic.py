"""A map or satellite view, resampled from the recorded tiles and static maps that cover it."""

import math
from collections.abc import Iterator

from PIL import Image

from replaymap.core.imagery import Picture
from replaymap.geo.point import Point
from replaymap.geo.tiles import Viewport, project
from replaymap.images import NO_DATA
from replaymap.simulate.image_store import ImageStore

# How many zoom levels an image may be enlarged and reduced by. A road map's names must stay
# readable, and imagery that is enlarged further is a blur.
SATELLITE_ENLARGED_ZOOMS = 3
_ZOOM_TOLERANCE = {"road": (1, 0.5), "satellite": (SATELLITE_ENLARGED_ZOOMS, 2)}
LAYERS = tuple(_ZOOM_TOLERANCE)


def mosaic(
    store: ImageStore, layer: str, window: Viewport, zoom: float
) -> tuple[Image.Image, str] | None:
    """The view and its main origin. A road map must be whole; imagery must cover the centre."""
    if not (found := composite(store, layer, window, zoom)):
        return None
    canvas, origin = found
    if layer == "road":
        top, bottom = max(0, -window.top), min(window.height, window.world_px - window.top)
        needed = 0, math.ceil(top), window.width, math.floor(bottom)
    else:
        needed = (x := window.width // 2), (y := window.height // 2), x + 1, y + 1
    if not _is_opaque(canvas.crop(needed)):
        return None
    image = Image.new("RGB", canvas.size, NO_DATA)
    image.paste(canvas, mask=canvas)
    return image, origin


def composite(
    store: ImageStore, layer: str, window: Viewport, zoom: float
) -> tuple[Image.Image, str] | None:
    """The view in RGBA, transparent where there is no data, and its main origin."""
    enlarged, reduced = _ZOOM_TOLERANCE[layer]
    pictures = store.of_ground(layer, window.box, zoom - enlarged, zoom + reduced)
    if not pictures:
        return None
    # The coarsest image that is sharp enough comes first.
    pictures.sort(key=lambda row: (_zoom_error(row.zoom or 0, zoom), row.key))
    canvas = Image.new("RGBA", (window.width, window.height))
    origins = []
    for picture, edges in ((row, edges) for row in pictures for edges in _edges(row, window)):
        if _fill_gaps(canvas, store, picture, edges):
            origins.append(picture.origin)
            if _is_opaque(canvas):
                break
    return (canvas, origins[0]) if origins else None


def _zoom_error(zoom: float, wanted: float) -> tuple[bool, float]:
    return zoom < wanted, abs(zoom - wanted)


def _is_opaque(image: Image.Image) -> bool:
    return image.getchannel("A").getextrema() == (255, 255)


def _edges(picture: Picture, window: Viewport) -> Iterator[tuple[float, float, float, float]]:
    """Where an image lies in the window: once for each copy of the world."""
    assert picture.extent is not None
    box = picture.extent
    left, top = (value * window.world_px for value in project(Point(box.north, box.west)))
    right, bottom = (value * window.world_px for value in project(Point(box.south, box.east)))
    if right <= left:
        right += window.world_px
    first = math.floor((window.left - right) / window.world_px) + 1
    end = math.ceil((window.left + window.width - left) / window.world_px)
    for copy in range(first, end):
        shift = copy * window.world_px - window.left
        yield left + shift, top - window.top, right + shift, bottom - window.top


def _fill_gaps(
    canvas: Image.Image,
    store: ImageStore,
    picture: Picture,
    edges: tuple[float, float, float, float],
) -> bool:
    """Puts an image under what the canvas has, unless none of it would show."""
    left, top, right, bottom = (round(edge, 2) for edge in edges)
    # Rounded outward, since tiles from another datum don't meet exactly.
    x0, y0 = max(0, math.floor(left)), max(0, math.floor(top))
    x1, y1 = min(canvas.width, math.ceil(right)), min(canvas.height, math.ceil(bottom))
    if x0 >= x1 or y0 >= y1 or _is_opaque(above := canvas.crop((x0, y0, x1, y1))):
        return False
    if (image := store.image(picture.key)) is None:
        return False
    across, down = image.width / (right - left), image.height / (bottom - top)
    source = (
        max(0, (x0 - left) * across),
        max(0, (y0 - top) * down),
        min(image.width, (x1 - left) * across),
        min(image.height, (y1 - top) * down),
    )
    piece = image.resize(above.size, Image.Resampling.BICUBIC, source)
    canvas.paste(Image.alpha_composite(piece, above), (x0, y0))
    return True
