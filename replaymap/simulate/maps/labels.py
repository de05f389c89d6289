"""Greedy label placement, with an occupancy grid to detect collisions."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from replaymap.core.shape_categories import Form
from replaymap.images import sized_lru_cache
from replaymap.simulate.fonts import icon_mask, measure, text_mask, wrapped
from replaymap.simulate.maps import style as styles
from replaymap.simulate.maps.atlas import Selection
from replaymap.simulate.maps.icons import ICONS
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.maps.style import STYLES, Style

_CELL_PX = 4
_COLUMNS = 16
_SUPERSAMPLING = 2
"""Text is drawn larger and then reduced, which spaces it evenly and rotates it cleanly."""
_DOT_RADIUS_PX, _ICON_RADIUS_PX = 3, 9
_MARKED_WITHIN_PX = 3
_STREET_REPEAT_PX, _PLACE_REPEAT_PX = 300, 150
_PX_PER_PLACE = 80**2
"""Places get no more labels than one to this area, so that the streets can still be seen."""


class Label(NamedTuple):
    """A name and its appearance, without a position."""

    text: str
    size_px: int
    text_colour: str
    scale: int
    angle: int = 0
    """Degrees anticlockwise."""
    dot: bool = False
    bold: bool = False
    icon: str = ""
    """It goes in the dot, which is then larger."""

    @property
    def radius_px(self) -> int:
        return _ICON_RADIUS_PX if self.icon else _DOT_RADIUS_PX


class Placed(NamedTuple):
    label: Label
    x: int
    y: int
    """Of the label's centre."""


