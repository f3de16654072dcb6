"""Importing voters' attributes, and Prolific's demographics."""

from collections.abc import Collection
from dataclasses import replace

from arena.errors import ArenaError
from arena.files.voters import Demographics, VoterFile
from arena.importing.summary import already_imported
from arena.store import content, voters
from arena.store.content import StoredVoter
from arena.store.engine.database import Connection, mark_changed
from arena.store.labels import pseudonyms
from arena.text import counted, listed, quoted
from ratings.internal import Note


def load_voters(
    connection: Connection, file: VoterFile, signing_key: str, left_out: Collection[str] = ()
) -> tuple[str, ...]:
    """Store attributes by outside id or pseudonym, inside the caller's transaction.

    ``left_out`` are the ids of further rows that the file had.
    """
    table, digest = file.table, file.table.digest()
    if earlier := content.source_name(connection, digest):
        return (already_imported(table.name, earlier),)
    stored = content.all_voters(connection)
    aliases = pseudonyms(signing_key, (voter.id for voter in stored))
    known = {name: v for v in stored for name in (aliases[v.id], v.outside_id) if name}
    in_file, replaced = [], 0
    for id_, attributes in file.attributes.items():
        voter = known.get(id_) or StoredVoter(id_)
        replaced += sum(voter.attributes.get(name, new) != new for name, new in attributes.items())
        voter.attributes |= attributes
        in_file.append(voter)
    _refuse_text_among_numbers(file, stored)
    content.save(connection, in_file)
    content.add_source(connection, table.name, digest, "voters")
    mark_changed(connection)

    fact = f"{table.name}: {listed(file.names)} for {counted(len(in_file), 'voter')}."
    lines = [Note(fact, code="voters_read", file=table.name, voters=len(in_file))]
    if unknown := [id_ for id_ in file.attributes if id_ not in known]:
        fact = (
            f"Not known here, and kept in case their votes come later: "
            f"{counted(len(unknown), 'voter')}, such as {listed(unknown[:1])}."
        )
        lines.append(Note(fact, code="unknown_voters", voters=len(unknown)))
    others = {voter.id for voter in stored if voter.outside_id not in left_out}
    if absent := len(others - {voter.id for voter in in_file}):
        fact = f"Not in the file, and left as they were: {counted(absent, 'voter')}."
        lines.append(Note(fact, code="voters_not_in_file", voters=absent))
    if replaced:
        fact = f"Replaced {counted(replaced, 'earlier value')}."
        lines.append(Note(fact, code="values_replaced", replaced=replaced))
    return (*table.notes, *lines)


def _refuse_text_among_numbers(file: VoterFile, stored: list[StoredVoter]) -> None:
    """Refuse text in a numeric attribute, which would make each number a group of its own."""
    others = [voter.attributes for voter in stored]
    for name in file.names:
        words = [row[name] for row in file.attributes.values() if isinstance(row.get(name), str)]
        if words and any(type(row.get(name)) in (int, float) for row in others):
            word = next((word for word in words if not word.isdigit()), words[0])
            message = (
                f"{file.table.name}: column {quoted(name)} holds {quoted(word)}, but numbers for "
                "this arena's other voters. Write a number, leave it empty, or rename the column."
            )
            raise ArenaError(message, code="not_a_number", file=file.table.name, column=name)


def load_demographics(
    connection: Connection, file: Demographics, signing_key: str
) -> tuple[str, ...]:
    """Store Prolific's demographics, except of those who never came or were forgotten."""
    table = file.table
    if earlier := content.source_name(connection, table.digest()):
        return (already_imported(table.name, earlier),)
    known = {id_: who for id_ in file.attributes if (who := voters.known_as(connection, id_))}
    if not known:
        message = (
            f"{table.name} is a Prolific export, but none of its participants came to this "
            "arena. Check that it is the export of this study."
        )
        raise ArenaError(message, code="wrong_study", file=table.name)
    known = {
        id_: who
        for id_, who in known.items()
        if file.submissions[id_]["submission_id"]
        not in who.details.get(voters.OTHER_SUBMISSIONS, ())
    }
    for id_, who in known.items():
        attributes = who.attributes
        if id_ in file.withdrawn:
            gone = set(file.names) & set(who.details.get("demographics", ()))
            attributes = {name: v for name, v in attributes.items() if name not in gone}
        details = who.details | file.submissions[id_] | {"demographics": [*file.attributes[id_]]}
        voters.update(connection, who.id, details=details, attributes=attributes)
    joined = {id_: file.attributes[id_] for id_, who in known.items() if who.started}
    left_out = file.attributes.keys() - joined.keys()
    lines = load_voters(connection, replace(file, attributes=joined), signing_key, left_out)
    if absent := len(left_out):
        fact = f"Left out, as they never began here: {counted(absent, 'participant')}."
        lines += (Note(fact, code="participants_left_out", participants=absent),)
    return lines
