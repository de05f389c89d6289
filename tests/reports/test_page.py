import pytest
import shapely

from replaymap.reports.basemap import encode_polyline
from replaymap.reports.page import render_page
from tests.reports.pages import LAYOUT_PROBLEMS


def test_polylines_are_encoded_as_in_the_format_s_own_example():
    line = shapely.LineString([(-120.2, 38.5), (-120.95, 40.7), (-126.453, 43.252)])
    assert encode_polyline(line) == "_p~iF~ps|U_ulLnnqC_mqNvxq`@"


@pytest.mark.live
def test_the_layout_check_finds_clipped_and_broken_text(browse, tmp_path):
    (tmp_path / "page.html").write_bytes(render_page("base.html", title="Wide", notes=["Accuracy"]))
    page = browse(tmp_path / "page.html")
    assert page.evaluate(LAYOUT_PROBLEMS) == []
    page.add_style_tag(content=".notice { width: 50px } h1 { width: 9px; overflow: hidden }")
    page.add_style_tag(content="h1 { white-space: nowrap }")
    assert page.evaluate(LAYOUT_PROBLEMS) == ["clipped: Wide", "broken: Accuracy"]
    page.reload()
