"""Credentials at hosts that we don't know, where a value may as well be the name of a page.

A value whose name leaves no doubt, such as `api_key`, is dropped. An ambiguous one, such as that
of `key` or a long random id, is replaced by its hash. So it is never stored, and still tells two
pages apart. An echo of it in a reply is hashed too, and restored from the request on replay.
"""

import functools
import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from typing import Final
from urllib.parse import quote, quote_plus, unquote_plus

from replaymap.core.messages import Request, split_url
from replaymap.errors import InputError
from replaymap.providers import secrets
from replaymap.providers.secrets import HASH

CREDENTIALS_VARIABLE: Final = "REPLAYMAP_CREDENTIALS"
PUBLIC_VARIABLE: Final = "REPLAYMAP_NOT_CREDENTIALS"

# Names are compared in lower case, without punctuation.
_CREDENTIAL_NAME: Final = re.compile(
    r"(api|access|auth|private|secret|subscription|refresh|bearer|security)(key|token|secret)$"
    r"|(app|client|consumer)secret$|passw(or)?d$|passphrase$|[cx]srf"
    r"|^(appkey|idtoken|authorization|awsaccesskeyid|jsessionid|phpsessid)$"
    r"|^x(amz|goog)(credential|signature)$"
)
_AMBIGUOUS_NAME: Final = re.compile(
    r"token|secret|passw|pwd|cred(?!it)|auth(?!or(?!iz))|apikey|bearer|jwt|sess|licen[cs]e"
    r"|(keys?|signature|ticket|login|user|username|account|e?mail|subscription)$"
    r"|(app|application|api|client|consumer|customer|developer|partner|tenant|account|user|key"
    r"|access|security|invite|activation|pass)(id|code|pass|pin|phrase)$"
    r"|^x?(ak|sk|tk|tok|oh|k|sig|sign|sn|hmac|sid|uid|pw|pass|pin|otp|psk|pat|code|api|app|client"
    r"|access|guid)$"
)
# These say how a request travels, or who sends it, and differ between runs of one program.
_TRANSPORT_HEADER: Final = re.compile(
    r"^(:|content-|if-|proxy-|sec-|upgrade|x-(forwarded|real-ip|stainless|datadog|b3|replaymap))"
    r"|^(accept-(encoding|charset)|baggage|cache-control|connection|dnt|expect|forwarded|from|host"
    r"|keep-alive|newrelic|origin|postman-token|pragma|priority|referer|te|transfer-encoding|via)$"
    r"|user-agent|api-client|sdk|trace|(request|correlation)-?id|idempotency|nonce"
    r"|(^|-)(date|timestamp)$"
)
_PLAIN_HEADER: Final = re.compile(
    r"^(accept|prefer|range)|version|field-?mask|fields|lang|locale|currency|format|requested-with"
)
_PAGING_NAME: Final = re.compile(r"page|next|continuation|cursor|sort", re.IGNORECASE)
# A UUID, or 16 letters and digits that are mixed as in no word, date or file name.
_RANDOM: Final = re.compile(
    r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
    r"|(?<![a-z0-9])(?=[a-z]*+(?:[0-9]++[a-z]++){2})[a-z0-9]{16,}",
    re.IGNORECASE | re.ASCII,
)
_NESTED_FIELD: Final = re.compile(r"""(?<![\w.-])([\w.-]++)(?:=|":\s*")([^&;#?"\s]+)""")
_NESTED_LOGIN: Final = re.compile(r"://[^/:@\s]*+:([^/@\s]++)@")
_LINK_FIELD: Final = re.compile(
    rb"((?:&amp;|[?&#]|;(?=jsessionid)|%3F|%26|\\u0026)([\w.-]{1,64}+)(?:=|%3D|\\u003d))"
    rb"((?:[\w.~|+/=:-]|%(?!26|3F)[0-9A-F]{2})+)",
    re.IGNORECASE,
)
_JSON_FIELD: Final = re.compile(
    rb'("([\w.-]{0,32}(?:[\w.-]key|token|secret|password))"\s*:\s*")([^"\\\s]+)(?=")', re.IGNORECASE
)
# A shorter value is no credential, and is all over any page.
_SHORTEST_ECHO: Final = 4
_SHORTEST_ISSUED: Final = 8


def hashed(value: str) -> str:
    """The one-way hash that stands for a value. That of a hash is the hash itself."""
    if HASH.fullmatch(value):
        return value
    return f"HASHED-{hashlib.sha256(f'replaymap:{value}'.encode()).hexdigest()[:32]}"


def has_hash(request: Request) -> bool:
    """Whether part of a request was hashed. It can then be matched, but not sent."""
    body = request.body.decode(errors="replace")
    parts = request.url, body, *request.headers.values()
    return any(map(HASH.search, parts)) or body.startswith("sha256=")


@functools.lru_cache(maxsize=1024)
def is_credential(name: str) -> bool:
    return bool(_CREDENTIAL_NAME.search(re.sub("[^a-z]", "", name.lower())))


@functools.lru_cache(maxsize=1024)
def may_be_credential(name: str) -> bool:
    return is_credential(name) or bool(_AMBIGUOUS_NAME.search(re.sub("[^a-z]", "", name.lower())))


@functools.lru_cache(maxsize=256)
def is_transport_header(name: str) -> bool:
    return bool(_TRANSPORT_HEADER.search(name))


@functools.lru_cache(maxsize=256)
def is_plain_header(name: str) -> bool:
    """Whether a header picks a form of the reply. Any other may hold a credential."""
    return bool(_PLAIN_HEADER.search(name))


