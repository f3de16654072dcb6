from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from benchmarks.camps import CampStudy
from ratings import RatingsError, bradley_terry, find_camps, simulate


def study(seed=0, **design):
    return CampStudy(**design).votes(np.random.default_rng(seed))


def quick(votes, **options):
    return find_camps(votes, n_resamples=0, **options)


def codes(camps):
    return {note.code for note in camps.notes}


@pytest.fixture(scope="module")
def divided():
    votes, camp = study(shift=300)
    votes["role"] = np.where(camp[votes["voter"]], "expert", "lay")
    votes["topic"] = votes["prompt"] % 2
    return votes, camp, find_camps(votes, n_resamples=200)


def test_planted_camps_are_found_and_their_voters_placed(divided):
    _, camp, camps = divided
    assert camps.p_value < 0.05
    assert camps.conclusion.code == "camps_found"
    assert camps.shares.tolist() == pytest.approx([1 - camp.mean(), camp.mean()], abs=0.06)
    assert camps.membership.sum(axis=1).to_numpy() == pytest.approx(1)
    assert (camps.membership.sort_index().to_numpy().argmax(axis=1) == camp).mean() > 0.9
    assert camps.boards["Camp 2"].table.index[[0, -1]].tolist() == [5, 0]
    assert "simulated_votes" in codes(camps)
    assert "Camp 2" in repr(camps)


def test_only_attributes_of_voters_are_tried_and_the_true_one_is_linked(divided):
    camps = divided[2]
    assert set(camps.attributes.index) == {"role", "age", "team"}
    assert camps.conclusion.values["columns"] == ["role"]
    group, camp, p_value, p_adjusted = camps.attributes.loc["role"]
    assert (group, camp) in {("role = expert", "Camp 2"), ("role = lay", "Camp 1")}
    assert p_adjusted == pytest.approx(3 * p_value)


def test_an_llm_judge_with_a_voter_id_is_no_voter(divided):
    votes, _, camps = divided
    judged = votes.assign(voter=votes["voter"] + 1000, llm_judge="oracle")
    mixed = quick(pd.concat([judged.head(500), votes]))
    assert_frame_equal(mixed.membership, camps.membership)
    assert codes(mixed) - codes(camps) == {"llm_votes_not_in_camps"}
    alone = quick(judged)
    assert (alone.conclusion.code, len(alone.membership)) == ("too_few_voters_for_camps", 0)


def test_the_same_seed_gives_the_same_camps(divided):
    votes, _, camps = divided
    again = quick(votes)
    assert again.p_value == camps.p_value
    assert_frame_equal(again.membership, camps.membership)
    assert_frame_equal(again.preferences, camps.preferences)


@pytest.mark.parametrize(
    ("design", "code"),
    [
        ({"voter_sd": 0, "votes_each": 80}, "no_camps"),
        ({"voter_sd": 70, "votes_each": 80}, "tastes_vary"),
        ({"n_voters": 12, "votes_each": 6}, "too_few_votes_for_camps"),
        ({"n_voters": 9}, "too_few_voters_for_camps"),
        ({"votes_each": 1}, "too_few_voters_for_camps"),
    ],
)
def test_without_camps_there_is_one_share_and_the_reason_is_given(design, code):
    votes, _ = study(**design)
    camps = quick(votes)
    assert camps.conclusion.code == code
    assert camps.divisive is None
    assert camps.shares.tolist() == [1]
    assert len(camps.boards) == 1
    assert camps.membership.shape == (votes["voter"].nunique(), 1)


def test_voters_who_saw_different_prompts_are_not_camps():
    found = [quick(study(seed, batches=2, n_prompts=10)[0]).p_value <= 0.05 for seed in range(6)]
    assert sum(found) <= 1


def test_one_polarising_model_is_named_and_makes_no_camps():
    found = [quick(study(seed, polarising_sd=200)[0]) for seed in range(5)]
    assert [camps.divisive for camps in found] == [2] * 5
    assert sum(camps.p_value > 0.05 for camps in found) >= 4


def test_camps_that_saw_different_prompts_are_said_to_have(divided):
    votes, camp, camps = divided
    apart = quick(votes.assign(prompt=votes["prompt"] + 100 * camp[votes["voter"]]))
    assert "groups_saw_different_prompts" in codes(apart) - codes(camps)


def test_a_camp_has_one_favourite_only_if_that_model_is_surely_first():
    groups = {"most": (0.6, {}), "some": (0.4, {"c": 600, "d": -300})}
    models = {"a": 300, "b": 300, "c": 0, "d": 50}
    votes = simulate(models, n_votes=1600, n_voters=40, activity_sd=0, groups=groups)
    said = find_camps(votes, n_resamples=100).conclusion
    assert [sorted(models) for models in said.values["favourites"]] == [["a", "b"], ["c"]]


def test_one_camp_asked_for_is_given_and_the_evidence_of_more_is_kept(divided):
    camps = quick(divided[0], n_camps=1)
    assert (camps.conclusion.code, len(camps.shares)) == ("one_camp_asked_for", 1)


def test_a_habit_of_calling_ties_is_not_a_camp():
    votes, camp = study(voter_sd=0)
    votes.loc[(camp[votes["voter"]] == 1) & (votes.index % 4 > 0), "winner"] = "tie"
    assert len(quick(votes).shares) == 1


