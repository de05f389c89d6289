"""Which OpenStreetMap objects a snapshot stores as shapes, and in which form.

A change here changes the version id of every import. How shapes look is `simulate.maps.style`'s
business, and changes nothing that is stored.
"""

import enum
import functools
from typing import Final


class Form(enum.Enum):
    AREA = enum.auto()
    LINE = enum.auto()
    POINT = enum.auto()


_STREETS: Final = (
    "motorway trunk primary secondary tertiary motorway_link trunk_link primary_link "
    "secondary_link tertiary_link residential unclassified living_street road pedestrian"
)
STREETS: Final = frozenset(f"highway={value}" for value in _STREETS.split())
"""The categories along which synthetic panoramas are placed."""

# For each key, the values that are stored in each form. `*` stands for any value.
SHAPE_VALUES: Final[dict[str, dict[Form, str]]] = {
    "building": {Form.AREA: "*"},
    "highway": {
        Form.LINE: f"{_STREETS} service busway footway path cycleway steps track bridleway",
        Form.AREA: "pedestrian footway",
        Form.POINT: "bus_stop",
    },
    "railway": {
        Form.LINE: "rail light_rail narrow_gauge subway monorail tram",
        Form.AREA: "platform",
        Form.POINT: "station halt tram_stop",
    },
    "aeroway": {Form.LINE: "taxiway runway", Form.AREA: "apron", Form.POINT: "aerodrome"},
    "waterway": {Form.LINE: "river canal stream ditch drain", Form.AREA: "riverbank dock"},
    "natural": {
        Form.LINE: "coastline",
        Form.AREA: "water wood scrub grassland heath wetland beach sand",
        Form.POINT: "peak volcano",
    },
    "leisure": {
        Form.AREA: "park garden golf_course common pitch playground track stadium swimming_pool",
        Form.POINT: "*",
    },
    "landuse": {
        Form.AREA: "forest grass meadow cemetery recreation_ground village_green allotments "
        "farmland orchard vineyard reservoir basin residential commercial retail industrial "
        "railway construction",
    },
    "place": {
        Form.AREA: "square",
        Form.POINT: "city town village borough suburb quarter neighbourhood hamlet island",
    },
    "man_made": {Form.AREA: "pier breakwater bridge", Form.POINT: "tower lighthouse"},
    "tourism": {Form.POINT: "*"},
    "amenity": {
        Form.AREA: "university college school hospital parking marketplace",
        Form.POINT: "*",
    },
    **{key: {Form.POINT: "*"} for key in ("shop", "craft", "historic", "healthcare", "office")},
}
"""An object with several of these keys is stored under the first."""


@functools.lru_cache(maxsize=4096)
def is_stored(category: str, form: Form) -> bool:
    key, _, value = category.partition("=")
    values = SHAPE_VALUES.get(key, {}).get(form, "")
    return values == "*" or value in values.split()
