"""Headless Chromium, for tests marked `live`. Each runs at desktop and at phone width."""

import shutil

import pytest

from tests.reports.pages import LAYOUT_PROBLEMS


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("install chromium, which tests the pages")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def tab(chromium):
    """One for all tests, since starting a renderer takes longer than most of them."""
    page = chromium.new_page()
    page.set_default_timeout(20_000)
    return page


@pytest.fixture(params=[1360, 375], ids=["desktop", "phone"])
def browse(request, tab):
    """Opens an HTML file, or a URL on loopback, as a Playwright page: `browse(path)`.

    The test fails if the page logs an error, opens a dialog or tries to load anything else, or if
    it ends with text that is clipped or broken within a word.
    """
    problems, urls = [], []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda line: line.type == "error" and problems.append(line.text),
        "dialog": lambda dialog: problems.append(dialog.message) or dialog.dismiss(),
        "request": lambda asked: asked.url.startswith(tuple(urls)) or problems.append(asked.url),
    }

    def open_page(source):
        urls.append(source if isinstance(source, str) else source.absolute().as_uri())
        tab.goto(urls[-1])
        return tab

    tab.set_viewport_size({"width": request.param, "height": 800})
    for event, listener in listeners.items():
        tab.on(event, listener)
    yield open_page
    problems += tab.evaluate(LAYOUT_PROBLEMS)
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.goto("about:blank")
    assert not problems
