"""Reading files of answers: as the papers' own code writes them, or as a plain table."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from replaymap.agent.answers import Guess
from replaymap.agent.coordinates import find_point
from replaymap.agent.final_answer import in_datum
from replaymap.agent.photo_folders import is_photo
from replaymap.agent.task import Task
from replaymap.agent.task_layouts import object_at, unnested
from replaymap.errors import InputError
from replaymap.files import DEFAULT_OPTIONS, ReadOptions
from replaymap.geo.datum import Datum, datum_named
from replaymap.geo.point import Point
from replaymap.scoring.protocols import Prediction
from replaymap.tabular import Row, fallbacks, read_rows

log = logging.getLogger(__name__)

_NAMES: Final = ("city", "state", "country")
_SOUNDS_LIKE_A_REPLY: Final = re.compile("reply|response|output|predict|completion")
_ALIASES: Final = {
    "lat": ("lat", "latitude"),
    "lon": ("lon", "lng", "long", "longitude"),
    **{name: (name,) for name in _NAMES},
}


def _with_affixes(*affixes: str) -> dict[str, tuple[str, ...]]:
    """Fields such as `pred_lat`, each with its spellings: `predicted_latitude`, `lat_pred`."""
    return {
        f"{affixes[0]}_{name}": tuple(
            spelling
            for affix in affixes
            for alias in aliases
            for spelling in (f"{affix}_{alias}", f"{alias}_{affix}")
        )
        for name, aliases in _ALIASES.items()
    }


_COLUMNS: Final = {
    "id": ("uid", "task_id", "image_id", "img_id", *fallbacks("image_file", "index", "task")),
    "reply": ("solution_str", "pred_output", "raw_response", "response", "output", "prediction"),
    "answer": (),
    "ground_truth": ("gts",),
    "datum": (),
    **_with_affixes("pred", "predicted", "guess"),
    **_with_affixes("true", "gt", "label"),
    **_ALIASES,
}
_ANSWER_AS_REPLY: Final = {"reply": (*_COLUMNS["reply"], "answer")}


def read_predictions(
    path: Path,
    tasks: Sequence[Task] | None = None,
    datum: Datum | None = None,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> list[Prediction]:
    """Rows with one id are samples of one task.

    The labels are in the file, or else in `tasks`, of which one with no row gets an empty answer.
    `datum` is that of the answers. By default it is their labels'.
    """
    # The first row is read twice, so that a rival of `answer` is refused under its own name.
    next(read_rows(path, _COLUMNS | _ANSWER_AS_REPLY, options=options))
    rows = list(map(_flattened, read_rows(path, _COLUMNS, options=options)))
    columns = {column for row in rows for column in row.values}
    true, said = _prefixes(path, columns, has_tasks=tasks is not None)
    reply = "reply" if "reply" in options.columns else _reply_column(path, columns, said)
    labels = {task.id: task for task in tasks or ()}
    labelled = _with_own_labels(rows, true) if tasks is None else _with_tasks(rows, labels)
    predictions: list[Prediction] = []
    samples: Counter[str] = Counter()
    for row, task in labelled:
        # Beside answers in a bare `lat` and `lon`, a column `datum` is about them.
        stated = row.text("datum") if tasks and not said else ""
        spoken = datum or (datum_named(stated) if stated else task.datum)
        guess = in_datum(_guess(row, said), spoken, Datum.WGS84)
        text, names = _reply(row, reply), _imageo_names(row)
        predictions.append(Prediction(task, text, spoken, samples[task.id], guess, names=names))
        samples[task.id] += 1
    if not any(prediction.reply or prediction.guess for prediction in predictions):
        raise InputError(
            f"{path} has no answers: give a column reply, or pred_lat and pred_lon, "
            "or name yours with --column reply=NAME"
        )
    absent = [task for task in labels.values() if task.id not in samples]
    return predictions + [Prediction(task, "", task.datum) for task in absent]


def _prefixes(path: Path, columns: set[str], *, has_tasks: bool) -> tuple[str, str]:
    """Of the label's columns and of the answer's. A bare `lat` is whichever the file lacks."""
    has_true, has_pred = (any(p + name in columns for name in _ALIASES) for p in ("true_", "pred_"))
    is_bare = (has_true or has_tasks) and not has_pred and "reply" not in columns
    # Beside `model_lat`, a bare `lat` is more likely the label, which would score 100%.
    for column in sorted(columns - _COLUMNS.keys()) if is_bare and not has_true else ():
        for name in columns & _ALIASES.keys():
            if {*column.split("_")} & {*_ALIASES[name]} or _SOUNDS_LIKE_A_REPLY.search(column):
                raise InputError(
                    f"{path} has two columns that could be the answer, {name} and {column}: "
                    f"choose with --column pred_{name}=NAME, or --column reply=NAME"
                )
    return "true_" if has_true else "", "" if is_bare else "pred_"


def _reply_column(path: Path, columns: set[str], said: str) -> str:
    """Benchmarks often call their label `answer`, so it is the reply only if nothing else is."""
    if "answer" not in columns:
        return "reply"
    rivals = columns & {"reply", *(said + name for name in _ALIASES)} or columns - _COLUMNS.keys()
    if rivals:
        others = ", ".join(sorted(rivals)[:5])
        raise InputError(
            f"{path} has answer, which could be the label or the reply, beside {others}: "
            "choose with --column reply=NAME, or --column reply= if there is no reply"
        )
    return "answer"


def _with_own_labels(rows: Iterable[Row], prefix: str) -> Iterator[tuple[Row, Task]]:
    labels: dict[str, Task] = {}
    for position, row in enumerate(rows, 1):
        own = _label(row, row.text("id") or str(position), prefix)
        task = labels.setdefault(own.id, own)
        if task is not own and replace(own, extra=task.extra) != task:
            raise row.error(f"an earlier row gives task {task.id} another label")
        yield row, task


def _with_tasks(rows: Sequence[Row], tasks: dict[str, Task]) -> Iterator[tuple[Row, Task]]:
    """An id that is a photo's name matches with or without its suffix.

    A photo that has no label is left out. Any other unknown id is an error: if ids are numbers,
    one that is unknown may mean that all are off by one.
    """
    stems = Counter(map(_stem, tasks))
    by_stem = {stem: task for name, task in tasks.items() if stems[stem := _stem(name)] == 1}
    unlabelled = []
    for row in rows:
        if not (name := row.text("id")):
            raise row.error("no id to find the row's task by: give --column id=NAME")
        if task := tasks.get(name) or by_stem.get(_stem(name)):
            yield row, task
            continue
        unlabelled.append(name)
        is_named_photo = is_photo(name) and not _stem(name).isdecimal()
        if not is_named_photo or _stem(name) in stems or len(unlabelled) == len(rows):
            raise row.error(f"the task set has no task {name}")
    if unlabelled:
        count, path = len(unlabelled), rows[0].path
        log.warning("%s: left out %d with no label, such as %s", path, count, unlabelled[0])


def _stem(name: str) -> str:
    """IMAGEO-Bench's labels have a photo's stem, and its answers `STEM.jpg` or `STEM.jpg.jpg`."""
    while is_photo(name):
        name = name.rpartition("/")[2].rpartition(".")[0]
    return name


def _flattened(row: Row) -> Row:
    """The row with what the papers' formats nest brought up to the top."""
    truth = object_at(row.values, "ground_truth")
    found = {f"true_{key}" if key in _ALIASES else key: value for key, value in truth.items()}
    if place := object_at(row.values, "location_info", "reverse_geocoding"):
        point = object_at(place, "coordinates")
        found |= {"pred_lat": point.get("latitude"), "pred_lon": point.get("longitude")}
        found |= {f"pred_{name}": text for name, text in (_imageo_names(row) or {}).items()}
    values = row.values | {name: value for name, value in found.items() if value is not None}
    return unnested(replace(row, values=values))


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


