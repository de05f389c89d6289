import math

import numpy as np
import pytest
from PIL import Image

from replaymap.core.imagery import Link, Panorama, Picture
from replaymap.core.queries import FindPanorama, StreetView
from replaymap.errors import InputError
from replaymap.geo.point import Box, Point
from replaymap.simulate.streets.views import StreetImagery
from replaymap.sources.panoramas import read_panoramas
from tests.support.scenery import NULL_ISLAND, at, encoded, flat, image_of, shows, snapshot_of

HERE = FindPanorama("t:here")


def spot(name, point=NULL_ISLAND, **fields):
    return Panorama("t", name, lat=point.lat, lon=point.lon, **fields)


def colour_of(east, north, up):
    length = np.sqrt(east**2 + north**2 + up**2)
    return np.dstack([127.5 + 127 * part / length for part in (east, north, up)])


def compass_sphere(heading):
    """Each pixel's colour spells the direction in which it lies."""
    lat, lon = np.radians(np.mgrid[89.75:-90:-0.5, heading - 179.75 : heading + 180 : 0.5])
    colours = colour_of(np.cos(lat) * np.sin(lon), np.cos(lat) * np.cos(lon), np.sin(lat))
    return encoded(Image.fromarray(colours.round().astype(np.uint8)))


def compass_view(view):
    down, right = np.mgrid[: view.height, : view.width] + 0.5
    right, rise = right - view.width / 2, view.height / 2 - down
    focal = view.width / 2 / math.tan(math.radians(view.fov / 2))
    tilted = (focal + 1j * rise) * np.exp(1j * math.radians(view.pitch))
    turned = (tilted.real + 1j * right) * np.exp(1j * math.radians(view.heading))
    return colour_of(turned.imag, turned.real, tilted.imag)


def error(answer, view):
    return np.abs(np.asarray(image_of(answer)) - compass_view(view)).mean()


@pytest.mark.parametrize(
    "angles", [(0, 0, 90), (210, 0, 30), (-45, 20, 120), (400, 90, 100), (77, -90, 60)]
)
@pytest.mark.parametrize("size", [(200, 150), (75, 101)])
def test_a_view_of_a_sphere_looks_the_way_it_should(tmp_path, angles, size):
    # As from Mapillary, where only the panorama knows the heading.
    picture = Picture("t", "1", layer="street", panorama=HERE.key, content=compass_sphere(30))
    streets = StreetImagery(
        snapshot_of(tmp_path, spot("here", heading=30, spherical=True), picture)
    )
    view = StreetView(HERE, *angles, *size)
    assert error(streets.answer(view), view) < 1.5


def test_recorded_views_are_joined_where_they_cover_a_new_one(tmp_path):
    def recorded(heading):
        colours = compass_view(StreetView(HERE, heading, 0, 90, 160, 160)).round()
        content = encoded(Image.fromarray(colours.astype(np.uint8)))
        return Picture.of_street(HERE.key, content, heading=heading, fov=90)

    streets = StreetImagery(snapshot_of(tmp_path, spot("here"), *map(recorded, (0, 90, 180))))
    for view in StreetView(HERE, 45, 0, 90, 200, 120), StreetView(HERE, 170, 15, 40, 99, 99):
        assert error(streets.answer(view), view) < 1.5
    assert streets.answer(StreetView(HERE, 135))
    assert not streets.answer(StreetView(HERE, 270))
    assert not streets.answer(StreetView(HERE, 0, 60))


def test_a_picture_behind_the_camera_is_not_seen(tmp_path):
    behind = Picture.of_street(HERE.key, flat("red"), heading=170, fov=120)
    streets = StreetImagery(snapshot_of(tmp_path, spot("here"), behind))
    assert not streets.answer(StreetView(HERE, 0, fov=60))
    assert shows(image_of(streets.answer(StreetView(HERE, 180, fov=60))), (9, 9), "red")


def test_a_picture_recorded_without_its_metadata_gives_new_views(tmp_path):
    picture = Picture.of_street(HERE.key, flat("red"), heading=0, fov=120)
    streets = StreetImagery(snapshot_of(tmp_path, picture))
    assert shows(image_of(streets.answer(StreetView(HERE, 20, fov=60))), (9, 9), "red")
    assert not streets.answer(HERE)


def test_a_view_by_position_passes_over_panoramas_with_no_picture(tmp_path):
    picture = Picture.of_street("t:seen", flat("red"), heading=0)
    streets = StreetImagery(snapshot_of(tmp_path, spot("here"), spot("seen", at(3, 0)), picture))
    assert streets.answer(StreetView(FindPanorama(near=NULL_ISLAND))).panoramas[0].id == "seen"
    assert not streets.answer(StreetView(HERE))


@pytest.mark.parametrize("origin", [NULL_ISLAND, Point(-17, 180), Point(89.9, 0)])
def test_the_nearest_within_the_radius_is_found(tmp_path, origin):
    rows = spot("west", at(-30, 0, origin)), spot("east", at(45, 0, origin))
    streets = StreetImagery(snapshot_of(tmp_path, *rows))

    def found(**fields):
        return [row.id for row in streets.answer(FindPanorama(near=origin, **fields)).panoramas]

    assert found() == ["west"]
    assert found(radius_m=29) == []
    assert found(radius_m=math.inf, limit=9) == ["west", "east"]
    assert found(within=Box.around(rows[1].point, 5)) == ["east"]


def test_links_are_inferred_only_where_none_are_given_and_say_so(tmp_path):
    given = (Link("t:elsewhere", 12.0),)
    streets = StreetImagery(
        snapshot_of(
            tmp_path,
            spot("here", sequence="a"),
            spot("next", at(0, 10), sequence="a", links=given),
            spot("after next", at(0, 20), sequence="a"),
            spot("another day", at(1, 4), sequence="b"),
            spot("side street", at(-12, 0), sequence="b"),
            spot("too far", at(0, -40), sequence="a"),
            Panorama("other", "1", lat=0, lon=1e-4),
        )
    )
    inferred = Link("t:next", 0, inferred=True), Link("t:side street", 270, inferred=True)
    assert streets.answer(HERE).panoramas[0].links == inferred
    assert streets.answer(FindPanorama("t:next")).panoramas[0].links == given


def test_real_frames_form_a_chain_with_the_station_to_the_east(data, tmp_path):
    rows = list(read_panoramas(data / "panoramas", "panoramax"))
    frames, streets = rows[::2], StreetImagery(snapshot_of(tmp_path, *rows))
    third = FindPanorama(near=frames[2].point)
    links = streets.answer(third).panoramas[0].links
    assert [link.panorama for link in links] == [frames[3].key, frames[1].key]
    # The station's shaded gable is above its name.
    assert shows(image_of(streets.answer(StreetView(third, 90))), (540, 170), (156, 142, 115))


@pytest.mark.parametrize(
    "fields", [{"fov": 180}, {"fov": 0}, {"pitch": 91}, {"heading": math.inf}, {"width": 4096}]
)
def test_a_view_past_the_limits_is_refused(tmp_path, fields):
    with pytest.raises(InputError, match=str(*fields.values())):
        StreetImagery(snapshot_of(tmp_path, spot("here"))).answer(StreetView(HERE, **fields))
