import itertools
from collections import Counter

import PIL.Image
import pytest

from replaymap.agent.task_files import load_tasks
from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.queries import MapView
from replaymap.geo.point import Point
from tests.support.scenery import at, encoded, geotagged, snapshot_of

CENTRES = {"Oslo": Point(59.91, 10.75), "Lima": Point(-12.05, -77.04), "Graz": Point(47.07, 15.44)}


def image(size):
    return encoded(PIL.Image.new("RGB", size, "teal"), "JPEG")


@pytest.fixture(scope="module")
def cities(tmp_path_factory):
    path = tmp_path_factory.mktemp("cities") / "cities.csv"
    path.write_text("City,Country,Fame\nOslo,Norway,high\nLima,Peru,low\nGraz,Austria,high\n")
    return path


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    """Each place is photographed twice, and Oslo has twice the places."""
    folder = tmp_path_factory.mktemp("photos")
    for name, places in (("Oslo", 60), ("Lima", 30)):
        for n, twin in itertools.product(range(places), (0, 20)):
            point = at(n % 6 * 310 + twin, n // 6 * 310, CENTRES[name])
            geotagged(folder / f"{name}{n}-{twin}.jpg", point, Artist="A. Walker")
    return folder


@pytest.fixture(scope="module")
def streets(tmp_path_factory):
    """Each city has a road of 360° photos, a large and a small photo, and a satellite scene."""
    rows = []
    for name, centre in CENTRES.items():
        for n in range(8):
            links = (Link(f"survey:{name}{n + 1}", 0.0),) if n < 7 else ()
            lat, lon = (spot := at(0, 60 * n, centre)).lat, spot.lon
            row = Panorama("survey", f"{name}{n}", lat=lat, lon=lon, spherical=True, links=links)
            rows += row, Picture.of_street(row.key, image((128, 64)), heading=0)
        for east, size in ((500, (100, 80)), (900, (40, 30))):
            lat, lon = (spot := at(east, 0, centre)).lat, spot.lon
            row = Panorama("survey", f"{name}-{east}", lat=lat, lon=lon, credit="B. Rider")
            rows += row, Picture.of_street(row.key, image(size), heading=0, fov=60)
        side = 600 if name == "Graz" else 2048
        view = MapView(centre, 14, side, side, "satellite")
        rows.append(Picture.of_ground("survey", view, image((side, side))))
    return snapshot_of(tmp_path_factory.mktemp("streets") / "snapshot", *rows).folder.path


def test_mapbench_is_even_has_no_place_twice_and_keeps_its_splits_apart(
    cli, photos, cities, tmp_path
):
    def make(name, *more):
        counts = "--train", 12, "--test", 2, "--out", tmp_path / name
        found = cli("tasks", photos, "--make", "mapbench", "--cities", cities, *counts, *more)
        assert "Graz 0" in found.err
        return [load_tasks(tmp_path / name / f"{split}.jsonl") for split in ("train", "test")]

    (train, test), (other_train, _) = make("a"), make("b", "--seed", 1)
    assert Counter(task.city for task in train) == {"Oslo": 6, "Lima": 6}
    assert min(a.point.distance_m(b.point) for a, b in itertools.combinations(train, 2)) > 50
    assert {task.id for task in train} != {task.id for task in other_train}
    assert min(a.point.distance_m(b.point) for a in train + other_train for b in test) > 120
    assert {task.extra["credit"] for task in train} == {"A. Walker"}


def test_mapbench_cuts_views_from_panoramas_where_photos_run_out(cli, streets, cities, tmp_path):
    cli("tasks", streets, "--make", "mapbench", "--cities", cities, "--all", 7, "--out", tmp_path)
    tasks = load_tasks(tmp_path / "all.jsonl")
    assert [PIL.Image.open(task.image).width for task in tasks].count(1024) == 1


@pytest.mark.slow
def test_geobench_has_three_types_a_least_resolution_and_three_levels(
    cli, streets, cities, tmp_path
):
    options = "--make", "geobench", "--cities", cities, "--out", tmp_path
    too_few = cli("tasks", streets, *options, "--all", 3)
    assert too_few.refuses("only 2 geobench tasks for all.jsonl: Oslo 1, Lima 1, Graz 0")
    assert "--min-pixels 1000000" in too_few.err
    cli("tasks", streets, *options, "--min-pixels", 8000, "--all", 11)
    tasks = load_tasks(tmp_path / "all.jsonl")
    types = Counter(task.extra["data_type"] for task in tasks)
    assert types == {"photo": 3, "panorama": 6, "planetary": 2}
    assert all(task.city and task.state and task.country for task in tasks)
    assert tasks[0].extra["credit"].startswith("B. Rider")
    assert "restricted" in tasks[0].extra["licence"]


def test_a_satellite_view_may_lack_specks_but_not_a_strip(cli, cities, tmp_path):
    rows = []
    for name, empty in (("Oslo", (600, 600, 610, 610)), ("Lima", (0, 0, 1200, 200))):
        scene = PIL.Image.new("RGBA", (1200, 1200), "teal")
        scene.paste(0, empty)
        view = MapView(CENTRES[name], 14, *scene.size, "satellite")
        rows.append(Picture.of_ground("survey", view, encoded(scene, "PNG")))
    scenes = snapshot_of(tmp_path / "snapshot", *rows).folder.path
    options = "--make", "geobench", "--cities", cities, "--all", 2, "--out", tmp_path / "out"
    assert cli("tasks", scenes, *options).refuses("Oslo 1, Lima 0")


@pytest.mark.parametrize(
    ("tags", "credit"),
    [
        ({"Copyright": "  \0\0\0", "Artist": "A. Walker\0\0\0"}, "A. Walker"),
        ({"Copyright": "© José 李".encode()}, "© José 李"),
        ({"Copyright": "© José".encode("latin-1")}, "© José"),
        ({"Artist": "\0\0\0"}, "unknown"),
    ],
)
def test_the_credit_is_read_as_cameras_and_editors_write_it(tags, credit, cli, cities, tmp_path):
    geotagged(tmp_path / "photos/a.jpg", CENTRES["Oslo"], **tags)
    options = "--make", "mapbench", "--cities", cities, "--all", 1, "--out", tmp_path / "out"
    cli("tasks", tmp_path / "photos", *options)
    assert load_tasks(tmp_path / "out/all.jsonl")[0].extra["credit"] == credit


def test_spawns_are_navigable_and_even_over_strata(cli, streets, cities, tmp_path):
    options = "--make", "spawns", "--cities", cities, "--all", 8, "--out", tmp_path
    assert cli("tasks", streets, *options, "--strata", "wealth").refuses("no wealth to stratify")
    cli("tasks", streets, *options, "--strata", "Fame")
    tasks = load_tasks(tmp_path / "all.jsonl")
    assert Counter(task.city for task in tasks) == {"Lima": 4, "Oslo": 2, "Graz": 2}
    assert Counter(task.extra["fame"] for task in tasks) == {"high": 4, "low": 4}
    assert all(int(task.panorama[-1]) <= 4 or task.heading == 180 for task in tasks)


def test_a_stratum_that_runs_out_is_reported(cli, photos, cities, tmp_path):
    options = "--cities", cities, "--strata", "country", "--all", 70, "--out", tmp_path
    assert "Oslo 40, Lima 30, Graz 0" in cli("tasks", photos, "--make", "mapbench", *options).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("city\nXqzville\n", "line 2: the gazetteer has no town"),
        ("city\nOslo\noslo\n", "in the list already"),
        ("city,radius_km\nOslo,0\n", "must be positive"),
    ],
)
def test_a_bad_list_of_cities_is_refused(text, cause, cli, photos, tmp_path):
    (path := tmp_path / "cities.csv").write_text(text)
    assert cli("tasks", photos, "--make", "mapbench", "--cities", path, "--out", tmp_path).refuses(
        cause
    )
