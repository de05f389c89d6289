import json

import replaymap
from replaymap.geo.point import Point
from replaymap.geo.tiles import Tile
from replaymap.ingest.build.jobs import PanoramaxPhotos
from replaymap.sources.remote import Downloads
from tests.support.mirror import Files


def test_one_dead_image_server_does_not_stop_street_views(
    upstream, mirror, data, tmp_path, monkeypatch, no_sleep, caplog
):
    (item,) = json.loads((data / "panoramax/search-strasbourg.json").read_text())["features"]
    dead = upstream(lambda request: None)
    hosts = {"lost": dead.url, "lost too": dead.url, "kept": mirror.url}
    features = [
        item | {"id": name, "assets": {"sd": {"href": f"{host}/derivates/p0/sd.jpg"}}}
        for name, host in hosts.items()
    ]
    search = upstream(Files({"/": json.dumps({"features": features}).encode()}))
    monkeypatch.setattr("replaymap.providers.panoramax.search_url", lambda *_: f"{search.url}/")
    cell = Tile.at(Point(48.50179, 7.731916), 17)
    PanoramaxPhotos((cell,), mirror="").run(tmp_path / "s", Downloads(tmp_path / "downloads"))
    (panorama,) = replaymap.open(tmp_path / "s").panoramas
    assert (panorama.id, panorama.heading, panorama.spherical) == ("kept", 3, True)
    assert "Left out some street views" in caplog.text
    assert len(dead.requests) == 6
