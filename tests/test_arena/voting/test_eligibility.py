from dataclasses import replace

import pytest

from arena import ArenaError
from arena.admin import invitations
from arena.config import Config, load_config
from arena.domain import Answer
from arena.store import settings
from arena.store.voters import token_hash
from arena.voting.live.battles import LiveVoting
from arena.voting.onboarding import Onboarding
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from tests.pools import pool, sql, stocked
from tests.test_arena.voting.steps import refused

PAID = {"study": {"access": "prolific", "quota": 3}, "prolific": {"completion_code": "C0DE"}}
MODELS = {name: {"base_url": "http://127.0.0.1:9/v1"} for name in ("elk", "fox")}  # never called


def follow(arena, **link):
    return token_hash(arena.db.signing_key, Onboarding(arena).follow_link(link))


def participant(arena, digit):
    return follow(arena, PROLIFIC_PID=str(digit) * 24)


def changed(arena, **study):
    study = arena.config.study.model_copy(update=study)
    return replace(arena, config=arena.config.model_copy(update={"study": study}))


def close(arena):
    with arena.db.write() as connection:
        settings.put(connection, settings.CLOSED, {"state": "decided"})


def cast(voting, voter, votes):
    for _ in range(votes):
        screen = voting.vote(voter, voting.show(voter).token, Answer("tie"))
    return screen


@pytest.mark.parametrize(
    ("study", "stop"),
    [
        ({"access": "invitation"}, "not_invited"),
        ({"consent": "Agree?"}, "no_consent"),
        ({"close_when_decided": True}, "closed"),
    ],
)
def test_a_refused_stranger_gets_no_pair_and_leaves_no_row(folder, study, stop):
    arena = stocked(folder, study=study, survey={"age": {}}, models=MODELS)
    close(arena)
    voting, live = PoolVoting(arena), LiveVoting(arena)
    Onboarding(arena).arrive("v", {})
    Onboarding(arena).answer_survey("v", {"age": "30"})
    shown = [voting.show("v"), voting.vote("v", "x", Answer("tie")), voting.undo("v", "x")]
    shown += [live.show("v"), live.resume("v"), live.vote("v", "x", Answer("tie"))]
    with refused("not_eligible"):
        live.begin("v", "", "Hello")
    assert {(screen.ending.stop, screen.exchanges) for screen in shown} == {(stop, ())}
    assert sql(arena, "select * from voter") == sql(arena, "select * from battle") == []


def test_the_quota_ends_pool_and_live_and_the_last_vote_is_still_acknowledged(folder):
    arena = stocked(folder, study={"quota": 2}, models=MODELS)
    voting = PoolVoting(arena)
    voting.vote("v", voting.show("v").token, Answer("skip"))
    last = cast(voting, "v", 1).token
    for _ in range(2):
        screen = voting.vote("v", last, Answer("tie"))
        assert (screen.status, screen.ending.stop) == (VoteStatus.SAVED, "finished")
    with refused("not_eligible"):
        LiveVoting(arena).begin("v", "", "Hello")
    assert len(sql(arena, "select * from vote")) == 2
    assert voting.undo("v", last).exchanges


def test_a_link_revoked_under_an_open_pair_casts_no_vote_and_a_new_one_resumes(folder):
    arena = stocked(folder, study={"access": "invitation"})

    def secret():
        return invitations.invitation_frame(arena.db, "/").link[0].partition("=")[2]

    invitations.invite(arena.db, 1)
    voting, old = PoolVoting(arena), secret()
    voter = follow(arena, invite=old + ").")
    token = cast(voting, voter, 1).token
    invitations.revoke(arena.db, ["guest-1"])
    screen = voting.vote(voter, token, Answer("tie"))
    assert (screen.status, screen.ending.stop) == (VoteStatus.NOT_OPEN, "revoked")
    invitations.revoke(arena.db, ["guest-1"], renew=True)
    with refused("unknown_link"):
        follow(arena, invite=old)
    assert voting.show(voter).ending.stop == "not_invited"
    assert voting.show(follow(arena, invite=secret())).votes_cast == 1


def test_consent_is_recorded_with_the_text_that_was_read(folder):
    arena = stocked(folder, study={"consent": "First"})
    before, after = Onboarding(arena), Onboarding(changed(arena, consent="Second"))
    assert not after.consent("v", before.consent_version)
    assert before.consent("v", before.consent_version)
    assert PoolVoting(arena).show("v").exchanges
    assert before.consent_version in sql(arena, "select details from voter")[0][0]
    with arena.db.read() as connection:
        assert settings.get(connection, f"consent {before.consent_version}") == "First"


def test_a_participant_takes_part_once_even_if_the_quota_grows(folder):
    arena = stocked(folder, **PAID)
    assert cast(PoolVoting(arena), participant(arena, "a"), 2).ending is None
    assert cast(PoolVoting(arena), participant(arena, "A"), 1).ending.code == "C0DE"
    again = PoolVoting(changed(arena, quota=9)).show(participant(arena, "a"))
    assert (again.exchanges, again.ending.code) == ((), "C0DE")


def test_the_code_is_given_when_the_pool_runs_out_but_not_when_there_is_none(folder):
    empty = replace(folder, config=Config.model_validate(PAID))
    assert PoolVoting(empty).show(participant(empty, 1)).ending is None
    arena = stocked(folder, pool(["ant", "bee"], prompts=1), **PAID)
    ending = cast(PoolVoting(arena), participant(arena, 1), 1).ending
    assert (ending.stop, ending.code) == ("exhausted", "C0DE")


def test_closing_gives_the_code_only_to_those_under_way(folder):
    arena = changed(stocked(folder, **PAID), close_when_decided=True, consent="Agree?")
    busy, undecided, voting = participant(arena, 1), participant(arena, 2), PoolVoting(arena)
    Onboarding(arena).consent(busy, Onboarding(arena).consent_version)
    token = voting.show(busy).token
    close(arena)
    screen = voting.vote(busy, token, Answer("tie"))
    assert (screen.status, screen.ending.code) == (VoteStatus.NOT_OPEN, "C0DE")
    assert voting.show(undecided).ending.code == voting.show("stranger").ending.code == ""
    assert participant(arena, 1) == busy
    with refused("study_closed"):
        participant(arena, 3)


@pytest.mark.parametrize(
    "link",
    [
        {"PROLIFIC_PID": "{{%PROLIFIC_PID%}}"},
        {"PROLIFIC_PID": "a" * 24, "SESSION_ID": "{{%SESSION_ID%}}"},
        {"PROLIFIC_PID": ""},
        {"STUDY_ID": "b" * 24},
    ],
)
def test_an_unfilled_link_is_a_set_up_mistake_and_records_nobody(folder, link):
    arena = replace(folder, config=Config.model_validate(PAID))
    with refused("link_placeholder", "no_participant_id"):
        follow(arena, **link)
    assert sql(arena, "select * from voter") == []


def test_a_prolific_study_that_nobody_could_finish_is_refused(tmp_path):
    (tmp_path / "arena.toml").write_text('[study]\naccess = "prolific"\nquota = 3')
    with pytest.raises(ArenaError, match="completion_code"):
        load_config(tmp_path / "arena.toml")
