import json
from dataclasses import replace

import pandas as pd
import pytest

from arena import Arena, ArenaError
from arena.admin.exclusions import set_excluded
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.battles import BattleQuery, battle_page, select_battles
from arena.analysis.examples import battle_examples
from arena.analysis.prompts import prompt_answers, prompt_page
from arena.analysis.query import VoteQuery
from arena.analysis.source import open_source
from arena.analysis.stored_texts import StoredTexts
from arena.export.battles import export_battles
from tests.imports import import_votes
from tests.pools import sql
from tests.test_arena.web.test_battles import votes_with_texts

TEXTS = ["prompt_text", "response_a", "response_b"]


def saved(rows, path):
    pd.DataFrame(rows).to_json(path, orient="records", lines=True)
    return path


def votes_on(**winners):
    return [
        {"model_a": "ant", "model_b": "bee", "prompt_id": prompt, "winner": f"model_{side}"}
        for prompt, sides in winners.items()
        for side in sides
    ]


def test_stored_texts_are_found_and_read_as_they_came(folder):
    given = votes_with_texts()
    import_votes(folder.db, given)
    source = ArenaVotes(folder)
    assert export_battles(source, BattleQuery(), held_out=True).frame[TEXTS].equals(given[TEXTS])
    sizes = {"TOPIC-3, éMILE": 34, '"Reply** 9"': 0, "topic_3": 0, "t 239": 1, "239 éMILE reply": 1}
    for text, size in sizes.items():
        assert (
            battle_page(select_battles(source, BattleQuery(text=text), public=False)).votes == size
        )
    set_excluded(folder.db, "battle", ["3"], "a test", undo=False)
    ids = export_battles(source, BattleQuery()).frame["battle_id"]
    assert set(range(1, 241)) - set(ids) == {3}


def test_python_and_the_export_give_the_same_rows(tmp_path, run):
    file, out = saved(votes_with_texts(), tmp_path / "votes.jsonl"), tmp_path / "out.parquet"
    with Arena(tmp_path / "arena") as arena:
        arena.add_votes(file)
        rows = arena.battles(model="ant", outcome="lost", where={"category": "code"})
        assert arena.battles(text="topic-0").empty
        assert len(arena.battles(text="topic-0", held_out=True)) == 35
        with pytest.raises(ArenaError) as refused:
            arena.battles(model="ants")
    assert refused.value.code == "unknown_model"
    assert rows["withheld"].notna().equals(rows["response_a"].isna())
    assert rows["withheld"].notna().any()
    flags = "--model", "ant", "--outcome", "lost", "--where", "category=code"
    columns = ["battle_id", "winner", "comment", *TEXTS]
    for source in (("--dir", tmp_path / "arena"), ("--from", file)):
        assert run("export", "battles", out, *source, *flags).code == 0
        written = pd.read_parquet(out)
        assert written[columns].astype("str").equals(rows[columns].astype("str"))
        assert "topic-0" not in written.to_csv()
        assert "zz-person" not in written.to_csv()
    assert run("export", "battles", file, "--from", file).code == 2
    assert run("export", "votes", out, "--model", "ant").code == 2


def test_an_export_keeps_a_files_own_reasons_and_ids(tmp_path, run, folder):
    own = {
        "reasons": ["shorter", "it quotes"],
        "battle_id": ["x7", "x9"],
        "held_out": [False, True],
    }
    rows = pd.DataFrame(votes_on(p1="a", p2="b")).assign(response_a="Hi", response_b="Ho", **own)
    file, out = saved(rows, tmp_path / "votes.jsonl"), tmp_path / "out.parquet"
    import_votes(folder.db, rows)
    for source in (("--dir", folder.path), ("--from", file)):
        assert run("export", "battles", out, *source).code == 0
        written = pd.read_parquet(out)
        assert written["reasons"].fillna("").tolist() == ["shorter", ""]
        assert written["original_battle_id"].tolist() == own["battle_id"]
    assert run("export", "votes", out, "--dir", folder.path).code == 0
    written = pd.read_parquet(out)
    assert (written["battle_id"].tolist(), written.iloc[:, -1].tolist()) == ([1, 2], ["x7", "x9"])
    run("import", out, "--dir", folder.path)
    assert sql(folder, "SELECT count(*) FROM vote") == [(2,)]


