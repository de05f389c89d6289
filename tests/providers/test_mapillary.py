import io

from PIL import Image

from replaymap.backends.live import LiveBackend, LiveOptions
from replaymap.backends.recording import RecordingBackend
from replaymap.backends.replay import ReplayBackend
from replaymap.core.messages import Reply, Request, Source
from replaymap.core.queries import FindPanorama
from replaymap.geo.point import Point
from replaymap.providers.registry import provider_named

MAPILLARY = provider_named("mapillary")


def image(number, signature):
    return {
        "id": str(number),
        "captured_at": 1_600_000_000_000,
        "compass_angle": 90.5,
        "geometry": {"type": "Point", "coordinates": [24.94, 60.17 + 1e-4 * number]},
        "creator": {"username": "someone"},
        "is_pano": False,
        "sequence": "s1",
        "thumb_2048_url": f"https://scontent.xx.fbcdn.net/m1/{number}?oh={signature}&oe=66",
    }


def test_pictures_are_fetched_with_a_fresh_signature_and_replay_without_one(
    upstream, tmp_path, jpeg, monkeypatch
):
    def answer(request):
        if request.path.startswith("/m1/"):
            return Reply(200, {}, jpeg) if request.params["oh"] == "fresh" else Reply(403, {}, b"")
        assert request.params["access_token"] == "MLY|1|planted"
        if request.path == "/images":
            return Reply.of_json({"data": [image(2, "stale"), image(1, "stale")]})
        return Reply.of_json(image(int(request.path[1:]), "fresh"))

    monkeypatch.setenv("MAPILLARY_ACCESS_TOKEN", "MLY|1|planted")
    live = LiveBackend(LiveOptions({"mapillary": upstream(answer).url}))
    query = FindPanorama(near=Point(60.17, 24.94))
    with RecordingBackend(tmp_path / "s", live) as recorder:
        call = recorder.ask(MAPILLARY, query)
        for request in MAPILLARY.follow_ups(call.request, call.reply):
            recorder.send(request)

    backend = ReplayBackend(tmp_path / "s")
    call = backend.ask(MAPILLARY, query)
    nearest = call.answer.panoramas[0]
    assert (nearest.id, nearest.heading, nearest.date[:10]) == ("1", 90.5, "2020-09-13")
    assert b"stale" not in call.reply.body
    simulated = backend.ask(MAPILLARY, FindPanorama(nearest.key))
    assert simulated.answer.panoramas[0].date == nearest.date
    for url in (
        call.reply.json()["data"][0]["thumb_2048_url"],
        simulated.reply.json()["thumb_2048_url"],
    ):
        reply = backend.send(Request(url))
        assert (reply.source, reply.body) == (Source.RECORDED, jpeg)


def test_a_sequence_leads_to_its_images():
    request = Request.get(MAPILLARY.url_for("/image_ids"), {"sequence_id": "s1"})
    follow_ups = MAPILLARY.follow_ups(request, Reply.of_json({"data": [{"id": "1"}, {"id": "2"}]}))
    assert [MAPILLARY.read_query(one).key for one in follow_ups] == ["mapillary:1", "mapillary:2"]


def test_another_origins_panoramas_are_offered_with_pictures(world):
    params = {"bbox": "24.939,60.169,24.941,60.171", "fields": "id,thumb_256_url"}
    found = world.backend.send(Request.get(MAPILLARY.url_for("/images"), params)).json()["data"]
    assert [set(one) for one in found] == [{"id", "thumb_256_url"}] * 2
    picture = world.backend.send(Request(found[0]["thumb_256_url"]))
    assert Image.open(io.BytesIO(picture.body)).size == (256, 192)
    assert world.backend.send(Request(MAPILLARY.url_for("/404"))).json()["error"]["code"] == 100
