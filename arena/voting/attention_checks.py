"""When a voter is due a check item, and which."""

import hmac
import math

import numpy as np

from arena.config import Config
from arena.store import attention_checks
from arena.store.attention_checks import AttentionCheck
from arena.store.battles import Exchange
from arena.store.engine.database import Connection
from arena.voting.votes import Screen


class AttentionChecks:
    """A voter's votes fall into equal stretches, each with one item at a place of its own."""

    def __init__(self, config: Config, key: str, rng: np.random.Generator) -> None:
        self._items, self._key, self._rng = config.checks.items, key.encode(), rng
        rate, self._quota = config.checks.rate, config.study.quota
        self._share = len(self._items) if rate else 0
        self._stretch = 1 / rate if rate else math.inf
        if self._quota and self._share:
            self._share = min(self._share, max(1, math.ceil(round(self._quota * rate, 9))))
            self._stretch = self._quota / self._share

    def met(self, connection: Connection, voter_id: int) -> list[AttentionCheck]:
        """All that the voter has been set. It costs no query where there are no items."""
        return attention_checks.of_voter(connection, voter_id) if self._share else []

    def issue_if_due(
        self, connection: Connection, voter_id: int, met: list[AttentionCheck], votes_cast: int
    ) -> AttentionCheck | None:
        if len(met) >= self._share:
            return None
        # Derived rather than drawn, so that reloading does not move it.
        digest = hmac.digest(self._key, f"check {voter_id} {len(met)}".encode(), "sha256")
        place = (len(met) + int.from_bytes(digest[:4]) / 2**32) * self._stretch
        return self._set(connection, voter_id, met) if place < votes_cast + 1 else None

    def issue_if_owed(
        self, connection: Connection, voter_id: int, met: list[AttentionCheck]
    ) -> AttentionCheck | None:
        """A voter who runs out of pairs still meets their quota's share."""
        owed = self._quota is not None and len(met) < self._share
        return self._set(connection, voter_id, met) if owed else None

    def _set(
        self, connection: Connection, voter_id: int, met: list[AttentionCheck]
    ) -> AttentionCheck:
        seen = {check.item["name"] for check in met}
        unseen = [name for name in self._items if name not in seen]
        name = unseen[self._rng.integers(len(unseen))]
        item = self._items[name]
        if item.responses and item.press:
            (a, b), expected = item.responses, str(item.press)
        elif self._rng.random() < 0.5:
            a, b, expected = str(item.better), str(item.worse), "model_a"
        else:
            a, b, expected = str(item.worse), str(item.better), "model_b"
        shown = {"name": name, "prompt": item.prompt, "response_a": a, "response_b": b}
        return attention_checks.begin(
            connection, voter_id, shown | {"instruction": bool(item.press)}, expected
        )


def check_screen(check: AttentionCheck, votes_cast: int) -> Screen:
    shown = Exchange(*(check.item[part] for part in ("prompt", "response_a", "response_b")))
    return Screen(votes_cast, check.token, (shown,))
