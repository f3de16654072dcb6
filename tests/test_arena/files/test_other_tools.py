import csv
import json
import math

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ratings
from arena import Arena, read_votes
from arena.files.read import read_table
from arena.files.votes import holds_votes, read_vote_set
from tests.refusals import refused

POINTS = 400 / math.log(10)
BASEBALL = {
    "model_a": "home.team",
    "model_b": "away.team",
    "wins_a": "home.wins",
    "wins_b": "away.wins",
}
PAIR = {"model_a": "x", "model_b": "y"}


@pytest.fixture
def saved(tmp_path):
    def save(records, name="votes.jsonl"):
        path = tmp_path / name
        path.write_text("\n".join(map(json.dumps, records)))
        assert holds_votes(read_table(path))
        return path

    return save


def rows(frame, *columns):
    return frame[list(columns or ("model_a", "model_b", "winner"))].to_numpy().tolist()


def chat(prompt, *answers):
    turns = [(("user", prompt), ("assistant", answer)) for answer in answers]
    return [{"role": role, "content": text} for turn in turns for role, text in turn]


def event(kind, ip="203.0.113.7", models=("", ""), tstamp=1.7e9):
    messages = [["USER", "example"], ["BOT", "example"], ["USER", "Why?"], ["BOT", "**So.**"]]
    states = [{"model_name": name, "offset": 2, "messages": messages} for name in ("x", "3.10")]
    return {"tstamp": tstamp, "type": kind, "models": models, "states": states, "ip": ip}


def test_genai_arena_gives_its_published_board(shared_data):
    votes = read_votes(shared_data / "genai_arena/clean_battle_20240220.json")
    board = ratings.bradley_terry(votes, n_resamples=0).table.rating
    published = pd.read_csv(shared_data / "genai_arena/t2i_generation_leaderboard.csv")
    assert len(published) == 6
    for model, rating in zip(published["key"], published["Arena Elo rating (anony)"], strict=True):
        assert board[f"imagenhub_{model}_generation"] == pytest.approx(rating, abs=0.3)
    assert votes.attrs["left_out"] == {"self-battle": 1, "not blind": 545}
    assert "::1" not in votes.to_csv()


def test_baseball_gives_its_published_home_advantage(shared_data):
    votes = read_votes(shared_data / "baseball/baseball.csv", columns=BASEBALL)
    board = ratings.bradley_terry(votes, position=True, n_resamples=0)
    assert board.effects.loc["position", "effect"] / POINTS == pytest.approx(0.3023, abs=0.002)
    gap = board.table.rating["Milwaukee"] - board.table.rating["Baltimore"]
    assert gap / POINTS == pytest.approx(1.6196, abs=0.02)


@pytest.mark.parametrize(
    ("name", "votes"),
    [
        ("chatbot_arena/counts_2024-08-14.csv", "1,670,250"),
        ("kaggle_lmsys/train_subset.csv", "85"),
        ("llmfao/crowd-comparisons.csv", "8,931"),
        ("llmfao/gpt3-crowd-comparisons.csv", "2,139"),
        ("llmfao/gpt4-crowd-comparisons.csv", "2,139"),
        ("topmodel2007/votes.csv", "2,880"),
    ],
)
def test_public_files_are_read_as_they_are(shared_data, run, name, votes):
    assert f"\n{votes} votes counted.\n" in run("rank", shared_data / name, "--dry-run").out


def test_a_raw_log_gives_its_blind_votes(saved):
    chatting = {"tstamp": 1.7e9, "type": "chat", "model": "x", "state": {}, "ip": "203.0.113.7"}
    named = event("leftvote", models=["x", "3.10"])
    log = [
        chatting,
        event("rightvote"),
        named,
        event("bothbad_vote", models=["Model A", "Model B"]),
    ]
    votes = read_votes(saved([*log, event("share")]))
    assert rows(votes) == [["x", "3.10", "model_b"], ["x", "3.10", "both_bad"]]
    assert rows(votes, "prompt", "length_a", "bold_b")[0] == ["Why?", 7, 1]
    assert votes.attrs["left_out"] == {"not blind": 1}
    assert "Passed over, as not votes: 2 events." in votes.attrs["notes"]
    assert read_votes(saved([chatting])).empty


def test_cleaned_battles_keep_the_prompt_and_style_but_no_conversation(saved):
    sides = {"conversation_a": chat("Hi", "# a", "- b"), "conversation_b": chat("Hi", "c")}
    extra = {"question_id": "q1", "openai_moderation": {"flagged": False}}
    votes = read_votes(saved([PAIR | sides | extra | {"winner": "tie (bothbad)"}]))
    wanted = ("prompt", "winner", "length_a", "headers_a", "lists_a", "length_b")
    assert rows(votes, *wanted) == [["Hi", "both_bad", 6, 1, 1, 1]]
    assert not {*sides, "openai_moderation"} & set(votes)


