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


@pytest.mark.parametrize(
    ("where", "line", "said"),
    [
        ("[grpo]\n", 'ratio = "sequence"', "grpo.ratio = token, not sequence"),
        ("[[grpo.tasks]]\n", "options.reward_beta = 3", "reward_beta = 2.0, not 3.0"),
        ("[[grpo.tasks]]\n", "options.max_episode_tokens = 9", "max_episode_tokens = None, not 9"),
        ("[[grpo.tasks]]\n", "options.max_calls.search = 1", "max_calls.search = None, not 1"),
    ],
)
def test_a_setting_that_was_not_stored_must_keep_its_default(cli, where, line, said):
    recipe = Path("recipe.toml")
    recipe.write_text(recipe.read_text().replace(where, f"{where}{line}\n"))
    result = cli("train", recipe)
    assert (result.status, said in result.err) == (2, True), result.err


def test_a_users_copy_of_a_checkpoint_is_not_deleted(cli):
    shutil.copytree("out/grpo/checkpoint-1", "out/grpo/checkpoint-1-copy")
    Path("out/grpo/checkpoint-1.tar").touch()
    result = cli("train", "recipe.toml")
    assert result.status == 0, result.err
    left = {path.name for path in Path("out/grpo").glob("checkpoint-*")}
    assert left == {"checkpoint-1-copy", "checkpoint-1.tar", "checkpoint-2"}
