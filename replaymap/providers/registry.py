"""Finding the provider for a name or a URL."""

from replaymap.core.messages import split_url
from replaymap.errors import InputError
from replaymap.providers.amap.provider import Amap
from replaymap.providers.base import Provider
from replaymap.providers.google.provider import Google
from replaymap.providers.mapillary import Mapillary
from replaymap.providers.nominatim import Nominatim
from replaymap.providers.serper import Serper
from replaymap.providers.tavily import Tavily
from replaymap.providers.tiles import AmapTiles, Esri, OsmTiles
from replaymap.providers.web import Web

WEB = Web()
_KINDS = (Nominatim, Amap, Google, Serper, Tavily, Mapillary, OsmTiles, Esri, AmapTiles)
PROVIDERS: dict[str, Provider] = {kind.name: kind() for kind in _KINDS} | {WEB.name: WEB}
_BY_HOST = {host: provider for provider in PROVIDERS.values() for host in provider.hosts}


def provider_named(name: str) -> Provider:
    try:
        return PROVIDERS[name]
    except KeyError:
        raise InputError(f"no provider is called {name!r}: use {', '.join(PROVIDERS)}") from None


def provider_for(url: str) -> Provider:
    return _BY_HOST.get(split_url(url)[0], WEB)
