"""What our own app refuses, asked directly rather than through the page."""

import logging
from contextlib import ExitStack

import pytest
from fastapi.testclient import TestClient

from arena import Arena
from arena.admin import invitations
from arena.analysis.source import open_source
from arena.errors import StorageError
from arena.folder import open_folder
from arena.store.engine.database import Database
from arena.web import server
from tests.fake_endpoint import FakeEndpoint
from tests.pools import pool, sql

SETTINGS = """
[voting]
click_guard_seconds = 0
mode = "both"
[guards]
votes_per_minute = 3
analyses_per_minute = 2
new_voters_per_hour = 3
wrong_secrets_per_hour = 2
request_bytes = 10000
hosts = ["arena.test"]
"""
SHOW, NOTHING = "/gradio_api/run/show", {"data": []}


class Site:
    def __init__(self, arena, folder, stack):
        self.arena, self.folder, self.app, self._networks = arena, folder, arena.app(), 0
        self._portal = stack.enter_context(TestClient(self.app)).portal

    def visitor(self, address=None, url="http://127.0.0.1"):
        """The client is in this process: an address is only a label on its requests."""
        self._networks += 1
        peer = address or f"192.0.2.{self._networks}", 1
        client = TestClient(self.app, base_url=url, client=peer, follow_redirects=False)
        client.portal = self._portal  # one event loop, as in a server
        return client

    def voter(self, address=None):
        client = self.visitor(address)
        assert "set-cookie" in client.get("/welcome").headers
        return client


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    path = tmp_path_factory.mktemp("guards")
    with ExitStack() as stack:
        url = stack.enter_context(FakeEndpoint()).url
        models = "".join(f'[models.{name}]\nbase_url = "{url}"\n' for name in ("one", "two"))
        (path / "arena.toml").write_text(SETTINGS + models)
        arena, folder = stack.enter_context(Arena(path)), open_folder(path)
        stack.callback(folder.db.close)
        arena.add_responses(pool())
        yield Site(arena, folder, stack)


def event(client, name, *data):
    return client.post(f"/gradio_api/run/{name}", json={"data": data}).json()["data"]


def test_a_voter_past_the_limit_is_told_and_keeps_the_pair_while_others_go_on(site):
    hasty, colleague = site.voter("198.51.100.1"), site.voter("198.51.100.1")
    token = event(hasty, "show")[0]
    for _ in range(3):
        token, _, status = event(hasty, "tie", token)
        assert "Vote saved" in status
    before = site.folder.db.version()
    assert "not counted. Please try again in" in event(hasty, "tie", token)[2]
    assert (site.folder.db.version(), event(hasty, "show")[0]) == (before, token)
    assert "Vote saved" in event(colleague, "tie", event(colleague, "show")[0])[2]


def test_results_are_limited_for_a_voter_and_not_for_the_operator(site):
    client = site.voter()
    assert [client.get("/groups").status_code == 429 for _ in range(3)] == [False, False, True]
    assert int(client.get("/leaderboard.csv").headers["retry-after"]) > 0
    client.post("/operator", data={"secret": site.arena.operator_secret()})
    assert client.get("/groups").status_code != 429


def test_new_voters_are_limited_by_address_but_known_and_invited_ones_go_on(site):
    known, *_ = (site.voter("198.51.100.2") for _ in range(3))
    late, before = site.visitor("198.51.100.2"), sql(site.folder, "SELECT count(*) FROM voter")
    answer = late.get("/", headers={"X-Forwarded-For": "203.0.113.9"})
    assert (answer.status_code, "too many new voters" in answer.text) == (429, True)
    for path in ("/instructions", "/operator", "/?invite=wrong", "/welcome?invite=wrong"):
        assert "set-cookie" not in late.get(path).headers
    assert sql(site.folder, "SELECT count(*) FROM voter") == before
    assert known.get("/").status_code == 200
    ids = invitations.invite(site.folder.db, 1)
    link = invitations.invitation_frame(site.folder.db, "/", ids).link[0]
    assert "set-cookie" in late.get(link).headers


def test_only_a_listed_proxy_is_believed(site):
    def arrive(peer, chain):
        headers = {"X-Forwarded-For": chain, "X-Forwarded-Proto": "https"}
        return site.visitor(peer).get("/welcome", headers=headers).headers.get("set-cookie")

    cookies = [arrive("127.0.0.1", f"203.0.113.{n}, 2001:db8::{n}") for n in range(4)]
    assert [cookie and cookie.endswith("Secure") for cookie in cookies] == [True] * 3 + [None]
    assert arrive("127.0.0.1", "2001:db8:1::1")
    assert "Secure" not in arrive(None, "203.0.113.1")
    names = {"X-Forwarded-Host": "other.test", "X-Gradio-Server": "http://other.test"}
    assert site.voter().get("/config", headers=names).json()["root"] == "http://127.0.0.1"


def test_wrong_secrets_are_limited_and_right_ones_use_nothing_up(site):
    client, right = site.visitor(), site.arena.operator_secret()
    tries = [right, right, right, "a", "b", "c", right]
    answers = [client.post("/operator", data={"secret": each}).status_code for each in tries]
    assert answers == [303, 303, 303, 403, 403, 429, 429]
    assert client.get("/operator").status_code == 200


def test_an_altered_cookie_is_nobody_s(site):
    client = site.voter()
    ((name, value),) = client.cookies.items()
    client.cookies.clear()
    answer = client.post(SHOW, json=NOTHING, headers={"Cookie": f"{name}=x{value}"})
    assert "needs a cookie" in answer.text


