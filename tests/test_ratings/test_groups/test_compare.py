import numpy as np
import pandas as pd
import pytest

import ratings
from ratings import compare_groups, simulate
from tests.test_ratings.frames import noted


def test_a_planted_difference_and_reversal_are_found():
    # Experts put m4 120 points above m1, which is six standard errors.
    groups = {"lay": (0.75, {}), "expert": (0.25, {"m4": 360})}
    votes = simulate(4, spread=240, n_votes=4000, n_voters=60, activity_sd=0, groups=groups)
    found = compare_groups(votes, "group")
    assert (found.unit, found.p_value < 0.01) == ("voter", True)
    row = found.differences.set_index("model").loc["m4"]
    assert row.moved
    assert row.low < 270 < row.high
    assert found.reversals.to_numpy().tolist() == [["m1", "expert", "m4"]]
    assert (found.conclusion.code, found.conclusion.values["beaten_in"]) == (
        "groups_differ",
        ["expert"],
    )


def test_missing_numbers_are_a_group_and_cuts_leave_enough_voters(votes):
    number = pd.factorize(votes.voter)[0]
    sizes = compare_groups(
        votes.assign(age=np.where(number < 10, np.nan, number)), "age", min_voters=20
    ).sizes
    assert len(sizes) == 2
    assert sizes.voters.min() >= 20
    found = compare_groups(votes.assign(age=np.where(number < 10, np.nan, number)), "age")
    assert found.sizes.voters["(missing)"] == 10


def test_rare_values_are_pooled_or_left_out_unnamed(votes):
    number = pd.factorize(votes.voter)[0]
    job = votes.group.mask(number < 3, "astronaut")
    found = compare_groups(votes.assign(job=job), "job", min_voters=5)
    assert "astronaut" not in str(found)
    assert "astronaut" not in str([note.values for note in found.notes])
    assert noted(found, "small_groups_left_out", column="job")
    pooled = compare_groups(votes.assign(job=job.mask(number > 56, "diver")), "job", min_voters=5)
    assert pooled.sizes.voters["(other)"] == 6


def test_a_few_missing_values_are_left_out_as_missing_and_not_as_rare(votes):
    number = pd.factorize(votes.voter)[0]
    job, rare = votes.group.mask(number < 2), "shared by fewer than 5 voters"
    for cells, why in (
        (job, "missing"),
        (np.where(number < 2, np.nan, number), "missing"),
        (job.mask(number == 2, "diver"), f"missing or {rare}"),
        (job.fillna("diver"), rare),
    ):
        found = compare_groups(votes.assign(job=cells), "job", min_voters=5, n_resamples=20)
        assert any(note.endswith(f"whose 'job' is {why}.") for note in found.notes)


def test_groups_that_saw_different_prompts_are_noted(votes):
    assert not noted(compare_groups(votes, "group"), "groups_saw_different_prompts")
    apart = votes.assign(prompt=votes.prompt.astype(str) + votes.group)
    assert noted(compare_groups(apart, "group"), "groups_saw_different_prompts")


@pytest.mark.parametrize("n_votes", [600, 6000])
def test_counts_test_like_the_votes_they_stand_for(n_votes):
    single = simulate(n_votes=n_votes)[["model_a", "model_b", "winner"]]
    single["half"] = np.arange(n_votes) % 2
    a, b = (compare_groups(v, "half") for v in (single, single.value_counts().reset_index()))
    assert a.statistic == pytest.approx(b.statistic)
    assert a.p_value == pytest.approx(b.p_value, abs=0.07)


def test_many_groups_of_many_models_share_their_resamples_and_keep_their_ratings():
    votes = ratings.simulate(20, n_votes=4000, n_voters=20, activity_sd=0).drop(columns="prompt")
    votes["team"] = "t" + votes["voter"].astype("str")
    board = ratings.compare_groups(votes, "team", n_resamples=400).boards[votes["team"][0]]
    alone = ratings.bradley_terry(votes[votes["voter"] == votes["voter"][0]], n_resamples=400)
    assert board.settings["n_resamples"] == 300
    assert np.allclose(board.table["rating"], alone.table["rating"])
    assert np.allclose(*(one.table.eval("high - low") for one in (board, alone)), rtol=0.2)
