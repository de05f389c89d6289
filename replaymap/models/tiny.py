"""Tiny random models of each supported family, for trying a recipe with nothing to download."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

from replaymap.errors import InputError
from replaymap.models.folders import open_model_folder, write_weights

FAMILIES = ("text", "smolvlm", "qwen2.5-vl", "qwen3-vl", "qwen3-vl-moe")

_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role + '\n' }}"
    "{% if message.content is string %}{{ message.content }}{% else %}"
    "{% for part in message.content %}{{ 'IMAGE' if part.type == 'image' else part.text }}"
    "{% endfor %}{% endif %}{{ '<|im_end|>\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
_QWEN_TOKENS = {
    "vision_start_token_id": "<|vision_start|>",
    "image_token_id": "<|image_pad|>",
    "vision_end_token_id": "<|vision_end|>",
    "video_token_id": "<|video_pad|>",
}
_SMOL_TOKENS = ("<image>", "<fake_token_around_image>", "<global-img>", "<end_of_utterance>")
_WIDTH, _HEAD_WIDTH = 64, 32


def write_tiny(family: str, folder: Path, *, seed: int = 0, texts: Iterable[str] = ()) -> None:
    """Its tokenizer has a token for each byte, and for each word that `texts` repeat."""
    if family not in FAMILIES:
        raise InputError(f"no tiny model is called {family!r}: use {', '.join(FAMILIES)}")
    tokenizer = _tokenizer(family, texts)
    text = {
        "vocab_size": len(tokenizer),
        "hidden_size": _WIDTH,
        "intermediate_size": 2 * _WIDTH,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": _HEAD_WIDTH,
        "max_position_embeddings": 8192,
        "bos_token_id": None,
        "eos_token_id": tokenizer.eos_token_id,
        "pad_token_id": tokenizer.pad_token_id,
    }
    config: Any
    if family == "text":
        config, processor = transformers.LlamaConfig(**text), None
    elif family == "smolvlm":
        config, processor = _smol(text, tokenizer)
    else:
        config, processor = _qwen(family, text, tokenizer)
    head = "ImageTextToText" if processor else "CausalLM"
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        model = getattr(transformers, f"AutoModelFor{head}").from_config(config)
    write_weights(model, model.named_parameters(), folder)
    for part in filter(None, (tokenizer, processor)):
        part.save_pretrained(folder)
    open_model_folder(str(folder)).save(folder)


def _tokenizer(family: str, texts: Iterable[str]) -> Any:
    specials = _SMOL_TOKENS if family == "smolvlm" else tuple(_QWEN_TOKENS.values())
    pre = tokenizers.pre_tokenizers
    core = tokenizers.Tokenizer(tokenizers.models.BPE())
    core.pre_tokenizer = pre.Sequence(
        [pre.Digits(individual_digits=True), pre.ByteLevel(add_prefix_space=False)]
    )
    core.decoder = tokenizers.decoders.ByteLevel()
    trainer = tokenizers.trainers.BpeTrainer(
        vocab_size=1024,
        min_frequency=2,
        special_tokens=["<|endoftext|>", "<|im_start|>", "<|im_end|>", *specials],
        initial_alphabet=pre.ByteLevel.alphabet(),
        show_progress=False,
    )
    core.train_from_iterator(texts, trainer)
    placeholder = specials[0] if family == "smolvlm" else "".join(specials[:3])
    return transformers.PreTrainedTokenizerFast(  # type: ignore[no-untyped-call]
        tokenizer_object=core,
        eos_token="<|im_end|>",
        pad_token="<|endoftext|>",
        chat_template=_TEMPLATE.replace("IMAGE", placeholder),
    )


def _smol(text: dict[str, Any], tokenizer: Any) -> tuple[Any, Any]:
    config = transformers.Idefics3Config(
        text_config={"model_type": "llama", **text},
        vision_config={
            "hidden_size": 32,
            "intermediate_size": 64,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "image_size": 64,
            "patch_size": 16,
        },
        scale_factor=2,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
    )
    config.pad_token_id = tokenizer.pad_token_id
    return config, transformers.Idefics3ImageProcessorPil(max_image_size={"longest_edge": 64})


def _qwen(family: str, text: dict[str, Any], tokenizer: Any) -> tuple[Any, Any]:
    vision: dict[str, Any] = {
        "depth": 2,
        "hidden_size": 32,
        "intermediate_size": 64,
        "num_heads": 1,
        "out_hidden_size": _WIDTH,
        "patch_size": 16,
    }
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [6, 5, 5]}
    if family == "qwen2.5-vl":
        config_class: Any = transformers.Qwen2_5_VLConfig
        vision |= {"fullatt_block_indexes": [1], "window_size": 64}
        text |= {"num_attention_heads": _WIDTH // _HEAD_WIDTH, "num_key_value_heads": 1}
    else:
        config_class = transformers.Qwen3VLConfig
        vision |= {"deepstack_visual_indexes": [0], "num_position_embeddings": 16}
        rope["mrope_interleaved"] = True
    if family == "qwen3-vl-moe":
        config_class = transformers.Qwen3VLMoeConfig
        text |= {"num_experts": 8, "num_experts_per_tok": 2, "moe_intermediate_size": 96}
        text["norm_topk_prob"] = True  # As published. Only vLLM reads it.
    config = config_class(
        text_config=text | {"rope_parameters": rope},
        vision_config=vision,
        tie_word_embeddings=False,
        **{name: tokenizer.convert_tokens_to_ids(token) for name, token in _QWEN_TOKENS.items()},
    )
    size = {"shortest_edge": 32**2, "longest_edge": 96**2}
    return config, transformers.Qwen2VLImageProcessorPil(patch_size=16, size=size)
