import json

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event

from arena import ArenaError
from arena.admin.exclusions import set_excluded
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.model_stats import reasons_by_model
from arena.background.results import Results
from arena.config import Config
from arena.config.schema import FeedbackSettings
from arena.domain import Answer, Feedback
from arena.store import attention_checks, feedback, voters
from arena.store.frames import vote_set
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from arena.voting.votes import checked_feedback
from arena.web.operator.tabs import OperatorViews
from arena.web.vote.ballot_form import read_answer
from tests.pools import pool, sql, stocked
from tests.test_arena.voting.steps import refused

ITEMS = {f"c{n}": {"prompt": f"Check {n}", "better": "Good", "worse": "Poor"} for n in range(4)}
RULES = FeedbackSettings(reasons=("Clear", "Right"), comments=True)


def voting_for(folder, responses=None, **config):
    return PoolVoting(stocked(folder, responses, **config), np.random.default_rng(0))


def is_check(screen):
    return screen.exchanges[0].prompt.startswith("Check")


def walk(voting, voter, answer=lambda screen: "model_a"):
    shown = []
    while (screen := voting.show(voter)).exchanges:
        assert voting.show(voter) == screen
        shown.append(screen)
        voting.vote(voter, screen.token, Answer(answer(screen)))
    return shown


def test_reasons_are_counted_for_winner_and_loser_of_the_votes_that_count(folder, run, tmp_path):
    voting = voting_for(folder, pool(["x", "y"]))
    for reasons in (("Clear",), ("Clear", "Right"), ("Right",)):
        screen = voting.show("v")
        x_wins = "model_a" if screen.exchanges[0].response_a.endswith("0") else "model_b"
        for _ in range(2):
            voting.vote("v", screen.token, Answer(x_wins, Feedback(reasons, "=private <b>")))
    voting.vote("v", voting.show("v").token, Answer("tie", Feedback(("Clear",))))
    set_excluded(folder.db, "battle", ["3"], "a test", undo=False)
    (won, lost), (_, y_lost) = reasons_by_model(ArenaVotes(folder)).models.values()
    assert (won.votes, won.reasons, lost.votes, y_lost) == (2, {"Clear": 2, "Right": 1}, 0, won)

    home = folder.path
    assert run("export", "comments", tmp_path / "c.csv", "--dir", home).code == 0
    exported = pd.read_csv(tmp_path / "c.csv")
    assert list(exported.counted) == [True, True, False, True]
    assert exported.reasons[1] == "Clear; Right"
    assert exported.comment[0].endswith("=private <b>")


def test_readers_get_no_table_of_reasons_that_one_voter_among_many_gave(folder):
    voting = voting_for(folder, pool(["x", "y"]))
    for voter in "abcdef":
        feedback = Feedback(("Clear",)) if voter == "a" else None
        voting.vote(voter, voting.show(voter).token, Answer("model_a", feedback))
    assert reasons_by_model(ArenaVotes(folder)).names == ("Clear",)
    assert reasons_by_model(ArenaVotes(folder), public=True) is None


@pytest.mark.parametrize(
    "form",
    [
        json.dumps({"reasons": [], "comment": "x" * 1001}),
        json.dumps({"reasons": ["Other"], "comment": ""}),
        json.dumps({"reasons": [["Clear"]], "comment": ""}),
        "[" * 15_000,
        7,
    ],
    ids=["long", "unknown", "nested", "deep", "number"],
)
def test_a_note_that_the_form_could_not_send_is_refused(form):
    with refused("comment_too_long", "feedback_not_offered"):
        checked_feedback(read_answer("tie", form).feedback, RULES)


def test_a_report_records_no_vote_and_moves_on(folder):
    voting = voting_for(folder)
    first = voting.show("v")
    sent = read_answer("report", '{"reasons": [], "comment": "Cut off"}')
    kept = checked_feedback(sent.feedback, FeedbackSettings())
    after = voting.vote("v", first.token, Answer(sent.choice, kept))
    assert (after.status, after.votes_cast) == (VoteStatus.REPORTED, 0)
    assert after.exchanges != first.exchanges
    assert [(e.comment, e.winner) for e in feedback.recent(folder.db, reported=True)] == [
        ("Cut off", None)
    ]


def said(folder):
    return [(row.reasons, row.comment, row.reported) for row in feedback.recent(folder.db)]


@pytest.mark.parametrize(
    ("choice", "sent", "status", "stored"),
    [
        ("tie", Feedback(("Right",), "Good. Short."), "saved", (("Right",), "Good. Short.", False)),
        ("tie", Feedback((), "Good"), "saved", (("Clear",), "Good.", False)),
        ("tie", None, "saved", (("Clear",), "Good.", False)),
        (
            "model_a",
            Feedback(("Right",), "No."),
            "already_voted",
            (("Clear",), "Good.\n\nNo.", False),
        ),
        ("skip", Feedback(reported=True), "already_voted", (("Clear",), "Good.", True)),
    ],
)
def test_what_is_typed_with_an_answer_sent_again_is_kept(folder, choice, sent, status, stored):
    voting = voting_for(folder)
    token = voting.show("v").token
    voting.vote("v", token, Answer("tie", Feedback(("Clear",), "Good.")))
    assert voting.vote("v", token, Answer(choice, sent)).status == status
    assert said(folder) == [stored]
    assert list(vote_set(folder.db).frame.winner) == ["tie"]


