"""The providers' own client libraries, unmodified, against `replaymap serve`."""

import geopy
import googlemaps
import pytest
import tavily
from google.api_core.exceptions import BadRequest, NotFound
from google.maps import places_v1

from replaymap.ingest.importing import import_files

EVERYTHING = [("x-goog-fieldmask", "*")]


def legacy_client(server):
    return googlemaps.Client("AIzaDummy", base_url=f"{server.url}/google", retry_timeout=5)


def geopy_client(server):
    domain = server.url.removeprefix("http://") + "/google"
    return geopy.GoogleV3("dummy", domain=domain, scheme="http", timeout=60)


def places_client(server):
    options = {"api_key": "dummy", "api_endpoint": f"{server.url}/google"}
    return places_v1.PlacesClient(transport="rest", client_options=options)


def tavily_client(server):
    return tavily.TavilyClient("tvly-dummy", api_base_url=f"{server.url}/tavily")


def use_every_client(server):
    maps, places = legacy_client(server), places_client(server)
    first = maps.places_nearby((60.17, 24.94), 300, type="cafe")
    second = maps.places_nearby(page_token=first["next_page_token"])
    names = [one["name"] for one in first["results"] + second["results"]]
    assert names == [f"Kahvila {n}" for n in range(27)]
    found = [
        maps.places("Ateneum")["results"][0],
        maps.geocode("Ateneum", components={"country": "FI"})[0],
        maps.reverse_geocode((60.1702, 24.9441))[0],
        maps.find_place("Ateneum", "textquery")["candidates"][0],
        maps.places_autocomplete("Atene", session_token="abc")[0],
    ]
    for one in found:
        assert maps.place(one["place_id"], fields=["name"])["result"] == {"name": "Ateneum"}
    assert maps.geocode("zzqqxx") == []

    located = geopy_client(server).geocode("Kaivokatu 2, Helsinki")
    assert (located.latitude, located.longitude) == (60.1702, 24.9441)
    assert geopy_client(server).reverse(located.point).address == located.address

    [museum] = places.search_text({"text_query": "Ateneum"}, metadata=EVERYTHING).places
    assert museum.business_status.name == "OPERATIONAL"
    assert places.get_place(name=museum.name, metadata=EVERYTHING) == museum
    circle = {"center": {"latitude": 60.17, "longitude": 24.94}, "radius": 500}
    nearby = {"location_restriction": {"circle": circle}, "included_types": ["museum"]}
    assert list(places.search_nearby(nearby, metadata=EVERYTHING).places) == [museum]
    [suggestion] = places.autocomplete_places({"input": "Atene", "session_token": "a"}).suggestions
    assert suggestion.place_prediction.place_id == museum.id
    with pytest.raises(NotFound):
        places.get_place(name="places/gone", metadata=EVERYTHING)
    with pytest.raises(BadRequest, match="FieldMask"):
        places.search_text({"text_query": "Ateneum"})

    results = tavily_client(server).search("hot sauna", include_domains=["example.org"])["results"]
    assert [result["url"] for result in results] == ["https://example.org/Sauna"]


@pytest.mark.slow
def test_clients_work_simulated_then_recording_then_recorded(world, serve, tmp_path):
    simulated = serve(world.path)
    use_every_client(simulated)
    upstreams = (f"--upstream={name}={simulated.url}/{name}" for name in ("google", "tavily"))
    recording = serve(tmp_path / "s", "--record", *upstreams)
    use_every_client(recording)
    recording.stop()
    use_every_client(serve(tmp_path / "s", "--strict"))


def test_clients_read_real_recordings(data, serve, tmp_path):
    names = [
        "google/drift/reverse_madrid_2014-01-26.yaml",
        "google/drift/textsearch_3pages_2017-02-06.yaml",
        "google/vcrpy/streetview_image.yaml",
        "google/vcrpy/streetview_metadata.yaml",
        "tavily/drift/search_2025-08-15_x2.yaml",
    ]
    import_files(tmp_path / "s", [data / "recordings" / name for name in names])
    server = serve(tmp_path / "s")
    assert (
        "Puerta del Sol"
        in geopy_client(server).reverse((40.4167413, -3.7032498), sensor=False).address
    )
    maps = legacy_client(server)
    shop = maps.places("coffee")["results"][0]
    assert maps.place(shop["place_id"])["result"]["geometry"]["location"] == pytest.approx(
        shop["geometry"]["location"]
    )
    assert "traceloop" in tavily_client(server).search("OpenLLMetry")["results"][0]["url"]
