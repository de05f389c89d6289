"""Changes as GeoJSON, for a GIS."""

from collections.abc import Iterable

import msgspec

from replaymap.drift.changes import Change


def geojson_of(changes: Iterable[Change]) -> bytes:
    """A point for each change, a line for a move, and no geometry for what has no position."""
    features = [_feature(change) for change in dict.fromkeys(changes)]
    return msgspec.json.encode({"type": "FeatureCollection", "features": features})


def _feature(change: Change) -> dict[str, object]:
    properties = msgspec.structs.asdict(change)
    ends = filter(None, (properties.pop("point"), properties.pop("moved_to")))
    geometry: dict[str, object] | None = None
    match [[point.lon, point.lat] for point in ends]:
        case [spot]:
            geometry = {"type": "Point", "coordinates": spot}
        case [start, end]:
            geometry = {"type": "LineString", "coordinates": [start, end]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}
