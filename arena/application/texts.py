"""The texts that an application sends: those of a vote, and responses for the pool."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from arena.application.fields import SentResponse, SentVote, turns_of
from arena.errors import ArenaError
from arena.files.read import read_table
from arena.folder import Folder
from arena.importing.prompts import PromptIndex
from arena.importing.run import import_tables
from arena.importing.summary import Imported
from arena.store import content, contestants, imported_texts
from arena.store.content import StoredPrompt, StoredResponse
from arena.store.engine.database import Connection, Database, content_version, mark_changed
from arena.store.imported_texts import IMPORTED
from arena.text import comparable, quoted

RESPONSES_SOURCE = "api responses"


class SentTexts:
    """Stores a vote's texts as an import does: each once, and out of the pool.

    An import reads every prompt first. Here that index is kept from one transaction to the next.
    """

    def __init__(self, db: Database) -> None:
        self._db = db
        self._index: PromptIndex | None = None
        self._version = 0

    def refresh(self, connection: Connection) -> None:
        """Call it first in each transaction in which a vote has a prompt."""
        current = content_version(connection)
        if self._index and self._version == current:
            self._index.catch_up(connection)
        else:
            self._index, self._version = PromptIndex(connection), current
        self._db.on_rollback(lambda: setattr(self, "_index", None))

    def check(self, vote: SentVote) -> None:
        known = None
        if reference := _reference(vote):
            assert self._index
            try:
                known = self._index.named_by(reference, "")
            except ArenaError as error:
                fact = f"The id {quoted(reference)} belongs to several prompts. Give only the text."
                raise ArenaError(fact, code=error.code, id=reference) from None
        if not vote.prompt and len(turns_of(vote.response_a)) > len(known.turns if known else ()):
            fact = (
                "The arena lacks the prompt that these responses answer. Give its text as prompt."
            )
            raise ArenaError(fact, code="prompt_needed")

    def store(
        self, connection: Connection, vote: SentVote, models: Sequence[int]
    ) -> tuple[int | None, list[int]]:
        """The ids of a checked vote's prompt and of its responses, where it has them."""
        if not (vote.prompt or vote.prompt_id):
            return None, []
        index = self._index
        assert index
        named, answered = _prompts(index, vote)
        is_new = not answered.id
        if any(prompt.id for prompt in index.changed):  # it had only an id until now
            mark_changed(connection)
        index.save(connection)
        ids = []
        for model, given in zip(models, (vote.response_a, vote.response_b), strict=True):
            if turns := turns_of(given):
                response = StoredResponse(answered.id, model, None, turns[0], IMPORTED)
                response.follow_ups = turns[1:] or None
                response.id = 0 if is_new else imported_texts.response_id(connection, response)
                if not response.id:
                    content.save(connection, [response])
                ids.append(response.id)
        return named.id, ids


def _reference(vote: SentVote) -> str | None:
    """The prompt's id. With no responses, its text may be one too, as in a votes file."""
    lone = isinstance(vote.prompt, str) and vote.response_a is None
    return vote.prompt_id or (comparable(str(vote.prompt)) if lone else None)


def _prompts(index: PromptIndex, vote: SentVote) -> tuple[StoredPrompt, StoredPrompt]:
    """The prompt that a vote names, and the one that its responses answer."""
    asked, length = turns_of(vote.prompt), len(turns_of(vote.response_a))
    if (reference := _reference(vote)) is None:
        return (found := index.for_texts(asked, None)), found
    named = index.for_vote(reference, "")
    if length or (vote.prompt_id and asked and named.text is None):
        return named, index.for_texts(asked or named.turns[:length], named)
    return named, named


def add_responses(folder: Folder, responses: Sequence[SentResponse]) -> Imported:
    """Import them as a table, all or nothing. Those that are there already are not added again."""
    rows = [
        one.model_dump(exclude={"attributes"}, exclude_none=True) | one.attributes
        for one in responses
    ]
    table = replace(read_table(pd.DataFrame(rows, dtype=object)), name=RESPONSES_SOURCE)
    models, shown = folder.config.models, folder.config.voting.show
    with folder.db.read() as connection:
        stored = contestants.all_contestants(connection)
    meant = {name: contestants.meant_by(stored, name) for name in {one.model for one in responses}}
    return import_tables(
        folder.db, [table], models=models, expect="responses", shown=shown, renamed=meant
    )
