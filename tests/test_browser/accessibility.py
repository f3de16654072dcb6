"""A page as axe-core, a screen reader and a narrow phone find it."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def expect_plain_page_accessible(page):
    # Without reduced motion, a colour would be measured as it fades from one scheme to the other.
    for scheme, rules in (("dark", {"runOnly": ["color-contrast"]}), ("light", {})):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        results = Axe().run(page, options={"resultTypes": ["violations"], **rules})
        assert results.violations_count == 0, results.generate_report()
    assert page.evaluate("document.documentElement.scrollWidth") == page.viewport_size["width"]


def expect_accessible(page):
    expect_plain_page_accessible(page)
    expect(page.get_by_role("status").get_by_test_id("status-tracker")).to_have_css(
        "display", "none"
    )
