import asyncio
import json

import pytest

from arena.admin.study_settings import pause_study, reopen_study
from arena.domain import Answer, Feedback, Preference
from arena.store.frames import vote_set
from arena.voting.live import battles
from arena.voting.pool import PoolVoting
from arena.voting.screen import VoteStatus
from tests.fake_endpoint import fails, says
from tests.pools import sql
from tests.test_arena.voting.steps import refused


def panes(screen):
    return {screen.exchanges[-1].response_a, screen.exchanges[-1].response_b}


def test_each_model_sees_its_own_history_and_the_vote_ends_the_battle(open_chats, server, folder):
    send = open_chats()
    behind = send("Legs?")[-1].token
    second = send("And then?", behind)[-1]
    token = second.token
    assert panes(second) == {"Six legs.", "Four wings."}
    assert send.vote("v", behind, Answer("tie")).status is VoteStatus.UNFINISHED
    histories = {r["model"]: [m["content"] for m in r["messages"]] for r in server.requests}
    assert histories == {
        "zz-ant": ["Legs?", "Six legs.", "And then?"],
        "zz-bee": ["Legs?", "Four wings.", "And then?"],
    }
    assert [send.vote("v", token, Answer("tie")).status for _ in range(2)] == [VoteStatus.SAVED] * 2
    assert send.vote("v", token, Answer("model_a")).status is VoteStatus.ALREADY_VOTED
    assert vote_set(folder.db).frame[["mode", "winner"]].to_numpy().tolist() == [["live", "tie"]]
    assert send("New topic")[-1].token not in ("", token)


def test_a_pause_calls_no_model_keeps_open_battles_and_acknowledges_a_stored_vote(
    open_chats, server, folder
):
    send, tie = open_chats(), Answer("tie")
    voted, waiting = (send(voter=voter)[-1].token for voter in "vw")
    send.vote("v", voted, tie)
    pause_study(folder)
    assert send.vote("v", voted, tie).status is VoteStatus.SAVED
    assert send.vote("w", waiting, tie).status is VoteStatus.NOT_OPEN
    assert (send("More?")[-1].ending.stop, len(server.requests)) == ("paused", 4)
    reopen_study(folder)
    assert send.vote("w", waiting, tie).status is VoteStatus.SAVED
    assert len(vote_set(folder.db).frame) == 2


def test_a_live_token_is_of_no_use_to_another_voter_or_to_the_pool_page(open_chats, folder):
    send = open_chats(voting={"reveal": True})
    token = send()[-1].token
    theirs = send.vote("other", token, Answer("tie"))
    assert (theirs.status, theirs.reveal, theirs.exchanges) == (VoteStatus.NOT_OPEN, None, ())
    assert PoolVoting(folder).vote("v", token, Answer("tie")).status is VoteStatus.NOT_OPEN
    assert set(send.vote("v", token, Answer("tie")).reveal.names) == {"zz-ant", "zz-bee"}


def test_no_vote_is_taken_while_the_models_write(open_chats, server):
    server.script("zz-ant", says("Late.", delay=0.2))
    send, receipts = open_chats(), []

    def vote_early(screen):
        if not receipts:
            receipts.append(send.vote("v", screen.token, Answer("tie")).status)

    send(each=vote_early)
    assert receipts == [VoteStatus.UNFINISHED]


@pytest.mark.parametrize(
    "behaviour", [fails(500), fails(402, "Acme says: pay up"), says(""), says("Hal", finish=None)]
)
def test_a_failed_side_gives_no_vote_and_the_prompt_back(open_chats, server, folder, behaviour):
    server.script("zz-ant", behaviour)
    send = open_chats()
    screens = send("Keep me")
    assert (screens[-1].refusal.code, screens[-1].draft) == ("response_failed", "Keep me")
    assert "Acme" not in repr(screens)
    assert send.vote("v", screens[0].token, Answer("model_a")).status is VoteStatus.NOT_OPEN
    query = "SELECT name FROM call JOIN contestant c ON c.id = contestant_id WHERE status IN "
    assert sql(folder, query + "('failed', 'down')") == [("zz-ant",)]