@pytest.mark.parametrize("path", [SHOW, "/welcome", "/operator"])
def test_a_large_body_is_refused_whether_or_not_it_declares_its_length(site, path):
    for content in (b"x" * 10_001, iter([b"x" * 6000] * 2)):
        assert site.visitor().post(path, content=content).status_code == 413


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.test"},
        {"Origin": "http://127.0.0.1:8000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"},
    ],
)
def test_another_site_can_neither_send_nor_read(site, headers):
    client = site.voter()
    for method, path in (("POST", SHOW), ("POST", "/consent"), ("OPTIONS", SHOW), ("GET", "/")):
        answer = client.request(method, path, json=NOTHING, headers=headers)
        assert answer.status_code == 403
        assert "access-control" not in str(answer.headers)


def test_another_site_may_link_here_but_not_submit_a_form_or_frame_the_page(site):
    client, link = site.voter(), {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    answer = client.get("/", headers=link)
    assert (answer.status_code, answer.headers["x-frame-options"]) == (200, "DENY")
    assert client.post("/welcome", headers=link).status_code == 403
    own = client.post(SHOW, json=NOTHING, headers={"Origin": "http://127.0.0.1"})
    assert (own.status_code, "access-control" in str(own.headers)) == (200, False)


def test_on_loopback_it_answers_only_to_its_own_names(site):
    def status(host, **headers):
        return (
            site.visitor("127.0.0.1").get("/health", headers={"Host": host, **headers}).status_code
        )

    assert {status(host) for host in ("localhost:1", "[::1]:1", "Arena.test")} == {200}
    assert status("other.test") == status("other.test", **{"X-Forwarded-Host": "localhost"}) == 421
    assert {status(host) for host in ("[", "localhost:x", "a b")} == {400}
    assert site.visitor(url="http://192.0.2.200").get("/health", headers={"Host": "lan"}).is_success


def test_no_route_serves_a_file_or_anything_of_gradio_s_that_the_page_does_not_need(site):
    client, files = site.voter(), [site.folder.path / name for name in ("arena.db", "arena.toml")]
    gradio_s = "info openapi.json upload proxy=x call/show api/show cancel reset heartbeat/x runs"
    paths = [f"/gradio_api/{name}" for name in gradio_s.split()]
    paths += ["/docs", "/openapi.json", "/monitoring", "/login", "/vibe-code", "/live/"]
    for file in files:
        paths += [f"/{file.name}", f"/gradio_api/file={file}"]
        paths += [f"/{top}/{'%2e%2e/' * 12}{file}" for top in ("static", "assets")]
    for path in paths:
        assert client.get(path).status_code == 404, path
        assert client.post(path, json=NOTHING).status_code in (404, 405), path
    lost = client.get("/no/such/page", headers={"Accept": "text/html"})
    assert (lost.status_code, lost.headers["cache-control"]) == (404, "no-store")
    assert all(part in lost.text for part in ("nothing at this", '"/static/site.css"', 'href="/"'))
    shown = client.get("/config").text + client.get("/").text
    for private in (site.folder.db.signing_key, site.arena.operator_secret(), str(files[0].parent)):
        assert private not in shown


def test_gradio_s_queue_is_closed(site):
    voter, body = site.voter(), {"data": [], "fn_index": 0, "session_hash": "tab"}
    assert voter.post("/gradio_api/queue/join", json=body).status_code == 404
    assert voter.get("/gradio_api/queue/data?session_hash=tab").status_code == 404


def test_a_malformed_event_gets_a_4xx_and_no_traceback(site, capfd):
    bodies = [
        b"",
        b"\xff",
        b"[]",
        b"{}",
        b"[" * 5000,
        b'{"data": []}',
        b'{"data": [{"path": "x"}]}',
    ]
    bodies += [b'{"data": ["\\ud800"]}', b'{"data": [1]}', b'{"data": [""], "fn_index": 999}']
    json = {"Content-Type": "application/json"}
    for path in ("run/tie", "run/live_send", "run/nothing", "queue/join"):
        client = site.voter()
        for body in bodies:
            answer = client.post(f"/gradio_api/{path}", content=body, headers=json)
            assert answer.status_code in (400, 404), (path, body)
    assert client.post(SHOW, content=b'{"data": []}').status_code == 415
    assert client.get("/", headers={"X-Long": "x" * 70_000}).status_code == 431
    assert "Traceback" not in capfd.readouterr().err


def test_health_says_whether_the_database_answers_and_nothing_else(site, monkeypatch):
    def broken(_):
        raise StorageError("arena.db is damaged")

    answer = site.visitor().get("/health")
    assert (answer.json(), "set-cookie" in answer.headers) == ({"status": "ok"}, False)
    monkeypatch.setattr(Database, "version", broken)
    answer = site.visitor().get("/health")
    assert (answer.status_code, answer.json()) == (503, {"status": "unavailable"})


def test_open_access_is_explained_once_others_can_reach_the_server(site, caplog):
    source = open_source(site.folder.path)
    with server.listen("127.0.0.1", 0) as listener:
        server.announce(source, listener, None)
        assert "Access is open" not in caplog.text
        server.announce(source, listener, "http://arena.test/")
    source.close()
    for said in ("Access is open", "at your cost", "Without HTTPS"):
        assert said in caplog.text


def test_a_log_entry_is_one_line_without_an_exception_s_words(capsys, monkeypatch):
    log, root = logging.getLogger("arena"), logging.getLogger()
    monkeypatch.setattr(root, "handlers", [])
    server.start_logging("warning")
    log.info("Unwanted")
    for _ in range(3):
        log.error("Full\nERROR forged")
    try:
        int("zz-typed")
    except ValueError:
        log.exception("Failed")
    log.setLevel(logging.NOTSET)
    first, second = capsys.readouterr().err.splitlines()
    assert first.endswith(r"Z ERROR Full\nERROR forged")
    assert "Failed: ValueError at web/test_middleware.py:" in second
    assert "zz-typed" not in second
