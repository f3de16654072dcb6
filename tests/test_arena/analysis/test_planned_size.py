import json
import shlex
from dataclasses import replace

import pandas as pd
import pytest

from arena import Arena
from arena.admin import erasure, invitations
from arena.admin.exclusions import set_excluded
from arena.admin.study_settings import close_study, reopen_study
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.leaderboard import rank_votes
from arena.analysis.query import VoteQuery, select_votes
from arena.background.adaptive_pairs import PairUpdater
from arena.background.cache import Analyses, Job
from arena.background.fit_process import FitProcess
from arena.background.results import Results
from arena.config import Ranking
from arena.domain import Answer
from arena.errors import ArenaError
from arena.importing.run import import_tables
from arena.store import settings
from arena.store.voters import token_hash
from arena.voting.onboarding import Onboarding
from arena.voting.pool import PoolVoting
from arena.web.operator.tabs import OperatorViews
from ratings import simulate
from tests.imports import import_votes
from tests.pools import pool, stocked
from tests.test_arena.analysis.samples import records

QUICK = Ranking(resamples=50)


def team(folder, people=5, quota=4, prompts=40, voting=None, **study):
    study = {"access": "invitation", "quota": quota} | study
    arena = stocked(folder, pool(("ant", "bee"), prompts), study=study, voting=voting or {})
    invitations.invite(arena.db, people)
    return arena


def changed(arena, **study):
    study = arena.config.study.model_copy(update=study)
    return replace(arena, config=arena.config.model_copy(update={"study": study}))


def guest(arena, number):
    link = invitations.invitation_frame(arena.db, "")["link"].iloc[number - 1]
    secret = Onboarding(arena).follow_link({"invite": link.partition("=")[2]})
    return token_hash(arena.db.signing_key, secret)


def cast(arena, voter, votes, ant_loses=lambda turn: turn % 4 == 0):
    voting = PoolVoting(arena)
    for turn in range(votes):
        screen = voting.show(voter)
        ant_is_a = screen.exchanges[0].response_a.endswith("0")
        choice = "model_a" if ant_is_a != ant_loses(turn) else "model_b"
        screen = voting.vote(voter, screen.token, Answer(choice))
    return screen


def finish(arena, *numbers):
    for number in numbers:
        cast(arena, guest(arena, number), arena.config.study.quota)


def board_of(arena, query=None):
    return rank_votes(select_votes(ArenaVotes(arena), query), QUICK)


def standing(arena, query=None):
    board = board_of(arena, query)
    return board.planned_votes, board.finished, board.votes_left


def notes(board):
    return {note.code: note.values for note in board.notes}


def as_the_release_left_it(arena):
    with arena.db.write() as connection:
        for key in ("study_plan", "study_end"):
            settings.put(connection, key, None)


def close_race(arena, number):
    """Ant wins 25 of each voter's 40: enough for the final look, but for no earlier one."""
    cast(arena, guest(arena, number), 40, lambda turn: (turn + number) % 8 < 3)


def test_five_invitees_who_finish_get_a_final_verdict_and_a_sixth_buys_no_second_look(folder):
    arena = team(folder, quota=40, prompts=400)
    for number in range(1, 5):
        close_race(arena, number)
    assert standing(arena) == (200, False, 40)
    assert board_of(arena).verdict.state == "undecided"
    close_race(arena, 5)
    final = board_of(arena)
    assert standing(arena) == (200, True, 0)
    assert (final.verdict.state, final.verdict.best) == ("decided", "ant")
    assert "plan_changed" not in notes(final)

    invitations.invite(arena.db, 1)
    assert standing(arena) == (200, True, 40)
    cast(arena, guest(arena, 6), 40, lambda turn: turn % 2 == 0)
    later = board_of(arena)
    assert (later.counts.counted, later.planned_votes, later.verdict.best) == (240, 200, "ant")
    assert notes(later)["plan_changed"] == {"planned_votes": 200, "changed_to": 240}


def test_a_study_that_ends_undecided_is_not_decided_by_a_second_look(folder):
    arena = team(folder, people=4, quota=40, prompts=400)
    for number in range(1, 5):
        cast(arena, guest(arena, number), 40, lambda turn: turn < 18)
    invitations.invite(arena.db, 1)
    cast(arena, guest(arena, 5), 40, lambda turn: turn < 10)
    for query in (VoteQuery(), VoteQuery(final=True), VoteQuery(planned_votes=200)):
        board = board_of(arena, query)
        assert (board.planned_votes, board.verdict.state) == (160, "undecided")


