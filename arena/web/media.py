"""The routes of images and sounds: a voter's by battle token, a reader's by signed address."""

import hashlib
import re
from http import HTTPStatus

import anyio
from fastapi import APIRouter, Depends, Request, Response
from itsdangerous import BadSignature, TimestampSigner

from arena.domain import Attachment
from arena.folder import Folder
from arena.media.previews import preview
from arena.media.shown import ShownFile, shown_alone
from arena.services import Services
from arena.web.layout import may_read_battles
from arena.web.middleware.operator_cookie import is_operator
from arena.web.middleware.rate_limits import HttpRefusal, limit_visitor
from arena.web.voter_pages import VoterPages

ADDRESS_SECONDS = 3_600
"""For how long a page's addresses of files work."""
PART_BYTES = 8_000_000
"""The most that a range with no end gets, or a slow listener would hold a whole clip in memory."""

_RANGE = re.compile(r"bytes=([0-9]{0,15})-([0-9]{0,15})")
# With no ETag, date or name, as each would be the same whenever the file came again.
_HEADERS = (("Cache-Control", "private, max-age=600, no-transform"), ("Vary", "Cookie"))


class FileAddresses:
    """Addresses for the files of battles that a page has been allowed to show.

    The signature carries that permission, so a file costs no second query of the votes. The
    operator's addresses, which may be of held-out prompts, work for nobody else.
    """

    def __init__(self, folder: Folder, *, operator: bool) -> None:
        salt = "files for the operator" if operator else "files for readers"
        self._signer = TimestampSigner(folder.db.signing_key, salt, digest_method=hashlib.sha256)

    def __call__(self, file: Attachment, *, whole: bool = False) -> str:
        small = file.kind == "image" and not whole
        signed = self._signer.sign(str(file.id)).decode()
        return f"battle-media?{'small' if small else 'file'}={signed}"

    def media_id(self, signed: str) -> int | None:
        try:
            return int(self._signer.unsign(signed, ADDRESS_SECONDS))
        except BadSignature:
            return None


def media_router(services: Services, pages: VoterPages) -> APIRouter:
    routes, limiter = APIRouter(), services.limits.media
    # Few threads bound the memory, and readers have their own, so that they delay no voter.
    for_voters, for_readers = anyio.CapacityLimiter(2), anyio.CapacityLimiter(1)

    @routes.get("/media")
    async def of_own_battle(request: Request, battle: str = "", side: str = "") -> Response:
        limit_visitor(limiter, request.scope, "requests")
        asked = request.state.voter, battle, side
        file = await anyio.to_thread.run_sync(services.files.get, *asked, limiter=for_voters)
        if file is None and is_operator(request):
            file = await anyio.to_thread.run_sync(
                services.preview.file, battle, side, limiter=for_voters
            )
        return file_response(file, request)

    @routes.get("/battle-media", dependencies=[Depends(pages.guard_results)])
    async def of_shown_battle(request: Request, file: str = "", small: str = "") -> Response:
        limit_visitor(limiter, request.scope, "requests")
        asked = services.folder, request, small or file, bool(small)
        found = await anyio.to_thread.run_sync(_for_reader, *asked, limiter=for_readers)
        return file_response(found, request)

    return routes


def _for_reader(folder: Folder, request: Request, signed: str, small: bool) -> ShownFile | None:
    operator = is_operator(request)
    if not may_read_battles(folder.config, voting=True, operator=operator):
        return None
    if (number := FileAddresses(folder, operator=operator).media_id(signed)) is None:
        return None
    give = preview if small else shown_alone
    return give(folder.db, number, level=folder.config.voting.level_loudness)


def file_response(file: ShownFile | None, request: Request) -> Response:
    """The file, or the one range of it that was asked for. Any other ``Range`` is ignored."""
    if file is None:
        raise HttpRefusal(404, "no such file", "request.not_found")
    size, headers = len(file.content), dict(_HEADERS) | {"Accept-Ranges": "bytes"}
    asked = _RANGE.fullmatch(request.headers.get("range", ""))
    if not asked or not any(asked.groups()):
        return Response(file.content, headers=headers, media_type=file.content_type)
    first, last = asked.groups()
    start = int(first) if first else max(size - int(last), 0)
    end = min(int(last) + 1 if last else start + PART_BYTES, size) if first else size
    if start >= end:
        headers["Content-Range"] = f"bytes */{size}"
        return Response(None, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE, headers)
    headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}"
    return Response(file.content[start:end], HTTPStatus.PARTIAL_CONTENT, headers, file.content_type)
