import io
import json

import pytest
from PIL import Image, ImageDraw

from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Panorama, Shape
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, FindPanorama, Lookup, MapView, Reverse, WebSearch
from replaymap.core.records import Page
from replaymap.drift.audit import audit
from replaymap.drift.image_diff import changed_share
from replaymap.geo.point import Box, Point
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from tests.drift.town import METRE, Scripted, Town, found, store

TILES = {
    "osm-tiles": "https://tile.openstreetmap.org/17/74618/37938.png",
    "esri": "https://server.arcgisonline.com/ArcGIS/rest/services/World_Imagery/MapServer"
    "/tile/17/37938/74618",
    "amap-tiles": "https://webrd01.is.autonavi.com/appmaptile?style=7&x=74618&y=37938&z=17",
}


@pytest.fixture(params=["nominatim", "amap", "google"])
def town(request, tmp_path):
    town = Town(request.param)
    town.record(tmp_path, "Cafe")
    return town


def test_an_unchanged_town_costs_one_call_and_has_no_drift(town, tmp_path):
    done = audit(tmp_path, town)
    assert (len(done.checked), done.findings, done.calls) == (1, [], {town.provider.name: 1})


def test_each_change_to_a_place_is_named_in_every_dialect(town, tmp_path):
    town.edit(0, name="Cafe Anew")
    town.edit(1, lat=town.places[1].lat + 60 * METRE)
    town.edit(2, lat=town.places[2].lat + 20 * METRE)
    town.edit(3, category="amenity=bank")
    town.edit(4, address_line="New Street", address={"road": "New Street"})
    town.edit(5, name="Tea room")
    del town.places[6]
    town.add(20, "Cafe Z", north_m=5000, at=0)
    done = audit(tmp_path, town)
    assert found(done) == [
        ("added", "Cafe Z"),
        ("address", "Cafe E"),
        ("moved", "Cafe B"),
        ("rank", "Cafe F"),
        ("recategorised", "Cafe D"),
        ("removed", "Cafe G"),
        ("renamed", "Cafe A"),
        ("renamed", "Cafe F"),
    ]
    assert [one.distance_m for one in done.changes if one.moved_to] == [pytest.approx(60, abs=0.5)]


def test_a_new_id_is_the_same_place(town, tmp_path):
    town.edit(3, id=town.id_of(30), lat=town.places[3].lat + 10 * METRE)
    assert not audit(tmp_path, town).findings


@pytest.mark.parametrize(("heir", "kind"), [("Cafe A", "rank"), ("Kiosk", "renamed")])
def test_a_name_that_passes_from_a_building_to_a_new_id_is_no_rename(heir, kind, tmp_path):
    town = Town()
    request = town.provider.write_request(query := Reverse(town.places[0].point))

    def answer(asked):
        nearest = town.provider.write_reply(request, query, Answer((town.places[0],)))
        return nearest if asked == request else town.send(asked)

    store(tmp_path, (request, answer(request)))
    town.edit(0, name="")
    town.add(20, heir, north_m=10)
    assert set(audit(tmp_path, Scripted(answer)).kinds) == {kind}


def test_a_namesake_far_away_is_another_place(town, tmp_path):
    town.edit(3, id=town.id_of(30), lat=town.places[3].lat + 140 * METRE)
    assert found(audit(tmp_path, town)) == [("added", "Cafe D"), ("removed", "Cafe D")]


def test_a_new_order_is_rank(town, tmp_path):
    town.places[:2] = town.places[1::-1]
    assert found(audit(tmp_path, town)) == [("rank", "Cafe A"), ("rank", "Cafe B")]


def test_branches_of_one_chain_are_told_apart(tmp_path):
    town = Town()
    town.add(11, "Cafe A", north_m=60)
    town.record(tmp_path, "Cafe")
    del town.places[0]
    town.add(12, "Cafe B", north_m=360)
    assert found(audit(tmp_path, town)) == [("added", "Cafe B"), ("removed", "Cafe A")]


