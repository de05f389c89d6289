"""Panoramax, from a real reply of its search, and against a stand-in on loopback."""

import copy
import json

import pytest

import replaymap
from replaymap.core.imagery import Panorama, Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import FindPanorama, StreetView
from replaymap.geo.point import Point
from replaymap.providers import panoramax
from replaymap.providers.registry import provider_named
from tests.support.scenery import flat, image_of, shows, snapshot_of

PROVIDER, HERE = provider_named("panoramax"), Point(48.50179, 7.731916)
AREA = "7.7315,48.5015,7.7323,48.5021"


@pytest.fixture
def server(data, upstream):
    """Five photos in a row. The third has no open licence, and the fourth's instance refuses."""
    (item,) = json.loads((data / "panoramax/search-strasbourg.json").read_text())["features"]
    items = [copy.deepcopy(item) | {"id": f"p{number}"} for number in range(5)]
    for number, one in enumerate(items):
        one["geometry"]["coordinates"] = [HERE.lon, HERE.lat + number / 20_000]
    items[2]["properties"]["license"] = "proprietary"

    def answer(request):
        if request.path == "/api/search":
            west, south, east, north = map(float, request.params["bbox"].split(","))
            spots = ((one, *one["geometry"]["coordinates"]) for one in items)
            found = [one for one, x, y in spots if west <= x <= east and south <= y <= north]
            return Reply.of_json({"features": found[: int(request.params["limit"])]})
        if request.path.startswith("/api/"):
            stored = f"http://{request.headers['host']}/files/{request.path.split('/')[3]}"
            return Reply(308, {"location": stored}, b"")
        is_refused = request.path.endswith("p3")
        return Reply(403, {}, b"") if is_refused else Reply(200, {}, flat("red", (64, 32)))

    return upstream(answer)


@pytest.mark.parametrize("by", ["area", "tasks"])
def test_a_sweep_records_panoramas_with_their_images(cli, server, tmp_path, monkeypatch, by):
    monkeypatch.setattr(panoramax, "_PHOTOS_IN_A_REPLY", 100 if by == "tasks" else 4)
    (tmp_path / "tasks.csv").write_text(f"lat,lon\n{HERE.lat},{HERE.lon}\n")
    where = ("--area", AREA) if by == "area" else ("--tasks", tmp_path / "tasks.csv")
    live = ("--provider", "panoramax", "--upstream", f"panoramax={server.url}")
    cli("record", tmp_path / "s", *where, *live)
    backend = replaymap.ReplayBackend(tmp_path / "s")
    assert {one.id for one in backend.snapshot.panoramas} == {"p0", "p1", "p3", "p4"}
    assert {one.id for one in backend.snapshot.pictures} == {"p0", "p1", "p4"}
    view = backend.simulator.answer(StreetView(FindPanorama(near=HERE), 200, width=9, height=9))
    assert shows(image_of(view), (4, 4), "red")
    # A client follows the address in a recorded reply, and gets the recorded image.
    listings = (json.loads(row.body) for row in backend.snapshot.exchanges if "bbox" in row.url)
    first = next(one for each in listings for one in each["features"] if one["id"] == "p0")
    assert backend.send(Request(first["assets"]["sd"]["href"])).body == flat("red", (64, 32))


def test_a_simulated_search_lists_any_origins_panoramas(tmp_path):
    own = Panorama(
        "panoramax", "a", lat=1, lon=2, heading=30, credit="Ann (etalab-2.0)", spherical=True
    )
    other = Panorama("mine", "b", lat=1.0001, lon=2, heading=0, spherical=True)
    image = Picture.of_street(other.key, flat("blue", (64, 32)), heading=0)
    backend = replaymap.ReplayBackend(snapshot_of(tmp_path, own, other, image))
    call = backend.ask(PROVIDER, FindPanorama(near=Point(1, 2)))
    assert call.answer.panoramas[0] == own
    assert backend.ask(PROVIDER, FindPanorama(other.key)).answer.panoramas[0].key == other.key
    url = call.reply.json()["features"][1]["assets"]["sd"]["href"]
    assert backend.send(Request(url)).headers["content-type"] == "image/jpeg"
    assert backend.send(Request("https://api.panoramax.xyz/api/search?bbox=1,2")).status == 400
