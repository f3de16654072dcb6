import gzip
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from arena import Arena, read_votes
from arena.files import options
from arena.importing.run import import_tables
from tests.refusals import refused

SHARDS = sorted((Path(__file__).parents[2] / "inputs" / "votes").glob("lmarena-140k-*.parquet"))


@pytest.fixture
def save(tmp_path):
    def write(name, winners="ab", model_a="north", model_b="south", **columns):
        frame = pd.DataFrame(dict(model_a=model_a, model_b=model_b, winner=[*winners], **columns))
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        elif path.suffix == ".parquet":
            frame.to_parquet(path)
        else:
            frame.to_csv(path, index=False)
        return path

    return write


@pytest.fixture
def hub(tmp_path):
    folder = tmp_path / "hub"
    (folder / "data").mkdir(parents=True)
    for number, shard in enumerate(SHARDS):
        shutil.copy(shard, folder / "data" / f"train-0000{number}-of-00002.parquet")
    for name in ("README.md", ".gitattributes", "dataset_infos.json", "data/._train.parquet"):
        (folder / name).write_text("{}")
    return folder


def notes(votes, code):
    return [note.values for note in votes.attrs["notes"] if note.code == code]


def test_shards_rank_as_the_one_file_that_they_were_cut_from(hub, tmp_path, run):
    whole = tmp_path / "whole.parquet"
    pd.concat(map(pd.read_parquet, SHARDS)).to_parquet(whole, index=False)
    expected = read_votes(whole)
    for votes in map(read_votes, (SHARDS, hub, hub / "data")):
        pd.testing.assert_frame_equal(votes, expected)
        assert not notes(votes, "missing_shards")
    boards = [run("rank", *paths, "--format", "csv").out for paths in (SHARDS, [hub], [whole])]
    assert boards[0] == boards[1] == boards[2] != ""


@pytest.mark.usefixtures("short_history")
@pytest.mark.parametrize("command", ["groups", "audit", "plan", "serve", "report"])
def test_every_command_takes_several_files(run, tmp_path, command):
    more = {"serve": ["--dry-run"], "report": ["-o", tmp_path / "report.html"]}.get(command, [])
    assert run(command, *SHARDS, *more).code == 0


def test_a_folder_of_shards_is_imported(hub, folder):
    with Arena(folder.path) as arena:
        arena.add_votes(hub)
        assert len(arena.votes()) == len(read_votes(hub))


def test_a_missing_shard_is_noted(hub):
    (hub / "data" / "train-00000-of-00002.parquet").unlink()
    assert notes(read_votes(hub), "missing_shards") == [{"name": "train", "missing": [0]}]


def test_an_arena_and_the_current_folder_are_never_read_as_shards(hub, run, monkeypatch):
    monkeypatch.chdir(hub)
    assert all("no arena" in run("rank", *given).err for given in ([], ["."]))
    (hub / "arena.toml").touch()
    assert "no votes" in run("rank", hub).out.lower()
    assert "alone" in run("rank", hub, SHARDS[0]).err


def test_peoples_and_a_judges_files_are_compared_with_no_arena(save, run):
    people = save("people.csv", "aaab" * 10, voter=[f"p{n % 9}" for n in range(40)])
    judge = save("judge.jsonl", "bbba" * 10, llm_judge="owl")
    assert len(read_votes([people, judge])) == 40
    both = read_votes([people, judge], judges="all")
    assert both["llm_judge"].isna().tolist() == [True] * 40 + [False] * 40
    done = run("groups", people, judge, "--by", "llm_judge", "--judges", "all", "--format", "json")
    assert done.code == 0
    assert all(json.dumps(name) in done.out for name in ("people", "owl"))


def test_a_judge_can_be_named_for_one_file(save):
    paths = [save("people.csv", "aab"), save("bot.csv", "bb")]
    votes = read_votes(paths, llm_judge="bot.csv=owl", judges="owl")
    assert votes["source"].tolist() == ["bot.csv"] * 2
    assert notes(read_votes(paths, llm_judge="owl"), "judge_of_all_files")
    with refused("judge_without_votes", file="bat.csv"):
        read_votes(paths, llm_judge="bat.csv=owl")


def test_columns_that_only_some_files_have_mean_what_their_absence_does(save):
    first = save("a.csv", count=[3, 4], age=[30, 40], time="2025-01-01", simulated="true", n=[1, 2])
    second = save("b.parquet", "b", model_a="east", age="old", sides_recorded="false")
    votes = read_votes([first, second])
    assert votes["count"].tolist() == [3, 4, 1]
    assert votes["age"].tolist() == ["30", "40", "old"]
    assert votes["simulated"].tolist() == [True, True, False]
    assert votes["sides_recorded"].tolist() == ["true", "true", "false"]
    assert votes["time"].isna().tolist() == votes["n"].isna().tolist() == [False, False, True]
    assert (votes["time"].dtype.kind, votes["n"].dtype.kind) == ("M", "f")
    assert list(votes["model_b"].cat.categories) == ["east", "north", "south"]


