"""Pool voting: battles between stored responses, with attention checks among them."""

import time
from dataclasses import replace

import numpy as np

from arena.domain import SKIP, Answer
from arena.folder import Folder
from arena.store import battles, media, pool
from arena.store.battles import StoredBattle
from arena.store.engine.database import Connection, content_version
from arena.voting.attention_checks import AttentionChecks, CheckPair
from arena.voting.eligibility import VoterAccess
from arena.voting.matchmaking import Matchmaker
from arena.voting.media import LISTEN_SECONDS, least_listening
from arena.voting.pairs import BattlePair, Pair, own_battle
from arena.voting.screen import VoteScreen, VoteStatus
from arena.voting.shown_attributes import ShownAttributes
from arena.voting.votes import VotingMode


class PoolPair(BattlePair):
    """A pool battle, which keeps the matchmaker's counts in step with the database."""

    def __init__(
        self, connection: Connection, battle: StoredBattle, matchmaker: Matchmaker, *, reveal: bool
    ) -> None:
        super().__init__(connection, battle, reveal=reveal)
        self._matchmaker = matchmaker

    def answer(self, answer: Answer) -> None:
        self._matchmaker.closed(self.battle, voted=answer.choice != SKIP)
        super().answer(answer)

    def reopen(self) -> None:
        self._matchmaker.undone(self.battle)
        super().reopen()
        self._matchmaker.opened(self.battle)


class PoolVoting(VotingMode[Pair]):
    def __init__(self, folder: Folder, rng: np.random.Generator | None = None) -> None:
        super().__init__(folder)
        self._rng = rng or np.random.default_rng()
        self._checks = AttentionChecks(folder.config, folder.db.signing_key, self._rng)
        self._cached: tuple[int, Matchmaker] | None = None
        self._shown: tuple[int, ShownAttributes] | None = None
        self._has_sounds = False

    def _find(self, connection: Connection, voter_id: int, token: object) -> Pair | None:
        if battle := own_battle(connection, voter_id, token, "pool"):
            return PoolPair(connection, battle, self._matchmaker(connection), reveal=self._reveal)
        checks = self._checks.shown_to(connection, voter_id)
        return next((check for check in checks if check.token == token), None)

    def _obstacle(
        self, connection: Connection, pair: Pair, token: object, answer: Answer
    ) -> VoteStatus | None:
        seconds = time.time() - pair.created_at
        if 0 <= seconds < self._config.voting.click_guard_seconds:
            return VoteStatus.TOO_SOON
        must_listen = answer.choice != SKIP and self._must_listen(connection, pair)
        if must_listen and 0 <= seconds < least_listening(pair.exchanges()):
            return VoteStatus.UNHEARD
        return None

    def _must_listen(self, connection: Connection, pair: Pair) -> bool:
        """A pair that an undo brings back has been heard. It costs no query where none can be."""
        if not (self._has_sounds and isinstance(pair, BattlePair)):
            return False
        return not battles.follows_undo(connection, pair.battle)

    def _screen(
        self, connection: Connection, access: VoterAccess, *, moved_on: bool = False
    ) -> VoteScreen:
        """The voter's open pair, or else a new one."""
        voter_id = access.voter_id
        votes_cast = battles.votes_of(connection, voter_id)
        access = access.with_votes(votes_cast)
        if ending := self._eligibility.ending(connection, access):
            return VoteScreen(votes_cast, ending=ending)
        matchmaker = self._matchmaker(connection)
        n_checks, checks = self._checks.progress(connection, voter_id)
        battle = self._open_battle(connection, voter_id, matchmaker)
        # Two pairs are open only after an undo, and the one that was undone comes first.
        undone = [pair for pair in checks if pair.check.is_undone]
        if pair := next(filter(None, (*undone, battle, *checks)), None):
            if moved_on:  # it has waited unseen behind an undo
                pair.restart_clock()
        elif matchmaker.is_empty:
            return VoteScreen(votes_cast, pool_is_empty=True)
        else:
            pair = (
                self._checks.issue_if_due(connection, voter_id, n_checks, votes_cast)
                or self._new_battle(connection, voter_id, matchmaker)
                or self._checks.issue_if_owed(connection, voter_id, n_checks)
            )
        if pair is None:
            ending = self._eligibility.ending(connection, access, exhausted=True)
            return VoteScreen(votes_cast, ending=ending)
        return VoteScreen(
            votes_cast,
            pair.token,
            pair.exchanges(),
            attributes=self._attributes(connection, pair),
            listen_seconds=LISTEN_SECONDS if self._must_listen(connection, pair) else 0,
        )

    def _revealed(self, connection: Connection, pair: Pair, votes_cast: int) -> VoteScreen:
        return replace(pair.revealed(votes_cast), attributes=self._attributes(connection, pair))

    def _attributes(self, connection: Connection, pair: Pair) -> dict[str, str]:
        """What is shown beside the pair's prompt. It costs no query where nothing is."""
        if not self._config.voting.show:
            return {}
        current = content_version(connection)
        if self._shown is None or self._shown[0] != current:
            self._shown = current, ShownAttributes(connection, self._config)
        shown = self._shown[1]
        if isinstance(pair, CheckPair):
            own = pair.check.item.get("attributes", {})
            return {name: own[name] for name in shown.names if own.get(name)}
        assert isinstance(pair, BattlePair)
        return shown.of_prompt(connection, pair.battle.prompt_id)

    def _open_battle(
        self, connection: Connection, voter_id: int, matchmaker: Matchmaker
    ) -> Pair | None:
        """The voter's open battle. Any that has left the pool is closed on the way."""
        while battle := battles.still_open(connection, voter_id, "pool"):
            if matchmaker.offers(battle):
                return PoolPair(connection, battle, matchmaker, reveal=self._reveal)
            battles.close(connection, battle, "skipped")
        return None

    def _new_battle(
        self, connection: Connection, voter_id: int, matchmaker: Matchmaker
    ) -> Pair | None:
        matchmaker.probabilities.refresh(connection)
        self._db.on_rollback(matchmaker.count_items(connection, time.time()))
        history = matchmaker.history(connection, voter_id)
        if (draw := matchmaker.draw(history, time.time())) is None:
            return None
        battle = battles.begin(connection, voter_id, draw)
        matchmaker.opened(battle)
        return PoolPair(connection, battle, matchmaker, reveal=self._reveal)

    def _matchmaker(self, connection: Connection) -> Matchmaker:
        """The matchmaker for the pool as it is now. A rollback takes its counts back too."""
        current = content_version(connection)
        if self._cached is None or self._cached[0] != current:
            entries, voted = pool.entries(connection), pool.voted(connection)
            each = self._config.study.votes_per_item
            self._cached = current, Matchmaker(entries, voted, self._rng, each)
            self._has_sounds = media.any_sound(connection)
        self._db.on_rollback(self._cached[1].savepoint())
        return self._cached[1]
