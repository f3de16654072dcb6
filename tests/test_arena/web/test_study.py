import gc
import re
import threading
import tomllib
import weakref
from html.parser import HTMLParser

import pytest
from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.testclient import TestClient
from markupsafe import escape

from arena import Arena
from arena.admin.study_settings import SettingsFile
from arena.config import load_config
from arena.config.edit import with_changes
from arena.errors import ArenaError
from arena.folder import open_folder
from arena.web import reloading
from arena.web.operator.study import LANGUAGES
from arena.words.catalogue import shipped_languages
from tests.pools import pool, sql

SETTINGS = """# Ours.
title = "Trial"  # the name

[voting]
click_guard_seconds = 0

[guards]
votes_per_minute = 100000
"""
TYPED = '"""\n[models.x]\nbase_url = "http://127.0.0.1:1"\n\\u0041 </textarea><script>{{7*7}} é'


class FormFields(HTMLParser):
    """What a browser would send from a page's fields."""

    def __init__(self, html):
        super().__init__()
        self.sent, self._open = {}, None
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "input" and (given.get("type") != "checkbox" or "checked" in given):
            self.sent[given["name"]] = given.get("value", "")
        elif tag in ("select", "textarea"):
            self._open = given["name"]
        elif tag == "option" and "selected" in given:
            self.sent[self._open] = given["value"]

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._open:
            self.sent[self._open] = data

    def handle_endtag(self, tag):
        if tag in ("select", "textarea"):
            self._open = None


class Study:
    def __init__(self, folder, settings=SETTINGS, responses=True):
        self.folder, self.file = folder, folder.path / "arena.toml"
        self.file.write_text(settings)
        self.arena = Arena(folder.path)
        if responses:
            self.arena.add_responses(pool(prompts=60).assign(source="The source"))
        self.app = self.arena.app()
        self.operator = TestClient(self.app)
        self.operator.get("/operator", params={"secret": self.arena.operator_secret()})

    def send(self, typed=None, page=None, action="save"):
        page = page or self.operator.get("/operator?view=study")
        form = FormFields(page.text).sent | (typed or {}) | {"action": action}
        return self.operator.post("/operator?view=study", data=form)

    def voter(self):
        client = TestClient(self.app)
        client.get("/")
        return client


def event(client, name, *data):
    return client.post(f"/gradio_api/run/{name}", json={"data": data}).json()["data"]


def confirmed(page):
    return {"confirm": re.search(r'name="confirm" value="(\w+)"', page.text)[1]}


@pytest.fixture
def study(folder):
    made = Study(folder)
    yield made
    made.arena.close()


def test_only_what_was_typed_is_written_as_text_and_takes_effect(study):
    assert "Saved, and in effect" in study.send().text
    assert study.file.read_text() == SETTINGS
    page = study.operator.get("/operator?view=study")
    study.file.write_text(SETTINGS + "[ranking]\nmargin = 5  # by hand\n")
    typed = {
        "title": "New",
        "language": "de",
        "study.instructions": TYPED,
        "voting.show.1": "source",
    }
    typed |= {"survey.1.name": "Job role", "survey.1.choices": "a\r\nb", "study.quota": "7"}
    page = study.send(typed | {"models.x.base_url": "http://127.0.0.1:1"}, page)
    config = load_config(study.file)
    assert (config.study.instructions, config.models, config.ranking.margin) == (TYPED, {}, 5)
    assert (config.survey["job_role"].choices, config.study.quota) == (("a", "b"), 7)
    assert re.findall("# .*", study.file.read_text()) == ["# Ours.", "# the name", "# by hand"]
    assert str(escape(TYPED)) in page.text
    assert '<html lang="de"' in study.voter().get("/").text
    assert "The source" in event(study.voter(), "show")[1]
    with pytest.raises(ArenaError, match="only in arena"):
        SettingsFile(study.folder).save({"guards.hosts": ["example.org"]})


