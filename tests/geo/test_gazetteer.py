import itertools

import numpy as np
import pytest

from replaymap.geo import gazetteer
from replaymap.geo.extent import enclosing
from replaymap.geo.point import Box, Point


@pytest.mark.parametrize(
    ("text", "kind", "name", "continent"),
    [
        ("青岛", "town", "Qingdao", "Asia"),
        ("青島市", "town", "Qingdao", "Asia"),
        ("仙台", "town", "Sendai", "Asia"),
        ("山东", "state", "Shandong", "Asia"),
        ("Москва", "town", "Moscow", "Europe"),
        ("sao paulo", "town", "São Paulo", "South America"),
        ("Suomi", "country", "Finland", "Europe"),
        ("USA", "country", "United States", "North America"),
        ("Georgia", "country", "Georgia", "Asia"),
    ],
)
def test_a_name_in_any_language_finds_its_place(text, kind, name, continent):
    best = gazetteer.named(text)[0]
    assert (best.kind, best.name, best.continent) == (kind, name, continent)


def test_the_last_entry_is_found_by_its_name():
    last = gazetteer.towns()[-1]
    assert last in gazetteer.named(last.name)


def test_the_name_index_agrees_with_how_names_are_folded_today():
    """If this fails after a change to `text.folding`, build the gazetteer again."""
    for entry in itertools.islice(gazetteer.entries(villages=True), 0, None, 199):
        for name in (entry.name, *entry.alternates):
            assert entry in gazetteer.named(name, villages=True), name


def test_villages_are_found_only_when_asked_for():
    assert gazetteer.named("Hallstatt") == []
    [village] = gazetteer.named("Hallstatt", villages=True)
    assert (village.state, village.country.name) == ("Upper Austria", "Austria")


def test_a_code_finds_its_countries_and_states():
    assert [entry.name for entry in gazetteer.coded("ca")][:2] == ["Canada", "California"]
    assert [entry.name for entry in gazetteer.coded("NSW")] == ["New South Wales"]
    assert [entry.name for entry in gazetteer.coded("DEU")] == ["Germany"]


@pytest.mark.parametrize(
    ("lat", "lon", "city"),
    [
        (35.6595, 139.7005, "Tokyo"),
        (40.6782, -73.9442, "New York City"),
        (40.7282, -74.0776, "Jersey City"),
        (60.2055, 24.6559, "Espoo"),
        (47.5622, 13.6493, "Hallstatt"),
        (66.32, 179.99, "Egvekinot"),  # Across the antimeridian.
        (0, -30, None),
        (90, 180, None),
    ],
)
def test_a_position_belongs_to_a_city_and_not_to_its_district(lat, lon, city):
    found = gazetteer.city_at(Point(lat, lon))
    assert (found and found.name) == city


def test_an_unknown_name_finds_nothing():
    assert gazetteer.named("Xyzzyville") == gazetteer.named(" ") == []


def test_every_entry_has_a_known_country():
    assert {entry.country_code for entry in gazetteer.entries()} == set(gazetteer.countries())


def test_the_nearest_town_may_be_across_the_antimeridian():
    assert gazetteer.nearest_town(Point(-16.5, -179.9)).country.name == "Fiji"
    assert gazetteer.nearest_town(Point(43.73, 7.42), not_in=["mc"]).country_code == "fr"


@pytest.mark.parametrize("name", ["Fiji", "Russia", "New Zealand"])
def test_a_country_across_the_antimeridian_does_not_span_the_globe(name):
    country = gazetteer.named(name)[0]
    assert country.point in country.extent
    assert Point(country.lat, 0) not in country.extent
    assert (country.extent.east - country.extent.west) % 360 < 180


def test_the_enclosing_box_leaves_out_the_widest_gap():
    assert enclosing([Box(0, 170, 1, 180), Box(-1, -180, 0, -175)]) == Box(-1, 170, 1, -175)
    assert enclosing([Box(0, -10, 1, 50), Box(0, 0, 2, 5)]) == Box(0, -10, 2, 50)


def test_the_nearest_town_in_a_cell_is_the_nearest_of_all():
    for n in range(300):
        point = Point(n * 37.3 % 180 - 90, n * 91.7 % 360 - 180)
        assert gazetteer.nearest_town(point) == gazetteer.nearest_town(point, not_in=["none"])


def test_many_positions_get_the_countries_of_their_nearest_towns():
    points = [Point(n * 0.37 % 20 + 40, n * 0.91 % 30 - 10) for n in range(500)]
    lats, lons = np.array([(point.lat, point.lon) for point in points]).T
    expected = [gazetteer.nearest_town(point).country_code for point in points]
    assert gazetteer.nearest_countries(lats, lons) == expected
