"""A model's own forward pass and `generate`, for every model that can't run on a prefix tree."""

import inspect
import logging
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch
import transformers

from replaymap.errors import InputError, input_errors
from replaymap.models.network import (
    MODEL_ERRORS,
    EmbeddingCache,
    Network,
    TreeMismatchError,
    no_cudnn_attention,
    token_logprobs,
)
from replaymap.models.tokens import Tokens
from replaymap.models.vision import ImageProcessor

log = logging.getLogger(__name__)

# Two sequences whose first three tokens are the same.
_PROBES = ((70, 71, 72, 73, 74, 75), (70, 71, 72, 80, 81, 82))


class StockNetwork(torch.nn.Module):
    """Runs one sequence at a time through the unchanged model.

    With `always_encodes`, a sequence that has no image gets a blank one after its last token.
    Training the vision encoder needs that, and so does ZeRO 3, whose ranks must stay in step.
    """

    def __init__(
        self, model: Any, image_processor: ImageProcessor | None, *, always_encodes: bool = False
    ) -> None:
        super().__init__()
        self.model, self.image_processor = model, image_processor
        self._always_encodes = always_encodes
        self._selects_logits = "logits_to_keep" in inspect.signature(model.forward).parameters

    def forward(self, sequences: Sequence[Tokens], temperature: float = 1.0) -> torch.Tensor:
        """The log-probability of each token at a loss position, concatenated over sequences."""
        return torch.cat([self._logprobs(tokens, temperature) for tokens in sequences])

    @no_cudnn_attention()
    def generate(
        self,
        context: Tokens,
        choose: Callable[[torch.Tensor], int],
        max_tokens: int,
        stop_ids: Collection[int],
    ) -> None:
        """Decodes with the model's own KV cache. `choose` picks each token from its logits."""

        def force(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
            forced = torch.full_like(logits, -torch.inf)
            forced[0, choose(logits)] = 0
            return forced

        # Or the model's own penalties and filters would come before `choose`.
        settings: Any = transformers.GenerationConfig
        self.model.generation_config = settings(
            max_new_tokens=max_tokens, eos_token_id=list(stop_ids), pad_token_id=min(stop_ids)
        )
        self.model.generate(**self._inputs(context), logits_processor=[force], use_cache=True)

    @torch.no_grad()
    def check(self, run: Callable[[Sequence[Tokens]], torch.Tensor]) -> None:
        """Refuses a model that fails, is random or looks ahead. `run` is this, or its engine."""
        refusal = f"{self.model.config.model_type} models are not supported"
        with input_errors(f"{refusal}: their forward pass fails with", *MODEL_ERRORS):
            start = self._blank() if self.image_processor else Tokens()
            first, second = (
                run([start + Tokens(ids, loss_positions=(1, 2, 5))])[:2] for ids in _PROBES
            )
        tolerance = 1e-4 if self.model.dtype == torch.float32 else 0.5
        if not torch.allclose(first, second, atol=tolerance, rtol=0):
            raise InputError(f"{refusal}: their logits are random, or depend on later tokens")

    @no_cudnn_attention()
    def _logprobs(self, tokens: Tokens, temperature: float) -> torch.Tensor:
        context = tokens.context()
        if self.image_processor and self._always_encodes and not context.images:
            context += self._blank()
        positions = torch.tensor(tokens.loss_positions, device=self.model.device)
        inputs = self._inputs(context) | {"use_cache": False}
        if self._selects_logits:
            logits = self.model(**inputs, logits_to_keep=positions - 1).logits[0]
        else:
            logits = self.model(**inputs).logits[0, positions - 1]
        return token_logprobs(logits, positions.new_tensor(tokens.ids)[positions], temperature)

    def _blank(self) -> Tokens:
        assert self.image_processor
        blank = self.image_processor.blank()
        return Tokens(blank.ids, images=((0, blank),))

    def _inputs(self, tokens: Tokens) -> dict[str, Any]:
        ids = torch.tensor([tokens.ids])
        inputs = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if self.image_processor and tokens.images:
            inputs |= self.image_processor.model_inputs(ids, [image for _, image in tokens.images])
        # This casts only floating-point tensors.
        return dict(transformers.BatchFeature(inputs).to(self.model.device, dtype=self.model.dtype))


def open_network(
    model: Any, image_processor: ImageProcessor | None, embedding_cache: EmbeddingCache | None
) -> Network | StockNetwork:
    """The prefix tree where it equals the model's own forward pass, and that pass elsewhere."""
    try:
        return Network(model, image_processor, embedding_cache)
    except TreeMismatchError as error:
        log.info("%s. So it runs one sequence at a time.", error)
    return StockNetwork(model, image_processor, always_encodes=embedding_cache is None)