@pytest.mark.parametrize("case", ["another's", "undone", "forgotten"])
def test_late_feedback_needs_a_standing_answer_and_its_own_voter(folder, case):
    voting = voting_for(folder)
    token = voting.show("v").token
    voting.vote("v", token, Answer("tie"))
    if case == "undone":
        voting.undo("v", token)
    if case == "forgotten":
        with folder.db.write() as connection:
            connection.exec_driver_sql("UPDATE voter SET forgotten_at = 1")
    voting.vote("w" if case == "another's" else "v", token, Answer("tie", Feedback((), "Late")))
    assert said(folder) == []


def test_comments_sent_again_and_again_stay_bounded():
    kept = Feedback()
    for number in range(50):
        kept = kept.then(Feedback(comment=f"{number:0>1000}"))
    assert len(kept.comment) == 5000


@pytest.mark.parametrize("sent", [None, Feedback(comment="Cut off", reported=True)])
def test_a_skip_or_report_sent_again_is_told_what_the_first_was(folder, sent):
    voting = voting_for(folder)
    token = voting.show("v").token
    first, again = (voting.vote("v", token, Answer("skip", sent)) for _ in range(2))
    assert first == again
    assert again.status == ("reported" if sent else "skipped")
    assert said(folder) == ([((), "Cut off", True)] if sent else [])


@pytest.mark.parametrize("reveal", [False, True])
def test_a_reload_offers_the_undo_that_the_vote_did(folder, reveal):
    voting = voting_for(folder, voting={"reveal": reveal})
    token = voting.show("v").token
    assert voting.show("v").undo == ""
    offered = voting.vote("v", token, Answer("tie")).undo
    assert voting.show("v").undo == offered == ("" if reveal else token)
    voting.undo("v", offered)
    assert voting.show("v").undo == ""


def test_a_reported_check_is_not_failed_and_the_organiser_reads_the_note(
    folder, run, tmp_path, monkeypatch
):
    voting = voting_for(folder, checks={"rate": 1, "items": ITEMS})
    answers = [
        Answer("skip", Feedback(comment="Makes no sense", reported=True)),
        Answer("skip", Feedback(reported=True)),
        Answer("tie", Feedback(comment="Odd")),
    ]
    while answers:
        screen = voting.show("v")
        voting.vote("v", screen.token, answers.pop(0) if is_check(screen) else Answer("tie"))
    with folder.db.read() as connection:
        assert [result.failed for result in attention_checks.results(connection).values()] == [1]
    run("export", "comments", tmp_path / "c.csv", "--dir", folder.path)
    exported = pd.read_csv(tmp_path / "c.csv", keep_default_na=False)
    assert list(exported.comment) == ["Makes no sense", "", "Odd"]
    assert list(exported.reported) == [True, True, False]
    assert set(exported.check_item) <= set(ITEMS)
    views = OperatorViews(Results(ArenaVotes(folder)), folder)
    page = views.show("battles", {"only": "reports"}, "", {})
    assert ("Makes no sense" in page, "Odd" in page) == (True, False)
    assert "There are no reports on battles" in page
    monkeypatch.setattr("arena.web.operator.tabs.CHECK_NOTES", 1)
    for only, more in (("", 2), ("comments", 1)):
        assert f"And {more} more" in views.show("battles", {"only": only}, "", {})


def test_undo_shows_the_pair_again_once_and_loses_no_other(folder):
    voting = voting_for(folder)
    first = voting.show("v")
    meanwhile = voting.vote("v", first.token, Answer("model_a", Feedback(comment="Oops")))
    again, twice = voting.undo("v", meanwhile.undo), voting.undo("v", meanwhile.undo)
    assert (again.exchanges, again.votes_cast, twice.token) == (first.exchanges, 0, again.token)
    assert voting.vote("v", first.token, Answer("model_a")).status is VoteStatus.NOT_OPEN
    assert voting.vote("v", again.token, Answer("model_b")).token == meanwhile.token
    with pytest.raises(ArenaError, match="undone by its voter"):
        set_excluded(folder.db, "battle", ["1"], "", undo=True)
    votes = vote_set(folder.db)
    assert list(votes.frame.winner) == ["model_b"]
    assert votes.left_out == {"battle set aside: undone by the voter": 1}
    assert feedback.recent(folder.db) == []
    assert len(walk(voting, "v")) == 3 * 4 - 1


