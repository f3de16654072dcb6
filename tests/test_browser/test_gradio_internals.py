"""Each undocumented behaviour of Gradio that the script and the style sheet rely on."""

import re

import pytest
from playwright.sync_api import expect

from arena.web.app import STATIC
from tests.fake_endpoint import FakeEndpoint
from tests.test_browser.steps import NO_GUARD, pair, vote
from tests.test_faults.conftest import arena, start  # noqa: F401

pytestmark = pytest.mark.sqlite


@pytest.fixture
def page(arena, start, visit):  # noqa: F811
    """The pool page of an arena with both modes, as Gradio adds a menu for the second."""
    with FakeEndpoint() as endpoint:
        models = "".join(f'[models.{name}]\nbase_url = "{endpoint.url}"\n' for name in "xy")
        (arena / "arena.toml").write_text(NO_GUARD + 'mode = "both"\n' + models)
        opened = visit(start("serve", arena, "--port", 0).address())
        pair(opened)
        yield opened


def test_the_client_sends_events_through_fetch_and_takes_a_reply_made_in_the_page(page):
    shown = pair(page)
    page.route("**/gradio_api/run/**", lambda route: route.abort(), times=1)
    with page.expect_request("**/gradio_api/run/**") as sent:
        page.get_by_role("button", name="Tie").click()
    expect(page.locator(".arena-status-warning")).to_be_visible()
    assert len(sent.value.post_data_json["data"]) == 2  # the token and the form
    assert pair(page) == shown
    vote(page, total=1)  # the reply left the token alone


def test_each_part_of_gradio_s_markup_that_is_restyled_is_there(page):
    css = (STATIC / "vote.css").read_text(encoding="utf-8")
    section = css.partition("/* Gradio's internals")[2].partition("/* The pair */")[0]
    selectors = " ".join(re.findall(r"^([^\s/}].*?) \{", section, re.MULTILINE))
    parts = set(re.findall(r"\.[a-z-]+|\[.*?\]|gradio-app", selectors))
    assert {".gradio-container", ".html-container"} < parts
    for part in sorted(parts):
        expect(page.locator(part).first).to_be_attached()