def test_conversations_in_several_files_keep_their_turns(tmp_path):
    def talk(word):
        texts = {name: json.dumps([f"{name} {word} 1", f"{name} {word} 2"]) for name in TEXTS}
        return saved([votes_on(q1="a")[0] | texts], tmp_path / f"{word}.jsonl")

    source = open_source([talk("one"), talk("two")])
    found = select_battles(source, BattleQuery(text="b two 2"), public=True)
    (battle,) = battle_page(found).battles
    assert [one.response_b for one in battle.exchanges] == ["response_b two 1", "response_b two 2"]


def test_one_vote_leads_no_list_of_prompts(tmp_path):
    rows = votes_on(q1="b", q2="bbbbba", q3="aaabbb", q4="aaaaaaaaa", q5="ab")
    source = open_source(saved(rows, tmp_path / "votes.jsonl"))

    def listed(**filters):
        return prompt_page(select_battles(source, BattleQuery(**filters), public=True)).rows

    assert [row.id for row in listed(model="ant")] == ["q2", "q3", "q5", "q4", "q1"]
    assert [(row.id, row.sides) for row in listed()][:2] == [("q3", (3, 3)), ("q5", (1, 1))]


def test_a_prompt_that_is_its_own_label_has_a_short_id(tmp_path):
    text = "Say more. " * 50 + "Now."
    rows = [{"model_a": "ant", "model_b": "bee", "winner": "tie", "prompt": text}]
    source = open_source(saved(rows, tmp_path / "votes.jsonl"))
    (row,) = prompt_page(select_battles(source, public=True)).rows
    assert len(row.id) < 20
    found = select_battles(source, BattleQuery(prompt=row.id), public=True)
    assert prompt_answers(found).turns == (text,)


def test_a_vote_takes_the_pools_responses_unless_its_lengths_differ(tmp_path):
    with Arena(tmp_path) as arena:
        said = {"ant": "One.", "bee": "Two.", "cat": "Three."}
        pool = {
            "prompt_id": "q1",
            "prompt": "Count.",
            "model": [*said],
            "response": [*said.values()],
        }
        arena.add_responses(pd.DataFrame(pool))
        arena.add_votes(pd.DataFrame(votes_on(q1="ab")).assign(length_a=[None, 999]))
        assert arena.battles()["response_a"].fillna("").tolist() == ["One.", ""]
    source = open_source(tmp_path)
    for public, models in ((True, ["ant", "bee"]), (False, ["ant", "bee", "cat"])):
        found = prompt_answers(select_battles(source, BattleQuery(prompt="q1"), public=public))
        assert [(m.model, m.answers) for m in found.models] == [(m, [(said[m],)]) for m in models]
    source.close()


@pytest.mark.usefixtures("short_history")
def test_the_report_quotes_only_when_asked_and_nothing_hidden(tmp_path, run):
    file, out = saved(votes_with_texts(), tmp_path / "votes.jsonl"), tmp_path / "report.html"
    assert run("report", file, "-o", out).code == 0
    assert "topic-" not in out.read_text()
    assert run("report", file, "-o", out, "--examples").code == 0
    report = out.read_text()
    assert "topic-2" in report.split("A loss of <bdi>ant")[1].split("</article>")[0]
    assert " votes against <bdi>" in report
    assert not any(word in report for word in ("topic-0", "topic-1", "zz-comment", "<script"))


def test_a_few_voters_with_many_votes_are_still_too_few(tmp_path):
    rows = [
        votes_on(q1="a")[0] | {"voter": f"v{voter}", "team": "few" if voter < 4 else "many"}
        for voter in [*range(4)] * 300 + [*range(4, 9)] * 300
    ]
    source = open_source(saved(rows, tmp_path / "votes.jsonl"))
    few, many = (BattleQuery(VoteQuery.of([("team", team)])) for team in ("few", "many"))
    assert battle_page(select_battles(source, many, public=True)).votes == 1500
    with pytest.raises(ArenaError) as refused:
        select_battles(source, few, public=True)
    assert refused.value.code == "too_few_voters"


