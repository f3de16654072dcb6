"""Importing images and sounds: all are checked and copied blind before the write lock is taken."""

import hashlib
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from arena.errors import ArenaError
from arena.files.media_cells import EMBEDDED, Spool, file_reader
from arena.files.options import THREADS
from arena.files.responses import PoolFile
from arena.files.table import Table
from arena.importing.summary import Progress
from arena.media.blind import blind_copy
from arena.store import media as store
from arena.store.content import StoredResponse
from arena.store.engine.database import Connection, Database
from arena.store.media import Media
from arena.text import listed

_KINDS = {"image": "an image", "sound": "a sound", None: "plain text"}


@dataclass(frozen=True)
class _Mention:
    """The first cell of a table that gives a file."""

    table: Table
    row: int
    cell: str

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except ArenaError as error:
            if error.advice:  # the fault is not this file's
                raise
            name, place = self.table.name, self.table.place(self.row)
            embedded = self.cell in self.table.embedded
            path = self.cell.rpartition(EMBEDDED)[0] if embedded else self.cell
            shown = path if len(path) <= 200 else f"{path[:200]}…"
            fact = f"{name}: {shown!r} on {place} {error.fact}"
            values = error.values | {"file": name, "place": place, "path": path}
            raise ArenaError(fact, code=error.code, **values) from None


@dataclass(frozen=True)
class StagedMedia:
    """A file that is ready to store. Its bytes wait on disk."""

    media: Media
    original: Callable[[], bytes]
    blind: Callable[[], bytes]


def stage_media(
    db: Database, files: Sequence[PoolFile], progress: Progress
) -> tuple[list[PoolFile], list[StagedMedia]]:
    """The files with the hashes of their media, and those media that the arena lacks."""
    mentions = [_mentions(file) for file in files]
    if not any(mentions):
        return list(files), []
    readers = _readers([mention for of_file in mentions for mention in of_file])
    with db.read() as connection:
        stage = partial(_stage, Spool(), store.ids_by_hash(connection))
    hashes: list[str] = []
    staged: dict[str, StagedMedia] = {}
    with warnings.catch_warnings(), ThreadPoolExecutor(THREADS) as threads:
        warnings.filterwarnings("ignore", module="PIL")  # of tags, and of sizes that we refuse
        for sha256, new in threads.map(stage, *zip(*readers, strict=True)):
            hashes.append(sha256)
            staged |= {sha256: new} if new else {}
            progress("Preparing images and sounds", len(hashes), len(readers))
    in_order = iter(hashes)
    ready = [
        replace(file, media_hashes={mention.cell: next(in_order) for mention in of_file})
        for file, of_file in zip(files, mentions, strict=True)
    ]
    return ready, list(staged.values())


def _readers(mentions: Sequence[_Mention]) -> list[tuple[_Mention, Callable[[], bytes]]]:
    """Every path is tried before any file is read, as that is quick, and all bad ones counted."""
    readers, faults = [], []
    for mention in mentions:
        try:
            with mention.named_in_errors():
                readers.append((mention, file_reader(mention.table, mention.cell)))
        except ArenaError as error:
            faults.append(error)
    if not faults:
        return readers
    first, *others = faults
    if not others:
        raise first
    fact = (
        f"{first.fact} In all, {len(faults):,} of {len(mentions):,} paths cannot be used, also "
        f"{listed([error.values['path'] for error in others], limit=3)}."
    )
    raise ArenaError(fact, code=first.code, **first.values, paths=len(faults))


def _mentions(file: PoolFile) -> list[_Mention]:
    first: dict[str, _Mention] = {}
    for column in filter(None, map(file.roles.get, ("prompt_file", "response_file"))):
        for row, cell in enumerate(file.table.cells[column]):
            if cell.strip() and cell not in first:
                first[cell] = _Mention(file.table, row, cell)
    return sorted(first.values(), key=lambda mention: mention.row)


def _stage(
    spool: Spool, stored: Collection[str], mention: _Mention, read: Callable[[], bytes]
) -> tuple[str, StagedMedia | None]:
    with mention.named_in_errors():
        data = read()
        if (sha256 := hashlib.sha256(data).hexdigest()) in stored:
            return sha256, None
        media, blind = blind_copy(data)
    original = read if mention.cell in mention.table.embedded else spool.keep(data)
    return sha256, StagedMedia(media, original, spool.keep(blind))


def store_media(connection: Connection, staged: Sequence[StagedMedia], progress: Progress) -> None:
    stored = store.ids_by_hash(connection) if staged else {}
    for done, one in enumerate(staged, 1):
        if one.media.sha256 not in stored:  # another import may have brought it meanwhile
            store.add(connection, one.media, one.original(), one.blind())
        progress("Storing images and sounds", done, len(staged))


class ResponseKinds:
    """The kind of each prompt's responses, so that no pair sets an image against a text."""

    def __init__(self, connection: Connection, pool: Sequence[StoredResponse]) -> None:
        self._media = store.described(connection, store.ids_by_hash(connection).values())
        self.any_media = bool(self._media)
        self._of_prompt: dict[int, str | None] = {}
        for response in pool if self.any_media else ():  # some have just got their prompts
            if response.status != "live":
                self.check(response, "A response that waited for its prompt")

    def _kind(self, response: StoredResponse) -> str | None:
        return self._media[response.media_id].kind if response.media_id else None

    def check(self, response: StoredResponse, subject: str, **values: Any) -> None:
        """Refuse a response of another kind than its rivals. ``subject`` says which it is."""
        kind = self._kind(response)
        if (others := self._of_prompt.setdefault(response.prompt_id, kind)) != kind:
            message = (
                f"{subject} is {_KINDS[kind]}, but another to the same prompt is {_KINDS[others]}, "
                "and voters cannot compare the two. Give each kind prompts of its own."
            )
            raise ArenaError(message, code="mixed_responses", **values)
