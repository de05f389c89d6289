"""Every path that writes, under `kill -9`, a full disk and a second writer.

Commits and the journal are taken apart in tests/snapshot, and checkpoints in test_training.py.
"""

import hashlib
import re
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import typer
from filelock import FileLock

import replaymap
from replaymap import demo
from replaymap.agent.task_files import load_tasks
from replaymap.backends.misses import MissLog
from replaymap.backends.pacing import wait_turn
from replaymap.cli.app import app
from replaymap.cli.main import main
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.ingest.exporting import export
from replaymap.ingest.plans import plan_requests
from replaymap.integrations.verl import export as verl
from replaymap.snapshot.commit import commit
from replaymap.snapshot.verify import verify
from tests.faults.conftest import SEARCH, found
from tests.support.faults import at_once, full_disk, kills
from tests.support.scenery import flat

# Each is run in a folder that has a snapshot `own`, and a file for each `old.*` to replace.
WRITERS = {
    "record": "record own --requests {urls} --upstream nominatim={live}",
    "refresh": "record own --requests {urls} --upstream nominatim={live} --refresh",
    "import": "import own {table}",
    "tag": "tag own v1",
    "export cassette": "export {snap} old.yaml",
    "export places": "export {snap} old.parquet",
    "export snapshot": "export {snap} shared",
    "miss log": "call {snap} search query=Zorvex --misses old.jsonl",
    "picture": "call {snap} amap_static_map longitude=0 latitude=0 --out old.png",
    "convert tasks": "tasks {tasks} --out tasks.jsonl",
    "make tasks": "tasks {snap} --make shops --all 1 --out made",
    "run": "eval {snap} --tasks {tasks} --system minimal --policy baseline --limit 1 --out run",
    "judge's log": "score {answers} --judge openai:judge@{live} --judge-log judge.jsonl",
    "run report": "view {run} --out old.html",
    "snapshot report": "view {snap} --out old.html",
    "diff": "diff {snap} {later} --report old.html --geojson old.geojson",
    "drift": "drift own --upstream nominatim={live} --save now --report old.html "
    "--geojson old.geojson --fail-above 1",
    "verl": "export-to-verl",
}
LOGS = ("old.jsonl", "judge.jsonl", "misses.jsonl", "episodes-so-far.jsonl")
every_writer = pytest.mark.parametrize("writer", WRITERS, indirect=True)


def live(request):
    if request.method == "POST":
        return Reply.of_json({"choices": [{"message": {"content": "Null"}}]})
    return found("Oak Outfitters")


@pytest.fixture
def writer(request, town, upstream, tmp_path, monkeypatch, cli):
    """A command, with what its folder holds before it and after it has run undisturbed."""
    (urls := tmp_path / "urls.txt").write_text(f"{SEARCH}oak")
    (table := tmp_path / "shops.csv").write_text("name,lat,lon\nPine Pets,0,0.001")
    (answers := tmp_path / "answers.csv").write_text("reply,country\nIt is in Null.,Null")
    names = vars(town) | {"urls": urls, "table": table, "answers": answers}
    arguments = WRITERS[request.param].format(**names, live=upstream(live).url).split()
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)

    def export_to_verl():
        verl.export(town.snap, "minimal", "verl", *[load_tasks(town.tasks)] * 2)

    # A function, given the commands' way of failing.
    monkeypatch.setattr(app, "registered_commands", [*app.registered_commands])
    app.command()(export_to_verl)
    # The suite's cached commands lack this one.
    monkeypatch.setattr(typer.main, "get_command", typer.main.get_command.__wrapped__)

    def reset():
        for path in folder.iterdir():
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        if "own" in arguments:
            shutil.copytree(town.snap, folder / "own")
        for name in filter(re.compile(r"old\.").match, arguments):
            (folder / name).write_text(f'{{"url":"{SEARCH}old"}}\n')

    reset()
    before, result = contents(folder), cli(*arguments)
    assert result.status == 0, result.err
    after = contents(folder)
    assert after != before
    reset()
    return SimpleNamespace(
        arguments=arguments, folder=folder, before=before, after=after, reset=reset
    )


def contents(folder):
    """What each file and snapshot holds, less dates and times. No command reads hidden files."""
    held = {}
    for path in folder.glob("[!.]*"):
        if (path / "snapshot.json").exists():
            assert verify(path) == []
            catalogue = replaymap.open(path).folder.catalogue()
            held[path] = catalogue.head, catalogue.tags
        elif path.is_dir():
            held |= {} if (path / "tables").exists() else contents(path)
        elif path.name in LOGS:
            held[path] = set(path.read_bytes().rpartition(b"\n")[0].split())
        else:
            is_dated = path.suffix == ".html"
            held[path] = re.sub(rb"\d", b"", path.read_bytes()) if is_dated else path.read_bytes()
    return held


def assert_nothing_is_lost_or_cut(writer):
    now = contents(writer.folder)
    assert writer.before.keys() <= now.keys()
    for path, held in now.items():
        if path.name in LOGS:
            assert writer.before.get(path, set()) <= held <= writer.after.get(path, held), path
        elif path.name != "lock.json":  # A run's is whole, but gains fields at the end.
            assert held in (writer.before.get(path), writer.after.get(path)), path


def assert_it_can_be_finished(writer, cli):
    """The same command completes the work, or names what is in its way."""
    result = cli(*writer.arguments)
    if re.search("name a new folder|exists: choose another|already names version", result.err):
        assert result.refuses("")
        assert_nothing_is_lost_or_cut(writer)
    else:
        assert (result.status, contents(writer.folder)) == (0, writer.after), result.err


