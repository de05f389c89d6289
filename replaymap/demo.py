"""The whole loop on embedded data: build, replay, evaluate, reproduce, audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Final

from replaymap.agent.systems import load_system
from replaymap.agent.task_files import save_tasks
from replaymap.backends.base import Call
from replaymap.backends.replay import ReplayBackend
from replaymap.core.queries import Search
from replaymap.datasets.synthetic import make_tasks
from replaymap.drift.audit import Audit, audit
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.reproduce import Reproduction, reproduce
from replaymap.ingest.importing import import_files
from replaymap.providers.registry import provider_named
from replaymap.scoring.results import Results
from replaymap.snapshot.store import EMBEDDED, Snapshot, SnapshotName, open_snapshot
from replaymap.sources import left_out

EXTRACT: Final = EMBEDDED / "helsinki.osm.pbf"
FIRST_CASSETTE: Final = EMBEDDED / "cassettes" / "helsinki.yaml"
EDITED_CASSETTE: Final = EMBEDDED / "cassettes" / "helsinki-edited.yaml"

_TASKS: Final = 40
_SEARCHES: Final = (
    ("nominatim", "Ateneum"),
    ("nominatim", "kiasma helsinki"),
    ("google", "Stokmann"),
    ("amap", "青岛"),
    ("nominatim", "Eiffel Tower"),
)


@dataclass(frozen=True)
class Demo:
    folder: Path
    snapshot: Snapshot
    searches: dict[tuple[str, str], Call]
    """By provider and text."""
    results: Results
    reproduction: Reproduction
    audit: Audit


def build_snapshot(folder: SnapshotName) -> Snapshot:
    """The embedded snapshot, made again from its sources."""
    left_out.log.disabled = True  # The extract is ours, so its gaps are no warning for a user.
    try:
        import_files(folder, [EXTRACT, "gazetteer", FIRST_CASSETTE], synthetic_streets=True)
    finally:
        left_out.log.disabled = False
    return open_snapshot(folder)


def run_demo(parent: Path) -> Demo:
    """Works in a new folder under `parent`, so that nothing of an earlier demo is overwritten."""
    folder = _new_folder(parent)
    snapshot = build_snapshot(folder / "snapshot")
    backend = ReplayBackend(snapshot)
    searches = {
        (provider, text): backend.ask(provider_named(provider), Search(text, limit=5))
        for provider, text in _SEARCHES
    }

    # The baseline can't read images, so these tasks spell their signs out.
    tasks = make_tasks(snapshot, "shops", "test", _TASKS, folder / "tasks" / "images", clues=True)
    save_tasks(tasks, folder / "tasks" / "test.jsonl")
    plan = Plan(tasks, load_system("minimal"))
    results = evaluate(snapshot.folder.path, plan, "baseline", folder / "run")
    reproduction = reproduce(folder / "run", snapshot)

    # In place of the live API: what a real Nominatim said after three shops had been edited.
    import_files(folder / "edited", [EDITED_CASSETTE])
    drift = audit(snapshot, ReplayBackend(folder / "edited", strict=True))
    return Demo(folder, snapshot, searches, results, reproduction, drift)


def _new_folder(parent: Path, number: int = 1) -> Path:
    folder = parent / ("replaymap-demo" if number == 1 else f"replaymap-demo-{number}")
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        return _new_folder(parent, number + 1)
    return folder
