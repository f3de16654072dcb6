"""Exclusions: votes are set aside, never changed. The last row about a target is the active one.

The table is named ``ruling``.
"""

import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, func, select

from arena.errors import ArenaError
from arena.store.judges import BY_A_JUDGE
from arena.store.tables import battles, responses, rulings, turns
from ratings.internal import Note

KINDS = ("source", "model", "prompt", "voter", "battle")
"""A vote that several exclusions cover is counted under the first of these."""

# These reasons are stored and compared, so they are part of the database format: never reword them.
UNDONE = "undone by the voter"
NAMED_ITSELF = "a response named its model or maker"
SHOWED_REASONING = "a model's reasoning was shown"
AUTOMATIC = UNDONE, NAMED_ITSELF, SHOWED_REASONING

_LAST = select(func.max(rulings.c.id)).group_by(rulings.c.kind, rulings.c.target_id)
_ACTIVE = rulings.c.id.in_(_LAST) & rulings.c.excluded
_FIELDS = {"model": ("contestant_a_id", "contestant_b_id")}


@dataclass(frozen=True)
class Exclusion:
    kind: str
    target_id: int
    reason: str


def add(connection: Connection, kind: str, target_id: int, reason: str, *, excluded: bool) -> None:
    state = select(battles.c.state).where(battles.c.id == target_id)
    if kind == "battle" and connection.scalar(state) == "undone":
        if excluded:
            return
        raise ArenaError(
            f"Battle {target_id} was undone by its voter, who was shown the pair again, so it can "
            "never count. Nothing changed.",
            code="battle_undone",
            battle=target_id,
        )
    values = {"kind": kind, "target_id": target_id, "excluded": excluded, "reason": reason}
    connection.execute(rulings.insert().values(**values, created_at=time.time()))


def active(connection: Connection, kind: str | None = None) -> list[Exclusion]:
    query = select(*rulings.c["kind", "target_id", "reason"]).where(_ACTIVE)
    query = query.where(rulings.c.kind == kind) if kind else query
    return [Exclusion(*row) for row in connection.execute(query.order_by(rulings.c.id))]


def reasons(connection: Connection, kind: str) -> dict[int, str]:
    """Why each thing of this kind is set aside, by its id."""
    return {one.target_id: one.reason for one in active(connection, kind)}


def by_operator(connection: Connection) -> list[Exclusion]:
    """The active exclusions, without the automatic ones."""
    return [one for one in active(connection) if one.reason not in AUTOMATIC]


def excluded(kind: str) -> Any:
    """A subquery for the ids of this kind that are set aside."""
    return select(rulings.c.target_id).where(_ACTIVE, rulings.c.kind == kind)


def voters_with_votes(connection: Connection) -> int:
    """How many of the voters who are set aside had voted."""
    theirs = battles.c.voter_id.in_(excluded("voter")), battles.c.state == "voted"
    return connection.scalar(select(func.count(battles.c.voter_id.distinct())).where(*theirs)) or 0


def apply_exclusions(
    connection: Connection, rows: NDArray[np.void]
) -> tuple[NDArray[np.void], dict[str, int]]:
    """The vote rows that still count, and how many votes do not, by reason.

    Each reason is a ``Note`` whose code names the kind, as in ``voter_excluded``.
    """
    targets: dict[tuple[str, str], list[int]] = {}
    for one in sorted(active(connection), key=lambda one: KINDS.index(one.kind)):
        targets.setdefault((one.kind, one.reason), []).append(one.target_id)
    keep, left_out = np.ones(len(rows), dtype=bool), Counter[str]()
    for (kind, reason), ids in targets.items():
        fields = _FIELDS.get(kind, (f"{kind}_id",))
        covered = np.logical_or.reduce([np.isin(rows[field], ids) for field in fields])
        if kind == "source":
            covered |= np.isin(rows["battle_id"], _battles_showing(connection, ids))
        if votes := int(rows["count"][keep & covered].sum()):
            note = Note(f"{kind} set aside: {reason}", code=f"{kind}_excluded", reason=reason)
            left_out[note] += votes
        keep &= ~covered
    return (rows[keep] if left_out else rows), dict(left_out)


def _battles_showing(connection: Connection, source_ids: list[int]) -> list[int]:
    theirs = select(responses.c.id).where(responses.c.source_id.in_(source_ids))
    here = select(battles.c.id).where(battles.c.token.is_not(None) | BY_A_JUDGE)
    shown = turns.c.response_a_id.in_(theirs) | turns.c.response_b_id.in_(theirs)
    return list(
        connection.scalars(select(turns.c.battle_id).where(shown, turns.c.battle_id.in_(here)))
    )
