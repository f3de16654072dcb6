"""The stored votes, responses and voters as data frames."""

import functools
import hmac
import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from sqlalchemy import Connection, String, case, cast, func, select

from arena.categories import sorted_categories
from arena.config.schema import StudySettings
from arena.domain import OUTCOMES
from arena.privacy import hide_held_out, is_held_out, personal_columns
from arena.store import attention_checks, content, judges, media
from arena.store.battle_texts import shown_responses
from arena.store.content import never_stored, simulated_ids
from arena.store.criteria import criterion_answers, with_answers
from arena.store.engine.database import Database
from arena.store.engine.transfer import Ids, fetch_array
from arena.store.exclusions import apply_exclusions, excluded
from arena.store.labels import held_out_prompts, prompt_labels, pseudonyms
from arena.store.study import progress
from arena.store.tables import battles, responses, turns, votes
from arena.vote_set import StudyProgress, VoteSet
from ratings.internal import STYLES

MODES = ("live", "pool")
_RESERVED = frozenset(
    "model_a model_b winner voter prompt time seconds count source mode simulated".split()  # noqa: SIM905
)
ONLY_OF_VOTES = frozenset(("source", "mode", "simulated", "llm_judge", "anony"))
"""Columns that describe a vote, and so are never a voter's or a prompt's attribute."""

_LONGEST_ATTRIBUTE = 1000
_STYLE_COUNTS = frozenset(f"{name}_{side}" for name in STYLES for side in "ab")

Columns = dict[str, pd.Series]


@functools.cache
def _vote_query() -> tuple[Any, list[tuple[str, str]]]:
    """The statement and the kind of each column, which take longer to build than to run."""
    optional = ("voter_id", "prompt_id", "source_id")
    fields: dict[str, tuple[Any, str]] = {
        "battle_id": (battles.c.id, "i8"),
        "contestant_a_id": (battles.c.contestant_a_id, "i8"),
        "contestant_b_id": (battles.c.contestant_b_id, "i8"),
        **{name: (func.coalesce(battles.c[name], 0), "i8") for name in optional},
        "mode": (_position(battles.c.mode, MODES), "i1"),
        "winner": (_position(votes.c.winner, OUTCOMES), "i1"),
        "count": (votes.c["count"], "i8"),
        "time": (votes.c.time, "f8"),
        "seconds": (votes.c.seconds, "f8"),
        "attributes": (cast(battles.c.attributes, String), "O"),
    }
    query = select(*(column for column, _ in fields.values())).select_from(votes.join(battles))
    kinds = [(name, kind) for name, (_, kind) in fields.items()]
    return query.order_by(votes.c.id), kinds


def vote_rows(connection: Connection, *conditions: Any) -> NDArray[np.void]:
    """Every vote in order, as a structured array of ids. An id that is missing is 0."""
    query, kinds = _vote_query()
    return fetch_array(connection, query.where(*conditions), kinds)


def who_voted(connection: Connection) -> tuple[Ids, set[str]]:
    """Of the votes that count: the battles of people's, and the LLM judges' names as stored."""
    rows, _ = apply_exclusions(connection, vote_rows(connection))
    codes, texts = pd.factorize(rows["attributes"])
    names = {code: json.loads(text).get("llm_judge") for code, text in enumerate(texts)}
    judged = {code: name for code, name in names.items() if name is not None}
    return rows["battle_id"][~np.isin(codes, [*judged])], {*judged.values()}


def _position(column: Any, words: tuple[str, ...]) -> Any:
    return case({word: index for index, word in enumerate(words)}, value=column, else_=-1)


