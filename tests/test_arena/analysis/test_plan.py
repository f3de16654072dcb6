import json
import re
from contextlib import closing
from html import unescape

import pytest

from arena.admin.exclusions import set_excluded
from arena.admin.invitations import invite
from arena.analysis.preregistration import KEY
from arena.analysis.query import VoteQuery
from arena.analysis.report import cast_as_configured, make_report
from arena.analysis.source import open_source
from arena.domain import Answer
from arena.files.voters import Invitee
from arena.render.report.methods import paragraph
from arena.store import settings
from arena.voting.onboarding import store_consent
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from ratings import simulate
from tests.pools import pool, stocked

QUICK = "[ranking]\nresamples = 50\n"


def configure(folder, text):
    (folder.path / "arena.toml").write_text(text)


def planned(run, *arguments):
    done = run("plan", *arguments, "--format", "json")
    assert done.code == 0, done.err
    return json.loads(done.out)


@pytest.fixture
def votes_file(tmp_path):
    votes = simulate({"ant": 30, "bee": 0, "cat": 0}, n_votes=120, n_voters=8, n_prompts=12)
    votes.assign(seconds=10, time="2020-01-01").to_csv(tmp_path / "votes.csv", index=False)
    return tmp_path / "votes.csv"


def reported(run, folder, *flags):
    path = folder.path / "report.html"
    done = run("report", folder.path, "-o", path, *flags)
    assert done.code == 0, done.err
    section = re.search(r'<section id="plan".*?</section>', path.read_text(), re.DOTALL)
    return section and " ".join(unescape(re.sub("<[^>]+>", "", section[0])).split())


def test_an_empty_folder_is_planned_from_flags_and_stays_empty(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = run("plan", "--models", 4, "--pay-per-hour", 12)
    assert "among 4 models" in " ".join(done.out.split())
    assert "\nPay " in done.out
    assert "arena init" in run("plan", "--freeze").err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("reveal", "quota", "each"), [(0, 99, 36), (1, 99, 12), (0, 7, 7)])
def test_a_voter_is_held_to_the_quota_and_to_what_the_pool_can_show(
    run, folder, reveal, quota, each
):
    stocked(folder, pool(("ant", "bee", "cat", "dog"), prompts=6))
    configure(folder, f"voting.reveal = {json.dumps(bool(reveal))}\nstudy.quota = {quota}")
    found = planned(run, folder.path, "--prompt-sd", 0)
    assert (found["settings"]["models"], found["one_look"]["prompts"]) == (4, 6)
    assert found["one_look"]["votes_per_voter"] == each


def test_a_live_vote_pays_for_two_responses(run, folder):
    model = 'base_url = "http://127.0.0.1:9/v1"\nprice = {input = 2, output = 8}\n'
    configure(folder, f"[models.ant]\n{model}[models.bee]\n{model}")
    row = planned(run, folder.path)["verdict"]
    assert row["model_cost"] == pytest.approx(row["votes"] * 2 * 0.005)


def test_a_votes_file_says_how_many_more_and_cannot_be_frozen(run, votes_file):
    found = planned(run, votes_file)
    assert (found["settings"]["votes_so_far"], found["settings"]["seconds_per_vote"]) == (120, 10)
    assert "more votes" in found["conclusion"]
    assert "simulated" in found["notes"][0].lower()
    assert run("plan", votes_file, "--freeze").code == 2


def test_the_report_shows_each_departure_and_its_cause(run, folder):
    configure(stocked(folder), QUICK)
    assert reported(run, folder) is None
    run("plan", folder.path, "--freeze")
    assert "before any vote was stored. This analysis keeps to" in reported(run, folder)
    configure(folder, QUICK + 'margin = 35\n[aliases]\nant = "<b>x"')
    text = reported(run, folder, "--ties", "drop", "--since", "2020-01-01", "--judges", "all")
    assert "margin was 20, and is now 35. Changed by arena.toml." in text
    assert "ties was half, and is now drop. Changed by a flag." in text
    assert "judges was not set, and is now all. Changed by a flag." in text
    assert "since was not set, and is now 2020-01-01" in text
    assert "contestants was ant, bee, cat, and is now <b>x, bee, cat" in text


def test_a_voters_undo_is_no_departure_but_an_exclusion_is(run, folder):
    arena = stocked(folder)
    configure(arena, QUICK)
    run("plan", folder.path, "--freeze")
    voting = PoolVoting(arena)
    token = voting.show("v").token
    voting.vote("v", token, Answer("tie"))
    assert voting.undo("v", token).status is VoteStatus.UNDONE
    assert "This analysis keeps to" in reported(run, folder)
    run("exclude", "model", "ant", "--reason", "slow", "--dir", folder.path)
    assert "covered nothing, and now cover 1 model. Changed by the op" in reported(run, folder)


