"""Reprojecting geometries from a file's coordinate reference system (CRS) to WGS-84, with PROJ."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Final

from replaymap.errors import InputError

if TYPE_CHECKING:
    import shapely

Reprojection = Callable[["shapely.Geometry"], "shapely.Geometry"]

# Degrees within a metre or two of WGS-84's. These common cases don't pay for loading PROJ.
_LIKE_WGS84: Final = re.compile(r"[\w:./]*[:/](4326|4979|4258|4269|4490|CRS84h?)|WGS ?84|")
_WGS84_SEMI_MAJOR_AXIS_M: Final = 6_378_137


def reprojection(path: Path, crs: str) -> Reprojection | None:
    """The function from a CRS (a code, WKT or PROJJSON) to WGS-84, or None if none is needed."""
    if _LIKE_WGS84.fullmatch(crs):
        return None
    import pyproj
    import shapely

    try:
        source = pyproj.CRS(crs)
        if source.equals("OGC:CRS84", ignore_axis_order=True):
            return None
        # A ballpark transformation skips the datum shift, which is negligible for modern datums.
        ellipsoid = source.ellipsoid
        is_modern = ellipsoid is not None and ellipsoid.semi_major_metre == _WGS84_SEMI_MAJOR_AXIS_M
        transformer = pyproj.Transformer.from_crs(
            source, "OGC:CRS84", always_xy=True, allow_ballpark=is_modern
        )
    except pyproj.exceptions.ProjError:
        name = " ".join(crs.split())[:80]
        raise InputError(
            f"{path} is in {name}, which PROJ can't convert: reproject it to EPSG:4326"
        ) from None

    def reproject(geometry: "shapely.Geometry") -> "shapely.Geometry":
        west, south, east, north = geometry.bounds
        if source.is_projected and max(-west, east) <= 180 and max(-south, north) <= 90:
            raise InputError(f"the file says {source.name}, but the coordinates look like degrees")
        moved = shapely.transform(geometry, transformer.transform, interleaved=False)
        # Rounding keeps a platform's last bits out of a version's id.
        return shapely.transform(moved, lambda coordinates: coordinates.round(9))

    return reproject
