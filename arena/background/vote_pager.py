"""An arena's votes a page at a time, while others arrive."""

import time
from typing import Any, NamedTuple

from arena.background.cache import Analyses
from arena.background.results import Results
from arena.store import battles
from arena.store.engine.database import Database


class VotesPage(NamedTuple):
    votes: list[dict[str, Any]]
    cursor: int
    """The id of the last vote that it covers. Ids grow in the order of commits."""
    more: bool


class VotePager:
    """Pagination of an arena's votes.

    One reading of a large arena serves every page that it covers. It blocks, one at a time.
    """

    def __init__(self, results: Results, db: Database) -> None:
        self._results, self._db = results, db
        self._version, self._since = (0, 0, 0), 0.0
        """A reading that began after this time is of this version or a later one."""

    def page(self, after: int, limit: int) -> VotesPage:
        with self._db.read() as connection:
            following = battles.votes_after(connection, after, limit + 1)
        if not (ids := list(following)[:limit]):
            return VotesPage([], after, more=False)
        version = self._db.version()
        if self._version[0] < ids[-1] or self._version[1:] != version[1:]:
            self._version, self._since = version, time.time()
        wanted = tuple(map(following.__getitem__, ids))
        records = self._results.wait_for(Analyses.vote_records, wanted, after=self._since)
        return VotesPage(records, ids[-1], more=len(following) > limit)
