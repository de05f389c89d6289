import pytest

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Answer, Lookup, MapView, Marker, Nearby, Purpose, Reverse, Search
from replaymap.errors import InputError
from replaymap.geo.datum import to_gcj02
from replaymap.geo.point import Box, Point
from replaymap.providers.amap.places import write_location
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit

AMAP = provider_named("amap")


def get(path, **params):
    return Request.get(AMAP.url_for(path), params)


def test_a_real_poi_keeps_what_agents_are_shown(recording):
    reply = recording("amap/bodies/place_text_wuhouci.json")
    museum, station = AMAP.read_reply(get("/v3/place/text", keywords="武侯祠"), reply).places[:2]
    assert (museum.key, museum.name) == ("amap:B001C07VJ2", "成都武侯祠博物馆")
    assert (museum.category, station.category) == ("tourism=museum", "station=subway")
    assert museum.names == {"alt_name": "武侯祠;武侯祠景区"}
    assert (museum.address["city"], museum.address_line) == ("成都市", "武侯祠大街231号")
    assert museum.tags["amap:business_area"] == "高升桥"
    assert 200 < museum.point.distance_m(Point(30.646168, 104.047992)) < 700
    assert "amap:business_area" not in station.tags


@pytest.mark.parametrize("city", [None, "成都", "028", "510100", "510107"])
def test_a_recorded_poi_answers_a_new_request_as_amap_sent_it(recording, tmp_path, city):
    reply = recording("amap/bodies/place_text_wuhouci.json")
    commit(tmp_path / "s", rows_of(AMAP.exchange(get("/v3/place/text", keywords="x"), reply, 0)))
    backend = ReplayBackend(tmp_path / "s")
    found = backend.send(get("/v3/place/text", keywords="武侯祠博物馆", city=city)).json()["pois"]
    [ours] = backend.send(get("/v3/place/detail", id=found[0]["id"])).json()["pois"]
    real = reply.json()["pois"][0]
    shown = ("id", "name", "location", "address", "business_area", "cityname", "type", "alias")
    for field in (*shown, "typecode", "adcode", "tel", "website"):
        assert ours[field] == real[field]
    elsewhere = {"keywords": "武侯祠", "city": "010"}
    assert backend.send(get("/v3/place/text", **elsewhere)).json()["pois"]
    assert not backend.send(get("/v3/place/text", **elsewhere, citylimit="true")).json()["pois"]


def test_real_addresses_are_read(cassette, recording):
    [house] = AMAP.read_reply(*cassette("amap/vcrpy/regeo_basic.yaml")[0]).places
    assert (house.address["road"], house.address["house_number"]) == ("十二桥路", "39-5号")
    assert write_location(house.point) == "104.043264,30.666934"
    assert len(AMAP.read_reply(*cassette("amap/vcrpy/regeo_batch.yaml")[0]).places) == 2
    around = AMAP.read_reply(*cassette("amap/vcrpy/regeo_details.yaml")[0]).places
    assert (around[1].name, around[1].category) == ("四川省纪委商住楼", "landuse=residential")
    namesakes = AMAP.read_reply(*cassette("amap/vcrpy/geocode_multi.yaml")[0]).places
    assert [(one.name, one.address["city"]) for one in namesakes] == [
        ("朝阳区", "长春市"),
        ("朝阳区", "北京市"),
    ]
    request = get("/v3/geocode/regeo", location="-75.68,45.42")
    [abroad] = AMAP.read_reply(request, recording("amap/bodies/regeo.json")).places
    assert abroad.point == Point(45.426723, -75.680763)


def test_pois_without_ids_stay_apart(recording):
    request = get("/v3/place/around", location="116.397455,39.909187")
    places = AMAP.read_reply(request, recording("amap/bodies/place_around_pruned.json")).places
    assert len({place.key for place in places}) == 5
    assert places[0].category == "amenity=restaurant"


@pytest.mark.parametrize(
    ("path", "payload"),
    [("/v3/place/text", "pois"), ("/v5/place/text", "pois"), ("/v3/assistant/inputtips", "tips")],
)
@pytest.mark.parametrize("name", ["天安门", "Ateneum"])
def test_an_id_from_any_reply_resolves_in_both_details_calls(world, path, payload, name):
    found = world.backend.send(get(path, keywords=name, page_size=15)).json()[payload][0]
    for version in ("v3", "v5"):
        [poi] = world.backend.send(get(f"/{version}/place/detail", id=found["id"])).json()["pois"]
        assert (poi["name"], poi["location"]) == (name, found["location"])


