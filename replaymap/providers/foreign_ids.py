"""Reversible ids and page tokens for simulated replies, valid in any API's format."""

import base64
import re
from typing import Any

import msgspec

_PLAIN = re.compile(r"[\w.-]+", re.ASCII)
_OSM_ID = re.compile(r"[NWR][0-9]+")
# A model has to copy these, so the commonest kind is kept short.
_OWN_OSM = "RMOSM"
_OWN_OTHER = "RMKEY"
_OWN_TOKEN = "RMPAGE"


def foreign_id(key: str, origin: str) -> str:
    """The id of a record in the API of `origin`: its own id there, or else its key, encoded."""
    own_origin, _, name = key.partition(":")
    if own_origin == origin and _PLAIN.fullmatch(name):
        return name
    if own_origin == "osm" and _OSM_ID.fullmatch(name):
        return _OWN_OSM + name
    return _OWN_OTHER + _encode(key.encode())


def key_of(foreign: str, origin: str) -> str:
    """The inverse of `foreign_id`."""
    if foreign.startswith(_OWN_OSM):
        return f"osm:{foreign.removeprefix(_OWN_OSM)}"
    key = _decode(foreign, _OWN_OTHER).decode(errors="replace")
    return key if ":" in key else f"{origin}:{foreign}"


def origin_and_id(foreign: str, origin: str) -> tuple[str, str]:
    """The first two fields of the record that an id in a reply stands for."""
    own_origin, _, name = key_of(foreign, origin).partition(":")
    return own_origin, name


def write_token(offset: int, params: dict[str, str]) -> str:
    """A page token. It holds the search, since a client may send nothing else with it."""
    return _OWN_TOKEN + _encode(msgspec.json.encode((offset, params), order="sorted"))


def read_token(token: str) -> tuple[int, dict[str, Any]] | None:
    """What `write_token` was given. None for a live server's token."""
    content = _decode(token, _OWN_TOKEN)
    try:
        offset, params = msgspec.json.decode(content, type=tuple[int, dict[str, str]])
    except ValueError:
        return None
    return (offset, params) if offset >= 0 else None


def _encode(content: bytes) -> str:
    return base64.urlsafe_b64encode(content).decode().rstrip("=")


def _decode(text: str, prefix: str) -> bytes:
    try:
        own = text.startswith(prefix)
        return base64.urlsafe_b64decode(text.removeprefix(prefix) + "==") if own else b""
    except ValueError:
        return b""
