"""Drawing areas and lines. Pillow does not smooth edges, so it draws at twice the size."""

from collections.abc import Iterator

import numpy as np
from PIL import Image, ImageDraw

from replaymap.simulate.maps.atlas import Selection
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.maps.style import LAND, STYLES, Form, Style

SUPERSAMPLING = 2

_CASED_FROM_PX = 2.5
_OUTLINED_BELOW_M_PER_PX = 2.5
_ROUNDED_FROM_PX = 6

Path = list[float]
"""x and y by turns."""


def draw_ground(
    selection: Selection, size: tuple[int, int], m_per_px: float, scale: int
) -> Image.Image:
    """`m_per_px` is before `scale`, which thickens lines as it enlarges the picture."""
    image = Image.new("RGB", (size[0] * SUPERSAMPLING, size[1] * SUPERSAMPLING), LAND)
    draw = ImageDraw.Draw(image)
    thickness = scale * SUPERSAMPLING
    layers = list(_layers(selection))
    lines = [(style, strokes) for style, _, strokes in layers if style.form is Form.LINE]

    for style, fills, strokes in layers:
        for path in fills:
            draw.polygon(path, style.fill)
        if style.form is Form.AREA and m_per_px < _OUTLINED_BELOW_M_PER_PX:
            _stroke(draw, strokes, style.edge, scale)
    # Every casing goes under every road, so that junctions are open.
    for style, paths in lines:
        if style.edge and (width_px := _width_px(style, m_per_px)) >= _CASED_FROM_PX:
            _stroke(draw, paths, style.edge, round((width_px + 1.5) * thickness))
    for style, paths in lines:
        width_px = _width_px(style, m_per_px)
        colour = style.fill if width_px >= _CASED_FROM_PX else style.edge or style.fill
        _stroke(draw, paths, colour, max(1, round(width_px * thickness)))
    return image.reduce(SUPERSAMPLING)


def _width_px(style: Style, m_per_px: float) -> float:
    """True to scale in the middle zooms. Close up, a guessed width would cover the houses."""
    return max(style.min_width_px, min(style.width_m / m_per_px, 3 * style.width_m))


def _layers(selection: Selection) -> Iterator[tuple[Style, list[Path], list[Path]]]:
    """Each style's paths to fill and to stroke."""
    parts = selection.parts
    flat = np.floor(selection.pixels * SUPERSAMPLING).ravel().tolist()
    starts, ends = 2 * parts["start"], 2 * (parts["start"] + parts["count"])

    def paths(style: int, role: Role) -> list[Path]:
        chosen = (parts["style"] == style) & (parts["role"] & role.value > 0)
        spans = zip(starts[chosen].tolist(), ends[chosen].tolist(), strict=True)
        return [flat[start:end] for start, end in spans]

    for style in np.unique(parts["style"][parts["role"] != Role.LABEL.value]).tolist():
        yield STYLES[style], paths(style, Role.FILL), paths(style, Role.STROKE)


def _stroke(draw: ImageDraw.ImageDraw, paths: list[Path], colour: str, width: int) -> None:
    for path in paths:
        draw.line(path, colour, width)
    if width >= _ROUNDED_FROM_PX:
        # Pillow's own round joints are many times slower, and leave the ends square.
        reach = (width - 1) / 2
        for x, y in {joint for path in paths for joint in zip(path[::2], path[1::2], strict=True)}:
            draw.ellipse((x - reach, y - reach, x + reach, y + reach), colour)
