import numpy as np
import pandas as pd
import pytest

import ratings
from ratings import compare_groups, find_groups
from tests.test_ratings.frames import refused


@pytest.fixture
def topmodel(shared_data):
    return pd.read_csv(shared_data / "topmodel2007/votes.csv").rename(columns={"voter_id": "voter"})


def test_topmodel_gives_the_published_statistics(topmodel):
    table = find_groups(topmodel).attributes
    published = {"gender": 17.088, "q1": 12.632, "q2": 19.839, "q3": 6.759, "age": 31.85}
    assert table.statistic.to_dict() == pytest.approx(published, abs=0.005)
    assert table.p_adjusted[["gender", "q2"]].max() < 0.05 < table.p_value["q3"]
    assert compare_groups(topmodel, "q3").conclusion.code == "no_group_difference"


def test_topmodel_gives_the_published_tree(topmodel):
    leaves = {leaf.path: leaf for leaf in find_groups(topmodel).leaves}
    assert {path: leaf.voters for path, leaf in leaves.items()} == {
        ("age <= 52", "q2 = yes"): 35,
        ("age <= 52", "q2 = no", "gender = male"): 71,
        ("age <= 52", "q2 = no", "gender = female"): 56,
        ("age > 52",): 30,
    }
    strength = 10 ** (leaves["age > 52",].board.table.rating / 400)
    assert strength["Barbara"] / strength.sum() == pytest.approx(0.2585, abs=1e-4)


def test_columns_that_make_no_groups_are_refused_or_skipped(votes):
    votes["text"] = "text " + votes.index.astype(str)
    with refused("too_many_values", column="text", distinct=4000):
        compare_groups(votes, "text")
    own = dict.fromkeys(["length_a", "length_b", "seconds", "weight"], votes.index + 1)
    search = find_groups(votes.assign(**own, source="votes.csv", orders=None))
    assert list(search.attributes.index) == ["group"]
    named = [n.values["columns"] for n in search.notes if n.code == "columns_not_screened"]
    assert sorted(name for names in named for name in names) == ["text", "weight"]
    assert "Not screened (ids, times or weights): weight." in str(search)


def test_a_note_that_several_splits_give_is_kept_once_with_its_code(votes):
    apart = votes.assign(group=votes.group.mask(votes.voter < 2, "rare"))
    assert [note.code for note in find_groups(apart, n_resamples=20).notes].count(
        "small_groups_left_out"
    ) == 1


def test_only_an_attribute_with_a_small_p_value_gets_all_the_permutations():
    groups = {"lay": (0.5, {}), "expert": (0.5, {"m3": 400})}
    votes = ratings.simulate(3, n_votes=600, n_voters=60, activity_sd=0, groups=groups)
    voter, rng = pd.factorize(votes["voter"])[0], np.random.default_rng(0)
    votes = votes.assign(**{f"x{n}": rng.choice(["u", "v"], 60)[voter] for n in range(19)})
    p_value = ratings.find_groups(votes).attributes["p_value"]
    assert p_value["group"] == 1 / 4001
    of_first_thousand = 1001 * p_value[p_value > 0.1]
    assert len(of_first_thousand) > 10
    assert np.allclose(of_first_thousand, of_first_thousand.round())
