import gzip

import numpy as np
import pytest
import shapely

from replaymap.core.imagery import Shape
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.point import Box
from replaymap.ingest.areas import Area
from replaymap.ingest.importing import import_files
from replaymap.snapshot.store import EMBEDDED, open_snapshot
from replaymap.sources.osm.extract import read_osm
from replaymap.sources.osm.geometry import NearestIndex


def tagged(tags):
    return "".join(
        f'<tag k="{key.replace("__", ":")}" v="{value}"/>' for key, value in tags.items()
    )


def node(number, lat, lon, **tags):
    return f'<node id="{number}" lat="{lat}" lon="{lon}">{tagged(tags)}</node>'


def way(number, nodes, **tags):
    return (
        f'<way id="{number}">{"".join(f"<nd ref={str(n)!r}/>" for n in nodes)}{tagged(tags)}</way>'
    )


def relation(number, members, **tags):
    listed = "".join(f'<member type="{t}" ref="{n}" role="{role}"/>' for t, n, role in members)
    return f'<relation id="{number}">{listed}{tagged(tags)}</relation>'


def square(first, south, west, side):
    corners = [
        (south, west),
        (south, west + side),
        (south + side, west + side),
        (south + side, west),
    ]
    return [node(first + at, *corner) for at, corner in enumerate(corners)]


TOWN = [
    node(1, 60.1, 24.9),
    node(2, 60.1, 24.91),
    node(3, 60.101, 24.9),
    node(4, 60.101, 24.91),
    node(5, 60.1001, 24.905, amenity="cafe", name="Nearest"),
    node(
        6,
        60.1001,
        24.906,
        shop="books",
        name="Claimed",
        addr__street="Back St",
        addr__housenumber="7",
    ),
    node(7, 60.1003, 24.9022, amenity="bar", name="Tenant"),
    node(8, 60.1, 24.905, place="city", name="Testila", name__sv="Testfors"),
    node(9, 60.1, 24.9, place="suburb", name="West"),
    node(10, -33.86, 151.2, amenity="cafe", name="Stray"),
    node(11, 60.1001, 24.907, addr__housenumber="9"),
    node(12, 60.1, 24.908, highway="crossing"),
    *square(20, 60.1002, 24.902, 0.0004),
    *square(30, 60.0, 24.8, 0.2),
    way(1, [1, 2, 999], highway="residential", name="Front Street"),
    way(2, [3, 4], highway="residential", name="Back Street"),
    way(
        3,
        [20, 21, 22, 23, 20],
        building="yes",
        addr__street="Front Street",
        addr__housenumber="3",
        addr__postcode="00100",
    ),
    way(4, [30, 31, 32, 33, 30]),
    way(5, [997, 998], highway="primary", name="Absent Road"),
    relation(
        1,
        [("way", 4, "outer"), ("node", 8, "label")],
        type="boundary",
        boundary="administrative",
        admin_level="8",
        name="Testila",
    ),
    relation(2, [("way", 2, "street"), ("node", 11, "house")], type="associatedStreet"),
    relation(3, [("way", 996, "outer")], type="multipolygon", leisure="park", name="Absent Park"),
    relation(4, [("node", 1, "")], type="multipolygon", leisure="park", name="No Ways"),
]


def places_in(folder, objects, name="town.osm", pack=bytes):
    (folder / name).write_bytes(pack(f'<osm version="0.6">{"".join(objects)}</osm>'.encode()))
    return {row.id: row for row in read_osm(folder / name) if isinstance(row, Place)}


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    return places_in(tmp_path_factory.mktemp("osm"), TOWN)


def test_a_shop_has_the_nearest_street_and_the_areas_around_it(town):
    assert list(town["N5"].address.items()) == [
        ("road", "Front Street"),
        ("suburb", "West"),
        ("city", "Testila"),
        ("postcode", "00100"),
        ("country", "Suomi"),
        ("country_code", "fi"),
    ]


@pytest.mark.parametrize(
    ("osm_id", "number", "road"),
    [("N6", "7", "Back Street"), ("N7", "3", "Front Street"), ("N11", "9", "Back Street")],
    ids=["by its tags", "by its building", "by a relation"],
)
def test_a_house_may_belong_to_another_street_than_the_nearest(town, osm_id, number, road):
    assert (town[osm_id].address["house_number"], town[osm_id].address["road"]) == (number, road)


def test_a_boundary_takes_over_its_label(town):
    assert "N8" not in town
    assert (town["R1"].lat, town["R1"].lon, town["R1"].names) == (
        60.1,
        24.905,
        {"name:sv": "Testfors"},
    )


def test_what_is_outside_the_extract_is_cut_off(town):
    assert town["W1"].extent == Box(60.1, 24.9, 60.1, 24.91)
    assert {"W5", "R3", "R4", "N12"}.isdisjoint(town)


