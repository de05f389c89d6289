"""One short run with held-out tasks, and what it leaves for the other commands."""

import shutil
from unittest import mock

import pytest
from transformers import AutoModelForCausalLM

from replaymap.evaluation.runs import open_run
from replaymap.training.grpo import GrpoSteps
from replaymap.training.learner import Learner
from replaymap.training.metrics import EVAL_LOG, best_evaluation, read_log
from tests.reports.conftest import browse, chromium, tab  # noqa: F401 (fixtures)
from tests.training.game import ISLES, SEARCHING, SYSTEM, identical, train

UNSOLVABLE = {"path": ISLES / "sft.csv", "count": 2, "options": {"sampling": {"max_tokens": 2}}}


def names(folder, pattern):
    return sorted(path.name for path in folder.glob(pattern))


@pytest.fixture(scope="module")
def watched(game_recipe, tmp_path_factory):
    """Writes the recipe of a run that is evaluated at every step, on two task sets."""
    tasks = tmp_path_factory.mktemp("held-out") / "tasks.csv"
    tasks.write_text("id,clue,lat,lon\n" + "".join(f"{n},Other {n},10,-30\n" for n in range(5)))
    sets = [
        {"path": tasks, "system": SYSTEM, "options": SEARCHING},
        {"path": tasks, "system": SYSTEM, "count": 2},
    ]
    sets[1]["options"] = {"max_turns": 1}
    grpo = {"steps": 4, "save_every": 2, "keep_models": 1, "saved_groups": 2, "kl": 0.01}
    grpo |= {"eval_every": 1, "eval_tasks": sets, "dynamic_sampling": 1, "learning_rate": 0.01}
    return lambda out, **changes: game_recipe(out, "text", grpo=grpo | changes)


@pytest.fixture(scope="module")
def grpo(watched, tmp_path_factory):
    train(watched(out := tmp_path_factory.mktemp("watched") / "out"))
    return out / "grpo"


def test_evaluations_and_sampled_episodes_are_ordinary_runs(grpo, isles, cli):
    assert names(grpo / "episodes", "*") == [f"step-{n}" for n in range(1, 5)]
    assert names(grpo / "eval", "*") == [f"step-{n}-set-{k}" for n in range(5) for k in (0, 1)]
    for name, tasks, samples, seen in (
        ("episodes/step-3", 2, 4, 2),
        ("eval/step-1-set-0", 5, 1, 0),
    ):
        found = cli("reproduce", grpo / name, "--snapshot", isles, "--json").json
        assert found["identical"]
        assert found["calls"]
        scores = cli("score", grpo / name, "--json").json
        assert (scores["n"], scores["samples"]) == (tasks, samples)
        assert scores["data"]["tasks_trained_on"] == seen


def test_a_kept_model_has_the_episodes_under_eval_that_it_had_in_training(
    grpo, isles, cli, tmp_path
):
    run = grpo / "eval" / f"step-{best_evaluation(grpo)['step']}-set-0"
    policy = "--policy", f"transformers:{grpo / 'best'}"
    assert cli("eval", isles, "--like", run, *policy, "--out", tmp_path / "run").status == 0
    # `eval` tokenises earlier replies anew, which a random model's bytes don't survive.
    ours, theirs = ([e.turns[0] for e in open_run(r).transcripts] for r in (run, tmp_path / "run"))
    assert ours == theirs


def test_the_held_out_log_is_the_mean_over_all_sets(grpo):
    rows = read_log(grpo, EVAL_LOG)
    assert [row["step"] for row in rows] == [0, 1, 2, 3, 4]
    episodes = [one for run in grpo.glob("eval/step-2-*") for one in open_run(run).transcripts]
    assert rows[2]["reward"] == pytest.approx(sum(one.reward for one in episodes) / 7)
    errors = [
        g.distance_m for run in grpo.glob("eval/step-2-*") for g in open_run(run).grades.answers
    ]
    near = sum(error is not None and error < 200_000 for error in errors)
    assert 0 < rows[2]["accuracy/200km"] == pytest.approx(near / 7)