@pytest.mark.parametrize(
    ("sizes", "listed"),
    [
        ({"ax": 1, "ay": 6, "bx": 5, "by": 7}, {"ay", "by"}),
        ({"ax": 2, "ay": 6, "bx": 5, "by": 3}, {"ay", "bx"}),
        ({"ax": 5, "ay": 6, "bx": 5, "by": 7}, {"ax", "ay", "bx", "by"}),
    ],
)
def test_a_readers_lists_cannot_be_compared_to_single_out_a_voter(tmp_path, sizes, listed):
    rows = [
        vote | {"voter": f"{mix}{n}", "team": mix[0], "site": mix[1], "response_a": mix}
        for mix, size in sizes.items()
        for n in range(size)
        for vote in votes_on(q1="ab")
    ]
    source = open_source(saved(rows, tmp_path / "votes.jsonl"))
    for column, value in (("team", "a"), ("team", "b"), ("site", "x"), ("site", "y")):
        query = BattleQuery(VoteQuery.of([(column, value)]))
        found = select_battles(source, query, public=True)
        pages = [battle_page(found, page) for page in (1, 2, 3)]
        shown = {one.exchanges[0].response_a for page in pages for one in page.battles}
        assert shown == {mix for mix in listed if value in mix}
        assert pages[0].votes == 2 * sum(size for mix, size in sizes.items() if value in mix)
        assert pages[0].votes - pages[0].unlisted == 2 * sum(sizes[mix] for mix in shown)
        assert found.readable().sum() == pages[0].votes - pages[0].unlisted
        assert select_battles(source, query, public=False).listed().all()


def test_a_search_finds_all_its_words_in_any_turn_and_any_alphabet(folder):
    talks = (["Привет, мир", "A Second turn"], ["МИР 50%", "ΣΟΦΟΣ"])
    texts = [dict.fromkeys(TEXTS, json.dumps(talk)) for talk in talks]
    import_votes(
        folder.db,
        pd.DataFrame([votes_on(q="a")[0] | said for said in texts]).drop(columns="prompt_id"),
    )
    source = ArenaVotes(folder)
    expected = {"мир": [1, 2], "second пРИВЕТ": [1], "turn a": [1], '"turn a"': [], "σοφος %": [2]}
    for text, ids in expected.items():
        assert export_battles(source, BattleQuery(text=text)).frame["battle_id"].tolist() == ids


def test_a_file_that_has_changed_lends_no_texts_to_its_earlier_votes(tmp_path):
    rows = [vote | {"response_a": vote["winner"]} for vote in votes_on(q1="ab")]
    source = open_source(saved(rows, tmp_path / "votes.jsonl"))
    found = select_battles(source, public=True)
    saved(rows[::-1], tmp_path / "votes.jsonl")
    for battle in battle_page(found).battles:
        assert all(one.response_a == battle.winner for one in battle.exchanges)


def test_every_row_of_a_battle_has_its_texts(folder):
    import_votes(folder.db, votes_with_texts(7))
    votes = ArenaVotes(folder).unselected()
    rows = votes.frame.index.repeat(2)
    frame = votes.frame.loc[rows].reset_index(drop=True)
    texts = StoredTexts(replace(votes, frame=frame, battle_ids=votes.battle_ids[rows]), folder.db)
    first, second = texts.read(frame.index.to_numpy()[4:6])
    assert first == second
    assert "topic-2" in first.prompt
    assert texts.containing(["topic-2"], comments=False)[0].tolist() == list(rows == 2)


def test_a_prompts_page_gives_no_answer_to_another_follow_up(tmp_path):
    def talk(word):
        turns = {"prompt_text": ["Hello.", f"And {word}?"], "response_a": ["Hi.", word]}
        turns["response_b"] = turns["response_a"]
        return votes_on(q1="a")[0] | {name: json.dumps(said) for name, said in turns.items()}

    source = open_source(saved([talk("tea"), talk("jam")], tmp_path / "votes.jsonl"))
    found = prompt_answers(select_battles(source, BattleQuery(prompt="q1"), public=True))
    assert found.turns == ("Hello.", "And tea?")
    assert found.models[0].answers == [("Hi.", "tea"), ("Hi.",)]


def test_an_example_is_cut_short_and_not_quoted_again_from_the_other_side(tmp_path):
    said = {"ant": "Long. " * 900, "bee": "Short."}
    rows = [
        {"model_a": a, "model_b": b, "winner": "ant", "prompt_id": "q1", "prompt_text": "Go on."}
        | {"response_a": said[a], "response_b": said[b]}
        for a, b in (("bee", "ant"), ("ant", "bee"))
    ]
    found = select_battles(open_source(saved(rows, tmp_path / "votes.jsonl")), public=True)
    (example,) = battle_examples(found, ["ant", "bee"])
    assert (example.agreeing, example.votes, example.clipped) == (2, 2, True)
    assert len(example.battle.exchanges[0].response_a) < 1000
    assert example.battle.exchanges[0].response_a.endswith(" Long. …")
    assert example.battle.exchanges[0].response_b == "Short."
