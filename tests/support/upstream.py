"""A stand-in provider on loopback, for faults and for providers that can't be reached."""

import socket
import struct
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from replaymap.core.messages import Reply, Request

RESET = object()
"""As a piece of a reply, resets the connection."""


class Upstream(ThreadingHTTPServer):
    """Calls `answer(request)`, which returns a Reply, raw bytes or pieces, or None to hang up."""

    request_queue_size = 512

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.requests = []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients that hang up early are part of many tests."""

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def respond(self):
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0)))
        request = Request(self.server.url + self.path, self.command, headers, body)
        self.server.requests.append(request)
        reply = self.server.answer(request)
        if not isinstance(reply, Reply):
            for piece in [reply] if isinstance(reply, bytes) else reply or ():
                self.reset() if piece is RESET else self.wfile.write(piece)
            self.close_connection = True
            return
        self.send_response(reply.status)
        for name, value in {"content-length": len(reply.body), **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(reply.body)

    def reset(self):
        self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self.rfile.close()
        self.connection.close()

    do_GET = do_HEAD = do_POST = do_PUT = respond  # noqa: N815

    def log_message(self, *_):
        pass
