"""Real ranks, started once by each launcher, train every case."""

import functools
import itertools
import subprocess
import sys

import pytest
import torch

from replaymap.evaluation.reproduce import reproduce
from replaymap.evaluation.runs import open_run
from replaymap.models.provenance import read_info
from replaymap.training.metrics import read_log
from replaymap.training.ranks import join_ranks
from replaymap.training.recording import read_state
from tests.support.upstream import Upstream
from tests.training.game import (
    ISLES,
    SEARCHING,
    SYSTEM,
    brief_model,
    change,
    identical,
    nominatim,
    recording,
    train,
)
from tests.training.launchers import NO_GPU, launch, torchrun

SMALL = {"micro_batch_tokens": 150}
SFT = {
    "steps": 2,
    "batch": 3,
    "learning_rate": 1e-5,
    "tasks": [{"path": ISLES / "sft.csv", "count": 5}],
}
HELD_OUT = {"path": ISLES / "held-out.csv", "count": 3, "system": SYSTEM}
CASES = {
    "zero1-lora": {
        "family": "smolvlm",
        "engine": SMALL | {"lora_rank": 4},
        "sft": SFT,
        "grpo": {"average": "episode"},
    },
    # Each mini-batch's one group is sampled on one rank, and dealt out to all.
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
        "grpo": {"kl": 0.05, "dynamic_sampling": 1, "eval_every": 1, "eval_tasks": [HELD_OUT]},
    },
}
RESUMED = ("zero3-moe", "zero3-lora")


@pytest.fixture(scope="module")
def jobs(game_recipe):
    def write(folder, names=CASES, resumed=RESUMED):
        found = [f"train {game_recipe(folder / name, **CASES[name])}" for name in names]
        for name in resumed:
            recipe = game_recipe(folder / f"{name}-resumed", **CASES[name])
            found += [f"train {recipe} --set grpo.steps=1", f"train {recipe}"]
        return found

    return write


@pytest.fixture(scope="module")
def provider():
    yield (server := Upstream(nominatim))
    server.stop()


@pytest.fixture(scope="module")
def recorder(game_recipe, provider):
    def write(out, snapshot, budget):
        grpo = recording(provider, budget)
        return game_recipe(out, "text", snapshot=snapshot, options=SEARCHING, grpo=grpo)

    return write


@pytest.fixture(scope="module")
def two_ranks(jobs, recorder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-ranks")
    launcher = "deepspeed.launcher.runner --num_accelerators 2 --master_addr 127.0.0.1"
    commands = [*jobs(folder), f"train {recorder(folder / 'recorded', folder / 'snap', 3)}"]
    commands = [f"{job} --rendezvous file://{folder}/rendezvous" for job in commands]
    launch(folder, [(f"{launcher} --no_local_rank --module", NO_GPU)], commands)
    return folder, 2


@pytest.fixture(scope="module")
def three_ranks_on_two_nodes(jobs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("two-nodes")
    nodes = [(launcher, NO_GPU) for launcher in torchrun(2, 1)]
    launch(folder, nodes, jobs(folder, ("zero2-vision", "zero3-moe"), resumed=()))
    return folder, 3


@pytest.fixture(scope="module")
def two_nodes_with_nccl(jobs, tmp_path_factory):
    if not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    folder = tmp_path_factory.mktemp("nccl")
    # NCCL lets two ranks share one GPU only if it takes them to be on two hosts.
    nodes = [(launcher, {"NCCL_HOSTID": f"node-{n}"}) for n, launcher in enumerate(torchrun(1, 1))]
    launch(folder, nodes, jobs(folder))
    return folder, 2


@pytest.fixture(scope="module")
def one_rank(game_recipe, tmp_path_factory):
    @functools.cache
    def trained(name):
        case, out = CASES[name], tmp_path_factory.mktemp("one-rank") / name
        train(game_recipe(out, **case | {"engine": case["engine"] | {"zero": 1}}))
        return out / "grpo"

    return trained


@pytest.mark.parametrize(
    ("cluster", "name"),
    [
        *itertools.product(["two_ranks", "two_nodes_with_nccl"], CASES),
        *itertools.product(["three_ranks_on_two_nodes"], ["zero2-vision", "zero3-moe"]),
    ],
)
def test_ranks_with_uneven_turns_and_images_match_one(cluster, name, one_rank, request):
    folder, count = request.getfixturevalue(cluster)
    one, many = one_rank(name), folder / name / "grpo"
    assert read_info(many / "model").settings["ranks"] == count
    for alone, together in zip(read_log(one), read_log(many), strict=True):
        for measure in ("reward", "turns", "loss", "grad_norm", "kl"):
            assert together[measure] == pytest.approx(alone[measure], rel=2e-3, abs=1e-5)
    moved = [change(brief_model(CASES[name]["family"]), out / "model") for out in (one, many)]
    assert (moved[0] - moved[1]).norm() < 0.01 * moved[0].norm()


@pytest.mark.parametrize("name", RESUMED)
@pytest.mark.parametrize("cluster", ["two_ranks", "two_nodes_with_nccl"])
def test_sharded_ranks_resume_bit_for_bit(cluster, name, request):
    folder, _ = request.getfixturevalue(cluster)
    assert identical(folder / name / "grpo/model", folder / f"{name}-resumed/grpo/model")


@pytest.mark.parametrize("name", ["eval/step-0", "episodes/step-1"])
def test_ranks_write_the_run_that_one_does(name, two_ranks, one_rank):
    one, many = one_rank("zero3-lora") / name, two_ranks[0] / "zero3-lora/grpo" / name
    assert open_run(many).transcripts == open_run(one).transcripts
    assert reproduce(many).identical


def test_ranks_share_one_budget_and_pay_for_a_request_once(two_ranks, provider):
    urls, state = [each.url for each in provider.requests], read_state(two_ranks[0] / "recorded")
    assert (len(urls), len(set(urls)), state.calls, state.is_spent) == (3, 3, 3, True)
    assert (two_ranks[0] / "recorded/grpo/model").exists()


def test_the_child_of_a_process_that_trained_alone_trains_alone():
    join_ranks()
    code = "from replaymap.training.ranks import join_ranks; print('ranks:', join_ranks().count)"
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "ranks: 1" in child.stdout
