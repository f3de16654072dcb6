"""The Responses tab: upload files, see how they are read, and import them."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import IO
from urllib.parse import urlencode

from fastapi import Request
from jinja2.filters import do_filesizeformat
from markupsafe import Markup
from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException

from arena.errors import ArenaError, StorageError
from arena.folder import Folder
from arena.importing.preview import preview_import
from arena.importing.run import import_with_config
from arena.importing.uploads import Upload, Uploads, cannot_keep
from arena.store import listings
from arena.text import counted
from arena.web.layout import render
from arena.web.middleware.requests import limited
from arena.web.operator import upload_form
from arena.web.operator.upload_form import ReadingChoices, upload_advice
from ratings.internal import Note

UPLOAD_ACTIONS = ("read", "import", "discard")
MOST_FILES = 1000
_EXPIRY_CHECK_SECONDS = 300
_SAID_BY_THE_HEADLINE = ("pool_added", "votes_added", "column_renamed")

NamedFiles = list[tuple[str, IO[bytes]]]


@asynccontextmanager
async def received_files(request: Request, limit: int) -> AsyncIterator[NamedFiles]:
    """The files of a form, which go to temporary files as they arrive."""
    fact = f"That upload is over the limit of {do_filesizeformat(limit)}. Send it in parts."
    too_large = partial(ArenaError, fact, code="upload_too_large", limit=limit)
    declared = request.headers.get("content-length", "").encode()
    request = Request(request.scope, limited(request.receive, declared, limit, too_large))
    try:
        async with request.form(max_files=MOST_FILES, max_fields=0) as form:
            sent = (one for one in form.getlist("files") if isinstance(one, UploadFile))
            yield [(one.filename, one.file) for one in sent if one.filename]
    except (HTTPException, ValueError):
        message = f"That upload cannot be read. Choose up to {MOST_FILES:,} files, or one zip."
        raise ArenaError(message, code="bad_upload") from None
    except OSError as error:
        raise cannot_keep(error) from None


@asynccontextmanager
async def expiring_uploads(folder: Folder) -> AsyncIterator[None]:
    """While the site runs, remove the uploads that were left waiting; when it stops, all."""
    uploads = Uploads(folder.path, folder.config.guards.upload_bytes)

    async def expire() -> None:
        while True:
            await asyncio.to_thread(uploads.remove_expired)
            await asyncio.sleep(_EXPIRY_CHECK_SECONDS)

    task = asyncio.create_task(expire())
    try:
        yield
    finally:
        task.cancel()
        uploads.remove_expired(0)


class UploadTab:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._uploads = Uploads(folder.path, folder.config.guards.upload_bytes)

    def receive(self, files: NamedFiles) -> str:
        """Keep the files. Gives the query of the page that comes next, as ``act`` does."""
        return _reading(self._uploads.add(files), ReadingChoices({}))

    def act(self, query: Mapping[str, str], form: Mapping[str, str]) -> str:
        upload_id, choices = query.get("upload", ""), ReadingChoices.of(form)
        if form["action"] == "discard":
            self._uploads.remove(upload_id)
            return "view=responses"
        options = choices.options()
        if form["action"] == "read":
            return _reading(upload_id, choices)
        if choices != ReadingChoices.of(query):  # nothing is imported in a way that nobody has seen
            return f"{_reading(upload_id, choices)}&changed=yes"
        db, config = self._folder.db, self._folder.config
        try:
            tables = self._uploads.open(upload_id).tables
            added = import_with_config(db, config, tables, options, to_pool=choices.to_pool)
        except StorageError:
            raise
        except ArenaError as error:
            fact = f"Nothing was imported. {self._uploads.without_paths(error.fact)}"
            raise ArenaError(fact, code=error.code) from None
        self._uploads.remove(upload_id)
        return "view=progress" if added.votes and not added.responses else "view=responses"

    def show(self, query: Mapping[str, str], token: str, typed: Mapping[str, str]) -> Markup:
        gone = ""
        if "upload" in query:
            try:
                upload = self._uploads.open(query["upload"])
            except ArenaError as error:
                gone = error.fact
            else:
                return self._preview(upload, query, token, typed)
        with self._folder.db.read() as connection:
            pool = listings.pool_size(connection)
        limit = self._folder.config.guards.upload_bytes
        values = {"pool": pool, "limit": limit, "gone": gone, "counted": counted}
        return render("operator/responses.html", token=token, **values)

    def _preview(
        self, upload: Upload, query: Mapping[str, str], token: str, typed: Mapping[str, str]
    ) -> Markup:
        asked = ReadingChoices.of(query)
        preview = preview_import(
            self._folder, upload.tables, asked.options(), to_pool=asked.to_pool
        )
        choices = ReadingChoices.of(typed) if typed else asked.with_suggestion(preview)
        refusal = preview.refusal
        lines = [*upload.notes, *(preview.added.lines if preview.added else ())]
        notes = [line if isinstance(line, Note) else Note(line, code="note") for line in lines]
        codes = {refusal.code} if refusal else {note.code for note in notes}
        winners = upload_form.winner_menus(preview, choices)
        return render(
            "operator/upload.html",
            token=token,
            preview=preview,
            refusal=refusal and self._worded(refusal),
            notes=[self._worded(n) for n in notes if n.code not in _SAID_BY_THE_HEADLINE],
            has_unread_columns=any(n.code == "pool_read" and n.advice for n in notes),
            changed="changed" in query,
            guessed=choices != asked and not typed,
            chosen=choices.fields,
            columns=upload_form.column_menus(preview),
            winners=winners,
            asks_names=upload_form.needs_names(preview, choices),
            asks_judge=preview.has_votes or winners or {"cast_by", "judge"} & {*choices.fields},
            asks_encoding={"encoding_guessed", "wrong_encoding"} & codes
            or "encoding" in choices.fields,
            asks_pool="texts_not_in_pool" in codes or choices.to_pool,
            menus=upload_form,
            counted=counted,
        )

    def _worded(self, about: Note | ArenaError) -> str:
        return f"{self._uploads.without_paths(about.fact)} {upload_advice(about)}".strip()


def _reading(upload_id: str, choices: ReadingChoices) -> str:
    return urlencode({"view": "responses", "upload": upload_id, **choices.fields})
