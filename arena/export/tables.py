"""An arena's votes, responses and voters as tables to hand out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from pathlib import Path

import pandas as pd

from arena.admin.prolific_payments import approval_frame, ids_to_approve
from arena.analysis.arena_votes import ArenaVotes
from arena.analysis.metrics import with_unnamed_labelled
from arena.analysis.query import VoteQuery, select_votes
from arena.errors import ArenaError
from arena.export.battle_columns import filled_by_battle, with_originals, with_texts
from arena.export.media import ExportedMedia, files_folder
from arena.files.write import Encoder, encoder_for, write_atomically
from arena.folder import Folder
from arena.privacy import held_out_rows, hide_held_out, personal_columns
from arena.render.wording import SIMULATED
from arena.store import content, feedback, media, pool
from arena.store.engine.database import Database
from arena.store.frames import response_frame, voter_frame
from arena.text import counted, listed
from arena.vote_set import VoteSet, number_of_votes
from ratings.internal import Note

_MOST_SINGLE_VOTES = 20_000_000
_FASTCHAT_NAMES = {"prompt": "question_id", "voter": "judge", "time": "tstamp"}
_ADDED_BY = {"simulated": "--simulated", "llm_judged": "--llm-judges"}


@dataclass(frozen=True)
class ExportOptions:
    """What goes into an export only on request, and any filters on its votes."""

    held_out: bool = False
    simulated: bool = False
    llm_judges: bool = False
    query: VoteQuery = field(default_factory=VoteQuery)


@dataclass(frozen=True)
class DataExport:
    frame: pd.DataFrame
    noun: str
    """What a row is."""
    notes: tuple[Note, ...] = ()
    number: int | None = None
    """How many of those there are, if each may have a row for each criterion."""
    media: ExportedMedia = field(default_factory=ExportedMedia)

    @property
    def size(self) -> str:
        rows = number_of_votes(self.frame) if self.noun == "vote" else len(self.frame)
        if self.number and self.number < rows:
            return f"{counted(self.number, self.noun)} (a row for each criterion)"
        return counted(rows, self.noun)

    @property
    def simulated(self) -> bool:
        return "simulated" in self.frame and bool(self.frame["simulated"].isin([True]).any())

    def encoded(self, encode: Encoder) -> bytes:
        return encode(self.frame_in_file, self.notes_in_file)

    @property
    def frame_in_file(self) -> pd.DataFrame:
        """With strengths as whole numbers, so that 2 is not written as 2.0."""
        frame = self.frame
        if "strength" in frame and frame["strength"].dtype.kind == "f":
            return frame.assign(strength=frame["strength"].convert_dtypes())
        return frame

    @property
    def notes_in_file(self) -> Sequence[str]:
        return [SIMULATED, *self.notes] if self.simulated else self.notes


def write_with_media(db: Database, data: DataExport, path: Path) -> list[Note]:
    """Write a table and its images and sounds. The table comes last, so it names no lost file."""
    if path.suffix.lower() == ".parquet":
        write = partial(data.media.write_parquet, db, data.frame_in_file, data.notes_in_file)
        write_atomically(path, write)
        return []
    folder = files_folder(path)
    table = replace(data, frame=data.media.in_folder(data.frame, folder))
    encoded = table.encoded(encoder_for(path))
    notes = data.media.write_originals(db, folder)
    write_atomically(path, encoded)
    return notes


def export_votes(folder: Folder, options: ExportOptions) -> DataExport:
    """Every judge's votes on every metric, marked, so that the file ranks as the arena does."""
    query = replace(options.query, judges="all", every_metric=True, not_blind=True, aliases=False)
    votes = select_votes(ArenaVotes(folder, private=True), query)
    return _votes_table(folder, with_unnamed_labelled(votes, folder.config), options)


def select_for_other_tools(source: ArenaVotes, options: ExportOptions) -> VoteSet:
    """Other tools ignore our marks: they get real people unless asked, and any overall metric."""
    judges = "all" if options.llm_judges else "people"
    query = replace(options.query, judges=judges, simulated=options.simulated, aliases=False)
    try:
        return select_votes(source, query)
    except ArenaError as error:
        if error.code != "several_metrics":
            raise
        note = Note(f"{error.fact} The column metric tells them apart.", code=error.code)
        return select_votes(source, replace(query, every_metric=True)).with_note(note)


def _votes_table(folder: Folder, votes: VoteSet, options: ExportOptions) -> DataExport:
    ids = votes.with_battle_ids().frame[["battle_id"]]
    frame = with_originals(votes.frame, ids).assign(battle_id=ids["battle_id"])
    frame, notes = _without_personal_columns(_with_draws(folder.db, frame))
    frame = with_texts(folder.db, frame, held_out=options.held_out)
    if not options.held_out and (held := held_out_rows(frame)).any():
        frame, number = hide_held_out(frame), votes.number_in(frame[held])
        said = f"Held-out prompts are named by id alone, in {counted(number, 'vote')}."
        notes.append(Note(said, code="held_out_by_id", votes=number))
    total = votes.counts.counted if votes.by_criterion else None
    return DataExport(_in_order(frame), "vote", (*notes, *selection_notes(votes)), total)


def _with_draws(db: Database, frame: pd.DataFrame) -> pd.DataFrame:
    """How each battle held here was drawn. An imported one keeps what its file said."""
    with db.read() as connection:
        rows = pool.draws(connection)
    return filled_by_battle(
        frame, pd.DataFrame(rows, columns=["battle_id", "draw_policy", "draw_probability"])
    )


