import base64
import io
import subprocess
import sys

import anyio
import httpx
from mcp import Client
from PIL import Image

import replaymap
from replaymap.integrations.mcp import tool_server
from tests.support.examples import GUIDES, run_examples

POSITION = {"latitude": 60.1701, "longitude": 24.9441}


def ask(server, *calls, **options):
    """The official client's list of tools, and the result of each call."""

    async def session():
        async with Client(server, **options) as client:
            tools = (await client.list_tools()).tools
            return tools, *[await client.call_tool(*call) for call in calls]

    return anyio.run(session)


def test_a_mistake_is_told_to_the_model_and_a_miss_is_not_an_error():
    server = tool_server(replaymap.ReplayBackend("demo"), ["search"])
    calls = ("search", {}), ("google_static_map", POSITION), ("search", {"query": "zzqqxx"})
    tools, bare, unoffered, miss = ask(server, *calls)
    assert [(tool.name, tool.input_schema["required"]) for tool in tools] == [("search", ["query"])]
    assert (bare.is_error, unoffered.is_error, miss.is_error) == (True, True, False)
    assert bare.content[0].text == "Error: search needs the argument query."
    assert miss.meta["replaymap/source"] == "miss"


def test_http_serves_pictures_to_new_and_old_clients_but_not_to_web_pages():
    command = [sys.executable, "-m", "replaymap", "mcp", "demo", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = next(line for line in server.stderr if " at http" in line).split()[-1]
            for mode in ("auto", "legacy"):
                _, result = ask(url, ("amap_static_map", POSITION), mode=mode)
                picture = Image.open(io.BytesIO(base64.b64decode(result.content[0].data)))
                assert picture.size == (500, 500)
            assert httpx.post(url, json={}, headers={"origin": "http://a.test"}).status_code == 403
        finally:
            server.terminate()


def test_tools_that_it_cannot_offer_are_refused(cli):
    assert cli("mcp", "demo", "--tools", "search,serch").refuses("no tool is called 'serch'")
    assert cli("mcp", "demo", "--tools", "MOVE_FORWARD").refuses("street view")


def test_the_guide_over_standard_input(tmp_path):
    printed = run_examples(GUIDES / "mcp.md", tmp_path)
    assert "'amap_keyword_search'" in printed
    assert "Ateneum, Kaivokatu, Helsinki: 60.1700, 24.9441" in printed
    assert "image/jpeg" in printed
