"""Simulated replies against real ones, and every provider against hostile input."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from replaymap.providers import categories
from replaymap.providers.ids import foreign_id, key_of
from replaymap.providers.messages import Reply, Request, Source
from replaymap.providers.registry import PROVIDERS, provider_for
from replaymap.providers.terms import TERMS

AMAP, GOOGLE = "https://restapi.amap.com/v3", "https://maps.googleapis.com/maps/api"
NEW = "https://places.googleapis.com/v1"


def shape(value, path=""):
    """Each path in some JSON, with the type there. AMAP writes an empty string as []."""
    if isinstance(value, dict):
        return {pair for name, item in value.items() for pair in shape(item, f"{path}.{name}")}
    if isinstance(value, list) and value:
        return {pair for item in value for pair in shape(item, f"{path}[]")}
    kind = "text" if value == [] or isinstance(value, str) else type(value).__name__
    return {(path, "float" if kind == "int" and path.endswith(("lat", "lng")) else kind)}


# Each with the real fields that nothing in a snapshot could fill, and ours that this sample lacks.
CASES = [
    (
        Request(f"{AMAP}/place/text?keywords=天安门&extensions=all"),
        "amap/bodies/place_text_wuhouci.json",
        "keytag photos building atag favorite_num space_num featured_reviews opentime2 open_time",
        "photos",
    ),
    (
        Request(f"{AMAP}/assistant/inputtips?keywords=天安"),
        "amap/bodies/inputtips_tianfu.json",
        "",
        "",
    ),
    (Request(f"{AMAP}/geocode/geo?address=天安门"), "amap/vcrpy/geocode_best.yaml", "", ""),
    (
        Request(f"{AMAP}/geocode/regeo?location=116.39746,39.90873&extensions=all"),
        "amap/vcrpy/regeo_details.yaml",
        "businessAreas roads roadinters aois",
        "businessAreas roads roadinters aois",
    ),
    (Request(f"{GOOGLE}/geocode/json?address=Ateneum"), "google/bodies/geocode.json", "bounds", ""),
    (
        Request(f"{GOOGLE}/place/autocomplete/json?input=Aten"),
        "google/bodies/places_autocomplete_paris.json",
        "",
        "",
    ),
    (
        Request(f"{GOOGLE}/place/nearbysearch/json?location=60.17,24.94&radius=50"),
        "google/bodies/places_nearbysearch.json",
        "icon opening_hours photos plus_code price_level rating scope permanently_closed",
        "",
    ),
    (
        Request(f"{GOOGLE}/place/textsearch/json?query=kahvila"),
        "google/drift/textsearch_sydney_2022-05-18.json",
        "icon opening_hours photos plus_code price_level rating permanently_closed",
        "",
    ),
    (
        Request(f"{GOOGLE}/place/details/json?place_id=RMOSMW7"),
        "google/bodies/places_details.json",
        "adr_address icon opening_hours photos plus_code rating reviews url utc_offset",
        "",
    ),
    (
        Request(f"{GOOGLE}/streetview/metadata?location=60.17,24.94"),
        "google/bodies/streetview_metadata.json",
        "",
        "",
    ),
    (
        Request.post("https://api.tavily.com/search", {"query": "sauna"}),
        "tavily/drift/search_2025-08-15_x2.yaml",
        "",
        "",
    ),
    (
        Request.post(
            "https://google.serper.dev/search",
            {"q": "sauna", "gl": "us", "hl": "en", "autocorrect": True},
        ),
        "serper/vcrpy/search.yaml",
        "answerBox knowledgeGraph peopleAlsoAsk relatedSearches date sitelinks attributes imageUrl",
        "credits",
    ),
]


@pytest.mark.parametrize(("request_", "name", "unknown", "extra"), CASES, ids=[c[1] for c in CASES])
def test_simulated_replies_have_the_fields_and_types_of_real_ones(
    world, recording, cassette, request_, name, unknown, extra
):
    real = shape((cassette(name)[0][1] if name.endswith(".yaml") else recording(name)).json())
    reply = world.backend.send(request_)
    ours = shape(reply.json())
    assert reply.source is Source.SIMULATED
    assert {pair for pair in real - ours if not any(map(pair[0].count, unknown.split()))} == set()
    assert {pair for pair in ours - real if not any(map(pair[0].count, extra.split()))} == set()


@given(st.sampled_from(["amap", "google", "osm", "overture"]), st.text(min_size=1))
def test_any_key_makes_an_id_that_is_safe_in_a_url_and_leads_back(origin, name):
    foreign = foreign_id(f"{origin}:{name}", "amap")
    assert foreign.isascii()
    assert not set(foreign) & set("/|&?# ,")
    assert key_of(foreign, "amap") == f"{origin}:{name}"


def test_a_filter_for_a_places_own_type_finds_it():
    for kind in categories.KINDS:
        assert kind.tag in categories.amap_filter(kind.amap_code)
        assert kind.tag in categories.amap_filter(kind.amap_label.split(";")[0])
        assert kind.tag in (categories.google_filter([kind.google]) or kind.tag)


def test_finer_terms_fall_back_and_unknown_ones_match_nothing():
    assert categories.from_amap("050118") == categories.tag_for("Pizza Restaurant")
    assert categories.tag_for("Pizza Restaurant") == "amenity=restaurant"
    # Karaoke is no casino, a bridge no postcode, and a tax office no town hall.
    read = map(categories.from_amap, ("080302", "190307", "130104"))
    assert list(read) == ["leisure=yes", "place=yes", "office=government"]
    assert categories.amap_filter("050101") == ("amenity=restaurant",)
    assert categories.google_filter(["spaceport"]) == ("google=spaceport",)
    assert categories.tag_for("spaceport") == ""


def test_every_provider_has_terms():
    assert PROVIDERS.keys() <= TERMS.keys()
    assert all(TERMS[name].restricted for name in ("google", "amap", "esri", "osm-tiles"))
    assert not PROVIDERS["osm-tiles"].sweeps_allowed


URLS = [
    *(f"{AMAP}/place/{name}" for name in ("text", "around", "polygon", "detail")),
    *(f"{AMAP}/{path}" for path in ("assistant/inputtips", "geocode/geo", "geocode/regeo")),
    *(f"{GOOGLE}/{path}" for path in ("geocode/json", "streetview", "streetview/metadata")),
    *(f"{GOOGLE}/place/{name}/json" for name in ("textsearch", "nearbysearch", "details")),
    *(f"{NEW}/places{end}" for end in (":searchText", ":searchNearby", "/x")),
    *(f"{AMAP}/staticmap", f"{GOOGLE}/staticmap", f"{GOOGLE}/place/autocomplete/json"),
    *("https://api.tavily.com/search", "https://google.serper.dev/maps"),
    *("https://graph.mapillary.com/images", "https://webst01.is.autonavi.com/appmaptile"),
]
NAMES = [
    "keywords", "address", "location", "polygon", "radius", "page", "offset", "id", "types", "city",
    "zoom", "size", "markers", "center", "query", "input", "latlng", "pagetoken", "place_id",
    "fields", "locationbias", "components", "bounds", "pano", "heading", "fov", "textQuery",
    "pageSize", "pageToken", "locationRestriction", "q", "ll", "num", "max_results", "bbox",
    "limit", "style", "x", "y", "z",
]  # fmt: skip
VALUES = [
    *(
        "",
        " ",
        "0",
        "-1",
        "6",
        "1e400",
        "nan",
        "9" * 40,
        "kahvila",
        "|",
        ",",
        ":",
        "%",
        "\x00",
        "²",
    ),
    *("24.94,60.17", "90,180", "nan,inf", "1,1|2,2", "9x9", "9*9", "1,1,2,2", "*", "RMPAGEW10"),
    *("circle:²@1,1", "RMKEY!", "RMOSM", 0, -1, 1e300, True, [], [1], {"circle": {}}),
]
FIELDS = st.dictionaries(st.sampled_from(NAMES), st.sampled_from(VALUES), min_size=8, max_size=20)
JSON = st.recursive(
    st.sampled_from([*VALUES, None, "OK", "1"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(
                "status error results pois places data id name count next_page_token".split()  # noqa: SIM905
            ),
            inner,
        )
    ),
    max_leaves=8,
)


@settings(max_examples=400)
@given(st.sampled_from(URLS), FIELDS, JSON)
def test_no_request_or_reply_crashes_a_provider(world, url, fields, content):
    is_post = any(word in url for word in (":search", "tavily", "serper"))
    mask = {"x-goog-fieldmask": "*"}
    request = Request.post(url, fields, mask) if is_post else Request.get(url, fields)
    assert world.backend.send(request).status in (200, 400, 404)
    provider, reply = provider_for(url), Reply.of_json(content)
    assert provider.judge(request, reply)
    assert provider.exchange(request, reply, 0).id == provider.key(request)
    for method in (provider.read_reply, provider.next_page, provider.follow_ups):
        method(request, reply)