def test_the_pair_that_waited_through_an_undo_is_guarded_against_a_double_click(folder):
    def age():
        with folder.db.write() as connection:
            connection.exec_driver_sql("UPDATE battle SET created_at = created_at - 1000")

    voting = voting_for(folder, voting={"click_guard_seconds": 600})
    first = voting.show("v")
    age()
    again = voting.undo("v", voting.vote("v", first.token, Answer("tie")).undo)
    age()
    doubled = voting.vote("v", voting.vote("v", again.token, Answer("tie")).token, Answer("tie"))
    assert (doubled.status, doubled.undo) == (VoteStatus.TOO_SOON, again.token)


@pytest.mark.parametrize("case", ["earlier", "another's", "revealed", "revoked"])
def test_only_a_voters_own_last_blind_vote_can_be_undone(folder, case):
    voting = voting_for(folder, voting={"reveal": case == "revealed"})
    token = voting.show("v").token
    after = voting.vote("v", token, Answer("tie"))
    if case == "earlier":
        voting.undo("v", voting.vote("v", after.token, Answer("tie")).undo)
    if case == "revoked":
        with folder.db.write() as connection:
            connection.exec_driver_sql("UPDATE voter SET revoked_at = 1")
    assert voting.undo("w" if case == "another's" else "v", token).status is VoteStatus.TOO_LATE
    assert len(vote_set(folder.db).frame) == 1


def test_the_last_vote_of_a_quota_can_be_undone(folder):
    voting = voting_for(folder, study={"quota": 1})
    again = voting.undo("v", voting.vote("v", voting.show("v").token, Answer("tie")).undo)
    assert sql(folder, "SELECT finished_at FROM voter") == [(None,)]
    assert voting.vote("v", again.token, Answer("model_a")).ending


@pytest.mark.parametrize(("quota", "rate", "share"), [(10, 0.3, 3), (1, 0.01, 1), (40, 0.5, 4)])
def test_every_voter_meets_their_share_of_checks_and_none_is_rated(folder, quota, rate, share):
    voting = voting_for(folder, study={"quota": quota}, checks={"rate": rate, "items": ITEMS})
    for voter in "uvw":
        asked = [screen.exchanges[0].prompt for screen in walk(voting, voter) if is_check(screen)]
        assert len(asked) == len(set(asked)) == share
    assert len(vote_set(folder.db).frame) == 3 * min(quota, 12)


def test_checks_are_marked_and_a_skip_fails(folder, run, tmp_path):
    def careful(screen):
        shown = screen.exchanges[0]
        return {"Good": "model_a", "Poor": "model_b"}.get(shown.response_a, "tie")

    told = {"prompt": "Check: press Tie", "responses": ["One", "Two"], "press": "tie"}
    voting = voting_for(folder, checks={"rate": 1, "items": ITEMS | {"told": told}})
    sides = {s.exchanges[0].response_a for s in walk(voting, "v", careful) if is_check(s)}
    walk(voting, "w", lambda screen: "skip" if is_check(screen) else "tie")
    assert sides == {"Good", "Poor", "One"}
    with folder.db.read() as connection:
        assert attention_checks.results(connection) == {
            1: attention_checks.CheckResult(5),
            2: attention_checks.CheckResult(0, 5, 1),
        }
    run("export", "voters", tmp_path / "v.csv", "--dir", folder.path)
    exported = pd.read_csv(tmp_path / "v.csv").sort_values("checks_passed")
    assert exported[["checks_passed", "checks_failed"]].to_numpy().tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize("reveal", [False, True])
def test_a_check_can_be_undone_until_it_is_known_for_one(folder, reveal):
    voting = voting_for(folder, voting={"reveal": reveal}, checks={"rate": 1, "items": ITEMS})
    check = voting.show("v")
    after = voting.vote("v", check.token, Answer("tie"))
    assert (check.was_check, after.was_check, after.votes_cast) == (False, reveal, 0)
    assert (voting.undo("v", check.token).exchanges == check.exchanges) is not reveal


def test_a_check_item_needs_one_answer():
    with pytest.raises(ValueError, match="either better and worse"):
        Config.model_validate({"checks": {"items": {"x": {"prompt": "?", "better": "a"}}}})


def test_a_plain_vote_touches_none_of_these_tables(folder):
    voting, statements = voting_for(folder), []
    token = voting.show("v").token
    event.listen(
        folder.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    assert voting.vote("v", token, Answer("tie")).undo == token
    assert not [s for s in statements if "remark" in s or "checkitem" in s or "FROM vote " in s]


@pytest.mark.parametrize("revoked", [False, True])
def test_a_comment_sent_again_with_a_participants_last_vote_is_kept(folder, revoked):
    paid = {"study": {"access": "prolific", "quota": 1}, "prolific": {"completion_code": "C0DE"}}
    voting = voting_for(folder, **paid)
    with folder.db.write() as connection:
        voters.update(connection, voters.find_or_add(connection, "v"), channel=voters.PROLIFIC)
    token = voting.show("v").token
    assert voting.vote("v", token, Answer("tie")).ending.code
    with folder.db.write() as connection:
        voters.update(connection, 1, revoked_at=1 if revoked else None)
    voting.vote("v", token, Answer("tie", Feedback(comment="Late")))
    assert [row.comment for row in feedback.recent(folder.db)] == ([] if revoked else ["Late"])
