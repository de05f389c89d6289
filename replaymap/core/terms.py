"""What may be done with each origin's data. These are summaries, not legal advice."""

import re
from typing import Final, Self

import msgspec

_NON_COMMERCIAL: Final = re.compile(r"(?i)(?<![a-z])nc(?![a-z])|non[\W_]?commercial")


class Terms(msgspec.Struct, frozen=True):
    """Whom to `credit` for some data, its `licence`, and whether exports must leave it out."""

    credit: str
    licence: str
    restricted: bool = False
    """Whether storing, sharing or training on the data needs the owner's permission."""
    note: str = ""
    release: str = ""
    """Which edition of the source `build` read."""

    @classmethod
    def under(cls, licence: str, credit: str) -> Self:
        """The terms of data under a named licence. A non-commercial one is restricted."""
        if _NON_COMMERCIAL.search(licence):
            return cls(credit, licence, restricted=True, note="It is for non-commercial use only.")
        return cls(credit, licence or "unknown", restricted=not licence)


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
    "protomaps": OSM,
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
