"""``arena agreement``, and the same figures on the audit's page and in the report."""

import json

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import ratings
from arena import Arena
from arena.render.formats import Format
from tests.pools import pool

pytestmark = pytest.mark.usefixtures("no_voting_page", "short_history")


def votes_by(voters, prompts=range(6), **columns):
    return pd.DataFrame(
        {"model_a": "ant", "model_b": "bee", "prompt": f"p{prompt}", "voter": voter}
        | {"winner": "model_a" if (prompt + number) % 3 else "model_b"}
        | columns
        for number, voter in enumerate(voters)
        for prompt in prompts
    )


@pytest.fixture
def files(tmp_path):
    votes_by("abcde").to_csv(tmp_path / "people.csv", index=False)
    judges = [votes_by([None], llm_judge=name) for name in ("<i>big</i>", "small")]
    pd.concat(judges).to_csv(tmp_path / "judges.csv", index=False)
    return tmp_path / "people.csv", tmp_path / "judges.csv"


def raters(result):
    return {row["rater"]: row["agreement"] for row in json.loads(result.out)["raters"]}


def test_several_files_give_a_row_for_people_and_each_judge_asked_for(run, files):
    everyone = raters(run("agreement", *files, "--format", "json"))
    assert everyone == pytest.approx({"people": 7 / 15, "<i>big</i>": 3 / 5, "small": 3 / 5})
    for judges, rows in (("small", ["people", "small"]), ("people", ["people"])):
        assert (
            list(raters(run("agreement", *files, "--judges", judges, "--format", "json"))) == rows
        )
    assert run("agreement", *files, "--judges", "nobody").code == 1


@pytest.mark.parametrize("kind", Format)
def test_every_format_is_written_even_with_nothing_to_measure(run, files, folder, tmp_path, kind):
    for number, source in enumerate((files, files[1:], [folder.path])):
        output = tmp_path / f"out{number}{kind.suffix}"
        assert run("agreement", *source, "-o", output).code == 0
        assert output.stat().st_size


def test_one_metric_is_chosen_and_they_cannot_be_pooled(run, tmp_path):
    path = tmp_path / "votes.csv"
    both = [votes_by("ab", metric="tone"), votes_by("ab", metric="facts", winner="tie")]
    pd.concat(both).to_csv(path, index=False)
    chosen = run("agreement", path, "--where", "metric=facts", "--format", "json")
    assert raters(chosen) == {"people": 1}
    assert run("agreement", path).code == run("agreement", path, "--where", "metric=all").code == 1


def pages(run, tmp_path, votes):
    with Arena(tmp_path / "trial") as trial:
        trial.add_votes(votes)
        with TestClient(trial.app(), base_url="http://localhost") as client:
            page = client.get("/audit")
    assert page.status_code == 200
    assert run("report", tmp_path / "trial", "-o", tmp_path / "report.html").code == 0
    return page.text, (tmp_path / "report.html").read_text()


def test_the_audit_and_the_report_show_people_and_judges(run, tmp_path, files):
    for html in pages(run, tmp_path, pd.concat(map(pd.read_csv, files))):
        section = html.partition('id="agreement"')[2]
        assert all(text in section for text in ("47%", "60%", "&lt;i&gt;big"))
        assert "<i>big" not in html


def test_a_judge_that_reverses_people_is_warned_of_first_and_everywhere(run, tmp_path):
    people = votes_by("abcde", range(40))
    people.to_csv(path := tmp_path / "people.csv", index=False)
    assert "trusted" not in run("agreement", path).out
    assert "judges" not in json.loads(run("agreement", path, "--format", "json").out)
    both = pd.concat([people, votes_by([None], range(40), llm_judge="<i>", winner="model_b")])
    both.to_csv(path, index=False)
    answer = "No. <i> ranks the models differently from people."
    assert run("agreement", path).out.startswith(f"Can this judge be trusted?\n\n{answer}")
    (judge,) = json.loads(run("agreement", path, "--format", "json").out)["judges"]
    assert (judge["trust"], judge["answer"]) == ("no", answer)
    for html in pages(run, tmp_path, both):
        assert "No. &lt;i&gt; ranks" in html.partition("Can this judge be trusted?")[2]


@pytest.mark.parametrize("sharing", ["", "ab"], ids=["nobody", "two of six"])
def test_readers_see_no_section_unless_enough_people_shared_items(run, tmp_path, sharing):
    own = [votes_by(voter, range(10 * n, 10 * n + 6)) for n, voter in enumerate("abcdef", 1)]
    for html in pages(run, tmp_path, pd.concat([*own, votes_by(sharing)])):
        assert 'id="agreement"' not in html
    for_operator = raters(run("agreement", tmp_path / "trial", "--format", "json"))
    assert (for_operator["people"] is not None) == bool(sharing)


def test_readers_see_no_check_of_a_judge_against_a_few_of_the_voters(run, tmp_path):
    judge = votes_by([None], range(40), llm_judge="big")
    votes = pd.concat([votes_by("ab", range(40)), votes_by("cdefg", range(50, 56)), judge])
    for html in pages(run, tmp_path, votes):
        assert 'id="agreement">Agreement' in html
    assert "trusted?" in run("agreement", tmp_path / "trial").out


def test_a_plan_asks_for_more_votes_where_items_are_shared(run, tmp_path):
    options = {"models": 4, "prompts": 400, "gap": 100, "voters": 10}
    plain, shared = ratings.plan(**options), ratings.plan(**options, votes_per_item=5)
    assert (shared.table["votes"] > 1.2 * plain.table["votes"]).all()
    assert (shared.reach["smallest_gap"] > plain.reach["smallest_gap"]).all()
    with Arena(tmp_path / "trial") as trial:
        trial.add_responses(pool(prompts=100))
    (tmp_path / "trial" / "arena.toml").write_text("[study]\nvotes_per_item = 5\n")
    planned = json.loads(run("plan", tmp_path / "trial", "--format", "json").out)
    assert planned["settings"]["votes_per_item"] == 5
