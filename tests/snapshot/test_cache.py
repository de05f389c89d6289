"""A warm cache never serves an index that other code built, and need not be writable."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import grimp
import pytest

import replaymap
from replaymap import files
from replaymap.errors import InputError
from replaymap.snapshot.cache import derived
from replaymap.snapshot.fingerprint import imported_by

BUILDER = """
from replaymap.snapshot.cache import derived

def build(folder):
    import some_library
    from replaymap.text import (
        spelling,
    )
    data = (spelling.DATA / "word.txt").read_text()
    (folder / "index").write_text(f"{spelling.WORD} {data} {some_library.WORD}")
    print("built", end=" ")

def main():
    print(derived("words", build, lambda folder: (folder / "index").read_text()))
"""
SPELLING = 'import pathlib\nDATA = pathlib.Path(__file__).parents[1] / "data"\nWORD = "{}"\n'


def test_an_index_is_rebuilt_when_its_code_data_or_libraries_change(tmp_path):
    package = tmp_path / "replaymap"
    ignored = shutil.ignore_patterns("data", "__pycache__")
    shutil.copytree(Path(replaymap.__file__).parent, package, ignore=ignored)
    (package / "data").mkdir()

    def after_writing(name, text):
        (tmp_path / name).write_text(text)
        command = [sys.executable, "-B", "-c", "from replaymap.builder import main; main()"]
        environment = os.environ | {"REPLAYMAP_CACHE": str(tmp_path / "cache")}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    (package / "text/spelling.py").write_text(SPELLING.format("a"))
    (package / "data/word.txt").write_text("a")
    (tmp_path / "some_library.py").write_text("WORD = 'a'")
    assert after_writing("replaymap/builder.py", BUILDER) == "built a a a"
    assert after_writing("replaymap/demo.py", "# The builder does not import this.") == "a a a"
    assert after_writing("replaymap/text/spelling.py", SPELLING.format("b")) == "built b a a"
    assert after_writing("replaymap/data/word.txt", "b") == "built b b a"
    assert after_writing("some_library.py", "WORD = 'b'") == "built b b b"


def test_the_fingerprint_follows_every_import_of_the_simulator():
    graph = grimp.build_graph("replaymap", include_external_packages=True, cache_dir=None)
    for module in graph.find_descendants("replaymap.simulate"):
        imported = graph.find_upstream_modules(module) - sys.stdlib_module_names
        assert imported <= imported_by(module), module


def word(text):
    return derived("w", lambda path: (path / "w").write_text(text), lambda path: path / "w")


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path / f"replaymap-{os.getuid()}"


def test_a_cache_that_cannot_be_made_gives_way_to_a_temporary_one(tmp_path, temporary):
    (tmp_path / "cache").touch()
    assert word("first").is_relative_to(temporary)
    assert word("second").read_text() == "first"


def test_a_read_only_cache_serves_what_it_has(tmp_path, temporary, monkeypatch):
    built = word("first")
    monkeypatch.setattr(os, "access", lambda path, mode: False)  # Modes do not bind root.
    assert word("second") == built
    assert files.cache_folder("photos").is_relative_to(temporary)


def test_a_temporary_cache_that_others_can_write_is_not_trusted(tmp_path, temporary):
    (tmp_path / "cache").touch()
    temporary.mkdir()
    temporary.chmod(0o777)
    with pytest.raises(InputError, match="set REPLAYMAP_CACHE"):
        word("first")