def test_a_name_split_across_chunks_is_masked_and_the_vote_set_aside(open_chats, server, folder):
    chunks = ["Hello there. " * 9, "I'm Cla", "ude, made by Anth", "ropic. ", "Goodbye. " * 9]
    server.script("zz-ant", says(chunks, pause=0.1))
    send = open_chats()
    screens = send()
    assert not [part for part in ("Cla", "Anth") if part in repr(screens)]
    assert send.vote("v", screens[-1].token, Answer("tie")).status is VoteStatus.SAVED_UNBLIND
    assert vote_set(folder.db).left_out == {f"battle set aside: {battles.NAMED_ITSELF}": 1}


@pytest.mark.parametrize("opening", ["<thinking>", ""])
def test_reasoning_is_stored_and_neither_shown_nor_counted(open_chats, server, folder, opening):
    closing = "</thinking>" if opening else "</think>"
    chunks = [opening + "hushed\n" * 30, closing[:4], closing[4:] + "Hi"]
    server.script("zz-ant", says(chunks, pause=0.03))
    screens = open_chats()()
    assert "hush" not in repr(screens)
    assert panes(screens[-1]) == {"Hi", "Four wings."}
    query = "SELECT reasoning, text FROM call JOIN response r ON r.id = response_id"
    ((reasoning, text),) = sql(folder, query + " WHERE reasoning IS NOT NULL")
    assert (reasoning.split(), text) == (["hushed"] * 30, "Hi")


def test_stop_keeps_exactly_what_was_shown(open_chats, server, folder):
    for name in ("zz-ant", "zz-bee"):
        server.script(name, says(["many words. "] * 2000, pause=0.01))
    send = open_chats()
    last = send(each=lambda s: send.sessions.stop("v") if min(map(len, panes(s))) > 20 else None)[
        -1
    ]
    assert 20 < len(last.exchanges[0].response_a) == len(last.exchanges[0].response_b) < 20_000
    assert sql(folder, "SELECT status FROM call") == [("stopped",)] * 2
    assert send.vote("v", last.token, Answer("tie")).status is VoteStatus.SAVED


@pytest.mark.sqlite
def test_a_reload_picks_up_a_turn_and_a_restart_gives_the_prompt_back(open_chats, server):
    server.script("zz-ant", says("Late.", delay=0.2))
    send = open_chats()

    async def reload(chats, voter):
        return [screen async for screen in chats.watch(voter)]

    async def leave_and_return():
        await anext(send.sessions.send("v", "", "Hello?"))
        return await reload(send.sessions, "v")

    assert panes(send.runner.run(leave_and_return())[-1]) == {"Late.", "Four wings."}
    send.sessions.voting.begin("w", "", "Lost?")
    (screen,) = send.runner.run(reload(open_chats().sessions, "w"))
    assert (screen.refusal.code, screen.draft) == ("response_failed", "Lost?")


def test_a_dead_endpoint_is_rested_and_tried_again(open_chats, server):
    server.script("zz-ant", fails(503), fails(503), says("Back."))
    send = open_chats(calls={"retries": 0, "rest_seconds": 600})
    assert [send()[-1].refusal.code for _ in range(3)] == ["response_failed"] * 2 + [
        "models_unavailable"
    ]
    rested = open_chats(calls={"rest_seconds": 0})
    assert panes(rested()[-1]) == {"Back.", "Four wings."}


