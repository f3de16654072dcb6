"""The models that an application names in a vote, and the contestants that those names mean."""

from collections.abc import Sequence
from typing import NamedTuple

from arena.analysis.columns import nearest
from arena.application.fields import SentVote
from arena.errors import ArenaError
from arena.files.options import MAX_MODELS
from arena.files.values import folded
from arena.folder import Folder
from arena.store import content, contestants
from arena.store.engine.database import Connection, content_version
from arena.text import quoted
from ratings.internal import Note


class SentModel(NamedTuple):
    name: str
    """The contestant's, which may carry a version."""
    id: int
    """0 if it is not stored."""


class SentModels:
    """Finds the contestants that a vote names. A name that is known costs no query."""

    def __init__(self, folder: Folder) -> None:
        self._db, self._config = folder.db, folder.config
        self._known: dict[str, SentModel] = {}
        self._version = -1

    def refresh(self, connection: Connection) -> None:
        """Call it first in each transaction, as a model may have got a new version."""
        if self._version != (version := content_version(connection)):
            self._known, self._version = {}, version
        self._db.on_rollback(self._known.clear)

    def check(self, connection: Connection, vote: SentVote) -> tuple[list[SentModel], list[Note]]:
        """Contestants A and B, and notes on what their names were taken to mean."""
        typed = vote.model_a, vote.model_b
        a, b = models = [self._find(connection, name) for name in typed]
        if a.name == b.name:
            raise ArenaError(
                f"model_a and model_b both mean {quoted(a.name)}, so nothing was stored. A name "
                "means its current version; add (v1) to it for the first.",
                code="same_model",
                model=a.name,
            )
        notes = [
            Note(f"{quoted(name)} is now {quoted(found)}.", code="current_version", model=found)
            for name, (found, _) in zip(typed, models, strict=True)
            if not name.startswith(found)
        ]
        if new := [model.name for model in models if not model.id]:
            notes += self._check_new(connection, new)
        return models, notes

    def store(self, connection: Connection, models: Sequence[SentModel]) -> list[int]:
        """The ids of checked models, after adding any that is new."""
        return [id_ or content.contestant_ids(connection, [name])[name] for name, id_ in models]

    def _find(self, connection: Connection, typed: str) -> SentModel:
        if typed not in self._known:
            stored = contestants.all_contestants(connection)
            name = contestants.meant_by(stored, typed)
            model = SentModel(name, next((one.id for one in stored if one.name == name), 0))
            if not model.id:
                return model
            self._known[typed] = model
        return self._known[typed]

    def _check_new(self, connection: Connection, names: Sequence[str]) -> list[Note]:
        notes, aliases = [], self._config.aliases
        known = {*content.contestant_ids(connection), *aliases, *aliases.values()}
        for name in names:
            if name not in known:
                _check_new_model(name, known)
                if name not in self._config.models:
                    said = f"The model {quoted(name)} is new to this arena."
                    said += nearest(name, sorted(known))
                    notes.append(Note(said, code="new_model", model=name))
                known.add(name)
        return notes


def _check_new_model(name: str, known: set[str]) -> None:
    """As in an import, a name that is nearly another's may be one model or two."""
    if len(known) >= MAX_MODELS:
        fact = f"This arena has its limit of {MAX_MODELS:,} models. Check the name {quoted(name)}."
        raise ArenaError(fact, code="too_many_models", limit=MAX_MODELS)
    if alike := sorted(other for other in known if folded(other) == folded(name)):
        raise ArenaError(
            f"{quoted(name)} differs from {quoted(alike[0])} only in letter case, spacing or a "
            "last mark. Spell one model one way, or give two models clearly different names.",
            code="similar_model_names",
            value=name,
        )
