import pytest
import shapely

from replaymap.core.shape_categories import SHAPE_VALUES
from replaymap.simulate.maps.style import style_of
from tests.support.scenery import shape

RING = "(0 0, 9 0, 9 9, 0 0)"


@pytest.mark.parametrize("wkt", [f"LINESTRING {RING}", f"POLYGON ({RING})"])
@pytest.mark.parametrize(
    ("tags", "category", "kind"),
    [
        ({"highway": "primary"}, "highway=primary", "LineString"),
        ({"highway": "pedestrian", "area": "yes"}, "highway=pedestrian", "Polygon"),
        ({"building": "yes", "amenity": "cafe"}, "building=yes", "Polygon"),
        ({"building": "no", "leisure": "park"}, "leisure=park", "Polygon"),
        ({"shop": "kiosk", "name": "R"}, "shop=kiosk", "Point"),
    ],
)
def test_tags_decide_how_a_closed_way_is_drawn(wkt, tags, category, kind):
    row = shape(wkt, **tags)
    assert (row.category, shapely.from_wkb(row.geometry).geom_type) == (category, kind)


@pytest.mark.parametrize(
    ("wkt", "tags"),
    [
        ("POINT (0 0)", {"amenity": "bench"}),
        ("POINT (0 0)", {"name": "Nothing in particular"}),
        ("LINESTRING (0 0, 9 0)", {"railway": "subway", "tunnel": "yes", "name": "M1"}),
        ("LINESTRING (0 0, 9 0)", {"highway": "proposed"}),
        ("LINESTRING (0 0, 9 0, 0 0)", {"building": "yes"}),
    ],
)
def test_what_no_map_shows_is_not_kept(wkt, tags):
    assert shape(wkt, **tags) is None


@pytest.mark.parametrize(
    ("tags", "height_m"),
    [
        ({"height": "12,5 m"}, 12.5),
        ({"height": "100 ft"}, 30.5),
        ({"height": "tall", "building:levels": "5"}, 16),
        ({}, None),
    ],
)
def test_a_buildings_height_is_read_as_mappers_write_it(tags, height_m):
    assert shape(f"POLYGON ({RING})", building="yes", **tags).height_m == height_m


def test_every_stored_category_has_a_style():
    for key, forms in SHAPE_VALUES.items():
        for form, values in forms.items():
            assert all(style_of(f"{key}={value}", form) for value in values.split())
