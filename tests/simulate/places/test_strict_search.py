"""Filters, postcodes, countries and categories in Nominatim's dialect, in a synthetic valley."""

import pytest
import shapely

from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Shape
from replaymap.core.messages import Request
from replaymap.core.records import Place
from replaymap.geo.point import Box
from replaymap.snapshot.commit import commit

TOWN = {"town": "Linden", "postcode": "9490", "country": "Liechtenstein", "country_code": "li"}
BORDER = shapely.Polygon([(9.50, 47.10), (9.54, 47.10), (9.50, 47.14)])
LAKE = shapely.box(9.505, 47.120, 9.507, 47.122)


def place(osm_id, name, category, rank, lat, lon, outline=None, **address):
    west, south, east, north = outline.bounds if outline else (0, 0, 0, 0)
    return Place(
        "osm", osm_id, name, lat, lon, category, address=address | TOWN, rank=rank,
        extent=Box(south, west, north, east) if outline else None,
        geometry=outline.wkb if outline and outline is not LAKE else b"",
    )  # fmt: skip


ROWS = [
    place("R1", "Linden", "boundary=administrative", 16, 47.11, 9.51, BORDER),
    place("W2", "Linden", "water=lake", 20, 47.121, 9.506, LAKE),
    Shape("osm", "W2", category="natural=water", extent=Box(47, 9, 48, 10), geometry=LAKE.wkb),
    place("N3", "Linden", "amenity=cafe", 30, 47.1101, 9.51),
    place("N4", "Austria", "amenity=cafe", 30, 47.13, 9.505),
    place("N5", "Austria", "amenity=cafe", 30, 47.135, 9.535),  # Outside the town's border.
    place("N12", "Aruba Re Gifts", "shop=gift", 30, 47.15, 9.56),
    place("W13", "Weiher", "water=pond", 22, 47.15, 9.57),
    place("W6", "Bergstrasse", "highway=residential", 26, 47.111, 9.51),
    place("W7", "Bergstrasse", "highway=residential", 26, 47.112, 9.51),
    place("N8", "", "place=house", 30, 47.1104, 9.51, house_number="1", road="Bergstrasse"),
    place("N9", "", "place=house", 30, 47.1204, 9.52, house_number="9", road="Bergstrasse"),
    Place(
        "osm", "R11", "Liechtenstein", 47.14, 9.55, "boundary=administrative", rank=4,
        names={"official_name:fr": "Principauté de Liechtenstein"}, address={"country_code": "li"},
    ),
    *(
        Place(
            "osm", f"N{20 + n}", name, 42.3612, -71.0665, "shop=bakery", rank=30,
            address={"road": "Hill Street", **number}, address_line=line,
        )
        for n, (name, number, line) in enumerate((
            ("Recorded Bakery", {"house_number": "2"}, "2, Hill Street"),
            ("Imported Bakery", {"house_number": "4"}, ""),
            ("Numberless Bakery", {}, "Hill Street"),
        ))
    ),
    Place("osm", "N10", "Far Inn", 47.24, 9.54, "tourism=hotel", address={"postcode": "9491"}),
]  # fmt: skip


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    commit(path := tmp_path_factory.mktemp("valley") / "s", ROWS)
    backend = ReplayBackend(path)

    def ask(target):
        content = backend.send(Request(f"https://nominatim.osm.org{target}&format=jsonv2")).json()
        return content if isinstance(content, list) else [content] * ("error" not in content)

    return ask


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        ("/search?q=Linden&layer=natural", [2]),
        ("/search?q=Linden&layer=poi", [3]),
        ("/search?q=Linden&layer=railway", []),
        ("/search?q=Linden&featureType=city", [1]),
        ("/search?q=Linden&featureType=state", []),
        ("/search?city=Linden", [1]),
        ("/search?amenity=Linden", [3]),
        ("/search?street=Linden", []),
        ("/search?street=9+Bergstrasse&city=Linden&postalcode=9491", [9]),
        ("/search?country=li", [11]),
        ("/search?country=de&countrycodes=li", []),
        ("/search?q=Bergstrasse,+Principauté+de+Liechtenstein", [6]),
        ("/search?q=Bergstrasse+de", []),
        ("/search?q=Bakery,+Boston", [20]),
        ("/search?q=Bakery,+Boston,+MA,+USA", [20]),
        ("/search?q=Bakery,+Chicago", []),
        ("/search?q=Bergstr", [6]),
        ("/search?q=Bergstr&dedupe=0", [6, 7]),
        ("/search?q=Linden+47.1101,9.5101&limit=1", [3]),
        ("/search?q=Linden+48.5,9.5", []),
        ("/search?q=[amenity=cafe]+47.14,9.54", [5, 3]),
        ("/search?q=[amenity=cafe]+47.14,9.54&dedupe=0", [5, 4, 3]),
        ("/search?q=[amenity=cafe]+Linden&dedupe=0", [3, 4]),
        ("/search?q=cafes+in+Linden", [3, 4]),
        ("/search?q=hotels+near+Bergstrasse", []),
        ("/search?q=hotels&viewbox=9,47,10,48&bounded=1", [10]),
        ("/search?q=hotels&viewbox=9,47,10,48", []),
        ("/reverse?lat=47.1101&lon=9.51", [3]),
        ("/reverse?lat=47.1101&lon=9.51&layer=address", [8]),
        ("/reverse?lat=47.1104&lon=9.51&layer=poi", [3]),
        ("/reverse?lat=47.121&lon=9.506&layer=natural", [2]),
        ("/reverse?lat=47.123&lon=9.506&layer=natural", []),
        ("/reverse?lat=47.121&lon=9.506&layer=manmade", []),
    ],
)
def test_a_filter_keeps_the_places_that_it_names(results, target, expected):
    assert [result["osm_id"] for result in results(target)] == expected


