"""Loading and saving models in the Hugging Face layout, which transformers and vLLM read."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import PIL.Image
import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, ProcessorMixin
from transformers.core_model_loading import revert_weight_conversion
from transformers.models.auto.modeling_auto import MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES

from replaymap.errors import InputError, input_errors
from replaymap.models.chat import Image, Message
from replaymap.models.network import MODEL_ERRORS, Weights
from replaymap.models.processor import StockImageProcessor, open_processor
from replaymap.models.tokens import ChatFormat
from replaymap.models.vision import open_family_processor

_UNLIMITED_CONTEXT_TOKENS = 32768
"""For models with no position embeddings, such as Mamba."""


@dataclass(frozen=True)
class ModelFolder:
    """A model's configuration, tokenizer and image processor. Its weights load on demand."""

    source: str
    config: Any
    chat: ChatFormat

    @property
    def context_tokens(self) -> int:
        limit = getattr(self.config.get_text_config(), "max_position_embeddings", None)
        return int(limit or _UNLIMITED_CONTEXT_TOKENS)

    @property
    def suppressed_token_ids(self) -> list[int]:
        """Image placeholder tokens, which are never sampled: no pixels would stand behind them."""
        names = (
            "image",
            "video",
            "audio",
            "vision_start",
            "vision_end",
            "boi",
            "eoi",
            "image_start",
            "image_end",
            "video_start",
            "video_end",
        )
        ids = (getattr(self.config, f"{name}_token_id", None) for name in names)
        size = self.config.get_text_config().vocab_size
        return [token for token in ids if token is not None and token < size]

    @property
    def model_class(self) -> Any:
        if self.chat.image_processor:
            return transformers.AutoModelForImageTextToText
        return transformers.AutoModelForCausalLM

    def load(self, dtype: torch.dtype) -> Any:
        with _opening(self.source), _no_progress_bars():
            # On a GPU, transformers would fetch kernels from the Hub and run them.
            return self.model_class.from_pretrained(self.source, dtype=dtype, use_kernels=False)

    def save(self, folder: Path) -> None:
        """Writes the tokenizer and the image processor, with its current size limits."""
        self.chat.tokenizer.chat_template = self.chat.template
        self.chat.tokenizer.save_pretrained(folder)
        if vision := self.chat.image_processor:
            vision.save(folder, self.chat.template)


def open_model_folder(source: str, max_pixels: int | None = None) -> ModelFolder:
    """`source` is a folder or a name on the Hugging Face Hub. No remote code is run."""
    with _opening(source):
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        if config.is_encoder_decoder:
            raise InputError(f"{source} is an encoder-decoder model, which can't hold a chat")
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        vision = open_family_processor(source, tokenizer, config)
        if not vision and config.model_type in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING_NAMES:
            vision = StockImageProcessor(
                tokenizer, config, open_processor(source, tokenizer, config)
            )
        if vision and max_pixels:
            vision.limit(max_pixels)
        # A vision model's template may be kept with its processor, and that one shows images.
        template = vision and ProcessorMixin.get_processor_dict(source)[0].get("chat_template")
    if not (template or tokenizer.chat_template):
        raise InputError(f"{source} has no chat template: use its chat or instruct version")
    template = template or tokenizer.get_chat_template()
    chat = ChatFormat(tokenizer, template, vision, lambda: _eos_ids(source, config))
    if isinstance(vision, StockImageProcessor):
        _check_processor(chat, vision)
    return ModelFolder(source, config, chat)


def _eos_ids(source: str, config: Any) -> list[int]:
    try:
        settings = transformers.GenerationConfig.from_pretrained(source)
    except OSError:
        settings = transformers.GenerationConfig.from_model_config(config)
    ids = settings.eos_token_id
    return [ids] if isinstance(ids, int) else list(ids or ())


def _check_processor(chat: ChatFormat, vision: StockImageProcessor) -> None:
    """Images are expanded one at a time, which must equal the processor's work on a whole turn."""
    images = tuple(Image.of_pixels(PIL.Image.new("RGB", (px, 64), "white")) for px in (64, 128))
    first, second = images
    messages = [Message("user", (first, "Here, or", second, "here?"))]
    refusal = f"{vision.config.model_type} models are not supported"
    with input_errors(f"{refusal}: their processor fails with", *MODEL_ERRORS):
        expected, tokens = (
            vision.process(chat.render(messages, cue=True), images),
            chat.encode(messages),
        )
        ids = torch.tensor([tokens.ids])
        ours = {"input_ids": ids} | vision.model_inputs(ids, [image for _, image in tokens.images])
        for name in sorted(expected.keys() - {"attention_mask"}):
            if torch.is_tensor(expected[name]) and not torch.equal(expected[name], ours[name]):
                raise InputError(f"{refusal}: their {name} can't be built one image at a time")


def in_checkpoint_layout(model: Any, weights: Weights) -> Iterator[tuple[str, torch.Tensor]]:
    """Converts weights from transformers' in-memory names and shapes to those of its files."""
    for name, weight in weights:
        if model.config.model_type == "qwen3_vl_moe" and ".experts." in name:
            # Transformers reads these either way round and doesn't turn them back; vLLM needs it.
            yield name, weight.transpose(1, 2).contiguous()
        else:
            yield from revert_weight_conversion(model, {name: weight}).items()


def write_weights(model: Any, weights: Weights, folder: Path) -> None:
    """Writes the model's configuration, and `weights` as its parameters."""
    stored = model.state_dict()
    buffers = [(name, buffer) for name, buffer in model.named_buffers() if name in stored]
    state = {name: w.cpu() for name, w in in_checkpoint_layout(model, [*weights, *buffers])}
    with _no_progress_bars():
        model.save_pretrained(folder, state_dict=state, save_original_format=False)


@contextlib.contextmanager
def _no_progress_bars() -> Iterator[None]:
    set_hook = transformers.logging.set_tqdm_hook
    before = set_hook(lambda tqdm, args, options: tqdm(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_hook(before)


def _opening(source: str) -> contextlib.AbstractContextManager[None]:
    problem = f"{source} is not a model's folder or name that opens"
    return input_errors(problem, ImportError, OSError, ValueError)
