"""Deal pool battles and take votes. Every rule is enforced here, whatever sent the request."""

import time
from dataclasses import replace

import numpy as np

from arena.folder import Folder
from arena.store import attention_checks, battles, pool
from arena.store.attention_checks import AttentionCheck
from arena.store.battles import StoredBattle
from arena.store.engine.database import Connection, content_version
from arena.store.feedback import Feedback
from arena.voting import undo, votes
from arena.voting.attention_checks import AttentionChecks, check_screen
from arena.voting.eligibility import Eligibility, VoterAccess
from arena.voting.matchmaking import Matchmaker
from arena.voting.votes import SKIP, Screen, VoteStatus

_MOVES_ON = (VoteStatus.SAVED, VoteStatus.SKIPPED, VoteStatus.REPORTED)


class PoolVoting:
    """Voters are named by the hash of their browser's token.

    Each call is one transaction, so what it returns is on disk, and calls never interleave.
    """

    def __init__(self, folder: Folder, rng: np.random.Generator | None = None) -> None:
        self._db = folder.db
        self._rules = folder.config.voting
        self._gate = Eligibility(folder.config)
        self._rng = rng or np.random.default_rng()
        self._examiner = AttentionChecks(folder.config, folder.db.signing_key, self._rng)
        self._known: tuple[int, Matchmaker] | None = None

    def show(self, voter: str) -> Screen:
        """The voter's open pair, or else a new one."""
        with self._db.write() as connection:
            return self._deal(connection, self._gate.admit(connection, voter))

    def vote(
        self, voter: str, token: object, choice: str, remark: Feedback | None = None
    ) -> Screen:
        """Record one of ``OUTCOMES``, or a ``SKIP``, and say what the voter sees next."""
        with self._db.write() as connection:
            entry = self._gate.admit(connection, voter)
            battle = votes.own_battle(connection, entry.voter_id, token, "pool")
            receipt = votes.status_if_closed(connection, battle, choice)
            if receipt is None and entry.stop:
                receipt = VoteStatus.NOT_OPEN
            check = None if battle else self._own_check(connection, entry, token)
            is_new = receipt is None or bool(check and check.answer is None)
            if check:
                receipt = self._mark(connection, entry, check, choice, remark)
            elif receipt is None:
                assert battle
                receipt = self._record(connection, battle, choice, remark)
            screen = self._reveal(connection, entry, battle or check, receipt)
            screen = screen or self._deal(connection, entry, anew=is_new and receipt in _MOVES_ON)
            if receipt is VoteStatus.SAVED:
                screen = undo.offered(screen, entry, token)
            elif (
                receipt is VoteStatus.TOO_SOON and not self._rules.reveal
            ):  # as after a double click
                screen = undo.offered(screen, entry, self._last_answer(connection, entry))
        return replace(screen, receipt=receipt)

    def undo(self, voter: str, token: object) -> Screen:
        """Take back the voter's last answer, which ``token`` names, and show that pair again."""
        with self._db.write() as connection:
            entry = self._gate.admit(connection, voter)
            battle = votes.own_battle(connection, entry.voter_id, token, "pool")
            check = None if battle else self._own_check(connection, entry, token)
            last, receipt = self._last_answer(connection, entry), VoteStatus.UNDONE
            matchmaker = self._matchmaker(connection)
            if check and check.token == last and not (entry.barred or self._rules.reveal):
                undo.not_finished(connection, entry)
                attention_checks.reopen(connection, check)
            elif battle and (again := undo.take_back(connection, entry, battle, last)):
                matchmaker.undone(battle)
                matchmaker.opened(again)
            else:
                receipt = undo.refusal(battle)
            return replace(self._deal(connection, entry), receipt=receipt)

    def _record(
        self, connection: Connection, battle: StoredBattle, choice: str, remark: Feedback | None
    ) -> VoteStatus:
        if self._is_too_soon(battle):
            return VoteStatus.TOO_SOON
        self._matchmaker(connection).closed(battle, voted=choice != SKIP)
        return votes.cast(connection, battle, choice, remark, reveal=self._rules.reveal)

    def _mark(
        self,
        connection: Connection,
        entry: VoterAccess,
        check: AttentionCheck,
        choice: str,
        remark: Feedback | None,
    ) -> VoteStatus:
        """A check item answers each click as a battle would."""
        if check.answer == SKIP or (entry.stop and check.answer is None):
            return VoteStatus.NOT_OPEN
        if check.answer:
            return VoteStatus.SAVED if check.answer == choice else VoteStatus.ALREADY_VOTED
        if self._is_too_soon(check):
            return VoteStatus.TOO_SOON
        attention_checks.answer(connection, check, choice)
        return votes.receipt_for(choice, remark)

    def _is_too_soon(self, pair: StoredBattle | AttentionCheck) -> bool:
        return 0 <= time.time() - pair.created_at < self._rules.click_guard_seconds

    def _own_check(
        self, connection: Connection, entry: VoterAccess, token: object
    ) -> AttentionCheck | None:
        met = self._examiner.met(connection, entry.voter_id)
        return next((check for check in met if check.token == token), None)

    def _last_answer(self, connection: Connection, entry: VoterAccess) -> str:
        met = self._examiner.met(connection, entry.voter_id)
        return undo.last_answer(connection, entry.voter_id, met)

    def _reveal(
        self,
        connection: Connection,
        entry: VoterAccess,
        pair: StoredBattle | AttentionCheck | None,
        receipt: VoteStatus,
    ) -> Screen | None:
        if not self._rules.reveal or receipt is not VoteStatus.SAVED:
            return None
        if isinstance(pair, AttentionCheck):
            return replace(check_screen(pair, entry.standing.votes), was_check=True)
        return votes.revealed(connection, pair, receipt)

    def _deal(self, connection: Connection, entry: VoterAccess, *, anew: bool = False) -> Screen:
        """``anew`` says that the voter has just left a pair, so any open one was waiting unseen."""
        voter_id = entry.voter_id
        history = battles.history(connection, voter_id)
        votes_cast = sum(row[4] == "voted" for row in history)
        entry = entry.having(votes_cast)
        if ending := self._gate.ending(connection, entry):
            return Screen(votes_cast, ending=ending)
        matchmaker = self._matchmaker(connection)
        battle = battles.still_open(connection, voter_id, "pool")
        while battle and not matchmaker.offers(battle):
            battles.close(connection, battle, "skipped")
            battle = battles.still_open(connection, voter_id, "pool")
        met = self._examiner.met(connection, voter_id)
        waiting = [pair for pair in (*(c for c in met if c.answer is None), battle) if pair]
        pair = max(waiting, key=lambda pair: pair.created_at, default=None)
        if pair and anew:
            _restart_clock(connection, pair)
        if pair is None and not matchmaker.is_empty:
            pair = self._examiner.issue_if_due(connection, voter_id, met, votes_cast)
        if pair is None:
            matchmaker.chances.follow(connection)
            draw = matchmaker.draw(history, time.time())
            if draw:
                pair = battles.begin(connection, voter_id, draw)
                matchmaker.opened(pair)
            elif matchmaker.is_empty or not (
                pair := self._examiner.issue_if_owed(connection, voter_id, met)
            ):
                ending = self._gate.ending(connection, entry, exhausted=not matchmaker.is_empty)
                return Screen(votes_cast, pool_is_empty=matchmaker.is_empty, ending=ending)
        if isinstance(pair, AttentionCheck):
            return check_screen(pair, votes_cast)
        return Screen(votes_cast, pair.token, tuple(battles.exchanges(connection, pair)))

    def _matchmaker(self, connection: Connection) -> Matchmaker:
        current = content_version(connection)
        if self._known is None or self._known[0] != current:
            entries, voted = pool.entries(connection), pool.voted(connection)
            self._known = current, Matchmaker(entries, voted, self._rng)
        self._db.on_rollback(self._known[1].savepoint())
        return self._known[1]


def _restart_clock(connection: Connection, pair: StoredBattle | AttentionCheck) -> None:
    """The click guard and the time taken both run from when a pair comes back."""
    if isinstance(pair, AttentionCheck):
        attention_checks.restart_clock(connection, pair)
    else:
        battles.restart_clock(connection, pair)
