import json
import os

import pytest
from playwright.sync_api import expect

from tests.fake_endpoint import FakeEndpoint, fails, says
from tests.pools import pool
from tests.processes import Server
from tests.test_browser.accessibility import expect_accessible
from tests.test_browser.steps import NO_GUARD, PHONE, ask, make_arena, models, pair, saved, vote

EVERY_PART = """mode = "both"
[study]
instructions = "Read both."
[feedback]
reasons = ["Clearer"]
comments = true
"""


def test_a_voter_votes_chats_stops_and_meets_a_failure_on_accessible_pages(tmp_path, run, visit):
    with FakeEndpoint() as endpoint:
        endless = says(["more words "] * 5000, pause=0.02)
        endpoint.script("zz_canary", says("### Use List<String>"), endless, fails(402, "Acme"))
        endpoint.script("zz_linnet", says("I am zz_linnet."), endless, says("Fine."))
        config = NO_GUARD + EVERY_PART + models(zz_canary=endpoint.url, zz_linnet=endpoint.url)
        path = make_arena(tmp_path / "a", run, saved(pool(), tmp_path / "p.jsonl"), config=config)
        with Server("serve", path) as server:
            page = visit(server.url, **PHONE)
            page.get_by_role("button", name="Start voting").click()
            pair(page)
            vote(page, total=1)
            expect_accessible(page)
            links = page.locator(".arena-nav a:visible")
            expect(links).to_have_text(["Vote", "Live", "Instructions", "Leaderboard"])
            assert len({link.bounding_box()["y"] for link in links.all()}) == 1
            page.get_by_role("link", name="Live").click()
            expect(page.get_by_text("Ask two anonymous models")).to_be_visible()
            ask(page, "Who are you?")
            assert sorted(pair(page)) == ["I am [hidden].", "Use List<String>"]
            assert "zz_" not in page.content() + page.request.get(server.url + "config").text()
            expect_accessible(page)
            page.get_by_role("button", name="New battle").click()
            expect(page.get_by_text("Ask two anonymous models")).to_be_visible()

            ask(page, "Go on for ever")
            expect(page.locator(".arena-writing .arena-pane").first).to_contain_text("more words")
            page.reload()
            page.get_by_role("button", name="Stop").click()
            assert len(set(pair(page))) == 1
            vote(page, "Tie", total=2)

            ask(page, "Keep this")
            expect(page.locator(".arena-status")).to_contain_text("could not be completed")
            expect(page.get_by_label("Your prompt")).to_have_value("Keep this")
            assert "Acme" not in page.content()
    run("export", "votes", tmp_path / "votes.json", "--dir", path)
    assert [v["mode"] for v in json.loads((tmp_path / "votes.json").read_text())] == [
        "pool",
        "live",
    ]


@pytest.mark.skipif(
    "ARENA_TEST_MODELS" not in os.environ,
    reason="needs the two real model servers: see 'Tests' in docs/code.md",
)
def test_two_turns_against_real_models_reach_the_ranking(tmp_path, run, visit):
    small, large = (f"http://127.0.0.1:{p}/v1" for p in os.environ["ARENA_TEST_MODELS"].split())
    params = "{ temperature = 0, max_tokens = 12 }"
    (tmp_path / "arena.toml").write_text(models(params, smollm2_135m=small, smollm2_360m=large))
    with Server("serve", tmp_path) as server:
        page = visit(server.url)
        expect(page.get_by_text("Ask two anonymous models")).to_be_visible()
        for panes, prompt in ((2, "What is the capital of France?"), (4, "And of Italy?")):
            ask(page, prompt)
            expect(page.locator(".arena-open .arena-pane")).to_have_count(panes, timeout=150_000)
        assert any("Paris" in text for text in pair(page)[:2])
        vote(page, total=1)
        page.get_by_role("link", name="Leaderboard").click()
        expect(page.get_by_text("1 vote counted")).to_be_visible()
    ranked = json.loads(run("rank", tmp_path, "--format", "json").out)["models"]
    assert {m["model"]: m["votes"] for m in ranked} == {"smollm2_135m": 1, "smollm2_360m": 1}
