"""The examples in the manual of 0.1.0 keep working. They are read from git's history."""

import contextlib
import pkgutil
import re
import subprocess

import pytest

from replaymap import MissingExtraError
from tests.support.examples import CHECKOUT, EXAMPLE, run_examples

RELEASE = "9fc891eddcf2bebffb23c27d5dc4d2ff4f44871c"


def git(*arguments):
    command = ["git", "-C", CHECKOUT, *arguments]
    return subprocess.check_output(command, encoding="utf-8", stderr=subprocess.DEVNULL)


try:
    NAMES = git("ls-tree", "-r", "--name-only", RELEASE, "README.md", "docs").split()
except (OSError, subprocess.CalledProcessError):
    pytest.skip("this checkout lacks the history of 0.1.0", allow_module_level=True)
MANUAL = {name: git("show", f"{RELEASE}:{name}") for name in NAMES if name.endswith(".md")}


def changed_part(name):
    """The page up to its last example that today's lacks. Earlier ones may make its inputs."""
    today = (CHECKOUT / name).read_text("utf-8") if (CHECKOUT / name).exists() else ""
    examples = (each for each in EXAMPLE.finditer(MANUAL[name]) if each[1] in ("sh", "python"))
    return MANUAL[name][: max((each.end() for each in examples if each[0] not in today), default=0)]


# The integrations' examples need a server, a cluster or a model, so only their names are checked.
CHANGED = [name for name in MANUAL if "/integrations/" not in name and changed_part(name)]


@pytest.mark.parametrize("name", CHANGED)
def test_examples_that_were_since_rewritten_still_run(name, tmp_path):
    page = tmp_path / "released.md"
    page.write_text(changed_part(name), "utf-8")
    run_examples(page, tmp_path / "reader", {"--test 12": "--test 2"})


def test_every_module_name_and_source_file_that_it_shows_is_still_there():
    text = "\n".join(MANUAL.values())
    names = set(re.findall(r"(?<![\w/])replaymap(?:\.\w+)+", text)) - {"replaymap.json"}
    for module, imported in re.findall(r"from (replaymap[\w.]*) import (.*)", text):
        names.update(f"{module}.{name}" for name in re.findall(r"\w+", imported))
    assert "replaymap.integrations.trl.trainer_arguments" in names
    for name in sorted(names):
        with contextlib.suppress(MissingExtraError):  # The module is there, and needs verl.
            pkgutil.resolve_name(name)

    files = re.findall(r"`(replaymap/[\w/]+\.py)`", text)
    assert "replaymap/training/grpo.py" in files
    assert [file for file in files if not (CHECKOUT / file).exists()] == []
