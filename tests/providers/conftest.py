import io
from types import SimpleNamespace

import pytest
import yaml
from PIL import Image

from replaymap.backends.replay import ReplayBackend
from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.messages import JSON_TYPE, Reply, Request
from replaymap.core.records import Page, Place
from replaymap.geo.point import Point
from replaymap.snapshot.commit import commit

HELSINKI = {"city": "Helsinki", "country": "Finland", "country_code": "fi"}
BEIJING = {"city_district": "东城区", "city": "北京市", "country": "中国", "country_code": "cn"}


def _jpeg(size):
    Image.radial_gradient("L").resize(size).convert("RGB").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    """A synthetic snapshot that no provider under test had a part in."""
    cafes = [
        Place(
            "osm",
            f"N{100 + n}",
            f"Kahvila {n}",
            60.17 + n * 1e-4,
            24.94,
            "amenity=cafe",
            address={"house_number": str(n + 1), "road": "Mannerheimintie", **HELSINKI},
            rank=30,
        )
        for n in range(70)
    ]
    museum = Place(
        "osm",
        "W7",
        "Ateneum",
        60.1702,
        24.9441,
        "tourism=museum",
        names={"name:ja": "アテネウム美術館"},
        address={"house_number": "2", "road": "Kaivokatu", "postcode": "00100", **HELSINKI},
        rank=30,
        tags={"phone": "+358 9 000", "website": "https://ateneum.example"},
    )
    gate = Place(
        "overture",
        "08f/门 1",
        "天安门",
        39.90733,
        116.39122,
        "tourism=attraction",
        names={"alt_name": "天安门城楼;承天门"},
        address={"house_number": "1号", "road": "长安街", **BEIJING},
        rank=30,
    )
    city = Place("geonames", "1", "Helsinki", 60.16, 24.93, "place=city", address=HELSINKI, rank=16)
    pages = [
        Page("wikipedia", site, f"https://{site}/Sauna", "Sauna", "A sauna is a hot room.")
        for site in ("en.wikipedia.org", "example.org")
    ]
    spots = [
        Panorama(
            "photos",
            f"walk/{n}.jpg",
            lat=60.17 + n * 1e-4,
            lon=24.94,
            heading=0,
            date="2024-05-06",
            credit="A test",
            spherical=True,
            links=(Link(f"photos:walk/{1 - n}.jpg", 180.0 * n),),
        )
        for n in range(2)
    ]
    pictures = [Picture.of_street(spot.key, _jpeg((512, 256)), heading=0) for spot in spots]
    path = tmp_path_factory.mktemp("world") / "snapshot"
    commit(path, [*cafes, museum, gate, city, *pages, *spots, *pictures])
    return SimpleNamespace(
        path=path,
        backend=ReplayBackend(path),
        centre=Point(60.17, 24.94),
        museum=museum,
        gate=gate,
        spots=spots,
    )


@pytest.fixture
def jpeg():
    return _jpeg((256, 256))


@pytest.fixture
def recording(data):
    """A real body as a reply: `recording("amap/bodies/regeo.json")`."""

    def read(name, status=200):
        return Reply(status, {"content-type": JSON_TYPE}, (data / "recordings" / name).read_bytes())

    return read


@pytest.fixture
def cassette(data):
    """The requests and replies of a real cassette."""

    def read(name):
        saved = yaml.load((data / "recordings" / name).read_bytes(), yaml.CSafeLoader)
        pairs = []
        for one in saved["interactions"]:
            asked, body = one["request"], one["response"]["body"]["string"]
            request = Request(asked["uri"], asked["method"], {}, (asked["body"] or "").encode())
            content = body if isinstance(body, bytes) else body.encode()
            pairs.append((request, Reply(one["response"]["status"]["code"], {}, content)))
        return pairs

    return read
