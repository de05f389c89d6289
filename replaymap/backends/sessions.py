"""Sessions over WebSockets: state that lasts as long as one connection, and no longer."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from typing import Any, Final

IDLE_S: Final = 3600
"""A connection may wait through a whole update of the model."""

Event = dict[str, Any]
Receive = Callable[[], Awaitable[Event]]
Send = Callable[[Event], Awaitable[None]]
Session = Callable[[str | bytes], str | None]
"""Answers each message of one connection, or closes it by returning None."""


async def converse(session: Session, receive: Receive, send: Send, threads: Executor) -> None:
    """Runs a session until either side closes it. It answers in a thread, to hold up no other."""
    await receive()
    await send({"type": "websocket.accept"})
    loop, reason = asyncio.get_running_loop(), ""
    try:
        while True:
            async with asyncio.timeout(IDLE_S):
                event = await receive()
                if event["type"] == "websocket.disconnect":
                    return
                message = event.get("text") or event.get("bytes") or ""
                if (answer := await loop.run_in_executor(threads, session, message)) is None:
                    break
                await send({"type": "websocket.send", "text": answer})
    except TimeoutError:
        reason = f"the session was idle for {IDLE_S:,} s"
    except OSError:  # The client left before its answer was ready.
        return
    with contextlib.suppress(OSError):  # A timeout too: the client may have stopped reading.
        await asyncio.wait_for(send({"type": "websocket.close", "reason": reason}), 1)
