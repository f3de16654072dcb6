from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import norm

from benchmarks.sequential import Studies, World
from benchmarks.small_teams import FINAL, PLANNED, TEAM
from ratings import RatingsError, bradley_terry, simulate, verdict
from tests.test_ratings.frames import noted, record, study, swap_sides, together, vote_frames


def counts(*rows):
    """From (a, b, wins, losses)."""
    both = [(a, b, *side) for a, b, w, n in rows for side in (("model_a", w), ("model_b", n))]
    return pd.DataFrame(both, columns=["model_a", "model_b", "winner", "count"])


def test_a_clear_lead_is_decided():
    found = verdict(record("A", "B", 30, 90))
    assert (found.state, found.best, found.contenders) == ("decided", "B", ["B"])
    assert (str(found), found.votes_needed) == ("B is best.", 0)


def test_level_leaders_are_equivalent_within_the_margin_only():
    votes = counts(("B", "D", 5020, 4980), ("B", "A", 300, 100))
    found = verdict(votes)
    assert (found.state, found.best, found.contenders) == ("equivalent", None, ["B", "D"])
    assert found.sentence == "B and D are within 20 points, and the rest are behind."
    assert verdict(votes, margin=5).state == verdict(votes, margin=0).state == "undecided"


@pytest.mark.parametrize(("wins", "losses"), [(60, 40), (104, 96), (530, 470)])
def test_the_forecast_is_the_votes_that_the_same_record_needs(wins, losses):
    found = verdict(counts(("A", "B", wins, losses)))
    assert found.sentence == f"Keep voting, about {found.votes_needed:,} more."
    growth = 1 + found.votes_needed / (wins + losses)
    early, late = (
        verdict(counts(("A", "B", round(wins * k), round(losses * k)))).state
        for k in (0.85 * growth, 1.05 * growth)
    )
    assert early == "undecided" != late


def test_a_verdict_that_lags_the_table_says_why():
    votes = record("A", "B", 62, 38)
    assert bradley_terry(votes).table.rank_worst["A"] == 1
    assert verdict(votes).state == "undecided"
    assert noted(verdict(votes), "peeking")


def test_an_unbeaten_model_wins_on_twenty_votes_but_not_on_three():
    assert verdict(record("A", "B", 3)).state == "undecided"
    assert verdict(record("A", "B", 20)).best == "A"
    assert verdict(together(record("A", "B", 900, 100), record("C", "A", 3))).best is None


def test_a_model_that_never_wins_does_not_hold_up_the_verdict():
    assert verdict(together(record("A", "B", 90, 30), record("A", "C", 40))).best == "A"


def test_models_that_never_met_get_no_verdict_and_no_forecast():
    found = verdict(counts(("A", "B", 900, 100), ("C", "D", 500, 500)))
    assert (found.state, found.votes_needed) == ("undecided", None)
    assert {"A", "C", "D"} <= set(found.contenders)
    assert (found.sentence.code, found.sentence.values["groups"]) == ("disconnected_models", 2)


def test_two_unbeaten_models_must_meet_whatever_their_ratings():
    found = verdict(counts(("A", "C", 100, 0), ("B", "C", 10**6, 0)))
    assert (found.sentence, found.votes_needed) == ("Keep voting: B has yet to meet A.", None)


def test_no_votes_and_only_dropped_ties_are_undecided():
    assert verdict(pd.DataFrame()).state == "undecided"
    assert verdict(record("A", "B", ties=5), ties="drop").contenders == ["A", "B"]


@pytest.mark.parametrize("others", [2, 10])
def test_one_dominant_voter_decides_nothing(others):
    rest = [record("A", "B", 2, 2).assign(voter=voter) for voter in range(others)]
    found = verdict(together(record("A", "B", 700, 300).assign(voter=-1), *rest))
    assert (found.state, found.limit, found.votes_needed) == ("undecided", "voter", None)
    assert (found.sentence.code, found.sentence.values["noun"]) == (
        "votes_from_few_clusters",
        "voter",
    )


