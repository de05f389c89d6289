"""Task files and synthetic task sets."""

import json
import shutil
from functools import partial

import PIL.Image
import pillow_heif
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL.ExifTags import GPS, IFD

from replaymap.agent.baselines import follow_clue
from replaymap.agent.builtin_tools import street
from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.rollout import Rollout, play
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task, tasks_hash
from replaymap.agent.task_files import load_tasks, save_tasks
from replaymap.agent.tool import ToolContext
from replaymap.core.imagery import Panorama
from replaymap.datasets.synthetic import make_tasks
from replaymap.errors import InputError
from replaymap.files import ReadOptions
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot


@pytest.fixture
def write(tmp_path):
    """Writes a task file beside `images/a.jpg`."""
    (tmp_path / "images").mkdir()
    PIL.Image.new("RGB", (8, 8)).save(tmp_path / "images/a.jpg")

    def write(name, *lines):
        texts = (line if isinstance(line, str) else json.dumps(line) for line in lines)
        (tmp_path / name).write_text("\n".join(texts))
        return tmp_path / name

    return write


def test_mapbench_is_assumed_to_be_gcj02_unless_told(write, tmp_path):
    row = {"image": "images/a.jpg", "latitude": 36.08, "longitude": 120.37, "city": "青岛"}
    path = write("test_metadata_v1_hard.jsonl", row, row)
    first, second = load_tasks(path)
    assert (first.id, second.id, first.hash) == ("1", "2", second.hash)
    assert (first.point, first.datum, first.datum_assumed) == (Point(36.08, 120.37), "gcj02", True)
    assert 400 < first.truth.distance_m(first.point) < 600
    save_tasks([first, second], saved := tmp_path / "elsewhere/tasks.jsonl")
    assert load_tasks(saved) == [first, second]
    told = load_tasks(saved, "WGS-84")[0]
    assert (told.datum, told.datum_assumed) == (Datum.WGS84, False)


@pytest.mark.parametrize("encode", [json.dumps, dict])
def test_geobench_keeps_its_label_under_metadata(write, encode):
    levels = {"country": "China", "province_or_state": "Shandong", "city": "Qingdao"}
    location = {"lat": 36.08, "lng": 120.37, "multi_level_loc_dict": levels}
    metadata = encode({"data_type": "photo", "location": location})
    row = {"uid": "u1", "raw_image_path": "/their/disk/a.jpg", "metadata": metadata}
    (task,) = load_tasks(write("test.jsonl", row))
    assert (task.id, task.state, task.extra) == ("u1", "Shandong", {"data_type": "photo"})
    assert (task.truth, task.datum_assumed) == (Point(36.08, 120.37), True)


def test_imageo_names_photos_by_id_and_has_unlabelled_rows(write, caplog):
    path = write(
        "dataset3_info.csv", "image_id,latitude,longitude,city,street", "a,1,0,X,Y", "b,,,,"
    )
    (task,) = load_tasks(path)
    assert (task.image.endswith("images/a.jpg"), task.point) == (True, Point(1, 0))
    assert "line 3: left out" in caplog.text


def test_every_format_and_folder_gives_one_hash(write, tmp_path):
    clean = write("a.csv", "image,lat,lon,tier", "images/a.jpg,60.5,25,easy")
    messy = write(
        "b.csv", "My set", "", "Tier;Longitude;LATITUDE;File", "easy;25;60,5;images\\a.jpg"
    )
    content = (tmp_path / "images/a.jpg").read_bytes()
    row = {"image": {"bytes": content, "path": None}, "lat": 60.5, "lon": 25.0, "tier": "easy"}
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "c.parquet")
    moved = shutil.copytree(tmp_path, tmp_path / "moved") / "a.csv"
    assert (
        len({tasks_hash(load_tasks(p)) for p in (clean, messy, tmp_path / "c.parquet", moved)}) == 1
    )
    relabelled = write("d.csv", "image,lat,lon,tier", "images/a.jpg,60.6,25,easy")
    assert tasks_hash(load_tasks(relabelled)) != tasks_hash(load_tasks(clean))


def test_hashes_are_those_that_runs_and_checkpoints_have_stored():
    task = Task(id="1", clue="Oslo", heading=float("0"), point=Point(59.9, 10.7))
    assert (task.hash, tasks_hash([task])) == (
        "3cb45cc6a8ffe5429433fe3d9158a0fc",
        "37439d1a5a2071757e8be8361322ea8e",
    )


