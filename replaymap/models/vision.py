"""Image preprocessing for the families that run on a prefix tree: pixels, ids and positions."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import torch
import transformers
from numpy.typing import NDArray

from replaymap.errors import InputError
from replaymap.images import sized_lru_cache
from replaymap.models.chat import Image

_CACHED_IMAGES = 256
# A cache holds 350 preprocessed photos of 2 megapixels, or 260 decoded ones. It is bounded by its
# results' bytes, and so must not keep the images' own.
_by_digest = sized_lru_cache(2048, key=lambda image: image.digest)


@dataclass(frozen=True, eq=False)
class ProcessedImage:
    image: Image
    ids: tuple[int, ...]
    """The token ids that replace the chat template's image placeholder."""
    offsets: NDArray[np.int64] = field(repr=False)
    """M-RoPE positions relative to the first id. Shape (3, len(ids))."""
    margins: tuple[str, str] = ("", "")
    """Text that the processor puts before and after, to be tokenised with its neighbours."""


class ImageProcessor:
    """Wraps a model's Hugging Face image processor, with LRU caches of its results."""

    uses_mrope = False
    """Whether the model uses M-RoPE, whose positions have a time, a row and a column."""

    fits_tree = True
    """Whether `batch` and `offsets` are enough to place an image in a prefix tree."""

    def __init__(self, tokenizer: Any, config: Any, processor: Any, placeholder: str = "") -> None:
        self.tokenizer, self.config, self.processor = tokenizer, config, processor
        self.placeholder: str = placeholder or tokenizer.convert_ids_to_tokens(
            config.image_token_id
        )
        self.token_id: int = tokenizer.convert_tokens_to_ids(self.placeholder)
        self.read = functools.lru_cache(_CACHED_IMAGES)(self._read)
        self.preprocess = _by_digest(self._preprocess)
        self.decode: Callable[[Image], PIL.Image.Image] = Image.pixels

    def cache_decoded(self) -> None:
        """Makes `decode` keep its results, for a caller that needs an image's pixels each turn."""
        self.decode = _by_digest(Image.pixels)

    def blank(self) -> ProcessedImage:
        return self.read(Image.of_pixels(PIL.Image.new("RGB", (64, 64), "white")))

    def batch(
        self, images: list[ProcessedImage], device: torch.device | None = None
    ) -> dict[str, torch.Tensor]:
        """The arguments of the model's `get_image_features`."""
        each = [self.preprocess(image.image) for image in images]
        return self._inputs(*(torch.cat(parts).to(device) for parts in zip(*each, strict=True)))

    def model_inputs(self, ids: torch.Tensor, images: list[ProcessedImage]) -> dict[str, Any]:
        """What the model's own forward pass needs beside the `ids` of one sequence."""
        types = {"mm_token_type_ids": (ids == self.token_id).int()} if self.uses_mrope else {}
        return self.batch(images) | types

    def save(self, folder: Path, template: str) -> None:
        self.processor.save_pretrained(folder)

    @property
    def vllm_settings(self) -> dict[str, Any]:
        """The `mm_processor_kwargs` that make vLLM preprocess images in the same way."""
        return {"size": {name: px for name, px in dict(self.processor.size).items() if px}}

    def _preprocess(self, image: Image) -> tuple[torch.Tensor, ...]:
        """The arguments of `_inputs` for one image, in a form that is small enough to cache."""
        raise NotImplementedError

    def _inputs(self, *tensors: torch.Tensor) -> dict[str, torch.Tensor]:
        raise NotImplementedError

    def _read(self, image: Image) -> ProcessedImage:
        raise NotImplementedError

    def limit(self, max_pixels: int) -> None:
        """Makes the processor shrink images to about this area. Qwen's two "edges" are areas."""
        size = self.processor.size
        size["longest_edge"] = max_pixels
        size["shortest_edge"] = min(size["shortest_edge"], max_pixels)


class QwenImageProcessor(ImageProcessor):
    uses_mrope = True

    def _preprocess(self, image: Image) -> tuple[torch.Tensor, ...]:
        """Patches as one frame of bytes: an eighth of the two frames of floats in `_inputs`."""
        raw = {"do_rescale": False, "do_normalize": False, "temporal_patch_size": 1}
        found = self.processor(self.decode(image), return_tensors="pt", **raw)
        return found["pixel_values"].byte(), found["image_grid_thw"]

    def _inputs(self, *tensors: torch.Tensor) -> dict[str, torch.Tensor]:
        (patches, grids), settings = tensors, self.processor
        values = patches.view(len(patches), 3, 1, -1).float()
        if settings.do_rescale:
            values /= 1 / settings.rescale_factor
        if settings.do_normalize:
            values -= values.new_tensor(settings.image_mean).view(-1, 1, 1)
            values /= values.new_tensor(settings.image_std).view(-1, 1, 1)
        frames = values.expand(-1, -1, settings.temporal_patch_size, -1)
        return {"pixel_values": frames.flatten(1), "image_grid_thw": grids}

    def _read(self, image: Image) -> ProcessedImage:
        _, rows, columns = self.preprocess(image)[1][0].tolist()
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

    def save(self, folder: Path, template: str) -> None:
        super().save(folder, template)
        whole = transformers.Idefics3Processor
        whole(self.processor, self.tokenizer, self.token_count, template).save_pretrained(folder)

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

    def _preprocess(self, image: Image) -> tuple[torch.Tensor, ...]:
        return (self.processor(self.decode(image), return_tensors="pt")["pixel_values"],)

    def _inputs(self, *tensors: torch.Tensor) -> dict[str, torch.Tensor]:
        return {"pixel_values": tensors[0]}

    def _read(self, image: Image) -> ProcessedImage:
        delimiter = "<fake_token_around_image>"
        text = f"{delimiter}<global-img>{self.placeholder * self.token_count}{delimiter}"
        ids = tuple(self.tokenizer.encode(text, add_special_tokens=False))
        return ProcessedImage(image, ids, np.tile(np.arange(len(ids)), (3, 1)))


def open_family_processor(source: str, tokenizer: Any, config: Any) -> ImageProcessor | None:
    """None for a model of any other family."""
    # The Pillow processors give the same pixels whether or not torchvision is installed.
    match config.model_type:
        case "idefics3":
            stock: Any = transformers.Idefics3ImageProcessorPil.from_pretrained(source)
            return SmolImageProcessor(tokenizer, config, stock)
        case "qwen2_5_vl" | "qwen3_vl" | "qwen3_vl_moe":
            stock = transformers.Qwen2VLImageProcessorPil.from_pretrained(source)
            return QwenImageProcessor(tokenizer, config, stock)
    return None
