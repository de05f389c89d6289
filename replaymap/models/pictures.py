"""Pictures as each family of vision models reads them: pixels, token ids and positions."""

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

_PICTURES_KEPT, _PIXELS_KEPT = 256, 32


@dataclass(frozen=True, eq=False)
class ProcessedImage:
    image: Image
    ids: tuple[int, ...]
    """What the template's one placeholder becomes."""
    offsets: NDArray[np.int64] = field(repr=False)
    """Each id's position from the first, in time, row and column. Shape (3, len(ids))."""


class PictureReader:
    """One model's image processor, which remembers the pictures that it read last."""

    spatial = False
    """Whether the text model takes a row and a column as well as a place in the sequence."""

    def __init__(self, tokenizer: Any, config: Any, processor: Any) -> None:
        self.tokenizer, self.config, self.processor = tokenizer, config, processor
        self.token_id: int = config.image_token_id
        self.placeholder: str = tokenizer.convert_ids_to_tokens(self.token_id)
        self.read = functools.lru_cache(_PICTURES_KEPT)(self._read)
        self.inputs = functools.lru_cache(_PIXELS_KEPT)(self._inputs)

    def blank(self) -> ProcessedImage:
        return self.read(Image.of_pixels(PIL.Image.new("RGB", (64, 64), "white")))

    def batch(self, pictures: list[ProcessedImage]) -> dict[str, torch.Tensor]:
        """The arguments of the model's `get_image_features`."""
        each = [self.inputs(picture.image) for picture in pictures]
        return {name: torch.cat([inputs[name] for inputs in each]) for name in each[0]}

    @property
    def vllm_settings(self) -> dict[str, Any]:
        """What makes vLLM's processor read pictures as we do."""
        return {"size": {name: px for name, px in dict(self.processor.size).items() if px}}

    def _inputs(self, image: Image) -> dict[str, torch.Tensor]:
        raise NotImplementedError

    def _read(self, image: Image) -> ProcessedImage:
        raise NotImplementedError

    def limit(self, max_pixels: int) -> None:
        """Makes the processor shrink pictures to about this area."""
        raise NotImplementedError


class QwenPictures(PictureReader):
    spatial = True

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


class SmolPictures(PictureReader):
    """One square tile a picture. Split, as the model ships, each would take 17."""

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
                f"vLLM runs SmolVLM only on {full_px} px pictures, and this one reads {side_px}: "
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
        fence = "<fake_token_around_image>"
        text = f"{fence}<global-img>{self.placeholder * self.token_count}{fence}"
        ids = tuple(self.tokenizer.encode(text, add_special_tokens=False))
        return ProcessedImage(image, ids, np.tile(np.arange(len(ids)), (3, 1)))


# The Pillow processors give the same pixels whether or not torchvision is installed.
_FAMILIES = {
    "idefics3": (SmolPictures, "Idefics3ImageProcessorPil"),
    "qwen2_5_vl": (QwenPictures, "Qwen2VLImageProcessorPil"),
    "qwen3_vl": (QwenPictures, "Qwen2VLImageProcessorPil"),
    "qwen3_vl_moe": (QwenPictures, "Qwen2VLImageProcessorPil"),
}


def picture_reader(
    source: str, tokenizer: Any, config: Any, max_pixels: int | None
) -> PictureReader | None:
    """None for a model that reads text alone."""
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
