"""Any place's key as one of Nominatim's numeric ids, and back."""

import re
from typing import Final

OSM_ID: Final = re.compile(r"([NWR])([0-9]{1,2000})")

# Ours start above any real one, so that the two can be told apart.
FIRST_OWN: Final = 10**14
_OWN_GEONAMES = 2 * 10**14
_OWN_OTHER = 3 * 10**14


def number_of(key: str) -> int:
    """A place's key as a number that `key_of` turns back."""
    origin, _, name = key.partition(":")
    if origin == "osm" and (match := OSM_ID.fullmatch(name)):
        return FIRST_OWN + 3 * int(match[2]) + "NWR".index(match[1])
    if origin == "geonames" and name.isdecimal():
        return _OWN_GEONAMES + int(name)
    return _OWN_OTHER + int.from_bytes(key.encode())


def osm_id_of(key: str) -> str:
    """An id such as `N123` for any place, so that a lookup finds what a search returned."""
    origin, _, name = key.partition(":")
    return name if origin == "osm" and OSM_ID.fullmatch(name) else f"N{number_of(key)}"


def key_of(osm_id: str) -> str:
    number = int(osm_id[1:])
    if number < FIRST_OWN:
        return f"osm:{osm_id[0]}{number}"
    if number < _OWN_GEONAMES:
        number, kind = divmod(number - FIRST_OWN, 3)
        return f"osm:{'NWR'[kind]}{number}"
    if number < _OWN_OTHER:
        return f"geonames:{number - _OWN_GEONAMES}"
    number -= _OWN_OTHER
    return number.to_bytes((number.bit_length() + 7) // 8).decode(errors="replace")
