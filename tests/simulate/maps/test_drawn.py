import math

import numpy as np
import pytest
from PIL import Image

from replaymap.core.queries import MapView, Marker
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.simulate.maps import style
from replaymap.simulate.maps.atlas import atlas_of
from replaymap.simulate.maps.labels import LabelLayout, place_names
from replaymap.simulate.maps.views import Maps, window_of
from replaymap.snapshot.store import open_snapshot
from tests.support.scenery import NULL_ISLAND, at, image_of, shape, shows, snapshot_of

HELSINKI = Point(60.1696, 24.9433)
BLOCK = "POLYGON ((10 10, 70 10, 70 70, 10 70, 10 10), (30 30, 50 30, 50 50, 30 50, 30 30))"


def sheet_of(snapshot, view, english=False):
    atlas, window = atlas_of(snapshot), window_of(view)
    layout = LabelLayout((window.width, window.height), view.scale)
    place_names(layout, atlas.select(window, view.zoom), lambda n: atlas.name(n, english=english))
    return layout


def names_on(*arguments, **options):
    return {" ".join(label.text.split()) for label, *_ in sheet_of(*arguments, **options).placed}


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("origin", [NULL_ISLAND, Point(-16.8, 180.0), Point(78.2, 15.6)])
def test_things_are_drawn_where_they_are(tmp_path, origin, scale):
    snapshot = snapshot_of(
        tmp_path,
        shape(BLOCK, origin, building="yes"),
        shape("POLYGON ((-70 10, -10 10, -10 70, -70 70, -70 10))", origin, natural="water"),
        shape("LINESTRING (-90 -20, -1 -20)", origin, highway="primary"),
    )
    pins = (Marker(at(80, -60, origin), colour="0x00ff00"), Marker(Point(-origin.lat + 9, 90)))
    view = MapView(origin, 16.5, scale=scale, markers=pins)
    image, window = image_of(Maps(snapshot).answer(view)), window_of(view)
    assert image.size == (640 * scale, 640 * scale)
    for spot, colour in (
        ((20, 40), style.BUILDING.fill),
        ((40, 40), style.LAND),
        ((-40, 40), style.WATER.fill),
        ((-40, -20), style.PRIMARY.fill),
        ((40, -20), style.LAND),
    ):
        assert shows(image, window.pixel(at(*spot, origin)), colour, 0), spot
    x, y = window.pixel(pins[0].point)
    assert shows(image, (x, y - 10 * scale), "lime")


@pytest.mark.parametrize(("coast", "wet_m"), [("-400 0, 0 0", -30), ("0 0, -400 0", 30)])
def test_the_sea_is_on_the_right_of_a_coastline(tmp_path, coast, wet_m):
    island = "LINESTRING (-110 -40, -90 -40, -90 -20, -110 -20, -110 -40)"
    lines = [
        f"LINESTRING ({coast})",
        "LINESTRING (0 0, 400 0)" if wet_m < 0 else "LINESTRING (400 0, 0 0)",
    ]
    rows = [shape(line, natural="coastline") for line in lines + [island] * (wet_m < 0)]
    view = MapView(NULL_ISLAND, 17)
    image, window = image_of(Maps(snapshot_of(tmp_path, *rows)).answer(view)), window_of(view)
    assert shows(image, window.pixel(at(0, wet_m / 3)), style.SEA.fill)
    assert shows(image, window.pixel(at(0, -wet_m / 3)), style.LAND)
    assert shows(image, window.pixel(at(-100, -30)), style.LAND)


def test_a_view_with_nothing_in_it_is_a_miss(tmp_path):
    maps = Maps(snapshot_of(tmp_path, shape("LINESTRING (0 0, 900 900)", highway="primary")))
    assert maps.answer(MapView(at(450, 450), 19))
    assert not maps.answer(MapView(at(800, 100), 19))
    assert not maps.answer(MapView(at(450, 450), 19, layer="satellite"))
    for pole in Point(90, 0), Point(-90, 180):
        assert not maps.answer(MapView(pole, 5))


@pytest.mark.parametrize("zoom", [3, 12, 24])
def test_any_zoom_draws(zoom):
    (city,) = (row for row in open_snapshot("demo").shapes if row.category == "place=city")
    assert Maps(open_snapshot("demo")).answer(MapView(city.extent.centre, zoom))


@pytest.mark.parametrize(("zoom", "scale"), [(15, 1), (16, 2), (17, 1), (18, 1)])
def test_labels_are_whole_and_do_not_overlap(zoom, scale):
    layout = sheet_of(open_snapshot("demo"), MapView(HELSINKI, zoom, 400, 400, scale=scale))
    placed, inked = list(layout.placed), np.zeros(layout.size, int)
    assert len(placed) >= 12
    for one in placed:
        layout.placed, alone = [one], Image.new("RGB", layout.size)
        layout.draw_on(alone)
        inked += np.asarray(alone.convert("L")) > 0
    assert inked.max() == 1
    assert not inked[[0, -1]].any()
    assert not inked[:, [0, -1]].any()


