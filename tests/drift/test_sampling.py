import random
from collections import Counter

import pytest

from replaymap.drift.sampling import interval, stratified


def test_each_stratum_gets_its_share_and_a_seed_repeats():
    items = range(1000)
    sample = stratified(items, 50, lambda n: n // 100, seed=1)
    assert len(set(sample)) == 50
    assert Counter(n // 100 for n in sample) == dict.fromkeys(range(10), 5)
    assert sample == stratified(items, 50, lambda n: n // 100, seed=1)
    assert set(sample) != set(stratified(items, 50, lambda n: n // 100, seed=2))


@pytest.mark.parametrize(("rate", "size"), [(0.05, 80), (0.3, 40), (0.3, 200)])
def test_the_interval_covers_the_full_rate_about_95_times_in_100(rate, size):
    draw = random.Random(0)
    population = [(n % 7, draw.random() < rate * (0.7 + n % 7 / 10)) for n in range(400)]
    truth = sum(drifted for _, drifted in population) / 400
    covered = 0
    for seed in range(600):
        sample = stratified(population, size, lambda item: item[0], seed)
        low, high = interval(sum(drifted for _, drifted in sample), size, 400)
        covered += low <= truth <= high
    assert 0.92 <= covered / 600 <= 0.98


def test_a_full_audit_is_exact_and_a_clean_sample_is_not():
    assert interval(3, 10, 10) == (0.3, 0.3)
    assert interval(0, 100, 10**9) == pytest.approx((0, 0.037), abs=1e-4)
