"""Foursquare's open places, and the categories that any table gives in words."""

import functools
import re
from typing import Final

from msgspec import structs

from replaymap.core import categories
from replaymap.core.records import Place
from replaymap.tabular import Row

_FOURSQUARE_OWN: Final = ("date_created", "date_refreshed", "fsq_category_labels")
_FOURSQUARE_TAGS: Final = ("phone", "website", "email")
_FOURSQUARE_GONE: Final = re.compile(r"\b(closed|delete|doesnt_exist)\b")


def is_foursquare(row: Row) -> bool:
    """The id alone is not enough: a private table may cite it, and is not under Apache 2.0."""
    return "fsq_place_id" in row.values and any(name in row.values for name in _FOURSQUARE_OWN)


def foursquare_place(row: Row, plain: Place) -> Place:
    """Completes `plain`, the row read as any table's, from Foursquare's own columns."""
    labels = row.values.get("fsq_category_labels") or [""]
    # In CSV the list is text. A label is a path: `Dining and Drinking > Bar > Pub`.
    label = labels[0] if isinstance(labels, list) else re.split(r"['\"],", str(labels))[0]
    kinds = [kind.strip(" []'\"") for kind in reversed(str(label).split(">"))]
    flagged = _FOURSQUARE_GONE.search(str(row.values.get("unresolved_flags")))
    tags = {name: plain.tags.get(name) for name in _FOURSQUARE_TAGS} | {"category": kinds[0]}
    street, city = plain.address_line, plain.address.get("city")
    return structs.replace(
        plain,
        origin="foursquare",
        id=row.text("fsq_place_id"),
        category=next(filter(None, map(category_for, kinds)), ""),
        address_line=f"{street}, {city}" if street and city else street,
        closed=bool(row.text("date_closed") or flagged),
        tags={name: text for name, text in tags.items() if text},
    )


@functools.lru_cache(maxsize=1 << 13)
def category_for(kind: str) -> str:
    """The OpenStreetMap tag for a word such as `Coffee Shop`, or "" if it has none."""
    return kind if re.fullmatch(r"[a-z_]+=\w+", kind) else categories.tag_for(kind)
