"""Python runs this as it starts, in any child of `replaymap run` or `replaymap.replay`."""

import importlib.machinery
import importlib.util
import os
import sys
from pathlib import Path

_THIS_MACHINE = (None, "localhost", "127.0.0.1", "::1")


def _run_shadowed_sitecustomize() -> None:
    paths = [path for path in sys.path if Path(path) != Path(__file__).parent]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", paths)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


def _refuse_to_connect(event: str, arguments: "tuple[object, ...]") -> None:
    if event == "socket.getaddrinfo" and arguments[0] not in _THIS_MACHINE:
        raise RuntimeError(f"can't replay {arguments[0]}: install replaymap for {sys.executable}")


_run_shadowed_sitecustomize()
if "REPLAYMAP_INTERCEPT" in os.environ:
    try:
        from replaymap.backends.intercept.scope import join_parent

        join_parent()
    except Exception:
        # Another Python may be here on other business, but it must not go live unnoticed.
        sys.addaudithook(_refuse_to_connect)
