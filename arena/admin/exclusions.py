"""Exclusions: set a voter, battle, prompt, model or source aside, or restore it."""

import difflib
import re
from collections.abc import Sequence

from arena.errors import ArenaError
from arena.store import erasure, exclusions, labels
from arena.store.engine.database import Connection, Database, mark_changed
from arena.store.labels import pseudonyms
from arena.text import quoted
from ratings.internal import Note

MAX_REASON = 200

_WHERE = {
    "voter": "the voter column of `arena export votes`, or the id that they were imported under",
    "battle": "the battle_id column of `arena export votes`",
    "prompt": "the prompt column of `arena export votes`, or the prompt's whole text",
    "model": "a name from `arena rank`",
    "source": "the name of an imported file, without its folder",
}


def set_excluded(
    db: Database, kind: str, targets: Sequence[str], reason: str, *, undo: bool
) -> list[Note]:
    """Exclude or restore all of ``targets``, or none. Returns a note on each."""
    reason = " ".join(reason.split())
    if not (reason or undo) or len(reason) > MAX_REASON or not reason.isprintable():
        raise ArenaError(
            f"Give a reason, in plain text of up to {MAX_REASON} characters.",
            code="bad_reason",
            longest=MAX_REASON,
        )
    key, lines = db.signing_key, []
    with db.read() as connection:  # in a large arena this takes seconds, and votes must not wait
        known = labels.ids_by_name(connection, kind, key)
    with db.write() as connection:
        aside = set(exclusions.reasons(connection, kind))
        for target in dict.fromkeys(targets):
            ids = _find(connection, kind, target, known)
            if kind == "source" and all(labels.is_voter_table(connection, n) for n in ids):
                raise ArenaError(
                    f"{quoted(target)} holds attributes of voters and no votes, so nothing "
                    "changed. To correct an attribute, import a table with the right values.",
                    code="source_has_no_votes",
                    name=target,
                )
            if kind == "voter" and any(erasure.person(connection, n).forgotten_at for n in ids):
                raise ArenaError(
                    f"The voter {quoted(target)} was forgotten, so nothing changed. Their votes "
                    "are out of the ranking for good.",
                    code="voter_forgotten",
                    name=target,
                )
            if undo and aside.isdisjoint(ids):
                text = f"The {kind} {quoted(target)} was not set aside; nothing changed."
                lines.append(Note(text, code="not_excluded", kind=kind, name=target))
                continue
            for number in ids:
                exclusions.add(connection, kind, number, reason, excluded=not undo)
            alias = pseudonyms(key, ids)[ids[0]] if kind == "voter" else target
            named = quoted(target) + f" ({alias})" * (alias != target)
            done, code = ("Restored", "restored") if undo else ("Set aside", "excluded")
            lines.append(Note(f"{done}: {kind} {named}.", code=code, kind=kind, name=target))
        mark_changed(connection)
    return lines


def list_exclusions(db: Database) -> list[tuple[str, str, str]]:
    """The kind, name and reason of all that is set aside now."""
    key = db.signing_key
    with db.read() as connection:
        found = exclusions.active(connection)
        shown = {
            kind: labels.shown_names(connection, kind, key) for kind in {r.kind for r in found}
        }
    return [(r.kind, shown[r.kind].get(r.target_id, str(r.target_id)), r.reason) for r in found]


def _find(connection: Connection, kind: str, name: str, known: dict[str, list[int]]) -> list[int]:
    name = name.strip()
    if name in known:
        return known[name]
    number = int(name) if kind == "battle" and re.fullmatch("[0-9]{1,9}", name) else 0
    if number and labels.battle_exists(connection, number):
        return [number]
    near = difflib.get_close_matches(name, known, n=1) if kind in ("model", "source") else []
    fact = f"This arena has no {kind} {quoted(name)}, so nothing changed."
    fact += f" Did you mean {quoted(near[0])}?" if near else ""
    advice = "" if near else f"Use {_WHERE[kind]}."
    raise ArenaError(fact, code="unknown_target", advice=advice, kind=kind, name=name, near=near)
