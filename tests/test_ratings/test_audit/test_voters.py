import numpy as np
import pandas as pd
import pytest

from ratings import simulate
from ratings._audit.voters import suspect_voters


@pytest.fixture
def votes():
    frame = simulate(6, spread=300, n_votes=9000, voter_sd=50, activity_sd=0, tie_rate=0.1)
    return frame.assign(voter=pd.factorize(frame.voter)[0])


def reasons(votes):
    evidence = suspect_voters(votes).evidence
    return set(zip(evidence.voter, evidence.reason, strict=True))


def test_honest_voters_are_clear(votes):
    finding = suspect_voters(votes)
    assert finding.status == "clear"
    assert "seconds column" in finding.sentence
    assert list(finding.evidence) == ["voter", "reason", "votes", "detail", "p_value"]


def test_each_planted_voter_is_found_for_the_right_reason(votes):
    votes.loc[votes.voter == 1, "winner"] = "model_b"
    for side in ("model_a", "model_b"):
        votes.loc[(votes.voter == 2) & (votes[side] == "m4"), "winner"] = side
    coin = np.random.default_rng(0).choice(["model_a", "model_b"], (votes.voter == 3).sum())
    votes.loc[votes.voter == 3, "winner"] = coin
    votes["seconds"] = np.where(votes.voter.isin([4, 5]), 0.6, 20)
    votes["llm_judge"] = np.where(votes.voter == 5, "judge", None)
    assert reasons(votes) == {
        (1, "always picks one side"),
        (2, "boosts one model"),
        (3, "clicks at random"),
        (4, "votes too fast"),
    }


def test_a_minority_with_tastes_of_its_own_is_not_flagged():
    groups = {"most": (0.85, {}), "few": (0.15, {"m4": 150, "m1": -150})}
    votes = simulate(6, spread=300, n_votes=9000, voter_sd=50, activity_sd=0, groups=groups)
    assert reasons(votes) == set()


def test_sides_are_not_judged_when_they_were_not_recorded(votes):
    votes.loc[votes.voter == 1, "winner"] = "model_a"
    votes.attrs["sides_recorded"] = False
    assert (1, "always picks one side") not in reasons(votes)


def test_counts_read_like_repeated_rows_and_missing_ids_are_nobody(votes):
    votes.loc[votes.voter < 2, "winner"] = "model_a"
    votes["voter"] = votes.voter.where(votes.voter > 0)
    counts = votes.value_counts(["model_a", "model_b", "winner", "voter"], dropna=False)
    assert reasons(votes) == {(1, "always picks one side")}
    pd.testing.assert_frame_equal(
        suspect_voters(counts.reset_index()).evidence, suspect_voters(votes).evidence
    )


def test_votes_that_allow_no_check_say_so(votes):
    for frame in (
        votes.drop(columns="voter"),
        votes.assign(voter=None),
        votes.assign(voter=range(len(votes))),
        votes.assign(winner="tie"),
    ):
        assert suspect_voters(frame).status == "not checked"
