"""Training through a model's own forward pass."""

import contextlib
import json

import pytest
import torch

from replaymap.models.folders import open_model_folder
from replaymap.models.stock import StockNetwork
from replaymap.training.learner import Learner
from replaymap.training.ranks import join_ranks
from replaymap.training.recipe import Engine, Sft
from tests.models.other_families import other
from tests.models.tiny_models import conversations


@pytest.mark.parametrize(
    ("family", "options"),
    [
        ("qwen3_5", {"lora_rank": 2}),
        ("gemma3", {"zero": 3, "train_vision": True}),
        ("internvl", {"zero": 2, "train_vision": True}),
        ("glm4v", {}),
        ("smolvlm2", {}),
    ],
)
def test_a_step_raises_the_logprobs_and_the_saved_model_has_them(family, options, tmp_path):
    def encoded(folder):
        return [folder.chat.encode(messages) for messages in conversations()[3:]]

    folder, stage = other(family), Sft(runs=["unread"], batch=2, learning_rate=1e-3)
    engine, sequences = Engine(bf16=False, **options), encoded(folder)
    with contextlib.closing(Learner(folder, engine, stage, join_ranks(), seed=0)) as learner:
        before = torch.cat(learner.logprobs(sequences, 1.0))
        learner.update(sequences, lambda _, logprobs: -logprobs.sum(), 1e-3)
        after = torch.cat(learner.logprobs(sequences, 1.0)).cpu()
        learner.save_model(tmp_path)
    assert after.mean() > before.mean() + 1e-3
    saved = open_model_folder(str(tmp_path))
    assert saved.chat.stop_ids == folder.chat.stop_ids
    network = StockNetwork(saved.load(torch.float32), saved.chat.image_processor)
    torch.testing.assert_close(network(encoded(saved)), after, atol=1e-4, rtol=0)


def test_grpo_trains_on_the_distribution_that_it_sampled(game, game_recipe, tmp_path):
    out, grpo = tmp_path / "out", {"steps": 1, "batch": 2, "group_size": 4}
    folder = other("qwen3_5")
    model = folder.load(torch.float32).requires_grad_(False)
    # Makes it end a reply within a few tokens, so that rewards differ.
    model.get_input_embeddings().weight[:, 0] = 5
    model.lm_head.weight[folder.chat.end_id, 0] = 1
    model.save_pretrained(tmp_path / "brief")
    folder.save(tmp_path / "brief")
    game.train(game_recipe(out, model=tmp_path / "brief", grpo=grpo))
    (step,) = map(json.loads, (out / "grpo" / "log.jsonl").read_text().splitlines())
    assert step["grad_norm"] > 0
    assert step["logprob_gap"] < 1e-4
