"""Importing PMTiles archives, which the format's own library writes."""

import itertools
import random

import pytest
from PIL import Image
from pmtiles.tile import TileType

import replaymap
from replaymap.core.queries import MapView
from replaymap.errors import SnapshotError
from replaymap.geo.point import Box, Point
from replaymap.geo.tiles import Tile, tiles_in
from replaymap.reports.footprints import footprints
from replaymap.simulate.maps.views import Maps
from replaymap.sources import pmtiles
from tests.support.mirror import Files
from tests.support.scenery import encoded, image_of, shows
from tests.support.tiles import SQUARE, archive, vector_tile

SEA = vector_tile(water=[("area", [SQUARE], {"kind": "ocean"})])
BOX, AREA = Box(10, 20, 30, 50), "20,10,50,30"


def town(name):
    return vector_tile(places=[("point", [[(9, 9)]], {"kind": "locality", "name": name})])


def pyramid(max_zoom):
    rows = ((z, itertools.product(range(2**z), repeat=2)) for z in range(max_zoom + 1))
    return [(z, x, y) for z, row in rows for x, y in row]


@pytest.fixture(scope="module")
def planet():
    """Large enough to have leaf directories. The west is sea."""
    rng = random.Random(0)
    towns = [town(rng.randbytes(rng.randrange(9, 200)).hex()) for _ in range(3000)]
    tiles = {(z, x, y): rng.choice(towns) if x >= 2**z // 2 else SEA for z, x, y in pyramid(7)}
    content = archive(tiles)
    assert any(content[48:56])  # The length of its leaf directories.
    return tiles, content


def stored(folder):
    tiles = {}
    for row in replaymap.open(folder).tiles:
        zoom, x, y, levels = map(int, f"{row.id}+0".replace("+", "/").split("/")[:4])
        for right, down in itertools.product(range(2**levels), repeat=2):
            tiles[zoom + levels, (x << levels) + right, (y << levels) + down] = row.content
    return tiles


def imported(cli, folder, content, *flags):
    (path := folder.with_suffix(".pmtiles")).write_bytes(content)
    return cli("import", folder, path, "--json", *flags)


@pytest.mark.slow
def test_every_tile_is_stored_and_a_run_of_equal_ones_once(cli, planet, tmp_path):
    tiles, content = planet
    assert imported(cli, tmp_path / "s", content).status == 0
    assert stored(tmp_path / "s") == tiles
    assert sum(row.content == SEA for row in replaymap.open(tmp_path / "s").tiles) == 2 * 7


def test_an_area_keeps_its_tiles_however_they_are_cut(cli, planet, tmp_path, monkeypatch):
    tiles, content = planet
    whole = imported(cli, tmp_path / "a", content, "--area", AREA)
    wanted = {(tile.zoom, tile.x, tile.y) for zoom in range(8) for tile in tiles_in(BOX, zoom)}
    assert stored(tmp_path / "a") == {tile: tiles[tile] for tile in wanted}
    monkeypatch.setattr(pmtiles, "SPAN_BYTES", 9000)
    assert imported(cli, tmp_path / "b", content, "--area", AREA).json == whole.json
    (footprint,) = footprints(replaymap.open(tmp_path / "a"))
    assert footprint.name == "protomaps vector tiles"
    assert footprint.outline.bounds == pytest.approx((20, 10, 50, 30), abs=3)


def test_a_url_is_read_by_ranges(cli, upstream, tmp_path):
    noise = random.Random(0).randbytes
    content = archive({tile: town(noise(4000).hex()) for tile in pyramid(4)})
    url = f"{upstream(files := Files({'/a.pmtiles': content})).url}/a.pmtiles"
    remote = cli("import", tmp_path / "a", url, "--area", AREA, "--json")
    assert remote.json == imported(cli, tmp_path / "b", content, "--area", AREA).json
    assert files.bytes_sent() < len(content) / 5


@pytest.mark.parametrize("side_px", [256, 512])
def test_images_give_satellite_views(cli, tmp_path, side_px):
    colours = {(10, 500, 400): "red", (10, 501, 400): "blue"}
    images = {t: encoded(Image.new("RGB", (side_px,) * 2, c), "WEBP") for t, c in colours.items()}
    assert imported(cli, tmp_path / "s", archive(images, TileType.WEBP)).status == 0
    maps, centre = Maps(replaymap.open(tmp_path / "s")), Tile(10, 500, 400).centre
    image = image_of(maps.answer(MapView(centre, 10, 500, 100, "satellite")))
    assert shows(image, (250, 50), "red")
    assert shows(image, (450, 50), "blue")
    assert bool(maps.answer(MapView(centre, 14, 99, 99, "satellite"))) == (side_px == 512)


def test_tiles_are_stored_once_and_damage_is_noticed(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("REPLAYMAP_CACHE", str(tmp_path / "cache"))
    noise = random.Random(1).randbytes
    content = archive({tile: town(noise(5000).hex()) for tile in pyramid(3)})
    imported(cli, tmp_path / "s", content)
    snapshot = replaymap.open(tmp_path / "s")
    tile = snapshot.tiles.get("protomaps:3/1/2").content
    files = [*(tmp_path / "cache").rglob("*"), *(tmp_path / "s").rglob("*")]
    assert any((tmp_path / "cache").iterdir())
    assert sum(path.stat().st_size for path in files if path.is_file()) < 1.1 * len(content)
    (path,) = (tmp_path / "s").rglob("*.parquet")
    path.write_bytes(path.read_bytes().replace(tile, bytes(len(tile))))
    with pytest.raises(SnapshotError, match="is damaged"):
        snapshot.tiles.get("protomaps:3/1/2")


GOOD = archive({(0, 0, 0): SEA})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"<html>", "is not a PMTiles archive of version 3"),
        (GOOD[:60], "its header can't be read"),
        (GOOD[:-5], "is cut short"),
        (GOOD[:140] + bytes(9) + GOOD[149:], "is damaged"),
        (GOOD[:98] + b"\3" + GOOD[99:], "only gzip"),
        (archive({(0, 0, 0): SEA}, layers=["transportation"]), "Protomaps basemap"),
        (archive({(0, 0, 0): b"text"}), "tile 0/0/0: it is not a vector tile"),
        (archive({(0, 0, 0): b"text"}, TileType.PNG), "tile 0/0/0: it is not a whole image"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused(cli, tmp_path, content, message):
    refused = imported(cli, tmp_path / "s", content)
    assert refused.status == 2
    assert message in refused.err
    assert not (tmp_path / "s").exists()


@pytest.mark.parametrize(
    ("name", "centre", "layer"),
    [
        ("monaco", Point(43.7384, 7.4246), "road"),
        ("half-moon-bay", Point(37.4636, -122.4346), "road"),
        ("mt-whitney-raster", Point(36.578, -118.292), "satellite"),
    ],
)
def test_a_real_archive_gives_views_where_it_has_tiles(cli, data, tmp_path, name, centre, layer):
    assert cli("import", tmp_path / "s", data / f"tiles/{name}.pmtiles").status == 0
    maps = Maps(replaymap.open(tmp_path / "s"))
    for zoom in (13, 17):
        image = image_of(maps.answer(MapView(centre, zoom, 200, 200, layer)))
        assert len(image.getcolors(200 * 200)) > 100
        assert not maps.answer(MapView(Point(10, 10), zoom, layer=layer))