def test_the_best_and_the_last_models_are_kept_and_load(grpo):
    rewards = {row["step"]: row["reward"] for row in read_log(grpo, EVAL_LOG)[1:]}
    best = int((grpo / "best").resolve().name.removeprefix("model-"))
    assert rewards[best] == max(rewards.values())
    assert names(grpo, "model-*") == sorted({f"model-{best}", "model-4"})
    assert identical(grpo / "model-4", grpo / "model")
    _, report = AutoModelForCausalLM.from_pretrained(grpo / "best", output_loading_info=True)
    assert not any(report.values())


def test_an_interrupted_run_leaves_the_same_folders(grpo, watched, tmp_path, monkeypatch, cli):
    recipe, again = watched(tmp_path / "out"), tmp_path / "out/grpo"

    def interrupted(steps, task_specs, rate, seed, metrics, real=GrpoSteps.__call__):
        if seed == 3:
            raise KeyboardInterrupt
        real(steps, task_specs, rate, seed, metrics)

    with monkeypatch.context() as patch:
        patch.setattr(GrpoSteps, "__call__", interrupted)
        assert cli("train", recipe).status
    assert cli("train", recipe, "--set", "grpo.eval_tasks.0.count=1").refuses("grpo.eval_tasks")
    train(recipe)
    assert identical(grpo / "model", again / "model")
    assert identical(grpo / "best", again / "best")
    assert names(again, "*") == names(grpo, "*")
    for path in (grpo / EVAL_LOG, *grpo.glob("*/step-*/hashes.json")):
        assert (again / path.relative_to(grpo)).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("deleted", [["checkpoint-4"], ["checkpoint-4", "model"]])
def test_a_run_whose_checkpoint_was_deleted_keeps_its_models(deleted, grpo, watched, tmp_path, cli):
    stage = shutil.copytree(grpo, tmp_path / "out/grpo", symlinks=True)
    for name in deleted:
        shutil.rmtree(stage / name)
    if "model" in deleted:  # As if it had been interrupted after one more step.
        with (stage / "log.jsonl").open("a") as log:
            log.write('{"step":5}\n')
    before = names(stage, "**/*"), read_log(stage)
    assert cli("train", watched(tmp_path / "out", steps=6)).refuses("no checkpoint to go on from")
    assert (names(stage, "**/*"), read_log(stage)) == before
    assert ("is finished" in cli("train", watched(tmp_path / "out")).err) == (
        "model" not in deleted
    )


def test_a_run_that_never_reached_a_checkpoint_starts_again(watched, tmp_path, monkeypatch, cli):
    recipe = watched(tmp_path / "out", steps=2)
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "save_state", mock.Mock(side_effect=KeyboardInterrupt))
        assert cli("train", recipe).status
    assert names(tmp_path / "out/grpo", "model-*") == ["model-1", "model-2"]
    assert cli("train", recipe).status == 0


def test_a_real_folder_called_best_is_left_alone(grpo, watched, tmp_path, cli):
    stage = shutil.copytree(grpo, tmp_path / "out/grpo")  # The copy follows the link.
    result = cli("train", watched(tmp_path / "out", steps=5))
    assert result.status == 0
    assert f"The best model is model-{best_evaluation(stage)['step']}" in result.err
    assert identical(stage / "best", grpo / "best")


def test_watching_changes_no_weight_and_wandb_gets_the_metrics(
    grpo, watched, tmp_path, monkeypatch
):
    from wandb.sdk.wandb_run import Run

    for name in ("CACHE_DIR", "CONFIG_DIR", "DATA_DIR"):
        monkeypatch.setenv(f"WANDB_{name}", str(tmp_path))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    summaries = []

    def finish(run, real=Run.finish, **options):
        summaries.append(dict(run.summary))
        real(run, **options)

    monkeypatch.setattr(Run, "finish", finish)
    recipe = watched(tmp_path / "out", eval_tasks=[], saved_groups=0, keep_models=0)
    train(recipe, "--set", "wandb.project=isles")
    bare = tmp_path / "out/grpo"
    assert identical(grpo / "model", bare / "model")
    assert names(bare, "e*") + names(bare, "model-*") == []
    assert summaries[0]["reward"] == read_log(bare)[-1]["reward"]
    (stored,) = bare.glob("wandb/offline-run-*/*.wandb")
    assert b"entropy" in stored.read_bytes()


