"""Queries about the pool: its responses and samples, and the votes that cover it."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, Connection, Result, func, select, union

from arena.store import content
from arena.store.content import StoredResponse
from arena.store.exclusions import excluded
from arena.store.judges import BY_A_JUDGE
from arena.store.tables import battles, calls, contestants, prompts, responses, votes

_BATTLE_CALLS = calls.alias()
_OF_BATTLES = select(_BATTLE_CALLS.c.response_id).where(
    _BATTLE_CALLS.c.battle_id.is_not(None), _BATTLE_CALLS.c.response_id.is_not(None)
)
_IS_SAMPLE = (
    responses.c.status.in_(["pool", "unblind"])
    & responses.c.id.not_in(_OF_BATTLES)
    & func.coalesce(responses.c.source_id, 0).not_in(excluded("source"))
)


def entries(connection: Connection) -> NDArray[np.int64]:
    """A row of (response, prompt, contestant) ids for each response that may be shown."""
    query = select(responses.c.id, responses.c.prompt_id, responses.c.contestant_id)
    return _array(connection.execute(query.where(*_may_be_shown())), 3)


def contestant_ids(connection: Connection) -> set[int]:
    """The contestants with a response that may be shown."""
    query = select(responses.c.contestant_id).where(*_may_be_shown()).distinct()
    return set(connection.scalars(query))


def _may_be_shown() -> tuple[ColumnElement[bool], ...]:
    return (
        responses.c.status == "pool",
        responses.c.prompt_id.not_in(excluded("prompt")),
        responses.c.contestant_id.not_in(excluded("model")),
        responses.c.contestant_id.not_in(select(contestants.c.id).where(contestants.c.retired)),
        func.coalesce(responses.c.source_id, 0).not_in(excluded("source")),
    )


def is_empty(connection: Connection) -> bool:
    query = select(responses.c.id).where(responses.c.status == "pool").limit(1)
    return connection.scalar(query) is None


def voted(connection: Connection) -> NDArray[np.int64]:
    """A row of (prompt, contestant A, contestant B, votes) for the pool battles held here."""
    cell = battles.c.prompt_id, battles.c.contestant_a_id, battles.c.contestant_b_id
    held_here = battles.c.token.is_not(None), battles.c.mode == "pool", battles.c.state == "voted"
    query = select(*cell, func.count()).where(*held_here).group_by(*cell)
    return _array(connection.execute(query), 4)


def draws(connection: Connection) -> list[tuple[int, str, float]]:
    """The id, policy and probability of each battle that was drawn here."""
    query = select(battles.c.id, battles.c.policy, battles.c.probability)
    return [(*row,) for row in connection.execute(query.where(battles.c.policy.is_not(None)))]


def _array(result: Result[*tuple[int, ...]], width: int) -> NDArray[np.int64]:
    return np.array([tuple(row) for row in result], dtype=np.int64).reshape(-1, width)


def pool_prompts(connection: Connection) -> dict[int, str]:
    """The text of each prompt by id, except those set aside and those that voters typed."""
    live = battles.c.mode == "live", battles.c.token.is_not(None)
    typed = union(
        select(battles.c.prompt_id).where(*live, battles.c.prompt_id.is_not(None)),
        select(responses.c.prompt_id).where(
            (responses.c.status == "live") | responses.c.id.in_(_OF_BATTLES)
        ),
    )
    sampled = select(responses.c.prompt_id).where(_IS_SAMPLE)
    query = select(prompts.c.id, prompts.c.text).where(
        prompts.c.text_key.is_not(None),  # a follow-up has none
        prompts.c.id.not_in(excluded("prompt")),
        prompts.c.id.not_in(typed) | prompts.c.id.in_(sampled),
    )
    return {row.id: row.text for row in connection.execute(query)}


def prompts_of(connection: Connection, contestant_ids: list[int]) -> set[int]:
    """The prompts to which these contestants have a response in the pool, even a retired one."""
    own = responses.c.contestant_id.in_(contestant_ids), responses.c.status == "pool"
    return set(connection.scalars(select(responses.c.prompt_id).where(*own)))


def prompts_with_media(connection: Connection) -> set[int]:
    """The prompts that have an image or a sound, or whose responses have."""
    own = select(prompts.c.id).where(prompts.c.media_id.is_not(None))
    answered = select(responses.c.prompt_id).where(responses.c.media_id.is_not(None))
    return set(connection.scalars(union(own, answered)))


def taken(connection: Connection, contestant_id: int) -> Counter[int]:
    """The number of samples by prompt id.

    A response counts once for each call that gave its words, and once if it was imported.
    """
    query = select(responses.c.prompt_id, responses.c.source_id, func.count(calls.c.id))
    query = query.outerjoin_from(responses, calls, calls.c.response_id == responses.c.id)
    query = query.where(responses.c.contestant_id == contestant_id, _IS_SAMPLE)
    query = query.group_by(responses.c.id, responses.c.prompt_id, responses.c.source_id)
    counts: Counter[int] = Counter()
    for prompt_id, source_id, asked in connection.execute(query):
        counts[prompt_id] += asked + (source_id is not None)
    return counts


def add(connection: Connection, response: StoredResponse) -> bool:
    """Store a sample and set its id. False if it repeats an earlier one, whose id it gets."""
    query = select(responses.c.id).where(
        responses.c.prompt_id == response.prompt_id,
        responses.c.contestant_id == response.contestant_id,
        responses.c.text == response.text,
        _IS_SAMPLE,
    )
    if earlier := connection.scalar(query):
        response.id = earlier
    else:
        content.save(connection, [response])
    return not earlier


def samples_per_prompt(connection: Connection) -> dict[str, list[int]]:
    """For each contestant in the pool, a number for each prompt that it answered."""
    query = select(contestants.c.name, func.count()).join_from(responses, contestants)
    query = query.where(
        responses.c.status == "pool",
        responses.c.prompt_id.not_in(excluded("prompt")),
        func.coalesce(responses.c.source_id, 0).not_in(excluded("source")),
    )
    samples: dict[str, list[int]] = {}
    for name, number in connection.execute(
        query.group_by(contestants.c.name, responses.c.prompt_id)
    ):
        samples.setdefault(name, []).append(number)
    return samples


def votes_cast(connection: Connection) -> int:
    """The number of stored votes, whether they count or not, without those of `arena judge`."""
    query = select(func.sum(votes.c["count"])).join_from(votes, battles).where(~BY_A_JUDGE)
    return int(connection.scalar(query) or 0)
