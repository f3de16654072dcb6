import json

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import event

from arena import ArenaError
from arena.admin.exclusions import set_excluded
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.model_stats import reasons_by_model
from arena.config import Config
from arena.config.schema import FeedbackSettings
from arena.store import attention_checks, feedback
from arena.store.feedback import Feedback
from arena.store.frames import vote_set
from arena.voting.feedback import read_remark
from arena.voting.pool import PoolVoting
from arena.voting.votes import VoteStatus
from tests.pools import pool, sql, stocked

ITEMS = {f"c{n}": {"prompt": f"Check {n}", "better": "Good", "worse": "Poor"} for n in range(4)}
RULES = FeedbackSettings(reasons=("Clear", "Right"), comments=True)


def booth_for(folder, responses=None, **config):
    return PoolVoting(stocked(folder, responses, **config), np.random.default_rng(0))


def is_check(screen):
    return screen.exchanges[0].prompt.startswith("Check")


def walk(booth, voter, answer=lambda screen: "model_a"):
    shown = []
    while (screen := booth.show(voter)).exchanges:
        assert booth.show(voter) == screen
        shown.append(screen)
        booth.vote(voter, screen.token, answer(screen))
    return shown


def test_reasons_are_counted_for_winner_and_loser_of_the_votes_that_count(folder, run, tmp_path):
    booth = booth_for(folder, pool(["x", "y"]))
    for reasons in (("Clear",), ("Clear", "Right"), ("Right",)):
        screen = booth.show("v")
        x_wins = "model_a" if screen.exchanges[0].response_a.endswith("0") else "model_b"
        for _ in range(2):
            booth.vote("v", screen.token, x_wins, Feedback(reasons, "=private <b>"))
    booth.vote("v", booth.show("v").token, "tie", Feedback(("Clear",)))
    set_excluded(folder.db, "battle", ["3"], "a test", undo=False)
    (won, lost), (_, y_lost) = reasons_by_model(ArenaVotes(folder)).models.values()
    assert (won.votes, won.reasons, lost.votes, y_lost) == (2, {"Clear": 2, "Right": 1}, 0, won)

    home = folder.path
    assert run("export", "comments", tmp_path / "c.csv", "--dir", home).code == 0
    exported = pd.read_csv(tmp_path / "c.csv")
    assert list(exported.counted) == [True, True, False, True]
    assert exported.reasons[1] == "Clear; Right"
    assert exported.comment[0].endswith("=private <b>")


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
    with pytest.raises(ArenaError, match="nothing was counted"):
        read_remark(form, RULES)


def test_a_report_records_no_vote_and_moves_on(folder):
    booth = booth_for(folder)
    first = booth.show("v")
    remark = read_remark('{"reasons": [], "comment": "Cut off"}', FeedbackSettings(), reported=True)
    after = booth.vote("v", first.token, "skip", remark)
    assert (after.receipt, after.votes_cast) == (VoteStatus.REPORTED, 0)
    assert after.exchanges != first.exchanges
    assert [(e.comment, e.winner) for e in feedback.recent(folder.db, reported=True)] == [
        ("Cut off", None)
    ]


def test_undo_shows_the_pair_again_once_and_loses_no_other(folder):
    booth = booth_for(folder)
    first = booth.show("v")
    meanwhile = booth.vote("v", first.token, "model_a", Feedback(comment="Oops"))
    again, twice = booth.undo("v", meanwhile.undo), booth.undo("v", meanwhile.undo)
    assert (again.exchanges, again.votes_cast, twice.token) == (first.exchanges, 0, again.token)
    assert booth.vote("v", first.token, "model_a").receipt is VoteStatus.NOT_OPEN
    assert booth.vote("v", again.token, "model_b").token == meanwhile.token
    with pytest.raises(ArenaError, match="undone by its voter"):
        set_excluded(folder.db, "battle", ["1"], "", undo=True)
    votes = vote_set(folder.db)
    assert list(votes.frame.winner) == ["model_b"]
    assert votes.left_out == {"battle set aside: undone by the voter": 1}
    assert feedback.recent(folder.db) == []
    assert len(walk(booth, "v")) == 3 * 4 - 1


