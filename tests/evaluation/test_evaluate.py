import dataclasses
import json
import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor

import PIL.Image
import pytest

from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.policy_loader import open_policy
from replaymap.agent.syntax import Line
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.backends.misses import Miss
from replaymap.core.messages import Reply
from replaymap.core.records import Place
from replaymap.errors import InputError, ProviderError
from replaymap.evaluation import plan as planning
from replaymap.evaluation import runs
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.reproduce import reproduce
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from tests.support.faults import kills, with_full_disk

MINIMAL = "--system", "minimal", "--policy", "baseline"


def files(folder):
    paths = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder): path.read_bytes() for path in paths}


def test_eval_reports_accuracy_sources_and_its_data(cli, shops, task_file, tmp_path):
    found = cli("eval", shops, "--tasks", task_file, *MINIMAL, "--out", tmp_path / "r", "--json")
    assert (found.json["n"], found.json["accuracy"]["500m"]) == (4, 75)
    assert found.json["conduct"]["sources"] == {"recorded": 0, "simulated": 75, "miss": 25}
    assert found.json["data"]["snapshot"] == open_snapshot(shops).version
    assert found.json == json.loads((tmp_path / "r/results.json").read_text())
    assert str(tmp_path.parent).encode() not in b"".join(files(tmp_path / "r").values())


@pytest.mark.slow
@pytest.mark.parametrize(("policy", "replies"), [("random", 12), ("baseline", 4)])
def test_threads_and_processes_write_the_same_bytes(shops, plan, tmp_path, policy, replies):
    plan = dataclasses.replace(plan, samples=3)
    evaluate(shops, plan, policy, tmp_path / "alone")
    evaluate(shops, plan, policy, tmp_path / "threads", workers=5)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as processes:
        evaluate(shops, plan, policy, tmp_path / "processes", executor=processes)
    assert files(tmp_path / "alone") == files(tmp_path / "threads") == files(tmp_path / "processes")
    assert len({e.reply for e in runs.open_run(tmp_path / "alone").transcripts}) == replies


@pytest.mark.parametrize("workers", [1, 3])
def test_a_failed_run_resumes_without_repeating_an_episode(shops, plan, run, tmp_path, workers):
    opened, inner = [], open_policy("baseline", plan.system)

    class Flaky(ScriptedPolicy):
        def act(self, views):
            opened.extend(view.task for view in views if view.turn == 0)
            if views[0].task == "c" and opened.count("c") == 1:
                raise ProviderError("down")
            return inner.act(views)

    with pytest.raises(ProviderError):
        evaluate(shops, plan, Flaky("baseline", None), tmp_path / "r", workers=workers)
    evaluate(shops, plan, Flaky("baseline", None), tmp_path / "r", workers=workers)
    assert sorted(opened) == list("abccd")
    assert files(tmp_path / "r") == files(run)


@pytest.mark.slow
def test_a_run_killed_at_any_point_resumes_to_the_same_bytes(shops, plan, run, tmp_path):
    def work():
        evaluate(shops, plan, "baseline", tmp_path / "r")

    def clear():
        shutil.rmtree(tmp_path / "r", ignore_errors=True)

    count = 0
    for _ in kills(work, clear):
        work()
        assert files(tmp_path / "r") == files(run)
        count += 1
    assert count > 10


@pytest.mark.parametrize("room_bytes", [100, 1500, 2500])
def test_a_run_that_fills_the_disk_resumes(shops, plan, run, tmp_path, room_bytes):
    def work():
        evaluate(shops, plan, "baseline", tmp_path / "r")

    with_full_disk(work, room_bytes)
    assert not (tmp_path / "r/hashes.json").exists()
    work()
    assert files(tmp_path / "r") == files(run)


def test_a_folder_is_never_shared_or_overwritten(cli, shops, plan, task_file, run):
    before, command = files(run), ("eval", shops, "--tasks", task_file, *MINIMAL, "--out")
    assert cli(*command, run).status == 0
    assert cli(*command, run, "--seed", 3).refuses("has seed 0, not 3")
    assert cli(*command, run, "--policy", "random").refuses("has model 'baseline', not 'random'")
    assert cli(*command, run, "--set", "max_turns=2").refuses("system.max_turns 3, not 2")
    assert cli(*command, run.parent).refuses("neither a run nor empty")
    assert files(run) == before

    def meanwhile(done, total):
        evaluate(shops, plan, "baseline", run.parent / "busy")

    with pytest.raises(InputError, match="another `eval` is writing"):
        evaluate(shops, plan, "baseline", run.parent / "busy", progress=meanwhile)


def test_a_start_that_failed_leaves_the_folder_free(shops, plan, run, tmp_path):
    with pytest.raises(ZeroDivisionError):
        evaluate(shops, plan, ScriptedPolicy("mistyped", lambda prompt: 1 / 0), tmp_path / "r")
    evaluate(shops, plan, "baseline", tmp_path / "r")
    assert files(tmp_path / "r") == files(run)