def test_a_street_mapped_in_short_pieces_is_named(tmp_path):
    pieces = (f"LINESTRING ({x} {x}, {x + 10} {x + 10})" for x in range(-90, 90, 10))
    rows = (shape(piece, highway="residential", name="Тверская улица") for piece in pieces)
    (placed,) = sheet_of(snapshot_of(tmp_path, *rows), MapView(NULL_ISLAND, 17)).placed
    assert (placed.label.text, placed.label.angle) == ("Тверская улица", 45)


@pytest.fixture
def printed(monkeypatch):
    """The names that a whole answer writes on its map, but for the credit."""

    def names(snapshot, view):
        layouts = []
        monkeypatch.setattr(LabelLayout, "draw_on", lambda layout, _: layouts.append(layout))
        assert Maps(snapshot).answer(view)
        texts = (" ".join(label.text.split()) for label, *_ in layouts[0].placed)
        return sorted(text for text in texts if not text.startswith("©"))

    return names


def place(name, east_m, north_m, origin="google", **fields):
    point = at(east_m, north_m)
    return Place(origin, name, name, point.lat, point.lon, **fields)


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("north_m", [0, 0.6, 1.2, 1.8])
def test_a_marker_does_not_hide_the_name_of_its_place(tmp_path, printed, north_m, scale):
    cafe = shape(f"POINT (0 {north_m})", amenity="cafe", name="Cafe Engel")
    neighbour = shape("POINT (4 -6)", tourism="museum", name="City Museum")
    snapshot = snapshot_of(tmp_path, cafe, neighbour, place("Kiosk", 90, 90))
    markers = Marker(at(0, north_m)), Marker(at(90, 90)), Marker(at(-90, 0))
    view = MapView(NULL_ISLAND, 18, scale=scale, markers=markers)
    assert printed(snapshot, view) == ["Cafe Engel", "Kiosk"]


def test_places_without_a_shape_are_labelled_once(tmp_path, printed):
    ground = shape(BLOCK, building="yes"), shape("POINT (0 -60)", shop="tea", name="Tea House")
    assert printed(snapshot_of(tmp_path, *ground), MapView(NULL_ISLAND, 18)) == ["Tea House"]
    snapshot = snapshot_of(
        tmp_path,
        place("Tea House", 9, -80, category="shop=tea"),
        place("老王面馆", -90, 90, "amap", names={"name:en": "Wang's Noodles"}),
        place("New Bakery", 90, -90, "osm", category="shop=bakery"),
        Place("osm", "N1", "", 0, 0.001, "amenity=bench", names={"ref": "45"}),
        place("Shut Shop", -90, -90, closed=True),
        place("High Street", -90, 0, category="highway=residential"),
        place("Old Town", 90, 0, rank=20),
    )
    assert printed(snapshot, MapView(NULL_ISLAND, 18)) == ["New Bakery", "Tea House", "老王面馆"]
    assert "Wang's Noodles" in printed(snapshot, MapView(NULL_ISLAND, 18, language="en"))
    assert printed(snapshot, MapView(NULL_ISLAND, 15)) == []


def test_a_place_has_the_icon_of_its_category(tmp_path):
    kinds = {"Beans": {"amenity": "cafe"}, "Inn": {"tourism": "hotel"}, "Odd": {"amenity": "dojo"}}
    rows = [
        shape(f"POINT (0 {50 * number})", name=name, **tags)
        for number, (name, tags) in enumerate(kinds.items())
    ]
    placed = sheet_of(snapshot_of(tmp_path, *rows), MapView(NULL_ISLAND, 18)).placed
    icons = {label.text: label.icon for label, *_ in placed}
    assert icons == {"Beans": "\uf0f4", "Inn": "\uf236", "Odd": ""}


def test_places_alone_make_no_map(tmp_path):
    assert not Maps(snapshot_of(tmp_path, place("Kiosk", 0, 0))).answer(MapView(NULL_ISLAND, 18))


def test_english_names_serve_on_request_and_for_scripts_that_we_lack(tmp_path):
    snapshot = snapshot_of(
        tmp_path,
        shape("POINT (0 0)", shop="tea", name="茶馆", **{"name:en": "Tea House"}),
        shape("POINT (0 50)", shop="books", name="དཔེ་ཁང", **{"name:en": "Bookshop"}),
        shape("POINT (0 -50)", shop="bakery", name="བག་ལེབ"),
    )
    view = MapView(NULL_ISLAND, 18)
    assert names_on(snapshot, view) == {"茶馆", "Bookshop"}
    assert names_on(snapshot, view, english=True) == {"Tea House", "Bookshop"}
    assert Maps(snapshot).answer(view) != Maps(snapshot).answer(
        MapView(NULL_ISLAND, 18, language="en")
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"width": 10**9}, "2048"),
        ({"height": 0}, "2048"),
        ({"width": 1500, "scale": 2}, "3000x1280"),
        ({"scale": -1}, "scale"),
        ({"zoom": math.nan}, "zoom"),
        ({"zoom": 99}, "zoom"),
        ({"markers": (Marker(HELSINKI),) * 501}, "500 markers"),
    ],
)
def test_a_view_past_the_limits_is_refused(fields, cause):
    with pytest.raises(InputError, match=cause):
        Maps(open_snapshot("demo")).answer(MapView(**{"centre": HELSINKI, "zoom": 16} | fields))
