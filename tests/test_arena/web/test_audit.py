import json

import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from arena import Arena
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.source import open_source
from arena.background.results import Results
from arena.render.audit import evidence_table
from arena.render.formats import Format
from arena.web.results.routes import results_router
from ratings import simulate


def visit(source):
    app = FastAPI()
    app.include_router(results_router(Results(source)))
    return TestClient(app).get("/audit").text


@pytest.fixture
def votes_file(tmp_path):
    votes = simulate(n_votes=900, n_voters=10, activity_sd=0)
    votes["voter"] = "zz-" + votes["voter"].astype(str)
    votes.loc[votes["voter"] == votes["voter"][0], "winner"] = "model_a"
    votes["prompt"] = ["my secret is this", "My secret is this", "and another one"] * 300
    votes.to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


def test_the_page_names_no_voter_and_quotes_no_typed_prompt(votes_file):
    html = visit(open_source(votes_file))
    assert all(text in html for text in ("1 of 10 voters", "900 votes counted", "1 exactly"))
    assert "zz-" not in html
    assert "secret" not in html


def test_evidence_names_the_winning_model():
    votes = pd.DataFrame({"model_a": "x", "model_b": "y", "winner": ["model_a", "model_b", "tie"]})
    assert [row[2] for row in evidence_table(votes.astype("category"), 5).rows] == ["x", "y", "tie"]


def test_an_arena_with_no_votes_says_so(folder):
    assert "no votes yet" in visit(ArenaVotes(folder))


@pytest.mark.parametrize("kind", [kind for kind in Format if not kind.binary])
def test_the_command_reports_suspect_voters(votes_file, run, kind):
    printed = run("audit", votes_file, "--format", kind)
    out, err = printed.out, printed.err
    assert "1 of 10 voters" in out
    assert "arena exclude voter ID --reason TEXT" in err
    assert ("zz-" in out) == (kind not in (Format.CSV, Format.LATEX))
    if kind is Format.JSON:
        assert json.loads(out)["findings"][0]["status"] == "flagged"


def test_an_arena_quotes_pool_prompts_only(folder):
    texts = ["name a <b>colour</b>", "Name a <b>colour</b>", "my secret one", "My secret one"]
    arena = Arena(folder.path)
    pool = [(text, model, "red") for text in texts[:2] for model in ("m1", "m2")]
    arena.add_responses(pd.DataFrame(pool, columns=["prompt", "model", "response"]))
    arena.add_votes(simulate(2, n_votes=40).assign(prompt=texts * 10))
    html = visit(ArenaVotes(folder))
    assert "&lt;b&gt;colour" in html
    assert "secret" not in html
