"""Open pages in headless Chromium, where any request or console error fails the test."""

import shutil

import pytest

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, BROWSERS)), None)
    if path is None:
        pytest.skip("no Chromium on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=FLAGS)
        yield chromium
        chromium.close()


@pytest.fixture
def open_page(browser, tmp_path):
    """`open_page(page, width=1200)` gives a Playwright tab, once its charts are drawn.

    `page` is a page, a single chart, or the path of an HTML file.
    """
    context = browser.new_context(offline=True)
    opened, faults = [], []

    def on_request(request):
        if request.url not in opened and not request.url.startswith(("data:", "blob:")):
            faults.append(f"request for {request.url}")

    def on_console(message):
        if message.type == "error":
            faults.append(message.text)

    context.on("request", on_request)
    context.on("console", on_console)
    context.on("weberror", lambda error: faults.append(str(error.error)))

    def open_(page, width=1200):
        path = page
        if hasattr(page, "save"):
            page.save(path := tmp_path / f"page{len(opened)}.html")
        opened.append(path.as_uri())
        tab = context.new_page()
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(opened[-1])
        assert not faults
        tab.frames[-1].wait_for_selector("body[data-ready]", state="attached")
        return tab

    yield open_
    context.close()
    assert not faults
