"""Can this judge be trusted? ``Agreement.judges`` and ``Agreement.biases``."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.judges import Setup, people, sample
from ratings import agreement, bradley_terry

LARGE = Setup((200, 130, 90, 40, 0), voters=100, prompts=300, votes=3000, prompt_sd=100)
VOTES = sample(Setup(prompts=150, votes=400, prompt_sd=400, noise=0.2), 0)
BY_JUDGE = VOTES["llm_judge"].notna()


def check(votes):
    return agreement(votes).judges.loc["judge"]


def test_a_decisive_judge_is_not_called_wrong_and_a_biased_one_is_named():
    decisive = check(sample(LARGE._replace(noise=0.2), 0))
    assert (decisive["trust"], decisive["overrated"], decisive["underrated"]) == ("yes", [], [])
    assert f"to within about {decisive['largest_difference']:.0f} points" in decisive["answer"]
    assert "length" not in decisive["reasons"]  # these votes have no lengths
    for bias, named in ((150, ([1], [])), (-150, ([], [1]))):
        biased = check(sample(LARGE._replace(noise=0.2, bias=bias), 0))
        assert (biased["trust"], biased["overrated"], biased["underrated"]) == ("no", *named)


@pytest.mark.parametrize("winner", ["tie", "model_a"])
def test_a_judge_that_always_says_the_same_is_not_trusted_and_worth_nothing(winner):
    found = check(VOTES.assign(winner=VOTES["winner"].mask(BY_JUDGE, winner)))
    assert (found["trust"], found["worth"]) == ("no", 0)


def test_too_few_shared_items_give_no_answer_and_no_judge_no_check():
    for votes in (pd.concat([VOTES.head(20), VOTES[BY_JUDGE]]), VOTES[BY_JUDGE]):
        assert check(votes)["trust"] == "unclear"
    alone = agreement(people(VOTES))
    assert (len(alone.judges), len(alone.biases)) == (0, 0)


def test_its_worth_is_what_it_takes_off_the_variance():
    boards = bradley_terry(people(VOTES)), bradley_terry(VOTES, assist="judge")
    alone, helped = (((board.table["high"] - board.table["low"]) ** 2).mean() for board in boards)
    assert check(VOTES)["worth"] == pytest.approx(400 * (alone / helped - 1), rel=0.15)


def test_position_comes_from_both_orders_where_they_are_recorded():
    orders = np.resize(["first"] * 3 + ["second", "mixed"] + ["agree"] * 5, len(VOTES))
    found = agreement(VOTES.assign(orders=pd.Series(orders).where(BY_JUDGE)))
    assert found.biases.loc["judge", ["first", "flipped"]].tolist() == pytest.approx([0.6, 0.5])
    assert "clearly more than people's" in found.judges["reasons"]["judge"]["position"]
    assert np.isnan(agreement(VOTES.assign(sides_recorded=False)).biases["first"]).all()


def test_length_bias_is_told_apart_from_a_good_model_that_writes_at_length():
    rng, votes = np.random.default_rng(0), sample(LARGE._replace(models=(400, 0)), 0)
    for side in "ab":
        votes[f"length_{side}"] = rng.lognormal(6 - 0.5 * votes[f"model_{side}"], 0.5)
    longer = np.where(votes["length_a"] > votes["length_b"], "model_a", "model_b")
    votes["winner"] = votes["winner"].where(votes["llm_judge"].isna(), longer)
    found = agreement(votes)
    assert found.table["longer"]["judge"] > 0.65
    assert found.biases["longer"].tolist() == pytest.approx([0.5, 1], abs=0.03)


def test_crowdrag25s_judge_agrees_as_people_do_and_is_warned_of(shared_data):
    votes = pd.read_csv(shared_data / "crowdrag25/votes.csv.gz", low_memory=False)
    found = agreement(
        votes.query("metric == 'quality_overall'").rename(columns={"prompt_id": "prompt"})
    )
    judge = found.judges.loc["llm-combined"]
    assert (judge["trust"], set(judge["underrated"])) == ("no", {"llm-bullet", "human-bullet"})
    assert judge["correlation"] == pytest.approx(0.08, abs=0.005)
    assert "Do not trust llm-combined" in found.conclusion
