import csv
import io

import pytest
from PIL import ExifTags, Image

from replaymap.core.imagery import Panorama
from replaymap.errors import InputError
from replaymap.snapshot.store import open_snapshot
from replaymap.sources.panoramas import read_panoramas, synthetic_panoramas
from tests.support.scenery import at, encoded, shape

GPS = ExifTags.GPS
SANTIAGO = {
    GPS.GPSLatitudeRef: "S",
    GPS.GPSLatitude: (33, 27, 0),
    GPS.GPSLongitudeRef: "W",
    GPS.GPSLongitude: (70, 39, 36),
}


def photo(path, gps, size=(64, 32), **options):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = gps
    path.write_bytes(encoded(Image.new("RGB", size), "JPEG", exif=exif, **options))
    return path


def test_real_panoramas_have_their_published_positions_and_headings(data):
    rows = read_panoramas(data / "panoramas", "mine")
    found = [(r.lat, r.lon, r.heading, r.date) for r in rows if isinstance(r, Panorama)]
    with (data / "panoramas/panoramas.csv").open() as file:
        assert found == [
            (float(r["lat"]), float(r["lon"]), float(r["heading"]), r["captured_at"][:10])
            for r in csv.DictReader(file)
        ]


def test_nothing_stored_gives_the_place_away(tmp_path):
    xmp = b'<x GPano:PoseHeadingDegrees="-90.0" city="Santiago"/>'
    file = photo(tmp_path / "Santiago.JPG", SANTIAGO, xmp=xmp, comment=b"Santiago")
    panorama, picture = read_panoramas(file.parent, "mine")
    assert (panorama.lat, panorama.lon, panorama.heading) == (-33.45, -70.66, 270)
    assert "Santiago" not in repr((panorama, picture))
    assert not Image.open(io.BytesIO(picture.content)).getexif()


def test_an_unusable_photo_is_skipped_aloud(tmp_path, caplog):
    photo(tmp_path / "good.jpg", SANTIAGO | {GPS.GPSImgDirection: 0})
    (tmp_path / "torn.jpg").write_bytes((tmp_path / "good.jpg").read_bytes()[:300])
    (tmp_path / "raw.dng").touch()
    assert len(list(read_panoramas(tmp_path, "mine"))) == 2
    assert "skipped 1 in no known photo format" in caplog.text
    assert "torn.jpg: it is not a whole" in caplog.text


@pytest.mark.parametrize(
    ("gps", "size", "cause"),
    [
        (SANTIAGO, (64, 48), "twice as wide"),
        ({GPS.GPSImgDirection: 5}, (64, 32), "no GPS position"),
        (SANTIAGO, (64, 32), "no heading"),
    ],
)
def test_a_folder_with_no_usable_photo_is_refused(tmp_path, gps, size, cause):
    photo(tmp_path / "one.jpg", gps, size)
    with pytest.raises(InputError, match=f"one.jpg: .*{cause}"):
        list(read_panoramas(tmp_path, "mine"))


def test_synthetic_panoramas_meet_at_junctions_and_not_under_bridges():
    streets = [
        shape("LINESTRING (-40 0, 0 0, 40 0)", highway="residential"),
        shape("LINESTRING (0 0, 0 60)", highway="residential"),
        shape("LINESTRING (-20 30, 20 30)", highway="primary", bridge="yes"),
        shape("LINESTRING (0 0, 0 -60)", highway="footway"),
    ]
    rows = list(synthetic_panoramas(streets))
    assert rows == list(synthetic_panoramas(reversed(streets)))
    assert len(rows) == 5 + 3 + 3
    (junction,) = (row for row in rows if len(row.links) > 2)
    assert junction.point == at(0, 0)
    assert [link.heading for link in junction.links] == [0, 90, 270]


def test_synthetic_panoramas_need_streets():
    with pytest.raises(InputError, match="need streets"):
        list(synthetic_panoramas([shape("POINT (0 0)", shop="tea", name="Tea")]))


def test_every_synthetic_link_is_a_short_step_that_can_be_retraced():
    rows = {row.key: row for row in synthetic_panoramas(open_snapshot("demo").shapes)}
    assert len(rows) > 500
    for row in rows.values():
        assert row.origin == "synthetic"
        for other in (rows[link.panorama] for link in row.links):
            assert row.point.distance_m(other.point) <= 30
            assert row.key in {link.panorama for link in other.links}
