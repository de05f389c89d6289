"""Dealing a mini-batch's sequences out to ranks by their tokens, wherever they were sampled."""

import itertools
from collections.abc import Sequence

from replaymap.models.tokens import Tokens
from replaymap.training.learner import pack


def deal(sequences: Sequence[Tokens], micro_batch_tokens: int, rank_count: int) -> list[list[int]]:
    """For each rank, the indexes of its sequences.

    All ranks make as many passes as the busiest, so whole micro-batches are dealt evenly. Each rank
    gets neighbours, since the episodes of a group share their prompt.
    """
    batches = pack(sequences, micro_batch_tokens)
    if len(batches) < rank_count:
        batches = [[index] for index in range(len(sequences))]
    cuts = [len(batches) * rank // rank_count for rank in range(rank_count + 1)]
    return [[*itertools.chain(*batches[start:end])] for start, end in itertools.pairwise(cuts)]
