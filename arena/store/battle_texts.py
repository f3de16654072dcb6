"""Queries for the texts and feedback of voted battles."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy import (
    Connection,
    Integer,
    LargeBinary,
    String,
    Table,
    cast,
    func,
    null,
    or_,
    select,
    true,
)

from arena.domain import Exchange, JudgeReason
from arena.store import content, media
from arena.store.engine.database import Database
from arena.store.engine.transfer import Ids, fetch_array, id_batches
from arena.store.imported_texts import IMPORTED
from arena.store.labels import held_out_prompts
from arena.store.tables import (
    battles,
    contestants,
    judge_replies,
    prompts,
    remarks,
    responses,
    turns,
)
from arena.text import comparable

_TEXTS_AT_ONCE = 1_000


def _ids(connection: Connection, *conditions: Any, **columns: Any) -> pd.DataFrame:
    query = select(*columns.values()).where(*conditions)
    return pd.DataFrame(fetch_array(connection, query, [(name, "i4") for name in columns]))


def shown_responses(
    connection: Connection, among: list[int] | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ids of each battle's ``prompt``, and of each turn's ``prompt``, ``a`` and ``b``.

    A vote that came without texts has those of another on its item, or else the pool's, if no
    other response by its models is known. The latter are marked ``from_pool``. With ``among``,
    little more is read than those battles need.
    """
    of_battles, of_turns, of_responses = (
        (true(),) * 3 if among is None else _near(connection, among)
    )
    asked = _ids(
        connection,
        of_battles,
        battle=battles.c.id,
        prompt=func.coalesce(battles.c.prompt_id, 0),
        model_a=battles.c.contestant_a_id,
        model_b=battles.c.contestant_b_id,
    )
    shown = _ids(
        connection,
        of_turns,
        battle=turns.c.battle_id,
        number=turns.c.number,
        a=turns.c.response_a_id,
        b=turns.c.response_b_id,
    ).assign(from_pool=False)
    stored = _ids(
        connection,
        of_responses,
        id=responses.c.id,
        prompt=responses.c.prompt_id,
        model=responses.c.contestant_id,
        length=responses.c.length,
        live=cast(responses.c.status == "live", Integer),
        imported=cast(responses.c.status == IMPORTED, Integer),
    )
    lacking = asked[asked["prompt"].isin(stored["prompt"]) & ~asked["battle"].isin(shown["battle"])]
    if len(lacking):
        only = stored[stored["live"] == 0].drop_duplicates(["prompt", "model"], keep=False)
        found = [
            _by_item(connection, of_battles, asked, shown, lacking).assign(from_pool=False),
            _matched(lacking, only[only["imported"] == 0], ["prompt"]).assign(from_pool=True),
        ]
        shown = pd.concat([shown, pd.concat(found).drop_duplicates("battle")])
    by_id = stored.set_index("id")
    a, b = (by_id.loc[shown[side].to_numpy()] for side in "ab")
    more = {"prompt": a["prompt"], "length_a": a["length"], "length_b": b["length"]}
    return asked[["battle", "prompt"]], shown.assign(**{n: v.to_numpy() for n, v in more.items()})


def _near(connection: Connection, among: list[int]) -> tuple[Any, Any, Any]:
    """Conditions on battles, turns and responses that keep all that these battles draw on."""
    own: Any = battles.c.id.in_(among)
    bare = ~select(1).where(turns.c.battle_id == battles.c.id).exists()
    if items := set(connection.scalars(select(battles.c.item).where(own, bare))) - {None}:
        own |= battles.c.item.in_(items)
    of_turns = turns.c.battle_id.in_(select(battles.c.id).where(own))
    judged = (responses.c.id.in_(select(turns.c[f"response_{s}_id"]).where(of_turns)) for s in "ab")
    on_prompts = responses.c.prompt_id.in_(select(battles.c.prompt_id).where(own))
    return own, of_turns, or_(on_prompts, *judged)


