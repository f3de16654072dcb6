"""Importing votes that were cast elsewhere.

Of the votes that are left out, only the number is stored. If a file repeats votes of an earlier
one, its left-out votes are taken to repeat too: 3 skips and then 5 make 5. That is exact for a file
that has grown, and can be too low for files that overlap in part.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from arena.files import columns
from arena.files.long_texts import LONG_PROMPT, as_labels
from arena.files.options import ReadOptions
from arena.files.other_tools import tool_format
from arena.files.repeats import IF_NO_REPEATS
from arena.files.table import Table
from arena.files.values import labels, plain_values, refuse_lookalikes
from arena.files.votes import read_vote_set
from arena.importing.duplicates import adds_parts, find_duplicates, is_unread, rows_of_file
from arena.importing.prompts import PromptIndex
from arena.importing.summary import Imported, Progress, already_imported, no_progress
from arena.importing.texts import VoteTexts, find_texts, store_texts
from arena.privacy import held_out_rows, is_about_prompt
from arena.store import content, judges
from arena.store.content import StoredPrompt, StoredVoter, never_stored
from arena.store.engine.database import Connection, mark_changed
from arena.store.frames import MODES, ONLY_OF_VOTES
from arena.store.imported_texts import WITH_RESPONSES
from arena.store.labels import pseudonyms
from arena.text import counted, listed
from arena.vote_set import VoteSet, number_of_votes
from ratings.internal import Note

_OPTIONAL: dict[str, Any] = {"item": "str", "strength": "Int64"}
_STORED_APART = (
    "model_a",
    "model_b",
    "winner",
    "voter",
    "prompt",
    "time",
    "seconds",
    "count",
    *_OPTIONAL,
)


@dataclass(frozen=True)
class VoteFile:
    """A table of votes that has been read, and is ready to store."""

    table: Table
    votes: VoteSet
    aliased: frozenset[str]
    kind: str


def read_vote_file(table: Table, options: ReadOptions, *, simulated: bool) -> VoteFile:
    """Read a table whose columns are named already. ``simulated`` marks all of its votes."""
    table = replace(table, name="simulation") if simulated else table
    votes = read_vote_set(table, replace(options, columns={}, keep_texts=True))
    if simulated:
        frame = votes.frame.drop(columns="simulated", errors="ignore")
        votes = replace(votes, frame=frame, simulated=True)
    plain = table.find(["response_a"]) and not tool_format(table)
    # The frame has all that is needed of the other cells, and they may be most of the memory.
    sides = table.cells[[name for name in columns.MODEL_A + columns.MODEL_B if table.find([name])]]
    kind = WITH_RESPONSES if plain else content.VOTES
    return VoteFile(replace(table, cells=sides), votes, options.aliased, kind)


def load_votes(
    connection: Connection,
    index: PromptIndex,
    file: VoteFile,
    signing_key: str,
    progress: Progress,
    own_judges: Collection[str],
) -> tuple[Imported, VoteTexts]:
    """Store a file's new votes, inside the caller's transaction. Also gives their stored texts."""
    table, votes, frame, digest = file.table, file.votes, file.votes.frame, file.table.digest()
    column = columns.column_name(table.heading("winner")) if "winner" in table.named else ""
    earlier = content.source_id(connection, digest)
    if earlier and column and is_unread(connection, earlier, column):
        digest = hashlib.sha256(f"{digest} {column}".encode()).hexdigest()
        earlier = content.source_id(connection, digest)
        fact = f"{table.name} was imported before with another winner column, whose votes stay."
        votes = votes.with_note(Note(fact, code="further_winner_column", file=table.name))
    if earlier:
        return _load_again(connection, index, file, earlier)
    if not len(table.cells):
        raise table.no_rows()
    progress(f"Checking {table.name}", 0, None)
    known_voters = content.all_voters(connection)
    voters = _voters(connection, frame, known_voters)
    prompts = _prompts(index, frame, table)
    rows = _as_ids(frame, _contestants(connection, file), voters, prompts)
    own_names = set(pseudonyms(signing_key, (voter.id for voter in known_voters)).values())
    battles, overlapped = find_duplicates(
        connection, table.name, votes, rows, own_names, index.twins(), column
    )
    repeated = battles > 0
    if own_judges and "llm_judge" in frame:  # a file may repeat votes from before that judge
        cast_by = frame["llm_judge"][~repeated].dropna().unique()
        judges.refuse_own_names(connection, own_judges, cast_by, "Give this judge another name.")
    codes = frame["prompt"].cat.codes.to_numpy() if prompts else np.full(len(frame), -1)
    texts = find_texts(connection, index, frame, battles, [*prompts, None], codes)
    rows["prompt_id"] = _ids(frame, "prompt", [prompt.id for prompt in prompts])

    source = content.add_source(
        connection, table.name, digest, file.kind, simulated=votes.simulated
    )
    # A file that adds no vote can never be recognised again, so one that it repeats keeps count.
    keeper = max(overlapped) if overlapped and repeated.all() else source
    again = _count_left_out(connection, votes.left_out, keeper, overlapped)
    frame = texts.unstored()
    more = _vote_attributes(connection, frame, voters, prompts)
    more |= {n: rows[n].astype("Int64").mask(rows[n] == 0) for n in ("voter_id", "prompt_id")}
    more |= {name: frame[name].astype(kind) for name, kind in _OPTIONAL.items() if name in frame}
    new = rows.assign(source_id=source, winner=frame["winner"], **more)[~repeated]
    step = f"Storing {table.name}"
    battles[~repeated] = content.add_votes(connection, new, lambda n: progress(step, n, len(new)))
    kept = store_texts(connection, texts, battles, progress)
    mark_changed(connection)
    return _summary(replace(votes, frame=frame), prompts, repeated, again, kept), texts


def _load_again(
    connection: Connection, index: PromptIndex, file: VoteFile, source: int
) -> tuple[Imported, VoteTexts]:
    """Add no vote from a file that was imported before, but any texts that were not kept then."""
    name, frame = file.table.name, file.votes.frame
    same = already_imported(name, content.source_names(connection)[source])
    stored = rows_of_file(connection, source, frame)
    if file.table.given if stored is None else adds_parts(frame, stored):
        same = same.with_advice("To read it in another way, import it into a new arena.")
    elif same.values["earlier_file"] != name and "voter" not in frame:
        same = same.with_advice(IF_NO_REPEATS)
    if "response_a" not in frame or stored is None:
        return Imported((same,)), VoteTexts(frame, {})
    codes, ids = pd.factorize(stored["prompt_id"])
    prompts = [index.by_id.get(number) for number in ids.tolist()]
    texts = find_texts(connection, index, frame, stored["battle_id"], prompts, codes)
    if kept := store_texts(connection, texts, stored["battle_id"], no_progress):
        mark_changed(connection)
        same = Note(
            f"{name} was already imported, so it adds no vote.", code=same.code, **same.values
        )
    return Imported((same, *kept)), texts


def _vote_attributes(
    connection: Connection,
    frame: pd.DataFrame,
    voters: list[StoredVoter],
    prompts: list[StoredPrompt],
) -> dict[str, Any]:
    """The votes' ``mode`` and ``attributes``, once voters and prompts have taken their columns."""
    extra = frame.drop(columns=[name for name in _STORED_APART if name in frame])
    if "simulated" in extra and extra["simulated"].nunique() < 2:
        del extra["simulated"]
    has_mode = "mode" in extra and set(extra["mode"].cat.categories) <= set(MODES)
    mode = {"mode": extra.pop("mode")} if has_mode else {}
    _move_to_owner(
        connection, extra, _may_describe_voters(frame, extra), frame.get("voter"), voters
    )
    _move_to_owner(connection, extra, list(extra.columns), frame.get("prompt"), prompts)
    return {**mode, "attributes": _as_json(extra)}


