"""The transactions of a live battle. Every rule is enforced here, whatever sent the request."""

import time
from dataclasses import replace

import numpy as np

from arena.config import Limits, Model
from arena.domain import Message, estimate_tokens
from arena.folder import Folder
from arena.store import attention_checks, battles, calls, exclusions
from arena.store.battles import Exchange, StoredBattle
from arena.store.engine.database import Connection
from arena.store.exclusions import NAMED_ITSELF, SHOWED_REASONING
from arena.store.feedback import Feedback
from arena.text import clean_text
from arena.voting import undo, votes
from arena.voting.eligibility import Eligibility, VoterAccess
from arena.voting.live.matchmaking import LiveMatchmaker
from arena.voting.live.turn import LiveTurn, Side
from arena.voting.votes import SKIP, Screen, VoteStatus

DAY = 24 * 3600
USUAL_ANSWER = 1000
"""Tokens set aside for an answer that has no ``max_tokens``."""


class Refusal(Exception):
    """A prompt is not sent. The message is for the voter, so it never names a model."""


def checked_prompt(typed: object, limits: Limits) -> str:
    prompt = typed.strip() if isinstance(typed, str) else ""
    if not prompt:
        raise Refusal("Type a prompt first.")
    if len(prompt) > limits.prompt_characters:
        raise Refusal(
            f"That prompt has {len(prompt):,} characters, and the limit is "
            f"{limits.prompt_characters:,}. Please shorten it."
        )
    return clean_text(prompt)


def check_turns(turns: int, limits: Limits) -> None:
    if turns >= limits.turns:
        raise Refusal(f"This battle has reached its turn limit of {limits.turns}. Please vote.")


def check_battles(connection: Connection, voter_id: int, limits: Limits) -> None:
    if battles.battles_of(connection, voter_id) >= limits.battles_per_voter:
        raise Refusal(f"You have reached the battle limit of {limits.battles_per_voter}. Thanks!")