def _by_item(
    connection: Connection,
    near: Any,
    asked: pd.DataFrame,
    shown: pd.DataFrame,
    lacking: pd.DataFrame,
) -> pd.DataFrame:
    query = select(battles.c.id, battles.c.item).where(near, battles.c.item.is_not(None))
    items = pd.DataFrame(fetch_array(connection, query, [("battle", "i4"), ("item", "O")]))
    known = items.merge(shown[shown["number"] == 1]).merge(asked)
    sides = [known.rename(columns={f"model_{side}": "model", side: "id"}) for side in "ab"]
    both = pd.concat(side[["prompt", "item", "model", "id"]] for side in sides).drop_duplicates()
    only = both.drop_duplicates(["prompt", "item", "model"], keep=False)
    return _matched(lacking.merge(items), only, ["prompt", "item"])


def _matched(lacking: pd.DataFrame, known: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    for side in "ab":
        own = known[[*keys, "model", "id"]].rename(columns={"model": f"model_{side}", "id": side})
        lacking = lacking.merge(own)
    return lacking[["battle", "a", "b"]].assign(number=np.int32(1))


def secret_prompts(connection: Connection) -> list[int]:
    """The held-out prompts, and any stored apart with the same text, as when a voter types one."""
    if not (held := held_out_prompts(connection)):
        return []
    secrets = {comparable(said[0]) for said in prompt_turns(connection, held).values()}
    # Many prompts may share a text, each with its own image.
    plain = prompts.c.text.is_not(None), prompts.c.media_id.is_(None)
    rows = connection.execute(select(*prompts.c["id", "text"]).where(*plain))
    return [*held, *(number for number, text in rows if comparable(text) in secrets)]


def conversations(db: Database) -> tuple[dict[int, list[Exchange]], set[int], set[int]]:
    """The exchanges by battle id, the battles matched to the pool, and those that are held out."""
    with db.read() as connection:
        texts = {prompt.id: prompt.turns for prompt in content.all_prompts(connection)}
        stored = {one.id: one for one in content.all_responses(connection, imported=True)}
        held, with_media = held_out_prompts(connection), media.of_prompts(connection)
        asked, judged = shown_responses(connection)
    shown = defaultdict(list)
    for battle, a, b in judged.sort_values("number")[["battle", "a", "b"]].to_numpy().tolist():
        shown[battle].append((stored[a], stored[b]))
    matched = set(judged["battle"][judged["from_pool"]].tolist())
    # A voter may type a held-out prompt as a follow-up, where it is stored apart.
    secrets = {comparable(texts[number][0]) for number in held if texts[number]}
    exchanges = {
        battle: [
            Exchange(*said)
            for a, b in pairs
            for said in zip(texts[a.prompt_id], a.turns, b.turns, strict=False)
        ]
        for battle, pairs in shown.items()
        if all(texts[a.prompt_id] for a, _ in pairs)
    }
    hidden = set(asked["battle"][asked["prompt"].isin(held)].tolist())
    for battle, said in exchanges.items() if secrets else ():
        typed = shown[battle][0][0].prompt_id not in with_media  # it may share only its text
        if typed and any(comparable(one.prompt) in secrets for one in said):
            hidden.add(battle)
    return exchanges, matched, hidden


def prompts_outside_pool(connection: Connection) -> list[int]:
    pooled = select(responses.c.prompt_id).where(responses.c.status == "pool")
    return list(connection.scalars(select(prompts.c.id).except_(pooled)))


def _among(connection: Connection, query: Any, key: Any, ids: Iterable[int]) -> Iterator[Any]:
    for part in id_batches(ids):
        yield from connection.execute(query.where(key.in_(part)))


def _turns(connection: Connection, table: Table, ids: Iterable[int]) -> dict[int, list[str]]:
    query = select(*table.c["id", "text", "follow_ups"]).where(table.c.text.is_not(None))
    rows = _among(connection, query, table.c.id, ids)
    return {number: [text, *(later or ())] for number, text, later in rows}


def prompt_turns(connection: Connection, ids: Iterable[int]) -> dict[int, list[str]]:
    return _turns(connection, prompts, ids)


def response_turns(connection: Connection, ids: Iterable[int]) -> dict[int, list[str]]:
    return _turns(connection, responses, ids)


def in_pool(connection: Connection, battle_id: int) -> list[tuple[int, str, tuple[str, ...]]]:
    """The id, model and turns of each response in the pool to a battle's prompt."""
    prompt = select(battles.c.prompt_id).where(battles.c.id == battle_id).scalar_subquery()
    query = select(responses.c.id, contestants.c.name, *responses.c["text", "follow_ups"])
    query = query.join_from(responses, contestants).where(
        responses.c.prompt_id == prompt, responses.c.status == "pool"
    )
    rows = connection.execute(query.order_by(responses.c.id))
    return [(number, model, (text, *(later or ()))) for number, model, text, later in rows]


def comments(connection: Connection, battle_ids: Iterable[int]) -> dict[int, str]:
    query = select(*remarks.c["battle_id", "comment"])
    return dict(_among(connection, query, remarks.c.battle_id, battle_ids))


def judge_reasons(
    connection: Connection, battle_ids: Iterable[int]
) -> dict[int, tuple[JudgeReason, ...]]:
    """The replies behind each of these battles that `arena judge` voted on, A's order first."""
    battle, a_first = judge_replies.c.battle_id, judge_replies.c.first_id == turns.c.response_a_id
    query = select(battle, a_first, *judge_replies.c["text", "served_by"])
    query = query.join_from(judge_replies, turns, turns.c.battle_id == battle)
    found: dict[int, tuple[JudgeReason, ...]] = {}
    for number, *reason in _among(connection, query.order_by(a_first.desc()), battle, battle_ids):
        found[number] = *found.get(number, ()), JudgeReason(*reason)
    return found


def reasons(connection: Connection) -> dict[int, tuple[str, ...]]:
    query = select(*remarks.c["battle_id", "reasons"])
    rows = connection.execute(query.where(cast(remarks.c.reasons, String) != "[]"))
    return {battle: tuple(given) for battle, given in rows}


def search(connection: Connection, terms: Sequence[str]) -> list[tuple[Ids, Ids, Ids]]:
    """For each term, in any case: the prompts, responses and battles' comments that hold it."""
    found = (
        _containing(connection, terms, *prompts.c["id", "text", "follow_ups"]),
        _containing(connection, terms, *responses.c["id", "text", "follow_ups"]),
        _containing(connection, terms, remarks.c.battle_id, remarks.c.comment, null()),
    )
    return list(zip(*found, strict=True))


def _containing(
    connection: Connection, terms: Sequence[str], key: Any, column: Any, later: Any
) -> list[Ids]:
    """The database knows the case of ASCII letters alone, and cannot read the later turns.

    What it cannot settle is read once for all the terms, as bytes: decoding is most of the cost.
    """
    sqlite = connection.dialect.name == "sqlite"
    like = column.contains if sqlite else column.icontains
    found: dict[str, list[int]] = {
        term: _ids(connection, like(term, autoescape=True), id=key)["id"].tolist()
        for term in terms
        if all(letter.isascii() or letter.lower() == letter.upper() for letter in term)
    }
    unsettled = later if len(found) == len(terms) else column
    encoded = cast(column, LargeBinary) if sqlite else func.convert_to(column, "UTF8")
    query = select(key, encoded, later).where(column.is_not(None), unsettled.is_not(None))
    for rows in connection.execute(query.execution_options(yield_per=_TEXTS_AT_ONCE)).partitions():
        ids = np.array([row[0] for row in rows])
        said = [b"\0".join([first, *map(str.encode, rest or ())]) for _, first, rest in rows]
        texts = pa.array(said, pa.large_binary()).view(pa.large_string())
        for term in terms:
            holding = np.asarray(pc.match_substring(texts, term, ignore_case=True))
            found.setdefault(term, []).extend(ids[holding].tolist())
    return [np.array(found.get(term, []), np.int64) for term in terms]
