import io
import random

import pytest
from PIL import Image

from replaymap.core.imagery import Panorama, Picture
from replaymap.core.records import Place
from replaymap.geo.point import Box
from replaymap.reports import footprints, snapshot
from replaymap.snapshot.commit import commit
from replaymap.snapshot.store import open_snapshot
from tests.reports.pages import MARKUP, is_in_view, labels, selection, titles


def scattered(count, lat, lon, degrees, name="Shop"):
    rng = random.Random(0)
    spots = ((lat + rng.random() * degrees, lon + rng.random() * degrees) for _ in range(count))
    return [Place("osm", f"{name}{n}", f"{name} {n}", *spot) for n, spot in enumerate(spots)]


def tile(name, extent):
    Image.new("RGB", (8, 8)).save(content := io.BytesIO(), "PNG")
    return Picture("landsat", name, layer="satellite", content=content.getvalue(), extent=extent)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("snapshot")
    rows = [
        *scattered(600, 43.73, 7.42, 0.01),
        Place("osm", "stray", "Sea border", 43.6, 7.5),
        Place("osm", "markup", MARKUP, 43.735, 7.425, address_line="Rue Séraphin"),
        Place("osm", "nowhere", "No position"),
        Panorama("synthetic", "1", lat=60.17, lon=24.94),
        tile("fine", Box(24, -78.5, 25.5, -77)),
        tile("overview", Box(21, -90, 41, -67.5)),
    ]
    commit(folder / "snap", rows, message=MARKUP)
    return open_snapshot(folder / "snap")


def test_areas_are_named_and_neither_strays_nor_overviews_widen_them(mixed):
    monaco, bahamas, helsinki = footprints.covered_areas(footprints.footprints(mixed))
    assert (monaco.name, monaco.counts) == ("Monaco", {"osm places": 602})
    assert monaco.box.south > 43.72
    assert (bahamas.name, bahamas.counts) == ("In Bahamas", {"landsat satellite images": 2})
    assert bahamas.box == Box(24, -78.5, 25.5, -77)
    assert (helsinki.name, helsinki.counts) == ("Helsinki, Finland", {"synthetic panoramas": 1})


def test_a_page_does_not_grow_with_the_snapshot_and_says_that_it_samples(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshot, "_MOST_SAMPLED", 100)
    monkeypatch.setattr(footprints, "_MOST_CELLS", 100)
    sizes = []
    for count in (500, 5000):
        commit(tmp_path / "snap", scattered(count, 46, 2, 2))
        (tmp_path / "page.html").write_bytes(
            snapshot.snapshot_page(open_snapshot(tmp_path / "snap"))
        )
        sizes.append(len(html := (tmp_path / "page.html").read_text()))
    assert sizes[1] - sizes[0] < 2000
    assert "searches 100 of the 5,000 places" in html
    assert "In France" in html


@pytest.mark.live
def test_a_page_shows_each_area_and_layer_and_lists_every_place(browse, mixed, tmp_path):
    (tmp_path / "page.html").write_bytes(snapshot.snapshot_page(mixed))
    page = browse(tmp_path / "page.html")
    assert "Monaco" in labels(page, "town", "#coverage")
    page.click("#areas .row:has-text('In Bahamas')")
    assert "Nassau" in labels(page, "town", "#coverage")
    assert page.inner_text("#layers label:has(:checked)") == "landsat satellite images (2)"
    assert page.locator("#layers label").count() == 3
    assert page.locator("#coverage .leaflet-overlay-pane path[d*=L]").count() == 1

    assert not page.is_visible("#sampled")
    for _ in range(5):
        page.click("#next")
    assert page.inner_text("#count") == "251–300 of 603"
    page.fill("#search", "rue seraphin")
    assert (titles(page), selection(page)) == ([MARKUP], MARKUP)
    assert is_in_view(page, 43.735, 7.425)
    assert page.locator("img[src=x], b:text-is('Elm')").count() == 0
