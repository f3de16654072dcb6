"""Queries for the attention checks shown to each voter, and for their results."""

import secrets
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, func, select

from arena.domain import SKIP, Answer, Feedback, Preference
from arena.store.tables import check_items, voters

_AFTER_VOTE = "after_vote"
"""In an answered check's item: the id of the voter's last vote then. A clock could go back."""
_GIVEN = "given"
"""There too: the answer's choice, strength and criteria, which outlast an undo."""


@dataclass(frozen=True)
class AttentionCheck:
    id: int
    token: str
    item: dict[str, Any]
    """``name``, ``prompt``, ``response_a``, ``response_b``, ``instruction`` and ``attributes``."""
    answer: str | None
    seconds: float | None
    created_at: float
    comment: str | None
    reported: bool | None

    @property
    def is_undone(self) -> bool:
        return self.answer is None and _AFTER_VOTE in self.item

    @property
    def stored_answer(self) -> Answer:
        choice, strength, criteria = self.item.get(_GIVEN, (self.answer, None, {}))
        return Answer(choice, None, strength, {n: Preference(**p) for n, p in criteria.items()})


@dataclass(frozen=True)
class CheckResult:
    """One voter's counts. A skipped check is failed. An open or a reported one is neither."""

    passed: int = 0
    failed: int = 0
    failed_instructions: int = 0
    """Those of ``failed`` that said which button to press."""


_OF_VOTER = (
    select(*check_items.c[*AttentionCheck.__dataclass_fields__])
    .where(check_items.c.voter_id == bindparam("voter"))
    .order_by(check_items.c.id)
)
_TALLY = select(func.count(), func.count(check_items.c.answer)).where(
    check_items.c.voter_id == bindparam("voter")
)


def of_voter(connection: Connection, voter_id: int) -> list[AttentionCheck]:
    return [AttentionCheck(*row) for row in connection.execute(_OF_VOTER, {"voter": voter_id})]


def tally(connection: Connection, voter_id: int) -> tuple[int, int]:
    """How many checks the voter has been shown, and how many they have answered."""
    shown, answered = connection.execute(_TALLY, {"voter": voter_id}).one()
    return shown, answered


def begin(
    connection: Connection, voter_id: int, item: dict[str, Any], expected: str
) -> AttentionCheck:
    new = check_items.insert().values(voter_id=voter_id, item=item, expected=expected, **_fresh())
    return AttentionCheck(*connection.execute(new.returning(*_OF_VOTER.selected_columns)).one())


def answer(connection: Connection, check: AttentionCheck, given: Answer) -> None:
    last_vote = connection.scalar(
        select(voters.c.last_vote_id).join(check_items).where(check_items.c.id == check.id)
    )
    whole = given.choice, given.strength, {n: vars(one) for n, one in given.criteria.items()}
    item = check.item | {_AFTER_VOTE: last_vote or 0, _GIVEN: whole}
    seconds = max(0.0, time.time() - check.created_at)
    _update(connection, check, answer=given.choice, seconds=seconds, item=item)


def answered_after(connection: Connection, voter_id: int, vote_id: int) -> AttentionCheck | None:
    """The last check that the voter answered after that vote, even if they have undone it."""
    checks = reversed(of_voter(connection, voter_id))
    return next((check for check in checks if check.item.get(_AFTER_VOTE) == vote_id), None)


def add_feedback(connection: Connection, check: AttentionCheck, sent: Feedback) -> None:
    """Keep a comment or a report. Reasons speak of models, and a check has none."""
    kept = Feedback((), check.comment or "", bool(check.reported)).then(sent)
    _update(connection, check, comment=kept.comment, reported=kept.reported)


def reopen(connection: Connection, check: AttentionCheck) -> None:
    """Clear the answer. The token is new, so a late copy of that answer does not count."""
    _update(connection, check, answer=None, seconds=None, comment=None, reported=None, **_fresh())


def restart_clock(connection: Connection, check: AttentionCheck) -> None:
    _update(connection, check, created_at=time.time())


def results(connection: Connection) -> dict[int, CheckResult]:
    """By voter id, for each voter who has answered any."""
    voter, right = check_items.c.voter_id, check_items.c.answer == check_items.c.expected
    passed = Counter(connection.scalars(select(voter).where(right)))
    # The flag is read here, as PostgreSQL will not look inside JSON that has a NUL anywhere.
    reported = check_items.c.reported.is_(True) & (check_items.c.answer == SKIP)
    wrong = connection.execute(select(voter, check_items.c.item).where(~right, ~reported)).all()
    failed = Counter(voter_id for voter_id, _ in wrong)
    instructed = Counter(voter_id for voter_id, item in wrong if item.get("instruction"))
    return {v: CheckResult(passed[v], failed[v], instructed[v]) for v in passed | failed}


def _fresh() -> dict[str, object]:
    return {"token": secrets.token_urlsafe(16), "created_at": time.time()}


def _update(connection: Connection, check: AttentionCheck, **values: object) -> None:
    connection.execute(check_items.update().where(check_items.c.id == check.id).values(values))
