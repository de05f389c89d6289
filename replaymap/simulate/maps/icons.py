"""The icon of each category of place, from Font Awesome Free (SIL Open Font License)."""

import functools
from typing import Final

# A character of the font, and the values of the tags that it stands for. `KEY=*` is any other.
_VALUES: Final = {
    "\uf2e7": "restaurant food_court",
    "\uf0f4": "cafe",
    "\uf805": "fast_food",
    "\uf000": "bar nightclub",
    "\uf0fc": "pub biergarten",
    "\uf810": "ice_cream",
    "\uf236": "hotel hostel motel guest_house apartment",
    "\uf6bb": "camp_site caravan_site",
    "\uf19c": "museum townhall courthouse",
    "\uf53f": "gallery artwork arts_centre",
    "\uf030": "attraction viewpoint",
    "\uf5a6": "monument memorial castle tower lighthouse historic=*",
    "\uf67f": "place_of_worship",
    "\uf630": "theatre",
    "\uf008": "cinema",
    "\uf02d": "library books",
    "\uf19d": "school college university kindergarten",
    "\uf0fe": "hospital clinic doctors dentist healthcare=*",
    "\uf484": "pharmacy chemist",
    "\uf0d6": "bank atm bureau_de_change",
    "\uf0e0": "post_office",
    "\uf3ed": "police",
    "\uf52f": "fuel charging_station",
    "\uf540": "parking",
    "\uf1b9": "car car_repair car_rental car_wash taxi",
    "\uf206": "bicycle bicycle_rental",
    "\uf207": "bus_stop bus_station",
    "\uf238": "station halt tram_stop",
    "\uf072": "aerodrome",
    "\uf13d": "marina ferry_terminal",
    "\uf6fc": "peak volcano",
    "\uf44b": "fitness_centre sports_centre",
    "\uf129": "information",
    "\uf0c4": "hairdresser",
    "\uf553": "clothes",
    "\uf07a": "supermarket convenience grocery",
    "\uf290": "marketplace shop=*",
    "\uf0b1": "office=*",
}
ICONS: Final = ("", *_VALUES)
_NUMBERS: Final = {
    value: number for number, values in enumerate(_VALUES.values(), 1) for value in values.split()
}


@functools.lru_cache(maxsize=4096)
def icon_of(category: str) -> int:
    """An index of `ICONS`. It is 0 for a place that gets a plain dot."""
    key, _, value = category.partition("=")
    return _NUMBERS.get(value) or _NUMBERS.get(f"{key}=*", 0)
