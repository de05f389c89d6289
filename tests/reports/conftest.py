"""Headless Chromium, for tests marked `live`."""

import shutil

import pytest


@pytest.fixture(scope="session")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium")):
        pytest.skip("install chromium, which tests the reports")
    with playwright.sync_playwright() as driver:
        flags = ["--disable-gpu", "--disable-quic"]
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture
def browse(chromium):
    """Opens an HTML file as a Playwright page: `browse(path)`.

    The test fails if the page logs an error, opens a dialog or tries to load anything.
    """
    problems, contexts = [], []

    def open_page(path, **options):
        options = {"viewport": {"width": 1360, "height": 900}, "offline": True} | options
        contexts.append(chromium.new_context(**options))
        page, url = contexts[-1].new_page(), path.absolute().as_uri()
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: line.type == "error" and problems.append(line.text))
        page.on("dialog", lambda dialog: problems.append(dialog.message) or dialog.dismiss())
        page.on("request", lambda request: request.url != url and problems.append(request.url))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems
