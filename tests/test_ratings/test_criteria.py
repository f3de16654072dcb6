import pandas as pd
import pytest

from ratings import RatingsError, bradley_terry, compare_criteria, elo, verdict
from tests.test_arena.analysis.samples import records


def board(*pairs, method=bradley_terry, **options):
    return method(records(*pairs), **{"n_resamples": 100} | options)


def test_a_reversal_has_each_boards_own_p_value_corrected_for_pairs_and_criteria():
    boards = {
        "facts": board(("a", "b", 80, 20), ("b", "c", 80, 20)),
        "tone": board(("a", "b", 25, 75), ("a", "c", 80, 20)),
        "pace": board(("a", "b", 50, 50), ("b", "c", 50, 50)),
    }
    found = compare_criteria(boards)
    (one,) = found.reversals.to_dict("records")
    assert [*one.values()][:4] == ["a", "b", ["facts"], ["tone"]]
    assert one["p_adjusted"] == pytest.approx(boards["tone"].gap("a", "b").p_value * 3 * 2)
    assert (found.conclusion.code, list(found.table)) == ("criteria_disagree", list(boards))
    assert "facts" in repr(found)
    assert "facts" in found._repr_html_()


def test_a_lead_on_one_criterion_alone_is_no_reversal():
    found = compare_criteria({"x": board(("a", "b", 90, 10)), "y": board(("a", "b", 45, 55))})
    assert found.conclusion.code == "no_reversal"


def test_a_few_voters_who_vote_often_make_no_reversal():
    votes = records(("a", "b", 300, 200)).assign(voter=[n // 100 for n in range(500)])
    other = votes.assign(model_a="b", model_b="a")
    for cluster, code in ((None, "criteria_disagree"), ("voter", "no_reversal")):
        boards = [bradley_terry(one, cluster=cluster, n_resamples=100) for one in (votes, other)]
        assert compare_criteria(dict(zip("xy", boards, strict=True))).conclusion.code == code


@pytest.mark.parametrize(
    ("pairs", "options"),
    [
        ([("a", "b", 5, 95)], {"n_resamples": 0}),
        ([("a", "b", 5, 95)], {"method": elo}),
        ([("a", "c", 5, 95), ("b", "d", 95, 5)], {}),
    ],
)
def test_nothing_is_claimed_without_intervals_or_a_link_between_the_models(pairs, options):
    found = compare_criteria({"x": board(("a", "b", 95, 5)), "y": board(*pairs, **options)})
    assert found.conclusion.code == "criteria_not_tested"


@pytest.mark.parametrize("given", [{}, pd.DataFrame({"metric": ["x"]}), {"x": None}])
def test_anything_but_boards_is_refused(given):
    with pytest.raises(RatingsError) as caught:
        compare_criteria(given)
    assert caught.value.code == "not_boards"


@pytest.mark.parametrize("method", [bradley_terry, elo, verdict])
def test_votes_on_several_metrics_are_pooled_only_with_a_note(method):
    def pooled(*metrics):
        found = method(records(("a", "b", 6, 4)).assign(metric=[*metrics] * 5))
        return [note.values["metrics"] for note in found.notes if note.code == "metrics_pooled"]

    assert pooled("tone", "facts") == [["facts", "tone"]]
    assert pooled("tone", None) == pooled(0.5, 0.7) == pooled([1], [2]) == []
