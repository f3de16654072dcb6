"""Live voting's transactions: begin and end a turn, within the arena's limits."""

import time
from dataclasses import replace

import numpy as np

from arena.config import Limits, Model
from arena.domain import SKIP, Answer, Exchange, Message, estimate_tokens
from arena.folder import Folder
from arena.store import battles, calls, exclusions
from arena.store.battles import StoredBattle
from arena.store.engine.database import Connection
from arena.store.exclusions import NAMED_ITSELF, SHOWED_REASONING
from arena.text import clean_text
from arena.voting.eligibility import VoterAccess
from arena.voting.live.matchmaking import LiveMatchmaker
from arena.voting.live.turn import LiveTurn, Side
from arena.voting.pairs import BattlePair, own_battle
from arena.voting.screen import Refusal, VoteScreen, VoteStatus
from arena.voting.votes import VotingMode

DAY = 24 * 3600
USUAL_ANSWER = 1000
"""Tokens reserved for an answer that has no ``max_tokens``."""


class LiveVoting(VotingMode[BattlePair]):
    def __init__(self, folder: Folder, rng: np.random.Generator | None = None) -> None:
        super().__init__(folder)
        rng = rng or np.random.default_rng()
        with self._db.write() as connection:
            self._matchmaker = LiveMatchmaker(connection, folder.config, rng)
            self._unopened = calls.reasoning_unopened(connection, self._matchmaker.contestants)

    def resume(self, voter: str) -> VoteScreen:
        """The screen of a voter with no turn in this process: any other is elsewhere, or lost."""
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            voter_id = access.voter_id
            battle = battles.still_open(connection, voter_id, "live")
            if battle and calls.running_since(connection, battle.id):
                draft = battles.prompt_text(connection, battle.prompt_id)
                if self._db.remote and not calls.is_lost(connection, battle.id):
                    screen = _stored_screen(connection, voter_id)
                    exchanges = screen.exchanges or (Exchange(draft or "", "", ""),)
                    return replace(screen, exchanges=exchanges, writing=True)
                battles.close(connection, battle, "failed")
                screen = self._screen(connection, access)
                return replace(screen, refusal=Refusal("response_failed"), draft=draft)
            return self._screen(connection, access)

    def begin(self, voter: str, token: object, typed: object) -> LiveTurn:
        """Open a battle, or go on with the one that ``token`` names. Raises ``Refusal``."""
        rules = self._config.limits
        prompt = _checked_prompt(typed, rules)
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            voter_id = access.voter_id
            if access.stop:
                raise Refusal("not_eligible")
            battle = battles.still_open(connection, voter_id, "live")
            _check_budget(connection, rules)
            if battle:
                before = _stored_screen(connection, voter_id)
                self._check_follow_up(connection, battle, token, before)
                prompt_id = battles.add_follow_up(connection, battle.id, prompt)
            else:
                if battles.live_battles_of(connection, voter_id) >= rules.battles_per_voter:
                    raise Refusal("battle_limit", limit=rules.battles_per_voter)
                prompt_id = battles.opening_prompt(connection, prompt)
                if (draw := self._matchmaker.choose(connection, prompt_id)) is None:
                    raise Refusal("models_unavailable")
                battle = battles.begin(connection, voter_id, draw)
                before = _stored_screen(connection, voter_id)
            a, b = (self._side(connection, battle, side, before, prompt) for side in (0, 1))
        return LiveTurn(battle, prompt, prompt_id, before, (a, b))

    def keep_alive(self, turns: list[LiveTurn]) -> None:
        """Tell other processes that these are still in progress."""
        with self._db.write() as connection:
            calls.keep_alive(connection, [side.call_id for turn in turns for side in turn.sides])

    def end(self, turn: LiveTurn) -> VoteScreen:
        """Store exactly what was shown, and what each call cost."""
        battle = turn.battle
        usable = not turn.failed and all(side.shown for side in turn.sides)
        with self._db.write() as connection:
            is_open = battles.still_open(connection, battle.voter_id, "live") == battle
            stored = [self._store(connection, turn, s, usable and is_open) for s in turn.sides]
            refusal = None
            if is_open and usable:
                battles.add_turn(connection, battle.id, len(turn.before.exchanges) + 1, *stored)
                _exclude_if_unblind(connection, turn)
            elif is_open:
                failed = turn.failed or not turn.stopped
                refusal = Refusal("response_failed") if failed else Refusal("stopped_too_early")
                if failed or not turn.before.exchanges:
                    battles.close(connection, battle, "failed" if failed else "skipped")
            screen = _stored_screen(connection, battle.voter_id)
        return replace(screen, refusal=refusal, draft=turn.prompt if refusal else None)

    def vote(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        """A plain skip is the button for a new battle, so it gets no status."""
        screen = super().vote(voter, token, answer)
        quiet = answer.choice == SKIP and screen.status is not VoteStatus.REPORTED
        return replace(screen, status=None) if quiet else screen

    def _find(self, connection: Connection, voter_id: int, token: object) -> BattlePair | None:
        battle = own_battle(connection, voter_id, str(token).partition(".")[0], "live")
        return BattlePair(connection, battle, reveal=self._reveal) if battle else None

    def _obstacle(
        self, connection: Connection, pair: BattlePair, token: object, answer: Answer
    ) -> VoteStatus | None:
        all_seen = token == _stored_screen(connection, pair.battle.voter_id).token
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
        return VoteScreen(screen.votes_cast, ending=ending) if ending else screen

    def _check_follow_up(
        self, connection: Connection, battle: StoredBattle, token: object, before: VoteScreen
    ) -> None:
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
    ) -> Side:
        contestant = self._matchmaker.contestants[
            (battle.contestant_a_id, battle.contestant_b_id)[index]
        ]
        messages = [m for one in before.exchanges for m in one.to_messages(side_a=index == 0)]
        messages.append({"role": "user", "content": prompt})
        reserved = _reserved_tokens(contestant.model, messages)
        call_id = calls.start(connection, contestant.id, battle.id, reserved)
        return Side(contestant, call_id, messages, self._unopened.get(contestant.id))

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


def _exclude_if_unblind(connection: Connection, turn: LiveTurn) -> None:
    for side in turn.sides:
        if side.named_itself or side.showed_reasoning:
            reason = NAMED_ITSELF if side.named_itself else SHOWED_REASONING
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
    most = model.params.get("max_tokens", model.params.get("max_completion_tokens"))
    sent = estimate_tokens(model.system + "".join(message["content"] for message in messages))
    return sent, most if type(most) is int and most > 0 else USUAL_ANSWER