@pytest.mark.parametrize(("steps", "stopped_at"), [(9, 3), (2, 2)])
def test_a_run_whose_groups_are_all_flat_stops_and_says_why(
    steps, stopped_at, game_recipe, tmp_path, cli
):
    flat = {"tasks": [UNSOLVABLE], "batch": 2, "group_size": 2, "steps": steps, "max_flat_steps": 3}
    result = cli("train", game_recipe(tmp_path / "out", "text", grpo=flat))
    assert result.status == 1
    for cause in (f"for {stopped_at} steps", "mean reward was 0,", "of episodes ended as"):
        assert cause in result.err.splitlines()[-1]
    # Nothing was learnt, so nothing binds the next try to this recipe.
    assert not list(tmp_path.glob("out/grpo/*/replaymap.json"))


def test_a_run_that_stalls_later_is_saved_and_can_go_on(game_recipe, tmp_path, cli, monkeypatch):
    recipe = game_recipe(tmp_path / "out", "text", grpo={"steps": 4, "max_flat_steps": 2})
    train(recipe, "--set", "grpo.steps=1")
    monkeypatch.setattr("replaymap.agent.rollout.with_reward", lambda episode, *_: episode)
    assert "for 2 steps" in cli("train", recipe).err
    assert names(tmp_path / "out/grpo", "checkpoint-*") == ["checkpoint-3"]
    assert cli("train", recipe, "--set", "grpo.max_flat_steps=0").status == 0


def test_a_task_whose_prompt_does_not_fit_is_kept_with_no_turn(game_recipe, tmp_path, cli):
    (path := tmp_path / "tasks.csv").write_text(f"clue,lat,lon\nA,10,-30\n{'B ' * 999},10,-30")
    tasks = [{"path": path, "system": SYSTEM}]
    grpo = {"steps": 1, "tasks": tasks, "eval_tasks": tasks, "context_tokens": 900}
    result = cli("train", game_recipe(tmp_path / "out", "text", grpo=grpo))
    assert "2 of the 2 held-out tasks are trained on" in result.err
    episodes = open_run(tmp_path / "out/grpo/episodes/step-1").transcripts
    assert sorted(bool(each.turns) for each in episodes) == [False] * 4 + [True] * 4
    assert cli("view", tmp_path / "out", "--out", tmp_path / "page.html").status == 0


@pytest.fixture(scope="module")
def page(grpo, game):
    """Of the run as if it were still going, with half a line of log and half a run written."""
    out = shutil.copytree(grpo.parent, grpo.parents[1] / "going on #1", symlinks=True)
    shutil.rmtree(out / "grpo/model")
    (out / "grpo/episodes/step-4/hashes.json").unlink()
    with (out / "grpo/log.jsonl").open("a") as log:
        log.write('{"step":5,"rew')
    game.run("view", out, "--out", path := out.with_suffix(".html"))
    return path


def test_view_draws_the_curves_of_an_unfinished_run_and_links_its_episodes(page):
    html = page.read_text()
    assert "GRPO not finished, at step 4" in html
    for title in ("Accuracy by", "Turns", "Tool calls", "Map requests", "Entropy", "KL"):
        assert f"<h3>{title}" in html
    assert 'href="going%20on%20%231/episodes-step-3.html"' in html
    linked = names(page.with_suffix(""), "episodes-*")
    assert linked == [f"episodes-step-{n}.html" for n in (1, 2, 3)]


@pytest.mark.live
def test_the_curves_show_in_a_browser(page, browse):  # noqa: F811
    shown = browse(page)
    assert shown.locator(".curve svg").count() == shown.locator(".curve").count() == 13
    assert "NaN" not in shown.inner_html("main")
