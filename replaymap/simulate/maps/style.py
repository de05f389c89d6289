"""How each category of shape looks, and from which zoom it shows."""

import functools
from typing import Final, NamedTuple

from replaymap.core.shape_categories import Form

LAND: Final = "#f4f2ee"


class Style(NamedTuple):
    form: Form
    min_zoom: int
    """For a point, that of its label."""
    fill: str = ""
    edge: str = ""
    text_colour: str = "#3c4043"
    """The label's colour."""
    width_m: float = 0
    min_width_px: float = 0
    size_px: int = 13
    """The label's size."""


def _area(min_zoom: int, fill: str, text_colour: str = "#5a5f66", edge: str = "") -> Style:
    return Style(Form.AREA, min_zoom, fill, edge, text_colour)


def _line(min_zoom: int, fill: str, edge: str, width_m: float, min_width_px: float) -> Style:
    return Style(Form.LINE, min_zoom, fill, edge, width_m=width_m, min_width_px=min_width_px)


def _point(min_zoom: int, text_colour: str) -> Style:
    return Style(Form.POINT, min_zoom, fill=text_colour, text_colour=text_colour)


def _settlement(min_zoom: int, size_px: int, text_colour: str = "#202124") -> Style:
    return Style(Form.POINT, min_zoom, text_colour=text_colour, size_px=size_px)


_GREEN_TEXT, _BLUE, _BLUE_TEXT = "#1e6b34", "#a6d2ee", "#1c5f93"

BUILT_UP: Final = _area(10, "#ecebe7")
FIELD: Final = _area(10, "#e8efd6")
CAMPUS: Final = _area(13, "#f3edd9", "#6b5427")
PARK: Final = _area(8, "#cdeac0", _GREEN_TEXT)
WOOD: Final = _area(6, "#b5dba8", _GREEN_TEXT)
SAND: Final = _area(11, "#f5e9c6")
WATER: Final = _area(0, _BLUE, _BLUE_TEXT)
PITCH: Final = _area(15, "#aee0c6", _GREEN_TEXT)
SQUARE: Final = _area(15, "#e4e4ea")
BUILDING: Final = _area(14, "#e0dad3", "#54483c", edge="#aea498")
SEA: Final = _area(0, _BLUE)
COAST: Final = _line(0, _BLUE, "", 0, 1)
STREAM: Final = _line(14, _BLUE, "", 2, 1)._replace(text_colour=_BLUE_TEXT)
RIVER: Final = _line(8, _BLUE, "", 10, 1.5)._replace(text_colour=_BLUE_TEXT)
PATH: Final = _line(16, "#cfc2b0", "", 0.8, 1)
SERVICE: Final = _line(15, "#ffffff", "#cbc8c2", 3.5, 1)
WALKWAY: Final = _line(14, "#e9e9ef", "#c4c4cc", 5, 1.5)
STREET: Final = _line(12, "#ffffff", "#bfbcb6", 7, 1.5)
TERTIARY: Final = _line(11, "#ffffff", "#b0aca5", 9, 2.5)
SECONDARY: Final = _line(9, "#fdf3b8", "#cdbd72", 10, 2.5)
PRIMARY: Final = _line(7, "#fddc9a", "#d3a656", 11, 3)
MOTORWAY: Final = _line(5, "#f9b98a", "#cf8250", 13, 3)
TRAM: Final = _line(16, "#a9a9b0", "", 0.3, 0.5)
RAIL: Final = _line(10, "#94949c", "", 0.8, 1)
STATE_BORDER: Final = _line(4, "#c9c2d0", "", 0, 1)
BORDER: Final = _line(0, "#9d93a8", "", 0, 1)
COUNTRY: Final = _settlement(2, 15, "#5d5470")
STATE: Final = _settlement(5, 13, "#7d7590")
CITY: Final = _settlement(3, 18)
TOWN: Final = _settlement(8, 16)
DISTRICT: Final = _settlement(12, 14, "#55596b")
LOCALITY: Final = _settlement(15, 13, "#55596b")
STATION: Final = _point(14, "#1558b0")
SIGHT: Final = _point(16, "#7b2fa3")
FOOD: Final = _point(17, "#b34a00")
SHOP: Final = _point(17, "#17639c")
AMENITY: Final = _point(17, "#4d5b66")
STOP: Final = _point(18, "#1558b0")

