"""GeoAgent's analyses: the first guess, behaviour against outcome, and each country's words."""

import heapq
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median
from typing import Final

import msgspec
import numpy as np

from replaymap.agent.answers import json_object
from replaymap.agent.episode import Episode
from replaymap.agent.task import with_estimated_names
from replaymap.errors import needs_extra
from replaymap.scoring.episode_stats import ErrorPath, actions_of, error_paths
from replaymap.scoring.metrics import Grades
from replaymap.text.tokens import tokenize

_NOT_REASONING: Final = re.compile(r"<(tool_call|answer)>.*?(</\1>|\Z)|</?think>", re.S)
_TERMS_KEPT: Final = 10
_NEWTON_STEPS: Final = 100

_Values = Mapping[str, float]


class Correlation(msgspec.Struct, frozen=True):
    """With two-sided p-values."""

    n: int
    pearson: float
    pearson_p: float
    spearman: float
    spearman_p: float


class LogisticFit(msgspec.Struct, frozen=True):
    intercept: float
    slope: float
    standard_error: float
    p: float
    """Of the slope, by Wald's test."""


class FirstGuess(msgspec.Struct, frozen=True):
    """How the error of an episode's first guess predicts its last."""

    n: int
    median_km: dict[str, float]
    """In episodes that ended with the `right` city and with a `wrong` one."""
    with_last_error: Correlation | None
    right_city: LogisticFit | None
    """Of ending with the right city, on ln(1 + km)."""


class Analysis(msgspec.Struct, frozen=True):
    first_guess: FirstGuess | None
    """For agents that guess as they go."""
    correlations: dict[str, dict[str, Correlation]]
    """By behaviour, then by outcome. What never varies is left out."""
    words: dict[str, dict[str, float]]
    """By the label's country, the words and word pairs of the reasoning with the highest TF-IDF."""


def analysis_of(episodes: Sequence[Episode], grades: Grades) -> Analysis:
    outcomes = _outcomes(grades)
    counted = [episode for episode in episodes if (episode.task, episode.sample) in outcomes]
    countries = {task.id: with_estimated_names(task).country for task in grades.tasks}
    texts: dict[str, list[str]] = defaultdict(list)
    for episode in counted:
        if country := countries[episode.task]:
            texts[country] += (_reasoning(turn.reply) for turn in episode.turns)
    return Analysis(
        _first_guess(error_paths(counted, grades)),
        _correlations([(_behaviour(each), outcomes[each.task, each.sample]) for each in counted]),
        characteristic_terms(texts),
    )


def correlation(xs: Sequence[float], ys: Sequence[float]) -> Correlation | None:
    """None for fewer than three pairs, or if either side is constant."""
    with needs_extra("analysis"):
        from scipy import stats

    if len(xs) < 3 or len(set(xs)) == 1 or len(set(ys)) == 1:
        return None
    return Correlation(len(xs), *map(float, (*stats.pearsonr(xs, ys), *stats.spearmanr(xs, ys))))


def logistic_fit(xs: Sequence[float], ys: Sequence[bool]) -> LogisticFit | None:
    """Maximum likelihood by Newton's method. None if x separates the classes: no maximum exists."""
    x, y = np.array(xs, dtype=float), np.array(ys, dtype=bool)
    if y.all() or not y.any() or x[y].max() <= x[~y].min() or x[~y].max() <= x[y].min():
        return None
    design, weights = np.column_stack((np.ones_like(x), x)), np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chance = (1 + np.tanh(design @ weights / 2)) / 2
        covariance = np.linalg.pinv(design.T * (chance * (1 - chance)) @ design)
        weights += (step := covariance @ design.T @ (y - chance))
        if np.abs(step).max() < 1e-9:
            (intercept, slope), error = weights.tolist(), math.sqrt(covariance[1, 1])
            return LogisticFit(
                intercept, slope, error, math.erfc(abs(slope / error) / math.sqrt(2))
            )
    return None


def characteristic_terms(texts: Mapping[str, Sequence[str]]) -> dict[str, dict[str, float]]:
    """TF-IDF with one document for each key: a term's share there, times ln(N / documents with it).

    A term that every document has scores 0, which does the work of a list of stop words.
    """
    counts: dict[str, Counter[str]] = {key: Counter() for key in sorted(texts)}
    for key, terms in counts.items():
        for text in texts[key]:
            words = [word for word in tokenize(text) if not word.isdigit()]
            terms.update([*words, *map(" ".join, itertools.pairwise(words))])
    documents = Counter(term for terms in counts.values() for term in terms)
    found = {}
    for key, terms in counts.items():
        total = terms.total()
        scores = {t: n / total * math.log(len(counts) / documents[t]) for t, n in terms.items()}
        highest = heapq.nlargest(_TERMS_KEPT, scores, key=scores.__getitem__)
        found[key] = {term: scores[term] for term in highest if scores[term]}
    return found


def _first_guess(paths: Sequence[ErrorPath]) -> FirstGuess | None:
    if not paths:
        return None
    graded = [(city, km[0]) for city, km in paths if city is not None]
    medians = {
        name: median(errors_km)
        for name, outcome in (("right", True), ("wrong", False))
        if (errors_km := [km for city, km in graded if city is outcome])
    }
    return FirstGuess(
        len(paths),
        medians,
        correlation([km[0] for _, km in paths], [km[-1] for _, km in paths]),
        logistic_fit([math.log1p(km) for _, km in graded], [city for city, _ in graded]),
    )


def _reasoning(reply: str) -> str:
    """A reply without its tool call and its answer. Of JSON, `observations` and `reasoning`."""
    text = _NOT_REASONING.sub("", reply)
    start, end = text.find("{"), text.rfind("}") + 1
    if fields := json_object(text[start:end]):
        kept = (str(fields.get(name) or "") for name in ("observations", "reasoning"))
        text = " ".join(filter(None, (text[:start], *kept, text[end:])))
    return text.strip()


def _behaviour(episode: Episode) -> _Values:
    calls = actions_of(episode)
    return {
        "reasoning_chars": sum(len(_reasoning(turn.reply)) for turn in episode.turns),
        "actions": len(calls),
        "rotations": sum(name.startswith("ROTATE") for name in calls),
    } | Counter(calls)


def _outcomes(grades: Grades) -> dict[tuple[str, int | None], _Values]:
    """Of each answer that counts. Its error is the one that the protocol's mean takes."""
    return {
        (grade.task, grade.sample): {level: float(right) for level, right in grade.levels.items()}
        | ({} if math.isnan(error_m) else {"error_km": error_m / 1000})
        for row, errors_m in zip(grades.rows, grades.errors_m, strict=True)
        for grade, error_m in zip(row, errors_m, strict=False)
        if not grade.dropped
    }


def _correlations(pairs: Sequence[tuple[_Values, _Values]]) -> dict[str, dict[str, Correlation]]:
    behaviours = dict.fromkeys(name for behaviour, _ in pairs for name in behaviour)
    outcomes = dict.fromkeys(name for _, outcome in pairs for name in outcome)
    found: dict[str, dict[str, Correlation]] = {}
    for x, y in itertools.product(behaviours, outcomes):
        known = [(behaviour.get(x, 0), outcome[y]) for behaviour, outcome in pairs if y in outcome]
        if result := correlation(*zip(*known, strict=True)):
            found.setdefault(x, {})[y] = result
    return found
