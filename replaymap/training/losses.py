"""The per-token GRPO loss: a clipped surrogate objective and a KL penalty."""

from collections.abc import Sequence
from typing import NamedTuple

import torch

from replaymap.training.recipe import Grpo

# Bounds on one token's part in the gradient. All four are verl's.
_MAX_CORRECTION = 2.0
_DUAL_CLIP = 3.0
_MAX_KL = 10.0
_MAX_LOG_RATIO = 20.0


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
    lengths: Sequence[int] = (),
) -> TokenLosses:
    """The arguments are per token. `old` has log-probabilities from before this step's updates.

    `sampled` has the sampler's own. Given those, truncated importance sampling corrects for the
    numerical differences between the sampler and the trainer. `lengths` splits the tokens into
    sequences, for GSPO, whose ratio is the geometric mean over a sequence.
    """
    change = logprobs - old
    if settings.ratio == "sequence":
        change = torch.cat(
            [part.mean().expand_as(part) for part in torch.split(change, [*lengths])]
        )
    ratio = change.clamp(max=_MAX_LOG_RATIO).exp()
    highest = 1 + (settings.clip_high or settings.clip)
    # PPO's clip leaves the ratio of a token with a negative advantage unbounded. Dual clip caps it.
    bounded = torch.where(
        advantages >= 0,
        ratio.clamp(max=highest),
        ratio.clamp(1 - settings.clip, max(_DUAL_CLIP, highest)),
    )
    loss = -bounded * advantages
    if sampled is not None:
        loss = loss * (old - sampled).exp().clamp(max=_MAX_CORRECTION)
    log_ratio = torch.zeros_like(logprobs) if reference is None else reference - logprobs
    log_ratio = log_ratio.clamp(max=_MAX_LOG_RATIO)
    kl = (log_ratio.expm1() - log_ratio).clamp(max=_MAX_KL)  # The k3 estimator.
    return TokenLosses(loss + settings.kl * kl, kl, bounded * advantages != ratio * advantages)


def token_weights(
    local_counts: Sequence[int], all_counts: Sequence[int], settings: Grpo
) -> list[float]:
    """The weight of a token of each of this rank's episodes, in the mean over all ranks.

    The counts are of tokens that have a loss, so a masked token is in no denominator.
    """
    if settings.average == "token":
        return [1 / max(1, sum(all_counts))] * len(local_counts)
    return [1 / max(1, count * len(all_counts)) for count in local_counts]