def test_a_model_that_one_voter_alone_has_seen_is_not_named_best():
    votes = together(study(models=2), record("new", "m0", 45, 5).assign(voter=0))
    found = verdict(votes, cluster="voter")
    assert (found.state, found.limit) == ("undecided", "voter")
    assert found.sentence.values["models"] == ["new"]


def test_a_verdict_from_one_voter_says_so():
    found = verdict(record("A", "B", 90, 30).assign(voter="me"))
    assert found.sentence == "A is best for this voter alone."


@pytest.mark.parametrize(
    ("limit", "options"),
    [("voter", {"n_voters": 12, "voter_sd": 150}), ("prompt", {"n_prompts": 12, "prompt_sd": 150})],
)
def test_it_asks_for_what_more_votes_cannot_replace(limit, options):
    votes = simulate(2, spread=10, n_votes=4000, activity_sd=0, **options)
    found = verdict(votes)
    assert (found.state, found.limit, found.votes_needed) == ("undecided", limit, None)
    assert (found.sentence.code, found.sentence.values["noun"]) == ("more_clusters_needed", limit)
    assert verdict(votes.assign(count=1000)).state == "undecided"


def test_voters_who_agree_are_asked_for_votes_not_for_more_voters():
    assert verdict(simulate(2, spread=10, n_votes=600)).votes_needed > 600


def test_the_options_of_the_fit_change_the_verdict_as_they_change_the_table():
    votes = counts(("A", "B", 900, 100), ("B", "A", 97, 3))
    assert verdict(votes).best == "A"
    assert verdict(votes, position=True).best is None
    assert verdict(votes.assign(first=[1, 1, 2, 2]), controls="first").best is None
    assert verdict(votes.assign(w=[1, 1, 30, 30]), weights="w").best == "B"


@pytest.mark.parametrize("seed", range(4))
def test_a_winner_is_one_that_the_table_separates_from_all(seed):
    votes = study(seed, models=3, spread=300, votes=3000, tastes=(40, 40))
    sizes = (round(100 * 1.2**step) for step in range(19))
    first = next(size for size in sizes if verdict(votes[:size]).best)
    assert bradley_terry(votes[:first]).table.rank_worst[verdict(votes[:first]).best] == 1


@settings(max_examples=20, deadline=None, derandomize=True)
@given(vote_frames())
def test_awkward_votes_get_the_same_verdict_from_either_side(votes):
    votes = votes.assign(count=25)
    found, swapped = verdict(votes), verdict(swap_sides(votes))
    assert (found.state, found.best) == (swapped.state, swapped.best)
    assert set(found.contenders) == set(swapped.contenders) != set()


def test_there_is_a_pick_whenever_there_are_votes():
    assert (verdict(record("A", "B", 0, 1)).pick, verdict(pd.DataFrame()).pick) == ("B", None)
    assert verdict(record("A", "B", ties=5), ties="drop").pick == "A"
    apart = verdict(counts(("A", "B", 5, 6), ("B", "C", 5, 5), ("D", "E", 99, 1)))
    assert (apart.pick, apart.shortfall) == ("B", np.inf)
    assert verdict(record("A", "B", 90, 30)).shortfall == 0


def test_the_shortfall_is_the_largest_bound_on_a_rivals_lead():
    votes = counts(("A", "B", 55, 45), ("A", "C", 520, 480))
    lead, se = np.log(55 / 45), np.sqrt(1 / 55 + 1 / 45)
    bound = (norm.isf(0.045 / 3) * se - lead) * 400 / np.log(10)
    assert verdict(votes, planned_votes=1100).shortfall == pytest.approx(bound, abs=0.1)


@pytest.mark.parametrize("rivals", [1, 11])
@pytest.mark.parametrize(("wins", "best"), [(61, "A"), (60, None)])
def test_the_final_look_is_one_plain_test_however_many_models_there_are(rivals, wins, best):
    votes = counts(*(("A", f"m{rival}", wins, 100 - wins) for rival in range(rivals)))
    assert verdict(votes, planned_votes=100 * rivals).best == best
    assert verdict(votes).best is None


