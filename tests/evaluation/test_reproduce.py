import json
import shutil
from pathlib import Path

import pytest

from replaymap.agent.systems import SYSTEMS
from replaymap.core.queries import Answer
from replaymap.core.records import Place
from replaymap.evaluation import runs
from replaymap.evaluation.reproduce import reproduce
from replaymap.simulate.simulator import Simulator
from replaymap.snapshot.commit import commit

FROZEN = Path(__file__).parents[2] / "eval/runs"


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


@pytest.mark.parametrize("name", sorted(path.name for path in FROZEN.iterdir()))
def test_a_frozen_run_reproduces_with_no_model_or_snapshot(cli, name):
    found = cli("reproduce", FROZEN / name, "--json")
    assert (found.status, found.json["identical"]) == (0, True)
    stored = json.loads((FROZEN / name / "results.json").read_text())
    assert found.json["results"]["intervals"] == stored["intervals"]


def test_each_paper_has_a_frozen_run_and_one_is_by_a_vision_model():
    locks = [runs.open_run(path).lock for path in FROZEN.iterdir()]
    papers = {system.protocol for system in SYSTEMS.values()} - {"fair"}
    assert papers <= {lock.system["name"] for lock in locks}
    assert any("SmolVLM-256M" in lock.model for lock in locks)


@pytest.mark.parametrize(
    ("name", "old", "new", "difference"),
    [
        ("episodes.jsonl", "60.1800", "60.1801", "episodes.jsonl, line 2 (task b) was changed"),
        ("tasks.jsonl", "48.85", "48.86", "tasks.jsonl, line 3 (task c) was changed"),
        ("tasks.jsonl", "\n", "\n\n", "tasks.jsonl, line 2 was changed"),
        ("lock.json", '"seed": 0', '"seed": 1', "(seed) was changed"),
        ("results.json", '"2km": 75.0', '"2km": 99', "accuracy.2km 99, but the episodes give 75.0"),
        ("results.json", '"notes": []', '"notes": ["Great"]', "(notes) was changed"),
        ("results.json", "{", "", "results.json, line 1 was changed"),
    ],
)
def test_an_edit_fails_and_is_named(cli, run, name, old, new, difference):
    edit(run / name, old, new)
    found = cli("reproduce", run, "--json")
    assert (found.status, found.json["identical"]) == (1, False)
    assert difference in found.json["difference"]


@pytest.mark.parametrize(
    ("name", "old", "new", "difference"),
    [
        ("tasks.jsonl", "48.85", "48.86", "task c is graded as 0.0 m off"),
        ("episodes.jsonl", '"simulated"', '"recorded"', "has conduct.sources.recorded 0.0"),
        ("marks.jsonl", '"task":"d"', '"task":"z"', "is not about the tasks"),
    ],
)
def test_results_are_worked_out_again_so_new_hashes_hide_nothing(run, name, old, new, difference):
    edit(run / name, old, new)
    runs.seal(run)
    assert difference in reproduce(run).difference


def test_a_tie_that_was_rounded_the_other_way_passes_unless_it_is_an_edit(run):
    edit(run / "results.json", '"2km": 75.0', '"2km": 75.01')
    assert "(2km) was changed" in reproduce(run).difference
    runs.seal(run)
    assert reproduce(run).identical


def test_a_reply_that_reads_otherwise_now_is_counted(run):
    assert reproduce(run).answers_read_otherwise == 0
    edit(run / "episodes.jsonl", "I can't tell.", "35.68, 139.69")
    runs.seal(run)
    assert reproduce(run).answers_read_otherwise == 1


def test_a_lost_line_or_file_and_a_changed_picture_fail(cli, run, tmp_path):
    lines = (run / "episodes.jsonl").read_text().splitlines(keepends=True)
    (run / "episodes.jsonl").write_text("".join(lines[:-1]))
    assert reproduce(run).difference.endswith("episodes.jsonl, line 4 is gone")
    assert cli("score", run).refuses("line 4 is gone")
    (run / "tasks.jsonl").unlink()
    assert reproduce(run).difference.endswith("tasks.jsonl is gone")
    pictured = shutil.copytree(FROZEN / "geovista", tmp_path / "pictured")
    picture = next((pictured / "images").iterdir())
    picture.write_bytes(picture.read_bytes() + b"\0")
    assert picture.name in reproduce(pictured).difference


def test_nothing_outside_the_folder_is_read(cli, run, tmp_path):
    edit(run / "tasks.jsonl", '"clue"', '"image":"../private.jpg","clue"')
    edit(run / "episodes.jsonl", '"parts":[', '"parts":[{"digest":"../../private"},')
    runs.seal(run)
    assert runs.open_run(run).tasks[0].image == ""
    assert "no valid digest" in reproduce(run).difference
    (run / "marks.jsonl").rename(tmp_path / "outside")
    (run / "marks.jsonl").symlink_to(tmp_path / "outside")
    assert cli("reproduce", run).refuses("leads out of the run")


def test_what_is_no_finished_run_of_a_known_format_is_refused(cli, run, tmp_path):
    assert cli("reproduce", tmp_path / "absent").refuses("no such folder")
    edit(run / "hashes.json", '"format":1', '"format":2')
    assert cli("reproduce", run).refuses("has format 2: upgrade")
    (run / "hashes.json").write_text('{"format": 1, "lines": {}}')
    assert cli("reproduce", run).refuses("is damaged")
    (run / "hashes.json").unlink()
    assert cli("reproduce", run).refuses("is not finished")


def test_a_run_whose_tools_no_longer_exist_still_reproduces(run):
    edit(run / "lock.json", '"search"\n', '"retired"\n')
    runs.seal(run)
    assert reproduce(run).identical


def test_with_the_snapshot_changed_simulated_replies_are_counted(run, shops, monkeypatch):
    found = reproduce(run, shops)
    assert (found.identical, found.calls, found.simulated_otherwise) == (True, 4, 0)
    monkeypatch.setattr(Simulator, "answer", lambda self, query: Answer())
    found = reproduce(run, shops)
    assert (found.identical, found.simulated_otherwise) == (True, 3)


def test_with_the_snapshot_another_version_fails(cli, run, shops, tmp_path):
    grown = shutil.copytree(shops, tmp_path / "grown")
    commit(grown, [Place("osm", "N9", "Elm Eatery", 1, 2)])
    found, version = cli("reproduce", run, "--snapshot", grown), runs.open_run(run).lock.snapshot
    assert found.status == 1
    assert f"name it as SNAP@{version[:12]}" in found.out
    assert reproduce(run, f"{grown}@{version[:12]}").identical
