"""The operator's commands: ``invite``, ``exclude``, ``forget``, ``token`` and ``copy``."""

import re
import sys
from contextlib import closing
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, BadParameter, Option

from arena.cli.options import Dir, Encoding
from arena.cli.output import note, write_stdout
from arena.errors import ArenaError
from arena.text import printable

if TYPE_CHECKING:
    from arena.store.engine.database import Database

_LOCAL = "http://127.0.0.1:7860/"

Whom = Annotated[
    str | None, Argument(metavar="[COUNT|FILE]", help="How many links, or a table of people.")
]


def invite(
    whom: Whom = None,
    url: Annotated[str, Option(help="The address at which voters reach the arena.")] = _LOCAL,
    revoke: Annotated[
        list[str] | None, Option(metavar="WHO", help="End this person's link. Their votes stay.")
    ] = None,
    renew: Annotated[
        list[str] | None, Option(metavar="WHO", help="Give this person a new link for their old.")
    ] = None,
    directory: Dir = Path(),
    encoding: Encoding = None,
) -> None:
    """Make personal links, and print them as CSV. With no arguments, list them all again."""
    if sum(map(bool, (whom, revoke, renew))) > 1:
        raise BadParameter("Invite, revoke and renew in separate commands.")

    from arena.admin import invitations
    from arena.files.write import csv_bytes
    from arena.folder import open_folder

    base, folder = invitations.base_url(url), open_folder(directory)
    ids = None
    with closing(folder.db) as db:
        if names := revoke or renew:
            ids = invitations.revoke(db, names, renew=bool(renew))
        elif whom is not None:
            ids = _invite(db, whom, encoding)
        frame = invitations.invitation_frame(db, base, ids)
    if frame.empty:
        note("Nobody is invited yet. Name a count or a table, as in: arena invite 10")
        return
    write_stdout(csv_bytes(frame))
    if revoke:
        note("Their votes still count. To set those aside, use `arena exclude voter`.")
    elif base == _LOCAL:
        note("These links work only on this machine. Give the address that voters use with --url.")
    if folder.config.study.access == "open":
        note('People without a link can vote too, unless [study] has access = "invitation".')


def _invite(db: "Database", whom: str, encoding: str | None) -> list[int]:
    from arena.admin import invitations
    from arena.files.read import read_table
    from arena.files.voters import read_invitees

    if re.fullmatch("[0-9]{1,18}", whom):
        return invitations.invite(db, int(whom))
    invitees, notes = read_invitees(read_table(whom, encoding=encoding))
    ids = invitations.invite(db, invitees)
    note(*notes)
    return ids


class ExclusionKind(StrEnum):
    VOTER = "voter"
    BATTLE = "battle"
    PROMPT = "prompt"
    MODEL = "model"
    SOURCE = "source"
    BURST = "burst"


def exclude(
    kind: Annotated[ExclusionKind | None, typer.Argument(help="What to set aside.")] = None,
    names: Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Which.")] = None,
    reason: Annotated[str, typer.Option(help="Why. Every board shows it.")] = "",
    undo: Annotated[bool, typer.Option("--undo", help="Count them again.")] = False,
    directory: Dir = Path(),
) -> None:
    """Set votes aside, reversibly. With no arguments, list what is set aside.

    burst takes no names: it is the burst of new voters that `arena audit` flags.
    """
    if kind is ExclusionKind.BURST:
        _exclude_burst(directory, names, reason, undo=undo)
        return
    if (kind or undo or reason) and not names:
        raise typer.BadParameter("Say which, as in: arena exclude model NAME --reason TEXT")
    if names and not (reason or undo):
        raise typer.BadParameter("Say why, so that boards can account for the votes: --reason TEXT")

    from arena.admin.exclusions import list_exclusions, set_excluded
    from arena.folder import open_folder

    with closing(open_folder(directory).db) as db:
        if kind and names:
            note(*set_excluded(db, kind.value, names, reason, undo=undo))
            return
        rows = list_exclusions(db)
    for row in rows:
        write_stdout("\t".join(map(printable, row)) + "\n")
    if not rows:
        note("Nothing is set aside.")


def _exclude_burst(directory: Path, names: list[str] | None, reason: str, *, undo: bool) -> None:
    if names or not reason:
        raise BadParameter("Give a reason and no names, also with --undo: burst --reason TEXT")

    from arena.admin.bursts import exclude_burst, restore_burst
    from arena.folder import open_folder

    folder = open_folder(directory)
    with closing(folder.db):
        note((restore_burst if undo else exclude_burst)(folder, reason))


def forget(
    person: Annotated[
        str, typer.Argument(metavar="PERSON", help="A pseudonym, or the name or id they came by.")
    ],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
    directory: Dir = Path(),
) -> None:
    """Erase a person's identity, answers and typed text, and drop their votes. For good."""
    from arena.admin import erasure
    from arena.folder import open_folder

    folder = open_folder(directory)
    with closing(folder.db):
        found = erasure.find(folder.db, person)
        if not (yes or found.person.forgotten_at):
            note(f"This erases {found}. It cannot be undone. Type yes to go on.")
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise ArenaError(
                    "Nothing was erased.",
                    code="not_confirmed",
                    advice="To go on, answer yes or add --yes.",
                )
        erasure.forget(folder, found, note)


def token(
    new: Annotated[bool, Option("--new", help="Replace it. The old one stops at once.")] = False,
    directory: Dir = Path(),
) -> None:
    """Print the token of the JSON API, which is off until one is made."""
    from arena.folder import open_folder
    from arena.store.settings import api_token

    with closing(open_folder(directory).db) as db:
        write_stdout(api_token(db, new=new) + "\n")


class DatabaseKind(StrEnum):
    POSTGRESQL = "postgresql"
    SQLITE = "sqlite"


def copy(
    to: Annotated[
        DatabaseKind, typer.Option(case_sensitive=False, help="Which of the two to fill.")
    ],
    directory: Dir = Path(),
) -> None:
    """Copy an arena between arena.db and the PostgreSQL database in ARENA_DATABASE_URL."""
    from arena.admin import backups

    (backups.to_postgres if to is DatabaseKind.POSTGRESQL else backups.to_sqlite)(directory, note)
