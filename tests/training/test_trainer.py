import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from transformers import AutoModelForImageTextToText, AutoProcessor

from replaymap.agent.task_files import load_tasks
from replaymap.errors import InputError
from replaymap.models.network import Network
from replaymap.models.provenance import CheckpointInfo
from replaymap.models.sampler import TransformersSampler
from replaymap.training.checkpoints import check_shared, claimed, newest_checkpoint
from replaymap.training.grpo import GrpoSteps
from replaymap.training.metrics import read_log
from replaymap.training.trainer import batch_at
from tests.models.tiny_models import noise
from tests.training.game import ISLES, brief_model, change, identical, train, weights

LORA = {"lora_rank": 4}
SETUPS = {
    "text": ("text", {}, {}),
    "smolvlm-lora": ("smolvlm", LORA | {"gradient_checkpointing": True}, {"kl": 0.1}),
    "qwen2.5-bf16": ("qwen2.5-vl", {"zero": 2, "bf16": True, "train_vision": True}, {"kl": 0.1}),
    "qwen3-offload": ("qwen3-vl", {"zero": 2, "offload": True}, {"mini_batch": 2}),
    "moe-zero3": ("qwen3-vl-moe", {"zero": 3, "offload": True, "bf16": True}, {}),
}


@pytest.mark.parametrize("setup", SETUPS)
def test_an_interrupted_run_ends_bit_for_bit_as_an_unbroken_one(
    setup, game_recipe, tmp_path, monkeypatch
):
    family, engine, grpo = SETUPS[setup]
    grpo = grpo | {"steps": 4, "save_every": 2, "batch": 2, "decay": "linear"}
    whole, broken = (tmp_path / name for name in ("whole", "broken"))
    train(game_recipe(whole, family, engine=engine, grpo=grpo))
    recipe, real = game_recipe(broken, family, engine=engine, grpo=grpo), GrpoSteps.__call__

    def interrupted(steps, task_specs, rate, seed, metrics):
        if seed == 3:
            raise KeyboardInterrupt
        real(steps, task_specs, rate, seed, metrics)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):  # noqa: PT012
        patch.setattr(GrpoSteps, "__call__", interrupted)
        train(recipe)
    assert not (broken / "grpo/model").exists()
    train(recipe)
    assert identical(whole / "grpo/model", broken / "grpo/model")
    assert change(brief_model(family), whole / "grpo/model").abs().max() > 5e-4
    logs = [read_log(out / "grpo") for out in (whole, broken)]
    assert [[(row["step"], row["reward"]) for row in log] for log in logs[1:]] == [
        [(row["step"], row["reward"]) for row in logs[0]]
    ]
    assert max(row.get("logprob_gap", 0) for row in logs[0]) < (0.05 if "bf16" in engine else 1e-4)
    assert [path.name for path in broken.glob("grpo/checkpoint-*")] == ["checkpoint-4"]


def test_another_seed_gives_other_weights(game_recipe, tmp_path):
    for seed in (0, 1):
        train(game_recipe(tmp_path / str(seed), "text", seed=seed))
    assert not identical(tmp_path / "0/grpo/model", tmp_path / "1/grpo/model")


def test_micro_batches_and_waves_change_nothing(game_recipe, tmp_path):
    train(game_recipe(tmp_path / "large"))
    small = {"engine": {"micro_batch_tokens": 1}, "grpo": {"concurrent_episodes": 3}}
    train(game_recipe(tmp_path / "small", **small))
    for one, other in zip(
        *(read_log(tmp_path / n / "grpo") for n in ("large", "small")), strict=True
    ):
        assert one["reward"] == other["reward"]
        assert one["grad_norm"] == pytest.approx(other["grad_norm"], rel=1e-3)


