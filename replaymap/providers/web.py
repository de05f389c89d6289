"""Any other host: exact replay of GET and HEAD."""

import hashlib
import re
from dataclasses import dataclass
from urllib.parse import quote, unquote, unquote_to_bytes

from msgspec import structs

from replaymap.core.messages import Reply, Request, split_url
from replaymap.core.terms import Terms
from replaymap.images import image_type
from replaymap.providers import ambiguous, secrets
from replaymap.providers.ambiguous import CREDENTIALS_VARIABLE, PUBLIC_VARIABLE
from replaymap.providers.base import Provider, Verdict
from replaymap.providers.secrets import HASH

_HAD_CREDENTIAL = {"authorization": ambiguous.hashed("any credential")}
"""Stands for whatever was dropped, as a request with no credential gets another reply."""
_BODY_DIGEST = re.compile(rb"sha256=[0-9a-f]{64}")


@dataclass(frozen=True)
class _Scrubbed:
    request: Request
    dropped: list[str]
    """The credentials that the request carried."""
    hashed: list[str]
    """The values that may be credentials."""


class Web(Provider):
    """The provider of all unknown hosts. See `ambiguous` for how credentials are recognised."""

    name = "web"
    terms = Terms(
        "each site's owner",
        "each site's own terms",
        restricted=True,
        note="Web pages are other people's work: check before you share them.",
    )
    secret_names = frozenset()  # A key is made from a request that is scrubbed already.

    def url_for(self, target: str) -> str:
        return target[1:] if target.startswith("/http://") else f"https:/{target}"

    def key(self, request: Request) -> str:
        # Whatever is declared public, so that a recording replays without that declaration.
        clean = self._scrubbed(request, keep_public=False).request
        host, path, query = split_url(clean.url)
        # By segment, as %2F is not a slash.
        path = "/".join(quote(unquote_to_bytes(part), safe="") for part in path.split("/"))
        address = f"{clean.url.partition(':')[0]}://{host}{path}?{self._key_query(query, [])}"
        headers = (f"{name}: {text.replace(' ', '')}" for name, text in clean.headers.items())
        return "\n".join(filter(None, [f"{clean.method} {address}", *headers, clean.body.decode()]))

    def _key_value(self, name: str, value: str) -> str:
        return value

    def judge(self, request: Request, reply: Reply) -> Verdict:
        verdict = super().judge(request, reply)
        # One site's refusal says nothing about the next site.
        return Verdict.SKIP if verdict is Verdict.STOP else verdict

    def scrub(self, request: Request) -> tuple[Request, list[str]]:
        scrubbed = self._scrubbed(request)
        return scrubbed.request, scrubbed.dropped + scrubbed.hashed

    def scrub_reply(self, request: Request, reply: Reply) -> Reply:
        return self.conceal(request, reply, {})

    def conceal(self, request: Request, reply: Reply, issued: dict[str, str]) -> Reply:
        """As `scrub_reply`. `issued` gets the values that the reply hands out, by their hashes."""
        scrubbed = self._scrubbed(request)
        dropped = scrubbed.dropped + secrets.issued_secrets(reply.headers)
        # In a spelling that can't be restored, a value is blanked unless it reads like a word.
        blanked = [v for v in scrubbed.hashed if secrets.looks_random(v) and not HASH.search(v)]

        def clean(content: bytes) -> bytes:
            content = ambiguous.hash_echoes(secrets.redact(content, dropped), scrubbed.hashed)
            content = secrets.redact(content, blanked)
            if image_type(content):
                return content
            return ambiguous.hash_json_tokens(ambiguous.hash_links(content, issued), issued)

        headers = {name: reply.headers[name] for name in self.kept_headers if name in reply.headers}
        if "content-type" in headers:
            content_type = secrets.redact(headers["content-type"].encode(), dropped + blanked)
            headers["content-type"] = content_type.decode()
        if location := headers.get("location"):
            location = clean(location.encode()).decode()
            headers["location"] = secrets.blank_fields(location, ambiguous.is_credential)
        return Reply(reply.status, headers, clean(reply.body), reply.source)

    def restore_reply(self, request: Request, reply: Reply) -> Reply:
        location = reply.headers.get("location", "")
        if b"HASHED-" not in reply.body and "HASHED-" not in location:
            return reply
        values = self._scrubbed(request, keep_public=False).hashed
        location = ambiguous.restore_echoes(location.encode(), values).decode()
        headers = reply.headers | ({"location": location} if location else {})
        body = ambiguous.restore_echoes(reply.body, values)
        return structs.replace(reply, headers=headers, body=body)

    def with_credential(self, request: Request) -> Request:
        return structs.replace(request, headers=request.headers | _HAD_CREDENTIAL)

    def without_credential(self, request: Request) -> Request:
        clean = self._scrubbed(request).request
        return structs.replace(clean, headers=dict(clean.headers.items() - _HAD_CREDENTIAL.items()))

    def hashed_fields(self, request: Request) -> dict[str, str]:
        """By name, the hashes that a request's URL and headers are matched on."""
        fields: dict[str, str] = {}

        def note(name: str, value: str) -> str:
            if HASH.fullmatch(value):
                fields[name] = fields.get(name, "") + value
            return value

        clean = self._scrubbed(request, keep_public=False).request
        ambiguous.rewrite_url(clean.url, note)
        for name in clean.headers.keys() - _HAD_CREDENTIAL.keys():
            note(name, clean.headers[name])
        return fields

    def _scrubbed(self, request: Request, *, keep_public: bool = True) -> _Scrubbed:
        host = split_url(request.url)[0]
        hashed: list[str] = []
        dropped = secrets.strip_url(request.url, ())[1]

        def conceal(name: str, value: str, *, is_suspect: bool = False) -> str | None:
            is_declared = ambiguous.is_declared(CREDENTIALS_VARIABLE, name, host)
            if ambiguous.is_credential(name) or is_declared:
                dropped.extend([value, value.replace(" ", "+"), value.removeprefix("Bearer ")])
                return None
            is_public = keep_public and ambiguous.is_declared(PUBLIC_VARIABLE, name, host)
            if is_public or value == secrets.REDACTED.decode():
                return value
            within = ambiguous.secrets_within(value)
            # A credential can also be part of the path, or of another value.
            is_repeat = any(one in value and secrets.looks_random(one) for one in dropped + hashed)
            if not (is_suspect or within or is_repeat or ambiguous.may_be_credential(name)):
                return value
            hashed.extend([value, value.replace(" ", "+"), *within])
            return ambiguous.hashed(value)

        asked = _content_headers(request)
        for name in asked:  # First, so that the URL's repeats of them are found.
            conceal(name, asked[name], is_suspect=not ambiguous.is_plain_header(name))
        dropped += secrets.header_secrets({"cookie": request.headers.get("cookie", "")})
        # The second pass finds the repeats that come before their named field.
        url = ambiguous.rewrite_url(request.url, conceal)
        url = ambiguous.rewrite_url(url, conceal) if any(dropped) or hashed else url
        headers = {
            name: kept
            for name, text in asked.items()
            if (kept := conceal(name, text, is_suspect=not ambiguous.is_plain_header(name)))
        }
        headers |= _HAD_CREDENTIAL if any(dropped) else {}
        dropped += [one for one in secrets.header_secrets(request.headers) if one not in hashed]
        body = request.body
        if body and not _BODY_DIGEST.fullmatch(body):
            hashed += ambiguous.secrets_within(unquote(body.decode(errors="replace")))
            body = b"sha256=" + hashlib.sha256(body).hexdigest().encode()
        dropped = [value for value in dict.fromkeys(dropped) if not HASH.search(value)]
        return _Scrubbed(Request(url, request.method, headers, body), dropped, hashed)


def _content_headers(request: Request) -> dict[str, str]:
    """The headers that may change the reply, in order of name.

    A byte range is not among them: it is never sent on, and HTTP allows the whole body in reply.
    """
    return {
        name: text
        for name, text in sorted(request.headers.items())
        if not (ambiguous.is_transport_header(name) or name == "cookie")
        if text not in ("", "*", "*/*") and not text.startswith("bytes=")
    }


class FirstWebKeys(Provider):
    """The keys under which version 0.1.0 stored other hosts' replies.

    They have no scheme and no headers, and leave out each value that may be a credential.
    """

    name = Web.name
    conceal_links = staticmethod(secrets.unsign)

    def _key_path(self, host: str, path: str) -> str:
        return host + super()._key_path(host, path)

    def _is_content(self, name: str, value: str) -> bool:
        return secrets.is_content(name, value)
