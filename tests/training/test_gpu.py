"""What only a GPU can show, in bfloat16. The other training tests also use one if it is there."""

import itertools
import subprocess
import sys

import pytest
import torch
from transformers import AutoProcessor

from replaymap.models.folders import open_model_folder
from replaymap.models.network import Network
from replaymap.models.sampler import TransformersSampler
from replaymap.models.tiny import FAMILIES
from replaymap.models.tokens import Tokens
from replaymap.training.metrics import read_log
from replaymap.training.plan import make_plan
from replaymap.training.ranks import join_ranks
from replaymap.training.recipe import read_recipe
from tests.models.tiny_models import conversations, noise, reply, stock_logprobs, tiny, user
from tests.training.game import ISLES, brief_model, change, identical, train
from tests.training.launchers import environment

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

DEVICE = torch.device("cuda")
CHECKPOINTING = {"gradient_checkpointing": True}
ENGINES = {
    "zero1": {},
    "zero1-offload": {"offload": True, "train_vision": True},
    "zero2-lora": {"zero": 2, "lora_rank": 4} | CHECKPOINTING,
    "zero2-offload": {"zero": 2, "offload": True},
    "zero3": {"zero": 3, "train_vision": True} | CHECKPOINTING,
    "zero3-offload": {"zero": 3, "offload": True, "train_vision": True} | CHECKPOINTING,
    "zero3-offload-lora": {"zero": 3, "offload": True, "lora_rank": 4},
}


def gradient(model):
    found = (torch.zeros_like(w) if w.grad is None else w.grad for w in model.parameters())
    return torch.cat([each.float().flatten().cpu() for each in found])


def with_every_expert(model):
    """Rounding flips a router's close choices, which would hide any smaller error."""
    for router in (module for module in model.modules() if hasattr(module, "top_k")):
        router.top_k = router.num_experts
    return model


@pytest.mark.parametrize("family", FAMILIES)
def test_a_tree_gives_the_logprobs_and_gradients_of_the_stock_model_on_a_cpu(family):
    folder, short = tiny(family), conversations()
    # Branches this long are each an attention call, with no mask.
    long = [[*short[2], user(word * 300), reply(word * 100)] for word in ("north ", "south ")]
    sequences = [folder.chat.encode(messages) for messages in short + long]
    stock = with_every_expert(folder.load(torch.float32))
    expected = torch.cat([stock_logprobs(folder, stock, tokens) for tokens in sequences])
    expected.mean().backward()
    for dtype, tolerance in ((torch.float32, 1e-3), (torch.bfloat16, 0.03)):
        model = with_every_expert(folder.load(dtype)).to(DEVICE)
        network = Network(model, folder.chat.image_processor, None)
        (got := network(sequences)).mean().backward()
        assert (got.cpu() - expected).abs().mean() < tolerance / 5
        assert (gradient(network) - gradient(stock)).norm() < tolerance * gradient(stock).norm()


@pytest.mark.parametrize(("family", "name"), list(itertools.product(FAMILIES, ENGINES)))
def test_sft_and_grpo_train_and_resume_bit_for_bit(family, name, game_recipe, tmp_path):
    engine = ENGINES[name] | {"bf16": True, "micro_batch_tokens": 300}
    tasks = [{"path": ISLES / "sft.csv", "count": 4}]
    sft = {"steps": 1, "batch": 4, "learning_rate": 1e-4, "tasks": tasks}
    grpo = {"steps": 3, "mini_batch": 2, "kl": 0.05}
    whole, resumed = (tmp_path / each for each in ("whole", "resumed"))
    train(game_recipe(whole, family, engine=engine, sft=sft, grpo=grpo))
    recipe = game_recipe(resumed, family, engine=engine, sft=sft, grpo=grpo)
    train(recipe, "--set", "grpo.steps=1")
    train(recipe)

    folder = open_model_folder(str(brief_model(family)))
    stock, examples = folder.load(torch.float32), make_plan(read_recipe(recipe)).examples
    scores = [stock_logprobs(folder, stock, folder.chat.encode(e.messages)) for e in examples]
    (loss := -torch.cat(scores).mean()).backward()
    (first,) = read_log(whole / "sft")
    assert first["loss"] == pytest.approx(loss.item(), rel=0.01)
    if "lora_rank" not in engine:
        assert first["grad_norm"] == pytest.approx(gradient(stock).norm().item(), rel=0.03)
    assert all(0 < step["logprob_gap"] < 0.02 for step in read_log(whole / "grpo"))
    assert change(whole / "sft/model", whole / "grpo/model").abs().max() > 5e-4
    assert identical(whole / "grpo/model", resumed / "grpo/model")


@pytest.mark.parametrize("name", ENGINES)
def test_a_finished_stage_leaves_the_gpu_to_the_next(name, game_recipe, tmp_path):
    def held_after(out):
        train(game_recipe(out, engine=ENGINES[name] | {"bf16": True}, grpo={"kl": 0.05}))
        return torch.cuda.memory_allocated()

    # The first run makes the libraries' workspaces.
    before = held_after(tmp_path / "first")
    weights = (brief_model("qwen3-vl") / "model.safetensors").stat().st_size
    assert held_after(tmp_path / "second") - before < weights / 10


def test_a_resting_sampler_holds_none_of_the_gpu():
    join_ranks().free_memory()
    before = torch.cuda.memory_allocated()
    sampler = TransformersSampler(tiny("qwen3-vl"), torch.bfloat16, DEVICE)
    assert torch.cuda.memory_allocated() > before
    sampler.sleep()
    assert torch.cuda.memory_allocated() == before


def test_a_lone_rank_exits_though_its_last_finalizers_are_slow():
    code = (
        "import time, weakref, torch; from replaymap.training.ranks import join_ranks; "
        "torch.distributed.all_reduce(torch.ones(1).to(join_ranks().device)); "
        "weakref.finalize(torch, time.sleep, 3)"
    )
    subprocess.run([sys.executable, "-c", code], env=environment(), timeout=120, check=True)


def test_memory_grows_with_a_sequences_length_and_not_its_square():
    network = Network(tiny("text").load(torch.bfloat16).to(DEVICE), None, None)

    def peak(length):
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        branches = [
            Tokens((5,) * 100 + (word,) * length, loss_positions=(length,)) for word in (6, 7)
        ]
        network(branches).sum().backward()
        return torch.cuda.max_memory_allocated() - before

    peak(8000)
    assert peak(32_000) < 4.5 * peak(8000)


@pytest.mark.parametrize("family", ["qwen2.5-vl", "qwen3-vl"])
def test_qwens_own_processor_reads_a_saved_model_as_we_do(family):
    """vLLM opens the SFT stage's model through that processor."""
    pytest.importorskip("torchvision")
    folder, image = tiny(family), noise(1, (200, 130))
    processor = AutoProcessor.from_pretrained(folder.source)
    turn = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": "Where?"}]}
    text = processor.apply_chat_template([turn], add_generation_prompt=True)
    (ids,) = processor(text=text, images=[image.pixels()])["input_ids"]
    assert tuple(ids) == folder.chat.encode([user(image, "Where?")]).ids
