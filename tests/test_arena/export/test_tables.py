import io
import json
import os
import sys

import openpyxl
import pandas as pd
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.escape import unescape

import ratings
from arena.analysis.anonymity import pseudonymous
from arena.errors import ArenaError
from arena.files import write
from arena.files.write import excel_bytes, write_atomically
from arena.store import battles, content, exclusions, tables
from arena.store.frames import response_frame
from tests.imports import import_responses, import_votes
from tests.pools import pool

SECRET = "What is the secret word?"


@pytest.fixture
def export(folder, run, tmp_path):
    """Export as JSON Lines; gives the rows and what was said."""

    def command(what, *flags):
        path = tmp_path / "out.jsonl"
        path.unlink(missing_ok=True)
        result = run("export", what, path, "--dir", folder.path, *flags)
        assert result.code == 0, result.err
        return [json.loads(line) for line in path.read_text().splitlines()], result.err

    return command


def votes(winners, prompt="Question 0?", **more):
    rows = {"model_a": "ant", "model_b": "bee", "winner": winners, "prompt": prompt}
    return pd.DataFrame(rows | more)


def live_vote(db, questions, winner):
    with db.write() as connection:
        a, b = content.contestant_ids(connection, ["ant", "bee"]).values()
        prompts = [battles.add_prompt(connection, text) for text in questions]
        new = tables.battles.insert().values(
            prompt_id=prompts[0], contestant_a_id=a, contestant_b_id=b, mode="live"
        )
        battle = connection.execute(new).inserted_primary_key[0]
        for turn, prompt in enumerate(prompts, 1):
            said = [battles.add_response(connection, prompt, m, f"{m}.{turn}") for m in (a, b)]
            battles.add_turn(connection, battle, turn, *said)
        connection.execute(tables.votes.insert().values(battle_id=battle, winner=winner))


def test_preferences_are_the_decisive_votes_that_count(folder, export):
    import_responses(folder.db, pool())
    import_votes(folder.db, votes(["model_a", "model_b", "tie", "both_bad", "model_a"]))
    with folder.db.write() as connection:
        exclusions.add(connection, "battle", 5, "rushed", excluded=True)
    rows, said = export("preferences")
    ant, bee = "Answer 0 by number 0", "Answer 0 by number 1"
    assert [(r["prompt"], r["chosen"], r["rejected"], r["chosen_model"]) for r in rows] == [
        ("Question 0?", ant, bee, "ant"),
        ("Question 0?", bee, ant, "bee"),
    ]
    assert all(f"{why}: 1 vote" in said for why in ("tie", "both bad", "rushed"))


def test_a_conversation_keeps_each_sides_own_history(folder, export):
    live_vote(folder.db, ["Hi", "More"], "model_b")
    rows, said = export("preferences")
    assert (rows, "--layout chat" in said) == ([], True)
    (row,), _ = export("preferences", "--layout", "chat")
    assert row["prompt"] == [{"role": "user", "content": "Hi"}]
    assert [m["role"] for m in row["chosen"]] == ["assistant", "user", "assistant"]
    assert [m["content"] for m in row["chosen"]] == ["2.1", "More", "2.2"]
    assert [m["content"] for m in row["rejected"]] == ["1.1", "More", "1.2"]


def test_an_imported_vote_covers_the_turns_that_it_names(folder, export):
    import_responses(
        folder.db,
        pool(prompts=1).assign(prompt_id="q1", prompt_turn_2="And?", response_turn_2=[*"xyz"]),
    )
    import_votes(folder.db, votes(["model_a"] * 3, "q1", turn=[1, 2, 3]))
    rows, said = export("preferences", "--layout", "chat")
    first = "Answer 0 by number 0"
    assert [[m["content"] for m in r["chosen"]] for r in rows] == [[first], [first, "And?", "x"]]
    assert "not known: 1 vote" in said


@pytest.mark.parametrize("command", [["preferences"], ["votes", "--layout", "fastchat"]])
def test_votes_that_no_person_cast_come_only_on_request_and_marked(folder, export, command):
    import_responses(folder.db, pool())
    import_votes(folder.db, votes(["model_a"]))
    import_votes(folder.db, votes(["model_b"] * 2), simulated=True)
    import_votes(folder.db, votes(["model_b"] * 4, "Question 1?", llm_judge="owl"))
    assert len(export(*command)[0]) == 1
    assert [row["simulated"] for row in export(*command, "--simulated")[0]] == [False, True, True]
    assert [row["llm_judge"] for row in export(*command, "--llm-judges")[0]] == [None, *["owl"] * 4]


