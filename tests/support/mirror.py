"""A file server's answers, for `Upstream`: ranges, ETags, and the faults of real servers."""

import hashlib
import re
from urllib.parse import unquote, urlsplit

from replaymap.core.messages import Reply


class Files(dict):
    """Content by path. A text is a redirect, and a function answers for itself."""

    has_ranges = True

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.sent = []
        """The path, start and length of each body."""

    def __call__(self, request):
        path = unquote(urlsplit(request.url).path)
        content = self.get(path)
        content = content(request) if callable(content) else content
        if content is None:
            return Reply(404, {}, b"")
        if isinstance(content, str):
            return Reply(302, {"location": content}, b"")
        headers = {
            "etag": f'"{hashlib.sha1(content).hexdigest()}"',
            "last-modified": "Tue, 03 Mar 2026 10:00:00 GMT",
        }
        span = re.fullmatch(r"bytes=(\d+)-(\d+)", request.headers.get("range", ""))
        start, status, body = 0, 200, content
        if span and self.has_ranges:
            start, status = int(span[1]), 206
            body = content[start : int(span[2]) + 1]
            headers["content-range"] = f"bytes {start}-{start + len(body) - 1}/{len(content)}"
        self.sent.append((path, start, len(body)))
        return Reply(status, headers, body)

    def bytes_sent(self, suffix=""):
        return sum(length for path, _, length in self.sent if path.endswith(suffix))


def cut(reply, length):
    """A reply whose connection is lost after some of its body."""
    headers = {"content-length": len(reply.body), **reply.headers}
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    return f"HTTP/1.1 {reply.status} OK\r\n{head}\r\n".encode() + reply.body[:length]
