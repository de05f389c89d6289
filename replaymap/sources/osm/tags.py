"""Classifying and ranking an OpenStreetMap object by its tags.

The choices are those of a default Nominatim import, so that both hold the same places.
"""

import functools
import re
from collections.abc import Mapping
from typing import Final

from replaymap.core.ranks import PLACE_RANKS, SETTLED_LAND, PlaceRanks

Tags = Mapping[str, str]

_NAME = re.compile(
    r"(?!.*:(prefix|suffix|etymology|signed|botanical)\b)"
    r"((int_|reg_|loc_|old_|alt_|official_|place_|short_)?name(:.+)?|alt_name_.+|brand"
    r"|addr:housename)"
)
_CODE = re.compile(r"(int_|nat_|reg_|loc_|old_)?ref|iata|icao|faa|ISO3166-2")
_IGNORED = re.compile(r"(note|source|survey|tiger|gnis|naptan)(:.*)?|.*source|fixme|FIXME|type")


def _set(values: str) -> frozenset[str]:
    return frozenset(values.split())


_MAIN_ROADS = _set(
    "motorway trunk primary secondary tertiary unclassified residential road living_street"
    " pedestrian construction track"
)
_MINOR_ROADS = _set(
    "service cycleway path footway steps bridleway motorway_link trunk_link primary_link"
    " secondary_link tertiary_link"
)

# Keys that make a place, in order of precedence, each with the values that don't.
_KEYS: Final = {
    "boundary": _set("place land_area postal_code protected_area"),
    "amenity": _set("parking_space parking_entrance waste_disposal hunting_stand"),
    "shop": _set(""),
    "tourism": _set("yes attraction"),
    "leisure": _set(""),
    "office": _set(""),
    "craft": _set(""),
    "club": _set(""),
    "highway": _set(
        "turning_circle mini_roundabout noexit crossing give_way stop turning_loop passing_place"
    ),
    "place": _set(""),
    "railway": _set("rail abandoned disused razed level_crossing switch signal buffer_stop"),
    "aeroway": _set(""),
    "aerialway": _set("pylon"),
    "emergency": _set("yes fire_hydrant"),
    "military": _set("yes"),
    "mountain_pass": _set(""),
    "natural": _set("yes coastline"),
    "waterway": _set("riverbank"),
}
_KEYS_THAT_NEED_A_NAME = _set("boundary railway natural waterway")
_VALUES_THAT_NEED_A_NAME: Final = {
    "highway": _MINOR_ROADS | _set("track street_lamp traffic_signals"),
    "leisure": _set("nature_reserve swimming_pool garden common"),
}
_KERBSIDE = _set("sidewalk crossing link")
_SUBTYPE_KEYS = {("tourism", "information"): "information", ("natural", "water"): "water"}
_SKIPPED_SUBTYPES = _set("route_marker trail_blaze river stream canal ditch drain")
_LANDMARKS = _set("pier tower bridge water_tower lighthouse watermill tunnel")
# These classify a named object that no key above does.
_FALLBACK_KEYS = ("tourism", "historic", "healthcare", "landuse", "building", "junction")
# The search ranks of what is in no address, by key and value. The value "" stands for any other.
_FEATURE_RANKS: Final = {
    "boundary": {"": 25},
    "landuse": {"": 24},
    "leisure": {"park": 24, "nature_reserve": 24, "garden": 25, "common": 25},
    "mountain_pass": {"": 20},
    "natural": {"sea": 4, "peak": 18, "volcano": 18, "mountain_range": 18, "": 22}
    | dict.fromkeys(
        ("tree", "spring", "cave_entrance", "geyser", "hot_spring", "rock", "stone"), 30
    ),
    "water": {"lake": 20, "reservoir": 20, "pond": 24, "fountain": 24, "wastewater": 24, "": 22},
    "waterway": {"river": 19, "stream": 22, "ditch": 22, "drain": 22, "": 20},
}

DECIDING_KEYS: Final = frozenset(
    {*_KEYS, *_SUBTYPE_KEYS.values(), *_FALLBACK_KEYS}
    | _set("man_made footway area admin_level capital")
)
"""The only keys whose values decide an object's category and ranks."""