def test_repeated_votes_count_once_and_votes_that_look_alike_all_count(save):
    first = save("a.csv", ["a", "b", "skip"])
    for again in (first, save("b.jsonl", ["a", "b", "skip"])):
        votes = read_votes([first, again])
        assert (len(votes), votes.attrs["left_out"]) == (2, {"skipped": 1})
        assert notes(votes, "duplicate_votes") == [{"file": again.name, "votes": 2}]
    assert len(read_votes([first, save("c.csv", "ba"), save("d.csv", "aba")])) == 7
    assert len(read_votes([save("old.csv", "ab" * 10), save("grown.csv", "ab" * 11)])) == 22
    days = [f"2025-01-0{day}" for day in (1, 2, 3)]
    logs = [save(f"{n}.csv", "aa", voter="ann", prompt="p", time=days[n : n + 2]) for n in range(2)]
    assert len(read_votes(logs)) == 3


def test_one_address_is_one_voter_in_all_files(save):
    paths = [save("a.csv", "a", ip="192.0.2.1"), save("b.csv", "b", ip="192.0.2.1")]
    assert read_votes(paths)["voter"].nunique() == 1


def test_errors_name_the_file_at_fault(save):
    good, bad = save("good/votes.csv"), save("bad/votes.csv", ["a", "mabye"])
    with refused("unknown_winner", file=str(bad), place="line 3"):
        read_votes([good, bad])
    with refused("similar_model_names", file="other.csv", value="North"):
        read_votes([good, save("other.csv", model_a="North")])
    with refused("no_such_file"):
        read_votes([])


def test_no_source_is_replaced_by_its_ranking(save, run):
    first, second = save("in/a.csv"), save("in/b.csv", "ba")
    for sources in ([first, second], [first.parent]):
        assert "being ranked" in run("rank", *sources, "-o", second).err


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".parquet"])
@pytest.mark.parametrize(
    ("limit", "code"), [("MAX_FILE_BYTES", "file_too_large"), ("MAX_CELLS", "too_many_cells")]
)
def test_files_too_large_together_are_refused_unparsed(save, monkeypatch, suffix, limit, code):
    paths = [
        save(f"{n}{suffix}", "ab" * 500, voter=[f"{n}{v:099}" for v in range(1000)]) for n in "xy"
    ]
    assert suffix != ".csv.gz" or len(gzip.decompress(paths[0].read_bytes())) > 100_000
    monkeypatch.setattr(options, limit, {"MAX_FILE_BYTES": 150_000, "MAX_CELLS": 6_000}[limit])
    assert len(read_votes(paths[0])) == 1000
    monkeypatch.setattr("arena.files.read._read", pytest.fail)
    with refused(code, file=f"y{suffix}"):
        read_votes(paths)


def test_cells_that_only_parsing_can_count_are_limited_together(save, monkeypatch):
    monkeypatch.setattr(options, "MAX_CELLS", 10)
    with refused("too_many_cells", file="b.jsonl"):
        read_votes([save("a.jsonl"), save("b.jsonl", "ba")])


def test_a_column_that_is_never_read_does_not_count_towards_the_limit(tmp_path, monkeypatch):
    for shard in SHARDS:
        frame = pd.read_parquet(shard)
        frame["full_conversation"] = [[f"{row}" + "x" * 200_000] for row in range(len(frame))]
        frame.to_parquet(tmp_path / shard.name, compression="zstd")
    monkeypatch.setattr(options, "MAX_FILE_BYTES", 400_000)
    assert len(read_votes(tmp_path)) == len(read_votes(SHARDS))


def test_a_judge_is_named_for_one_of_two_files_with_the_same_name(tmp_path):
    paths = [tmp_path / who / "votes.csv" for who in ("people", "judge")]
    for path, winner in zip(paths, "ab", strict=True):
        path.parent.mkdir()
        path.write_text(f"model_a,model_b,winner\nnorth,south,{winner}\n")
    votes = read_votes(paths, llm_judge=f"{paths[1]}=gpt-4o", judges="people")
    assert votes["winner"].tolist() == ["model_a"]
    with refused("unclear_judge_file"):
        read_votes(paths, llm_judge="votes.csv=gpt-4o")


def both_ways(paths, folder):
    """How many votes the files give when they are read, and when they are imported."""
    return len(read_votes(paths)), import_tables(folder.db, paths).votes


def test_raters_who_agree_throughout_all_count(save, folder):
    paths = [save("ann.csv", "ab"), save("bo.csv", "ab"), save("cy.csv", "bb")]
    assert both_ways(paths, folder) == (6, 6)
    assert import_tables(folder.db, paths).votes == import_tables(folder.db, paths[:1]).votes == 0
    assert len(read_votes([paths[0], save("ann (1).csv", "ab"), paths[2]])) == 4


def test_a_day_alone_does_not_make_a_vote_a_repeat(save, folder):
    paths = [save(f"{w}.csv", w, voter="ann", time="2025-01-01") for w in ("aab", "ba")]
    assert both_ways(paths, folder) == (5, 5)


def test_logs_by_the_day_that_overlap_at_length_count_once(save, folder):
    days = pd.date_range("2025-01-01", periods=40).astype("str")
    paths = [save(f"{n}.csv", "a" * 30, voter="ann", time=days[n : n + 30]) for n in (0, 10)]
    assert both_ways(paths, folder) == (40, 40)


def test_a_note_on_several_files_is_given_once(save, folder):
    paths = [save("a.csv", "a"), save("b.csv", "bb")]
    for said in (read_votes(paths).attrs["notes"], import_tables(folder.db, paths).lines):
        (note,) = [note for note in said if note.code == "no_voter_column"]
        assert all(path.name in note for path in paths)
