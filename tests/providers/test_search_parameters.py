"""Parameters of place searches mean in a simulated reply what they mean live."""

import pytest
import shapely

from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Request
from replaymap.core.records import Place
from replaymap.geo.point import Box
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit

GOOGLE, AMAP = provider_named("google"), provider_named("amap")
CIRCLE = {"circle": {"center": {"latitude": 60.0, "longitude": 25.0}, "radius": 900}}


@pytest.fixture(scope="module")
def backend(tmp_path_factory):
    def poi(steps_north, name, category, **tags):
        lat = 60 + steps_north / 1000
        return Place("osm", f"N{steps_north}", name, lat, 25.0, category, rank=30, tags=tags)

    def street(number, name, lat):
        line = shapely.LineString([(24.99, lat), (25.03, lat)])
        shape = {"extent": Box(lat, 24.99, lat, 25.03), "geometry": line.wkb}
        return Place("osm", f"W{number}", name, lat, 25.01, "highway=primary", rank=26, **shape)

    rows = [
        poi(1, "Corner Cafe", "amenity=cafe"),
        poi(2, "Corner Bar", "amenity=bar"),
        poi(3, "Book Shop", "shop=books"),
        poi(5, "Grand Museum", "tourism=museum", wikidata="Q1"),
        poi(20, "Far Museum", "tourism=museum", wikidata="Q2"),
        *(street(n, name, 60 - n / 1000) for n, name in enumerate("AABCD", 1)),
    ]
    commit(path := tmp_path_factory.mktemp("parameters") / "s", rows)
    return ReplayBackend(path)


def legacy(endpoint, **params):
    return Request.get(GOOGLE.url_for(f"/maps/api/place/{endpoint}/json"), params)


def nearby(**params):
    return legacy("nearbysearch", location="60,25", **params)


def new(method, **fields):
    return Request.post(GOOGLE.url_for(f"/v1/places:{method}"), fields, {"x-goog-fieldmask": "*"})


def new_nearby(**fields):
    return new("searchNearby", locationRestriction=CIRCLE, **fields)


def first_words(provider, request, backend):
    places = provider.read_reply(request, backend.send(request)).places
    return [
        place.name.split()[0] if "Corner" not in place.name else place.name[7:] for place in places
    ]


@pytest.mark.parametrize(
    ("request_", "expected"),
    [
        (nearby(radius=900), ["Grand", "Cafe", "Bar", "Book"]),
        (nearby(rankby="distance", type="museum"), ["Grand", "Far"]),
        (nearby(radius=900, type="bar|cafe"), ["Bar"]),
        (nearby(radius=900, type="bar,cafe"), ["Grand", "Cafe", "Bar", "Book"]),
        (legacy("textsearch", query="corner", type="bar|cafe"), ["Bar"]),
        (legacy("autocomplete", input="corner cafe", types="bar|cafe"), ["Cafe"]),
        (new_nearby(), ["Grand", "Cafe", "Bar", "Book"]),
        (new_nearby(rankPreference="DISTANCE"), ["Cafe", "Bar", "Book", "Grand"]),
        (new_nearby(rankPreference=1), ["Cafe", "Bar", "Book", "Grand"]),
        (new_nearby(excludedTypes=["cafe", "store"]), ["Grand", "Bar"]),
        (new_nearby(excluded_primary_types=["museum"]), ["Cafe", "Bar", "Book"]),
        (new_nearby(includedTypes=["cafe", "bar"], includedPrimaryTypes=["bar"]), ["Bar"]),
        (new("searchText", textQuery="corner", includedType="bar"), ["Bar"]),
        (new("searchText", textQuery="Book Shop", includedType="bar"), ["Book"]),
        (new("searchText", textQuery="Book", includedType="bar", strictTypeFiltering=True), []),
        (new("searchText", text_query="Book Shop", page_size=1), ["Book"]),
    ],
)
def test_googles_filters_and_orders(backend, request_, expected):
    assert first_words(GOOGLE, request_, backend) == expected


@pytest.mark.parametrize(
    "request_",
    [
        nearby(rankby="distance"),
        nearby(rankby="distance", radius=900, type="cafe"),
        new_nearby(maxResultCount=50),
        new_nearby(includedTypes=["cafe"], excludedTypes=["cafe"]),
        new("searchText", textQuery="corner", locationRestriction=CIRCLE),
    ],
)
def test_what_google_refuses_is_refused(backend, request_):
    assert b"INVALID_" in backend.send(request_).body


@pytest.mark.parametrize(
    "request_",
    [
        nearby(radius=900, opennow="true"),
        legacy("textsearch", query="corner", maxprice=0),
        new("searchText", textQuery="corner", minRating=4),
    ],
)
def test_a_filter_on_facts_that_records_lack_is_a_miss(backend, request_):
    assert backend.send(request_).source == "miss"
    assert first_words(GOOGLE, request_, backend) == []


def test_amap_sorts_by_weight_when_asked(backend):
    params = {"location": "25,60", "radius": 900, "sortrule": "weight"}
    request = Request.get(AMAP.url_for("/v3/place/around"), params)
    assert first_words(AMAP, request, backend) == ["Grand", "Cafe", "Bar", "Book"]


def test_amaps_full_reverse_geocoding_lists_pois_and_roads(backend):
    def around(**params):
        params |= {"location": "25,60", "extensions": "all"}
        found = backend.send(Request.get(AMAP.url_for("/v3/geocode/regeo"), params)).json()
        return found["regeocode"]["pois"], found["regeocode"]["roads"]

    pois, roads = around()
    assert [round(float(poi["distance"])) for poi in pois] == [111, 222, 334, 556]
    assert [(road["name"], road["location"], road["direction"]) for road in roads] == [
        ("A", "25.000000,59.999000", "南"),
        ("B", "25.000000,59.997000", "南"),
        ("C", "25.000000,59.996000", "南"),
    ]
    assert [len(found) for found in around(radius=250)] == [2, 1]
    assert [poi["name"] for poi in around(poitype="140100")[0]] == ["Grand Museum"]


@pytest.mark.parametrize(
    "request_",
    [
        Request.post("https://google.serper.dev/search", {"q": "sauna", "tbs": "qdr:d"}),
        Request.post("https://api.tavily.com/search", {"query": "sauna", "time_range": "day"}),
    ],
)
def test_a_web_search_by_date_is_a_miss(world, request_):
    assert world.backend.send(request_).source == "miss"
