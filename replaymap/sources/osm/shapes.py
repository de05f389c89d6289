"""Converting OpenStreetMap objects to the shapes from which maps and street views are drawn."""

import enum
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from replaymap.core.imagery import Shape
from replaymap.core.shape_categories import SHAPE_VALUES, Form, is_stored
from replaymap.ndarrays import Mask
from replaymap.snapshot.batches import conformed
from replaymap.sources.osm.elements import Geometries, Objects
from replaymap.sources.osm.geometry import extents_of, is_ring, polygons_of, wkb_of
from replaymap.tabular.arrays import among, flags_of, per_distinct_row
from replaymap.tabular.cells import Entries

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
_DECIDING_KEYS = (*SHAPE_VALUES, "tunnel", "location", "area")
_DRAWING = pa.struct({"form": pa.int8(), "category": pa.string()})


def shapes_of(objects: Objects) -> tuple[Mask, pa.RecordBatch]:
    """Which objects have a category that is stored, and their rows.

    A closed way may be a line or an area.
    """
    tags, count = Entries.of_maps(objects.tags), len(objects.ids)
    names = tags.under("name").column(count).fill_null("")
    deciding = tags.filter(among(tags.keys, _DECIDING_KEYS)).maps(count)
    columns = deciding, _outlines(objects.geometries), pc.not_equal(names, "")
    drawings = per_distinct_row(_drawing, columns, _DRAWING)
    is_drawn = flags_of(drawings.is_valid())
    forms, categories = drawings.filter(is_drawn).flatten()
    geometries, forms = objects.geometries[is_drawn], forms.to_numpy()
    dimensions = shapely.get_dimensions(geometries)
    for chosen, convert in (
        ((forms == Form.POINT.value) & (dimensions > 0), shapely.point_on_surface),
        ((forms == Form.LINE.value) & (dimensions == 2), shapely.boundary),
        ((forms == Form.AREA.value) & (dimensions == 1), polygons_of),
    ):
        geometries[chosen] = convert(geometries[chosen])
    name, english, *sizes = (
        tags.under(key).column(count).filter(is_drawn).fill_null("")
        for key in ("name", "name:en", "height", "building:levels")
    )
    heights = per_distinct_row(_height_m, sizes, pa.float64())
    rows = {
        "origin": pa.repeat("osm", len(geometries)),
        "id": objects.ids.filter(is_drawn),
        "category": categories,
        "name": name,
        "english_name": pc.if_else(pc.equal(english, name), "", english),
        "height_m": pc.if_else(pc.starts_with(categories, "building="), heights, None),
        "extent": extents_of(shapely.bounds(geometries)),
        "geometry": wkb_of(geometries),
    }
    return is_drawn, conformed(Shape, pa.record_batch(rows))


def _outlines(geometries: Geometries) -> pa.Array:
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
    return pa.array(np.select([*cases.values()], [*cases], _Outline.LINE))


def _drawing(
    pairs: list[tuple[str, str]], outline: _Outline, is_named: bool
) -> tuple[int, str] | None:
    """The form and the category in which an object is stored, if it is."""
    tags = dict(pairs)
    categories = [f"{key}={tags[key]}" for key in SHAPE_VALUES if tags.get(key, "no") != "no"]
    if tags.get("tunnel") in ("yes", "culvert") or tags.get("location") == "underground":
        outline = _Outline.POINT
    elif outline == _Outline.RING and tags.get("area") == "yes":
        outline = _Outline.AREA
    for form in _FORMS[outline]:
        for category in categories:
            if is_stored(category, form) and (is_named or form is not Form.POINT):
                return form.value, category
    return None


def _height_m(height: str, levels: str) -> float | None:
    unit_m = _FOOT_M if "'" in height or "ft" in height else 1
    for text, factor in ((height, unit_m), (levels, _STOREY_M)):
        if number := _NUMBER.match(text):
            return round(float(number[0].replace(",", ".")) * factor, 1)
    return None
