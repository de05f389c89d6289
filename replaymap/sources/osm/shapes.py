"""Converting OpenStreetMap objects to the shapes from which maps and street views are drawn."""

import re
from collections.abc import Mapping

import shapely

from replaymap.core.imagery import Shape
from replaymap.core.shape_categories import SHAPE_VALUES, Form, is_stored
from replaymap.geo.point import Box

_STOREY_M = 3.2
_FOOT_M = 0.3048
_NUMBER = re.compile(r"\d{1,4}(?:[.,]\d+)?")


def shape_of(osm_id: str, tags: Mapping[str, str], geometry: shapely.Geometry) -> Shape | None:
    """The row for an object, or None if its category is not stored.

    The geometry is in longitude and latitude. A closed way may come as a line or as an area.
    """
    hidden = tags.get("tunnel") in ("yes", "culvert") or tags.get("location") == "underground"
    categories = [f"{key}={tags[key]}" for key in SHAPE_VALUES if tags.get(key, "no") != "no"]
    if not categories or geometry.is_empty:
        return None
    name = tags.get("name", "")
    forms = _forms(geometry, is_area=tags.get("area") == "yes")
    for form in [Form.POINT] if hidden else forms:
        for category in categories:
            if is_stored(category, form) and (name or form is not Form.POINT):
                geometry = _as_form(geometry, form)
                west, south, east, north = geometry.bounds
                english_name = tags.get("name:en", name)
                return Shape(
                    "osm",
                    osm_id,
                    category=category,
                    name=name,
                    english_name="" if english_name == name else english_name,
                    height_m=_height_m(tags) if category.startswith("building=") else None,
                    extent=Box(south, west, north, east),
                    geometry=shapely.to_wkb(geometry, byte_order=1),
                )
    return None


def _forms(geometry: shapely.Geometry, *, is_area: bool) -> list[Form]:
    """The ways in which a geometry could be drawn, best first."""
    if isinstance(geometry, shapely.Point):
        return [Form.POINT]
    if isinstance(geometry, shapely.Polygon | shapely.MultiPolygon):
        is_ring = shapely.get_num_geometries(geometry.boundary) == 1
    elif isinstance(geometry, shapely.LineString) and geometry.is_closed:
        is_ring = shapely.get_num_points(geometry) > 3
        if not is_ring:
            return [Form.LINE]
    else:
        return [Form.LINE, Form.POINT]
    # A roundabout is a closed line, and a square with the same tag says that it is an area.
    return (
        [Form.LINE, Form.AREA, Form.POINT] if is_ring and not is_area else [Form.AREA, Form.POINT]
    )


def _as_form(geometry: shapely.Geometry, form: Form) -> shapely.Geometry:
    is_area = isinstance(geometry, shapely.Polygon | shapely.MultiPolygon)
    if form is Form.POINT:
        return geometry.point_on_surface()
    if form is Form.LINE:
        return geometry.boundary if is_area else geometry
    return geometry if is_area else shapely.Polygon(geometry)


def _height_m(tags: Mapping[str, str]) -> float | None:
    height = tags.get("height", "")
    unit_m = _FOOT_M if "'" in height or "ft" in height else 1
    for text, factor in ((height, unit_m), (tags.get("building:levels", ""), _STOREY_M)):
        if number := _NUMBER.match(text):
            return round(float(number[0].replace(",", ".")) * factor, 1)
    return None
