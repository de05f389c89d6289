"""Running a policy on a task set, into a run folder. An interrupted run resumes."""

import contextlib
import dataclasses
import fcntl
import itertools
import logging
import os
import reprlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec.structs import replace

from replaymap import plugins
from replaymap.agent.data_gaps import DataGaps, find_gaps, log_gaps, require_data
from replaymap.agent.episode import Episode
from replaymap.agent.final_answer import NAME_FORMATS
from replaymap.agent.geocoding import GEOCODER
from replaymap.agent.policy import ModelPolicy, Policy
from replaymap.agent.policy_loader import open_model
from replaymap.agent.task import tasks_hash
from replaymap.backends.misses import MissLog
from replaymap.backends.recording import commit_recordings
from replaymap.backends.replay import ReplayBackend
from replaymap.backends.spec import BackendSpec, pinned_name
from replaymap.core.messages import Source
from replaymap.errors import InputError
from replaymap.evaluation import runs
from replaymap.evaluation.live_run import require_live_spawns
from replaymap.evaluation.lock import Lock, first_difference, package_versions
from replaymap.evaluation.plan import Plan, remember_photos
from replaymap.evaluation.results import results_of
from replaymap.evaluation.score import GAZETTEER_ONLY, asks_for_name, run_results
from replaymap.evaluation.workers import Batch, PolicyInfo, RolloutWorker, play_on
from replaymap.files import partials
from replaymap.models.provenance import INFO_FILE, read_info
from replaymap.models.threads import DaemonPool
from replaymap.parallel import batched
from replaymap.providers.registry import plugin_providers, provider_for
from replaymap.scoring.append_log import AppendLog
from replaymap.scoring.grading import grade_all, predictions_of
from replaymap.scoring.judges import CachedModel, ModelCall, verifications
from replaymap.scoring.protocols import protocol_named
from replaymap.scoring.results import Results
from replaymap.simulate.simulator import SIMULATOR_VERSION
from replaymap.snapshot.store import Snapshot, open_snapshot

log = logging.getLogger(__name__)

_PROGRESS_LOG: Final = "episodes-so-far.jsonl"
_BATCHES_FOR_AN_EXECUTOR: Final = 256


