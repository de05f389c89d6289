from xml.etree import ElementTree

import pytest
import shapely

from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Shape
from replaymap.core.messages import Request
from replaymap.core.records import Place
from replaymap.geo.point import Box
from replaymap.snapshot.commit import commit

MARKUP = 'Tom & "Jerry" <b>]]>\x01\''
PARK = shapely.from_wkt("MULTIPOLYGON (((0 0, 0 4, 4 4, 4 0, 0 0), (1 1, 2 1, 2 2, 1 1)))")
STREET = shapely.from_wkt("LINESTRING (10 -1, 10.001 -1.00001, 10.002 -1)")


@pytest.fixture(scope="module")
def send(tmp_path_factory):
    path, extent = tmp_path_factory.mktemp("formats") / "s", Box(0, 0, 4, 4)
    hostile = {"names": {MARKUP: MARKUP}, "tags": {MARKUP: MARKUP}, "address": {"1 <a>": MARKUP}}
    line = {"extent": Box(-1.00001, 10, -1, 10.002), "geometry": STREET.wkb}
    rows = [
        Place("osm", "N1", MARKUP, 5, 5, "shop=toys", rank=30, **hostile),
        Place("osm", "R2", "Big Park", 3, 3, "leisure=park", rank=24, extent=extent),
        Shape("osm", "R2", category="leisure=park", extent=extent, geometry=PARK.wkb),
        Place("osm", "W3", "Long Lane", -1, 10.001, "highway=residential", rank=26, **line),
        *(Place("osm", f"N1{n}", f"Kiosk {n}", 6, n, "shop=kiosk", rank=30) for n in range(5)),
    ]
    commit(path, rows)
    backend = ReplayBackend(path)
    return lambda endpoint, **params: backend.send(
        Request.get(f"https://nominatim.openstreetmap.org/{endpoint}", params)
    )


def xml(reply):
    assert reply.headers["content-type"] == "text/xml; charset=utf-8"
    return ElementTree.fromstring(reply.body)


def test_text_in_xml_stays_text(send):
    shown = MARKUP.replace("\x01", "\ufffd")
    (place,) = xml(send("lookup", osm_ids="N1", extratags=1, namedetails=1))
    assert [child.tag for child in place] == ["shop", "_1__a_", "extratags", "namedetails"]
    assert place.get("display_name") == f"{shown}, {shown}"
    assert place.find("extratags/tag").attrib == {"key": shown, "value": shown}
    assert xml(send("reverse", lat=5, lon=5)).findtext("addressparts/shop") == shown
    assert xml(send("search", q=MARKUP, format="xml")).get("querystring") == shown
    refusal = xml(send("search", q="x", format="xml", exclude_place_ids=MARKUP))
    assert refusal.findtext("message") == f"Invalid exclude ID: {shown}"


def test_the_more_url_pages_through_every_result_and_repeats_no_secret(send):
    params, seen = {"q": "kiosk", "limit": 2, "format": "xml", "email": "me@example.org"}, []
    while len(page := xml(send("search", **params))):
        seen += [place.get("ref") for place in page]
        params = Request(page.get("more_url")).params
        assert "email" not in params
    assert sorted(seen) == [f"Kiosk {n}" for n in range(5)]


def test_jsonp_wraps_json_and_nothing_else(send):
    plain, wrapped = send("search", q="kiosk"), send("search", q="kiosk", json_callback="a.b")
    assert wrapped.body == b"a.b(" + plain.body + b")"
    assert wrapped.headers["content-type"].startswith("application/javascript")
    assert len(xml(send("search", q="kiosk", format="xml", json_callback="1"))) == 5


@pytest.mark.parametrize(
    ("osm_id", "outline", "field", "expected"),
    [
        ("N1", "text", "geotext", "POINT(5 5)"),
        ("N1", "svg", "svg", 'cx="5" cy="-5"'),
        ("N1", "kml", "geokml", "<Point><coordinates>5,5</coordinates></Point>"),
        ("W3", "text", "geotext", "LINESTRING(10 -1,10.001 -1.00001,10.002 -1)"),
        ("W3", "svg", "svg", "M 10 1 L 10.001 1.00001 10.002 1"),
        ("R2", "text", "geotext", "MULTIPOLYGON(((0 0,4 0,4 4,0 4,0 0),(1 1,2 2,2 1,1 1)))"),
        ("R2", "svg", "svg", "M 0 0 L 4 0 4 -4 0 -4 Z M 1 -1 L 2 -2 2 -1 Z"),
    ],
)
def test_an_outline_is_written_as_postgis_writes_it(send, osm_id, outline, field, expected):
    (result,) = send("lookup", osm_ids=osm_id, format="json", **{f"polygon_{outline}": 1}).json()
    assert result[field] == expected


def test_kml_keeps_an_areas_holes(send):
    polygon = xml(send("lookup", osm_ids="R2", polygon_kml=1)).find(".//MultiGeometry/Polygon")
    assert polygon.findtext("innerBoundaryIs/LinearRing/coordinates") == "1,1 2,2 2,1 1,1"


def test_a_threshold_simplifies_an_outline(send):
    reply = send("search", q="long lane", polygon_geojson=1, polygon_threshold=0.0001)
    assert reply.json()[0]["geojson"]["coordinates"] == [[10, -1], [10.002, -1]]


def test_a_street_lies_where_it_passes_the_point_that_was_asked(send):
    result = send("reverse", lat=-1, lon=9.9999, format="json").json()
    assert (result["name"], result["lon"]) == ("Long Lane", "10.0000000")