@pytest.mark.parametrize("size", [{"quota": 40}, {"quota": None}], ids=["planned", "open-ended"])
def test_the_first_closing_with_votes_takes_the_final_look_and_no_later_one_does(folder, size):
    arena = team(folder, people=9, prompts=400, **size)
    close_study(arena)
    reopen_study(arena)
    for number in range(1, 6):
        close_race(arena, number)
    assert board_of(arena).verdict.state == "undecided"
    close_study(arena)
    final = board_of(arena)
    assert (final.planned_votes, final.finished, final.verdict.state) == (200, True, "decided")
    reopen_study(arena)
    cast(arena, guest(arena, 6), 4)
    close_study(arena)
    for query in (VoteQuery(), VoteQuery(final=True)):
        later = board_of(arena, query)
        assert (later.counts.counted, later.planned_votes) == (204, 200)
        assert notes(later)["look_at_closing"] == {"votes": 200}
        assert "ended_short" not in notes(later)


def test_closing_takes_the_final_look_at_imported_votes_of_people_alone(folder):
    votes = pd.DataFrame({"model_a": "ant", "model_b": "bee", "winner": ["ant", "ant", "bee"] * 20})
    import_votes(folder.db, votes.head(7).assign(llm_judge="big"))
    close_study(folder)
    reopen_study(folder)
    import_votes(folder.db, votes.assign(time="2030-01-01"))
    assert not board_of(folder).finished
    close_study(folder)
    final = board_of(folder)
    assert (final.planned_votes, final.finished) == (60, True)
    reopen_study(folder)
    import_votes(folder.db, votes.tail(30).assign(time="2020-01-01"))
    close_study(folder)
    later = board_of(folder)
    assert (later.counts.counted, later.planned_votes) == (90, 60)


def test_the_look_at_imported_votes_stays_on_the_same_ones_whatever_follows(folder):
    def load(winners, time):
        votes = pd.DataFrame({"model_a": "ant", "model_b": "bee", "winner": winners, "time": time})
        import_tables(folder.db, [votes], study=arena.config.study)
        return board_of(arena).verdict.state

    arena = changed(folder, planned_votes=100)
    sorted_by_winner = ["ant"] * 70 + ["bee"] * 70
    assert load(sorted_by_winner, [*range(10**9, 10**9 + 70)] * 2) == "undecided"
    close_study(arena)
    assert board_of(arena).verdict.state == "undecided"
    assert load(["ant"] * 35, 10**9 - 1) == "undecided"


def test_closing_takes_no_look_at_the_first_rows_of_a_table_of_counts(folder):
    arena = changed(folder, planned_votes=100)
    counts = {"model_a": "ant", "model_b": "bee", "winner": ["ant", "bee"], "count": [72, 70]}
    import_tables(folder.db, [pd.DataFrame(counts)], study=arena.config.study)
    close_study(arena)
    assert board_of(arena).verdict.state == "undecided"


def test_closing_a_finished_study_of_the_release_takes_no_look_at_a_later_import(folder):
    arena = team(folder, people=2)
    finish(arena, 1, 2)
    as_the_release_left_it(arena)
    import_votes(arena.db, pd.DataFrame({"model_a": "ant", "model_b": "bee", "winner": ["ant"]}))
    assert board_of(arena).planned_votes == 8
    close_study(arena)
    assert board_of(arena).planned_votes == 8


def test_reopening_applies_no_unconfirmed_edit_that_would_spoil_the_study(folder):
    arena, file = team(folder, close_when_decided=True), folder.path / "arena.toml"
    finish(arena, 1)
    with arena.db.write() as connection:
        settings.put(connection, settings.CLOSED, {"votes": 4})
    running = '[study]\naccess = "invitation"\nquota = 4\nclose_when_decided = true\n'
    file.write_text(edited := f'question = "Which is kinder?"\n{running}')
    with pytest.raises(ArenaError, match="could spoil it: Question\\. "):
        reopen_study(arena)
    assert file.read_text() == edited
    file.write_text(running)
    reopen_study(arena)
    assert file.read_text() == running.replace("true", "false")