def check_budget(connection: Connection, limits: Limits) -> None:
    """Calls still running count at their most, so a crowd cannot pass the limit together."""
    if calls.battle_tokens_since(connection, time.time() // DAY * DAY) >= limits.tokens_per_day:
        raise Refusal("The arena has used up today's tokens. Please come back after midnight UTC.")


def reserve(model: Model, messages: list[Message]) -> tuple[int, int]:
    """The input and output tokens to set aside for a call."""
    most = model.params.get("max_tokens", model.params.get("max_completion_tokens"))
    sent = estimate_tokens(model.system + "".join(message["content"] for message in messages))
    return sent, most if type(most) is int and most > 0 else USUAL_ANSWER


FAILED = "A response could not be completed, so that battle ended uncounted. Send to start anew."
STOPPED = "Stopped before there was anything to compare."
UNAVAILABLE = "The models are not available just now. Please try again in a minute."
NOT_SENT = "That prompt was not sent."
STILL_WRITING = "Please wait for the two responses, or stop them."
ELSEWHERE = "You have this battle open already. Send again to continue it, or start a new one."


class LiveVoting:
    """Each call is one transaction, so what it returns is on disk."""

    def __init__(self, folder: Folder, rng: np.random.Generator | None = None) -> None:
        self._db, self._config = folder.db, folder.config
        self._gate = Eligibility(folder.config)
        with self._db.write() as connection:
            self._lineup = LiveMatchmaker(connection, folder.config, rng or np.random.default_rng())
            self._unopened = calls.reasoning_unopened(connection, self._lineup.entrants)

    def show(self, voter: str) -> Screen:
        with self._db.write() as connection:
            return self._gated(connection, self._gate.admit(connection, voter))

    def resume(self, voter: str) -> Screen:
        """For a voter with no turn in progress here: an unfinished one is elsewhere, or lost."""
        with self._db.write() as connection:
            entry = self._gate.admit(connection, voter)
            voter_id = entry.voter_id
            battle = battles.still_open(connection, voter_id, "live")
            if battle and calls.is_running(connection, battle.id):
                draft = battles.prompt_text(connection, battle.prompt_id)
                if self._db.remote and not calls.is_lost(connection, battle.id):
                    screen = _screen(connection, voter_id)
                    exchanges = screen.exchanges or (Exchange(draft or "", "", ""),)
                    return replace(screen, exchanges=exchanges, writing=True)
                battles.close(connection, battle, "failed")
                return replace(self._gated(connection, entry), problem=FAILED, draft=draft)
            return self._gated(connection, entry)

    def begin(self, voter: str, token: object, typed: object) -> LiveTurn:
        """Open a battle, or go on with the one that ``token`` names. Raises ``Refusal``."""
        rules = self._config.limits
        prompt = checked_prompt(typed, rules)
        with self._db.write() as connection:
            entry = self._gate.admit(connection, voter)
            voter_id = entry.voter_id
            if entry.stop:
                raise Refusal(NOT_SENT)
            battle = battles.still_open(connection, voter_id, "live")
            check_budget(connection, rules)
            if battle:
                before = _screen(connection, voter_id)
                self._check_follow_up(connection, battle, token, before)
                prompt_id = battles.add_follow_up(connection, battle.id, prompt)
            else:
                check_battles(connection, voter_id, rules)
                prompt_id = battles.opening_prompt(connection, prompt)
                if (draw := self._lineup.choose(connection, prompt_id)) is None:
                    raise Refusal(UNAVAILABLE)
                battle = battles.begin(connection, voter_id, draw)
                before = _screen(connection, voter_id)
            a, b = (self._side(connection, battle, side, before, prompt) for side in (0, 1))
        return LiveTurn(battle, prompt, prompt_id, before, (a, b))

    def keep_alive(self, turns: list[LiveTurn]) -> None:
        """Tell other processes that these are still in progress."""
        with self._db.write() as connection:
            calls.keep_alive(connection, [side.call_id for turn in turns for side in turn.sides])

    def end(self, turn: LiveTurn) -> Screen:
        """Store exactly what was shown, and what each call cost."""
        battle = turn.battle
        usable = not turn.failed and all(side.shown for side in turn.sides)
        with self._db.write() as connection:
            is_open = battles.still_open(connection, battle.voter_id, "live") == battle
            stored = [self._store(connection, turn, s, usable and is_open) for s in turn.sides]
            problem = ""
            if is_open and usable:
                battles.add_turn(connection, battle.id, len(turn.before.exchanges) + 1, *stored)
                _set_aside_if_unblind(connection, turn)
            elif is_open:
                problem = STOPPED if turn.stopped and not turn.failed else FAILED
                if problem == FAILED or not turn.before.exchanges:
                    battles.close(connection, battle, "failed" if problem == FAILED else "skipped")
            screen = _screen(connection, battle.voter_id)
        return replace(screen, problem=problem, draft=turn.prompt if problem else None)

    def vote(
        self, voter: str, token: object, choice: str, remark: Feedback | None = None
    ) -> Screen:
        """Record one of ``OUTCOMES``, or leave the battle with a ``SKIP``."""
        with self._db.write() as connection:
            entry = self._gate.admit(connection, voter)
            voter_id = entry.voter_id
            battle = votes.own_battle(connection, voter_id, str(token).partition(".")[0], "live")
            receipt = votes.status_if_closed(connection, battle, choice)
            if receipt is None and entry.stop:
                receipt = VoteStatus.NOT_OPEN
            if receipt is None:
                assert battle
                receipt = VoteStatus.UNFINISHED
                all_seen = token == _screen(connection, voter_id).token
                if choice == SKIP or (all_seen and not calls.is_running(connection, battle.id)):
                    reveal = self._config.voting.reveal
                    receipt = votes.cast(connection, battle, choice, remark, reveal=reveal)
            screen = votes.revealed(connection, battle, receipt) or self._gated(connection, entry)
        if battle and receipt is VoteStatus.SAVED:
            screen = undo.offered(screen, entry, battle.token)
        quiet = choice == SKIP and receipt is not VoteStatus.REPORTED
        return replace(screen, receipt=None if quiet else receipt)

    def undo(self, voter: str, token: object) -> Screen:
        """Take back the voter's last vote and reopen its chat, unless they have begun another."""
        with self._db.write() as connection:
            entry = self._gate.admit(connection, voter)
            voter_id = entry.voter_id
            battle = votes.own_battle(connection, voter_id, token, "live")
            last = undo.last_answer(
                connection, voter_id, attention_checks.of_voter(connection, voter_id)
            )
            is_free = battles.still_open(connection, voter_id, "live") is None
            done = is_free and undo.take_back(connection, entry, battle, last)
            receipt = VoteStatus.UNDONE if done else undo.refusal(battle)
            return replace(self._gated(connection, entry), receipt=receipt)

    def _gated(self, connection: Connection, entry: VoterAccess) -> Screen:
        screen = _screen(connection, entry.voter_id)
        ending = self._gate.ending(connection, entry.having(screen.votes_cast))
        return Screen(screen.votes_cast, ending=ending) if ending else screen

    def _check_follow_up(
        self, connection: Connection, battle: StoredBattle, token: object, before: Screen
    ) -> None:
        if calls.is_running(connection, battle.id):
            raise Refusal(STILL_WRITING)
        if token != before.token:
            raise Refusal(ELSEWHERE)
        if not {battle.contestant_a_id, battle.contestant_b_id} <= self._lineup.entrants.keys():
            raise Refusal("This battle cannot go on. Please vote, or start a new one.")
        check_turns(len(before.exchanges), self._config.limits)

    def _side(
        self, connection: Connection, battle: StoredBattle, index: int, before: Screen, prompt: str
    ) -> Side:
        entrant = self._lineup.entrants[(battle.contestant_a_id, battle.contestant_b_id)[index]]
        messages: list[Message] = []
        for exchange in before.exchanges:
            own = (exchange.response_a, exchange.response_b)[index]
            messages.append({"role": "user", "content": exchange.prompt})
            messages.append({"role": "assistant", "content": own})
        messages.append({"role": "user", "content": prompt})
        reserved = reserve(entrant.model, messages)
        call_id = calls.start(connection, entrant.id, battle.id, reserved)
        return Side(entrant, call_id, messages, self._unopened.get(entrant.id))

    def _store(self, connection: Connection, turn: LiveTurn, side: Side, keep: bool) -> int:
        contestant, reply = side.entrant.id, side.reply
        number = (
            battles.add_response(connection, turn.prompt_id, contestant, side.shown) if keep else 0
        )
        if reply.status == "running":
            reply.status = "stopped"
        calls.finish(connection, side.call_id, reply, (number, side.shown) if keep else None)
        if reply.unopened or reply.status == "complete":
            self._unopened[contestant] = reply.unopened or self._unopened.get(contestant, False)
        return number


def _screen(connection: Connection, voter_id: int) -> Screen:
    votes_cast = battles.votes_of(connection, voter_id)
    if (battle := battles.still_open(connection, voter_id, "live")) is None:
        return Screen(votes_cast)
    exchanges = tuple(battles.exchanges(connection, battle))
    # The token counts the turns, so a tab that has fallen behind cannot vote on those it missed.
    return Screen(votes_cast, f"{battle.token}.{len(exchanges)}", exchanges)


def _set_aside_if_unblind(connection: Connection, turn: LiveTurn) -> None:
    for side in turn.sides:
        if side.named_itself or side.showed_reasoning:
            reason = NAMED_ITSELF if side.named_itself else SHOWED_REASONING
            exclusions.add(connection, "battle", turn.battle.id, reason, excluded=True)
            return
