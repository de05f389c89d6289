"""China's provinces, prefectures and counties, by name, adcode and dialling code.

An adcode has two digits for each of those levels, and 00 for a level that it lacks.
"""

import functools
import math
from collections import defaultdict
from typing import TYPE_CHECKING, NamedTuple

from replaymap.geo.datum import is_on_mainland
from replaymap.geo.point import Point
from replaymap.text.lexicon import data_rows
from replaymap.text.spellings import without_division

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

_MUNICIPALITIES = ("11", "12", "31", "50", "81", "82")
# There are no boundaries, so a point may be in any county whose seat is nearly the nearest.
_SLACK, _SLACK_DEG, _FARTHEST_DEG = 1.6, 0.03, 3


class Division(NamedTuple):
    adcode: str
    name: str
    seat: Point
    """Where its government is. The datum is GCJ-02, which is close enough for a division."""
    dialling_code: str = ""

    @property
    def prefix(self) -> str:
        """The digits that the adcodes of all its parts start with."""
        code = self.adcode
        return code[:2] if code.endswith("0000") else code.removesuffix("00")

    def may_contain(self, point: Point) -> bool:
        return any(code.startswith(self.prefix) for code in _adcodes_around(point))


def coded(code: str) -> Division | None:
    """The division with an adcode or a dialling code. An unlisted county gives its prefecture."""
    codes = (code, f"{code[:4]}00", f"{code[:2]}0000") if len(code) == 6 else (code,)
    return next(filter(None, map(_by_code().get, codes)), None)


def named(name: str) -> list[Division]:
    """The divisions with a name. Only a province or a prefecture may go without its suffix."""
    return _by_name().get(name, [])


def city_at(point: Point) -> Division | None:
    """The prefecture or municipality of the nearest county seat, on the mainland."""
    if not (is_on_mainland(point) and (around := _adcodes_around(point))):
        return None
    code = around[0]
    wanted = f"{code[:2]}0000" if code.startswith(_MUNICIPALITIES) else f"{code[:4]}00"
    return _by_code().get(wanted) or _by_code()[code]


def _adcodes_around(point: Point) -> tuple[str, ...]:
    return _around_cell(round(point.lat, 2), round(point.lon, 2))


@functools.lru_cache(maxsize=1 << 12)
def _around_cell(lat: float, lon: float) -> tuple[str, ...]:
    """The adcodes of the seats that a position could belong to, nearest first."""
    import numpy as np

    lats, lons = _seats()
    north, east = lats - lat, (lons - lon) * math.cos(math.radians(lat))
    distances = np.sqrt(north * north + east * east)
    near = np.flatnonzero(distances <= min(distances.min() * _SLACK + _SLACK_DEG, _FARTHEST_DEG))
    return tuple(_divisions()[at].adcode for at in near[distances[near].argsort(kind="stable")])


@functools.cache
def _divisions() -> list[Division]:
    found = [
        Division(code, name, Point(float(lat), float(lon)), *dialled)
        for code, name, lat, lon, *dialled in data_rows("adcodes.txt")
    ]
    # A province shares its seat with its capital, which says more.
    return sorted(found, key=lambda one: one.adcode.endswith("0000"))


@functools.cache
def _seats() -> "NDArray[np.float64]":
    import numpy as np

    return np.array([(one.seat.lat, one.seat.lon) for one in _divisions()]).T.copy()


@functools.cache
def _by_code() -> dict[str, Division]:
    codes = ((code, one) for one in _divisions() for code in (one.adcode, one.dialling_code))
    return {code: one for code, one in codes if code}


@functools.cache
def _by_name() -> dict[str, list[Division]]:
    found = defaultdict(list)
    for one in _divisions():
        found[one.name].append(one)
        for short in _short_names(one.name) if one.adcode.endswith("00") else ():
            found[short].append(one)
    return dict(found)


def _short_names(name: str) -> set[str]:
    """An autonomous area goes by its first characters, without the people that it is named for."""
    names = {without_division(name), name.removesuffix("地区").removesuffix("盟")}
    if "自治" in name:
        suffix = "州" if name.endswith("州") else ""
        names |= {name[:length] + ending for length in (2, 3, 4) for ending in ("", suffix)}
    return {one for one in names if one != name and "族" not in one}
