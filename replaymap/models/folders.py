"""Loading and saving models in the Hugging Face layout, which transformers and vLLM read."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import AutoConfig, AutoTokenizer, ProcessorMixin
from transformers.core_model_loading import revert_weight_conversion

from replaymap.errors import InputError
from replaymap.models.network import Weights
from replaymap.models.tokens import ChatFormat
from replaymap.models.vision import SmolImageProcessor, open_image_processor


@dataclass(frozen=True)
class ModelFolder:
    """A model's configuration, tokenizer and image processor. Its weights load on demand."""

    source: str
    config: Any
    chat: ChatFormat

    @property
    def context_tokens(self) -> int:
        return int(self.config.get_text_config().max_position_embeddings)

    @property
    def suppressed_token_ids(self) -> list[int]:
        """Image placeholder tokens, which are never sampled: no pixels would stand behind them."""
        names = ("image", "video", "vision_start", "vision_end")
        ids = (getattr(self.config, f"{name}_token_id", None) for name in names)
        return [token for token in ids if token is not None]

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
            vision.processor.save_pretrained(folder)
        if isinstance(vision, SmolImageProcessor):
            transformers.Idefics3Processor(
                vision.processor, self.chat.tokenizer, vision.token_count, self.chat.template
            ).save_pretrained(folder)


def open_model_folder(source: str, max_pixels: int | None = None) -> ModelFolder:
    """`source` is a folder or a name on the Hugging Face Hub. No remote code is run."""
    with _opening(source):
        config = AutoConfig.from_pretrained(source, trust_remote_code=False)
        tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=False)
        vision = open_image_processor(source, tokenizer, config, max_pixels)
        # A vision model's template may be kept with its processor, and that one shows images.
        template = vision and ProcessorMixin.get_processor_dict(source)[0].get("chat_template")
    if not (template or tokenizer.chat_template):
        raise InputError(f"{source} has no chat template: use its chat or instruct version")
    chat = ChatFormat(tokenizer, template or tokenizer.get_chat_template(), vision)
    return ModelFolder(source, config, chat)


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


@contextlib.contextmanager
def _opening(source: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(f"{source} is not a model's folder or name that opens: {cause}") from error
