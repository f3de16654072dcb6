"""Recording a vote that was cast in an application, once however often it is sent."""

import hmac
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from arena.application.answers import AnswerReader
from arena.application.fields import SentVote
from arena.application.models import SentModel, SentModels
from arena.application.texts import SentTexts
from arena.application.voters import KnownVoters
from arena.domain import SENT_BY_JUDGES, SENT_BY_PEOPLE, Answer
from arena.errors import ArenaError
from arena.files.addresses import may_hold_addresses, without_addresses
from arena.folder import Folder
from arena.store import feedback, judges, sent_votes, study
from arena.store.engine.database import Connection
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
        self._models = SentModels(folder)
        self._receipt_key = hmac.digest(self._key.encode(), b"receipt", "sha256")
        self._sources: dict[str, int] = {}
        """Ids by name, which spare most votes a query."""

    def record(self, votes: Sequence[SentVote]) -> list[RecordedVote | ArenaError]:
        """What became of each vote. One that is refused does not stop the others."""
        with self._db.write() as connection:
            self._models.refresh(connection)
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
            models, notes = self._models.check(connection, vote)
            self._texts.check(vote)
            access = self._admit(connection, vote)  # last, as it alone writes
        except ArenaError as refusal:
            return refusal
        battle_id = self._store(connection, vote, models, answer, access)
        sent_votes.add_receipt(connection, key, digest, battle_id)
        return RecordedVote(battle_id, new=True, notes=tuple(notes))

    def _store(
        self,
        connection: Connection,
        vote: SentVote,
        models: Sequence[SentModel],
        answer: Answer,
        access: VoterAccess,
    ) -> int:
        a, b = self._models.store(connection, models)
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

    def _source(self, connection: Connection, *, by_people: bool) -> int:
        """The first vote fixes the plan: a person's as on the page, an LLM's as in an import."""
        name = SENT_BY_PEOPLE if by_people else SENT_BY_JUDGES
        if name not in self._sources:
            if by_people or self._config.study.planned_votes:
                study.store_plan(connection, self._config.study)
            self._sources[name] = sent_votes.source(connection, name)
            self._db.on_rollback(self._sources.clear)
        return self._sources[name]

    def _attributes(self, vote: SentVote) -> dict[str, Any]:
        own = dict(vote.attributes)
        for name, value in own.items():
            if isinstance(value, str) and may_hold_addresses(name):
                own[name] = without_addresses(value, self._key)
        return (
            own | {"anony": vote.blind} | ({"llm_judge": vote.llm_judge} if vote.llm_judge else {})
        )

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
