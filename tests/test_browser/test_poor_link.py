"""The pool and live journeys with 600 ms of delay, a stall, a lost reply and a restart."""

from types import SimpleNamespace

import pandas as pd
import pytest
from playwright.sync_api import expect

from arena import Arena
from tests.fake_endpoint import FakeEndpoint, fails, says
from tests.pools import pool
from tests.processes import Server
from tests.test_browser.link import Link
from tests.test_browser.steps import (
    ask,
    expect_votes,
    make_arena,
    models,
    pair,
    press,
    saved,
    send,
    vote,
)

GUARD_MS = 2000
guarded = pytest.mark.parametrize("guard_ms", [GUARD_MS])
CONFIG = """[voting]
mode = "both"
click_guard_seconds = {}
[feedback]
reasons = ["Clearer"]
comments = true
"""
ENDLESS = says(["more words "] * 5000, pause=0.02)


@pytest.fixture
def guard_ms():
    return 0


@pytest.fixture
def site(tmp_path, run, visit, guard_ms):
    with FakeEndpoint() as endpoint:
        config = CONFIG.format(guard_ms / 1000) + models(left=endpoint.url, right=endpoint.url)
        path = make_arena(tmp_path / "a", run, saved(pool(), tmp_path / "p.jsonl"), config=config)

        def comments():
            run("export", "comments", tmp_path / "said.json", "--dir", path)
            return list(pd.read_json(tmp_path / "said.json").comment)

        def script(*behaviours):
            for name in ("left", "right"):
                endpoint.script(name, *behaviours)

        with Server("serve", path) as server, Link(server.url) as link:
            page = visit()
            page.clock.install()
            status = page.locator("#arena-status[role=status]")
            yield SimpleNamespace(**locals())


def read(page):
    """The pair, once it has been on show for longer than the click guard."""
    shown = pair(page)
    page.wait_for_timeout(GUARD_MS)
    return shown


def test_a_pool_voter_is_told_the_truth_and_loses_nothing(site):
    page, link, status = site.page, site.link, site.status
    comment = page.get_by_label("Comment")
    page.goto(link.url)
    pair(page)
    link.delay = 0.3
    vote(page, total=1)
    expect(status).to_contain_text("Vote saved")

    pair(page)
    link.stalled = True
    press(page, "Tie")
    expect(status).to_contain_text("Sending")
    expect(status).not_to_contain_text("Vote saved")
    press(page, "B is better")
    page.clock.fast_forward(5000)
    expect(status).to_contain_text("connection is slow")
    link.stalled = False
    expect_votes(page, 2)

    shown = pair(page)
    link.losing = True
    press(page, "B is better")
    expect(status).to_contain_text("your vote may not have been saved")
    link.losing = False
    assert pair(page) == shown
    comment.fill("An afterthought")
    vote(page, "B is better", total=3)
    expect(status).to_contain_text("Vote saved")

    pair(page)
    page.get_by_text("Report this pair").click()
    page.get_by_label("What is wrong with it?").fill("Cut off")
    link.stalled = True
    press(page, "Send report and move on")
    expect(status).to_contain_text("Sending")
    page.clock.fast_forward(21_000)
    expect(status).to_contain_text("your report may not have been saved")
    link.stalled = False  # the first copy arrives after all
    press(page, "Send report and move on")
    expect(status).to_contain_text("Reported")
    assert list(Arena(site.path).votes().winner) == ["model_a", "tie", "model_b"]
    assert site.comments() == ["An afterthought", "Cut off"]


@guarded
def test_the_click_guard_runs_from_when_the_pair_is_shown(site):
    page = site.page
    page.goto(site.link.url)
    read(page)
    # Clicked in the very moment that it is drawn, long after the server dealt it.
    page.evaluate("""() => new MutationObserver((_, observer) => {
        if (!document.querySelector(".arena-vote-count")) return;
        observer.disconnect();
        setTimeout(() => document.getElementById("arena-model_b").click());
    }).observe(document.body, {childList: true, subtree: true})""")
    site.link.delay = GUARD_MS / 1000
    press(page, "A is better")
    expect(site.status).to_contain_text("just as this pair appeared")
    site.link.delay = 0
    read(page)
    vote(page, "Tie", total=2)
    assert list(Arena(site.path).votes().winner) == ["model_a", "tie"]


@guarded
def test_typing_through_a_send_is_not_taken_and_casts_no_vote(site):
    page, comment = site.page, site.page.get_by_label("Comment")
    page.goto(site.link.url)
    read(page)
    comment.fill("Sent")
    site.link.stalled = True
    press(page, "Tie")
    expect(site.status).to_contain_text("Sending")
    page.get_by_text("Clearer").click()
    comment.click()
    page.keyboard.type(" too late")
    expect(comment).to_have_value("Sent")
    expect(page.get_by_label("Clearer")).not_to_be_checked()

    # The typist goes on, by the page's own timer, until the click guard is well past.
    page.evaluate("""() => { window.typist = setInterval(() => document.activeElement
        .dispatchEvent(new KeyboardEvent("keydown", {key: "a", bubbles: true})), 50) }""")
    site.link.stalled = False
    expect_votes(page, 1)
    page.wait_for_timeout(GUARD_MS + 500)
    page.evaluate("clearInterval(typist)")
    expect(site.status).to_contain_text("Vote saved")
    comment.press_sequentially("Next")
    page.keyboard.press("Tab")
    page.keyboard.press("b")
    expect_votes(page, 2)
    assert list(Arena(site.path).votes().winner) == ["tie", "model_b"]
    assert site.comments() == ["Sent", "Next"]


