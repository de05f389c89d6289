import pytest

from replaymap.core.messages import Reply
from replaymap.core.queries import Answer, MapView, Nearby, Purpose, Reverse, Search
from replaymap.geo.point import Box, Point
from replaymap.providers.mainland import from_google, to_google
from replaymap.providers.registry import provider_named

AMAP, GOOGLE, SERPER = map(provider_named, ("amap", "google", "serper"))


def position(provider, request, content):
    return provider.read_reply(request, Reply.of_json(content)).places[0].point


def test_google_serper_and_amap_agree_on_where_beijing_is():
    # Each provider's own figures for the city.
    lat, lng, geocode = 39.9041999, 116.4073963, Search("Beijing", Purpose.GEOCODE)
    result = {"place_id": "x", "geometry": {"location": {"lat": lat, "lng": lng}}}
    geocodes = [{"formatted_address": "北京市", "location": "116.407526,39.904030"}]
    listed = {"places": [{"title": "Beijing", "latitude": lat, "longitude": lng}]}
    amap = position(AMAP, AMAP.write_request(geocode), {"status": "1", "geocodes": geocodes})
    google = position(GOOGLE, GOOGLE.write_request(geocode), {"status": "OK", "results": [result]})
    assert google.distance_m(amap) < 30
    assert position(SERPER, SERPER.write_request(geocode), listed) == google
    assert to_google(google) == Point(lat, lng)


@pytest.mark.parametrize("provider", [GOOGLE, SERPER])
def test_a_simulated_place_is_shifted_on_the_wire_and_reads_back(world, provider):
    query = Search("天安门", near=world.gate.point)
    request = provider.write_request(query)
    reply = provider.write_reply(request, query, Answer((world.gate,)))
    assert b"116.3974" in request.body
    assert b"116.3974" in reply.body
    assert provider.read_query(request).near.distance_m(world.gate.point) < 0.02
    assert provider.read_reply(request, reply).places[0].point.distance_m(world.gate.point) < 0.02


def test_roads_are_shifted_and_imagery_is_not(jpeg):
    centre = Point(39.9054448, 116.3912591)
    for layer, sent in (("road", Point(39.906846, 116.3975)), ("satellite", centre)):
        request = GOOGLE.write_request(MapView(centre, 18, layer=layer))
        assert Point(*map(float, request.params["center"].split(","))).distance_m(sent) < 0.1
        picture = GOOGLE.read_reply(request, Reply(200, {}, jpeg)).picture
        assert picture.extent.centre.distance_m(centre) < 0.1


@pytest.mark.parametrize(
    ("spot", "is_shifted"),
    [
        pytest.param((22.281, 114.158), False, id="Hong Kong"),
        pytest.param((22.308, 113.918), False, id="its airport"),
        pytest.param((22.1935, 113.5398), False, id="Macau"),
        pytest.param((22.147, 113.56), False, id="Cotai"),
        pytest.param((22.543, 114.058), True, id="Shenzhen"),
        pytest.param((22.225, 113.55), True, id="Zhuhai"),
    ],
)
def test_only_the_mainland_is_shifted(spot, is_shifted):
    for query in (Reverse(Point(*spot)), Nearby(Point(*spot), 50)):
        assert (to_google(query) != query) == (from_google(query) != query) == is_shifted


def test_a_box_on_a_border_keeps_its_size():
    for step in range(40):
        box = Box.around(Point(22.5 + step / 1000, 114.08), 100)
        moved = from_google(Search("", within=box)).within
        assert moved.east - moved.west == pytest.approx(box.east - box.west, abs=1e-6)