def vote_set(
    db: Database,
    *,
    private: bool = False,
    study: StudySettings | None = None,
    criteria: Sequence[str] = (),
    shown: Collection[str] = (),
) -> VoteSet:
    """The votes that no exclusion sets aside, in the order in which they were stored.

    Only ``private`` votes have held-out text, and columns that may identify a person. With
    ``study``, they also say how they stand to its plan. A vote on several criteria has a row for
    each, in the order of ``criteria``. ``shown`` names the attributes that voters see.
    """
    key = db.signing_key
    with db.read() as connection:
        rows, left_out = apply_exclusions(connection, vote_rows(connection))
        left_out = {**never_stored(connection), **left_out}
        voters, prompts = content.all_voters(connection), content.all_prompts(connection)
        described = _prompt_attributes(connection, prompts, shown)
        columns = _sides(connection, rows)
        made_up = simulated_ids(connection)
        cast_here = bool(content.cast_here(connection, rows["source_id"]).any())
        source_names, has_media = content.source_names(connection), media.any_response(connection)
        of_responses, pairs = _of_responses(connection, rows["battle_id"])
        if len(pairs) and not pairs.all() and judges.all_judges(connection):
            pairs = _matched_pairs(connection, rows["battle_id"])
        strength = _sparse(connection, rows["battle_id"], votes.c.battle_id, votes.c.strength)
        item = _sparse(connection, rows["battle_id"], battles.c.id, battles.c.item)
        answers = criterion_answers(connection, rows, criteria)
        answered = rows if answers is None else rows[answers["row"]]
        stands = progress(connection, study, answered) if study else StudyProgress()
    for name, labels in (
        ("voter", pseudonyms(key, (voter.id for voter in voters))),
        ("prompt", prompt_labels(prompts)),
    ):
        if rows[f"{name}_id"].any() or not len(rows):
            columns[name] = _lookup(labels, rows[f"{name}_id"])
    columns |= _time_source_and_count(rows, source_names)

    codes, texts = pd.factorize(rows["attributes"])
    of_votes = _spread({code: json.loads(text) for code, text in enumerate(texts, 1)}, codes + 1)
    simulated = np.isin(rows["source_id"], made_up)
    if "simulated" in of_votes:  # a file that mixes simulated votes with real ones marks each
        simulated &= (of_votes.pop("simulated") != 0).to_numpy()
    if simulated.any():
        columns["simulated"] = pd.Series(simulated)
    people = of_voters(voters, rows["voter_id"])
    of_prompts = _spread(described, rows["prompt_id"])
    owners = {"vote": of_votes, "voter": people, "prompt": of_prompts, "response": of_responses}
    for name in _STYLE_COUNTS & of_votes.keys() & of_responses.keys():
        # A file's own counts stand, as they may be in tokens.
        if of_votes[name].dtype != "category":
            of_votes[name] = of_votes[name].fillna(of_responses.pop(name))
    _add_attributes(columns, owners)
    if "item" not in columns and pairs.any():  # earlier imports may have an attribute of that name
        item = _items(item, pairs, key)
    _add_attributes(columns, {"vote": strength | item})
    frame = pd.DataFrame(columns, copy=False)
    frame = frame if answers is None else with_answers(frame, answers)
    if not private:
        frame = hide_held_out(frame.drop(columns=personal_columns(frame)))
    ids = answered["battle_id"].copy()  # a view would keep all the rows alive
    return VoteSet(
        frame,
        (),
        left_out,
        bool(simulated.any()),
        cast_here,
        battle_ids=ids,
        study=stands,
        by_criterion=answers is not None,
        has_media=has_media,
    )


def _time_source_and_count(rows: NDArray[np.void], source_names: dict[int, str]) -> Columns:
    microseconds = np.round(rows["time"] * 1e6).astype("M8[us]")
    columns: Columns = {
        "time": pd.Series(microseconds).dt.tz_localize("UTC"),
        "seconds": pd.Series(rows["seconds"]),
        "source": _lookup(source_names, rows["source_id"]),
        "mode": _lookup(dict(enumerate(MODES, 1)), rows["mode"].astype(np.int64) + 1),
    }
    if (rows["count"] != 1).any():
        columns["count"] = pd.Series(rows["count"])
    return columns


def prompt_frame(connection: Connection, shown: Collection[str]) -> pd.DataFrame:
    """A row for each prompt, by its id, with the label and the attributes that its votes have."""
    prompts = content.all_prompts(connection)
    ids = _ids(prompt.id for prompt in prompts)
    columns = _spread(_prompt_attributes(connection, prompts, shown), ids)
    return pd.DataFrame(columns | {"prompt": _lookup(prompt_labels(prompts), ids)}).set_axis(
        ids.tolist()
    )


