"""The layouts of published task sets, each read as rows with the fields of a plain table."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Final

import msgspec

from replaymap import tabular
from replaymap.agent.answers import json_object
from replaymap.agent.photo_folders import is_photo
from replaymap.agent.task import spawn_near
from replaymap.errors import InputError
from replaymap.files import ReadOptions
from replaymap.geo.datum import Datum
from replaymap.geo.point import Point
from replaymap.tabular import Row, fallbacks, format_suffix

COLUMNS: Final = {
    "id": ("uid", "task_id", *fallbacks("image_id", "img_id")),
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

QUESTION_FIELDS: Final = frozenset({"image", "clue", "panorama"})

# No benchmark states its datum. MAPBench was drawn from AMAP, and the others from GPS and Google.
ASSUMED_DATUM: Final = {
    "MAPBench": Datum.GCJ02,
    "GeoBench": Datum.WGS84,
    "IMAGEO-Bench": Datum.WGS84,
    "Im2GPS": Datum.WGS84,  # And YFCC4k, whose labels are published in the same layout.
    "GeoGuessr": Datum.WGS84,
    "GeoGuesser": Datum.WGS84,  # HuggingEnvs' environment, on Mapillary's panoramas.
}

_YFCC_CELLS: Final = 25
_YFCC_ID, _YFCC_LON, _YFCC_LAT = 1, 12, 13


def task_rows(path: Path, options: ReadOptions) -> Iterator[tuple[Row, str]]:
    """Each row of a file, with the name of its published layout, or "" for a plain table."""
    if (locations := _geoguessr_locations(path, options)) is not None:
        for row in tabular.rows_from(path, "location", enumerate(locations, 1), COLUMNS, options):
            yield _as_spawn(row), "GeoGuessr"
        return
    if path.name.lower() == "yfcc4k.txt":
        rows = tabular.rows_from(path, "line", _yfcc_lines(path, options), COLUMNS, options)
    else:
        rows = tabular.read_rows(path, COLUMNS, options=options)
    for row in rows:
        match layout := _layout(row):
            case "GeoGuessr":
                row = _as_spawn(row)
            case "GeoGuesser":
                row = _at_start_frame(row)
            case "Im2GPS" if "id" not in row.values:
                row = _with(row, id=row.values.get("name"), name=None)
        yield unnested(row), layout


def _layout(row: Row) -> str:
    name, values = row.path.name, row.values
    if re.match(r"(train|test)_metadata_v\d", name):
        return "MAPBench"
    if re.match(r"dataset\d_info", name):
        return "IMAGEO-Bench"
    if "location" in object_at(values, "metadata"):
        return "GeoBench"
    if _is_geoguesser(row):
        return "GeoGuesser"
    if QUESTION_FIELDS.isdisjoint(values):
        is_named = re.match("im2gps|yfcc", name.lower())
        if is_named or ("author" in values and is_photo(row.text("id"))):
            return "Im2GPS"
        if "panoid" in values or (format_suffix(row.path) == ".json" and "heading" in values):
            return "GeoGuessr"
    return ""


def unnested(row: Row) -> Row:
    """The row with the label that GeoBench keeps under `metadata` brought up to the top."""
    metadata = object_at(row.values, "metadata")
    location = object_at(metadata, "location")
    if not location:
        return row
    levels = object_at(location, "multi_level_loc_dict")
    return _with(
        row,
        data_type=metadata.get("data_type"),
        lat=location.get("lat"),
        lon=location.get("lng"),
        city=levels.get("city"),
        state=levels.get("province_or_state"),
        country=levels.get("country"),
        metadata=None,
    )


def geoguesser_frames(row: Row) -> list[Row]:
    """The panoramas along one of GeoGuesser's tasks. Any other row has none."""
    if not _is_geoguesser(row):
        return []
    sequence = row.values.get("sequence", row.values.get("sequence_id"))
    credit = object_at(row.values, "attribution").get("creator_username")
    shared = _with(msgspec.structs.replace(row, values={}), sequence=sequence, credit=credit)
    return [
        _with(
            shared,
            image=frame.get("image_id"),
            lat=frame.get("lat"),
            lon=frame.get("lon"),
            heading=frame.get("compass_angle"),
            date=frame.get("captured_at"),
        )
        for frame in map(object_at, row.values["frames"])
    ]


def _is_geoguesser(row: Row) -> bool:
    return isinstance(row.values.get("frames"), list) and row.values.get("provider") == "mapillary"


def _at_start_frame(row: Row) -> Row:
    frames, number = geoguesser_frames(row), int(row.number("start_frame") or 0)
    if not (0 <= number < len(frames) and frames[number].text("image")):
        raise row.error(f"frame {number}, where it starts, is missing or has no image_id")
    start = frames[number]
    pose = {name: start.values.get(name) for name in ("lat", "lon", "heading")}
    return _with(row, panorama=f"mapillary:{start.text('image')}", **pose)


def _geoguessr_locations(path: Path, options: ReadOptions) -> list[Any] | None:
    lines = tabular.read_lines(path, options) if format_suffix(path) == ".json" else ()
    if not any('"customCoordinates"' in line for line in lines):
        return None
    document = tabular.read_json(path, options)
    locations = document.get("customCoordinates") if isinstance(document, dict) else None
    return locations if isinstance(locations, list) else None


def _as_spawn(row: Row) -> Row:
    """GeoGuessr starts a location that names no panorama at the nearest one."""
    pano_id = row.text("panoid") or object_at(row.values, "extra").get("panoId")
    lat_lon = row.lat_lon()
    nearest = lat_lon and spawn_near(Point(*lat_lon))
    return _with(row, panorama=f"google:{pano_id}" if pano_id else nearest, panoid=None)


def _yfcc_lines(path: Path, options: ReadOptions) -> Iterator[tuple[int, dict[str, Any]]]:
    """YFCC4k's own file has lines of YFCC100M: tab-separated, with no header."""
    for number, line in enumerate(tabular.read_lines(path, options), 1):
        if len(cells := line.split("\t")) == _YFCC_CELLS:
            photo = f"{cells[_YFCC_ID]}.jpg"
            yield number, {"id": photo, "lat": cells[_YFCC_LAT], "lon": cells[_YFCC_LON]}
        elif line.strip():
            raise InputError(f"{path}, line {number}: {len(cells)} cells, not YFCC's {_YFCC_CELLS}")


def _with(row: Row, **changes: Any) -> Row:
    """The row with some cells set, or removed by None."""
    values = {name: value for name, value in (row.values | changes).items() if value is not None}
    return msgspec.structs.replace(row, values=values)


def object_at(value: Any, *keys: str) -> dict[str, Any]:
    """The object under these keys, or an empty one. A table's cell may hold it as JSON text."""
    fields = json_object(value) if isinstance(value, str) else value
    if not isinstance(fields, dict) or (keys and keys[0] not in fields):
        return {}
    return object_at(fields[keys[0]], *keys[1:]) if keys else fields
