"""Taking credentials out of requests and replies."""

import base64
import contextlib
import functools
import hashlib
import html
import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

import msgspec

from replaymap.providers.messages import split_url

REDACTED = b"REDACTED"

SECRET_NAMES = frozenset(
    {
        "access_key", "access_token", "accesskey", "accesstoken", "ak", "api-key", "api_key",
        "api_token", "apikey", "app_code", "app_key", "appkey", "auth", "auth_token",
        "authorization", "awsaccesskeyid", "client_secret", "id_token", "key", "passwd",
        "password", "private_key", "refresh_token", "secret", "secret_key", "sig", "signature",
        "subscription-key", "tk", "token", "x-amz-credential", "x-amz-security-token",
        "x-amz-signature", "x-api-key", "x-goog-credential", "x-goog-signature",
    }
)  # fmt: skip
"""Query parameters and body fields that hold a credential at any host, in lower case."""

_SECRET_HEADER = re.compile(
    r"auth(?!ority)|cookie|key|secret|signature|token|password|(project|session|human|org)-?id"
    r"|user-project"
)
_FORM = re.compile(rb"[\w.%\[\]+-]+=[!-~]*")

# A shorter value may be a dummy such as "test", and blanking it everywhere would damage the reply.
_SHORTEST_SECRET = 8

_NAMES = "|".join(sorted(SECRET_NAMES | {"oh"}))  # `oh` signs the URLs of Mapillary's pictures.
_SIGNED_URL = re.compile(
    rf"((?:[?&;]|%3F|%26|\\u0026)(?:{_NAMES})(?:=|%3D|\\u003d))"
    rf"(?:[\w.~|+/=-]|%(?!26)[0-9A-F]{{2}}){{{_SHORTEST_SECRET},}}".encode(),
    re.IGNORECASE,
)
_ISSUED_TOKEN = re.compile(
    rb'("(?:(?:access|refresh|id|auth)_?token|api_?key|client_?secret)"\s*:\s*")[^"\\]{8,}(?=")',
    re.IGNORECASE,
)


# Finding them in a request


def strip_url(url: str, names: Collection[str]) -> tuple[str, list[str]]:
    """A URL without its login and secret parameters, and what was taken out."""
    host, path, query = split_url(url)
    scheme, _, rest = url.partition("://")
    user, _, password = rest.partition("/")[0].rpartition("@")[0].partition(":")
    found = [unquote(password or user)]
    query = _strip_form(query, names, found)
    return f"{scheme}://{host}{path}{'?' if query else ''}{query}", found


def strip_body(body: bytes, names: Collection[str], found: list[str]) -> bytes:
    """A body without its secrets, which are added to `found`. Equal bodies give equal bytes.

    There is no telling where a secret is in a body that is neither JSON nor a form, so a digest
    stands in for it.
    """
    try:
        fields = _strip_json(msgspec.json.decode(body), names, found)
        clean = msgspec.json.encode(fields, order="sorted")
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        if not _FORM.fullmatch(body):
            return b"sha256=" + hashlib.sha256(body).hexdigest().encode()
        pairs = _strip_form(body.decode(), names, found).split("&")
        clean = "&".join(sorted(pairs, key=lambda pair: pair.partition("=")[0])).encode()
    return unsign(clean) if b"=" in clean else clean


def header_secrets(headers: Mapping[str, str]) -> list[str]:
    """The credentials in headers: bare keys, the token after `Bearer`, passwords, cookies."""
    found: list[str] = []
    for name, value in headers.items():
        if not _is_secret_header(name):
            continue
        if "cookie" in name:
            # Cookies also hold settings and last searches, which replies have a right to repeat.
            found += filter(looks_random, re.findall(r'(?<![Dd]omain)=\s*"?([^;,"\s/]+)', value))
            continue
        scheme, _, token = value.rpartition(" ")
        found.append(token)
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                user, _, password = base64.b64decode(token).decode().partition(":")
                found.append(password or user)
    return found


