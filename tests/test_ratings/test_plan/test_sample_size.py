import math

import pandas as pd
import pytest
from scipy import stats

from ratings import RatingsError, plan, simulate
from tests.test_ratings.frames import noted

PLAIN = {"voter_sd": 0, "prompt_sd": 0, "tie_rate": 0, "live": True, "votes_per_voter": 1}


def look(made):
    return made.table.loc["one_look"]


@pytest.mark.parametrize(("gap", "power"), [(20, 0.8), (50, 0.9)])
def test_independent_votes_need_what_the_textbook_test_of_a_proportion_needs(gap, power):
    share = 1 / (1 + 10 ** (-gap / 400))
    effect = 2 * math.asin(math.sqrt(share)) - math.pi / 2  # Cohen's h
    textbook = ((stats.norm.ppf(0.975) + stats.norm.ppf(power)) / effect) ** 2
    assert look(plan(gap=gap, power=power, **PLAIN))["votes"] == pytest.approx(textbook, rel=0.02)


def test_a_verdict_needs_more_than_one_look_and_both_reach_the_power():
    table = plan(models=4, prompts=500, votes_per_voter=30, pay_per_hour=12).table
    assert table.at["verdict", "votes"] > table.at["one_look", "votes"]
    assert table["power"].between(0.8, 0.82).all()
    assert (table["votes"] == 30 * table["voters"]).all()
    assert table["pay"].tolist() == pytest.approx((table["votes"] * 45 / 3600 * 12).tolist())


def test_a_pool_that_is_too_small_is_named_with_one_that_would_do():
    made = plan(prompts=20, cost_per_response=0.5)
    row = look(made)
    assert "out of reach with 20 prompts" in made.conclusion
    assert row["model_cost"] == row["new_prompts"] == row["prompts"] - 20
    fewest = int(row["fewest_prompts"])
    assert look(plan(prompts=fewest))["new_prompts"] == 0
    assert look(plan(prompts=fewest - 1))["new_prompts"] > 0


def test_no_voter_is_asked_for_more_pairs_than_the_pool_can_show():
    made = plan(models=3, prompts=6, prompt_sd=0, votes_per_voter=100)
    assert look(made)["votes_per_voter"] == 18
    assert noted(made, "few_pairs_per_voter", pairs=18)


@pytest.mark.parametrize(("voter_sd", "prompt_sd"), [(0, 0), (120, 0), (0, 200)])
def test_votes_replace_the_assumed_tastes(voter_sd, prompt_sd):
    tastes = {"voter_sd": voter_sd, "prompt_sd": prompt_sd}
    votes = simulate(n_votes=20_000, n_voters=100, activity_sd=0, tie_rate=0.3, **tastes)
    truth = votes.attrs["truth"]
    flatter, found = (truth["m1"] - truth["m6"]) / 130, plan(votes).settings
    for name, put_in in tastes.items():
        assert found[name] == pytest.approx(flatter * put_in, abs=15)
    assert found["tie_rate"] == pytest.approx(0.3, abs=0.02)


def test_votes_already_cast_come_off_the_bill():
    votes = simulate(2, spread=20, n_votes=600)[["model_a", "model_b", "winner"]]
    whole = look(plan(gap=20, **PLAIN))["votes"]
    assert look(plan(votes, gap=20, **PLAIN))["votes"] == pytest.approx(whole - 600, rel=0.02)
    assert "needs no more votes" in plan(votes, gap=200, **PLAIN).conclusion


@pytest.mark.parametrize("ties", ["half", "drop"])
@pytest.mark.parametrize("winners", [["tie"], ["model_a"] * 90, ["tie"] * 90])
def test_odd_votes_still_give_a_plan(winners, ties):
    votes = pd.DataFrame({"model_a": "a", "model_b": "b", "winner": winners, "voter": "ann"})
    assert (plan(votes, gap=20, ties=ties).table["votes"] > 0).all()


@pytest.mark.parametrize(
    "option",
    [{"gap": 0}, {"gap": math.nan}, {"power": 80}, {"models": 1}, {"prompts": 2.5}, {"ties": "x"}],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(RatingsError, match=next(iter(option))) as caught:
        plan(**option)
    assert caught.value.values["option"] in option


def test_the_planned_size_comes_last_leads_the_conclusion_and_counts_the_votes_so_far():
    made = plan(simulate(4, n_votes=600), gap=60)
    votes = made.table["votes"]
    assert list(votes.index) == ["one_look", "verdict", "planned"]
    assert 0 < votes["planned"] < votes["one_look"]
    assert made.conclusion.values["planned_votes"] == 600 + votes["planned"]
    assert made.conclusion.index("planned_votes") < made.conclusion.index("One look")
