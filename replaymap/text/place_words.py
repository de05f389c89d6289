"""The words around a place's name that say what it is: `City of`, `Prefecture`, `Road`."""

import re
from typing import Final, Literal

from replaymap.text.spellings import without_division

Rank = Literal["", "state", "county", "town"]

_RANKS: Final[dict[Rank, str]] = {
    "state": "state|province|prefecture|region|oblast|krai|governorate|voivodeship|canton"
    "|autonomous region|sheng|ken|estado|provincia|província|région|regione",
    "county": "county|district|parish|department|regency|kreis|landkreis|kabupaten|gun|xian",
    "town": "city|town|village|township|charter township|municipality|borough|ward|commune|shi|ku"
    "|old town|downtown|greater|city cent(?:er|re)|metropolitan (?:area|city)|area|kota|ciudad",
}
_RANKED: Final = {
    rank: re.compile(rf"(?:the )?(?:{names})(?: of| de| di| do)? (.+)|(.+?)[ -](?:{names})", re.I)
    for rank, names in _RANKS.items()
}
_HAS_RANK: Final = re.compile(rf"(?:^|[ -])(?:{'|'.join(_RANKS.values())})(?: |\Z)", re.I).search
_STREET: Final = re.compile(
    r"(\d+\w? )?((Rue|Rua|Via|Calle|Avenida)( \S+){1,2}"
    r"|(\S+ ){1,2}(Street|St|Road|Rd|Avenue|Ave|Boulevard|Blvd|Lane|Drive))( \d+\w?)?"
)
# Not 街头, 街道 or 路边, which mean the streets of the town before them.
_HAN_STREET_ENDING: Final = re.compile(
    "[东西南北中東]?(大道|大街|胡同|通り|[路街巷](?![头道景区上边]))"
)


def without_rank(name: str) -> tuple[str, Rank]:
    """A name without the words for its administrative rank, and that rank if it had any."""
    for rank, pattern in _RANKED.items() if _HAS_RANK(name) else ():
        if match := pattern.fullmatch(name):
            return match[1] or match[2], rank
    if (bare := without_division(name)) != name:
        return bare, "state" if name.endswith(("省", "県", "自治区")) else "town"
    return name, ""


def is_street(text: str) -> bool:
    """Whether a text in Latin letters is a street's name, perhaps with a house number."""
    return _STREET.fullmatch(text) is not None


def starts_with_street_ending(text: str) -> bool:
    """Whether a text makes the Chinese or Japanese name before it a street's: `路` after `北京`."""
    return _HAN_STREET_ENDING.match(text) is not None
