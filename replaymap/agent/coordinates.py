"""Finding a position in prose, in the notations that models use."""

import re
from typing import Final

from replaymap.errors import InputError
from replaymap.geo.point import Point

_NUMBER = r"[-+−–]?\d{1,3}(?:\.\d+)?(?:e-\d+)?(?!\.?\d)"
_DECIMAL = r"[-+−–]?\d{1,3}\.\d+"
_DEGREES = r"\s?°?\s?"
_ANGLE = rf"(?>{_NUMBER}(?:\s?°)?(?:\s?(?-i:[NSEW])\b)?)"
_START = r"(?=[-+−–\d])(?<![\w.])"
_LAT, _LON = r"lat(?:itude)?\b", r"(?:lng|lon(?:g|gitude)?)\b"
_AND = r"(?:\s?[,;/]\s?|\s)(?:and )?"
_QUOTING = r"""[\s\\"'*]{0,40}+"""

# Text with no match has numbers only as JSON values, and no double space, so it needs no rewriting.
_NOT_PLAIN: Final = re.compile(r"""[纬经°]|\w  |\d(?![\d.]|,\s*+"|\s*+})""")
_SEXAGESIMAL: Final = re.compile(
    r"""(?<![\d.])(\d{1,3})°\s?([0-5]?\d(?:\.\d+)?)['′’](?:\s?([0-5]?\d(?:\.\d+)?)(?:\\?["″”]|''))?"""
)
_SIDE_IN_WORDS: Final = re.compile(r"(?<=\d) ?(?:°|degrees)? ?(north|south|east|west)\b", re.I)
_SIDE_IN_BRACKETS: Final = re.compile(r"(?<=[\d°]) ?\(([NSEW]|north|south|east|west)\)", re.I)
_SIDE_IN_LOWER_CASE: Final = re.compile(r"(?<=[\d°]) ?([nsew])(?=[,;\s]|\.?$)")
_SIDES_FIRST: Final = re.compile(
    rf"(?<![\w°])(?<![\d°] )([NS]) ?({_DECIMAL})°?[,;]? ?([EW]) ?({_DECIMAL})°?"
)
_SIDE_IN_CHINESE: Final = re.compile(rf"(北纬|南纬|东经|西经)[约:：\s]{{0,3}}({_NUMBER})[°度]?")
_CHINESE_SIDES: Final = {"北纬": "N", "南纬": "S", "东经": "E", "西经": "W"}
_RANGE: Final = re.compile(rf"{_START}({_ANGLE})(?: ?[-–—~] ?| to )({_ANGLE})")
# Each of these is rewritten as `lat: ..., lon: ...`.
_LABELLED_OTHERWISE: Final = tuple(
    re.compile(pattern, re.I)
    for pattern in (
        rf"{_START}(?P<lat>{_ANGLE}) {_LAT}{_AND}(?P<lon>{_ANGLE}) {_LON}",
        rf"{_START}(?P<lon>{_ANGLE}) {_LON}{_AND}(?P<lat>{_ANGLE}) {_LAT}",
        rf"\b{_LON}{_AND}{_LAT}[\s)\]*:=(\[]{{1,8}}(?P<lon>{_ANGLE}),\s?(?P<lat>{_ANGLE})",
        rf"{_START}(?P<lon>{_ANGLE}),\s?(?P<lat>{_ANGLE})[)\]]? ?\({_LON}{_AND}{_LAT}\)",
        rf'"Point",\s*"coordinates":\s*\[\s*(?P<lon>{_ANGLE}),\s*(?P<lat>{_ANGLE})',  # GeoJSON.
    )
)
_EAST_FIRST: Final = re.compile(rf"{_START}({_ANGLE})(?<=[EW]){_AND}({_ANGLE})(?<=[NS])")

