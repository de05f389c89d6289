"""Request signatures, for the accounts at AMAP and Google that demand them.

A signature covers the whole query, so one request's is never valid for its next page.
"""

import base64
import hashlib
import hmac
import os

import msgspec

from replaymap.core.messages import Request, split_url
from replaymap.errors import InputError

AMAP_VARIABLE = "AMAP_SIGNING_SECRET"
GOOGLE_VARIABLE = "GOOGLE_MAPS_SIGNING_SECRET"


def signed_for_amap(request: Request) -> Request:
    """Adds `sig`: the MD5 of the sorted, decoded parameters followed by the secret."""
    if not (secret := _secret(request, AMAP_VARIABLE, "sig")):
        return request
    text = "&".join(f"{name}={value}" for name, value in sorted(request.params.items()))
    return _appended(request, "sig", hashlib.md5(f"{text}{secret}".encode()).hexdigest())


def signed_for_google(request: Request) -> Request:
    """Adds `signature`: the HMAC-SHA1 of the path and query, in URL-safe base64."""
    if not (secret := _secret(request, GOOGLE_VARIABLE, "signature")):
        return request
    try:
        key = base64.urlsafe_b64decode(secret)
    except ValueError:
        raise InputError(f"{GOOGLE_VARIABLE} is not URL-safe base64") from None
    # The signature is of the bytes that are sent, so the query is encoded first.
    request = request.with_params()
    _, path, query = split_url(request.url)
    digest = hmac.digest(key, f"{path}?{query}".encode(), "sha1")
    return _appended(request, "signature", base64.urlsafe_b64encode(digest).decode())


def _secret(request: Request, variable: str, parameter: str) -> str:
    """Empty for a request that is signed already."""
    return "" if parameter in request.params else os.environ.get(variable, "").strip()


def _appended(request: Request, name: str, value: str) -> Request:
    return msgspec.structs.replace(request, url=f"{request.url}&{name}={value}")
