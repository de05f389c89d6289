import pytest

from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import Lookup, Search, WebSearch
from replaymap.providers.registry import provider_named

SERPER, TAVILY = provider_named("serper"), provider_named("tavily")


def test_real_serper_results_become_pages(cassette):
    page = SERPER.read_reply(*cassette("serper/vcrpy/search.yaml")[0]).pages[0]
    assert page.url == "https://en.wikipedia.org/wiki/2022_FIFA_World_Cup_final"
    assert page.text.startswith("France finished first")


def test_tavilys_timings_and_request_ids_never_enter_records(cassette):
    first, second = cassette("tavily/drift/search_2025-08-15_x2.yaml")
    assert first[1].body != second[1].body
    assert TAVILY.read_reply(*first) == TAVILY.read_reply(*second)
    assert len(TAVILY.read_reply(*first).pages) == 2


def test_a_relative_date_never_enters_a_record():
    dates = ["3 days ago", "3天前", "Dec 18, 2022", "2022年12月18日"]
    reply = Reply.of_json({"organic": [{"link": date, "date": date} for date in dates]})
    pages = SERPER.read_reply(SERPER.write_request(WebSearch("x")), reply).pages
    assert [page.date for page in pages] == ["", "", *dates[2:]]


@pytest.mark.parametrize("provider", [SERPER, TAVILY])
@pytest.mark.parametrize(
    "domains", [{"domains": ("wikipedia.org",)}, {"excluded_domains": ("example.org",)}]
)
def test_domain_filters_hold(world, provider, domains):
    call = world.backend.ask(provider, WebSearch("hot sauna", **domains))
    assert [page.url for page in call.answer.pages] == ["https://en.wikipedia.org/Sauna"]


@pytest.mark.parametrize(("provider", "payload"), [(SERPER, "organic"), (TAVILY, "results")])
def test_a_miss_is_an_empty_list_of_results(world, provider, payload):
    reply = world.backend.ask(provider, WebSearch("zzqqxx")).reply
    assert (reply.status, reply.source, reply.json()[payload]) == (200, Source.MISS, [])


def test_serper_maps_gives_what_agents_are_shown_and_an_id_that_resolves(world):
    call = world.backend.ask(SERPER, Search("Ateneum"))
    [result] = call.reply.json()["places"]
    assert result["address"] == "Kaivokatu 2, 00100 Helsinki, Finland"
    assert (result["latitude"], result["longitude"], result["types"]) == (
        60.1702,
        24.9441,
        ["Museum"],
    )
    [place] = call.answer.places
    assert world.backend.ask(SERPER, Lookup((place.key,))).answer.places == (place,)


def test_a_place_looked_up_by_one_id_is_not_renamed_to_its_other():
    request = SERPER.write_request(Lookup(("serper:123",)))
    reply = Reply.of_json({"places": [{"title": "Bar", "cid": "123", "placeId": "ChIJ"}]})
    assert request.json() == {"cid": "123"}
    assert SERPER.read_reply(request, reply).places[0].key == "serper:123"


def test_serper_pages_chain(world):
    request, titles = SERPER.write_request(Search("kahvila")), []
    while request:
        reply = world.backend.send(request)
        titles += [place["title"] for place in reply.json()["places"]]
        request = SERPER.next_page(request, reply)
    assert len(titles) == len(set(titles)) == 70


@pytest.mark.parametrize("provider", [SERPER, TAVILY])
@pytest.mark.parametrize("body", [b"{}", b"{", b'{"q": 1, "query": 1}', b"\xff"])
def test_a_bad_body_is_refused(world, provider, body):
    assert world.backend.send(Request(provider.url_for("/search"), "POST", {}, body)).status == 400
