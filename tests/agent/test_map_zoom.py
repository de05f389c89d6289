"""A system sets the zoom of its map tools."""

import pytest

import replaymap
from replaymap.agent.data_gaps import find_gaps
from replaymap.agent.tool import ToolCall
from replaymap.core.imagery import Picture
from replaymap.core.queries import MapView
from replaymap.errors import InputError
from replaymap.evaluation.coverage import coverage
from replaymap.geo.point import Point
from tests.support.scenery import flat, snapshot_of

HERE = Point(48.5, 7.7)


@pytest.mark.parametrize(("zoom", "span", "answers"), [(19, "100 m", False), (15, "1,600 m", True)])
def test_coarse_imagery_answers_at_a_coarse_zoom(tmp_path, zoom, span, answers):
    tile = Picture.of_ground("t", MapView(HERE, 14, 256, 256, "satellite"), flat("green"))
    backend = replaymap.ReplayBackend(snapshot_of(tmp_path, tile))
    options = {"tools": ["amap_satellite_map"], "satellite_zoom": zoom}
    system = replaymap.load_system("thinking-with-map", options)
    task = replaymap.Task(id="1", clue="A field", point=HERE)
    call = ToolCall("amap_satellite_map", {"latitude": HERE.lat, "longitude": HERE.lon})
    assert bool(replaymap.Rollout(system, task, backend).use(call).images) == answers
    assert f"the {span} or so" in system.filled("{tools}")
    assert find_gaps(backend, [(task, system)]).percent == 100 * (not answers)
    supply = coverage(backend.snapshot, [task], satellite_zoom=zoom).supply
    assert supply["satellite"].percent == 100 * answers


def test_a_zoom_is_checked():
    with pytest.raises(InputError, match="0 to 24"):
        replaymap.load_system("minimal", {"map_zoom": 25})
