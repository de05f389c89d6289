import json
import re
from xml.etree import ElementTree

import geopy
import pytest

import replaymap
from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.replay import ReplayBackend
from replaymap.core.layers import Layer
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Lookup, Reverse, Search
from replaymap.drift.fidelity import fidelity
from replaymap.geo.point import Box, Point
from replaymap.providers.base import Verdict
from replaymap.providers.exchanges import rows_of
from replaymap.providers.nominatim.numeric_ids import osm_id_of
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from replaymap.sources.osm.extract import read_osm

NOMINATIM = provider_named("nominatim")


def get(target):
    return Request(NOMINATIM.url_for(target))


@pytest.mark.parametrize(
    "query",
    [
        Search("Köln & co", limit=3, countries=("de", "at"), language="de"),
        Search("x", within=Box(1, 2, 3, 4)),
        Reverse(Point(0.0, -0.5), 16),
        Lookup(("osm:W7", "geonames:1", "#:4248315115645119")),
    ],
)
def test_a_query_survives_its_request(query):
    assert NOMINATIM.read_query(NOMINATIM.write_request(query)) == query


@pytest.mark.parametrize(
    ("target", "query"),
    [
        (
            "/search.php?country=fi&postalcode=00100&street=2+Kaivokatu",
            Search("2 Kaivokatu, 00100, fi", layers=(Layer.ADDRESS,), min_rank=26),
        ),
        ("/search?q=S+33°30'+W+70°+45.0'", Reverse(Point(-33.5, -70.75))),
        ("/search?q=10°+7′+30″+N,+20°+15′+0″+E", Reverse(Point(10.125, 20.25))),
        ("/search?q=[1.5,2.5]+x", Search("x", near=Point(1.5, 2.5), radius_m=11_120)),
        ("/search?q=x+1.5,2.5+y", Search("x 1.5,2.5 y")),
        ("/search?q=[shop=tea]+x", Search("", categories=("shop=tea",), landmark="x")),
        ("/search?q=x&viewboxlbrt=2,1,400,3&bounded=1", Search("x", within=Box(1, 2, 3, 180))),
        ("/search?q=x&accept-language=sv;q=0.5,+fi", Search("x", language="fi,sv;q=0.5")),
        ("/search?q=60.17,+-24.94", Reverse(Point(60.17, -24.94))),
        ("/search?q=x&limit=999&viewbox=4,3,2,1", Search("x", limit=50, near=Point(2, 3))),
        ("/search?q=x&exclude_place_ids=5,6,W7", Search("x", offset=2, exclude=("osm:W7",))),
    ],
)
def test_requests_are_read_as_the_server_reads_them(target, query):
    assert NOMINATIM.read_query(get(target)) == query


REFUSALS = {
    "/search": "Nothing to search for",
    "/search?q=x&city=y": "cannot be used together",
    "/search?q=x&limit=many": "'limit' must be a number",
    "/search?q=x&format=csv": "'format' must be one of",
    "/search?q=x&layer=shops": "'layer' must be a comma-separated list",
    "/search?q=x&viewbox=1,2,3": "needs 4 coordinates",
    "/search?q=x&viewbox=1,2,3,inf": "needs to be numbers",
    "/search?q=x&viewbox=1,2,1,4": "with invalid parameters",
    "/search?q=x&exclude_place_ids=7,-8": "Invalid exclude ID: -8",
    "/search?q=x&polygon_svg=1&polygon_kml=1": "Too many polygon output options",
    "/search?q=x&polygon_threshold=wide": "'polygon_threshold' must be a number",
    "/search?q=x&json_callback=alert(1)": "Invalid json_callback",
    "/search?q=x&debug=1": "Debug output is not enabled",
    "/reverse?lon=1": "'lat' missing",
    "/reverse?lat=nan&lon=1&format=geojson": "'lat' must be a number",
}


@pytest.mark.parametrize(("target", "cause"), REFUSALS.items())
def test_a_bad_request_is_a_400(world, target, cause):
    reply = world.backend.send(get(target))
    assert (reply.status, reply.source) == (400, "miss")
    assert cause in reply.body.decode()


@pytest.mark.parametrize(
    ("target", "content"),
    [
        ("/search?q=xyzzy", []),
        ("/search?q=", []),
        ("/search?q=91.5,2.5", []),
        ("/lookup?osm_ids=N1&format=json", []),
        ("/reverse?lat=95&lon=24&format=json", {"error": "Unable to geocode"}),
        ("/status?format=json", {"status": 0, "message": "OK"}),
        ("/reverse?lat=30&lon=-40&format=json", {"error": "Unable to geocode"}),
    ],
)
def test_a_miss_is_the_servers_own_empty_reply(world, target, content):
    reply = world.backend.send(get(target))
    assert (reply.status, reply.source, reply.json()) == (200, "miss", content)


