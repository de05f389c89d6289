"""A rough estimate of the memory that a recipe needs, from the model's configuration alone."""

import tempfile
from pathlib import Path
from typing import Any

import msgspec
import torch

from replaymap.errors import InputError
from replaymap.models.folders import open_model_folder
from replaymap.models.tiny import write_tiny
from replaymap.training.learner import choose_trained
from replaymap.training.plan import TrainingPlan
from replaymap.training.recipe import Engine, Recipe

# Numbers kept for the backward pass, for each token and layer, in units of the model's width.
_ACTIVATIONS = 24
# Float32 weights and Adam's two moments.
_OPTIMISER_BYTES = 12
# Numbers in DeepSpeed's buffer for summing the ranks' gradients.
_BUCKET = 5e8

# CUDA sees 79.25 GiB of an "80 GB" card.
_GIB_PER_NOMINAL_GB = 79.25 / 80
# CUDA's context and NCCL's buffers, which vLLM's budget has no room for.
_CUDA_GIB = 2.0
# The estimates count tensors alone, and the allocator needs more.
_USABLE_SHARE = 0.9
# vLLM's activations and CUDA graphs, as implied by a public log of Qwen3-VL-30B-A3B on an H100.
_VLLM_OVERHEAD_GIB = 6.2
_VLLM_UTILIZATION = 0.92


class Memory(msgspec.Struct, frozen=True):
    """For one rank. Sampling and learning take turns on the device, so its peak is the greater."""

    parameters: int
    trained_parameters: int
    learning_gib: float
    sampling_gib: float
    """With a KV cache for one full context. More lets more episodes run at once."""
    host_gib: float
    resident_gib: float
    """What the learner keeps on the device while the sampler runs."""
    weights_gib: float
    """The sampler's copy of the model."""
    kv_bytes_per_token: int
    context_tokens: int


class GpuFit(msgspec.Struct, frozen=True):
    problems: list[str]
    """Why the recipe would not run on the card. Empty if it should."""
    vllm_cache_tokens: int | None = None
    """How many tokens each rank's KV cache would hold."""


def gpu_fit(recipe: Recipe, memory: Memory, gpu_gb: float) -> GpuFit:
    """Checks an estimate against a card that is sold as `gpu_gb` GB."""
    grpo, capacity = recipe.grpo, gpu_gb * _GIB_PER_NOMINAL_GB
    uses_vllm = bool(grpo and grpo.sampler == "vllm")
    peaks = {"learning": memory.learning_gib, "sampling": 0 if uses_vllm else memory.sampling_gib}
    problems = [
        f"{phase} needs {gib} GiB, and {_USABLE_SHARE * capacity:.1f} are safe to use"
        for phase, gib in peaks.items()
        if gib > _USABLE_SHARE * capacity
    ]
    if not (grpo and uses_vllm):
        return GpuFit(problems)

    share = grpo.vllm.get("gpu_memory_utilization", _VLLM_UTILIZATION)
    fixed_bytes = grpo.vllm.get("kv_cache_memory_bytes") or 0
    if not all(isinstance(value, int | float) for value in (share, fixed_bytes)):
        raise InputError("vLLM's `gpu_memory_utilization` and `kv_cache_memory_bytes` are numbers")
    before_cache = memory.weights_gib + _VLLM_OVERHEAD_GIB
    cache_gib = fixed_bytes / 2**30 or share * capacity - before_cache
    tokens = max(0, int(cache_gib * 2**30 / memory.kv_bytes_per_token))
    if tokens < (context := grpo.context_within(memory.context_tokens)):
        problems.append(
            f"vLLM's KV cache would hold {tokens:,} tokens, and one context has {context:,}: its "
            f"budget is {share * capacity:.1f} GiB, and the model takes {before_cache:.1f}"
        )
    budget = max(share * capacity, before_cache + cache_gib)
    if budget > (free := capacity - _CUDA_GIB - memory.resident_gib):
        problems.append(f"vLLM asks for {budget:.1f} GiB, and the learner leaves {free:.1f}")
    return GpuFit(problems, tokens)