def _imageo_names(row: Row) -> dict[str, str] | None:
    """None for a row of any other format."""
    if "location_info" not in row.values:
        return None
    address = object_at(row.values, "location_info", "reverse_geocoding", "address")
    return {name: text for name in _NAMES if isinstance(text := address.get(name), str)}


def _guess(row: Row, prefix: str) -> Guess | None:
    try:
        lat_lon = row.lat_lon(f"{prefix}lat", f"{prefix}lon")
        point = Point(*lat_lon) if lat_lon else None
    except InputError:
        # Such as `33.86° S`, which IMAGEO-Bench drops. Nonsense is a wrong answer, not a bad file.
        lat, lon = row.values.get(f"{prefix}lat"), row.values.get(f"{prefix}lon")
        point = None if "location_info" in row.values else find_point(f"lat: {lat}, lon: {lon}")
    city, state, country = (row.text(prefix + name) for name in _NAMES)
    guess = Guess(point, city, state, country)
    return guess if guess != Guess() else None


def _reply(row: Row, column: str) -> str:
    """Of a list of messages, the assistant's last."""
    messages = row.values.get(column)
    if not isinstance(messages, list):
        return row.text(column)
    said = (
        each.get("content") for each in map(object_at, messages) if each.get("role") == "assistant"
    )
    return _text([None, *said][-1])


def _text(content: object) -> str:
    if isinstance(content, list):
        return "\n".join(str(part["text"]) for part in map(object_at, content) if "text" in part)
    return content if isinstance(content, str) else ""
