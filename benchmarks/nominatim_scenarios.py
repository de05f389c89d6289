"""Nominatim's own API scenarios, run against `replaymap serve` on Nominatim's test extract.

python -m benchmarks.nominatim_scenarios CHECKOUT [--url SERVER] [-- PYTEST ARGUMENTS]

CHECKOUT is a clone of osm-search/Nominatim, whose steps and checks run unchanged. It needs
pytest-bdd and the `nominatim` extra, and no database.
"""

import argparse
import contextlib
import importlib
import os
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
import pytest

from benchmarks.servers import replaymap_server


class OverHttp:
    """A pytest plugin that sends the scenarios' requests to a URL, and counts the results."""

    def __init__(self, client: httpx.Client) -> None:
        self._client = client
        self.passed: Counter[str] = Counter()
        self.total: Counter[str] = Counter()

    def pytest_collection_finish(self) -> None:
        runner = importlib.import_module("utils.api_runner")

        async def send(endpoint: str, params: dict[str, Any], headers: dict[str, str]) -> Any:
            reply = self._client.get(endpoint, params=params, headers=headers)
            return runner.APIResponse(endpoint, reply.status_code, reply.text, reply.headers)

        runner.APIRunner.create_engine_http = lambda *_: send
        # Otherwise the suite would import its database into this machine's PostgreSQL.
        importlib.import_module("utils.db").DBManager.check_for_db = lambda *_: True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" or report.failed:
            endpoint = report.nodeid.partition("features/api/")[2].partition("/")[0]
            self.total[endpoint] += 1
            self.passed[endpoint] += report.passed


@contextlib.contextmanager
def served(checkout: Path, scratch: Path) -> Iterator[str]:
    extract = checkout / "test/testdb/apidb-test-data.pbf"
    command = [sys.executable, "-m", "replaymap", "import", str(scratch / "s"), str(extract)]
    subprocess.run(command, check=True)
    with replaymap_server(scratch / "s") as server:
        yield f"{server.url}/nominatim"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkout", type=Path)
    parser.add_argument("--url", help="a running server to test instead")
    parser.add_argument("pytest_arguments", nargs="*", default=["--tb=no", "--no-summary"])
    arguments = parser.parse_intermixed_args()
    checkout = arguments.checkout.absolute()
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["PGHOST"] = str(scratch)  # No server listens there.
        url = arguments.url or stack.enter_context(served(checkout, scratch))
        plugin = OverHttp(stack.enter_context(httpx.Client(base_url=url, trust_env=False)))
        stack.enter_context(contextlib.chdir(checkout))
        flags = ["-q", "--nominatim-api-engine=http", "-pno:cacheprovider", "-pno:replaymap"]
        pytest.main(["test/bdd/test_api.py", *flags, *arguments.pytest_arguments], [plugin])
    if not plugin.total:
        raise SystemExit(f"{checkout} has no scenarios that could be run")
    print("\n| Endpoint | Scenarios | Passed |\n|---|---|---|")
    for endpoint, total in sorted(plugin.total.items()):
        print(f"| `/{endpoint}` | {total} | {plugin.passed[endpoint]} |")
    print(f"| All | {plugin.total.total()} | {plugin.passed.total()} |")


if __name__ == "__main__":
    main()
