"""Recording while training: tools ask the snapshot first, then live, until a budget is spent."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Final, TypeVar

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from replaymap.agent.task import Task
from replaymap.backends.base import Backend
from replaymap.backends.breaker import NotSentError
from replaymap.backends.live import LiveBackend, LiveError, LiveOptions
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request
from replaymap.errors import input_errors
from replaymap.evaluation.live_run import RecordingFor
from replaymap.files import write_whole
from replaymap.snapshot.commit import commit, writable

if TYPE_CHECKING:
    from replaymap.training.ranks import Ranks

log = logging.getLogger(__name__)

T = TypeVar("T")

STATE_FILE: Final = "recording.json"


class RecordingState(msgspec.Struct, frozen=True):
    """What all ranks share, and what outlasts an interruption."""

    started_from: str
    """The snapshot's version before the run."""
    version: str
    """The version that holds all that the run's finished steps were answered with."""
    calls: int = 0
    is_spent: bool = False
    """Whether the budget ran out, so that the run went on offline."""


def read_state(out: Path) -> RecordingState | None:
    if not (path := out / STATE_FILE).exists():
        return None
    with input_errors(f"{path} is damaged"):
        return msgspec.json.decode(path.read_bytes(), type=RecordingState)


def starting_snapshot(name: str, out: Path) -> str:
    """Names the version that a recording run started from. A new snapshot is made, empty."""
    if not writable(name).exists:
        commit(name)
    return f"{name}@{state.started_from}" if (state := read_state(out)) else name


class _BudgetedLive(LiveBackend):
    """Counts each call in the state file before making it, so no crash can overspend."""

    def __init__(self, options: LiveOptions, budget: int, out: Path, start: str) -> None:
        super().__init__(options)
        self.budget, self._out, self._start = budget, out, start
        self._lock = FileLock(out / f".{STATE_FILE}.lock")

    def update(self, change: Callable[[RecordingState], RecordingState]) -> RecordingState:
        with self._lock:
            state = change(read_state(self._out) or RecordingState(self._start, self._start))
            write_whole(self._out / STATE_FILE, msgspec.json.encode(state))
        return state

    def send(self, request: Request) -> Reply:
        self.update(self._charged)
        try:
            return super().send(request)
        except LiveError as error:
            if error.is_unsent:
                self.update(lambda state: replace(state, calls=state.calls - 1))
            raise

    def _charged(self, state: RecordingState) -> RecordingState:
        if state.calls >= self.budget:
            raise NotSentError(f"the budget of {self.budget:,} calls is spent")
        return replace(state, calls=state.calls + 1)


class TrainingBackend:
    """What GRPO's tools ask: `replay`, or after `go_live` a recorder into the same snapshot."""

    def __init__(self, replay: ReplayBackend, ranks: "Ranks") -> None:
        self.replay = replay
        """Of the version that holds the replies of the last step."""
        self._ranks = ranks
        self._live: _BudgetedLive | None = None
        self._recorder: RecordingBackend | None = None

    @property
    def is_live(self) -> bool:
        return self._recorder is not None

    def go_live(self, options: LiveOptions, budget: int, out: Path) -> None:
        """A run that has spent its budget stays offline, unless the budget has been raised."""
        snapshot = self.replay.snapshot
        self._live = _BudgetedLive(options, budget, out, snapshot.version)
        state = self._live.update(lambda state: state)
        self._open(state.version)
        if not (state.is_spent and state.calls >= budget):
            self._recorder = RecordingBackend(snapshot.folder.path, self._live)

    def for_task(self, task: Task) -> Backend:
        return RecordingFor(task, self._recorder) if self._recorder else self.replay

    def run(self, play: Callable[[], T]) -> T:
        """Plays a step on all ranks, and commits what it recorded.

        If the budget runs out on any rank, all play the step again offline. So no step mixes live
        and simulated replies in an order that timing decides.
        """
        live, recorder = self._live, self._recorder
        if not (live and recorder):
            return play()
        try:
            played = [play()]
        except NotSentError:
            played = []
        is_spent, states = not all(self._ranks.gather([bool(played)])), []
        if self._ranks.is_main:
            version = recorder.commit().version
            states = [live.update(lambda old: replace(old, version=version, is_spent=is_spent))]
            if is_spent:
                log.warning(
                    "The budget of %s live calls is spent. Going on offline, from version %s.",
                    f"{live.budget:,}",
                    version[:12],
                )
        self._open(self._ranks.gather(states)[0].version)
        if is_spent:
            self._recorder = None
        return play() if is_spent else played[0]

    def close(self) -> None:
        if self._live:
            self._live.close()

    def _open(self, version: str) -> None:
        if version != (snapshot := self.replay.snapshot).version:
            name = f"{snapshot.folder.path}@{version}"
            self.replay = ReplayBackend(name, strict=self.replay.strict)
