"""Phone numbers, coordinates and web addresses in a text, which are read before it is tokenized."""

import re
from collections.abc import Callable

from replaymap.geo.datum import to_wgs84
from replaymap.geo.point import Point
from replaymap.simulate.places.fuzzy.documents import PHONE_DIGITS, digits_of

_PHONE = re.compile(r"(?<![0-9A-Za-z])[+(]{0,2}[0-9][-0-9 ()./‐-―−ー·]{4,22}[0-9](?![0-9])")
_EXTENSION = re.compile(r"\A\s*(?:ext\.?|x|转|内線)\s*\d{1,5}", re.IGNORECASE)
_LONGEST_PHONE = 17
_NATIONAL_DIGITS = 9

_WEB_ADDRESS = re.compile(
    r"(?:https?://|www\.)(?:[\w-]+\.)*?([\w-]+)(?:\.(?:ac|com?|edu|gov|net|org))?\.[a-z]+(?!\.?\w)"
    r"|\.com\.[a-z]{2}\b",
    re.IGNORECASE | re.ASCII,
)

_SIXTIETHS = (
    r"""(?:\s*(\d{1,2}(?:\.\d+)?)\s*['′’](?:\s*(\d{1,2}(?:\.\d+)?)\s*(?:["”]|['′’]{2}))?)?"""
)
_ANGLE = re.compile(
    r"(?:(?<![A-Za-z])([NSEW]|北纬|南纬|东经|西经|北緯|東経|(?i:lat|lon|lng)[a-z]*)[\s:=]*)?"
    rf"(?<![0-9.])([-+−]?)(\d{{1,3}}(?:\.\d{{2,}}|(?:\.\d)?(?=\s*[°º度])))(?:\s*[°º度]{_SIXTIETHS})?"
    r"(?(1)|(?:\s*([NSEW])(?![A-Za-z]))?)"
)
_NEGATIVE = ("S", "W", "南纬", "西经", "-", "−")
_LONGITUDE = ("e", "w", "东", "西", "東", "lon", "lng")


def take_coordinates(text: str) -> tuple[str, list[Point]]:
    """The text without a pair of coordinates, and the positions that the pair can mean.

    Latitude comes first unless the text says otherwise, and then AMAP's order. All the fuzzy
    dialects use GCJ-02 in mainland China.
    """
    angles = list(_ANGLE.finditer(text))
    if len(angles) != 2 or text[angles[0].end() : angles[1].start()].strip(" ,;/、"):
        return text, []
    (first, mark), (second, _) = map(_degrees, angles)
    orders = [(first, second), (second, first)]
    if mark:
        orders = [orders[mark.lower().startswith(_LONGITUDE)]]
    points = [
        to_wgs84(Point(lat, lon)) for lat, lon in orders if abs(lat) <= 90 and abs(lon) <= 180
    ]
    return (f"{text[: angles[0].start()]},{text[angles[1].end() :]}" if points else text), points


def take_phone(text: str, is_known: Callable[[str, str], bool]) -> tuple[str, str]:
    """The text without a phone number, and that number's digits.

    Postcodes and house numbers look alike, so among other words a number must be long or known.
    """
    for match in _PHONE.finditer(text):
        digits = digits_of(match[0])
        if PHONE_DIGITS <= len(digits) <= _LONGEST_PHONE:
            is_plain = match[0].startswith("+") or len(digits) > _NATIONAL_DIGITS
            rest = f"{text[: match.start()]},{_EXTENSION.sub('', text[match.end() :])}"
            if is_plain or is_known(match[0], rest):
                return rest, digits
    return text, ""


def with_site_names(text: str) -> str:
    """`kiasma` for `www.kiasma.fi`: a site is often named after its owner."""
    return _WEB_ADDRESS.sub(r"\1", text)


def is_same_phone(a: str, b: str) -> bool:
    """Whether two numbers agree but for a country code, a trunk prefix or an area code."""
    a, b = a.lstrip("0"), b.lstrip("0")
    length = min(len(a), len(b), _NATIONAL_DIGITS)
    return length > 0 and a[-length:] == b[-length:]


def _degrees(angle: re.Match[str]) -> tuple[float, str]:
    """An angle, and the letter or word that says which axis it is on."""
    before, sign, degrees, minutes, seconds, after = angle.groups("")
    size = float(degrees) + float(minutes or 0) / 60 + float(seconds or 0) / 3600
    mark = before or after
    return (-size if mark in _NEGATIVE or sign in _NEGATIVE else size), mark
