"""Training against a stand-in Nominatim, into a snapshot that starts empty."""

import functools

import pytest

import replaymap
from replaymap.core.messages import Reply
from replaymap.training.metrics import read_log
from replaymap.training.recording import read_state
from tests.training.game import SEARCHING, identical, nominatim, recording, train


@pytest.fixture
def game_recipe(game_recipe):
    return functools.partial(game_recipe, options=SEARCHING)


def test_a_run_within_its_budget_pays_once_and_repeats_offline(
    game_recipe, upstream, tmp_path, cli
):
    server, snap, out = upstream(nominatim), tmp_path / "snap", tmp_path / "live"
    recipe = game_recipe(out, "text", snapshot=snap, grpo=recording(server, 100))
    train(recipe, "--set", "grpo.steps=1")
    train(recipe)  # It resumes, though its own commits have moved the snapshot on.
    state, urls = read_state(out), [request.url for request in server.requests]
    assert 1 < state.calls == len(urls) == len(set(urls)) == len(replaymap.open(snap).exchanges)
    assert [row["recorded"] for row in read_log(out / "grpo")] == [1, 1]
    pinned = f"{snap}@{state.version}"
    found = cli("reproduce", out / "grpo/episodes/step-2", "--snapshot", pinned, "--json").json
    assert (found["identical"], found["results"]["data"]["live"]) == (True, True)
    assert found["results"]["data"]["tasks_recorded_for"]
    assert cli("view", out, "--snapshot", snap, "--out", tmp_path / "page.html").status == 0

    train(game_recipe(tmp_path / "offline", "text", snapshot=pinned))
    assert identical(out / "grpo/model", tmp_path / "offline/grpo/model")
    assert len(server.requests) == len(urls)


def test_a_spent_budget_is_committed_and_the_run_goes_on_offline(
    game_recipe, upstream, tmp_path, cli
):
    server, snap, out = upstream(nominatim), tmp_path / "snap", tmp_path / "live"
    recipe = game_recipe(out, "text", snapshot=snap, grpo=recording(server, 1))
    assert "budget of 1 live calls is spent" in cli("train", recipe, "--set", "grpo.steps=1").err
    train(recipe)
    assert (len(server.requests), read_state(out).version) == (1, replaymap.open(snap).version)
    assert 0 < read_log(out / "grpo")[0]["recorded"] < 1
    # It ran out in the first step, so every step was played on the committed version.
    train(game_recipe(tmp_path / "offline", "text", snapshot=snap))
    assert identical(out / "grpo/model", tmp_path / "offline/grpo/model")

    train(recipe, "--set", "grpo.steps=3", "--set", "grpo.budget=2")
    assert len(server.requests) == 2


def test_a_provider_that_refuses_stops_the_run(game_recipe, upstream, tmp_path, cli):
    server = upstream(lambda request: Reply.of_error(403, "No"))
    grpo = recording(server, 100)
    result = cli("train", game_recipe(tmp_path / "out", "text", snapshot=tmp_path / "s", grpo=grpo))
    assert (result.status, len(server.requests), read_log(tmp_path / "out/grpo")) == (3, 1, [])


@pytest.mark.parametrize(
    ("snapshot", "budget", "cause"),
    [("demo", 5, "demo"), ("snap@v1", 5, "@v1"), ("snap", 0, "budget")],
)
def test_recording_needs_a_budget_and_a_snapshot_that_can_change(
    snapshot, budget, cause, game_recipe, upstream, tmp_path, cli, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    grpo = {key: value for key, value in recording(upstream(nominatim), budget).items() if value}
    recipe = game_recipe(tmp_path / "out", "text", snapshot=snapshot, grpo=grpo)
    assert cli("train", recipe).refuses(cause)
