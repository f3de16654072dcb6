import json
import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.imports import import_votes
from tests.test_arena.analysis.samples import close_at_the_top, records, surveyed, wordy_wins


@pytest.fixture
def votes_file(tmp_path):
    path = tmp_path / "votes.csv"
    close_at_the_top().assign(topic=["x", "y", "z"] * 100).to_csv(path, index=False)
    return path


@pytest.fixture
def ranked(run):
    def as_json(*arguments):
        result = run("rank", *arguments, "--format", "json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return as_json


def ratings_in(document):
    return {model["model"]: model["rating"] for model in document["models"]}


@pytest.mark.parametrize(("method", "algorithm"), [("bt", "bradley_terry"), ("elo", "elo")])
def test_llmfao_matches_the_published_ratings(ranked, shared_data, method, algorithm):
    golden = pd.read_csv(shared_data / "llmfao" / "llmfao-golden.csv")
    expected = golden[golden.algorithm == algorithm].set_index("item").score
    if method == "bt":
        points = 400 * np.log10(expected)
        expected = 1000 + points - points.mean()
    votes = shared_data / "llmfao" / "crowd-comparisons.csv"
    document = ranked(votes, "--method", method, "--resamples", 0)
    assert len(expected) == 59
    assert ratings_in(document) == pytest.approx(expected.to_dict(), abs=0.01)


def test_the_verdict_leads_and_notes_go_to_stderr(run, votes_file):
    result = run("rank", votes_file)
    assert result.out.startswith("Pick ash for now.")
    assert "It is too close to call with birch" in result.out
    assert "no voter column" in result.err
    assert "no voter column" not in result.out


def test_flags_reach_the_fit(ranked, votes_file):
    flags = "--cluster topic --ties drop --position --no-joint --confidence 0.9 --resamples 200"
    settings = ranked(votes_file, *flags.split(), "--seed", 7, "--anchor", "ash=5")["settings"]
    expected = {"ties": "drop", "joint": False, "confidence_level": 0.9, "n_resamples": 200}
    expected |= {"rng": 7, "anchor": ["ash", 5], "position": True}
    assert {name: settings[name] for name in expected} == expected


def test_defaults_come_from_the_configuration_and_flags_override_them(ranked, folder):
    import_votes(folder.db, records(("t=0", "other", 30, 10)))
    (folder.path / "arena.toml").write_text('[ranking]\nanchor = "t=0=500"\njoint = false\n')
    document = ranked(folder.path, "--joint")
    assert ratings_in(document) == pytest.approx({"t=0": 500, "other": 500 - 400 * math.log10(3)})
    assert document["settings"]["joint"] is True


def test_values_of_one_column_are_alternatives_and_columns_combine(ranked, votes_file):
    either = ("--where", "topic=x", "--where", "topic=y")
    assert ranked(votes_file, *either)["votes"]["counted"] == 200
    assert ranked(votes_file, *either, "--where", "model_a=birch")["votes"]["counted"] == 66


def test_an_arena_with_no_votes_says_so(run, folder):
    result = run("rank", folder.path)
    assert result.code == 0
    assert result.out.startswith("There are no votes yet")


@pytest.mark.parametrize(
    ("name", "start"),
    [("a.CSV", "model,rating,"), ("a.json", "{"), ("a.md", "Pick "), ("a.tex", r"\begin{table}")],
)
def test_the_suffix_chooses_the_format(run, votes_file, tmp_path, name, start):
    assert run("rank", votes_file, "-o", tmp_path / name).out == ""
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_the_votes_are_never_replaced_by_their_ranking(run, votes_file):
    before = votes_file.read_bytes()
    assert run("rank", votes_file, "-o", votes_file).code == 2
    assert votes_file.read_bytes() == before


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--where topic", 2, "COL=VALUE"),
        ("--confidence 95", 2, "less than 1"),
        ("--confidence nan", 2, "--confidence"),
        ("--resamples 999999999", 2, "--resamples"),
        ("--method elo --ties drop", 2, "--method bt"),
        ("-o board.pdf", 2, "--format"),
        ("--anchor ash", 1, "my-model=1000"),
        ("--anchor oak=1000", 1, "oak"),
        ("--cluster nobody", 1, "nobody"),
    ],
)
def test_bad_options_are_refused_with_the_reason(run, votes_file, flags, code, message):
    result = run("rank", votes_file, *flags.split())
    assert (result.code, result.out) == (code, "")
    assert message in result.err