def test_the_pair_that_waited_through_an_undo_is_guarded_against_a_double_click(folder):
    def age():
        with folder.db.write() as connection:
            connection.exec_driver_sql("UPDATE battle SET created_at = created_at - 1000")

    booth = booth_for(folder, voting={"click_guard_seconds": 600})
    first = booth.show("v")
    age()
    again = booth.undo("v", booth.vote("v", first.token, "tie").undo)
    age()
    doubled = booth.vote("v", booth.vote("v", again.token, "tie").token, "tie")
    assert (doubled.receipt, doubled.undo) == (VoteStatus.TOO_SOON, again.token)


@pytest.mark.parametrize("case", ["earlier", "another's", "revealed", "revoked"])
def test_only_a_voters_own_last_blind_vote_can_be_undone(folder, case):
    booth = booth_for(folder, voting={"reveal": case == "revealed"})
    token = booth.show("v").token
    after = booth.vote("v", token, "tie")
    if case == "earlier":
        booth.undo("v", booth.vote("v", after.token, "tie").undo)
    if case == "revoked":
        with folder.db.write() as connection:
            connection.exec_driver_sql("UPDATE voter SET revoked_at = 1")
    assert booth.undo("w" if case == "another's" else "v", token).receipt is VoteStatus.TOO_LATE
    assert len(vote_set(folder.db).frame) == 1


def test_the_last_vote_of_a_quota_can_be_undone(folder):
    booth = booth_for(folder, study={"quota": 1})
    again = booth.undo("v", booth.vote("v", booth.show("v").token, "tie").undo)
    assert sql(folder, "SELECT finished_at FROM voter") == [(None,)]
    assert booth.vote("v", again.token, "model_a").ending


@pytest.mark.parametrize(("quota", "rate", "share"), [(10, 0.3, 3), (1, 0.01, 1), (40, 0.5, 4)])
def test_every_voter_meets_their_share_of_checks_and_none_is_rated(folder, quota, rate, share):
    booth = booth_for(folder, study={"quota": quota}, checks={"rate": rate, "items": ITEMS})
    for voter in "uvw":
        asked = [screen.exchanges[0].prompt for screen in walk(booth, voter) if is_check(screen)]
        assert len(asked) == len(set(asked)) == share
    assert len(vote_set(folder.db).frame) == 3 * min(quota, 12)


def test_checks_are_marked_and_a_skip_fails(folder, run, tmp_path):
    def careful(screen):
        shown = screen.exchanges[0]
        return {"Good": "model_a", "Poor": "model_b"}.get(shown.response_a, "tie")

    told = {"prompt": "Check: press Tie", "responses": ["One", "Two"], "press": "tie"}
    booth = booth_for(folder, checks={"rate": 1, "items": ITEMS | {"told": told}})
    sides = {s.exchanges[0].response_a for s in walk(booth, "v", careful) if is_check(s)}
    walk(booth, "w", lambda screen: "skip" if is_check(screen) else "tie")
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
    booth = booth_for(folder, voting={"reveal": reveal}, checks={"rate": 1, "items": ITEMS})
    check = booth.show("v")
    after = booth.vote("v", check.token, "tie")
    assert (check.was_check, after.was_check, after.votes_cast) == (False, reveal, 0)
    assert (booth.undo("v", check.token).exchanges == check.exchanges) is not reveal


def test_a_check_item_needs_one_answer():
    with pytest.raises(ValueError, match="either better and worse"):
        Config.model_validate({"checks": {"items": {"x": {"prompt": "?", "better": "a"}}}})


def test_a_plain_vote_touches_none_of_these_tables(folder):
    booth, statements = booth_for(folder), []
    token = booth.show("v").token
    event.listen(
        folder.db.engine, "before_cursor_execute", lambda *call: statements.append(call[2])
    )
    assert booth.vote("v", token, "tie").undo == token
    assert not [s for s in statements if "remark" in s or "checkitem" in s or "FROM vote " in s]