@pytest.mark.parametrize("layout", ["json", "jsonv2", "geojson", "geocodejson", "xml"])
def test_any_origins_id_resolves_in_a_lookup(world, layout):
    request = get(f"/search?q=天安门&format={layout}")
    (found,) = NOMINATIM.read_reply(request, world.backend.send(request)).places
    assert (found.key, found.point) == (world.gate.key, world.gate.point)
    assert int(osm_id_of(found.key)[1:]) < 2**53
    assert world.backend.ask(NOMINATIM, Lookup((found.key,))).answer.places[0].name == "天安门"


def test_paging_by_excluded_ids_reaches_every_place_once(world):
    request, names = get("/search?q=kahvila&limit=30"), []
    while request:
        reply = world.backend.send(request)
        names += [result["name"] for result in reply.json()]
        request = NOMINATIM.next_page(request, reply)
    assert sorted(names) == sorted(f"Kahvila {n}" for n in range(70))


def test_geopy_reads_simulated_replies(world):
    with replaymap.replay(world.path):
        client = geopy.Nominatim(user_agent="test")
        found = client.geocode(
            {"street": "2 Kaivokatu", "city": "Helsinki"}, language="ja", geometry="geojson"
        )
        back = client.reverse(found.point)
    assert found.address == "アテネウム美術館, 2, Kaivokatu, 00100, Helsinki, Finland"
    assert found.raw["geojson"] == {"type": "Point", "coordinates": [24.9441, 60.1702]}
    assert back.raw["address"]["tourism"] == "Ateneum"


def test_lives_ignorance_of_a_simulated_id_is_not_recorded():
    empty = Reply.of_json([])
    verdicts = [
        NOMINATIM.judge(NOMINATIM.write_request(Lookup((key,))), empty)
        for key in ("osm:N1", "geonames:1")
    ]
    assert verdicts == [Verdict.ANSWER, Verdict.SKIP]


def test_no_number_that_is_not_finite_enters_a_place():
    def read(**fields):
        result = {"osm_type": "way", "osm_id": 1, "display_name": "A", "lat": "1", "lon": "2"}
        return NOMINATIM.read_reply(get("/search?q=a"), Reply.of_json([result | fields]))

    assert read(importance="nan").places[0].importance is None
    assert read(boundingbox=["0", "1", "2", "3"]).places[0].extent == Box(0, 2, 1, 3)
    assert read(boundingbox=["0", "1e400", "2", "3"]) is None


def test_our_own_requests_bring_a_places_other_names(world):
    (place,) = world.backend.ask(NOMINATIM, Search("Ateneum", limit=1)).answer.places
    assert place.names


def test_a_block_page_stops_a_recording(recording):
    blocked = recording("nominatim/bodies/error_blocked.html")
    assert NOMINATIM.judge(get("/search?q=x"), blocked) is Verdict.STOP


@pytest.mark.parametrize(
    "name", ["osm_geocode.json", "osm_details.json", "osm_reverse.json", "search_london_2017.yaml"]
)
def test_a_real_reply_comes_back_from_its_place_with_the_same_fields(cassette, tmp_path, name):
    request, real = cassette(f"nominatim/vcrpy/{name}")[0]
    places = NOMINATIM.read_reply(request, real).places
    commit(tmp_path / "s", places)
    again = get(f"/lookup?osm_ids={places[0].id}&format={request.params['format']}")
    theirs, (ours,) = real.json()[0], ReplayBackend(tmp_path / "s").send(again).json()
    for field in theirs.keys() - {
        "icon",
        "licence",
        "place_id",
        "lat",
        "lon",
        "boundingbox",
        "address",
    }:
        assert str(ours[field]) == str(theirs[field]), field
    assert float(ours["lat"]) == pytest.approx(float(theirs["lat"]), abs=1e-7)
    assert set(theirs.get("address", {}).values()) <= set(ours["address"].values())


@pytest.fixture(scope="module")
def monaco(data, nominatim, tmp_path_factory):
    extract, path = data / "osm/monaco-2021.osm.pbf", tmp_path_factory.mktemp("monaco") / "s"
    commit(path, read_osm(extract))
    with LiveBackend(LiveOptions({"nominatim": nominatim(extract)})) as live:
        yield ReplayBackend(path), live


def outline(content):
    """JSON with each value replaced by its type, and keys in their order."""
    if isinstance(content, dict):
        return [(key, outline(value)) for key, value in content.items() if key != "admin"]
    return list(map(outline, content[:1])) if isinstance(content, list) else type(content)


