"""Erasing what identifies a voter. Each function runs inside the caller's transaction."""

import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, func, select

from arena.privacy import is_held_out
from arena.store import exclusions, imported_texts
from arena.store.battles import FOLLOWS
from arena.store.engine.database import mark_changed
from arena.store.engine.transfer import id_batches
from arena.store.tables import (
    battles,
    calls,
    check_items,
    prompts,
    receipts,
    remarks,
    responses,
    rulings,
    sources,
    turns,
    voters,
    votes,
)

# These reasons are stored and compared, so they are part of the database format: never reword them.
FORGOTTEN = "forgotten"
"""The reason under which their votes are accounted for."""
ERASED = "reason erased"
"""The only text that the database lets an exclusion's reason be changed to."""

_SQLITE_HEADER = b"SQLite format 3\0"
_HOLDS = (
    "SELECT 1 FROM voter WHERE forgotten_at IS NULL "
    "AND (id = ? AND created_at = ? OR outside_id = ?)"
)


@dataclass(frozen=True)
class ErasureSubject:
    id: int
    outside_id: str | None
    channel: str | None
    attributes: dict[str, Any]
    details: dict[str, Any] | None
    created_at: float
    forgotten_at: float | None


@dataclass(frozen=True)
class Erased:
    prompts: int
    shared_prompts: int
    """Those they typed that stay, because the pool or another voter has the same words."""
    feedback: int
    reasons: int
    file_names: int


def person(connection: Connection, voter_id: int) -> ErasureSubject:
    query = select(*voters.c[*ErasureSubject.__dataclass_fields__]).where(voters.c.id == voter_id)
    return ErasureSubject(*connection.execute(query).one())


def forgotten(connection: Connection) -> list[int]:
    return list(connection.scalars(select(voters.c.id).where(voters.c.forgotten_at.is_not(None))))


def votes_cast(connection: Connection, voter_id: int) -> int:
    """Their votes, without those that they undid."""
    query = select(func.sum(votes.c["count"])).select_from(votes.join(battles))
    query = query.where(battles.c.state != "undone")
    return int(connection.scalar(query.where(battles.c.voter_id == voter_id)) or 0)


def imported_from(connection: Connection, voter_id: int) -> tuple[list[str], list[str]]:
    """The files that held their votes, and the tables of voters, any of which may list them."""
    theirs = select(battles.c.source_id).where(battles.c.voter_id == voter_id)
    names = select(sources.c.name).order_by(sources.c.id)
    of_votes = connection.scalars(names.where(sources.c.id.in_(theirs)))
    return list(of_votes), list(connection.scalars(names.where(sources.c.kind == "voters")))


def erase(connection: Connection, who: ErasureSubject, names_them: Callable[[str], bool]) -> Erased:
    """Erase a voter's rows. The old bytes stay in the files until ``Database.scrub``."""
    theirs = select(battles.c.id).where(battles.c.voter_id == who.id)
    now = time.time()
    blank = dict.fromkeys(c.name for c in voters.c if c.nullable and not c.primary_key)
    kept = {"attributes": {}, "revoked_at": now, "forgotten_at": now}
    connection.execute(voters.update().where(voters.c.id == who.id).values(blank | kept))
    checks = check_items.delete().where(check_items.c.voter_id == who.id)
    said = sum(
        bool(c.comment or c.reported) for c in connection.execute(checks.returning(check_items))
    )
    said += connection.execute(remarks.delete().where(remarks.c.battle_id.in_(theirs))).rowcount
    sent = receipts.update().where(receipts.c.battle_id.in_(theirs))
    connection.execute(sent.values(digest=None, battle_id=None))
    unused = imported_texts.erase(connection, who.id)
    _erase_answers(connection, theirs)
    own, shared = _erase_prompts(connection, who.id, unused)
    _erase_battles(connection, who)
    reasons = _erase_reasons(connection, who.id, own, names_them)
    exclusions.add(connection, "voter", who.id, FORGOTTEN, excluded=True)
    mark_changed(connection)
    return Erased(len(own), shared, said, reasons, _rename_files(connection, names_them))


def _erase_answers(connection: Connection, theirs: Any) -> None:
    """Erase the models' answers, reasoning and errors, which may repeat the prompt."""
    made = calls.update().where(calls.c.battle_id.in_(theirs))
    erased = "prompt_id", "response_id", "error", "original", "reasoning", "shown"
    connection.execute(made.values(dict.fromkeys(erased)))
    # A call that no longer runs is never finished, so its text cannot arrive afterwards.
    connection.execute(made.where(calls.c.status == "running").values(status="stopped"))
    live = turns.c.battle_id.in_(theirs.where(battles.c.mode == "live"))
    shown = connection.execute(select(*turns.c["response_a_id", "response_b_id"]).where(live)).all()
    connection.execute(turns.delete().where(live))
    for part in id_batches([number for pair in shown for number in pair]):
        connection.execute(responses.delete().where(responses.c.id.in_(part)))