def evaluate(
    snapshot: str | Path | Snapshot | BackendSpec,
    plan: Plan,
    policy: str | Policy,
    out: str | Path,
    *,
    checkpoint: str | Path | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Results:
    """Runs a policy on a plan's tasks, writes a run folder, and returns its results.

    Args:
        snapshot: A name, a path or an opened snapshot. A `BackendSpec` can also record.
        plan: The tasks, the system and the scoring protocol.
        policy: A `Policy`, or a name as for `open_policy`.
        out: A new folder, or an interrupted run to resume.
        checkpoint: The model's folder, if `policy` does not name it, to report training overlap.
        workers: How many batches are under way at once.
        executor: Runs the batches, as in other processes. By default they run in threads.
        progress: Is called with the numbers of finished and of all episodes.

    Raises:
        InputError: A tool has no data, or `out` holds a run with other conditions.
        ProviderError: The model, or a provider that is being recorded, can't be asked.
    """
    spec = snapshot if isinstance(snapshot, BackendSpec) else BackendSpec(pinned_name(snapshot))
    spec = spec.pinned()
    folder, trained = Path(out), _training_tasks(policy, checkpoint)
    pinned = None if spec.record else open_snapshot(spec.snapshot)
    if not pinned:
        require_live_spawns(plan.system, plan.tasks)
    elif not plan.like:  # A recorded run has no data for a tool that its model never called.
        require_data(pinned, plan.system, plan.tasks)
    misses = MissLog(spec.misses) if spec.misses else None
    # A model with several roles is loaded once.
    roles = filter(None, {plan.verifier, plan.judge})
    models = {model: open_model(model) if isinstance(model, str) else model for model in roles}
    verifier = CachedModel(models[plan.verifier], folder / runs.VERIFIER) if plan.verifier else None
    judge = CachedModel(models[plan.judge], folder / runs.JUDGE) if plan.judge else None
    if isinstance(policy, str) and policy in models and not executor:
        policy = ModelPolicy(models[policy])
    worker = RolloutWorker(
        dataclasses.replace(spec, misses=None), plan.played_system, policy, plan.seed
    )

    with contextlib.ExitStack() as stack:
        stack.callback(worker.close)
        info = worker.submit(executor, "policy_info").result() if executor else worker.policy_info()
        lock = _lock_of(
            plan,
            info.name,
            trained,
            snapshot=pinned.version if pinned else "",
            strict=spec.strict,
            record=spec.record,
            policy=plugins.hashes(worker.plugin_policy),
            verifier=verifier.model.name if verifier else "",
            judge=judge.model.name if judge else "",
            no_data=_gaps(plan, pinned, strict=spec.strict) if pinned else None,
        )
        if plan.like:
            # What a run recorded is replayed for the next model, strictly or not.
            strict = lock.strict if plan.like.record else plan.like.strict
            earlier = replace(plan.like, record=False, strict=strict, system=lock.system)
            _require_same(earlier, lock, "the earlier run has")
        stack.enter_context(_locked_run_folder(folder, lock))
        remember_photos(plan.tasks)
        if (folder / runs.HASHES).exists():
            log.info("%s is finished already.", folder)
            (folder / _PROGRESS_LOG).unlink(missing_ok=True)
            return run_results(runs.open_run(folder))

        log_gaps(lock.no_data)
        episodes = _play(folder, plan, worker, info, workers, executor, progress)
        worker.close()
        if (final := pinned) is None:
            final = open_snapshot(f"{spec.snapshot}@{commit_recordings(spec.snapshot).version}")
            lock = replace(lock, no_data=_gaps(plan, final, strict=False))
        backend = ReplayBackend(final, strict=spec.strict)
        results = _finish(folder, plan, lock, backend, episodes, verifier, judge)
    if misses:
        _log_misses(episodes, misses)
    return results


def write_run(
    folder: Path,
    plan: Plan,
    episodes: Sequence[Episode],
    backend: ReplayBackend,
    model: str,
    trained_on: frozenset[str],
    *,
    record: bool,
) -> Results:
    """Makes a run of episodes that were played elsewhere, by task and then by sample.

    Their images are in `folder` already, from `runs.store_image`, and `backend` has their replies.
    """
    lock = _lock_of(
        plan,
        model,
        trained_on,
        snapshot=backend.snapshot.version,
        strict=backend.strict,
        record=record,
    )
    remember_photos(plan.tasks)
    return _finish(folder, plan, lock, backend, episodes, None, None)


def _lock_of(plan: Plan, model: str, trained: frozenset[str] | None, **conditions: Any) -> Lock:
    """What the plan and the model decide, with the backend's `conditions`."""
    return Lock(
        **conditions,
        simulator=SIMULATOR_VERSION,
        tasks=tasks_hash(plan.tasks),
        system=msgspec.json.decode(msgspec.json.encode(plan.system)),
        plugins=plugins.hashes(plan.system.parts),
        protocol=plan.protocol,
        samples=plan.samples,
        seed=plan.seed,
        model=model,
        geocoder=GEOCODER if plan.system.answer in NAME_FORMATS else GAZETTEER_ONLY,
        tasks_trained_on=None if trained is None else _count_tasks(plan, trained),
        packages=package_versions(),
    )


def _play(
    folder: Path,
    plan: Plan,
    worker: RolloutWorker,
    info: PolicyInfo,
    workers: int | None,
    executor: Executor | None,
    progress: Callable[[int, int], None],
) -> list[Episode]:
    finished = AppendLog(folder / _PROGRESS_LOG, Episode)
    played = {(episode.task, episode.sample): episode for episode in finished.recover()}
    wanted = list(itertools.product(plan.tasks, range(plan.samples)))
    if played:
        log.info("Resuming: %s of %s episodes are done.", f"{len(played):,}", f"{len(wanted):,}")

    def keep(episodes: list[Episode]) -> None:
        stored = [episode.map_images(partial(runs.store_image, folder)) for episode in episodes]
        finished.add(stored)
        played.update({(episode.task, episode.sample): episode for episode in stored})
        progress(len(played), len(wanted))

    # Cut by position in the whole list, so that a resumed run has an unbroken one's batches.
    cuts = batched(wanted, info.batch_size)
    rests = ([(task, n) for task, n in cut if (task.id, n) not in played] for cut in cuts)
    batches: list[Batch] = [batch for batch in rests if batch]
    progress(len(played), len(wanted))
    if executor:
        play_on(executor, worker, batches, workers or _BATCHES_FOR_AN_EXECUTOR, keep)
    elif (workers := workers or info.workers) > 1:
        with DaemonPool(workers) as pool:
            play_on(pool, worker, batches, workers, keep)
    else:
        for batch in batches:
            keep(worker.play(batch))
    return [played[task.id, sample] for task, sample in wanted]


def _finish(
    folder: Path,
    plan: Plan,
    lock: Lock,
    backend: ReplayBackend,
    episodes: Sequence[Episode],
    verifier: CachedModel | None,
    judge: CachedModel | None,
) -> Results:
    for name, is_kept in ((runs.VERIFIER, verifier), (runs.JUDGE, judge), (runs.MISSES, None)):
        if not is_kept:
            (folder / name).unlink(missing_ok=True)  # An interrupted run's.
    choices: list[ModelCall] = []
    if verifier:
        groups = batched(episodes, plan.samples)
        image = runs.Run(folder).image
        choices += verifier.ask(asked for group in groups for asked in verifications(group, image))
        runs.write_rows(folder / runs.VERIFIER, choices)
    predictions = predictions_of(plan.tasks, episodes, choices)
    snapshot, geocoder = backend.snapshot, backend if asks_for_name(lock) else None
    grades = grade_all(predictions, protocol_named(lock.protocol), geocoder, judge)
    recorded_for = _count_tasks(plan, frozenset(snapshot.manifest.recorded_for))
    lock = replace(
        lock,
        snapshot=snapshot.version,
        terms=snapshot.terms,
        tasks_recorded_for=recorded_for,
        providers=_providers_called(episodes),
    )
    results = results_of(grades, lock.judge, lock.geocoder, lock, episodes)

    runs.write_document(folder / runs.LOCK, lock)
    runs.write_rows(folder / runs.TASKS, (replace(task, image="") for task in plan.tasks))
    runs.write_rows(folder / runs.EPISODES, episodes)
    runs.write_rows(folder / runs.GRADES, grades.answers)
    runs.write_document(folder / runs.RESULTS, results)
    _log_misses(episodes, MissLog(folder / runs.MISSES))
    runs.seal(folder)
    (folder / _PROGRESS_LOG).unlink(missing_ok=True)
    return results


@contextlib.contextmanager
def _locked_run_folder(folder: Path, lock: Lock) -> Iterator[None]:
    """Holds a folder that is new, or has a run of the same model under the same conditions."""
    if folder.is_file() or (not runs.is_run(folder) and any(folder.glob("[!.]*"))):
        raise InputError(f"{folder} is neither a run nor empty: name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another `eval` is writing to {folder}") from None
        begun = runs.Run(folder).unchecked_lock() if runs.is_run(folder) else None
        # A run with no episode yet, as after a mistyped model, may start under other conditions.
        if begun and any((folder / name).exists() for name in (_PROGRESS_LOG, runs.EPISODES)):
            begun = replace(begun, snapshot="") if begun.record else begun
            if not (folder / runs.HASHES).exists():
                # No episode depends on these, and a wrong one shows only after the last.
                begun = replace(begun, verifier=lock.verifier, judge=lock.judge)
            subject = f"name a new folder: the run in {folder} has"
            _require_same(begun, lock, subject, "model", "policy")
        else:
            runs.write_document(folder / runs.LOCK, lock)
        for path in partials(folder, folder / "images"):
            path.unlink()  # A killed writer's.
        yield
    finally:
        os.close(descriptor)


def _require_same(old: Lock, new: Lock, subject: str, *also: str) -> None:
    one, other = (lock.conditions() | {n: getattr(lock, n) for n in also} for lock in (old, new))
    if one != other:
        name, then, now = first_difference(one, other) or ("system", old.system, new.system)
        raise InputError(f"{subject} {name} {reprlib.repr(then)}, not {reprlib.repr(now)}")


def _training_tasks(policy: str | Policy, checkpoint: str | Path | None) -> frozenset[str] | None:
    name = policy if isinstance(policy, str) else policy.name
    # `transformers:FOLDER`, or `openai:FOLDER@URL`, as vLLM names the model that it serves.
    folder = checkpoint or name.partition(":")[2].partition("@http")[0]
    info = read_info(folder) if folder else None
    if checkpoint and not info:
        raise InputError(f"{checkpoint} has no {INFO_FILE} to say what it was trained on")
    return frozenset(info.tasks) if info else None


def _providers_called(episodes: Sequence[Episode]) -> dict[str, str]:
    urls = {call.request.url for episode in episodes for call in episode.all_receipts}
    called = {provider_for(url).name for url in urls}
    return plugins.hashes(own for name, own in plugin_providers().items() if name in called)


def _gaps(plan: Plan, snapshot: Snapshot, *, strict: bool) -> DataGaps | None:
    return find_gaps(ReplayBackend(snapshot, strict=strict), [(t, plan.system) for t in plan.tasks])


def _count_tasks(plan: Plan, hashes: frozenset[str]) -> int:
    return sum(task.hash in hashes for task in plan.tasks)


def _log_misses(episodes: Sequence[Episode], misses: MissLog) -> None:
    for episode in episodes:
        for call in episode.all_receipts:
            if call.source is not Source.RECORDED:
                misses.add(call.request, call.source, episode.task_hash)
