"""People's ratings with an LLM judge to assist."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal, assert_series_equal

from benchmarks.judges import POINTS, Setup, people, sample
from ratings import RatingsError, bradley_terry, verdict

GOOD = Setup(prompts=300, votes=400, prompt_sd=400, noise=0.2)
VOTES = sample(GOOD, 0)
BY_JUDGE = VOTES["llm_judge"].notna()


def assisted(votes, **options):
    return bradley_terry(votes, assist="judge", **options)


def facts(result):
    return next(note for note in result.notes if note.code == "assisted").values


def width(board):
    return (board.table["high"] - board.table["low"]).mean()


def test_two_models_get_the_textbook_estimate_and_variance():
    """For a mean, PPI++ is the regression estimator of two-phase sampling (Cochran, 1977)."""
    votes = sample(Setup((0, 0), prompts=8000, votes=2000, prompt_sd=400, noise=0.2), 1)
    votes = votes.drop_duplicates(["prompt", "llm_judge"])
    score = votes["winner"].map({"model_a": 1, "model_b": 0, "tie": 0.5})
    score = score.where(votes["model_a"] == 0, 1 - score).set_axis(votes["prompt"])
    y, every = score[votes["llm_judge"].isna().array], score[votes["llm_judge"].notna().array]
    f = every[y.index]
    mean = y.mean() + y.cov(f) / f.var() * (every.mean() - f.mean())
    variance = y.var() / len(y) * (1 - y.corr(f) ** 2 * (1 - len(y) / len(every)))
    gap = assisted(votes, cluster=None).gap(0, 1)
    assert abs(mean - y.mean()) * 4 * POINTS > 1
    assert gap.gap == pytest.approx(POINTS * np.log(mean / (1 - mean)), abs=0.15)
    assert gap.high - gap.gap == pytest.approx(1.96 * 4 * POINTS * np.sqrt(variance), rel=0.02)


@pytest.mark.parametrize(
    "options", [{}, {"graded": True}, {"position": True}, {"ties": "drop"}, {"controls": "x"}]
)
def test_a_good_judge_narrows_the_intervals_and_counts_no_vote(options):
    votes = VOTES.assign(x=np.where(BY_JUDGE, np.nan, np.sin(VOTES.index)))
    alone, helped = bradley_terry(people(votes), **options), assisted(votes, **options)
    assert width(helped) < 0.9 * width(alone)
    assert_series_equal(helped.table["votes"].sort_index(), alone.table["votes"].sort_index())
    assert helped.settings["cluster"] == ["voter", "prompt"]


def test_a_biased_judge_does_not_move_aimed_pairs():
    setup, moves = GOOD._replace(bias=400, aimed=True, votes_per_item=2), []
    for seed in range(12):
        votes = sample(setup, seed)
        alone = bradley_terry(people(votes), n_resamples=0)
        moves.append(assisted(votes, n_resamples=0).table.rating[1] - alone.table.rating[1])
    assert 0 < abs(np.mean(moves)) < 8


def test_a_random_judge_and_one_that_saw_only_peoples_items_change_nothing():
    random = sample(GOOD._replace(noise=1000), 0)
    one_each = people(VOTES).drop_duplicates("prompt")
    for votes in (random, pd.concat([one_each, one_each.assign(llm_judge="judge")])):
        assert_frame_equal(assisted(votes).table, bradley_terry(people(votes)).table)


def test_sides_the_order_of_rows_and_other_judges_do_not_matter():
    swapped = VOTES.rename(columns={"model_a": "model_b", "model_b": "model_a"})
    swapped["winner"] = VOTES["winner"].replace({"model_a": "model_b", "model_b": "model_a"})
    other = VOTES[BY_JUDGE].assign(llm_judge="other", winner="model_a")
    mixed = pd.concat([VOTES[~BY_JUDGE], swapped[BY_JUDGE], other]).sample(frac=1, random_state=0)
    assert_frame_equal(assisted(mixed).table, assisted(VOTES).table)
    assert_series_equal(assisted(VOTES, n_resamples=0).table.rating, assisted(VOTES).table.rating)


def test_models_and_items_that_only_one_side_saw():
    judged_only = VOTES[BY_JUDGE].head(50).assign(model_a=8)
    voted_only = VOTES[~BY_JUDGE].head(60).assign(model_a=9)
    board = assisted(pd.concat([VOTES, judged_only, voted_only]))
    assert set(board.table.index) == {0, 1, 2, 3, 9}
    assert board.table["votes"][9] == 60
    assert [n.values["models"] for n in board.notes if n.code == "models_without_people"] == [["8"]]


def test_a_judge_is_not_used_where_people_saw_another_kind_of_item():
    extra = VOTES[BY_JUDGE].assign(prompt=VOTES["prompt"] + 1000)
    extra["winner"] = np.where(extra["model_a"] > extra["model_b"], "model_a", "model_b")
    board = assisted(pd.concat([VOTES, extra]))
    assert not facts(board)["random_sample"]
    assert_frame_equal(board.table, bradley_terry(people(VOTES)).table)


def test_the_verdict_is_sharper_and_its_plan_counts_people_alone():
    helped = verdict(VOTES, assist="judge", planned_votes=500)
    assert helped.votes_needed == 100
    assert helped.shortfall < verdict(people(VOTES), planned_votes=500).shortfall
    assert facts(helped)["gain"] > 0.2
    assert verdict(VOTES, assist="judge", planned_votes=20).pick == helped.pick


@pytest.mark.parametrize(
    ("votes", "options", "code"),
    [
        (pd.concat([VOTES.head(29), VOTES[BY_JUDGE]]), {}, "too_few_shared_items"),
        (VOTES.drop(columns="prompt"), {}, "too_few_shared_items"),
        (VOTES[BY_JUDGE], {}, "no_people"),
        (people(VOTES), {}, "unknown_judge"),
        (VOTES.drop(columns="llm_judge"), {}, "unknown_judge"),
        (VOTES.assign(w=1), {"weights": "w"}, "assist_with_weights"),
    ],
)
def test_a_refusal_gives_its_reason(votes, options, code):
    with pytest.raises(RatingsError) as refusal:
        assisted(votes, **options)
    assert refusal.value.code == code
