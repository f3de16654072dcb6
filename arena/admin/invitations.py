"""Invitations: make, list, revoke and renew personal links."""

import secrets
import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import pandas as pd

from arena.errors import ArenaError
from arena.files.voters import Invitee
from arena.store import voters
from arena.store.engine.database import Connection, Database, mark_changed
from arena.store.labels import pseudonyms
from arena.store.study import store_end_if_finished
from arena.store.voters import INVITATION, Person, derived_token, token_hash
from arena.text import quoted
from arena.voting.onboarding import INVITE

MOST_AT_ONCE = 10_000


def base_url(text: str) -> str:
    """The arena's address, as voters reach it."""
    try:
        parts = urlsplit(text.strip())
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or any(mark in text.strip() for mark in "?# \t\n"):
        raise ArenaError(
            f"{quoted(text)} is not an address to start a link with. "
            "Give the one at which voters reach the arena, like https://arena.example.org/.",
            code="bad_url",
            url=text,
        )
    return text.strip().rstrip("/") + "/"


def invite(db: Database, invitees: Sequence[Invitee] | int) -> list[int]:
    """Invite these people, or so many unnamed ones. Anyone invited before keeps their link."""
    number = invitees if isinstance(invitees, int) else len(invitees)
    if not 1 <= number <= MOST_AT_ONCE:
        raise ArenaError(
            f"Invite between 1 and {MOST_AT_ONCE:,} people at a time.",
            code="bad_invitee_count",
            count=number,
        )
    key = db.signing_key
    with db.write() as connection:
        store_end_if_finished(connection)  # or a late invitee would reopen an older arena's study
        if isinstance(invitees, int):
            first = voters.last_id(connection) + 1
            invitees = [Invitee(f"guest-{first + n}", {}, {}) for n in range(number)]
        ids = [_invite(connection, key, invitee) for invitee in invitees]
        mark_changed(connection)
    return ids


def _invite(connection: Connection, key: str, invitee: Invitee) -> int:
    known = voters.known_as(connection, invitee.name)
    if known and known.channel not in (None, INVITATION):
        raise ArenaError(
            f"{quoted(invitee.name)} came from Prolific. Remove that row.",
            code="prolific_invitee",
            name=invitee.name,
        )
    voter_id = known.id if known else voters.add(connection, invitee.name)
    details, attributes = (known.details, known.attributes) if known else ({}, {})
    details = details | {"person": details.get("person", {}) | invitee.private}
    voters.update(connection, voter_id, details=details, attributes=attributes | invitee.attributes)
    if "nonce" not in details:
        _give_link(connection, key, voter_id, details)
    return voter_id


def _give_link(connection: Connection, key: str, voter_id: int, details: dict[str, object]) -> None:
    nonce = secrets.token_hex(16)
    voters.update(
        connection,
        voter_id,
        token_hash=token_hash(key, derived_token(key, INVITATION, nonce)),
        channel=INVITATION,
        details=details | {"nonce": nonce},
        revoked_at=None,
    )


def revoke(db: Database, names: Sequence[str], *, renew: bool = False) -> list[int]:
    """End these people's links, all or none, and with ``renew`` make new ones. Votes stay."""
    key = db.signing_key
    with db.write() as connection:
        invited = voters.of_channel(connection, INVITATION)
        found = {who.id: who for who in (_find(invited, key, name) for name in names)}
        store_end_if_finished(connection)  # before a renewal can bring somebody back
        for who in found.values():
            if renew:
                _give_link(connection, key, who.id, who.details)
            else:
                voters.update(connection, who.id, revoked_at=who.revoked_at or time.time())
        store_end_if_finished(connection)
        mark_changed(connection)
    return list(found)


def _find(invited: list[Person], key: str, name: str) -> Person:
    wanted, aliases = name.strip().casefold(), pseudonyms(key, (who.id for who in invited))
    found = [who for who in invited if wanted in (who.outside_id.casefold(), aliases[who.id])] or [
        who for who in invited if who.is_listed_as(wanted)
    ]
    if len(found) != 1:
        raise ArenaError(
            f"{quoted(name)} names {len(found) or 'none'} of the invited people, so nothing "
            "changed.",
            code="unknown_invitee",
            advice="Use the invitee column of `arena invite`.",
            name=name,
            matches=len(found),
        )
    return found[0]


def invitation_frame(db: Database, base: str, ids: Sequence[int] | None = None) -> pd.DataFrame:
    """A row for each invitee, with their link and progress: for the operator alone."""
    key = db.signing_key
    with db.read() as connection:
        invited = {who.id: who for who in voters.of_channel(connection, INVITATION)}
    aliases, rows = pseudonyms(key, invited), []
    for who in map(invited.__getitem__, invited if ids is None else ids):
        link = f"{base}?{INVITE}={derived_token(key, INVITATION, who.details['nonce'])}"
        row = {
            "invitee": who.outside_id,
            "link": "" if who.revoked_at else link,
            "status": _status(who),
            "votes": who.votes,
            "voter": aliases[who.id],
        }
        rows.append(row | {n: v for n, v in who.details["person"].items() if n not in row})
    return pd.DataFrame(rows)


def _status(who: Person) -> str:
    if who.revoked_at:
        return "revoked"
    return "finished" if who.finished_at else "started" if who.started else "invited"