def test_a_run_leaves_logs_misses_and_a_model_that_others_load(game_recipe, isles, tmp_path, cli):
    sft = {"steps": 1, "batch": 2, "learning_rate": 1e-5}
    sft["tasks"] = [{"path": ISLES / "sft.csv", "count": 3}]
    recipe = game_recipe(out := tmp_path / "out", "smolvlm", engine=LORA, sft=sft, max_pixels=1024)
    result = cli("train", recipe, "--json")
    model = out / "grpo/model"
    assert (result.json["model"], result.json["no_data"]["percent"]) == (str(model), 0)
    assert result.err.index("All 6 tasks have data") < result.err.index("sft 1/1")
    assert "grpo 2/2  reward" in result.err

    names = {"reward", "kl", "turns", "tool_errors", "recorded", "simulated", "miss", "logprob_gap"}
    names |= {f"seconds/{phase}" for phase in ("sync", "sample", "tools", "update", "step")}
    last = read_log(out / "grpo")[-1]
    assert names <= last.keys()
    assert 0 < last["tool_errors"] < 1 < last["turns"]
    board = EventAccumulator(str(out / "grpo/tensorboard")).Reload()
    assert board.Scalars("reward")[-1].value == pytest.approx(last["reward"])

    info = json.loads((model / "replaymap.json").read_text())
    assert info["snapshot"] == cli("info", isles, "--json").json["version"]
    assert len(info["tasks"]) == 3 + 6
    assert {task.hash for task in load_tasks(ISLES / "sft.csv")[:3]} < {*info["tasks"]}
    misses = [json.loads(line) for line in (out / "misses.jsonl").read_text().splitlines()]
    assert misses
    assert all("Isle" in miss["url"] and miss["task"] in info["tasks"] for miss in misses)

    loaded, report = AutoModelForImageTextToText.from_pretrained(model, output_loading_info=True)
    assert not any(report.values())
    before, after = weights(brief_model("smolvlm")), weights(model)
    moved = {name for name in before if not torch.equal(before[name], after[name])}
    assert moved == {name for name in before if "text_model" in name and "_proj" in name}
    assert AutoProcessor.from_pretrained(model).image_seq_len == 1
    assert loaded.generation_config.eos_token_id == 2

    few = tmp_path / "few.csv"
    few.write_text("\n".join((ISLES / "sft.csv").read_text().splitlines()[:6]))
    arguments = (
        "--system",
        "minimal",
        "--policy",
        f"transformers:{model}",
        "--out",
        tmp_path / "run",
    )
    assert cli("eval", isles, "--tasks", few, *arguments).status == 0
    assert json.loads((tmp_path / "run/lock.json").read_text())["tasks_trained_on"] == 3


def test_a_finished_run_can_go_on_but_not_change(game_recipe, tmp_path, cli):
    recipe, whole = game_recipe(tmp_path / "out", "text"), tmp_path / "whole"
    train(recipe, "--set", "grpo.steps=1")
    assert "is finished, at step 1" in cli("train", recipe, "--set", "grpo.steps=1").err
    assert cli("train", recipe, "--set", "grpo.clip=0.3").refuses("grpo.clip = 0.2, not 0.3")
    assert cli("train", recipe, "--set", "grpo.tasks.0.count=5").refuses("grpo.data.tasks")
    assert cli("train", recipe, "--set", "snapshot=demo").refuses("snapshot = ")
    # A checkpoint that was being written when the power went has no card.
    shutil.copytree(tmp_path / "out/grpo/checkpoint-1", torn := tmp_path / "out/grpo/checkpoint-2")
    (torn / "replaymap.json").unlink()
    train(recipe)
    train(game_recipe(whole, "text"))
    assert identical(tmp_path / "out/grpo/model", whole / "grpo/model")
    (whole / "grpo/model/replaymap.json").write_text('{"format": 2}')
    assert cli("train", whole.with_suffix(".toml")).refuses("later release")


@pytest.mark.parametrize("name", ["model", "checkpoint-500"])
def test_another_trainers_folder_is_never_deleted(name, game_recipe, tmp_path, cli):
    (theirs := tmp_path / "out/grpo" / name).mkdir(parents=True)
    assert cli("train", game_recipe(tmp_path / "out", "text")).refuses("choose another `out`")
    assert theirs.exists()


def test_a_trained_model_keeps_no_sampling_defaults_of_its_start(game_recipe, tmp_path):
    start = shutil.copytree(brief_model("text"), tmp_path / "start")
    settings = {"do_sample": True, "top_k": 20, "repetition_penalty": 1.05, "temperature": 0.1}
    (start / "generation_config.json").write_text(json.dumps(settings))
    train(game_recipe(tmp_path / "out", model=start, grpo={"steps": 1}))
    saved = json.loads((tmp_path / "out/grpo/model/generation_config.json").read_text())
    assert settings.keys() & saved.keys() == {"do_sample"}


def test_a_run_does_not_resume_on_a_starting_model_that_has_changed(game_recipe, tmp_path, cli):
    train(first := game_recipe(tmp_path / "first", "text"), "--set", "grpo.steps=1")
    second = game_recipe(tmp_path / "second", model=tmp_path / "first/grpo/model")
    train(second, "--set", "grpo.steps=1")
    train(first)
    assert cli("train", second).refuses("model_step = 1, not 2")


def test_a_text_model_is_not_trained_on_photos_that_it_cannot_see(game_recipe, tmp_path, cli):
    (tmp_path / "photo.jpg").write_bytes(noise(0).content)
    (tasks := tmp_path / "tasks.csv").write_text("image,lat,lon\nphoto.jpg,10,-30")
    recipe = game_recipe(tmp_path / "out", "text", grpo={"tasks": [{"path": tasks}]})
    assert cli("train", recipe).refuses("reads no images")