def test_a_stray_node_gets_no_street_or_city_from_afar(town):
    assert town["N10"].address == {"country": "Australia", "country_code": "au"}


def test_order_repeats_and_compression_make_no_difference(town, tmp_path):
    assert places_in(tmp_path, [*reversed(TOWN), TOWN[4]], "town.osm.gz", gzip.compress) == town


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("rings", "extent"),
    [
        (["40 63 52 26", "52 26 63", "63 16 64"], Box(0, 1, 6, 6)),  # GEOS warns.
        (["12 00 11", "03 53 10", "31 51 54"], Box(0, 0, 4, 5)),  # GEOS fails.
    ],
)
def test_a_relation_whose_rings_cross_is_still_an_area(tmp_path, rings, extent):
    objects = [node(100 + 10 * x + y, y, x) for x in range(7) for y in range(7)]
    for number, ring in enumerate(rings, 1):
        corners = [100 + int(xy) for xy in ring.split()]
        objects.append(way(number, [*corners, corners[0]]))
    members = [("way", number, "outer") for number in (1, 2, 3)]
    objects.append(relation(1, members, type="multipolygon", leisure="park", name="Knot"))
    assert places_in(tmp_path, objects)["R1"].extent == extent


def test_an_area_across_the_antimeridian_does_not_span_the_globe(tmp_path):
    objects = [
        *square(1, -17, 179.5, 0.5),
        *square(11, -17, -180, 0.5),
        way(1, [1, 2, 3, 4, 1]),
        way(2, [11, 12, 13, 14, 11]),
        relation(
            1, [("way", 1, ""), ("way", 2, "")], type="multipolygon", place="island", name="Taveuni"
        ),
    ]
    assert places_in(tmp_path, objects)["R1"].extent == Box(-17, 179.5, -16.5, -179.5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.osm.pbf", None, "No such file"),
        ("empty.osm.pbf", b"", "not a readable"),
        ("cut.osm.pbf", (EMBEDDED / "helsinki.osm.pbf").read_bytes()[:300_000], "not a readable"),
        ("packed.osm.pbf.gz", b"\x1f\x8b", "unpack it first"),
        ("page.osm", b"<html></html>", "not a readable"),
        ("bare.osm", b'<osm version="0.6"/>', "holds no"),
        ("far.osm", b'<osm version="0.6"><node id="1" lat="x" lon="0"/></osm>', "not a readable"),
        ("id.osm", b'<osm version="0.6"><node id="x" lat="0" lon="0"/></osm>', "not a readable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_extract_is_refused(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        list(read_osm(tmp_path / name))


@pytest.mark.parametrize(
    ("name", "country"), [("moscow-2020", "ru"), ("tokyo-2018", "jp"), ("suwon-2025", "kr")]
)
def test_a_real_extract_gives_places_and_shapes(data, name, country):
    rows = list(read_osm(data / "osm" / f"{name}.osm.pbf"))
    countries = [row.address["country_code"] for row in rows if isinstance(row, Place)]
    assert countries.count(country) > 0.95 * len(countries) > 40
    assert sum(isinstance(row, Shape) for row in rows) > 40


@pytest.mark.parametrize(
    ("name", "version"),
    [
        ("beijing-tsinghua-2017", "6020f0fdc61b"),
        ("taipei-2024", "1fe973a3fa14"),
        pytest.param("andorra-2025", "3d747edfd25a", marks=pytest.mark.slow),
    ],
)
def test_a_real_extract_keeps_its_version_id(data, tmp_path, name, version):
    assert import_files(tmp_path, [data / "osm" / f"{name}.osm.pbf"]).version.startswith(version)


def test_an_import_by_area_keeps_what_touches_it(town, tmp_path):
    places_in(tmp_path, TOWN)
    area = Area.parse("24.9055,60.09,24.9065,60.1005")
    import_files(tmp_path / "s", [tmp_path / "town.osm"], area=area)
    kept = {place.id: place for place in open_snapshot(tmp_path / "s").places}
    assert kept == {name: town[name] for name in ("N6", "W1", "R1")}


def test_the_nearest_line_is_the_first_of_those_that_measuring_all_would_find():
    rng = np.random.default_rng(0)
    corners = rng.integers(100, size=(60, 1, 2)) + rng.integers(5, size=(60, 3, 2))
    lines, points = (
        shapely.linestrings(corners / 1e3),
        shapely.points(rng.integers(130, size=(300, 2)) / 1e3),
    )
    found, _ = NearestIndex(lines).nearest(points, 0.02, lambda own, line: (own + line) % 3 > 0)
    apart = shapely.distance(points[:, None], lines)
    apart[np.add.outer(np.arange(300), np.arange(60)) % 3 == 0] = np.inf
    assert found.tolist() == np.where(apart.min(1) <= 0.02, apart.argmin(1), -1).tolist()
