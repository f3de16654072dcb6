"""The audit's suspect voters, by their ids in the database."""

from threading import Lock

from arena.analysis.source import Source
from arena.records import VoteSet
from arena.store import oversight
from arena.store.database import Database
from arena.store.labels import pseudonyms
from ratings.internal import suspect_voters

Suspects = dict[int, list[str]]


class SuspectCache:
    """Found once until the votes change. Threads may share one."""

    def __init__(self, source: Source, db: Database) -> None:
        self._source, self._db = source, db
        self._lock = Lock()
        self._latest: tuple[VoteSet, Suspects] | None = None

    def suspects(self) -> Suspects:
        """Why each of them stands out."""
        with self._lock:
            votes = self._source.votes()
            if self._latest is None or self._latest[0] is not votes:
                self._latest = votes, self._find(votes)
            return self._latest[1]

    def _find(self, votes: VoteSet) -> Suspects:
        if votes.frame.empty:
            return {}
        level = self._source.config.ranking.confidence
        evidence = suspect_voters(votes.frame, confidence_level=level).evidence
        if evidence.empty:
            return {}
        with self._db.read() as connection:
            stored = oversight.voter_ids(connection)
        ids = {name: number for number, name in pseudonyms(self._db.signing_key, stored).items()}
        found: Suspects = {}
        for name, reason, detail in evidence[["voter", "reason", "detail"]].itertuples(index=False):
            found.setdefault(ids[name], []).append(f"{reason}: {detail}")
        return found
