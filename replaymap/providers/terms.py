"""What may be done with each origin's data. These are summaries, not legal advice."""

import msgspec


class Terms(msgspec.Struct, frozen=True):
    credit: str
    licence: str
    restricted: bool = False
    """Whether storing, sharing or training on the data needs the owner's permission."""
    note: str = ""


UNKNOWN = Terms("unknown", "unknown", restricted=True, note="No terms were given for this data.")

OSM = Terms(
    "© OpenStreetMap contributors",
    "ODbL 1.0",
    note="Give credit, and share derived databases under the same licence.",
)

TERMS = {
    "osm": OSM,
    "nominatim": OSM,
    "geonames": Terms("GeoNames (geonames.org)", "CC BY 4.0"),
    "web": Terms(
        "each site's owner",
        "each site's own terms",
        restricted=True,
        note="Web pages are other people's work: check before you share them.",
    ),
}
