"""The study's planned size and its end. Each is stored once, so there is one final look."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, Select, String, cast, func, or_, select

from arena.config.schema import StudySettings
from arena.store import content, settings
from arena.store.engine.database import mark_changed
from arena.store.tables import battles, sources, voters, votes
from arena.store.voters import INVITATION, VOTED, VOTES
from arena.vote_set import StudyProgress

_PLAN = "study_plan"
_END = "study_end"
"""The moment at which every invitee had first finished."""
_FIRST_CLOSE = "study_first_closed"
"""The moment at which the operator first closed a study that had votes. Reopening leaves it."""
_LAST_BATTLE = "study_last_battle"
"""The latest battle at that moment, since an imported vote has no time of import."""

_INVITED = voters.c.channel == INVITATION, voters.c.revoked_at.is_(None)
_REVOKED = select(1).where(voters.c.channel == INVITATION, voters.c.revoked_at.is_not(None))
_VOTED_SINCE_FINISHING = (
    select(1).select_from(battles.join(votes)).where(*VOTED, votes.c.time > voters.c.finished_at)
).exists()


@dataclass(frozen=True)
class StoredPlan:
    votes: int | None
    """``None`` is a plan too: that of looking at any time."""
    quota: int | None
    """That of an invited study, which ends when everyone has finished."""
    last_import: int = 0
    """The votes of the sources up to this id come on top of ``votes``."""


def store_plan(connection: Connection, study: StudySettings) -> None:
    """Store the plan as it stands, unless there is one."""
    if _stored_plan(connection) is None:
        plan = _configured_plan(connection, study)
        settings.put(connection, _PLAN, vars(plan))
        if plan.quota is None:
            settings.put(connection, _END, None)  # its invitees were not the whole study


def store_end_if_finished(connection: Connection, quota: int | None = None) -> None:
    """Store this moment if every invitee has finished, unless one is stored.

    A caller without the settings leaves out ``quota``, and gets that of the stored plan.
    """
    if settings.get(connection, _END) is not None:
        return
    plan = _stored_plan(connection)
    if plan and not (quota or plan.quota):
        return
    if _all_finished(connection, quota, plan):
        settings.put(connection, _END, time.time())
        mark_changed(connection)


def store_first_close(connection: Connection, study: StudySettings) -> None:
    """Store this moment as the study's end, unless it was closed before or nobody has voted."""
    if closing_takes_final_look(connection):
        store_plan(connection, study)
        store_end_if_finished(connection)  # an older arena's study may have had its look
        settings.put(connection, _FIRST_CLOSE, time.time())
        settings.put(connection, _LAST_BATTLE, connection.scalar(select(func.max(battles.c.id))))


def closing_takes_final_look(connection: Connection) -> bool:
    """Whether this is the first closing with people's votes, cast here or imported."""
    if settings.get(connection, _FIRST_CLOSE) is not None:
        return False
    marks = func.coalesce(cast(battles.c.attributes, String), "")
    of_people = select(1).select_from(votes.join(battles)).where(~marks.contains('"llm_judge":'))
    return connection.scalar(of_people.limit(1)) is not None


def is_closed(connection: Connection, study: StudySettings) -> bool:
    """Whether the operator has closed the study, or it has closed itself."""
    if settings.get(connection, settings.CLOSED_BY_OPERATOR) is not None:
        return True
    return study.close_when_decided and settings.get(connection, settings.CLOSED) is not None


def progress(connection: Connection, study: StudySettings, rows: NDArray[np.void]) -> StudyProgress:
    """How the study stands, for these ``vote_rows``. What is not stored yet is derived."""
    stored, configured = _stored_plan(connection), _configured_plan(connection, study)
    plan, quota = stored or configured, study.invited_quota
    end = settings.get(connection, _END) if quota or plan.quota else None
    if end is None and quota and _all_finished(connection, plan.quota or quota, plan):
        end = math.inf
    closed = settings.get(connection, _FIRST_CLOSE)
    if ended_by_closing := closed is not None and (end is None or closed < end):
        end = closed
    imported, by_the_end = ~content.cast_here(connection, rows["source_id"]), None
    if end is not None:
        last = (ended_by_closing and settings.get(connection, _LAST_BATTLE)) or 0
        in_time = np.where(imported, rows["battle_id"] <= last, rows["time"] <= end)
        by_the_end = int(np.flatnonzero(in_time).max(initial=-1)) + 1
    return StudyProgress(
        planned_votes=plan.votes,
        configured_votes=configured.votes,
        stored=stored is not None,
        imports=rows["source_id"] * imported,
        prior_imports=np.flatnonzero(imported & (rows["source_id"] <= plan.last_import)),
        rows_at_end=by_the_end,
        ended_by_closing=ended_by_closing,
        any_revoked=bool(
            quota and not study.planned_votes and connection.scalar(_REVOKED.limit(1))
        ),
        votes_left=_votes_left(connection, study, plan),
        open_access=_open_access(connection, study, rows["voter_id"][~imported]),
    )


def _open_access(connection: Connection, study: StudySettings, cast_by: NDArray[np.int64]) -> bool:
    """It goes by who voted here, as the setting may have changed since."""
    if not len(cast_by):
        return study.access == "open"
    admitted = connection.scalars(select(voters.c.id).where(voters.c.channel.is_not(None))).all()
    return not np.isin(cast_by, admitted).all()


def _stored_plan(connection: Connection) -> StoredPlan | None:
    found = settings.get(connection, _PLAN)
    return StoredPlan(**found) if found else None


def _configured_plan(connection: Connection, study: StudySettings) -> StoredPlan:
    quota = study.invited_quota
    if study.planned_votes or not quota:
        return StoredPlan(study.planned_votes, quota)
    invited = connection.scalar(select(func.count()).where(*_INVITED)) or 0
    last_import = connection.scalar(select(func.max(sources.c.id))) or 0
    return StoredPlan(quota * invited or None, quota, last_import)


def _unfinished(quota: int | None, plan: StoredPlan | None) -> Select[Any]:
    """The number of votes of each invitee who can cast more."""
    planned_quota = plan.quota if plan else None
    going_on = [voters.c.finished_at.is_(None), _VOTED_SINCE_FINISHING]
    if planned_quota:  # it was not the pairs that ran out, so a raised quota lets them go on
        going_on.append(planned_quota <= VOTES)
    query = select(VOTES).select_from(voters).where(*_INVITED, or_(*going_on))
    limit = quota or planned_quota
    return query.where(limit > VOTES) if limit else query


def _all_finished(connection: Connection, quota: int | None, plan: StoredPlan | None) -> bool:
    if connection.execute(_unfinished(quota, plan).limit(1)).first():
        return False
    began = select(voters.c.id).where(*_INVITED, VOTES > 0).limit(1)
    return connection.scalar(began) is not None


def _votes_left(connection: Connection, study: StudySettings, plan: StoredPlan) -> int | None:
    if is_closed(connection, study):
        return 0
    quota = study.invited_quota
    if not quota or connection.scalar(select(voters.c.id).where(*_INVITED).limit(1)) is None:
        return None
    return sum(quota - cast for cast in connection.scalars(_unfinished(quota, plan)))
