"""Simulated replies against real ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from replaymap.core import categories
from replaymap.core.messages import Request, Source
from replaymap.core.terms import TERMS
from replaymap.providers.foreign_ids import foreign_id, key_of
from replaymap.providers.registry import PROVIDERS

AMAP, GOOGLE = "https://restapi.amap.com/v3", "https://maps.googleapis.com/maps/api"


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
    content = reply.json()
    if "html_attributions" in content:  # Google's own data has none.
        content["html_attributions"] = []
    ours = shape(content)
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
