"""What `eval` and `score` report: the figures, and what they may be compared with."""

from collections.abc import Iterator, Sequence

import msgspec

from replaymap.agent.data_gaps import DataGaps
from replaymap.agent.episode import Episode
from replaymap.evaluation.lock import Lock
from replaymap.scoring.episode_stats import EpisodeStats, conduct, tally
from replaymap.scoring.metrics import Comparison, Grades, Scores, summarise
from replaymap.scoring.protocols import FAIR, PROTOCOLS, Protocol


class Data(msgspec.Struct, frozen=True, kw_only=True):
    """What a run's tools answered from."""

    snapshot: str
    live: bool
    origins: list[str]
    """Whose data it holds. The lock has their terms."""
    restricted: list[str]
    """The origins whose terms limit sharing what the run holds."""
    tasks_recorded_for: int
    tasks_trained_on: int | None
    no_data: DataGaps | None


class Results(Scores, frozen=True, kw_only=True):
    """What `evaluate` and `score` return: `accuracy` in percent by distance, and other metrics.

    With several samples for each task, the top-level metrics are pass@1.
    """

    protocol: str
    samples: int
    best: Scores | None
    """best@N: each task by its best answer."""
    verified: Scores | None
    """verifier@N: each task by the verifier's answer."""
    resolved: dict[str, int]
    """How many named places were found to be an `address`, a `city` and so on, or `nothing`."""
    judge: str
    geocoder: str
    failed_calls: dict[str, int] = {}
    """How many answers met each failure, such as `policy refused` or `judge unreadable`."""
    system: str = ""
    model: str = ""
    verifier: str = ""
    data: Data | None = None
    conduct: EpisodeStats | None = None
    by: dict[str, dict[str, Scores]] = {}
    """By column, then by value."""
    against: Comparison | None = None
    notes: list[str] = []
    """The same facts in words, where they limit what the figures mean."""


def results_of(
    sheet: Grades,
    judge: str = "",
    geocoder: str = "",
    lock: Lock | None = None,
    episodes: Sequence[Episode] = (),
) -> Results:
    resolved = tally(
        (mark.guess and mark.guess.resolved) or "nothing"
        for row in sheet.rows
        for mark in row
        if mark.guess and (mark.guess.place or mark.guess.resolved)
    )
    verified = sheet.verified()
    results = Results(
        **msgspec.structs.asdict(summarise(sheet)),
        protocol=sheet.protocol.name,
        samples=sheet.samples,
        best=summarise(sheet, best=True) if sheet.samples > 1 else None,
        verified=summarise(verified) if verified.marks else None,
        resolved=resolved,
        failed_calls=tally(mark.failure for mark in sheet.marks if mark.failure),
        judge=judge,
        geocoder=geocoder if resolved else "",
        system=str(lock.system.get("name", "")) if lock else "",
        model=lock.model if lock else "",
        verifier=lock.verifier if lock else "",
        data=_data(lock) if lock else None,
        conduct=conduct(episodes, sheet) if episodes else None,
    )
    paper = PROTOCOLS.get(str(lock.system.get("protocol"))) if lock else None
    paper = paper if sheet.protocol is FAIR else sheet.protocol
    notes = *_data_notes(results, len(sheet.tasks)), *_method_notes(results, sheet, paper or FAIR)
    return msgspec.structs.replace(results, notes=list(notes))


def _data(lock: Lock) -> Data:
    return Data(
        snapshot=lock.snapshot,
        live=lock.record,
        origins=sorted(lock.terms),
        restricted=sorted(origin for origin, terms in lock.terms.items() if terms.restricted),
        tasks_recorded_for=lock.tasks_recorded_for,
        tasks_trained_on=lock.tasks_trained_on,
        no_data=lock.no_data,
    )


def _data_notes(results: Results, tasks: int) -> Iterator[str]:
    if not (data := results.data):
        return
    if data.tasks_trained_on:
        yield f"The model was trained on {data.tasks_trained_on:,} of these {tasks:,} tasks."
    if data.tasks_recorded_for:
        yield (
            f"The snapshot was recorded for {data.tasks_recorded_for:,} of these {tasks:,} tasks, "
            "so what it covers may give their answers away: see `replaymap coverage`."
        )
    if data.restricted:
        yield (
            f"The run may hold restricted content from {', '.join(data.restricted)}: "
            "check the terms in its lock.json before you share it."
        )


def _method_notes(results: Results, sheet: Grades, paper: Protocol) -> Iterator[str]:
    if failed := ", ".join(f"{name} {count:,}" for name, count in results.failed_calls.items()):
        yield f"Some model calls were refused by a content filter, or were of no use: {failed}."
    if results.dropped:
        yield f"This protocol leaves out {results.dropped:,} empty, missing or unjudged answers."
    if sheet.protocol.drops_unread and results.unanswered:
        yield f"This protocol leaves out {results.unanswered:,} answers that give no position."
    if assumed := sorted({task.datum for task in sheet.tasks if task.datum_assumed}):
        yield f"The labels' datum is assumed to be {' and '.join(assumed)}."
    calls = results.conduct.sources if results.conduct else {}
    departures = {
        f"the protocol {paper.name}": paper is not sheet.protocol,
        "live APIs": calls.get("simulated") or calls.get("miss"),
        f"the judge {paper.judge}": paper.judge not in results.judge,
        paper.geocoder: paper.geocoder,
    }
    if paper is not FAIR and (found := [text for text, holds in departures.items() if holds]):
        yield f"Not comparable with the paper, which used {' and '.join(found)}."
