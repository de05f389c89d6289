"""Tools run in threads while other replies are sampled, and their timing changes nothing."""

import collections
import random
import threading
import time

import pytest
import torch

from replaymap.agent.rollout import Rollout
from replaymap.agent.systems import load_system
from replaymap.agent.task import Task
from replaymap.evaluation.runs import open_run
from replaymap.models.chat import Image
from replaymap.models.folders import open_model_folder
from replaymap.models.sampler import TransformersSampler
from replaymap.training.metrics import Metrics
from replaymap.training.rollouts import RolloutCollector
from tests.training.game import (
    SEARCHING,
    SYSTEM,
    brief_model,
    identical,
    nominatim,
    recording,
    train,
)

PATIENCE_S = 30


@pytest.fixture
def collector():
    folder = open_model_folder(str(brief_model("text")))
    sampler = TransformersSampler(folder, torch.float32, torch.device("cpu"))
    return RolloutCollector(sampler, folder.chat, 4096)


@pytest.fixture
def rollouts(isles):
    system = load_system(SYSTEM, {"max_turns": 2, "sampling": {"temperature": 1.0}})
    return [Rollout(system, Task(id="1", clue="Sea"), isles, sample) for sample in range(32)]


def test_two_tools_run_while_the_model_samples(collector, rollouts, monkeypatch):
    """Two tools and a forward pass meet at a barrier, which breaks unless all run at once."""
    barrier, met = threading.Barrier(3, timeout=PATIENCE_S), threading.Event()
    seats, ended = threading.Semaphore(2), []

    def step(rollout, *arguments, real=Rollout.step, **options):
        if seats.acquire(blocking=False):
            barrier.wait()
        return real(rollout, *arguments, **options)

    def stream(requests, real=collector.sampler.stream):
        for reply in real(requests):
            ended.append(reply)
            yield reply

    def forward(*_):
        if len(ended) >= 2 and not met.is_set():
            barrier.wait()
            met.set()

    monkeypatch.setattr(Rollout, "step", step)
    monkeypatch.setattr(collector.sampler, "stream", stream)
    collector.sampler.network.model.get_decoder().register_forward_hook(forward)
    collector.play(rollouts, 0, Metrics(), tool_threads=2)
    assert met.is_set()


def test_a_tools_error_is_raised_and_no_later_tool_starts(collector, rollouts, monkeypatch):
    calls = []

    def use(rollout, call):
        calls.append(call)
        raise SystemExit("broken")

    monkeypatch.setattr(Rollout, "use", use)
    with pytest.raises(SystemExit, match="broken"):
        collector.play(rollouts, 0, Metrics(), tool_threads=1)
    assert len(calls) == 1


def delay_tools(monkeypatch, seed):
    """Makes each tool call wait for a random time. Returns the order in which they then run."""
    order = []

    def use(rollout, call, real=Rollout.use):
        key = rollout.task.id, rollout.sample, len(rollout.turns)
        time.sleep(random.Random(f"{seed} {key}").random() / 50)
        order.append(key)
        return real(rollout, call)

    monkeypatch.setattr(Rollout, "use", use)
    return order


def episodes(out):
    return [open_run(path).transcripts for path in sorted(out.glob("grpo/episodes/*"))]


@pytest.mark.slow
def test_the_timing_of_tools_changes_no_episode_or_weight(game_recipe, tmp_path, monkeypatch):
    orders = []
    for threads in (1, 3, 8):
        with monkeypatch.context() as patch:
            order = delay_tools(patch, threads)
            train(game_recipe(tmp_path / str(threads), grpo={"tool_threads": threads}))
        orders.append(tuple(order))
        assert identical(tmp_path / "1/grpo/model", tmp_path / f"{threads}/grpo/model")
        assert episodes(tmp_path / "1") == episodes(tmp_path / str(threads)) != []
    assert len(set(orders)) > 1  # Any two may coincide on a busy machine.


@pytest.mark.slow
@pytest.mark.parametrize("budget", [3, 100])
def test_it_changes_nothing_that_a_budget_pays_for(
    budget, game_recipe, upstream, tmp_path, monkeypatch
):
    asked, replies = [], []
    for seed in (0, 1):
        server, out = upstream(nominatim), tmp_path / str(seed)
        grpo = recording(server, budget) | {"group_size": 16}
        settings = {"snapshot": tmp_path / f"snap-{seed}", "grpo": grpo}
        with monkeypatch.context() as patch:
            delay_tools(patch, seed)
            train(game_recipe(out, "text", options=SEARCHING, **settings))
        asked.append([request.params["q"] for request in server.requests])
        replies.append(episodes(out))
    assert asked[0] == asked[1]
    assert (len(asked[0]) == 3) if budget == 3 else (len(asked[0]) > 3)
    assert replies[0] == replies[1]
    assert identical(tmp_path / "0/grpo/model", tmp_path / "1/grpo/model")


@pytest.mark.slow
def test_a_step_decodes_each_image_once(game_recipe, tmp_path, monkeypatch):
    """Sampling, the old policy, the reference and the update all run the encoder here."""
    decodes = collections.Counter()

    def pixels(image, real=Image.pixels):
        decodes[image.digest] += 1
        return real(image)

    monkeypatch.setattr(Image, "pixels", pixels)
    grpo = {"steps": 1, "group_size": 96, "mini_batch": 2, "kl": 0.1}
    train(game_recipe(tmp_path / "out", engine={"train_vision": True}, grpo=grpo))
    assert len(decodes) > 32
    assert set(decodes.values()) == {1}
