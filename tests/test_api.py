"""`import replaymap` is the whole public API."""

import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys

import pytest

import replaymap
from tests.support.examples import CHECKOUT, blocks

PUBLIC = """
Answer Backend BackendSpec Box BuildSpec Completion Datum Episode Guess Image InputError LiveBackend
LiveOptions MissingExtraError Observation Place Plan Point Policy PolicyInput Prompt Provenance
Provider ProviderError ReadOptions RecordedPolicy RecordingBackend ReplayBackend ReplaymapError
Reply Request Results Rollout Run Search Snapshot SnapshotError Source Stop Syntax System Task Terms
Tool ToolCall ToolContext ToolError Turn add_provider audit build coverage diff evaluate export
fidelity import_files load_plugin load_system load_tasks open open_policy open_run plan_like
plan_requests play record replay reproduce save_tasks score to_gcj02 to_wgs84 tool train
"""
# What the manual of 0.1.0 imports.
FIRST_PATHS = """
agent.policy:RecordedPolicy agent.rollout:Rollout agent.rollout:play agent.systems:load_system
agent.task:Task agent.task_files:load_tasks backends.replay:ReplayBackend demo:EDITED_CASSETTE
drift.audit:audit evaluation.evaluate:evaluate evaluation.plan:Plan evaluation.runs:open_run
files:ReadOptions geo.datum:to_gcj02 geo.datum:to_wgs84 geo.gazetteer:named
geo.gazetteer:nearest_town geo.point:Point ingest.exporting:export ingest.importing:Provenance
ingest.importing:import_files ingest.plans:plan_requests ingest.recording:estimate
ingest.recording:record ingest.surroundings:plan_tasks ingest.sweeps:plan_area
integrations.trl:trainer_arguments integrations.verl.export:export
"""


def test_the_list_is_pinned_and_no_submodule_can_hide_a_name():
    assert replaymap.__all__ == PUBLIC.split()
    assert set(dir(replaymap)) == {*PUBLIC.split(), "__version__"}
    assert {each.name for each in pkgutil.iter_modules(replaymap.__path__)}.isdisjoint(
        dir(replaymap)
    )


def test_each_name_has_a_docstring_and_a_functions_names_its_options():
    lacking = []
    for name in replaymap.__all__:
        value = getattr(replaymap, name)
        if not (text := ast.get_docstring(ast.parse(inspect.getsource(value)).body[0])):
            lacking.append(name)
        elif inspect.isfunction(value):
            slots = inspect.signature(value).parameters.values()
            options = (slot.name for slot in slots if slot.default is not slot.empty)
            lacking += [f"{name}({option})" for option in options if option not in text]
    assert lacking == []


@pytest.mark.slow
def test_the_import_loads_nothing_and_no_name_loads_torch():
    code = (
        "import replaymap, sys; dir(replaymap); print(*sys.modules);"
        "from replaymap import *; print(*sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    before, after = map(str.split, printed.splitlines())
    assert [name for name in before if name.startswith(("replaymap.", "numpy", "duckdb"))] == []
    assert "torch" not in after


def test_the_manuals_examples_use_only_public_names():
    used = set()
    for page in (CHECKOUT / "README.md", *CHECKOUT.glob("docs/**/*.md")):
        for code in blocks(page, "python"):
            used.update(re.findall(r"\breplaymap\.(\w+)", code))
            for names in re.findall(r"from replaymap import (.*)", code):
                used.update(re.findall(r"\w+", names))
    assert {"evaluate", "Rollout"} <= used
    assert used - {*replaymap.__all__, "integrations"} == set()


@pytest.mark.parametrize("path", FIRST_PATHS.split())
def test_the_first_releases_import_paths_work(path):
    module, _, name = path.partition(":")
    assert hasattr(importlib.import_module(f"replaymap.{module}"), name)


def test_paths_and_opened_objects_are_taken_alike(tmp_path):
    snapshot, path = replaymap.open("demo"), str(tmp_path / "tasks.jsonl")
    tasks = [replaymap.Task(id="1", clue="Ateneum", point=replaymap.Point(60.1701, 24.9441))]
    replaymap.save_tasks(tasks, path)
    system = replaymap.load_system("minimal")
    by_name = replaymap.evaluate(
        "demo", replaymap.Plan(path, "minimal"), "baseline", tmp_path / "a"
    )
    policy = replaymap.open_policy("baseline", system)
    opened = replaymap.evaluate(snapshot, replaymap.Plan(tasks, system), policy, tmp_path / "b")
    assert by_name == opened
    assert opened.accuracy["500m"] == 100

    run = replaymap.open_run(tmp_path / "a")
    assert replaymap.score(run, snapshot=snapshot, against=run).accuracy == opened.accuracy
    assert replaymap.reproduce(run, snapshot).identical
    assert replaymap.plan_like(run, snapshot) == replaymap.plan_like(run.path, "demo", path)
    assert replaymap.coverage("demo", path) == replaymap.coverage(snapshot, tasks)
    assert (
        replaymap.play([replaymap.Rollout(system, tasks[0], snapshot)], "baseline")[0].reward == 1
    )


def test_an_opened_snapshot_can_be_added_to_and_keeps_its_version(tmp_path):
    for name in ("Alma", "Bruno"):
        (tmp_path / f"{name}.csv").write_text(f"name,lat,lon\n{name},60,25\n")
    replaymap.import_files(tmp_path / "city", [tmp_path / "Alma.csv"])
    before = replaymap.open(tmp_path / "city")
    replaymap.import_files(before, [tmp_path / "Bruno.csv"])
    assert (len(before.places), len(replaymap.open(tmp_path / "city").places)) == (1, 2)
