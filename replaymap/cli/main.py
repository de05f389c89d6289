"""The entry point: gathers the commands, and turns errors into a line and an exit status."""

import atexit
import contextlib
import functools
import gc
import importlib
import io
import logging
import os
import sys
import threading
import traceback
from collections.abc import Sequence
from typing import Annotated, Any, NoReturn

import typer

from replaymap import __version__, plugins
from replaymap.cli.app import app, say
from replaymap.errors import ReplaymapError

_CRASH = 70

# Each of these modules adds its commands to `app`, and `--help` lists them in this order.
_MODULES = (
    "demo",
    "ingest",
    "build",
    "serve",
    "run",
    "agent",
    "evaluation",
    "pages",
    "drift",
    "train",
    "mcp",
    "snapshots",
)
for _module in _MODULES:
    importlib.import_module(f"replaymap.cli.{_module}")


def _load_plugins(names: list[str] | None) -> None:
    for name in names or ():
        from replaymap.providers.registry import load_plugin

        load_plugin(name)


@functools.cache
def _shared_options() -> list[Any]:
    option = typer.Option(
        metavar="MODULE[:ATTRIBUTE]",
        help="Load your own provider, or code that a run names.",
        callback=_load_plugins,
        expose_value=False,
    )
    holder = typer.Typer(add_completion=False)

    @holder.command()
    def options(plugin: Annotated[list[str] | None, option] = None) -> None: ...

    return list(typer.main.get_command(holder).params)


class _Command(typer.core.TyperCommand):
    """A command with the options that all of them have."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.params += _shared_options()


for _command in app.registered_commands:
    _command.cls = _Command


def _print_version(asked: bool) -> None:
    if asked:
        print(f"replaymap {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None: ...


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


_MESSAGES = _Messages()


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    if arguments is not None:
        _run(arguments)
    _tune_process()
    status = 0
    atexit.register(lambda: _abandon_threads(status))  # First in, so last to run.
    try:
        _run(None)
    except SystemExit as ended:
        status = ended.code if isinstance(ended.code, int) else 0
        raise


def _run(arguments: Sequence[str] | None) -> NoReturn:
    log = logging.getLogger("replaymap")
    log.setLevel(logging.INFO)
    log.addHandler(_MESSAGES)
    try:
        app(arguments, prog_name="replaymap")
    except ReplaymapError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        subject = f"{error.filename}: " if error.filename else ""
        _fail(f"{subject}{os.strerror(error.errno) if error.errno else error}", 2)
    except Exception as error:
        traceback.print_exc()
        if plugins.raised_by_plugin(error):
            _fail("a plugin raised the error above", 2)
        _fail("this is a bug in replaymap; please report it with the lines above", _CRASH)
    sys.exit(0)


def _tune_process() -> None:
    """For a process that is ours alone."""
    # Commands make many objects and few cycles, so Python's default collects far too often.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # Nor need it collect on the way out.
    # Or numpy's idle threads, one for each core, spin for 0.1 s each. This is a power of two.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    if isinstance(sys.stdout, io.TextIOWrapper):  # A place's name must not crash an ASCII locale.
        sys.stdout.reconfigure(errors="backslashreplace")


def _abandon_threads(status: int) -> None:
    """After Ctrl-C or an error, a daemon thread may be in a native library, such as OpenSSL.

    An ordinary exit frees that library's memory under it, and the process crashes.
    """
    if status and threading.active_count() > 1:
        with contextlib.suppress(OSError):
            sys.stdout.flush()
        os._exit(status)


def _fail(message: str, status: int) -> NoReturn:
    say(f"replaymap: {' '.join(message.splitlines())}")
    sys.exit(status)
