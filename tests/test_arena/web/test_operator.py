import re
from html.parser import HTMLParser
from types import SimpleNamespace

import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from markupsafe import escape

from arena import Arena
from arena.admin import erasure
from arena.admin.exclusions import list_exclusions
from arena.analysis.arena_votes import ArenaVotes
from arena.background.adaptive_pairs import PairUpdater
from arena.background.results import Results
from arena.domain import Answer, Feedback, Reply
from arena.folder import open_folder
from arena.rate_limits import RateLimits
from arena.services import Services
from arena.store import attention_checks, calls, feedback, voters
from arena.store.settings import operator_secret
from arena.voting.live.battles import LiveVoting
from arena.voting.pool import PoolVoting
from arena.web.operator.downloads import on_offer
from arena.web.operator.navigation import TABS
from arena.web.operator.routes import add_operator, recognise_operator
from ratings import simulate
from tests.imports import import_votes
from tests.pools import pool, sql, stocked
from tests.test_arena.voting.test_eligibility import MODELS, PAID, cast, participant

HOSTILE = "\"'><script>alert(1)</script><img src=x onerror=alert(1)>{{7*7}}"
SETTINGS = "[study]\nshow_results = false\nquota = 40\n[voting]\nclick_guard_seconds = 0\n"
SETTINGS += "[guards]\nwrong_secrets_per_hour = 1000\n"


def fill(path):
    """An arena with a one-sided voter, a failed check, a report and an endpoint that is down."""
    (path / "arena.toml").write_text(SETTINGS)
    arena, folder = Arena(path), open_folder(path)
    arena.add_responses(pool())
    voting = PoolVoting(folder)
    for _ in range(2):
        voting.vote("browser", voting.show("browser").token, Answer("model_a"))
    votes = simulate(
        {"ant": 1100, "bee": 1000, "cat": 900}, n_votes=1200, n_voters=30, activity_sd=0
    )
    votes = pd.DataFrame(
        {name: votes[name] for name in ("model_a", "model_b", "winner")}
        | {"voter": "zz-" + votes["voter"].astype(str)}
    )
    votes.loc[votes["voter"] == votes["voter"][0], ["voter", "winner"]] = "zz-lefty", "model_a"
    arena.add_votes(votes)
    with folder.db.write() as connection:
        voters.update(connection, 1, outside_id=f"zz-{HOSTILE}", channel="invitation")
        feedback.add(connection, 1, feedback.Feedback(("clearer",), f"zz-comment {HOSTILE}"))
        feedback.add(connection, 2, feedback.Feedback(comment="zz-report", reported=True))
        attention_checks.answer(
            connection,
            attention_checks.begin(connection, 1, {"instruction": True}, "tie"),
            Answer("skip"),
        )
        for _ in range(2):
            reply = Reply(status="down", error=f"zz-refused {HOSTILE}")
            calls.finish(connection, calls.start(connection, 1), reply)
    return arena, folder


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    arena, folder = fill(tmp_path_factory.mktemp("arena"))
    yield SimpleNamespace(arena=arena, folder=folder, app=arena.app())
    arena.close()
    folder.db.close()


@pytest.fixture
def operator(site):
    client = TestClient(site.app)
    page = client.get("/operator", params={"secret": site.arena.operator_secret()})
    client.token = re.search(r'name="token" value="(\w+)"', page.text)[1]
    return client


def ruling(client, action, kind, name, reason="", **changes):
    form = {"token": client.token, "action": action, "kind": kind, "name": name, "reason": reason}
    return client.post("/operator?view=aside", data=form | changes)


def tags(html):
    found, parser = set(), HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
    parser.feed(html)
    return found


