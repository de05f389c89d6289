"""Tables that say where each 360° photo of a set was taken: plain ones, and GeoGuesser's tasks."""

import contextlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Final

from replaymap.agent.task_layouts import geoguesser_frames
from replaymap.core.imagery import Panorama
from replaymap.errors import InputError
from replaymap.images import PHOTO_SUFFIXES
from replaymap.tabular import ROW_SUFFIXES, Row, fallbacks, format_suffix, read_rows

_COLUMNS: Final = {
    "image": (
        "file",
        "filename",
        "path",
        "photo",
        *fallbacks("image_id", "pano_id", "panoid", "id"),
    ),
    "lat": ("latitude",),
    "lon": ("longitude", "lng", "long"),
    "heading": ("compass_angle", "azimuth"),
    "date": ("captured_at",),
    "sequence": ("sequence_id",),
    "credit": ("author", "creator"),
}


def is_panorama_list(path: Path) -> bool:
    """By its first row. A folder of photos often holds other metadata too."""
    with contextlib.suppress(InputError):
        if format_suffix(path) in ROW_SUFFIXES:
            first = next(read_rows(path, _COLUMNS))
            return bool(geoguesser_frames(first)) or {"image", "lat", "heading"} <= {*first.values}
    return False


def read_panorama_list(path: Path, origin: str) -> Iterator[tuple[str, Panorama]]:
    """Each photo's file name without its suffix, and its panorama, whose id may be left empty."""
    for row in read_rows(path, _COLUMNS):
        if frames := geoguesser_frames(row):
            for frame in frames:
                yield _listed(frame, "mapillary", frame.text("image"))
        else:
            yield _listed(row, origin, "")


def _listed(row: Row, origin: str, panorama_id: str) -> tuple[str, Panorama]:
    name, lat_lon, heading = (
        PureWindowsPath(row.text("image")),
        row.lat_lon(),
        row.number("heading"),
    )
    if not name.name or lat_lon is None or heading is None:
        raise row.error("a panorama needs an image, lat, lon and heading")
    panorama = Panorama(
        origin,
        panorama_id,
        lat=round(lat_lon[0], 7),
        lon=round(lat_lon[1], 7),
        heading=round(heading % 360, 2),
        date=row.text("date").replace("T", " ").partition(" ")[0],
        credit=row.text("credit"),
        sequence=row.text("sequence"),
        spherical=True,
    )
    return name.stem if name.suffix.lower() in PHOTO_SUFFIXES else name.name, panorama