def test_misses_are_logged_with_their_task(cli, shops, plan, task_file, tmp_path):
    log, out = tmp_path / "misses.jsonl", tmp_path / "r"
    cli("eval", shops, "--tasks", task_file, *MINIMAL, "--out", out, "--misses", log)
    misses = runs.open_run(out).rows(runs.MISSES, Miss)
    assert [miss.task for miss in misses] == [task.hash for task in plan.tasks]
    assert (misses[-1].source, misses[-1].request.params["q"]) == ("miss", "Dahlia Diner")
    assert log.read_bytes() == (out / runs.MISSES).read_bytes()


def test_a_verifier_picks_from_all_of_a_task_s_episodes(shops, plan, fake_model, tmp_path):
    def script(prompt):
        return "answer: 60.17, 24.94" if prompt.seed % 2 else "answer: 48.85, 2.35"

    verifier = fake_model(lambda text: "48.85, 2.35" if text.count("answer: ") != 4 else "1.5, 1.5")
    plan = dataclasses.replace(plan, tasks=plan.tasks[::2], samples=8, verifier=verifier)
    found = evaluate(shops, plan, ScriptedPolicy("coin", script), tmp_path / "r")
    assert 0 < found.accuracy["500m"] < found.best.accuracy["500m"] == 100
    assert (found.verified.accuracy["500m"], found.verifier) == (50, "fake")
    assert {text.count("answer: ") for text in verifier.asked} == {2, 4, 8}
    assert list(found.at_k) == [f"{m}@{k}" for k in (2, 4, 8) for m in ("pass", "best", "verifier")]
    assert (found.at_k["best@8"], found.at_k["verifier@8"]) == (found.best, found.verified)
    assert found.at_k["verifier@4"].accuracy["500m"] == 0
    assert reproduce(tmp_path / "r").results == found


def test_a_verifier_s_reason_may_quote_a_position_that_it_rejects(
    shops, plan, fake_model, tmp_path
):
    said = '{"reason": "No search found lat: 0.12, lon: 3.45.", "lat": 48.85, "lon": 2.35}'
    verifier = fake_model(lambda text: said)
    plan = dataclasses.replace(plan, tasks=plan.tasks[::2], samples=2, verifier=verifier)
    assert evaluate(shops, plan, "baseline", tmp_path / "r").verified.accuracy["500m"] == 50
    assert {'{"reason": "<one sentence>", "lat"' in text for text in verifier.asked} == {True}


def test_one_served_model_can_be_policy_verifier_and_judge(cli, shops, jsonl, upstream, tmp_path):
    def answer(request):
        said = '{"lat": 60.17, "lon": 24.94, "country": true, "state": false, "city": false}'
        return Reply.of_json({"choices": [{"message": {"content": said}}]})

    server, out = upstream(answer), tmp_path / "r"
    model = f"openai:m@{server.url}/v1"
    tasks = jsonl(
        [{"clue": "?", "lat": 60.17, "lon": 24.94, "city": "Espoo", "country": "Finland"}]
    )
    roles = "--policy", model, "--verifier", model, "--judge", model, "--samples", 2
    found = cli(
        "eval", shops, "--tasks", tasks, "--system", "minimal", *roles, "--out", out, "--json"
    )
    assert (found.json["judge"], found.json["verified"]["accuracy"]["500m"]) == ("openai:m", 100)
    assert (found.json["metrics"]["country"], found.json["metrics"]["city"]) == (100, 0)
    assert len(server.requests) == 2 + 1 + 3
    again = cli(
        "score", out, "--judge", model, "--judge-log", shutil.copy(out / runs.JUDGE, tmp_path)
    )
    assert (again.status, len(server.requests)) == (0, 6)
    like = "eval", shops, "--like", out, "--policy", "random", "--out", tmp_path / "new"
    assert cli(*like).refuses("the earlier run has verifier 'openai:m', not ''")


