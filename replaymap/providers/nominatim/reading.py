"""Nominatim's replies as places. Each format is first brought to the layout of jsonv2."""

import math
import re
from typing import Any
from xml.etree import ElementTree

from replaymap.core import ranks
from replaymap.core.records import Place
from replaymap.geo.point import Box, Point
from replaymap.providers.nominatim.numeric_ids import key_of_osm_id


def json_results(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, list):
        return content
    if content.get("error") == "Unable to geocode":
        return []
    if "features" not in content:
        return [content]
    return [_from_feature(feature) for feature in content["features"]]


def _from_feature(feature: dict[str, Any]) -> dict[str, Any]:
    result: dict[str, Any] = feature["properties"]
    if coded := result.get("geocoding"):
        result = coded | {
            "category": coded.get("osm_key"),
            "type": coded.get("osm_value"),
            "display_name": coded["label"],
        }
    if feature["geometry"]["type"] == "Point":
        result["lon"], result["lat"] = feature["geometry"]["coordinates"]
    if "bbox" in feature:
        west, south, east, north = feature["bbox"]
        result["boundingbox"] = [south, north, west, east]
    return result


def xml_results(body: bytes) -> list[dict[str, Any]]:
    try:
        root = ElementTree.fromstring(body)
    except ElementTree.ParseError as error:
        raise ValueError(error) from error
    if root.tag not in ("searchresults", "reversegeocode", "lookupresults"):
        raise ValueError(root.tag)
    results = []
    for element in (*root.iter("place"), *root.iter("result")):
        if "lat" in element.attrib:  # An address can have a part that is called `place` too.
            parts = root.iterfind("addressparts/*") if element.tag == "result" else element
            result: dict[str, Any] = {"display_name": element.text, **element.attrib}
            result["boundingbox"] = result["boundingbox"].split(",")
            result["address"] = {part.tag: part.text for part in parts if part.text}
            results.append(result)
    return results


def read_place(result: dict[str, Any], language: str) -> Place:
    line: str = result["display_name"]
    tag_key, tag_value = result.get("category") or result.get("class"), result.get("type")
    address = _texts(result.get("address"))
    rank = int(result["place_rank"]) if "place_rank" in result else None

    # Servers before 4.3 give no name, and their address line starts with it, if there is one.
    first = line.partition(", ")[0]
    shown = result.get("name", "" if tag_value == "house" or first[:1].isdigit() else first) or ""
    if shown and line.startswith(f"{shown}, "):
        line = line.removeprefix(f"{shown}, ")
    elif line == shown:
        line = ""
    is_poi = rank >= ranks.ADDRESS if rank else tag_key not in ("highway", "place", "boundary")
    if is_poi and address and next(iter(address.values())) == shown:
        del address[next(iter(address))]  # A shop is listed as the first part of its own address.

    names = _texts(result.get("namedetails"))
    name = names.pop("name", "" if language else shown)
    if shown and not name:
        # A translation must not replace the local name that another reply gave.
        names.setdefault(f"name:{re.split('[,;]', language)[0]}", shown)

    point = Point.parse(lat=result["lat"], lon=result["lon"]) if "lat" in result else None
    extent = None
    if "boundingbox" in result and result.get("osm_type") != "node":
        south, north, west, east = result["boundingbox"]
        extent = Box.parse((west, south, east, north))
    importance = math.nan if result.get("importance") is None else float(result["importance"])
    if "source_id" in result:
        key = str(result["source_id"])
    elif "osm_id" in result:
        key = key_of_osm_id(f"{result['osm_type'][0].upper()}{result['osm_id']}")
    else:  # Postcodes and bare countries are no OSM object.
        key = f"osm:{tag_value}/{address.get('country_code', '')}/{shown or first}"
    origin, _, place_id = key.partition(":")
    return Place(
        origin,
        place_id,
        name=name,
        lat=point.lat if point else None,
        lon=point.lon if point else None,
        category=f"{tag_key}={tag_value}" if tag_key else "",
        names=names,
        address=address,
        address_line=line,
        rank=rank,
        importance=importance if math.isfinite(importance) else None,
        tags=_texts(result.get("extratags")),
        extent=extent,
    )


def _texts(fields: Any) -> dict[str, str]:
    return {key: str(text) for key, text in fields.items()} if fields else {}
