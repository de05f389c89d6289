"""The formats that can be imported, and detecting a file's."""

import enum
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from replaymap.errors import InputError
from replaymap.files import ReadOptions
from replaymap.images import PHOTO_SUFFIXES
from replaymap.snapshot.manifest import CATALOGUE, Folder
from replaymap.sources import corpus, place_rows
from replaymap.sources.documents import read_json, top_level_names
from replaymap.sources.geojson import GEOJSON_SUFFIXES, names_are_geojson
from replaymap.sources.left_out import report_left_out
from replaymap.sources.tool_cache import PROVIDER_OF_TOOL
from replaymap.tabular import ROW_SUFFIXES, fallbacks, format_suffix, read_lines, read_rows
from replaymap.tabular.formats import JSON_SUFFIXES


class FileFormat(enum.StrEnum):
    CASSETTE = "cassette"
    HAR = "har"
    TOOL_CACHE = "tool-cache"
    OSM = "osm"
    PHOTON = "photon"
    PLACES = "places"
    PAGES = "pages"
    GEOTIFF = "geotiff"
    PMTILES = "pmtiles"
    PHOTOS = "photos"
    SNAPSHOT = "snapshot"
    GAZETTEER = "gazetteer"


_SUFFIXES: Final = {
    FileFormat.CASSETTE: (".yaml", ".yml"),
    FileFormat.HAR: (".har",),
    FileFormat.OSM: (".pbf", ".osm", ".xml", ".osm.bz2", ".xml.bz2"),
    FileFormat.PHOTON: (".jsonl.zst",),
    FileFormat.PLACES: (*GEOJSON_SUFFIXES, *place_rows.GIS_SUFFIXES),
    FileFormat.GEOTIFF: (".tif", ".tiff"),  # Before photos, which may have these suffixes too.
    FileFormat.PHOTOS: PHOTO_SUFFIXES,
    FileFormat.PMTILES: (".pmtiles",),
}
_FORMAT_OF_JSON_FIELD: Final = {
    "interactions": FileFormat.CASSETTE,
    "http_interactions": FileFormat.CASSETTE,
    "log": FileFormat.HAR,
    "elements": FileFormat.OSM,
    "pois": FileFormat.PLACES,
} | dict.fromkeys(PROVIDER_OF_TOOL, FileFormat.TOOL_CACHE)
# What GIS programs write beside a shapefile or a GeoTIFF.
_SIDECARS: Final = (
    ".shx", ".dbf", ".prj", ".cpg", ".sbn", ".sbx", ".qix", ".qmd", ".shp.xml", ".aux.xml",
)  # fmt: skip
_PHOTON_HEADER: Final = re.compile(r'"type": ?"NominatimDumpFile"')
_SAMPLE_ROWS: Final = 100
# Detection asks only whether a field is there, so it is not for it to refuse two columns for one.
_SAMPLE_COLUMNS: Final = {
    "text": fallbacks(*corpus.COLUMNS["text"]),
    "name": fallbacks("names", "place_name", "poi_name", "名称"),
    "lat": fallbacks(*place_rows.COLUMNS["lat"]),
    "lon": fallbacks(*place_rows.COLUMNS["lon"]),
    "geometry": fallbacks(*place_rows.COLUMNS["geometry"]),
}


def inputs_at(
    path: Path, kind: FileFormat | None, options: ReadOptions
) -> Iterator[tuple[Path, FileFormat]]:
    """A path with its format or, for a folder of files, each of those with its format."""
    if str(path) == FileFormat.GAZETTEER and not path.exists():
        yield path, FileFormat.GAZETTEER
    elif not path.exists():
        raise InputError(f"{path}: no such file or folder")
    elif not path.is_dir():
        if not path.stat().st_size:
            raise InputError(f"{path} is empty")
        yield path, kind or _format_by_name(path) or _format_by_content(path, options)
    elif Folder(path).exists:
        yield path, FileFormat.SNAPSHOT
    else:
        yield from _inputs_in(path, kind, options)


def files_under(folder: Path) -> list[Path]:
    """A folder's files at any depth, sorted, without hidden files and folders."""
    return sorted(
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    )


def _inputs_in(
    folder: Path, kind: FileFormat | None, options: ReadOptions
) -> Iterator[tuple[Path, FileFormat]]:
    files = [path for path in files_under(folder) if not path.name.lower().endswith(_SIDECARS)]
    # A snapshot's Parquet files are no place tables: they hold removed and restricted rows too.
    snapshots = {path.parent for path in files if path.name == CATALOGUE}
    left_out = Counter({"snapshots, which are imported only by name": len(snapshots)})
    photos, data = [], []
    for path in (path for path in files if snapshots.isdisjoint(path.parents)):
        if (named := _format_by_name(path)) is FileFormat.PHOTOS:
            photos.append(path)
        elif named or format_suffix(path) in ROW_SUFFIXES:
            data.append(path)
        else:
            left_out[f"{path.suffix or 'other'} files"] += 1
    if not photos and not data:
        raise InputError(f"{folder} holds no file that can be imported")
    # Photos often come with metadata files, and data with a preview image.
    if len(data) <= len(photos):
        yield folder, FileFormat.PHOTOS  # Its reader counts the other files.
    else:
        left_out["images among its data files"] = len(photos)
        for path in data:
            yield from inputs_at(path, kind, options)
        report_left_out(folder, left_out)


def _format_by_name(path: Path) -> FileFormat | None:
    name = path.name.lower().removesuffix(".gz")
    return next((kind for kind, suffixes in _SUFFIXES.items() if name.endswith(suffixes)), None)


def _format_by_content(path: Path, options: ReadOptions) -> FileFormat:
    if (suffix := format_suffix(path)) not in (*ROW_SUFFIXES, ".txt", ".xls", ".ods"):
        advice = "unpack it" if suffix == ".zip" else "see --as in `import --help`"
        raise InputError(f"{path}: its name does not say what it is: {advice}")
    if suffix in JSON_SUFFIXES and _PHOTON_HEADER.search(next(read_lines(path, options), "")[:400]):
        return FileFormat.PHOTON
    if suffix == ".json":
        names = top_level_names(path, options)
        if names_are_geojson(names):
            return FileFormat.PLACES
        prefixes = {name.partition(":")[0] for name in names}
        if field := next((field for field in _FORMAT_OF_JSON_FIELD if field in prefixes), None):
            return _FORMAT_OF_JSON_FIELD[field]
        first_line = next(filter(str.strip, read_lines(path, options)), "").strip()
        if first_line.startswith("{") and not first_line.endswith("}"):
            read_json(path, object, "valid JSON", options)
            raise InputError(
                f"{path} is no cassette, HAR file, cache dump, GeoJSON, reply of Overpass or AMAP, "
                "or list of rows"
            )
    # A corpus may give its articles' positions, and a table its places' descriptions.
    rows = read_rows(path, _SAMPLE_COLUMNS, options=options.only(_SAMPLE_COLUMNS))
    columns = {column for row in itertools.islice(rows, _SAMPLE_ROWS) for column in row.values}
    has_places = "name" in columns and not columns.isdisjoint({"lat", "geometry"})
    return FileFormat.PAGES if "text" in columns and not has_places else FileFormat.PLACES
