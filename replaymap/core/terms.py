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

AMAP = Terms(
    "© AMAP (高德地图)",
    "AMAP Open Platform service agreement",
    restricted=True,
    note="AMAP forbids storing, caching or repackaging its content without permission.",
)

TERMS = {
    "osm": OSM,
    "geonames": Terms("GeoNames (geonames.org)", "CC BY 4.0"),
    "synthetic": Terms(
        "Synthetic views drawn by replaymap from data © OpenStreetMap contributors", "ODbL 1.0"
    ),
    "overture": Terms(
        "Overture Maps Foundation (overturemaps.org)",
        "CDLA Permissive 2.0; some sources Apache 2.0",
    ),
    "foursquare": Terms("© Foursquare Labs, Inc. (FSQ OS Places)", "Apache 2.0"),
    "wikipedia": Terms("Wikipedia contributors", "CC BY-SA 4.0"),
}
"""By origin. `providers.registry` adds each provider's own."""
