import html
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from arena.admin.demo import prepare
from arena.analysis.leaderboard import rank_votes
from arena.config import Ranking
from arena.files.votes import read_vote_set
from arena.render.leaderboard_rows import sections
from arena.render.text_tables import as_text
from tests.imports import import_responses, import_votes
from tests.pools import pool

HOSTILE = '<script>alert("$x^$")</script>'


def votes(models=("ant", "bee", "cat"), size=240, prompts=20):
    rng = np.random.default_rng(0)
    first = rng.integers(len(models), size=size)
    second = (first + rng.integers(1, len(models), size=size)) % len(models)
    voter = rng.integers(16, size=size)
    return pd.DataFrame(
        {
            "model_a": np.array(models)[first],
            "model_b": np.array(models)[second],
            "winner": rng.choice(["model_a", "model_b", "tie"], size),
            "voter": [f"person{99 - n}@example.org" for n in voter],
            "prompt": [f"Secret question {n % prompts}?" for n in range(size)],
            "role": np.where(voter < 6, "nurse", "head doctor"),
            "delay": rng.normal(size=size),
            "session_id": [f"Secret{n // 2}" for n in voter],
            "response_a": ["**Secret** " * n for n in rng.integers(1, 9, size)],
            "response_b": ["- Secret\n" * n for n in rng.integers(1, 9, size)],
        }
    )


@pytest.fixture
def report(run, tmp_path):
    """The page for a frame or a folder."""

    def make(source, *flags):
        if isinstance(source, pd.DataFrame):
            source.to_csv(tmp_path / "given.csv", index=False)
            source = tmp_path / "given.csv"
        result = run("report", source, "-o", tmp_path / "report.html", *flags)
        assert result.code == 0, result.err
        return (tmp_path / "report.html").read_text("utf-8")

    return make


def code(page, name):
    return html.unescape(re.search(f'<code id="{name}">(.*?)</code>', page)[1])


def answers(page):
    return re.findall(r'class="arena-answer" data-answer="(\w+)"', page)


def assert_rebuilds(run, monkeypatch, page, bundle):
    command = code(page, "command")
    assert command in (bundle / "README.txt").read_text("utf-8")
    monkeypatch.chdir(bundle)
    result = run(*shlex.split(command)[1:], "--bundle", "again")
    assert result.code == 0, result.err
    assert code((bundle / "rebuilt.html").read_text("utf-8"), "data-hash") == code(
        page, "data-hash"
    )
    before, after = (pd.read_csv(path / "ranking.csv") for path in (bundle, bundle / "again"))
    assert before["low"].notna().all()
    pd.testing.assert_frame_equal(before, after, rtol=1e-10)


@pytest.mark.usefixtures("no_plots", "table_only")
@pytest.mark.parametrize(
    "flags",
    [
        "--style --target role=nurse:0.7 --target 'role=head doctor:0.3' --seed 3",
        "--where role=nurse --control delay --anchor bee=1200 --no-joint --cluster prompt",
        "--method elo --cluster session_id,prompt --resamples 50 --llm-judge owl",
    ],
)
def test_the_bundles_command_rebuilds_the_numbers_of_rank(
    flags, report, run, monkeypatch, tmp_path
):
    bundle = tmp_path / "bundle"
    page = report(votes(), "--bundle", bundle, *shlex.split(flags))
    ranked = run("rank", tmp_path / "given.csv", "--format", "csv", *shlex.split(flags))
    assert (bundle / "ranking.csv").read_text() == ranked.out
    for text in (page, *(path.read_text("utf-8") for path in bundle.iterdir())):
        assert not re.search(r"person\d|Secret", text)
    assert ("LLM judge: these votes are by owl" in page) == ("owl" in flags)
    assert_rebuilds(run, monkeypatch, page, bundle)


@pytest.mark.usefixtures("no_plots", "table_only")
def test_an_arenas_own_settings_travel_in_the_command(report, run, monkeypatch, tmp_path):
    prepare(tmp_path / "demo", simulate=True)
    with (tmp_path / "demo" / "arena.toml").open("a") as file:
        file.write("[ranking]\nstyle = true\nreweight = true\nresamples = 200\n")
    page = report(tmp_path / "demo", "--bundle", tmp_path / "bundle")
    assert {"--style", "--target=role=expert:0.5"} <= set(code(page, "command").split())
    assert answers(page) == ["no", "no", "no", "yes"]
    assert_rebuilds(run, monkeypatch, page, tmp_path / "bundle")
    for text in (page, (tmp_path / "bundle" / "rebuilt.html").read_text("utf-8")):
        assert text.index("Simulated votes") < text.index('class="arena-conclusion"')


@pytest.mark.usefixtures("table_only")
def test_the_hash_follows_the_votes_and_not_their_ids(report):
    given = votes(size=30)
    changed = given.assign(winner=["both_bad", *given["winner"][1:]])
    first, renamed, other = (
        code(report(frame), "data-hash")
        for frame in (given, given.assign(voter="x" + given["voter"]), changed)
    )
    assert first == renamed != other


