"""The vote and the undo, which are the same for pool and live voting."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Generic, TypeVar

from arena.config.schema import FeedbackSettings
from arena.domain import SKIP, Answer, Feedback
from arena.folder import Folder
from arena.store import attention_checks, battles, study, voters
from arena.store.engine.database import Connection
from arena.text import clean_text
from arena.voting.ballot import Ballot
from arena.voting.eligibility import FOR_EVERYONE, Eligibility, StopReason, VoterAccess
from arena.voting.pairs import Pair
from arena.voting.screen import Refusal, VoteScreen, VoteStatus

MAX_COMMENT = 1000

PairT = TypeVar("PairT", bound=Pair)


class VotingMode(ABC, Generic[PairT]):
    """The base of pool and live voting. A voter is named by the hash of their browser's token.

    Each call is one transaction, so what it returns is on disk, and calls never interleave.
    """

    def __init__(self, folder: Folder) -> None:
        self._db, self._config = folder.db, folder.config
        self._eligibility = Eligibility(folder.config)
        self._ballot = Ballot(folder.config)
        self._reveal = folder.config.voting.reveal
        self._plan_is_stored = False

    def show(self, voter: str) -> VoteScreen:
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            return self._with_undo(connection, access, self._screen(connection, access))

    def vote(self, voter: str, token: object, answer: Answer) -> VoteScreen:
        """Record the answer to the pair that ``token`` names, and give the next screen."""
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            pair = self._find(connection, access.voter_id, token)
            recorded = False
            if not pair or pair.state != "open" or access.stop:
                status = _status_if_closed(pair, answer)
                if pair and access.barred in (None, StopReason.FINISHED, *FOR_EVERYONE):
                    _keep_late_feedback(pair, answer, status)
            elif obstacle := self._obstacle(connection, pair, token, answer):
                status = obstacle
            else:
                answer = self._ballot.checked(answer)
                if answer.choice != SKIP and not self._plan_is_stored:
                    self._store_plan(connection)
                pair.answer(answer)
                if answer.feedback:
                    pair.add_feedback(answer.feedback)
                status, recorded = _status_of(answer), True
            saved = pair if status is VoteStatus.SAVED else None
            if saved and saved.reveals:
                votes_cast = battles.votes_of(connection, access.voter_id)
                self._eligibility.end_study_if_last(connection, access.with_votes(votes_cast))
                screen = self._revealed(connection, saved, votes_cast)
                return replace(screen, status=status, recorded=recorded)
            screen = self._screen(connection, access, moved_on=recorded)
            screen = replace(screen, status=status, recorded=recorded)
            if saved and recorded:
                return screen if _is_final(access, screen) else replace(screen, undo=saved.token)
            # After a skip, Undo would seem to take the skip back.
            skipped = status in (VoteStatus.SKIPPED, VoteStatus.REPORTED)
            return screen if skipped else self._with_undo(connection, access, screen)

    def undo(self, voter: str, token: object) -> VoteScreen:
        """Take back the voter's last answer, which ``token`` names, and show that pair again."""
        with self._db.write() as connection:
            access = self._eligibility.admit(connection, voter)
            pair = self._find(connection, access.voter_id, token)
            status, undone = VoteStatus.TOO_LATE, None
            if pair and pair.state == "undone":
                status, undone = VoteStatus.ALREADY_UNDONE, pair.stored_answer()
            elif pair and self._may_undo(connection, access, pair):
                if access.state.finished_at:
                    voters.update(connection, access.voter_id, finished_at=None)
                status, undone = VoteStatus.UNDONE, pair.stored_answer()
                pair.reopen()
            screen = self._screen(connection, access)
            is_back = pair and undone and pair.exchanges() == screen.exchanges
            return replace(screen, status=status, undone=undone if is_back else None)

    def _revealed(self, connection: Connection, pair: PairT, votes_cast: int) -> VoteScreen:
        return pair.revealed(votes_cast)

    def _store_plan(self, connection: Connection) -> None:
        """Fix the study's plan with its first vote. Later votes need not ask the database."""
        study.store_plan(connection, self._config.study)
        self._plan_is_stored = True
        self._db.on_rollback(lambda: setattr(self, "_plan_is_stored", False))

    def _with_undo(
        self, connection: Connection, access: VoterAccess, screen: VoteScreen
    ) -> VoteScreen:
        """The screen, offering the voter's last answer if that can be taken back."""
        pair = self._find(connection, access.voter_id, _last_answered(connection, access.voter_id))
        if not pair or _is_final(access, screen):
            return screen
        return replace(screen, undo=pair.token if self._may_undo(connection, access, pair) else "")

    def _may_undo(self, connection: Connection, access: VoterAccess, pair: PairT) -> bool:
        final = access.barred or pair.reveals or pair.state != "voted"
        return not final and pair.token == _last_answered(connection, access.voter_id)

    @abstractmethod
    def _find(self, connection: Connection, voter_id: int, token: object) -> PairT | None:
        """The voter's own pair with this token."""

    @abstractmethod
    def _obstacle(
        self, connection: Connection, pair: PairT, token: object, answer: Answer
    ) -> VoteStatus | None:
        """Why an open pair cannot take this answer yet, if it cannot."""

    @abstractmethod
    def _screen(
        self, connection: Connection, access: VoterAccess, *, moved_on: bool = False
    ) -> VoteScreen:
        """The voter's screen now. ``moved_on`` says that they have just answered a pair."""


