"""What the browser tests ask of a page."""

from pathlib import Path

LAYOUT_PROBLEMS = (Path(__file__).parent / "layout_problems.js").read_text()
MARKUP = "</script><img src=x onerror=alert(1)><b>Elm</b>"


def titles(page):
    """Of the list's rows."""
    return [text.partition("\n")[0] for text in page.locator("#list .row").all_inner_texts()]


def labels(page, kind, within="#map"):
    return page.locator(f"{within} .map-label.{kind}").all_text_contents()


def is_in_view(page, lat, lon):
    return page.evaluate("point => explorer.map.getBounds().contains(point)", [lat, lon])


def click_map(page, lat, lon):
    page.locator("#map").scroll_into_view_if_needed()
    pixel = page.evaluate("point => explorer.map.latLngToContainerPoint(point)", [lat, lon])
    page.click("#map", position=pixel)


def selection(page):
    """The title that the list and the detail view agree on."""
    title = page.text_content("#detail h2")
    assert page.text_content("#list [aria-current=true]").startswith(title)
    return title