def _prompt_attributes(
    connection: Connection, prompts: list[content.StoredPrompt], shown: Collection[str]
) -> dict[int, dict[str, Any]]:
    """Each prompt's attributes, without the ``shown`` ones that are texts rather than labels.

    An export would repeat a long one for every vote. One that only held-out prompts have is part
    of their text, however short.
    """
    found = {prompt.id: dict(prompt.attributes) for prompt in prompts}
    held = held_out_prompts(connection) if shown else set()
    for name in shown:
        texts = {number: str(own[name]) for number, own in found.items() if name in own}
        is_long = any(len(text) > _LONGEST_ATTRIBUTE for text in texts.values())
        known = {text for number, text in texts.items() if number not in held}
        for number, text in texts.items():
            if is_long or not (text in known or is_held_out({name: text})):  # a mark must stay
                del found[number][name]
    return found


def _sparse(connection: Connection, battle_ids: Ids, battle: Any, column: Any) -> Columns:
    """A column that few arenas have. Read apart from the others, it costs the rest nothing."""
    query = select(battle, column).where(column.is_not(None))
    found = fetch_array(connection, query, [("battle", "i8"), ("value", "O")])
    if not len(found):
        return {}
    codes, values = pd.factorize(found["value"])
    ids = np.append(codes, -1)[pd.Index(found["battle"]).get_indexer(pd.Index(battle_ids))]
    return {column.name: _lookup(dict(enumerate(values.tolist())), ids)} if (ids >= 0).any() else {}


def _items(imported: Columns, pairs: Ids, signing_key: str) -> Columns:
    """Each vote's item: the one it came with, that of its pair of responses, or else a new one."""
    items = imported.get("item", pd.Series(np.nan, pd.RangeIndex(len(pairs)))).astype("str")
    lacking = items.isna().to_numpy() & (pairs > 0)
    codes, needed = pd.factorize(pairs[lacking])
    # With the key in it, an item differs from another arena's on responses with the same ids.
    salt = int.from_bytes(hmac.digest(signing_key.encode(), b"item", "sha256")[:7])
    new = pd.Series([f"i{n:016x}" for n in pd.util.hash_array(needed ^ salt).tolist()], needed)
    known = items[~lacking].groupby(pairs[~lacking]).first().reindex(needed)
    items[lacking] = known.fillna(new).to_numpy()[codes]
    return {"item": items.astype("category")}


def of_voters(voters: list[content.StoredVoter], ids: Ids) -> Columns:
    """Voters' attributes, but for any that only repeats the id by which they came."""
    telling = {n for v in voters for n, value in v.attributes.items() if str(value) != v.outside_id}
    columns = _spread({voter.id: voter.attributes for voter in voters}, ids)
    return {name: values for name, values in columns.items() if name in telling}


def _sides(connection: Connection, rows: NDArray[np.void]) -> Columns:
    names = content.contestant_names(connection)
    both = _lookup(names, np.concatenate([rows["contestant_a_id"], rows["contestant_b_id"]])).array
    winner = pd.Categorical.from_codes(rows["winner"], categories=pd.Index(OUTCOMES))
    return {
        "model_a": pd.Series(both[: len(rows)]),
        "model_b": pd.Series(both[len(rows) :]),
        "winner": pd.Series(winner),
    }


def _lookup(values: Mapping[int, Any], ids: Ids) -> pd.Series:
    """The value for each id: numbers if all of them are, and otherwise sorted categories."""
    positions, used = pd.factorize(ids)
    found = [values.get(number) for number in used.tolist()]
    kinds = set(map(type, found)) - {type(None)}
    if kinds and kinds <= {int, float}:
        return pd.Series(pd.Series(found).to_numpy()[positions])
    texts = [v if v is None or isinstance(v, str) else json.dumps(v) for v in found]
    return pd.Series(sorted_categories(pa.array(texts, pa.large_string()), positions))


