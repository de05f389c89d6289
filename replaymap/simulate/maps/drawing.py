"""Drawing a map's areas and lines."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageColor

from replaymap.core.shape_categories import Form
from replaymap.simulate.maps.atlas import Selection
from replaymap.simulate.maps.canvas import SUPERSAMPLING, Canvas, Path
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.maps.style import BUILDING, LAND, STYLE_NUMBERS, STYLES, Style

_CASED_FROM_PX = 2.5
_OUTLINED_BELOW_M_PER_PX = 1.8


def draw_ground(
    selection: Selection, size: tuple[int, int], m_per_px: float, scale: int
) -> Image.Image:
    """`m_per_px` is before `scale`, which thickens lines as it enlarges the image."""
    canvas = Canvas(size)
    fills, strokes = _paths(selection)
    for number, polygons in fills.items():
        canvas.fill(polygons, STYLES[number].fill)
    for style, colour, width_px in strokes_of(m_per_px):
        canvas.stroke(strokes[STYLE_NUMBERS[style]], colour, width_px * scale)
    return canvas.image()


def is_blank(image: Image.Image) -> bool:
    return image.getcolors(1) == [(image.width * image.height, ImageColor.getrgb(LAND))]


def strokes_of(m_per_px: float) -> Iterator[tuple[Style, str, float]]:
    """Styles with a colour and a width in pixels, bottom first."""
    if m_per_px < _OUTLINED_BELOW_M_PER_PX:
        yield BUILDING, BUILDING.edge, 0.5
    # True to scale in the middle zooms. Close up, a guessed width would cover the houses.
    widths = [
        (style, max(style.min_width_px, style.width_m * min(3, 1 / m_per_px)))
        for style in STYLES
        if style.form is Form.LINE
    ]
    # Every casing goes under every road, so that junctions are open.
    for style, width_px in widths:
        if style.edge and width_px >= _CASED_FROM_PX:
            yield style, style.edge, width_px + 1.5
    for style, width_px in widths:
        is_only_edge = style.edge and width_px < _CASED_FROM_PX
        yield style, style.edge if is_only_edge else style.fill, width_px


def _paths(selection: Selection) -> tuple[dict[int, list[list[Path]]], dict[int, list[Path]]]:
    """By a style's number, its polygons to fill, and paths to stroke."""
    flat = np.floor(selection.pixels * SUPERSAMPLING).ravel().tolist()
    fills: dict[int, list[list[Path]]] = defaultdict(list)
    strokes: dict[int, list[Path]] = defaultdict(list)
    fill, stroke, hole = Role.FILL.value, Role.STROKE.value, Role.HOLE.value
    parts = selection.parts[selection.parts["role"] != Role.LABEL.value]
    for style, role, start, count in parts[["style", "role", "start", "count"]].tolist():
        path = flat[2 * start : 2 * (start + count)]
        if role & stroke:
            strokes[style].append(path)
        if role & fill:
            fills[style].append([path])
        elif role & hole and fills[style]:
            fills[style][-1].append(path)
    return fills, strokes