def test_before_the_planned_size_only_overwhelming_evidence_decides():
    early = verdict(record("A", "B", 69, 31), planned_votes=360)
    assert (early.state, early.votes_needed, early.pick) == ("undecided", 260, "A")
    assert verdict(record("A", "B", 69, 31)).best == "A"
    assert verdict(record("A", "B", 80, 20), planned_votes=360).best == "A"


def test_a_finished_study_asks_for_no_more_votes():
    found = verdict(record("A", "B", 52, 48), planned_votes=100)
    assert (found.sentence.code, found.votes_needed, found.pick) == ("ended_undecided", None, "A")


def test_later_votes_buy_no_second_final_look():
    votes = together(record("A", "B", 50, 50), record("A", "B", 70, 30))
    assert verdict(votes, planned_votes=200).best == "A"
    assert verdict(votes, planned_votes=100).best is None


def test_the_final_look_stands_while_its_winner_leads():
    first, later = record("A", "B", 65, 35).assign(time=1), record("A", "B", 45, 55).assign(time=2)
    found = verdict(together(later, first), planned_votes=100)
    assert (found.best, bool(noted(found, "verdict_at_planned_size"))) == ("A", True)
    overtaken = verdict(together(first, later, later, later, later), planned_votes=100)
    assert (overtaken.state, overtaken.pick) == ("undecided", "B")


def test_rows_of_counts_have_no_first_votes():
    assert verdict(counts(("A", "B", 101, 99)), planned_votes=150).best is None


def test_a_final_look_at_two_voters_does_not_speak_for_those_who_came_later():
    first = record("A", "B", 44, 16).assign(voter=[0, 1] * 30)
    later = record("A", "B", 100, 100).assign(voter=[*range(2, 12)] * 20)
    assert verdict(first, planned_votes=60).best == "A"
    assert verdict(together(first, later), planned_votes=60).best is None


@pytest.mark.parametrize("planned", [2000, 9000])
def test_a_planned_study_is_told_what_stands_in_its_way(planned):
    found = verdict(counts(("A", "B", 900, 100), ("C", "D", 500, 500)), planned_votes=planned)
    assert found.sentence.code == "disconnected_models"
    assert ("Keep voting" in found.sentence) == (planned > 2000)


def test_votes_that_cannot_be_used_still_count_towards_the_plan():
    votes = together(record("A", "B", 65, 35), record("A", "A", 2))
    assert verdict(votes, planned_votes=len(votes)).best == "A"


def test_a_planned_team_study_is_mostly_decided_and_tied_leaders_seldom_are():
    def decided(points):
        studies = Studies(replace(TEAM, points=points), None, 300, np.random.default_rng(0))
        studies.advance(PLANNED)
        assert studies.agrees(0, final=True)
        return studies.look()(FINAL).decided.mean()

    assert decided(TEAM.points) > 0.72
    assert decided((220, 220, 20, 0)) < 0.06


@pytest.mark.parametrize(
    "option",
    [
        {"planned_votes": 0},
        {"planned_votes": 1.5},
        {"margin": -1},
        {"margin": "20"},
        {"confidence_level": 95},
        {"ties": "all"},
    ],
)
def test_a_bad_option_is_named(option):
    with pytest.raises(RatingsError, match=next(iter(option))) as caught:
        verdict(record("A", "B", 3), **option)
    assert caught.value.values["option"] in option


@pytest.mark.parametrize(
    ("world", "goal"),
    [
        (World((0, 0)), None),
        (World((120, 40, 20, 0), 30, 100, (30, 60)), "best"),
        (World((60, 60, 0), 30, 100), "ranking"),
    ],
)
def test_the_benchmark_measures_what_the_public_functions_do(world, goal):
    studies = Studies(world, goal, 2, np.random.default_rng(1))
    for look in (100, 600, 2000, 20_001):
        studies.advance(look)
        assert studies.agrees(1)
    standing = studies.standing()
    assert (standing.decided | standing.equivalent).any()
