"""Parameters of maps and street views mean in a simulated image what they mean live."""

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Request

STATIC_MAP = "https://maps.googleapis.com/maps/api/staticmap?center=60.17,24.945&size=200x200"


def test_amaps_static_map_is_one_zoom_level_closer_than_tiles():
    backend = ReplayBackend("demo")
    amap = "https://restapi.amap.com/v3/staticmap?location=24.945,60.17&size=200*200&zoom=16"
    reply = backend.send(Request(amap))
    assert reply.source == "simulated"
    assert reply.body == backend.send(Request(f"{STATIC_MAP}&zoom=17")).body


def test_a_styled_map_is_a_miss_rather_than_a_map_with_the_labels_it_hides():
    styled = Request(f"{STATIC_MAP}&zoom=17&style=element:labels|visibility:off")
    assert ReplayBackend("demo").send(styled).source == "miss"


def test_street_view_without_a_heading_looks_at_the_location(world):
    def view(**params):
        params |= {"size": "64x64", "location": "60.1699,24.94"}
        url = "https://maps.googleapis.com/maps/api/streetview"
        return world.backend.send(Request.get(url, params)).body

    assert view() == view(heading=180) != view(heading=0)
