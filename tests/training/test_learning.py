import statistics
from pathlib import Path

import torch

from replaymap import score
from replaymap.training.metrics import read_log
from tests.training.game import train


def test_the_cpu_recipes_reward_rises_on_isles_that_only_the_tool_can_place(
    isles, tmp_path, monkeypatch
):
    monkeypatch.chdir(Path(__file__).parents[2])
    bf16 = str(torch.cuda.is_available()).lower()
    changes = (f"snapshot={isles}", f"out={tmp_path}", f"engine.bf16={bf16}")
    train("train/cpu.toml", *(f"--set={each}" for each in changes))
    rewards = [step["reward"] for step in read_log(tmp_path / "grpo")]
    assert statistics.fmean(rewards[-5:]) > statistics.fmean(rewards[:2]) + 0.25
    held_out = [score(tmp_path / f"grpo/eval/step-{step}") for step in (0, 30, 55)]
    assert held_out[0].accuracy["500m"] + 20 < held_out[-1].accuracy["500m"]
    assert {each.data.tasks_trained_on for each in held_out} == {0}
