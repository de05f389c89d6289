"""One build gives a snapshot on which the three papers' systems play, with every tool answering."""

import re

import pytest

import replaymap
from replaymap.agent.policy import ScriptedPolicy
from replaymap.agent.syntax import Action, Hermes
from replaymap.agent.tool import ToolCall
from replaymap.ingest.build.layers import LAYERS
from replaymap.ingest.build.source import SOURCES
from tests.support.mirror import Files
from tests.support.upstream import Upstream

HERE = {"latitude": 43.7347, "longitude": 7.4215}
BOX = {"bbox_2d": [0, 0, 300, 300]}
# By tool, its arguments and something that its answer must say, or None for an image.
CALLS = {
    "image_zoom_in_tool": (BOX, None),
    "amap_input_tips": ({"query": "Stade Louis"}, "Stade Louis"),
    "amap_keyword_search": ({"query": "Musée océanographique"}, "céanographique"),
    "amap_poi_detail": ({}, "7.42"),
    "amap_static_map": (HERE, None),
    "amap_satellite_map": (HERE, None),
    "google_search": ({"query": "Szczecin seaport"}, "Poland"),
    "google_map_search": ({"query": "pupuseria"}, "43.73"),  # One of Overture's.
    "google_static_map": (HERE, None),
    "search_web": ({"query": "Szczecin seaport"}, "en.wikipedia.org/wiki/Szczecin"),
    "ROTATE": ({"degrees": 0}, None),  # The turns that follow add up to 180°, toward p1.
}


@pytest.fixture(scope="module")
def backend(sources, tmp_path_factory):
    server, folder = Upstream(Files(sources)), tmp_path_factory.mktemp("built") / "monaco"
    spec = replaymap.BuildSpec(["monaco"], upstreams=dict.fromkeys(SOURCES, server.url))
    try:
        built = replaymap.build(folder, spec, workers=1)
    finally:
        server.stop()
    assert [name for name in LAYERS if not built.read[name]] == []
    assert built.read["streets"] == {"panoramas": 5, "pictures": 5}
    return replaymap.ReplayBackend(folder)


@pytest.mark.parametrize(
    "name", ["thinking-with-map", "thinking-with-map-google", "geovista", "geoagent"]
)
def test_every_tool_answers(backend, data, name):
    system = replaymap.load_system(name, {"max_turns": 12, "satellite_zoom": 15})
    task = replaymap.Task(id="1", image=str(data / "photos/lund/01.jpg"))
    if name == "geoagent":
        task = replaymap.Task(id="1", panorama="panoramax:p2")
    tools = list(system.toolset)

    def reply(prompt):
        if not tools:
            return '{"action": "GUESS"}'
        tool = tools.pop(0)
        arguments = CALLS.get(tool.name, ({}, None))[0]
        if tool.name == "amap_poi_detail":
            arguments = {"query": re.search(r"id: (\w+)", prompt.messages[-1].text)[1]}
        return (Action if name == "geoagent" else Hermes)().write(ToolCall(tool.name, arguments))

    rollout = replaymap.Rollout(system, task, backend)
    (episode,) = replaymap.play([rollout], ScriptedPolicy("every tool", reply))
    answers = {turn.call.name: turn.observation for turn in episode.turns if turn.call}
    assert answers.keys() == {tool.name for tool in system.toolset}
    for tool, observation in answers.items():
        expected = CALLS.get(tool, ({}, None))[1]
        assert expected in observation.text if expected else observation.images, tool
