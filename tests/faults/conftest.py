import asyncio
import shutil
from types import SimpleNamespace

import httpx
import pytest

from replaymap.agent.systems import load_system
from replaymap.agent.task_files import save_tasks
from replaymap.backends.asgi import App
from replaymap.core.imagery import Panorama, Picture
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Page, Place
from replaymap.datasets.synthetic import make_tasks
from replaymap.evaluation.evaluate import evaluate
from replaymap.evaluation.plan import Plan
from replaymap.integrations.thinking_with_map import routes
from replaymap.providers.registry import provider_named
from replaymap.snapshot.commit import commit
from tests.support.scenery import flat, shape, snapshot_of

SEARCH = "https://nominatim.openstreetmap.org/search?format=jsonv2&q="
SHOPS = ("Aalto Bakery", "Birch Books", "Cedar Cycles")


def found(name):
    """Nominatim's reply to a search for a shop."""
    result = {"osm_type": "node", "osm_id": 9, "lat": "0.0005", "lon": "0", "display_name": name}
    return Reply.of_json([result])


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A synthetic snapshot with rows in every table, a later edition, tasks and a run."""
    folder = tmp_path_factory.mktemp("town")
    address = {"road": "High Street", "city": "Nullton", "country": "Null"}
    rows = [
        *(
            Place("osm", f"N{n}", name, n * 1e-4, 0, "shop=books", address=address, rank=30)
            for n, name in enumerate(SHOPS, 1)
        ),
        shape("LINESTRING (-99 0, 99 0)", highway="primary", name="High Street"),
        Page("wikipedia", "1", "https://example.org/birch", "Birch", "Birch Books sells books."),
        Panorama("mapillary", "1", lat=0, lon=0, heading=0, spherical=True),
        Picture.of_street("mapillary:1", flat("blue", (64, 32)), heading=0),
        provider_named("nominatim").exchange(Request(f"{SEARCH}elm"), found("Elm Eats"), 0),
    ]
    snapshot = snapshot_of(folder / "snap", *rows)
    commit(shutil.copytree(folder / "snap", folder / "later"), [Place("osm", "N1", "Alder Arts")])
    tasks = make_tasks(snapshot, "shops", "all", 2, folder / "tasks/images", clues=True)
    save_tasks(tasks, folder / "tasks/all.jsonl")
    evaluate(folder / "snap", Plan(tasks, load_system("minimal")), "baseline", folder / "run")
    paths = {name: folder / name for name in ("snap", "later", "run")}
    return SimpleNamespace(**paths, tasks=folder / "tasks/all.jsonl")


@pytest.fixture(scope="session")
def served():
    """The server without its socket: `served(backend)(target, body)`. A body makes it a POST."""
    with asyncio.Runner() as runner:

        def client_of(backend):
            transport = httpx.ASGITransport(App(backend, routes(remember=False)))
            client = httpx.AsyncClient(transport=transport, base_url="http://localhost")
            return lambda target, body=b"", headers=None: runner.run(
                client.request("POST" if body else "GET", target, content=body, headers=headers)
            )

        yield client_of
