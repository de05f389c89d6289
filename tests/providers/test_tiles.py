import io

import pytest
from PIL import Image

from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, MapView
from replaymap.errors import InputError
from replaymap.geo.datum import to_gcj02
from replaymap.geo.point import Point
from replaymap.geo.tiles import Tile
from replaymap.providers.registry import provider_for, provider_named

OSM, ESRI, AMAP = map(provider_named, ("osm-tiles", "esri", "amap-tiles"))


def test_real_tiles_from_any_mirror_cover_london(cassette):
    pairs = cassette("tiles/vcrpy/osm_london.yaml")[:4]
    assert {provider_for(request.url) for request, _ in pairs} == {OSM}
    assert OSM.key(pairs[0][0]) == OSM.key(Request(OSM.url_for("/11/1022/680.png")))
    pictures = [OSM.read_reply(*pair).picture for pair in pairs]
    assert sum(Point(51.5007, -0.1246) in picture.extent for picture in pictures) == 1


def test_esri_puts_y_before_x():
    request = ESRI.write_request(MapView(Point(51.55, -0.3), 11, layer="satellite"))
    assert request.url.endswith("/tile/11/680/1022")
    assert ESRI.read_query(request).centre == Tile(11, 1022, 680).centre
    with pytest.raises(InputError, match="no endpoint"):
        ESRI.write_request(MapView(Point(51.55, -0.3), 11, layer="road"))


@pytest.mark.parametrize(("layer", "host"), [("road", "webrd01"), ("satellite", "webst01")])
def test_amaps_grid_is_gcj02_and_its_pictures_are_filed_in_wgs84(jpeg, layer, host):
    gate = Point(39.90733, 116.39122)
    request = AMAP.write_request(MapView(gate, 18, layer=layer))
    assert request.url.startswith(f"https://{host}.")
    assert int(request.params["x"]) == Tile.at(to_gcj02(gate), 18).x != Tile.at(gate, 18).x
    assert gate in AMAP.read_reply(request, Reply(200, {}, jpeg)).picture.extent


def test_a_grey_satellite_tile_is_no_picture():
    Image.new("RGB", (256, 256), (204, 204, 204)).save(grey := io.BytesIO(), "JPEG")
    request = ESRI.write_request(MapView(Point(0, 0), 20, layer="satellite"))
    assert ESRI.read_reply(request, Reply(200, {}, grey.getvalue())) == Answer()


def test_a_tile_off_the_map_is_refused_and_one_without_imagery_is_missed(world):
    assert world.backend.send(Request(OSM.url_for("/1/5/0.png"))).status == 400
    assert world.backend.ask(ESRI, MapView(world.centre, 15, layer="satellite")).reply.status == 404


def test_amaps_two_road_styles_are_one_layer():
    seven, eight = (
        AMAP.read_query(Request(AMAP.url_for(f"/appmaptile?style={style}&x=843&y=388&z=10")))
        for style in "78"
    )
    assert seven == eight
    assert eight.layer == "road"
