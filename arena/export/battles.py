"""Votes with their texts, as a table."""

import json

import pandas as pd

from arena.analysis.anonymity import pseudonymous
from arena.analysis.battles import BattleQuery, ShownBattle, select_battles
from arena.analysis.source import VoteSource
from arena.export.battle_columns import with_originals
from arena.export.media import BattleMedia, ExportedMedia, battle_media
from arena.export.tables import DataExport, selection_notes
from arena.files.columns import TEXTS
from arena.store.media import Media
from arena.text import counted
from ratings.internal import Note

_COLUMNS = ("battle_id", *TEXTS, "reasons", "comment", "withheld")
_JUDGE_REASONS = ("judge_reasoning", "judge_reasoning_swapped")
"""With the responses in the row's order, and the other way round."""
_FILES = ("prompt_file", "response_a_file", "response_b_file")


def export_battles(source: VoteSource, query: BattleQuery, *, held_out: bool = False) -> DataExport:
    """A row for each vote, oldest first. Several turns are a JSON list in each column of text."""
    found = select_battles(source, query, public=False, held_out=held_out)
    # An arena's voters have pseudonyms already.
    votes = found.votes.frame if source.folder else pseudonymous(found.votes.frame)
    shown = found.read(found.rows)
    texts = pd.DataFrame(map(_cells, shown), columns=list(_COLUMNS))
    texts = texts.astype(dict.fromkeys(_COLUMNS, "str") | {"battle_id": "int64"})
    votes, texts = _with_own_columns(votes.reset_index(drop=True), texts)
    notes = selection_notes(found.votes)
    if held := int(texts["withheld"].notna().sum()):
        fact = f"The texts of {counted(held, 'battle')} are held out."
        advice = "--held-out adds them (in Python, held_out=True)."
        notes.append(Note(fact, code="held_out_texts", advice=advice, battles=held))
    if texts["comment"].notna().any():
        fact = "Comments are as typed, and may identify a person."
        notes.append(Note(fact, code="personal_comments"))
    battles = texts["battle_id"].nunique()
    media = battle_media(source.folder.db) if source.folder else {}
    frame, files = ExportedMedia.added_to(votes.join(texts), _files(texts, media) if media else {})
    if any(one.judge_reasons for one in shown):
        for order, name in enumerate(_JUDGE_REASONS):
            said = [one.judge_reasons[order].text if one.judge_reasons else None for one in shown]
            frame[name] = pd.Series(said, dtype="str")
    return DataExport(frame, "battle", tuple(notes), battles, files)


def _with_own_columns(
    votes: pd.DataFrame, texts: pd.DataFrame
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The two parts of the table, with what a votes file had under the export's own names."""
    if "reasons" in votes:
        texts = texts.assign(reasons=texts["reasons"].fillna(votes["reasons"].astype("str")))
    votes = with_originals(votes, texts[["battle_id", "withheld"]])
    return votes.drop(columns=list(_COLUMNS), errors="ignore"), texts


def _files(texts: pd.DataFrame, media: dict[int, BattleMedia]) -> dict[str, list[Media | None]]:
    """A battle's files go where its responses do, and are withheld with them."""
    given = texts["battle_id"].where(texts["response_a"].notna(), 0)
    rows = [media.get(battle, (None, None, None)) for battle in given]
    return {name: [row[part] for row in rows] for part, name in enumerate(_FILES)}


def _cells(battle: ShownBattle) -> list[object]:
    turns = [(one.prompt, one.response_a, one.response_b) for one in battle.exchanges]
    texts: list[str | None] = [battle.prompt or None, None, None]
    if len(turns) > 1:
        texts = [json.dumps(part, ensure_ascii=False) for part in zip(*turns, strict=True)]
    elif turns:
        texts[1:] = turns[0][1:]
    said = "; ".join(battle.reasons), battle.comment, battle.withheld
    return [battle.id, *texts, *(text or None for text in said)]
