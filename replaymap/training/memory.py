"""A rough estimate of the memory that a recipe needs, from the model's configuration alone."""

import tempfile
from pathlib import Path
from typing import Any

import msgspec
import torch

from replaymap.models.folders import open_model
from replaymap.models.tiny import write_tiny
from replaymap.training.learner import choose_trained
from replaymap.training.plan import Plan
from replaymap.training.recipe import Recipe

# Numbers kept for the backward pass, for each token and layer, in units of the model's width.
_ACTIVATIONS = 24
# Float32 weights and Adam's two moments.
_OPTIMISER_BYTES = 12


class Memory(msgspec.Struct, frozen=True):
    """For one rank. The sampler leaves the device while the model learns, so take the greater."""

    parameters: int
    trained_parameters: int
    learning_gib: float
    sampling_gib: float
    """With the keys and values of one full context. More lets more episodes run at once."""
    host_gib: float


def plan_memory(plan: Plan, rank_count: int) -> Memory:
    with tempfile.TemporaryDirectory() as scratch:
        if family := plan.recipe.tiny_family:
            write_tiny(family, Path(scratch), texts=plan.texts)
        folder = open_model(scratch if family else plan.recipe.model)
    return estimate_memory(plan.recipe, folder.kind, folder.config, rank_count)


def estimate_memory(recipe: Recipe, kind: Any, config: Any, rank_count: int) -> Memory:
    """`kind` is the transformers class that builds a model from `config`."""
    engine, grpo, text = recipe.engine, recipe.grpo, config.get_text_config()
    with torch.device("meta"):
        choose_trained(model := kind.from_config(config), engine)
    count = sum(weight.numel() for weight in model.parameters())
    trained = sum(weight.numel() for weight in model.parameters() if weight.requires_grad)
    size = 2 if engine.bf16 else 4

    copies = 2 if grpo and grpo.kl and not engine.lora_rank else 1
    weights = copies * count * size / (rank_count if engine.zero == 3 else 1)
    gradients = trained * size / (rank_count if engine.zero > 1 else 1)
    optimiser = trained * _OPTIMISER_BYTES / rank_count
    kept, offloaded = weights + gradients + optimiser, 0.0
    if engine.offload:
        offloaded = optimiser + gradients * (engine.zero > 1) + weights * (engine.zero == 3)

    stages = filter(None, (recipe.sft, grpo))
    context = max(stage.context_tokens or text.max_position_embeddings for stage in stages)
    tokens, layers = max(context, engine.micro_batch_tokens), text.num_hidden_layers
    widths = layers + _ACTIVATIONS if engine.gradient_checkpointing else layers * _ACTIVATIONS
    activations = tokens * widths * text.hidden_size * size
    # At worst every token is the policy's own: its logits, and their gradient twice over.
    logits = 3 * tokens * text.vocab_size * size
    gathered = 3 * count * size / layers if engine.zero == 3 else 0
    head_width = getattr(text, "head_dim", None) or text.hidden_size // text.num_attention_heads
    keys = context * layers * 2 * text.num_key_value_heads * head_width * size
    return Memory(
        count,
        trained,
        _gib(kept - offloaded + gathered + activations + logits),
        _gib(kept - offloaded + gathered + count * size + keys) if grpo else 0.0,
        # Each rank reads the whole model before it keeps its shard.
        _gib(offloaded + count * size),
    )


def _gib(size: float) -> float:
    return round(size / 2**30, 1)
