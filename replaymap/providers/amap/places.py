"""AMAP's POIs, tips and addresses, to and from neutral places.

Every value in a reply is a string, but for an empty one, which is `[]`.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from replaymap.core import categories, ranks
from replaymap.core.queries import Reverse
from replaymap.core.records import Place
from replaymap.errors import InputError
from replaymap.geo.datum import to_gcj02, to_wgs84
from replaymap.geo.point import Point
from replaymap.providers.foreign_ids import foreign_id, origin_and_id

Fields = Mapping[str, Any]

ORIGIN = "amap"

# A search may name its city by these.
_CODES = {"adcode": "adcode", "citycode": "citycode"}
_ADDRESS_PARTS = {
    "house_number": "number",
    "road": "street",
    "suburb": "township",
    "city_district": "district",
    "city": "city",
    "state": "province",
    "country": "country",
}
_TAGS = {
    "amap:typecode": "typecode",
    "amap:type": "type",
    "amap:business_area": "business_area",
    "amap:towncode": "towncode",
    "phone": "tel",
    "website": "website",
}
_LEVELS = {
    "国家": (ranks.COUNTRY, "place=country"),
    "省": (ranks.STATE, "place=state"),
    "市": (ranks.CITY, "place=city"),
    "区县": (ranks.TOWN, "place=county"),
    "乡镇": (ranks.HAMLET, "place=town"),
    "村庄": (ranks.NEIGHBOURHOOD, "place=village"),
    "道路": (ranks.PATH, "highway=road"),
    "门牌号": (ranks.POI, "place=house"),
}
_MUNICIPALITIES = ("北京市", "上海市", "天津市", "重庆市")
_HAS_CHINESE = re.compile("[一-鿿]").search
_COMPASS = ("北", "东北", "东", "东南", "南", "西南", "西", "西北")

# What a real POI has and no other origin knows.
_EMPTY_IN_BRIEF = ("parent", "childtype", "biz_type", "importance", "shopid", "poiweight", "photos")
_EMPTY_IN_FULL = (
    "pcode", "postcode", "email", "tag", "children", "event", "gridcode", "navi_poiid",
    "entr_location", "exit_location", "timestamp",
)  # fmt: skip
_ZERO_IN_FULL = ("match", "recommend", "indoor_map", "groupbuy_num", "discount_num", "shopinfo")


def read_location(text: str) -> Point:
    lon, _, lat = text.partition(",")
    if not lat:
        raise InputError(f"the location {text[:40]!r} must be longitude,latitude")
    return to_wgs84(Point.parse(lat=lat, lon=lon))


def write_location(point: Point | None) -> str:
    if point is None:
        return ""
    shifted = to_gcj02(point)
    return f"{shifted.lon:.6f},{shifted.lat:.6f}"


# Reading


def _text(fields: Fields, name: str) -> str:
    return value if isinstance(value := fields.get(name), str) else ""


def _known(fields: Fields, names: Mapping[str, str]) -> dict[str, str]:
    return {ours: text for ours, theirs in names.items() if (text := _text(fields, theirs))}


def _position(fields: Fields) -> dict[str, Any]:
    if not (location := _text(fields, "location")):
        return {}
    point = read_location(location)
    # Eight decimals round-trip AMAP's six, and hide floating-point differences between platforms.
    return {"lat": round(point.lat, 8), "lon": round(point.lon, 8)}


def read_poi(poi: Fields) -> Place:
    """A POI or a tip, of either version of the API."""
    poi = {"business_area": poi.get("businessarea"), **poi, **(poi.get("business") or {})}
    name, line, alias = poi["name"], _text(poi, "address"), _text(poi, "alias")
    address = _known(poi, {"city_district": "adname", "city": "cityname", "state": "pname"})
    tags = _known(poi, _TAGS | {"amap:district": "district"})
    return Place(
        *origin_and_id(_text(poi, "id") or f"{name}/{line or _text(poi, 'location')}", ORIGIN),
        name=_text(poi, "name"),
        **_position(poi),
        category=categories.from_amap(_text(poi, "typecode") or _text(poi, "type")),
        names={"alt_name": alias.replace("|", ";")} if alias else {},
        # A tip has a code alone, which must not replace the parts that another reply gave.
        address=address and address | _known(poi, _CODES),
        address_line=line,
        tags=tags,
    )


def _read_address(fields: Fields) -> dict[str, str]:
    if fields.get("province") in _MUNICIPALITIES:
        fields = {**fields, "city": fields["province"]}
    return _known(fields, _ADDRESS_PARTS | _CODES)


def read_geocode(geocode: Fields) -> Place:
    line, address = geocode["formatted_address"], _read_address(geocode)
    rank, category = _LEVELS.get(_text(geocode, "level"), (ranks.POI, ""))
    name = line
    for part in ("state", "city", "city_district"):
        name = name.removeprefix(address.get(part, "")) or name
    return Place(
        ORIGIN,
        f"geo/{line}",
        name="" if category == "place=house" else name,
        **_position(geocode),
        category=category,
        address=address,
        address_line=line,
        rank=rank,
    )


def read_regeocode(regeocode: Fields, asked: str) -> list[Place]:
    """The address at the location that was asked about, then the POIs around it."""
    if not (line := _text(regeocode, "formatted_address")):
        return []
    parts = regeocode["addressComponent"]
    parts = {**parts, **(parts.get("streetNumber") or {})}
    address = _read_address(parts)
    house = Place(
        ORIGIN,
        f"regeo/{line}",
        **(_position(parts) or _position({"location": asked})),
        category="place=house",
        address=address,
        address_line=line,
        rank=ranks.POI,
        tags=_known(parts, _TAGS),
    )
    return [house, *map(read_poi, regeocode.get("pois") or ())]


# Writing


def _filled(fields: Fields) -> dict[str, Any]:
    return {name: [] if value == "" else value for name, value in fields.items()}


def _parts(place: Place) -> dict[str, str]:
    first = place.address_part
    city = first("city", "town", "municipality", "village")
    return {
        "country": first("country"),
        "province": first("state", "province") or (city if city in _MUNICIPALITIES else ""),
        "city": city,
        "district": first("city_district", "district", "borough", "county"),
        "township": first("suburb", "quarter", "neighbourhood"),
        "street": first("road"),
        "number": first("house_number"),
        "citycode": first("citycode"),
        "adcode": first("adcode"),
    }


def _joined(*parts: str) -> str:
    """Parts from large to small, without repeats, and with spaces unless they are Chinese."""
    texts = [text for text in dict.fromkeys(parts) if text]
    return ("" if any(map(_HAS_CHINESE, texts)) else " ").join(texts)


def _street_address(place: Place, parts: Mapping[str, str]) -> str:
    own = place.address_line if place.origin == ORIGIN else ""
    return own or _joined(parts["street"], parts["number"]) or place.address_line


def _full_address(place: Place, parts: Mapping[str, str]) -> str:
    if place.origin == ORIGIN and place.id.startswith(("geo/", "regeo/")):
        return place.address_line
    street = _street_address(place, parts) if parts["street"] or not place.address else ""
    return _joined(parts["province"], parts["city"], parts["district"], street, place.label)


def _kind(place: Place) -> tuple[str, str]:
    kind = categories.kind_of(place.category)
    return (
        place.tags.get("amap:typecode", kind.amap_code),
        place.tags.get("amap:type", kind.amap_label),
    )


def _distance(place: Place, centre: Point | None, decimals: int = 0) -> str:
    return f"{centre.distance_m(place.point):.{decimals}f}" if centre and place.point else ""


def _brief(place: Place, centre: Point | None) -> dict[str, str]:
    parts, (code, label) = _parts(place), _kind(place)
    street = _street_address(place, parts)
    return {
        "id": foreign_id(place.key, ORIGIN),
        "name": place.label or street,
        "type": label,
        "typecode": code,
        "address": street,
        "location": write_location(place.point),
        "distance": _distance(place, centre),
        "pname": parts["province"],
        "cityname": parts["city"],
        "adname": parts["district"],
        "citycode": parts["citycode"],
        "adcode": parts["adcode"],
    }


def _business(place: Place) -> dict[str, str]:
    return {
        "tel": place.tags.get("phone", ""),
        "business_area": place.tags.get("amap:business_area", ""),
        "alias": place.names.get("alt_name", "").replace(";", "|"),
    }


def write_poi(place: Place, centre: Point | None = None, *, full: bool = True) -> dict[str, Any]:
    """A POI of version 3. `full` is for the details call and `extensions=all`."""
    poi: dict[str, Any] = _brief(place, centre) | {"tel": place.tags.get("phone", "")}
    poi |= dict.fromkeys(_EMPTY_IN_BRIEF, "") | {"biz_ext": {"rating": [], "cost": []}}
    if full:
        poi |= _business(place) | {"website": place.tags.get("website", "")}
        poi |= dict.fromkeys(_EMPTY_IN_FULL, "") | dict.fromkeys(_ZERO_IN_FULL, "0")
        poi["indoor_data"] = {"cmsid": [], "truefloor": [], "cpid": [], "floor": []}
    return _filled(poi)


def write_poi_v5(place: Place, centre: Point | None, *, business: bool) -> dict[str, Any]:
    poi: dict[str, Any] = _brief(place, centre) | {"parent": "", "pcode": ""}
    if business:
        poi["business"] = {name: text for name, text in _business(place).items() if text}
    return poi


def write_tip(place: Place) -> dict[str, Any]:
    poi = _brief(place, None)
    district = _joined(poi["pname"], poi["cityname"], poi["adname"])
    tip = {name: poi[name] for name in ("id", "name", "adcode", "location", "address", "typecode")}
    return _filled(tip | {"district": place.tags.get("amap:district", district), "city": ""})


def _components(parts: Mapping[str, str]) -> dict[str, Any]:
    unnamed: dict[str, list[str]] = {"name": [], "type": []}
    return _filled(parts) | {"neighborhood": unnamed, "building": unnamed}


def write_geocode(place: Place) -> dict[str, Any]:
    parts, rank = _parts(place), place.effective_rank
    level = next((name for name, (finest, _) in _LEVELS.items() if rank <= finest), "门牌号")
    return {
        "formatted_address": _full_address(place, parts),
        **_components(parts),
        "location": write_location(place.point) or [],
        "level": "兴趣点" if level == "门牌号" and place.label else level,
    }


def write_regeocode(found: Sequence[Place], query: Reverse) -> dict[str, Any]:
    """`found` is the address, then the POIs and streets around it."""
    place, *around = found or [Place(ORIGIN, "")]
    parts = _parts(place)
    line = _full_address(place, parts)
    if parts["city"] in _MUNICIPALITIES:
        parts["city"] = ""
    street_number = {"street": parts.pop("street"), "number": parts.pop("number")}
    street_number |= _relative_position(place, query.point)
    regeocode: dict[str, Any] = {
        "formatted_address": line or [],
        "addressComponent": _components(parts | {"towncode": place.tags.get("amap:towncode", "")})
        | {"streetNumber": _filled(street_number), "businessAreas": []},
    }
    if query.surroundings_m:
        regeocode |= {"pois": [], "roads": [], "roadinters": [], "aois": []}
    for other in around:
        poi = _brief(other, None) | _business(other)
        entry = {"id": poi["id"], "name": poi["name"]} | _relative_position(other, query.point)
        if other.effective_rank < ranks.ADDRESS:
            regeocode["roads"].append(entry)
        else:
            entry |= {name: poi[name] for name in ("type", "tel", "address")}
            entry |= {"poiweight": "", "businessarea": poi["business_area"]}
            regeocode["pois"].append(_filled(entry))
    return regeocode


def _relative_position(place: Place, asked: Point) -> dict[str, str]:
    return {
        "location": write_location(place.point),
        "direction": _direction(asked, place.point) if place.point else "",
        "distance": _distance(place, asked, decimals=4),
    }


def _direction(origin: Point, target: Point) -> str:
    east = (target.lon - origin.lon) * math.cos(math.radians(origin.lat))
    return _COMPASS[round(math.degrees(math.atan2(east, target.lat - origin.lat)) / 45) % 8]