def test_closing_after_the_planned_size_leaves_the_final_look_there(folder):
    arena = team(folder, planned_votes=6)
    finish(arena, 1, 2)
    close_study(arena)
    assert standing(arena) == (6, True, 0)
    assert "look_at_closing" not in notes(board_of(arena))


def test_the_plan_follows_the_invitations_until_the_first_vote_and_not_a_skip(folder):
    arena = team(folder)
    voting, first = PoolVoting(arena), guest(arena, 1)
    voting.vote(first, voting.show(first).token, Answer("skip"))
    invitations.invite(arena.db, 2)
    invitations.revoke(arena.db, ["guest-2"])
    cast(arena, first, 1)
    invitations.invite(arena.db, 3)
    assert standing(arena) == (24, False, 35)


@pytest.mark.parametrize(("study", "now"), [({"quota": 6}, 30), ({"planned_votes": 7}, 7)])
def test_a_changed_setting_is_shown_and_the_stored_plan_holds(folder, study, now):
    arena = team(folder)
    finish(arena, 1)
    arena = changed(arena, **study)
    cast(arena, guest(arena, 2), 4)
    board = board_of(arena)
    assert (board.planned_votes, board.finished) == (20, False)
    assert notes(board)["plan_changed"] == {"planned_votes": 20, "changed_to": now}


def test_no_plan_is_stored_too(folder):
    arena = stocked(folder)
    cast(arena, "v", 3)
    assert standing(arena) == (None, False, None)
    board = board_of(changed(arena, planned_votes=3))
    assert board.planned_votes is None
    assert notes(board)["plan_changed"] == {"planned_votes": None, "changed_to": 3}
    assert "stored_plan_holds" in notes(board_of(arena, VoteQuery(planned_votes=3)))
    assert standing(arena, VoteQuery(final=True)) == (3, True, None)


