"""Whole replies in Nominatim's dialect: results in the format asked for, refusals and status."""

from urllib.parse import urlencode

from replaymap.core.messages import Reply
from replaymap.core.queries import Answer, Query, Reverse
from replaymap.core.terms import OSM
from replaymap.providers.nominatim import parameters, writing, xml_format
from replaymap.providers.nominatim.parameters import FORMATS, STRUCTURED, Output, Params
from replaymap.providers.nominatim.writing import Result

_SEARCH_URL = "https://nominatim.openstreetmap.org/search"
# What the link to the next page repeats. It must not repeat a client's key or email address.
_REPEATED = (
    "q", *STRUCTURED, "polygon_geojson", "polygon_kml", "polygon_svg", "polygon_text",
    "addressdetails", "namedetails", "extratags", "polygon_threshold", "limit", "countrycodes",
    "exclude_place_ids", "viewbox", "bounded", "dedupe", "featureType", "layer", "accept-language",
)  # fmt: skip


def answer_reply(endpoint: str, params: Params, answer: Answer, query: Query) -> Reply:
    output = Output.read(endpoint, params)
    asked_at = query.point if isinstance(query, Reverse) else None
    results = [
        writing.result_of(place, answer.terms_of(place), query.language, output, asked_at)
        for place in answer.places
        if place.point  # An autocomplete suggestion may have none, and every result here needs one.
    ]
    terms = list(dict.fromkeys(result.terms for result in results)) or [OSM]
    licence = "; ".join(map(writing.licence_line, terms))
    if output.format == "xml":
        return _xml_reply(endpoint, params, results, {"attribution": licence})
    content: object
    is_reverse = endpoint == "/reverse"
    if is_reverse and not results:
        content = {"error": "Unable to geocode"}
    elif output.format == "geojson":
        features = list(map(writing.as_geojson, results))
        content = {"type": "FeatureCollection", "licence": licence, "features": features}
    elif output.format == "geocodejson":
        names = "; ".join("ODbL" if one == OSM else one.licence for one in terms)
        about = {"version": "0.1.0", "attribution": licence, "licence": names}
        if endpoint != "/lookup":
            about["query"] = _text_of(params) if endpoint == "/search" else ""
        features = [writing.as_geocodejson(one, is_reverse=is_reverse) for one in results]
        content = {"type": "FeatureCollection", "geocoding": about, "features": features}
    else:
        content = results[0].fields if is_reverse else [one.fields for one in results]
    reply = Reply.of_json(content)
    if output.callback:
        script = b"%b(%b)" % (output.callback.encode(), reply.body)
        return Reply(200, {"content-type": "application/javascript; charset=utf-8"}, script)
    return reply


def refusal_reply(endpoint: str, params: Params, reason: str) -> Reply:
    layout = parameters.format_of(endpoint, params)
    if layout not in FORMATS:
        return _text_reply(400, f"ERROR 400: {reason}")
    return xml_format.error_reply(400, reason) if layout == "xml" else Reply.of_error(400, reason)


def status_reply(params: Params) -> Reply:
    """For clients that check the server before they ask it anything."""
    if params.get("format") == "json":
        return Reply.of_json({"status": 0, "message": "OK"})
    return _text_reply(200, "OK")


def _text_reply(status: int, text: str) -> Reply:
    return Reply(status, {"content-type": "text/plain; charset=utf-8"}, text.encode())


def _text_of(params: Params) -> str:
    return params.get("q") or ", ".join(filter(None, map(params.get, STRUCTURED)))


def _xml_reply(
    endpoint: str, params: Params, results: list[Result], about: dict[str, str]
) -> Reply:
    if endpoint == "/reverse":
        asked = {name: parameters.number(params, name) for name in ("lat", "lon")}
        zoom = {"zoom": params["zoom"]} if "zoom" in params else {}
        about["querystring"] = urlencode({**asked, "format": "xml", **zoom})
        return xml_format.reverse_reply(results, about)
    about["querystring"] = ""
    if endpoint == "/search":
        about |= {"querystring": _text_of(params), **_paging(params, results)}
    return xml_format.search_reply(results, about)


def _paging(params: Params, results: list[Result]) -> dict[str, str]:
    """The link to the next page, and the two of its parameters that a reply shows apart."""
    box = parameters.viewbox(params)
    edges = box.edges if box else ()
    seen = [*(result.id for result in results), *parameters.excluded_ids(params)]
    following = {
        **params,
        "countrycodes": ",".join(parameters.countries(params)),
        "exclude_place_ids": ",".join(seen),
        "viewbox": ",".join(f"{edge:.7g}" for edge in edges),
    }
    kept = {name: following[name] for name in _REPEATED if following.get(name)}
    shown = {name: text for name, text in kept.items() if name in ("exclude_place_ids", "viewbox")}
    return {"more_url": f"{_SEARCH_URL}?{urlencode(kept | {'format': 'xml'})}", **shown}
