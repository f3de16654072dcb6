"""A battle's images and sounds: who is given them, and how much of a clip must be heard."""

import hmac
from collections.abc import Iterable
from threading import Condition

from cachetools import LRUCache, cached

from arena.domain import Exchange
from arena.folder import Folder
from arena.media.shown import ShownFile, shown_alone, shown_pair
from arena.store import battles
from arena.voting.eligibility import OUTSIDE, Eligibility
from arena.voting.pairs import own_battle

LISTEN_SECONDS = 5.0
"""So much of each clip must be heard before a vote, or all of a shorter one."""
CACHE_BYTES = 32_000_000

_SLACK = 0.8
"""The page counts a clip as heard a moment early, and a voter whom it lets by is never refused."""


def least_listening(exchanges: Iterable[Exchange]) -> float:
    """The seconds in which nobody could have heard these clips, one after another."""
    clips = (file.seconds or 0 for exchange in exchanges for file in exchange.files)
    return _SLACK * sum(min(seconds, LISTEN_SECONDS) for seconds in clips)


class BattleFiles:
    """Gives voters the files of their own battles. It blocks, and threads may share it."""

    def __init__(self, folder: Folder) -> None:
        self._db, self._level = folder.db, folder.config.voting.level_loudness
        self._eligibility = Eligibility(folder.config)
        # The two sides are asked for at once and made together, so neither takes longer.
        latest = LRUCache[object, tuple[ShownFile, ...]](CACHE_BYTES, _size)
        self._files = cached(latest, condition=Condition())(self._make)

    def get(self, voter: str, token: str, side: str) -> ShownFile | None:
        """The file on the side ``a``, ``b`` or ``prompt``, if it is this voter's to see."""
        with self._db.read() as connection:
            access = self._eligibility.look_up(connection, voter)
            battle = own_battle(connection, access.voter_id, token, "pool")
            if not battle or battle.state not in ("open", "voted") or access.barred in OUTSIDE:
                return None
            shown = battles.exchanges(connection, battle)[0]
        return self.of_exchange(token, shown, side)

    def of_exchange(self, token: str, shown: Exchange, side: str) -> ShownFile | None:
        if side == "prompt" and shown.prompt_file:
            return self._files(token, shown.prompt_file.id)[0]
        if side in ("a", "b") and shown.file_a and shown.file_b:
            return self._files(token, shown.file_a.id, shown.file_b.id)[side == "b"]
        return None

    def _make(self, token: str, *ids: int) -> tuple[ShownFile, ...]:
        secret = hmac.digest(self._db.signing_key.encode(), f"media {token}".encode(), "sha256")
        if len(ids) == 1:
            return (shown_alone(self._db, *ids, level=self._level, secret=secret),)
        return shown_pair(self._db, *ids, level=self._level, secret=secret)


def _size(files: tuple[ShownFile, ...]) -> int:
    """A larger pair has the cache to itself, or it would be made again for every range."""
    return min(sum(len(file.content) for file in files), CACHE_BYTES)
