"""Tiny random models of families that run through their own processor and forward pass."""

import functools
import json
import tempfile
from pathlib import Path

import tokenizers
import torch
import transformers
import trl

from replaymap.files import cache_folder
from replaymap.models.folders import open_model_folder

SIZES = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 2}
TEXT = SIZES | {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 16}
TEXT |= {"vocab_size": 288, "pad_token_id": 0, "attention_dropout": 0.5, "initializer_range": 0.1}
VIT = SIZES | {"num_hidden_layers": 1, "num_attention_heads": 1, "image_size": 32, "patch_size": 8}
NATIVE_VIT = {"depth": 1, "hidden_size": 32, "intermediate_size": 32, "num_heads": 1}
NATIVE_VIT |= {"out_hidden_size": 32, "patch_size": 16}
AREAS = {"patch_size": 16, "size": {"shortest_edge": 32**2, "longest_edge": 128**2}}
SQUARE = {"size": {"height": 32, "width": 32}}
MROPE = {"rope_type": "default", "rope_theta": 1e4, "partial_rotary_factor": 0.5}
MROPE |= {"mrope_section": [2, 1, 1]}

# As in GLM-4.1V, no token closes a reply, and only the user's content may be a list.
GLM_TEMPLATE = (
    "{% for m in messages %}<|{{ m.role }}|>{{ '\n' }}{% if m.role != 'user' %}{{ m.content }}"
    "{% else %}{% for part in m.content %}"
    "{{ part.text if part.type == 'text' else '<|begin_of_image|><|image|><|end_of_image|>' }}"
    "{% endfor %}{% endif %}{% endfor %}"
    "{% if add_generation_prompt %}<|assistant|>{{ '\n' }}{% endif %}"
)


def template(name):
    """A real model's chat template, of which TRL keeps copies."""
    return (Path(trl.__file__).parent / "chat_templates" / f"{name}.jinja").read_text()


def tokenizer_of(chat_template, specials, **named):
    """A token for each byte, and for runs of line breaks, which merge across Gemma's images."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    vocab = {token: n for n, token in enumerate(["<pad>", *alphabet, "ĊĊ", "ĊĊĊ"])}
    core = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, [("Ċ", "Ċ"), ("ĊĊ", "Ċ")]))
    core.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(False, use_regex=False)
    core.decoder = tokenizers.decoders.ByteLevel()
    core.add_special_tokens([*specials.split(), *named.values()])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, pad_token="<pad>", chat_template=chat_template, **named
    )


def ids_of(tokenizer, **tokens):
    return {f"{name}_token_id": tokenizer.convert_tokens_to_ids(t) for name, t in tokens.items()}


def qwen3_5():
    marks = {"image": "<|image_pad|>", "video": "<|video_pad|>"}
    marks |= {"vision_start": "<|vision_start|>", "vision_end": "<|vision_end|>"}
    specials = " ".join(["<|im_start|> <|im_end|>", *marks.values()])
    tokenizer = tokenizer_of(template("qwen3_vl"), specials)
    text = TEXT | {"layer_types": ["linear_attention", "full_attention"], "rope_parameters": MROPE}
    text |= {"linear_key_head_dim": 8, "linear_value_head_dim": 8}
    text |= {"linear_num_key_heads": 1, "linear_num_value_heads": 2}
    config = transformers.Qwen3_5Config(
        text_config=text,
        vision_config=NATIVE_VIT | {"num_position_embeddings": 16},
        **ids_of(tokenizer, **marks),
    )
    return config, tokenizer, transformers.Qwen2VLImageProcessorPil(**AREAS), {}


def gemma3():
    tokenizer = tokenizer_of(
        template("gemma3"),
        "<start_of_turn> <end_of_turn>",
        bos_token="<bos>",
        boi_token="<start_of_image>",
        eoi_token="<end_of_image>",
        image_token="<image_soft_token>",
    )
    config = transformers.Gemma3Config(
        text_config=TEXT
        | {"sliding_window": 8, "layer_types": ["sliding_attention", "full_attention"]},
        vision_config=VIT,
        mm_tokens_per_image=4,
        boi_token_index=tokenizer.boi_token_id,
        eoi_token_index=tokenizer.eoi_token_id,
        image_token_index=tokenizer.image_token_id,
    )
    images = transformers.Gemma3ImageProcessorPil(**SQUARE)
    return config, tokenizer, images, {"image_seq_length": 4}


def internvl():
    chatml = template("qwen2_5_vl").replace(
        "<|vision_start|><|image_pad|><|vision_end|>", "<IMG_CONTEXT>\n"
    )
    tokenizer = tokenizer_of(
        chatml,
        "<|im_start|> <|im_end|>",
        start_image_token="<img>",
        end_image_token="</img>",
        context_image_token="<IMG_CONTEXT>",
        video_token="<video>",
    )
    config = transformers.InternVLConfig(
        text_config=TEXT | {"model_type": "qwen2"},
        vision_config=VIT,
        image_token_id=tokenizer.context_image_token_id,
    )
    images = transformers.GotOcr2ImageProcessorPil(**SQUARE, max_patches=3)
    return config, tokenizer, images, {"image_seq_length": 4}


def glm4v():
    marks = {"image": "<|image|>", "video": "<|video|>"}
    for kind in ("image", "video"):
        marks |= {f"{kind}_start": f"<|begin_of_{kind}|>", f"{kind}_end": f"<|end_of_{kind}|>"}
    roles = "<|system|> <|user|> <|assistant|> <|observation|>"
    tokenizer = tokenizer_of(GLM_TEMPLATE, " ".join([roles, *marks.values()]))
    stops = tokenizer.convert_tokens_to_ids(["<|user|>", "<|observation|>"])
    config = transformers.Glm4vConfig(
        text_config=TEXT | {"rope_parameters": MROPE, "eos_token_id": stops},
        vision_config=NATIVE_VIT | {"image_size": 64},
        **ids_of(tokenizer, **marks),
    )
    return config, tokenizer, transformers.Glm4vImageProcessorPil(**AREAS), {}


def smolvlm2():
    specials = "<|im_start|> <end_of_utterance> <image> <fake_token_around_image> <global-img>"
    tokenizer = tokenizer_of(template("smolvlm"), specials)
    config = transformers.SmolVLMConfig(
        text_config=TEXT | {"model_type": "llama"},
        vision_config=VIT,
        scale_factor=2,
        pad_token_id=0,
        **ids_of(tokenizer, image="<image>"),
    )
    images = transformers.SmolVLMImageProcessorPil(
        size={"longest_edge": 64}, max_image_size={"longest_edge": 32}
    )
    return config, tokenizer, images, {"image_seq_len": 4}


FAMILIES = {build.__name__: build for build in (qwen3_5, gemma3, internvl, glm4v, smolvlm2)}


@functools.cache
def other(family):
    """Written by transformers alone, as a published model is."""
    folder = Path(tempfile.mkdtemp(dir=cache_folder("tiny-models")))
    config, tokenizer, images, settings = FAMILIES[family]()
    torch.manual_seed(0)
    model = transformers.AutoModelForImageTextToText.from_config(config)
    for name, weight in model.named_parameters():
        if "mm_input_projection" in name:
            torch.nn.init.normal_(weight, std=0.1)  # Gemma's starts at zero, and hides the image.
    model.generation_config.repetition_penalty = 1.5
    for part in (model, tokenizer, images):
        part.save_pretrained(folder)
    (folder / "processor_config.json").write_text(json.dumps(settings))
    return open_model_folder(str(folder))
