"""What `train --estimate` says, beside the peak on one GPU, for random models of real size.

python -m benchmarks.grpo_memory [CASE ...]

Learning is an update on two full contexts: one all the policy's own tokens, and one all images.
Sampling is a group of replies that end a full context. Nothing is downloaded.
"""

import argparse
import random
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import PIL.Image
import torch
import transformers

from benchmarks.measure import in_fresh_process, memory_mb, print_table
from replaymap.models.chat import Image, Message, Sampling
from replaymap.models.folders import ModelFolder, open_model_folder
from replaymap.models.sampler import SampleRequest, TransformersSampler
from replaymap.models.tiny import write_tiny
from replaymap.models.tokens import Tokens
from replaymap.training.learner import Learner
from replaymap.training.memory import estimate_memory
from replaymap.training.ranks import join_ranks
from replaymap.training.recipe import read_recipe

RECIPES = Path(__file__).parents[1] / "train"
GROUP_SIZE, REPLY_TOKENS = 4, 32


def text_model(width: int, layers: int, heads: int, key_heads: int, **more: Any) -> dict[str, Any]:
    sizes = {"hidden_size": width, "num_hidden_layers": layers, "vocab_size": 151936}
    return sizes | {"num_attention_heads": heads, "num_key_value_heads": key_heads} | more


def qwen25(text: dict[str, Any], *, tied: bool = False) -> Any:
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]}
    return transformers.Qwen2_5_VLConfig(
        text_config=text | {"rope_parameters": rope},
        vision_config={"hidden_size": 1280, "out_hidden_size": text["hidden_size"]},
        tie_word_embeddings=tied,
    )


def qwen3_moe(layers: int) -> Any:
    experts = {"num_experts": 128, "num_experts_per_tok": 8, "moe_intermediate_size": 768}
    return transformers.Qwen3VLMoeConfig(
        text_config=text_model(2048, layers, 32, 4, head_dim=128, **experts),
        vision_config={"out_hidden_size": 2048},
        tie_word_embeddings=False,
    )


# The published shapes.
SHAPES = {
    "Qwen2.5-VL-3B": lambda: qwen25(
        text_model(2048, 36, 16, 2, intermediate_size=11008), tied=True
    ),
    "Qwen2.5-VL-7B": lambda: qwen25(
        text_model(3584, 28, 28, 4, intermediate_size=18944, vocab_size=152064)
    ),
    "Qwen3-VL-30B-A3B": lambda: qwen3_moe(48),
    "Qwen3-VL-30B-A3B, 3 layers": lambda: qwen3_moe(3),
}
SHORTER = {f"{key}_tokens": "8192" for key in ("sft.context", "grpo.context", "engine.micro_batch")}
FROZEN_TOWER = {"engine.zero": "2", "engine.train_vision": "false"}
# A shape, a recipe, and the changes that fit them on one GPU of 80 GB.
CASES = {
    "7b-lora": ("Qwen2.5-VL-7B", "geovista", FROZEN_TOWER | {"engine.lora_rank": "32"}),
    "3b-zero2": ("Qwen2.5-VL-3B", "geovista", SHORTER | FROZEN_TOWER),
    "3b-zero3": ("Qwen2.5-VL-3B", "geovista", SHORTER),
    "moe-offload": ("Qwen3-VL-30B-A3B, 3 layers", "thinking-with-map", {}),
}


@dataclass(frozen=True)
class RandomFolder(ModelFolder):
    def load(self, dtype: torch.dtype) -> Any:
        torch.manual_seed(0)
        with torch.device("cuda"):
            return self.model_class.from_config(self.config, dtype=dtype).eval().cpu()


def random_folder(config: Any, max_pixels: int) -> ModelFolder:
    """A tiny model's tokenizer and template, on a model of this shape."""
    with tempfile.TemporaryDirectory() as scratch:
        write_tiny("qwen3-vl", Path(scratch))
        tiny = open_model_folder(scratch, max_pixels)
    for mark in ("image", "video", "vision_start", "vision_end"):
        setattr(config, f"{mark}_token_id", getattr(tiny.config, f"{mark}_token_id"))
    tiny.chat.image_processor.processor.patch_size = config.vision_config.patch_size
    return RandomFolder("random", config, tiny.chat)


def photo(folder: ModelFolder, seed: int) -> Tokens:
    pixels = PIL.Image.frombytes("RGB", (64, 48), random.Random(seed).randbytes(3 * 64 * 48))
    return folder.chat.encode([Message("user", (Image.of_pixels(pixels.resize((1920, 1440))),))])


def measure(name: str) -> list[object]:
    shape, recipe_name, changes = CASES[name]
    recipe, ranks = read_recipe(RECIPES / f"{recipe_name}.toml", changes), join_ranks()
    folder, length = random_folder(SHAPES[shape](), recipe.max_pixels), recipe.grpo.context_tokens
    estimate = estimate_memory(recipe, folder.model_class, folder.config, 1)
    words = tuple(random.Random(0).choices(range(1000, 150_000), k=length))
    first = photo(folder, 0)
    photos = sum((photo(folder, n) for n in range(1, length // len(first))), first)
    longest = [Tokens(words[:1]) + Tokens.written(words[1:]), photos + Tokens.written(words[:1])]
    prompt = first + Tokens(words[: length - len(first) - REPLY_TOKENS])

    learner = Learner(folder, recipe.engine, recipe.grpo, ranks, seed=0)
    sampler = TransformersSampler(folder, learner.dtype, ranks.device, learner.embedding_cache)
    sampler.sleep()
    if recipe.grpo.kl:
        learner.logprobs([prompt + Tokens.written(words[:1])], 1.0, reference=True)

    def update() -> float:
        start = time.perf_counter()
        learner.update(longest, lambda _, logprobs: -logprobs.mean(), recipe.grpo.learning_rate)
        return time.perf_counter() - start

    update()  # The optimiser makes its state at the first.
    ranks.peak_gib()
    sampler.load(learner.weights())
    sampling = Sampling(max_tokens=REPLY_TOKENS)
    requests = [SampleRequest(prompt, sampling, seed) for seed in range(GROUP_SIZE)]
    replies = dict(sampler.stream(requests)).values()
    sampler.sleep()
    sampling_gib = ranks.peak_gib()
    scores = torch.cat(learner.logprobs([prompt + reply for reply in replies], 1.0))
    gap = (scores - scores.new_tensor([p for reply in replies for p in reply.logprobs])).abs()
    seconds = update()
    return [
        name,
        length,
        f"{estimate.learning_gib:.0f} / {ranks.peak_gib():.1f}",
        f"{estimate.sampling_gib:.0f} / {sampling_gib:.1f}",
        f"{estimate.host_gib:.0f} / {memory_mb('VmHWM') / 1024:.1f}",
        seconds,
        gap.mean().item(),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=", ".join(CASES))
    print_table(
        "GiB, as estimated / as measured",
        ("Case", "Context", "Learning", "Sampling", "Host", "Seconds an update", "Gap"),
        [in_fresh_process(measure, name) for name in parser.parse_args().cases or CASES],
    )


if __name__ == "__main__":
    main()
