"""The JSON API behind the site's guard, without the pages. test_faults has it in a real server."""

import asyncio
import json
from contextlib import ExitStack
from dataclasses import replace
from io import BytesIO

import httpx
import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from PIL import Image

from arena import Arena
from arena.analysis.arena_votes import ArenaVotes
from arena.background.results import Results
from arena.config import Config
from arena.errors import StorageError
from arena.rate_limits import RateLimits
from arena.services import Services
from arena.store.settings import api_token
from arena.web.api.routes import add_api
from arena.web.middleware.requests import RequestGuard
from tests.imports import import_responses
from tests.media import media_table
from tests.pools import pool, sql, stocked

VOTE = {"id": "1", "model_a": "ant", "model_b": "bee", "winner": "model_a"}
ANN = {"voter": "ann"}


@pytest.fixture
def serve(folder):
    def client(token=True, **settings):
        settings["voting"] = {"click_guard_seconds": 0} | settings.get("voting", {})
        arena = replace(folder, config=(config := Config.model_validate(settings)))
        app, limits, results = FastAPI(), RateLimits(config.guards), Results(ArenaVotes(arena))
        add_api(app, Services(arena, results, limits))
        app.add_middleware(RequestGuard, config.guards, limits.rejections, config.catalogue)
        headers = {"Authorization": f"Bearer {api_token(folder.db)}"} if token else {}
        stack.callback(results.close)
        return stack.enter_context(TestClient(app, "http://127.0.0.1/api/v1", headers=headers))

    with ExitStack() as stack:
        yield client


