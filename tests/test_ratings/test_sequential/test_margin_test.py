import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import ratings
from ratings.internal import margin_test

POINTS = 400 / np.log(10)


def record(wins, losses, ties=0, prompts=None, **columns):
    winners = ["model_a"] * wins + ["model_b"] * losses + ["tie"] * ties
    prompt = np.arange(len(winners)) % (prompts or len(winners))
    sides = {"model_a": "new", "model_b": "old"}
    return pd.DataFrame(sides | {"winner": winners, "prompt": prompt} | columns)


def outcome(votes, margin=20, by=None, **options):
    options = ratings.bradley_terry.__kwdefaults__ | options
    return margin_test(votes, "new", "old", margin=margin, by=by, **options)


@pytest.mark.parametrize(
    ("wins", "losses", "state"),
    [(220, 180, "pass"), (200, 200, "undecided"), (175, 225, "undecided"), (160, 240, "worse")],
)
def test_independent_votes_get_the_binomial_interval(wins, losses, state):
    found = outcome(record(wins, losses))
    ends = np.array(binomtest(wins, wins + losses).proportion_ci(method="wilson"))
    expected = POINTS * np.log(ends / (1 - ends))
    assert found.state == state
    assert [found.overall.low, found.overall.high] == pytest.approx(expected, abs=0.5)


def test_the_gap_is_the_leaderboards_with_voters_and_prompts_as_clusters():
    votes = ratings.simulate({"new": 0, "old": 30, "other": 90}, voter_sd=60, prompt_sd=100)
    found, board = outcome(votes).overall, ratings.bradley_terry(votes).gap("new", "old")
    assert [found.gap, found.low, found.high] == pytest.approx(board[:3], abs=5)


@pytest.mark.parametrize(("wins", "losses"), [(50, 50), (35, 65)])
def test_the_forecast_is_about_where_the_same_record_tells(wins, losses):
    growth = 1 + outcome(record(wins, losses), 50).votes_needed / 100
    fewer, more = (
        outcome(record(round(wins * growth * share), round(losses * growth * share)), 50).state
        for share in (0.8, 1.1)
    )
    assert (fewer, more) == ("undecided", "pass" if wins == 50 else "worse")


@pytest.mark.parametrize(
    ("votes", "options", "code"),
    [
        (record(12, 0), {}, "few_votes"),
        (record(300, 0, prompts=3), {}, "few_prompts"),
        (record(300, 0, prompts=9), {"cluster": None}, "few_prompts"),
        (record(0, 0, 500), {}, "only_ties"),
        (record(0, 0, 500), {"ties": "drop"}, "only_ties"),
        (record(90, 10, voter=[*"abcde", *"f" * 95]), {}, "votes_from_few_clusters"),
        (
            record(50, 0, model_a=["new", "x"] * 25, model_b=["y", "old"] * 25),
            {},
            "models_not_linked",
        ),
        (record(50, 0, model_a=["new", "old"] * 25, model_b="weak"), {}, "models_not_linked"),
    ],
)
def test_thin_or_degenerate_votes_never_pass(votes, options, code):
    found = outcome(votes, 400, **options)
    assert (found.state, found.obstacle.code) == ("undecided", code)


def test_prompts_that_agree_bound_the_gap_as_their_number_allows():
    """Clopper and Pearson's bound for twelve of twelve, however many votes each prompt has."""
    exact = binomtest(12, 12).proportion_ci().low
    assert outcome(record(1200, 0, prompts=12)).overall.low <= POINTS * np.log(exact / (1 - exact))
    assert outcome(record(1, 0, 1199, prompts=12)).state == "undecided"
    assert [outcome(record(*wins)).state for wins in ((40, 0), (0, 40))] == ["pass", "worse"]


def test_a_category_fails_a_candidate_that_leads_overall_and_pays_for_the_others():
    def beside(others, lost):
        parts = [record(*lost, kind="code"), record(0, 2, kind="rare")]
        parts += [record(70, 30, kind=f"good {n}") for n in range(others)]
        votes = pd.concat(parts, ignore_index=True)
        return outcome(votes.assign(prompt=votes.index), by="kind")

    found = beside(4, (0, 12))
    assert (found.state, found.regressed, found.untested) == ("worse", ("code",), ("rare",))
    assert found.overall.low > 0
    assert [beside(others, (35, 65)).state for others in (1, 9)] == ["worse", "pass"]
