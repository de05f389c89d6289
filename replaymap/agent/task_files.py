"""Reading and writing task sets: the benchmarks as published, tables, and folders of photos."""

import functools
import hashlib
import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap.agent.answers import json_object
from replaymap.agent.photos import gps_point
from replaymap.agent.task import Task, with_estimated_names
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions, cache_folder, write_whole
from replaymap.geo.datum import DATUM_CHOICES, Datum, datum_named, is_shifted
from replaymap.geo.point import Point
from replaymap.images import PHOTO_SUFFIXES
from replaymap.tabular import Row, fallbacks, read_rows

log = logging.getLogger(__name__)

_COLUMNS: Final = {
    "id": ("task_id", *fallbacks("uid", "image_id", "img_id")),
    "image": (
        "img_path", "image_path", "image_file", "photo",
        *fallbacks("raw_image_path", "images", "file", "filename", "path"),
    ),
    "clue": (),
    "panorama": (),
    "heading": (),
    "lat": ("latitude",),
    "lon": ("longitude", "lng", "long"),
    "datum": (),
    "datum_assumed": (),
    "city": (),
    "state": ("province_or_state", "province"),
    "country": (),
    "names_estimated": (),
}  # fmt: skip

# No benchmark states its datum. MAPBench was drawn from AMAP, and the others from GPS and Google.
_ASSUMED_DATUM: Final = {
    "MAPBench": Datum.GCJ02,
    "GeoBench": Datum.WGS84,
    "IMAGEO-Bench": Datum.WGS84,
}


def load_tasks(
    source: str | Path,
    datum: str | None = None,
    images: Path | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    photos: bool = True,
) -> list[Task]:
    """The tasks in a file, or in a folder of geotagged photos.

    `datum` is that of labels that state none. Photos are looked for in `images`, or else beside
    the file. With `photos=False` only the labels are read, which is enough to score answers.
    """
    path, stated = Path(source), datum_named(datum) if datum else None
    if path.is_dir():
        return _photo_tasks(path, stated)
    album = _Album((images or path.parent).absolute()) if photos else None
    tasks: dict[str, Task] = {}
    bare: list[Row] = []
    for position, raw in enumerate(read_rows(path, _COLUMNS, options=options), 1):
        row, benchmark = unnested(raw), _benchmark(raw)
        if not (row.lat_lon() or any(map(row.text, ("city", "state", "country")))):
            if not benchmark:
                raise row.error("no label: give lat and lon, or a city, state or country")
            log.warning("%s", row.error("left out, as it has no label"))
            continue
        task = _task(row, benchmark, row.text("id") or str(position), stated, album)
        if tasks.setdefault(task.id, task) is not task:
            raise row.error(f"an earlier task has the id {task.id}")
        if photos and not (task.image or task.clue or task.panorama):
            bare.append(row)
    if not tasks:
        raise InputError(f"{path} has no labelled task")
    # A list of bare positions is enough to record around. One bare row among others is a slip.
    if 0 < len(bare) < len(tasks):
        raise bare[0].error("no image, clue or panorama")
    return list(tasks.values())


def save_tasks(tasks: Iterable[Task], path: Path) -> None:
    """Writes JSON Lines, with the photos' paths relative to the file."""
    if path.suffix != ".jsonl":
        raise InputError(f"{path}: tasks are written as JSON Lines, so end the name in .jsonl")
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = []
    for task in tasks:
        row = msgspec.to_builtins(task) | {"datum": task.datum}
        row.pop("image_sha256", None)
        if task.image:
            row["image"] = os.path.relpath(task.image, path.parent.resolve())
        rows.append({**row.pop("point", {}), **row.pop("extra", {}), **row})
    write_whole(path, msgspec.json.Encoder().encode_lines(rows))


def _benchmark(row: Row) -> str:
    if re.match(r"(train|test)_metadata_v\d", row.path.name):
        return "MAPBench"
    if re.match(r"dataset\d_info", row.path.name):
        return "IMAGEO-Bench"
    return "GeoBench" if "location" in _object(row.values.get("metadata")) else ""


def unnested(row: Row) -> Row:
    """The row with the label that GeoBench keeps under `metadata` brought up to the top."""
    metadata = _object(row.values.get("metadata"))
    location = _object(metadata.get("location"))
    if not location:
        return row
    levels = _object(location.get("multi_level_loc_dict"))
    found = {
        "data_type": metadata.get("data_type"),
        "lat": location.get("lat"),
        "lon": location.get("lng"),
        "city": levels.get("city"),
        "state": levels.get("province_or_state"),
        "country": levels.get("country"),
        "metadata": None,
    }
    values = {name: value for name, value in (row.values | found).items() if value is not None}
    return msgspec.structs.replace(row, values=values)


