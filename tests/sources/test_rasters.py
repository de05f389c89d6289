import numpy as np
import pytest
import rasterio
from PIL import Image

from replaymap.core.queries import MapView
from replaymap.errors import InputError
from replaymap.geo.point import Point
from replaymap.images import NO_DATA
from replaymap.simulate.maps.views import Maps
from replaymap.sources import rasters
from replaymap.sources.rasters import read_raster
from tests.support.scenery import encoded, flat, image_of, shows, snapshot_of

BYTE = np.uint8(255)


def geotiff(path, west, north, *, crs="EPSG:4326", step=0.001, bright=BYTE):
    """100 pixels square: red in the north-west quarter, and blue elsewhere."""
    pixels = np.zeros((3, 100, 100), bright.dtype)
    pixels[2] = bright
    pixels[:, :50, :50] = np.array([bright, 0, 0])[:, None, None]
    transform = rasterio.Affine(step, 0, west, 0, -step, north)
    with rasterio.open(path, "w", "GTiff", 100, 100, 3, crs, transform, pixels.dtype) as file:
        file.write(pixels)
    return path


def view(maps, centre, zoom):
    return maps.answer(MapView(centre, zoom, 200, 200, "satellite"))


@pytest.mark.parametrize(
    ("centre", "options"),
    [
        (Point(0, 0), {"west": -0.05, "north": 0.05}),
        (Point(0, 0), {"west": -0.05, "north": 0.05, "bright": np.uint16(9000)}),
        (Point(0, 0), {"west": -0.05, "north": 0.05, "bright": np.float32(0.3)}),
        (Point(0, 27), {"west": 494_500, "north": 5500, "crs": "EPSG:32635", "step": 110}),
        (Point(0, 180), {"west": 828_478, "north": 5500, "crs": "EPSG:32660", "step": 110}),
        (Point(0, 180), {"west": 179.95, "north": 0.05}),
    ],
)
def test_pixels_land_where_they_are_on_the_ground(tmp_path, centre, options):
    rows = read_raster(geotiff(tmp_path / "a.tif", **options), "mine")
    image = image_of(view(Maps(snapshot_of(tmp_path / "snap", *rows)), centre, 11))
    assert shows(image, (92, 92), "red", 40)
    assert all(shows(image, pixel, "blue", 40) for pixel in ((108, 92), (92, 108), (108, 108)))
    assert shows(image, (5, 5), NO_DATA)


def test_neighbouring_files_share_a_tile_without_loss(tmp_path):
    files = geotiff(tmp_path / "a.tif", 0.05, 0.15), geotiff(tmp_path / "b.tif", 0.15, 0.15)
    rows = [row for file in files for row in read_raster(file, "mine")]
    image = image_of(view(Maps(snapshot_of(tmp_path / "snap", *rows)), Point(0.125, 0.14), 10))
    assert shows(image, (85, 100), "blue", 40)
    assert shows(image, (125, 100), "red", 40)


def test_landsat_answers_only_where_and_as_closely_as_it_sees(data, tmp_path):
    maps = Maps(snapshot_of(tmp_path, *read_raster(data / "aerial/landsat7-andros.tif", "usgs")))
    andros, corner_without_data = Point(24.6, -77.9), Point(25.5, -78.9)
    assert np.asarray(image_of(view(maps, andros, 9))).std() > 40
    assert not view(maps, corner_without_data, 9)
    assert not view(maps, andros, 19)


def test_files_that_cannot_be_placed_are_refused(tmp_path, monkeypatch):
    whole = geotiff(tmp_path / "a.tif", 0, 1).read_bytes()
    for content, cause in (
        (encoded(Image.new("RGB", (9, 9)), "TIFF"), "not georeferenced"),
        (flat("red"), "not a whole GeoTIFF"),
        (whole[: len(whole) // 2], "not a whole GeoTIFF"),
        (geotiff(tmp_path / "b.tif", 0, 89).read_bytes(), "outside the map"),
    ):
        (tmp_path / "bad.tif").write_bytes(content)
        with pytest.raises(InputError, match=cause):
            list(read_raster(tmp_path / "bad.tif", "mine"))
    monkeypatch.setattr(rasters, "MAX_TILES", 0)
    with pytest.raises(InputError, match="crop or resample"):
        next(read_raster(tmp_path / "a.tif", "mine"))