def _spread(attributes: Mapping[int, dict[str, Any]], ids: Ids) -> Columns:
    """A column for each attribute that any of these rows has."""
    by_name: dict[str, dict[int, Any]] = {}
    for number in pd.unique(ids).tolist():
        for name, value in attributes.get(number, {}).items():
            by_name.setdefault(name, {})[number] = value
    return {name: _lookup(values, ids) for name, values in by_name.items()}


def _of_responses(connection: Connection, battle_ids: Ids) -> tuple[Columns, Ids]:
    """For each side, style counts summed over its turns, and its first response's attributes.

    A response with an image or a sound has no style counts, as its text is not what is judged.

    Also a number for each vote's first two responses, on whichever sides; 0 if they are unknown.
    """
    names = ("battle_id", "number", "response_a_id", "response_b_id")
    shown = fetch_array(connection, select(*turns.c[names]), [(name, "i8") for name in names])
    vote = pd.Index(battle_ids).get_indexer(pd.Index(shown["battle_id"]))
    shown, vote = shown[vote >= 0], vote[vote >= 0]
    if not len(shown):
        return {}, np.zeros(0, np.int64)
    stored = connection.execute(select(*responses.c["id", "attributes", "media_id", *STYLES])).all()
    texts = [row for row in stored if row.media_id is None]
    counts = pd.DataFrame([row[3:] for row in texts], [row.id for row in texts], list(STYLES))
    firsts = np.zeros((2, len(battle_ids)), np.int64)
    columns: Columns = {}
    for first, side in zip(firsts, "ab", strict=True):
        ids, opening = shown[f"response_{side}_id"], shown["number"] == 1
        first[vote[opening]] = ids[opening]
        if (plain := np.isin(ids, counts.index)).any():
            totals = counts.loc[ids[plain]].groupby(vote[plain]).sum()
            totals = totals.reindex(pd.RangeIndex(len(battle_ids)))
            columns |= {f"{name}_{side}": totals[name] for name in STYLES}
    for name, both in _spread({row.id: row.attributes for row in stored}, firsts.ravel()).items():
        name = f"response_{name}" if name in STYLES else name
        for side, half in (("a", both[: len(battle_ids)]), ("b", both[len(battle_ids) :])):
            columns[f"{name}_{side}"] = half.reset_index(drop=True)
    return columns, firsts.min(axis=0) << 32 | firsts.max(axis=0)


def _matched_pairs(connection: Connection, battle_ids: Ids) -> Ids:
    """Those numbers, also for a vote that came without texts, so that it shares a judge's item."""
    shown = shown_responses(connection)[1].query("number == 1").set_index("battle")
    firsts = shown[["a", "b"]].reindex(battle_ids, fill_value=0).to_numpy(np.int64)
    return np.asarray(firsts.min(axis=1) << 32 | firsts.max(axis=1))


def _add_attributes(columns: Columns, owners: dict[str, Columns]) -> None:
    """Add each under its own name, or behind its owner's where that name means something else."""
    shared = owners.get("voter", {}).keys() & owners.get("prompt", {}).keys()
    for owner, attributes in owners.items():
        taken = _RESERVED if owner == "vote" else _RESERVED | ONLY_OF_VOTES | shared
        for name, values in attributes.items():
            while name in taken or (name in columns and _disagree(columns[name], values)):
                name = f"{owner}_{name}"
            columns[name] = _merged(columns[name], values) if name in columns else values


def _disagree(first: pd.Series, second: pd.Series) -> bool:
    both = first.notna() & second.notna()
    if (first.dtype == "category") != (second.dtype == "category"):
        return True
    return bool((first[both].astype(object) != second[both].astype(object)).any())


def _merged(first: pd.Series, second: pd.Series) -> pd.Series:
    """One column, where a file said of its votes what the pool says of its prompts."""
    if first.dtype != "category":
        return first.fillna(second)
    return first.astype("str").fillna(second.astype("str")).astype("category")


