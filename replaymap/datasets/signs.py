"""Synthetic signs that name a town or a shop, so that only a map can place them."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Final

import PIL.Image
import PIL.ImageDraw

from replaymap.core.records import Place
from replaymap.simulate.fonts import draw_text, has_glyphs
from replaymap.text.folding import fold

SIZE_PX: Final = 512

_LONGEST_LINE: Final = 28
_TOWNS: Final = ("place=city", "place=town", "place=village")
_SHOPS: Final = ("shop=", "amenity=", "tourism=", "office=", "craft=")
_COLOUR_SCHEMES: Final = (
    ("#0b5d34", "white"),
    ("#14459b", "white"),
    ("#f7f7f2", "#111111"),
    ("#f6c915", "#111111"),
    ("#5b3420", "white"),
)


@dataclass(frozen=True)
class Sign:
    place: Place
    region: str
    """What tells the place from its namesakes: a country, a state, a street or a town."""
    namesakes: int

    @property
    def text(self) -> str:
        return f"{self.place.name}, {self.region}"

    @property
    def can_be_drawn(self) -> bool:
        lines = self.place.name, self.region
        return all(len(line) <= _LONGEST_LINE and has_glyphs(line) for line in lines)


def town_signs(places: Iterable[Place]) -> Iterator[Sign]:
    towns = (place for place in places if place.category in _TOWNS)
    return _unambiguous(towns, lambda address: (address.get("country"), address.get("state")))


def shop_signs(places: Iterable[Place]) -> Iterator[Sign]:
    shops = (place for place in places if place.category.startswith(_SHOPS) and not place.closed)
    return _unambiguous(shops, lambda address: (address.get("road"), address.get("city")))


def _unambiguous(
    places: Iterable[Place], regions_of: Callable[[dict[str, str]], Iterable[str | None]]
) -> Iterator[Sign]:
    """A sign for each place that its name and one of its regions single out."""
    by_name = defaultdict(list)
    for place in places:
        if place.point and (name := fold(place.name)):
            by_name[name].append(place)
    for namesakes in by_name.values():
        uses = Counter(region for place in namesakes for region in {*regions_of(place.address)})
        for place in namesakes:
            own = (name for name in regions_of(place.address) if name and uses[name] == 1)
            if region := next(own, None):
                yield Sign(place, region, len(namesakes) - 1)


def draw_sign(sign: Sign, rng: random.Random) -> PIL.Image.Image:
    """A board on two posts. Nothing but its words says where it is."""
    sky = (rng.randint(140, 200), rng.randint(185, 215), rng.randint(215, 250))
    ground = (rng.randint(80, 150), rng.randint(110, 150), rng.randint(60, 100))
    image = PIL.Image.new("RGB", (SIZE_PX, SIZE_PX), sky)
    draw = PIL.ImageDraw.Draw(image)
    draw.rectangle((0, rng.randint(330, 420), SIZE_PX, SIZE_PX), ground)
    left, top = rng.randint(8, 32), rng.randint(40, 110)
    right, bottom = left + 472, top + 290
    for x in (left + 70, right - 84):
        draw.rectangle((x, bottom, x + 14, 490), "#6d7075")
    background, foreground = rng.choice(_COLOUR_SCHEMES)
    draw.rounded_rectangle((left, top, right, bottom), 18, background, foreground, 5)
    draw_text(image, sign.place.name, (left + 20, top + 16, right - 20, top + 166), foreground)
    lower_box = left + 20, top + 176, right - 20, bottom - 26
    draw_text(image, sign.region, lower_box, foreground, bold=False)
    return image
