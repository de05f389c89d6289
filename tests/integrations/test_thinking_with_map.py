import io
import json

import httpx
import pytest
from PIL import Image, ImageChops

import replaymap
from replaymap.core.imagery import Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import MapView
from replaymap.core.records import Place
from replaymap.geo.datum import Datum, convert
from replaymap.geo.point import Point
from replaymap.integrations.thinking_with_map import routes
from tests.support.examples import GUIDES, run_examples
from tests.support.scenery import flat, shape, shows, snapshot_of

BEIJING = Point(39.9075, 116.3913)
BEIJING_GCJ = convert(BEIJING, Datum.WGS84, Datum.GCJ02)


def post(backend, tool, query):
    return routes()[f"/{tool}"](backend, Request.post(f"http://localhost/{tool}", {"query": query}))


@pytest.fixture(scope="module")
def beijing(tmp_path_factory):
    """What OpenStreetMap alone gives: a place and a road, and no imagery."""
    teahouse = Place(
        origin="osm",
        id="N1",
        name='老舍"茶馆"',
        lat=BEIJING.lat,
        lon=BEIJING.lon,
        category="amenity=cafe",
        address={"road": "前门西大街", "city": "北京市"},
    )
    road = shape("LINESTRING (-90 0, 90 0)", BEIJING, highway="primary")
    return replaymap.ReplayBackend(snapshot_of(tmp_path_factory.mktemp("beijing"), teahouse, road))


@pytest.mark.parametrize(
    ("tool", "query", "body"),
    [
        (
            "amap_keyword_search",
            "老舍茶馆",
            r'"id: RMOSMN1\n name: 老舍\"茶馆\"\n address: 前门西大街\n typecode: 050500"',
        ),
        (
            "amap_input_tips",
            "老舍",
            r'"id: RMOSMN1\n name: 老舍\"茶馆\"\n address: 前门西大街\n typecode: 050500\n'
            r' city: []"',
        ),
        (
            "amap_poi_detail",
            "RMOSMN1",
            r'"id: RMOSMN1\n\nname: 老舍\"茶馆\"\n\n'
            rf"location: {BEIJING_GCJ.lon:.6f},{BEIJING_GCJ.lat:.6f}\n\naddress: 前门西大街\n\n"
            r'business_area: []\n\ncityname: 北京市\n\ntype: 餐饮服务;咖啡厅;咖啡厅\n\nalias: []"',
        ),
        (
            "google_map_search",
            "老舍茶馆",
            r'"```\n[1] 老舍\"茶馆\"\nAddress: 前门西大街, 北京市\n'
            rf"latitude: {round(BEIJING_GCJ.lat, 7)}\nlongitude: {round(BEIJING_GCJ.lon, 7)}\n"
            r'Type: Cafe\nDescription: \n```"',
        ),
    ],
)
def test_text_is_a_json_string_with_its_own_script(beijing, tool, query, body):
    reply = post(beijing, tool, query)
    assert (reply.status, reply.body.decode(), reply.source) == (200, body, "simulated")


def test_web_results_are_numbered_within_a_fence(beijing):
    text = post(beijing, "google_search", "老舍茶馆").json()
    assert text.startswith('```\n[1]"老舍"茶馆"\n')
    assert text.endswith('"\n```')


@pytest.mark.parametrize("query", ["zzqqxx", "", " ", "x" * 2000])
@pytest.mark.parametrize("tool", ["amap_keyword_search", "amap_poi_detail", "google_search"])
def test_a_text_miss_is_the_original_failure(beijing, tool, query):
    reply = post(beijing, tool, query)
    assert (reply.status, reply.source) == (200, "miss")
    assert reply.json() == f"Api call failed for query: {query}"


def test_each_picture_route_has_its_order_and_datum(beijing):
    amap = post(beijing, "amap_static_map", f"{BEIJING_GCJ.lon},{BEIJING_GCJ.lat}")
    google = post(beijing, "google_static_map", f"{BEIJING_GCJ.lat},{BEIJING_GCJ.lon}")
    assert (amap.source, amap.headers["content-type"]) == ("simulated", "image/png")
    assert amap == google
    assert Image.open(io.BytesIO(amap.body)).size == (500, 500)


