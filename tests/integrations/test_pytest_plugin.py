import subprocess
import sys

from replaymap.core.messages import Reply
from tests.support.examples import GUIDES, run_examples

TESTS = """
import json, urllib.request
import pytest

def found():
    return json.load(urllib.request.urlopen("https://nominatim.openstreetmap.org/status?format=json"))

@pytest.mark.replaymap(strict=True, upstreams={{"nominatim": "{url}"}})
def test_marked():
    assert found()["message"] == "OK"

def test_by_fixture(replay_backend):
    assert found()["message"] == "OK"
"""


def run_pytest(folder, source, *flags):
    (folder / "test_user.py").write_text(source)
    (folder / "elsewhere").mkdir(exist_ok=True)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-p", "replaymap"]
    command += ["--strict-markers", folder, *flags]
    return subprocess.run(command, cwd=folder / "elsewhere", capture_output=True, text=True).stdout


def test_a_suite_records_once_and_then_replays(tmp_path, upstream):
    server = upstream(lambda request: Reply.of_json({"status": 0, "message": "OK"}))
    (tmp_path / "pytest.ini").write_text("[pytest]\nreplaymap_snapshot = snap")
    source = TESTS.format(url=server.url)
    assert "2 passed" in run_pytest(tmp_path, source, "--replaymap-record")
    assert "2 passed" in run_pytest(tmp_path, source)
    assert len(server.requests) == 1
    assert (tmp_path / "snap").is_dir()


def test_it_costs_other_tests_nothing_and_names_mistakes(tmp_path):
    source = """
import sys, pytest
def test_unmarked():
    ours = {name for name in sys.modules if name.startswith("replaymap.")}
    assert ours == {"replaymap.integrations", "replaymap.integrations.pytest_plugin"}
@pytest.mark.replaymap
def test_no_snapshot(): ...
@pytest.mark.replaymap("absent")
def test_wrong_snapshot(): ...
@pytest.mark.replaymap("demo", record=True)
def test_live(): ...
"""
    printed = run_pytest(tmp_path, source)
    assert "1 passed, 3 errors" in printed
    for cause in ("name a snapshot", f"replaymap: {tmp_path}/absent", "can't go live"):
        assert cause in printed


def test_the_guide(tmp_path):
    assert "2 passed" in run_examples(GUIDES / "pytest.md", tmp_path)
