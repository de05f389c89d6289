"""Reading files of answers: as the papers' own code writes them, or as a plain table."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, Final

from msgspec.structs import replace

from replaymap.agent.answers import Guess, json_object
from replaymap.agent.task import Task
from replaymap.agent.task_files import unnested
from replaymap.errors import InputError
from replaymap.evaluation.protocols import Attempt, in_datum
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.tabular import Row, read_rows

_NAMES: Final = ("city", "state", "country")
_ALIASES: Final = {
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
    **{name: (name,) for name in _NAMES},
}


def _prefixed(*prefixes: str) -> dict[str, tuple[str, ...]]:
    return {
        name: tuple(f"{prefix}{alias}" for prefix in prefixes for alias in aliases)
        for name, aliases in _ALIASES.items()
    }


_COLUMNS: Final = {
    "id": ("index", "uid", "task", "task_id", "image_id", "image_file"),
    "reply": (
        "solution_str", "pred_output", "raw_response", "response", "output", "answer", "prediction",
    ),
    "ground_truth": ("gts",),
    **{f"pred_{n}": others for n, others in _prefixed("pred_", "predicted_", "guess_").items()},
    **_prefixed("true_", "gt_", "label_", ""),
}  # fmt: skip


def read_predictions(
    path: Path, tasks: Sequence[Task] | None = None, datum: Datum | None = None
) -> list[Attempt]:
    """Rows with one id are samples of one task.

    The labels are in the file, or else in `tasks`, of which one with no row gets an empty answer.
    `datum` is that of the answers. By default it is their labels'.
    """
    labels = {task.id: task for task in tasks or ()}
    attempts: list[Attempt] = []
    samples: Counter[str] = Counter()
    for position, raw in enumerate(read_rows(path, _COLUMNS), 1):
        row = _flattened(raw)
        if tasks is None:
            task = _label(row, row.text("id") or str(position))
            first = labels.setdefault(task.id, task)
            if replace(first, extra={}) != replace(task, extra={}):
                raise row.error(f"an earlier row gives task {task.id} another label")
            task = first
        else:
            task = _task_of(row, labels)
        spoken = datum or task.datum
        guess = in_datum(_guess(row, is_labelled=tasks is None), spoken, Datum.WGS84)
        attempts.append(Attempt(task, _reply(row), spoken, samples[task.id], guess))
        samples[task.id] += 1
    if not any(attempt.reply or attempt.guess for attempt in attempts):
        raise InputError(f"{path} has no answers: give a column reply, or pred_lat and pred_lon")
    absent = [task for task in labels.values() if task.id not in samples]
    return attempts + [Attempt(task, "", task.datum) for task in absent]


def _flattened(row: Row) -> Row:
    """The row with what the papers' formats nest brought up to the top."""
    truth = row.values.get("ground_truth")
    found = dict((json_object(truth) if isinstance(truth, str) else _at(truth)) or {})
    place = _at(row.values, "location_info", "reverse_geocoding")
    point = _at(place, "coordinates")
    found |= {"pred_lat": point.get("latitude"), "pred_lon": point.get("longitude")}
    found |= {f"pred_{name}": _at(place, "address").get(name) for name in _NAMES}
    values = row.values | {name: value for name, value in found.items() if value is not None}
    return unnested(replace(row, values=values))


def _at(value: Any, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = _at(value).get(key)
    return value if isinstance(value, dict) else {}


def _label(row: Row, task_id: str) -> Task:
    lat_lon, (city, state, country) = row.lat_lon(), map(row.text, _NAMES)
    if not (lat_lon or city or state or country):
        raise row.error("no label: give lat and lon, or name a task set with --tasks")
    is_mapbench = row.text("data_source").startswith("MAPBench")
    return Task(
        id=task_id,
        point=Point(*lat_lon) if lat_lon else None,
        datum=Datum.GCJ02 if is_mapbench else Datum.WGS84,
        datum_assumed=is_mapbench,
        city=city,
        state=state,
        country=country,
        extra={
            column: row.text(column)
            for column, value in row.values.items()
            if column not in _COLUMNS and not isinstance(value, dict | list | bytes)
        },
    )


def _task_of(row: Row, tasks: dict[str, Task]) -> Task:
    if not (name := row.text("id")):
        raise row.error("no id to find the row's task by")
    # IMAGEO-Bench's answers name the photo's file, and its labels only that file's stem.
    if task := tasks.get(name) or tasks.get(PurePosixPath(name).stem):
        return task
    raise row.error(f"the task set has no task {name}")


def _guess(row: Row, *, is_labelled: bool) -> Guess | None:
    has_own = (
        is_labelled or "reply" in row.values or any(f"pred_{n}" in row.values for n in _ALIASES)
    )
    prefix = "pred_" if has_own else ""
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
    return next(filter(None, map(_text, reversed(list(said)))), "")


def _text(content: str | Iterable[Any] | None) -> str:
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in map(_at, content) if "text" in part)
    return content if isinstance(content, str) else ""
