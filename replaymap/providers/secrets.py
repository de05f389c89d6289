"""Taking credentials out of requests and replies."""

import base64
import contextlib
import functools
import hashlib
import html
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any
from urllib.parse import unquote, unquote_plus

import msgspec

from replaymap.core.messages import split_url

REDACTED = b"REDACTED"
HASH = re.compile(r"HASHED-[0-9a-f]{32}")
"""What stands for a value that may be a credential. See `ambiguous`."""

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
"""Query parameters and body fields that hold a credential at any provider, in lower case."""

_SECRET_HEADER = re.compile(
    r"auth(?!ority)|cookie|key|secret|signature|token|password|(project|session|human|org)-?id"
    r"|user-project"
)
_ISSUING_HEADER = re.compile(r"set-cookie|token|api-?key|secret|authorization")
_SESSION_COOKIE = re.compile(r"sess|sid|token|auth|key|secret|jwt|[cx]srf|login", re.IGNORECASE)
_COOKIE = re.compile(r'(?<![^;,=\s])([^;,=\s]++)="?([^;,"\s]{8,})')
_TOKEN_LIKE = re.compile(r"(?=.*[0-9])(?=.*[A-Za-z])[\w+/=|:-]{16,}")
_DUMMY = re.compile(r"dummy|example|fake|placeholder|your|xxxx", re.IGNORECASE)
_ABOUT_A_KEY = re.compile(r"key|none|other|pass|redacted|secret|test|token", re.IGNORECASE)
_WORDS_OR_NUMBER = re.compile(r"(?:[^\W\d_][^\W\d_A-Z]{0,15}+(?:[ _.-]|$)){1,3}|[0-9]{1,7}")
_FORM = re.compile(rb"[\w.%\[\]+-]+=[!-~]*")

# A shorter value may be a dummy such as "test", and blanking it everywhere would damage the reply.
_SHORTEST_SECRET = 8
_SHORTEST_PROVIDER_KEY = 20
_LONGEST_RESPELLED = 4096

SIGNING_NAMES = SECRET_NAMES | {"oh"}  # `oh` signs the URLs of Mapillary's images.
_NAMES = "|".join(sorted(SIGNING_NAMES))
_SIGNED_URL = re.compile(
    rf"((?:&amp;|[?&]|%3F|%26|\\u0026)({_NAMES})(?:=|%3D|\\u003d))"
    rf"((?:[\w.~|+/=-]|%(?!26)[0-9A-F]{{2}}){{{_SHORTEST_SECRET},}})".encode(),
    re.IGNORECASE,
)
_LABEL = re.compile(
    rf"""(?:(?:{_NAMES}|client)\\?["']? ?(?:[=:]|%3D) ?\\?["']?|bearer |key ["'])$""".encode(),
    re.IGNORECASE,
)
_ISSUED_TOKEN = re.compile(
    rb'("(?:(?:access|refresh|id|auth)_?token|api_?key|client_?secret)"\s*:\s*")[^"\\]{8,}(?=")',
    re.IGNORECASE,
)


# Finding them in a request


def strip_url(
    url: str,
    names: Collection[str],
    spare: Callable[[str, str], bool] | None = None,
    conceal: Callable[[bytes], bytes] = bytes,
) -> tuple[str, list[str]]:
    """A URL without its login and secret parameters, and what was taken out.

    `spare` picks parameters to keep despite their names. `conceal` gets each value that is kept.
    """
    host, path, query = split_url(url)
    scheme, _, rest = url.partition("://")
    user, _, password = rest.partition("/")[0].rpartition("@")[0].partition(":")
    found = [unquote(password or user)]
    query = _strip_form(query, names, found, spare, conceal)
    return f"{scheme}://{host}{path}{'?' if query else ''}{query}", found


def strip_body(
    body: bytes, names: Collection[str], found: list[str], conceal: Callable[[bytes], bytes] = bytes
) -> bytes:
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
    return conceal(clean)


def header_secrets(headers: Mapping[str, str]) -> list[str]:
    """The credentials in headers: bare keys, the token after `Bearer`, passwords, cookies."""
    found: list[str] = []
    for name, value in headers.items():
        if not _is_secret_header(name):
            continue
        if "cookie" in name:
            found += _cookie_secrets(value)
            continue
        scheme, _, token = value.rpartition(" ")
        found.append(token)
        if scheme.lower() == "basic":
            with contextlib.suppress(ValueError):
                user, _, password = base64.b64decode(token).decode().partition(":")
                found.append(password or user)
    return found


def issued_secrets(headers: Mapping[str, str]) -> list[str]:
    """The credentials in a reply's headers, where `key` is more often a cache's than a user's."""
    issued = {name: value for name, value in headers.items() if _ISSUING_HEADER.search(name)}
    return [secret for secret in header_secrets(issued) if len(secret) >= _SHORTEST_SECRET]


def _cookie_secrets(header: str) -> list[str]:
    """Cookies also hold settings and last searches, which a reply has a right to repeat."""
    return [
        value
        for name, value in _COOKIE.findall(header)
        if _SESSION_COOKIE.search(name) or (name.lower() != "path" and _TOKEN_LIKE.fullmatch(value))
    ]