def export_fastchat(folder: Folder, options: ExportOptions) -> DataExport:
    """A row for each vote. An arena with one kind of voter exports that kind unasked."""
    source = ArenaVotes(folder, private=True)
    marks = source.unselected().frame.reindex(columns=["simulated", "llm_judge"])
    if len(marks.drop_duplicates()) == 1:
        options = replace(options, llm_judges=True, simulated=True)
    votes = _votes_table(folder, select_for_other_tools(source, options), options)
    frame = votes.frame
    if "count" in frame:
        if number_of_votes(frame) > _MOST_SINGLE_VOTES:
            raise ArenaError(
                f"FastChat's layout has a row for each vote, and there are over "
                f"{_MOST_SINGLE_VOTES:,}. Leave out --layout, and their counts are kept.",
                code="too_many_rows",
                limit=_MOST_SINGLE_VOTES,
            )
        frame = frame.loc[frame.index.repeat(frame["count"])].drop(columns="count")
    theirs = {name: f"vote_{name}" for name in _FASTCHAT_NAMES.values()}
    frame = frame.assign(
        winner=frame["winner"].cat.rename_categories({"both_bad": "tie (bothbad)"}),
        time=(frame["time"] - pd.Timestamp(0, tz="UTC")).dt.total_seconds(),
        anony=True,
    ).rename(columns=theirs | _FASTCHAT_NAMES)
    return replace(votes, frame=_in_order(frame))


def _in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns that the first release lacked go last, for programs that read by position."""
    names = sorted(
        frame.columns, key=lambda name: name in ("original_battle_id", "item", "strength")
    )
    return frame[names].reset_index(drop=True)


def export_responses(db: Database, options: ExportOptions) -> DataExport:
    frame, notes = response_frame(db, held_out=True, by_id=True), []
    if not options.held_out:
        everything, frame = len(frame), response_frame(db, by_id=True)
        if held := everything - len(frame):
            said = f"Left out, held out (--held-out adds them): {counted(held, 'response')}."
            notes.append(Note(said, code="held_out_responses", responses=held))
    if "withheld" in frame:
        number = counted(int(frame["withheld"].notna().sum()), "response")
        said = f"Marked as withheld from voters, for naming the model or maker: {number}."
        notes.append(Note(said, code="withheld_responses"))
    with db.read() as connection:
        found = media.of_their_prompts(connection), media.of_responses(connection)
    asked, made = ([by_id.get(number) for number in frame.index] for by_id in found)
    columns = {"prompt_file": asked, "response_file": made}
    frame, files = ExportedMedia.added_to(frame.reset_index(drop=True), columns)
    return DataExport(frame, "response", tuple(notes), media=files)


def export_voters(db: Database) -> DataExport:
    frame, notes = _without_personal_columns(voter_frame(db))
    return DataExport(frame, "voter", tuple(notes))


def export_comments(db: Database) -> DataExport:
    """Reasons, comments and reports, oldest first, with whether each one's vote counts."""
    columns = [field.name for field in fields(feedback.FeedbackRow)]
    frame = pd.DataFrame(map(vars, reversed(feedback.recent(db))), columns=columns)
    frame = frame.assign(
        reasons=frame["reasons"].map("; ".join).astype("str"),
        counted=frame["battle_id"].isin(feedback.counted_battles(db)),
    )
    if checks := feedback.on_checks(db):
        rows = pd.DataFrame(map(vars, checks)).assign(reasons="", counted=False)
        frame = pd.concat([frame, rows]).sort_values("time", kind="stable", ignore_index=True)
        frame = frame.astype({"battle_id": "Int64", "reported": bool})
    frame["time"] = pd.to_datetime(frame["time"].astype(float), unit="s", utc=True).dt.floor("s")
    warning = Note("Comments are as typed, and may identify a person.", code="personal_comments")
    return DataExport(frame, "remark", (warning,))


def export_approvals(folder: Folder) -> DataExport:
    warning = Note("This list holds Prolific ids, so keep it to yourself.", code="personal_ids")
    frame, notes = approval_frame(folder), [warning]
    for study, ids in ids_to_approve(frame).items():
        where = f"study {study}" if study else "your study"
        text = f"Paste these into the bulk approval of {where}:"
        notes.append(Note(text, code="ids_to_approve", study=study, ids=ids))
        notes += [Note(one, code="participant_id") for one in ids]
    return DataExport(frame, "participant", tuple(notes))


def _without_personal_columns(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[Note]]:
    names = personal_columns(frame)
    said = f"Columns left out, as they may identify a person: {listed(names)}."
    notes: list[Note] = [Note(said, code="personal_columns", columns=names)] if names else []
    return frame.drop(columns=names), notes


def selection_notes(votes: VoteSet) -> list[Note]:
    """The notes on the votes, then each reason for leaving some out, with any flag for them."""
    notes = list(votes.notes)
    for why, number in votes.left_out.items():
        flag = _ADDED_BY.get(why.code) if isinstance(why, Note) else None
        said = (
            f"Left out, {why}{f' ({flag} adds them)' if flag else ''}: {counted(number, 'vote')}."
        )
        notes.append(Note(said, code="left_out", reason=why, votes=number))
    return notes


def refuse_overwrite(db: Database | None, path: Path, *, empty: bool) -> None:
    """Refuse to replace a file with nothing, or to replace one that this arena was loaded from."""
    if not path.is_file():
        return
    imported = False
    if db:
        with db.read() as connection:
            imported = path.name in content.source_names(connection).values()
    if imported or empty:
        reason = "was imported into this arena" if imported else "exists, and there are no rows"
        message = f"{path} {reason}, so it was not replaced. Choose another name."
        raise ArenaError(message, code="would_replace", path=path, imported=imported)