@pytest.mark.parametrize(
    ("lines", "datum", "cause"),
    [
        (["clue,lat,lon", "a,39.9,116.4"], None, "line 2: this label is in China"),
        (["lat,lon,datum", "1,2,gcj02"], "wgs84", "the file says gcj02"),
        (["lat,lon,datum", "1,2,ed50"], None, "no datum is called 'ed50'"),
        (["lat,lon", "116.4,39.9"], None, "within ±90"),
        (["id,lat,lon", "a,1,2", "a,1,2"], None, "line 3: an earlier task has the id a"),
        (["id,clue,lat,lon", "a,b,1,2", "Total,,1,2"], None, "line 3: no image, clue or panorama"),
        (["image,y,x", "images/a.jpg,1,2"], None, "no label"),
        (["image,lat,lon", "other/a.jpg,1,2"], None, "other/a.jpg is not in"),
        (["image,lat,lon", f"{'x' * 5000},1,2"], None, "is not in"),
    ],
)
def test_a_bad_file_is_refused(write, lines, datum, cause):
    with pytest.raises(InputError, match=cause):
        load_tasks(write("tasks.csv", *lines), datum)


def test_a_folder_of_photos_is_labelled_by_exif(tmp_path, caplog):
    with pytest.raises(InputError, match="no geotagged photo"):
        load_tasks(tmp_path)
    for name, lat in (("A.JPG", (33.0, 30.0, 36.0)), ("no-fix.jpg", (0.0, 0.0, 0.0))):
        exif = PIL.Image.Exif()
        exif.get_ifd(IFD.GPSInfo).update(
            {GPS.GPSLatitude: lat, GPS.GPSLongitude: lat}
            | {GPS.GPSLatitudeRef: "S", GPS.GPSLongitudeRef: "E"}
        )
        PIL.Image.new("RGB", (8, 8)).save(tmp_path / name, exif=exif)
    (task,) = load_tasks(tmp_path)
    assert (task.id, task.point) == ("A.JPG", Point(pytest.approx(-33.51), pytest.approx(33.51)))
    assert (task.city, task.country, task.names_estimated) == ("", "South Africa", True)  # At sea.
    assert "no-fix.jpg" in caplog.text

    (trip := tmp_path / "trip").mkdir()
    (trip / "linked").symlink_to(tmp_path / ".disk")
    (trip / "loop").symlink_to(tmp_path)
    (trip / "raw.dng").touch()
    (tmp_path / ".disk").mkdir()
    with PIL.Image.open(tmp_path / "A.JPG") as photo:
        pillow_heif.from_pillow(photo).save(trip / "linked/IMG_1.HEIC")
    (heic,) = load_tasks(trip)
    assert (heic.id, heic.point) == ("linked/IMG_1.HEIC", task.point)
    assert "Left out 1 in no known photo format" in caplog.text


YFCC_LINE = "\t".join(["7", "a", *"." * 10, "116.4", "39.9", *"." * 11])


@pytest.mark.parametrize(
    ("name", "lines"),
    [
        ("labels.csv", ["IMG_ID,AUTHOR,LAT,LON", "a.jpg,x,39.9,116.4"]),
        ("im2gps3k_places365.csv", ["name,AUTHOR,LAT,LON", "a.jpg,x,39.9,116.4"]),
        ("yfcc4k.txt", [YFCC_LINE, ""]),
    ],
)
def test_im2gps_and_yfcc_labels_name_their_photos_and_load_without_them(
    write, tmp_path, name, lines
):
    path, photo = write(name, *lines), tmp_path / "images/a.jpg"
    (task,) = load_tasks(path)
    assert (task.id, task.image, task.truth) == ("a.jpg", str(photo), Point(39.9, 116.4))
    assert task.datum_assumed
    photo.unlink()
    assert [(task.id, task.image) for task in load_tasks(path)] == [("a.jpg", "")]
    with pytest.raises(InputError, match=r"the photo a\.jpg is not in"):
        load_tasks(path, images=photo.parent)


def test_one_missing_photo_of_im2gps_is_refused(write):
    with pytest.raises(InputError, match=r"line 3: the photo b\.jpg is missing"):
        load_tasks(write("im2gps.csv", "IMG_ID,LAT,LON", "a.jpg,1,2", "b.jpg,1,2"))


def test_the_published_im2gps3k_labels_load(data):
    tasks = load_tasks(data / "benchmarks/im2gps3k_places365.csv")
    assert (len(tasks), tasks[0].truth) == (2997, Point(32.325436, -64.764404))
    assert tasks[0].id.startswith("1000269685_")


def test_labels_load_without_their_photos_but_not_with_a_summary_row(write):
    lines = ["id,image,lat,lon", "a,gone.jpg,1,2"]
    assert [task.id for task in load_tasks(write("a.csv", *lines), photos=False)] == ["a"]
    with pytest.raises(InputError, match="line 3: no image"):
        load_tasks(write("a.csv", *lines, "Mean,,1,2"), photos=False)


