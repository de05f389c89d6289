"""The built-in systems, and users' own."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.agent.system import System
from replaymap.agent.tools import TOOLS
from replaymap.errors import InputError
from replaymap.files import read_text
from replaymap.models.chat import Sampling

MINIMAL: Final = System(
    name="minimal",
    question="Where is this? Reply with one line:\n{tools}answer: LAT, LON{image}",
    tools=("search",),
    syntax="line",
    max_turns=3,
    photo_pixels=(1, 512 * 512),
    sampling=Sampling(temperature=0.0, max_tokens=32),
)

SYSTEMS: Final = {system.name: system for system in (MINIMAL,)}


def load_system(name: str, options: Mapping[str, Any] | None = None) -> System:
    """A built-in system or a TOML file, with `options` in place of some of its fields."""
    if name in SYSTEMS:
        return _changed(SYSTEMS[name], options or {}, name)
    if not name.endswith(".toml"):
        raise InputError(f"no system is called {name!r}: use {', '.join(SYSTEMS)} or a .toml file")
    try:
        fields = tomllib.loads(read_text(Path(name)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{name} is not TOML: {error}") from None
    base = fields.pop("base", None)
    if not isinstance(base, str) or base not in SYSTEMS:
        raise InputError(f"{name} needs a `base`, one of {', '.join(SYSTEMS)}")
    own = _changed(SYSTEMS[base], {"name": Path(name).stem} | fields, name)
    return _changed(own, options or {}, name)


def _changed(system: System, options: Mapping[str, Any], source: str) -> System:
    fields = msgspec.to_builtins(system)
    for key, value in options.items():
        is_table = isinstance(value, dict) and isinstance(fields.get(key), dict)
        fields[key] = fields[key] | value if is_table else value
    # Two papers give one name to different tools: a name means this system's tool of that name.
    own = {TOOLS[key].name: key for key in system.tools}
    try:
        names = msgspec.convert(fields["tools"], list[str])
        return msgspec.convert(fields | {"tools": [own.get(n, n) for n in names]}, System)
    except msgspec.ValidationError as error:
        raise InputError(f"system {source}: {error}") from None
