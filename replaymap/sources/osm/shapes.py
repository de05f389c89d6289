"""Converting OpenStreetMap objects to the shapes from which maps and street views are drawn."""

import enum
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import shapely

from replaymap.core.imagery import Shape
from replaymap.core.shape_categories import SHAPE_VALUES, Form, is_stored
from replaymap.sources.osm.elements import Geometries, Objects
from replaymap.sources.osm.geometry import boxes_of, is_ring, polygons_of

_STOREY_M = 3.2
_FOOT_M = 0.3048
_NUMBER = re.compile(r"\d{1,4}(?:[.,]\d+)?")


class _Outline(enum.IntEnum):
    """What a geometry is, as far as that decides how it can be drawn."""

    POINT = 0
    LINE = 1
    RING = 2
    """A closed line, or an area with no hole."""
    AREA = 3
    FLAT_RING = 4


# The forms in which each could be drawn, best first. A roundabout is a closed line.
_FORMS = {
    _Outline.POINT: (Form.POINT,),
    _Outline.LINE: (Form.LINE, Form.POINT),
    _Outline.RING: (Form.LINE, Form.AREA, Form.POINT),
    _Outline.AREA: (Form.AREA, Form.POINT),
    _Outline.FLAT_RING: (Form.LINE,),
}
_ORDER = {key: at for at, key in enumerate(SHAPE_VALUES)}


def shapes_of(objects: Objects) -> list[Shape]:
    """The rows of the objects whose category is stored. A closed way may be a line or an area."""
    drawn = objects.per_distinct(_drawing, _outlines(objects.geometries))
    ids, _, geometries = objects.where(np.fromiter(map(bool, drawn), np.bool_))
    kept = list(filter(None, drawn))
    forms, dimensions = np.array([form for form, _ in kept]), shapely.get_dimensions(geometries)
    for chosen, convert in (
        ((forms == Form.POINT) & (dimensions > 0), shapely.point_on_surface),
        ((forms == Form.LINE) & (dimensions == 2), shapely.boundary),
        ((forms == Form.AREA) & (dimensions == 1), polygons_of),
    ):
        geometries[chosen] = convert(geometries[chosen])
    rows = zip(
        ids, kept, boxes_of(geometries), shapely.to_wkb(geometries, byte_order=1), strict=True
    )
    return [
        Shape("osm", at, **fields, extent=box, geometry=wkb) for at, (_, fields), box, wkb in rows
    ]


def _outlines(geometries: Geometries) -> list[_Outline]:
    dimensions = shapely.get_dimensions(geometries)
    is_whole = (
        shapely.get_num_geometries(geometries) + shapely.get_num_interior_rings(geometries) == 1
    )
    cases = {
        _Outline.POINT: dimensions == 0,
        _Outline.RING: is_ring(geometries) | ((dimensions == 2) & is_whole),
        _Outline.AREA: dimensions == 2,
        _Outline.FLAT_RING: shapely.is_closed(geometries),
    }
    outlines: list[_Outline] = np.select([*cases.values()], [*cases], _Outline.LINE).tolist()
    return outlines


def _drawing(tags: Mapping[str, str], outline: _Outline) -> tuple[Form, dict[str, Any]] | None:
    """The form in which an object is stored, if it is, and the fields that its tags give."""
    keys = sorted(tags.keys() & _ORDER.keys(), key=_ORDER.__getitem__)
    if not (categories := [f"{key}={tags[key]}" for key in keys if tags[key] != "no"]):
        return None
    if tags.get("tunnel") in ("yes", "culvert") or tags.get("location") == "underground":
        outline = _Outline.POINT
    elif outline == _Outline.RING and tags.get("area") == "yes":
        outline = _Outline.AREA
    name = tags.get("name", "")
    for form in _FORMS[outline]:
        for category in categories:
            if is_stored(category, form) and (name or form is not Form.POINT):
                english_name = tags.get("name:en", name)
                return form, {
                    "category": category,
                    "name": name,
                    "english_name": "" if english_name == name else english_name,
                    "height_m": _height_m(tags) if category.startswith("building=") else None,
                }
    return None


def _height_m(tags: Mapping[str, str]) -> float | None:
    height = tags.get("height", "")
    unit_m = _FOOT_M if "'" in height or "ft" in height else 1
    for text, factor in ((height, unit_m), (tags.get("building:levels", ""), _STOREY_M)):
        if number := _NUMBER.match(text):
            return round(float(number[0].replace(",", ".")) * factor, 1)
    return None
