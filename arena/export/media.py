"""An export's images and sounds: the originals, beside the table or embedded in its Parquet."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Self

import pandas as pd
import pyarrow as pa

from arena.errors import ArenaError
from arena.files.write import parquet_table, write_atomically
from arena.store import media as store
from arena.store.battle_texts import shown_responses
from arena.store.engine.database import Database
from arena.store.media import Media
from arena.text import counted
from ratings.internal import Note

_EMBEDDED = pa.struct({"bytes": pa.binary(), "path": pa.string()})
_GROUP_BYTES = 32_000_000

BattleMedia = tuple[Media | None, Media | None, Media | None]
"""That of a battle's prompt, of response A and of response B."""


@dataclass(frozen=True)
class ExportedMedia:
    """The columns of an export that name files, and the id of the media behind each name."""

    columns: tuple[str, ...] = ()
    ids: Mapping[str, int] = field(default_factory=dict)

    @classmethod
    def added_to(
        cls, frame: pd.DataFrame, columns: Mapping[str, Sequence[Media | None]]
    ) -> tuple[pd.DataFrame, Self]:
        """The table with these columns last, unless empty. Files are named by their hashes."""
        filled = {name: cells for name, cells in columns.items() if any(cells)}
        ids = {_name(one): one.id for cells in filled.values() for one in cells if one}
        frame = frame.rename(columns={name: f"original_{name}" for name in filled})
        for name, cells in filled.items():
            frame[name] = pd.array([_name(one) if one else None for one in cells], dtype="str")
        return frame, cls(tuple(filled), ids)

    def in_folder(self, frame: pd.DataFrame, folder: Path) -> pd.DataFrame:
        """The table with each name as a path into this folder, which is beside it."""
        return frame.assign(**{name: f"{folder.name}/" + frame[name] for name in self.columns})

    def write_originals(self, db: Database, folder: Path) -> list[Note]:
        """Write each file into this folder, and say so. Nothing there is removed."""
        try:
            folder.mkdir(exist_ok=True)
            others = {path.name for path in folder.iterdir()} - self.ids.keys()
        except OSError as error:
            message = f"Cannot make the folder {folder}: {error.strerror}. Choose another file."
            raise ArenaError(message, code="cannot_write_file", file=str(folder)) from None
        for name in self.ids:
            write_atomically(folder / name, self._original(db, name))
        fact = f"Wrote {counted(len(self.ids), 'original file')} to {folder}."
        notes = [Note(fact, code="media_written", folder=str(folder), files=len(self.ids))]
        if others:
            fact = (
                f"That folder also holds {counted(len(others), 'file')} from before, which may "
                "be of held-out prompts. Check before you share it."
            )
            notes.append(Note(fact, code="earlier_files", folder=str(folder), files=len(others)))
        return notes

    def write_parquet(
        self, db: Database, frame: pd.DataFrame, notes: Sequence[str], file: IO[bytes]
    ) -> None:
        """Write the table with its files embedded as Hugging Face does, a few rows at a time."""
        import pyarrow.parquet as pq

        plain = parquet_table(frame.drop(columns=list(self.columns)), notes)
        embedded = [pa.field(name, _EMBEDDED) for name in self.columns]
        schema = pa.schema([*plain.schema, *embedded], plain.schema.metadata)
        start = 0
        # Statistics would keep the least and greatest file of each group in memory.
        options = {"use_dictionary": plain.column_names, "write_statistics": False}
        with pq.ParquetWriter(file, schema, **options) as writer:
            for rows in self._groups(db, frame):
                files = [pa.array(cells, _EMBEDDED) for cells in zip(*rows, strict=True)]
                part = plain.slice(start, len(rows)).columns
                writer.write_table(pa.table([*part, *files], schema=schema))
                start += len(rows)

    def _groups(self, db: Database, frame: pd.DataFrame) -> Iterator[list[list[Any]]]:
        rows: list[list[Any]] = []
        size = 0
        for names in frame[list(self.columns)].itertuples(index=False):
            files = {name: self._original(db, name) for name in names if isinstance(name, str)}
            rows.append([{"bytes": files[n], "path": n} if n in files else None for n in names])
            if (size := size + sum(map(len, files.values()))) > _GROUP_BYTES:
                yield rows
                rows, size = [], 0
        if rows:
            yield rows

    def _original(self, db: Database, name: str) -> bytes:
        with db.read() as connection:
            return store.content(connection, self.ids[name], "original")


def _name(media: Media) -> str:
    return f"{media.sha256[:32]}.{media.suffix}"


def files_folder(table: Path) -> Path:
    """The folder for a table's files: ``out_files`` for ``out.csv``. No cell may be a formula."""
    return table.with_name(re.sub(r"\W+", "_", table.stem) + "_files")


def battle_media(db: Database) -> dict[int, BattleMedia]:
    """The media of each battle that has any, by its id."""
    with db.read() as connection:
        if not store.any_stored(connection):
            return {}
        asked, made = store.of_prompts(connection), store.of_responses(connection)
        turns = shown_responses(connection)[1]
    first = turns.loc[turns["number"] == 1, ["battle", "prompt", "a", "b"]].to_numpy().tolist()
    found = {battle: (asked.get(p), made.get(a), made.get(b)) for battle, p, a, b in first}
    return {battle: media for battle, media in found.items() if any(media)}
