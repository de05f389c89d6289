import itertools
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.training.advantages import advantages
from replaymap.training.recipe import Grpo, TaskSet

groups = st.lists(st.sampled_from([0, 0.1, 0.2, 0.6, 1]), min_size=3, max_size=7)


def settings(**fields):
    return Grpo(batch=1, learning_rate=1, tasks=(TaskSet(path="-"),), **fields)


@pytest.mark.parametrize("fields", [{}, {"advantage": "pass@k"}, {"advantage": "pkpo", "k": 2}])
def test_equal_rewards_in_mid_range_give_exactly_no_advantage(fields):
    assert advantages([0.1] * 7, settings(**fields)) == [0] * 7


def test_a_trace_of_shaping_among_failures_stays_a_trace():
    shaped = [0, -0.001, -0.002, -0.0005]
    assert max(map(abs, advantages(shaped, settings()))) < 0.06
    assert max(map(abs, advantages(shaped, settings(min_spread=0)))) > 1


def test_the_floor_leaves_the_ladders_smallest_success_in_sixteen_alone():
    rewards = [0.1] + [0] * 15
    assert advantages(rewards, settings()) == advantages(rewards, settings(min_spread=0))


def test_pass_at_k_credits_only_the_best_episodes_lead():
    rewards = [0.2, 1, 0.6, 0]
    lead = 0.4 / (statistics.stdev(rewards) + 1e-4)
    assert advantages(rewards, settings(advantage="pass@k")) == pytest.approx([0, lead, 0, 0])


@given(groups, st.integers(2, 3))
def test_pkpo_is_the_mean_gain_to_the_best_over_every_set_of_k(rewards, k):
    def gain(index):
        others = itertools.combinations(rewards[:index] + rewards[index + 1 :], k - 1)
        return statistics.fmean(max(rewards[index], *rest) - max(rest) for rest in others)

    expected = [gain(i) / (statistics.stdev(rewards) + 1e-4) for i in range(len(rewards))]
    assert advantages(rewards, settings(advantage="pkpo", k=k)) == pytest.approx(expected)
