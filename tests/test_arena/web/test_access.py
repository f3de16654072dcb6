import pytest
from fastapi.testclient import TestClient

from arena import Arena
from arena.admin import invitations
from arena.store.settings import operator_secret
from tests.pools import sql, stocked

RESULTS = ("leaderboard", "groups", "audit")


def site(folder, config):
    stocked(folder)
    (folder.path / "arena.toml").write_text(config)
    return Arena(folder.path)


def link(folder):
    return invitations.invitation_frame(folder.db, "/", invitations.invite(folder.db, 1)).link[0]


def analysis_paths(app):
    """Asked of the site, so that a page added later is held to the same rule."""
    own = ("/operator", "/consent", "/welcome", "/instructions", "/media")
    current = app.router.default.current
    paths = [path for path in current.openapi()["paths"] if not path.startswith(own)]
    return [path.replace("{", "").replace("}", "") for path in paths]


def test_hidden_results_reach_the_operator_alone(folder):
    with site(folder, "[study]\nshow_results = false\ninstructions = 'Read.'") as arena:
        app = arena.app()
        voter, paths = TestClient(app), analysis_paths(app)
        assert {f"/{name}" for name in RESULTS} < set(paths)
        for answer in map(voter.get, paths):
            assert answer.status_code == 403
            assert not any(f'href="{name}' in answer.text for name in RESULTS)
        top = voter.post("/gradio_api/run/vote_masthead", json={"data": []}).text
        assert "instructions" in top
        assert "leaderboard" not in top + voter.get("/").text
        operator = TestClient(app)
        operator.get("/operator", params={"secret": operator_secret(folder.db)})
        board = operator.get("/leaderboard")
        assert board.status_code == 200
        own = operator.post("/gradio_api/run/vote_masthead", json={"data": []}).text
        assert "leaderboard" in own
        assert [">Operator<" in html for html in (board.text, own, top)] == [True, True, False]


def test_a_link_opens_a_closed_site_and_fetching_it_uses_nothing_up(folder):
    with site(folder, "[study]\naccess = 'invitation'\ninstructions = 'Secret plan'") as arena:
        app, address = arena.app(), link(folder)
        stranger, scanner, colleague = (TestClient(app) for _ in range(3))
        for path in ("/", "/?invite=wrong", "/welcome", "/instructions", *analysis_paths(app)):
            answer = stranger.get(path)
            assert (answer.status_code, "Secret plan" in answer.text) == (403, False)
        assert "Question" not in stranger.post("/gradio_api/run/show", json={"data": []}).text
        before = sql(folder, "select * from voter")
        assert scanner.get(address).url.path == "/welcome"
        assert (sql(folder, "select * from voter"), len(before)) == (before, 1)
        assert "invite" not in str(colleague.get(address).url)
        assert colleague.get("/leaderboard").status_code == 200
        invitations.revoke(folder.db, ["guest-1"])
        assert colleague.get("/leaderboard").status_code == 403


def test_declining_stores_nothing_and_a_links_attributes_wait_for_consent(folder):
    config = "[voting]\nlink_attributes = ['team']\n[study]\nconsent = '**Agree** <script>'"
    with site(folder, config) as arena:
        client = TestClient(arena.app())
        form = client.get("/?team=sales")
        assert "<strong>Agree</strong> &lt;script&gt;" in form.text
        assert "You have declined" in client.post(form.url, data={"decline": "1"}).text
        assert sql(folder, "select * from voter") == []
        client.post(form.url, data={"agree": form.text.split('"agree" value="')[1][:12]})
        assert sql(folder, "select attributes from voter") == [('{"team": "sales"}',)]


@pytest.mark.parametrize("reveal", ["false", "true"])
def test_a_reload_after_a_quotas_last_vote_keeps_undo_unless_the_vote_is_final(folder, reveal):
    config = f"[voting]\nclick_guard_seconds = 0\nreveal = {reveal}\n[study]\nquota = 1"
    with site(folder, config) as arena:
        client = TestClient(arena.app())

        def press(name, *data):
            return client.post(f"/gradio_api/run/{name}", json={"data": data}).json()["data"]

        client.get("/")
        token = press("show")[0]
        press("tie", token)
        plain_page = "You have finished" in client.get("/").text
        _, stage, status = press("show")
        assert "You have finished" in stage
        assert (plain_page, token in status) == (reveal == "true", reveal == "false")
