"""AMAP's POIs as crawlers save them: the API's own objects, or a table with their fields."""

import re
from typing import Any, Final

from msgspec import structs

from replaymap.core.records import Place
from replaymap.providers.amap.places import read_poi
from replaymap.tabular import Row

_ID: Final = re.compile(r"B[0-9A-Z]{9}")
_OWN_FIELDS: Final = ("pname", "cityname", "adname", "adcode", "typecode")
# The names that `place_tables.COLUMNS` gave to AMAP's fields.
_RENAMED: Final = {"type": "category", "tel": "phone", "district": "suburb"}


def is_amap(row: Row) -> bool:
    """Whether a row has AMAP's id and one of its fields, or else three of its fields."""
    count = sum(name in row.values for name in _OWN_FIELDS)
    return count >= 3 or (count > 0 and _ID.fullmatch(str(row.values.get("id"))) is not None)


def amap_location(row: Row) -> dict[str, str] | None:
    """The `x` and `y` in AMAP's own `location`, which is GCJ-02 with the longitude first."""
    location = row.values.get("location")
    if not (isinstance(location, str) and "," in location):
        return None
    lon, _, lat = location.partition(",")
    return {"x": lon, "y": lat}


def amap_place(row: Row, plain: Place, fallback_id: str) -> Place:
    """The place that a recorded reply with this POI would give, at the position of `plain`."""
    # AMAP writes an empty value as `[]`, which a CSV file has as text.
    poi: dict[str, Any] = {
        name: text for name, text in row.others(("location",)).items() if text != "[]"
    }
    poi |= {theirs: poi[ours] for theirs, ours in _RENAMED.items() if ours in poi}
    business = row.values.get("business")
    poi |= {"name": plain.name, "business": business if isinstance(business, dict) else {}}
    # A spreadsheet drops leading zeros.
    if (code := poi.get("typecode", "")).isdecimal():
        poi["typecode"] = code.zfill(6)
    if not _ID.fullmatch(plain.id):  # A row number would clash with those of other crawls.
        poi["id"] = fallback_id
    lat, lon = (round(degrees or 0.0, 8) for degrees in (plain.lat, plain.lon))
    return structs.replace(read_poi(poi), lat=lat, lon=lon)
