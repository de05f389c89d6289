import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest

import replaymap
from replaymap.agent.policy_loader import open_policy
from replaymap.agent.systems import load_system
from replaymap.agent.task_files import load_tasks
from replaymap.backends.spec import BackendSpec
from replaymap.errors import InputError
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.ingest.build.source import SOURCES
from replaymap.integrations.ray import RayExecutor
from tests.ingest.build import mirrors
from tests.integrations import ray_cluster
from tests.support.examples import CHECKOUT, GUIDES, run_examples
from tests.test_plugins import EVAL, command, write_lab

pytestmark = pytest.mark.live


@pytest.fixture(scope="module")
def cluster():
    # Ray's sockets need a shorter path than pytest's folders have.
    with pytest.MonkeyPatch.context() as patch, tempfile.TemporaryDirectory() as folder:
        patch.setenv("RAY_TMPDIR", folder)
        patch.setenv("PYTHONPATH", os.pathsep.join((os.environ["PYTHONPATH"], str(CHECKOUT))))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, ray_cluster.__file__], **pipes) as process:
            process.address = process.stdout.readline().strip()
            assert process.address, "the cluster did not start"
            yield process


@pytest.fixture(scope="module")
def executor(cluster):
    with RayExecutor(cluster.address) as executor:
        yield executor


@pytest.fixture(scope="module")
def guide(cluster, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guide")
    run_examples(GUIDES / "ray.md", folder, {"--ray auto": f"--ray {cluster.address}"})
    return folder


def test_workers_load_a_users_own_parts(cluster, tmp_path):
    command(write_lab(tmp_path), f"{EVAL} --out here")
    command(tmp_path, f"{EVAL} --out there --ray {cluster.address}")
    here, there = ((tmp_path / run / "episodes.jsonl").read_text() for run in ("here", "there"))
    assert "api.atlas.example" in there
    assert here == there


def test_a_build_has_the_same_version_on_a_cluster(cluster, data, upstream, tmp_path):
    url = upstream(mirrors.world(data)).url
    flags = "--region monaco --json " + " ".join(f"--upstream {name}={url}" for name in SOURCES)
    command(tmp_path, f"build here {flags} --workers 1")
    command(tmp_path, f"build there {flags} --ray {cluster.address}")
    here, there = (replaymap.open(tmp_path / name) for name in ("here", "there"))
    assert len(there.places) > 4000
    assert here.version == there.version


@dataclass
class Doomed:
    """The baseline, once both nodes are at work. The first worker at a second turn is killed."""

    folder: Path
    name, batch_size, workers = "baseline", 1, 1

    def act(self, views):
        (self.folder / f"node-{os.getppid()}").touch()
        while len([*self.folder.glob("node-*")]) < 2:
            time.sleep(0.05)
        if views[0].turn and not (self.folder / "killed").exists():
            (self.folder / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return open_policy("baseline", load_system("minimal")).act(views)


@pytest.mark.parametrize("address", ["local", "", None, "auto"])
def test_it_never_starts_a_cluster(monkeypatch, address):
    monkeypatch.setenv("RAY_ADDRESS", "local")
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    monkeypatch.setattr("ray.init", lambda *_, **__: pytest.fail("a cluster would have started"))
    with pytest.raises(InputError, match="ray start"):
        RayExecutor(address)


def test_nor_does_it_start_one_after_leaving_its_own(executor, monkeypatch):
    future = executor.submit(time.sleep, 1)
    cancelled = []
    monkeypatch.setattr("ray.is_initialized", lambda: False)
    monkeypatch.setattr("ray.cancel", cancelled.append)
    future.cancel()
    assert cancelled == []
    with pytest.raises(RuntimeError, match="left its cluster"):
        executor.submit(abs, 1)


def test_two_workers_give_one_process_results_even_if_one_is_killed(guide, executor, tmp_path):
    plan = Plan(load_tasks(guide / "towns/test.jsonl"), load_system("minimal"))
    evaluate("demo", plan, "baseline", tmp_path / "alone")
    evaluate("demo", plan, Doomed(tmp_path), tmp_path / "doomed", executor=executor)
    assert (tmp_path / "killed").exists()
    files = [path for path in (tmp_path / "alone").iterdir() if path.is_file()]
    assert len(files) > 3
    for run in (guide / "run", tmp_path / "doomed"):
        assert [f.name for f in files if f.read_bytes() != (run / f.name).read_bytes()] == []


def test_a_node_without_the_version_or_the_release_says_so_in_a_line(executor, monkeypatch):
    with pytest.raises(InputError, match=r"^on the node .* no tag or version") as raised:
        executor.submit(BackendSpec(f"demo@{'0' * 32}").open).result()
    assert "\n" not in str(raised.value)
    monkeypatch.setattr("replaymap.integrations.ray.__version__", "0.0")
    with pytest.raises(InputError, match=r"this run needs 0\.0"):
        executor.submit(abs, 1).result()


def test_it_asks_for_no_gpu_that_is_not_there(executor):
    with pytest.raises(InputError, match="GPUs"):
        RayExecutor(gpus=1)


def test_the_cluster_stays_on_loopback(cluster, executor):
    assert executor.submit(abs, -1).result() == 1
    sockets = []
    for process in psutil.Process(cluster.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):  # Idle workers end when they like.
            sockets += process.net_connections()
    hosts = {end.ip.removeprefix("::ffff:") for s in sockets for end in (s.laddr, s.raddr) if end}
    assert hosts == {"127.0.0.1"}