def test_a_sampler_that_missed_its_sync_stops_the_run(game_recipe, tmp_path, cli, monkeypatch):
    monkeypatch.setattr(TransformersSampler, "load", lambda self, weights: None)
    result = cli("train", game_recipe(tmp_path / "out", "text", grpo={"learning_rate": 0.1}))
    assert result.status == 1
    assert "max_gap" in result.err.splitlines()[-1]
    assert not list(tmp_path.glob("out/grpo/checkpoint-*"))


def test_sft_cannot_change_under_the_grpo_that_started_from_it(game_recipe, tmp_path, cli):
    sft = {"steps": 1, "batch": 2, "learning_rate": 1e-5}
    sft["tasks"] = [{"path": ISLES / "sft.csv", "count": 3}]
    train(recipe := game_recipe(tmp_path / "out", "text", sft=sft))
    assert cli("train", recipe, "--set", "sft.steps=2").refuses("sft.steps = 1, not 2")
    assert len(read_log(tmp_path / "out/sft")) == 1
    with claimed(tmp_path / "out"):
        assert cli("train", recipe).refuses("another `train`")


def test_a_run_that_diverges_stops_and_keeps_its_last_checkpoint(game_recipe, tmp_path, cli):
    sft = {"steps": 9, "batch": 2, "learning_rate": 1e9, "weight_decay": 1e9, "save_every": 1}
    sft["tasks"] = [{"path": ISLES / "sft.csv", "count": 3}]
    result = cli("train", game_recipe(tmp_path / "out", "text", sft=sft))
    assert (result.status, "sft diverged" in result.err) == (1, True)
    assert newest_checkpoint(tmp_path / "out/sft")[1] == len(read_log(tmp_path / "out/sft")) - 1


@pytest.mark.parametrize("zero", [1, 2, 3])
def test_a_gradient_that_is_no_number_stops_the_run_though_the_loss_is_one(
    zero, game_recipe, tmp_path, cli, monkeypatch
):
    def poisoned(network, *arguments, real=Network.forward):
        (logprobs := real(network, *arguments)).register_hook(lambda grad: grad * torch.nan)
        return logprobs

    monkeypatch.setattr(Network, "forward", poisoned)
    recipe = game_recipe(tmp_path / "out", "text", engine={"zero": zero, "bf16": True})
    assert "grpo diverged at step 1" in cli("train", recipe).err


def test_a_context_that_no_prompt_fits_is_refused(game_recipe, tmp_path, cli):
    result = cli("train", game_recipe(tmp_path / "out", "text", grpo={"context_tokens": 5}))
    assert (result.status, "context_tokens = 5" in result.err.splitlines()[-1]) == (2, True)


def test_a_run_is_not_resumed_under_another_simulator(game_recipe, tmp_path, cli, monkeypatch):
    train(recipe := game_recipe(tmp_path / "out", "text"), "--set", "grpo.steps=1")
    monkeypatch.setattr("replaymap.training.plan.SIMULATOR_VERSION", 99)
    result = cli("train", recipe)
    assert (result.status, "trained with simulator = " in result.err) == (2, True)


def test_a_full_disk_is_named_and_the_last_checkpoint_kept(game_recipe, tmp_path, cli, monkeypatch):
    train(recipe := game_recipe(tmp_path / "out", "text"), "--set", "grpo.steps=1")
    monkeypatch.setattr(
        torch, "save", lambda state, *_, save=torch.save, **__: save(state, "/dev/full")
    )
    result = cli("train", recipe)
    assert (result.status, "checkpoint-2 could not be written" in result.err) == (2, True)
    assert newest_checkpoint(tmp_path / "out/grpo")[1] == 1


def test_nodes_with_other_data_or_their_own_disk_are_refused(tmp_path):
    def second_rank(*answers):
        replies = iter(answers)
        return SimpleNamespace(gather=lambda items: [*items, next(replies)])

    info, other = (CheckpointInfo(snapshot=version, settings={}, tasks=[]) for version in "ab")
    with claimed(tmp_path):
        check_shared(tmp_path, info, second_rank(info, True))
        with pytest.raises(InputError, match="rank 1 has another recipe, snapshot"):
            check_shared(tmp_path, info, second_rank(other))
        with pytest.raises(InputError, match=r"rank 1 .* shared file system"):
            check_shared(tmp_path, info, second_rank(info, False))


def test_each_epoch_has_every_item_once_in_an_order_of_its_own():
    drawn = [item for step in range(5) for item in batch_at(range(10), step, 4, seed=0)]
    assert sorted(drawn[:10]) == sorted(drawn[10:]) == list(range(10))
    assert drawn[:10] != drawn[10:]
