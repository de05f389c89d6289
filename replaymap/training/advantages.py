"""Group-relative advantages: GRPO's, and those of pass@k policy optimisation (PKPO)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from replaymap.training.recipe import Grpo

_EPSILON = 1e-4


def advantages(rewards: Sequence[float], settings: Grpo) -> list[float]:
    """One group's advantages. They are exactly zero if its rewards are all equal."""
    values = np.array(rewards, dtype=np.float64)
    # The mean of equal rewards need not equal them, to the last bit.
    if values.min() == values.max():
        return [0.0] * len(values)
    if settings.advantage == "grpo":
        gains = values - values.mean()
    else:
        gains = best_of_k_gains(values, settings.k or len(values))
    if settings.scale_advantages:  # Dr. GRPO does not.
        # Without a floor, a tiny shaping reward among failures would count as much as a success.
        gains /= max(values.std(ddof=1), settings.min_spread) + _EPSILON
    return list(map(float, gains))


def best_of_k_gains(rewards: NDArray[np.float64], k: int) -> NDArray[np.float64]:
    """PKPO's leave-one-out gain: what a reward adds to the best of k, over all sets with it.

    With k as the whole group, only the best episode gains: its lead over the second.
    """
    others = math.comb(len(rewards) - 1, k - 1)
    # The chance that the reward of each rank, from the lowest, is the best of the other k - 1.
    chances = np.array([math.comb(rank, k - 2) / others for rank in range(len(rewards))])
    gains: NDArray[np.float64] = np.maximum(rewards[:, None] - np.sort(rewards), 0) @ chances
    return gains
