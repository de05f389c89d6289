"""Finding the provider for a name or a URL, among the built-in ones and users' own."""

import functools
import re
from typing import Any, TypeVar

from replaymap import plugins
from replaymap.core.messages import split_url
from replaymap.core.terms import TERMS
from replaymap.errors import InputError, input_errors
from replaymap.providers.amap.provider import Amap
from replaymap.providers.base import Provider
from replaymap.providers.google.provider import Google
from replaymap.providers.mapillary import Mapillary
from replaymap.providers.nominatim.provider import Nominatim
from replaymap.providers.panoramax import Panoramax
from replaymap.providers.serper import Serper
from replaymap.providers.tavily import Tavily
from replaymap.providers.tiles import AmapTiles, Esri, OsmTiles
from replaymap.providers.web import Web

P = TypeVar("P", bound=type[Provider])

PROVIDERS: dict[str, Provider] = {}
_BY_HOST: dict[str, Provider] = {}


def _register(provider: Provider) -> None:
    PROVIDERS[provider.name], TERMS[provider.name] = provider, provider.terms
    _BY_HOST.update(dict.fromkeys(provider.hosts, provider))


WEB = Web()
_KINDS = (Nominatim, Amap, Google, Serper, Tavily, Mapillary, Panoramax, OsmTiles, Esri, AmapTiles)
for _provider in (*(kind() for kind in _KINDS), WEB):
    _register(_provider)
_RESERVED = frozenset(TERMS)


def provider_named(name: str) -> Provider:
    """Never imports `name`, which may come from a stranger's snapshot."""
    if name not in PROVIDERS:
        add_installed()
    if name not in PROVIDERS:
        raise InputError(
            f"no provider is called {name!r}: use {', '.join(PROVIDERS)}, or add it with --plugin"
        )
    return PROVIDERS[name]


def provider_for(url: str) -> Provider:
    if provider := _BY_HOST.get(host := split_url(url)[0]):
        return provider
    add_installed()
    return _BY_HOST.get(host, WEB)


def add_provider(kind: P) -> P:
    """Registers `kind`, a subclass of `Provider`, in this process. It works as a class decorator.

    Raises InputError if it has no valid `name` and `hosts`, or another provider has one of them.
    """
    name, hosts = getattr(kind, "name", ""), getattr(kind, "hosts", ())
    is_valid = isinstance(kind, type) and issubclass(kind, Provider) and not isinstance(hosts, str)
    if not (is_valid and hosts and re.fullmatch("[a-z][a-z0-9-]*", name)):
        raise InputError(f"{kind!r} must be a Provider with a lower-case name and a tuple of hosts")
    if bad := [host for host in hosts if not re.fullmatch(r"[a-z0-9.:-]+", host)]:
        raise InputError(f"a host of {name} must be a lower-case name, and not {bad[0]!r}")
    # A class may come twice: from a notebook cell that is run again, or a script that is imported.
    if name in _RESERVED or (name in PROVIDERS and type(PROVIDERS[name]).__name__ != kind.__name__):
        raise InputError(f"the name {name} is taken: give {kind.__name__} another")
    if taken := [host for host in hosts if host in _BY_HOST and _BY_HOST[host].name != name]:
        raise InputError(f"{taken[0]} is a host of {_BY_HOST[taken[0]].name} already")
    _register(kind())
    return kind


def load_plugin(name: str) -> Any:
    """Imports `name`, a module or `module:attribute`, as `--plugin` does, and returns the object.

    A `Provider` class is registered, and `plan_like` may then use the module's other parts. Raises
    InputError if it is missing or fails to import.
    """
    return _registered(plugins.load(name))


def restore_plugins(described: list[plugins.Plugin]) -> None:
    """In a worker or child process, loads what its parent did."""
    for plugin in described:
        _registered(plugins.restore(plugin))


def plugin_providers() -> dict[str, str]:
    """The `module:attribute` of each provider that is not built in, by its name.

    One that is installed counts from its first use. Any process finds it for itself.
    """
    own = (name for name in PROVIDERS if name not in _RESERVED)
    return {name: plugins.name_of(type(PROVIDERS[name])) for name in own}


def _registered(part: Any) -> Any:
    return add_provider(part) if isinstance(part, type) and issubclass(part, Provider) else part


@functools.cache
def add_installed() -> None:
    """Registers installed packages' providers. The scan is slow, so it waits until it is needed."""
    import importlib.metadata

    for entry in importlib.metadata.entry_points(group="replaymap.providers"):
        with input_errors(f"the installed provider {entry.value} failed", Exception):
            add_provider(entry.load())