def test_imagery_is_sent_as_a_png(tmp_path):
    ground = MapView(BEIJING, 18, 512, 512, "satellite")
    imagery = Picture.of_ground("osm", ground, flat("green", (512, 512)))
    backend = replaymap.ReplayBackend(snapshot_of(tmp_path, imagery))
    reply = post(backend, "amap_satellite_map", f"{BEIJING_GCJ.lon},{BEIJING_GCJ.lat}")
    picture = Image.open(io.BytesIO(reply.body))
    assert (reply.source, picture.format, picture.size) == ("simulated", "PNG", (500, 500))
    assert shows(picture, (250, 250), "green")


def test_a_missing_picture_is_a_picture_that_says_so(beijing):
    here = f"{BEIJING_GCJ.lon},{BEIJING_GCJ.lat}"
    roads, no_imagery = (
        post(beijing, f"amap_{kind}_map", here) for kind in ("static", "satellite")
    )
    assert (no_imagery.status, no_imagery.source) == (200, "miss")
    plain, labelled = (Image.open(io.BytesIO(r.body)).convert("RGB") for r in (roads, no_imagery))
    assert ImageChops.difference(plain, labelled).getbbox() == (0, 0, 500, 32)
    nothing = post(beijing, "amap_satellite_map", "10.5,10.5")
    picture = Image.open(io.BytesIO(nothing.body))
    assert (nothing.status, nothing.source) == (200, "miss")
    assert (picture.format, picture.size) == ("PNG", (500, 500))


@pytest.mark.parametrize("query", ["39.9,116.4", "", "1", "1,2,3", "nan,1", "here,there", 7])
def test_an_impossible_position_is_bad_input(beijing, query):
    with pytest.raises(replaymap.ReplaymapError, match="amap_static_map"):
        post(beijing, "amap_static_map", query)


def test_an_imported_cache_replays_exactly_and_is_not_paid_for_again(cli, tmp_path):
    dump, text = tmp_path / "api_cache.json", "id: B000\n name: 天安门\n address: []"
    dump.write_text(json.dumps({"amap_keyword_search:天安门 ": text}))
    assert cli("import", tmp_path / "snap", dump).status == 0
    for kind in (replaymap.RecordingBackend, replaymap.ReplayBackend):
        with kind(tmp_path / "snap") as backend:
            reply = post(backend, "amap_keyword_search", "天安门 ")
        assert (reply.json(), reply.source) == (text, "recorded")
    assert post(backend, "amap_keyword_search", "天安门").source == "miss"


def test_recording_keeps_answers_and_hides_a_providers_errors(upstream, tmp_path, caplog):
    def answer(request):
        if request.json()["q"] == "spent":
            return Reply.of_json({"message": "Unauthorized."}, 403)
        return Reply.of_json({"organic": [{"title": "T", "link": "http://a.test", "snippet": "S"}]})

    live = replaymap.LiveBackend(replaymap.LiveOptions({"serper": upstream(answer).url}))
    with replaymap.RecordingBackend(tmp_path / "snap", live) as backend:
        assert post(backend, "google_search", "new").json() == '```\n[1]"T\nS"\n```'
        assert post(backend, "google_search", "spent").json() == "Api call failed for query: spent"
        assert "google_search" in caplog.text
        post(backend, "sync_cache", "")
        snapshot = replaymap.open(tmp_path / "snap")
        assert snapshot.counts["exchanges"] == 1
        assert post(backend, "diag", "").json()["snapshot"] == snapshot.version


def test_a_providers_error_on_a_picture_route_is_a_picture(upstream, tmp_path):
    refusing = upstream(lambda request: Reply.of_json({"message": "Unauthorized."}, 403))
    live = replaymap.LiveBackend(replaymap.LiveOptions({"google": refusing.url}))
    with replaymap.RecordingBackend(tmp_path / "snap", live) as backend:
        reply = post(backend, "google_static_map", "60.17,24.94")
    assert (reply.status, reply.source, len(refusing.requests)) == (200, "miss", 1)
    assert Image.open(io.BytesIO(reply.body)).size == (500, 500)


def test_the_miss_log_counts_every_repeat(serve, tmp_path):
    server = serve("demo", "--misses", tmp_path / "misses.jsonl")
    for _ in range(3):
        httpx.post(f"{server.url}/amap_keyword_search", json={"query": "zzqqxx"})
    assert (tmp_path / "misses.jsonl").read_text().count("zzqqxx") == 3


def test_the_guide(serve, tmp_path):
    swaps = {"http://127.0.0.1:8001": serve("demo").url}
    printed = run_examples(GUIDES / "thinking-with-map.md", tmp_path, swaps)
    assert "location: 24.944068,60.170018" in printed
    assert "image/png simulated" in printed
