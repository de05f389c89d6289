"""The two things in a search's text that are not names: coordinates, and `[key=value]`."""

import re

from replaymap.geo.point import Point

_LONGEST_TEXT = 500
_NUMBER = r"\d{1,3}(?:\.\d+)?"
_DECIMAL = r"\d{1,3}\.\d+"
# Degrees alone, with minutes, or with minutes and seconds.
_ANGLE = rf"""{_DECIMAL}°?|\d{{1,3}}[° ]+(?:\d\d?['′ ]+{_NUMBER}["″]?|{_NUMBER}['′]?)"""
_COORDINATES = [
    re.compile(rf"(?<!\S){pair}(?!\S)")
    for pair in (
        rf"(?P<ns>[NS]) ?(?P<lat>{_ANGLE})[ ,]+(?P<ew>[EW]) ?(?P<lon>{_ANGLE})",
        rf"(?P<lat>{_ANGLE}) ?(?P<ns>[NS])[ ,]+(?P<lon>{_ANGLE}) ?(?P<ew>[EW])",
        rf"\[?(?P<ns>[-+]?)(?P<lat>{_DECIMAL})[ ,]+(?P<ew>[-+]?)(?P<lon>{_DECIMAL})\]?",
    )
]
_TAG = re.compile(r"\[([A-Za-z_]+=[A-Za-z_]+)\]")


def take_position(text: str) -> tuple[str, Point | None]:
    """The text without the coordinates at one of its ends, and those. They may be out of range."""
    if len(text) < _LONGEST_TEXT:
        spaced = " ".join(text.split())
        for pattern in _COORDINATES:
            if (pair := pattern.search(spaced)) and (not pair.start() or pair.end() == len(spaced)):
                point = Point(_degrees(pair["ns"], pair["lat"]), _degrees(pair["ew"], pair["lon"]))
                return (spaced[: pair.start()] + spaced[pair.end() :]).strip(), point
    return text, None


def take_category(text: str) -> tuple[str, str]:
    """The text without a tag such as `[amenity=cafe]`, and that tag."""
    if tag := _TAG.search(text):
        return f"{text[: tag.start()].strip()} {text[tag.end() :].strip()}".strip(), tag[1]
    return text, ""


def _degrees(side: str, angle: str) -> float:
    size: float = sum(float(one) / 60**at for at, one in enumerate(re.findall(_NUMBER, angle)))
    return -size if side in ("S", "W", "-") else size
