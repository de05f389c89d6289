"""An open data set's server or its mirror, and what a build has learnt from it so far."""

import re
import shutil
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from replaymap.errors import InputError, input_errors
from replaymap.sources import remote
from replaymap.sources.remote import Downloads, RemoteFile

T = TypeVar("T")

SOURCES: Final = (
    "geofabrik", "photon", "overture", "protomaps", "satellite", "panoramax", "wikipedia",
)  # fmt: skip
_HOST: Final = re.compile(r"(?i)https?://[^/?#]+")
_decode_file = msgspec.json.Decoder(RemoteFile).decode


class SourceServer:
    """Catalogues and files' versions are pinned, so a resumed build stays on one release."""

    def __init__(self, name: str, mirror: str, folder: Path) -> None:
        if mirror and not _HOST.match(mirror):
            raise InputError(f"--upstream {name} needs an http:// or https:// URL")
        self.name, self.mirror = name, mirror
        self.downloads = Downloads(folder / name / "catalogues")
        self._versions = Downloads(folder / name / "versions")

    @property
    def archive_url(self) -> str:
        """The mirror, if it is one PMTiles archive and not a copy of the source's layout."""
        return self.mirror if remote.file_name(self.mirror).endswith(".pmtiles") else ""

    def url(self, public: str) -> str:
        """A mirror stands for each of the source's hosts, those that its catalogues name too."""
        return on_mirror(public, self.mirror)

    def document(self, url: str, layout: type[T]) -> T:
        """A JSON catalogue."""
        content = self.content(url)
        with input_errors(f"{remote.shown(url)} is not the catalogue expected"):
            return msgspec.json.decode(content, type=layout)

    def content(self, url: str) -> bytes:
        return self.downloads.kept(url, lambda: remote.require(url))

    def file(self, url: str) -> RemoteFile:
        pinned = self._versions.kept(url, lambda: msgspec.json.encode(_stat_without_secrets(url)))
        file = _decode_file(pinned)
        return file if file.url else msgspec.structs.replace(file, url=url)

    def forget_catalogues(self) -> None:
        shutil.rmtree(self.downloads.folder, ignore_errors=True)

    def forget_version(self, file: RemoteFile | None = None) -> None:
        """Of one file, or of all. The next build asks the server again."""
        for path in self._versions.folder.glob("?" * 32):
            if file is None or _unnamed(_decode_file(path.read_bytes())) == _unnamed(file):
                path.unlink()


def _stat_without_secrets(url: str) -> RemoteFile:
    """Leaves out a URL with a password or a query, which must not be written down."""
    file = remote.stat(url)
    return file if file.url == remote.shown(file.url) else _unnamed(file)


def _unnamed(file: RemoteFile) -> RemoteFile:
    return msgspec.structs.replace(file, url="")


def on_mirror(public: str, mirror: str) -> str:
    if not (host := _HOST.match(public)):
        raise InputError(f"a catalogue names {remote.shown(public)!r}, which is no web address")
    is_there = not mirror or public.startswith(mirror.rstrip("/") + "/")
    return public if is_there else mirror.rstrip("/") + public[host.end() :]
