"""A synthetic panorama's shop and street signs: billboards that never hide one another."""

import math
import zlib
from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from replaymap.images import sized_lru_cache
from replaymap.simulate.fonts import measure, text_mask, wrapped
from replaymap.simulate.maps import style as styles
from replaymap.simulate.maps.parts import Role
from replaymap.simulate.streets.camera import Plane, Vectors, direction
from replaymap.simulate.streets.links import angle_between
from replaymap.simulate.streets.surroundings import EYE_M, Surroundings, cross, lengths, nearest_on

READABLE_M: Final = 45

_SIGNED = (styles.STATION, styles.SIGHT, styles.FOOD, styles.SHOP, styles.AMENITY, styles.BUILDING)
_MAX_SHOPS = 12
_TO_FACADE_M = 20
_POST_DISTANCE_M = 14
_COLUMNS = 16

# Letters are far larger than life: this many degrees high, for the nearest and furthest signs.
_NEAR_LETTERS, _FAR_LETTERS = 4.6, 3.2
_LOWEST_M, _HIGHEST_PITCH = 3.0, 30
_LETTER_PX, _PADDING_PX = 56, 14

_STREET_BLUE = "#123f9c"
_SHOP_COLOURS = ("#a31621", "#14592f", "#1d1d22", "#5b2482", "#7a3c0e", "#0b5560")


class StreetSign(NamedTuple):
    text: str
    is_street: bool
    heading: float
    distance_m: float
    pitch: float = 0
    """Of the board's middle."""

    @property
    def plane(self) -> Plane:
        width_m, height_m = (self.distance_m * side for side in _extent(self))
        across, down = direction(self.heading + 90) * width_m, np.array([0, 0, -height_m])
        middle = direction(self.heading, self.pitch)
        middle *= self.distance_m / math.cos(math.radians(self.pitch))
        return Plane(middle - across / 2 - down / 2, across, down)


def signs_in(around: Surroundings) -> tuple[StreetSign, ...]:
    """Streets first, and then the nearest shops, as far as there is room."""
    placed: dict[str, StreetSign] = {}
    for wanted in (_street_signs(around), _shop_signs(around)):
        limit = len(placed) + _MAX_SHOPS
        for sign in sorted(wanted, key=lambda sign: (sign.distance_m, sign)):
            is_wanted = sign.text not in placed and len(placed) < limit
            if is_wanted and (raised := _without_overlap(sign, list(placed.values()))):
                placed[sign.text] = raised
    return tuple(placed.values())


@sized_lru_cache(16)
def sign_image(text: str, is_street: bool) -> Image.Image:
    letters = text_mask(wrapped(text, _COLUMNS), _LETTER_PX, bold=True)
    colour = _SHOP_COLOURS[zlib.crc32(text.encode()) % len(_SHOP_COLOURS)]
    size = letters.width + 2 * _PADDING_PX, letters.height + _PADDING_PX
    image = Image.new("RGBA", size, _STREET_BLUE if is_street else colour)
    if is_street:
        ImageDraw.Draw(image).rectangle((3, 3, size[0] - 4, size[1] - 4), outline="white", width=3)
    image.paste("white", (_PADDING_PX, _PADDING_PX // 2), letters)
    return image


def _extent(sign: StreetSign) -> tuple[float, float]:
    """A board's width and height, as shares of its distance."""
    width, height = measure(wrapped(sign.text, _COLUMNS), _LETTER_PX, bold=True)
    letters = _NEAR_LETTERS + (_FAR_LETTERS - _NEAR_LETTERS) * sign.distance_m / READABLE_M
    unit = math.radians(letters) / _LETTER_PX
    return (width + 2 * _PADDING_PX) * unit, (height + _PADDING_PX) * unit


def _without_overlap(sign: StreetSign, others: list[StreetSign]) -> StreetSign | None:
    """The sign, lifted above the door and any others in its direction, unless that is too high."""
    width, height = _extent(sign)
    bottom = min(0.15, (_LOWEST_M - EYE_M) / sign.distance_m)
    for other in sorted(others, key=lambda other: other.pitch):
        other_width, other_height = _extent(other)
        apart = math.radians(angle_between(sign.heading, other.heading))
        if apart < math.atan(width / 2) + math.atan(other_width / 2) + 0.01:
            middle = math.tan(math.radians(other.pitch))
            if abs(middle - bottom - height / 2) < (height + other_height) / 2 + 0.015:
                bottom = middle + other_height / 2 + 0.02
    pitch = round(math.degrees(math.atan(bottom + height / 2)), 2)
    return sign._replace(pitch=pitch) if pitch <= _HIGHEST_PITCH else None


def _street_signs(around: Surroundings) -> Iterator[StreetSign]:
    """At the kerb, where each street comes nearest but not too near."""
    for style in styles.ROADS:
        stretches = around.parts(style, Role.LABEL)
        starts, ends, owners = around.segments(stretches)
        along = (ends - starts) / lengths(ends - starts)[:, None]
        nearest = nearest_on(starts, ends)
        along *= np.where(lengths(ends) > lengths(starts), 1, -1)[:, None]
        onward = (_POST_DISTANCE_M - lengths(nearest)).clip(0)[:, None]
        posts = nearest + onward * along + along[:, ::-1] * (1, -1) * style.width_m / 2
        signs = _visible_signs(around, stretches["names"][owners].tolist(), posts, is_street=True)
        yield from (sign for sign in signs if sign.distance_m > _POST_DISTANCE_M / 2)


def _shop_signs(around: Surroundings) -> Iterator[StreetSign]:
    """On the wall nearest to each shop, which OpenStreetMap usually puts indoors."""
    shops = np.concatenate([around.parts(style, Role.LABEL) for style in _SIGNED])
    shops = shops[lengths(around.points[shops["start"]]) < READABLE_M + _TO_FACADE_M]
    spots, walls = around.points[shops["start"]], around.walls
    if len(shops) and len(walls.starts):
        ways = nearest_on(walls.starts - spots[:, None], walls.ends - spots[:, None])
        way = ways[np.arange(len(spots)), lengths(ways).argmin(axis=1)]
        spots = spots + way * (lengths(way) < _TO_FACADE_M)[:, None]
    return _visible_signs(around, shops["names"].tolist(), spots, is_street=False)


def _visible_signs(
    around: Surroundings, names: list[int], spots: Vectors, *, is_street: bool
) -> Iterator[StreetSign]:
    # A little short of the spot, so that a sign's own wall does not hide it.
    rays, (starts, ends, *_) = 0.97 * spots[:, None], around.walls
    between = (cross(starts, rays) >= 0) & (cross(rays, ends) >= 0)
    hidden = (between & (cross(ends - starts, rays - starts) < 0)).any(axis=1)
    for name, (east, north), is_hidden in zip(names, spots.tolist(), np.ravel(hidden), strict=True):
        distance_m = round(math.hypot(east, north), 1)
        if not is_hidden and 1 <= distance_m <= READABLE_M:
            heading = round(math.degrees(math.atan2(east, north)) % 360, 2)
            yield StreetSign(around.atlas.name(name), is_street, heading, distance_m)
