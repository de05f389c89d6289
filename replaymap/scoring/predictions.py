"""Reading files of answers: as the papers' own code writes them, or as a plain table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, Final

from msgspec.structs import replace

from replaymap.agent.answers import Guess, json_object
from replaymap.agent.task import Task
from replaymap.agent.task_files import datum_named, unnested
from replaymap.errors import InputError
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.scoring.protocols import Prediction, in_datum
from replaymap.tabular import Row, read_rows

_NAMES: Final = ("city", "state", "country")
_ALIASES: Final = {
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
    **{name: (name,) for name in _NAMES},
}


def _prefixed(*prefixes: str) -> dict[str, tuple[str, ...]]:
    """Columns under the first prefix, with their spellings under each."""
    return {
        prefixes[0] + name: tuple(prefix + alias for prefix in prefixes for alias in aliases)
        for name, aliases in _ALIASES.items()
    }


_COLUMNS: Final = {
    "id": ("index", "uid", "task", "task_id", "image_id", "image_file"),
    "reply": (
        "solution_str", "pred_output", "raw_response", "response", "output", "answer", "prediction",
    ),
    "ground_truth": ("gts",),
    "datum": (),
    **_prefixed("pred_", "predicted_", "guess_"),
    **_prefixed("true_", "gt_", "label_"),
    **_prefixed(""),
}  # fmt: skip


def read_predictions(
    path: Path, tasks: Sequence[Task] | None = None, datum: Datum | None = None
) -> list[Prediction]:
    """Rows with one id are samples of one task.

    The labels are in the file, or else in `tasks`, of which one with no row gets an empty answer.
    `datum` is that of the answers. By default it is their labels'.
    """
    rows = list(map(_flattened, read_rows(path, _COLUMNS)))
    true, said = _prefixes(rows, has_tasks=tasks is not None)
    labels = {task.id: task for task in tasks or ()}
    attempts: list[Prediction] = []
    samples: Counter[str] = Counter()
    for position, row in enumerate(rows, 1):
        if tasks is None:
            own = _label(row, row.text("id") or str(position), true)
            task = labels.setdefault(own.id, own)
            if task is not own and replace(own, extra=task.extra) != task:
                raise row.error(f"an earlier row gives task {task.id} another label")
        else:
            task = _task_of(row, labels)
        spoken = datum or task.datum
        guess = in_datum(_guess(row, said), spoken, Datum.WGS84)
        attempts.append(Prediction(task, _reply(row), spoken, samples[task.id], guess))
        samples[task.id] += 1
    if not any(attempt.reply or attempt.guess for attempt in attempts):
        raise InputError(f"{path} has no answers: give a column reply, or pred_lat and pred_lon")
    absent = [task for task in labels.values() if task.id not in samples]
    return attempts + [Prediction(task, "", task.datum) for task in absent]


def _prefixes(rows: Iterable[Row], *, has_tasks: bool) -> tuple[str, str]:
    """Of the label's columns and of the answer's. A bare `lat` is whichever the file lacks."""
    columns = {column for row in rows for column in row.values}
    has_true, has_pred = (any(p + name in columns for name in _ALIASES) for p in ("true_", "pred_"))
    is_bare = (has_true or has_tasks) and not has_pred and "reply" not in columns
    return "true_" if has_true else "", "" if is_bare else "pred_"


def _flattened(row: Row) -> Row:
    """The row with what the papers' formats nest brought up to the top."""
    truth = row.values.get("ground_truth")
    truth = _at(json_object(truth) if isinstance(truth, str) else truth)
    found = {f"true_{key}" if key in _ALIASES else key: value for key, value in truth.items()}
    if place := _at(row.values.get("location_info"), "reverse_geocoding"):
        point = _at(place, "coordinates")
        found |= {"pred_lat": point.get("latitude"), "pred_lon": point.get("longitude")}
        found |= {f"pred_{name}": _at(place, "address").get(name) for name in _NAMES}
    values = row.values | {name: value for name, value in found.items() if value is not None}
    return unnested(replace(row, values=values))


def _at(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = _at(value).get(key)
    return value if isinstance(value, dict) else {}


def _label(row: Row, task_id: str, prefix: str) -> Task:
    lat_lon = row.lat_lon(f"{prefix}lat", f"{prefix}lon")
    city, state, country = (row.text(prefix + name) for name in _NAMES)
    if not (lat_lon or city or state or country):
        raise row.error("no label: give lat and lon, or name a task set with --tasks")
    if task_id.lower() in ("total", "sum", "average", "mean"):
        raise row.error(f"{task_id} looks like a summary of the rows, not a task: remove it")
    stated, is_mapbench = row.text("datum"), row.text("data_source").startswith("MAPBench")
    return Task(
        id=task_id,
        point=Point(*lat_lon) if lat_lon else None,
        datum=datum_named(stated or (Datum.GCJ02 if is_mapbench else Datum.WGS84)),
        datum_assumed=is_mapbench and not stated,
        city=city,
        state=state,
        country=country,
        extra=row.others(_COLUMNS),
    )


def _task_of(row: Row, tasks: dict[str, Task]) -> Task:
    if not (name := row.text("id")):
        raise row.error("no id to find the row's task by")
    # IMAGEO-Bench's answers name the photo's file, and its labels only that file's stem.
    if task := tasks.get(name) or tasks.get(PurePosixPath(name).stem):
        return task
    raise row.error(f"the task set has no task {name}")


def _guess(row: Row, prefix: str) -> Guess | None:
    try:
        lat_lon = row.lat_lon(f"{prefix}lat", f"{prefix}lon")
    except InputError:
        lat_lon = None  # A model's nonsense is a wrong answer, not a bad file.
    city, state, country = (row.text(prefix + name) for name in _NAMES)
    guess = Guess(Point(*lat_lon) if lat_lon else None, city, state, country)
    return guess if guess != Guess() else None


def _reply(row: Row) -> str:
    """Of a list of messages, the assistant's last."""
    messages = row.values.get("reply")
    if not isinstance(messages, list):
        return row.text("reply")
    said = (each.get("content") for each in map(_at, messages) if each.get("role") == "assistant")
    return _text([None, *said][-1])


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in map(_at, content) if "text" in part)
    return content if isinstance(content, str) else ""
