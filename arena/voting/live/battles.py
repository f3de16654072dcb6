"""Live voting's transactions: begin and end a turn, within the arena's limits.

A call that the voter gives up on counts as down if it was silent for five seconds, and for twice as
long as any of its model's last 20 answers took to begin.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from arena.config import Limits, Model
from arena.domain import SKIP, Answer, Exchange, Message, estimate_tokens
from arena.folder import Folder
from arena.llm.blinding import MARK
from arena.store import battles, calls, exclusions, live_turns
from arena.store.battles import StoredBattle
from arena.store.engine.database import Connection
from arena.store.exclusions import NAMED_ITSELF, SHOWED_REASONING
from arena.store.live_turns import UNBLIND, LatestTurn
from arena.store.tables import text_key
from arena.text import clean_text
from arena.voting.eligibility import EndScreen, StopReason, VoterAccess
from arena.voting.live.matchmaking import LiveMatchmaker
from arena.voting.live.turn import LiveTurn, Side
from arena.voting.pairs import BattlePair, own_battle
from arena.voting.screen import Refusal, VoteScreen, VoteStatus
from arena.voting.votes import VotingMode
from ratings.internal import Note

DAY = 24 * 3600
USUAL_ANSWER = 1000
"""Tokens reserved for an answer that has no ``max_tokens``."""
SILENT_SECONDS = 5.0
"""A voter who gives up sooner than this on a silent model is impatient, and it has not failed."""


class LivePair(BattlePair):
    """A live battle. If a model gave itself away, its vote is stored but fills no quota."""

    def __init__(self, connection: Connection, battle: StoredBattle, *, reveal: bool) -> None:
        super().__init__(connection, battle, reveal=reveal)
        self.state = "voted" if battle.state == UNBLIND else battle.state

    def answer(self, answer: Answer) -> None:
        super().answer(answer)
        if answer.choice != SKIP and live_turns.is_unblind(self._connection, self.battle.id):
            battles.close(self._connection, self.battle, UNBLIND)


class LiveVoting(VotingMode[BattlePair]):
    def __init__(
        self,
        folder: Folder,
        rng: np.random.Generator | None = None,
        earlier: "LiveVoting | None" = None,
    ) -> None:
        """``earlier`` is the one that this replaces in a running server, whose turns go on."""
        super().__init__(folder)
        rng = rng or np.random.default_rng()
        with self._db.write() as connection:
            self._matchmaker = LiveMatchmaker(connection, folder.config, rng)
            self._unopened = calls.reasoning_unopened(connection, self._matchmaker.contestants)
            # A file has one server, so whatever was running before this one started is lost.
            self._lost_up_to: int = 0 if self._db.remote else calls.last_id(connection)
        if earlier:
            self._lost_up_to = earlier._lost_up_to

    def resume(self, voter: str) -> VoteScreen:
        """The voter's screen, with their latest turn as the database has it."""
        with self._db.read() as connection:  # those who follow a turn must not hold up votes
            access = self._eligibility.look_up(connection, voter)
            turn = live_turns.latest(connection, access.voter_id)
            alive = self._db.remote and turn and turn.running and not turn.lost
            if turn and alive and turn.battle_state == "open" and not access.stop:
                return _with_arriving(_stored_screen(connection, access.voter_id), turn)
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            screen = self._resumed(connection, access)
            return screen if screen.token else self._with_undo(connection, access, screen)

    def begin(self, voter: str, token: object, typed: object) -> LiveTurn | None:
        """Open a battle, or go on with the one that ``token`` names. Raises ``Refusal``.

        Gives ``None`` if this very prompt was taken before, and only the reply was lost.
        """
        prompt = _checked_prompt(typed, self._config.limits)
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            voter_id = access.voter_id
            if access.stop:
                raise Refusal("not_eligible")
            battle = self._open_battle(connection, voter_id)
            if battle and _was_taken(connection, battle, token, prompt):
                return None
            _check_budget(connection, self._config.limits)
            if battle:
                before = _stored_screen(connection, voter_id)
                self._check_follow_up(connection, battle, token, before)
                prompt_id = battles.add_follow_up(connection, battle.id, prompt)
            else:
                battle = self._new_battle(connection, voter_id, token, prompt)
                before, prompt_id = _stored_screen(connection, voter_id), battle.prompt_id
            a, b = (self._side(connection, battle, n, before, prompt, prompt_id) for n in (0, 1))
        return LiveTurn(battle, prompt, prompt_id, before, (a, b))

    def heartbeat(self, shown: Mapping[int, str]) -> set[int]:
        """Tell other processes what these calls have shown. Gives those that should go on."""
        with self._db.write() as connection:
            return live_turns.heartbeat(connection, shown)

    def request_stop(self, voter: str) -> None:
        with self._db.write() as connection:
            voter_id = self._eligibility.look_up(connection, voter).voter_id
            live_turns.request_stop(connection, voter_id)

    def end(self, voter: str, turn: LiveTurn) -> VoteScreen:
        """Store exactly what was shown, and what each call cost."""
        with self._db.write() as connection:
            # Its calls have ended already if it was given up for lost, or its voter was forgotten.
            if calls.is_running(connection, turn.sides[0].call_id):
                self._store_turn(connection, turn)
            return self._resumed(connection, self._eligibility.look_up(connection, voter))

    def vote(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        """A plain skip is the button for a new battle, so it gets no status."""
        with self._db.read() as connection:  # first, as nothing may fail once the vote is stored
            voter_id = self._eligibility.look_up(connection, voter).voter_id
            pair = self._find(connection, voter_id, token)
            unblind = pair and live_turns.is_unblind(connection, pair.battle.id)
        screen = super().vote(voter, token, answer)
        if unblind and screen.status is VoteStatus.SAVED:
            return replace(screen, status=VoteStatus.SAVED_UNBLIND)
        quiet = answer.choice == SKIP and screen.status is not VoteStatus.REPORTED
        return replace(screen, status=None) if quiet else screen

    def _find(self, connection: Connection, voter_id: int, token: object) -> BattlePair | None:
        battle = own_battle(connection, voter_id, _parsed(token)[0], "live")
        return LivePair(connection, battle, reveal=self._reveal) if battle else None

    def _obstacle(
        self, connection: Connection, pair: BattlePair, token: object, answer: Answer
    ) -> VoteStatus | None:
        live_turns.end_lost_calls(connection, pair.battle.id, self._lost_up_to)
        screen = _stored_screen(connection, pair.battle.voter_id)
        all_seen = token == screen.token and screen.exchanges
        finished = all_seen and not calls.running_since(connection, pair.battle.id)
        return None if finished or answer.choice == SKIP else VoteStatus.UNFINISHED

    def _may_undo(self, connection: Connection, access: VoterAccess, pair: BattlePair) -> bool:
        begun_another = battles.still_open(connection, access.voter_id, "live")
        return not begun_another and super()._may_undo(connection, access, pair)

    def _screen(
        self, connection: Connection, access: VoterAccess, *, moved_on: bool = False
    ) -> VoteScreen:
        screen = _stored_screen(connection, access.voter_id)
        ending = self._eligibility.ending(connection, access.with_votes(screen.votes_cast))
        if not (ending or screen.token) and self._at_limit(connection, access.voter_id):
            results = self._eligibility.shows_results(access)
            ending = EndScreen(StopReason.BATTLE_LIMIT, results=results)
        return VoteScreen(screen.votes_cast, ending=ending) if ending else screen

    def _resumed(self, connection: Connection, access: VoterAccess) -> VoteScreen:
        """A turn that gave nothing is reported, with its prompt, until the voter moves on."""
        battle = self._open_battle(connection, access.voter_id)
        screen = self._screen(connection, access)
        turn = live_turns.latest(connection, access.voter_id)
        if screen.ending:
            return screen
        if turn and turn.prompt and turn.battle_state in ("open", "failed", "stopped"):
            if turn.running:
                return _with_arriving(screen, turn)
            if not turn.answered:
                screen = replace(screen, refusal=_why_unanswered(turn), draft=turn.prompt)
        if battle and not screen.refusal and live_turns.is_unblind(connection, battle.id):
            return replace(screen, status=VoteStatus.UNBLIND)
        return screen

    def _open_battle(self, connection: Connection, voter_id: int) -> StoredBattle | None:
        """The voter's open battle, once any turn that has lost its process is given up."""
        if (battle := battles.still_open(connection, voter_id, "live")) is None:
            return None
        live_turns.end_lost_calls(connection, battle.id, self._lost_up_to)
        if calls.running_since(connection, battle.id) or battles.exchanges(connection, battle):
            return battle
        battles.close(connection, battle, "failed")
        return None

    def _at_limit(self, connection: Connection, voter_id: int) -> bool:
        """Only so many unblind battles are free, since a voter can bring one about at will."""
        used, unblind = live_turns.battles_used(connection, voter_id)
        limit = self._config.limits.battles_per_voter
        return used - min(unblind, limit) >= limit

    def _new_battle(
        self, connection: Connection, voter_id: int, token: object, prompt: str
    ) -> StoredBattle:
        if self._at_limit(connection, voter_id):
            raise Refusal("battle_limit", limit=self._config.limits.battles_per_voter)
        if _parsed(token)[1]:
            raise Refusal("battle_ended")
        draw = self._matchmaker.choose(connection, battles.opening_prompt(connection, prompt))
        if draw is None:
            raise Refusal("models_unavailable")
        return battles.begin(connection, voter_id, draw)

    def _check_follow_up(
        self, connection: Connection, battle: StoredBattle, token: object, before: VoteScreen
    ) -> None:
        named, turns_seen = _parsed(token)
        if turns_seen and named != battle.token:
            raise Refusal("battle_ended")
        if calls.running_since(connection, battle.id):
            raise Refusal("still_writing")
        if token != before.token:
            raise Refusal("battle_open_elsewhere")
        if (
            not {battle.contestant_a_id, battle.contestant_b_id}
            <= self._matchmaker.contestants.keys()
        ):
            raise Refusal("contestant_gone")
        if len(before.exchanges) >= self._config.limits.turns:
            raise Refusal("turn_limit", limit=self._config.limits.turns)

    def _side(
        self,
        connection: Connection,
        battle: StoredBattle,
        index: int,
        before: VoteScreen,
        prompt: str,
        prompt_id: int,
    ) -> Side:
        contestant = self._matchmaker.contestants[
            (battle.contestant_a_id, battle.contestant_b_id)[index]
        ]
        messages = [m for one in before.exchanges for m in one.to_messages(side_a=index == 0)]
        messages.append({"role": "user", "content": prompt})
        reserved = _reserved_tokens(contestant.model, messages)
        call_id = calls.start(connection, contestant.id, battle.id, reserved, prompt_id)
        return Side(contestant, call_id, messages, self._unopened.get(contestant.id))

    def _store_turn(self, connection: Connection, turn: LiveTurn) -> None:
        """A turn that gave nothing to compare ends a battle only if it was the first."""
        battle, earlier = turn.battle, len(turn.before.exchanges)
        if turn.stopped:
            for side in turn.sides:
                _fail_if_silent(connection, side)
        usable = not turn.failed and all(side.shown for side in turn.sides)
        stored = [self._store(connection, turn, side, usable) for side in turn.sides]
        if usable:
            battles.add_turn(connection, battle.id, earlier + 1, *stored)
        if usable or earlier:
            _exclude_if_unblind(connection, turn, usable)
        elif battles.still_open(connection, battle.voter_id, "live") == battle:
            battles.close(connection, battle, "failed" if turn.failed else "stopped")

    def _store(self, connection: Connection, turn: LiveTurn, side: Side, keep: bool) -> int:
        contestant, reply = side.contestant.id, side.reply
        number = (
            battles.add_response(connection, turn.prompt_id, contestant, side.shown) if keep else 0
        )
        if reply.status == "running":
            reply.status = "stopped"
        calls.finish(connection, side.call_id, reply, (number, side.shown) if keep else None)
        if reply.unopened or reply.status == "complete":
            self._unopened[contestant] = reply.unopened or self._unopened.get(contestant, False)
        return number


def _stored_screen(connection: Connection, voter_id: int) -> VoteScreen:
    votes_cast = battles.votes_of(connection, voter_id)
    if (battle := battles.still_open(connection, voter_id, "live")) is None:
        return VoteScreen(votes_cast)
    exchanges = tuple(battles.exchanges(connection, battle))
    # The token counts the turns, so a tab that has fallen behind cannot vote on those it missed.
    return VoteScreen(votes_cast, f"{battle.token}.{len(exchanges)}", exchanges)


def _with_arriving(screen: VoteScreen, turn: LatestTurn) -> VoteScreen:
    arriving = Exchange(turn.prompt, *turn.shown)
    return replace(screen, exchanges=(*screen.exchanges, arriving), writing=True)


def _parsed(token: object) -> tuple[str, int]:
    """The battle that a screen's token names, and how many turns that screen had."""
    battle, _, turns = str(token).partition(".")
    return battle, int(turns) if re.fullmatch("[0-9]{1,3}", turns) else 0


def _was_taken(connection: Connection, battle: StoredBattle, token: object, prompt: str) -> bool:
    """Whether the open battle has this prompt already, in the place where it would go."""
    named, position = _parsed(token)
    asked = [exchange.prompt for exchange in battles.exchanges(connection, battle)]
    if (turn := live_turns.latest(connection, battle.voter_id)) and turn.running:
        asked.append(turn.prompt)
    if (position and named != battle.token) or position >= len(asked):
        return False
    return text_key(asked[position]) == text_key(prompt)


def _why_unanswered(turn: LatestTurn) -> Refusal:
    if not turn.failed:
        return Refusal("stopped_too_early")
    if turn.battle_state == "open":
        return Refusal("follow_up_failed")
    return Refusal("response_failed")


def _fail_if_silent(connection: Connection, side: Side) -> None:
    """Count a stopped call as down if it was silent for far longer than is usual for its model."""
    silent = side.silent_seconds
    if silent >= max(SILENT_SECONDS, 2 * calls.slowest_start(connection, side.contestant.id)):
        text = f"it had sent nothing for {silent:.0f} seconds when the voter gave up"
        side.reply.status, side.reply.error = "down", Note(text, code="silent")


def _exclude_if_unblind(connection: Connection, turn: LiveTurn, usable: bool) -> None:
    """A follow-up that failed gives a model away only by what was shown of it."""
    for side in turn.sides:
        named = side.named_itself and (usable or MARK in side.shown)
        if named or side.showed_reasoning:
            reason = NAMED_ITSELF if named else SHOWED_REASONING
            exclusions.add(connection, "battle", turn.battle.id, reason, excluded=True)
            return


def _checked_prompt(typed: object, limits: Limits) -> str:
    prompt = typed.strip() if isinstance(typed, str) else ""
    if not prompt:
        raise Refusal("empty_prompt")
    if len(prompt) > limits.prompt_characters:
        raise Refusal("prompt_too_long", length=len(prompt), limit=limits.prompt_characters)
    return clean_text(prompt)


def _check_budget(connection: Connection, limits: Limits) -> None:
    """Calls still running count at their most, so a crowd cannot pass the limit together."""
    if calls.battle_tokens_since(connection, time.time() // DAY * DAY) >= limits.tokens_per_day:
        raise Refusal("token_limit")


def _reserved_tokens(model: Model, messages: list[Message]) -> tuple[int, int]:
    """The input and output tokens to reserve for a call."""
    sent = estimate_tokens(model.system + "".join(message["content"] for message in messages))
    return sent, model.token_limit or USUAL_ANSWER
