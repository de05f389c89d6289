"""Nominatim's XML. Every name and value goes through ElementTree, so text stays text."""

import re
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import msgspec

from replaymap.core.layers import address_rank
from replaymap.core.messages import Reply
from replaymap.providers.nominatim.writing import Result

_DECLARATION = '<?xml version="1.0" encoding="UTF-8" ?>\n'
# XML 1.0 has no way to write these, not even escaped.
_FORBIDDEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_NOT_IN_A_NAME = re.compile(r"\A(?![A-Za-z_])|[^-\w]", re.ASCII)


def search_reply(results: list[Result], about: dict[str, str]) -> Reply:
    """The reply to a search or a lookup. `about` holds the root's attributes."""
    root = Element("searchresults", about)
    for result in results:
        fields = result.fields
        place = SubElement(root, "place", _attributes(result))
        place.attrib |= {
            "display_name": fields["display_name"],
            "class": fields["category"],
            "type": fields["type"],
            "importance": str(fields["importance"]),
        }
        _add_kml(place, result)
        _add_address(place, result)
        _add_details(place, result)
    return _reply(root)


def reverse_reply(results: list[Result], about: dict[str, str]) -> Reply:
    root = Element("reversegeocode", about)
    if not results:
        SubElement(root, "error").text = "Unable to geocode"
    for result in results:
        SubElement(root, "result", _attributes(result)).text = result.fields["display_name"]
        _add_kml(root, result)
        if "address" in result.fields:
            _add_address(SubElement(root, "addressparts"), result)
        _add_details(root, result)
    return _reply(root)


def error_reply(status: int, message: str) -> Reply:
    root = Element("error")
    SubElement(root, "code").text = str(status)
    SubElement(root, "message").text = message
    return _reply(root, status)


def _attributes(result: Result) -> dict[str, str]:
    fields = result.fields
    outline = fields.get("geojson")
    attributes = {
        **{key: fields.get(key) for key in ("place_id", "osm_type", "osm_id", "source_id")},
        "ref": result.place.names.get("ref") or fields["name"] or None,
        "lat": fields["lat"],
        "lon": fields["lon"],
        "boundingbox": ",".join(fields["boundingbox"]),
        "place_rank": fields["place_rank"],
        "address_rank": address_rank(result.place),
        "geotext": fields.get("geotext"),
        "geosvg": fields.get("svg"),
        "geojson": outline and msgspec.json.encode(outline).decode(),
    }
    return {key: str(value) for key, value in attributes.items() if value is not None}


def _add_kml(parent: Element, result: Result) -> None:
    if kml := result.fields.get("geokml"):
        SubElement(parent, "geokml").append(fromstring(kml))


def _add_address(parent: Element, result: Result) -> None:
    for part, text in result.fields.get("address", {}).items():
        # A part is named after a tag's value, which can be anything.
        SubElement(parent, _NOT_IN_A_NAME.sub("_", part)).text = text


def _add_details(parent: Element, result: Result) -> None:
    if "extratags" in result.fields:
        tags = SubElement(parent, "extratags")
        for key, text in (result.fields["extratags"] or {}).items():
            SubElement(tags, "tag", key=key, value=text)
    if "namedetails" in result.fields:
        names = SubElement(parent, "namedetails")
        for key, text in (result.fields["namedetails"] or {}).items():
            SubElement(names, "name", desc=key).text = text


def _reply(root: Element, status: int = 200) -> Reply:
    text = _DECLARATION + _FORBIDDEN.sub("\ufffd", tostring(root, encoding="unicode"))
    return Reply(status, {"content-type": "text/xml; charset=utf-8"}, text.encode())
