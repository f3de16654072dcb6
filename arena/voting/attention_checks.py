"""Attention checks: pairs with a known answer, and when a voter is due one."""

import hmac
import math

import numpy as np

from arena.config import Config
from arena.domain import SKIP, Answer, Exchange, Feedback
from arena.store import attention_checks
from arena.store.attention_checks import AttentionCheck
from arena.store.engine.database import Connection
from arena.voting.pairs import Pair
from arena.voting.screen import VoteScreen


class CheckPair(Pair):
    """An attention check, which answers each click as a battle would.

    It is passed by the direction of the answer on the deciding criterion, whatever its strength.
    The worse response may well be the more concise, so the other criteria have no right answer.
    """

    def __init__(self, connection: Connection, check: AttentionCheck, *, reveal: bool) -> None:
        self._connection, self.check, self.reveals = connection, check, reveal
        self.token, self.created_at = check.token, check.created_at
        self.state = {None: "open", SKIP: "skipped"}.get(check.answer, "voted")

    def exchanges(self) -> tuple[Exchange, ...]:
        item = self.check.item
        return (Exchange(item["prompt"], item["response_a"], item["response_b"]),)

    def stored_answer(self) -> Answer:
        return self.check.stored_answer

    def answer(self, answer: Answer) -> None:
        attention_checks.answer(self._connection, self.check, answer)

    def add_feedback(self, sent: Feedback) -> None:
        attention_checks.add_feedback(self._connection, self.check, sent)

    def reopen(self) -> None:
        attention_checks.reopen(self._connection, self.check)

    def restart_clock(self) -> None:
        attention_checks.restart_clock(self._connection, self.check)

    def revealed(self, votes_cast: int) -> VoteScreen:
        return VoteScreen(votes_cast, self.token, self.exchanges(), was_check=True)


class AttentionChecks:
    """Inserts one attention check at a pseudo-random place in each block of 1/rate votes."""

    def __init__(self, config: Config, key: str, rng: np.random.Generator) -> None:
        self._items, self._key, self._rng = config.checks.items, key.encode(), rng
        self._reveal = config.voting.reveal
        rate, self._quota = config.checks.rate, config.study.quota
        self._per_voter = len(self._items) if rate else 0
        self._block = 1 / rate if rate else math.inf
        if self._quota and self._per_voter:
            self._per_voter = min(self._per_voter, max(1, math.ceil(round(self._quota * rate, 9))))
            self._block = self._quota / self._per_voter

    def shown_to(self, connection: Connection, voter_id: int) -> list[CheckPair]:
        """The voter's checks so far. It costs no query in an arena that has none."""
        stored = attention_checks.of_voter(connection, voter_id) if self._per_voter else []
        return [CheckPair(connection, check, reveal=self._reveal) for check in stored]

    def progress(self, connection: Connection, voter_id: int) -> tuple[int, list[CheckPair]]:
        """How many checks the voter has been shown, and those still open. Most votes read none."""
        if not self._per_voter:
            return 0, []
        shown, answered = attention_checks.tally(connection, voter_id)
        checks = self.shown_to(connection, voter_id) if answered < shown else []
        return shown, [check for check in checks if check.state == "open"]

    def issue_if_due(
        self, connection: Connection, voter_id: int, shown: int, votes_cast: int
    ) -> CheckPair | None:
        if shown >= self._per_voter:
            return None
        # Derived rather than drawn, so that reloading does not move it.
        digest = hmac.digest(self._key, f"check {voter_id} {shown}".encode(), "sha256")
        place = (shown + int.from_bytes(digest[:4]) / 2**32) * self._block
        return self._issue(connection, voter_id) if place < votes_cast + 1 else None

    def issue_if_owed(self, connection: Connection, voter_id: int, shown: int) -> CheckPair | None:
        """A check for a voter who has run out of pairs before their quota's share of checks."""
        owed = self._quota is not None and shown < self._per_voter
        return self._issue(connection, voter_id) if owed else None

    def _issue(self, connection: Connection, voter_id: int) -> CheckPair:
        seen = {pair.check.item["name"] for pair in self.shown_to(connection, voter_id)}
        unseen = [name for name in self._items if name not in seen]
        name = unseen[self._rng.integers(len(unseen))]
        item = self._items[name]
        if item.responses and item.press:
            (a, b), expected = item.responses, str(item.press)
        elif self._rng.random() < 0.5:
            a, b, expected = str(item.better), str(item.worse), "model_a"
        else:
            a, b, expected = str(item.worse), str(item.better), "model_b"
        stored = {"name": name, "prompt": item.prompt, "response_a": a, "response_b": b}
        about = {"instruction": bool(item.press), "attributes": item.attributes}
        check = attention_checks.begin(connection, voter_id, stored | about, expected)
        return CheckPair(connection, check, reveal=self._reveal)