def test_a_placeholder_is_no_label(write):
    row = {"id": " a ", "clue": "x", "city": "N/A", "state": " Nan ", "country": "NA"}
    (task,) = load_tasks(write("a.jsonl", row))
    assert (task.id, task.city, task.state, task.country) == ("a", "", "Nan", "NA")
    with pytest.raises(InputError, match="no label"):
        load_tasks(write("a.csv", "clue,lat,lon,city", "x,nan,nan,nan"))


def test_a_missing_photo_is_not_replaced_by_a_namesake(write):
    path = write("a.csv", "image,lat,lon", "/rome/a.jpg,41.9,12.5", "/paris/a.jpg,48.9,2.4")
    with pytest.raises(InputError, match=r"/rome/a\.jpg and /paris/a\.jpg can't both be"):
        load_tasks(path)


def test_a_converted_file_needs_no_choice_of_columns_again(write, tmp_path):
    path = write("a.csv", "id,uid,clue,lat,latitude,lon,lng", "1,u,x,1,2,3.0,3.0")
    tasks = load_tasks(path, options=ReadOptions({"id": "id", "lat": "lat"}))
    save_tasks(tasks, tmp_path / "b.jsonl")
    assert load_tasks(tmp_path / "b.jsonl") == tasks


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("wrap", [list, lambda spots: {"name": "x", "customCoordinates": spots}])
def test_a_geoguessr_map_is_a_set_of_spawns(write, wrap, indent):
    spot = {"lat": 22.3, "lng": 114.17, "heading": -90, "pitch": 0, "panoId": None}
    spots = [spot | {"panoId": "A"}, spot | {"extra": {"panoId": "B"}}, spot]
    tasks = load_tasks(write("map.json", json.dumps(wrap(spots), indent=indent)))
    assert [task.panorama for task in tasks] == ["google:A", "google:B", "google:@22.3,114.17"]
    assert {(task.heading, task.truth) for task in tasks} == {(270, Point(22.3, 114.17))}


def test_a_spawn_with_no_panorama_id_starts_at_the_nearest(backend, write):
    (task,) = load_tasks(write("map.json", [{"lat": 60.16895, "lng": 24.951, "heading": 80}]))
    context = ToolContext(backend, Datum.WGS84)
    street.spawn(context, task.panorama, task.heading)
    nearest = min(backend.snapshot.panoramas, key=lambda row: row.point.distance_m(task.point))
    assert (context.pose.panorama.key, context.pose.heading) == (nearest.key, 80)


@pytest.mark.parametrize("kind", ["namesakes", "shops"])
@pytest.mark.slow
def test_signs_need_the_map_and_no_name_is_in_both_splits(backend, tmp_path, kind):
    train = make_tasks(backend.snapshot, kind, "train", 20, tmp_path)
    test = make_tasks(backend.snapshot, kind, "test", 20, tmp_path, seed=1)
    assert not {task.extra["name"] for task in train} & {task.extra["name"] for task in test}

    def mean_reward(**options):
        system = load_system("minimal", options)
        episodes = []
        for task in test:
            teacher = ScriptedPolicy("t", partial(follow_clue, system, given=task.extra["sign"]))
            episodes += play([Rollout(system, task, backend)], teacher)
        return sum(episode.reward for episode in episodes) / len(test)

    assert mean_reward() >= 0.9
    assert mean_reward(tools=[]) == 0


@pytest.mark.parametrize("kind", ["streets", "spawns"])
@pytest.mark.slow
def test_streets_are_split_by_block_and_repeat(backend, tmp_path, kind):
    train, test, again = (
        make_tasks(backend.snapshot, kind, split, 8, tmp_path)
        for split in ("train", "test", "test")
    )
    assert min(one.point.distance_m(other.point) for one in train for other in test) > 119
    assert test == again


def test_spots_between_the_splits_are_only_in_an_unsplit_set(tmp_path):
    spots = [Panorama("synthetic", str(n), lat=49.0068 + n / 20_000, lon=1.9192) for n in range(4)]
    commit(tmp_path / "snap", spots)
    snapshot = open_snapshot(tmp_path / "snap")
    for split in ("train", "test"):
        with pytest.raises(InputError, match="--all"):
            make_tasks(snapshot, "spawns", split, 1, tmp_path)
    # Only from its ends are there three moves ahead.
    found = make_tasks(snapshot, "spawns", "all", 2, tmp_path)
    assert {task.panorama: task.heading for task in found} == {"synthetic:0": 0, "synthetic:3": 180}


def test_the_teachers_column_is_not_shown_to_a_model(backend, tmp_path):
    (task,) = make_tasks(backend.snapshot, "shops", "test", 1, tmp_path)
    assert task.extra["name"] not in Rollout(load_system("minimal"), task, backend).messages[0].text