def checked_feedback(sent: Feedback, rules: FeedbackSettings) -> Feedback | None:
    """The feedback to store, or None if it is empty. Raises ``Refusal``."""
    comment = clean_text(sent.comment.strip())
    if len(comment) > MAX_COMMENT:
        raise Refusal("comment_too_long", length=len(comment), limit=MAX_COMMENT)
    if sent.reported:
        return Feedback((), comment, reported=True)
    if any(one not in rules.reasons for one in sent.reasons) or (comment and not rules.comments):
        raise Refusal("feedback_not_offered")
    reasons = tuple(reason for reason in rules.reasons if reason in sent.reasons)
    return Feedback(reasons, comment) if reasons or comment else None


def _status_if_closed(pair: Pair | None, answer: Answer) -> VoteStatus:
    """The status of an answer that cannot be recorded. One sent again gets its first status."""
    if pair and pair.state == "skipped" and answer.choice == SKIP:
        return _status_of(answer)
    if not pair or pair.state != "voted":
        return VoteStatus.NOT_OPEN
    same = pair.stored_answer().preferences == answer.preferences
    return VoteStatus.SAVED if same else VoteStatus.ALREADY_VOTED


def _keep_late_feedback(pair: Pair, answer: Answer, status: VoteStatus) -> None:
    """Store what came with an answer to a closed pair. Reasons hold only for the vote stored."""
    if answer.feedback and pair.state not in ("open", "undone"):
        kept = (
            answer.feedback if status is VoteStatus.SAVED else replace(answer.feedback, reasons=())
        )
        if kept != Feedback():
            pair.add_feedback(kept)


def _is_final(access: VoterAccess, screen: VoteScreen) -> bool:
    """A completion code, like a name, cannot be taken back once it has been shown."""
    return bool(access.barred or (screen.ending and screen.ending.code))


def _status_of(answer: Answer) -> VoteStatus:
    if answer.choice != SKIP:
        return VoteStatus.SAVED
    reported = answer.feedback and answer.feedback.reported
    return VoteStatus.REPORTED if reported else VoteStatus.SKIPPED


def _last_answered(connection: Connection, voter_id: int) -> str:
    """The token of the voter's latest vote or answer to an attention check."""
    token, vote_id = battles.last_vote(connection, voter_id) or ("", 0)
    check = attention_checks.answered_after(connection, voter_id, vote_id)
    return check.token if check else token