@pytest.mark.parametrize("asked", ["q=9490", "q=Linden+9490", "q=9490,li", "postalcode=9490"])
def test_a_postcode_lies_at_the_mean_of_its_houses(results, asked):
    (found,) = results(f"/search?{asked}")
    assert (found["lat"], found["lon"]) == ("47.1154000", "9.5150000")
    assert (found["type"], found["display_name"]) == ("postcode", "9490, Linden, Liechtenstein")
    assert "osm_id" not in found


@pytest.mark.parametrize(
    "asked", ["9499", "9490,Paris", "9490&countrycodes=ch", "9490&viewbox=1,1,2,2&bounded=1"]
)
def test_a_postcode_is_found_only_where_it_is(results, asked):
    assert results(f"/search?q={asked}") == []


def test_a_country_beats_a_cafe_of_its_name_and_credits_the_gazetteer(results):
    (found,) = results("/search?q=austria")
    assert (found["name"], found["place_rank"]) == ("Österreich", 4)
    assert "GeoNames" in found["licence"]
    assert results("/search?country=at&accept-language=en")[0]["name"] == "Austria"
    assert results("/search?q=austria&countrycodes=li")[0]["type"] == "cafe"


def test_a_territory_is_found_only_if_nothing_else_has_its_name(results):
    for text in ("Aruba", "re"):
        assert [found["type"] for found in results(f"/search?q={text}")] == ["gift"]
    assert [found["place_rank"] for found in results("/search?q=Guam")] == [4]
    assert results("/search?q=gu") == []


def test_a_missing_house_gives_its_street_but_no_pond(results):
    assert results("/search?q=Bergstrasse 77")[0]["name"] == "Bergstrasse"
    assert results("/search?q=Weiher 77") == []


@pytest.mark.parametrize("text", ["9490", "Austria"])
def test_a_result_that_is_no_object_can_be_excluded(results, text):
    (found,) = results(f"/search?q={text}")
    assert results(f"/search?q={text}&exclude_place_ids={found['place_id']}") == []


def test_a_text_that_only_sounds_like_a_countrys_code_finds_the_country(results):
    assert [found["name"] for found in results("/search?q=と")] == ["Tonga"]
