import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from arena.config import Config
from arena.voting.ballot import Ballot
from arena.web.vote.ballot_form import ballot_form
from arena.words import shipped_languages
from tests.pools import pool
from tests.processes import Server
from tests.test_browser.accessibility import expect_accessible
from tests.test_browser.link import Link
from tests.test_browser.steps import NO_GUARD, PHONE, expect_votes, make_arena, pair, saved

SOURCE = "Der Bericht nennt <b>drei</b> Gründe.\n\n" * 60
CRITERIA = """
[criteria.accuracy]
question = "Welche ist genauer?"
[criteria.clarity]
question = "Welche ist klarer?"
[criteria.overall]
question = "Welche ist insgesamt besser?"
"""
MISFITS = """([language, form]) => {
  document.documentElement.dataset.language = document.documentElement.lang = language;
  document.getElementById("arena-ballot").outerHTML = form;
  return [...document.querySelectorAll(".arena-option")].filter((option) => {
    const { left, right, width, height } = option.getBoundingClientRect();
    return left < 0 || right > innerWidth || width < 40 || height > 70
      || option.scrollWidth > option.clientWidth;
  }).map((option) => option.textContent);
}"""


def arena_with(tmp_path, run, config):
    responses = saved(pool().assign(quelle=SOURCE), tmp_path / "pool.jsonl")
    return make_arena(tmp_path / "arena", run, responses, config=config)


def stored(folder, table="criterionvote"):
    """The winner and strength in each row that counts."""
    query = f"SELECT winner, strength FROM {table} t JOIN battle b ON b.id = battle_id"
    with closing(sqlite3.connect(folder / "arena.db")) as connection:
        return connection.execute(f"{query} WHERE state = 'voted' ORDER BY t.rowid").fetchall()


def marks(page):
    return page.locator(".arena-steps b")


def type_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_a_graded_study_with_a_source_in_german_on_a_phone(tmp_path, run, visit):
    config = f'language = "de"\n{NO_GUARD}scale = 5\nshow = ["Quelle"]\n{CRITERIA}'
    folder = arena_with(tmp_path, run, config)
    with Server("serve", folder) as server, Link(server.url) as link:
        page = visit(link.url, **PHONE)
        first, send = pair(page), page.get_by_role("button", name="Absenden")

        def answer(question, label):
            page.get_by_role("radiogroup", name=question).get_by_label(label).tap()

        source = page.get_by_role("region", name="Quelle")
        expect(source).to_contain_text("<b>drei</b>")
        expect(source).to_have_attribute("data-fold", "closed")
        begins = page.locator(".arena-pane .arena-text").first.bounding_box()["y"]
        assert begins + 48 < page.locator("#arena-dock").bounding_box()["y"]  # two lines
        expect(page.locator(".arena-steps")).to_have_text("")
        source.get_by_role("button", name="Ganzen Text anzeigen").tap()
        expect(source).to_have_attribute("data-fold", "open")
        assert page.locator("#arena-dock").bounding_box()["height"] < 0.3 * 667
        for radio in page.get_by_role("radio").all():
            assert min(radio.bounding_box()[side] for side in ("width", "height")) >= 44

        answer("genauer", "A viel besser")
        send.tap()
        expect(page.locator(".arena-status")).to_contain_text("zuerst diese Frage")
        expect_accessible(page)
        page.reload()
        expect(marks(page)).to_have_text(["A++", "", ""])
        answer("klarer", "A etwas besser")
        answer("insgesamt", "B etwas besser")
        page.get_by_role("button", name="klarer").tap()
        answer("klarer", "B viel besser")

        link.losing = True
        send.tap()
        expect(page.locator(".arena-status-warning")).to_be_visible()
        expect(marks(page)).to_have_text(["A++", "B++", "B+"])
        link.losing = False
        send.tap()
        expect(marks(page)).to_have_text(["", "", ""])
        assert pair(page) != first
    assert stored(folder) == [("model_a", 2), ("model_b", 2), ("model_b", 1)]
    assert stored(folder, "vote") == [("model_b", 1)]


def test_criteria_by_keyboard_and_a_tab_left_open_across_a_change(tmp_path, run, visit):
    folder = arena_with(tmp_path, run, NO_GUARD + CRITERIA)
    with Server("serve", folder) as server:
        page = visit(server.url)
        first = pair(page)
        type_keys(page, "a", "b", "Backspace", "t", "x", "Enter")
        expect_votes(page, 1)
        expect(marks(page)).to_have_text(["", "", ""])
        type_keys(page, "b", "u")
        expect(marks(page)).to_have_text(["A", "=", "\u00d7"])
        assert pair(page) == first
        page.get_by_role("radio", name="A is better").press("ArrowRight")
        expect(page.get_by_role("radiogroup", name="genauer")).to_be_visible()
        type_keys(page, "Enter")
        expect(marks(page)).to_have_text(["B", "", ""])
        assert stored(folder) == [("model_b", None), ("tie", None), ("both_bad", None)]

        server.kill()
        (folder / "arena.toml").write_text(f"{NO_GUARD}scale = 7\n")
        server.start()
        type_keys(page, "1", "1", "Enter")
        expect(page.locator(".arena-status")).to_contain_text("The questions have changed")
        page.reload()
        page.get_by_role("button", name="B much better").click()
        expect_votes(page, 2)
        type_keys(page, "2")
        expect_votes(page, 3)
        expect_accessible(page)
    assert stored(folder, "vote") == [("both_bad", None), ("model_b", 3), ("model_a", 2)]


def test_eight_criteria_on_seven_points_by_keyboard_alone_and_in_every_language(
    tmp_path, run, visit
):
    eight = "".join(f'[criteria.c{n}]\nquestion = "Question {n}?"\n' for n in range(8))
    folder = arena_with(tmp_path, run, f"{NO_GUARD}scale = 7\n{eight}")
    with Server("serve", folder) as server:
        page = visit(server.url)
        pair(page)
        type_keys(page, *"123")
        page.reload()
        expect(page.get_by_role("radiogroup", name="Question 3")).to_be_visible()
        type_keys(page, *"4567", "Enter")
        expect(page.locator(".arena-status")).to_contain_text("answer this question first")
        type_keys(page, "Tab", "ArrowRight", "Enter")
        expect_votes(page, 1)
        type_keys(page, "u")
        expect(marks(page)).to_have_text(["A+++", "A++", "A+", "=", "B+", "B++", "B+++", "A++"])
        expect_accessible(page)
        type_keys(page, "7", "Enter")
        expect_votes(page, 1)

        page.set_viewport_size({"width": 360, "height": 667})
        for language in shipped_languages():
            for scale in (5, 7):
                config = Config.model_validate({"language": language, "voting": {"scale": scale}})
                form = ballot_form(config.catalogue, Ballot(config), "")
                assert page.evaluate(MISFITS, [language, str(form)]) == []
    a, b = ([(side, strength) for strength in (1, 2, 3)] for side in ("model_a", "model_b"))
    assert stored(folder) == [b[2], a[1], a[0], ("tie", None), *b, a[1]]
