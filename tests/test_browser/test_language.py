import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from arena.words import load_catalogue, shipped_languages
from tests.fake_endpoint import FakeEndpoint, says
from tests.pseudo_language import disguised, english_in, pseudo_settings
from tests.test_browser.accessibility import expect_accessible
from tests.test_browser.steps import NO_GUARD, PHONE, make_arena, models, pair, saved
from tests.test_faults.conftest import start  # noqa: F401

pytestmark = pytest.mark.sqlite
FEEDBACK = "[feedback]\ncomments = true\n"
SPILLING = """(buttons) => buttons.filter((button) => button.scrollWidth > button.clientWidth
    || button.offsetHeight > 60 || button.getBoundingClientRect().right > innerWidth)
    .map((button) => button.textContent)"""


@pytest.fixture
def serve(tmp_path, run, start):  # noqa: F811
    """Gives the address of an arena whose own texts and names have no Latin letters."""

    def address(settings):
        rows = [
            {"prompt": f"{n}?\n" * 40, "model": model, "response": f"{n} {len(model)}"}
            for n in range(4)
            for model in ("ж", "жж")
        ]
        pool = saved(pd.DataFrame(rows), tmp_path / "pool.jsonl")
        path = make_arena(tmp_path / "arena", run, pool, config=settings)
        return start("serve", path, "--port", 0).address()

    return address


def expect_no_english(page):
    """Nothing that is seen, or that a screen reader is given."""
    heard = re.sub(
        r"(?m)^\s*- (/url: .*|'?[a-z/]+)|\[[a-z].*?\]", "", page.locator("body").aria_snapshot()
    )
    assert english_in(f"{page.title()} {page.inner_text('body')} {heard}") == []


def test_no_english_is_left_in_pool_or_live_voting(serve, visit):
    with FakeEndpoint() as endpoint:
        sections = NO_GUARD + 'mode = "both"\nreveal = true\n' + FEEDBACK
        for name in ("щ", "щщ"):
            endpoint.script(name, *[says("1 2 3")] * 2)
            sections += models(**{f'"{name}"': endpoint.url})
        address, page = serve(pseudo_settings(sections)), visit(locale="en-US")
        page.route("**/theme.css*", lambda _: None)  # holds Gradio at its own loading screen
        page.goto(address, wait_until="commit")
        expect(page.locator("p.loading")).to_be_attached()
        assert english_in(page.inner_text("body")) == []
        page = visit(address, locale="en-US")
        pair(page)
        page.click("#arena-report-form summary")
        expect_no_english(page)
        page.route("**/gradio_api/run/**", lambda route: route.abort(), times=1)
        page.click("#arena-tie")
        expect(page.locator(".arena-status-warning")).to_be_visible()
        expect_no_english(page)
        page.click("#arena-model_a")
        expect(page.locator(".arena-revealed")).to_be_visible()
        expect_no_english(page)

        page.get_by_role("link", name=disguised("Live")).click()
        expect(page.locator(".arena-live")).to_be_visible()
        expect_no_english(page)
        for turn in (1, 2):
            page.fill("#arena-box textarea", f"{turn}?")
            page.click("#arena-send")
            expect(page.locator(".arena-open .arena-panes")).to_have_count(turn)
        expect_no_english(page)
        expect(page.locator("html")).to_have_attribute("lang", "qaa")


def test_arabic_has_a_and_its_button_on_the_right_and_keys_work_on_its_keyboard(serve, visit):
    markup = "<img src=x onerror=alert(1)> &amp; **1**"
    own = f'[words]\nbuttons.tie = "{markup}"\nstatus.saved = "{markup}"\n'
    page = visit(serve('language = "ar"\n' + NO_GUARD + FEEDBACK + own), locale="fr-FR")
    pair(page)
    assert page.evaluate("[document.documentElement.lang, document.dir]") == ["ar", "rtl"]
    for both in (".arena-pane", "#arena-model_a, #arena-model_b"):
        a, b = (one.bounding_box()["x"] for one in page.locator(both).all())
        assert a > b
    expect(page.locator("#arena-tie")).to_have_text(markup)
    page.dispatch_event("body", "keydown", {"key": "ش", "code": "KeyA"})
    expect(page.locator(".arena-status > :first-child")).to_have_text(markup)
    expect_accessible(page)


def test_every_language_s_buttons_fit_a_phone_and_a_desk(serve, visit):
    page = visit(serve('language = "de"\n' + NO_GUARD + FEEDBACK), **PHONE)
    pair(page)
    expect(page.get_by_role("heading", level=1)).to_have_text("Welche Antwort ist besser?")
    expect_accessible(page)
    for width in (360, 1366):
        page.set_viewport_size({"width": width, "height": 700})
        for words in map(load_catalogue, shipped_languages()):
            for last in ("buttons.skip", "live.new_battle"):
                labels = [words(f"buttons.{n}") for n in ("model_a", "model_b", "tie", "both_bad")]
                buttons = page.locator("#arena-choices button")
                relabel = "(all, labels) => all.forEach((one, i) => (one.textContent = labels[i]))"
                buttons.evaluate_all(relabel, [*labels, words(last)])
                assert buttons.evaluate_all(SPILLING) == []
