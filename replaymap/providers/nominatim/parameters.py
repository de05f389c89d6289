"""Nominatim's parameters, with its rules and its messages for bad values."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Final, Self

from replaymap.core.layers import Layer
from replaymap.errors import InputError
from replaymap.geo.point import Box
from replaymap.providers.nominatim.numeric_ids import OSM_ID

Params = Mapping[str, str]

FORMATS: Final = ("xml", "geojson", "geocodejson", "json", "jsonv2")
STRUCTURED: Final = ("amenity", "street", "city", "county", "state", "postalcode", "country")
"""The parameters of a structured search, from the smallest part of an address up."""

_OUTLINE_FORMATS = ("geojson", "text", "kml", "svg")
_WEIGHT = re.compile(r";q=([01](?:\.[0-9]+)?)")


@dataclass(frozen=True, slots=True)
class Output:
    """The parameters that shape a reply, and don't change which places are in it."""

    format: str
    address: bool
    extratags: bool
    namedetails: bool
    outline: str
    """`geojson`, `text`, `kml` or `svg`, if one is asked for."""
    tolerance_deg: float
    """By how much an outline may be simplified."""
    callback: str
    """The JSONP function."""

    @classmethod
    def read(cls, endpoint: str, params: Params) -> Self:
        if (layout := format_of(endpoint, params)) not in FORMATS:
            raise InputError(f"Parameter 'format' must be one of: {', '.join(FORMATS)}")
        if flag(params, "debug"):
            raise InputError("Debug output is not enabled on this server.")
        allowed = ("geojson",) if layout.startswith("geo") else _OUTLINE_FORMATS
        outlines = [name for name in allowed if flag(params, f"polygon_{name}")]
        if len(outlines) > 1:
            raise InputError("Too many polygon output options selected.")
        return cls(
            layout,
            # A search leaves addresses out unless asked, and the other two put them in.
            address=flag(params, "addressdetails", default=endpoint != "/search"),
            extratags=flag(params, "extratags"),
            namedetails=flag(params, "namedetails"),
            outline="".join(outlines),
            tolerance_deg=number(params, "polygon_threshold", 0),
            callback="" if layout == "xml" else _callback(params),
        )


def format_of(endpoint: str, params: Params) -> str:
    return params.get("format", "jsonv2" if endpoint == "/search" else "xml")


def flag(params: Params, name: str, *, default: bool = False) -> bool:
    return params[name] != "0" if name in params else default


def number(params: Params, name: str, default: float | None = None) -> float:
    if name not in params:
        if default is None:
            raise InputError(f"Parameter '{name}' missing.")
        return default
    if (value := _finite(params[name])) is None:
        raise InputError(f"Parameter '{name}' must be a number.")
    return value


def integer(params: Params, name: str, default: int) -> int:
    try:
        return int(params.get(name, default))
    except ValueError:
        raise InputError(f"Parameter '{name}' must be a number.") from None


def languages(accepted: str) -> str:
    """An `Accept-Language` value, with the languages in order of their weights."""
    tags = accepted.replace(" ", "").split(",")
    tags.sort(key=lambda tag: -float(weight[1]) if (weight := _WEIGHT.search(tag)) else -1)
    return "" if tags == ["*"] else ",".join(tags)


def layers(params: Params) -> tuple[Layer, ...]:
    names = (name.strip().lower() for name in params.get("layer", "").split(","))
    try:
        return tuple(Layer(name) for name in names if name)
    except ValueError:
        known = ", ".join(Layer)
        raise InputError(f"Parameter 'layer' must be a comma-separated list of: {known}") from None


def countries(params: Params) -> tuple[str, ...]:
    codes = (code.strip().lower() for code in params.get("countrycodes", "").split(","))
    return tuple(code for code in codes if len(code) == 2)


def excluded_ids(params: Params) -> list[str]:
    """Each is a `place_id`, or an OpenStreetMap id such as `W7`."""
    given = [text.strip() for text in params.get("exclude_place_ids", "").split(",")]
    for text in filter(None, given):
        if not (OSM_ID.fullmatch(text.upper()) or OSM_ID.fullmatch(f"N{text}")):
            raise InputError(f"Invalid exclude ID: {text}")
    return [text.upper() for text in given if text.strip("0")]


def viewbox(params: Params) -> Box | None:
    if not (text := params.get("viewbox") or params.get("viewboxlbrt")):
        return None
    if text.count(",") != 3:
        raise InputError("Bounding box parameter needs 4 coordinates.")
    numbers = [value for value in map(_finite, text.split(",")) if value is not None]
    if len(numbers) != 4:
        raise InputError("Bounding box parameter needs to be numbers.")
    west, east = sorted(min(max(lon, -180), 180) for lon in numbers[0::2])
    south, north = sorted(min(max(lat, -90), 90) for lat in numbers[1::2])
    if west == east or south == north:
        raise InputError("Bounding box with invalid parameters.")
    return Box(south, west, north, east)


def _callback(params: Params) -> str:
    name = params.get("json_callback")
    if name is not None and not all(map(str.isidentifier, name.split("."))):
        raise InputError("Invalid json_callback value")
    return name or ""


def _finite(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None
