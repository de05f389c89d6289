"""A real Nominatim on loopback, from an OpenStreetMap extract: a live API that needs no key."""

import contextlib
import importlib
import logging
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import httpx
from filelock import FileLock, Timeout

from replaymap.errors import InputError, MissingExtraError, ProviderError, needs_extra
from replaymap.files import sha256_of

log = logging.getLogger(__name__)

_SYSTEM_PACKAGES = "postgresql postgresql-postgis postgresql-postgis-scripts osm2pgsql"
# The database can be imported again, so it need not survive a power cut.
_SETTINGS = ("listen_addresses=", "fsync=off", "full_page_writes=off", "jit=off")
_RUN_NOMINATIM = "import sys; from nominatim_db import cli; sys.exit(cli.nominatim())"


@contextlib.contextmanager
def local_nominatim(extract: Path, *, port: int = 0, keep: Path | None = None) -> Iterator[str]:
    """Imports an extract into a private PostgreSQL, serves it, and yields the server's URL.

    The database is deleted afterwards, unless `keep` names a folder in which to reuse it.
    """
    with needs_extra("nominatim"):
        importlib.import_module("nominatim_api")
    programs = _postgres_programs()
    checksum = sha256_of(extract)[:16]
    with contextlib.ExitStack() as stack:
        listener = stack.enter_context(socket.create_server(("127.0.0.1", port)))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nominatim-")))
        home = (keep or scratch).absolute() / checksum
        try:
            stack.enter_context(FileLock(home.with_suffix(".lock"), blocking=False))
        except Timeout:
            raise InputError(f"another Nominatim is using {home}") from None
        is_imported = (home / "imported").exists()
        if not is_imported:
            shutil.rmtree(home, ignore_errors=True)
            home.mkdir(parents=True)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            for folder in (scratch, home):
                shutil.chown(folder, "postgres")
        stack.enter_context(_postgres(programs, home, sockets=scratch))
        dsn = f"pgsql:dbname=nominatim;host={scratch};user=postgres"
        settings = {"NOMINATIM_DATABASE_DSN": dsn, "NOMINATIM_DATABASE_WEBUSER": "postgres"}
        where = {"cwd": home, "env": os.environ | settings}
        if not is_imported:
            log.info("Importing %s into Nominatim", extract.name)
            # One thread: with more, two imports of one extract rank a few results differently.
            flags = ["--offline", "--no-partitions", "--threads", "1", "--osm2pgsql-cache", "200"]
            source = ["import", "--osm-file", str(extract.absolute())]
            _run([sys.executable, "-c", _RUN_NOMINATIM, *source, *flags], "the import", **where)
            (home / "imported").touch()
        api = [
            *(sys.executable, "-m", "uvicorn", "--fd", str(listener.fileno())),
            *("--factory", "nominatim_api.server.falcon.server:run_wsgi", "--log-level", "error"),
        ]
        # Inherited by each connection. uvicorn takes a passed socket for a Unix one and skips it.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        stack.enter_context(_running(api, pass_fds=[listener.fileno()], **where))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        listener.close()
        try:
            httpx.get(f"{url}/status", timeout=120, trust_env=False).raise_for_status()
        except httpx.HTTPError as error:
            raise ProviderError(f"Nominatim did not start: {error}") from error
        yield url


def _postgres_programs() -> Path:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    initdb = shutil.which("initdb", path=os.pathsep.join([*os.get_exec_path(), *map(str, debian)]))
    if not initdb or not shutil.which("osm2pgsql"):
        raise MissingExtraError(f"Nominatim needs system packages: on Debian, {_SYSTEM_PACKAGES}")
    return Path(initdb).resolve().parent


@contextlib.contextmanager
def _postgres(programs: Path, home: Path, sockets: Path) -> Iterator[None]:
    who = {"cwd": "/", "user": "postgres" if os.geteuid() == 0 else None}
    data = home / "postgres"
    if not data.exists():
        flags = ["--encoding=UTF8", "--locale=C.UTF-8", "--auth=trust", "--username=postgres"]
        _run([programs / "initdb", "--no-sync", *flags, data], "initdb", **who)
    settings = [f"--{setting}" for setting in (*_SETTINGS, f"unix_socket_directories={sockets}")]
    command = [str(programs / "postgres"), "-D", str(data), *settings]
    with _running(command, stderr=subprocess.DEVNULL, **who) as server:
        while subprocess.call([programs / "pg_isready", "-q", "-h", sockets, "-U", "postgres"]):
            if server.poll() is not None:
                raise ProviderError(f"PostgreSQL did not start: is {home} in use?")
            time.sleep(0.05)
        yield


def _run(command: Sequence[str | Path], what: str, **options: Any) -> None:
    result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if result.returncode:
        lines = result.stderr.splitlines()
        # osm2pgsql names the cause, and Nominatim then buries it under a traceback.
        cause = [line for line in lines if "ERROR" in line][:1] or lines[-1:]
        raise InputError(f"{what} failed: {''.join(cause)}")


@contextlib.contextmanager
def _running(command: Sequence[str | Path], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.send_signal(signal.SIGINT)
