"""An arena's database as a source of votes."""

from arena.analysis.source import VoteSource
from arena.folder import Folder


def ArenaVotes(folder: Folder) -> VoteSource:
    return VoteSource.of(folder)
