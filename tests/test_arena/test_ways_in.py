"""The command line, Python, the pages, the exports and the report count the same votes."""

import json
import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st

from arena import Arena, read_votes
from arena.analysis.source import open_source
from arena.background.results import Results
from arena.vote_set import VoteCounts
from arena.web.results import routes
from ratings import bradley_terry

FILTERS = {  # as flags, in a page's address, and in pandas
    ("--where role=agent", "is.role=agent"): "role == 'agent'",
    ("--where topic=law --where topic=art", "is.topic=art&is.topic=law"): "topic != 'tax'",
    ("--min age=24", "min.age=24"): "age >= 24",
    ("--max age=55", "max.age=55"): "age <= 55",
    ("--since 2025-01-03", "since=2025-01-03"): "day >= 3",
    ("--until 2025-01-08", "until=2025-01-08"): "day <= 8",
}
ALIASES = {"birch-2": "birch"}
SET_ASIDE = "p0"


def simulated_votes(seed):
    """Forty people and a judge, on two metrics, with a model that goes by two names."""
    rng, n = np.random.default_rng(seed), 900
    sides = rng.permuted(np.tile(["ash", "birch", "birch-2", "cedar"], (n, 1)), axis=1)
    voter, prompt, judged = rng.integers(40, size=n), rng.integers(12, size=n), rng.random(n) < 0.2
    return pd.DataFrame(
        {
            "model_a": sides[:, 0],
            "model_b": sides[:, 1],
            "winner": rng.choice(["model_a", "model_b", "tie", "both_bad"], n),
            "voter": np.where(judged, "oracle", [f"v{one}" for one in voter]),
            "llm_judge": np.where(judged, "oracle", None),
            "prompt": [f"p{one}" for one in prompt],
            "topic": np.array(["law", "art", "tax"])[prompt % 3],
            "role": np.where(judged | (voter % 2 == 0), "agent", "customer"),
            "age": np.where(judged, 30, 20 + voter),
            "metric": rng.choice(["overall", "tone"], n),
            "count": rng.integers(1, 3, n),
            "time": [f"2025-01-{day:02} 12:00" for day in rng.integers(1, 11, n)],
        }
    )


def right_votes(votes, filters, judges, metric):
    """Worked out apart from the product."""
    votes = votes.replace(ALIASES).assign(day=pd.to_datetime(votes["time"]).dt.day)
    by = {None: "llm_judge.isna()", "oracle": "llm_judge.notna()", "all": "count > 0"}[judges]
    rules = [by, f"metric == '{metric or 'overall'}'", *(FILTERS[one] for one in filters)]
    return votes.query(" and ".join(["model_a != model_b", f"prompt != '{SET_ASIDE}'", *rules]))


def ratings_of(votes):
    table = bradley_terry(votes[["model_a", "model_b", "winner", "count"]], n_resamples=0).table
    return pytest.approx(table["rating"].to_dict())


def rated(document):
    return {row["model"]: row["rating"] for row in document["models"]}


def account_in(html):
    return unescape(re.search(r'class="arena-account">\s*(.*?\)\.)', html, re.DOTALL)[1])


def account_table(report):
    rows = re.findall(r">(Cast|Counted|Left out: .*?)</th><td[^>]*>([\d,]+)<", report)
    return {unescape(label): int(number.replace(",", "")) for label, number in rows}


@pytest.mark.usefixtures("table_only", "no_plots", "short_history")
@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 999),
    filters=st.lists(st.sampled_from(list(FILTERS)), unique=True, min_size=1, max_size=4),
    judges=st.sampled_from([None, "all", "oracle"]),
    metric=st.sampled_from([None, "tone"]),
)
@example(seed=0, filters=[], judges=None, metric=None)
@example(seed=1, filters=[], judges="all", metric="tone")
def test_every_way_in_gives_the_same_votes_and_the_same_account(
    run, tmp_path_factory, monkeypatch, seed, filters, judges, metric
):
    monkeypatch.chdir(here := tmp_path_factory.mktemp("ways"))
    chosen = "resamples = 20\n" + (f'judges = "{judges}"' if judges else "")
    (here / "arena.toml").write_text(f'[aliases]\nbirch-2 = "birch"\n[ranking]\n{chosen}\n')
    votes = simulated_votes(seed)
    right = right_votes(votes, filters, judges, metric)
    filters = [*filters, *[("--where metric=tone", "is.metric=tone")] * bool(metric)]
    flags = " ".join(flag for flag, _ in filters).split()
    address = "&".join(part for _, part in reversed(filters))

    def printed(command, *words):
        return json.loads(run(command, *words, *flags, "--format", "json").out)

    with Arena(here) as arena:
        arena.add_votes(votes)
        run("exclude", "prompt", SET_ASIDE, "--reason", "a test")
        board = printed("rank", "--resamples", 0)
        counts = VoteCounts(**board["votes"])
        assert (counts.cast, counts.counted) == (votes["count"].sum(), right["count"].sum())
        assert rated(board) == ratings_of(right)
        if len(filters) == bool(metric):
            frame = arena.votes(metric=metric)
            assert (frame.attrs["left_out"], rated(board)) == (counts.left_out, ratings_of(frame))
            assert arena.leaderboard(metric=metric).table["rating"].to_dict() == ratings_of(right)

    assert printed("groups", "--by", "topic")["votes"] == board["votes"]
    assert printed("audit")["votes"] == board["votes"]

    results, app = Results(open_source(here)), FastAPI()
    app.include_router(routes.results_router(results))
    client = TestClient(app)
    download = client.get(f"/leaderboard.json?{address}").json()
    assert (download["votes"], rated(download)) == (board["votes"], ratings_of(right))
    for page in ["leaderboard", "head-to-head", "heat-maps", *["groups", "audit"] * (not filters)]:
        assert account_in(client.get(f"/{page}?{address}").text) == counts.sentence
    results.source.close()

    run("report", *flags, "-o", "report.html", "--bundle", "bundle")
    lines = {"Cast": counts.cast, "Counted": counts.counted}
    lines |= {f"Left out: {reason}": number for reason, number in counts.left_out.items()}
    assert account_table((here / "report.html").read_text()) == lines
    assert rated(board) == ratings_of(read_votes("bundle/votes.csv", judges="all"))

    run("export", "votes", "all.parquet")
    again = printed("rank", "all.parquet", "--resamples", 0, *["--judges", judges] * bool(judges))
    assert (again["votes"]["counted"], rated(again)) == (counts.counted, ratings_of(right))
    run("export", "votes", "some.parquet", *flags)
    assert rated(board) == ratings_of(read_votes("some.parquet", judges=judges))
