"""XYZ tile servers: OpenStreetMap's roads, Esri's satellite imagery, and both of AMAP's."""

import re
from typing import ClassVar

from replaymap.core.imagery import Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.queries import Answer, MapView, Query
from replaymap.core.terms import AMAP, OSM, Terms
from replaymap.geo.datum import Datum, convert
from replaymap.geo.tiles import TILE_PX, Tile
from replaymap.images import image_type
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.image_replies import image_reply, is_placeholder


class Tiles(Provider):
    """A server of 256-pixel tiles. A tile is the view of that size at its centre."""

    templates: ClassVar[dict[str, str]]
    """For each layer, the path and query of a tile, with `{zoom}`, `{x}` and `{y}`."""
    max_zoom: ClassVar[int]

    def __init__(self) -> None:
        self._patterns = {
            layer: re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>-?[0-9]{1,9})", re.escape(template)))
            for layer, template in self.templates.items()
        }

    def _locate(self, request: Request) -> tuple[str, Tile] | None:
        """The layer and the tile that a request is for."""
        for layer, pattern in self._patterns.items():
            if match := pattern.fullmatch(self._key_path("", request.path)):
                return layer, Tile.parse(**match.groupdict())
        return None

    def endpoint(self, request: Request) -> str:
        return re.sub(r"/[0-9]+", "/{n}", request.path)

    def judge(self, request: Request, reply: Reply) -> Verdict:
        # OpenStreetMap's block can be an image of a notice.
        if reply.status == 418 or "x-blocked" in reply.headers:
            return Verdict.STOP
        if reply.status == 200 and not image_type(reply.body) and self.understood_query(request):
            return Verdict.SKIP
        return super().judge(request, reply)

    def read_query(self, request: Request) -> Query | None:
        located = self._locate(request)
        if located is None or located[1].zoom > self.max_zoom:
            return None
        layer, tile = located
        centre = convert(tile.centre, self.datum, Datum.WGS84)
        return MapView(centre, tile.zoom, TILE_PX, TILE_PX, layer)

    def write_request(self, query: Query) -> Request:
        """The tile that holds the view's centre."""
        if not isinstance(query, MapView) or query.layer not in self.templates:
            return super().write_request(query)
        zoom = max(0, min(round(query.zoom), self.max_zoom))
        tile = Tile.at(convert(query.centre, Datum.WGS84, self.datum), zoom)
        target = self.templates[query.layer].format(zoom=zoom, x=tile.x, y=tile.y)
        return Request(self.url_for(target))

    def _read_reply(self, request: Request, reply: Reply) -> Answer | None:
        view = self.read_query(request)
        if not isinstance(view, MapView) or reply.status != 200 or not image_type(reply.body):
            return Answer() if view and reply.status == 404 else None
        if view.layer == "satellite" and is_placeholder(reply.body):
            return Answer()
        return Answer(picture=Picture.of_ground(self.name, view, reply.body))

    def write_reply(self, request: Request, query: Query, answer: Answer) -> Reply | None:
        media_type = "image/png" if request.path.endswith(".png") else ""
        return image_reply(answer.picture.content, media_type) if answer.picture else None


class OsmTiles(Tiles):
    name = "osm-tiles"
    terms = Terms(
        OSM.credit,
        "OpenStreetMap Foundation tile usage policy",
        restricted=True,
        note="The public tile servers forbid bulk downloads, offline use and tile archives.",
    )
    hosts = tuple(f"{prefix}tile.openstreetmap.org" for prefix in ("", "a.", "b.", "c."))
    rate = 2.0
    templates = {"road": "/{zoom}/{x}/{y}.png"}
    max_zoom = 19


class Esri(Tiles):
    name = "esri"
    terms = Terms(
        "Esri and its imagery suppliers",
        "Esri Master Agreement",
        restricted=True,
        note="Esri forbids downloading or storing its imagery, and training models on it.",
    )
    hosts = ("server.arcgisonline.com", "services.arcgisonline.com")
    rate = 10.0
    sweeps_allowed = True
    templates = {"satellite": "/ArcGIS/rest/services/World_Imagery/MapServer/tile/{zoom}/{y}/{x}"}
    max_zoom = 23

    def _key_path(self, host: str, path: str) -> str:
        return super()._key_path(host, path).replace("/arcgis/", "/ArcGIS/", 1)


class AmapTiles(Tiles):
    name = "amap-tiles"
    terms = AMAP
    hosts = tuple(f"web{kind}0{n}.is.autonavi.com" for kind in ("rd", "st") for n in range(1, 5))
    datum = Datum.GCJ02
    rate = 10.0
    sweeps_allowed = True
    templates = {
        "road": "/appmaptile?lang=zh_cn&size=1&scale=1&style=7&x={x}&y={y}&z={zoom}",
        "satellite": "/appmaptile?style=6&x={x}&y={y}&z={zoom}",
    }
    max_zoom = 18

    def url_for(self, target: str) -> str:
        return f"https://web{'st' if 'style=6' in target else 'rd'}01.is.autonavi.com{target}"

    def _locate(self, request: Request) -> tuple[str, Tile] | None:
        params = request.params
        layer = {"6": "satellite", "7": "road", "8": "road"}.get(params.get("style", ""))
        if request.path != "/appmaptile" or layer is None:
            return None
        zoom, x, y = (params.get(name, "") for name in "zxy")
        return layer, Tile.parse(zoom=zoom, x=x, y=y)
