import io
import os
import subprocess
import sys

import msgspec
import pytest
import shapely
from PIL import Image

from replaymap.core.imagery import Picture, Shape
from replaymap.core.messages import Reply, Request
from replaymap.core.records import Exchange, Place
from replaymap.drift.audit import audit
from replaymap.drift.review import Review
from replaymap.geo.point import Box
from replaymap.reports.drift import drift_page
from replaymap.snapshot.commit import commit
from tests.drift.town import Scripted, Town, store
from tests.reports.pages import is_in_view, selection, titles

MARKUP = "Cafe </script><img src=x onerror=alert(1)>"


def report(folder, live):
    (folder / "drift.html").write_bytes(drift_page(Review(audit(folder / "snap", live))))
    return folder / "drift.html"


def changed_town(folder, provider="nominatim"):
    town = Town(provider)
    town.record(folder / "snap", "Cafe")
    town.edit(0, name=MARKUP)
    town.edit(1, lat=39.904)
    del town.places[5]
    return town


@pytest.mark.parametrize(("provider", "restricted"), [("nominatim", False), ("google", True)])
def test_a_page_says_when_it_holds_restricted_content(provider, restricted, tmp_path):
    html = report(tmp_path, changed_town(tmp_path, provider)).read_text()
    assert ("holds restricted content" in html) == restricted
    assert "<img src=x" not in html


@pytest.mark.live
def test_a_change_is_found_by_kind_text_or_position_and_shown_on_the_map(browse, tmp_path):
    page = browse(report(tmp_path, changed_town(tmp_path)))
    assert titles(page) == ["Cafe F", "Cafe B", "Cafe A"]
    page.select_option("#kind", "moved")
    assert (titles(page), selection(page)) == (["Cafe B"], "Cafe B")
    assert "by 145 m" in page.inner_text("#detail")
    assert page.locator(".leaflet-tooltip").all_inner_texts() == ["Recorded", "Live"]
    page.select_option("#kind", "")

    page.evaluate("explorer.map.setView([0, 0], 15, { animate: false }) && null")
    page.click("#list .row:has-text('Cafe A')")
    assert is_in_view(page, 39.9, 116.4)
    recorded, live = page.locator("#detail li.selected").all_inner_texts()
    assert (recorded[:6], live[: len(MARKUP)]) == ("Cafe A", MARKUP)
    page.fill("#search", "CAFÉ")
    assert len(titles(page)) == 3


def test_a_request_is_shown_as_it_was_typed(tmp_path):
    town = Town()
    town.edit(0, name="Cafe Été")
    town.record(tmp_path / "snap", "Cafe Été")
    town.edit(0, lat=39.904)
    assert "q=Cafe Été " in report(tmp_path, town).read_text()


@pytest.mark.live
def test_images_stand_side_by_side(browse, tmp_path):
    def tile(colour):
        Image.new("RGB", (256, 256), colour).save(content := io.BytesIO(), "PNG")
        return Reply(200, {"content-type": "image/png"}, content.getvalue())

    store(tmp_path / "snap", (Request("https://tile.openstreetmap.org/9/1/1.png"), tile("red")))
    page = browse(report(tmp_path, Scripted(lambda _: tile("blue"))))
    old, new = page.locator("#detail img").all()
    assert old.get_attribute("src") != new.get_attribute("src")
    assert old.evaluate("img => img.decode().then(() => img.naturalWidth)") == 256
    assert old.bounding_box()["y"] == new.bounding_box()["y"]


@pytest.fixture
def versions(tmp_path):
    """The later one adds an image, a recording and a shape, and reissues a place."""
    cafe = Place("osm", "N1", "Cafe", 43.7, 7.4, "amenity=cafe", address_line="Allée Lazare")
    road = shapely.LineString([(7.4, 43.7), (7.401, 43.7)])
    extent = Box(43.7, 7.4, 43.7, 7.401)
    Image.new("RGB", (8, 8)).save(content := io.BytesIO(), "PNG")
    later = [
        msgspec.structs.replace(cafe, id="N2"),
        Shape("osm", "W1", category="highway=road", name=MARKUP, extent=extent, geometry=road.wkb),
        Picture("osm", "1", layer="road", content=content.getvalue(), extent=extent),
        Exchange("web", "1", url="https://example.org/a", status=200),
    ]
    commit(tmp_path / "before", [cafe])
    commit(tmp_path / "after", later)
    return tmp_path / "before", tmp_path / "after"


@pytest.mark.live
def test_a_diff_lists_every_table_and_says_how_it_is_filtered(browse, cli, versions, tmp_path):
    cli("diff", *versions, "--named", "--category", "amenity", "--report", tmp_path / "diff.html")
    page = browse(tmp_path / "diff.html")
    assert titles(page) == ["Cafe", "https://example.org/a", MARKUP, "Road image"]
    assert page.locator("#list .badge").all_inner_texts() == ["reissued", *["added"] * 3]
    assert "only named places of the category amenity" in page.inner_text("#filtered")
    assert page.locator("#counts .card").count() == 4
    page.fill("#search", "allee lazare")
    assert titles(page) == ["Cafe"]
    page.fill("#search", "")
    page.select_option("#table", "pictures")
    assert page.locator("#detail img").count() == 1


@pytest.mark.slow
def test_a_diff_s_report_is_written_even_if_nobody_reads_its_output(versions, tmp_path):
    read, write = os.pipe()
    os.close(read)
    command = [sys.executable, "-um", "replaymap", "diff", *versions, "--report", "diff.html"]
    subprocess.run(command, stdout=write, cwd=tmp_path, check=False)
    os.close(write)
    html = (tmp_path / "diff.html").read_text()
    assert "Road image" in html
    assert "No change was found" not in html
    assert "is filtered" not in html


@pytest.mark.live
def test_a_failed_audit_is_not_shown_as_a_pass(browse, tmp_path):
    Town().record(tmp_path / "snap")
    page = browse(report(tmp_path, Scripted(lambda _: Reply.of_error(400, "<b>No</b>"))))
    assert page.locator("#unreachable .entry").count() == 10
    assert "%" not in page.inner_text("#rate b")
    assert "No change was found" not in page.inner_text("main")