@pytest.mark.parametrize(
    ("provider", "edit"), [("google", {"closed": True}), ("nominatim", {"category": "shop=vacant"})]
)
def test_closing_is_told_from_recategorising(provider, edit, tmp_path):
    town = Town(provider)
    town.record(tmp_path)
    town.edit(0, **edit)
    assert found(audit(tmp_path, town)) == [("closed", "Cafe A")]


def test_what_falls_off_or_fills_a_full_page_is_only_rank(tmp_path):
    town = Town()
    request = town.search("Cafe", limit=3)
    store(tmp_path, (request, town.send(request)))
    town.places.append(town.places.pop(0))
    assert found(audit(tmp_path, town)) == [("rank", "Cafe A"), ("rank", "Cafe D")]


def test_a_place_that_enters_a_full_page_is_added_only_if_an_extract_lacked_it(tmp_path):
    town = Town()
    request = town.search("Cafe", limit=3)
    store(tmp_path, (request, town.send(request)))
    town.places.insert(0, town.places.pop())
    assert found(audit(tmp_path, town)) == [("rank", "Cafe C"), ("rank", "Cafe J")]
    park = Shape("osm", "W1", category="leisure=park", extent=Box(39, 116, 40, 117), geometry=b"")
    commit(tmp_path, [park])
    assert found(audit(tmp_path, town)) == [("added", "Cafe J"), ("rank", "Cafe C")]


@pytest.mark.parametrize(("now", "kind"), [(0, "added"), (2, "rank")])
def test_a_reverse_proves_a_place_new_only_if_it_is_nearer_than_the_old_one(now, kind, tmp_path):
    town = Town()
    request = town.provider.write_request(query := Reverse(town.places[0].point))
    old, new = (
        town.provider.write_reply(request, query, Answer((town.places[at],))) for at in (1, now)
    )
    live = Scripted(lambda asked: new if asked == request else town.send(asked))
    done = audit(store(tmp_path, (request, old)), live)
    assert set(found(done)) == {(kind, town.places[now].name), ("rank", "Cafe B")}


def test_a_recorded_lookup_finds_its_place_under_a_new_id(tmp_path):
    town = Town()
    request = town.provider.write_request(Lookup(tuple(one.key for one in town.places[:2])))
    store(tmp_path, (request, town.send(request)))
    town.edit(0, id="W7")
    del town.places[1]
    assert found(audit(tmp_path, town)) == [("removed", "Cafe B")]


def rewritten(town, change):
    def answer(request):
        results = town.send(request).json()
        for result in results:
            change(result)
        return Reply.of_json(results)

    return Scripted(answer)


@pytest.mark.parametrize(
    ("text", "change", "fields"),
    [
        ("Cafe A", lambda one: one.pop("importance"), ["[].importance"]),
        ("Cafe A", lambda one: one.update(addresstype=["amenity"]), ["[].addresstype"]),
        ("Cafe A", lambda one: one.update(label=one.pop("display_name")), ["[].display_name"]),
        ("Cafe", lambda one: one.update(stars=4), ["[].stars"]),
        ("Cafe A", lambda one: one.update(icon="cafe.png"), []),
        ("Cafe", lambda one: one["address"].update(quarter="Old Street"), []),
        ("Cafe", lambda one: one.update(place_id=1, licence="x", importance=0.3), []),
        ("Cafe", lambda one: one.update(lat=float(one["lat"]), request_id="7"), []),
    ],
)
def test_schema_is_a_changed_field_and_not_an_optional_or_volatile_one(
    text, change, fields, tmp_path
):
    town = Town()
    done = audit(town.record(tmp_path, text), rewritten(town, change))
    assert (found(done), done.unreachable) == ([("schema", field) for field in fields], [])


