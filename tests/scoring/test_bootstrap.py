import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.scoring import bootstrap
from replaymap.scoring.bootstrap import Average

ORACLES = {
    Average.MEAN: statistics.fmean,
    Average.MEDIAN: statistics.median,
    Average.LOWER_MEDIAN: statistics.median_low,
}
CELL = st.none() | st.integers(0, 9)


@given(st.lists(st.tuples(CELL, CELL, st.integers(0, 3)), min_size=1), st.sampled_from(Average))
def test_a_weighted_average_is_that_of_the_repeated_values(rows, average):
    rows = [(5, None, 1), *rows]
    table = np.array(rows, dtype=float)
    repeated = [cell for *cells, times in rows for cell in cells * times if cell is not None]
    figure = bootstrap.statistic(table[:, :2], average)(table[None, :, 2])
    assert figure[0] == pytest.approx(ORACLES[average](repeated))


def share_interval(hits):
    mean = bootstrap.statistic(100.0 * np.asarray(hits).reshape(len(hits), -1), Average.MEAN)
    return bootstrap.share_interval(bootstrap.estimates([mean], len(hits))[1][0], len(hits))


def test_intervals_cover_the_true_share_about_95_times_in_100():
    random = np.random.RandomState(1)
    intervals = [share_interval(random.rand(100) < 0.3) for _ in range(200)]
    assert 180 <= sum(low <= 30 <= high for low, high in intervals) <= 198


def test_repeating_each_task_s_answer_does_not_narrow_the_interval():
    hits = np.arange(50) % 3 == 0
    assert share_interval(np.tile(hits[:, None], 8)) == pytest.approx(share_interval(hits))


def test_a_few_tasks_all_right_or_all_wrong_are_no_certainty():
    assert share_interval([0] * 10) == pytest.approx((0, 30.85), abs=0.01)
    assert share_interval([1] * 10) == pytest.approx((69.15, 100), abs=0.01)
