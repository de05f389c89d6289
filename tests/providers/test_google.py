import io

import pytest
from PIL import Image

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import (
    Answer,
    FindPanorama,
    Lookup,
    MapView,
    Marker,
    Nearby,
    Purpose,
    Reverse,
    Search,
    StreetView,
)
from replaymap.core.records import Place, Removal
from replaymap.geo.point import Box, Point
from replaymap.providers.exchanges import rows_of
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit

GOOGLE = provider_named("google")
SPOT = Point(60.1, 24.9)


def get(path, /, **params):
    return Request.get(GOOGLE.url_for(f"/maps/api/{path}"), params)


def post(method, mask, **fields):
    return Request.post(GOOGLE.url_for(f"/v1/places:{method}"), fields, {"x-goog-fieldmask": mask})


def replaying(path, pairs):
    commit(path, (row for pair in pairs for row in rows_of(GOOGLE.exchange(*pair, 0))))
    return ReplayBackend(path)


def walk(backend, request):
    while request:
        reply = backend.send(request)
        yield reply.source, GOOGLE.read_reply(request, reply)
        request = GOOGLE.next_page(request, reply)


def test_real_details_are_read(recording):
    request = get("place/details/json", place_id="ChIJN1t_tDeuEmsRUsoyG83frY4")
    [place] = GOOGLE.read_reply(request, recording("google/bodies/places_details.json")).places
    assert (place.name, place.point) == ("Google Workplace 6", Point(-33.866489, 151.1958561))
    assert (place.address["road"], place.address["country_code"]) == ("Pirrama Road", "au")
    assert (place.closed, place.tags["phone"]) == (False, "+61 2 9374 4000")


@pytest.mark.parametrize("name", ["autocomplete", "nearby_cafe"])
def test_volatile_fields_never_enter_records(cassette, name):
    before, after = (cassette(f"google/drift/{name}_2017-02-0{day}.yaml")[0] for day in (6, 7))
    assert before[1].body != after[1].body
    assert GOOGLE.read_reply(*before).places == GOOGLE.read_reply(*after).places != ()


def test_shuffled_types_change_no_category(recording):
    request = get("place/textsearch/json", query="restaurants in Sydney")
    replies = (f"google/drift/textsearch_sydney_{day}.json" for day in ("2021-08-11", "2022-05-18"))
    before, after = (
        {place.key: place.category for place in GOOGLE.read_reply(request, recording(name)).places}
        for name in replies
    )
    shared = before.keys() & after.keys()
    assert len(shared) == 11
    assert all(before[key] == after[key] != "" for key in shared)


def test_old_geocodes_get_ids_that_outlast_a_move(cassette):
    days = ("2013-11-13", "2014-01-26")
    before, after = (
        GOOGLE.read_reply(*cassette(f"google/drift/reverse_madrid_{day}.yaml")[0]).places
        for day in days
    )
    assert [place.key for place in before] == [place.key for place in after]
    assert len({place.key for place in before}) == len(before)
    assert (before[0].name, before[0].address["house_number"]) == ("", "6")


def test_recorded_page_tokens_chain_whatever_else_the_client_sends(cassette, tmp_path):
    pairs = cassette("google/drift/textsearch_3pages_2017-02-06.yaml")
    pages = list(walk(replaying(tmp_path / "s", pairs), pairs[0][0]))
    assert [(source, len(page.places)) for source, page in pages] == [(Source.RECORDED, 20)] * 3
    assert [bool(GOOGLE.page_token(request)) for request, _ in pairs] == [False, True, True]


def test_a_live_token_whose_page_was_not_recorded_ends_the_chain(cassette, tmp_path):
    pairs = cassette("google/drift/textsearch_3pages_2017-02-06.yaml")
    assert list(walk(replaying(tmp_path / "s", pairs[:1]), pairs[0][0]))[1:] == [
        (Source.MISS, Answer())
    ]


@pytest.mark.parametrize(
    "first",
    [
        get("place/textsearch/json", query="kahvila"),
        get("place/nearbysearch/json", location="60.17,24.94", radius=5000, type="cafe"),
        post("searchText", "places.id,nextPageToken", textQuery="kahvila", pageSize=7),
    ],
)
def test_simulated_page_tokens_chain_up_to_googles_cap(world, first):
    keys = [place.key for _, page in walk(world.backend, first) for place in page.places]
    assert len(keys) == len(set(keys)) == 60


def test_a_simulated_token_holds_no_key(world):
    tokens = {
        world.backend.send(get("place/textsearch/json", query="kahvila", key=key)).body
        for key in ("AIzaOne", "AIzaTwo")
    }
    assert len(tokens) == 1


def test_the_field_mask_decides_the_body_and_its_order_does_not(world):
    request = post("searchText", "places.id, places.display_name.text", textQuery="Ateneum")
    assert world.backend.send(request).json() == {
        "places": [{"id": "RMOSMW7", "displayName": {"text": "Ateneum"}}]
    }
    keys = [GOOGLE.key(post("searchText", mask, textQuery="x")) for mask in ("a,b", "b, a", "a")]
    assert keys[0] == keys[1] != keys[2]
    refusal = world.backend.send(post("searchText", "", textQuery="Ateneum"))
    assert (refusal.status, refusal.json()["error"]["status"]) == (400, "INVALID_ARGUMENT")