def drift_between(folder, provider, query, before, after):
    provider = provider_named(provider)
    request = provider.write_request(query)
    store(folder, (request, provider.write_reply(request, query, before)))
    return audit(folder, Scripted(lambda _: provider.write_reply(request, query, after)))


@pytest.mark.parametrize("provider", ["google", "mapillary"])
def test_a_new_panorama_is_imagery(provider, tmp_path):
    old, new = (
        Answer(panoramas=(Panorama(provider, name, lat=1, lon=1, date=date),))
        for name, date in (("11", "2019-05"), ("12", "2024-07"))
    )
    query = FindPanorama(near=Point(1, 1))
    assert drift_between(tmp_path / "a", provider, query, old, new).kinds == {"imagery": 1}
    assert not drift_between(tmp_path / "b", provider, query, old, old).findings


@pytest.mark.parametrize("provider", ["tavily", "serper"])
def test_web_results_are_compared_by_url(provider, tmp_path):
    def page(name, text="the same old words"):
        url = f"https://example.org/{name}"
        return Page(provider, url, url, name, text)

    before = Answer(pages=(page("a"), page("b"), page("c")))
    after = Answer(pages=(page("a"), page("b", "all rewritten since"), page("d")))
    done = drift_between(tmp_path, provider, WebSearch("x"), before, after)
    assert found(done) == [("content", "b"), ("rank", "c"), ("rank", "d")]


def encoded(picture, kind, **options):
    picture.save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


@pytest.fixture(scope="module")
def street_map():
    view = MapView(Point(60.17, 24.945), 17, 256, 256)
    return Image.open(io.BytesIO(ReplayBackend("demo").simulator.answer(view).picture.content))


@pytest.mark.parametrize("quality", [40, 75, 95])
def test_compression_is_no_change_but_a_new_label_is(street_map, quality):
    original, labelled = encoded(street_map, "PNG"), street_map.copy()
    ImageDraw.Draw(labelled).text((90, 120), "New Cafe", "black", font_size=12)
    assert changed_share(original, encoded(street_map, "JPEG", quality=quality)) == 0
    assert changed_share(original, encoded(street_map.quantize(128), "PNG")) == 0
    assert 0 < changed_share(original, encoded(labelled, "JPEG", quality=quality)) < 0.02


@pytest.mark.parametrize("provider", ["osm-tiles", "esri", "amap-tiles"])
def test_a_redrawn_tile_is_imagery_and_a_recompressed_one_is_not(provider, street_map, tmp_path):
    request = Request(TILES[provider])
    old, new = (
        Reply(200, {"content-type": "image/png"}, encoded(picture, "PNG"))
        for picture in (street_map, street_map.rotate(90))
    )
    again = Reply(200, {"content-type": "image/jpeg"}, encoded(street_map, "JPEG"))
    assert audit(store(tmp_path, (request, old)), Scripted(lambda _: again)).rate == 0
    done = audit(tmp_path, Scripted(lambda _: new))
    (change,) = done.changes
    assert done.calls == {provider: 1}
    assert change.kind == "imagery"
    assert change.point.distance_m(Point(60.17, 24.945)) < 500


@pytest.mark.parametrize(
    ("before", "after", "kinds"),
    [
        ("<p>Open daily</p><script>n=1</script>", "<b>Open daily</b><script>n=2</script>", {}),
        ("<p>Open daily</p>", "<p>Closed for good</p>", {"content": 1}),
        (json.dumps({"a": 1, "request_id": 1}), json.dumps({"request_id": 2, "a": 1}), {}),
        (json.dumps({"a": 1}), json.dumps({"a": 2}), {"content": 1}),
    ],
)
def test_other_hosts_are_compared_by_their_content(before, after, kinds, tmp_path):
    store(tmp_path, (Request("https://example.org/"), Reply(200, {}, before.encode())))
    assert audit(tmp_path, Scripted(lambda _: Reply(200, {}, after.encode()))).kinds == kinds
