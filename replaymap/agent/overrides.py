"""`--set KEY=VALUE`: changes to a system or a recipe, named by dotted keys."""

import tomllib
from collections.abc import Mapping
from typing import Any

from replaymap.errors import InputError


def apply_overrides(fields: dict[str, Any], overrides: Mapping[str, str]) -> dict[str, Any]:
    """Changes `fields` and returns it. Values are TOML or bare text: {"tasks.0.count": "64"}."""
    for key, text in overrides.items():
        *parents, last = key.split(".")
        table: Any = fields
        try:
            for name in parents:
                table = table[int(name)] if isinstance(table, list) else table.setdefault(name, {})
            table[last] = _value(text)
        except (AttributeError, IndexError, TypeError, ValueError):
            raise InputError(f"there is no table {'.'.join(parents)} to set {last} in") from None
    return fields


def _value(text: str) -> Any:
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text
