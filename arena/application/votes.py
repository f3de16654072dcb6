"""Recording a vote that was cast in an application, once however often it is sent."""

import hmac
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from arena.analysis.columns import nearest
from arena.application.answers import AnswerReader
from arena.application.fields import SentVote
from arena.application.texts import SentTexts
from arena.application.voters import KnownVoters
from arena.domain import SENT_BY_JUDGES, SENT_BY_PEOPLE, Answer
from arena.errors import ArenaError
from arena.files.addresses import may_hold_addresses, without_addresses
from arena.files.options import MAX_MODELS
from arena.files.values import folded
from arena.folder import Folder
from arena.store import content, contestants, feedback, judges, sent_votes, study
from arena.store.engine.database import Connection, content_version
from arena.text import quoted
from arena.voting.eligibility import Eligibility, StopReason, VoterAccess
from ratings.internal import Note


class RecordedVote(NamedTuple):
    battle_id: int
    new: bool
    """False if it was there already."""
    notes: tuple[Note, ...] = ()
    """On what its names were taken to mean. A retry has none."""


class VoteRecorder:
    """Records the votes that an application sends.

    Each call is one transaction, so what it returns is on disk. Threads may share one.
    """

    def __init__(self, folder: Folder, voters: KnownVoters) -> None:
        self._db, self._config, self._key = folder.db, folder.config, folder.db.signing_key
        self._voters, self._eligibility = voters, Eligibility(folder.config)
        self._answers, self._texts = AnswerReader(folder.config), SentTexts(folder.db)
        self._receipt_key = hmac.digest(self._key.encode(), b"receipt", "sha256")
        self._models: dict[str, int] = {}
        self._sources: dict[str, int] = {}
        """These two spare most votes a query. What is stored keeps its id."""
        self._meant: dict[str, str] = {}
        self._version = -1
        """The content's version when those were read. A model's new version changes it."""

    def record(self, votes: Sequence[SentVote]) -> list[RecordedVote | ArenaError]:
        """What became of each vote. One that is refused does not stop the others."""
        with self._db.write() as connection:
            self._db.on_rollback(self._forget_ids)
            if self._version != (version := content_version(connection)):
                self._meant, self._version = {}, version
            if any(vote.prompt or vote.prompt_id for vote in votes):
                self._texts.refresh(connection)
            return [self._record(connection, vote) for vote in votes]

    def _record(self, connection: Connection, vote: SentVote) -> RecordedVote | ArenaError:
        # Without defaults, a retry stays the same after a release has added a field.
        whole = json.dumps(vote.model_dump(exclude_defaults=True), sort_keys=True)
        key, digest = self._hash(f"id {vote.id}"), self._hash(f"vote {whole}")
        try:
            # Before any rule, as a vote that was taken stays taken when the study moves on.
            if earlier := sent_votes.receipt(connection, key):
                return _repeated(vote, digest, *earlier)
            answer = self._answers.read(vote)
            self._check_judge(connection, vote.llm_judge)
            vote, notes = self._with_versions(connection, vote)
            notes += self._check_models(connection, vote)
            self._texts.check(vote)
            access = self._admit(connection, vote)  # last, as it alone writes
        except ArenaError as refusal:
            return refusal
        battle_id = self._store(connection, vote, answer, access)
        sent_votes.add_receipt(connection, key, digest, battle_id)
        return RecordedVote(battle_id, new=True, notes=tuple(notes))

    def _store(
        self, connection: Connection, vote: SentVote, answer: Answer, access: VoterAccess
    ) -> int:
        if not self._models.keys() >= {vote.model_a, vote.model_b}:
            self._models = content.contestant_ids(connection, (vote.model_a, vote.model_b))
        a, b = self._models[vote.model_a], self._models[vote.model_b]
        prompt_id, responses = self._texts.store(connection, vote, (a, b))
        battle = {
            "contestant_a_id": a,
            "contestant_b_id": b,
            "voter_id": access.voter_id or None,
            "prompt_id": prompt_id,
            "source_id": self._source(connection, by_people=not vote.llm_judge),
            "attributes": self._attributes(vote),
        }
        battle_id = sent_votes.add(connection, battle, responses, answer, blind=vote.blind)
        if answer.feedback:
            feedback.add(connection, battle_id, answer.feedback)
        if access.voter_id and vote.blind:  # this may have been their last vote, and so the study's
            self._eligibility.ending(connection, access.with_votes(access.state.votes + 1))
        return battle_id

    def _admit(self, connection: Connection, vote: SentVote) -> VoterAccess:
        """An LLM is no voter, and only the close of the study stops it."""
        access, rules = self._voters.admit(connection, vote.voter, vote.consent), self._config.study
        if vote.llm_judge:
            if self._eligibility.is_closed(access):
                raise self._voters.refusal(StopReason.CLOSED)
        elif not vote.voter and (rules.quota or rules.consent or rules.access != "open"):
            fact = (
                "This study admits, asks or counts each voter, so nothing was stored. Give voter."
            )
            raise ArenaError(fact, code="voter_needed")
        elif access.stop:
            raise self._voters.refusal(access.stop)
        return access

    def _check_judge(self, connection: Connection, name: str | None) -> None:
        if name:
            fix = "Give llm_judge another name."
            judges.refuse_own_names(connection, self._config.judges, [name], fix)

    def _with_versions(self, connection: Connection, vote: SentVote) -> tuple[SentVote, list[Note]]:
        typed = vote.model_a, vote.model_b
        meant = self._meant
        if not meant.keys() >= {*typed}:
            stored = contestants.all_contestants(connection)
            meant = {name: contestants.meant_by(stored, name) for name in typed}
            known = {one.name for one in stored}
            self._meant |= {name: found for name, found in meant.items() if found in known}
        a, b = (meant[name] for name in typed)
        if a == b:
            fact = f"model_a and model_b both mean {quoted(a)}, so nothing was stored. A name "
            fact += "means its current version; add (v1) to it for the first."
            raise ArenaError(fact, code="same_model", model=a)
        notes = [
            Note(f"{quoted(name)} is now {quoted(found)}.", code="current_version", model=found)
            for name, found in zip(typed, (a, b), strict=True)
            if not name.startswith(found)
        ]
        return vote.model_copy(update={"model_a": a, "model_b": b}), notes

    def _check_models(self, connection: Connection, vote: SentVote) -> list[Note]:
        notes = []
        if not self._models.keys() >= {vote.model_a, vote.model_b}:
            aliases = self._config.aliases
            known = {*content.contestant_ids(connection), *aliases, *aliases.values()}
            for name in (vote.model_a, vote.model_b):
                if name not in known:
                    _check_new_model(name, known)
                    if name not in self._config.models:
                        said = f"The model {quoted(name)} is new to this arena."
                        said += nearest(name, sorted(known))
                        notes.append(Note(said, code="new_model", model=name))
                    known.add(name)
        return notes

    def _source(self, connection: Connection, *, by_people: bool) -> int:
        """The first vote fixes the plan: a person's as on the page, an LLM's as in an import."""
        name = SENT_BY_PEOPLE if by_people else SENT_BY_JUDGES
        if name not in self._sources:
            if by_people or self._config.study.planned_votes:
                study.store_plan(connection, self._config.study)
            self._sources[name] = sent_votes.source(connection, name)
        return self._sources[name]

    def _attributes(self, vote: SentVote) -> dict[str, Any]:
        own = dict(vote.attributes)
        for name, value in own.items():
            if isinstance(value, str) and may_hold_addresses(name):
                own[name] = without_addresses(value, self._key)
        return (
            own | {"anony": vote.blind} | ({"llm_judge": vote.llm_judge} if vote.llm_judge else {})
        )

    def _forget_ids(self) -> None:
        self._models, self._sources, self._meant = {}, {}, {}

    def _hash(self, text: str) -> str:
        return hmac.digest(self._receipt_key, text.encode(), "sha256")[:16].hex()


def _repeated(
    vote: SentVote, digest: str, first: str | None, battle_id: int | None
) -> RecordedVote:
    if battle_id is None:
        fact = f"The vote {quoted(vote.id)} was erased with its voter. Do not send it again."
        raise ArenaError(fact, code="vote_erased")
    if digest != first:
        raise ArenaError(
            f"The id {quoted(vote.id)} belongs to a different vote, which stands. Give each vote "
            "an id of its own, and send a retry unchanged.",
            code="vote_id_taken",
            battle_id=battle_id,
        )
    return RecordedVote(battle_id, new=False)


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
