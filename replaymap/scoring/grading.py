"""Grading a set of answers, with the geocoder and the judge that they need."""

import functools
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from replaymap.agent.episode import Episode
from replaymap.agent.geocoding import resolve, resolve_area
from replaymap.agent.task import Task
from replaymap.agent.tool import ToolContext
from replaymap.backends.base import Backend
from replaymap.scoring.judges import CachedModel, ModelCall, extracted, judged
from replaymap.scoring.metrics import Grades
from replaymap.scoring.protocols import FAIR, Prediction, Protocol


def predictions_of(
    tasks: Iterable[Task], episodes: Sequence[Episode], verifications: Iterable[ModelCall]
) -> list[Prediction]:
    by_id = {task.id: task for task in tasks}
    answers = [Prediction.of_episode(by_id[episode.task], episode) for episode in episodes]
    first = {answer.task.id: answer for answer in reversed(answers)}
    for call in verifications:
        if call.failure:  # The verifier made no choice, so the first episode's answer stands.
            answer = replace(first[call.task], sample=None, failure=f"verifier {call.failure}")
        else:
            answer = Prediction(by_id[call.task], call.reply, episodes[0].datum, None)
        answers.append(replace(answer, among=call.among))
    return answers


def grade_all(
    predictions: Sequence[Prediction],
    protocol: Protocol,
    backend: Backend | None = None,
    judge: CachedModel | None = None,
) -> Grades:
    """Names that no episode has resolved go to the gazetteer, then to any backend."""
    geocoder = functools.cache(
        functools.partial(resolve, ToolContext(backend)) if backend else resolve_area
    )
    guesses = [protocol.read(prediction, geocoder) for prediction in predictions]
    # An agent that was asked for coordinates is not penalised for naming no city.
    named = 2 * sum(bool(guess.place) for guess in guesses if guess) > sum(map(bool, guesses))
    by_level = protocol is not FAIR or named or judge is not None
    grades = [
        protocol.grade(prediction, guess, by_level=by_level or prediction.task.point is None)
        for prediction, guess in zip(predictions, guesses, strict=True)
    ]
    tasks = {prediction.task.id: prediction.task for prediction in predictions}
    if judge:
        grades = judged(protocol, predictions, grades, judge)
        if protocol.extracts:
            grades = extracted(protocol, predictions, grades, judge, geocoder)
    return Grades(protocol, list(tasks.values()), grades)
