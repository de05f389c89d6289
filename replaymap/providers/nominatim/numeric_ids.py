"""Any place's key as one of Nominatim's numeric ids, and back. All ids are below 2**53."""

import re
from typing import Final

from replaymap.core.keys import SHORT_KEY_PREFIX, short_hash_of

OSM_ID: Final = re.compile(r"([NWR])([0-9]{1,2000})")

# Simulated ids start above any real one, so that the two can be told apart.
FIRST_SIMULATED: Final = 10**14
_FIRST_GEONAMES = 2 * 10**14
FIRST_HASHED: Final = 3 * 10**14

_OSM_KEY = re.compile(r"osm:([NWR])(0|[1-9][0-9]{0,12})")
_GEONAMES_KEY = re.compile(r"geonames:(0|[1-9][0-9]{0,12})")


def number_of(key: str) -> int:
    """A place's `place_id`."""
    if match := _OSM_KEY.fullmatch(key):
        return FIRST_SIMULATED + 3 * int(match[2]) + "NWR".index(match[1])
    if match := _GEONAMES_KEY.fullmatch(key):
        return _FIRST_GEONAMES + int(match[1])
    return FIRST_HASHED + short_hash_of(key)


def osm_id_of(key: str) -> str:
    """An id such as `N123` for any place, so that a lookup finds what a search returned."""
    return key.removeprefix("osm:") if _OSM_KEY.fullmatch(key) else f"N{number_of(key)}"


def key_of_osm_id(osm_id: str) -> str:
    """The place's key or, where the id is a hash, its short key."""
    number = int(osm_id[1:])
    if number < FIRST_SIMULATED:
        return f"osm:{osm_id[0]}{number}"
    if number < _FIRST_GEONAMES:
        number, kind = divmod(number - FIRST_SIMULATED, 3)
        return f"osm:{'NWR'[kind]}{number}"
    if number < FIRST_HASHED:
        return f"geonames:{number - _FIRST_GEONAMES}"
    return f"{SHORT_KEY_PREFIX}{number - FIRST_HASHED}"