def _object(value: Any) -> dict[str, Any]:
    fields = json_object(value) if isinstance(value, str) else value
    return fields if isinstance(fields, dict) else {}


def _task(
    row: Row, benchmark: str, task_id: str, stated: Datum | None, album: "_Album | None"
) -> Task:
    lat_lon = row.lat_lon()
    point = Point(*lat_lon) if lat_lon else None
    datum, assumed = _datum(row, point, benchmark, stated)
    # Two of IMAGEO-Bench's three sets name a photo by its id alone.
    picture = row.values.get("image", task_id if benchmark == "IMAGEO-Bench" else None)
    photo = album.find(row, picture) if album and picture else None
    panorama = row.text("panorama")
    return Task(
        id=task_id,
        image=str(photo or ""),
        image_sha256=_sha256(photo) if photo else "",
        clue=row.text("clue"),
        panorama=panorama,
        heading=(row.number("heading") or 0.0) % 360 if panorama else 0.0,
        point=point,
        datum=datum,
        datum_assumed=assumed,
        city=row.text("city"),
        state=row.text("state"),
        country=row.text("country"),
        names_estimated=row.text("names_estimated").lower() == "true",
        extra=row.others(_COLUMNS),
    )


def _datum(
    row: Row, point: Point | None, benchmark: str, stated: Datum | None
) -> tuple[Datum, bool]:
    """A row's datum, and whether it is an assumption."""
    if text := row.text("datum"):
        try:
            own = datum_named(text)
        except InputError as error:
            raise row.error(error) from None
        assumed = row.text("datum_assumed").lower() == "true"
        if stated is None or (stated == own and not assumed):
            return own, assumed
        if not assumed:
            raise row.error(f"the file says {own}, but the datum given is {stated}")
    if stated:
        return stated, False
    if benchmark:
        return _ASSUMED_DATUM[benchmark], True
    if point and is_shifted(point):
        raise row.error(
            "this label is in China, where datums differ by some 500 m: add a datum column or "
            f"--datum, with {DATUM_CHOICES}"
        )
    return Datum.WGS84, False


class _Album:
    """The photos under a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def find(self, row: Row, cell: Any) -> Path:
        """The file for a path, or for the `{bytes, path}` in which Parquet data sets keep one."""
        if isinstance(cell, list) and len(cell) == 1:
            cell = cell[0]
        if isinstance(cell, dict):
            cell = cell.get("bytes") or cell.get("path")
        if isinstance(cell, bytes):
            path = cache_folder("photos") / hashlib.sha256(cell).hexdigest()
            if not path.exists():
                write_whole(path, cell)
            return path
        if not isinstance(cell, str | int):
            raise row.error("image must be one photo's path")
        written = Path(str(cell).replace("\\", "/"))
        if os.path.isfile(self._folder / written):  # noqa: PTH113 (it takes any name, however bad)
            return (self._folder / written).resolve()
        # Published sets carry their authors' own paths, so a name will do if just one file has it.
        match self._by_name.get(written.name, []):
            case [only] if written.is_absolute() or len(written.parts) == 1 or _benchmark(row):
                return only.resolve()
            case [first, second, *_]:
                raise row.error(f"{cell} could be {first} or {second}: give --images FOLDER")
        raise row.error(f"the photo {cell} is not in {self._folder}: give --images FOLDER")

    @functools.cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in _photos_under(self._folder):
            found[path.name].append(path)
            found[path.stem].append(path)
        return found


def _photos_under(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names):
            if name.lower().endswith(PHOTO_SUFFIXES) and not name.startswith("."):
                yield Path(parent, name)


def _photo_tasks(folder: Path, stated: Datum | None) -> list[Task]:
    points = {path: gps_point(path) for path in _photos_under(folder)}
    tasks = [
        Task(
            id=path.relative_to(folder).as_posix(),
            image=str(path.resolve()),
            image_sha256=_sha256(path),
            point=point,
            datum=stated or Datum.WGS84,
        )
        for path, point in points.items()
        if point
    ]
    if not tasks:
        raise InputError(f"{folder} has no geotagged photo: name a task file, such as test.jsonl")
    if untagged := [path for path, point in points.items() if not point]:
        log.warning("Left out %d with no GPS position, such as %s", len(untagged), untagged[0])
    return list(map(with_estimated_names, tasks))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
