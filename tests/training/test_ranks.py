"""Two real ranks, started once by the `deepspeed` launcher, train every case."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from replaymap.training.checkpoints import read_card
from replaymap.training.metrics import read_log
from tests.training.game import ISLES, brief_model, change, identical, train

SMALL = {"micro_batch_tokens": 150}
SFT = {
    "steps": 2,
    "batch": 3,
    "learning_rate": 1e-5,
    "tasks": [{"path": ISLES / "sft.csv", "count": 5}],
}
CASES = {
    "zero1-lora": {
        "family": "smolvlm",
        "engine": SMALL | {"lora_rank": 4},
        "sft": SFT,
        "grpo": {"average": "episode"},
    },
    # The second mini-batch's one group is on the second rank, and the first rank has nothing.
    "zero2-vision": {
        "family": "qwen2.5-vl",
        "engine": SMALL | {"zero": 2, "train_vision": True},
        "grpo": {"batch": 3, "mini_batch": 1},
    },
    "zero3-moe": {
        "family": "qwen3-vl-moe",
        "engine": SMALL | {"zero": 3, "train_vision": True, "gradient_checkpointing": True},
        "grpo": {"mini_batch": 2, "kl": 0.05},
    },
    "zero3-lora": {
        "family": "qwen3-vl",
        "engine": SMALL | {"zero": 3, "lora_rank": 4, "gradient_checkpointing": True},
        "grpo": {"kl": 0.05},
    },
}
RESUMED = ("zero3-moe", "zero3-lora")


@pytest.fixture(scope="module")
def two_ranks(game_recipe, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-ranks")
    jobs = [str(game_recipe(folder / name, **case)) for name, case in CASES.items()]
    for name in RESUMED:
        recipe = game_recipe(folder / f"{name}-resumed", **CASES[name])
        jobs += [f"{recipe} --set grpo.steps=1", str(recipe)]
    commands = [f"train {job} --rendezvous file://{folder}/rendezvous" for job in jobs]
    alone = ("RANK", "LOCAL_RANK", "WORLD_SIZE")
    environment = {name: value for name, value in os.environ.items() if name not in alone}
    launcher = [sys.executable, "-m", "deepspeed.launcher.runner", "--num_accelerators", "2"]
    launcher += ["--master_addr", "127.0.0.1", "--no_local_rank", "--module"]
    done = subprocess.run(
        [*launcher, "tests.training.game", *commands],
        cwd=Path(__file__).parents[2],
        env=environment | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-6000:]
    return folder


@pytest.mark.usefixtures("playable")
@pytest.mark.parametrize("name", CASES)
def test_two_ranks_with_uneven_turns_and_pictures_match_one(name, two_ranks, game_recipe, tmp_path):
    case = CASES[name]
    train(game_recipe(tmp_path / name, **case | {"engine": case["engine"] | {"zero": 1}}))
    one, two = tmp_path / name / "grpo", two_ranks / name / "grpo"
    assert read_card(two / "model").settings["ranks"] == 2
    for alone, together in zip(read_log(one), read_log(two), strict=True):
        for measure in ("reward", "turns", "loss", "grad_norm", "kl"):
            assert together[measure] == pytest.approx(alone[measure], rel=2e-3, abs=1e-5)
    moved = [change(brief_model(case["family"]), out / "model") for out in (one, two)]
    assert (moved[0] - moved[1]).norm() < 0.01 * moved[0].norm()


@pytest.mark.parametrize("name", RESUMED)
def test_sharded_ranks_resume_bit_for_bit(name, two_ranks):
    assert identical(two_ranks / name / "grpo/model", two_ranks / f"{name}-resumed/grpo/model")