def test_fastchats_layout_has_its_words_and_a_row_for_each_vote(folder, export):
    more = {"count": [2, 1], "voter": "ann", "time": "1970-01-02 00:00"}
    import_votes(folder.db, votes(["both_bad", "model_a"], **more))
    rows, _ = export("votes", "--layout", "fastchat")
    assert [row["winner"] for row in rows] == ["tie (bothbad)", "tie (bothbad)", "model_a"]
    assert (rows[0]["tstamp"], rows[0]["anony"], rows[0]["judge"][0]) == (86400, True, "v")


def test_no_export_identifies_a_voter(folder, export, run, tmp_path):
    import_votes(folder.db, votes(["model_a"] * 3, voter=["zz1", "zz1", "zz2"], token="zz9"))
    people = tmp_path / "people.csv"
    people.write_text("voter,role,contact,badge\nzz1,cook,zz@example.org,zz1\nzz2,vet,,zz2\n")
    run("import", people, "--dir", folder.path)
    run("exclude", "voter", "zz2", "--reason", "rushed", "--dir", folder.path)
    voters, said = export("voters")
    cast = export("votes")[0]
    assert "zz" not in json.dumps([voters, cast])
    assert "contact" in said
    by_role = {row.pop("role"): list(row.values()) for row in voters}
    assert by_role["cook"] == [cast[0]["voter"], 2, 0, False]
    assert by_role["vet"][1:] == [0, 1, True]


@pytest.mark.parametrize(("mark", "marked_in"), [("TRUE", "pool"), ("x", "pool"), ("1", "votes")])
def test_held_out_text_is_exported_only_on_request(folder, export, run, mark, marked_in):
    responses = pool(prompts=2).replace({"Question 0\\?": SECRET, "Answer 0": "secret"}, regex=True)
    cast = votes(["model_a"] * 2, [SECRET, "Question 1?"])
    marked = responses if marked_in == "pool" else cast
    marked["Held out"] = marked["prompt"].map({SECRET: mark}).fillna("no")
    import_responses(folder.db, responses)
    import_votes(folder.db, cast)
    for what in ("responses", "preferences", "votes"):
        rows, said = export(what)
        assert rows
        assert "secret" not in json.dumps(rows) + said
    for what in ("responses", "preferences"):
        assert SECRET in json.dumps(export(what, "--held-out")[0])


def test_a_votes_file_does_not_give_its_held_out_prompts_away(folder, export, run, tmp_path):
    prompts = [SECRET, SECRET.upper(), "An open one?", "AN OPEN ONE?", "Yet another here?"] * 8
    marks = {"held_out": [1, 1, 0, 0, 0] * 8, "response_a": ["secret", "secret", "a", "b", "c"] * 8}
    cast = votes(["model_a", "model_b", "tie", "model_a"] * 10, prompts, **marks)
    cast.to_csv(tmp_path / "votes.csv", index=False)
    import_votes(folder.db, cast)
    audit = run("audit", tmp_path / "votes.csv", "--format", "json").out.lower()
    assert ("open one" in audit, "secret" in audit) == (True, False)
    rows = export("votes")[0]
    assert "secret" not in json.dumps(rows).lower()
    assert export("votes", "--held-out")[0][0]["prompt"] == SECRET
    hidden = rows[0]["prompt"]
    assert run("exclude", "prompt", hidden, "--reason", "odd", "--dir", folder.path).code == 0


def test_pseudonymous_votes_rank_exactly_the_same():
    frame = ratings.simulate(n_votes=300).astype({"prompt": "str"})
    frame = frame.assign(
        ip="192.0.2.1", held_out=frame["prompt"] < "3", prompt="Why " + frame["prompt"]
    )
    public = pseudonymous(frame)
    assert "ip" not in public
    assert set(public["voter"]).isdisjoint(frame["voter"])
    assert set(public["prompt"]).isdisjoint(frame["prompt"][frame["held_out"]])
    before, after = (ratings.bradley_terry(f, n_resamples=50).table for f in (frame, public))
    pd.testing.assert_frame_equal(before, after, check_exact=True)