@pytest.mark.usefixtures("short_history")
def test_hostile_names_stay_text_and_nothing_is_fetched(report, tmp_path):
    page = report(votes(("ant", HOSTILE), size=100, prompts=100), "--bundle", tmp_path / "b")
    assert "&lt;script&gt;" in page
    assert not re.search(r"person\d|Secret|This part could not", page)
    assert not re.search(r"<script|src=|url\(|@import|href=\"(?!#|data:,)", page)
    assert answers(page) == ["yes", "unknown", "unknown", "unknown"]
    for name in ("ranking", "win-rates"):
        assert (tmp_path / "b" / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (tmp_path / "b" / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_protocols_are_shown_without_addresses_or_keys(report, folder, tmp_path):
    entry = """
[models.{}]
base_url = "http://inside.example/v1"
system = "Be <b>kind</b>."
params = {{ max_tokens = 9, extra = {{ access_token = "hunter2", via = "http://inside.example" }} }}
"""
    config = tmp_path / "arena" / "arena.toml"
    config.write_text("".join(map(entry.format, ("ant", "bee", "cat"))))
    once = pool(prompts=2).assign(prompt=lambda frame: "Secret " + frame["prompt"], held_out=True)
    import_responses(folder.db, pd.concat([once, once.assign(response=once["response"] + "!")]))
    import_votes(folder.db, votes(("ant", "bee"), size=30)[["model_a", "model_b", "winner"]])
    page = report(config.parent)
    assert "Be &lt;b&gt;kind" in page
    assert "max_tokens = 9" in page
    assert not re.search("hunter2|inside.example|Secret", page)
    assert answers(page) == ["unknown", "yes", "yes", "no"]
    assert "without a counted vote: cat." in page


@pytest.mark.usefixtures("table_only")
def test_the_reason_for_setting_a_voter_aside_stays_inside(report, run, folder, tmp_path):
    import_votes(folder.db, votes(size=40)[["model_a", "model_b", "winner", "voter"]])
    path = tmp_path / "arena"
    done = run("exclude", "voter", "person99@example.org", "--reason", "Ann cheats", "--dir", path)
    assert done.code == 0, done.err
    page = report(path)
    assert "Left out: voter set aside" in page
    assert "Ann cheats" not in page


def test_thin_votes_still_make_a_report(report, folder, tmp_path):
    assert "There are no votes yet" in report(tmp_path / "arena")
    assert "Pick cat for now. It won its only vote." in report(votes(size=1))
    apart = pd.concat([votes(("ant", "bee"), 20), votes(("cat", "dog"), 20)])
    assert "Separate ranking 2 of 2" in report(apart)


@pytest.mark.parametrize(
    "flags",
    [
        ("--where", "role=chief"),
        ("--where", "voter=person99@example.org"),
        ("--target", "role=chief:0.5", "--target", "role=nurse:0.5"),
    ],
)
def test_no_report_singles_out_a_few_voters(flags, run, tmp_path):
    given = votes()
    given.loc[given["voter"] == "person99@example.org", "role"] = "chief"
    given.to_csv(tmp_path / "given.csv", index=False)
    result = run("report", tmp_path / "given.csv", "-o", tmp_path / "report.html", *flags)
    assert result.code == 1
    assert re.search("5 voters|few people", result.err)
    assert not (tmp_path / "report.html").exists()


@pytest.mark.usefixtures("no_plots", "table_only")
def test_a_bundle_replaces_nothing_and_a_failure_leaves_nothing(run, tmp_path):
    votes(size=20).to_csv(tmp_path / "given.csv", index=False)
    (tmp_path / "ranking.csv").write_text("mine")
    for output, bundle in (("report.html", "."), ("absent/report.html", "new/deep")):
        flags = "-o", tmp_path / output, "--bundle", tmp_path / bundle
        assert run("report", tmp_path / "given.csv", *flags).code == 1
        assert {path.name for path in tmp_path.iterdir()} == {"given.csv", "ranking.csv"}
    assert (tmp_path / "ranking.csv").read_text() == "mine"


def test_models_that_share_a_place_are_told_apart_by_letters():
    level = pd.DataFrame({"model_a": "ant", "model_b": ["bee", "cat"], "winner": "tie"})
    board = rank_votes(read_vote_set(level), Ranking())
    assert sections(board)[0].overlapping_places() == [
        "1b\N{EN DASH}1c",
        "1a, 1c",
        "1a\N{EN DASH}1b",
    ]
    assert re.search(r"1b  bee .* #1a, 1c", as_text(board, 120))


def test_camps_that_could_not_be_sought_are_noted(report, table_only):
    page = report(votes(), "--resamples", 0)
    assert "camps of voters could not be made. Left out of this test." in page
