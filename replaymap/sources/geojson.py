"""Users' GeoJSON files: one document, or one feature a line."""

import itertools
import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

import msgspec

from replaymap.errors import InputError, input_errors
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.sources.crs import reprojection
from replaymap.sources.documents import MAX_NESTING, read_json
from replaymap.tabular import format_suffix, read_lines

if TYPE_CHECKING:
    import shapely

_SEQUENCE_SUFFIXES: Final = (".geojsonl", ".geojsons", ".geojsonseq")
GEOJSON_SUFFIXES: Final = (".geojson", *_SEQUENCE_SUFFIXES)
WKB_POINT: Final = struct.Struct("<BIdd")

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


def names_are_geojson(names: set[str]) -> bool:
    """Whether a JSON object with these fields is GeoJSON."""
    return "type" in names and not names.isdisjoint({"features", "properties", "coordinates"})


def read_features(
    path: Path, options: ReadOptions = DEFAULT_OPTIONS
) -> Iterator[tuple[int, Feature]]:
    """Features in WGS-84, with their positions, from 1. A bare geometry counts as one."""
    if format_suffix(path) in _SEQUENCE_SUFFIXES:
        for line, text in enumerate(read_lines(path, options), 1):
            try:
                if text := text.strip():  # This strips RFC 8142's record separator too.
                    yield line, msgspec.json.decode(text, type=Feature)
            except (msgspec.DecodeError, RecursionError) as error:
                raise InputError(f"{path}, line {line}: not a GeoJSON feature: {error}") from None
        return
    document = read_json(path, _Document, "GeoJSON", options)
    if document.type == "FeatureCollection":
        features = document.features
    elif document.type == "Feature":
        features = [document]
    elif document.coordinates is not None:
        features = [Feature({"type": document.type, "coordinates": document.coordinates})]
    else:
        raise InputError(f"{path} is not GeoJSON: it has no features and no geometry")
    crs = (document.crs and document.crs.properties) or {}
    reproject = reprojection(
        path, str(crs.get("name") or (crs and f"EPSG:{crs.get('code')}") or "")
    )
    for number, feature in enumerate(features, 1):
        if reproject and feature.geometry:
            with input_errors(f"{path}, feature {number}", InputError):
                feature.geometry = reproject(shape_of(feature.geometry)).__geo_interface__
        yield number, feature


def shape_of(geometry: object) -> "shapely.Geometry":
    """Parses a GeoJSON geometry, WKB or WKT."""
    import shapely

    if isinstance(geometry, shapely.Geometry):
        return geometry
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
    """The nesting depth, or for WKB an upper bound. Parsed JSON is within Python's own limit."""
    if isinstance(geometry, bytes):
        return len(_WKB_COLLECTION.findall(geometry))
    brackets = re.findall(r"[][(){}]", geometry) if isinstance(geometry, str) else ()
    return max(itertools.accumulate(1 if one in "[({" else -1 for one in brackets), default=0)
