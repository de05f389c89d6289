"""Small made-up worlds, laid out in metres, and ways to look at their pictures."""

import io
import math

import numpy as np
import shapely
from PIL import ExifTags, Image, ImageColor

from replaymap.core.imagery import Shape
from replaymap.geo.point import EARTH_RADIUS_M, Point, wrap_lon
from replaymap.snapshot.batches import records_of
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from replaymap.sources.osm.elements import Element, as_objects
from replaymap.sources.osm.shapes import shapes_of

NULL_ISLAND = Point(0.0, 0.0)


def at(east_m, north_m, origin=NULL_ISLAND):
    degree_m = math.radians(EARTH_RADIUS_M)
    across = east_m / degree_m / math.cos(math.radians(origin.lat))
    return Point(origin.lat + north_m / degree_m, wrap_lon(origin.lon + across))


def shape(wkt, origin=NULL_ISLAND, **tags):
    """A shape whose geometry is given in metres east and north of `origin`."""

    def to_degrees(metres):
        return np.array([(p.lon, p.lat) for p in (at(*pair, origin) for pair in metres)])

    geometries = shapely.transform(shapely.from_wkt([wkt]), to_degrees)
    [objects] = as_objects([Element(wkt, tags, geometries[0])])
    return next(records_of(Shape, shapes_of(objects)[1]), None)


def snapshot_of(folder, *rows):
    commit(folder, rows)
    return open_snapshot(folder)


def encoded(image, image_format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


def flat(colour, size=(256, 256)):
    return encoded(Image.new("RGB", size, colour))


def image_of(answer):
    return Image.open(io.BytesIO(answer.picture.content)).convert("RGB")


def shows(image, pixel, colour, tolerance=12):
    wanted = ImageColor.getrgb(colour) if isinstance(colour, str) else colour
    found = image.getpixel(tuple(map(int, pixel)))
    return np.abs(np.subtract(found, wanted)).max() <= tolerance


def geotagged(path, point, size=(64, 48), **tags):
    """Writes a photo that no other position's is the same as. `tags` are EXIF's, by name."""
    exif = Image.Exif()
    sides = ("NS"[point.lat < 0], point.lat), ("EW"[point.lon < 0], point.lon)
    values = (value for side, degrees in sides for value in (side, (abs(degrees), 0, 0)))
    exif[ExifTags.IFD.GPSInfo] = dict(enumerate(values, 1))
    exif.update({ExifTags.Base[name]: value for name, value in tags.items()})
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, (round(point.lat * 1e4) % 256, 90, 90)).save(path, exif=exif)