@pytest.mark.live
@pytest.mark.parametrize("layout", ["json", "jsonv2", "geojson", "geocodejson"])
@pytest.mark.parametrize(
    "target",
    [
        "/search?q=Bar+des+moulins",
        "/search?q=Bar+des+moulins&addressdetails=1&polygon_geojson=1",
        "/reverse?lat=43.7395&lon=7.4275",
        "/lookup?osm_ids=N7793690787",
    ],
)
def test_a_simulated_reply_has_the_real_servers_fields_and_types(monaco, target, layout):
    ours, theirs = (json.loads(side.send(get(f"{target}&format={layout}")).body) for side in monaco)
    assert outline(ours) == outline(theirs)


@pytest.mark.live
def test_the_simulator_mostly_agrees_with_the_real_server(monaco):
    replay, live = monaco
    shops = [place for place in replay.snapshot.places if place.name and place.rank == 30][:60]
    queries = [
        query
        for one in shops
        for query in (Search(f"{one.name.upper()}, Monaco"), Reverse(one.point))
    ]
    overall = fidelity(replay.snapshot, live, map(NOMINATIM.write_request, queries)).overall
    assert overall.answered > 110
    assert overall.agreement > 0.85


@pytest.mark.live
def test_a_recording_updates_an_imported_place_and_keeps_its_outline(monaco, tmp_path):
    replay, live = monaco
    street = next(
        p for p in replay.snapshot.places if p.name == "Boulevard des Moulins" and p.rank == 26
    )
    call = live.ask(NOMINATIM, Lookup((street.key,)))
    commit(tmp_path / "s", [street, *rows_of(NOMINATIM.exchange(call.request, call.reply, None))])
    merged = ReplayBackend(tmp_path / "s")
    assert merged.snapshot.places.get(street.key).geometry == street.geometry
    (ours,) = merged.send(get(f"/lookup?osm_ids={street.id}&format=jsonv2&namedetails=1")).json()
    assert ours | {"place_id": 0} == call.reply.json()[0] | {"place_id": 0}


def comparable(reply):
    """A reply without what only a database knows: its own ids, its address and the time."""
    if "xml" in reply.headers["content-type"]:
        own = ("place_id", "timestamp", "more_url", "importance")
        content = [
            (one.tag, {k: v for k, v in one.items() if k not in own}, (one.text or "").strip())
            for one in ElementTree.fromstring(reply.body).iter()
        ]
    else:
        content = re.sub(rb'"(place_id|importance)":[-+.e0-9]+', b"", reply.body)
    return reply.status, reply.headers["content-type"], content


@pytest.mark.live
@pytest.mark.parametrize(
    "target",
    [
        *REFUSALS,
        "/status",
        "/search?q=xyzzy&json_callback=jQuery.done",
        "/search?q=xyzzy&format=xml&viewbox=7,43,8,44&exclude_place_ids=5,w6",
        "/reverse?lat=100&lon=7",
        "/reverse?lat=43.7395&lon=7.4275&polygon_svg=1&extratags=1",
        "/reverse?lat=43.7395&lon=7.4275&polygon_kml=1&zoom=16",
        "/reverse?lat=43.7395&lon=7.4275&polygon_text=1&format=json",
    ],
)
def test_a_simulated_reply_is_the_real_servers(monaco, target):
    ours, theirs = (comparable(side.send(get(target))) for side in monaco)
    assert ours == theirs


@pytest.mark.live
@pytest.mark.parametrize(
    "target",
    [
        "/search?q=Jardin+Japonais&polygon_text=1",
        "/search?q=Jardin+Japonais&polygon_svg=1",
        "/search?q=Jardin+Japonais&layer=manmade",
        "/search?q=Larvotto&featureType=settlement",
        "/search?city=Fontvieille",
        "/search?q=[amenity=cafe]+Jardin+Japonais",
        "/search?q=[amenity=pharmacy]+43.7395,7.4275",
        "/search?q=Carrefour+43.7307,7.4166",
        "/search?q=43°44'22\"N+7°25'39\"E",
        "/search?q=98000+Monaco",
        "/search?q=España",
        "/reverse?lat=43.7422&lon=7.4309&layer=manmade",
        "/reverse?lat=43.7395&lon=7.4275&layer=address",
        "/reverse?lat=43.7422&lon=7.4309&layer=poi",
    ],
)
def test_filters_and_special_texts_find_what_the_real_server_finds(monaco, target):
    def best(side):
        content = side.send(get(f"{target}&format=jsonv2")).json()
        result = content[0] if isinstance(content, list) else content
        return [result.get(key) for key in ("osm_id", "type", "name", "geotext", "svg")]

    assert best(monaco[0]) == best(monaco[1])
