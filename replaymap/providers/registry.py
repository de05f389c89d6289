"""Finding the provider for a name or a URL."""

from replaymap.errors import InputError
from replaymap.providers.base import Provider
from replaymap.providers.messages import split_url
from replaymap.providers.nominatim import Nominatim
from replaymap.providers.web import Web

WEB = Web()
PROVIDERS: dict[str, Provider] = {provider.name: provider for provider in (Nominatim(), WEB)}
_BY_HOST = {host: provider for provider in PROVIDERS.values() for host in provider.hosts}


def provider_named(name: str) -> Provider:
    try:
        return PROVIDERS[name]
    except KeyError:
        raise InputError(f"no provider is called {name!r}: use {', '.join(PROVIDERS)}") from None


def provider_for(url: str) -> Provider:
    return _BY_HOST.get(split_url(url)[0], WEB)
