from playwright.sync_api import expect

from arena import Arena
from tests.media import media_table
from tests.processes import Server
from tests.test_browser.accessibility import expect_accessible, expect_plain_page_accessible
from tests.test_browser.steps import NO_GUARD, PHONE, make_arena, vote


def test_a_study_is_changed_and_previewed_while_somebody_votes(tmp_path, run, visit, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")  # a command that opens nothing
    table = media_table(tmp_path / "given", prompts=12, prompt_files=True)
    make_arena(tmp_path / "arena", run, table, config=NO_GUARD)
    with Server("start", tmp_path / "arena") as server:
        voter = visit(server.url)
        vote(voter, total=1)
        page = visit(server.says(r"for you alone: (\S+)")[1], viewport=PHONE["viewport"])
        page.goto(server.url + "operator?view=study")
        page.get_by_label("Title").fill("Pictures")
        page.get_by_label("How many people").fill("12")
        page.get_by_label("Title").press("Enter")
        expect(page.get_by_role("status")).to_contain_text("Saved")
        vote(voter, total=2)  # on the page that was open before the change

        page.get_by_label("Language").select_option("German")
        page.get_by_label("Instructions").fill("Schau **genau** hin.")
        for fold in page.locator("summary").all():
            fold.click()
        for number, name in enumerate(("Overall", "Colour"), 1):
            row = page.get_by_role("group", name=f"Criterion {number}")
            row.get_by_label("Question").fill(f"{name}: welches ist besser?")
            row.get_by_label("Short name").fill(name)
        page.get_by_label("Consent", exact=True).fill("Einverstanden?")
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.get_by_role("alert")).to_contain_text("could spoil the study")
        expect_plain_page_accessible(page)
        page.get_by_label("Change it all the same").check()
        page.get_by_role("button", name="Confirm and save").click()

        page.get_by_role("link", name="Preview what voters see").click()
        page.locator("[name=agree]").click()
        expect(page.locator("main strong")).to_have_text("genau")
        page.locator("main button").click()
        expect(page.get_by_text("Preview: nothing is saved.")).to_be_visible()
        expect(page.locator("html")).to_have_attribute("lang", "de")
        for image in range(3):
            expect(page.locator(".arena-image img").nth(image)).not_to_have_js_property(
                "naturalWidth", 0
            )
        expect_accessible(page)
        for _ in range(2):
            page.keyboard.press("a")
        page.keyboard.press("Enter")
        expect(page.locator(".arena-vote-count")).to_contain_text("1")
    with Arena(tmp_path / "arena") as arena:
        assert len(arena.votes(metric="all")) == 2
