"""Pseudonyms and labels: what voters and prompts are called outside the database."""

import hmac
from collections import Counter
from collections.abc import Iterable

from sqlalchemy import Connection, String, cast, select

from arena.privacy import hidden_label, is_held_out, text_label
from arena.store import content
from arena.store.content import StoredPrompt
from arena.store.engine.database import Database
from arena.store.tables import battles, prompts, responses, sources, text_key, turns, voters
from arena.text import comparable


def pseudonyms(signing_key: str, voter_ids: Iterable[int]) -> dict[int, str]:
    """Names that never change, say nothing about the person, and differ between arenas."""
    key = hmac.digest(signing_key.encode(), b"pseudonym", "sha256")
    return {
        voter: "v" + hmac.digest(key, str(voter).encode(), "sha256")[:7].hex()
        for voter in voter_ids
    }


def prompt_labels(prompts: list[StoredPrompt]) -> dict[int, str]:
    """The id that each prompt came with, unless it had none or shares it with another text.

    One from a votes file that gave no id goes by its text, as it does in the file.
    """
    uses = Counter(prompt.outside_id for prompt in prompts if prompt.text_key)
    labels = {
        prompt.id: text_label(prompt.text_key)
        if prompt.text_key and (prompt.outside_id is None or uses[prompt.outside_id] > 1)
        else prompt.outside_id or comparable(prompt.text or "") or f"erased-{prompt.id}"
        for prompt in prompts
    }
    # Votes that came before the pool may have brought a held-out text as their prompt's id.
    if held := {
        text_key(comparable(p.text or ""))
        for p in prompts
        if p.text_key and is_held_out(p.attributes)
    }:
        keys = {number: text_key(comparable(label)) for number, label in labels.items()}
        labels |= {number: text_label(key) for number, key in keys.items() if key in held}
    return labels


def shown_names(connection: Connection, kind: str, signing_key: str) -> dict[int, str]:
    """What each voter, prompt, model or source is called in exports."""
    if kind == "voter":
        return pseudonyms(signing_key, (voter.id for voter in content.all_voters(connection)))
    if kind == "prompt":
        return prompt_labels(content.all_prompts(connection))
    if kind == "model":
        return content.contestant_names(connection)
    return content.source_names(connection) if kind == "source" else {}


def ids_by_name(connection: Connection, kind: str, signing_key: str) -> dict[str, list[int]]:
    """Also by a voter's id from elsewhere, and by a prompt's text. Files may share a name."""
    names = list(shown_names(connection, kind, signing_key).items())
    if kind == "voter":
        names += [(v.id, v.outside_id) for v in content.all_voters(connection) if v.outside_id]
    if kind == "prompt":
        names += [(p.id, p.text.strip()) for p in content.all_prompts(connection) if p.text]
        names += [(number, hidden_label(name)) for number, name in names]
    found: dict[str, list[int]] = {}
    for number, name in dict.fromkeys(names):
        found.setdefault(name, []).append(number)
    return found


def is_voter_table(connection: Connection, source_id: int) -> bool:
    return bool(
        connection.scalar(select(sources.c.kind).where(sources.c.id == source_id)) == "voters"
    )


def battle_exists(connection: Connection, battle_id: int) -> bool:
    return connection.scalar(select(battles.c.id).where(battles.c.id == battle_id)) is not None


def prompt_texts(db: Database) -> tuple[dict[str, str], frozenset[str]]:
    """Each text that is not held out, by its id in the votes frame, and the ids in the pool.

    Any other prompt may have been typed by a voter. One with an image or a sound is left out, as
    many such may share a text and yet differ.
    """
    in_pool = select(responses.c.prompt_id).where(responses.c.status == "pool").distinct()
    with db.read() as connection:
        stored, pool = content.all_prompts(connection), set(connection.scalars(in_pool))
        held = held_out_prompts(connection)
    labels = prompt_labels(stored)
    texts = {labels[p.id]: p.text for p in stored if p.text and not (p.media_id or p.id in held)}
    return texts, frozenset(labels[number] for number in pool)


def held_out_prompts(connection: Connection) -> set[int]:
    """The ids of held-out prompts. An import may have put the mark in any of four tables."""
    judged = battles.join(turns).join(responses, responses.c.id == turns.c.response_a_id)
    places = (
        (prompts.c.id, prompts.c.attributes, prompts),
        (responses.c.prompt_id, responses.c.attributes, responses),
        (battles.c.prompt_id, battles.c.attributes, battles),
        (battles.c.prompt_id, voters.c.attributes, voters.join(battles)),
        (responses.c.prompt_id, battles.c.attributes, judged),
    )
    held: set[int] = set()
    for prompt_id, attributes, tables in places:
        likely = cast(attributes, String).ilike("%ld%out%")
        rows = connection.execute(select(prompt_id, attributes).select_from(tables).where(likely))
        held.update(number for number, values in rows if number and is_held_out(values))
    # An imported vote may name one prompt, and have its texts stored under another.
    both = select(battles.c.prompt_id, responses.c.prompt_id).select_from(judged)
    both = both.where(battles.c.token.is_(None), battles.c.prompt_id != responses.c.prompt_id)
    return held and held | {other for named, other in connection.execute(both) if named in held}