@every_writer
def test_kill_9_at_any_step_loses_nothing_and_leaves_nothing_cut_short(writer, cli):
    # Commits, runs and indexes take dozens of steps, and have tests that kill them at each.
    deaths, stride = 0, 7 if {"own", "shared", "eval", "diff"} & {*writer.arguments} else 1
    for _ in kills(lambda: main(writer.arguments), writer.reset, stride):
        assert_nothing_is_lost_or_cut(writer)
        assert_it_can_be_finished(writer, cli)
        deaths += 1
    assert deaths


@every_writer
def test_a_full_disk_is_one_line_and_loses_nothing(writer, cli):
    statuses = []
    for room_bytes in (0, 100, 1000):
        writer.reset()
        with full_disk(room_bytes):
            result = cli(*writer.arguments)
        statuses.append(result.status)
        if result.status:
            assert result.status == 2, result.err
            assert re.search("File too large|No space left", result.err.splitlines()[-1])
        assert_nothing_is_lost_or_cut(writer)
        assert_it_can_be_finished(writer, cli)
    assert statuses[0] == 2


@every_writer
def test_two_at_once_end_as_one_would(writer):
    statuses = at_once(*[lambda: main(writer.arguments)] * 2)
    assert sorted(statuses) in ([0, 0], [0, 2])
    assert contents(writer.folder) == writer.after


def test_a_full_disk_names_the_file(town, tmp_path, cli):
    with full_disk(0):
        assert cli("export", town.snap, tmp_path / "a.yaml").refuses(f"{tmp_path}/a.yaml: ")


def test_a_miss_log_that_filled_the_disk_can_be_added_to_and_recorded(tmp_path):
    log = MissLog(tmp_path / "misses.jsonl")
    log.add(Request(f"{SEARCH}a"), Source.MISS)
    with full_disk(log.path.stat().st_size + 20), pytest.raises(OSError, match=r"misses\.jsonl"):
        log.add(Request(f"{SEARCH}b"), Source.MISS)
    log.add(Request(f"{SEARCH}c"), Source.MISS)
    assert [job.request.params["q"] for job in plan_requests(log.path)] == ["a", "c"]


@pytest.mark.parametrize("records", [False, True])
def test_a_server_whose_disk_is_full_says_so_and_recovers(
    town, upstream, served, tmp_path, records
):
    options = replaymap.LiveOptions({"nominatim": upstream(live).url})
    recorder = replaymap.RecordingBackend(tmp_path / "snap", replaymap.LiveBackend(options))
    replayer = replaymap.ReplayBackend(town.snap, strict=True, misses=tmp_path / "misses.jsonl")
    ask = served(recorder if records else replayer)
    with full_disk(0):
        reply = ask("/nominatim/search?q=oak&format=json")
    assert (reply.status_code, "File too large" in reply.text) == (507, True)
    assert ask("/nominatim/search?q=oak&format=json").status_code == 200


def test_processes_that_share_a_miss_log_lose_no_line(tmp_path):
    def add(prefix):
        log = MissLog(tmp_path / "misses.jsonl")
        for n in range(100):
            log.add(Request(f"{SEARCH}{prefix * 9000}{n}"), Source.MISS)

    assert at_once(lambda: add("a"), lambda: add("b"), lambda: add("c")) == [0] * 3
    assert len(plan_requests(tmp_path / "misses.jsonl")) == 300


def test_what_a_killed_export_wrote_is_not_shared_by_the_next(tmp_path):
    commit(tmp_path / "snap", [Place("osm", "N1", "Open"), Place("google", "a", "Restricted")])
    out = tmp_path / "shared"
    for _ in kills(
        lambda: export(tmp_path / "snap", out, include_restricted=True),
        lambda: shutil.rmtree(out, ignore_errors=True),
    ):
        if any(out.glob("tables/*/*")):
            with pytest.raises(InputError, match="name a new folder"):
                export(tmp_path / "snap", out)


def test_photos_unpacked_from_a_task_file_are_whole(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(cache := tmp_path / "cache"))
    photo, path = flat("red"), tmp_path / "tasks.parquet"
    pq.write_table(pa.Table.from_pylist([{"image": photo, "lat": 1, "lon": 2}]), path)

    def check():
        assert Path(load_tasks(path)[0].image).read_bytes() == photo

    with full_disk(50), pytest.raises(OSError, match="too large"):
        check()
    assert at_once(check, check) == [0, 0]
    for _ in kills(check, lambda: shutil.rmtree(cache)):
        check()


def test_a_garbled_note_of_the_last_call_does_not_stop_the_next(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path))
    wait_turn("a", 1000)
    (note,) = (path for path in tmp_path.glob("pacing/*") if not path.suffix)
    note.write_bytes(b"\0\xff")
    wait_turn("a", 1000)
    assert float(note.read_text())


def test_two_demos_at_once_each_get_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(demo, "build_snapshot", lambda folder: sys.exit())
    assert at_once(*[lambda: demo.run_demo(tmp_path)] * 2) == [0, 0]
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.live
def test_a_second_nominatim_leaves_the_database_that_the_first_is_importing(cli, tmp_path):
    (extract := tmp_path / "empty.osm").touch()
    home = tmp_path / hashlib.sha256(b"").hexdigest()[:16]
    (home / "postgres").mkdir(parents=True)
    with FileLock(home.with_suffix(".lock")):
        assert cli("nominatim", extract, "--port", 0, "--keep", tmp_path).refuses("is using")
    assert (home / "postgres").exists()
