"""A user's list of cities, which a benchmark is sampled over."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from replaymap.agent.geocoding import resolve_area
from replaymap.agent.task_layouts import COLUMNS
from replaymap.files import ReadOptions
from replaymap.geo.gazetteer import nearest_town
from replaymap.geo.point import Point
from replaymap.tabular import Row, column_name, read_rows

_NAMES: Final = ("city", "state", "country")
_COLUMNS: Final = {name: COLUMNS[name] for name in (*_NAMES, "lat", "lon")} | {"radius_km": ()}
_RADIUS_KM, _MAX_RADIUS_KM = 10, 500


@dataclass(frozen=True, eq=False)
class City:
    name: str
    state: str
    country: str
    centre: Point
    radius_m: float
    columns: dict[str, str]
    """The list's other columns, which each of the city's tasks gets."""
    stratum: tuple[str, ...]

    def reaches(self, point: Point) -> bool:
        return self.centre.distance_m(point) <= self.radius_m


def read_cities(path: Path, strata: Sequence[str], options: ReadOptions) -> list[City]:
    """The gazetteer gives the position, state and country that a row lacks."""
    cities: dict[Point, City] = {}
    for row in read_rows(path, _COLUMNS, ["city"], options):
        city = _city(row, strata)
        if (earlier := cities.setdefault(city.centre, city)) is not city:
            raise row.error(f"{city.name} is in the list already, as {earlier.name}")
    return list(cities.values())


def _city(row: Row, strata: Sequence[str]) -> City:
    name, state, country = map(row.text, _NAMES)
    if not name:
        raise row.error("city is empty")
    if lat_lon := row.lat_lon():
        town = nearest_town(centre := Point(*lat_lon))
        state, country = state or town.state, country or town.country.name
    else:
        found = resolve_area(", ".join(filter(None, (name, state, country))))
        if not (found.city and found.point):
            raise row.error(f"the gazetteer has no town {found.place}: give its lat and lon")
        centre, state, country = found.point, state or found.state, country or found.country
    radius_km = row.number("radius_km", _MAX_RADIUS_KM)
    if radius_km is not None and radius_km <= 0:
        raise row.error("radius_km must be positive")
    # A task file's own columns, such as `id` and `image`, would change what its tasks are.
    columns = row.others({*_COLUMNS, *COLUMNS, *(n for names in COLUMNS.values() for n in names)})
    values = columns | {"state": state, "country": country}
    if absent := [column for column in strata if column_name(column) not in values]:
        raise row.error(f"no {absent[0]} to stratify by: the row has {', '.join(values)}")
    stratum = tuple(values[column_name(column)] for column in strata)
    return City(name, state, country, centre, 1000 * (radius_km or _RADIUS_KM), columns, stratum)
