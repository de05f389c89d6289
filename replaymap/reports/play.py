"""`replaymap play`: an ordinary evaluation, whose policy is a person at a page on loopback."""

import contextlib
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Final

import msgspec

from replaymap.errors import InputError
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.evaluation.runs import open_run
from replaymap.reports.human import HumanPolicy, Move, controls
from replaymap.reports.page import render_page
from replaymap.reports.run import run_page
from replaymap.scoring.results import Results
from replaymap.snapshot.store import Snapshot

_MAX_MOVE_BYTES: Final = 100_000
_RESULTS_WAIT_S: Final = 15


def play(
    snapshot: Snapshot, plan: Plan, out: Path, *, port: int = 0, on_ready: Callable[[str], None]
) -> Results:
    """Returns when every episode is played. `on_ready` gets the page's URL, if any is left.

    Labels reach the browser only in the run's page, after the last episode: an earlier label would
    be a hint for the tasks that follow.
    """
    with _Server(port, plan, on_ready) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            human = server.human
            results = evaluate(snapshot, plan, human, out, progress=human.progress)
            if server.is_in_use:
                server.show_results(run_page(open_run(out), snapshot))
        finally:
            server.shutdown()
    return results


class _Server(ThreadingHTTPServer):
    def __init__(self, port: int, plan: Plan, on_ready: Callable[[str], None]) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.human = HumanPolicy(plan.system, lambda: on_ready(f"http://{self.hosts[0]}/"))
        self.hosts = [f"{name}:{self.server_port}" for name in ("127.0.0.1", "localhost")]
        self.page = render_page("play.html", title=plan.system.name, data=controls(plan.system))
        self.is_in_use = False
        self.results: bytes | None = None
        self.results_sent = threading.Event()

    def show_results(self, page: bytes) -> None:
        self.results = page
        self.human.show({"finished": True})
        self.results_sent.wait(_RESULTS_WAIT_S)


class _Handler(BaseHTTPRequestHandler):
    """GET / is the page, GET /state the prompt, and POST /move gives the next prompt."""

    server: _Server

    def do_GET(self) -> None:
        if self.path == "/":
            results = self.server.results
            self._send(HTTPStatus.OK, results or self.server.page, "text/html")
            if results:
                self.server.results_sent.set()
        elif self.path == "/state":
            self._send_state()
        else:
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")

    def do_POST(self) -> None:
        length = self.headers.get("content-length", "")
        if self.path != "/move":
            self._refuse(HTTPStatus.NOT_FOUND, "there is no such page")
        elif not length.isdecimal() or int(length) > _MAX_MOVE_BYTES:
            self._refuse(HTTPStatus.BAD_REQUEST, f"a move has at most {_MAX_MOVE_BYTES:,} bytes")
        else:
            try:
                move = msgspec.json.decode(self.rfile.read(int(length)), type=Move)
                self.server.human.submit(move)
            except (InputError, ValueError, RecursionError) as error:
                self._refuse(HTTPStatus.BAD_REQUEST, str(error))
            else:
                self._send_state()

    def log_message(self, format: str, *args: object) -> None:  # noqa: A002
        pass

    def parse_request(self) -> bool:
        """Refuses other sites' pages, and by `Host` those that rebind their name to loopback."""
        if not super().parse_request():
            return False
        host = self.headers.get("host")
        is_own = (
            host in self.server.hosts
            and self.headers.get("origin") in (None, f"http://{host}")
            and self.headers.get("sec-fetch-site") in (None, "none", "same-origin")
        )
        if not is_own:
            self._refuse(HTTPStatus.FORBIDDEN, "only the page of `replaymap play` may ask")
        return is_own

    def _send_state(self) -> None:
        self.server.is_in_use = True
        state = msgspec.json.encode(self.server.human.state())
        self._send(HTTPStatus.OK, state, "application/json")

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self._send(status, reason.encode(errors="replace"), "text/plain")

    def _send(self, status: HTTPStatus, body: bytes, media_type: str) -> None:
        self.send_response(status)
        self.send_header("content-type", f"{media_type}; charset=utf-8")
        self.send_header("content-length", str(len(body)))
        self.send_header("cache-control", "no-store")
        self.send_header("x-frame-options", "DENY")
        with contextlib.suppress(ConnectionError):  # The tab was closed.
            self.end_headers()
            self.wfile.write(body)