def test_a_verifier_that_fails_costs_no_episode(shops, plan, fake_model, tmp_path):
    broken = fake_model(lambda text: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        evaluate(shops, dataclasses.replace(plan, verifier=broken), "baseline", tmp_path / "r")
    found = evaluate(shops, plan, ScriptedPolicy("baseline", lambda prompt: 1 / 0), tmp_path / "r")
    assert (found.accuracy["500m"], found.verified) == (75, None)


def test_guesses_on_the_way_give_the_improvement_by_step(tmp_path):
    def script(prompt):
        is_first = not seen
        seen.append(prompt)
        guess, action = ("Tallinn", "ROTATE_LEFT") if is_first else ("Helsinki", "GUESS")
        return json.dumps({"guess": guess, "action": action})

    seen, spawn = [], next(iter(open_snapshot("demo").panoramas))
    task = Task(id="0", panorama=spawn.key, point=spawn.point, city="Helsinki", country="Finland")
    plan = planning.Plan([task], load_system("geoagent"), "geoagent")
    found = evaluate("demo", plan, ScriptedPolicy("s", script), tmp_path / "r").conduct
    assert found.actions == {"ROTATE_LEFT": 1}
    assert [step.mean_km for step in found.steps] == pytest.approx([82, 0.5], abs=1)
    assert found.steps[1].improvement_by_city_km == {"right": found.steps[1].improvement_km}
    assert found.steps[1].improvement_km == pytest.approx(81.5, abs=2)


def test_overlap_with_a_checkpoint_s_training_tasks_is_reported(shops, plan, tmp_path):
    trained = {"format": 1, "tasks": [plan.tasks[1].hash, "0" * 32]}
    (tmp_path / "replaymap.json").write_text(json.dumps(trained))
    policy = ScriptedPolicy(f"openai:{tmp_path}@http://localhost/v1", lambda prompt: "")
    found = evaluate(shops, plan, policy, tmp_path / "r")
    assert found.notes == ["The model was trained on 1 of these 4 tasks."]


def test_restricted_content_is_flagged(plan, tmp_path):
    commit(tmp_path / "s", [Place("amap", "B1", "Aurora Books", 60.17, 24.94)])
    found = evaluate(tmp_path / "s", plan, "baseline", tmp_path / "r")
    assert found.data.restricted == ["amap"]
    assert "restricted content from amap" in found.notes[0]


def test_tools_with_no_data_are_refused_until_they_are_left_out(cli, shops, task_file, tmp_path):
    command = "eval", shops, "--tasks", task_file, "--policy", "baseline", "--out", tmp_path / "r"
    command += "--system", "thinking-with-map"
    assert cli(*command).refuses("run without image_zoom_in_tool")
    assert cli(*command, "--without", "image_zoom_in_tool").refuses("run without amap_static_map")
    assert cli(*command, "--system", "geoagent-4-view").refuses("needs panoramas")
    assert not (tmp_path / "r").exists()
    found = cli(*command, "--tools", "amap_keyword_search,amap_poi_detail", "--json")
    assert found.json["accuracy"]["500m"] == 75
    assert "used the protocol thinking-with-map and live APIs" in found.json["notes"][0]


def test_like_puts_a_new_model_under_the_same_conditions(cli, shops, task_file, tmp_path):
    old, new = tmp_path / "old", tmp_path / "new"
    flags = "--samples", 2, "--seed", 7, "--limit", 3, "--strict", "--set", "sampling.top_k=5"
    cli("eval", shops, "--tasks", task_file, *MINIMAL, "--out", old, *flags)
    assert cli("eval", shops, "--like", old, "--policy", "random", "--out", new).status == 0
    before, after = runs.open_run(old).lock, runs.open_run(new).lock
    assert (after.conditions(), after.model) == (before.conditions(), "random")
    assert (after.strict, after.seed, after.system["sampling"]["top_k"]) == (True, 7, 5)


def test_like_refuses_other_conditions(cli, shops, run, jsonl, tmp_path, monkeypatch):
    like = "--like", run, "--policy", "random", "--out", tmp_path / "new"
    assert cli("eval", "demo", *like).refuses("the run used snapshot version")
    assert cli("eval", shops, *like, "--seed", 0).refuses("--like sets")
    assert cli("eval", shops, *like, "--strict").refuses("has strict False")
    other = jsonl([{"id": "a", "lat": 1, "lon": 2, "clue": "Aurora Books"}])
    assert cli("eval", shops, *like, "--tasks", other).refuses("not the tasks of")
    monkeypatch.setattr(Line, "describe", lambda self, tools: "find: QUERY\n")
    assert cli("eval", shops, *like).refuses("described its tools in other words")
    monkeypatch.setattr(planning, "SIMULATOR_VERSION", 999)
    assert cli("eval", shops, *like).refuses(f"install replaymap {runs.open_run(run).lock.release}")


def test_a_run_keeps_no_original_photo_yet_like_finds_them(cli, shops, jsonl, tmp_path):
    exif = PIL.Image.Exif()
    exif[PIL.ExifTags.Base.Artist] = "A private name"
    PIL.Image.new("RGB", (64, 64), "teal").save(tmp_path / "p.jpg", exif=exif)
    old, tasks = tmp_path / "old", jsonl([{"image": "p.jpg", "lat": 1, "lon": 2}])
    cli("eval", shops, "--tasks", tasks, *MINIMAL, "--out", old)
    assert b"A private name" not in b"".join(files(old).values())
    assert next(runs.open_run(old).episodes()).turns[0].shown[0].images[0].pixels().size == (64, 64)
    like = "eval", shops, "--like", old, "--policy", "random", "--out"
    assert cli(*like, tmp_path / "new").status == 0
    PIL.Image.new("RGB", (64, 64), "red").save(tmp_path / "p.jpg")
    assert cli(*like, tmp_path / "newer").refuses("add --tasks")
