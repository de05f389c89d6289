import io

import pytest
from PIL import Image

from replaymap.core.messages import Reply, Request
from replaymap.drift.audit import audit
from replaymap.drift.review import Review
from replaymap.reports.drift import write_drift_report
from tests.drift.town import Scripted, Town, store

MARKUP = "Cafe </script><img src=x onerror=alert(1)>"


def report(folder, live):
    write_drift_report(Review(audit(folder / "snap", live)), folder / "drift.html")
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
def test_the_table_filters_and_the_map_picks(browse, tmp_path):
    page = browse(report(tmp_path, changed_town(tmp_path)))
    labels = page.locator("#list tbody td:nth-child(2)")
    assert labels.all_inner_texts() == ["Cafe F", "Cafe B", "Cafe A"]

    x, y = page.evaluate("map.pixel({lat: 39.9, lon: 116.4})")
    page.click("#map canvas", position={"x": x, "y": y})
    recorded, live = page.locator("#detail li.picked").all_inner_texts()
    assert (recorded[:6], live[: len(MARKUP)]) == ("Cafe A", MARKUP)

    page.click("button.kind[value=moved]")
    assert labels.all_inner_texts() == ["Cafe B"]
    assert "by 145 m" in page.inner_text("#detail")
    page.click("button.kind[value=moved]")
    page.fill("#search", "CAFÉ F")
    assert labels.all_inner_texts() == ["Cafe F"]
    assert page.evaluate("map.markers.length") == 1


@pytest.mark.live
def test_pictures_stand_side_by_side(browse, tmp_path):
    def tile(colour):
        Image.new("RGB", (256, 256), colour).save(content := io.BytesIO(), "PNG")
        return Reply(200, {"content-type": "image/png"}, content.getvalue())

    store(tmp_path / "snap", (Request("https://tile.openstreetmap.org/9/1/1.png"), tile("red")))
    page = browse(report(tmp_path, Scripted(lambda _: tile("blue"))), color_scheme="dark")
    old, new = page.locator("#detail img").all()
    assert old.get_attribute("src") != new.get_attribute("src")
    assert old.evaluate("img => img.decode().then(() => img.naturalWidth)") == 256
    assert old.bounding_box()["y"] == new.bounding_box()["y"]


@pytest.mark.live
def test_a_diff_has_the_same_page(browse, tmp_path, cli):
    changed_town(tmp_path).record(tmp_path / "later", "Cafe")
    cli("diff", tmp_path / "snap", tmp_path / "later", "--report", tmp_path / "diff.html")
    kinds = browse(tmp_path / "diff.html").locator("button.kind").all_inner_texts()
    assert kinds == ["removed 1", "moved 1", "renamed 1"]


@pytest.mark.live
def test_a_failed_audit_is_not_shown_as_a_pass(browse, tmp_path):
    Town().record(tmp_path / "snap")
    page = browse(report(tmp_path, Scripted(lambda _: Reply.of_error(400, "<b>No</b>"))))
    assert page.locator("#unreachable tr").count() == 10
    assert "%" not in page.inner_text("#rate b")
    assert "No change was found" not in page.inner_text("main")