def looks_random(value: str) -> bool:
    """Whether a value is too long and too mixed to be a word, a number or a position."""
    is_plain = value.isalpha() or not value.strip("0123456789.-")
    return len(value) >= (20 if is_plain else 10)


def is_dummy(key: str) -> bool:
    """Whether a provider's key is one that a client was given only because it wants one."""
    return len(key) < _SHORTEST_PROVIDER_KEY or bool(_DUMMY.search(key))


def is_content(name: str, value: str) -> bool:
    """Whether a parameter is like `key=amenity` or `token=2`, which name a page and not a user."""
    return (
        name.lower() in ("key", "token")
        and bool(_WORDS_OR_NUMBER.fullmatch(value))
        and not (_DUMMY.search(value) or _ABOUT_A_KEY.search(value))
    )


@functools.lru_cache(maxsize=256)
def _is_secret_header(name: str) -> bool:
    return bool(_SECRET_HEADER.search(name))


def _strip_form(
    query: str,
    names: Collection[str],
    found: list[str],
    spare: Callable[[str, str], bool] | None = None,
    conceal: Callable[[bytes], bytes] = bytes,
) -> str:
    kept = []
    for part in query.split("&"):
        name, _, value = part.partition("=")
        plain = name if name.isalpha() else unquote_plus(name)
        if plain.lower() in names and not (spare and spare(plain, unquote_plus(value))):
            found += [value, unquote(value), unquote_plus(value)]
        elif part:
            is_plain = not value or value.isalnum()  # It can hold no link.
            kept.append(part if is_plain else f"{name}={conceal(value.encode()).decode()}")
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
    if not (distinct := set(filter(None, secrets))):
        return content
    for secret in sorted(distinct, key=lambda text: (-len(text), text)):
        is_long = len(secret) >= _SHORTEST_SECRET
        content = (_redact_long if is_long else _redact_short)(content, secret)
    return content


def unsign(content: bytes) -> bytes:
    """Blanks the keys and signatures of any URLs in a text, whoever they belong to."""

    def blank(pair: re.Match[bytes]) -> bytes:
        value = unquote_plus(pair[3].decode())
        is_kept = is_content(pair[2].decode(), value) or HASH.fullmatch(value)
        return pair[0] if is_kept else pair[1] + REDACTED

    return _SIGNED_URL.sub(blank, content) if has_pairs(content) else content


def has_pairs(content: bytes) -> bool:
    """A quick test for `name=value`, which saves searching most texts for URLs."""
    # A search for one byte is many times quicker than one for several.
    return (
        ord("=") in content
        or (ord("%") in content and b"%3" in content)
        or (ord("\\") in content and b"\\u003" in content)
    )


def blank_fields(url: str, is_secret: Callable[[str], bool]) -> str:
    """A URL, which may be relative, without its login and with each secret parameter blanked."""

    def blank(pair: re.Match[str]) -> str:
        is_blanked = is_secret(pair[1].lower()) and not is_content(pair[1], unquote_plus(pair[2]))
        return f"{pair[1]}={REDACTED.decode()}" if is_blanked else pair[0]

    url = re.sub(r"(?<=//)[^/?#]*@", "", url, count=1)
    return re.sub(r"(?<=[?&#])([^=&#?]++)=([^&#]+)", blank, url)


def redact_issued(content: bytes) -> bytes:
    """Blanks the credentials that a reply hands out: signed URLs, and tokens in JSON."""
    lower = (content := unsign(content)).lower()
    if not (b'token"' in lower or b'key"' in lower or b'secret"' in lower):
        return content  # As most are, and a search for the pattern takes several times as long.
    return _ISSUED_TOKEN.sub(rb"\1" + REDACTED, content)


@functools.lru_cache(maxsize=256)
def _spellings(secret: str) -> re.Pattern[bytes]:
    """Matches a secret with any of its signs escaped for a URL, for JSON or for HTML."""

    def spell(sign: str) -> str:
        if sign.isascii() and sign.isalnum():
            return sign
        in_url = "".join(f"%(?:25)?{byte:02x}" for byte in sign.encode())
        escaped = rf"(?i:{in_url}|\\u{ord(sign):04x}|&#x{ord(sign):x};)"
        plain = map(re.escape, (html.escape(sign), "\\" + sign, sign.replace(" ", "+"), sign))
        return f"(?>{'|'.join((escaped, *plain))})"

    return re.compile("".join(map(spell, secret)).encode())


def _redact_long(content: bytes, secret: str) -> bytes:
    plain = secret.encode()
    for encoded in (plain, base64.b64encode(plain).rstrip(b"="), secret.encode("utf-16-le")):
        content = content.replace(encoded, REDACTED)
    if plain.isalnum() or len(secret) > _LONGEST_RESPELLED:
        return content
    return _spellings(secret).sub(REDACTED, content)


def _redact_short(content: bytes, secret: str) -> bytes:
    is_distinctive = len(secret) >= 5 and not secret.isalpha() and re.search("[A-Za-z]", secret)

    def blank(match: re.Match[bytes]) -> bytes:
        before = content[max(0, match.start() - 32) : match.start()]
        stands_as_key = _LABEL.search(before) or (is_distinctive and not before[-1:].isalnum())
        is_whole = not content[match.end() : match.end() + 1].isalnum()
        return REDACTED if stands_as_key and is_whole else match[0]

    return _spellings(secret).sub(blank, content)
