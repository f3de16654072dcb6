from dataclasses import replace

import pytest

from arena import ArenaError
from arena.admin import invitations
from arena.config import Config, load_config
from arena.store import settings
from arena.store.voters import token_hash
from arena.voting.live.battles import LiveVoting, Refusal
from arena.voting.onboarding import Links, Onboarding
from arena.voting.pool import PoolVoting
from arena.voting.votes import VoteStatus
from tests.pools import pool, sql, stocked

PAID = {"study": {"access": "prolific", "quota": 3}, "prolific": {"completion_code": "C0DE"}}
MODELS = {name: {"base_url": "http://127.0.0.1:9/v1"} for name in ("elk", "fox")}  # never called


def follow(arena, **link):
    return token_hash(arena.db.signing_key, Links(arena).follow(link))


def participant(arena, digit):
    return follow(arena, PROLIFIC_PID=str(digit) * 24)


def changed(arena, **study):
    study = arena.config.study.model_copy(update=study)
    return replace(arena, config=arena.config.model_copy(update={"study": study}))


def close(arena):
    with arena.db.write() as connection:
        settings.put(connection, settings.CLOSED, {"state": "decided"})


def cast(booth, voter, votes):
    for _ in range(votes):
        screen = booth.vote(voter, booth.show(voter).token, "tie")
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
    booth, ledger = PoolVoting(arena), LiveVoting(arena)
    Onboarding(arena).arrive("v", {})
    Onboarding(arena).answer("v", {"age": "30"})
    shown = [booth.show("v"), booth.vote("v", "x", "tie"), booth.undo("v", "x")]
    shown += [ledger.show("v"), ledger.resume("v"), ledger.vote("v", "x", "tie")]
    with pytest.raises(Refusal):
        ledger.begin("v", "", "Hello")
    assert {(screen.ending.stop, screen.exchanges) for screen in shown} == {(stop, ())}
    assert sql(arena, "select * from voter") == sql(arena, "select * from battle") == []


def test_the_quota_ends_pool_and_live_and_the_last_vote_is_still_acknowledged(folder):
    arena = stocked(folder, study={"quota": 2}, models=MODELS)
    booth = PoolVoting(arena)
    booth.vote("v", booth.show("v").token, "skip")
    last = cast(booth, "v", 1).token
    for _ in range(2):
        screen = booth.vote("v", last, "tie")
        assert (screen.receipt, screen.ending.stop) == (VoteStatus.SAVED, "finished")
    with pytest.raises(Refusal):
        LiveVoting(arena).begin("v", "", "Hello")
    assert len(sql(arena, "select * from vote")) == 2
    assert booth.undo("v", last).exchanges


def test_a_link_revoked_under_an_open_pair_casts_no_vote_and_a_new_one_resumes(folder):
    arena = stocked(folder, study={"access": "invitation"})

    def secret():
        return invitations.invitation_frame(arena.db, "/").link[0].partition("=")[2]

    invitations.invite(arena.db, 1)
    booth, old = PoolVoting(arena), secret()
    voter = follow(arena, invite=old + ").")
    token = cast(booth, voter, 1).token
    invitations.revoke(arena.db, ["guest-1"])
    screen = booth.vote(voter, token, "tie")
    assert (screen.receipt, screen.ending.stop) == (VoteStatus.NOT_OPEN, "revoked")
    invitations.revoke(arena.db, ["guest-1"], renew=True)
    with pytest.raises(ArenaError, match="no longer"):
        follow(arena, invite=old)
    assert booth.show(voter).ending.stop == "not_invited"
    assert booth.show(follow(arena, invite=secret())).votes_cast == 1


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
    busy, undecided, booth = participant(arena, 1), participant(arena, 2), PoolVoting(arena)
    Onboarding(arena).consent(busy, Onboarding(arena).consent_version)
    token = booth.show(busy).token
    close(arena)
    screen = booth.vote(busy, token, "tie")
    assert (screen.receipt, screen.ending.code) == (VoteStatus.NOT_OPEN, "C0DE")
    assert booth.show(undecided).ending.code == booth.show("stranger").ending.code == ""
    assert participant(arena, 1) == busy
    with pytest.raises(ArenaError, match="return your submission"):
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
    with pytest.raises(ArenaError, match="set-up"):
        follow(arena, **link)
    assert sql(arena, "select * from voter") == []


def test_a_prolific_study_that_nobody_could_finish_is_refused(tmp_path):
    (tmp_path / "arena.toml").write_text('[study]\naccess = "prolific"\nquota = 3')
    with pytest.raises(ArenaError, match="completion_code"):
        load_config(tmp_path / "arena.toml")
