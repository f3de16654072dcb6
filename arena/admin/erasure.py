"""Erase a person, and say where copies of them remain."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from arena.admin.backups import backups_holding
from arena.errors import ArenaError, StorageError
from arena.folder import Folder
from arena.store import erasure, labels, voters
from arena.store.engine.database import Database
from arena.store.erasure import Erased, ErasureSubject
from arena.store.labels import pseudonyms
from arena.store.study import store_end_if_finished
from arena.text import counted, quoted
from ratings.internal import Note


@dataclass(frozen=True)
class FoundVoter:
    person: ErasureSubject
    pseudonym: str
    votes: int

    def __str__(self) -> str:
        known_as = f" ({quoted(self.person.outside_id)})" if self.person.outside_id else ""
        return f"{self.pseudonym}{known_as}, with {counted(self.votes, 'vote')}"


def find(db: Database, name: str) -> FoundVoter:
    """The one voter with this pseudonym or id from elsewhere."""
    key, name = db.signing_key, name.strip()
    with db.read() as connection:
        known = labels.ids_by_name(connection, "voter", key)
        ids = known.get(name) or [
            n for other in known if other.casefold() == name.casefold() for n in known[other]
        ]
        ids = ids or [
            who.id
            for who in voters.of_channel(connection, voters.INVITATION)
            if who.is_listed_as(name)
        ]
        if len(ids) > 1:
            raise ArenaError(
                f"{quoted(name)} names {len(ids)} voters, so nothing changed. "
                "Give the pseudonym that the operator's page shows.",
                code="ambiguous_voter",
                name=name,
            )
        if not ids:
            raise ArenaError(
                f"This arena has no voter {quoted(name)}, so nothing changed. Use a pseudonym, "
                "an invitation's name or a Prolific id, as the operator's page shows them. "
                "Someone who was forgotten already has only their pseudonym.",
                code="unknown_voter",
                name=name,
            )
        person, votes = erasure.person(connection, ids[0]), erasure.votes_cast(connection, ids[0])
    return FoundVoter(person, pseudonyms(key, ids)[ids[0]], votes)


def forget(folder: Folder, found: FoundVoter, tell: Callable[[Note], None]) -> None:
    """Erase a voter. For one erased already, only scrub the files and search the backups."""
    with folder.db.write() as connection:
        person = erasure.person(connection, found.person.id)
        of_votes, of_voters = erasure.imported_from(connection, person.id)
        votes = erasure.votes_cast(connection, person.id)
        erased = (
            None if person.forgotten_at else erasure.erase(connection, person, _matcher(person))
        )
        store_end_if_finished(connection)  # they may have been the last who had not
    for line in _summary(found.pseudonym, votes, erased):
        tell(line)
    holding, unread = backups_holding(folder, person)
    for code, heading, files in (
        ("backups_hold_voter", "Backups that still hold them", holding),
        ("backups_unread", "Backups that could not be read, and may hold them", unread),
        ("in_vote_files", "Imported files that their votes came from", of_votes),
        ("in_voter_files", "Imported tables of voters, which may list them", of_voters),
    ):
        if names := list(map(str, files)):
            tell(Note("\n  ".join([f"{heading}:", *names]), code=code, files=names))
    if not (holding or unread):
        tell(Note("No backup that holds them was found.", code="no_backup_holds_voter"))
    if person.details and person.details.get("person"):
        tell(
            Note("They are also in the table that you gave to `arena invite`.", code="in_invitees")
        )
    text = "Exports, reports, lists of links and copies kept elsewhere are yours to delete."
    tell(Note(text, code="copies_remain"))
    try:
        folder.db.scrub()
    except StorageError as error:
        raise StorageError(
            f"{error} Their old data may still be in the database's files.",
            code="scrub_unfinished",
            advice=f"To finish, run again: arena forget {found.pseudonym}",
            voter=found.pseudonym,
        ) from error
    tell(Note("The database's files were rewritten without them.", code="scrubbed"))


def _summary(pseudonym: str, votes: int, erased: Erased | None) -> list[Note]:
    if erased is None:
        return [
            Note(f"{pseudonym} was forgotten already.", code="voter_forgotten", voter=pseudonym)
        ]
    text = (
        f"Forgot {pseudonym}: their identity and answers, {counted(erased.prompts, 'prompt')} and "
        f"{counted(erased.feedback, 'remark')}. Out of the ranking for good: "
        f"{counted(votes, 'vote')}."
    )
    lines = [Note(text, code="voter_erased", voter=pseudonym, votes=votes, **vars(erased))]
    for field, text, noun in (
        ("shared_prompts", "Kept, as the pool or another voter has the same words", "prompt"),
        ("reasons", "Erased from exclusions that concern or name them", "reason"),
        ("file_names", "Renamed here, for being named after them", "imported file"),
    ):
        if n := getattr(erased, field):
            lines.append(Note(f"{text}: {counted(n, noun)}.", code=f"erasure_{field}", count=n))
    return lines


def _known_as(person: ErasureSubject) -> list[str | None]:
    details = person.details or {}
    return [person.outside_id, details.get("session_id"), *details.get("person", {}).values()]


def _matcher(person: ErasureSubject) -> Callable[[str], bool]:
    """Whether a text has one of their ids in it or, where that is a name, any word of it."""
    words = [name for name in _known_as(person) if name]
    if not words:
        return lambda _: False
    plain = [name.partition("@")[0] for name in words]
    words += re.findall(r"[^\W_]{3,}", " ".join(n for n in plain if not re.search(r"\d", n)))
    pattern = re.compile(rf"(?<![^\W_])(?:{'|'.join(map(re.escape, words))})(?![^\W_])", re.I)
    return lambda text: bool(pattern.search(text))
