"""Starting a server, loading it with wrk, and charging it for the CPU time that it uses."""

import contextlib
import http.client
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil


@dataclass(frozen=True)
class Server:
    url: str
    processes: Sequence[psutil.Process]

    def cpu_s(self) -> float:
        family = {p for root in self.processes for p in (root, *root.children(recursive=True))}
        return sum(sum(process.cpu_times()[:4]) for process in family)


@contextlib.contextmanager
def started(*command: str | Path, patience_s: float = 600) -> Iterator[Server]:
    """Runs a command, in which {port} stands for a free port, and waits until it answers."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = [str(argument).replace("{port}", str(port)) for argument in command]
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            deadline = time.monotonic() + patience_s
            while not _answers(port):
                assert child.poll() is None, f"{arguments[0]} did not start"
                if time.monotonic() > deadline:
                    raise TimeoutError(f"not started after {patience_s} s")
                time.sleep(0.02)
            yield Server(f"http://127.0.0.1:{port}", [psutil.Process(child.pid)])
        finally:
            child.terminate()


def _answers(port: int) -> bool:
    connection = http.client.HTTPConnection("127.0.0.1", port)
    with contextlib.closing(connection), contextlib.suppress(ConnectionError):
        connection.request("GET", "/")
        return bool(connection.getresponse())
    return False


def replaymap_server(
    snapshot: Path | str, *flags: str
) -> contextlib.AbstractContextManager[Server]:
    return started(sys.executable, "-m", "replaymap", "serve", snapshot, "--port", "{port}", *flags)


def load(
    server: Server, paths: Sequence[str], seconds: int, connections: int
) -> tuple[float, float]:
    """Requests a second, and the server's CPU time for each in µs. Any error is fatal."""
    script = Path(__file__).with_suffix(".lua").with_stem("load")
    with tempfile.NamedTemporaryFile("w") as listing:
        listing.write("\n".join(paths))
        listing.flush()
        flags = ["-t1", f"-c{connections}", f"-d{seconds}s", "--timeout=60s", f"-s{script}"]
        before = server.cpu_s()
        report = subprocess.check_output(["wrk", *flags, server.url, listing.name], text=True)
    match = re.search(r"(\d+) requests in .*Requests/sec:\s+([\d.]+)", report, re.DOTALL)
    if not match or "Non-2xx" in report or "Socket errors" in report:
        raise RuntimeError(report)
    return float(match[2]), (server.cpu_s() - before) / int(match[1]) * 1e6


def steady_load(
    server: Server, paths: Sequence[str], *, warm_up_s: int = 2, connections: int = 32
) -> tuple[float, float]:
    """The medians of three runs of `load`, each on a third of the paths, after a warm-up."""
    load(server, paths[::-1], warm_up_s, connections)
    rates, costs = zip(*(load(server, paths[n::3], 3, connections) for n in range(3)), strict=True)
    return statistics.median(rates), statistics.median(costs)
