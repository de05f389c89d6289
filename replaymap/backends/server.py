"""Running the HTTP server, in one process or several."""

import contextlib
import gc
import multiprocessing
import signal
import socket
from collections.abc import Callable, Mapping

import uvicorn

from replaymap.backends.asgi import App, Route
from replaymap.backends.base import Backend
from replaymap.backends.connection import Connection
from replaymap.backends.hosts import is_loopback
from replaymap.backends.sessions import Session
from replaymap.backends.spec import BackendSpec
from replaymap.errors import InputError


def serve(
    spec: BackendSpec,
    *,
    host: str = "127.0.0.1",
    port: int = 8001,
    workers: int = 1,
    routes: Mapping[str, Route] | None = None,
    open_session: Callable[[Backend], Session] | None = None,
    on_ready: Callable[[str], None] = lambda url: None,
) -> None:
    """Serves until SIGINT or SIGTERM, and then commits whatever was recorded."""
    spec = spec.pinned()
    is_local = is_loopback(host)
    if spec.record and not is_local:
        raise InputError("--record spends your keys, so it is for loopback only: drop --host")
    with spec.open() as backend, listen(host, port) as listener:
        backend.prepare()
        app = App(backend, routes, open_session, is_local=is_local)
        # uvicorn raises the signal again once it has stopped, and this lets us close first.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        gc.freeze()  # Else each worker's collector walks, and so copies, all that is loaded.
        fork = multiprocessing.get_context("fork")
        others = [fork.Process(target=_work, args=(app, listener)) for _ in range(workers - 1)]
        try:
            for process in others:
                process.start()
            on_ready(url_of(listener))
            _work(app, listener)
        finally:
            for process in filter(lambda process: process.pid, others):
                process.terminate()
                process.join()


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # With the protocol named, asyncio turns Nagle's delay off on each connection.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"can't listen on {host}:{port}: {error.strerror}") from error
    listener.listen(2048)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _work(app: App, listener: socket.socket) -> None:
    parent = multiprocessing.parent_process()

    async def leave_if_orphaned() -> None:
        if parent and not parent.is_alive():
            server.should_exit = True

    config = uvicorn.Config(
        app,
        http=Connection,
        interface="asgi3",
        lifespan="off",
        ws="websockets-sansio" if app.open_session else "none",
        ws_ping_interval=None,  # A client that is busy generating may answer no ping.
        ws_per_message_deflate=False,  # Images are compressed already.
        log_config=None,
        access_log=False,  # URLs carry keys.
        proxy_headers=False,
        server_header=False,
        date_header=False,
        timeout_keep_alive=300,  # A policy can think for a long time between two calls.
        callback_notify=leave_if_orphaned,
        timeout_notify=1,
    )
    server = uvicorn.Server(config)
    with contextlib.suppress(KeyboardInterrupt):
        server.run([listener])