@functools.lru_cache(maxsize=1 << 14)
def _key_class(key: str) -> str:
    patterns = {"name": _NAME, "code": _CODE, "ignored": _IGNORED}
    return next((role for role, pattern in patterns.items() if pattern.fullmatch(key)), "extra")


def is_name(key: str) -> bool:
    """Whether a tag is a name or a code by which its object can be found."""
    return _key_class(key) in ("name", "code")


def is_extra(key: str) -> bool:
    """Whether a tag is neither a name nor a mapper's note."""
    return _key_class(key) == "extra"


def decides_by_presence(key: str) -> bool:
    """Whether it matters to an object's category that it has a tag, whatever the value."""
    return is_name(key) or key == "addr:housenumber"


def names_in(tags: Tags) -> dict[str, str]:
    return {key: text for key, text in tags.items() if is_name(key)}


def extra_tags(tags: Tags, category_key: str) -> dict[str, str]:
    """Nominatim's `extratags`."""
    return {key: text for key, text in tags.items() if is_extra(key) and key != category_key}


def category_of(tags: Tags) -> tuple[str, str] | None:
    """The key and value that say what kind of place an object is, if it is one."""
    is_named = "name" in map(_key_class, tags)
    found = [
        category
        for key, unwanted in _KEYS.items()
        if key in tags and (value := tags[key]) != "no" and value not in unwanted
        if (category := _category(key, value, tags, is_named))
    ]
    if len(found) > 1:
        # An object gets one row: as a street, which addresses need, or else at its lowest rank.
        rank_of = {category: ranks_of(*category, tags, dimensions=2).search for category in found}
        found.sort(key=lambda category: (rank_of[category] not in (26, 27), rank_of[category]))
    if found:
        return found[0]
    if tags.get("man_made") in _LANDMARKS or (is_named and tags.get("man_made") == "works"):
        return "man_made", tags["man_made"]
    if tags.get("landuse") == "cemetery":
        return "landuse", "cemetery"
    if is_named:
        for key in _FALLBACK_KEYS:
            if tags.get(key, "no") != "no" and (key == "building" or tags[key] != "yes"):
                return key, tags[key]
    if "addr:housenumber" in tags or "addr:housename" in tags:
        is_building = tags.get("building", "no") != "no"
        return ("building", tags["building"]) if is_building else ("place", "house")
    return None


def _category(key: str, value: str, tags: Tags, is_named: bool) -> tuple[str, str] | None:
    needs_name = key in _KEYS_THAT_NEED_A_NAME or value in _VALUES_THAT_NEED_A_NAME.get(key, ())
    if (needs_name and not is_named) or (key == "highway" and tags.get("footway") in _KERBSIDE):
        return None
    if (subtype := _SUBTYPE_KEYS.get((key, value))) and subtype in tags:
        return None if tags[subtype] in _SKIPPED_SUBTYPES else (subtype, tags[subtype])
    return key, value


def ranks_of(key: str, value: str, tags: Tags, *, dimensions: int) -> PlaceRanks:
    """`dimensions` is 0 for a point, 1 for a line and 2 for an area."""
    if key == "place":
        search, address = PLACE_RANKS.get(value, (22, 0))
    elif key == "highway" and dimensions:
        search = address = 26 if value in _MAIN_ROADS else 27 if value in _MINOR_ROADS else 30
    elif value == "administrative" and 2 <= admin_level(tags) <= 12:
        search = address = 2 * admin_level(tags)
    elif key == "landuse" and (dimensions < 2 or value in SETTLED_LAND):
        search = address = 24 if dimensions == 2 else 30
    else:
        rank_of = _FEATURE_RANKS.get(key, {})
        search = rank_of.get(value) or rank_of.get("", 30)
        address = 30 if search == 30 else 0
    return PlaceRanks(search - (tags.get("capital") == "yes"), address)


def admin_level(tags: Tags) -> int:
    level = tags.get("admin_level", "")
    return int(level) if level.isdecimal() and len(level) < 3 else 15