def test_mistakes_and_stale_forms_change_nothing_and_keep_what_was_typed(study):
    for typed in (
        {"study.quota": "many"},
        {"study.access": "prolific"},
        {"criteria.1.question": "Which?"},
        {"criteria.1.question": "Which?", "criteria.1.name": "1st"},
        {"survey.1.name": "age", "survey.1.min": "9", "survey.1.max": "1"},
    ):
        page = study.send(typed | {"title": "Kept"})
        assert (page.status_code, study.file.read_text()) == (400, SETTINGS)
        assert "arena-fault" in page.text
        assert FormFields(page.text).sent.items() >= (typed | {"title": "Kept"}).items()
    page = study.operator.get("/operator?view=study")
    study.file.write_text(SETTINGS.replace("Trial", "By hand"))
    page = study.send({"study.thanks": "Ta"}, study.send(page=page, action="estimate"))
    assert "since you opened the form: Title" in page.text
    assert load_config(study.file).study.thanks == ""
    study.send(page=page)
    assert (load_config(study.file).title, load_config(study.file).study.thanks) == (
        "By hand",
        "Ta",
    )
    study.file.write_text("title = ")
    assert FormFields(study.send({"title": "Kept"}).text).sent["title"] == "Kept"
    assert study.file.read_text() == "title = "


def test_a_running_study_is_changed_only_with_a_confirmation_and_can_be_closed(study):
    voter = study.voter()
    token = event(voter, "tie", event(voter, "show")[0])[0]
    warned = study.send({"question": "Which is kinder?", "study.instructions": "Be strict."})
    assert "had different instructions" in warned.text
    more = study.send(confirmed(warned) | {"study.quota": "9"}, warned)
    assert study.file.read_text() == SETTINGS
    study.send(confirmed(more), more)
    assert "Which is kinder?" in event(voter, "show")[1]
    study.send(action="close")
    assert "Voting has closed" in event(voter, "tie", token)[1]
    assert "You closed the study" in study.operator.get("/operator?view=progress").text
    assert sql(study.folder, "SELECT finished_at FROM voter") == [(None,)]
    assert len(study.arena.votes()) == 1
    study.send(action="reopen")
    event(voter, "tie", token)
    assert len(study.arena.votes()) == 2


def test_a_pause_keeps_votes_and_the_final_look_and_is_told_in_the_voter_s_language(folder):
    study = Study(folder, f'language = "de"\n{SETTINGS}')
    voter = study.voter()
    token = event(voter, "tie", event(voter, "show")[0])[0]
    study.send(action="pause")
    assert "Die Studie ist unterbrochen" in event(voter, "tie", token)[1]
    assert "Die Studie ist unterbrochen" in TestClient(study.app).get("/").text
    with pytest.raises(ArenaError, match="paused"):
        study.arena.record_vote(id="1", model_a="ant", model_b="bee", winner="tie")
    assert sql(folder, "SELECT finished_at, vote_count FROM voter") == [(None, 1)]
    page = study.operator.get("/operator?view=progress").text
    assert ("Resume voting" in page, "Closing spends the study" in page) == (True, True)
    study.send(action="reopen")
    event(voter, "tie", token)
    assert len(study.arena.votes()) == 2
    study.arena.close()


def test_the_estimate_is_that_of_arena_plan(study, run):
    page = study.send({"people": "12", "study.quota": "30"}, action="estimate")
    said = run("plan", study.folder.path, "--voters", 12, "--votes-per-voter", 30).out
    leads = re.findall(r"a\s+lead\s+of\s+(\d+)", said)
    assert len(leads) == 2
    assert re.findall(r"a lead of (\d+)", page.text) == leads[::-1]
    assert study.file.read_text() == SETTINGS


def test_the_preview_stores_nothing_and_is_the_operator_s_alone(study):
    study.send({"study.consent": "Agree?", "study.instructions": "Read.", "study.quota": "2"})
    operator = study.operator
    assert "Agree?" in operator.get("/?_preview=first").text
    assert "Read." in operator.post("/?_preview=consent").text
    assert "gradio" in operator.post("/?_preview=welcome").text
    token, stage, _ = event(operator, "show?_preview=vote")
    assert len(set(re.findall(r"by number (\d)", stage))) == 2
    token = event(operator, "tie?_preview=vote", token)[0]
    assert "You have finished" in event(operator, "tie?_preview=vote", token)[1]
    for table in ("voter", "battle", "vote"):
        assert sql(study.folder, f"SELECT count(*) FROM {table}") == [(0,)]
    stranger, saved = study.voter(), study.file.read_text()
    form = FormFields(operator.get("/operator?view=study").text).sent | {"title": "Mine"}
    assert stranger.post("/operator", data=form | {"action": "save"}).status_code == 403
    assert stranger.get("/?_preview=vote").status_code == 403
    assert stranger.post("/gradio_api/run/show?_preview=vote", json={"data": []}).status_code == 403
    assert study.file.read_text() == saved


