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
    "nominatim": OSM,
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
    "mapillary": Terms(
        "Mapillary contributors (mapillary.com)",
        "CC BY-SA 4.0",
        note="Credit each picture's author, and share derived pictures under the same licence.",
    ),
    "amap": AMAP,
    "amap-tiles": AMAP,
    "google": Terms(
        "© Google",
        "Google Maps Platform Terms of Service",
        restricted=True,
        note="Google forbids storing or sharing its content, and using it to train, test or "
        "validate models.",
    ),
    "esri": Terms(
        "Esri and its imagery suppliers",
        "Esri Master Agreement",
        restricted=True,
        note="Esri forbids downloading or storing its imagery, and training models on it.",
    ),
    "osm-tiles": Terms(
        OSM.credit,
        "OpenStreetMap Foundation tile usage policy",
        restricted=True,
        note="The public tile servers forbid bulk downloads, offline use and tile archives.",
    ),
    "serper": Terms(
        "Google results through Serper (serper.dev)",
        "Serper terms of service",
        restricted=True,
        note="You may keep results, but they come from Google and are other people's work.",
    ),
    "tavily": Terms(
        "each site's owner, through Tavily (tavily.com)",
        "Tavily terms of service",
        restricted=True,
        note="You may use results in your own application, but they are other people's work.",
    ),
    "web": Terms(
        "each site's owner",
        "each site's own terms",
        restricted=True,
        note="Web pages are other people's work: check before you share them.",
    ),
}
