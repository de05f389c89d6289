"""How often the simulator answers an unrecorded request as live does."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Final

from replaymap.backends.base import Backend
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Request
from replaymap.core.queries import Answer
from replaymap.core.records import Page, Place
from replaymap.drift.caller import Caller, Failure, Progress
from replaymap.drift.changes import Subject, label_of
from replaymap.drift.identity import matching_place
from replaymap.drift.image_diff import changed_share
from replaymap.drift.plan import endpoint_of, exchange_key_of
from replaymap.errors import ProviderError
from replaymap.providers.exchanges import reply_of
from replaymap.providers.registry import provider_for
from replaymap.snapshot.store import Snapshot, SnapshotName

_MAX_LISTED: Final = 20


@dataclass(frozen=True)
class Trial:
    """One request, without its secrets, and both answers."""

    request: Request
    simulated: Answer
    live: Answer

    @property
    def agrees(self) -> bool:
        """Whether both have the same top object, or both are empty."""
        if self.simulated.picture and self.live.picture:
            return not changed_share(self.simulated.picture.content, self.live.picture.content)
        ours, theirs = _top(self.simulated), _top(self.live)
        if ours is None or theirs is None:
            return not (self.simulated or self.live)
        if isinstance(ours, Page) and isinstance(theirs, Page):
            return ours.url == theirs.url
        # Two origins have different ids for one place. Within an origin, only the id will do.
        if isinstance(ours, Place) and isinstance(theirs, Place) and ours.origin != theirs.origin:
            return matching_place(ours, [theirs]) is not None
        return ours.key == theirs.key

    @property
    def distance_m(self) -> float | None:
        """Between the two top objects."""
        ours, theirs = (getattr(_top(side), "point", None) for side in (self.simulated, self.live))
        return round(ours.distance_m(theirs), 1) if ours and theirs else None


@dataclass(frozen=True)
class Agreement:
    n: int
    agreement: float | None
    answered: int
    """The requests for which live found something. An empty reply never agrees with these."""
    agreement_answered: float | None

    @classmethod
    def of(cls, trials: Sequence[Trial]) -> "Agreement":
        answered = [trial for trial in trials if trial.live]
        return cls(len(trials), _share(trials), len(answered), _share(answered))


@dataclass
class Fidelity:
    trials: list[Trial] = field(default_factory=list)
    unreachable: list[Failure] = field(default_factory=list)
    recorded: int = 0
    """Requests that were left out because the snapshot has their recording."""
    other: int = 0
    """Requests that were left out because they are malformed, or of a kind never simulated."""
    calls: dict[str, int] = field(default_factory=dict)

    @property
    def overall(self) -> Agreement:
        return Agreement.of(self.trials)

    @property
    def endpoints(self) -> dict[str, Agreement]:
        groups = defaultdict(list)
        for trial in self.trials:
            groups[endpoint_of(trial.request)].append(trial)
        return {name: Agreement.of(groups[name]) for name in sorted(groups)}

    @property
    def disagreements(self) -> list[Trial]:
        """Worst first: where only one side answered, then by the distance between answers."""
        wrong = (trial for trial in self.trials if not trial.agrees)
        return sorted(wrong, key=_gap_m, reverse=True)

    def to_json(self) -> dict[str, Any]:
        return vars(self.overall) | {
            "endpoints": self.endpoints,
            "recorded": self.recorded,
            "other": self.other,
            "unreachable": len(self.unreachable),
            "calls": self.calls,
            "worst": [
                {
                    "url": trial.request.url,
                    "body": trial.request.body.decode(errors="replace") or None,
                    "simulated": _describe(trial.simulated),
                    "live": _describe(trial.live),
                    "distance_m": trial.distance_m,
                }
                for trial in self.disagreements[:_MAX_LISTED]
            ],
            "failures": self.unreachable,
        }


def fidelity(
    snapshot: SnapshotName | Snapshot | ReplayBackend,
    live: Backend | Caller,
    requests: Iterable[Request],
    *,
    progress: Progress | None = None,
) -> Fidelity:
    """Measures how well the simulator over `snapshot` agrees with `live`.

    Each distinct one of `requests` that has no recording is sent to both. `progress` is as for
    `audit`. Raises SnapshotError if the snapshot is missing or damaged.
    """
    replay = snapshot if isinstance(snapshot, ReplayBackend) else ReplayBackend(snapshot)
    caller = live if isinstance(live, Caller) else Caller(live)
    distinct = {exchange_key_of(request): request for request in requests}
    asked = worth_asking(replay.snapshot, distinct.values())
    recorded = sum(replay.snapshot.exchanges.get(key) is not None for key in distinct)
    result = Fidelity(recorded=recorded, other=len(distinct) - recorded - len(asked))
    earlier_calls = Counter(caller.calls)
    for request, outcome in caller.each(caller.walk, asked, progress):
        provider = provider_for(request.url)
        clean = provider.scrub(request)[0]
        if isinstance(outcome, ProviderError):
            result.unreachable.append(Failure(clean.url, str(outcome)))
        elif (answer := provider.read_reply(request, reply_of(outcome[0]))) is None:
            reason = f"live's reply (HTTP {outcome[0].status}) is no answer that can be compared"
            result.unreachable.append(Failure(clean.url, reason))
        else:
            simulated = provider.read_reply(request, replay.send(request)) or Answer()
            result.trials.append(Trial(clean, simulated, answer))
    result.calls = dict(Counter(caller.calls) - earlier_calls)
    return result


def worth_asking(snapshot: Snapshot, requests: Iterable[Request]) -> list[Request]:
    """The requests that the simulator would be asked."""
    understood = (one for one in requests if provider_for(one.url).understood_query(one))
    return [one for one in understood if not snapshot.exchanges.get(exchange_key_of(one))]


def _top(answer: Answer) -> Subject | None:
    rows: Sequence[Subject] = answer.places or answer.panoramas or answer.pages
    return rows[0] if rows else None


def _gap_m(trial: Trial) -> float:
    return math.inf if trial.distance_m is None else trial.distance_m


def _describe(answer: Answer) -> str | None:
    if top := _top(answer):
        return f"{label_of(top)} ({top.key})"
    return "an image" if answer else None


def _share(trials: Sequence[Trial]) -> float | None:
    return sum(trial.agrees for trial in trials) / len(trials) if trials else None
