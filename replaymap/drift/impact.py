"""What drift means for a run's scores, and for the places that tasks are about."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Final

import msgspec

from replaymap.agent.episode import Episode
from replaymap.agent.task import Task
from replaymap.core import ranks
from replaymap.core.messages import Request, Source
from replaymap.core.queries import Query
from replaymap.core.records import Place
from replaymap.drift.audit import Audit
from replaymap.drift.caller import Caller, Failure
from replaymap.drift.changes import Change, ChangeKind, changes_between, kinds_of
from replaymap.drift.fidelity import Fidelity
from replaymap.drift.followup import LiveHistory
from replaymap.drift.identity import SAME_PLACE_M
from replaymap.drift.plan import exchange_key_of
from replaymap.evaluation.runs import Run
from replaymap.geo.point import Box
from replaymap.providers.registry import PROVIDERS
from replaymap.scoring import tables
from replaymap.scoring.metrics import FARTHEST_M, Grades, summarise
from replaymap.scoring.protocols import Grade
from replaymap.snapshot.store import Snapshot
from replaymap.text.folding import fold

RECORDED: Final = (Source.RECORDED, Source.LIVE)
SIMULATED: Final = (Source.SIMULATED, Source.MISS)

_TASK_PLACE_M: Final = 50

EpisodeId = tuple[str, int | None]


# Runs


@dataclass(frozen=True)
class Exposure:
    """The episodes that would now see other evidence, and how far that could move the scores."""

    changed: list[str]
    """The ids of tasks with an episode that saw a reply which differs from live's."""
    unchecked: list[str]
    """Other tasks, with a call that the audit did not or could not check."""
    bounds: dict[str, tuple[float, float]]
    """Each score's worst-case and best-case value over those episodes."""


@dataclass(frozen=True)
class RunImpact:
    tasks: int
    scores: dict[str, float]
    drift: Exposure
    kinds: dict[str, list[ChangeKind]]
    """By task, the kinds of change in its recorded evidence."""
    labels: dict[str, list[str]]
    """By task, the names of the things that changed."""
    simulation: Exposure
    """The same for simulated calls. These include the simulator's error, so are not drift."""
    fidelity: Fidelity

    @property
    def table(self) -> tables.Rows:
        spans = {"given drift": self.drift.bounds, "given simulation": self.simulation.bounds}
        return tables.bounds(self.scores, spans)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"fidelity": self.fidelity.to_json()}


def requests_of(episodes: Iterable[Episode], sources: Collection[Source]) -> dict[str, Request]:
    """By key, the calls of these episodes that were answered from these sources."""
    receipts = (one for episode in episodes for one in episode.all_receipts)
    return {exchange_key_of(one.request): one.request for one in receipts if one.source in sources}


def run_impact(run: Run, audit: Audit, fidelity: Fidelity) -> RunImpact:
    """`audit` is of the run's recorded calls, and `fidelity` of its simulated ones."""
    findings = {key: found for found in audit.findings for key in found.audited.pages}
    checked = {key for audited in audit.checked for key in audited.pages}
    agrees = {exchange_key_of(trial.request): trial.agrees for trial in fidelity.trials}
    seen: dict[str, list[Change]] = {}
    for episode in run.transcripts:
        for key in requests_of([episode], RECORDED).keys() & findings.keys():
            seen.setdefault(episode.task, []).extend(findings[key].changes)
    return RunImpact(
        tasks=len(run.tasks),
        scores=_scores(run.grades),
        drift=_exposure(run, RECORDED, {key: key not in findings for key in checked}),
        kinds={task: kinds_of(changes) for task, changes in seen.items()},
        labels={task: sorted({one.label for one in changes}) for task, changes in seen.items()},
        simulation=_exposure(run, SIMULATED, agrees),
        fidelity=fidelity,
    )