class LabelLayout:
    """A map's labels, and the grid cells that they occupy."""

    def __init__(self, size: tuple[int, int], scale: int) -> None:
        self.size, self.scale = size, scale
        self.placed: list[Placed] = []
        self._taken = np.zeros((size[1] // _CELL_PX + 1, size[0] // _CELL_PX + 1), bool)
        self._positions: dict[str, list[tuple[float, float]]] = defaultdict(list)

    def reserve(self, left: float, top: float, right: float, bottom: float) -> None:
        x0, y0, x1, y1 = (max(0, int(edge) // _CELL_PX) for edge in (left, top, right, bottom))
        self._taken[y0 : y1 + 1, x0 : x1 + 1] = True

    def is_free(self, x: float, y: float) -> bool:
        inside = 0 <= x < self.size[0] and 0 <= y < self.size[1]
        return inside and not self._taken[int(y) // _CELL_PX, int(x) // _CELL_PX]

    def place(self, label: Label, x: float, y: float, repeat_px: float = 0) -> bool:
        """Adds a label if it fits whole, and its text is not already within `repeat_px`."""
        positions = self._positions[label.text]
        if any(math.dist(position, (x, y)) < repeat_px * self.scale for position in positions):
            return False
        cells = _footprint(label)
        rows, columns = cells.shape
        left, top = round(x / _CELL_PX - columns / 2), round(y / _CELL_PX - rows / 2)
        under = self._taken[top : top + rows, left : left + columns]
        if min(left, top) < 0 or under.shape != cells.shape or np.count_nonzero(under & cells):
            return False
        under |= cells
        positions.append((x, y))
        self.placed.append(Placed(label, round(x), round(y)))
        return True

    def draw_on(self, image: Image.Image) -> None:
        for label, x, y in self.placed:
            sprite = _sprite(label)
            image.paste(sprite, (x - sprite.width // 2, y - sprite.height // 2), sprite)


def place_names(
    layout: LabelLayout,
    selection: Selection,
    name_of: Callable[[int], str],
    tips: Sequence[tuple[float, float]] = (),
) -> bool:
    """Labels marked places, towns and stations, streets, then the rest. False if none fits."""
    before = len(layout.placed)
    parts = selection.parts[selection.parts["role"] == Role.LABEL.value]
    # The order of names is that of their keys' hashes, which spreads the chosen ones evenly.
    parts = parts[np.lexsort((parts["names"], -parts["style"].astype(int), parts["min_zoom"]))]
    first = selection.pixels[parts["start"]]
    last = selection.pixels[parts["start"] + parts["count"] - 1]
    is_line = parts["count"] == 2
    is_major = parts["style"] >= STYLES.index(styles.STATION)
    room = layout.size[0] * layout.size[1] // (_PX_PER_PLACE * layout.scale**2) + 1

    def place_points(chosen: NDArray[np.bool_]) -> None:
        limit = len(layout.placed) + room
        rows = parts[chosen][["style", "names", "icon"]].tolist()
        for (style, names, icon), (x, y) in zip(rows, first[chosen].tolist(), strict=True):
            if len(layout.placed) < limit and layout.is_free(x, y):
                label, drop_px = _point_label(name_of(names), STYLES[style], layout.scale, icon)
                layout.place(label, x, y + drop_px, _PLACE_REPEAT_PX)

    for x, y in tips:
        away_px = np.where(is_line, np.inf, np.abs(first - (x, y)).max(axis=1))
        if away_px.min(initial=np.inf) <= _MARKED_WITHIN_PX * layout.scale:
            part = parts[away_px.argmin()]
            label, _ = _point_label(name_of(part["names"]), STYLES[part["style"]], layout.scale)
            # The marker stands for the dot, and the name goes below the cells that it has taken.
            label = label._replace(dot=False)
            layout.place(label, x, (y // _CELL_PX + 1 + len(_footprint(label)) / 2) * _CELL_PX)
    place_points(is_major)
    lines = parts[is_line]
    segments = _visible_segments(first[is_line], last[is_line], lines["style"], layout.size)
    for index, segment in segments:
        name, style = name_of(lines["names"][index]), STYLES[lines["style"][index]]
        _place_along(layout, name, style, *segment)
    place_points(~is_major & ~is_line)
    return len(layout.placed) > before


@functools.lru_cache(maxsize=16384)
def _point_label(name: str, style: Style, scale: int, icon: int = 0) -> tuple[Label, float]:
    """A place's label, and how far below the place its middle goes."""
    is_point = style.form is Form.POINT
    dot = is_point and bool(style.fill)
    text = wrapped(name, _COLUMNS)
    label = Label(text, style.size_px, style.text_colour, scale, dot=dot, bold=is_point and not dot)
    label = label._replace(icon=ICONS[icon])
    return label, _size(label)[1] / 2 - (label.radius_px + 1) * scale if dot else 0


def _visible_segments(
    starts: NDArray[np.float64],
    ends: NDArray[np.float64],
    ranks: NDArray[np.uint8],
    size: tuple[int, int],
) -> Iterator[tuple[int, list[float]]]:
    """Each segment clipped to the image, as x, y, dx and dy, the best first."""
    steps = ends - starts
    crossings = np.stack((-starts, size - starts)) / np.where(steps == 0, 1e-9, steps)
    enters = crossings.min(axis=0).max(axis=1, initial=0)[:, None]
    leaves = crossings.max(axis=0).min(axis=1, initial=1)[:, None]
    starts, steps = starts + enters * steps, (leaves - enters).clip(0) * steps
    lengths = np.sqrt((steps**2).sum(axis=1))
    is_road = np.isin(ranks, [STYLES.index(style) for style in styles.ROADS])
    order = np.lexsort((-lengths * np.where(is_road, ranks, 1), ~is_road))
    order = order[lengths[order] > 24]
    return zip(order.tolist(), np.hstack((starts, steps))[order].tolist(), strict=True)


def _place_along(
    layout: LabelLayout, name: str, style: Style, x: float, y: float, dx: float, dy: float
) -> None:
    upright = (round(math.degrees(math.atan2(-dy, dx))) + 85) % 180 - 85
    label = Label(" ".join(name.split()), style.size_px, style.text_colour, layout.scale, upright)
    # A name may overhang its segment a little, and slide along one that is longer.
    slack = 1 - _size(label)[0] / math.hypot(dx, dy)
    for along in (0.5, 0.5 - slack / 3, 0.5 + slack / 3) if slack > -0.25 else ():
        if layout.place(label, x + along * dx, y + along * dy, _STREET_REPEAT_PX):
            return


@functools.lru_cache(maxsize=16384)
def _size(label: Label) -> tuple[int, int]:
    """Before rotation, with its halo and dot."""
    fine = measure(label.text, label.size_px * label.scale * _SUPERSAMPLING, bold=label.bold)
    width, height = (math.ceil(side / _SUPERSAMPLING) for side in fine)
    dot_px = label.dot * (2 * label.radius_px + 2) * label.scale
    return max(width + 2 * label.scale, dot_px), height + dot_px


@functools.lru_cache(maxsize=8192)
def _footprint(label: Label) -> NDArray[np.bool_]:
    width, height = (math.ceil(side / _CELL_PX) + 1 for side in _size(label))
    return np.asarray(Image.new("L", (width, height), 1).rotate(label.angle, expand=True)) > 0


@sized_lru_cache(32)
def _sprite(label: Label) -> Image.Image:
    scale = label.scale * _SUPERSAMPLING
    letters = text_mask(label.text, label.size_px * scale, bold=label.bold)
    height, side = _size(label)[1] * _SUPERSAMPLING, label.dot * 2 * label.radius_px * scale
    mask = Image.new("L", (max(letters.width, side) + 2 * scale, height))
    mask.paste(letters, ((mask.width - letters.width) // 2, height - letters.height))
    left = (mask.width - side) // 2 // _SUPERSAMPLING
    if label.dot:
        mask.paste(_disc(side), (left * _SUPERSAMPLING, scale))
    mask = mask.rotate(label.angle, Image.Resampling.BILINEAR, expand=True).reduce(_SUPERSAMPLING)
    sprite = Image.new("RGBA", mask.size, "white")
    sprite.paste(label.text_colour, mask=mask)
    if label.dot and label.icon:
        sprite.paste("white", (left, label.scale), _icon(label.icon, side // _SUPERSAMPLING))
    sprite.putalpha(_halo(mask, label.scale))
    return sprite


@functools.cache
def _disc(side: int) -> Image.Image:
    large = Image.new("L", (4 * side, 4 * side))
    ImageDraw.Draw(large).ellipse((0, 0, 4 * side - 1, 4 * side - 1), 255)
    return large.reduce(4)


@functools.cache
def _icon(char: str, side: int) -> Image.Image:
    """Centred in a square, and small enough for the disc in it."""
    large, ink = Image.new("L", (4 * side, 4 * side)), icon_mask(char, round(2.25 * side))
    large.paste(ink, ((large.width - ink.width) // 2, (large.height - ink.height) // 2))
    return large.reduce(4)


def _halo(mask: Image.Image, radius_px: int) -> Image.Image:
    spread = np.asarray(mask).astype(np.uint16)
    for _ in range(radius_px):
        for view in (spread, spread.T):
            before = view.copy()
            np.maximum(view[1:], before[:-1], out=view[1:])
            np.maximum(view[:-1], before[1:], out=view[:-1])
    return Image.fromarray(np.minimum(2 * spread, 255).astype(np.uint8))
