import numpy as np
import pandas as pd
import pytest

from ratings import audit, simulate, verdict
from tests.test_ratings.frames import record, refused


def found(votes, **options):
    return audit(votes, n_resamples=100, **options).findings


def test_it_finds_the_position_bias_of_a_real_judge(shared_data):
    from arena import read_votes

    votes = read_votes(shared_data / "llmfao" / "gpt3-crowd-comparisons.csv")
    assert found(votes)["position bias"].status == "flagged"


def test_clean_votes_are_clear_and_planted_biases_are_flagged():
    clean = simulate(voter_sd=70, prompt_sd=140, length_bias=0).assign(time=range(1500))
    clean.attrs["sides_recorded"] = False
    findings = found(clean)
    assert findings["position bias"].status == "not checked"
    assert {findings[n].status for n in ("length bias", "cycles", "drift", "prompt coverage")} == {
        "clear"
    }
    assert found(simulate(length_bias=80))["length bias"].status == "flagged"


def test_a_wide_interval_is_not_told_as_a_lack_of_bias():
    few, many = (found(simulate(n_votes=n, length_bias=0))["length bias"] for n in (60, 1500))
    assert few.sentence.startswith("These votes cannot tell whether length matters")
    assert many.sentence.startswith("No evidence that length matters")


def test_a_circle_and_a_drift_are_flagged():
    circle = simulate(3)
    turn = (circle.model_b.str[1].astype(int) - circle.model_a.str[1].astype(int)) % 3
    circle["winner"] = np.where(turn == 1, "model_a", "model_b")
    assert found(circle)["cycles"].status == "flagged"
    halves = [simulate({"a": gap, "b": 0, "c": 0}, rng=gap) for gap in (0, 200)]
    drift = found(pd.concat(halves).assign(time=range(3000)))["drift"]
    assert (drift.status, drift.evidence.model[0]) == ("flagged", "a")


def test_accuracy_counts_each_response_once():
    votes = simulate(2, spread=200, n_prompts=40)
    for side in "ab":
        votes[f"correct_{side}"] = np.where(votes[f"model_{side}"] == "m2", "True", "0")
    findings = found(votes)
    assert findings["accuracy"].evidence[["accuracy", "responses"]].to_numpy().tolist() == [
        [0, 40],
        [1, 40],
    ]
    assert findings["accuracy"].status == findings["wrong answers"].status == "flagged"


def test_copies_and_near_copies_are_told_apart():
    text = "please write a short poem about the sea and the wind in the early morning"
    texts = [text, text.upper(), text.replace("morning", "evening"), "what is two and two"]
    votes = simulate(n_votes=40).assign(prompt=texts * 10)
    assert found(votes)["duplicate prompts"].sentence.values == {
        "prompts": 4,
        "exact": 1,
        "near": 1,
    }


def test_three_votes_are_enough_to_run_but_intervals_are_required():
    votes = simulate(n_votes=3, length_bias=0).assign(time=1, correct_a=True, correct_b=0)
    assert "[not checked] drift" in str(audit(votes))
    with refused("audit_needs_intervals"):
        audit(votes, n_resamples=0)


def test_a_column_that_cannot_be_read_gives_its_error_as_the_finding():
    votes = simulate(n_votes=40).assign(time="soon")
    sentence = found(votes)["drift"].sentence
    assert (sentence.code, sentence.values["rows"]) == ("unreadable_time", 40)


def test_the_boards_notes_are_kept_apart_from_its_advice_on_intervals():
    codes = [note.code for note in audit(simulate(n_prompts=6), n_resamples=20).notes]
    assert codes == ["simulated_votes", "clear_is_not_proof"]


def test_prompt_coverage_flags_the_models_that_the_verdict_blames():
    votes = simulate({"ant": 0, "bee": 0, "cat": 0, "dog": 0}, n_votes=1200, n_prompts=12)
    crowded = votes[(votes.model_a == "ant") & (votes.model_b == "bee")].assign(prompt=0)
    votes = pd.concat([votes, *[crowded] * 12]).drop(columns="voter")
    blame, finding = verdict(votes).sentence, found(votes)["prompt coverage"]
    assert blame.code == "votes_from_few_clusters"
    assert finding.status == "flagged"
    assert set(blame.values["models"]) <= set(finding.sentence.values["dominated_models"])
    assert set(finding.sentence.values["dominated_models"]) == {"ant", "bee"}


@pytest.mark.parametrize(("wins", "status"), [(102, "flagged"), (120, "clear")])
def test_fragility_states_the_threshold_that_it_is_judged_by(wins, status):
    finding = found(record("a", "b", wins, 200 - wins))["fragility to votes"]
    assert (finding.status, finding.sentence.values["threshold"]) == (status, 10)
    assert "flagged at 10 or fewer" in finding.sentence


@pytest.mark.parametrize("rest", ["maths", "(other)", None])
def test_only_a_named_category_is_called_the_commonest_or_makes_the_mix_narrow(rest):
    votes = simulate(2, n_votes=100).filter(["model_a", "model_b", "winner"])
    mix = found(votes.assign(category=["code"] * 10 + [rest] * 90))["prompt mix"]
    assert mix.status == ("flagged" if rest == "maths" else "clear")
    assert ("The commonest category is maths, with 90%" in mix.sentence) == (rest == "maths")
    assert "(" not in mix.sentence