def _count_left_out(
    connection: Connection, left_out: dict[str, int], keeper: int, overlapped: set[int]
) -> int:
    """Record the left-out votes that overlapped files have not. Returns how many they have."""
    new = Counter(left_out) - never_stored(connection, overlapped)
    if new:
        total = never_stored(connection, [keeper]) + new
        content.update_source(connection, keeper, left_out=dict(total))
    return sum(left_out.values()) - new.total()


def _contestants(connection: Connection, file: VoteFile) -> list[int]:
    table = file.table
    if known := content.contestant_ids(connection):
        sides = filter(None, (table.find(columns.MODEL_A), table.find(columns.MODEL_B)))
        names = {side: labels(table.cells[side]) for side in sides}
        refuse_lookalikes(table, names, {*known, *file.aliased})
    models = file.votes.frame["model_a"].cat.categories
    ids = content.contestant_ids(connection, models)
    return [ids[model] for model in models]


def _prompts(index: PromptIndex, frame: pd.DataFrame, table: Table) -> list[StoredPrompt]:
    """A prompt for each of the frame's, in the order of its categories."""
    if "prompt" not in frame:
        return []
    if LONG_PROMPT not in frame:
        return [index.for_vote(name, table.name) for name in frame["prompt"].cat.categories]
    found: dict[int, StoredPrompt] = {}
    for code, text in zip(frame["prompt"].cat.codes, as_labels(frame[LONG_PROMPT]), strict=True):
        if text and code not in found:
            found[code] = index.for_vote(text, table.name)
    return [found[code] for code in range(len(found))]


