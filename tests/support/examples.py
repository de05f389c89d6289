"""Runs the examples on a page of the docs, as a reader would."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]
GUIDES = CHECKOUT / "docs" / "integrations"
# Not every folder: examples would then write into a user's own `runs` or `tasks`.
LINKED = (
    "benchmarks",
    "cassettes",
    "docs",
    "eval",
    "replaymap",
    "scripts",
    "snapshots",
    "tests",
    "train",
)

EXAMPLE = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page: Path, language: str) -> list[str]:
    return [code for kind, code in EXAMPLE.findall(page.read_text("utf-8")) if kind == language]


def run_examples(page: Path, folder: Path, swaps: dict[str, str] | None = None) -> str:
    """Runs the `python` and `sh` blocks in order, and gives all that they printed.

    Python blocks share one process and namespace; each shell block has a shell of its own.
    `folder` gets links to the checkout's folders. `swaps` replaces text, such as a fixed port.
    """
    text = page.read_text("utf-8")
    for old, new in (swaps or {}).items():
        text = text.replace(old, new)
    steps = []
    for block in EXAMPLE.finditer(text):
        # With blank lines in front, an error names the page's own line.
        code = "\n" * text.count("\n", 0, block.start(2)) + block[2]
        if block[1] == "python":
            steps.append(f"exec(compile({code!r}, {str(page)!r}, 'exec'))")
        elif block[1] == "sh":
            shell = ["bash", "-e", "-o", "pipefail", "-c", code, str(page)]
            steps.append(f"assert not __import__('subprocess').call({shell!r}), {block[2]!r}")

    folder.mkdir(parents=True, exist_ok=True)
    for name in LINKED:
        if not (folder / name).exists():
            (folder / name).symlink_to(CHECKOUT / name)
    search_path = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        reader = subprocess.Popen(
            [sys.executable, "-u", "-c", "\n".join(steps)],
            cwd=folder,
            env=os.environ | {"PATH": search_path},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            reader.wait()
        finally:
            # Whatever an example left in the background ends with the page.
            with contextlib.suppress(ProcessLookupError):
                os.killpg(reader.pid, signal.SIGTERM)
        output.seek(0)
        printed = output.read()
    assert reader.returncode == 0, f"an example in {page} failed:\n{printed[-6000:]}"
    return printed
