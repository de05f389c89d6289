"""Playing episodes: in this thread, in several, or wherever an executor sends them."""

import contextlib
import functools
import itertools
import operator
import pickle
import threading
import uuid
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Executor, Future
from typing import Any, NamedTuple

from replaymap import plugins
from replaymap.agent.episode import Episode
from replaymap.agent.policy import Policy
from replaymap.agent.policy_loader import is_plugin_policy, open_policy
from replaymap.agent.rollout import Rollout, play
from replaymap.agent.system_spec import System
from replaymap.agent.task import Task
from replaymap.backends.base import Backend
from replaymap.backends.spec import BackendSpec
from replaymap.evaluation.live_run import backend_for
from replaymap.parallel import first_done
from replaymap.providers.registry import plugin_providers, restore_plugins

Batch = Sequence[tuple[Task, int]]
"""Episodes to play in lock step, each as its task and its sample number."""


class PolicyInfo(NamedTuple):
    """The attributes of a `Policy`, which may have been opened in another process."""

    name: str
    batch_size: int
    workers: int


class RolloutWorker:
    """Plays batches of episodes, here or in another process.

    A worker process opens the snapshot and the policy just once.
    """

    def __init__(self, spec: BackendSpec, system: System, policy: str | Policy, seed: int) -> None:
        self._arguments = spec, system, policy, seed
        self.plugin_policy = (
            [policy] if isinstance(policy, str) and is_plugin_policy(policy) else []
        )
        self._opening, self._playing = threading.Lock(), threading.Lock()
        self._opened: tuple[Backend, Policy] | None = None

    def policy_info(self) -> PolicyInfo:
        policy = self._open()[1]
        return PolicyInfo(policy.name, policy.batch_size, policy.workers)

    def play(self, batch: Batch) -> list[Episode]:
        (backend, policy), (_, system, _, seed) = self._open(), self._arguments
        rollouts = [
            Rollout(system, task, backend_for(task, backend), sample) for task, sample in batch
        ]
        # A local model takes its episodes in batches, and can't be shared by threads.
        with self._playing if policy.workers == 1 < policy.batch_size else contextlib.nullcontext():
            return play(rollouts, policy, seed)

    def submit(self, executor: Executor, method: str, *arguments: object) -> Future[Any]:
        # By name: Ray would pickle a bound method's function, and run it on a `_RemoteWorker`.
        return executor.submit(operator.methodcaller(method, *arguments), self)

    def close(self) -> None:
        if self._opened:
            self._opened[0].close()
            self._opened = None

    def _open(self) -> tuple[Backend, Policy]:
        spec, system, policy, _ = self._arguments
        with self._opening:
            if self._opened is None:
                self._opened = spec.open(), open_policy(policy, system, spec.snapshot)
            return self._opened

    @functools.cached_property
    def _pickled(self) -> bytes:
        names = *self._arguments[1].parts, *self.plugin_policy, *plugin_providers().values()
        # Unique, as a later run may name a model whose folder has changed.
        return pickle.dumps((uuid.uuid4(), plugins.describe(names), pickle.dumps(self._arguments)))

    def __reduce__(self) -> tuple[type["_RemoteWorker"], tuple[bytes]]:
        return _RemoteWorker, (self._pickled,)


class _RemoteWorker(NamedTuple):
    """Loads the worker on first use, as an error while unpickling would break the whole pool."""

    pickled: bytes

    def policy_info(self) -> PolicyInfo:
        return _load_worker(self.pickled).policy_info()

    def play(self, batch: Batch) -> list[Episode]:
        return _load_worker(self.pickled).play(batch)


@functools.lru_cache(maxsize=1)
def _load_worker(pickled: bytes) -> RolloutWorker:
    _, described, arguments = pickle.loads(pickled)
    restore_plugins(described)
    return RolloutWorker(*pickle.loads(arguments))


def play_on(
    executor: Executor,
    worker: RolloutWorker,
    batches: Iterable[Batch],
    in_flight: int,
    keep: Callable[[list[Episode]], None],
) -> None:
    """Hands each batch's episodes to `keep`. After a failure, those under way are still kept."""
    waiting, failure = iter(batches), None
    pending: set[Future[list[Episode]]] = set()
    try:
        while True:
            room = 0 if failure else in_flight - len(pending)
            pending |= {worker.submit(executor, "play", b) for b in itertools.islice(waiting, room)}
            if not pending:
                break
            pending -= (done := first_done(pending))
            for future in done:
                if error := future.exception():
                    failure = failure or error
                    pending = {other for other in pending if not other.cancel()}
                else:
                    keep(future.result())
    finally:
        for future in pending:
            future.cancel()
    if failure:
        raise failure
