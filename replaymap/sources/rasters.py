"""A GeoTIFF as a pyramid of Web Mercator satellite tiles, down to its own resolution."""

import hashlib
import io
import math
import warnings
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from replaymap.core.imagery import Picture
from replaymap.errors import InputError, needs_extra
from replaymap.geo.point import Box, Point, wrap_lon
from replaymap.geo.tiles import MAX_ZOOM, TILE_PX, Tile, project, tiles_in
from replaymap.images import to_jpeg

with needs_extra("imagery"):
    import rasterio
    from rasterio.enums import ColorInterp, Resampling
    from rasterio.vrt import WarpedVRT
    from rasterio.warp import transform_bounds

MAX_TILES: Final = 250_000
"""At the finest zoom: about 128,000 pixels square."""

_EQUATOR_M = math.tau * 6_378_137
_RGB = (ColorInterp.red, ColorInterp.green, ColorInterp.blue)
_SAMPLE_PX = 512
_SMALLEST_PX = 32
"""Coarser tiles are made until the whole file is no larger than this."""

_Stretch = Callable[[NDArray[Any]], NDArray[Any]]


def read_raster(path: Path, origin: str) -> Iterator[Picture]:
    """Where the file has no data, tiles are transparent or absent."""
    try:
        # One driver only: others can name further files, and URLs.
        with warnings.catch_warnings(action="ignore"):
            source = rasterio.open(path.absolute(), driver="GTiff")
        with source:
            yield from _tiles(path, source, origin)
    except rasterio.errors.RasterioError as error:
        raise InputError(f"{path} is not a whole GeoTIFF") from error


def _tiles(path: Path, source: Any, origin: str) -> Iterator[Picture]:
    crs = source.crs
    if not (crs and (crs.is_projected or crs.is_geographic)) or source.transform.is_identity:
        raise InputError(f"{path} is not georeferenced: it has no coordinate system")
    box = _box(source)
    left, top = project(Point(box.north, box.west))
    right, bottom = project(Point(box.south, box.east))
    area = (right - left + (box.west > box.east)) * (bottom - top)
    if not area > 0:
        raise InputError(f"{path} lies outside the map, which ends at about 85° of latitude")
    world_px = math.sqrt(source.width * source.height / area)
    finest = max(0, min(MAX_ZOOM, math.ceil(math.log2(world_px / TILE_PX) - 0.2)))
    if area * 4**finest > MAX_TILES:
        raise InputError(f"{path} would make over {MAX_TILES:,} tiles: crop or resample it")
    coarsest = min(finest, max(0, int(math.log2(_SMALLEST_PX / TILE_PX / math.sqrt(area)))))
    wanted = {tile for zoom in range(coarsest, finest + 1) for tile in tiles_in(box, zoom)}
    bands, stretch = _rgb_bands(path, source)
    # Neighbouring files share the tiles along their edges, and each keeps its own.
    scene_id = hashlib.sha256(repr(box).encode()).hexdigest()[:8]

    def pyramid(tile: Tile) -> Generator[Picture, None, Image.Image]:
        image = Image.new("RGBA", (2 * TILE_PX, 2 * TILE_PX))
        if tile.zoom == finest:
            image = _warped(source, tile, bands, stretch)
        else:
            for child in filter(wanted.__contains__, tile.children):
                corner = child.x % 2 * TILE_PX, child.y % 2 * TILE_PX
                image.paste((yield from pyramid(child)), corner)
            image = image.reduce(2)
        if image.getbbox():
            yield Picture(
                origin,
                f"satellite/{tile.zoom}/{tile.x}/{tile.y}/{scene_id}",
                layer="satellite",
                content=_encoded(image),
                extent=tile.box,
                zoom=float(tile.zoom),
            )
        return image

    any_data = False
    for tile in tiles_in(box, coarsest):
        any_data |= bool((yield from pyramid(tile)).getbbox())
    if not any_data:
        raise InputError(f"every pixel of {path} is marked as no data")


def _box(source: Any) -> Box:
    west, south, east, north = transform_bounds(source.crs, "EPSG:4326", *source.bounds)
    west, east = (-180, 180) if east - west >= 360 else (wrap_lon(west), wrap_lon(east))
    return Box(min(south, north), west, max(south, north), east)


def _rgb_bands(path: Path, source: Any) -> tuple[list[int], _Stretch]:
    """The bands for red, green and blue, and the contrast stretch that maps them to 0-255."""
    roles = source.colorinterp
    if roles[0] == ColorInterp.palette:
        raise InputError(f"{path} has a palette: expand it with gdal_translate -expand rgb")
    if set(_RGB) <= set(roles):
        bands = [roles.index(role) + 1 for role in _RGB]
    else:
        bands = [1, 2, 3] if source.count >= 3 else [1, 1, 1]
    if source.dtypes[0] == "uint8":
        return bands, lambda values: values
    sample = source.read(bands, out_shape=(3, _SAMPLE_PX, _SAMPLE_PX), masked=True)
    values = np.ma.masked_invalid(sample).compressed()
    dark, light = np.percentile(values, (2, 98)) if len(values) else (0, 1)
    return bands, lambda values: np.interp(np.nan_to_num(values), (dark, light), (0, 255))


def _warped(source: Any, tile: Tile, bands: list[int], stretch: _Stretch) -> Image.Image:
    tile_m = _EQUATOR_M / 2**tile.zoom
    left_m, top_m = tile.x * tile_m - _EQUATOR_M / 2, _EQUATOR_M / 2 - tile.y * tile_m
    # A file in degrees may count them past 180.
    middle = (source.bounds.left + source.bounds.right) / 2
    turns = round((tile.centre.lon - middle) / 360) if source.crs.is_geographic else 0
    a, b, west, d, e, north = source.transform[:6]
    with WarpedVRT(
        source,
        src_transform=rasterio.Affine(a, b, west + 360 * turns, d, e, north),
        crs="EPSG:3857",
        transform=rasterio.Affine(tile_m / TILE_PX, 0, left_m, 0, -tile_m / TILE_PX, top_m),
        width=TILE_PX,
        height=TILE_PX,
        resampling=Resampling.cubic,
        add_alpha=ColorInterp.alpha not in source.colorinterp,
    ) as warped:
        has_data = warped.read(warped.colorinterp.index(ColorInterp.alpha) + 1) > 0
        channels = (*stretch(warped.read(bands)), 255 * has_data)
    return Image.fromarray(np.dstack(channels).astype(np.uint8))


def _encoded(image: Image.Image) -> bytes:
    if image.getchannel("A").getextrema() == (255, 255):
        return to_jpeg(image, 92)
    buffer = io.BytesIO()
    image.save(buffer, "PNG")
    return buffer.getvalue()
