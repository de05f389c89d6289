import itertools
import math

from hypothesis import given, settings
from hypothesis import strategies as st

from replaymap.models.tokens import Tokens
from replaymap.training.balancing import deal
from replaymap.training.learner import pack


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.lists(st.integers(1, 30), max_size=4), max_size=8), st.integers(1, 6))
def test_each_sequence_goes_to_one_rank_and_the_passes_are_shared_evenly(groups, rank_count):
    sequences = [
        Tokens((task,) * 10) + Tokens.written([100 + sample] * length)
        for task, lengths in enumerate(groups)
        for sample, length in enumerate(lengths)
    ]
    shares = deal(sequences, 50, rank_count)
    assert [*itertools.chain(*shares)] == [*range(len(sequences))]
    passes = [len(pack([sequences[index] for index in share], 50)) for share in shares]
    assert len(passes) == rank_count
    assert sum(map(bool, passes)) == min(rank_count, len(sequences))
    if (total := len(pack(sequences, 50))) >= rank_count:
        assert max(passes) == math.ceil(total / rank_count)