def looks_random(value: str) -> bool:
    """Whether a value is too long and too mixed to be a word, a number or a position."""
    is_plain = value.isalpha() or not value.strip("0123456789.-")
    return len(value) >= (20 if is_plain else 10)


@functools.lru_cache(maxsize=256)
def _is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name))


def _strip_form(query: str, names: Collection[str], found: list[str]) -> str:
    kept = []
    for part in query.split("&"):
        name, _, value = part.partition("=")
        if unquote_plus(name).lower() in names:
            found += [value, unquote(value), unquote_plus(value)]
        elif part:
            kept.append(f"{name}={unsign(value.encode()).decode()}" if value else part)
    return "&".join(kept)


def _strip_json(value: Any, names: Collection[str], found: list[str]) -> Any:
    if isinstance(value, list):
        return [_strip_json(item, names, found) for item in value]
    if isinstance(value, dict):
        kept = {}
        for name, item in value.items():
            if name.lower() not in names:
                kept[name] = _strip_json(item, names, found)
            elif item:
                found.append(str(item))
        return kept
    # Clients differ on 500 and 500.0.
    return int(value) if isinstance(value, float) and value.is_integer() else value


# Blanking them in text


def redact(content: bytes, secrets: Iterable[str]) -> bytes:
    """Blanks each secret, however it is spelled. A short one only where it stands as a key."""
    for secret in sorted(set(secrets) - {""}, key=lambda text: (-len(text), text)):
        for spelling in _spellings(secret):
            if spelling not in content:
                continue
            if len(secret) >= _SHORTEST_SECRET:
                content = content.replace(spelling, REDACTED)
            else:
                content = _redact_short(content, spelling)
    return content


def unsign(content: bytes) -> bytes:
    """Blanks the keys and signatures of any URLs in a text, whoever they belong to."""
    return _SIGNED_URL.sub(rb"\1" + REDACTED, content)


def blank_url(url: str, names: Collection[str]) -> str:
    """A URL, which may be relative, with its login gone and each secret parameter blanked."""

    def blank(pair: re.Match[str]) -> str:
        return f"{pair[1]}={REDACTED.decode()}" if pair[1].lower() in names else pair[0]

    url = re.sub(r"(?<=//)[^/?#]*@", "", url, count=1)
    return re.sub(r"(?<=[?&#])([^=&#]+)=[^&#]+", blank, unsign(url.encode()).decode())


def redact_issued(content: bytes) -> bytes:
    """Blanks the credentials that a reply hands out: signed URLs, and tokens in JSON."""
    return _ISSUED_TOKEN.sub(rb"\1" + REDACTED, unsign(content))


@functools.lru_cache(maxsize=64)
def _spellings(secret: str) -> list[bytes]:
    in_json, in_url = msgspec.json.encode(secret)[1:-1].decode(), quote(secret, safe="")
    texts = [
        secret,
        in_json,
        in_json.replace("/", "\\/"),
        in_json.replace("=", "\\u003d"),
        html.escape(secret),
        quote(secret),
        quote_plus(secret),
        in_url,
        quote(in_url),
        re.sub("%..", lambda escape: escape[0].lower(), in_url),
    ]
    spellings = [text.encode() for text in dict.fromkeys(texts)]
    if len(secret) >= _SHORTEST_SECRET:
        spellings += [base64.b64encode(secret.encode()).rstrip(b"="), secret.encode("utf-16-le")]
    return spellings


def _redact_short(content: bytes, secret: bytes) -> bytes:
    is_distinctive = (
        len(secret) >= 5 and re.search(rb"\d", secret) and re.search(rb"(?i)[a-z]", secret)
    )
    label = (
        rf"(?i:(?:{_NAMES}|client|channel)\\?[\"']?\s?(?:[=:]|%3D)\s?\\?[\"']?|bearer |key [\"'])"
    )
    before = rb"(?<![^\W_])" if is_distinctive else rb"(?!)"
    pattern = rb"(%b|%b)%b(?![^\W_])" % (label.encode(), before, re.escape(secret))
    return re.sub(pattern, rb"\1" + REDACTED, content)