def test_withheld_responses_are_marked(folder, export):
    import_responses(folder.db, pool(prompts=1).replace("Answer 0 by number 0", "I am ChatGPT."))
    assert [row["withheld"] for row in export("responses")[0]] == ["unblind", None, None]


AWKWARD = ["=1+1", "+1", "-1", "@home", "'=quoted", "#N/A", "a\x1bb\r\nc", "_x0041_", "007"]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_awkward_text_survives_export_and_import(folder, run, tmp_path, suffix):
    rows = {"prompt": [f"=Q{n}" for n in range(len(AWKWARD))], "model": "-ant", "response": AWKWARD}
    import_responses(folder.db, pd.DataFrame(rows | {"=topic": "@x"}))
    path, copy = tmp_path / f"out{suffix}", tmp_path / "copy"
    run("export", "responses", path, "--dir", folder.path)
    run("init", copy)
    assert run("import", path, "--dir", copy).code == 0
    run("export", "responses", tmp_path / "back.json", "--dir", copy)
    back = json.loads((tmp_path / "back.json").read_text())
    assert back == response_frame(folder.db).to_dict("records")


def test_a_workbook_holds_text_and_no_formula():
    book = openpyxl.load_workbook(io.BytesIO(excel_bytes(pd.DataFrame({"=head": AWKWARD}))))
    (cells,) = book["data"].columns
    assert {cell.data_type for cell in cells} == {"s"}
    assert [unescape(cell.value) for cell in cells] == ["=head", *AWKWARD]


def test_what_excel_cannot_hold_is_refused_and_never_cut():
    with pytest.raises(ArenaError, match=r"'text' takes 32,768 characters in row 3.*\.parquet"):
        excel_bytes(pd.DataFrame({"text": ["x" * 32_767, "\N{OWL}" * 16_384]}))
    with pytest.raises(ArenaError, match="1,048,576 rows"):
        excel_bytes(pd.DataFrame({"n": range(write.MAX_ROWS)}))


@pytest.mark.parametrize("command", [["rank"], ["groups"], ["groups", "--by", "half"], ["audit"]])
def test_results_carry_their_notes_and_the_simulated_mark(run, tmp_path, command):
    frame = ratings.simulate(n_votes=300)
    frame.assign(half=pd.factorize(frame["voter"])[0] % 2).to_csv(tmp_path / "v.csv", index=False)
    for name in ("out.xlsx", "out.parquet"):
        assert run(*command, tmp_path / "v.csv", "-o", tmp_path / name).code == 0
    sheets = pd.read_excel(tmp_path / "out.xlsx", sheet_name=None)
    table = pq.read_table(tmp_path / "out.parquet")
    assert sheets["data"]["simulated"].tolist() == table["simulated"].to_pylist() != []
    assert sheets["notes"]["note"].tolist() == json.loads(table.schema.metadata[b"notes"])
    assert sheets["notes"]["note"][0].startswith("Simulated votes")


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet"])
def test_an_empty_arena_can_be_exported(folder, run, tmp_path, suffix):
    for what in ("votes", "responses", "preferences", "voters"):
        assert run("export", what, tmp_path / f"{what}{suffix}", "--dir", folder.path).code == 0
    for command in ("rank", "groups", "audit"):
        assert run(command, folder.path, "-o", tmp_path / f"{command}{suffix}").code == 0


def test_binary_formats_never_reach_a_terminal(folder, run, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    result = run("rank", folder.path, "--format", "xlsx")
    assert (result.code, result.out) == (2, "")


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_an_interrupted_export_leaves_the_earlier_file_alone(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    (tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises((KeyboardInterrupt, ArenaError)):
        write_atomically(tmp_path / "out.csv", b"new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_an_arenas_own_files_are_never_replaced(folder, run, tmp_path):
    (tmp_path / "link.csv").symlink_to(folder.path / "arena.toml")
    import_votes(folder.db, votes(["tie"]))
    assert (
        "part of an arena"
        in run("export", "votes", tmp_path / "link.csv", "--dir", folder.path).err
    )
    result = run("rank", folder.path, "--format", "csv", "-o", folder.path / "arena.db-wal")
    assert "part of an arena" in result.err