def response_frame(db: Database, *, held_out: bool = False, by_id: bool = False) -> pd.DataFrame:
    """A row for each response in the pool, with its own attributes and its prompt's."""
    with db.read() as connection:
        prompts = content.all_prompts(connection)
        pool = [item for item in content.all_responses(connection) if item.status != "live"]
        hidden = set() if held_out else held_out_prompts(connection)
        pool = [item for item in pool if item.prompt_id not in hidden]
        names = content.contestant_names(connection)
    prompt_ids = _ids(item.prompt_id for item in pool)
    columns = {
        "prompt_id": _lookup(prompt_labels(prompts), prompt_ids),
        "prompt": _lookup({prompt.id: prompt.text for prompt in prompts}, prompt_ids),
        "model": _lookup(names, _ids(item.contestant_id for item in pool)),
        "response": pd.Series([item.text for item in pool], dtype="str"),
    }
    if withheld := {item.id: item.status for item in pool if item.status != "pool"}:
        columns["withheld"] = _lookup(withheld, _ids(item.id for item in pool))
    asked = _spread({p.id: _later("prompt", p.follow_ups) for p in prompts}, prompt_ids)
    answered = pd.DataFrame([_later("response", item.follow_ups) for item in pool], dtype="str")
    columns |= asked | {name: answered[name] for name in answered.columns}
    of_prompts = _spread({prompt.id: prompt.attributes for prompt in prompts}, prompt_ids)
    own = _spread({item.id: item.attributes for item in pool}, _ids(item.id for item in pool))
    for owner, attributes in (("response", own), ("prompt", of_prompts)):
        for name, values in attributes.items():
            while name in columns:
                name = f"{owner}_{name}"
            columns[name] = values
    return pd.DataFrame(columns).set_axis([item.id for item in pool] if by_id else range(len(pool)))


def _later(part: str, follow_ups: list[str] | None) -> dict[str, str]:
    return {f"{part}_turn_{turn}": text for turn, text in enumerate(follow_ups or (), 2)}


def _ids(numbers: Iterable[int]) -> Ids:
    return np.fromiter(numbers, np.int64)


def voter_frame(db: Database) -> pd.DataFrame:
    """A row for each voter who has voted or has attributes, under their pseudonym."""
    key = db.signing_key
    with db.read() as connection:
        rows = vote_rows(connection)
        kept, _ = apply_exclusions(connection, rows)
        voters = content.all_voters(connection)
        results = attention_checks.results(connection)
        set_aside = connection.scalars(excluded("voter")).all()
        made_up = simulated_ids(connection)
    size = max((voter.id for voter in voters), default=0) + 1
    cast, counted = (
        np.bincount(part["voter_id"], part["count"], size).astype(np.int64) for part in (rows, kept)
    )
    ids = np.array(
        [v.id for v in voters if cast[v.id] or v.attributes or v.id in results], dtype=np.int64
    )
    columns = {
        "voter": pd.Series(list(pseudonyms(key, ids.tolist()).values()), dtype="str"),
        "votes": pd.Series(counted[ids]),
        "votes_set_aside": pd.Series((cast - counted)[ids]),
        "excluded": pd.Series(np.isin(ids, set_aside)),
    }
    if results:
        theirs = [results.get(voter, attention_checks.CheckResult()) for voter in ids.tolist()]
        columns["checks_passed"] = pd.Series([result.passed for result in theirs])
        columns["checks_failed"] = pd.Series([result.failed for result in theirs])
    # In a file that mixes simulated votes with real ones, each real one says that it is.
    real = pd.Series(rows["attributes"], dtype="str").str.contains('"simulated": 0').to_numpy()
    simulated = np.isin(ids, rows["voter_id"][np.isin(rows["source_id"], made_up) & ~real])
    if simulated.any():
        columns["simulated"] = pd.Series(simulated)
    for name, values in of_voters(voters, ids).items():
        while name in columns or name == "simulated":
            name = f"voter_{name}"
        columns[name] = values
    # In the order of arrival, rows could be lined up with the list that the ids came from.
    return pd.DataFrame(columns).sort_values("voter", ignore_index=True)
