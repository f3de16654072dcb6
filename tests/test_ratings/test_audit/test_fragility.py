from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from ratings import bradley_terry, simulate
from ratings._audit.fragility import fragility
from ratings._audit.voters import suspect_voters


def frame(*rows):
    return pd.DataFrame(rows, columns=["model_a", "model_b", "winner", "count", "voter"])


def first(votes):
    return bradley_terry(votes, n_resamples=0).table.index[0]


@pytest.mark.parametrize(("wins", "losses"), [(12, 8), (600_000, 400_000)])
def test_two_models_need_their_margin_plus_one(wins, losses):
    votes = frame(("A", "B", "model_a", wins, None), ("A", "B", "model_b", losses, None))
    found = fragility(votes)
    assert found[0].evidence.votes.sum() == wins - losses + 1
    assert "fewest found" in found[0].sentence
    assert found[1].status == found[2].status == found[4].status == "not checked"


@pytest.mark.parametrize("seed", range(3))
def test_the_removals_change_first_place_and_no_fewer_voters_do(seed):
    votes = simulate(4, spread=80, n_votes=300, n_voters=7, voter_sd=50, rng=seed)
    by_votes, by_voters, *_ = fragility(votes)
    a_won = votes.winner == "model_a"
    won, lost = votes.model_a.where(a_won, votes.model_b), votes.model_b.where(a_won, votes.model_a)
    rows = [
        row
        for kind in by_votes.evidence.itertuples()
        for row in votes.index[(won == kind.model_a) & (lost == kind.model_b)][: kind.votes]
    ]
    leader = first(votes)
    assert first(votes.drop(rows)) != leader
    assert first(votes[~votes.voter.isin(by_voters.evidence.voter)]) != leader
    for fewer in combinations(votes.voter.unique(), len(by_voters.evidence) - 1):
        assert first(votes[~votes.voter.isin(fewer)]) == leader


def test_a_lead_owed_to_length_falls_under_style_control():
    votes = simulate(3, spread=60, n_votes=4000, length_bias=150)
    votes.loc[:9, "length_a"] = None
    style = fragility(votes)[2]
    assert style.status == "flagged"
    assert (style.sentence.code, style.sentence.values["rival"]) == ("leader_changes", "m1")
    assert "3,990 votes whose style is known" in style.sentence


def test_a_lead_owed_to_ties_or_to_a_flagged_voter_falls_without_them():
    votes = frame(
        ("A", "C", "model_a", 70, "x"),
        ("A", "C", "model_b", 30, "y"),
        ("B", "C", "model_a", 8, "z"),
        ("B", "C", "model_b", 2, "z"),
        ("B", "C", "tie", 90, "z"),
        ("A", "C", "model_a", 5, "z"),
        ("D", "E", "model_a", 50, "z"),
    )
    for found in fragility(votes, ["x"])[3:]:
        assert found.status == "flagged"
        assert (found.sentence.code, found.sentence.values["rival"]) == ("leader_changes", "B")
        assert found.sentence.values["largest_group_only"]
    assert fragility(votes, ["y"])[4].status == "clear"


@pytest.mark.parametrize("seed", range(25))
def test_thin_votes_give_findings_not_errors(seed):
    votes = simulate(2 + seed % 5, n_votes=1 + seed, n_voters=3, tie_rate=0.3, rng=seed)
    for found in (suspect_voters(votes), *fragility(votes, votes.voter[:1])):
        assert found.status in ("flagged", "clear", "not checked")
        assert "nan" not in found.sentence


@pytest.mark.parametrize(("models", "seed"), [(2, 0), (3, 1), (3, 2), (4, 3)])
def test_a_length_that_barely_varies_within_a_model_gives_no_new_leader(models, seed):
    votes, rng = simulate(models, n_votes=60, rng=seed), np.random.default_rng(seed)
    for side in "ab":
        usual = 200 + 60 * votes[f"model_{side}"].astype(str).str[1:].astype(int)
        votes[f"length_{side}"] = usual + rng.integers(3, size=len(votes))
    style = fragility(votes)[2]
    assert (style.status, style.sentence.code) == ("not checked", "style_follows_model")
