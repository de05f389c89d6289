import io
import json
import random

import pytest
from PIL import Image

import replaymap
from replaymap.agent.builtin_tools import street
from replaymap.agent.task import Task
from replaymap.agent.task_files import save_tasks
from replaymap.agent.tool import ToolContext
from replaymap.backends.live import LiveOptions
from replaymap.core.imagery import Panorama
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import MapView
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.ellipsoid import moved
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import tiles_in
from replaymap.ingest.areas import Area
from replaymap.ingest.surroundings import centres
from replaymap.ingest.sweeps import Sweep
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from tests.support.captures import KEY

BEIJING = Box(39.90, 116.39, 39.91, 116.40)
BOX = "116.39,39.90,116.40,39.91"


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    for name in ("AMAP_API_KEY", "GOOGLE_MAPS_API_KEY", "MAPILLARY_ACCESS_TOKEN"):
        monkeypatch.setenv(name, KEY)


@pytest.fixture(scope="module")
def crowd(tmp_path_factory):
    """More synthetic shops in one box than any provider lists for one search."""
    rng, path = random.Random(0), tmp_path_factory.mktemp("crowd") / "snap"
    spots = [(rng.uniform(39.90, 39.91), rng.uniform(116.39, 116.40)) for _ in range(450)]
    commit(
        path,
        [
            Place("test", str(n), name=f"Shop {n}", lat=lat, lon=lon, category="shop=books")
            for n, (lat, lon) in enumerate(spots)
        ],
    )
    return replaymap.ReplayBackend(path)


@pytest.fixture
def record(cli, upstream, tmp_path):
    """Runs `record` against a stand-in, whose `requests` the result has too."""

    def run(provider, answer, *flags):
        name, server = provider.partition(":")[0], upstream(answer)
        live = ("--provider", provider, "--upstream", f"{name}={server.url}")
        result = cli("record", tmp_path / "snap", *live, "--json", *flags)
        result.requests = server.requests
        return result

    return run


def simulated(backend, name):
    def answer(request):
        url = provider_named(name).url_for("/" + request.url.split("/", 3)[3])
        return backend.send(Request(url, request.method, request.headers, request.body))

    return answer


def picture(seed):
    content = io.BytesIO()
    Image.frombytes("RGB", (32, 32), random.Random(seed).randbytes(3072)).save(content, "JPEG")
    return Reply(200, {"content-type": "image/jpeg"}, content.getvalue())


@pytest.mark.parametrize("name", ["amap", "google"])
@pytest.mark.slow
def test_a_sweep_gets_every_place_despite_the_result_cap(record, crowd, tmp_path, name):
    first = record(name, simulated(crowd, name), "--area", BOX, "--budget", 5)
    rest = record(name, simulated(crowd, name), "--area", BOX)
    assert (len(first.requests), rest.status, rest.json["known"]) == (5, 0, 5)
    names = {place.name for place in replaymap.open(tmp_path / "snap").places}
    assert names == {f"Shop {n}" for n in range(450)}
    for place in replaymap.open(tmp_path / "snap").places:
        assert place.point.distance_m(crowd.snapshot.places.get(place.key).point) < 0.2
    assert len(rest.requests) < 150
    assert record(name, None, "--area", BOX, "--dry-run").json["calls"] == 0


def test_a_search_that_is_always_full_of_distant_places_is_not_split(record):
    place = {"id": "x", "location": {"latitude": 1, "longitude": 1}, "displayName": {"text": "x"}}
    result = record("google", lambda _: Reply.of_json({"places": [place] * 20}), "--area", BOX)
    assert 0 < result.json["recorded"] <= 9


