"""Reading and writing task sets: tables, benchmarks as published, and folders of photos."""

import logging
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

import msgspec

from replaymap.agent.photo_folders import PhotoFolder, is_photo, walk_files
from replaymap.agent.photos import gps_point
from replaymap.agent.task import Task, with_estimated_names
from replaymap.agent.task_layouts import ASSUMED_DATUM, COLUMNS, QUESTION_FIELDS, task_rows
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions, sha256_of, write_whole
from replaymap.geo.datum import DATUM_CHOICES, Datum, datum_named, is_shifted
from replaymap.geo.point import Point
from replaymap.tabular import Row

log = logging.getLogger(__name__)

TasksOrPath = Sequence[Task] | str | os.PathLike[str]

# What spreadsheets and data frames write for no value. Nan and None are towns, and NA is Namibia.
_NO_NAME: Final = frozenset({"-", "N/A", "n/a", "#N/A", "nan", "NaN", "null", "NULL"})


def load_tasks(
    source: str | Path,
    datum: str | None = None,
    images: str | Path | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
    *,
    photos: bool = True,
) -> list[Task]:
    """The tasks in a file, or in a folder of geotagged photos.

    Args:
        source: A table, a benchmark's own file, a GeoGuessr map, or a folder.
        datum: `wgs84`, `gcj02` or `bd09`, for labels that state none.
        images: The folder of the photos, if they are not beside the file.
        options: Which column is which field, and the text's encoding.
        photos: If false, no photo is looked for. The labels are enough to score answers.

    Raises:
        InputError: A row is ambiguous or lacks its label or photo. The message names its line.
    """
    path, stated = Path(source), datum_named(datum) if datum else None
    if path.is_dir():
        return _photo_tasks(path, stated)
    folder = PhotoFolder(Path(images or path.parent).absolute())
    tasks: dict[str, Task] = {}
    bare: list[Row] = []
    for position, (row, layout) in enumerate(task_rows(path, options), 1):
        if not (row.lat_lon() or any(_name(row, level) for level in ("city", "state", "country"))):
            if not layout:
                raise row.error(
                    "no label: give lat and lon, or a city, state or country "
                    f"({options.column_flag('lat', 'NAME')} says which column is lat)"
                )
            log.warning("%s", row.error("left out, as it has no label"))
            continue
        task_id, photo = row.text("id").strip() or str(position), row.values.get("image")
        has_question = not QUESTION_FIELDS.isdisjoint(row.values)
        if layout == "IMAGEO-Bench":  # Two of its three sets name a photo by its id alone.
            photo = photo or task_id
        elif not has_question and (layout == "Im2GPS" or is_photo(task_id)):
            # Such labels are often used without their photos.
            photo = task_id if images or not photos or folder.has(task_id) else None
        found = folder.find(row, photo, any_folder=bool(layout)) if photos and photo else None
        task = _task(row, layout, task_id, stated, found)
        if tasks.setdefault(task.id, task) is not task:
            raise row.error(f"an earlier task has the id {task.id}")
        if not (photo or has_question):
            bare.append(row)
    if not tasks:
        raise InputError(f"{path} has no labelled task")
    # A list of bare positions is enough to record around. One bare row among others is an error.
    if 0 < len(bare) < len(tasks):
        name = bare[0].text("id")
        cause = f"the photo {name} is missing" if is_photo(name) else "no image, clue or panorama"
        raise bare[0].error(cause)
    return list(tasks.values())


def as_tasks(tasks: TasksOrPath, *, photos: bool = True) -> Sequence[Task]:
    return load_tasks(Path(tasks), photos=photos) if isinstance(tasks, str | os.PathLike) else tasks


def save_tasks(tasks: Iterable[Task], path: str | Path) -> None:
    """Writes `tasks` to `path` as JSON Lines, with their photos' paths relative to the file.

    Raises InputError unless the name ends in `.jsonl`.
    """
    if (path := Path(path)).suffix != ".jsonl":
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


def _task(row: Row, layout: str, task_id: str, stated: Datum | None, photo: Path | None) -> Task:
    lat_lon = row.lat_lon()
    point = Point(*lat_lon) if lat_lon else None
    datum, assumed = _datum(row, point, layout, stated)
    panorama = row.text("panorama")
    return Task(
        id=task_id,
        image=str(photo or ""),
        image_sha256=sha256_of(photo) if photo else "",
        clue=row.text("clue"),
        panorama=panorama,
        heading=(row.number("heading") or 0.0) % 360 if panorama else 0.0,
        point=point,
        datum=datum,
        datum_assumed=assumed,
        city=_name(row, "city"),
        state=_name(row, "state"),
        country=_name(row, "country"),
        names_estimated=row.text("names_estimated").lower() == "true",
        extra=row.others(COLUMNS),
    )


def _name(row: Row, level: str) -> str:
    name = row.text(level).strip()
    return "" if name in _NO_NAME else name


def _datum(row: Row, point: Point | None, layout: str, stated: Datum | None) -> tuple[Datum, bool]:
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
    if layout:
        return ASSUMED_DATUM[layout], True
    if point and is_shifted(point):
        raise row.error(
            "this label is in China, where datums differ by some 500 m: add a datum column or "
            f"--datum, with {DATUM_CHOICES}"
        )
    return Datum.WGS84, False


def _photo_tasks(folder: Path, stated: Datum | None) -> list[Task]:
    files = list(walk_files(folder))
    points = {path: gps_point(path) for path in files if is_photo(path.name)}
    tasks = [
        Task(
            id=path.relative_to(folder).as_posix(),
            image=str(path.resolve()),
            image_sha256=sha256_of(path),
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
    if others := [path for path in files if path not in points]:
        log.warning("Left out %d in no known photo format, such as %s", len(others), others[0])
    return list(map(with_estimated_names, tasks))
