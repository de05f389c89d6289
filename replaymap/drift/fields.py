"""Changes to the fields of a JSON reply, as opposed to the facts in them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any, Final

import msgspec

from replaymap.drift.changes import Change, ChangeKind

VOLATILE: Final = re.compile(
    r"(?i).*token|.*reference|thumb_.*_url|photoUri|searchUri|open_?now|next(Open|Close)Time"
    r"|relative.*Description|response_time|request_id|fbtrace_id|credits|session|expiry"
    r"|timestamp|data_updated|licence|copyright|info"
)
"""Fields that differ from call to call, or come and go, whatever the map does."""

# An optional field can be on a few results and then on none of them, by chance.
_ENOUGH_RESULTS: Final = 5
_MAX_DEPTH: Final = 12
_NUMBER: Final = re.compile(r"-?\d+(\.\d+)?([eE][-+]?\d+)?")

Path = tuple[str, ...]


class Fields:
    """The paths in a JSON body, with the types found at each. `[]` steps into a list."""

    def __init__(self, body: bytes) -> None:
        self.counts: Counter[Path] = Counter()
        self.types: dict[Path, set[str]] = defaultdict(set)
        self._add((), parsed(body))

    def _add(self, path: Path, value: Any) -> None:
        self.counts[path] += 1
        # Providers spell "nothing" as null, "" or [], and not always the same way.
        if value or value == 0:
            self.types[path] |= _types(value)
        if len(path) < _MAX_DEPTH and isinstance(value, dict):
            for name, item in value.items():
                if not VOLATILE.fullmatch(name):
                    self._add((*path, name), item)
        elif len(path) < _MAX_DEPTH and isinstance(value, list):
            for item in value:
                self._add((*path, "[]"), item)

    def always_has(self, path: Path) -> bool:
        return self.counts[path] == self.counts[path[:-1]] > 0

    def type_at(self, path: Path) -> str:
        return min(self.types.get(path) or {"empty"})


def parsed(body: bytes) -> Any:
    """A body's JSON, or None if it is something else."""
    try:
        return msgspec.json.decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


def without_volatile(value: Any) -> Any:
    if isinstance(value, dict):
        kept = (name for name in value if not VOLATILE.fullmatch(name))
        return {name: without_volatile(value[name]) for name in kept}
    return [without_volatile(item) for item in value] if isinstance(value, list) else value


def schema_changes(before: Fields, after: Fields, required: Collection[Path]) -> Iterator[Change]:
    """Fields that changed type, went or came. `required` ones are on every result."""
    for path in sorted(before.counts.keys() | after.counts.keys()):
        old, new = before.types.get(path), after.types.get(path)
        if before.counts[path] and after.counts[path]:
            if old and new and old.isdisjoint(new):
                yield _change(path, before.type_at(path), after.type_at(path))
        elif path[-1] != "[]" and after.counts[path[:-1]] and before.counts[path[:-1]]:
            siblings = min(before.counts[path[:-1]], after.counts[path[:-1]])
            # Deeper objects, such as an address, have whichever keys suit their place.
            plain = siblings >= _ENOUGH_RESULTS and len(path) <= 3 and path[-2] == "[]"
            if before.always_has(path) and (plain or path in required):
                yield _change(path, before.type_at(path), "absent")
            elif after.always_has(path) and plain:
                yield _change(path, "absent", after.type_at(path))


def _change(path: Path, before: str, after: str) -> Change:
    name = ".".join(path).replace(".[]", "[]") or "the reply"
    return Change(ChangeKind.SCHEMA, name, name, before, after)


def _types(value: Any) -> set[str]:
    if isinstance(value, str):
        # Nominatim has sent its numbers both bare and quoted, and clients take either.
        return {"string", "number"} if _NUMBER.fullmatch(value) else {"string"}
    return {{dict: "object", list: "list", bool: "boolean"}.get(type(value), "number")}