def _voters(
    connection: Connection, frame: pd.DataFrame, known: list[StoredVoter]
) -> list[StoredVoter]:
    """A stored voter for each of the frame's. The same id in two files is the same person."""
    by_id = {voter.outside_id: voter for voter in known}
    ids = list(frame["voter"].cat.categories) if "voter" in frame else []
    voters = [by_id.get(id_) or StoredVoter(id_) for id_ in ids]
    content.save(connection, [voter for voter in voters if not voter.id])
    return voters


def _as_ids(
    frame: pd.DataFrame,
    contestants: list[int],
    voters: list[StoredVoter],
    prompts: list[StoredPrompt],
) -> pd.DataFrame:
    """The votes as ``vote_rows`` would give them. A prompt that is not saved yet has the id -1."""
    epoch, second = pd.Timestamp(0, tz="UTC").as_unit("us"), np.timedelta64(1, "s")
    return pd.DataFrame(
        {
            "contestant_a_id": _ids(frame, "model_a", contestants),
            "contestant_b_id": _ids(frame, "model_b", contestants),
            "voter_id": _ids(frame, "voter", [voter.id for voter in voters]),
            "prompt_id": _ids(frame, "prompt", [prompt.id or -1 for prompt in prompts]),
            "winner": frame["winner"].cat.codes,
            "count": frame.get("count", 1),
            "time": (frame["time"] - epoch) / second if "time" in frame else np.nan,
            "seconds": frame.get("seconds", np.nan),
        }
    )


def _ids(frame: pd.DataFrame, column: str, numbers: list[int]) -> Any:
    return np.array([*numbers, 0])[frame[column].cat.codes] if column in frame else 0


def _may_describe_voters(frame: pd.DataFrame, extra: pd.DataFrame) -> list[str]:
    """The columns that may be the voters'. If each saw one prompt, some may be the prompt's."""
    names = [name for name in extra.columns if not is_about_prompt(name)]
    if names and "voter" in frame and "prompt" in frame:
        voter, prompt = frame["voter"].cat.codes.to_numpy(), frame["prompt"].cat.codes.to_numpy()
        one_met = np.zeros(voter.max(initial=0) + 2, dtype=prompt.dtype)
        one_met[voter] = prompt
        if (one_met[voter] == prompt).all():
            return [n for n in names if (extra[n].groupby(prompt).nunique() > 1).any()]
    return names


