"""The pins that a request puts on a map."""

import functools

from PIL import Image, ImageColor, ImageDraw

from replaymap.simulate.fonts import draw_text

_PIN_RADIUS_PX, _PIN_HEIGHT_PX = 11, 34
_PIN_COLOUR = (219, 48, 38)


def pin_box(x: float, y: float, scale: int) -> tuple[int, int, int, int]:
    """The box of a marker whose tip is at x and y."""
    x, y, reach = round(x), round(y), (_PIN_RADIUS_PX + 1) * scale
    return x - reach, y - _PIN_HEIGHT_PX * scale, x + reach, y


@functools.lru_cache(maxsize=256)
def pin(text: str, colour: str, scale: int) -> Image.Image:
    """A marker. Colours are names, `#rrggbb` or `0xrrggbb`, and any other is red."""
    try:
        fill = ImageColor.getrgb(colour.replace("0x", "#"))[:3]
    except ValueError:
        fill = _PIN_COLOUR
    unit = 4 * scale
    left, top, right, bottom = pin_box(0, 0, unit)
    image = Image.new("RGBA", (right - left, bottom - top))
    draw = ImageDraw.Draw(image)
    for shade, inset in (((40, 40, 40), 0), (fill, unit)):
        radius = right - inset
        draw.circle((right, right), radius, shade)
        shoulder_x, shoulder_y = 0.84 * radius, right + 0.54 * radius
        shoulders = (right - shoulder_x, shoulder_y), (right + shoulder_x, shoulder_y)
        draw.polygon((*shoulders, (right, image.height - 2 * inset)), shade)
    ink = "black" if 2 * fill[0] + 5 * fill[1] + fill[2] > 1200 else "white"
    draw_text(image, text or "•", (3 * unit, 2 * unit, image.width - 3 * unit, 22 * unit), ink)
    return image.reduce(4)