def test_a_wrong_path_is_refused_with_the_reason(run, folder):
    assert "does not exist" in run("rank", folder.path / "votes.csv").err
    assert "Name its folder" in run("rank", folder.path / "arena.db").err


def test_ranking_a_file_loads_neither_the_store_nor_the_site(votes_file):
    script = (
        "import sys; from arena.cli import app;"
        "app(['rank', sys.argv[1], '--format', 'csv'], standalone_mode=False);"
        "print(sorted({'gradio', 'sqlalchemy', 'arena.store'} & set(sys.modules)))"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, votes_file], text=True)
    assert printed.startswith("model,rating")
    assert printed.endswith("\n[]\n")


def saved(frame, tmp_path):
    frame.to_csv(tmp_path / "saved.csv", index=False)
    return tmp_path / "saved.csv"


def test_style_shows_who_moves_and_accounts_for_votes_without_counts(run, ranked, tmp_path):
    path = saved(pd.concat([wordy_wins(), records(("ash", "birch", 4, 3))]), tmp_path)
    board = ranked(path, "--style")
    places = [(row["model"], row["rank"], row["rank_without_style"]) for row in board["models"]]
    assert places == [("ash", 1, 2), ("birch", 2, 1)]
    assert board["votes"]["left_out"] == {"no style counts": 7}
    assert [(e["name"], e["low"] > 0) for e in board["effects"]] == [("length", True)]
    result = run("rank", path, "--style", "--resamples", "50")
    assert "ash #2 to #1" in result.out
    assert "down 1" in result.out
    assert "Effect of length" in result.err
    assert (
        "{@{}rlrrrrrr@{}}"
        in run("rank", path, "--style", "--resamples", "0", "--format", "latex").out
    )


def test_style_is_counted_from_texts(ranked, tmp_path):
    votes = wordy_wins(300)
    texts = {f"response_{s}": ["x" * n for n in votes.pop(f"length_{s}")] for s in "ab"}
    board = ranked(saved(votes.assign(**texts), tmp_path), "--style", "--resamples", "0")
    assert board["models"][0]["model"] == "ash"


def test_controls_and_weights_reach_the_fit(ranked, tmp_path):
    votes = wordy_wins().eval("extra = length_a - length_b")
    votes["trust"] = np.where(votes["winner"] == "model_a", 3, 1)
    path = saved(votes, tmp_path)
    board = ranked(path, "--control", "extra", "--resamples", "0")
    assert board["effects"][0]["effect"] > 0
    rating = {m["model"]: m["rating"] for m in ranked(path, "--weights", "trust")["models"]}
    mass = votes.groupby("winner")["trust"].sum()
    expected = 400 * math.log10(mass["model_a"] / mass["model_b"])
    assert rating["ash"] - rating["birch"] == pytest.approx(expected, abs=0.01)


def test_both_dates_are_included_and_tie_rates_are_shown(run, ranked, tmp_path):
    path = saved(surveyed(), tmp_path)
    board = ranked(path, "--since", "2025-01-02", "--until", "2025-01-05")
    assert board["votes"]["left_out"] == {"before 2025-01-02": 12, "after 2025-01-05": 60}
    assert (board["tie_rate"], board["both_bad_rate"]) == (0.25, 0.25)
    assert "Ties 20.0%, both bad 10.0%" in run("rank", path, "--format", "markdown").out
    assert "0 of 120 votes counted" in run("rank", path, "--since", "2026-01-01").out


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        ("--style", 1, "neither texts nor counts"),
        ("--control topik", 1, "Did you mean 'topic'"),
        ("--since 2025-01-01", 1, "no time column"),
        ("--since 1/2/25", 2, "not a date"),
        ("--since 2025-02-01 --until 2025-01-01", 2, "backwards"),
        ("--method elo --control topic", 2, "--control"),
    ],
)
def test_an_option_that_cannot_apply_says_why(run, votes_file, flags, code, message):
    result = run("rank", votes_file, *flags.split())
    assert result.code == code
    assert message in result.err