def test_replies_are_in_gcj02_and_answers_in_wgs84(world):
    call = world.backend.ask(AMAP, Lookup((world.gate.key,)))
    shifted = to_gcj02(world.gate.point)
    assert call.reply.json()["pois"][0]["location"] == f"{shifted.lon:.6f},{shifted.lat:.6f}"
    assert call.answer.places[0].key == world.gate.key
    assert call.answer.places[0].point.distance_m(world.gate.point) < 0.1


def test_geocoding_then_reverse_geocoding_gives_the_same_address(world):
    [geocode] = world.backend.send(get("/v3/geocode/geo", address="天安门")).json()["geocodes"]
    back = world.backend.send(get("/v3/geocode/regeo", location=geocode["location"])).json()
    assert geocode["formatted_address"] == "北京市东城区长安街1号天安门"
    assert back["regeocode"]["formatted_address"] == geocode["formatted_address"]
    assert float(back["regeocode"]["addressComponent"]["streetNumber"]["distance"]) < 0.1


def test_a_point_taken_from_amap_to_google_shows_the_same_ground():
    view = AMAP.read_query(get("/v3/staticmap", location="116.3975,39.906846", zoom=17))
    google = provider_named("google")
    there = google.read_query(google.write_request(view)).centre
    assert 500 < there.distance_m(Point(39.906846, 116.3975)) < 600
    assert write_location(there) == "116.397500,39.906846"


def test_a_bare_key_asks_for_all_its_kinds_and_an_unknown_one_is_refused():
    request = AMAP.write_request(Nearby(Point(0, 0), 9, categories=("amenity",)))
    assert {"050500", "160100"} <= set(request.params["types"].split("|"))
    with pytest.raises(InputError, match="amenity=bench"):
        AMAP.write_request(Nearby(Point(0, 0), 9, categories=("amenity=bench",)))


@pytest.mark.parametrize("version", ["v3", "v5"])
def test_pages_chain_nearest_first_within_the_radius_and_category(world, version):
    request = get(f"/{version}/place/around", location="24.94,60.17", radius=500, types="050000")
    pois = []
    while request:
        reply = world.backend.send(request)
        pois += reply.json()["pois"]
        request = AMAP.next_page(request, reply)
    assert [poi["name"] for poi in pois] == [f"Kahvila {n}" for n in range(45)]
    assert pois[-1]["distance"] == "489"


def test_the_last_page_under_the_cap_says_that_there_is_more():
    poi = {"id": "B1", "name": "店", "location": "116.4,39.9"}
    reply = Reply.of_json({"status": "1", "count": "200", "pois": [poi] * 25})
    request = get("/v3/place/around", location="116.4,39.9", offset=25, page=8)
    assert AMAP.read_reply(request, reply).more
    assert AMAP.next_page(request, reply) is None


def test_a_miss_is_amaps_own_empty_reply(world, recording):
    reply = world.backend.send(get("/v3/geocode/geo", address="zzqqxx"))
    assert reply.source is Source.MISS
    assert reply.json() == {
        "status": "0",
        "info": "ENGINE_RESPONSE_DATA_ERROR",
        "infocode": "30001",
    }
    # AMAP used to answer with an empty list.
    for empty in (reply, recording("amap/bodies/geo_no_results.json")):
        assert AMAP.read_reply(get("/v3/geocode/geo", address="x"), empty) == Answer()


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        (get("/v3/place/text"), "20001"),
        (get("/v3/place/around", location="39.9,116.4"), "20000"),
        (get("/v3/place/text", keywords="x", page="two"), "20000"),
        (get("/v3/staticmap", location="116.4,39.9", zoom=9, size="9999*9"), "20000"),
    ],
)
def test_a_bad_request_is_refused_as_amap_would(world, request_, code):
    reply = world.backend.send(request_)
    assert (reply.status, reply.json()["status"], reply.json()["infocode"]) == (200, "0", code)


@pytest.mark.parametrize(
    "query",
    [
        Search(
            "店", forgiving=True, city="北京", limit=25, offset=50, categories=("amenity=cafe",)
        ),
        Search("店", Purpose.SUGGEST, forgiving=True, near=Point(60.1, 24.9)),
        Search("店", Purpose.GEOCODE, forgiving=True),
        Search("", forgiving=True, within=Box(60.1, 24.9, 60.2, 25.0)),
        Nearby(Point(0.0, 0.0), 300),
        Reverse(Point(60.1, 24.9), guess_city=True),
        Lookup(("amap:B0", "osm:N1", "geonames:7"), guess_city=True),
        MapView(Point(60.1, 24.9), 15, markers=(Marker(Point(60.1, 24.9), "A", "#FF0000"),)),
    ],
)
def test_a_written_request_reads_as_its_query(query):
    assert AMAP.read_query(AMAP.write_request(query)) == query
