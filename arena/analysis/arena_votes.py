"""``ArenaVotes``: an arena's database as a source of votes."""

from collections.abc import Hashable

import pandas as pd

from arena.analysis.judge_versions import with_judge_versions
from arena.analysis.source import VoteSource
from arena.analysis.stored_texts import StoredTexts
from arena.files.columns import column_name
from arena.folder import Folder
from arena.store import feedback, labels, listings
from arena.store.calls import ended_calls
from arena.store.contestants import all_contestants, versions
from arena.store.frames import vote_set
from arena.vote_set import VoteSet


class ArenaVotes(VoteSource):
    """An arena's database as a source of votes.

    Only ``private`` votes have held-out text, and columns that may identify a person.
    """

    folder: Folder

    def __init__(self, folder: Folder, *, private: bool = False) -> None:
        super().__init__(folder.config)
        self.folder, self._db, self._private = folder, folder.db, private

    def version(self) -> Hashable:
        return self._db.version()

    def _read(self) -> VoteSet:
        config = self.config
        criteria = sorted(config.criteria, key=lambda name: name != config.deciding_criterion)
        shown = {column_name(name) for name in config.voting.show}
        votes = vote_set(
            self._db, private=self._private, study=config.study, criteria=criteria, shown=shown
        )
        with self._db.read() as connection:
            return with_judge_versions(connection, config, votes)

    def _texts_of(self, votes: VoteSet) -> StoredTexts:
        return StoredTexts(votes, self._db, self.config.voting.show)

    def prompt_texts(self) -> tuple[dict[str, str], frozenset[str]]:
        return labels.prompt_texts(self._db)

    def calls(self, *, open_battles: bool) -> pd.DataFrame:
        with self._db.read() as connection:
            return ended_calls(connection, open_battles=open_battles)

    def retired_models(self) -> frozenset[str]:
        """Under their aliases. A merged model is retired once all of its parts are."""
        with self._db.read() as connection:
            stored = all_contestants(connection)
        retired, aliases = {one.name for one in stored if one.retired}, self.config.aliases
        for name, model in self.config.models.items():
            if model.retired:
                retired.update(one.name for one in versions(stored, name))
        active = {aliases.get(one.name, one.name) for one in stored if one.name not in retired}
        return frozenset(aliases.get(name, name) for name in retired) - active

    def reasons(self) -> list[feedback.FeedbackRow]:
        if not feedback.any_reasons(self._db):
            return []
        return [row for row in feedback.recent(self._db, reported=False) if row.reasons]

    def voter_ids(self) -> dict[str, int]:
        with self._db.read() as connection:
            stored = listings.voter_ids(connection)
        names = labels.pseudonyms(self._db.signing_key, stored)
        return {name: number for number, name in names.items()}
