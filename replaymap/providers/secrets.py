"""Taking credentials out of requests and replies."""

import re
from collections.abc import Collection, Iterable
from typing import Any
from urllib.parse import quote, quote_plus, unquote_plus

import msgspec

from replaymap.providers.messages import split_url

REDACTED = b"REDACTED"

SECRET_NAMES = frozenset(
    {
        "access_token", "ak", "api-key", "api_key", "apikey", "auth", "client_secret", "key",
        "password", "secret", "sig", "signature", "token",
    }
)  # fmt: skip
"""Query parameters and JSON fields that hold a credential at any host, in lower case."""

_SECRET_HEADER = re.compile(r"auth|cookie|key|secret|signature|token")

# A shorter value is a dummy such as "test", and blanking it everywhere would damage the reply.
_SHORTEST_SECRET = 8


def strip_url(url: str, names: Collection[str]) -> tuple[str, list[str]]:
    """A URL without its password and secret parameters, and what was taken out."""
    host, path, query = split_url(url)
    scheme, _, rest = url.partition("://")
    found = [rest.partition("/")[0].rpartition("@")[0].rpartition(":")[2]]
    kept = []
    for part in query.split("&"):
        name, _, value = part.partition("=")
        if unquote_plus(name).lower() in names:
            found += [value, unquote_plus(value)]
        elif part:
            kept.append(part)
    return f"{scheme}://{host}{path}{'?' if kept else ''}{'&'.join(kept)}", found


def strip_json(value: Any, names: Collection[str], found: list[str]) -> Any:
    """Decoded JSON without its secret fields, whose values are added to `found`."""
    if isinstance(value, list):
        return [strip_json(item, names, found) for item in value]
    if not isinstance(value, dict):
        return value
    found += [str(item) for name, item in value.items() if name.lower() in names]
    return {
        name: strip_json(item, names, found)
        for name, item in value.items()
        if name.lower() not in names
    }


def header_secrets(headers: dict[str, str]) -> list[str]:
    """The credentials in headers: bare keys, the token after `Bearer`, each cookie's value."""
    return [
        piece
        for name, value in headers.items()
        if _SECRET_HEADER.search(name)
        for piece in (value, *re.split(r"[\s;=]+", value))
    ]


def redact(content: bytes, secrets: Iterable[str]) -> bytes:
    """Blanks each secret, spelled plainly, for a URL or for JSON."""
    for secret in sorted(secrets, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            in_json = msgspec.json.encode(secret)[1:-1].decode().replace("/", "\\/")
            for spelling in (secret, quote(secret, safe=""), quote_plus(secret), in_json):
                content = content.replace(spelling.encode(), REDACTED)
    return content