# `"lat": 60`, `Latitude ≈ 60,17` or `latitude 60.17° N`, but not `a long 3 hours`.
_KEYED: Final = re.compile(
    rf"(?=[l纬经])(?<![a-z])(lat|latitude|纬度|lon|lng|long|longitude|经度){_QUOTING}"
    rf"(?:[:=：≈]{_QUOTING}|(?:is |of )?(?={_DECIMAL}))"
    rf"([-+−–]?\d{{1,3}},\d+(?![.\d])|{_NUMBER})(?:{_DEGREES}(?-i:([NSEW]))\b)?",
    re.I,
)
_PAIR: Final = re.compile(
    rf"(?<![\w.])({_DECIMAL}){_DEGREES}([NS]?)(?:\s?[,;]|(?<=[NS])(?: and| [-–/]|，)?)\s?"
    rf"({_DECIMAL})(?!\.?\d)(?:{_DEGREES}([EW])\b)?"
)
_ANSWER_LINE: Final = re.compile(
    rf"answer[:>=*(\[\s]{{1,6}}({_NUMBER}){_DEGREES}(?-i:([NS]?))\s?,\s?"
    rf"({_NUMBER})(?:{_DEGREES}(?-i:([EW]))\b)?",
    re.I,
)


def find_point(text: str) -> Point | None:
    """The last coordinates that are labelled as latitude and longitude, or as the answer.

    A bare pair counts if it is the only one. A range, such as `38°N to 44°N`, never counts.
    """
    # Most replies end in a JSON object, which spares reading the prose before it.
    if "{" in text and (point := _keyed_point(_normalised(text[text.rindex("{") :]))):
        return point
    text = _normalised(text)
    if point := _keyed_point(text):
        return point
    pairs = {*(_ANSWER_LINE.findall(text)[-1:] or _PAIR.findall(text))}
    points = {_point(_signed(*pair[:2]), _signed(*pair[2:])) for pair in pairs}
    return points.pop() if len(points) == 1 else None


def _normalised(text: str) -> str:
    """With every angle in decimal degrees, its hemisphere as a letter, and its label before it."""
    if not _NOT_PLAIN.search(text):
        return text
    text = _SEXAGESIMAL.sub(_in_decimals, text)
    text = _SIDES_FIRST.sub(r"\2°\1, \4°\3", text)
    for pattern in (_SIDE_IN_WORDS, _SIDE_IN_BRACKETS, _SIDE_IN_LOWER_CASE):
        text = pattern.sub(lambda side: f"°{side[1][0].upper()}", text).replace("°°", "°")
    text = _SIDE_IN_CHINESE.sub(lambda said: f" {said[2]}°{_CHINESE_SIDES[said[1]]} ", text)
    text = _RANGE.sub(_unless_range, text.replace(" ，", ",").replace("  ", " "))
    for pattern in _LABELLED_OTHERWISE:
        text = pattern.sub(r"lat: \g<lat>, lon: \g<lon>", text)
    return _EAST_FIRST.sub(_north_first, text)


def _in_decimals(angle: re.Match[str]) -> str:
    degrees, minutes, seconds = map(float, angle.groups("0"))
    return f"{degrees + minutes / 60 + seconds / 3600:.7f}°"


def _unless_range(ends: re.Match[str]) -> str:
    is_position = ends[1][-1] in "NS" and ends[2][-1] in "EW"
    return ends[0] if is_position else "a range"


def _north_first(pair: re.Match[str]) -> str:
    # In `1°N, 2°E and 3°N, 4°E`, the middle two are no pair.
    before = pair.string[max(0, pair.start() - 3) : pair.start()].rstrip(" ,;")
    return pair[0] if before.endswith(("N", "S")) else f"{pair[2]}, {pair[1]}"


def _keyed_point(text: str) -> Point | None:
    point, found = None, {}
    for key, number, side in _KEYED.findall(text):
        found["lat" if key.lower().startswith(("lat", "纬")) else "lon"] = _signed(number, side)
        if len(found) == 2:
            point, found = _point(found["lat"], found["lon"]), {}
    return point


def _signed(number: str, side: str) -> float:
    value = float(re.sub("[−–]", "-", number).replace(",", "."))
    return -abs(value) if side in ("S", "W") else value


def _point(lat: float, lon: float) -> Point | None:
    try:
        return Point.parse(lat=lat, lon=lon)
    except InputError:
        return None