@pytest.mark.parametrize(
    ("limits", "vote_first", "code", "values"),
    [
        ({"prompt_characters": 5}, False, "prompt_too_long", {"length": 9, "limit": 5}),
        ({"turns": 1}, False, "turn_limit", {"limit": 1}),
        ({"battles_per_voter": 1}, True, "battle_limit", {"limit": 1}),
        ({"tokens_per_day": 1}, False, "token_limit", {}),
    ],
)
def test_each_limit_is_explained_and_calls_no_model(
    open_chats, server, limits, vote_first, code, values
):
    send = open_chats(limits=limits)
    token = send("Hi")[-1].token
    if vote_first:
        send.vote("v", token, Answer("tie"))
    (refused,) = send("Once more", token)
    assert (refused.refusal.code, refused.refusal.values) == (code, values)
    assert (refused.draft, len(server.requests)) == (None, 2)


def test_a_crowd_cannot_pass_the_budget_together(open_chats, server):
    server.script("zz-ant", says("Slow.", delay=0.5))
    send = open_chats(limits={"tokens_per_day": 3000})

    async def last(voter):
        return [screen async for screen in send.sessions.send(voter, "", "Hi")][-1]

    async def crowd():
        return await asyncio.gather(*map(last, "abcdef"))

    assert sum(not screen.refusal for screen in send.runner.run(crowd())) == 2


def test_a_changed_protocol_is_a_new_contestant_and_a_changed_host_is_not(open_chats, folder):
    def contestants(**changes):
        send = open_chats(
            {"one": {"model": "zz-ant"} | changes, "two": {"model": "zz-ant", "system": "Hm"}}
        )
        if not changes:
            send(voter="first")
        return dict(sql(folder, "SELECT name, retired FROM contestant"))

    first = contestants()
    assert contestants(base_url="http://127.0.0.1:9/v1", api_key_env="OTHER_KEY") == first
    assert contestants(params={"temperature": 1}) == {"one": 1, "two": 0, "one (v2)": 0}
    assert contestants() == {"one": 0, "two": 0, "one (v2)": 1}


def test_a_key_reaches_the_endpoint_and_nothing_else(
    open_chats, server, folder, monkeypatch, caplog
):
    key = "sk-canary-0123456789abcdef"
    monkeypatch.setenv("ANT_KEY", key)
    server.script("zz-ant", fails(401, json.dumps({"error": {"message": f"Bad key {key}"}})))
    screens = open_chats({"zz-ant": {"api_key_env": "ANT_KEY"}, "zz-bee": {}})()
    assert "zz-ant failed" in caplog.text
    stored = b"".join(path.read_bytes() for path in folder.path.iterdir())
    assert key not in repr(screens) + caplog.text + stored.decode(errors="replace")


def test_an_undone_vote_reopens_the_whole_chat_and_counts_once(open_chats, folder):
    send = open_chats(limits={"battles_per_voter": 2})
    shown = send("And?", send()[-1].token)[-1]
    undo = send.vote("v", shown.token, Answer("model_a")).undo
    again, twice = send.sessions.voting.undo("v", undo), send.sessions.voting.undo("v", undo)
    assert (again.exchanges, twice.token) == (shown.exchanges, again.token)
    last = send.vote("v", again.token, Answer("model_b", Feedback(comment="Shorter")))
    assert send("Another?")[-1].exchanges
    assert send.sessions.voting.undo("v", last.undo).status is VoteStatus.TOO_LATE
    assert list(vote_set(folder.db).frame.winner) == ["model_b"]
    assert sql(folder, "SELECT comment FROM remark") == [("Shorter",)]


def test_a_live_vote_on_several_criteria_is_whole_and_its_reveal_picks_no_side(open_chats, folder):
    criteria = {name: {"question": "?"} for name in ("tone", "overall")}
    send = open_chats(criteria=criteria, voting={"reveal": True})
    token, given = send()[-1].token, {"tone": Preference("model_a")}
    with refused("ballot_incomplete"):
        send.vote("v", token, Answer("model_a", criteria=given))
    given["overall"] = Preference("both_bad")
    assert send.vote("v", token, Answer("model_a", criteria=given)).reveal.winner == ""
    assert sql(folder, "SELECT winner FROM vote") == [("both_bad",)]
    assert len(sql(folder, "SELECT metric FROM criterionvote")) == 2
