import statistics
from pathlib import Path

from replaymap.training.metrics import read_log
from tests.training.game import train


def test_the_cpu_recipes_reward_rises_on_isles_that_only_the_tool_can_place(
    isles, tmp_path, monkeypatch
):
    monkeypatch.chdir(Path(__file__).parents[2])
    train("train/cpu.toml", f"--set=snapshot={isles}", f"--set=out={tmp_path}")
    rewards = [step["reward"] for step in read_log(tmp_path / "grpo")]
    assert statistics.fmean(rewards[-5:]) > statistics.fmean(rewards[:2]) + 0.25
