"""The Protomaps basemap's layers and kinds, as the OpenStreetMap categories that `style` knows.

Both its schemas are read: version 4, and the earlier one whose keys begin with `pmap:`.
"""

from typing import Final

from replaymap.core.shape_categories import Form
from replaymap.simulate.maps import style as styles
from replaymap.simulate.maps.style import Style, style_of

KIND_KEYS: Final = ("kind", "pmap:kind")
DETAIL_KEYS: Final = ("kind_detail", "pmap:kind_detail")
MIN_ZOOM_KEYS: Final = ("min_zoom", "pmap:min_zoom")

_WAYS: Final = ("highway", "railway", "aeroway")
_GROUND: Final = "leisure landuse natural amenity aeroway man_made highway railway"
# A kind is the value of a tag, without its key. For each layer, the keys that it may have had.
_KEYS: Final = {
    **dict.fromkeys(("landuse", "landcover", "natural"), tuple(_GROUND.split())),
    **dict.fromkeys(("roads", "transit"), _WAYS),
    **dict.fromkeys(("water", "physical_line"), ("waterway",)),
    "places": ("place",),
    "physical_point": ("natural",),
    "pois": ("railway", "aeroway", "highway", "natural", "man_made", "amenity"),
}
LAYERS: Final = frozenset({*_KEYS, "buildings", "boundaries"})

# Kinds that are the basemap's own.
_CATEGORIES: Final = {
    "highway": "highway=motorway",
    "major_road": "highway=primary",
    "medium_road": "highway=tertiary",
    "minor_road": "highway=residential",
    "path": "highway=path",
    "urban_area": "landuse=residential",
    "locality": "place=town",
    "macrohood": "place=suburb",
    "region": "place=state",
}
# It fills whole countries, so it is paler than the same ground close up.
_LANDCOVER: Final = {"forest": styles.PARK} | dict.fromkeys(("scrub", "grassland"), styles.FIELD)
_SIGHTS: Final = (
    "attraction museum gallery viewpoint zoo aquarium theme_park hotel hostel motel guest_house "
    "camp_site castle monument"
)
_SHOPS: Final = (
    "supermarket convenience mall department_store bakery butcher clothes shoes jewelry books "
    "florist hairdresser beauty electronics furniture gift alcohol car optician kiosk grocery"
)
_POI_KEYS: Final = dict.fromkeys(_SIGHTS.split(), "tourism") | dict.fromkeys(_SHOPS.split(), "shop")
_LOCALITIES: Final = ("locality", "isolated_dwelling", "farm", "allotments")
# They would hide the streets beside them, and an extract's maps lack them too.
_LEFT_OUT: Final = {"sidewalk", "crossing", "corridor", "building_part", "administrative"}


def classify(layer: str, kind: str, detail: str, form: Form) -> tuple[Style | None, str]:
    """A feature's style, if it is drawn, and its category."""
    if kind in _LEFT_OUT or detail in _LEFT_OUT:
        return None, ""
    match layer, form:
        case "buildings", Form.AREA:
            return styles.BUILDING, ""
        case "boundaries", Form.LINE:
            return {"country": styles.BORDER, "region": styles.STATE_BORDER}.get(kind), ""
        case "water", Form.AREA:  # The sea too goes above the parks that reach into it.
            return styles.WATER, ""
        case "landcover", Form.AREA if kind in _LANDCOVER:
            return _LANDCOVER[kind], ""
        case (("water" | "physical_point"), Form.POINT) if kind != "peak":
            return styles.WATER, ""
        case "places", Form.POINT if detail in _LOCALITIES:
            return styles.LOCALITY, ""
        case "pois", Form.POINT if kind in _POI_KEYS:
            return style_of(category := f"{_POI_KEYS[kind]}={kind}", form), category
        case "pois", Form.POINT:
            # A park's name is a point of this layer, but is written as an area's is.
            style, category = classify("landuse", kind, "", Form.AREA)
            if style in (styles.PARK, styles.WOOD, styles.PITCH, styles.SAND, styles.BUILT_UP):
                return style, category
    values = filter(None, (detail, kind))
    categories = [f"{key}={value}" for value in values for key in _KEYS.get(layer, ())]
    for category in (*categories, _CATEGORIES.get(kind, "")):
        if style := style_of(category, form):
            return style, category
    return None, ""