def problem(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    assert response.json()["status"] == response.status_code
    return response.status_code, response.json()["code"]


def answer(client, screen, winner="tie", voter="ann", **more):
    vote = {"voter": voter, "winner": winner, **more}
    return client.post(f"pairs/{screen['pair']['token']}/vote", json=vote)


def test_the_token_alone_opens_it_and_a_new_one_holds_at_once(serve, folder, run):
    client = serve(token=False, guards={"wrong_secrets_per_hour": 2})

    def with_token(token):
        return client.get("votes", headers={"Authorization": f"Bearer {token}"})

    assert problem(with_token("None")) == problem(client.get("openapi.json")) == (404, "api_off")
    old = run("token", "--dir", folder.path).out.strip()
    assert with_token(old).status_code == 200
    assert problem(client.get("votes")) == (401, "no_token")
    assert client.get("openapi.json").json()["security"] == [{"token": []}]
    new = run("token", "--new", "--dir", folder.path).out.strip()
    codes = [problem(with_token(old)) for _ in range(3)]
    assert codes == [(401, "wrong_token")] * 2 + [(429, "too_many")]
    with Arena(folder.path) as arena:
        assert arena.api_token() == new
    assert with_token(new).status_code == 200


def test_each_outcome_has_its_status_and_each_error_its_code(serve):
    client = serve(language="de", guards={"votes_per_minute": 3, "new_voters_per_hour": 1})
    first, again = (client.post("votes", json=VOTE | ANN) for _ in range(2))
    assert (first.status_code, again.status_code, first.json() | {"notes": []}) == (
        201,
        200,
        again.json(),
    )
    assert [note["code"] for note in first.json()["notes"]] == ["new_model"] * 2
    as_json = {"content-type": "application/json"}
    answers = {
        (409, "vote_id_taken"): client.post("votes", json=VOTE | ANN | {"winner": "tie"}),
        (429, "too_many_votes"): client.post("votes", json=VOTE | ANN | {"id": 2}),
        (429, "too_many_new_voters"): client.post("votes", json=VOTE | {"id": 2, "voter": "bob"}),
        (422, "invalid_fields"): client.post("votes", json=VOTE | {"winer": "tie"}),
        (413, "too_large"): client.post("votes", json=VOTE | {"prompt": "x" * 300_000}),
        (400, "not_json"): client.post("votes", content=b"{", headers=as_json),
        (415, "not_json"): client.post("votes", data=VOTE),
        (403, "other_site"): client.get("votes", headers={"origin": "http://example.org"}),
        (404, "not_found"): client.get("nothing"),
        (405, "method_not_allowed"): client.delete("votes"),
    }
    assert [*map(problem, answers.values())] == [*answers]
    assert problem(client.post("votes")) == (400, "not_json")
    assert int(answers[429, "too_many_votes"].headers["retry-after"]) > 0
    assert answers[422, "invalid_fields"].json()["values"] == {"fields": ["winer"]}
    assert "more than 256,000 bytes" in answers[413, "too_large"].text
    assert len(client.get("votes").json()["votes"]) == 1


def test_votes_that_arrive_together_each_get_their_own_answer(serve, folder, monkeypatch):
    client = serve()
    texts = {"prompt": "Why?", "response_a": "So.", "response_b": "Thus."}
    votes = [VOTE, VOTE, VOTE | texts, VOTE | {"id": 2, "strength": 1}, VOTE | texts | {"id": 3}]

    async def send_all():
        transport = httpx.ASGITransport(client.app)
        async with httpx.AsyncClient(transport=transport, headers=dict(client.headers)) as sender:
            sent = (sender.post(f"{client.base_url}votes", json=vote) for vote in votes)
            return [one.status_code for one in await asyncio.gather(*sent)]

    def full_disk(*_):
        raise StorageError("/a/path: full", code="database_failure")

    with monkeypatch.context() as patch:  # the last vote fails, and the commit with it
        patch.setattr("arena.store.sent_votes.add_turn", full_disk)
        assert client.portal.call(send_all) == [503] * 5
    assert sql(folder, "SELECT id FROM vote") == []
    assert client.portal.call(send_all) == [201, 200, 409, 422, 201]
    assert [vote["prompt"] for vote in client.get("votes").json()["votes"]] == [None, "Why?"]


def test_responses_join_the_pool_and_are_dealt_blind(serve, folder):
    check = {"prompt": "1 + 1?", "better": "2", "worse": "3", "attributes": {"source": "Sums."}}
    client = serve(
        voting={"show": ["source"]},
        study={"quota": 2, "consent": "Agree?", "thanks": "Thanks."},
        checks={"rate": 0.5, "items": {"sum": check}},
    )
    rows = pool(["zz-canary", "zz-finch"], 3).to_dict("records")
    rows = [row | {"attributes": {"source": "As zz-canary put it."}} for row in rows]
    rows[0]["response"] = "I am zz-canary."
    added, again = (client.post("responses", json={"responses": rows}) for _ in range(2))
    assert (added.status_code, added.json()["added"], again.status_code) == (201, 6, 200)
    of_the_server = [rows[0] | {"attributes": {"response_file": "arena.toml"}}]
    assert problem(client.post("responses", json={"responses": of_the_server}))[0] == 422

    asked = client.post("pairs", json=ANN)
    assert (problem(asked), sql(folder, "SELECT id FROM voter")) == ((403, "no_consent"), [])
    screen = client.post("pairs", json=ANN | {"consent": asked.json()["values"]["version"]}).json()
    assert client.post("pairs", json=ANN).json() == screen
    assert problem(answer(client, screen, voter="bob")) == (409, "not_open")
    prompts = []
    while screen["pair"]:
        assert "zz-" not in json.dumps(screen)
        assert screen["pair"]["attributes"]["source"]
        prompts.append(screen["pair"]["turns"][0]["prompt"])
        saved, again = answer(client, screen), answer(client, screen)
        assert (saved.status_code, again.status_code, saved.json()) == (201, 200, again.json())
        assert problem(answer(client, screen, "model_a")) == (409, "already_voted")
        screen = saved.json()
    assert sorted(prompts) == ["1 + 1?", "Question 1?", "Question 2?"]
    assert (screen["ending"]["reason"], screen["ending"]["thanks"]) == ("finished", "Thanks.")
    assert problem(client.post("votes", json=VOTE | ANN)) == (403, "finished")
    assert len(client.get("votes").json()["votes"]) == 2


def test_the_click_guard_the_ballot_and_the_reveal_hold_for_a_dealt_pair(serve, folder):
    stocked(folder, pool(["ant", "bee"]))
    guarded = serve(voting={"click_guard_seconds": 600})
    screen = guarded.post("pairs", json=ANN).json()
    assert problem(answer(guarded, screen)) == (409, "too_soon")
    client = serve(voting={"scale": 7, "reveal": True})
    assert problem(answer(client, screen, "model_a")) == (422, "ballot_mismatch")
    revealed = answer(client, screen, "model_a", strength=3).json()
    (vote,) = client.get("votes").json()["votes"]
    assert (revealed["reveal"], vote["strength"]) == ([vote["model_a"], vote["model_b"]], 3)
    private = serve(study={"access": "invitation"})
    assert problem(private.post("pairs", json=ANN)) == (403, "not_invited")


def test_a_pair_s_images_go_to_its_voter_alone(serve, folder):
    import_responses(folder.db, media_table(folder.path / "given", prompts=1))
    client = serve()
    pair = client.post("pairs", json=ANN).json()["pair"]
    assert pair["media"] == {"a": "image", "b": "image"}
    address = f"pairs/{pair['token']}/media/a"
    assert Image.open(BytesIO(client.get(address, params=ANN).content)).width
    assert problem(client.get(address, params={"voter": "bob"})) == (404, "not_found")


@pytest.mark.parametrize("most_in_server", [20_000, 0])
def test_pages_repeat_and_miss_no_vote_while_others_arrive(
    serve, folder, run, monkeypatch, most_in_server
):
    monkeypatch.setattr("arena.background.results.EXACT_UP_TO", most_in_server)
    stocked(folder)
    client, rows = serve(), []
    assert client.get("leaderboard").json()["votes"]["cast"] == 0
    early = client.post("pairs", json=ANN).json()  # the first battle, and the last to get a vote
    with Arena(folder.path) as other:
        for number in range(5):
            other.record_vote(**VOTE | {"id": number}, voter=number, blind=number != 1)
        page = {"cursor": 0, "more": True}
        while page["more"]:
            page = client.get("votes", params={"after": page["cursor"], "limit": 2}).json()
            rows += page["votes"]
            if len(rows) == 2:
                other.record_vote(**VOTE | {"id": 5}, llm_judge="oracle")
                answer(client, early)
                run("exclude", "battle", 4, "--reason", "test", "--dir", folder.path)
    found = pd.DataFrame(rows)
    assert found["battle_id"].tolist() == [2, 3, 5, 6, 7, 1]
    assert found["anony"].tolist() == [True, False, True, True, True, True]
    assert found["llm_judge"].notna().tolist() == [False] * 4 + [True, False]
    assert client.get("votes", params={"after": page["cursor"]}).json() == page | {"votes": []}
    printed = run("rank", folder.path, "--format", "json").out
    assert client.get("leaderboard").json() == json.loads(printed)
