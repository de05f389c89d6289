"""Users' GeoJSON files: one document, or one feature a line."""

import itertools
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import msgspec

from replaymap.errors import InputError
from replaymap.sources.documents import MAX_NESTING, read_json, top_level_names
from replaymap.tabular import read_lines

if TYPE_CHECKING:
    import shapely

_SEQUENCE_SUFFIXES: Final = (".geojsonl", ".geojsons", ".geojsonseq")
GEOJSON_SUFFIXES: Final = (".geojson", *_SEQUENCE_SUFFIXES)
WKB_POINT: Final = struct.Struct("<BIdd")

_DEGREES: Final = re.compile(r"\b(4326|4979|4258|4269|4490|CRS84h?)$|^(WGS ?84)?$")
_WKB_COLLECTION: Final = re.compile(rb"\x01\x07\0\0|\0\0\0\0\x07")


class Feature(msgspec.Struct):
    geometry: dict[str, Any] | None = None
    properties: dict[str, Any] | None = None
    id: str | int | float | None = None


class _Document(Feature):
    type: str = ""
    features: list[Feature] = []
    crs: Feature | None = None
    coordinates: Any = None


def is_geojson(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in GEOJSON_SUFFIXES or (
        suffix == ".json" and names_are_geojson(top_level_names(path))
    )


def names_are_geojson(names: set[str]) -> bool:
    """Whether a JSON object with these fields is GeoJSON."""
    return "type" in names and not names.isdisjoint({"features", "properties", "coordinates"})


def read_features(path: Path) -> Iterator[tuple[int, Feature]]:
    """Features with their positions, from 1. A bare geometry counts as one."""
    if path.suffix.lower() in _SEQUENCE_SUFFIXES:
        for line, text in enumerate(read_lines(path), 1):
            try:
                if text := text.strip():  # This strips RFC 8142's record separator too.
                    yield line, msgspec.json.decode(text, type=Feature)
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"{path}, line {line}: not a GeoJSON feature: {error}") from None
        return
    document = read_json(path, _Document, "GeoJSON")
    if document.crs and document.crs.properties:
        check_degrees(path, str(document.crs.properties.get("name", "")))
    if document.type == "FeatureCollection":
        yield from enumerate(document.features, 1)
    elif document.type == "Feature":
        yield 1, document
    elif document.coordinates is not None:
        yield 1, Feature({"type": document.type, "coordinates": document.coordinates})
    else:
        raise InputError(f"{path} is not GeoJSON: it has no features and no geometry")


def shape_of(geometry: object) -> "shapely.Geometry":
    """A GeoJSON geometry, WKB or WKT."""
    import shapely

    # GEOS reads by recursion, and would overflow the stack.
    if _depth(geometry) > MAX_NESTING:
        raise InputError(f"the geometry is nested over {MAX_NESTING} deep")
    try:
        if isinstance(geometry, bytes):
            return shapely.from_wkb(geometry)
        if isinstance(geometry, str) and not geometry.startswith("{"):
            return shapely.from_wkt(geometry)
        text = geometry if isinstance(geometry, str) else msgspec.json.encode(geometry)
        return shapely.from_geojson(text)
    except (shapely.errors.ShapelyError, NotImplementedError, RecursionError) as error:
        raise InputError(f"the geometry can't be read: {str(error)[:120]}") from None


def _depth(geometry: object) -> int:
    """Of WKB, at most. What was parsed as JSON is within Python's own limit."""
    if isinstance(geometry, bytes):
        return len(_WKB_COLLECTION.findall(geometry))
    brackets = re.findall(r"[][(){}]", geometry) if isinstance(geometry, str) else ()
    return max(itertools.accumulate(1 if one in "[({" else -1 for one in brackets), default=0)


def check_degrees(path: Path, crs: str) -> None:
    """Refuses a coordinate system that is not within a metre or two of WGS-84's degrees."""
    if not _DEGREES.search(crs):
        raise InputError(f"{path} is in {crs[:80]}: reproject it to EPSG:4326")
