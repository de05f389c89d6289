"""The built-in systems, and users' own."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec.structs import replace

from replaymap import plugins
from replaymap.agent.builtin_tools import maps, street
from replaymap.agent.syntax import Syntax
from replaymap.agent.system_spec import Reminder, System
from replaymap.agent.tool import Tool
from replaymap.errors import InputError, input_errors
from replaymap.files import read_toml
from replaymap.geo.datum import Datum
from replaymap.models.chat import Sampling

SystemName = str | os.PathLike[str] | System

_PART_FIELDS: Final = ("tools", "max_calls", "syntax", "answer", "reward")

MINIMAL: Final = System(
    name="minimal",
    question="Where is this? Reply with one line:\n{tools}answer: LAT, LON{image}",
    tools=("search",),
    syntax="line",
    max_turns=3,
    photo_pixels=(1, 512 * 512),
    sampling=Sampling(temperature=0.0, max_tokens=32),
)

THINKING_WITH_MAP: Final = System(
    name="thinking-with-map",
    instructions="You work out where photos were taken.\n\n{tools}",
    question=(
        "Where was this photo taken? Read what it shows: signs, shop names, buildings, plants and "
        "land. Form a few hypotheses, test them with any tools that you have, and keep the one "
        "that the evidence supports. Finish with this JSON object, in decimal degrees:\n"
        '{"lat": latitude, "lon": longitude, "city": city, "country": country}'
    ),
    tools=("image_zoom_in_tool", *(tool.name for tool in maps.AMAP)),
    datum=Datum.GCJ02,
    max_turns=8,
    max_observation_chars=1024,
    quoted_observations=True,
    sampling=Sampling(temperature=1.0, top_p=0.95, top_k=60, max_tokens=4096),
    answer="strict-json",
    protocol="thinking-with-map",
)

GEOVISTA: Final = System(
    name="geovista",
    instructions=(
        "You work out where photos were taken. In each turn, reason between <think> and </think>, "
        "then call a tool or answer. Give the answer between <answer> and </answer>, as the most "
        "exact address that you can support, ending in the city, the state and the country."
        "\n\n{tools}"
    ),
    question="Where was this photo taken?",
    reminders=(
        Reminder(4, "Check your hypothesis with a web search now.", unless_called="search_web"),
        Reminder(5, "This is your last turn: answer between <answer> and </answer>."),
    ),
    tools=("crop_and_zoom", "search_web"),
    max_turns=6,
    max_calls={"crop_and_zoom": 5, "search_web": 2},
    photo_pixels=(1, 2048 * 1024),
    sampling=Sampling(temperature=0.7, max_tokens=2048),
    answer="place-name",
    reward="levels",
    protocol="geovista",
)

_STREET: Final = "You are on a street somewhere in the world."
_STREET_REPLY: Final = (
    "Reply with one JSON object:\n"
    '{"observations": what you see, "reasoning": what follows from it, "confidence": 0 to 1, '
    '"guess": {"city": your best guess, "country": its country}'
)
_EXPLORING: Final = (
    f"{_STREET} Explore it to find out where. {{budget}} "
    f"The actions are:\n{{tools}}\n\n{_STREET_REPLY}" + ', "action": one action}'
)

GEOAGENT: Final = System(
    name="geoagent",
    instructions=_EXPLORING.replace("{budget}", "You have {max_turns} steps, of one action each."),
    question="This is your view. Where are you?",
    opening="street",
    memory=5,
    tools=tuple(tool.name for tool in street.ACTIONS),
    syntax="action",
    max_turns=8,
    sampling=Sampling(temperature=0.3, max_tokens=1024),
    answer="city-json",
    protocol="geoagent",
)

_STANDING: Final = replace(
    GEOAGENT,
    instructions=f"{_STREET} Find out where.\n\n{_STREET_REPLY}" + "}",
    tools=(),
    max_turns=1,
)
_REFLECT: Final = "Reflect: which evidence is against your guess, and what would fit it?"
# An episode must end, so this stands in for no limit.
_UNLIMITED_TURNS: Final = 100

SYSTEMS: Final = {
    system.name: system
    for system in (
        MINIMAL,
        THINKING_WITH_MAP,
        replace(
            THINKING_WITH_MAP,
            name="thinking-with-map-google",
            tools=("image_zoom_in_tool", *(tool.name for tool in maps.GOOGLE)),
            datum=Datum.WGS84,
        ),
        GEOVISTA,
        GEOAGENT,
        replace(
            _STANDING,
            name="geoagent-4-view",
            opening="4-view",
            question="These are your views north, east, south and west. Where are you?",
        ),
        replace(
            _STANDING,
            name="geoagent-8-view",
            opening="8-view",
            question=(
                "The top row shows your views north, east, south and west. The bottom row shows "
                "them again after a move along the road. Where are you?"
            ),
        ),
        replace(
            GEOAGENT,
            name="geoagent-random-walk",
            instructions=_STANDING.instructions,
            random_actions=True,
        ),
        replace(
            GEOAGENT,
            name="geoagent-unlimited",
            instructions=_EXPLORING.replace("{budget}", "Take as many steps as you need."),
            reminders=(Reminder(5, _REFLECT),),
            memory=_UNLIMITED_TURNS,
            max_turns=_UNLIMITED_TURNS,
        ),
    )
}


def load_system(name: SystemName, options: Mapping[str, Any] | None = None) -> System:
    """A system, with `options` in place of some of its fields.

    `name` is a built-in system's name, the path of a TOML file, or a `System`. In `options`, a
    tool, reward, syntax or answer reader is a built-in's name, `module:attribute`, or the object.
    Raises InputError for an unknown name or field, a bad value, or a module that fails to import.
    """
    if isinstance(name, System):
        return _changed(name, options, name.name) if options else name
    name = os.fspath(name)
    if name in SYSTEMS:
        return _changed(SYSTEMS[name], options or {}, name)
    if not name.lower().endswith(".toml"):
        raise InputError(f"no system is called {name!r}: use {', '.join(SYSTEMS)} or a .toml file")
    fields = read_toml(Path(name))
    base = fields.pop("base", None)
    if not isinstance(base, str) or base not in SYSTEMS:
        raise InputError(f"{name} needs a `base`, one of {', '.join(SYSTEMS)}")
    with plugins.searching(Path(name).parent):
        own = _changed(SYSTEMS[base], {"name": Path(name).stem} | fields, name)
        return _changed(own, options or {}, name)


def _changed(system: System, options: Mapping[str, Any], source: str) -> System:
    fields = msgspec.to_builtins(system)
    for key, given in options.items():
        value = _by_name(given) if key in _PART_FIELDS else given
        is_table = isinstance(value, dict) and isinstance(fields.get(key), dict)
        fields[key] = fields[key] | value if is_table else value
    # Two papers give one name to different tools: a name means this system's tool of that name.
    own = system.tool_keys
    with input_errors(f"{source} is not a valid system", msgspec.ValidationError):
        names = msgspec.convert(fields["tools"], list[str])
        return msgspec.convert(fields | {"tools": [own.get(n, n) for n in names]}, System)


def _by_name(value: Any) -> Any:
    """Objects become names, which a lock can store and a worker process can import."""
    if isinstance(value, list | tuple):
        return list(map(_by_name, value))
    if isinstance(value, dict):
        return {_by_name(key): item for key, item in value.items()}
    return plugins.name_of(value) if callable(value) or isinstance(value, Tool | Syntax) else value
