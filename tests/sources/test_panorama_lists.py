"""Folders of 360° photos whose positions are in a table."""

import json

import pytest
from PIL import Image

import replaymap
from replaymap.agent.tool import ToolCall
from replaymap.geo.point import Point


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set/panos").mkdir(parents=True)
    for name, colour in (("11", "red"), ("12", "blue")):
        Image.new("RGB", (64, 32), colour).save(tmp_path / f"set/panos/{name}.jpg")
    return tmp_path / "set"


def test_a_table_gives_positions_and_its_names_are_not_kept(cli, folder, tmp_path):
    rows = "File,Latitude,Longitude,Heading\npanos\\11.jpg,1,2,-90\n12,3,4,0\n13,5,6,0\n"
    (folder / "list.csv").write_text(rows)
    (folder / "about.json").write_text("{")
    done = cli("import", tmp_path / "s", folder)
    assert "1 listed with no photo, such as 13" in done.err
    panoramas = sorted(replaymap.open(tmp_path / "s").panoramas, key=lambda one: one.lat)
    assert [(one.lat, one.lon, one.heading) for one in panoramas] == [(1, 2, 270), (3, 4, 0)]
    assert all(one.origin == "set" and len(one.id) == 16 for one in panoramas)


@pytest.mark.parametrize(
    ("row", "message"), [("12,3,4,", "line 3: a panorama needs"), ("11,3,4,0", "two photos")]
)
def test_a_bad_row_is_refused(cli, folder, tmp_path, row, message):
    (folder / "list.csv").write_text(f"image,lat,lon,heading\n11,1,2,0\n{row}\n")
    refused = cli("import", tmp_path / "s", folder)
    assert refused.status == 2
    assert message in refused.err


def test_geoguessers_task_file_gives_panoramas_and_spawns(cli, folder, tmp_path):
    frames = [
        {"image_id": name, "lat": lat, "lon": 4.3, "compass_angle": 0.0, "captured_at": "2024-08"}
        for name, lat in (("12", 50.8001), ("11", 50.8))
    ]
    row = {"task_id": "a", "country": "Belgium", "provider": "mapillary", "sequence_id": "s"}
    row |= {"start_frame": 1, "frames": frames, "attribution": {"creator_username": "ann"}}
    (folder / "tasks.jsonl").write_text(json.dumps(row))
    assert cli("import", tmp_path / "s", folder).status == 0
    backend = replaymap.ReplayBackend(tmp_path / "s")
    (task,) = replaymap.load_tasks(folder / "tasks.jsonl")
    assert (task.id, task.truth, task.country) == ("a", Point(50.8, 4.3), "Belgium")
    start = backend.snapshot.panoramas.get(task.panorama)
    assert (start.key, start.credit, start.sequence) == ("mapillary:11", "ann", "s")
    rollout = replaymap.Rollout(replaymap.load_system("geoagent"), task, backend)
    (ahead,) = rollout.use(ToolCall("MOVE_FORWARD")).images
    assert ahead.pixels().getpixel((9, 9))[2] > 200
