"""The crop-and-zoom tools of Thinking with Map and GeoVista."""

from collections.abc import Callable
from pathlib import Path
from typing import Final

import PIL.Image

from replaymap.agent.photos import fitted
from replaymap.agent.tool import Observation, Parameter, Tool, ToolContext, ToolError
from replaymap.images import decode_photo, sized_lru_cache
from replaymap.models.chat import Image

Corners = tuple[float, ...]

_PATCH_PX: Final = 28
_CROP_AREA: Final = (256 * 256, 2048 * 1024)
# Neither paper clamps a box, so a little black is allowed, but not a crop that fills the memory.
_OVERHANG: Final = 0.25

# A group's episodes all zoom in on one photo, and most of them several times.
_decoded = sized_lru_cache(256)(Image.pixels)


@sized_lru_cache(512)
def _original(path: str, shown_digest: str) -> PIL.Image.Image:
    """The digest is here to tell a rewritten file from the old."""
    return decode_photo(Path(path))


def zoom_relative(context: ToolContext, bbox_2d: Corners, label: str = "") -> Observation:
    """Thinking with Map's: thousandths of the shown photo, cut from it and never enlarged."""
    pixels = _decoded(_shown(context))
    _check(bbox_2d, 1000, 1000)
    left, right = _at_least_a_patch(bbox_2d[0::2], pixels.width)
    top, bottom = _at_least_a_patch(bbox_2d[1::2], pixels.height)
    _check_shape(right - left, bottom - top, most=100)
    crop = pixels.crop((left, top, right, bottom))
    return Observation(_caption(bbox_2d, label), (Image.of_pixels(crop),))


def zoom_pixels(context: ToolContext, bbox_2d: Corners, label: str = "") -> Observation:
    """GeoVista's: pixels of the shown photo, cut from the original and resized."""
    shown = _decoded(_shown(context))
    original = _original(context.photo, _shown(context).digest)
    _check(bbox_2d, *shown.size)
    left, top, right, bottom = (round(edge * original.width / shown.width) for edge in bbox_2d)
    _check_shape(right - left, bottom - top, most=128)
    crop = fitted(original.crop((left, top, right, bottom)), _CROP_AREA, _PATCH_PX)
    return Observation(_caption(bbox_2d, label), (Image.of_pixels(crop),))


def _shown(context: ToolContext) -> Image:
    if context.shown is None or not context.photo:
        raise ToolError("there is no photo to zoom in on")
    return context.shown


def _check(box: Corners, width: int, height: int) -> None:
    for (low, high), size in ((box[0::2], width), (box[1::2], height)):
        if low >= high:
            raise ToolError("a box's left must be less than its right, and its top than its bottom")
        if not (-_OVERHANG * size <= low < size and 0 < high <= (1 + _OVERHANG) * size):
            raise ToolError(f"the box must lie between [0, 0] and [{width}, {height}]")


def _check_shape(width: int, height: int, most: int) -> None:
    if not min(width, height) or max(width, height) > most * min(width, height):
        raise ToolError("the box is too thin")


def _at_least_a_patch(thousandths: Corners, size: int) -> tuple[int, int]:
    low, high = (round(edge * size / 1000) for edge in thousandths)
    if high - low >= _PATCH_PX:
        return low, high
    low = max(0, min((low + high - _PATCH_PX) // 2, size - _PATCH_PX))
    return low, low + _PATCH_PX


def _caption(box: Corners, label: str) -> str:
    corners = ", ".join(f"{edge:g}" for edge in box)
    return f"The region [{corners}]{f', labelled {label}' if label else ''}."


def _zoom_tool(run: Callable[..., Observation], units: str) -> Tool:
    box = Parameter("bbox_2d", "box", f"[left, top, right, bottom], {units}.")
    label = Parameter("label", "string", "What the region shows.", required=False)
    description = "Crop a region of the photo, to see it closely."
    return Tool("image_zoom_in_tool", description, (box, label), run, needs="photo")


RELATIVE: Final = _zoom_tool(zoom_relative, "each from 0 to 1000 across the photo")
PIXELS: Final = _zoom_tool(zoom_pixels, "in the photo's pixels")