def test_a_very_long_paste_is_kept_and_the_limit_is_named(site):
    page, comment = site.page, site.page.get_by_label("Comment")
    page.goto(site.link.url)
    pair(page)
    comment.fill("x" * 25_000)
    press(page, "Tie")
    expect(site.status).to_contain_text("25,000 characters, and the limit is 1,000")
    expect(comment).to_have_value("x" * 25_000)
    comment.fill("😀" * 1000)
    vote(page, total=1)
    assert site.comments() == ["😀" * 1000]


def test_a_failed_prompt_stays_away_once_it_is_reworded(site):
    page, box = site.page, site.page.get_by_label("Your prompt")
    site.script(fails(400))
    page.goto(site.link.url + "live")
    ask(page, "Refused")
    expect(site.status).to_contain_text("could not be completed")
    expect(box).to_have_value("Refused")
    site.script(says("An answer."))
    ask(page, "Reworded")
    assert pair(page) == ["An answer."] * 2
    expect(box).to_have_value("")


def test_drafts_and_undo_outlast_a_reload_and_a_second_tab(site):
    page, comment = site.page, site.page.get_by_label("Comment")
    page.goto(site.link.url)
    first = pair(page)
    comment.fill("On the first")
    vote(page, total=1)
    second = pair(page)
    comment.fill("On the second")
    page.reload()
    expect(comment).to_have_value("On the second")
    site.link.losing = True
    page.get_by_role("button", name="Undo").click()
    expect(site.status).to_contain_text("may not have been undone")
    site.link.losing = False
    page.reload()
    expect(comment).to_have_value("On the first")
    assert pair(page) == first
    vote(page, total=1)
    assert pair(page) == second
    expect(comment).to_have_value("On the second")

    other = page.context.new_page()
    other.goto(site.link.url)
    expect(other.get_by_label("Comment")).to_have_value("On the second")
    pair(other)
    vote(other, total=2)
    comment.fill("From the stale tab")
    vote(page, "Tie", total=2)
    expect(site.status).to_contain_text("already voted")
    assert site.comments() == ["On the first", "On the second\n\nFrom the stale tab"]


def test_a_live_voter_is_told_the_truth_and_loses_nothing(site):
    page, link, status = site.page, site.link, site.status
    box = page.get_by_label("Your prompt")
    site.script(says("First answer."), says("Second answer."), ENDLESS)
    page.goto(link.url + "live")
    expect(page.get_by_text("Ask two anonymous models")).to_be_visible()
    link.delay = 0.3
    page.context.set_offline(True)
    ask(page, "One")
    expect(status).to_contain_text("your prompt may not have been sent")
    page.context.set_offline(False)
    expect(box).to_have_value("One")

    link.stalled = True
    send(page)
    expect(status).to_contain_text("Sending")
    box.press_sequentially("Two")
    link.stalled = False
    assert pair(page) == ["First answer."] * 2
    expect(box).to_have_value("Two")

    link.losing = True
    send(page)
    expect(status).to_contain_text("your prompt may not have been sent")
    link.losing = False
    send(page)
    expect(page.locator(".arena-open .arena-pane")).to_have_count(4)
    expect(box).to_have_value("")
    assert len(site.endpoint.requests) == 4

    ask(page, "Three")
    expect(page.locator(".arena-writing")).to_contain_text("more words")
    link.losing = True
    expect(status).to_contain_text("cannot be reached")
    link.losing = False
    expect(status).not_to_contain_text("cannot be reached")
    press(page, "Stop")
    vote(page, "Tie", total=1)
    assert len(Arena(site.path).votes()) == 1


def test_a_prompt_returns_to_its_box_after_a_restart_or_a_failure(site):
    page, box = site.page, site.page.get_by_label("Your prompt")
    site.script(ENDLESS, fails(402))
    page.goto(site.link.url + "live")
    ask(page, "Sent")
    expect(page.locator(".arena-writing")).to_contain_text("more words")
    box.fill("Typed meanwhile")
    site.server.kill()
    expect(site.status).to_contain_text("cannot be reached")
    site.server.start()
    expect(site.status).to_contain_text("could not be completed")
    expect(box).to_have_value("Sent\n\nTyped meanwhile")

    box.fill("Edited")
    page.reload()
    expect(site.status).to_contain_text("could not be completed")
    expect(box).to_have_value("Edited")
    with page.expect_response("**/run/**"):
        send(page)
    page.goto(site.link.url + "leaderboard")
    other = page.context.new_page()
    other.goto(site.link.url + "live")
    expect(other.locator("#arena-status")).to_contain_text("could not be completed")
    expect(other.get_by_label("Your prompt")).to_have_value("Edited")
