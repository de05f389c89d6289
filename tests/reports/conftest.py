"""Headless Chromium, for tests marked `live`. Each runs at desktop and at phone width."""

import shutil

import pytest

from tests.reports.pages import LAYOUT_PROBLEMS


@pytest.fixture(scope="session")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("install chromium, which tests the pages")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="session", params=[1360, 375], ids=["desktop", "phone"])
def window(request, chromium):
    context = chromium.new_context(viewport={"width": request.param, "height": 800})
    context.set_default_timeout(20_000)
    yield context
    context.close()


@pytest.fixture
def browse(window):
    """Opens an HTML file, or a URL on loopback, as a Playwright page: `browse(path)`.

    The test fails if the page logs an error, opens a dialog or tries to load anything else, or if
    it ends with text that is clipped or broken within a word.
    """
    problems, pages = [], []

    def open_page(source):
        url = source if isinstance(source, str) else source.absolute().as_uri()
        pages.append(page := window.new_page())
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda asked: asked.url.startswith(url) or problems.append(asked.url))
        page.goto(url)
        return page

    yield open_page
    for page in pages:
        if not page.is_closed():
            problems += page.evaluate(LAYOUT_PROBLEMS)
            page.close()
    assert not problems
