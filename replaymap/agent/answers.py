"""Reading a guess out of a model's text."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec

from replaymap.errors import InputError
from replaymap.geo.point import Point, wrap_lon


class Guess(msgspec.Struct, frozen=True, omit_defaults=True):
    point: Point | None = None
    """From a reader, as the model wrote it. In an episode, WGS-84."""
    city: str = ""
    state: str = ""
    country: str = ""
    place: str = ""
    """A place named in free text."""
    resolved: str = ""
    """What `place` was found to be: `address`, `city`, `state`, `country` or `nothing`."""


def json_spans(text: str) -> Iterator[str]:
    """Each outermost run of balanced braces."""
    depth = start = 0
    for brace in re.finditer(r"[{}]", text):
        if brace[0] == "{":
            start = start if depth else brace.start()
            depth += 1
        elif depth:
            depth -= 1
            if not depth:
                yield text[start : brace.end()]


def json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def read_strict_json(text: str) -> Guess | None:
    """Thinking with Map's rule: the first outermost object that is valid and has all four keys."""
    for fields in filter(None, map(json_object, json_spans(text))):
        if fields.keys() >= {"lat", "lon", "city", "country"}:
            city, country = clean_name(fields["city"]), clean_name(fields["country"])
            try:
                # Its scorer takes any longitude.
                point = Point.parse(lat=fields["lat"], lon=wrap_lon(float(fields["lon"])))
            except (InputError, TypeError, ValueError, OverflowError):
                return None
            return Guess(point, city, country=country)
    return None


_NUMBER = r"[-+−–]?\d{1,3}(?:\.\d+)?(?:e-\d+)?(?!\.?\d)"
_DECIMAL = r"[-+−–]?\d{1,3}\.\d+"
_DEGREES = r"\s?°?\s?"
_QUOTING = r"""[\s\\"'*]{0,40}+"""
# `"lat": 60`, `Latitude ≈ 60.17` or `latitude 60.17° N`, but not `a long 3 hours`.
_KEYED = re.compile(
    rf"(?=[l纬经])(?<![a-z])(lat|latitude|纬度|lon|lng|long|longitude|经度){_QUOTING}"
    rf"(?:[:=：≈]{_QUOTING}|(?={_DECIMAL}))"
    rf"({_NUMBER})(?:{_DEGREES}(?-i:([NSEW]))\b)?",
    re.I,
)
_PAIR = re.compile(
    rf"(?<![\w.])({_DECIMAL}){_DEGREES}([NS]?)(?:\s?[,;]|(?<=[NS]))\s?"
    rf"({_DECIMAL})(?!\.?\d)(?:{_DEGREES}([EW])\b)?"
)
_SEXAGESIMAL = re.compile(
    r"""(?<![\d.])(\d{1,3})°\s?([0-5]?\d(?:\.\d+)?)['′’](?:\s?([0-5]?\d(?:\.\d+)?)(?:\\?["″”]|''))?"""
)
_SIDE_IN_WORDS = re.compile(r"(?:°|degrees) ?(north|south|east|west)\b", re.I)
_ANSWER_LINE = re.compile(
    rf"answer[:>=*(\[\s]{{1,6}}({_NUMBER}){_DEGREES}(?-i:([NS]?))\s?,\s?"
    rf"({_NUMBER})(?:{_DEGREES}(?-i:([EW]))\b)?",
    re.I,
)
_NAMED = re.compile(
    r"""["'](city|state|country)["']\s*:\s*(?:"([^"\n]*)"|'([^'\n]*)')""", re.I | re.A
)
# Some chat templates open the thinking themselves, so that a reply only closes it.
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)|\A(?:(?!<think>).)*?</think>", re.S)
_CALL = re.compile(r"<tool_call>.*?(?:</tool_call>|\Z)", re.S)


def read_any(text: str) -> Guess | None:
    """Any unambiguous coordinates outside the model's thinking and tool calls.

    The last that are marked as latitude and longitude, or as the answer, count. A bare pair counts
    if it is the only one.
    """
    text = _CALL.sub("", _without_thinking(text))
    if "°" in text or "degrees" in text:
        text = _SEXAGESIMAL.sub(_in_decimals, text)
        text = _SIDE_IN_WORDS.sub(lambda side: f"°{side[1][0].upper()}", text)
    point = _keyed_point(text)
    if point is None:
        pairs = {*(_ANSWER_LINE.findall(text)[-1:] or _PAIR.findall(text))}
        points = {_point(_signed(*pair[:2]), _signed(*pair[2:])) for pair in pairs}
        point = points.pop() if len(points) == 1 else None
    names = {key.lower(): clean_name("".join(quoted)) for key, *quoted in _NAMED.findall(text)}
    return Guess(point, **names) if point else None


def _without_thinking(text: str) -> str:
    return _THINKING.sub("", text) if "think>" in text else text


def _in_decimals(angle: re.Match[str]) -> str:
    degrees, minutes, seconds = map(float, angle.groups("0"))
    return f"{degrees + minutes / 60 + seconds / 3600:.7f}°"


def _keyed_point(text: str) -> Point | None:
    point, found = None, {}
    for key, number, side in _KEYED.findall(text):
        found["lat" if key.lower().startswith(("lat", "纬")) else "lon"] = _signed(number, side)
        if len(found) == 2:
            point, found = _point(found["lat"], found["lon"]), {}
    return point


def _signed(number: str, side: str) -> float:
    value = float(re.sub("[−–]", "-", number))
    return -abs(value) if side in ("S", "W") else value


def _point(lat: float, lon: float) -> Point | None:
    try:
        return Point.parse(lat=lat, lon=lon)
    except InputError:
        return None


def clean_name(value: Any) -> str:
    # JSON can spell half a surrogate pair, which no file can hold.
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def read_place_name(text: str) -> Guess | None:
    """The free text of the last `<answer>`."""
    _, tag, answer = text.rpartition("<answer>")
    place = answer.partition("</answer>")[0].strip()
    return Guess(place=place) if tag and place else None


def reply_field(text: str, name: str) -> str:
    """A field of the last JSON object in a reply, even if the JSON is broken."""
    if found := re.findall(rf'"{name}"\s*:\s*"((?:[^"\\]|\\.)*)"', _without_thinking(text), re.I):
        fields = json_object(f'{{"value": "{found[-1]}"}}')
        return clean_name(fields["value"] if fields else found[-1])
    return ""


def read_city_json(text: str) -> Guess | None:
    """The `city` and `country` of a JSON reply, or its `guess` if that is text."""
    names = filter(None, (reply_field(text, name) for name in ("city", "country")))
    place = ", ".join(names) or reply_field(text, "guess")
    return Guess(place=place) if place else None


READERS: Final[dict[str, Callable[[str], Guess | None]]] = {
    "any": read_any,
    "strict-json": read_strict_json,
    "place-name": read_place_name,
    "city-json": read_city_json,
}