ROADS: Final = (WALKWAY, STREET, TERTIARY, SECONDARY, PRIMARY, MOTORWAY)
STYLES: Final = (
    *(SEA, BUILT_UP, FIELD, CAMPUS, PARK, WOOD, SAND, COAST, WATER, STREAM, RIVER, PITCH, SQUARE),
    *(BUILDING, PATH, SERVICE, *ROADS, TRAM, RAIL, STATE_BORDER, BORDER),
    *(STOP, AMENITY, SHOP, FOOD, SIGHT, STATION, LOCALITY, DISTRICT, STATE, TOWN, CITY, COUNTRY),
)
"""Bottom first. Labels are placed in the opposite order."""
STYLE_NUMBERS: Final = {style: number for number, style in enumerate(STYLES)}

# For each key, the values that take each style. `*` stands for any other.
_TAGS: Final[dict[str, dict[Style, str]]] = {
    "building": {BUILDING: "*"},
    "highway": {
        MOTORWAY: "motorway trunk",
        PRIMARY: "primary motorway_link trunk_link",
        SECONDARY: "secondary primary_link",
        TERTIARY: "tertiary secondary_link",
        STREET: "residential unclassified living_street road tertiary_link",
        WALKWAY: "pedestrian",
        SERVICE: "service busway",
        PATH: "footway path cycleway steps track bridleway",
        SQUARE: "pedestrian footway",
        STOP: "bus_stop",
    },
    "railway": {
        RAIL: "rail light_rail narrow_gauge subway monorail",
        TRAM: "tram",
        SQUARE: "platform",
        STATION: "station halt",
        STOP: "tram_stop",
    },
    "aeroway": {SERVICE: "taxiway", TERTIARY: "runway", SQUARE: "apron", STATION: "aerodrome"},
    "waterway": {RIVER: "river canal", STREAM: "stream ditch drain", WATER: "riverbank dock"},
    "natural": {
        COAST: "coastline",
        WATER: "water",
        WOOD: "wood",
        PARK: "scrub grassland heath wetland",
        SAND: "beach sand",
        SIGHT: "peak volcano",
    },
    "leisure": {
        PARK: "park garden golf_course common",
        PITCH: "pitch playground track stadium",
        WATER: "swimming_pool",
        AMENITY: "*",
    },
    "landuse": {
        WOOD: "forest",
        PARK: "grass meadow cemetery recreation_ground village_green allotments",
        FIELD: "farmland orchard vineyard",
        WATER: "reservoir basin",
        BUILT_UP: "residential commercial retail industrial railway construction",
    },
    "place": {
        COUNTRY: "country",
        STATE: "state",
        CITY: "city",
        TOWN: "town",
        DISTRICT: "village borough suburb",
        LOCALITY: "quarter neighbourhood hamlet island",
        SQUARE: "square",
    },
    "man_made": {SQUARE: "pier breakwater bridge", SIGHT: "tower lighthouse"},
    "tourism": {AMENITY: "information artwork", SIGHT: "*"},
    "amenity": {
        CAMPUS: "university college school hospital",
        SQUARE: "parking marketplace",
        FOOD: "restaurant cafe bar pub fast_food ice_cream nightclub",
        SIGHT: "place_of_worship theatre townhall library university hospital",
        AMENITY: "*",
    },
    "shop": {SHOP: "*"},
    "craft": {SHOP: "*"},
    "historic": {AMENITY: "*"},
    "healthcare": {AMENITY: "*"},
    "office": {AMENITY: "*"},
}


@functools.lru_cache(maxsize=4096)
def style_of(category: str, form: Form) -> Style | None:
    key, _, value = category.partition("=")
    for style, values in _TAGS.get(key, {}).items():
        if style.form is form and (values == "*" or value in values.split()):
            return style
    return None
