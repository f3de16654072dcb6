from pathlib import Path

import pandas as pd
from playwright.sync_api import expect

from tests.processes import Server
from tests.test_browser.accessibility import expect_plain_page_accessible
from tests.test_browser.steps import PHONE, pair, press

DEMO = Path(__file__).parents[2] / "data" / "demo"
QUESTION, QUOTA = "Which would you send?", 2


def spreadsheet(path):
    """The demo's answers, with the models under a heading that the arena does not know."""
    prompts, responses = (
        pd.read_json(DEMO / f"{name}.jsonl", lines=True) for name in ("prompts", "responses")
    )
    rows = responses.merge(prompts.head(4), on="prompt_id").rename(columns={"model": "Written by"})
    rows[["prompt", "Written by", "response"]].to_excel(path, index=False)
    return path


def follow(page, name):
    page.get_by_role("link", name=name).click()


def pause_and_resume(page, voter):
    follow(page, "Check again")
    page.get_by_text("Pause or close the study").click()
    press(page, "Pause voting")
    expect(page.get_by_text("Voting is paused")).to_be_visible()
    voter.reload()
    expect(voter.get_by_role("heading", name="Voting is paused")).to_be_visible()
    press(page, "Resume voting")
    expect(page.get_by_text("Voting is paused")).to_have_count(0)
    follow(voter, "Try again")


def test_from_an_empty_folder_to_a_report_with_no_other_command(tmp_path, visit, monkeypatch):
    monkeypatch.setenv("BROWSER", "true")  # a command that opens nothing
    (folder := tmp_path / "study").mkdir()
    with Server("start", folder) as server:
        entrance = server.says(r"for you alone: (\S+)")[1]
        page = visit(entrance, viewport=PHONE["viewport"], permissions=["clipboard-read"])
        expect_plain_page_accessible(page)
        page.get_by_label("Your files").set_input_files(spreadsheet(tmp_path / "responses.xlsx"))
        press(page, "Upload")
        expect(page.get_by_role("alert")).to_contain_text("no column for the model")
        page.get_by_label("Written by").select_option(label="Model's name")
        press(page, "Read again")
        expect(page.get_by_role("table")).to_contain_text("Model's name")
        expect_plain_page_accessible(page)
        press(page, "Import")
        expect(page.get_by_text("Voters can compare")).to_contain_text("on 4 prompts")

        follow(page, "Next: choose what to ask")
        page.locator("#question").fill(QUESTION)
        page.get_by_label("Who may vote").select_option(label="Only people I invite")
        page.get_by_label("Votes from each person").fill(str(QUOTA))
        asked = []
        page.on("dialog", lambda dialog: (asked.append(dialog.type), dialog.dismiss()))
        with page.expect_event("dialog"):
            page.get_by_role("link", name="Responses").click(no_wait_after=True)
        expect(page.get_by_text("not saved yet")).to_be_visible()
        press(page, "Save, and next: invite people")

        page.get_by_label("Names").fill("First colleague\nSecond colleague")
        press(page, "Make links")
        expect(page.get_by_role("note")).to_contain_text("only on this computer")
        page.get_by_role("listitem").filter(has_text="First").get_by_text("Copy").click()
        expect(page.get_by_role("status")).to_have_text("Copied")
        link = page.evaluate("navigator.clipboard.readText()")
        expect_plain_page_accessible(page)
        follow(page, "Next: follow the votes")
        expect(page.get_by_text("Nobody has voted yet.")).to_be_visible()

        voter = visit(link)
        press(voter, "Start voting")
        for cast in range(QUOTA):
            if cast:
                expect(voter.get_by_role("progressbar")).to_have_attribute("value", str(cast))
                pause_and_resume(page, voter)
            expect(voter.get_by_role("progressbar")).to_have_attribute("value", str(cast))
            pair(voter)
            expect(voter.get_by_text(QUESTION)).to_be_visible()
            voter.wait_for_timeout(600)  # the default guard against double clicks
            press(voter, "A is better")
        expect(voter.get_by_role("heading", name="Thank you!")).to_be_visible()

        page.reload()
        expect(page.get_by_text("have finished")).to_have_text("1 of 2 have finished")
        expect(page.get_by_role("navigation", name="Steps")).to_have_count(0)
        expect_plain_page_accessible(page)
        page.get_by_text("Pause or close the study").click()
        press(page, "Close the study")
        expect(page.get_by_text("You closed the study")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the report", exact=True).click()
        report = download.value.path().read_text(encoding="utf-8")
    assert asked == ["beforeunload"]
    assert download.value.suggested_filename == "report.html"
    assert [text for text in (QUESTION, "2 votes") if text not in report] == []
    assert "colleague" not in report
    assert list(folder.glob(".uploads/*")) == []