@pytest.mark.parametrize("who", ["nobody", "voter", "wrong secret", "voter's cookie as operator's"])
def test_nobody_else_can_read_or_change_anything(site, operator, who):
    client, right = TestClient(site.app), site.arena.operator_secret()
    if who.startswith("voter"):
        client.get("/welcome", follow_redirects=False)
        (own,) = client.cookies.values()
        if who != "voter":
            client.cookies.set(next(n for n in operator.cookies if "operator" in n), own)
    extra = {"secret": right[:-1] + "é"} if who == "wrong secret" else {}
    queries = [{"view": tab} for tab in TABS] + [{"download": n} for n in on_offer(site.folder)]
    queries += [{"download": "report.html"}, {"download": "links.csv"}]
    form = {"token": operator.token, "action": "exclude", "kind": "model", "name": "ant"}
    before = site.folder.db.version()
    for method in ("GET", "POST", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS"):
        for query in [*queries, {"secret": ""}]:
            if who == "nobody":
                client.cookies.clear()
            data = form | {"reason": "mine"} | extra
            answer = client.request(method, "/operator", params=query | extra, data=data)
            assert answer.status_code in ((403,) if method in ("GET", "POST") else (404, 405))
            assert not re.search(f"zz-|{right}|bee", answer.text.replace("been", ""))
    assert site.folder.db.version() == before
    assert client.get("/leaderboard.csv").status_code == 403
    assert operator.get("/leaderboard.csv").status_code == 200


def test_the_secret_becomes_a_cookie_and_leaves_the_address(site):
    client = TestClient(site.app, base_url="https://testserver", follow_redirects=False)
    answer = client.post("/operator", data={"secret": f" {site.arena.operator_secret()}\n"})
    assert (answer.status_code, answer.headers["location"]) == (303, "operator")
    cookie = answer.headers["set-cookie"]
    assert {"HttpOnly", "Secure", "SameSite=lax"} <= set(cookie.split("; "))
    assert site.arena.operator_secret() not in cookie
    assert client.get("/operator").headers["cache-control"] == "no-store"


def test_every_process_shares_the_secret_and_a_new_one_signs_everybody_out(site, operator):
    with Arena(site.folder.path) as other:
        old = other.operator_secret()
        assert old == site.arena.operator_secret()
        assert other.operator_secret(new=True) == site.arena.operator_secret() != old
    assert operator.get("/operator").status_code == 403
    assert operator.get("/operator", params={"secret": old}).status_code == 403


def test_signing_out_closes_the_page(operator):
    operator.post("/operator", data={"token": operator.token, "action": "sign-out"})
    assert operator.get("/operator").status_code == 403


def test_signing_out_ends_every_copy_of_that_cookie_and_no_other_session(folder):
    leaving, staying, other_process = (signed_in(folder) for _ in range(3))
    ((name, cookie),) = leaving.cookies.items()

    def status_with(copy):
        other_process.cookies.clear()
        return other_process.get("/operator?view=aside", headers={"Cookie": f"{name}={copy}"})

    token = re.search(r'name="token" value="(\w+)"', status_with(cookie).text)[1]
    assert status_with(cookie + "=").status_code == 200  # the same signature, padded
    leaving.post("/operator", data={"token": token, "action": "sign-out"})
    assert [status_with(copy).status_code for copy in (cookie, cookie + "=")] == [403, 403]
    for client in (staying, signed_in(folder)):
        assert client.get("/operator?view=aside").status_code == 200


@pytest.mark.parametrize("changes", [{}, {"token": "stale"}])
def test_a_refused_form_comes_back_as_it_was_filled_in(operator, changes):
    html = ruling(operator, "exclude", "model", f"annt {HOSTILE}", "Too old", **changes).text
    assert "<option selected>model" in html
    assert f'name="name" value="annt {escape(HOSTILE)}"' in html
    assert 'name="reason" value="Too old"' in html
    form = {"token": operator.token, "action": "exclude", "kind": "battle", "name": "2"}
    form |= {"reason": "x" * 201} | changes
    html = operator.post("/operator?view=battles&before=5", data=form).text
    assert html.count('"arena-exclusion" open') == html.count(f'value="{"x" * 201}"') == 1


def test_a_form_from_another_site_changes_nothing(site, operator):
    for token in ("", "0" * 64, "é"):
        assert ruling(operator, "exclude", "model", "ant", "why", token=token).status_code == 403
    assert list_exclusions(site.folder.db) == []


def test_the_page_shows_progress_flags_and_comments_as_text(operator):
    expected = {
        "view=progress": ("Pick ", "1,202 votes", "zz-refused", ">down<", "clearer", "0 of 1"),
        "view=voters&only=flagged": ("zz-lefty", "one side", "passed: 0 of 1", "Votes: 2 of 40"),
        "view=battles&only=comments": ("zz-comment", "zz-report", 'href="battles?id=1"'),
    }
    for query, texts in expected.items():
        html = operator.get(f"/operator?{query}").text
        assert [text for text in texts if text not in html] == []
        assert "&lt;script&gt;" in html
        assert tags(html).isdisjoint({"script", "img", "onerror"})
    assert "zz-comment" not in operator.get("/operator?view=battles&only=reports").text
    html = operator.get("/battles?id=1").text
    assert [text for text in ("Answer ", "zz-comment", "&lt;script&gt;") if text not in html] == []
    assert tags(html).isdisjoint({"script", "img", "onerror"})


def test_paging_reaches_every_voter_once(operator):
    address, names = "operator?view=voters", []
    while address:
        html = operator.get(f"/{address}").text
        names.append(re.findall(r"<code>(v\w+)</code>", html))
        onward = re.search(r'href="([^"]+)" rel="next"', html)
        address = onward and onward[1].replace("&amp;", "&")
    assert [len(page) for page in names] == [25, 6]
    assert len({*names[0], *names[1]}) == 31


def test_an_open_battle_is_not_listed(site, operator):
    assert sql(site.folder, "SELECT id FROM battle WHERE state = 'open'") == [(3,)]
    html = operator.get("/operator?view=battles&before=5").text
    assert re.findall(r"Battle (\d+)", html) == ["4", "2", "1"]


def test_excluding_needs_a_reason_and_restoring_brings_the_votes_back(site, operator):
    assert "Give a reason" in ruling(operator, "exclude", "voter", "zz-lefty").text
    html = ruling(operator, "exclude", "voter", "zz-lefty", HOSTILE).text
    assert "&lt;script&gt;" in html
    assert "script" not in tags(html)
    assert len(site.arena.votes()) < 1202
    assert "Nothing is set aside" in ruling(operator, "restore", "voter", "zz-lefty").text
    assert len(site.arena.votes()) == 1202


@pytest.mark.parametrize("query", ["download=../arena.db", "view=voters&before=-1", "only=x"])
def test_a_bad_address_is_explained(operator, query):
    answer = operator.get(f"/operator?{query}")
    assert (answer.status_code, "There is no such" in answer.text) == (400, True)


def test_downloads_are_what_the_command_exports(site, operator, run, tmp_path):
    for name in on_offer(site.folder):
        run("export", name.removesuffix(".csv"), tmp_path / name, "--dir", site.folder.path)
        assert operator.get(f"/operator?download={name}").content == (tmp_path / name).read_bytes()


def signed_in(folder):
    app = FastAPI()  # a second voting page would take seconds to build
    services = Services(folder, Results(ArenaVotes(folder)), RateLimits(folder.config.guards))
    add_operator(app, services)
    recognise_operator(app, services)
    client = TestClient(app)
    client.get("/operator", params={"secret": operator_secret(folder.db)})
    return client


def test_progress_runs_from_no_votes_to_a_closed_arena(folder):
    folder = stocked(folder, pool(("ant", "bee")), study={"close_when_decided": True})
    client = signed_in(folder)
    assert {client.get(f"/operator?view={tab}").status_code for tab in TABS} == {200}
    votes = pd.DataFrame(
        {"model_a": "ant", "model_b": "bee", "winner": ["model_a", "model_b"] * 20}
    )
    import_votes(folder.db, votes)
    assert '<progress value="40"' in client.get("/operator").text
    import_votes(folder.db, pd.concat([votes.assign(winner="model_a")] * 5, ignore_index=True))
    PairUpdater(ArenaVotes(folder)).refresh()
    assert "closed itself" in client.get("/operator").text


def test_a_forgotten_person_leaves_the_running_page(tmp_path):
    arena, folder = fill(tmp_path)
    client = signed_in(folder)
    queries = ("view=voters&only=flagged", "view=battles&only=comments", "download=comments.csv")

    def seen():
        text = "".join(client.get(f"/operator?{query}").text for query in queries)
        return set(re.findall("zz-lefty|zz-comment|zz-report", text))

    assert len(seen()) == 3
    for name in ("zz-lefty", f"zz-{HOSTILE}"):
        erasure.forget(folder, erasure.find(folder.db, name), lambda _: None)
    assert seen() == set()
    arena.close()
    folder.db.close()


def test_whoever_typed_anything_without_voting_is_listed_and_can_be_forgotten(folder):
    folder = stocked(folder, models=MODELS)
    voting, client = PoolVoting(folder), signed_in(folder)
    voting.show("only looked")
    voting.vote("r", voting.show("r").token, Answer("skip", Feedback((), "Odd", reported=True)))
    live = LiveVoting(folder)
    live.heartbeat({side.call_id: "zz-shown" for side in live.begin("v", "", "zz-typed").sides})
    html = client.get("/operator?view=voters").text
    typist, _reporter = re.findall(r"<code>(v\w+)</code>", html)
    assert "zz-typed" in html
    erasure.forget(folder, erasure.find(folder.db, typist), lambda _: None)
    assert "zz-" not in client.get("/operator?view=voters").text
    assert sql(folder, "SELECT prompt_id, shown FROM call") == [(None, None)] * 2


def test_a_failed_battle_shows_the_side_and_its_error(folder):
    folder = stocked(folder, models=MODELS)
    live = LiveVoting(folder)
    turn = live.begin("v", "", "Hello?")
    turn.sides[1].reply = Reply(status="down", error=f"HTTP 402: {HOSTILE}")
    live.end("v", turn)
    html = signed_in(folder).get("/operator?view=battles").text
    assert re.findall(r"(\w) failed</span> <bdi>(.*?)</bdi>", html) == [
        ("B", f"HTTP 402: {escape(HOSTILE)}")
    ]


def test_the_ids_to_approve_are_ready_to_paste(folder):
    folder = stocked(folder, **PAID)
    for digit, number in zip("abc", (3, 1, 3), strict=True):
        cast(PoolVoting(folder), participant(folder, digit), number)
    assert f">{'a' * 24}\n{'c' * 24}<" in signed_in(folder).get("/operator").text