@pytest.mark.parametrize("provider", ["esri", "amap-tiles:satellite"])
def test_swept_tiles_cover_every_view_of_the_area(record, tmp_path, provider):
    result = record(provider, lambda request: picture(request.url), "--area", BOX, "--zoom", 16)
    assert result.json["recorded"] <= len(list(tiles_in(BEIJING, 16))) + 7
    backend, source = replaymap.ReplayBackend(tmp_path / "snap"), provider.partition(":")[0]
    for lat in (BEIJING.south, BEIJING.north):
        for lon in (BEIJING.west, BEIJING.east):
            view = MapView(Point(lat, lon), 16, layer="satellite")
            assert backend.ask(provider_named(source), view).reply.source == "recorded"


def test_a_mapillary_sweep_fetches_the_pictures(record, tmp_path):
    def answer(request):
        thumb = {"id": "7", "thumb_2048_url": f"http://{request.headers['host']}/cdn?oh=signature"}
        if request.path == "/images":
            at = {"geometry": {"coordinates": [116.395, 39.905]}, "is_pano": True}
            return Reply.of_json({"data": [thumb | at]})
        return picture(0) if request.path.endswith("/cdn") else Reply.of_json(thumb)

    result = record("mapillary", answer, "--area", BOX)
    assert result.status == 0
    boxes = [r.params["bbox"].split(",") for r in result.requests if r.path == "/images"]
    assert max(float(east) - float(west) for west, _, east, _ in boxes) < 0.01
    assert [row.content for row in replaymap.open(tmp_path / "snap").pictures] == [picture(0).body]


@pytest.mark.parametrize("is_refused", [True, False])
def test_a_mapillary_cell_that_is_refused_or_cut_short_is_split(record, tmp_path, is_refused):
    def answer(request):
        west, south, east, north = map(float, request.params["bbox"].split(","))
        is_wide = east - west > 0.0005
        if is_wide and is_refused:
            return Reply.of_error(500, "Please reduce the amount of data you're asking for")
        at = {"geometry": {"coordinates": [(west + east) / 2, (south + north) / 2]}}
        ids = range(1935) if is_wide else [f"{west * 1e6:.0f}{south * 1e6:.0f}"]
        return Reply.of_json({"data": [{"id": str(one)} | at for one in ids]})

    result = record("mapillary", answer, "--area", "116.3950,39.9050,116.3954,39.9053")
    assert result.status == 0
    assert len({request.url for request in result.requests}) == len(result.requests)
    assert [row for row in replaymap.open(tmp_path / "snap").panoramas if len(row.id) > 4]


@pytest.mark.parametrize("name", ["nominatim", "osm-tiles"])
def test_public_openstreetmap_servers_are_not_swept(name):
    for upstreams in ({}, {name: f"https://{provider_named(name).hosts[-1]}/"}):
        with pytest.raises(
            InputError, match="forbids area sweeps: import an OpenStreetMap extract"
        ):
            Sweep.parse(name, LiveOptions(upstreams))
    assert Sweep.parse(name, LiveOptions({name: "http://127.0.0.1"})).provider.name == name


@pytest.mark.parametrize(
    ("area", "provider", "cause"),
    [
        ("1,2,3", "amap", "four numbers"),
        ("39.90,116.39,39.91,116.40", "amap", "within ±90"),
        ("116.40,39.90,116.39,39.91", "amap", "inside out"),
        ("missing.geojson", "amap", "No such file"),
        ("73,18,135,53", "esri", "record it in parts"),
        (BOX, "tavily", "use --requests"),
        (BOX, "esri:road", "use satellite"),
    ],
)
def test_a_bad_sweep_is_refused(record, area, provider, cause):
    assert record(provider, None, "--area", area).refuses(cause)


def test_cells_follow_a_polygon_and_cross_the_antimeridian(tmp_path):
    ring = [[0.01, 0.01], [0.99, 0.01], [0.01, 0.99], [0.01, 0.01]]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [ring]}))
    triangle = Area.parse(str(tmp_path / "a.geojson")).cells(14)
    assert 0.5 < len(triangle) / len(Area.parse("0.01,0.01,0.99,0.99").cells(14)) < 0.55
    assert {cell.x for cell in Area.parse("179.9,-17,-179.9,-16.9").cells(10)} == {0, 1023}


