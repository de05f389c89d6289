"""Record map APIs once, then train, evaluate and audit geolocalization agents offline."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from replaymap.backends.intercept.scope import replay
    from replaymap.backends.live import LiveBackend, LiveOptions
    from replaymap.backends.recording import RecordingBackend
    from replaymap.backends.replay import ReplayBackend
    from replaymap.core.messages import Reply, Request, Source
    from replaymap.errors import ReplaymapError
    from replaymap.geo.point import Box, Point
    from replaymap.snapshot.store import Snapshot
    from replaymap.snapshot.store import open_snapshot as open  # noqa: A004

__all__ = [
    "Box",
    "LiveBackend",
    "LiveOptions",
    "Point",
    "RecordingBackend",
    "ReplayBackend",
    "ReplaymapError",
    "Reply",
    "Request",
    "Snapshot",
    "Source",
    "open",
    "replay",
]

# Each name loads on first use, so that a program pays only for what it uses.
_HOMES = {
    "Box": "geo.point:Box",
    "LiveBackend": "backends.live:LiveBackend",
    "LiveOptions": "backends.live:LiveOptions",
    "Point": "geo.point:Point",
    "RecordingBackend": "backends.recording:RecordingBackend",
    "ReplayBackend": "backends.replay:ReplayBackend",
    "ReplaymapError": "errors:ReplaymapError",
    "Reply": "core.messages:Reply",
    "Request": "core.messages:Request",
    "Snapshot": "snapshot.store:Snapshot",
    "Source": "core.messages:Source",
    "open": "snapshot.store:open_snapshot",
    "replay": "backends.intercept.scope:replay",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module, _, attribute = _HOMES[name].partition(":")
    value = globals()[name] = getattr(importlib.import_module(f"{__name__}.{module}"), attribute)
    return value
