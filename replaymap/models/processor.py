"""Images for any vision model, through its own Hugging Face processor."""

import functools
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from replaymap.errors import InputError
from replaymap.models.chat import Image
from replaymap.models.vision import ImageProcessor, ProcessedImage

_CACHED_SEQUENCES = 4


class _VideoSettings(dict[str, Any]):
    """Takes the place of a video processor, which needs torchvision. It is only ever saved."""

    _auto_class = None
    model_input_names = ()


def open_processor(source: str, tokenizer: Any, config: Any) -> Any:
    """The processor that `AutoProcessor` would load, for text and images alone."""
    stored = transformers.ProcessorMixin.get_processor_dict(source)[0]
    name = stored.get("processor_class") or tokenizer.init_kwargs.get("processor_class")
    stock: Any = getattr(transformers, name or "", None)
    by_config: Any = transformers.PROCESSOR_MAPPING
    stock = stock or by_config.get(type(config), None)
    if stock is None:
        raise InputError(f"transformers has no processor for {config.model_type} models")
    # The Pillow backend gives the same pixels whether or not torchvision is installed.
    images: Any = AutoImageProcessor
    parts = {
        "image_processor": images.from_pretrained(source, backend="pil", trust_remote_code=False)
    }
    if "video_processor" in stock.get_attributes():
        parts["video_processor"] = _VideoSettings(stored.get("video_processor") or {})
    arguments = [(parts | {"tokenizer": tokenizer}).get(name) for name in stock.get_attributes()]
    methods = {
        "check_argument_for_proper_class": lambda *_: None,
        # Before version 5.25, transformers would load the parts again. vLLM needs such a version.
        "_get_arguments_from_pretrained": lambda *_, **__: arguments,
    }
    unchecked = type(stock.__name__, (stock,), methods)
    return unchecked.from_pretrained(source, trust_remote_code=False, **parts)  # type: ignore[attr-defined]


class StockImageProcessor(ImageProcessor):
    """Asks the model's processor what each image becomes, so it knows no family's layout."""

    fits_tree = False

    def __init__(self, tokenizer: Any, config: Any, whole: Any) -> None:
        if not getattr(whole, "image_token", None):
            raise InputError(f"the processor of {config.model_type} models has no image token")
        super().__init__(tokenizer, config, whole.image_processor, str(whole.image_token))
        self.whole, self._is_limited = whole, False
        self._added = set(tokenizer.added_tokens_decoder)
        self._together = functools.lru_cache(_CACHED_SEQUENCES)(self._process_together)
        self.cache_decoded()

    def limit(self, max_pixels: int) -> None:
        if not hasattr(self.processor, "merge_size") or not self.processor.size.shortest_edge:
            raise InputError(
                f"{self.config.model_type} models choose their own image size: leave out max_pixels"
            )
        # GLM counts an image's pixels once for each frame of a patch.
        is_glm = type(self.processor).__name__.startswith("Glm")
        super().limit(max_pixels * (self.processor.temporal_patch_size if is_glm else 1))
        self._is_limited = True

    @property
    def vllm_settings(self) -> dict[str, Any]:
        if any(self.blank().margins):
            raise InputError(
                f"{self.config.model_type} models put text around an image, which vLLM would "
                "add a second time: use transformers, or a server"
            )
        return super().vllm_settings if self._is_limited else {}

    def save(self, folder: Path, template: str) -> None:
        super().save(folder, template)
        self.whole.chat_template = template
        self.whole.save_pretrained(folder)

    def process(self, text: str, images: tuple[Image, ...]) -> dict[str, Any]:
        """The processor's output for one text, which has a placeholder for each image."""
        pixels = [[self.decode(image) for image in images]]
        return dict(
            self.whole(text=[text], images=pixels, add_special_tokens=False, return_tensors="pt")
        )

    def model_inputs(self, ids: torch.Tensor, images: list[ProcessedImage]) -> dict[str, Any]:
        """Takes the pixels from the processor, and token types by the ids that it gave them to."""
        inputs = dict(self._together(tuple(image.image for image in images)))
        known = inputs.pop("input_ids")
        inputs.pop("attention_mask", None)
        for name in [name for name in inputs if name.endswith("token_type_ids")]:
            by_id = known.new_zeros(int(max(known.max(), ids.max())) + 1)
            by_id[known] = inputs[name].long()
            inputs[name] = by_id[ids]
        return inputs

    def _process_together(self, images: tuple[Image, ...]) -> dict[str, Any]:
        return self.process(self.placeholder * len(images), images)

    def _read(self, image: Image) -> ProcessedImage:
        ids = self._together((image,))["input_ids"][0].tolist()
        added = [index for index, token in enumerate(ids) if token in self._added]
        # Gemma's line breaks are added tokens too, but not special ones.
        special = [i for i in added if self.tokenizer.decode(ids[i]).strip()]
        start, end = special[0], special[-1] + 1
        margins = self.tokenizer.decode(ids[:start]), self.tokenizer.decode(ids[end:])
        offsets = np.tile(np.arange(end - start), (3, 1))
        return ProcessedImage(image, tuple(ids[start:end]), offsets, margins)
