"""Image preprocessing for each family of vision models: pixels, token ids and positions."""

import functools
import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import PIL.Image
import torch
import transformers
from numpy.typing import NDArray

from replaymap.errors import InputError
from replaymap.models.chat import Image

_CACHED_IMAGES, _CACHED_PIXELS = 256, 32


@dataclass(frozen=True, eq=False)
class ProcessedImage:
    image: Image
    ids: tuple[int, ...]
    """The token ids that replace the chat template's image placeholder."""
    offsets: NDArray[np.int64] = field(repr=False)
    """M-RoPE positions relative to the first id. Shape (3, len(ids))."""


class ImageProcessor:
    """Wraps a model's Hugging Face image processor, with LRU caches of its results."""

    uses_mrope = False
    """Whether the model uses M-RoPE, whose positions have a time, a row and a column."""

    def __init__(self, tokenizer: Any, config: Any, processor: Any) -> None:
        self.tokenizer, self.config, self.processor = tokenizer, config, processor
        self.token_id: int = config.image_token_id
        self.placeholder: str = tokenizer.convert_ids_to_tokens(self.token_id)
        self.read = functools.lru_cache(_CACHED_IMAGES)(self._read)
        self.inputs = functools.lru_cache(_CACHED_PIXELS)(self._inputs)

    def blank(self) -> ProcessedImage:
        return self.read(Image.of_pixels(PIL.Image.new("RGB", (64, 64), "white")))

    def batch(self, images: list[ProcessedImage]) -> dict[str, torch.Tensor]:
        """The arguments of the model's `get_image_features`."""
        each = [self.inputs(image.image) for image in images]
        return {name: torch.cat([inputs[name] for inputs in each]) for name in each[0]}

    @property
    def vllm_settings(self) -> dict[str, Any]:
        """The `mm_processor_kwargs` that make vLLM preprocess images in the same way."""
        return {"size": {name: px for name, px in dict(self.processor.size).items() if px}}

    def _inputs(self, image: Image) -> dict[str, torch.Tensor]:
        raise NotImplementedError

    def _read(self, image: Image) -> ProcessedImage:
        raise NotImplementedError

    def limit(self, max_pixels: int) -> None:
        """Makes the processor shrink images to about this area."""
        raise NotImplementedError


class QwenImageProcessor(ImageProcessor):
    uses_mrope = True

    def limit(self, max_pixels: int) -> None:
        size = self.processor.size
        size["longest_edge"] = max_pixels
        size["shortest_edge"] = min(size["shortest_edge"], max_pixels)

    def _inputs(self, image: Image) -> dict[str, torch.Tensor]:
        return dict(self.processor(image.pixels(), return_tensors="pt"))

    def _read(self, image: Image) -> ProcessedImage:
        _, rows, columns = self.inputs(image)["image_grid_thw"][0].tolist()
        merge = self.processor.merge_size
        offsets = np.indices((1, rows // merge, columns // merge)).reshape(3, -1)
        return ProcessedImage(image, (self.token_id,) * offsets.shape[1], offsets)


class SmolImageProcessor(ImageProcessor):
    """Uses one square tile for each image. SmolVLM's default image splitting would use 17."""

    def __init__(self, tokenizer: Any, config: Any, processor: Any) -> None:
        super().__init__(tokenizer, config, processor)
        processor.do_image_splitting = False
        self._token_px: int = config.vision_config.patch_size * config.scale_factor
        self.limit(processor.max_image_size["longest_edge"] ** 2)

    def limit(self, max_pixels: int) -> None:
        side_px = min(math.isqrt(max_pixels), self.config.vision_config.image_size)
        self._side = max(1, side_px // self._token_px)
        self.processor.max_image_size = {"longest_edge": self._side * self._token_px}
        self.processor.size["longest_edge"] = self._side * self._token_px

    @property
    def token_count(self) -> int:
        return self._side**2

    @property
    def vllm_settings(self) -> dict[str, Any]:
        side_px, full_px = self._side * self._token_px, self.config.vision_config.image_size
        if side_px != full_px:
            raise InputError(
                f"vLLM runs SmolVLM only on {full_px} px images, and this one reads {side_px}: "
                f"use transformers, or set max_pixels = {full_px**2}"
            )
        return super().vllm_settings | {
            "do_image_splitting": False,
            "max_image_size": {"longest_edge": full_px},
            "image_seq_len": self.token_count,
        }

    def _inputs(self, image: Image) -> dict[str, torch.Tensor]:
        return {"pixel_values": self.processor(image.pixels(), return_tensors="pt")["pixel_values"]}

    def _read(self, image: Image) -> ProcessedImage:
        delimiter = "<fake_token_around_image>"
        text = f"{delimiter}<global-img>{self.placeholder * self.token_count}{delimiter}"
        ids = tuple(self.tokenizer.encode(text, add_special_tokens=False))
        return ProcessedImage(image, ids, np.tile(np.arange(len(ids)), (3, 1)))


# The Pillow processors give the same pixels whether or not torchvision is installed.
_FAMILIES = {
    "idefics3": (SmolImageProcessor, "Idefics3ImageProcessorPil"),
    "qwen2_5_vl": (QwenImageProcessor, "Qwen2VLImageProcessorPil"),
    "qwen3_vl": (QwenImageProcessor, "Qwen2VLImageProcessorPil"),
    "qwen3_vl_moe": (QwenImageProcessor, "Qwen2VLImageProcessorPil"),
}


def open_image_processor(
    source: str, tokenizer: Any, config: Any, max_pixels: int | None
) -> ImageProcessor | None:
    """None for a text-only model."""
    if not hasattr(config, "vision_config"):
        return None
    if config.model_type not in _FAMILIES:
        raise InputError(
            f"{source} is a {config.model_type} model; the vision models that run here are "
            f"{', '.join(_FAMILIES)}"
        )
    family, processor = _FAMILIES[config.model_type]
    reader = family(tokenizer, config, getattr(transformers, processor).from_pretrained(source))
    if max_pixels:
        reader.limit(max_pixels)
    return reader