def test_a_release_in_parquet_is_ranked_by_its_own_style_counts_and_categories(tmp_path, run):
    def battle(n):
        counts = {"sum_assistant_a_tokens": 10 + n % 7, "sum_assistant_b_tokens": 12}
        for side, marks in (("a", n % 3), ("b", n % 5)):
            counts[f"header_count_{side}"] = {"h1": marks, "h2": 1}
            counts[f"list_count_{side}"] = {"ordered": n * marks % 4, "unordered": 0}
            counts[f"bold_count_{side}"] = {"**": (n + marks) % 6, "__": 0}
        talk = chat([{"type": "text", "text": f"Ask {n}"}], [{"type": "text", "text": "Reply"}])
        return PAIR | {
            "winner": "model_a" if n % 11 < 6 else "model_b",
            "conversation_a": talk,
            "conversation_b": talk,
            "full_conversation": [{"user": talk[0]}],
            "conv_metadata": counts,
            "category_tag": {"math_v0.1": {"math": n % 2 == 0}, "if_v0.1": {"score": 3}},
        }

    path = tmp_path / "release.parquet"
    pd.DataFrame(map(battle, range(120))).to_parquet(path)
    votes = read_votes(path)
    wanted = ("prompt", "length_a", "headers_a", "category_math")
    assert rows(votes, *wanted)[1] == ["Ask 1", 11, 2, "false"]
    assert not {"full_conversation", "conv_metadata", "category_score"} & set(votes)
    result = run("rank", path, "--style", "--where", "category_math=true", "--format", "json")
    board = json.loads(result.out)
    assert board["votes"]["counted"] == 60
    assert "length" in [effect["name"] for effect in board["effects"]]


def test_kaggle_turn_lists_are_read_as_turns(tmp_path):
    path = tmp_path / "train.csv"
    head = "model_a model_b prompt response_a response_b winner_model_a winner_model_b winner_tie"
    lines = [
        head.split(),
        ["x", "y", '["One", "Two"]', '["ab\\n- c", "d"]', "[null, null]", 0, 1, 0],
        ["x", "y", "A list?", '["a"]', "No", 0, 0, 1],
    ]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(lines)
    votes = read_votes(path)
    wanted = ("prompt", "winner", "length_a", "lists_a")
    assert rows(votes, *wanted) == [["One", "model_b", 7, 1], ["A list?", "tie", 5, 0]]
    assert votes["length_b"].isna().tolist() == [True, False]
    path.write_text(path.read_text() + "x,y,p,a,b,1,1,0\n")
    with refused("unknown_winner", place="line 4"):
        read_votes(path)


def test_open_webui_gives_a_battle_for_each_sibling(saved):
    def feedback(rating, siblings, **meta):
        data = {"rating": rating, "model_id": "x", "sibling_model_ids": siblings, "tags": ["t"]}
        return {"user_id": "u", "created_at": 1700000000, "data": data, "meta": meta}

    blind = [feedback(1, ["y", "z"], arena=True), feedback("-1", ["y"], arena=True)]
    votes = read_votes(saved([*blind, feedback(1, None), feedback(1, ["y"])]))
    assert rows(votes) == [["x", "y", "model_a"], ["x", "z", "model_a"], ["x", "y", "model_b"]]
    assert votes.attrs["left_out"] == {"not blind": 1}
    assert votes.attrs["sides_recorded"] is False
    assert "does not say whether" in str(read_votes(saved([feedback(1, ["y"])])).attrs["notes"])
    with refused("unknown_winner", column="data"):
        read_votes(saved([feedback(7, ["y"])]))


def test_alpaca_eval_is_an_llm_judge_and_its_fractions_are_declared(saved):
    shared = {"instruction": "Go", "generator_1": "x", "generator_2": "y", "annotator": "gpt4"}
    shared |= {"output_1": "a", "output_2": "bb"}
    votes = read_votes(saved([shared | {"preference": p} for p in (1, 2, 0, 1.5, 1.2, 1.9, None)]))
    assert list(votes.winner) == ["model_a", "model_b", "tie", "tie", "model_a", "model_b"]
    assert rows(votes, "llm_judge", "prompt", "length_b")[0] == ["gpt4", "Go", 2]
    assert votes.attrs["left_out"] == {"skipped": 1}
    assert "2 preferences between 1 and 2" in str(votes.attrs["notes"])
    with refused("unknown_winner", value="3", place="line 2"):
        read_votes(saved([shared | {"preference": p} for p in (1, 3)]))


