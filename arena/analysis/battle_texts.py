"""``BattleTexts``: the prompts, responses and feedback that go with a source's votes.

It applies no rule on who may read them, so only ``select_battles`` should use it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.analysis.anonymity import attributes, of_voters, rare_voters
from arena.domain import SENT_BY_JUDGES, SENT_BY_PEOPLE, Attachment, Exchange, JudgeReason
from arena.files.columns import PROMPT_TEXT
from arena.files.long_texts import LONG_PROMPT
from arena.files.vote_texts import holds_prompt_texts, turns_of
from arena.privacy import held_out_rows
from arena.vote_set import VoteSet

Rows = NDArray[np.intp]
"""Votes, by the index of the unselected frame."""
Marks = NDArray[np.bool_]
"""A flag for each vote of the unselected frame."""


@dataclass(frozen=True)
class BattleText:
    exchanges: tuple[Exchange, ...] = ()
    """Empty unless a response is known."""
    prompt: str = ""
    """The opening prompt, which may be known without the responses."""
    comment: str = ""
    from_pool: bool = False
    attributes: tuple[tuple[str, str], ...] = ()
    """The name and text of each of the prompt's that voters are shown."""
    prompt_file: Attachment | None = None
    judge_reasons: tuple[JudgeReason, ...] = ()


class BattleTexts:
    """Texts that are columns of a frame, which ``read_frame`` gives when they are first wanted."""

    def __init__(self, votes: VoteSet, read_frame: Callable[[], pd.DataFrame] | None = None):
        self.votes, self._read_frame = votes, read_frame or (lambda: votes.frame)

    @cached_property
    def ids(self) -> NDArray[np.int64]:
        """Each vote's battle. A file's are numbered from 1."""
        known = self.votes.battle_ids
        return np.arange(1, len(self.votes.frame) + 1) if known is None else known

    @cached_property
    def held_out(self) -> Marks:
        held, prompts = held_out_rows(self._frame), self._columns.get("prompt")
        if prompts is None or not held.any():
            return held
        opening = prompts.astype(object).map(lambda cell: turns_of(cell)[0].strip())
        return np.asarray(held | opening.isin({*opening[held]} - {""}))

    @cached_property
    def typed(self) -> Marks:
        """The battles whose prompts somebody typed, and whose responses may quote them.

        These are the live ones, and those that an application sent with prompts of its own.
        """
        sent = self._where("source", SENT_BY_PEOPLE, SENT_BY_JUDGES)
        return self._where("mode", "live") | (sent & self._outside_pool() if sent.any() else sent)

    @cached_property
    def voter_attributes(self) -> list[str]:
        return [name for name in attributes(self.votes.frame) if of_voters(self.votes.frame, name)]

    @cached_property
    def by_rare_voters(self) -> Marks:
        return rare_voters(self.votes.frame, self.voter_attributes)

    @cached_property
    def reasons(self) -> "pd.Series":
        """The reasons that were ticked, by row."""
        return pd.Series(dtype=object)

    def read(self, rows: Rows) -> list[BattleText]:
        cells = {name: column.array for name, column in self._columns.items()}
        found = []
        for row in rows.tolist():
            asked, a, b, comment = (
                turns_of(cells[name][row] if name in cells else None)
                for name in ("prompt", "a", "b", "comment")
            )
            said = zip_longest(asked, a, b, fillvalue="") if any(a + b) else ()
            found.append(BattleText(tuple(Exchange(*one) for one in said), asked[0], comment[0]))
        return found

    def in_pool(self, row: int) -> list[tuple[str, tuple[str, ...], Attachment | None]]:
        """The model, turns and file of each response in the pool to this vote's prompt."""
        return []

    def containing(self, terms: Sequence[str], *, comments: bool) -> list[Marks]:
        """For each term, the votes with it in a prompt, a response or perhaps a comment."""
        found = [self._none() for _ in terms]
        for name, column in self._columns.items():
            if comments or name != "comment":
                cells = (column.map(_joined) if column.dtype == object else column).str
                for marks, term in zip(found, terms, strict=True):
                    marks |= cells.contains(term, case=False, regex=False, na=False).to_numpy(bool)
        return found

    def _outside_pool(self) -> Marks:
        """The votes with a prompt that is not the pool's. A file cannot say, so all of its are."""
        return ~self._none()

    def _where(self, column: str, *values: str) -> Marks:
        frame = self.votes.frame
        return frame[column].isin(values).to_numpy() if column in frame else self._none()

    def _none(self) -> Marks:
        return np.zeros(len(self.votes.frame), bool)

    @cached_property
    def _frame(self) -> pd.DataFrame:
        frame, votes = self._read_frame(), self.votes.frame
        # Texts that are out of step with the votes, as when a file changes, are worse than none.
        names = votes.columns.intersection(["model_a", "model_b", "winner", "voter", "time"])
        return frame if frame.reindex(columns=names).equals(votes[names]) else votes

    @cached_property
    def _columns(self) -> dict[str, pd.Series]:
        frame = self._frame
        texts = {str(name) for name, kind in frame.dtypes.items() if kind.kind == "O"}
        worded = (name for name in PROMPT_TEXT if name in texts and holds_prompt_texts(frame[name]))
        names = {
            "prompt": ("prompt_text", LONG_PROMPT, *worded),
            "a": ("response_a",),
            "b": ("response_b",),
            "comment": ("comment", "comments"),
        }
        found = {part: [n for n in spellings if n in texts] for part, spellings in names.items()}
        return {part: frame[present[0]] for part, present in found.items() if present}


def _joined(cell: object) -> str:
    return "\n".join(turns_of(cell))
