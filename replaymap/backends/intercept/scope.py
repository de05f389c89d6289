"""Turning interception on: for a block of code, for a command, and in their child processes."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

import msgspec

from replaymap import plugins
from replaymap.backends.base import Backend
from replaymap.backends.intercept import clients
from replaymap.backends.intercept.interceptor import ACTIVE, Interceptor
from replaymap.backends.live import LiveOptions
from replaymap.backends.spec import BackendSpec
from replaymap.errors import InputError
from replaymap.providers.registry import plugin_providers, restore_plugins
from replaymap.snapshot.store import Snapshot, SnapshotName

_VARIABLE: Final = "REPLAYMAP_INTERCEPT"
_STARTUP: Final = Path(__file__).parent / "startup"


@contextlib.contextmanager
def replay(
    snapshot: SnapshotName | Snapshot,
    *,
    record: bool = False,
    strict: bool = False,
    misses: str | Path | None = None,
    pass_hosts: Iterable[str] = (),
    upstreams: Mapping[str, str] | None = None,
    rate: float | None = None,
) -> Iterator[Backend]:
    """Answers requests, httpx, aiohttp and urllib from a snapshot, in all threads and children.

    `strict` and `misses` are as for `ReplayBackend`. With `record`, what the snapshot lacks is
    asked live, with the `upstreams` and `rate` of `LiveOptions`, and committed at the end.
    Loopback, and the `pass_hosts` with their subdomains, are left alone. Yields the backend.
    Raises InputError if the snapshot can't be opened or the options conflict.
    """
    if isinstance(snapshot, Snapshot):
        snapshot = f"{snapshot.folder.path}{'' if record else '@' + snapshot.version}"
    name = snapshot if isinstance(snapshot, str) else str(Path(snapshot).absolute())
    live = LiveOptions(dict(upstreams or {}), rate)
    spec = BackendSpec(name, record, strict, Path(misses) if misses else None, live)
    hosts = [pass_hosts] if isinstance(pass_hosts, str) else pass_hosts
    with _intercepting(spec, hosts) as backend:
        yield backend


def run(spec: BackendSpec, command: Sequence[str], pass_hosts: Iterable[str] = ()) -> int:
    """Runs a command with every Python in it intercepted, and returns its exit status."""
    with _intercepting(spec, pass_hosts):
        try:
            child = subprocess.Popen(command)
        except OSError as error:
            raise InputError(f"can't run {command[0]}: {error.strerror}") from error
        # We outlive the child, to commit. The terminal sends it Ctrl-C without our help.
        on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
        on_terminate = signal.signal(signal.SIGTERM, lambda number, _: child.send_signal(number))
        status = child.wait()
        signal.signal(signal.SIGINT, on_interrupt)
        signal.signal(signal.SIGTERM, on_terminate)
    return status if status >= 0 else 128 - status


def join_parent() -> None:
    """In a child process, intercepts as its parent does. The parent commits for both."""
    spec, pass_hosts, providers = msgspec.json.decode(
        os.environ[_VARIABLE],
        type=tuple[BackendSpec, list[str], list[plugins.Plugin]],
        dec_hook=lambda kind, text: kind(text),
    )
    clients.install()
    ACTIVE.append(Interceptor(spec, pass_hosts))
    restore_plugins(providers)


@contextlib.contextmanager
def _intercepting(spec: BackendSpec, pass_hosts: Iterable[str]) -> Iterator[Backend]:
    interceptor = Interceptor(spec.pinned(), pass_hosts)
    # A child's `__main__` is another program.
    providers = plugins.describe(n for n in plugin_providers().values() if "__main__:" not in n)
    settings = msgspec.json.encode(
        (interceptor.spec, interceptor.pass_hosts, providers), enc_hook=str
    )
    paths = filter(None, (str(_STARTUP), os.environ.get("PYTHONPATH")))
    for_children = {_VARIABLE: settings.decode(), "PYTHONPATH": os.pathsep.join(paths)}
    before = {name: os.environ.get(name) for name in for_children}
    clients.install()
    with interceptor.backend as backend:
        ACTIVE.append(interceptor)
        os.environ.update(for_children)
        try:
            yield backend
        finally:
            ACTIVE.remove(interceptor)
            for name, value in before.items():
                os.environ.pop(name, None)
                os.environ.update({} if value is None else {name: value})