def test_label_studio_gives_a_vote_for_each_annotation(saved):
    def annotation(who, side, cancelled=False):
        result = [{"type": "pairwise", "value": {"selected": side}}]
        return {"completed_by": who, "was_cancelled": cancelled, "lead_time": 4.5, "result": result}

    done = [annotation(1, "left"), annotation({"id": 2}, "right"), annotation(3, "left", True)]
    data = PAIR | {"prompt": "Hi", "answer1": "a", "answer2": "bb", "topic": "law"}
    votes = read_votes(saved([{"data": data, "annotations": one} for one in (done, [])]))
    assert rows(votes, "voter", "winner", "seconds", "topic", "length_b") == [
        ["1", "model_a", 4.5, "law", 2],
        ["2", "model_b", 4.5, "law", 2],
    ]
    assert votes.attrs["left_out"] == {"skipped": 1}
    with refused("models_not_named"):
        read_votes(saved([{"data": {"prompt": "Hi"}, "annotations": done}]))


def test_comparia_counts_the_undecided_as_skipped(saved):
    choices = ("a_better", "b_better", "both_good", "both_bad", "idk", None)
    votes = read_votes(saved([PAIR | {"choice": choice} for choice in choices]))
    assert list(votes.winner) == ["model_a", "model_b", "tie", "both_bad"]
    assert votes.attrs["left_out"] == {"skipped": 2}


def test_metrics_are_never_pooled(saved, run):
    def ballots(**choices):
        return saved([PAIR | {"metric": m, "choice": c} for m, c in choices.items()] * 3)

    path = ballots(overall_winner="A", trust="B", style="tie")
    assert list(read_votes(path).winner) == ["model_a"] * 3
    assert list(read_votes(path, metric="trust").winner) == ["model_b"] * 3
    assert "6 (metric is not overall_winner)" in " ".join(run("rank", path).out.split())
    path = ballots(trust="B", style="tie")
    for command in ("rank", "groups", "audit"):
        assert "--where metric=NAME" in run(command, path).err
    assert run("rank", path, "--where", "metric=trust").code == 0


@settings(max_examples=10)
@given(st.lists(st.tuples(*[st.integers(0, 900)] * 4), min_size=1, max_size=4))
def test_counts_keep_every_vote(counts):
    table = pd.DataFrame(counts, columns=["wins_a", "wins_b", "ties", "both_bad"])
    frame = read_vote_set(table.assign(**PAIR)).frame
    totals = frame.groupby("winner", observed=False)["count"].sum()
    assert totals.tolist() == table.sum().tolist()


def test_counts_without_sides_have_no_position_effect_even_after_an_import(tmp_path):
    table = pd.DataFrame({"left": [*"xxy"], "right": [*"yzz"], "wins_a": 30, "wins_b": 10})
    with Arena(tmp_path) as arena:
        arena.add_votes(table)
        board = arena.leaderboard(position=True, resamples=0)
    assert board.effects.empty
    assert "do not record sides" in str(board.notes)


@pytest.mark.parametrize("address", ["203.0.113.7", "2001:db8::7", "::ffff:203.0.113.7"])
@pytest.mark.parametrize("column", ["ip", "Client IP", "judge", "session"])
def test_an_address_is_never_shown(address, column):
    cell = address if "ip" in column.lower() else f"arena_user_{address}"
    votes = read_vote_set(pd.DataFrame([PAIR | {"winner": "a", column: c} for c in (cell, "o")]))
    assert "113.7" not in votes.frame.to_csv() + str(votes.notes)
    assert "db8" not in votes.frame.to_csv()
    assert votes.frame["session" if column == "session" else "voter"].nunique() == 2


def test_what_only_resembles_an_address_is_kept():
    kept = {"app_version": "1.2.3.4", "prompt": "Ping 203.0.113.7", "note": "std::cab at 12:30:45"}
    frame = read_vote_set(pd.DataFrame([PAIR | {"winner": "a"} | kept])).frame
    assert rows(frame, *kept) == [list(kept.values())]


def test_an_address_is_one_voter_within_an_arena_and_unlinkable_between_files(saved, tmp_path):
    logs = [saved([event("leftvote", tstamp=1.7e9 + n)], f"{n}.jsonl") for n in (1, 2)]
    first, again, second = (read_votes(log).voter[0] for log in (logs[0], *logs))
    assert first == again != second
    with Arena(tmp_path / "arena") as arena:
        for log in logs:
            arena.add_votes(log)
        assert (len(arena.votes()), arena.votes().voter.nunique()) == (2, 1)
    assert not any(b"203.0.113" in path.read_bytes() for path in (tmp_path / "arena").iterdir())


def test_pairs_in_name_order_have_no_sides(tmp_path):
    table = pd.DataFrame({"left": [*"vwx"] * 40, "right": [*"yzz"] * 40, "winner": "left"})
    for votes, recorded in ((table, False), (table.assign(sides_recorded="yes"), True)):
        votes.to_csv(tmp_path / "votes.csv", index=False)
        assert read_votes(tmp_path / "votes.csv").attrs["sides_recorded"] is recorded
