import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
# Chromium would otherwise draw an address bar's pop-ups for each new visitor, in half a second.
UNSEEN = (
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,"
    "InitialWebUI,PreloadTopChromeWebUI,WebUIReloadButton,SpareRendererForSitePerProcess"
)
# Any call to another host then fails, and watching failures alone is far cheaper than watching all.
LOOPBACK_ONLY = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE *.localhost"


@pytest.fixture(scope="package")
def browser():
    path = os.environ.get("ARENA_TEST_BROWSER") or shutil.which("chromium")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=[UNSEEN, LOOPBACK_ONLY])
        yield launched
        launched.close()


@pytest.fixture
def visit(browser):
    """Open a URL as a new person, with no cookies. Fails the test if a page calls another host."""
    contexts, outside = [], []

    def watch(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            outside.append(request.url)

    def open_page(url=None, **options):
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.on("requestfailed", watch)
        if url:
            page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert outside == []
