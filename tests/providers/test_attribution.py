"""Simulated replies credit each place's own origin, under ids that typed clients accept."""

import pytest
import shapely

from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Shape
from replaymap.core.messages import Request
from replaymap.core.queries import MapView
from replaymap.core.records import Place
from replaymap.core.terms import OSM, TERMS, Terms
from replaymap.geo.point import Box, Point
from replaymap.simulate.maps.labels import LabelLayout
from replaymap.snapshot.commit import commit

SURVEY = Terms("A <b>city</b> survey", "CC0")
KEYS = ["osm:N1", "osm:N-5", f"osm:W{10**20}", "overture:" + "f" * 32, "geonames:007", "survey:门"]


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    path = tmp_path_factory.mktemp("attribution") / "s"
    rows = [
        Place(*key.split(":"), f"Pharmacy {name}", 60 + n / 100, 25.0, "amenity=pharmacy")
        for n, (key, name) in enumerate(
            zip(KEYS, ("Aa", "Bb", "Cc", "Dd", "Ee", "Ff"), strict=True)
        )
    ]
    line = shapely.LineString([(25.001, 59), (25.001, 61)]).wkb
    extent = Box(59, 25.001, 61, 25.001)
    road = Shape("osm", "W1", category="highway=primary", extent=extent, geometry=line)
    commit(path, [*rows, road], terms={"survey": SURVEY})
    return ReplayBackend(path)


def nominatim(backend, endpoint, **params):
    url = f"https://nominatim.openstreetmap.org/{endpoint}"
    return backend.send(Request.get(url, {"format": "jsonv2"} | params)).json()


def test_ids_fit_in_a_double_and_lead_back_to_their_place(backend):
    found = nominatim(backend, "search", q="pharmacy")
    assert len(found) == len(KEYS)
    for place in found:
        assert max(place["place_id"], place["osm_id"]) < 2**53
        osm_id = f"{place['osm_type'][0]}{place['osm_id']}"
        assert nominatim(backend, "lookup", osm_ids=osm_id)[0]["name"] == place["name"]
        rest = nominatim(backend, "search", q="pharmacy", exclude_place_ids=place["place_id"])
        assert rest == [other for other in found if other != place]
    assert nominatim(backend, "lookup", osm_ids=f"N{4 * 10**14},N{10**99}") == []


@pytest.mark.parametrize("layout", ["jsonv2", "geojson", "geocodejson"])
def test_nominatims_dialect_credits_the_origin(backend, layout):
    for name, terms in (("Aa", OSM), ("Dd", TERMS["overture"]), ("Ff", SURVEY)):
        text = str(nominatim(backend, "search", q=f"Pharmacy {name}", format=layout))
        assert terms.credit in text
        assert ("OpenStreetMap" in text) == ("ODbL" in text) == (terms is OSM)


def test_googles_dialects_credit_the_origin(backend):
    url = "https://maps.googleapis.com/maps/api/place/textsearch/json?query=Pharmacy+Ff"
    credited = backend.send(Request(url)).json()["html_attributions"]
    assert credited == ["A &lt;b&gt;city&lt;/b&gt; survey"]
    url = "https://places.googleapis.com/v1/places:searchText?fields=*"
    [place] = backend.send(Request.post(url, {"textQuery": "Pharmacy Ff"})).json()["places"]
    assert place["attributions"] == [{"provider": SURVEY.credit}]


def test_a_drawn_map_credits_the_origins_in_view(backend, monkeypatch):
    printed = []
    monkeypatch.setattr(LabelLayout, "draw_on", lambda self, _: printed.extend(self.placed))
    backend.simulator.answer(MapView(Point(60.03, 25), 18))
    texts = {placed.label.text for placed in printed}
    assert texts == {"Pharmacy Dd", OSM.credit, TERMS["overture"].credit}