def test_the_methods_describe_the_design_only_of_votes_cast_under_it(run, folder, tmp_path):
    study = '[study]\nquota = 5\nconsent = "We keep votes."\nplanned_votes = 10'
    configure(arena := stocked(folder), QUICK + study)
    frozen = " ".join(run("plan", folder.path, "--freeze").err.split())
    assert "The planned size is 10 votes, though a gap of 50 points takes" in frozen
    PoolVoting(arena).vote("v", PoolVoting(arena).show("v").token, Answer("model_a"))

    def methods():
        with closing(open_source(folder.path)) as source:
            return paragraph(make_report(source, VoteQuery(), source.config.ranking, {}))

    def described():
        with closing(open_source(folder.path)) as source:
            return cast_as_configured(source, source.unselected())

    assert not described()  # the vote was cast before consent was asked for
    with arena.db.write() as connection:
        store_consent(connection, 1, "We keep votes.")
    assert "open link, give consent, are asked for 5 votes each, and see two" in methods()
    configure(arena, f'{QUICK}{study}\naccess = "invitation"')
    assert not described()
    configure(arena, QUICK + study)
    (old := tmp_path / "another arena's.csv").write_text(
        "model_a,model_b,winner,voter,mode\nant,bee,model_a,x,pool\nant,bee,model_b,y,pool\n"
    )
    assert "The arena asks" in methods()
    run("import", old, "--dir", folder.path)
    assert "The arena asks" not in methods()
    invite(arena.db, [Invitee("absent", {}, {})])
    set_excluded(arena.db, "voter", ["x", "absent"], "x", undo=False)
    after = methods()
    assert ("Voters" in after, "The votes of 1 voter were set aside." in after) == (False, True)


def test_freezing_again_hides_nothing(run, folder, votes_file):
    configure(folder, QUICK)
    run("plan", folder.path, "--freeze")
    assert run("import", votes_file, "--dir", folder.path).code == 0
    configure(folder, QUICK + "joint = false")
    assert "is kept" in run("plan", folder.path, "--freeze").err
    text = reported(run, folder)
    assert "120 votes imported since are dated earlier" in text
    assert "joint was on, and is now off" in text
    assert "after voting began, with 120 votes already cast, with joint off" in text


def test_an_invited_arena_is_planned_for_its_invitations(run, folder):
    stocked(folder, pool(("ant", "bee", "cat", "dog"), prompts=6))
    invite(folder.db, 5)
    assert planned(run, folder.path)["reach"] is None
    configure(folder, '[study]\naccess = "invitation"\nquota = 99')
    found = planned(run, folder.path)
    assert found["reach"]["these_voters"]["votes"] == 5 * 36
    assert found["reach"]["these_voters"]["votes_per_voter_needed"] is None
    assert planned(run, folder.path, "--voters", 8)["reach"]["these_voters"]["votes"] == 8 * 36
    assert run("plan", folder.path).out.startswith("5 voters at 36 votes each")


def test_no_live_voter_is_asked_for_more_battles_than_are_allowed(run, folder):
    model = 'base_url = "http://127.0.0.1:9/v1"\n'
    configure(folder, f"limits.battles_per_voter = 20\n[models.ant]\n{model}[models.bee]\n{model}")
    row = planned(run, folder.path, "--voters", 5, "--votes-per-voter", 99)["reach"]["these_voters"]
    assert (row["votes"], row["votes_per_voter_needed"]) == (100, None)


def test_a_plan_frozen_without_a_planned_size_still_opens(run, folder):
    configure(stocked(folder), QUICK)
    run("plan", folder.path, "--freeze")
    assert "votes for a planned study" in reported(run, folder)
    with folder.db.write() as connection:
        records = settings.get(connection, KEY)
        del records[0]["size"]["planned"]
        settings.put(connection, KEY, records)
    text = reported(run, folder)
    assert "votes for one look" in text
    assert "planned study" not in text


def test_a_scale_or_criterion_added_after_freezing_is_a_departure(run, folder):
    configure(stocked(folder), QUICK)
    run("plan", folder.path, "--freeze")
    configure(folder, QUICK + '[voting]\nscale = 5\n[criteria.tone]\nquestion = "Kinder?"')
    text = reported(run, folder)
    assert "scale was not set, and is now 5. Changed by arena.toml." in text
    assert "criterion was not set, and is now tone." in text
