"""Checkpoints that release 0.1.0 wrote still resume. They are pickles, so a rename can break it."""

import shutil
from pathlib import Path

import pytest

from replaymap.training.metrics import read_log


@pytest.fixture(autouse=True)
def _in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "format1", tmp_path / "copy"))


def test_grpo_resumes_from_its_stored_weights(cli):
    result = cli("train", "recipe.toml")
    assert result.status == 0, result.err
    assert "Resuming from out/grpo/checkpoint-1" in result.err
    first, second = read_log(Path("out/grpo"))
    # Only the checkpoint's weights differ from the reference model's.
    assert first["kl"] == 0 < second["kl"]


def test_sft_goes_on_with_its_stored_optimiser_state(cli):
    recipe = Path("recipe.toml")
    recipe.write_text(recipe.read_text().partition("[grpo]")[0])
    shutil.copytree("out/sft/model", "start")
    result = cli("train", recipe, "--set", "sft.steps=4")
    assert result.status == 0, result.err
    # The loss that 0.1.0 reaches, after an update that depends on Adam's stored moments.
    assert read_log(Path("out/sft"))[-1]["loss"] == pytest.approx(5.445411, abs=1e-5)
