import math

import numpy as np
import pytest
from scipy import stats

from benchmarks.plans import ROWS, team_study
from ratings import plan
from tests.test_ratings.frames import noted, refused

TEAM = {"voters": 5, "models": 4, "prompts": 80, "votes_per_voter": 72}


def test_without_voters_a_plan_has_no_reach():
    assert plan().reach is None


def test_independent_votes_settle_what_the_textbook_test_of_a_proportion_does():
    made = plan(voters=4, votes_per_voter=250, live=True, tie_rate=0)
    effect = (stats.norm.ppf(1 - 0.045 / 2) + stats.norm.ppf(0.8)) / math.sqrt(1000)  # Cohen's h
    share = math.sin((effect + math.pi / 2) / 2) ** 2
    assert made.reach.at["these_voters", "win_share"] == pytest.approx(share, abs=0.002)


def test_the_smallest_gap_is_the_first_within_reach():
    gaps = plan(**TEAM).reach["smallest_gap"]
    assert gaps["these_voters"] < gaps["people_like_them"]
    for scope, gap in gaps.items():
        assert plan(gap=gap, **TEAM).conclusion.values["within_reach"][scope]
        assert not plan(gap=gap - 1, **TEAM).conclusion.values["within_reach"][scope]


def test_the_votes_asked_of_each_voter_are_enough_and_can_be_cast():
    short = TEAM | {"votes_per_voter": 10}
    needed = plan(gap=80, **short).reach["votes_per_voter_needed"]
    assert math.isnan(needed["people_like_them"])
    each = int(needed["these_voters"])
    assert 10 < each <= 80 * 6
    assert plan(gap=80, **TEAM | {"votes_per_voter": each}).reach.at["these_voters", "power"] >= 0.8
    capped = plan(gap=80, max_votes_per_voter=each - 5, **short)
    assert capped.reach["votes_per_voter_needed"].isna().all()


def test_the_planned_size_is_no_more_than_the_pool_can_show():
    made = plan(voters=5, models=3, prompts=6, votes_per_voter=100)
    assert made.conclusion.values["planned_votes"] == 5 * 18


def test_four_voters_speak_only_for_themselves():
    gaps = plan(**TEAM | {"voters": 4}).reach["smallest_gap"]
    assert gaps.isna().to_dict() == {"people_like_them": True, "these_voters": False}


def test_too_few_votes_for_any_verdict_settle_nothing():
    made = plan(voters=5, models=10, votes_per_voter=10)
    assert made.reach["smallest_gap"].isna().all()
    assert "nan" not in repr(made)
    assert noted(made, "pool_size_unknown")


@pytest.mark.parametrize("voters", [0, 2.5, "five"])
def test_voters_must_be_a_whole_number(voters):
    with refused("out_of_range", option="voters"):
        plan(voters=voters)


@pytest.mark.parametrize("row", [row for row in ROWS if row.scope], ids=lambda row: row.scope)
def test_five_voters_get_a_verdict_as_often_as_promised(row):
    real = np.mean([team_study(row, seed)["real"] for seed in range(100)])
    assert real == pytest.approx(0.8, abs=0.1)
