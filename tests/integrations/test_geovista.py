import httpx
import pytest

import replaymap
from replaymap.integrations.geovista import run_search
from tests.support.examples import GUIDES, run_examples


def test_a_search_gives_addresses_and_bodies_from_the_replayed_snapshot():
    with replaymap.replay("demo"):
        results = run_search("Kaivokatu Helsinki", "tavily", max_results=2, expand=True)
        assert run_search("zzqqxx") == []
    assert [list(result) for result in results] == [["href", "body"]] * 2


def test_a_search_with_no_snapshot_says_what_to_do():
    with pytest.raises(replaymap.ReplaymapError, match="replaymap run"):
        run_search("Ateneum")


def test_an_address_outside_the_snapshot_is_geocoded_to_its_town():
    url = "https://maps.googleapis.com/maps/api/geocode/json"
    with replaymap.replay("demo"):
        found = httpx.get(url, params={"address": "Eiffel Tower, Paris, France", "key": "unused"})
    assert found.json()["results"][0]["formatted_address"] == "Paris, France"


def test_the_guide(tmp_path):
    printed = run_examples(GUIDES / "geovista.md", tmp_path)
    assert "'body': 'Ateneum" in printed
    assert "{'lat': 60.17" in printed
