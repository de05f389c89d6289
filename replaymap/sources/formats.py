"""The kinds of input that can be imported, and telling which one a path is."""

import enum
import itertools
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from replaymap.errors import InputError
from replaymap.snapshot.manifest import Folder
from replaymap.sources.documents import read_json, top_level_names
from replaymap.sources.geojson import GEOJSON_SUFFIXES, names_are_geojson
from replaymap.sources.tool_cache import PROVIDER_OF_TOOL
from replaymap.tabular import PARQUET_SUFFIXES, read_lines, read_rows

log = logging.getLogger(__name__)


class FileFormat(enum.StrEnum):
    CASSETTE = "cassette"
    HAR = "har"
    TOOL_CACHE = "tool-cache"
    OSM = "osm"
    PLACES = "places"
    PAGES = "pages"
    GEOTIFF = "geotiff"
    PHOTOS = "photos"
    SNAPSHOT = "snapshot"
    GAZETTEER = "gazetteer"


PANORAMA_SUFFIXES: Final = (".jpg", ".jpeg", ".png", ".webp")

_KIND_OF_SUFFIX: Final = {
    suffix: kind
    for kind, suffixes in {
        FileFormat.CASSETTE: (".yaml", ".yml"),
        FileFormat.HAR: (".har",),
        FileFormat.OSM: (".pbf", ".osm", ".xml", ".osm.gz", ".osm.bz2"),
        FileFormat.PLACES: GEOJSON_SUFFIXES,
        FileFormat.GEOTIFF: (".tif", ".tiff"),
        FileFormat.PHOTOS: PANORAMA_SUFFIXES,
    }.items()
    for suffix in suffixes
}
_ROW_SUFFIXES: Final = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", *PARQUET_SUFFIXES)
_TELLING_ROWS: Final = 100
_TELLING_COLUMNS: Final = {
    "text": ("contents", "content", "body"),
    "name": ("names",),
    "lat": ("latitude", "y", "纬度", "geometry", "geom", "wkt"),
    "lon": ("longitude", "lng", "long", "x", "经度"),
}


def inputs_at(path: Path, kind: FileFormat | None = None) -> Iterator[tuple[Path, FileFormat]]:
    """A path with its kind or, for a folder of files, each of those with its kind."""
    if str(path) == FileFormat.GAZETTEER and not path.exists():
        yield path, FileFormat.GAZETTEER
    elif not path.exists():
        raise InputError(f"{path}: no such file or folder")
    elif not path.is_dir():
        if not path.stat().st_size:
            raise InputError(f"{path} is empty")
        yield path, kind or _kind_of(path)
    elif Folder(path).exists:
        yield path, FileFormat.SNAPSHOT
    else:
        yield from _inputs_in(path, kind)


def _inputs_in(folder: Path, kind: FileFormat | None) -> Iterator[tuple[Path, FileFormat]]:
    files = [
        path
        for path in files_under(folder)
        if _kind_by_name(path) or path.suffix.lower() in _ROW_SUFFIXES
    ]
    if not files:
        raise InputError(f"{folder} holds no file that can be imported")
    data = [file for file in files if _kind_by_name(file) is not FileFormat.PHOTOS]
    # Photos come with sidecar files, and data with the odd picture.
    if 2 * len(data) <= len(files):
        if data:
            log.warning("%s: reading its photos, and not its %d other files", folder, len(data))
        yield folder, FileFormat.PHOTOS
    else:
        if pictures := len(files) - len(data):
            log.warning("%s: reading its data files, and not its %d pictures", folder, pictures)
        for file in data:
            yield from inputs_at(file, kind)


def files_under(folder: Path) -> list[Path]:
    """In order, and without what is hidden or in a hidden folder."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _kind_by_name(path: Path) -> FileFormat | None:
    name = path.name.lower()
    return next((kind for end, kind in _KIND_OF_SUFFIX.items() if name.endswith(end)), None)


def _kind_of(path: Path) -> FileFormat:
    if kind := _kind_by_name(path):
        return kind
    if (suffix := path.suffix.lower()) not in (*_ROW_SUFFIXES, ".txt", ".xlsx", ".xls", ".ods"):
        raise InputError(f"{path}: its name does not say what it is: see --as in `import --help`")
    names = top_level_names(path) if suffix == ".json" else set()
    if "interactions" in names:
        return FileFormat.CASSETTE
    if "log" in names:
        return FileFormat.HAR
    if any(name.partition(":")[0] in PROVIDER_OF_TOOL for name in names):
        return FileFormat.TOOL_CACHE
    if names_are_geojson(names):
        return FileFormat.PLACES
    first_line = next(filter(str.strip, read_lines(path)), "").strip() if suffix == ".json" else ""
    if first_line.startswith("{") and not first_line.endswith("}"):
        read_json(path, object, "valid JSON")
        raise InputError(f"{path} is no cassette, HAR file, cache dump, GeoJSON or list of rows")
    # A corpus may give its articles' positions, and a table its places' descriptions.
    rows = itertools.islice(read_rows(path, _TELLING_COLUMNS), _TELLING_ROWS)
    columns = {column for row in rows for column in row.values}
    is_corpus = "text" in columns and not {"name", "lat"} <= columns
    return FileFormat.PAGES if is_corpus else FileFormat.PLACES
