"""What the operator can download: the report, the invitation links and the data."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fastapi import Response

from arena.admin.invitations import invitation_frame
from arena.background.cache import Analyses
from arena.background.results import Results
from arena.errors import ArenaError
from arena.export import tables
from arena.export.tables import DataExport, ExportOptions
from arena.files.write import csv_bytes, encoder_for
from arena.folder import Folder
from arena.store import listings


class OfferedDownload(NamedTuple):
    about: str
    gather: Callable[[], DataExport]
    has_rows: bool


def on_offer(folder: Folder) -> dict[str, OfferedDownload]:
    db = folder.db
    with db.read() as connection:
        has = listings.contents(connection)
    offers = {
        "votes.csv": OfferedDownload(
            "The votes that count.",
            partial(tables.export_votes, folder, ExportOptions()),
            has.votes,
        ),
        "voters.csv": OfferedDownload(
            "Pseudonyms and attributes.",
            partial(tables.export_voters, db),
            has.votes and has.voters,
        ),
        "comments.csv": OfferedDownload(
            "As voters typed them.", partial(tables.export_comments, db), has.feedback
        ),
        "responses.csv": OfferedDownload(
            "The pool, without held-out prompts.",
            partial(tables.export_responses, db, ExportOptions()),
            has.pool,
        ),
    }
    if folder.config.study.access == "prolific":
        about = "Whom to pay, by Prolific id. Keep it to yourself."
        gather = partial(tables.export_approvals, folder)
        offers["approvals.csv"] = OfferedDownload(about, gather, has.invitees)
    return offers


def download(results: Results, folder: Folder, base: str, name: str) -> Response:
    """``base`` is the address that invitation links start with."""
    if name == "report.html":
        data = results.wait_for(Analyses.report, after=time.time()).encode()
    elif name == "links.csv":
        data = csv_bytes(invitation_frame(folder.db, base))
    elif offer := on_offer(folder).get(name):
        data = offer.gather().encoded(encoder_for(Path(name)))
    else:
        raise ArenaError(
            "There is no such download. Choose one from the list.", code="no_such_download"
        )
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return Response(data, headers=headers, media_type=f"text/{Path(name).suffix[1:]}")
