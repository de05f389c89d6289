"""The log of requests that had no recording. `record --requests` reads it."""

import errno
import fcntl
import os
from pathlib import Path

import msgspec

from replaymap.core.messages import Request, Source
from replaymap.errors import InputError
from replaymap.providers.registry import provider_for


class Miss(msgspec.Struct, frozen=True, omit_defaults=True):
    """One line of the log."""

    url: str
    source: Source = Source.MISS
    method: str = "GET"
    headers: dict[str, str] = {}
    body: str = ""
    task: str = ""
    """The hash of the task whose episode asked."""

    @property
    def request(self) -> Request:
        return Request(self.url, self.method, self.headers, self.body.encode())


class MissLog:
    """Appends whole lines, so that threads and processes can share one file."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        try:
            self._append(b"")
        except OSError as error:
            raise InputError(f"the miss log {path} can't be written: {error.strerror}") from error

    def add(self, request: Request, source: Source, task: str = "") -> None:
        clean = provider_for(request.url).scrub(request)[0]
        miss = Miss(clean.url, source, clean.method, clean.headers, clean.body.decode(), task)
        self._append(msgspec.json.encode(miss) + b"\n")

    def _append(self, line: bytes) -> None:
        descriptor = os.open(self.path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            if (written := os.write(descriptor, line)) < len(line):
                # Other lines may follow this piece by now, so it is blanked and not cut off.
                start = os.lseek(descriptor, 0, os.SEEK_CUR) - written
                fcntl.fcntl(descriptor, fcntl.F_SETFL, 0)
                os.pwrite(descriptor, b" " * written, start)
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self.path)) from None
        finally:
            os.close(descriptor)
