"""uvicorn's HTTP connection, made cheaper and bounded in memory."""

import asyncio
from typing import Any, Final
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES: Final = 2**20


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: Any) -> None:
        self._head_bytes = 0
        gathering: Any = _GatheringTransport(transport, self.loop)
        super().connection_made(gathering)

    def connection_lost(self, exc: Exception | None) -> None:
        # After a reset, uvicorn would leave the idle timer running, and it keeps all this alive.
        super().connection_lost(None)

    def data_received(self, data: bytes) -> None:
        if not data.isascii() and not (self.cycle and self.cycle.more_body):
            # curl sends a URL's UTF-8 as it is, which the parser would refuse.
            line, newline, rest = data.partition(b"\n")
            data = quote_from_bytes(line, safe=bytes(range(128))).encode() + newline + rest
        before = self.scope
        super().data_received(data)
        # uvicorn makes a request's scope as its head begins, and its cycle as that ends.
        self._head_bytes = len(data) + (self._head_bytes if self.scope is before else 0)
        in_head = self.cycle is None or self.cycle.scope is not self.scope
        if in_head and self._head_bytes > MAX_HEAD_BYTES:
            self.send_400_response(f"a request's head may have at most {MAX_HEAD_BYTES:,} bytes")


class _GatheringTransport:
    """uvicorn writes a head and a body apart, and a write costs more than a replay does."""

    def __init__(self, transport: asyncio.Transport, loop: asyncio.AbstractEventLoop) -> None:
        self._transport, self._loop = transport, loop
        self._pieces: list[bytes] = []
        self.is_closing = transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, piece: bytes) -> None:
        if not self._pieces:
            self._loop.call_soon(self._flush)
        self._pieces.append(piece)

    def close(self) -> None:
        self._flush()
        self._transport.close()

    def _flush(self) -> None:
        if not self.is_closing():
            self._transport.write(b"".join(self._pieces))
        self._pieces.clear()