def test_votes_sent_during_changes_are_neither_lost_nor_doubled(study):
    stop, acknowledged, answers = threading.Event(), [], []

    def vote(cookie):
        token = send("show", cookie)[0]
        while token and not stop.wait(0.03):  # unbroken, they would starve the change
            first, again = send("tie", cookie, token), send("tie", cookie, token)
            answers.extend("warning" not in one[2] for one in (first, again))
            acknowledged.append(token)
            token = again[0]

    def send(name, cookie, *data):
        answer = server.post(f"/gradio_api/run/{name}", json={"data": data}, headers=cookie)
        return answer.json()["data"]

    cookies = [{"Cookie": "=".join(*study.voter().cookies.items())} for _ in range(3)]
    with TestClient(study.app) as server:
        server.cookies, study.operator = study.operator.cookies, server
        threads = [threading.Thread(target=vote, args=(cookie,)) for cookie in cookies]
        for thread in threads:
            thread.start()
        try:
            for number in range(3):
                assert f"· Take {number}" in study.send({"title": f"Take {number}"}).text
        finally:
            stop.set()
            for thread in threads:
                thread.join()
    for thread in threading.enumerate():
        if thread.name == "pair-updater":
            thread.join(60)
            assert not thread.is_alive()
    stored = sql(study.folder, "SELECT token FROM vote JOIN battle ON battle.id = battle_id")
    assert len(acknowledged) > 3
    assert all(answers)
    assert sorted(token for (token,) in stored) == sorted(acknowledged)


def test_a_program_s_own_routes_middleware_and_mount_outlast_a_change(folder):
    with Arena(folder.path) as arena:
        app, host = arena.app(), FastAPI()
        app.add_api_route("/mine", lambda: "Mine")
        app.add_middleware(GZipMiddleware)
        host.mount("/arena", app)
        client = TestClient(host)
        client.get("/arena/operator", params={"secret": arena.operator_secret()})
        form = FormFields(client.get("/arena/operator?view=study").text).sent
        form |= {"title": "New", "action": "save"}
        page = client.post("/arena/operator?view=study&next=invite", data=form)
        assert ("· New" in page.text, page.headers["content-encoding"]) == (True, "gzip")
        assert 'id="shared" value="http://testserver/arena/"' in page.text
        assert client.get("/arena/mine").json() == "Mine"


def test_a_site_that_cannot_be_built_leaves_the_old_one_serving(study, monkeypatch):
    monkeypatch.setattr("arena.web.vote.pages.add_voting", lambda *_: 1 / 0)
    assert "not in effect yet" in study.send({"title": "New"}).text
    assert "by number" in event(study.voter(), "show")[1]


def test_a_replaced_site_is_freed(study):
    first = weakref.ref(study.app.router.default.services)
    study.send({"title": "New"})
    gc.collect()
    assert first() is None


def test_another_server_follows_a_save_and_the_first_responses(folder, monkeypatch):
    monkeypatch.setattr(reloading, "LOOK_SECONDS", 0)
    models = "".join(f'[models.{name}]\nbase_url = "http://127.0.0.1:1/v1"\n' for name in "xy")
    study = Study(folder, SETTINGS + models, responses=False)
    voter = study.voter()
    assert "arena-live" in event(voter, "live_show")[1]
    study.arena.add_responses(pool())
    assert "by number" in event(voter, "show")[1]
    other = open_folder(folder.path)
    SettingsFile(other).save({"question": "Which is kinder?"})
    assert "Which is kinder?" in event(voter, "show")[1]
    study.file.write_text("")  # as an editor may leave it for a moment
    assert "Which is kinder?" in event(voter, "show")[1]
    other.db.close()
    study.arena.close()


@pytest.mark.parametrize(
    "text",
    [
        "",
        "study.quota = 3 # one\n# two\n",
        "study = { quota = 3 } # one\r\n",
        '[criteria.b]\nquestion = "B" # one\n# two\n[study]\nquota = 3 # three\n'
        '[criteria.c]\nquestion = "C"\n# four\n',
    ],
)
def test_an_edit_keeps_every_comment_and_the_order_of_criteria(text):
    criteria = {"a": {"question": "A"}, "b": {"question": "B2"}}
    changes = {"title": "T", "study.quota": None, "study.thanks": "Ta", "criteria": criteria}
    edited = with_changes(text, changes)
    found = tomllib.loads(edited)
    assert found == {"title": "T", "study": {"thanks": "Ta"}, "criteria": criteria}
    assert list(found["criteria"]) == ["a", "b"]
    assert sorted(re.findall(r"# \w+", edited)) == sorted(re.findall(r"# \w+", text))


def test_the_form_offers_each_language():
    assert sorted(LANGUAGES) == sorted(shipped_languages())