def test_boards_do_not_overstate_how_far_apart_the_camps_are():
    votes, camp = study(shift=250, n_voters=250, votes_each=10)

    def apart(boards):
        first, second = (board.table["rating"] for board in boards)
        return np.linalg.norm(first - second)

    def split(by):
        return [bradley_terry(part, n_resamples=0) for _, part in votes.groupby(by)]

    camps = quick(votes, n_camps=2)
    by_own_votes = split(votes["voter"].map(camps.membership.idxmax(axis=1)))
    assert apart(camps.boards.values()) < apart(split(camp[votes["voter"]])) < apart(by_own_votes)


def test_every_voter_is_placed_though_only_some_are_tested(monkeypatch):
    monkeypatch.setattr("ratings._camps.search._TEST_VOTES", 2400)
    votes, camp = study(shift=300, n_voters=300)  # with the seed that the search has too
    camps = quick(votes)
    assert "camps_from_busiest_voters" in codes(camps)
    assert (camps.membership.sort_index().to_numpy().argmax(axis=1) == camp).mean() > 0.9


def test_three_clear_camps_are_three():
    groups = {name: (1 / 3, {name: 500}) for name in ("m1", "m3", "m6")}
    camps = quick(simulate(n_votes=2400, n_voters=60, activity_sd=0, groups=groups))
    assert {board.table.index[0] for board in camps.boards.values()} == set(groups)
    assert len(camps.shares) == 3
    assert "number_of_camps_untested" in codes(camps)


def test_a_camp_of_under_five_is_not_given():
    votes, _ = study(voter_sd=0, n_voters=30, votes_each=100)
    odd = (votes["voter"] < 3) & (votes[["model_a", "model_b"]] == 5).any(axis=1)
    votes.loc[odd, "winner"] = np.where(votes["model_a"][odd] == 5, "model_a", "model_b")
    camps = quick(votes)
    assert camps.conclusion.code == "camps_too_small"
    assert len(camps.shares) == 1
    assert quick(votes, min_voters=3).shares.tolist() == pytest.approx([0.9, 0.1], abs=0.04)


@pytest.mark.parametrize("design", [CampStudy(voter_sd=100), CampStudy(shift=300)])
def test_shares_are_of_true_preferences_and_not_of_noisy_records(design):
    design = replace(design, n_voters=400, n_prompts=4000)
    table = quick(design.votes(np.random.default_rng(0))[0]).preferences
    truth = design.share_preferring(*np.transpose(table.index.tolist()))
    assert len(table) == 30
    assert ((table["low"] <= truth) & (truth <= table["high"])).mean() > 0.85
    assert (table["share"] - truth).abs().mean() < 0.07
    assert table["share"][0, 5] + table["share"][5, 0] == pytest.approx(1)


def test_a_model_is_called_most_divisive_only_if_it_stands_alone(divided):
    assert quick(study(polarising_sd=250)[0]).divisive == 2
    assert divided[2].divisive is None


def test_rows_of_counts_and_votes_without_a_voter_are_read(divided):
    votes = divided[0].groupby(["voter", "model_a", "model_b", "winner"]).size()
    votes = votes.reset_index(name="count").astype({"voter": "Int64"})
    camps = quick(votes.assign(voter=votes["voter"].mask(votes["voter"] == 0)))
    assert len(camps.shares) == 2
    assert sorted(camps.membership.index) == list(range(1, 60))
    assert sum(board.settings["n_votes"] for board in camps.boards.values()) == 59 * 40
    assert "votes_without_voter" in codes(camps)


@pytest.mark.parametrize(
    "change",
    [
        lambda votes: votes.drop(columns="voter"),
        lambda votes: votes.assign(voter=None),
        lambda votes: votes.assign(winner="tie"),
        lambda votes: votes.assign(winner="model_a"),
        lambda votes: votes.assign(model_a=0, model_b=1, winner="model_a"),
        lambda votes: votes.assign(model_a=votes.index % 2, model_b=votes.index % 2 + 2),
        lambda votes: votes.assign(prompt=votes["voter"]),
    ],
)
def test_votes_that_can_show_no_camps_give_one(change):
    assert quick(change(study(n_voters=20, voter_sd=0)[0])).shares.tolist() == [1]


@pytest.mark.parametrize("n_camps", [0, 7, 2.5, True, "2"])
def test_a_bad_number_of_camps_is_refused(divided, n_camps):
    with pytest.raises(RatingsError) as refusal:
        find_camps(divided[0], n_camps=n_camps)
    assert refusal.value.values["option"] == "n_camps"


def test_german_voters_split_as_in_a_published_latent_class_model(shared_data):
    camps = quick(pd.read_csv(shared_data / "germanparties2009" / "votes.csv"))
    assert camps.shares.tolist() == pytest.approx([0.58, 0.42], abs=0.03)
    order = camps.boards["Camp 2"].table.index
    assert order[0] == "Gruene"
    assert set(order[-2:]) == {"FDP", "CDU/CSU"}


def test_a_quarter_of_the_topmodel_voters_put_anja_first(shared_data):
    votes = pd.read_csv(shared_data / "topmodel2007" / "votes.csv").rename(
        columns={"voter_id": "voter"}
    )
    camps = quick(votes[["model_a", "model_b", "winner", "voter"]])
    assert camps.shares.tolist() == pytest.approx([0.76, 0.24], abs=0.03)
    assert camps.boards["Camp 2"].table.index[[0, -1]].tolist() == ["Anja", "Hana"]
    assert "age" in quick(votes).conclusion.values["columns"]