def _erase_prompts(
    connection: Connection, voter_id: int, unused: list[int]
) -> tuple[list[int], int]:
    """Erase the prompts that only this voter typed. Returns their ids, and how many are shared.

    ``unused`` came with their imported votes, and are erased too.
    """
    met = select(battles.c.prompt_id).where(battles.c.voter_id == voter_id)
    typed = met.where(battles.c.mode == "live", battles.c.token.is_not(None))
    of_others = select(battles.c.prompt_id).outerjoin(voters).where(voters.c.forgotten_at.is_(None))
    used = {
        *connection.scalars(of_others.where(battles.c.prompt_id.in_(met)).distinct()),
        *connection.scalars(select(responses.c.prompt_id).where(responses.c.prompt_id.in_(met))),
    }
    # One without a key came with a votes file, where its id or columns may be what they typed.
    own = [
        row.id
        for row in connection.execute(select(prompts).where(prompts.c.id.in_(met)))
        if row.id not in used and (row.text_key is None or not (row.outside_id or row.attributes))
    ]
    own = sorted({*own, *unused})
    shared = len(set(connection.scalars(typed)) - set(own))
    theirs = set(connection.scalars(typed.with_only_columns(battles.c.id)))
    later = select(*prompts.c["id", "attributes"]).where(
        prompts.c.text_key.is_(None), prompts.c.text.is_not(None)
    )
    own += [number for number, marks in connection.execute(later) if marks.get(FOLLOWS) in theirs]
    blank = {"text_key": None, "outside_id": None, "text": None, "follow_ups": None}
    for part in id_batches(own):
        connection.execute(
            prompts.update().where(prompts.c.id.in_(part)).values(**blank, attributes={})
        )
    return own, shared


def _erase_battles(connection: Connection, who: ErasureSubject) -> None:
    theirs = battles.c.voter_id == who.id
    described = connection.execute(select(*battles.c["id", "attributes"]).where(theirs))
    held = [n for n, marks in described if is_held_out(marks or {}) or is_held_out(who.attributes)]
    change = battles.update().where(theirs)
    connection.execute(change.values(attributes=None, item=None))
    # Theirs may be the only mark that keeps a prompt out of exports.
    for part in id_batches(held):
        connection.execute(change.where(battles.c.id.in_(part)).values(attributes={"held_out": 1}))
    connection.execute(change.where(battles.c.state == "open").values(state="skipped"))
    connection.execute(change.where(battles.c.mode == "live").values(prompt_id=None))


def _erase_reasons(
    connection: Connection, voter_id: int, own: list[int], names_them: Callable[[str], bool]
) -> int:
    """Erase exclusion reasons about them, their battles or prompts, and any that names them."""
    about = {
        "voter": {voter_id},
        "battle": set(connection.scalars(select(battles.c.id).filter_by(voter_id=voter_id))),
        "prompt": set(own),
    }
    found = [
        row.id
        for row in connection.execute(select(rulings))
        if row.reason not in ("", ERASED, FORGOTTEN, *exclusions.AUTOMATIC)
        and (row.target_id in about.get(row.kind, ()) or names_them(row.reason))
    ]
    for part in id_batches(found):
        connection.execute(rulings.update().where(rulings.c.id.in_(part)).values(reason=ERASED))
    return len(found)


def _rename_files(connection: Connection, names_them: Callable[[str], bool]) -> int:
    found = [row.id for row in connection.execute(select(sources)) if names_them(row.name)]
    for number in found:
        renamed = sources.update().where(sources.c.id == number)
        connection.execute(renamed.values(name=f"erased-{number}"))
    return len(found)


def is_database(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
    except OSError:
        return False


def backup_holds(path: Path, who: ErasureSubject) -> bool | None:
    """Whether a backup still has the person, or ``None`` if there is no telling."""
    log = path.with_name(f"{path.name}-wal")
    try:
        # Opened any other way, a copy would get a log and an index beside it.
        address = f"{path.resolve().as_uri()}?mode=ro&immutable=1"
        with closing(sqlite3.connect(address, uri=True)) as copy:
            if copy.execute(_HOLDS, (who.id, who.created_at, who.outside_id)).fetchone():
                return True
        return None if log.exists() and log.stat().st_size else False
    except (sqlite3.Error, OSError):
        return None