def _exposure(run: Run, sources: Collection[Source], unchanged: dict[str, bool]) -> Exposure:
    changed: set[EpisodeId] = set()
    unchecked: set[EpisodeId] = set()
    for episode in run.transcripts:
        verdicts = {unchanged.get(key) for key in requests_of([episode], sources)}
        if verdicts - {True}:
            (changed if False in verdicts else unchecked).add((episode.task, episode.sample))
    worst = _scores(_assuming(run.grades, changed | unchecked, right=False))
    best = _scores(_assuming(run.grades, changed | unchecked, right=True))
    bounds = {name: (min(worst[name], best[name]), max(worst[name], best[name])) for name in worst}
    tasks = {task for task, _ in changed}
    return Exposure(sorted(tasks), sorted({task for task, _ in unchecked} - tasks), bounds)


def _assuming(grades: Grades, episodes: Collection[EpisodeId], *, right: bool) -> Grades:
    measured = {task.id for task in grades.tasks if grades.protocol.measures(task)}
    levels = {level: right for grade in grades.answers for level in grade.levels}
    distance_m = 0.0 if right else FARTHEST_M

    def assumed(grade: Grade) -> Grade:
        return msgspec.structs.replace(
            grade,
            distance_m=distance_m if grade.task in measured else None,
            levels=dict.fromkeys(grade.levels, right) or levels,
            dropped=False,
        )

    answers = [
        assumed(grade) if (grade.task, grade.sample) in episodes else grade
        for grade in grades.answers
    ]
    return replace(grades, answers=answers)


def _scores(grades: Grades) -> dict[str, float]:
    return tables.metric_values(summarise(grades))


# Tasks


@dataclass(frozen=True)
class TaskImpact:
    tasks: int
    checked: int
    """Tasks whose place live was asked about. The others have none that it can look up."""
    flagged: dict[str, list[Change]]
    """By task id, how its place was removed, closed, moved or renamed."""


def places_of(snapshot: Snapshot, tasks: Iterable[Task]) -> dict[str, Place]:
    """By task id, the place that its `name` column names, or else the named one at its label."""
    found = ((task.id, _place_of(snapshot, task)) for task in tasks)
    return {task: place for task, place in found if place and "/" not in place.id}


def _place_of(snapshot: Snapshot, task: Task) -> Place | None:
    if (spot := task.truth) is None:
        return None
    name = fold(task.extra.get("name", ""))
    ranked = []
    for place in snapshot.places.intersecting(Box.around(spot, SAME_PLACE_M)):
        if place.point and place.label and provider_of(place):
            is_named = name in map(fold, (place.label, *place.names.values())) if name else False
            gap_m = spot.distance_m(place.point)
            if is_named or (gap_m <= _TASK_PLACE_M and place.effective_rank == ranks.POI):
                ranked.append((not is_named, gap_m, place.key, place))
    return min(ranked)[-1] if ranked else None


def provider_of(place: Place) -> str:
    """The name of the provider that can look a place up, or "" if none can."""
    return next((name for name, one in PROVIDERS.items() if one.place_origin == place.origin), "")


def task_impact(
    snapshot: Snapshot, tasks: Sequence[Task], places: dict[str, Place], caller: Caller
) -> tuple[TaskImpact, list[Failure]]:
    checked, flagged = 0, {}
    failures: set[Failure] = set()
    for task, place in places.items():
        history = LiveHistory(snapshot, caller, PROVIDERS[provider_of(place)], Query())
        current = history.current(place)
        failures |= history.failures
        checked += current is not place
        if changes := list(_breaking_changes(place, current)):
            flagged[task] = changes
    return TaskImpact(len(tasks), checked, flagged), sorted(failures)


def _breaking_changes(place: Place, current: Place | None) -> Iterator[Change]:
    if current is None:
        yield Change.removed(place)
        return
    for change in changes_between(place, current):
        # An importer and a geocoder may pick different centres for one outline.
        inside = change.moved_to and place.extent and change.moved_to in place.extent
        if change.is_breaking and not inside:
            yield change
