"""Building `Results` from grades, with notes on what limits their meaning."""

from collections.abc import Iterator, Sequence

import msgspec

from replaymap.agent.episode import Episode
from replaymap.evaluation.lock import Lock
from replaymap.models.chat import total_usage
from replaymap.scoring.episode_stats import count_names, episode_stats
from replaymap.scoring.metrics import Grades, Scores, smaller_sizes, summarise
from replaymap.scoring.protocols import FAIR, PROTOCOLS, Protocol
from replaymap.scoring.results import Data, Results


def results_of(
    grades: Grades,
    judge: str = "",
    geocoder: str = "",
    lock: Lock | None = None,
    episodes: Sequence[Episode] = (),
) -> Results:
    resolved = count_names(
        (grade.guess and grade.guess.resolved) or "nothing"
        for row in grades.rows
        for grade in row
        if grade.guess and (grade.guess.place or grade.guess.resolved)
    )
    verified = grades.verified()
    results = Results(
        **msgspec.structs.asdict(summarise(grades)),
        protocol=grades.protocol.name,
        samples=grades.samples,
        best=summarise(grades, best=True) if grades.samples > 1 else None,
        verified=summarise(verified) if verified.answers else None,
        at_k=dict(_at_k(grades)),
        resolved=resolved,
        failed_calls=count_names(grade.failure for grade in grades.answers if grade.failure),
        judge=judge,
        geocoder=geocoder if resolved else "",
        system=str(lock.system.get("name", "")) if lock else "",
        model=lock.model if lock else "",
        verifier=lock.verifier if lock else "",
        data=_data(lock) if lock else None,
        conduct=episode_stats(episodes, grades) if episodes else None,
        tokens=total_usage(turn.usage for episode in episodes for turn in episode.turns),
    )
    paper = PROTOCOLS.get(str(lock.system.get("protocol"))) if lock else None
    paper = paper if grades.protocol is FAIR else grades.protocol
    notes = *_data_notes(results, len(grades.tasks)), *_method_notes(results, grades, paper or FAIR)
    if lock and lock.system.get("max_episode_tokens") and not results.tokens:
        notes += ("The policy counted no tokens, so max_episode_tokens had no effect.",)
    return msgspec.structs.replace(results, notes=list(notes))


def _at_k(grades: Grades) -> Iterator[tuple[str, Scores]]:
    for k in (*smaller_sizes(grades.samples), grades.samples) if grades.samples > 1 else ():
        yield f"pass@{k}", summarise(grades, k=k)
        yield f"best@{k}", summarise(grades.first(k), best=True)
        if (verified := grades.verified(k)).answers:
            yield f"verifier@{k}", summarise(verified)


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


def _method_notes(results: Results, grades: Grades, paper: Protocol) -> Iterator[str]:
    if failed := ", ".join(f"{name} {count:,}" for name, count in results.failed_calls.items()):
        yield f"Some model calls were refused by a content filter, or were of no use: {failed}."
    if results.dropped:
        yield f"This protocol leaves out {results.dropped:,} empty, missing or unjudged answers."
    if grades.protocol.drops_unread and results.unanswered:
        yield f"This protocol leaves out {results.unanswered:,} answers that give no position."
    if assumed := sorted({task.datum for task in grades.tasks if task.datum_assumed}):
        yield f"The labels' datum is assumed to be {' and '.join(assumed)}."
    calls = results.conduct.sources if results.conduct else {}
    departures = {
        f"the protocol {paper.name}": paper is not grades.protocol,
        "live APIs": calls.get("simulated") or calls.get("miss"),
        f"the judge {paper.judge}": paper.judge not in results.judge,
        paper.geocoder: paper.geocoder,
    }
    if paper is not FAIR and (found := [text for text, holds in departures.items() if holds]):
        yield f"Not comparable with the paper, which used {' and '.join(found)}."
