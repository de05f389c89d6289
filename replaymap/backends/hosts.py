"""Telling this machine's names from others."""

import functools
import ipaddress

_PRIVATE_DOMAINS = ("arpa", "corp", "home", "internal", "lan", "local", "localdomain", "localhost")


@functools.lru_cache(maxsize=1024)
def hostname(host: str) -> str:
    """A URL's host without its port and brackets."""
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]


@functools.lru_cache(maxsize=1024)
def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name.lower().rpartition(".")[2] == "localhost"


def is_public(name: str) -> bool:
    """Whether a host is on the internet, as far as its name or address shows."""
    try:
        return ipaddress.ip_address(name).is_global
    except ValueError:
        domain, _, top = name.rstrip(".").rpartition(".")
        return bool(domain) and top[:1].isalpha() and top not in _PRIVATE_DOMAINS
