"""Importing from URLs: fetching as little of each as the area needs, into the cache."""

import contextlib
import logging
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from replaymap.errors import InputError
from replaymap.files import cache_folder
from replaymap.ingest.areas import Area
from replaymap.snapshot.manifest import short_hash
from replaymap.snapshot.store import is_on_hub, locate
from replaymap.tabular import PARQUET_SUFFIXES

if TYPE_CHECKING:
    from replaymap.sources.remote import Downloads, RemoteFile

log = logging.getLogger(__name__)

_URL = re.compile(r"(?i)https?://|hf://")


@contextlib.contextmanager
def local_paths(files: Sequence[str | Path], area: Area | None) -> Iterator[list[Path]]:
    """The files, with a copy for each URL. After a failure the copies stay, to be resumed."""
    urls = sorted(file for file in files if isinstance(file, str) and _URL.match(file))
    folders = {url: cache_folder("downloads") / short_hash(url) for url in urls}
    with contextlib.ExitStack() as stack:
        for folder in folders.values():
            stack.enter_context(FileLock(folder.with_suffix(".lock")))
        yield [
            _fetched(str(file), folders[str(file)], area) if file in folders else Path(file)
            for file in files
        ]
        for folder in folders.values():
            shutil.rmtree(folder, ignore_errors=True)


def _fetched(url: str, folder: Path, area: Area | None) -> Path:
    from replaymap.sources import remote

    if is_on_hub(url):
        return locate(url)[0].path
    file, downloads = remote.stat(url), remote.Downloads(folder)
    # Without a validator, nothing says that an earlier copy is still the server's.
    current = {downloads.path(file, "-").parent} if file.validator else set()
    for version in set(folder.glob("*")) - current:
        shutil.rmtree(version)
    log.info("Fetching %s", remote.shown(url))
    suffix = Path(file.name).suffix.lower()
    # A redirect may lead to a dated name, and the name makes the default origin.
    named = downloads.path(file, remote.file_name(url))
    if area and suffix in PARQUET_SUFFIXES:
        from replaymap.sources.remote_parquet import RemoteParquet, rows_in

        parquet = RemoteParquet(file, downloads)
        if parquet.has_boxes:
            path = parquet.copy(parquet.groups_in(area.outline), rows_in(area.outline))
            if path is None:
                raise InputError(f"{remote.shown(url)} has nothing in the area")
            return path
    if area and suffix == ".pmtiles":
        return _part_of_archive(file, downloads, named, area)
    path = downloads.fetch(file)
    if not named.exists():
        named.hardlink_to(path)
    return named


def _part_of_archive(file: "RemoteFile", downloads: "Downloads", named: Path, area: Area) -> Path:
    """A sparse copy, which has only the bytes that an import of the area reads."""
    from replaymap.sources.pmtiles import Archive
    from replaymap.sources.remote import shown

    path = named.parent / "sparse" / named.name
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as copy:

        def read(start: int, length: int) -> bytes:
            if content := downloads.read(file, start, length):
                copy.seek(start)
                copy.write(content)
            return content

        archive = Archive(shown(file.url), read)
        for span in archive.spans(area.outline):
            archive.fetch(span)
    return path
