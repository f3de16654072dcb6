"""Each undocumented behaviour of Gradio that ``gradio_internals.py`` relies on.

Those of the script and the style sheet are in ``tests/test_browser/test_gradio_internals.py``.
"""

import re
from contextlib import contextmanager
from types import SimpleNamespace

import gradio as gr
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from arena.config import Guards
from arena.rate_limits import RateLimits
from arena.web.middleware.requests import RequestGuard
from arena.web.middleware.voter_cookie import VoterCookieMiddleware
from arena.web.vote import gradio_internals
from arena.words import load_catalogue
from tests.test_arena.web.test_middleware import site  # noqa: F401


async def echo(text: str, request: gr.Request, more: str = ""):
    return [f"{text} {more} {request.method}", gr.skip()]


async def headers(request: gr.Request):
    return [" ".join(sorted([*request.headers, *request.query_params]))]


@contextmanager
def mounted():
    """A page of Gradio's own behind the guard."""
    with gr.Blocks(analytics_enabled=False) as blocks:
        boxes, button = [gr.Textbox(), gr.Textbox()], gr.Button()
        button.click(echo, boxes, boxes, api_name="echo", queue=False)
        button.click(headers, None, boxes[0], api_name="headers", queue=False)
    with blocks.route("Second", "/second"):
        gr.HTML()
    app, limits = FastAPI(openapi_url=None), RateLimits(Guards())
    app.add_middleware(VoterCookieMiddleware, key="key", new_voters=limits.new_voters)
    app.add_middleware(
        RequestGuard, rules=Guards(), rejections=limits.rejections, words=load_catalogue()
    )
    gradio_internals.mount(app, blocks, lambda _: limits.requests, load_catalogue(), ssr_mode=False)
    with TestClient(app, base_url="http://127.0.0.1") as client:
        client.get("/")
        events = {
            each["api_name"]: each["id"] for each in client.get("/config").json()["dependencies"]
        }
        yield SimpleNamespace(app=app, blocks=blocks, client=client, events=events)


@pytest.fixture(scope="module")
def page():
    with mounted() as running:
        yield running


def test_an_event_is_found_by_its_name_and_by_its_index_in_the_config(page):
    by_name = page.client.post("/gradio_api/run/echo", json={"data": ["a", "b"]})
    body = {"data": ["a", "b"], "fn_index": page.events["echo"]}
    by_index = page.client.post("/gradio_api/run/predict", json=body)
    assert by_name.json()["data"][0] == by_index.json()["data"][0] == "a b POST"


@pytest.mark.filterwarnings("ignore:SSR mode")
def test_an_answer_is_what_gradio_would_send_without_its_timings(page):
    unguarded = TestClient(gr.mount_gradio_app(FastAPI(), page.blocks, path="/", ssr_mode=False))
    ours, theirs = (
        client.post("/gradio_api/run/echo", json={"data": ["a", "b"]}).json()
        for client in (page.client, unguarded)
    )
    assert {key: theirs[key] for key in ours} == ours
    unsent = {key for key in theirs.keys() - ours.keys() if theirs[key] is not None}
    assert unsent == {"duration", "average_duration"}


def test_no_event_reaches_gradio_s_dispatcher(site):  # noqa: F811
    voter = site.voter()
    names = ["show", "model_a", "model_b", "tie", "both_bad", "skip", "report", "undo"]
    live = [f"live_{name}" for name in (*names, "send", "poll", "stop", "masthead")]
    for name in [*names, "vote_masthead", *live]:
        answer = voter.post(f"/gradio_api/run/{name}", json={"data": ["", ""]}).json()
        assert set(answer) == {"data", "is_generating", "changed_state_ids"}


def test_each_page_and_each_file_that_it_names_is_let_through(page):
    for path in ("/", "/second"):
        files = re.findall(r'(?:src|href)="\./(assets/[^"]+)"', page.client.get(path).text)
        assert files
        for file in (*files[:3], "theme.css", "config", "gradio_api/app_id"):
            assert page.client.get(f"/{file}").is_success, file


def test_gradio_is_given_only_listed_headers_and_no_query(page):
    sent = {"X-Gradio-Server": "x", "X-Forwarded-For": "192.0.2.1", "Origin": "http://127.0.0.1"}
    answer = page.client.post("/gradio_api/run/headers?a=1", json={"data": []}, headers=sent)
    assert answer.json()["data"] == ["accept accept-encoding content-type host"]


def test_the_manifest_and_the_frame_s_script_are_taken_out_and_the_length_is_right(page):
    answer = page.client.get("/")
    assert 'rel="manifest"' not in answer.text
    assert "appendChild(script)" not in answer.text
    assert '<link rel="icon" href="data:," />' in answer.text
    assert int(answer.headers["content-length"]) == len(answer.content)


def test_all_of_gradio_is_behind_the_guard(page):
    (guard,) = (route.app for route in page.app.routes if hasattr(route, "app"))
    assert isinstance(guard, gradio_internals.GradioGuard)
    assert page.client.get("/gradio_api/info").status_code == 404


def test_gradio_keeps_no_copy_of_the_page_whatever_session_a_browser_names(page):
    kept = len(page.blocks.state_holder.session_data)
    for tab in "abcd":
        body = {"data": [], "session_hash": tab}
        assert page.client.post("/gradio_api/run/headers", json=body).is_success
    assert len(page.blocks.state_holder.session_data) == kept
