"""The GRPO objective, a token at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from replaymap.training.recipe import Grpo

_MAX_CORRECTION = 2.0


class TokenLosses(NamedTuple):
    loss: torch.Tensor
    kl: torch.Tensor
    clipped: torch.Tensor


def grpo_losses(
    logprobs: torch.Tensor,
    advantages: torch.Tensor,
    settings: Grpo,
    *,
    old: torch.Tensor,
    reference: torch.Tensor | None = None,
    sampled: torch.Tensor | None = None,
) -> TokenLosses:
    """`old` is the policy before this step's updates, and `sampled` what the sampler made of it.

    Given `sampled`, each token is weighted for having come from a slightly different policy.
    """
    ratio = (logprobs - old).exp()
    bounded = ratio.clamp(1 - settings.clip, 1 + (settings.clip_high or settings.clip))
    loss = -torch.minimum(ratio * advantages, bounded * advantages)
    if sampled is not None:
        loss = loss * (old - sampled).exp().clamp(max=_MAX_CORRECTION)
    drift = torch.zeros_like(logprobs) if reference is None else reference - logprobs
    kl = drift.expm1() - drift
    return TokenLosses(loss + settings.kl * kl, kl, bounded * advantages < ratio * advantages)


def token_weights(
    own_counts: Sequence[int], all_counts: Sequence[int], settings: Grpo
) -> list[float]:
    """What one token of each of this rank's episodes weighs in the mean over every rank's.

    The counts are of tokens that bear a loss, so a masked token is in no denominator.
    """
    if settings.average == "token":
        return [1 / max(1, sum(all_counts))] * len(own_counts)
    return [1 / max(1, count * len(all_counts)) for count in own_counts]
