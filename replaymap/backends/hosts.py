"""Telling this machine's names from others."""

import functools
import ipaddress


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
