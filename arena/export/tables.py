"""An arena's votes, responses and voters as tables to hand out."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arena.admin.prolific_payments import approval_frame
from arena.errors import ArenaError
from arena.files.write import Encoder
from arena.folder import Folder
from arena.privacy import held_out_rows, hide_held_out, personal_columns
from arena.render.wording import SIMULATED
from arena.store import content, feedback, pool
from arena.store.engine.database import Database
from arena.store.frames import response_frame, vote_set, voter_frame
from arena.text import counted, listed
from arena.vote_set import number_of_votes

_MOST_SINGLE_VOTES = 20_000_000
_FASTCHAT_NAMES = {"prompt": "question_id", "voter": "judge", "time": "tstamp"}


@dataclass(frozen=True)
class ExportOptions:
    """What goes into an export only on request."""

    held_out: bool = False
    simulated: bool = False
    llm_judges: bool = False


@dataclass(frozen=True)
class DataExport:
    frame: pd.DataFrame
    noun: str
    """What a row is."""
    notes: tuple[str, ...] = ()

    @property
    def size(self) -> str:
        rows = number_of_votes(self.frame) if self.noun == "vote" else len(self.frame)
        return counted(rows, self.noun)

    @property
    def simulated(self) -> bool:
        return "simulated" in self.frame and bool(self.frame["simulated"].isin([True]).any())

    def encoded(self, encode: Encoder) -> bytes:
        return encode(self.frame, [SIMULATED, *self.notes] if self.simulated else self.notes)


def export_votes(db: Database, asked: ExportOptions) -> DataExport:
    """The votes that count, with simulated ones and LLM judges' marked."""
    votes = vote_set(db, battle_ids=True, private=True)
    frame, notes = _impersonal(_with_draws(db, votes.frame))
    if not asked.held_out and (held := held_out_rows(frame)).any():
        frame = hide_held_out(frame)
        number = counted(number_of_votes(frame[held]), "vote")
        notes.append(f"Held-out prompts are named by id alone, in {number}.")
    return DataExport(frame, "vote", (*notes, *left_out_notes(votes.left_out)))


def _with_draws(db: Database, frame: pd.DataFrame) -> pd.DataFrame:
    """How each battle held here was drawn. An imported one keeps what its file said."""
    with db.read() as connection:
        rows = pool.draws(connection)
    drawn = pd.DataFrame(rows, columns=["battle_id", "draw_policy", "draw_probability"])
    drawn = frame[["battle_id"]].join(drawn.set_index("battle_id"), on="battle_id")
    for name, values in drawn.drop(columns="battle_id").items():
        if values.notna().any():
            known = values.astype(object).fillna(frame[name]) if name in frame else values
            frame = frame.assign(**{str(name): known.infer_objects()})
    return frame


def export_fastchat(db: Database, asked: ExportOptions) -> DataExport:
    """A row for each vote. Its readers ignore our marks, so kinds of voter mix only on request."""
    votes = export_votes(db, asked)
    reasons = unasked_votes(votes.frame, asked)
    if np.logical_or.reduce(list(reasons.values())).all():
        kinds = votes.frame[votes.frame.columns.intersection(["simulated", "llm_judge"])]
        reasons = {} if len(kinds.drop_duplicates()) == 1 else reasons
    frame, left_out = leave_out(votes.frame, reasons)
    if "count" in frame:
        if number_of_votes(frame) > _MOST_SINGLE_VOTES:
            raise ArenaError(
                f"FastChat's layout has a row for each vote, and there are over "
                f"{_MOST_SINGLE_VOTES:,}. Leave out --layout, and their counts are kept."
            )
        frame = frame.loc[frame.index.repeat(frame["count"])].drop(columns="count")
    theirs = {name: f"vote_{name}" for name in _FASTCHAT_NAMES.values()}
    frame = frame.assign(
        winner=frame["winner"].cat.rename_categories({"both_bad": "tie (bothbad)"}),
        time=(frame["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds(),
        anony=True,
    ).rename(columns=theirs | _FASTCHAT_NAMES)
    notes = (*votes.notes, *left_out_notes(left_out))
    return replace(votes, frame=frame.reset_index(drop=True), notes=notes)


def export_responses(db: Database, asked: ExportOptions) -> DataExport:
    frame, notes = response_frame(db, held_out=True), []
    if not asked.held_out:
        everything, frame = len(frame), response_frame(db)
        if held := everything - len(frame):
            notes.append(f"Left out, held out (--held-out adds them): {counted(held, 'response')}.")
    if "withheld" in frame:
        number = counted(int(frame["withheld"].notna().sum()), "response")
        notes.append(f"Marked as withheld from voters, for naming the model or maker: {number}.")
    return DataExport(frame, "response", tuple(notes))


def export_voters(db: Database) -> DataExport:
    frame, notes = _impersonal(voter_frame(db))
    return DataExport(frame, "voter", tuple(notes))


def export_comments(db: Database) -> DataExport:
    """Reasons, comments and reports, oldest first, with whether each one's vote counts."""
    columns = [field.name for field in fields(feedback.FeedbackRow)]
    frame = pd.DataFrame(map(vars, reversed(feedback.recent(db))), columns=columns)
    frame = frame.assign(
        reasons=frame["reasons"].map("; ".join).astype("str"),
        time=pd.to_datetime(frame["time"], unit="s", utc=True).dt.floor("s"),
        counted=frame["battle_id"].isin(feedback.counted_battles(db)),
    )
    return DataExport(frame, "remark", ("Comments are as typed, and may identify a person.",))


def export_approvals(folder: Folder) -> DataExport:
    warning = "This list holds Prolific ids, so keep it to yourself."
    return DataExport(approval_frame(folder), "participant", (warning,))


def _impersonal(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    names = personal_columns(frame)
    notes = [f"Columns left out, as they may identify a person: {listed(names)}."] if names else []
    return frame.drop(columns=names), notes


def unasked_votes(frame: pd.DataFrame, asked: ExportOptions) -> dict[str, NDArray[np.bool_]]:
    """The rows that no person cast and nobody asked for, by reason."""
    marks = frame.reindex(columns=["simulated", "llm_judge"])
    simulated, judged = marks["simulated"].isin([True]), marks["llm_judge"].notna()
    return {
        "simulated (--simulated adds them)": simulated.to_numpy() & (not asked.simulated),
        "by an LLM judge (--llm-judges adds them)": judged.to_numpy() & (not asked.llm_judges),
    }


def leave_out(
    frame: pd.DataFrame, reasons: Mapping[str, NDArray[np.bool_]]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The other rows, and how many votes went for each reason, taking the first that fits."""
    keep, left_out = np.ones(len(frame), dtype=bool), {}
    for reason, applies in reasons.items():
        left_out[reason] = number_of_votes(frame[keep & applies])
        keep &= ~applies
    return frame[keep], left_out


def left_out_notes(left_out: Mapping[str, int]) -> list[str]:
    return [f"Left out, {why}: {counted(n, 'vote')}." for why, n in left_out.items() if n]


def protect(db: Database, path: Path, *, empty: bool) -> None:
    """Refuse to replace a file with nothing, or to replace one that this arena was loaded from."""
    if not path.is_file():
        return
    with db.read() as connection:
        imported = path.name in content.source_names(connection).values()
    if imported or empty:
        reason = "was imported into this arena" if imported else "exists, and there are no rows"
        raise ArenaError(f"{path} {reason}, so it was not replaced. Choose another name.")
