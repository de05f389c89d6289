import itertools
import json
import math
import random

import numpy as np
import pytest
from msgspec.structs import astuple
from scipy import stats
from statsmodels.discrete.discrete_model import Logit

from replaymap.agent.answers import Guess
from replaymap.agent.episode import Episode, Stop, Turn
from replaymap.agent.task import Task
from replaymap.agent.tool import Observation, ToolCall
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.scoring.analysis import analysis_of, characteristic_terms, logistic_fit
from replaymap.scoring.metrics import Grades, summarise
from replaymap.scoring.protocols import PROTOCOLS, Grade

HERE = Point(0, 0)


def north(km):
    return Guess(Point(math.degrees(km / 6371), 0))


def test_the_statistics_are_those_of_scipy_and_statsmodels():
    rng = np.random.default_rng(0)
    first_km, moves, chars = (
        rng.lognormal(5, 1, 80),
        rng.integers(1, 6, 80),
        rng.integers(1, 99, 80),
    )
    last_km = first_km * rng.uniform(0, 2, 80) / moves
    right = last_km < 50
    episodes, grades = [], []
    for n in range(80):
        move = Turn(
            (), "", False, False, ToolCall("MOVE_FORWARD", {}), Observation(""), north(first_km[n])
        )
        reply = json.dumps({"reasoning": "x" * chars[n], "guess": "not reasoning"})
        turns = (*[move] * moves[n], Turn((), reply, guess=north(last_km[n])))
        episodes.append(
            Episode(
                task=str(n),
                task_hash="",
                datum=Datum.WGS84,
                turns=turns,
                stop=Stop.ANSWERED,
                reward=0,
            )
        )
        grades.append(
            Grade(str(n), 0, north(last_km[n]), 1000 * last_km[n], {"city": bool(right[n])})
        )
    tasks = [Task(id=str(n), point=HERE, country="Ghana") for n in range(80)]
    found = analysis_of(episodes, Grades(PROTOCOLS["geoagent"], tasks, grades))

    for ours, xs, ys in (
        (found.correlations["MOVE_FORWARD"]["error_km"], moves, last_km),
        (found.correlations["actions"]["city"], moves, right * 1.0),
        (found.correlations["reasoning_chars"]["city"], chars, right * 1.0),
        (found.first_guess.with_last_error, first_km, last_km),
    ):
        assert astuple(ours) == pytest.approx(
            (80, *stats.pearsonr(xs, ys), *stats.spearmanr(xs, ys))
        )
    assert "rotations" not in found.correlations
    fit = Logit(right * 1.0, np.column_stack((np.ones(80), np.log1p(first_km)))).fit(disp=False)
    assert astuple(found.first_guess.right_city) == pytest.approx(
        (*fit.params, fit.bse[1], fit.pvalues[1])
    )
    assert found.first_guess.median_km["right"] == pytest.approx(np.median(first_km[right]))


@pytest.mark.parametrize("ys", [[True] * 4, [True, True, False, False], [False, True, True, True]])
def test_separated_classes_have_no_fit(ys):
    assert logistic_fit([1, 2, 2, 3], ys) is None


def test_characteristic_terms_are_by_tf_idf():
    found = characteristic_terms({"Peru": ["the llama", "llama"], "Oman": ["The wadi"]})
    assert found["Peru"] == pytest.approx({"llama": math.log(2) / 2, "the llama": math.log(2) / 4})
    assert list(found["Oman"]) == ["wadi", "the wadi"]


@pytest.mark.parametrize("k", [2, 4, 8])
def test_pass_at_k_is_the_mean_over_every_subset(k):
    rng = random.Random(k)
    right = [[rng.random() < n / 10 for _ in range(8)] for n in range(6)]
    answers = [
        Grade(str(n), at, None, 0.0 if hit else 1e6)
        for n, row in enumerate(right)
        for at, hit in enumerate(row)
    ]
    grades = Grades(PROTOCOLS["fair"], [Task(id=str(n), point=HERE) for n in range(6)], answers)
    expected = np.mean([any(subset) for row in right for subset in itertools.combinations(row, k)])
    assert summarise(grades, k=k).accuracy["2km"] == round(100 * expected, 2)
    best = summarise(grades.first(k), best=True)
    assert best.accuracy["2km"] == round(100 * np.mean([any(row[:k]) for row in right]), 2)
