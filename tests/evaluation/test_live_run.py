import json

import PIL.Image
import pytest

from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.agent.task_files import save_tasks
from replaymap.backends.live import LiveOptions
from replaymap.backends.spec import BackendSpec
from replaymap.core.messages import Reply
from replaymap.errors import InputError
from replaymap.evaluation import runs
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.reproduce import reproduce
from replaymap.geo.ellipsoid import moved
from replaymap.geo.point import Point
from replaymap.images import to_jpeg

MINIMAL = "--system", "minimal", "--policy", "baseline"
START = Point(60, 25)
ROAD = {f"p{n}": moved(START, 90, 10 * n) for n in range(-3, 4)}
WALK = Plan([Task(id="t", panorama="google:p0", heading=77, point=START)], load_system("geoagent"))


def record_then_replay(cli, url, task_file, folder, *offline_flags):
    command = "eval", folder / "snap", "--tasks", task_file, *MINIMAL, "--workers", 4, "--json"
    live = cli(*command, "--out", folder / "live", "--record", "--upstream", f"nominatim={url}")
    like = "--like", folder / "live", "--policy", "baseline", "--json"
    offline = cli("eval", folder / "snap", *like, "--out", folder / "offline", *offline_flags)
    for name in (runs.EPISODES, runs.GRADES):
        assert (folder / "live" / name).read_bytes() == (folder / "offline" / name).read_bytes()
    assert live.json["data"] == offline.json["data"] | {"live": True}
    assert reproduce(folder / "live", folder / "snap").identical
    return offline.json


def test_a_snapshot_recorded_from_the_tasks_is_flagged(cli, upstream, task_file, tmp_path):
    hit = {"osm_type": "node", "osm_id": 1, "lat": "60.17", "lon": "24.94", "name": "Aurora"}
    server = upstream(lambda request: Reply.of_json([hit | {"display_name": "Aurora"}]))
    found = record_then_replay(cli, server.url, task_file, tmp_path)
    assert (len(server.requests), found["data"]["tasks_recorded_for"]) == (4, 4)
    assert "recorded for 4 of these 4 tasks" in found["notes"][0]

    episodes = tmp_path / "live/episodes.jsonl"
    digest = runs.open_run(tmp_path / "live").transcripts[0].receipts[0].reply_sha256
    episodes.write_text(episodes.read_text().replace(digest, "0" * 64))
    runs.seal(tmp_path / "live")
    assert "gives another reply" in reproduce(tmp_path / "live", tmp_path / "snap").difference


@pytest.mark.live
def test_an_agent_has_the_same_episodes_on_nominatim_and_offline(cli, nominatim, data, tmp_path):
    cli("tasks", "demo", "--make", "shops", "--test", 25, "--clues", "--out", tmp_path / "tasks")
    url = nominatim(data / "osm/helsinki-2019.osm.pbf")
    found = record_then_replay(cli, url, tmp_path / "tasks/test.jsonl", tmp_path)
    assert found["conduct"]["sources"]["recorded"] == 100
    assert found["accuracy"]["500m"] > 80


def test_a_request_that_fails_while_others_work_is_a_miss(
    cli, upstream, task_file, tmp_path, no_sleep
):
    def answer(request):
        return Reply.of_error(500, "Oops") if "Aurora" in request.url else Reply.of_json([])

    found = record_then_replay(cli, upstream(answer).url, task_file, tmp_path, "--strict")
    assert found["conduct"]["sources"] == {"recorded": 75, "simulated": 0, "miss": 25}
    assert "Aurora" in (tmp_path / "live" / runs.MISSES).read_text()


@pytest.mark.parametrize(("status", "failing"), [(500, ""), (429, "Aurora"), (403, "Aurora")])
def test_a_provider_that_is_down_or_spent_stops_the_run(
    cli, upstream, task_file, tmp_path, no_sleep, status, failing
):
    server = upstream(
        lambda r: Reply.of_error(status, "No") if failing in r.url else Reply.of_json([])
    )
    live = "--record", "--upstream", f"nominatim={server.url}", "--out", tmp_path / "r"
    assert cli("eval", tmp_path / "snap", "--tasks", task_file, *MINIMAL, *live).status == 3
    assert not (tmp_path / "r" / runs.HASHES).exists()


def street_view(request):
    """As Google's, whose metadata names no neighbours."""
    if not request.path.endswith("/metadata"):
        return Reply(200, {}, to_jpeg(PIL.Image.effect_noise((64, 64), 60).convert("RGB")))
    if not (name := request.params.get("pano")):
        near = Point(*map(float, request.params["location"].split(",")))
        name = min(ROAD, key=lambda name: near.distance_m(ROAD[name]))
        if near.distance_m(ROAD[name]) > float(request.params["radius"]):
            return Reply.of_json({"status": "ZERO_RESULTS"})
    location = {"lat": ROAD[name].lat, "lng": ROAD[name].lon}
    return Reply.of_json({"status": "OK", "pano_id": name, "location": location})


def walk(snapshot, out):
    """Goes straight on, and tells what became of each move."""
    onward = ScriptedPolicy("onward", lambda prompt: json.dumps({"action": "MOVE_FORWARD"}))
    evaluate(snapshot, WALK, onward, out)
    (episode,) = runs.open_run(out).transcripts
    return [
        "moved" if o.images else "blocked" if o.blocked else "end" for o in episode.observations
    ]


def test_a_walk_on_google_moves_and_is_the_same_offline(upstream, tmp_path):
    snap, live = tmp_path / "snap", LiveOptions({"google": upstream(street_view).url})
    moves = walk(BackendSpec(str(snap), record=True, live=live), tmp_path / "live")
    assert moves == walk(snap, tmp_path / "offline") == ["moved"] * 3 + ["end"] * 4
    assert len({(tmp_path / run / runs.EPISODES).read_bytes() for run in ("live", "offline")}) == 1


@pytest.mark.parametrize(("moves", "then"), [(2, "blocked"), (4, "end")])
@pytest.mark.slow
def test_the_edge_of_a_recording_is_told_from_a_dead_end(cli, upstream, tmp_path, moves, then):
    save_tasks(WALK.tasks, tmp_path / "tasks.jsonl")
    live = "--provider", "google:streets", "--upstream", f"google={upstream(street_view).url}"
    plan = "--tasks", tmp_path / "tasks.jsonl", "--moves", moves
    assert cli("record", tmp_path / "snap", *plan, *live).status == 0
    assert walk(tmp_path / "snap", tmp_path / "r")[min(moves, 3) - 1 :][:2] == ["moved", then]


def test_google_is_never_asked_for_another_source_s_panorama(tmp_path):
    plan = Plan([Task(id="t", panorama="mapillary:1", point=START)], WALK.system)
    with pytest.raises(InputError, match="Google can't know"):
        evaluate(BackendSpec(str(tmp_path / "snap"), record=True), plan, "baseline", tmp_path / "r")
