"""A preview of an import: a dry run, with each column's part and a few rows as they were read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from arena.errors import ArenaError, StorageError
from arena.files.column_kinds import MOST_CODES
from arena.files.columns import column_name
from arena.files.media_cells import EMBEDDED
from arena.files.options import ReadOptions
from arena.files.responses import PART, PoolFile, tables_and_models
from arena.files.table import Table
from arena.folder import Folder
from arena.importing.run import import_with_config
from arena.importing.summary import Imported
from arena.importing.votes import VoteFile

SAMPLE_ROWS = 3
_SAMPLE_CHARACTERS = 300
_OF_VOTES = ("model_a", "model_b", "winner", "strength", "metric", "voter", "llm_judge")
_OF_POOL = ("prompt", "prompt_file", "model", "response", "response_file")


@dataclass(frozen=True)
class SourceColumn:
    """A column as its file has it."""

    heading: str
    values: list[str]
    """Its first different values: one more than a column of codes has, if there are so many."""


@dataclass
class ImportPreview:
    columns: dict[str, SourceColumn] = field(default_factory=dict)
    """By normalised name, like ``parts``. There are none if the files hold no table."""
    parts: dict[str, str] = field(default_factory=dict)
    """The part that each column was found to play."""
    samples: list[tuple[str, pd.DataFrame]] = field(default_factory=list)
    """Each file's name, and its first rows under the names of their parts."""
    has_votes: bool = False
    added: Imported | None = None
    refusal: ArenaError | None = None

    def _take_columns(self, tables: Sequence[Table]) -> None:
        for table in tables:
            for name, cells in table.cells.items():
                heading = table.heading(str(name))
                values = self.columns.setdefault(
                    column_name(heading), SourceColumn(heading, [])
                ).values
                own = cells.str.slice(0, _SAMPLE_CHARACTERS).str.strip().unique()[: MOST_CODES + 1]
                values[:] = list(dict.fromkeys([*values, *map(_shown, own)]))[: MOST_CODES + 1]

    def _take_parts(self, pool: Sequence[PoolFile], votes: Sequence[VoteFile]) -> None:
        for file in pool:
            table = file.table
            self.parts |= {column_name(table.heading(c)): part for part, c in file.roles.items()}
            for note in (note for note in table.notes if note.code == "wide_table"):
                self.parts |= dict.fromkeys(map(column_name, note.values["models"]), PART)
            shown = _OF_POOL if "prompt" in file.roles else ("prompt_id", *_OF_POOL)
            rows = {part: table.cells[file.roles[part]] for part in shown if part in file.roles}
            self.samples.append((table.name, _sample(pd.DataFrame(rows))))
        for cast in votes:
            frame, heading = cast.votes.frame, cast.table.heading
            for note in (note for note in cast.votes.notes if note.code == "votes_read"):
                self.parts |= {
                    column_name(heading(c)): p for p, c in note.values["columns"].items()
                }
            self.samples.append((cast.table.name, _sample(frame.filter(_OF_VOTES))))
        self.has_votes = bool(votes)


def preview_import(
    folder: Folder, paths: Sequence[Path], options: ReadOptions, *, to_pool: bool
) -> ImportPreview:
    """What importing these files would do. A refusal is part of the answer, and is not raised."""
    preview = ImportPreview()
    try:
        preview.added = import_with_config(
            folder.db,
            folder.config,
            paths,
            options,
            to_pool=to_pool,
            dry_run=True,
            on_tables=preview._take_columns,
            on_read=preview._take_parts,
        )
    except StorageError:
        raise
    except ArenaError as error:
        preview.refusal = error
    if options.columns and not preview.columns:  # the menus are needed to undo a refused choice
        with suppress(ArenaError):
            plainly = ReadOptions(encoding=options.encoding)
            preview._take_columns(tables_and_models(paths, plainly)[0])
    return preview


def _sample(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.head(SAMPLE_ROWS).astype(object).map(_shown)


def _shown(cell: object) -> str:
    """A cell as text. That of an embedded file is without its hash."""
    text = "" if pd.isna(cell) else f"{cell:g}" if isinstance(cell, float) else str(cell)
    name, _, digest = text.rpartition(EMBEDDED)
    return name if name and len(digest) == 64 and digest.isalnum() else text