def is_declared(variable: str, name: str, host: str) -> bool:
    """Whether an environment variable's list of `NAME@HOST` patterns covers a parameter."""
    patterns = _patterns(variable, os.environ.get(variable, ""))
    return any(fnmatchcase(f"{name.lower()}@{host}", pattern) for pattern in patterns)


@functools.lru_cache(maxsize=8)
def _patterns(variable: str, text: str) -> list[str]:
    patterns = text.lower().replace(",", " ").split()
    if not all(re.fullmatch("[^@=]+@[^@/]+", pattern) for pattern in patterns):
        raise InputError(f"{variable} must be a list of NAME@HOST, such as key@api.example.org")
    return patterns


# In a request


def rewrite_url(url: str, change: Callable[[str, str], str | None]) -> str:
    """A URL without its login, in which `change(name, value)` replaces or drops each field.

    The fields are the query's parameters, the path's segments (`path1`, `path2`, ...) and their
    `;name=value` parameters. One that `change` returns as it is keeps its spelling.
    """

    def field(label: str, name: str, text: str) -> str | None:
        value = unquote_plus(text, errors="backslashreplace")
        new = change(name, value) if value else value
        return None if new is None else label + (text if new == value else new)

    def parameters(parts: Iterable[str]) -> Iterator[str]:
        for part in parts:
            name, sign, text = part.partition("=")
            kept = field(name + sign, unquote_plus(name), text) if sign else field("", "_", name)
            if kept is not None:
                yield kept

    host, path, query = split_url(url)
    segments, before = [], ""
    for number, segment in enumerate(path.split("/")[1:], 1):
        first, *others = segment.split(";")
        # In /apikey/VALUE the segment before is the name, unless it names a page about keys.
        name = "key" if is_credential(before) or before in ("key", "token") else f"path{number}"
        kept = field("", name, first)
        segments.append(";".join(["REDACTED" if kept is None else kept, *parameters(others)]))
        before = first
    query = "&".join(filter(None, parameters(query.split("&"))))
    return f"{url.partition(':')[0].lower()}://{host}/{'/'.join(segments)}{query and '?'}{query}"


def secrets_within(text: str) -> list[str]:
    """The parts of a value, such as a URL or JSON, that may be credentials."""
    nested = (value for name, value in _NESTED_FIELD.findall(text) if may_be_credential(name))
    return [*nested, *_NESTED_LOGIN.findall(text), *_RANDOM.findall(HASH.sub("", text))]


# In a reply


def hash_echoes(content: bytes, values: Iterable[str]) -> bytes:
    """Replaces each value, in the spellings that `restore_echoes` knows, by a hash."""
    if not (hashes := _spellings(values)):
        return content
    # Longest first, and in one pass, so that no hash is taken apart.
    longest_first = map(re.escape, sorted(hashes, key=len, reverse=True))
    pattern = b"|".join([HASH.pattern.encode(), *longest_first])
    return re.sub(pattern, lambda echo: hashes.get(echo[0], echo[0]), content)


def restore_echoes(content: bytes, values: Iterable[str]) -> bytes:
    for spelling, digest in _spellings(values).items():
        content = content.replace(digest, spelling)
    return content


def hash_links(content: bytes, issued: dict[str, str] | None = None) -> bytes:
    """Hashes the keys and signatures of the URLs in a text. `issued` gets each by its hash."""

    def is_secret(name: str, value: str) -> bool:
        if name.lower() in secrets.SIGNING_NAMES:
            return not secrets.is_content(name, value)
        return bool(_RANDOM.search(value)) and not _PAGING_NAME.search(name)

    has_links = secrets.has_pairs(content)
    return _hash_fields(_LINK_FIELD, content, is_secret, issued) if has_links else content


def hash_json_tokens(content: bytes, issued: dict[str, str]) -> bytes:
    """As `hash_links`, for JSON fields. There, `key` is nearly always the id of a record."""

    def is_secret(name: str, value: str) -> bool:
        is_token = "token" in name.lower() and not _PAGING_NAME.search(name)
        return is_token and bool(_RANDOM.search(value))

    return _hash_fields(_JSON_FIELD, content, is_secret, issued)


def _hash_fields(
    fields: re.Pattern[bytes],
    content: bytes,
    is_secret: Callable[[str, str], bool],
    issued: dict[str, str] | None,
) -> bytes:
    """A page's own content is mostly public, so here an ambiguous name alone is not enough."""

    def replace(field: re.Match[bytes]) -> bytes:
        name, text = field[2].decode(), field[3].decode(errors="replace")
        if len(text) < _SHORTEST_ISSUED or not may_be_credential(name):
            return field[0]
        value = unquote_plus(text)
        is_hidden = value == secrets.REDACTED.decode() or HASH.search(value)
        if is_hidden or not (is_credential(name) or is_secret(name, value)):
            return field[0]
        if issued is not None:
            issued[hashed(value)] = text
        return field[1] + hashed(value).encode()

    return fields.sub(replace, content)


def _spellings(values: Iterable[str]) -> dict[bytes, bytes]:
    """The hash of each value as it is, and as it is escaped for a URL or for JSON."""
    spellings = []
    for value in values:
        if len(value) >= _SHORTEST_ECHO and not HASH.search(value):
            in_json = json.dumps(value)[1:-1]
            spellings += [value, quote(value), quote_plus(value)]
            spellings += [in_json, in_json.replace("/", r"\/")]
    return {spelling.encode(): hashed(spelling).encode() for spelling in spellings}
