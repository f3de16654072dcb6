from playwright.sync_api import expect

from tests.imports import import_votes

from ..processes import Server
from ..test_arena.analysis.samples import wordy_wins


def test_a_reader_filters_holds_style_level_and_compares_a_pair(folder, visit):
    import_votes(folder.db, wordy_wins().assign(category=["code", "maths"] * 600))
    with Server("serve", folder.path) as server:
        phone = {"width": 390, "height": 800}
        page = visit(server.url + "leaderboard", viewport=phone, java_script_enabled=False)
        expect(page.locator(".arena-conclusion")).to_contain_text("Pick birch.")

        page.get_by_text("Filter the votes").click()
        page.get_by_label("code").check()
        page.get_by_role("button", name="Apply").click()
        page.locator(".arena-options summary").click()
        page.get_by_role("button", name="Style held level").click()
        expect(page.get_by_text("up 1 from #2")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Markdown").click()
        assert "600 of 1,200 votes counted" in download.value.path().read_text()

        page.get_by_role("link", name="Heat maps").click()
        page.get_by_role("region", name="Win rate").get_by_role("link").first.click()
        expect(page.locator(".arena-conclusion")).to_have_text("ash is ahead of birch.")
        expect(page.get_by_role("row", name="All battles")).to_contain_text("of 600")


def test_a_long_board_opens_with_its_leader_in_view_on_a_phone(shared_data, visit):
    with Server("serve", shared_data / "llmfao" / "crowd-comparisons.csv") as server:
        page = visit(server.url + "leaderboard", viewport={"width": 390, "height": 844})
        expect(page.get_by_role("row").nth(1)).to_contain_text("GPT 4")
        expect(page.get_by_role("row").nth(1)).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        page.locator(".arena-overview summary").click()
        expect(page.locator(".arena-overview figure")).to_be_visible()
        page.locator(".arena-options summary").click()
        page.get_by_role("button", name="These prompts only").click()
        expect(page.locator(".arena-options summary")).to_contain_text("These prompts only")
