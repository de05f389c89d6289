import pytest

from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.task_files import save_tasks
from replaymap.backends.live import LiveOptions
from replaymap.backends.spec import BackendSpec
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.geo.point import Point
from replaymap.snapshot.commit import commit
from tests.drift.town import METRE, Town


@pytest.fixture
def town(tmp_path, upstream, cli):
    """Five tasks whose calls were recorded, and a run of those and of five that were simulated."""
    town, snap = Town(), tmp_path / "snap"
    url = upstream(town.over_http).url
    town.tasks = [Task(id=one.name[-1], clue=one.name, point=one.point) for one in town.places]
    commit(snap, town.places)
    recording = BackendSpec(str(snap), record=True, live=LiveOptions({"nominatim": url}))
    system = load_system("minimal")
    evaluate(recording, Plan(town.tasks[:5], system), "baseline", tmp_path / "first")
    assert (
        evaluate(snap, Plan(town.tasks, system), "baseline", tmp_path / "run").accuracy["500m"]
        == 100
    )
    town.drift = lambda *flags: cli("drift", snap, "--upstream", f"nominatim={url}", *flags)
    return town


def test_scores_stand_when_nothing_changed(town, tmp_path):
    result = town.drift("--run", tmp_path / "run", "--json")
    run = result.json["run"]
    assert (result.status, run["drift"]["changed"], run["drift"]["unchecked"]) == (0, [], [])
    assert all(run["drift"]["bounds"][name] == [n, n] for name, n in run["scores"].items())
    assert result.json["calls"]["made"] == result.json["calls"]["planned"] == {"nominatim": 10}


def test_changed_recordings_bound_the_scores_and_simulated_calls_stand_apart(town, tmp_path):
    town.edit(0, lat=39.8)
    del town.places[7:9]
    result = town.drift("--run", tmp_path / "run", "--json").json
    run = result["run"]
    assert (result["checked"], result["drifted"], run["kinds"]) == (5, 1, {"A": ["moved"]})
    assert run["drift"]["bounds"]["500m"] == [90, 100]
    assert (run["simulation"]["changed"], run["fidelity"]["agreement"]) == (["H", "I"], 0.6)
    assert run["simulation"]["bounds"]["500m"] == [80, 100]
    text = town.drift("--run", tmp_path / "run", "--report", tmp_path / "drift.html").out
    assert "1 of 10 tasks saw recordings that changed" in text
    html = (tmp_path / "drift.html").read_text()
    assert "90.00 to 100.00" in html
    assert '<p class="entry">Cafe A <span class="muted">moved' in html


def test_what_a_sample_left_out_widens_the_bounds(town, tmp_path):
    drift = town.drift("--run", tmp_path / "run", "--sample", 2, "--json").json["run"]["drift"]
    assert (len(drift["unchecked"]), drift["bounds"]["500m"]) == (3, [70, 100])


def test_a_run_is_audited_in_its_own_version_only(town, tmp_path, cli):
    town.edit(0, name="Cafe Anew")
    town.record(tmp_path / "snap")
    assert town.drift("--run", tmp_path / "run", "--json").json["run"]["kinds"] == {
        "A": ["renamed"]
    }
    other = town.record(tmp_path / "other")
    assert cli("drift", other, "--run", tmp_path / "run").refuses("ran on version")


def test_tasks_are_flagged_when_their_place_closed_or_moved(town, tmp_path):
    save_tasks([*town.tasks, Task(id="sea", clue="?", point=Point(0, 0))], tmp_path / "t.jsonl")
    town.edit(6, category="shop=vacant")
    town.edit(7, lat=town.places[7].lat + 80 * METRE)
    town.edit(8, id="W8")
    del town.places[9]
    result = town.drift("--tasks", tmp_path / "t.jsonl", "--json")
    tasks = result.json["tasks"]
    assert (result.status, result.json["drifted"], tasks["tasks"], tasks["checked"]) == (
        1,
        0,
        11,
        10,
    )
    kinds = {task: [one["kind"] for one in changes] for task, changes in tasks["flagged"].items()}
    assert kinds == {"G": ["closed"], "H": ["moved"], "J": ["removed"]}