def plan_memory(plan: TrainingPlan, rank_count: int) -> Memory:
    with tempfile.TemporaryDirectory() as scratch:
        if family := plan.recipe.tiny_family:
            write_tiny(family, Path(scratch), texts=plan.texts)
        folder = open_model_folder(scratch if family else plan.recipe.model)
    return estimate_memory(plan.recipe, folder.model_class, folder.config, rank_count)


def estimate_memory(recipe: Recipe, model_class: Any, config: Any, rank_count: int) -> Memory:
    """`model_class` is the transformers class that builds a model from `config`."""
    engine, grpo, text = recipe.engine, recipe.grpo, config.get_text_config()
    with torch.device("meta"):
        choose_trained(model := model_class.from_config(config), engine)
    count = sum(weight.numel() for weight in model.parameters())
    trained = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    size = 2 if engine.bf16 else 4

    copies = 2 if grpo and grpo.kl and not engine.lora_rank else 1
    weights = copies * count * size / (rank_count if engine.zero == 3 else 1)
    gradients = trained * size / (rank_count if engine.zero > 1 else 1)
    optimiser = trained * _OPTIMISER_BYTES / rank_count
    # The optimiser's step takes a float32 copy of this rank's gradients, after a flat one if
    # they are not sharded flat already.
    step = trained * (4 if engine.zero == 3 else 4 + size) / rank_count
    kept, offloaded = weights + gradients + optimiser, 0.0
    if engine.offload:
        offloaded = optimiser + gradients * (engine.zero > 1) + weights * (engine.zero == 3)
        kept, offloaded, step = kept - offloaded, offloaded + step, 0
    if engine.zero == 3:
        kept += 3 * count * size / text.num_hidden_layers  # The layers that are gathered.

    model_tokens = getattr(text, "max_position_embeddings", 0)
    if not (
        context := max(stage.context_tokens or model_tokens for stage in recipe.stages.values())
    ):
        raise InputError("this model states no context length: give the stage's `context_tokens`")
    tokens = max(context, engine.micro_batch_tokens)
    passing = (tokens * _numbers_a_token(config, engine) + _BUCKET) * size
    head_width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    key_heads = getattr(text, "num_key_value_heads", None) or text.num_attention_heads
    keys = text.num_hidden_layers * 2 * key_heads * head_width
    # The KV cache is over-allocated by half.
    reading = context * (1.5 * keys + _ACTIVATIONS * text.hidden_size) * size
    return Memory(
        count,
        trained,
        _gib(kept + max(passing, step)),
        _gib(kept + count * size + reading) if grpo else 0.0,
        # Each rank reads the whole model before it keeps its shard.
        _gib(offloaded + count * size),
        _gib(kept),
        _gib(count * size),
        keys * size,
        context,
    )


def _numbers_a_token(config: Any, engine: Engine) -> int:
    """Activations per token, for a generated token or an image token, whichever has more."""

    def activations(part: Any, layers: int) -> int:
        widths = layers + _ACTIVATIONS if engine.gradient_checkpointing else layers * _ACTIVATIONS
        return int(widths * part.hidden_size)

    text, encoder = config.get_text_config(), 0
    if engine.train_vision and (vision := getattr(config, "vision_config", None)):
        side = getattr(vision, "spatial_merge_size", None) or getattr(config, "scale_factor", 2)
        layers = getattr(vision, "depth", None) or vision.num_hidden_layers
        encoder = side**2 * activations(vision, layers)
    logits_and_gradient = int(2 * text.vocab_size)
    return activations(text, text.num_hidden_layers) + max(logits_and_gradient, encoder)


def _gib(size: float) -> float:
    return round(size / 2**30, 1)