def test_decoys_hide_which_area_holds_the_answer():
    truth, ranks = Point(48.86, 2.35), set()
    for n in range(40):
        spots = centres(Task(id="t", clue=str(n), point=truth), 500, 3)
        own, near, *far = distances = sorted(map(truth.distance_m, spots))
        assert 0 < own <= 251
        assert 1_700 < near < 8_300
        assert min(far) > 35_000
        ranks.add(list(map(truth.distance_m, spots)).index(distances[0]))
    assert ranks == {0, 1, 2, 3}


def test_tasks_are_recorded_around_and_named_in_the_snapshot(record, crowd, tmp_path):
    task = Task(id="t", clue="a bookshop", point=BEIJING.centre)
    save_tasks([task], tmp_path / "tasks.jsonl")
    flags = ("--tasks", tmp_path / "tasks.jsonl", "--radius", 150)
    result = record("amap", simulated(crowd, "amap"), *flags)
    snapshot = replaymap.open(tmp_path / "snap")
    assert snapshot.manifest.recorded_for == (task.hash,)
    close = crowd.snapshot.places.intersecting(Box.around(task.truth, 75))
    assert {place.name for place in close} <= {place.name for place in snapshot.places}
    latitudes = [float(request.params["location"].split(",")[1]) for request in result.requests]
    assert close
    assert max(latitudes) - min(latitudes) > 0.1
    assert record("amap", None, *flags).json["recorded"] == 0


@pytest.mark.slow
def test_a_street_task_gets_all_that_its_moves_can_reach(record, tmp_path):
    start = Point(60, 25)
    road = {f"p{n}": moved(start, 90, 10 * n) for n in range(-9, 10)}

    def answer(request):
        if not request.path.endswith("/metadata"):
            return picture(request.url)
        if not (name := request.params.get("pano")):
            near = Point(*map(float, request.params["location"].split(",")))
            name = min(road, key=lambda name: near.distance_m(road[name]))
            if near.distance_m(road[name]) > float(request.params["radius"]):
                return Reply.of_json({"status": "ZERO_RESULTS"})
        location = {"lat": road[name].lat, "lng": road[name].lon}
        return Reply.of_json({"status": "OK", "pano_id": name, "location": location})

    task = Task(id="t", panorama="google:p0", heading=77, point=start)
    save_tasks([task], tmp_path / "tasks.jsonl")
    result = record("google:streets", answer, "--tasks", tmp_path / "tasks.jsonl", "--moves", 3)
    assert len({request.url for request in result.requests}) == len(result.requests)
    backend = replaymap.ReplayBackend(tmp_path / "snap")
    assert {row.id for row in backend.snapshot.table(Panorama)} == {f"p{n}" for n in range(-3, 4)}

    scene, actions = ToolContext(backend), {action.name: action for action in street.ACTIONS}
    street.spawn(scene, task.panorama, task.heading)
    for name in ["MOVE_FORWARD"] * 3 + ["LOOK_UP"] * 4 + ["ROTATE_LEFT"] + ["LOOK_DOWN"] * 8:
        assert not actions[name].call(scene, {}).blocked
    assert scene.pose.panorama.id == "p3"


@pytest.mark.live
def test_an_own_nominatim_may_be_swept(cli, data, nominatim, tmp_path):
    url = nominatim(data / "osm/helsinki-2019.osm.pbf")
    flags = ("--provider", "nominatim", "--upstream", f"nominatim={url}")
    area = ("--area", "24.94,60.168,24.945,60.17")
    assert cli("record", tmp_path / "grid", *flags, *area).status == 0
    assert len(replaymap.open(tmp_path / "grid").places) > 20
    assert cli("record", tmp_path / "one", *flags, *area, "--keyword", "Espresso House").status == 0
    assert {place.name for place in replaymap.open(tmp_path / "one").places} == {"Espresso House"}