def _move_to_owner(
    connection: Connection,
    extra: pd.DataFrame,
    names: list[str],
    owners: pd.Series | None,
    records: Sequence[StoredVoter | StoredPrompt],
) -> None:
    """Move the columns that plainly describe voters, or prompts, from the votes to them."""
    if owners is None or owners.isna().any() or len(owners) < 2 * len(records):
        return
    if len({record.id for record in records}) < len(records):
        return  # the file has two names for one prompt
    codes = owners.cat.codes.to_numpy()
    first = np.zeros(len(records), dtype=np.intp)
    first[codes] = np.arange(len(codes))
    moved = False
    for name in [name for name in names if name not in ONLY_OF_VOTES]:
        kinds = pd.factorize(extra[name])[0]
        if kinds.min(initial=0) == kinds.max(initial=0) or (kinds != kinds[first][codes]).any():
            continue
        pairs = list(zip(records, plain_values(extra[name].iloc[first]), strict=True))
        if all(record.attributes.get(name, value) == value for record, value in pairs):
            for record, value in pairs:
                if value is not None:
                    record.attributes[name] = value
            del extra[name]
            moved = True
    if moved:
        content.save(connection, records)


def _as_json(extra: pd.DataFrame) -> "pd.Series[str] | None":
    """Each row's other columns as a JSON object. Each distinct value is spelled once."""
    if extra.empty:
        return None
    if "simulated" in extra:
        extra = extra.astype({"simulated": "int64"})
    fields = []
    for name in extra.columns:
        codes, distinct = pd.factorize(extra[name])
        key = json.dumps(name)
        spelled = [f",{key}:{json.dumps(value)}" for value in plain_values(distinct)]
        texts = pa.array([*spelled, ""], pa.large_string())
        fields.append(texts.take(np.where(codes < 0, len(spelled), codes)))
    end, nothing = pa.scalar("}", pa.large_string()), pa.scalar("", pa.large_string())
    joined = pc.binary_join_element_wise(*fields, end, nothing)
    objects = pc.binary_replace_slice(joined, 0, 1, "{")  # in place of the first comma
    written = pd.Series(objects, dtype="str").set_axis(extra.index)
    return written.mask(written == "{")


def _summary(
    votes: VoteSet,
    prompts: list[StoredPrompt],
    repeated: NDArray[np.bool_],
    again: int,
    kept: list[Note],
) -> Imported:
    lines = [*votes.notes]
    if held := number_of_votes(votes.frame[held_out_rows(votes.frame)]):
        fact = f"On held-out prompts, whose text is not exported: {counted(held, 'vote')}."
        lines.append(Note(fact, code="held_out_votes", votes=held))
    if joined := [prompt.text for prompt in prompts if prompt.text_key and prompt.text]:
        fact = (
            f"Joined to the arena's own prompts, by id or text: {len(joined):,} of "
            f"{counted(len(prompts), 'prompt')}, such as {listed(joined[:1])}."
        )
        lines.append(Note(fact, code="prompts_joined", prompts=len(joined)))
    for reason, number in votes.left_out.items():
        fact = f"Left out, {reason}: {counted(number, 'vote')}."
        lines.append(Note(fact, code="votes_left_out", reason=reason, votes=number))
    if again:
        fact = f"Of those, taken to be counted already for a file that this repeats: {again:,}."
        lines.append(Note(fact, code="left_out_already", votes=again))
    if repeats := number_of_votes(votes.frame[repeated]):
        fact = f"Not added again: {counted(repeats, 'vote')} that the arena already holds."
        advice = "" if "voter" in votes.frame else IF_NO_REPEATS
        lines.append(Note(fact, code="duplicate_votes", advice=advice, votes=repeats))
    added = number_of_votes(votes.frame) - repeats
    fact = f"Added {counted(added, 'vote')}{', marked as simulated' if votes.simulated else ''}."
    lines.append(Note(fact, code="votes_added", votes=added))
    judges = votes.frame.filter(["llm_judge"]).notna().any(axis=1)
    if judged := number_of_votes(votes.frame[judges & ~repeated]):
        fact = (
            f"Cast by an LLM judge: {counted(judged, 'vote')}. By default, the ranking leaves "
            "these out when it has people's votes."
        )
        lines.insert(-1, Note(fact, code="llm_votes_added", votes=judged))
    return Imported((*lines, *kept), votes=added)
