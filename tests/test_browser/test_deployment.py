"""The manual's own nginx configuration, in front of a real server and a real browser."""

import os
import re
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.fake_endpoint import FakeEndpoint, says
from tests.pools import pool
from tests.processes import Server
from tests.test_browser.steps import NO_GUARD, expect_votes, make_arena, pair, saved, vote
from tests.test_browser.test_live import ask, models

GUIDE = Path(__file__).parents[2] / "docs" / "operating.md"
NGINX = shutil.which("nginx", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
RULES = """mode = "both"
[study]
access = "invitation"
[guards]
votes_per_minute = 1
prompts_per_minute = 1
"""

pytestmark = pytest.mark.skipif(
    not (NGINX and shutil.which("openssl")), reason="nginx or openssl is not installed"
)


def configuration(home, port, arena_ports):
    """The guide's two blocks, with this test's ports and certificate."""
    site, several = re.findall(r"```nginx\n(.*?)```", GUIDE.read_text(), re.DOTALL)
    if len(arena_ports) > 1:
        site = several + site.replace("http://127.0.0.1:7860/", "http://arena/")
    text = re.sub(r"127.0.0.1:786(\d)", lambda n: f"127.0.0.1:{arena_ports[int(n[1])]}", site)
    text = text.replace("listen 443", f"listen 127.0.0.1:{port}")
    text = text.replace("/etc/letsencrypt/live/example.org", str(home))
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    scratch = "".join(f"{kind}_temp_path {home}/{kind};" for kind in kinds)
    return (
        f"daemon off; master_process off; pid {home}/pid; events {{}}\n"
        f"http {{ {scratch} access_log {home}/outside;\n{text}}}"
    )


@contextmanager
def nginx(home, port, *arena_ports):
    certify = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = ["-keyout", "privkey.pem", "-out", "fullchain.pem"]
    subprocess.run([*certify.split(), *files], cwd=home, check=True, capture_output=True)
    (home / "nginx.conf").write_text(configuration(home, port, arena_ports))
    with subprocess.Popen([NGINX, "-e", "stderr", "-c", home / "nginx.conf"]) as process:
        try:
            while not (home / "pid").exists():
                assert process.poll() is None
                time.sleep(0.02)
            yield
        finally:
            process.terminate()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def vote_until_limited(page):
    pair(page)
    vote(page, total=1)
    shown = pair(page)
    page.get_by_role("button", name="Tie", exact=True).click()
    expect(page.locator("#arena-status")).to_contain_text("that click was not counted")
    assert pair(page) == shown
    page.reload()
    expect_votes(page, 1)


def chat_until_limited(page):
    page.get_by_role("link", name="Live").click()
    expect(page.get_by_text("Ask two anonymous models")).to_be_visible()
    ask(page, "zz-typed")
    # The answers have far to go, so these words came through a proxy that does not wait.
    expect(page.locator(".arena-writing .arena-pane").first).to_contain_text(
        "more words", timeout=20_000
    )
    page.get_by_role("button", name="Stop").click()
    pair(page)
    ask(page, "zz-again")
    expect(page.locator("#arena-status")).to_contain_text("that one was not sent")
    expect(page.get_by_label("Your prompt")).to_have_value("zz-again")


def test_the_guide_s_proxy_serves_a_study_under_a_sub_path(tmp_path, run, browser):
    url = f"https://arena.localhost:{(port := free_port())}/arena/"
    with FakeEndpoint() as endpoint:
        for name in ("one", "two"):
            endpoint.script(name, says(["more words "] * 100, pause=0.3))
        config = NO_GUARD + RULES + models(one=endpoint.url, two=endpoint.url)
        path = make_arena(tmp_path / "a", run, saved(pool(), tmp_path / "p.jsonl"), config=config)
        link = re.search(r"https://[^\s,]+", run("invite", 1, "--dir", path, "--url", url).out)[0]
        with (
            Server("serve", path, "--url", url, "--log-level", "debug") as server,
            nginx(tmp_path, port, server.port),
            browser.new_context(ignore_https_errors=True) as context,
        ):
            page, asked, failed = context.new_page(), [], []
            page.on("request", lambda request: asked.append(request.url))
            page.on("response", lambda answer: answer.status < 400 or failed.append(answer.url))
            page.set_content(f'<a href="{link}">An email</a>')
            page.get_by_role("link").click()
            page.get_by_role("button", name="Start voting").click()
            vote_until_limited(page)
            chat_until_limited(page)
            page.get_by_role("link", name="Leaderboard").click()
            expect(page).to_have_title(re.compile("Leaderboard"))
            door = re.search(r"for you alone: (\S+)", server.log)[1]
            page.goto(door)
            expect(page).to_have_url(url + "operator")
            cookies = [(c["path"], c["secure"], c["httpOnly"]) for c in context.cookies()]
            assert cookies == [("/arena/", True, True)] * 2
            page.get_by_role("button", name="Sign out").click()
            expect(page.locator("[name=secret]")).to_be_visible()
            assert [each for each in asked if not each.startswith((url, "data:", "blob:"))] == []
            # Gradio always asks for a script that only a framed page would use.
            assert [each for each in failed if "iframeResizer" not in each] == [url + "operator"]
            assert (tmp_path / "outside").read_text() == ""

            server.process.terminate()
            server.code()
            log = re.sub(r".*(for you alone|Serving at).*\n", "", server.log)
    assert all(re.match(r"\d{4}-\d\d-\d\dT[\d:]{8}Z [A-Z]+ ", line) for line in log.splitlines()), (
        log
    )
    for said in ("invitation access", "too many votes (1)", "too many prompts (1)", "Stopped"):
        assert said in log
    for private in (link.split("=")[1], door.split("=")[1], "zz-", "127.0.0.1"):
        assert private not in log
