"""Fixtures for the whole suite, and the guard that keeps it off the network."""

import contextlib
import functools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import hypothesis
import pytest
import typer

from replaymap.backends.local_nominatim import local_nominatim
from replaymap.cli.main import main
from replaymap.models.chat import Completion
from tests.support.guard import sitecustomize
from tests.support.upstream import Upstream

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
# Typer would build every command again for each of the suite's hundreds of calls.
typer.main.get_command = functools.cache(typer.main.get_command)


def pytest_configure(config):
    paths = (str(Path(sitecustomize.__file__).parent), os.environ.get("PYTHONPATH"))
    os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, paths))
    os.environ["HF_HUB_OFFLINE"] = "1"
    # A proxy on loopback would get past the guard, and a real key has no business in a test.
    for name in list(os.environ):
        if name.upper().endswith(("_PROXY", "_API_KEY", "_ACCESS_TOKEN")):
            del os.environ[name]
    # No test needs a public certificate authority, and each HTTP client would load them all.
    os.environ.pop("SSL_CERT_FILE", None)
    os.environ["SSL_CERT_DIR"] = str(Path(__file__).parent)
    if not hasattr(config, "workerinput"):
        # A shell starts background jobs with Ctrl-C ignored, and their children inherit that.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        cache = os.environ["REPLAYMAP_CACHE"] = tempfile.mkdtemp(prefix="replaymap-cache-")
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


@pytest.fixture(scope="session")
def data():
    """Real extracts, recordings, predictions and imagery that may not be redistributed."""
    if not os.environ.get("REPLAYMAP_TEST_DATA"):
        pytest.skip("set REPLAYMAP_TEST_DATA to a folder of real data: see docs/development.md")
    return Path(os.environ["REPLAYMAP_TEST_DATA"]).absolute()


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def refuses(self, cause):
        """Whether this is the one-line error, with status 2, that bad input deserves."""
        return self.status == 2 and len(self.err.splitlines()) == 1 and cause in self.err


@pytest.fixture
def cli(capsys):
    """Runs `replaymap ARGUMENTS` in this process."""

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Result(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def upstream():
    """Starts stand-in providers: `upstream(lambda request: reply)`."""
    with contextlib.ExitStack() as stack:

        def start(answer):
            server = Upstream(answer)
            stack.callback(server.stop)
            return server

        yield start


@pytest.fixture
def no_sleep(monkeypatch):
    """Skips the live backend's pauses between attempts, and lists their lengths."""
    pauses = []
    monkeypatch.setattr("tenacity.nap.time", SimpleNamespace(sleep=pauses.append))
    return pauses


@pytest.fixture
def serve():
    """Starts `replaymap serve ARGUMENTS` as a process, with the attributes `url` and `stop`."""
    with contextlib.ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "replaymap", "serve", "--port", "0", *arguments]
            process = stack.enter_context(
                subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)
            )
            stack.callback(process.terminate)
            seen = ""
            while not (match := re.search(r" at (http://\S+)$", line := process.stderr.readline())):
                assert line, f"the server did not start: {seen}"
                seen += line
            process.url = match[1]
            process.stop = lambda: process.terminate() or process.wait()
            return process

        yield start


@pytest.fixture(scope="session")
def nominatim():
    """The URL of a real Nominatim on an extract: `nominatim(path)`. For tests marked `live`.

    REPLAYMAP_TEST_NOMINATIM="monaco.osm.pbf=http://127.0.0.1:8080 ..." names running ones to use.
    """
    urls = dict(pair.split("=") for pair in os.environ.get("REPLAYMAP_TEST_NOMINATIM", "").split())
    with contextlib.ExitStack() as stack:

        def start(extract):
            if extract.name not in urls:
                urls[extract.name] = stack.enter_context(local_nominatim(extract))
            return urls[extract.name]

        yield start


@pytest.fixture
def jsonl(tmp_path):
    def write(rows, name="answers.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


class FakeModel:
    """A chat model that is a function of its prompt's text."""

    name, batch_size, workers = "fake", 2, 2

    def __init__(self, answer):
        self.answer, self.asked = answer, Counter()

    def complete(self, prompts):
        texts = [prompt.messages[0].text for prompt in prompts]
        self.asked.update(texts)
        return [Completion(self.answer(text)) for text in texts]


@pytest.fixture
def fake_model():
    return FakeModel
