"""The open place data sets of Overture and Foursquare, in the schemas that they publish."""

import functools
import re
from collections.abc import Iterable
from typing import Final

import msgspec
from msgspec import structs

from replaymap.core import categories
from replaymap.core.records import Place
from replaymap.geo.point import Point
from replaymap.tabular import Row

_OVERTURE_KINDS: Final = ("categories", "taxonomy", "basic_category", "confidence")
_OSM_NAME_KEYS: Final = {"official": "official_name", "short": "short_name"}
_FOURSQUARE_OWN: Final = ("date_created", "date_refreshed", "fsq_category_labels")
_FOURSQUARE_TAGS: Final = ("phone", "website", "email")
_FOURSQUARE_GONE: Final = re.compile(r"\b(closed|delete|doesnt_exist)\b")


class _NameRule(msgspec.Struct):
    value: str | None = None
    variant: str | None = None


class _Names(msgspec.Struct):
    primary: str | None = None
    common: dict[str, str] | list[tuple[str, str]] | None = None
    rules: list[_NameRule] | None = None


class _Categories(msgspec.Struct):
    primary: str | None = None
    main: str | None = None
    hierarchy: list[str] | None = None
    alternate: list[str] | None = None


class _Address(msgspec.Struct):
    freeform: str | None = None
    locality: str | None = None
    region: str | None = None
    postcode: str | None = None
    country: str | None = None


class _Brand(msgspec.Struct):
    names: _Names | None = None


class _Overture(msgspec.Struct):
    id: str
    names: _Names
    categories: _Categories = msgspec.field(default_factory=_Categories)
    taxonomy: _Categories = msgspec.field(default_factory=_Categories)
    basic_category: str | None = None
    addresses: list[_Address | None] = []
    brand: _Brand = msgspec.field(default_factory=_Brand)
    phones: list[str | None] = []
    websites: list[str | None] = []
    operating_status: str = ""


def is_overture(row: Row) -> bool:
    values = row.values
    return isinstance(values.get("names"), dict) and any(name in values for name in _OVERTURE_KINDS)


def overture_place(row: Row, point: Point) -> Place:
    try:
        place = msgspec.convert(row.values, _Overture)
    except msgspec.ValidationError as error:
        raise row.error(f"not an Overture place: {error}") from None
    names = {f"name:{language}": text for language, text in dict(place.names.common or {}).items()}
    for rule in place.names.rules or ():
        if rule.value:
            key = _OSM_NAME_KEYS.get(rule.variant or "", "alt_name")
            names[key] = f"{names[key]};{rule.value}" if key in names else rule.value
    if place.brand.names and place.brand.names.primary:
        names["brand"] = place.brand.names.primary
    old, new = place.categories, place.taxonomy
    own = [new.primary, old.primary, old.main, place.basic_category]
    kinds = list(filter(None, [*own, *reversed(new.hierarchy or ()), *(old.alternate or ())]))
    at = next(filter(None, place.addresses), _Address())
    address = {"city": at.locality, "state": at.region, "postcode": at.postcode}
    tags = {
        "category": _first(kinds),
        "phone": _first(place.phones),
        "website": _first(place.websites),
    }
    return Place(
        "overture",
        place.id,
        name=place.names.primary or "",
        lat=point.lat,
        lon=point.lon,
        category=category_for(kinds),
        names=names,
        address=_non_empty(address | {"country_code": (at.country or "").lower()}),
        address_line=_address_line(at.freeform, at.locality),
        closed=place.operating_status == "permanently_closed" if place.operating_status else None,
        tags=_non_empty(tags),
    )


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
    return structs.replace(
        plain,
        origin="foursquare",
        id=row.text("fsq_place_id"),
        category=category_for(kinds),
        address_line=_address_line(plain.address_line, plain.address.get("city")),
        closed=bool(row.text("date_closed") or flagged),
        tags=_non_empty(tags),
    )


def category_for(kinds: Iterable[str]) -> str:
    """The OpenStreetMap tag for the first of these words that has one, such as `Coffee Shop`."""
    return next(filter(None, map(_category, kinds)), "")


@functools.lru_cache(maxsize=4096)
def _category(kind: str) -> str:
    return kind if re.fullmatch(r"[a-z_]+=\w+", kind) else categories.tag_for(kind)


def _address_line(street: str | None, city: str | None) -> str:
    return ", ".join(filter(None, (street, city))) if street else ""


def _first(texts: Iterable[str | None]) -> str | None:
    return next(filter(None, texts), None)


def _non_empty(fields: dict[str, str | None]) -> dict[str, str]:
    return {name: text for name, text in fields.items() if text}
