"""Answer readers: each parses a guess out of a model's reply."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, Final

import msgspec

from replaymap.agent.coordinates import find_point
from replaymap.errors import InputError
from replaymap.geo.point import Point, wrap_lon

# The tags of Qwen, GLM, DeepSeek, Seed and EXAONE, then of Kimi, Mistral and gpt-oss.
_TAG: Final = r"(?i:(?:seed:)?think(?:ing)?|thought)"
_THINKING_END: Final = re.compile(rf"</{_TAG}>|◁/think▷|\[/THINK]|<\|channel\|>final<\|message\|>")
_THINKING: Final = re.compile(
    rf"(?:<{_TAG}>|◁think▷|\[THINK]).*?(?:{_THINKING_END.pattern}|\Z)", re.S
)
_CALL: Final = re.compile(r"<tool_call>.*?(?:</tool_call>|\Z)", re.S)
_BRACE: Final = re.compile(r"[{}]")
_NAMED: Final = re.compile(
    r"""["'](city|state|country)["']\s*:\s*(?:"([^"\n]*)"|'([^'\n]*)')""", re.I | re.A
)


class Guess(msgspec.Struct, frozen=True, omit_defaults=True):
    """An answer: a `point`, or a `place` in free text, with any city, state and country."""

    point: Point | None = None
    """From a reader, as the model wrote it. In an episode, WGS-84."""
    city: str = ""
    state: str = ""
    country: str = ""
    place: str = ""
    """A place named in free text."""
    resolved: str = ""
    """What `place` was found to be: `address`, `city`, `state`, `country` or `nothing`."""


def without_thinking(text: str) -> str:
    """A reply without its reasoning, whose drafts are neither answers nor calls."""
    if "<" not in text and "[" not in text and "◁" not in text:  # Far quicker than the patterns.
        return text
    # Some chat templates open the thinking themselves, so that a reply only closes it.
    return _THINKING_END.split(_THINKING.sub("", text))[-1]


def json_spans(text: str) -> Iterator[str]:
    """Each outermost run of balanced braces."""
    depth = start = 0
    for brace in _BRACE.finditer(text, text.find("{")):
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
    for fields in filter(None, map(json_object, json_spans(without_thinking(text)))):
        if fields.keys() >= {"lat", "lon", "city", "country"}:
            city, country = clean_name(fields["city"]), clean_name(fields["country"])
            try:
                # Its scorer takes any longitude.
                point = Point.parse(lat=fields["lat"], lon=wrap_lon(float(fields["lon"])))
            except (InputError, TypeError, ValueError, OverflowError):
                return None
            return Guess(point, city, country=country)
    return None


def read_any(text: str) -> Guess | None:
    """Any unambiguous coordinates outside the model's thinking and tool calls."""
    point = find_point(_CALL.sub("", without_thinking(text)))
    return Guess(point, **stated_names(text)) if point else None


def stated_names(text: str) -> dict[str, str]:
    """The `city`, `state` and `country` fields of a reply, empty ones included."""
    found = _NAMED.findall(_CALL.sub("", without_thinking(text)))
    return {key.lower(): clean_name("".join(quoted)) for key, *quoted in found}


def clean_name(value: Any) -> str:
    # JSON can spell half a surrogate pair, which no file can hold.
    return value.encode(errors="replace").decode().strip() if isinstance(value, str) else ""


def read_place_name(text: str) -> Guess | None:
    """The free text of the last `<answer>`."""
    _, tag, answer = without_thinking(text).rpartition("<answer>")
    place = answer.partition("</answer>")[0].strip()
    return Guess(place=place) if tag and place else None


def reply_field(text: str, name: str) -> str:
    """A field of the last JSON object in a reply, even if the JSON is broken."""
    if found := re.findall(rf'"{name}"\s*:\s*"((?:[^"\\]|\\.)*)"', without_thinking(text), re.I):
        fields = json_object(f'{{"value": "{found[-1]}"}}')
        return clean_name(fields["value"] if fields else found[-1])
    return ""


def read_city_json(text: str) -> Guess | None:
    """The `city` and `country` of a JSON reply, or its `guess` if that is text."""
    text = _CALL.sub("", text)
    names = filter(None, (reply_field(text, name) for name in ("city", "country")))
    place = ", ".join(names) or reply_field(text, "guess")
    return Guess(place=place) if place else None


READERS: Final[dict[str, Callable[[str], Guess | None]]] = {
    "any": read_any,
    "strict-json": read_strict_json,
    "place-name": read_place_name,
    "city-json": read_city_json,
}