def test_a_first_vote_that_fails_leaves_the_plan_for_the_next(folder, monkeypatch):
    arena = stocked(folder, study={"planned_votes": 9})
    voting = PoolVoting(arena)
    token = voting.show("v").token
    with monkeypatch.context() as patch:
        patch.setattr("arena.store.battles.add_vote", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            voting.vote("v", token, Answer("tie"))
    voting.vote("v", token, Answer("tie"))
    assert standing(changed(arena, planned_votes=1))[0] == 9


@pytest.mark.parametrize(("first", "kept"), [("planned_votes = 90", 90), ("", 70)])
def test_an_import_stores_a_configured_plan_but_never_the_lack_of_one(folder, first, kept):
    path = folder.path / "arena.toml"
    path.write_text(f"[study]\n{first}")
    with Arena(folder.path) as arena:
        arena.add_votes(simulate(3, n_votes=60))
    assert standing(changed(folder, planned_votes=70))[0] == kept


def test_invitations_come_on_top_of_the_imported_votes_that_count(folder):
    arena = team(folder)
    import_votes(arena.db, simulate(3, n_votes=30))
    import_votes(arena.db, simulate(3, n_votes=50, rng=5).assign(llm_judge="owl"))
    finish(arena, 1, 2, 3, 4)
    assert standing(arena) == (50, False, 4)
    finish(arena, 5)
    assert standing(arena) == (50, True, 0)


def revoke(arena):
    invitations.revoke(arena.db, ["guest-5"])


def forget(arena):
    erasure.forget(arena, erasure.find(arena.db, "guest-5"), lambda _: None)


@pytest.mark.parametrize("remove", [revoke, forget])
def test_losing_the_last_invitee_ends_the_study_for_cached_results_too(folder, remove):
    arena = team(folder)
    finish(arena, 1, 2, 3, 4)
    job, cached = Job(Analyses.board, (QUICK, VoteQuery())), Analyses(ArenaVotes(arena))
    assert not job.run(cached).finished
    remove(arena)
    assert (job.run(cached).planned_votes, job.run(cached).finished) == (16, True)
    invitations.invite(arena.db, 1)
    finish(arena, 0)  # the newest
    assert board_of(arena).planned_votes == 16


def test_the_fit_process_notices_an_end_that_came_without_a_vote(folder):
    arena = team(folder)
    finish(arena, 1, 2, 3, 4)
    job, process = Job(Analyses.board, (QUICK, VoteQuery())), FitProcess(arena, arena.config)
    try:
        before = process.run(job)
        revoke(arena)
        after = process.run(job, before.read.time)
    finally:
        process.stop()
    assert (before.value.finished, after.value.finished) == (False, True)


def test_a_study_ends_when_the_pairs_run_out(folder):
    arena = team(folder, people=2, quota=10, prompts=3)
    cast(arena, guest(arena, 1), 3)
    last, voting, cached = guest(arena, 2), PoolVoting(arena), Analyses(ArenaVotes(arena))
    screen = cast(arena, last, 2)
    assert cached.board(QUICK, VoteQuery()).votes_left == 8
    assert voting.vote(last, screen.token, Answer("skip")).ending
    board = cached.board(QUICK, VoteQuery())
    assert (board.planned_votes, board.finished, board.votes_left) == (5, True, 0)


def test_the_end_is_stored_even_if_the_last_voter_leaves_at_the_reveal(folder):
    arena = team(folder, people=2, voting={"reveal": True})
    invitations.revoke(arena.db, ["guest-1"], renew=True)
    finish(arena, 1, 2)
    assert standing(changed(arena, quota=9), VoteQuery.of([("mode", "pool")])) == (8, True, 10)


def test_a_filter_has_a_plan_only_after_the_end_and_an_exclusion_keeps_it(folder):
    arena, wins = team(folder), VoteQuery.of([("mode", "pool")])
    finish(arena, 1, 2, 3, 4)
    assert standing(arena, wins)[:2] == (None, False)
    finish(arena, 5)
    assert standing(arena, wins)[:2] == (20, True)
    set_excluded(arena.db, "voter", ["guest-2"], "careless", undo=False)
    assert standing(arena) == (16, True, 0)
    invitations.invite(arena.db, 1)
    finish(arena, 6)
    assert standing(arena) == standing(arena, wins) == (16, True, 0)


def test_an_arena_from_the_release_gets_its_final_look_and_only_one(folder):
    arena = team(folder)
    finish(arena, 1, 2, 3, 4, 5)
    as_the_release_left_it(arena)
    assert standing(arena) == (20, True, 0)
    invitations.invite(arena.db, 1)
    assert standing(arena) == (20, True, 4)
    finish(arena, 6)
    assert standing(arena) == (20, True, 0)


def test_whoever_has_voted_again_since_finishing_has_not_finished(folder):
    arena = team(folder, people=2)
    finish(arena, 1, 2)
    arena = changed(arena, quota=6)
    cast(arena, guest(arena, 1), 2)
    cast(arena, guest(arena, 2), 1)
    as_the_release_left_it(arena)
    assert standing(arena) == (12, False, 1)


def test_final_may_end_a_study_short_of_its_plan_and_a_planned_size_may_not(folder):
    arena = team(folder)
    finish(arena, 1, 2)
    ended, held = (board_of(arena, VoteQuery(**q)) for q in ({"final": True}, {"planned_votes": 8}))
    assert (ended.planned_votes, ended.finished, held.planned_votes) == (8, True, 20)
    assert notes(ended)["ended_early"] == {"planned_votes": 20, "votes": 8}
    assert notes(held)["stored_plan_holds"] == {"planned_votes": 20, "asked": 8}


def test_the_arena_closes_at_the_final_look_and_the_operator_sees_the_way_there(
    folder, monkeypatch
):
    monkeypatch.setattr("arena.store.revision.BUSY_SECONDS", 0)  # so that no page has to wait
    arena = team(folder, people=6, quota=40, prompts=400, planned_votes=200)
    arena = changed(arena, close_when_decided=True)
    source = ArenaVotes(arena)
    for number in range(1, 5):
        close_race(arena, number)
    PairUpdater(source).refresh()
    assert standing(arena) == (200, False, 80)
    page = OperatorViews(Results(source), arena).show("progress", {}, "", {})
    assert '<progress value="160" max="200">' in page
    close_race(arena, 5)
    PairUpdater(source).refresh()
    assert standing(arena) == (200, True, 0)


@pytest.mark.usefixtures("no_plots", "short_history")
def test_a_bundle_rebuilds_the_planned_verdict_and_the_frozen_plan_has_the_size(
    folder, run, tmp_path, monkeypatch
):
    (folder.path / "arena.toml").write_text('[study]\naccess = "invitation"\nquota = 40')
    arena = team(folder, quota=40, prompts=400)
    assert run("plan", arena.path, "--freeze").code == 0
    for number in range(1, 6):
        close_race(arena, number)
    report, bundle = tmp_path / "report.html", tmp_path / "bundle"
    assert run("report", arena.path, "-o", report, "--bundle", bundle).code == 0
    assert "planned size of 200 votes" in report.read_text()
    assert "planned_votes <b>200</b>" in report.read_text()
    lines = (bundle / "README.txt").read_text().splitlines()
    words = shlex.split(next(line for line in lines if line.startswith("    arena report")))
    assert "--planned-votes=200" in words
    monkeypatch.chdir(bundle)
    rebuilt = json.loads(run("rank", "votes.csv", *words[5:], "--format", "json").out)
    assert rebuilt["verdict"]["best"] == "ant"


def test_older_votes_imported_later_do_not_take_the_place_of_the_final_look(folder):
    arena = team(folder, quota=8)
    for number in range(1, 6):
        cast(arena, guest(arena, number), 8, lambda turn: turn % 2 == 0)
    old = records(("ant", "bee", 31, 29)).assign(time="2020-01-01", voter=[*"abcdef"] * 10)
    import_votes(arena.db, old)
    assert (standing(arena)[:2], board_of(arena).verdict.state) == ((40, True), "undecided")


def test_a_lower_quota_is_no_free_look(folder):
    arena = team(folder, quota=8)
    for number in range(1, 6):
        cast(arena, guest(arena, number), 3)
    assert standing(changed(arena, quota=3))[:2] == (40, False)


def test_a_filter_does_not_get_round_the_stored_plan(folder):
    arena = team(folder, planned_votes=6)
    finish(arena, 1, 2, 3)
    board = board_of(arena, replace(VoteQuery.of(since="2000-01-01"), final=True))
    assert (board.finished, "stored_plan_holds" in notes(board)) == (False, True)


def test_the_figures_that_a_revoked_link_changes_are_explained(folder):
    arena = team(folder, people=3)
    cast(arena, guest(arena, 1), 1)
    finish(arena, 2)
    invitations.revoke(arena.db, ["guest-1"])
    page = OperatorViews(Results(ArenaVotes(arena)), arena).show("progress", {}, "", {})
    assert "5 of 12 planned votes. It will end short of that" in page
    assert "can cast only 4 more" in page
    assert "to 8 votes, as a revoked link's quota drops out" in " ".join(board_of(arena).notes)


def test_the_operator_is_told_when_the_last_votes_are_still_being_counted(folder, monkeypatch):
    monkeypatch.setattr("arena.store.revision.BUSY_SECONDS", 0)
    arena = team(folder, people=2)
    views = OperatorViews(Results(ArenaVotes(arena)), arena)
    finish(arena, 1)
    assert "4 of 8 planned votes" in views.show("progress", {}, "", {})
    finish(arena, 2)
    monkeypatch.setattr("arena.background.results.EXACT_UP_TO", 0)
    monkeypatch.setattr("arena.background.results.BackgroundFitter.keep_ready", lambda *_: None)
    page = views.show("progress", {}, "", {})
    assert ("last votes are being counted" in page, "more votes" in page) == (True, False)


def test_a_report_tells_one_story_of_a_study_that_lost_an_invitee(folder, run, tmp_path):
    (folder.path / "arena.toml").write_text('[study]\naccess = "invitation"\nquota = 8')
    arena = team(folder, people=6, quota=8)
    assert run("plan", arena.path, "--freeze").code == 0
    finish(arena, 1, 2, 3, 4, 5)
    invitations.revoke(arena.db, ["guest-6"])
    assert run("report", arena.path, "-o", tmp_path / "report.html").code == 0
    page = (tmp_path / "report.html").read_text()
    assert page.count("was planned for 48 votes. It ended with 40") >= 2
    assert "Planned size: 48 votes. This report counts 40." in page
    for contradiction in ("keeps to the first", "planned size of 40", "fewer than planned"):
        assert contradiction not in page


def test_the_deciding_criterion_is_named_before_any_vote(folder, run):
    names = ("fidelidad", "claridad", "global")
    criteria = "".join(f'[criteria.{name}]\nquestion = "{name}?"\n' for name in names)
    (folder.path / "arena.toml").write_text(criteria)
    stocked(folder)
    for done in (run("check", "--dir", folder.path), run("plan", folder.path, "--freeze")):
        said = " ".join((done.out + done.err).split())
        assert "'fidelidad' decides the verdict, as it is first" in said
        assert 'criterion = "global" under [study]' in said
