"""Supervised fine-tuning on a teacher's replies."""

from collections.abc import Sequence

import torch

from replaymap.errors import InputError
from replaymap.models.tokens import Tokens
from replaymap.training.conversations import Example
from replaymap.training.learner import Learner
from replaymap.training.metrics import Metrics
from replaymap.training.recipe import Stage


class SftSteps:
    def __init__(self, settings: Stage, learner: Learner) -> None:
        self.learner, self.ranks = learner, learner.ranks
        self.context_tokens = settings.context_within(learner.folder.context_tokens)

    def __call__(
        self, examples: Sequence[Example], learning_rate: float, seed: int, metrics: Metrics
    ) -> None:
        """One step, on the mean cross-entropy over the reply tokens of the whole batch."""
        sequences: list[Tokens] = []
        for example in self.ranks.share(examples):
            whole = self.learner.folder.chat.encode(example.imitated)
            metrics.add("truncated", len(whole) > self.context_tokens)
            if (tokens := whole.within(self.context_tokens)).loss_positions:
                sequences.append(tokens)
        count = sum(self.ranks.gather([len(tokens.loss_positions) for tokens in sequences]))

        if not count and not all(example.unfinished for example in examples):
            raise InputError(
                f"no reply of a whole batch starts within context_tokens = {self.context_tokens}"
            )

        def loss(indexes: list[int], logprobs: torch.Tensor) -> torch.Tensor:
            part = -logprobs.sum() / count
            metrics.add_total("loss", part.item())
            return part

        with metrics.phase("update"):
            metrics.add("grad_norm", self.learner.update(sequences, loss, learning_rate))