@pytest.mark.parametrize(
    ("request_", "reply", "is_removed"),
    [
        (get("place/details/json", place_id="A"), Reply.of_json({"status": "NOT_FOUND"}), True),
        (
            get("place/details/json", place_id="A"),
            Reply.of_json({"status": "INVALID_REQUEST"}),
            False,
        ),
        (
            get("place/details/json", place_id="A", fields="name"),
            Reply.of_json({"status": "OK", "result": {"name": "Bar"}}),
            False,
        ),
        (
            GOOGLE.write_request(Lookup(("google:A",))),
            Reply.of_json({"error": {"status": "NOT_FOUND"}}, 404),
            True,
        ),
    ],
)
def test_only_a_failed_lookup_removes_a_place(request_, reply, is_removed):
    rows = list(rows_of(GOOGLE.exchange(request_, reply, 0)))
    assert (Removal(Place, "google:A") in rows) == is_removed


def test_names_come_in_the_language_asked_for(world):
    [place] = world.backend.ask(GOOGLE, Search("Ateneum", language="ja")).answer.places
    assert (place.name, place.names) == ("", {"name:ja": "アテネウム美術館"})


def test_real_street_view_becomes_a_picture_with_its_panorama(cassette):
    request, reply = cassette("google/vcrpy/streetview_image.yaml")[0]
    picture = GOOGLE.read_reply(request, reply).picture
    metadata = cassette("google/vcrpy/streetview_metadata.yaml")[0]
    [panorama] = GOOGLE.read_reply(*metadata).panoramas
    assert (picture.panorama, picture.fov, panorama.date) == (panorama.key, 120, "2019-08")
    assert list(map(GOOGLE.key, GOOGLE.follow_ups(request, reply))) == [GOOGLE.key(metadata[0])]


def test_the_grey_placeholder_is_no_picture(recording):
    grey = recording("google/bodies/streetview_no_imagery.jpg")
    assert GOOGLE.read_reply(get("streetview", pano="x", size="600x300"), grey) == Answer()
    satellite = get("staticmap", center="1,1", zoom=20, size="600x300", maptype="satellite")
    assert GOOGLE.read_reply(satellite, grey) == Answer()


def test_no_imagery_is_a_miss_in_the_form_that_was_asked_for(world):
    call = world.backend.ask(
        GOOGLE, StreetView(FindPanorama(near=Point(0, 0)), width=90, height=60)
    )
    assert (call.reply.status, call.reply.source, call.answer) == (200, Source.MISS, Answer())
    assert Image.open(io.BytesIO(call.reply.body)).size == (90, 60)
    assert world.backend.send(call.request.with_params(return_error_code="true")).status == 404


def test_another_origins_panoramas_can_be_walked(world):
    [start] = world.backend.ask(
        GOOGLE, FindPanorama(near=world.centre, links=True)
    ).answer.panoramas
    assert [start.key, start.links[0].panorama] == [spot.key for spot in world.spots]
    view = StreetView(FindPanorama(start.links[0].panorama), heading=90, width=80, height=60)
    picture = Image.open(io.BytesIO(world.backend.ask(GOOGLE, view).answer.picture.content))
    assert (picture.format, picture.size) == ("JPEG", (80, 60))


@pytest.mark.parametrize(
    ("extra", "is_reused"),
    [
        ({}, True),
        ({"markers": "1,1"}, False),
        ({"path": "1,1|2,2"}, False),
        ({"style": "x"}, False),
    ],
)
def test_only_a_plain_static_map_may_serve_other_views(jpeg, extra, is_reused):
    request = get("staticmap", center="1,1", zoom=9, size="256x256").with_params(**extra)
    assert (
        GOOGLE.read_reply(request, Reply(200, {}, jpeg)).picture.extent is not None
    ) == is_reused


@pytest.mark.parametrize(
    "query",
    [
        Search("bar", forgiving=True, within=Box(1, 179, 2, -179), categories=("amenity=cafe",)),
        Search("bar", Purpose.SUGGEST, 5, forgiving=True, countries=("fi",), language="fi"),
        Search("bar", Purpose.GEOCODE, 1, forgiving=True, countries=("fi",)),
        Nearby(Point(0.0, 0.0), 300, categories=("tourism=museum",)),
        Reverse(SPOT, guess_city=True),
        Reverse(SPOT, 16, guess_city=True),
        Lookup(("overture:a/b c",), guess_city=True),
        MapView(SPOT, 19, 500, 400, "satellite", 2, (Marker(SPOT, "A", "red"), Marker(SPOT))),
        FindPanorama(near=SPOT, radius_m=20),
        StreetView(FindPanorama("google:abc"), 270, -10, 45),
    ],
)
def test_a_written_request_reads_as_its_query(query):
    assert GOOGLE.read_query(GOOGLE.write_request(query)) == query


@pytest.mark.parametrize(
    ("address", "partial"),
    [("Hamburg, Germany", None), ("Xyzzy Tower, Paris, France", True), ("Mikonkatu 999", True)],
)
def test_a_geocode_that_settles_for_less_says_so(address, partial):
    url = "https://maps.googleapis.com/maps/api/geocode/json"
    reply = ReplayBackend("demo").send(Request.get(url, {"address": address, "language": "fi"}))
    assert [result.get("partial_match") for result in reply.json()["results"]] == [partial]
