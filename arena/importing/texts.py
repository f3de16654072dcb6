"""Importing the prompts and responses that come with votes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from arena.errors import ArenaError
from arena.files.columns import PROMPT_TEXT, TEXTS
from arena.files.long_texts import LONG_PROMPT
from arena.files.responses import PoolFile
from arena.files.table import Table
from arena.files.vote_texts import holds_prompt_texts, turns_of
from arena.importing.prompts import PromptIndex
from arena.importing.summary import Progress
from arena.store import content, imported_texts
from arena.store.content import StoredPrompt, StoredResponse
from arena.store.engine.database import Connection
from arena.store.imported_texts import IMPORTED, ResponseKey, response_key
from arena.text import counted
from ratings.internal import Note

_ROWS_AT_ONCE = 1_000


@dataclass(frozen=True)
class VoteTexts:
    """The votes whose texts can be stored. They are read a few rows at a time, to save memory."""

    frame: pd.DataFrame
    """All the file's votes."""
    asked: dict[int, StoredPrompt]
    """The prompt that the two responses answer, by the vote's position."""

    def batches(self) -> Iterator[list[tuple[int, list[str], list[str]]]]:
        """Each vote's position, and the turns of its two responses."""
        positions = sorted(self.asked)
        for start in range(0, len(positions), _ROWS_AT_ONCE):
            part = positions[start : start + _ROWS_AT_ONCE]
            # A slice first, as Arrow copies a whole column to take rows from it.
            near = self.frame.iloc[part[0] : part[-1] + 1]
            a, b = (map(turns_of, near[f"response_{side}"].loc[part]) for side in "ab")
            yield list(zip(part, a, b, strict=True))

    def only(self, keep: NDArray[np.bool_]) -> "VoteTexts":
        return replace(self, asked={row: p for row, p in self.asked.items() if keep[row]})

    def unstored(self) -> pd.DataFrame:
        """The frame, in which only the texts that cannot be stored remain, as plain columns."""
        rest = self.frame.drop(columns=list(TEXTS), errors="ignore")
        others = self.frame.index.difference(list(self.asked))
        for name in self.frame.columns.intersection(list(TEXTS)) if len(others) else ():
            column = self.frame[name].array
            texts = {row: text for row in others if isinstance(text := column[row], str)}
            cells = pd.Series(texts, dtype="str")
            if len(cells):
                rest[name] = cells.astype("category")
        return rest


def find_texts(
    connection: Connection,
    index: PromptIndex,
    frame: pd.DataFrame,
    battles: NDArray[np.int64],
    prompts: Sequence[StoredPrompt | None],
    codes: NDArray[np.integer],
) -> VoteTexts:
    """Find the votes with a prompt and with responses to each of its turns, and save the index.

    Each vote has a battle if it is stored already, or else 0, and names ``prompts[code]``.
    """
    asked = {}
    if "response_a" in frame and "response_b" in frame:
        a, b = (_number_of_turns(frame[f"response_{side}"]) for side in "ab")
        has_text = (frame["response_a"].notna() | frame["response_b"].notna()).to_numpy()
        erased = np.isin(battles, imported_texts.forgotten_battles(connection))
        rows = np.flatnonzero(has_text & (a == b) & ~erased)
        given = _prompt_texts(frame)
        # An id stands for a whole conversation, though some votes may be on its first turns.
        for row in rows[np.argsort(-a[rows], kind="stable")].tolist():
            named, turns = prompts[codes[row]], turns_of(given[row])
            if not any(turns):
                turns = named.turns[: a[row]] if named else []
            if len(turns) == a[row]:
                asked[row] = index.for_texts(turns, named)
        del given
    if LONG_PROMPT in frame:
        del frame[LONG_PROMPT]  # the index has these texts now, so their memory is let go
        pa.default_memory_pool().release_unused()
    index.save(connection)
    return VoteTexts(frame, asked)


def _prompt_texts(frame: pd.DataFrame) -> Any:
    """Each vote's prompt, from the first column that holds texts and not ids."""
    if name := next((name for name in ("prompt_text", LONG_PROMPT) if name in frame), None):
        return frame[name].array
    for name in PROMPT_TEXT:
        if name in frame and frame[name].dtype == "category" and holds_prompt_texts(frame[name]):
            return frame[name].array
    return [None] * len(frame)


def _number_of_turns(cells: pd.Series) -> NDArray[np.int64]:
    if cells.dtype != object:
        return np.ones(len(cells), np.int64)
    return np.array([len(turns_of(cell)) for cell in cells], np.int64)


def store_texts(
    connection: Connection, texts: VoteTexts, battles: NDArray[np.int64], progress: Progress
) -> list[Note]:
    """Store each new response once, and which two were judged in each battle that lacks them."""
    frame = texts.frame
    if texts.asked:
        texts = texts.only(~np.isin(battles, imported_texts.battles_with_texts(connection)))
    if not texts.asked:
        return []
    known = imported_texts.response_ids(connection, *imported_texts.SHARED)
    models = content.contestant_ids(connection)
    sides = [frame[f"model_{side}"].map(models).tolist() for side in "ab"]
    for batch in texts.batches():
        progress("Storing texts", batch[0][0], len(frame))
        new: dict[ResponseKey, StoredResponse] = {}
        keys = []
        for row, *answers in batch:
            for model, (text, *later) in zip(sides, answers, strict=True):
                response = StoredResponse(texts.asked[row].id, model[row], None, text, IMPORTED)
                response.follow_ups = later or None
                keys.append(key := response_key(response))
                if key not in known:
                    new.setdefault(key, response)
        content.save(connection, list(new.values()))
        known |= {key: response.id for key, response in new.items()}
        ids, judged = [known[key] for key in keys], [int(battles[row]) for row, _, _ in batch]
        imported_texts.add_turns(connection, list(zip(judged, ids[::2], ids[1::2], strict=True)))
        if "item" in frame:
            items = frame["item"].iloc[[row for row, _, _ in batch]].dropna()
            imported_texts.add_items(
                connection, dict(zip(battles[items.index].tolist(), items, strict=True))
            )
    fact = f"Kept the prompt and both responses of {counted(len(texts.asked), 'vote')}."
    return [Note(fact, code="texts_kept", votes=len(texts.asked))]


def as_pool_file(texts: VoteTexts, table: Table) -> PoolFile:
    """The texts as a file of responses, so that they enter the pool as any others do."""
    if not texts.asked:
        fact = f"{table.name} has no vote with a prompt and both responses to put in the pool."
        advice = "Import it without --pool."
        raise ArenaError(fact, code="no_texts_for_pool", advice=advice, file=table.name)
    names = [texts.frame[f"model_{side}"].tolist() for side in "ab"]
    rows = list(
        dict.fromkeys(
            (tuple(texts.asked[row].turns), model[row], tuple(turns))
            for batch in texts.batches()
            for row, *answers in batch
            for model, turns in zip(names, answers, strict=True)
        )
    )
    asked, models, answered = zip(*rows, strict=True)
    cells = pd.DataFrame({"model": models, "response": [turns[0] for turns in answered]})
    return PoolFile(
        Table(table.name, cells, "response", f"responses in {table.digest()}".encode()),
        {role: role for role in ("prompt", "prompt_id", "model", "response")},
        [turns[0] for turns in asked],
        [None] * len(rows),
        pd.Categorical(models),
        {},
        [[*turns[1:]] for turns in asked],
        [[*turns[1:]] for turns in answered],
    )
